package write

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// A row of a table with computed keys has a cell for each of their terms. A shard works these out
// from the cells that they read, and from there on they are treated as columns.

// withTerms returns a row's cells, and empty ones for its terms.
func withTerms(cells []cell, t *schema.Table) []cell {
	cells = slices.Clip(cells)
	for _, term := range t.Terms {
		cells = append(cells, cell{column: term})
	}
	return cells
}

// isOpaque reports whether a column has no keys, and is only known because a term reads it.
func isOpaque(c *schema.Column) bool { return c.Feeds && c.Type.Family == value.Other }

// compute fills in the terms of rows. lenient says that the server stores what it can of a bad value.
func (w *Writer) compute(t *schema.Table, rows [][]cell, lenient bool) error {
	reads := slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return !c.Feeds })
	var checked []*schema.Column
	if lenient && w.Dialect.AutoIncrement {
		checked = slices.DeleteFunc(slices.Clone(reads), func(c *schema.Column) bool { return isOpaque(c) || c.Type.Family == value.Enum })
	}
	for len(rows) > 0 {
		at := w.Host.AnyShard()
		b := w.on(at).SQL("SELECT CONCAT(shardway_row)")
		for _, term := range t.Terms {
			formula := func() { b.SQL(term.Term.Formula) }
			b.SQL(", ").Fill(w.Keys.LiteralSQL(term.Type), formula).SQL(" AS v, ").Fill(w.Keys.StoredSQL(term.Type), formula).SQL(" AS v")
		}
		appendColumns(b, 1, checked, w.Keys.ColumnSQL)
		n := w.appendHeld(b.SQL(" FROM ("), reads, rows)
		results, err := w.readUnlocked(at, b.SQL(") AS shardway_rows", w.unlimited()).Internal())
		if err != nil {
			return err
		}
		for _, result := range results {
			if err := w.takeTerms(t, rows[shard.Record(result).Int(0)], result[1:], checked); err != nil {
				return err
			}
		}
		rows = rows[n:]
	}
	return nil
}

// appendHeld appends a query for some columns as the first rows will hold them, and returns of how many.
func (w *Writer) appendHeld(b *rewrite.Builder, columns []*schema.Column, rows [][]cell) (n int) {
	for start := b.Len(); n < min(len(rows), maxItems) && b.Len()-start < maxRequest; n++ {
		listed := n > 0 && w.Dialect.RowList != ""
		switch {
		case n == 0:
			b.SQL("SELECT 0 AS shardway_row")
		case listed:
			b.SQL(pickWord(n-1, " UNION ALL "+w.Dialect.RowList, ", "), "(").Int(int64(n))
		default:
			b.SQL(" UNION ALL SELECT ").Int(int64(n))
		}
		for _, column := range columns {
			c := *cellOf(rows[n], column)
			c.spellInteger()
			if c.fill(b.SQL(", "), column.Held); n == 0 {
				b.SQL(" AS ", column.SQL)
			}
		}
		if listed {
			b.SQL(")")
		}
	}
	return n
}

// takeTerms reads the constant and the key of each term, and then the keys that the checked
// columns had in their place.
func (w *Writer) takeTerms(t *schema.Table, cells []cell, values [][]byte, checked []*schema.Column) error {
	for i, term := range t.Terms {
		key, verdict := w.Keys.Parse(nil, term.Type, values[2*i+1])
		switch {
		case values[2*i] == nil:
			return tooLarge(term)
		case verdict == value.Many:
			return unknownKey(term)
		}
		c := cellOf(cells, term)
		*c = literal(term, values[2*i])
		c.key = key
	}
	for i, column := range checked {
		if key, _ := w.Keys.Parse(nil, column.Type, values[2*len(t.Terms)+i]); !bytes.Equal(key, cellOf(cells, column).key) {
			return unknownKey(column)
		}
	}
	return nil
}

func (in *insertion) computeTerms(rows []row, lenient bool) error {
	if len(in.table.Terms) == 0 {
		return nil
	}
	cells := make([][]cell, len(rows))
	for i, r := range rows {
		cells[i] = r.cells
	}
	return in.compute(in.table, cells, lenient || !in.Tx.Settings().Strict)
}

