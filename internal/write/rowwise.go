package write

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// maxNamed is how many rows one request names by key.
const maxNamed = 200

// rowwise is an UPDATE or DELETE that first finds and locks its rows, and then acts on exactly
// those: one that changes keys, or a reference table.
type rowwise struct {
	*Writer
	*query.Change
	table *schema.Table
	// key tells the rows apart; without one, all of read does, but for identical rows.
	key         []*schema.Column
	read, keyed []*schema.Column
	// watched is the assignments whose values must be known.
	watched []query.Assignment
	sink    shard.Sink
	total   shard.Result
}

// found is one row that the statement changes.
type found struct {
	old, new []cell // of the columns read, and of the watched assignments
	from, to partition.ID
}

// after returns the row's cells once it is changed.
func (f *found) after() []cell {
	cells := slices.Clone(f.old)
	for _, c := range f.new {
		if old := cellOf(cells, c.column); old != nil {
			*old = c
		}
	}
	return cells
}

func (f *found) changes(column *schema.Column) bool {
	c := cellOf(f.new, column)
	return c != nil && !bytes.Equal(c.key, cellOf(f.old, column).key)
}

func (w *Writer) changeRowByRow(sink shard.Sink) (shard.Result, error) {
	r := rowwise{Writer: w, Change: w.plan.Tree.Change, table: w.plan.Target, sink: &headerOnce{Sink: sink}}
	if err := r.prepare(); err != nil {
		return shard.Result{}, w.Host.Judge(err)
	}
	rows, err := r.find()
	switch {
	case err != nil:
	case len(rows) == 0: // the shard still checks the statement, and describes its result
		err = r.apply(w.Host.AnyShard(), nil, nil)
	case r.table.Replicated():
		err = r.applyToCopies(rows)
	default:
		err = r.rekey(rows)
	}
	return r.total, err
}

// prepare works out what must be read of each row.
func (r *rowwise) prepare() error {
	t := r.table
	r.key = rowKey(t)
	for _, c := range t.Columns {
		if router.IsTracked(t, c) || slices.Contains(r.key, c) {
			r.keyed = append(r.keyed, c)
		}
		if r.key == nil && !c.Generated || slices.Contains(r.keyed, c) {
			r.read = append(r.read, c)
		}
	}
	if t.Sharded() && (!isSingleTable(r.Change) || r.Ignore) {
		return sqlerr.Refuse("Use a plain UPDATE of that table alone.", "a key of table %q cannot be changed by an UPDATE with a join, WITH or IGNORE", t.Label)
	}
	for i, a := range r.Set {
		c := t.Column(a.Column)
		watch := c != nil && (t.Sharded() && slices.Contains(r.keyed, c) || t.Replicated() && r.checkRepeatable(a.Value, c.Varies) != nil)
		if err := r.checkAssignment(i, watch); err != nil {
			return err
		}
		if watch {
			r.watched = append(r.watched, a)
		}
	}
	return nil
}

// checkAssignment refuses an assignment that means something else when it is evaluated beforehand,
// or one row at a time.
func (r *rowwise) checkAssignment(i int, watched bool) error {
	a := r.Set[i]
	readsEarlier := r.Dialect.InOrder && a.Value.Any(func(e *query.Expr) bool {
		return e.Kind == query.Column && slices.ContainsFunc(r.Set[:i], func(earlier query.Assignment) bool { return earlier.Column == e.Name })
	})
	repeated := slices.ContainsFunc(r.Set[:i], func(earlier query.Assignment) bool { return earlier.Column == a.Column })
	readsSharded := slices.ContainsFunc(r.plan.Tree.Tables, func(s *query.Source) bool {
		return a.Value.Span.Contains(s.Span) && r.plan.Tables[s] != nil && (r.plan.Tables[s].Sharded() || r.plan.Tables[s] == r.table)
	})
	drawsID := a.Value.Kind == query.Default && watched && r.table.Column(a.Column).Sequence != nil
	if readsSharded || watched && (a.Partial || readsEarlier || repeated || drawsID) {
		return sqlerr.Refuse("Read the value first, then assign it as a constant.",
			"the new value of column %q of table %q cannot be worked out row by row", a.Column, r.table.Label)
	}
	return nil
}

