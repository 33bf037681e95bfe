package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// insertQuery runs INSERT ... SELECT: it reads the query's rows as constants, and inserts those.
func (w *Writer) insertQuery(sink shard.Sink) (result shard.Result, err error) {
	if err := w.Host.Judge(w.checkQueryConflict()); err != nil {
		return result, err
	}
	columns, err := w.queryColumns()
	if err != nil {
		return result, err
	}
	err = w.Tx.Atomically(func() error {
		values := valuesSink{Rows: shard.Rows{Codec: w.Codec}, columns: columns, limit: w.Limit()}
		if _, err := w.Host.Run(w.selectConstants(columns), &values); err != nil {
			return err
		}
		tail := w.plan.Tree.Insert.Tail
		if values.sql != nil {
			b := w.appendHead(w.logical(), columns).SQL("VALUES ", string(values.sql))
			result, err = w.Host.Run(b.Between(tail.From, tail.To).Request(), sink)
			return err
		}
		at := w.anyHolder()
		b := w.appendHead(w.on(at), columns).SQL("SELECT ")
		for i := range columns {
			b.Comma(i).SQL("NULL")
		}
		result, err = w.Tx.Run(at, txn.Write, b.SQL(" LIMIT 0").Between(tail.From, tail.To).Request(), sink)
		return err
	})
	return result, err
}

// checkQueryConflict refuses a conflict clause that reads the query's own columns.
func (w *Writer) checkQueryConflict() error {
	insert, t := w.plan.Tree.Insert, w.plan.Target
	if insert.Conflict == nil || !w.Dialect.InOrder {
		return nil
	}
	foreign := func(e *query.Expr) bool {
		return e.Kind == query.Column && (t.Column(e.Name) == nil || e.Table != "" && e.Table != insert.Target.Label())
	}
	if slices.ContainsFunc(insert.Conflict.Set, func(a query.Assignment) bool { return a.Value.Any(foreign) }) {
		return sqlerr.Refuse("Use VALUES(column).", "ON DUPLICATE KEY UPDATE on table %q cannot read the columns of the SELECT", t.Label)
	}
	return nil
}

// queryColumns returns the columns that the query fills.
func (w *Writer) queryColumns() (columns []*schema.Column, err error) {
	insert, t := w.plan.Tree.Insert, w.plan.Target
	for _, name := range insert.Columns {
		columns = append(columns, t.Column(name))
	}
	if columns != nil && !slices.Contains(columns, nil) {
		return columns, nil
	}
	b := w.on(0)
	if insert.With != nil {
		b.Between(insert.With.Span.From, insert.With.Span.To)
	}
	d, err := w.Host.Describe(b.SQL("SELECT * FROM (").Copy(insert.Query.Span).SQL(") q").Request())
	if columns = appendVisible(nil, t); err != nil || w.Dialect.AutoIncrement {
		return columns, nil // the server has accepted the statement, so it fills them all
	}
	return columns[:min(len(columns), len(w.Codec.Columns(d.Header)))], nil
}

func (w *Writer) selectConstants(columns []*schema.Column) *shard.Request {
	insert, b := w.plan.Tree.Insert, w.logical()
	if insert.With != nil {
		b.Copy(insert.With.Span).SQL(", ")
	} else {
		b.SQL("WITH ")
	}
	name := func(i int) string { return "shardway_" + strconv.Itoa(i) }
	b.SQL("shardway_rows (")
	for i := range columns {
		b.Comma(i).SQL(name(i))
	}
	b.SQL(") AS (").Copy(insert.Query.Span)
	if q := insert.Query; !q.OrderBySpan.Empty() && q.Limit.Span.Empty() && q.Locking.Empty() {
		b.SQL(noLimit) // MySQL would drop the order
	}
	b.SQL(") SELECT ")
	for i, c := range columns {
		b.Comma(i).Fill(w.Keys.LiteralSQL(c.Type), func() { b.SQL(name(i)) }).SQL(" AS ", name(i))
	}
	return b.SQL(" FROM shardway_rows", w.unlimited()).Internal()
}

func (w *Writer) appendHead(b *rewrite.Builder, columns []*schema.Column) *rewrite.Builder {
	insert := w.plan.Tree.Insert
	head := insert.Head
	if insert.With != nil {
		head.From = max(head.From, insert.With.Span.To)
	}
	b.Copy(head).SQL(" (")
	for i, c := range columns {
		b.Comma(i).SQL(c.SQL)
	}
	if b.SQL(") "); insert.Overriding != "" {
		b.SQL("OVERRIDING ", insert.Overriding, " VALUE ")
	}
	return b
}

// valuesSink turns rows of constants into a VALUES list.
type valuesSink struct {
	shard.Rows
	columns []*schema.Column
	limit   int64
	sql     []byte
	values  [][]byte
}

func (s *valuesSink) Row(row []byte) (err error) {
	if s.values, err = s.Codec.Split(s.values[:0], s.Columns, row); err != nil {
		return err
	}
	if int64(len(s.sql)) > s.limit {
		return sqlerr.Refuse("Insert the rows in smaller batches, or raise gather_limit.", "the rows of this INSERT exceed gather_limit (%d bytes)", s.limit)
	}
	if s.sql != nil {
		s.sql = append(s.sql, ',')
	}
	separator := byte('(')
	for i, constant := range s.values {
		if constant == nil {
			return tooLarge(s.columns[i])
		}
		s.sql, separator = append(append(s.sql, separator), constant...), ','
	}
	s.sql = append(s.sql, ')')
	return nil
}
