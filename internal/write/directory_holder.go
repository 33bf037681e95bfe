package write

import (
	"bytes"

	"github.com/shardway/shardway/internal/schema"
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
	if h, err := w.searchHolder(t, k, cells, part, false); h != nil || err != nil {
		return h, err
	}
	// The entry may be of a commit that has not yet reached the row's shard.
	if home != at {
		if err := w.awaitCommits(at); err != nil {
			return nil, err
		}
	}
	exact, err := w.equalsItself(k, cells)
	if err != nil || exact && home == at {
		return nil, err
	}
	return w.searchHolder(t, k, cells, part, !exact)
}

// fewHolders is how many rows are still looked for one by one.
const fewHolders = 4

// findVacant returns those of a table's foreign entries that surely have no row, where one look at
// several is quicker than findHolder for each.
func (w *Writer) findVacant(t *schema.Table, entries []*entry) (vacant map[*entry]bool, err error) {
	for _, k := range t.Keys {
		var foreign []*entry
		var tuples []tuple
		for _, e := range entries {
			if e.key == k && e.foreign() {
				foreign, tuples = append(foreign, e), append(tuples, pick(e.cells, k.Parts()))
			}
		}
		if len(foreign) <= fewHolders || t.RowSecurity || k.NullsEqual {
			continue
		}
		found, err := w.findHeld(t, k, tuples)
		if err != nil {
			return nil, err
		}
		if vacant == nil {
			vacant = map[*entry]bool{}
		}
		for i, e := range foreign {
			vacant[e] = !found[tuples[i].key()]
		}
	}
	return vacant, nil
}

// findHeld locks the rows that have some values of a unique key, and returns the keys of those values.
func (w *Writer) findHeld(t *schema.Table, k *schema.Key, tuples []tuple) (map[string]bool, error) {
	if err := w.makeComparable(tuples, false); err != nil {
		return nil, err
	}
	return search{Writer: w, table: t, columns: k.Parts(), entries: w.hold, settles: true}.lock(distinct(tuples), false)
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
func (w *Writer) searchHolder(t *schema.Table, k *schema.Key, cells []cell, part partition.ID, scan bool) (found *holder, err error) {
	at, columns := w.shardOf(part), k.Parts()
	b := w.on(at).SQL("SELECT ")
	w.appendRead(b, columns, columns)
	for _, c := range columns {
		b.SQL(", CONCAT(", c.SQL, ", '')")
	}
	b.SQL(" FROM ", t.SQL, " WHERE ")
	appendPartition(b, t, part)
	if scan {
		b.SQL("1 = 1")
	} else {
		appendEqual(b, columns, cells)
	}
	want := joinKeys(cells, columns)
	sink := w.eachRow(func(row [][]byte) error {
		held, err := w.readCells(row, columns, columns)
		if err != nil || !bytes.Equal(joinKeys(held, columns), want) {
			return err
		}
		found = &holder{part: part, cells: held}
		for _, text := range row[2*len(columns):] {
			found.values = append(found.values, string(text))
		}
		return nil
	})
	lock := w.holderLock(columns)
	request := b.SQL(w.unlimited(), " ", lock).Internal()
	if _, err := w.Tx.Run(at, txn.Lock, request, sink); err != nil || found != nil || !t.RowSecurity {
		return found, err
	}
	// A row that the client may not see holds its key all the same.
	own := w.openOwn()
	defer own.Close()
	request.SQL = bytes.TrimSuffix(request.SQL, []byte(lock))
	_, err = own.Run(at, txn.Read, request, sink)
	return found, err
}

// appendPartition appends "partition column = part AND", if t has such a column.
func appendPartition(b *rewrite.Builder, t *schema.Table, part partition.ID) {
	if c := t.Placement.Column; c != nil {
		b.SQL(c.SQL, " = ").Int(int64(part)).SQL(" AND ")
	}
}
