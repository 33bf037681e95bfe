// Package wire speaks the MySQL protocol on both sides of the proxy: to shards, as a
// shard.Connector, and to clients, as a Listener. Type conn is the first side, and type peer the second.
//
// It knows packets, logins and session variables, and nothing of routing. Rows pass through as the
// payloads that the shard sent. A Connector, a Listener and the Codec are safe for concurrent use;
// a connection belongs to one goroutine at a time.
package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
)

const (
	frameHeader = 4
	maxFrame    = 1<<24 - 1 // a frame of this size is continued by the next
	maxPayload  = 1 << 30
	maxPooled   = 1 << 20 // larger buffers are left to the garbage collector
)

var (
	errMalformed = errors.New("malformed MySQL packet")
	errTooLarge  = errors.New("MySQL packet is too large")
)

// spare holds the buffers that connections borrow while they are busy.
var spare = sync.Pool{New: func() any { return new([]byte) }}

// buffer is bytes that are borrowed from spare between acquire and release.
type buffer struct {
	b     []byte
	owner *[]byte
}

func (b *buffer) acquire() {
	if b.owner == nil {
		b.owner = spare.Get().(*[]byte)
		b.b = (*b.owner)[:0]
	}
}

func (b *buffer) release() {
	if b.owner != nil && cap(b.b) <= maxPooled {
		*b.owner = b.b
		spare.Put(b.owner)
	}
	b.b, b.owner = nil, nil
}

// reader reads packets.
type reader struct {
	source   io.Reader
	limit    int    // the largest payload
	window   []byte // window[from:to] has been received and not yet returned
	from, to int
	large    buffer // a payload that does not fit the window
	sequence byte   // of the last frame
}

// next returns the next payload, which is valid until the following call or large.release.
func (r *reader) next() ([]byte, error) {
	size, err := r.frame()
	if err != nil {
		return nil, err
	}
	if size > len(r.window) {
		return r.assemble(size)
	}
	if err := r.fill(size); err != nil {
		return nil, err
	}
	r.from += size
	return r.window[r.from-size : r.from : r.from], nil
}

// frame reads a frame's header and returns its size.
func (r *reader) frame() (int, error) {
	if err := r.fill(frameHeader); err != nil {
		return 0, err
	}
	header := binary.LittleEndian.Uint32(r.window[r.from:])
	r.from += frameHeader
	r.sequence = byte(header >> 24)
	return int(header & maxFrame), nil
}

// fill waits until the window holds n bytes.
func (r *reader) fill(n int) error {
	if r.to-r.from >= n {
		return nil
	}
	r.from, r.to = 0, copy(r.window, r.window[r.from:r.to])
	got, err := io.ReadAtLeast(r.source, r.window[r.to:], n-r.to)
	r.to += got
	return err
}

// assemble reads a payload whose first frame has the given size into the large buffer.
func (r *reader) assemble(size int) ([]byte, error) {
	r.large.acquire()
	r.large.b = r.large.b[:0]
	for {
		if len(r.large.b)+size > r.limit {
			return nil, errTooLarge
		}
		err := r.appendLarge(size)
		if err != nil || size < maxFrame {
			return r.large.b, err
		}
		if size, err = r.frame(); err != nil {
			return nil, err
		}
	}
}

// appendLarge reads n more bytes. The buffer grows as they arrive, not by what a header claims.
func (r *reader) appendLarge(n int) error {
	held := min(n, r.to-r.from)
	r.large.b = append(r.large.b, r.window[r.from:r.from+held]...)
	r.from += held
	for n -= held; n > 0; {
		have := len(r.large.b)
		step := min(n, max(have, 64<<10))
		r.large.b = slices.Grow(r.large.b, step)[:have+step]
		if _, err := io.ReadFull(r.source, r.large.b[have:]); err != nil {
			return err
		}
		n -= step
	}
	return nil
}

// writer collects packets for one write. A payload is appended to b between begin and end.
type writer struct {
	buffer
	start    int
	sequence byte // of the next frame
}

func (w *writer) begin() {
	w.acquire()
	w.start = len(w.b)
	w.b = append(w.b, 0, 0, 0, 0)
}

// size returns the length of the payload so far.
func (w *writer) size() int { return len(w.b) - w.start - frameHeader }

// end fills in the header, and spreads a large payload over several frames.
func (w *writer) end() {
	size := w.size()
	extra := size / maxFrame
	w.b = append(w.b, make([]byte, extra*frameHeader)...)
	for i := extra; i >= 0; i-- {
		length := min(size-i*maxFrame, maxFrame)
		at := w.start + i*(frameHeader+maxFrame)
		if i > 0 {
			from := w.start + frameHeader + i*maxFrame
			copy(w.b[at+frameHeader:], w.b[from:from+length])
		}
		binary.LittleEndian.PutUint32(w.b[at:], uint32(length)|uint32(w.sequence+byte(i))<<24)
	}
	w.sequence += byte(extra + 1)
}

// packet adds a whole packet.
func (w *writer) packet(payload []byte) {
	w.begin()
	w.b = append(w.b, payload...)
	w.end()
}

// command begins a packet that starts a new exchange.
func (w *writer) command(code byte) {
	w.sequence = 0
	w.begin()
	w.b = append(w.b, code)
}

// flush writes what has been collected, and gives the buffer back.
func (w *writer) flush(to io.Writer) (err error) {
	if len(w.b) > 0 {
		_, err = to.Write(w.b)
	}
	w.release()
	return err
}
