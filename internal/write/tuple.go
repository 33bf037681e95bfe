package write

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// tuple is the cells of a unique or a foreign key's columns, in its order, each with its key.
type tuple []cell

func pick(cells []cell, columns []*schema.Column) tuple {
	t := make(tuple, len(columns))
	for i, c := range columns {
		t[i] = *cellOf(cells, c)
	}
	return t
}

func tuplesOf(rows []row, columns []*schema.Column) []tuple {
	tuples := make([]tuple, len(rows))
	for i, r := range rows {
		tuples[i] = pick(r.cells, columns)
	}
	return tuples
}

func (t tuple) key() string {
	var key value.Key
	for _, c := range t {
		key = append(key, c.key...)
	}
	return string(key)
}

func (t tuple) nulls() (n int) {
	for _, c := range t {
		if c.key.HasNull() {
			n++
		}
	}
	return n
}

// distinct leaves out repeats, and the tuples that refer to nothing because they have a NULL.
func distinct(tuples []tuple) []tuple {
	seen := make(map[string]bool, len(tuples))
	return slices.DeleteFunc(slices.Clone(tuples), func(t tuple) bool {
		key := t.key()
		repeat := seen[key]
		seen[key] = true
		return repeat || t.nulls() > 0
	})
}

func without(tuples []tuple, found map[string]bool) []tuple {
	return slices.DeleteFunc(slices.Clone(tuples), func(t tuple) bool { return found[t.key()] })
}

// makeComparable makes each cell one that "=" finds in a column that holds it. With lasting, none
// depends on the client's statement any more.
func (w *Writer) makeComparable(tuples []tuple, lasting bool) error {
	var frozen, rounding []*cell
	for _, t := range tuples {
		for i := range t {
			c := &t[i]
			if lasting {
				c.key = bytes.Clone(c.key)
			}
			if c.spellInteger() {
				continue
			}
			if c.form != spelled && (lasting || w.rounding(c) != "" || !w.comparesAsStored(c)) {
				frozen = append(frozen, c)
			}
			if !c.rounded && w.rounding(c) != "" {
				rounding = append(rounding, c)
			}
		}
	}
	if err := w.freeze(frozen); err != nil {
		return err
	}
	for _, c := range rounding {
		c.sql, c.rounded = w.rounding(c).Fill(c.sql), true
	}
	return nil
}

// spellInteger spells a cell of an integer column by its key, and reports whether it is one.
func (c *cell) spellInteger() bool {
	n, ok := c.key.Int()
	if ok = ok && c.column.Type.Bits > 0; ok {
		c.form, c.sql = spelled, strconv.FormatInt(n, 10)
	}
	return ok
}

// rounding returns what rounds a cell as its column would, or "" if that is not needed.
func (w *Writer) rounding(c *cell) value.Template {
	if c.key.HasNull() || c.column.Type.Family == value.Text || c.column.Type.Bits > 0 {
		return ""
	}
	if held, rounds := w.Dialect.Stored(c.column.Type); rounds {
		return held
	}
	return ""
}

// comparesAsStored reports whether a cell is a constant that equals what its column would store.
func (w *Writer) comparesAsStored(c *cell) bool {
	if c.form != written {
		return false
	}
	d, mode := w.Binder.Datum(c.expr, c.column.Type), w.Binder.Mode
	if d.Kind == value.Unknown {
		d, mode = w.literalOf(c)
	}
	return d.Kind != value.Unknown && w.finds(c, d, mode)
}

// finds reports whether "=" with a constant finds what a cell's column would store.
func (w *Writer) finds(c *cell, d value.Datum, mode value.Mode) bool {
	key, verdict := w.Keys.Compared(nil, c.column.Type, d, mode)
	return verdict == value.Known && bytes.Equal(key, c.key)
}

// appendAmong appends a condition: columns hold one of the tuples.
func appendAmong(b *rewrite.Builder, columns []*schema.Column, tuples []tuple) {
	listed := len(columns) == 1 && !hasTerm(columns)
	if listed {
		b.SQL(columns[0].SQL, " IN ")
	}
	b.SQL("(")
	for i, t := range tuples {
		if listed {
			t[0].appendTo(b.Comma(i))
			continue
		}
		if i > 0 {
			b.SQL(" OR ")
		}
		for j, c := range columns {
			if j > 0 {
				b.SQL(" AND ")
			}
			t[j].appendMatch(b, c)
		}
	}
	b.SQL(")")
}

// printed returns a tuple's values for an error message.
func (w *Writer) printed(t tuple) (values []string, err error) {
	if err := w.makeComparable([]tuple{t}, true); err != nil {
		return nil, err
	}
	cells := make([]*cell, len(t))
	for i := range t {
		cells[i] = &t[i]
	}
	text := func(t *value.Type) value.Template { return "CONCAT(" + w.Dialect.Typed(t) + ", '')" }
	err = w.evaluate(cells, text, false, func(_ *cell, text []byte) error {
		values = append(values, string(text))
		return nil
	})
	return values, err
}
