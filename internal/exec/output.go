package exec

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// output is the client's result. Its rows may come from results that have more columns, or whose
// columns have other types.
type output struct {
	*Executor
	sink    shard.Sink
	columns []shard.Column
	started bool
	rows    uint64

	values  [][]byte
	row     []byte
	scratch []byte
}

// feed is one result that an output takes rows from.
type feed struct {
	columns []shard.Column
	// verbatim says that its rows can be relayed as they are.
	verbatim bool
}

func (o *output) start(h shard.Header) error {
	o.columns, o.started = o.codec.Columns(h), true
	return o.sink.Header(h)
}

// feed prepares for the rows that follow a header with the given number of hidden columns.
func (o *output) feed(h shard.Header, hidden int) (feed, error) {
	f := feed{columns: o.codec.Columns(h)}
	if len(f.columns) != len(o.columns)+hidden {
		return f, sqlerr.New(sqlerr.Internal, "the shards disagree on the columns of a table").WithHint("Run shardway check.")
	}
	f.verbatim = slices.EqualFunc(f.columns, o.columns, func(a, b shard.Column) bool { return a.Type == b.Type })
	return f, nil
}

func (o *output) send(f *feed, row []byte) (err error) {
	o.rows++
	if f.verbatim {
		return o.sink.Row(row)
	}
	if o.values, err = o.codec.Split(o.values[:0], f.columns, row); err != nil {
		return err
	}
	o.scratch = slices.Grow(o.scratch[:0], 8*len(o.columns))
	for i, to := range o.columns {
		from := f.columns[i]
		if from.Type == to.Type || o.values[i] == nil {
			continue
		}
		var ok bool
		if o.values[i], ok = o.dialect.Recode(o.scratch[8*i:8*i:8*i+8], o.values[i], from, to); !ok {
			return sqlerr.Refuse("Cast it to a type.", "column %q would not keep its type across shards", to.Name)
		}
	}
	o.row = o.codec.Join(o.row[:0], o.columns, o.values[:len(o.columns)])
	return o.sink.Row(o.row)
}

// finalSink sends the rows of a final statement under the header of the client's own.
type finalSink struct {
	out    *output
	header shard.Header
	// window, if set, is the part of its rows that the client is still to get.
	window *window
	feed   feed
}

func (s *finalSink) Header(h shard.Header) (err error) {
	if !s.out.started {
		err = s.out.start(s.header)
	}
	if err == nil {
		s.feed, err = s.out.feed(h, 0)
	}
	return err
}

func (s *finalSink) Row(row []byte) error {
	if s.window != nil && !s.window.admit() {
		return nil
	}
	return s.out.send(&s.feed, row)
}

func (s *finalSink) Notice(message []byte) { s.out.sink.Notice(message) }

// headerSink keeps only the header.
type headerSink struct{ header shard.Header }

func (s *headerSink) Header(h shard.Header) error {
	s.header = bytes.Clone(h)
	return nil
}

func (s *headerSink) Row([]byte) error { return nil }

func (s *headerSink) Notice([]byte) {}
