package shard

import (
	"encoding/binary"

	"github.com/shardway/shardway/internal/sqlerr"
)

// Sink takes a result. The bytes are valid only during the call.
type Sink interface {
	Header(h Header) error
	Row(row []byte) error
	Notice(message []byte)
}

// Relay passes the next reply on c to sink, which may be nil. If sink fails, the rest of the
// reply is still read.
func Relay(c Conn, sink Sink) (Result, error) {
	var failed error
	for {
		event, err := c.Next()
		switch {
		case err != nil:
			return Result{}, err
		case event.Kind == DoneEvent:
			return c.Result(), failed
		case sink == nil || failed != nil:
		case event.Kind == RowEvent:
			failed = sink.Row(event.Data)
		case event.Kind == HeaderEvent:
			failed = sink.Header(event.Data)
		case event.Kind == NoticeEvent:
			sink.Notice(event.Data)
		default:
			if told, ok := sink.(InputSink); ok {
				told.Input(event.Data)
			}
		}
	}
}

// InputSink is a Sink that hears of an InputEvent.
type InputSink interface{ Input(data []byte) }

// AwaitInput reads the reply to a request with Input up to its InputEvent, whose data it returns.
// Notices go to sink, which may be nil.
func AwaitInput(c Conn, sink Sink) ([]byte, error) {
	for {
		switch event, err := c.Next(); {
		case err != nil || event.Kind == InputEvent:
			return event.Data, err
		case event.Kind == DoneEvent:
			return nil, sqlerr.New(sqlerr.Internal, "the server did not ask for the statement's data")
		case event.Kind == NoticeEvent && sink != nil:
			sink.Notice(event.Data)
		}
	}
}

// maxKept is the largest buffer that a Recording keeps for its next use.
const maxKept = 128 << 10

// Recording is a Sink that keeps a result, to pass it on later. The zero value is empty.
type Recording struct {
	events []byte // each as its kind, its length and its data
}

func (r *Recording) keep(kind EventKind, data []byte) {
	r.events = append(binary.LittleEndian.AppendUint32(append(r.events, byte(kind)), uint32(len(data))), data...)
}

// Header implements Sink.
func (r *Recording) Header(h Header) error {
	r.keep(HeaderEvent, h)
	return nil
}

// Row implements Sink.
func (r *Recording) Row(row []byte) error {
	r.keep(RowEvent, row)
	return nil
}

// Notice implements Sink.
func (r *Recording) Notice(message []byte) { r.keep(NoticeEvent, message) }

// Len returns about how many bytes it holds.
func (r *Recording) Len() int { return len(r.events) }

// Reset empties it.
func (r *Recording) Reset() {
	if r.events = r.events[:0]; cap(r.events) > maxKept {
		r.events = nil
	}
}

// Replay passes what it holds to sink, which may be nil.
func (r *Recording) Replay(sink Sink) (err error) {
	for rest := r.events; len(rest) > 0 && err == nil && sink != nil; {
		kind, end := EventKind(rest[0]), 5+int(binary.LittleEndian.Uint32(rest[1:]))
		switch data := rest[5:end]; kind {
		case HeaderEvent:
			err = sink.Header(data)
		case RowEvent:
			err = sink.Row(data)
		default:
			sink.Notice(data)
		}
		rest = rest[end:]
	}
	return err
}

// maxHeld is how much of a result a Held keeps back.
const maxHeld = 64 << 10

// Held is a Sink that keeps a result back until it is released or grows large, so that its
// statement can start again.
type Held struct {
	kept     Recording
	sink     Sink
	released bool
}

// Start drops what was held, and holds the next result for sink.
func (h *Held) Start(sink Sink) {
	h.sink, h.released = sink, false
	h.kept.Reset()
}

// Released reports whether the result has begun to pass.
func (h *Held) Released() bool { return h.released }

// Header implements Sink.
func (h *Held) Header(header Header) error {
	if h.released {
		return h.sink.Header(header)
	}
	return h.kept.Header(header)
}

// Row implements Sink.
func (h *Held) Row(row []byte) error {
	if h.released {
		return h.sink.Row(row)
	}
	if _ = h.kept.Row(row); h.kept.Len() > maxHeld {
		return h.Release(nil)
	}
	return nil
}

// Notice implements Sink.
func (h *Held) Notice(message []byte) {
	if h.released {
		h.sink.Notice(message)
	} else {
		h.kept.Notice(message)
	}
}

// Done passes on the end of one of a procedure's results, after which nothing can be held back.
func (h *Held) Done(r Result) error {
	ender, ok := h.sink.(interface{ Done(Result) error })
	if err := h.Release(nil); err != nil || !ok {
		return err
	}
	return ender.Done(r)
}

// Release passes on what was held, unless the statement failed.
func (h *Held) Release(failure error) error {
	if failure != nil || h.released {
		return failure
	}
	h.released = true
	return h.kept.Replay(h.sink)
}
