package endpoint

import "io"

// Receiver is an Output whose client can send rows in bulk.
type Receiver interface {
	// Receive asks the client for its data, with the body of a CopyInResponse or a file's name.
	// The data may be read by another goroutine, and must be closed before the statement ends.
	Receive(request []byte) (io.ReadCloser, error)
}

// Sender is an Output whose client can take rows in bulk.
type Sender interface {
	// BeginData sends the body of a CopyOutResponse.
	BeginData(announcement []byte) error
	Data(row []byte) error
	EndData() error
}
