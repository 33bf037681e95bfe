package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// readKeys works out the keys of the keyed columns, asking a shard for those it cannot.
func (b *Bulk) readKeys(t *bulkBatch) error {
	var asked []int
	var scratch []byte
	var d value.Datum
	format, width := b.loading.format, len(b.sources)
	for first := 0; first < len(t.cells); first += width {
		for _, at := range t.keyed {
			c, field := &t.cells[first+at], t.fields[first+at]
			start, verdict := len(t.arena), value.Known
			switch column := c.column; {
			case field != nil:
				d, scratch = format.Datum(column.Type, field, scratch[:0])
				t.arena, verdict = b.Keys.Stored(t.arena, column.Type, d, b.mode)
			case b.sources[at].field >= 0 && !t.isFilled(column) && column.Default != "" && column.Default != "NULL":
				// MySQL gives a field that a row lacks the type's zero, unless the default is NULL.
				if t.arena, verdict = b.Keys.Zero(t.arena, column.Type); verdict == value.Many {
					t.cut(0)
					return unknownKey(column)
				}
			default:
				t.arena = value.AppendNull(t.arena)
			}
			if c.key = t.arena[start:len(t.arena):len(t.arena)]; verdict != value.Known && verdict != value.IsNull {
				asked = append(asked, first+at)
			}
		}
	}
	bad := b.askBatch(t, asked, b.askSome)
	if err := t.zeroNulls(); err != nil {
		t.cut(0)
		return err
	}
	return bad
}

// askBatch has a shard work out the keys of some cells. A value that the shard rejects is the
// error of its row, at which the batch is cut.
func (b *Bulk) askBatch(t *bulkBatch, asked []int, ask func(*bulkBatch, []int) error) error {
	if len(asked) == 0 {
		return nil
	}
	if err := b.wait(); err != nil {
		t.cut(0)
		return err
	}
	defer b.muteWarnings()() // the rows' own shards raise them again
	for size := 8 * maxItems; len(asked) > 0; {
		some := asked[:min(size, len(asked))]
		err := b.Tx.Try(func() error { return ask(t, some) })
		i := some[0] / len(b.sources)
		switch {
		case err == nil:
			asked = asked[len(some):]
		case !isAboutValue(err):
			t.cut(0)
			return err
		case len(some) > 1:
			size = len(some) / 2
		default:
			t.cut(i)
			bad := &RowError{Line: t.lines[i], Err: err}
			if column := t.columns[some[0]%len(b.sources)]; column.Term == nil {
				bad.Column = column.Name
			}
			return bad
		}
	}
	return nil
}

func (b *Bulk) askSome(t *bulkBatch, asked []int) error {
	if err := b.spell(t, asked); err != nil {
		return err
	}
	// Equal values are asked about once.
	var cells []*cell
	first := map[cellValue]*cell{}
	for _, at := range asked {
		if c := &t.cells[at]; first[cellValue{c.column, c.sql}] == nil {
			first[cellValue{c.column, c.sql}], cells = c, append(cells, c)
		}
	}
	spelled := make([]string, len(asked))
	for i, at := range asked {
		spelled[i] = t.cells[at].sql
	}
	if err := b.askKeys(cells); err != nil {
		return err
	}
	for i, at := range asked {
		c := &t.cells[at]
		if *c = *first[cellValue{c.column, spelled[i]}]; c.sql != spelled[i] && !b.sources[at%len(b.sources)].written {
			return unknownKey(c.column) // such as 'now', which its shard would read anew
		}
	}
	return nil
}

type cellValue struct {
	column *schema.Column
	sql    string
}

// spell makes constants of some cells, by their place in the batch.
func (b *Bulk) spell(t *bulkBatch, places []int) error {
	var bound []int
	for _, at := range places {
		c := &t.cells[at]
		switch n, isInteger := c.key.Int(); {
		case c.form != omitted:
		case t.fields[at] == nil && isInteger:
			t.setNumber(c, n)
		case t.fields[at] == nil:
			c.form, c.sql = spelled, "NULL"
		default:
			if c.sql, _ = b.loading.format.Constant(c.column.Type, t.fields[at]); c.sql == "" {
				bound = append(bound, at)
			} else {
				c.form = spelled
			}
		}
	}
	return chunks(bound, maxItems, func(bound []int) error {
		shardIndex := b.Host.AnyShard()
		sql := b.on(shardIndex).SQL("SELECT ")
		for i, at := range bound {
			kind := t.cells[at].column.Type
			_, data := b.loading.format.Constant(kind, t.fields[at])
			sql.Comma(i).Fill(b.Keys.LiteralSQL(kind), func() {
				sql.Fill(b.Dialect.Typed(kind), func() { sql.Param(shard.Param{Binary: true, Data: data}) })
			})
		}
		r := sql.Internal()
		r.Prepared = false
		return b.Tx.Peek(shardIndex, r, b.eachField(func(i int, v []byte) {
			c := &t.cells[bound[i]]
			c.form, c.sql = spelled, string(v)
		}))
	})
}

// comparable returns the values of some rows in some columns, as constants that "=" finds.
func (b *Bulk) comparable(t *bulkBatch, rows []*row, columns []*schema.Column) ([]tuple, error) {
	var places []int
	for _, r := range rows {
		for _, c := range columns {
			places = append(places, number(r)*len(b.sources)+slices.Index(t.columns, c))
		}
	}
	var unsure []*cell
	for _, at := range places {
		if c := &t.cells[at]; !c.spellInteger() && c.form != numbered && !c.key.HasNull() && !b.fieldComparesAsStored(c, t.fields[at]) {
			unsure = append(unsure, c)
		}
	}
	if err := cmp.Or(b.spell(t, places), b.freeze(unsure)); err != nil {
		return nil, err
	}
	tuples := make([]tuple, len(rows))
	for i, r := range rows {
		tuples[i] = pick(r.cells, columns)
	}
	return tuples, b.makeComparable(tuples, false)
}

func (b *Bulk) fieldComparesAsStored(c *cell, field []byte) bool {
	if field == nil {
		return true
	}
	d, _ := b.loading.format.Datum(c.column.Type, field, nil)
	return b.finds(c, d, b.mode)
}
