package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// obstacle returns the first column whose values cannot travel, or -1.
func (l *Layout) obstacle() int {
	return slices.IndexFunc(l.Types, func(t Type) bool { return t.Obstacle != "" })
}

// collector brings together the rows of one relation.
type collector struct {
	*run
	what   string
	layout *Layout
	limit  int64
	data   Data
	values [][]byte
}

// collect runs a query, which has the columns of a relation, on the shards. what names its rows.
func (r *run) collect(shards []int, relation Relation, layout *Layout, what string, rows Writer) (Data, error) {
	c := &collector{run: r, what: what, layout: layout, limit: r.limit(), data: r.dialect.NewData(relation, layout)}
	if len(shards) == 0 {
		return c.data, nil
	}
	return c.data, r.runAll(shards, func(index int) *shard.Request {
		return r.build(r.stmt, index, func(b *rewrite.Builder) {
			b.SQL("SELECT ")
			for i, t := range layout.Types {
				b.Comma(i).Fill(t.Send, func() { b.SQL(ColumnName(i)) })
			}
			rows(b.SQL(" FROM ("))
			r.writeWindow(b.SQL(") AS shardway_part"), everything)
		}).Internal()
	}, func(conns []shard.Conn) error {
		for _, conn := range conns {
			if err := c.read(conn); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *collector) read(conn shard.Conn) error {
	var columns []shard.Column
	for {
		event, err := conn.Next()
		if err != nil {
			return err
		}
		switch event.Kind {
		case shard.HeaderEvent:
			columns = c.codec.Columns(event.Data)
		case shard.RowEvent:
			if err := c.add(columns, event.Data); err != nil {
				return err
			}
		case shard.NoticeEvent:
			c.out.sink.Notice(event.Data)
		case shard.DoneEvent:
			c.warnings.Add(conn.Result())
			return nil
		}
	}
}

func (c *collector) add(columns []shard.Column, row []byte) (err error) {
	if c.values, err = c.codec.Split(c.values[:0], columns, row); err != nil {
		return err
	}
	size, err := c.data.Add(c.values)
	switch c.gathered += int64(size); {
	case c.gathered > c.limit:
		return sqlerr.Refuse("Narrow the query, or raise gather_limit.",
			"with %s, this query brings together more than gather_limit (%d bytes)", c.what, c.limit)
	case c.gathered+int64(len(c.text.SQL)) > c.layout.MaxBytes:
		return sqlerr.Refuse("Narrow the query.",
			"with %s, this query brings together more than %s lets a shard take (%d bytes)", c.what, c.layout.MaxName, c.layout.MaxBytes)
	}
	return err
}

// final is a statement that holds data, as it is written.
type final struct {
	*rewrite.Builder
	prepared bool
	// edits are in order, and do not overlap.
	edits []rewrite.Edit
}

// copy appends a span of the client's text, with the edits. Unlike the statement's own, they do
// not reach the text that Data copies.
func (f *final) copy(span query.Span) {
	at := span.From
	for len(f.edits) > 0 && f.edits[0].Span.To <= span.To {
		edit := f.edits[0]
		f.Between(at, edit.Span.From).SQL(" ", edit.SQL, " ")
		at, f.edits = edit.Span.To, f.edits[1:]
	}
	f.Between(at, span.To)
}

func (f *final) data(d Data, names []string) {
	f.prepared = d.Write(f.Builder, names, f.prepared)
}

// from appends a FROM clause for the rows of a relation.
func (f *final) from(d Data, width int) {
	names := make([]string, width)
	for i := range names {
		names[i] = ColumnName(i)
	}
	f.SQL(" FROM ")
	f.data(d, names)
	f.SQL(" AS shardway_all")
}

// finish runs a final statement, and sends its rows to the client under the given header.
func (r *run) finish(header shard.Header, edits []rewrite.Edit, write func(*final)) error {
	f := &final{Builder: new(rewrite.Builder).Start(r.stmt, r.databases[r.shards[0]]), prepared: r.stmt.Prepared, edits: edits}
	write(f)
	request := f.Request()
	request.Prepared = f.prepared
	result, err := r.Tx.Run(r.shards[0], txn.Read, request, &finalSink{out: &r.out, header: header})
	if err == nil {
		r.warnings.Add(result)
		return nil
	}
	// The server took the client's statement, so a fault in the text of this one is shardway's.
	if !r.out.started && faultsText(err) {
		return sqlerr.Refuse(oneShard, "this query cannot run over rows from several shards: %s", sqlerr.From(err).Message)
	}
	return err
}

// faultsText reports whether a server found fault with a statement whatever its rows.
func faultsText(err error) bool {
	e := sqlerr.From(err)
	return !sqlerr.Is(e, sqlerr.Unsupported) && strings.HasPrefix(e.Code+e.State, "42")
}
