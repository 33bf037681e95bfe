package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// readPiece is how many rows have their cells at one time, where only keys are wanted.
const readPiece = 4096

// rowKeys returns the key that the text values of each row make in some columns.
func (w *Writer) rowKeys(columns []*schema.Column, count int, row func(i int) [][]byte) ([]value.Key, error) {
	keys := make([]value.Key, 0, count)
	err := w.readValues(new(schema.Table), columns, count, row, func(read *bulkBatch) error {
		for i := range read.rows {
			keys = append(keys, joinKeys(read.rows[i].cells, columns))
		}
		read.arena = make([]byte, 0, len(read.arena)) // the keys keep the old one
		return nil
	})
	return keys, err
}

// Place returns the partitions in a sharded table of new rows with text values for some columns,
// which must include its placement key. It writes nothing.
func (w *Writer) Place(t *schema.Table, columns []*schema.Column, rows [][][]byte) ([]partition.ID, error) {
	if !covers(columns, t.Placement.Key) {
		return nil, sqlerr.Refuse("Give the key's columns.", "rows cannot be placed in table %q without its key", t.Label)
	}
	var parts []partition.ID
	err := w.readValues(t, columns, len(rows), func(i int) [][]byte { return rows[i] }, func(read *bulkBatch) error {
		read.dry = true
		err := read.place()
		for i := range read.rows {
			parts = append(parts, read.rows[i].part)
		}
		return err
	})
	return parts, err
}

// readValues works out the keys that place rows in t or, if t is not sharded, those of all columns.
// It lends take a piece of the rows at a time.
func (w *Writer) readValues(t *schema.Table, columns []*schema.Column, count int, row func(i int) [][]byte, take func(*bulkBatch) error) error {
	b, err := w.newBulk(BulkOptions{Table: t, Columns: columns})
	if err != nil {
		return err
	}
	b.shape.columns, b.shape.keyed = nil, nil
	for _, c := range placing(t, columns) {
		b.addSource(source{column: c, field: slices.Index(columns, c), keyed: true})
	}
	for from, piece := 0, b.filling; from < count; from += readPiece {
		piece.reset()
		for i := from; i < min(from+readPiece, count); i++ {
			piece.data = appendValues(piece.data, row(i))
			piece.end(int64(i + 1))
		}
		for _, phase := range []func(*bulkBatch) error{b.layOut, b.readKeys, take} {
			if err := phase(piece); err != nil {
				return err
			}
		}
	}
	return nil
}

// placing returns the columns that place the rows of a sharded table, or else all that are given.
func placing(t *schema.Table, given []*schema.Column) []*schema.Column {
	if !t.Sharded() {
		return given
	}
	p := t.Placement
	columns := slices.DeleteFunc(slices.Clone(given), func(c *schema.Column) bool { return !slices.Contains(p.Key, c) && c != t.Identity })
	if p.Column != nil && !slices.Contains(columns, p.Column) {
		columns = append(columns, p.Column)
	}
	return columns
}
