package write

import (
	"math"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// appendRow appends a condition that finds the row with these cells.
func (r *rowwise) appendRow(b *rewrite.Builder, cells []cell) {
	if r.key != nil {
		if p := r.table.Placement; p != nil && p.Column != nil {
			appendEqual(b, []*schema.Column{p.Column}, cells)
			b.SQL(" AND ")
		}
		appendEqual(b, r.key, cells)
		return
	}
	if place := cellOf(cells, placeColumn); place != nil {
		place.appendTo(b)
		return
	}
	// Not every type has "=", but each has a constant.
	b.Fill(r.Dialect.OneOf(r.table.SQL), func() {
		keyed := slices.DeleteFunc(slices.Clone(r.keyed), isOpaque)
		if appendEqual(b, keyed, cells); len(keyed) == 0 {
			b.SQL("1 = 1")
		}
		for _, c := range cells {
			if !slices.Contains(keyed, c.column) {
				column := c.column.SQL
				if c.column.Type.Name == "bit" && r.Dialect.InOrder { // as bytes it raises a warning, which fails a write
					column += " + 0"
				}
				b.SQL(" AND ").Fill(r.Keys.LiteralSQL(c.column.Type), func() { b.SQL(column) })
				b.SQL(" = ", r.stmt().Text.Syntax.QuoteString(c.sql))
			}
		}
	})
}

// build appends the statement for the rows with the given cells, with frozen values in it.
func (r *rowwise) build(b *rewrite.Builder, rows [][]cell, frozen []cell) {
	r.buildWhere(b, frozen, func() { r.appendRows(b, rows) })
}

// appendRows appends a condition that finds the rows with the given cells.
func (r *rowwise) appendRows(b *rewrite.Builder, rows [][]cell) {
	switch key := r.soleKey(); {
	case len(rows) == 0:
		b.SQL("1 = 0")
	case len(rows) == 1:
		r.appendRow(b, rows[0])
	case key != nil:
		for i, cells := range rows {
			cellOf(cells, key).appendTo(b.SQL(pickWord(i, key.SQL+" IN (", ", ")))
		}
		b.SQL(")")
	default:
		for i, cells := range rows {
			r.appendRow(b.SQL(pickWord(i, "(", " OR ")), cells)
		}
		b.SQL(")")
	}
}

// soleKey returns the one column that finds a row, or nil.
func (r *rowwise) soleKey() *schema.Column {
	if p := r.table.Placement; len(r.key) != 1 || p != nil && p.Column != nil {
		return nil
	}
	return r.key[0]
}

func (r *rowwise) buildWhere(b *rewrite.Builder, frozen []cell, condition func()) {
	for i, c := range frozen {
		r.stmt().Replace(r.watched[i].Value.Span, c.sql)
	}
	b.Between(r.plan.Tree.Span.From, r.WhereSpan.From).SQL(r.moreSet, " WHERE ")
	condition()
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

// assignEach edits the watched assignments so that each of the rows gets its own values.
func (r *rowwise) assignEach(rows []*found) {
	for i, first := range rows[0].new {
		span := r.watched[i].Value.Span
		if !slices.ContainsFunc(rows, func(f *found) bool { return f.new[i].sql != first.sql }) {
			r.stmt().Replace(span, first.sql)
			continue
		}
		r.stmt().Substitute(span, func(b *rewrite.Builder) {
			b.Fill(r.Dialect.Typed(first.column.Type), func() {
				b.SQL("CASE")
				for _, f := range rows {
					r.appendRow(b.SQL(" WHEN "), f.old)
					b.SQL(" THEN ", f.new[i].sql)
				}
				b.SQL(" END")
			})
		})
	}
}

func (r *rowwise) applyToCopies(rows []*found) error {
	return r.inBatches(rows, func(_ int, rows []*found) error {
		r.assignEach(rows)
		result, err := r.everywhere(func(b *rewrite.Builder) { r.build(b, oldCells(rows), nil) }, r.sink)
		r.total.Add(result)
		return err
	})
}

// applyInPlace runs the statement where the rows are.
func (r *rowwise) applyInPlace(rows []*found) error {
	if r.table.Sharded() {
		if err := r.findOrigins(rows); err != nil {
			return err
		}
	}
	return r.inBatches(rows, r.applyBatch)
}

func (r *rowwise) applyBatch(at int, rows []*found) error {
	r.assignEach(rows)
	return r.apply(at, oldCells(rows), nil)
}

// group is what the rows of one request have in common.
type group struct {
	at     int
	values string
	row    int // set where each row goes alone
}

// inBatches calls apply with the rows that one request can write, and their shard.
func (r *rowwise) inBatches(rows []*found, apply func(at int, rows []*found) error) error {
	var order []group
	batches, alone := map[group][]*found{}, r.keepsOrder()
	// MySQL's later assignments could not tell rows apart by a key that an earlier one has changed.
	alike := r.Dialect.InOrder && r.assigns(r.key...)
	// RETURNING too tells rows apart, once they have changed.
	renames := !r.deletes() && (r.key == nil || r.assigns(r.key...) || r.table.Triggers)
	for i, f := range rows {
		var g group
		if r.table.Sharded() {
			g.at = r.shardOf(f.from)
		}
		for k := 0; alike && k < len(f.new); k++ {
			g.values += f.new[k].sql + ","
		}
		if alone || renames && cellOf(f.new, numberColumn) != nil || r.key == nil && cellOf(f.old, placeColumn) == nil {
			g.row = i
		}
		if batches[g] = append(batches[g], f); len(batches[g]) == 1 {
			order = append(order, g)
		}
	}
	for _, g := range order {
		for rest := batches[g]; len(rest) > 0; {
			n := r.batchSize(rest)
			if err := apply(g.at, rest[:n]); err != nil {
				return err
			}
			rest = rest[n:]
		}
	}
	return nil
}

func (r *rowwise) assigns(columns ...*schema.Column) bool {
	return slices.ContainsFunc(r.Set, func(a query.Assignment) bool { return slices.Contains(columns, r.table.Column(a.Column)) })
}

// keepsOrder reports whether the outcome can depend on the order that the statement gives its rows.
func (r *rowwise) keepsOrder() bool {
	t := r.table
	return !r.OrderBySpan.Empty() && (!r.ReturningSpan.Empty() || t.Triggers || len(t.Referrers) > 0 && r.deletes() ||
		slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return k.Inexact || r.assigns(k.Columns...) }))
}

// batchSize returns how many of the rows one request takes. A shard checks a deferrable key, or
// its own key between rows of the table, when the request ends, so that must have them all.
func (r *rowwise) batchSize(rows []*found) int {
	most, bytes := maxNamed, maxRequest
	if slices.ContainsFunc(r.table.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return fk.Parent == r.table && (r.deletes() || r.assigns(fk.Refers...))
	}) || slices.ContainsFunc(r.table.Keys, func(k *schema.Key) bool { return k.Deferrable && r.assigns(k.Columns...) }) {
		most, bytes = math.MaxInt, math.MaxInt
	}
	for i, f := range rows {
		if i == most || bytes < 0 {
			return i
		}
		for _, c := range f.new {
			bytes -= len(c.sql)
		}
	}
	return len(rows)
}
