// Package wire speaks PostgreSQL's protocol: to shards as a shard.Conn, and to clients on behalf
// of an endpoint.Server. It does not parse SQL and knows nothing of routing.
//
// A shard.Header is the body of a RowDescription, a row is the body of a DataRow, and a notice is
// a whole message. All three pass from a shard to a client as bytes.
//
// Type conn is the side of the shards, and type client that of the clients. A Connector, a Listener
// and the Codec are safe for concurrent use; a connection belongs to one goroutine at a time.
package wire

import (
	"bytes"
	"encoding/binary"
	"io"
)

const (
	// headLength is a message's type byte and length.
	headLength = 5
	// maxMessage is the longest message, as on the server.
	maxMessage = 1 << 30
	// firstUserOID is where the OIDs begin that differ from one database to the next.
	firstUserOID = 16384
)

// reader splits a stream into messages. Its buffer grows with the bytes that arrive, never with
// the length that a message claims.
type reader struct {
	source     io.Reader
	buffer     []byte
	start, end int
}

func newReader(source io.Reader, size int) reader {
	return reader{source: source, buffer: make([]byte, size)}
}

// next returns a whole message, which is valid until the next call on r.
func (r *reader) next(limit int) ([]byte, error) {
	head, err := r.peek(headLength)
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(head[1:])
	if length < 4 || length > uint32(limit) {
		return nil, violation("invalid message length %d; the limit is %d bytes", length, limit)
	}
	return r.take(1 + int(length))
}

// take consumes n bytes.
func (r *reader) take(n int) ([]byte, error) {
	data, err := r.peek(n)
	r.start += len(data)
	return data, err
}

// peek waits for n bytes and leaves them unread.
func (r *reader) peek(n int) ([]byte, error) {
	for r.buffered() < n {
		r.makeRoom(n)
		count, err := r.source.Read(r.buffer[r.end:])
		r.end += count
		if err != nil && r.buffered() < n {
			return nil, err
		}
	}
	return r.buffer[r.start : r.start+n : r.start+n], nil
}

func (r *reader) buffered() int { return r.end - r.start }

func (r *reader) makeRoom(n int) {
	switch {
	case r.start > 0:
		r.moveTo(r.buffer)
	case r.end == len(r.buffer):
		r.moveTo(make([]byte, min(4*r.end, max(n, 2*r.end))))
	}
}

func (r *reader) moveTo(buffer []byte) {
	r.end = copy(buffer, r.buffer[r.start:r.end])
	r.buffer, r.start = buffer, 0
}

// shrink gives up a buffer that has grown past size.
func (r *reader) shrink(size int) {
	if len(r.buffer) > size && r.buffered() <= size {
		r.moveTo(make([]byte, size))
	}
}

// fields reads the body of a message. Past its end it yields zeros, and complete reports that.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) bytes(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.bad = nil, true
		return nil
	}
	data := f.rest[:n:n]
	f.rest = f.rest[n:]
	return data
}

func (f *fields) byte() byte {
	if data := f.bytes(1); data != nil {
		return data[0]
	}
	return 0
}

func (f *fields) uint16() uint16 {
	if data := f.bytes(2); data != nil {
		return binary.BigEndian.Uint16(data)
	}
	return 0
}

func (f *fields) uint32() uint32 {
	if data := f.bytes(4); data != nil {
		return binary.BigEndian.Uint32(data)
	}
	return 0
}

// count reads the length of a list whose items take at least size bytes each.
func (f *fields) count(size int) int {
	n := int(f.uint16())
	if n*size > len(f.rest) {
		f.rest, f.bad = nil, true
		return 0
	}
	return n
}

// text reads a string that ends with NUL.
func (f *fields) text() []byte {
	data := f.bytes(bytes.IndexByte(f.rest, 0))
	f.bytes(1)
	return data
}

// value reads a length and that many bytes; it returns nil for NULL.
func (f *fields) value() []byte {
	n := int32(f.uint32())
	if n == -1 {
		return nil
	}
	return f.bytes(int(n))
}

// oids appends a list of OIDs.
func (f *fields) oids(oids []uint32) []uint32 {
	for range f.count(4) {
		oids = append(oids, f.uint32())
	}
	return oids
}

// complete reports whether the body held exactly what was read.
func (f *fields) complete() bool { return !f.bad && len(f.rest) == 0 }

// writer builds messages, each between begin and end.
type writer struct {
	data []byte
	open int // where the length of the unfinished message goes
}

func (w *writer) begin(kind byte) {
	w.open = len(w.data) + 1
	w.data = append(w.data, kind, 0, 0, 0, 0)
}

func (w *writer) end() {
	binary.BigEndian.PutUint32(w.data[w.open:], uint32(len(w.data)-w.open))
}

// message appends a whole message.
func (w *writer) message(kind byte, body []byte) {
	w.begin(kind)
	w.bytes(body)
	w.end()
}

func (w *writer) byte(b byte)       { w.data = append(w.data, b) }
func (w *writer) bytes(data []byte) { w.data = append(w.data, data...) }
func (w *writer) uint16(n uint16)   { w.data = binary.BigEndian.AppendUint16(w.data, n) }
func (w *writer) uint32(n uint32)   { w.data = binary.BigEndian.AppendUint32(w.data, n) }
func (w *writer) text(text []byte)  { w.data = append(append(w.data, text...), 0) }
func (w *writer) string(s string)   { w.data = append(append(w.data, s...), 0) }

// value appends a length and the bytes; nil is NULL.
func (w *writer) value(data []byte) {
	if data == nil {
		w.uint32(1<<32 - 1)
		return
	}
	w.uint32(uint32(len(data)))
	w.bytes(data)
}

func (w *writer) oids(oids []uint32) {
	w.uint16(uint16(len(oids)))
	for _, oid := range oids {
		w.uint32(oid)
	}
}
