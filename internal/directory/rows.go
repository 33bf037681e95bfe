package directory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// unknown stands for a partition that is not known.
const unknown partition.ID = -1

// batch is some rows of one shard. Each column comes twice: as a key, and as the server prints it.
type batch struct {
	*Worker
	table   *schema.Table
	shard   int
	columns []*schema.Column
	rows    [][][]byte
}

// keyItems returns the select list that a batch of these columns is read from.
func (w *Worker) keyItems(columns []*schema.Column) (items []string) {
	for _, c := range columns {
		items = append(items, w.Keys.ColumnSQL(c.Type).Fill("("+c.SQL+")"), c.SQL)
	}
	return items
}

// scan passes on the given columns of all rows of t.
func (w *Worker) scan(t *schema.Table, columns []*schema.Column, each func(batch) error) error {
	sql := "SELECT " + strings.Join(w.keyItems(columns), ", ") + " FROM " + t.SQL
	for at := range w.Catalog.Shards {
		if err := w.Shards.Scan(at, sql, func(rows [][][]byte) error { return each(batch{w, t, at, columns, rows}) }); err != nil {
			return err
		}
	}
	return nil
}

// claims returns the locators of t, and the like for its computed keys.
func claims(t *schema.Table) []schema.Locator {
	all := t.Locators()
	for _, k := range t.Keys {
		if k.Directory != 0 && !k.Locates() {
			all = append(all, schema.Locator{Columns: k.Parts(), Table: t, Key: k})
		}
	}
	return all
}

// locating returns every column and term by which a row of t is placed, found or kept unique.
func locating(t *schema.Table) (columns []*schema.Column) {
	if c := t.Placement.Column; c != nil {
		columns = append(columns, c)
	}
	for _, l := range claims(t) {
		for _, c := range l.Columns {
			if !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// keys returns each row's key over some columns. Unless nulls is set, one with a NULL part is nil.
func (b batch) keys(columns []*schema.Column, nulls bool) []value.Key {
	keys := make([]value.Key, len(b.rows))
	for i, row := range b.rows {
		for _, c := range columns {
			var verdict value.Verdict
			keys[i], verdict = b.Keys.Parse(keys[i], c.Type, row[2*slices.Index(b.columns, c)])
			if verdict == value.IsNull && !nulls {
				keys[i] = nil
				break
			}
		}
	}
	return keys
}

// entryKeys returns each row's value of a unique key, or nil if it needs no entry.
func (b batch) entryKeys(k *schema.Key) []value.Key {
	keys := b.keys(k.Parts(), true)
	for i, key := range keys {
		if !k.Covers(key) {
			keys[i] = nil
		}
	}
	return keys
}

// printed returns a row's values as the server prints them.
func (b batch) printed(row int, columns []*schema.Column) []string {
	values := make([]string, len(columns))
	for i, c := range columns {
		values[i] = "null"
		if text := b.rows[row][2*slices.Index(b.columns, c)+1]; text != nil {
			values[i] = string(text)
		}
	}
	return values
}

// stated returns what a row's partition column says.
func (b batch) stated(row int) partition.ID {
	p := b.table.Placement
	if p.Column == nil {
		return unknown
	}
	n, err := strconv.Atoi(b.printed(row, []*schema.Column{p.Column})[0])
	if err != nil || !p.Range.Contains(n) {
		return unknown
	}
	return partition.ID(n)
}

// locate returns the partition that a locator gives for each row. Where it has to look a row up
// and finds no entry, the partition is unknown, or with orHome the key's home.
func (b batch) locate(l schema.Locator, orHome bool) ([]partition.ID, error) {
	keys := b.keys(l.Columns, true)
	var entries map[string]entry
	if l.Key != nil {
		var err error
		if entries, err = b.lookup(l.Table, l.Key, keys); err != nil {
			return nil, err
		}
	}
	parts := make([]partition.ID, len(keys))
	for i, key := range keys {
		parts[i] = unknown
		if l.Key == nil || orHome {
			parts[i] = l.Compute(key)
		}
		if l.Key == nil {
			continue
		}
		if e, ok := entries[digestOf(key)]; ok {
			parts[i] = e.part
		}
	}
	return parts, nil
}

// here reports whether a partition is in the table's range and on the batch's shard.
func (b batch) here(part partition.ID) bool {
	return b.table.Placement.Range.Contains(int(part)) && b.Catalog.Shard(part) == b.shard
}

// partitions is known, but where nothing tells, any partition of the row's shard serves.
func (b batch) partitions(unfilled []*schema.Key) ([]partition.ID, error) {
	parts, err := b.known(unfilled)
	spare := b.anyPartition()
	for i := range parts {
		if parts[i] == unknown {
			parts[i] = spare
		}
	}
	return parts, err
}

// known returns the partition of each row, without a look at the given keys' entries.
func (b batch) known(unfilled []*schema.Key) ([]partition.ID, error) {
	parts := make([]partition.ID, len(b.rows))
	for i := range parts {
		parts[i] = b.stated(i)
	}
	for _, l := range b.table.Locators() {
		if slices.Contains(unfilled, l.Key) || !slices.Contains(parts, unknown) {
			continue
		}
		located, err := b.locate(l, l.Table != b.table)
		if err != nil {
			return nil, err
		}
		for i, part := range located {
			if parts[i] == unknown && b.here(part) {
				parts[i] = part
			}
		}
	}
	return parts, nil
}

func (b batch) anyPartition() partition.ID {
	r := b.table.Placement.Range
	for i := range r.Count {
		if part := partition.ID(r.Start + i); b.here(part) {
			return part
		}
	}
	return partition.ID(r.Start) // the shard has none, and should have no rows
}

// PlaceItems returns the items that a query of a sharded table must start with, for Place.
func (w *Worker) PlaceItems(t *schema.Table) []string { return w.keyItems(locating(t)) }

// Place returns the partitions of some rows that a shard has. That of a row which nothing ties to
// one is negative.
func (w *Worker) Place(t *schema.Table, shard int, rows [][][]byte) ([]partition.ID, error) {
	return batch{w, t, shard, locating(t), rows}.known(nil)
}
