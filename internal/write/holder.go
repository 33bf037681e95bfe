package write

import (
	"bytes"
	"context"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// holder is the row that has some value of a unique key.
type holder struct {
	part   partition.ID
	cells  []cell   // of the key's columns
	values []string // the same, for an error message
}

// findHolder locks and returns the row in a partition that has the key of cells, or nil. Entries
// are only claims, so this is what decides whether a value is taken.
func (w *Writer) findHolder(t *schema.Table, k *schema.Key, cells []cell, part partition.ID, home int) (*holder, error) {
	at := w.shardOf(part)
	cells = pick(cells, k.Parts())
	for i := range cells {
		if w.isRoundable(&cells[i]) {
			if err := w.makeComparable([]tuple{cells[i : i+1]}, false); err != nil {
				return nil, err
			}
		}
	}
	find := func(scan bool) (*holder, error) { return w.searchHolder(t, k, cells, part, scan) }
	if h, err := find(false); h != nil || err != nil {
		return h, err
	}
	// The entry may be of a commit that has not yet reached the row's shard.
	if home != at {
		if err := w.Cluster.Manager.Settle(context.Background(), at); err != nil {
			return nil, err
		}
	}
	exact, err := w.equalsItself(k, cells)
	if err != nil || exact && home == at {
		return nil, err
	}
	return find(!exact)
}

// isRoundable reports whether makeComparable spells a cell exactly as its column would hold it.
func (w *Writer) isRoundable(c *cell) bool {
	_, isInteger := c.key.Int()
	return isInteger && c.column.Type.Bits > 0 || w.rounding(c) != ""
}

// equalsItself reports whether "column = cell" finds what the column would store for each cell.
// It does not where that rounds or cuts the value.
func (w *Writer) equalsItself(k *schema.Key, cells []cell) (bool, error) {
	var unsure []*cell
	for _, column := range k.Parts() {
		c := cellOf(cells, column)
		if c.form != numbered && !c.key.HasNull() && !w.isRoundable(c) && !w.comparesAsStored(c) {
			unsure = append(unsure, c)
		}
	}
	exact := true
	err := w.evaluate(unsure, w.Keys.ComparedSQL, false, func(c *cell, text []byte) error {
		key, verdict := w.Keys.Parse(nil, c.column.Type, text)
		exact = exact && verdict == value.Known && bytes.Equal(key, c.key)
		return nil
	})
	return exact, err
}

// searchHolder looks for the row by its index or, with scan, among all.
func (w *Writer) searchHolder(t *schema.Table, k *schema.Key, cells []cell, part partition.ID, scan bool) (*holder, error) {
	at := w.shardOf(part)
	b := w.on(at).SQL("SELECT ")
	w.appendRead(b, k.Parts(), k.Parts())
	for _, c := range k.Parts() {
		b.SQL(", CONCAT(", c.SQL, ", '')")
	}
	b.SQL(" FROM ", t.SQL, " WHERE ")
	appendPartition(b, t, part)
	if scan {
		b.SQL("1 = 1")
	} else {
		appendEqual(b, k.Parts(), k.Parts(), cells)
	}
	search := holderSearch{Rows: shard.Rows{Codec: w.Codec}, w: w, key: k, want: joinKeys(cells, k.Parts()), part: part}
	lock := w.holderLock(k.Parts())
	request := b.SQL(w.unlimited(), " ", lock).Internal()
	if _, err := w.Tx.Run(at, txn.Lock, request, &search); err != nil || search.found != nil || !t.RowSecurity {
		return search.found, err
	}
	// A row that the client may not see holds its key all the same.
	own := w.openOwn()
	defer own.Close()
	request.SQL = bytes.TrimSuffix(request.SQL, []byte(lock))
	_, err := own.Run(at, txn.Read, request, &search)
	return search.found, err
}

// appendPartition appends "partition column = part AND", if t has such a column.
func appendPartition(b *rewrite.Builder, t *schema.Table, part partition.ID) {
	if c := t.Placement.Column; c != nil {
		b.SQL(c.SQL, " = ").Int(int64(part)).SQL(" AND ")
	}
}

// holderSearch is a sink that keeps the row with a wanted key.
type holderSearch struct {
	shard.Rows
	w     *Writer
	key   *schema.Key
	want  value.Key
	part  partition.ID
	found *holder
}

func (s *holderSearch) Row(row []byte) error {
	values, err := s.Codec.Split(nil, s.Columns, row)
	if err != nil {
		return err
	}
	columns := s.key.Parts()
	cells, err := s.w.readCells(values, columns, columns)
	if err != nil || !bytes.Equal(joinKeys(cells, columns), s.want) {
		return err
	}
	s.found = &holder{part: s.part, cells: cells}
	for _, text := range values[2*len(columns):] {
		s.found.values = append(s.found.values, string(text))
	}
	return nil
}
