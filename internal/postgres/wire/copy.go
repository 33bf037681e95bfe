package wire

import (
	"encoding/binary"
	"io"

	"github.com/shardway/shardway/internal/sqlerr"
)

// copyReadSize is the buffer of a client that is sending data.
const copyReadSize = 128 << 10

// Receive implements endpoint.Receiver.
func (c *client) Receive(announcement []byte) (io.ReadCloser, error) {
	// The statement's text stays in the old buffer.
	c.in.moveTo(make([]byte, max(copyReadSize, c.in.buffered())))
	c.output().message('G', announcement)
	return &copyData{client: c}, c.flush()
}

// copyData reads the contents of a client's CopyData messages.
type copyData struct {
	client *client
	left   int // of the current message
	end    error
}

func (d *copyData) Read(p []byte) (n int, err error) {
	in := &d.client.in
	// It takes all that has arrived, since many clients send a message for each row.
	for d.end == nil && n < len(p) && (n == 0 || in.buffered() >= headLength) {
		if d.left == 0 {
			d.end = d.next()
		} else if _, err := in.peek(1); err != nil {
			d.end = d.hangUp(err)
		} else {
			data, _ := in.take(min(d.left, in.buffered(), len(p)-n))
			n, d.left = n+copy(p[n:], data), d.left-len(data)
		}
	}
	return n, d.end
}

// next reads the head of a CopyData, or the whole of another message.
func (d *copyData) next() error {
	in := &d.client.in
	head, err := in.peek(headLength)
	if err != nil {
		return d.hangUp(err)
	}
	if length := binary.BigEndian.Uint32(head[1:]); head[0] == 'd' && length >= 4 && length <= maxMessage {
		in.start, d.left = in.start+headLength, int(length-4)
		return nil
	}
	message, err := in.next(copyReadSize)
	if err != nil {
		return d.hangUp(err)
	}
	switch kind, body := message[0], (fields{rest: message[headLength:]}); kind {
	case 'c':
		return io.EOF
	case 'f':
		return sqlerr.New(sqlerr.Canceled, "COPY from stdin failed: %s", body.text())
	case 'H', 'S':
		return nil
	default:
		return d.hangUp(violation("unexpected message type 0x%02X during COPY from stdin", kind))
	}
}

// hangUp makes the connection end with the statement, since its messages cannot be told apart any more.
func (d *copyData) hangUp(cause error) error {
	in := &d.client.in
	in.start, in.source = in.end, failedReader{cause}
	return violation("the client's data ended before CopyDone: %v", cause)
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// Close skips the rest of a message. The client's later ones are ignored as they come.
func (d *copyData) Close() error {
	if d.end == nil {
		_, err := io.CopyN(io.Discard, d, int64(d.left))
		return err
	}
	return nil
}

// BeginData implements endpoint.Sender, as the methods below do.
func (c *client) BeginData(announcement []byte) error {
	c.output().message('H', announcement)
	return c.gone
}

func (c *client) Data(row []byte) error {
	c.output().message('d', row)
	return c.flushIfFull()
}

func (c *client) EndData() error {
	c.output().message('c', nil)
	return c.gone
}
