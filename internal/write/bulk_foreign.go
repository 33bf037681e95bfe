package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// referring returns one row for each value that the rows of a batch have under a key.
func referring(t *bulkBatch, fk *schema.ForeignKey) (rows []*row) {
	seen := map[string]bool{}
	for i := range t.rows {
		if key := joinKeys(t.rows[i].cells, fk.Columns); !seen[string(key)] {
			seen[string(key)], rows = true, append(rows, &t.rows[i])
		}
	}
	return rows
}

// checkParents enforces the kept keys of rows that were written.
func (b *Bulk) checkParents(t *bulkBatch) error {
	if !b.enforces() {
		return nil
	}
	for _, fk := range b.Table.KeptKeys {
		if fk.ChildOff || b.loading.lenient && fk.Parent != b.Table { // dropOrphans has locked the parents
			continue
		}
		if b.Dialect.InOrder && !b.loading.lenient && refersAhead(fk, t.rows) {
			return b.Dialect.Errors.NoParent(fk, nil, b.DatabaseName)
		}
		rows := referring(t, fk)
		tuples, err := b.comparable(t, rows, fk.Columns)
		if err != nil {
			return err
		}
		d := &duty{fk: fk, event: childWritten, tuples: tuples, doubtful: t.resolvesConflicts()}
		if fk.Parent == b.Table && !b.Dialect.InOrder {
			err = b.awaitParents(d)
		} else if err = b.enforce([]*duty{d}); sqlerr.Is(err, sqlerr.NoParent) {
			return b.blameOrphan(t, fk, rows, tuples, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blameOrphan returns the error of a missing parent with the line of the first row that has none.
func (b *Bulk) blameOrphan(t *bulkBatch, fk *schema.ForeignKey, rows []*row, tuples []tuple, cause error) error {
	missing, err := b.tryParents(fk, distinct(tuples))
	if err != nil || len(missing) == 0 {
		return cause
	}
	key := missing[0].key()
	at := slices.IndexFunc(tuples, func(t tuple) bool { return t.key() == key })
	return &RowError{Line: t.lines[number(rows[at])], Column: fk.Columns[0].Name, Err: cause}
}

// awaitParents keeps, for the end of the stream, the part of a duty whose parents may still come.
func (b *Bulk) awaitParents(d *duty) error {
	partial := slices.DeleteFunc(slices.Clone(d.tuples), func(t tuple) bool { return t.nulls() == 0 })
	if err := b.enforce([]*duty{{fk: d.fk, event: childWritten, tuples: partial}}); err != nil {
		return err
	}
	missing, err := b.tryParents(d.fk, distinct(d.tuples))
	if err != nil || len(missing) == 0 {
		return err
	}
	const cost = 128 // of a cell, roughly
	if b.orphaned += int64(cost * len(missing) * len(d.fk.Columns)); b.orphaned > b.Limit() {
		return sqlerr.Refuse("Put parents before their children, or raise gather_limit.",
			"the rows that wait for their parents under foreign key %q exceed gather_limit (%d bytes)", d.fk.Name, b.Limit())
	}
	d.tuples, b.orphans = missing, append(b.orphans, d)
	return b.makeComparable(missing, true)
}

// dropOrphans skips the rows that have no parent under a kept key, as a lenient load does.
func (b *Bulk) dropOrphans(t *bulkBatch) error {
	if !b.enforces() || !b.loading.lenient {
		return nil
	}
	lost := make([]map[string]bool, len(b.Table.KeptKeys))
	for i, fk := range b.Table.KeptKeys {
		tuples, err := b.comparable(t, referring(t, fk), fk.Columns)
		if err == nil {
			tuples, err = b.lockParents(fk, distinct(tuples))
		}
		if err != nil {
			return err
		}
		lost[i] = map[string]bool{}
		for _, missing := range tuples {
			lost[i][missing.key()] = true
		}
	}
	kept := t.rows[:0]
	for _, r := range t.rows {
		if fk := b.lostUnder(r, lost); fk == nil {
			kept = append(kept, r)
		} else if err := b.Dialect.Errors.NoParent(fk, nil, b.DatabaseName); t.Replace {
			return err
		} else {
			t.warn(t.lines[number(&r)], err)
			b.result.Add(shard.Result{Info: shard.Info{Kind: shard.LoadedInfo, A: 1}})
		}
	}
	t.rows = kept
	return nil
}

// lostUnder returns a key under which a row has no parent. If there is none, the row is no longer
// missing as a parent itself.
func (b *Bulk) lostUnder(r row, lost []map[string]bool) *schema.ForeignKey {
	for i, fk := range b.Table.KeptKeys {
		key := joinKeys(r.cells, fk.Columns)
		if lost[i][string(key)] && (fk.Parent != b.Table || string(key) != string(joinKeys(r.cells, fk.Refers))) {
			return fk
		}
	}
	for i, fk := range b.Table.KeptKeys {
		if fk.Parent == b.Table {
			delete(lost[i], string(joinKeys(r.cells, fk.Refers)))
		}
	}
	return nil
}