// computeBatch is computeTerms for rows in bulk. A row on which a term fails ends the batch.
func (b *Bulk) computeBatch(t *bulkBatch) error {
	if len(b.Table.Terms) == 0 {
		return nil
	}
	width, term := len(b.sources), slices.Index(t.columns, b.Table.Terms[0])
	asked := make([]int, len(t.rows))
	for i := range asked {
		asked[i] = i*width + term
	}
	return b.askBatch(t, asked, func(t *bulkBatch, some []int) error {
		first := some[0] / width
		var read []int
		for at := first * width; at < (first+len(some))*width; at++ {
			if t.cells[at].column.Feeds {
				read = append(read, at)
			}
		}
		if err := b.spell(t, read); err != nil {
			return err
		}
		return t.computeTerms(t.rows[first:first+len(some)], b.loading.lenient)
	})
}

// alters reports whether the row may get another value in a key. A term can tell apart values
// that compare as equal.
func (f *found) alters(k *schema.Key) bool {
	return slices.ContainsFunc(f.new, func(c cell) bool {
		return k.Uses(c.column) && (f.changes(c.column) || k.Computed != nil && c.sql != cellOf(f.old, c.column).sql)
	})
}

// changedEntries returns the entries for the new values of rows.
func (r *rowwise) changedEntries(rows []*found) (entries []*entry, err error) {
	t, after := r.table, make([][]cell, len(rows))
	var computed [][]cell
	for i, f := range rows {
		after[i] = f.after()
		if slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return isComputed(k) && f.alters(k) }) {
			after[i] = withTerms(after[i], t)
			computed = append(computed, after[i])
		}
	}
	if err := r.compute(t, computed, !r.Tx.Settings().Strict); err != nil {
		return nil, err
	}
	for i, f := range rows {
		entries = r.appendEntries(entries, t, after[i], f.to, f.alters)
	}
	return entries, nil
}

// isComputed reports whether the writer knows the terms of a key.
func isComputed(k *schema.Key) bool { return k.Directory != 0 && k.Computed != nil }

func hasTerm(columns []*schema.Column) bool {
	return slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Term != nil })
}

// holderLock returns how to keep the rows that have a value in some columns from giving it up.
// PostgreSQL's weakest lock lets through a change of what a term reads.
func (w *Writer) holderLock(columns []*schema.Column) string {
	if hasTerm(columns) {
		return w.Dialect.EntryLock
	}
	return w.Dialect.ShareLock
}

// findArbiters has a shard match a conflict target with expressions or a predicate against the keys.
func (in *insertion) findArbiters() error {
	if in.Conflict == nil || !in.Conflict.Complex || len(in.table.Terms) == 0 {
		return nil
	}
	text, target := in.stmt().Text, query.Span{From: in.Conflict.Span.From, To: in.Conflict.Span.From}
	for !text.Is(target.To, "DO") || !text.Is(target.To+1, "NOTHING") && !text.Is(target.To+1, "UPDATE") {
		target.To++
	}
	at, d := in.Host.AnyShard(), &in.Dialect.Arbiters
	b := in.on(at).SQL(d.Explain, " INSERT INTO ").Copy(in.Target.Span).SQL(" DEFAULT VALUES ").Copy(target).SQL(" DO NOTHING")
	plan, err := in.readUnlocked(at, b.Internal())
	if err == nil {
		in.arbiters, err = d.Read(plan[0][0])
	}
	return err
}

// computedCells returns the cells of a change's values, with its terms. It returns nil if the change
// lacks a column that a computed key needs.
func (b *burst) computedCells(values [][]byte) ([]cell, error) {
	var cells []cell
	for _, c := range b.Table.Columns {
		if !slices.ContainsFunc(b.Table.Keys, func(k *schema.Key) bool { return isComputed(k) && k.Uses(c) }) {
			continue
		}
		at := slices.Index(b.Columns, c)
		if at < 0 {
			return nil, nil
		}
		cells = append(cells, cell{column: c, form: spelled, sql: b.constant(at, values[at])})
	}
	if len(b.Table.Terms) == 0 {
		return nil, nil
	}
	asked := make([]*cell, len(cells))
	for i := range cells {
		asked[i] = &cells[i]
	}
	if err := b.askKeys(asked); err != nil {
		return nil, err
	}
	cells = withTerms(cells, b.Table)
	return cells, b.compute(b.Table, [][]cell{cells}, false)
}
