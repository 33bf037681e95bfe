package shard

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