// find locks the statement's rows, and reads their keys and new values.
func (r *rowwise) find() ([]*found, error) {
	b := r.logical().SQL("SELECT ")
	r.appendRead(b, r.read, r.keyed)
	for _, a := range r.watched {
		c := cell{column: r.table.Column(a.Column), form: written, expr: a.Value}
		if a.Value.Kind == query.Default {
			c.form = omitted
		}
		c.fill(b.SQL(", "), r.Keys.LiteralSQL(c.column.Type))
		b.SQL(" AS shardway_value")
	}
	b.SQL(" FROM ").Copy(r.From[0].Span)
	for _, clause := range []query.Span{r.WhereSpan, r.OrderBySpan, r.Limit.Span} {
		b.Between(clause.From, clause.To)
	}
	if r.Limit.Span.Empty() {
		b.SQL(r.unlimited())
	}
	reply := shard.Rows{Codec: r.Codec}
	if _, err := r.Host.Run(b.SQL(" ", r.Dialect.UpdateLock).Internal(), &reply); err != nil {
		return nil, err
	}
	return r.readFound(reply.Values)
}

func (r *rowwise) readFound(values [][][]byte) ([]*found, error) {
	rows := make([]*found, len(values))
	for i, row := range values {
		old, err := r.readCells(row, r.read, r.keyed)
		if err != nil {
			return nil, err
		}
		rows[i] = &found{old: old}
		for j, a := range r.watched {
			column, sql := r.table.Column(a.Column), row[len(r.read)+len(r.keyed)+j]
			if sql == nil {
				return nil, tooLarge(column)
			}
			rows[i].new = append(rows[i].new, literal(column, sql))
		}
	}
	return rows, nil
}

// appendRow appends a condition that finds the row with these cells.
func (r *rowwise) appendRow(b *rewrite.Builder, cells []cell) {
	if r.key != nil {
		if column := r.table.Placement.Column; column != nil {
			appendEqual(b, []*schema.Column{column}, []*schema.Column{column}, cells)
			b.SQL(" AND ")
		}
		appendEqual(b, r.key, r.key, cells)
		return
	}
	// Not every type has "=", but each has a constant.
	b.Fill(r.Dialect.OneOf(r.table.SQL), func() {
		appendEqual(b, r.keyed, r.keyed, cells)
		for _, c := range cells {
			if !slices.Contains(r.keyed, c.column) {
				b.SQL(" AND ").Fill(r.Keys.LiteralSQL(c.column.Type), func() { b.SQL(c.column.SQL) })
				b.SQL(" = ", r.stmt().Text.Syntax.QuoteString(c.sql))
			}
		}
	})
}

// build appends the statement for the rows with the given cells, with frozen values in it.
func (r *rowwise) build(b *rewrite.Builder, rows [][]cell, frozen []cell) {
	for i, c := range frozen {
		r.stmt().Replace(r.watched[i].Value.Span, c.sql)
	}
	b.Between(r.plan.Tree.Span.From, r.WhereSpan.From).SQL("WHERE ")
	for i, cells := range rows {
		if i > 0 {
			b.SQL(" OR ")
		}
		r.appendRow(b, cells)
	}
	if len(rows) == 0 {
		b.SQL("1 = 0")
	}
	b.Between(r.ReturningSpan.From, r.ReturningSpan.To)
}

// apply runs the statement on one shard, for the rows with the given cells.
func (r *rowwise) apply(at int, rows [][]cell, frozen []cell) error {
	b := r.on(at)
	r.build(b, rows, frozen)
	result, err := r.Tx.Run(at, txn.Write, b.Request(), r.sink)
	r.total.Add(result)
	return err
}

func oldCells(rows []*found) (cells [][]cell) {
	for _, f := range rows {
		cells = append(cells, f.old)
	}
	return cells
}

func (r *rowwise) applyToCopies(rows []*found) error {
	size := maxNamed
	if len(r.watched) > 0 || !r.OrderBySpan.Empty() {
		size = 1
	}
	return chunks(rows, size, func(rows []*found) error {
		result, err := r.everywhere(func(b *rewrite.Builder) { r.build(b, oldCells(rows), rows[0].new) }, r.sink)
		r.total.Add(result)
		return err
	})
}

// findNewKeys works out the keys of the new values. A value that is spelled as before keeps its key.
func (r *rowwise) findNewKeys(rows []*found) error {
	var asked []*cell
	for _, f := range rows {
		for i := range f.new {
			c := &f.new[i]
			if old := cellOf(f.old, c.column); old.sql == c.sql {
				c.key = old.key
			} else {
				asked = append(asked, c)
			}
		}
	}
	if err := r.askKeys(asked); err != nil {
		return err
	}
	for _, c := range asked {
		if c.key.HasNull() && !c.column.Nullable && r.Dialect.AutoIncrement && !r.Tx.Settings().Strict {
			key, verdict := r.Keys.Zero(nil, c.column.Type)
			if c.key = key; verdict == value.Many {
				return unknownKey(c.column)
			}
		}
	}
	return nil
}
