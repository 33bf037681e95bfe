package write

import (
	"bytes"

	"github.com/shardway/shardway/internal/shard"
)

// discard is a sink that keeps nothing.
type discard struct{}

func (discard) Header(shard.Header) error { return nil }
func (discard) Row([]byte) error          { return nil }
func (discard) Notice([]byte)             {}

// orDiscard lets the writer's callers pass a nil sink, as they may to a connection.
func orDiscard(sink shard.Sink) shard.Sink {
	if sink == nil {
		return discard{}
	}
	return sink
}

// rowSink lends the values of each row to take.
type rowSink struct {
	shard.Rows
	take   func(row [][]byte) error
	values [][]byte
}

func (w *Writer) eachRow(take func(row [][]byte) error) *rowSink {
	return &rowSink{Rows: shard.Rows{Codec: w.Codec}, take: take}
}

func (s *rowSink) Row(row []byte) (err error) {
	if s.values, err = s.Codec.Split(s.values[:0], s.Columns, row); err != nil {
		return err
	}
	return s.take(s.values)
}

func cloneRow(row [][]byte) [][]byte {
	clone := make([][]byte, len(row))
	for i, v := range row {
		clone[i] = bytes.Clone(v)
	}
	return clone
}

// eachField returns a sink that lends take the values of all rows, one after the other.
func (w *Writer) eachField(take func(i int, value []byte)) *rowSink {
	count := 0
	return w.eachRow(func(row [][]byte) error {
		for _, v := range row {
			take(count, v)
			count++
		}
		return nil
	})
}

// underHeader is a sink that describes a result as the client's own statement would.
type underHeader struct {
	shard.Sink
	header shard.Header
}

func (u underHeader) Header(shard.Header) error { return u.Sink.Header(u.header) }

// headerOnce passes the results of several requests to a sink as one.
type headerOnce struct {
	shard.Sink
	sent bool
}

func (h *headerOnce) Header(header shard.Header) error {
	if h.sent {
		return nil
	}
	h.sent = true
	return h.Sink.Header(header)
}

// noticesOnly is a sink that passes on nothing but notices.
type noticesOnly struct{ shard.Sink }

func (noticesOnly) Header(shard.Header) error { return nil }
func (noticesOnly) Row([]byte) error          { return nil }

// withNotices is a sink whose notices go to another.
type withNotices struct {
	shard.Sink
	notices shard.Sink
}

func (w withNotices) Notice(message []byte) { w.notices.Notice(message) }
