package shard

import "encoding/binary"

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
