package lane

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Pick is a shape of query that reads plain columns of the one row with an integer key. Jobs of one
// Pick become one query for all their keys.
type Pick struct {
	// Head is the query up to the test of its key, with the key's digits as one more column.
	Head string
	// layout is that of the last result. It is nearly always the same.
	layout atomic.Pointer[layout]
}

type layout struct {
	header, trimmed shard.Header
	columns         []shard.Column
}

var errStrayRow = errors.New("a merged query returned a row that nobody asked for")

func (l *Lane) pickRequest(u *unit) *shard.Request {
	first, m := u.jobs[0], &u.merged
	*m = shard.Request{
		SQL: append(m.SQL[:0], first.Pick.Head...), Params: m.Params[:0],
		Prepared: first.Request.Prepared, Formats: append(m.Formats[:0], first.Request.Formats...),
	}
	if len(m.Formats) > 1 {
		m.Formats = append(m.Formats, 0)
	}
	l.keys = l.keys[:0]
	for _, j := range u.jobs {
		l.keys = append(l.keys, j.Key)
	}
	u.data = l.set.dialect.AnyOf(m, l.keys, u.data[:0])
	return m
}

// receivePicks gives each job the result that its own query would have had.
func (l *Lane) receivePicks(u *unit, c shard.Conn) (warned bool, err error) {
	var shape *layout
	for {
		event, next := c.Next()
		switch {
		case next != nil:
			return false, next
		case event.Kind == shard.HeaderEvent:
			shape = l.layoutOf(u.jobs[0].Pick, event.Data)
			for _, j := range u.jobs {
				_ = j.reply.Header(shape.trimmed)
			}
		case event.Kind == shard.RowEvent && err == nil:
			err = l.deal(u.jobs, shape.columns, event.Data)
		case event.Kind == shard.DoneEvent:
			for _, j := range u.jobs {
				rows := j.result.Rows
				j.result = c.Result()
				j.result.Rows = rows
			}
			return c.Result().Warnings > 0, err
		}
	}
}

func (l *Lane) layoutOf(p *Pick, header shard.Header) *layout {
	known := p.layout.Load()
	if known == nil || !bytes.Equal(known.header, header) {
		known = &layout{header: bytes.Clone(header)}
		known.columns = l.set.codec.Columns(known.header)
		known.trimmed = l.set.codec.Trim(known.header, len(known.columns)-1)
		p.layout.Store(known)
	}
	return known
}

// deal gives a row, without its last column, to the jobs whose key that is.
func (l *Lane) deal(jobs []*Job, columns []shard.Column, row []byte) (err error) {
	b, codec, last := &l.batch, l.set.codec, len(columns)-1
	if b.cells, err = codec.Split(b.cells[:0], columns, row); err != nil {
		return err
	}
	key, isNumber := value.ParseInt(b.cells[last])
	b.line, err = codec.Join(b.line[:0], columns[:last], b.cells[:last]), errStrayRow
	for _, j := range jobs {
		if isNumber && j.Key == key {
			j.result.Rows, err = j.result.Rows+1, j.reply.Row(b.line)
		}
	}
	return err
}
