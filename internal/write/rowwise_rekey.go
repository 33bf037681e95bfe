package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

const moveRemedy = "Delete the row and insert it again."

// rekey updates rows whose keys may change: it moves those that belong elsewhere afterwards, and
// claims their new unique values.
func (r *rowwise) rekey(rows []*found) error {
	if err := r.orderHandovers(rows); err != nil {
		return err
	}
	if err := r.findOrigins(rows); err != nil {
		return err
	}
	if err := r.findPartitions(rows); err != nil {
		return err
	}
	if err := r.updateAll(rows); err != nil {
		return cmp.Or(r.refuseEarlyCheck(rows, err), err)
	}
	entries, err := r.changedEntries(rows)
	if err != nil {
		return err
	}
	return r.claimChanged(entries)
}

// findOrigins works out where each row is.
func (r *rowwise) findOrigins(rows []*found) error {
	t := r.table
	var here []*entry
	var lookedUp []*found
	for _, f := range rows {
		at, ok := r.locate(f.old)
		if !ok {
			return sqlerr.Refuse("Give the table a primary key.", "a row of table %q cannot be found by any key", t.Label)
		}
		if f.from = at.part; at.key != nil {
			here, lookedUp = append(here, at), append(lookedUp, f)
		}
	}
	if err := r.holdOfRows(here); err != nil { // a plain read could lag behind the rows
		return err
	}
	for i, f := range lookedUp {
		f.from = here[i].location()
	}
	return nil
}

// findPartitions works out where each row belongs.
func (r *rowwise) findPartitions(rows []*found) error {
	t := r.table
	l, _ := t.Locator()
	var parents []*entry
	var reparented []*found
	for _, f := range rows {
		switch key := joinKeysIf(f, l); {
		case t.Placement.Strategy == partition.ParentChild || key == nil:
			f.to = f.from
		case l.Key == nil || key.HasNull():
			f.to = l.Compute(key)
		default:
			parents, reparented = append(parents, newEntry(r.plan.Catalog, l.Table, l.Key, key)), append(reparented, f)
		}
	}
	err := r.findParents(t, parents, false)
	for i, f := range reparented {
		f.to = parents[i].location()
	}
	return err
}

// joinKeysIf returns a row's new key under a locator, or nil if it stays.
func joinKeysIf(f *found, l schema.Locator) value.Key {
	if !slices.ContainsFunc(l.Columns, f.changes) {
		return nil
	}
	return joinKeys(f.after(), l.Columns)
}

// locate returns an entry whose part is a row's partition, or, if it has a key, that says so once read.
func (r *rowwise) locate(cells []cell) (*entry, bool) {
	t := r.table
	if column := t.Placement.Column; column != nil {
		n, ok := cellOf(cells, column).key.Int()
		return &entry{part: partition.ID(n)}, ok && t.Placement.Range.Contains(int(n))
	}
	for i, l := range t.Locators() {
		switch key := joinKeys(cells, l.Columns); {
		case l.Key != nil && !key.HasNull():
			return newEntry(r.plan.Catalog, l.Table, l.Key, key), true
		case i == 0 && t.Placement.Strategy != partition.ParentChild:
			return &entry{part: l.Compute(key)}, true
		}
	}
	return nil, false
}

// updateAll changes the rows. They go together, unless their order matters.
func (r *rowwise) updateAll(rows []*found) error {
	inOrder := r.keepsOrder() || refersTo(r.table, r.table) || slices.ContainsFunc(r.table.Keys, func(k *schema.Key) bool { return r.passesValues(k, rows) })
	swaps := r.swapsPlaces(rows)
	var staying, leaving []*found
	for _, f := range rows {
		err := r.checkChange(f)
		if err == nil {
			err = r.clearChildren(f)
		}
		switch {
		case err != nil:
		case f.from == f.to && inOrder:
			err = r.apply(r.shardOf(f.from), [][]cell{f.old}, f.new)
		case f.from == f.to:
			staying = append(staying, f)
		case inOrder || swaps:
			err = r.moveAll([]*found{f})
		default:
			leaving = append(leaving, f)
		}
		if err != nil {
			return err
		}
	}
	if err := r.moveAll(leaving); err != nil {
		return err
	}
	return r.inBatches(staying, r.applyBatch)
}

// checkChange refuses what the steps of a change cannot keep right.
func (r *rowwise) checkChange(f *found) error {
	t := r.table
	if c := cellOf(f.new, t.Placement.Column); c != nil {
		if n, ok := c.key.Int(); !ok || n != int64(f.to) && n != int64(f.from) {
			return wrongPartition(t, f.to)
		}
		*c = *cellOf(f.old, c.column) // the move sets it
	}
	if c := cellOf(f.new, t.Identity); c != nil && r.Dialect.AutoIncrement {
		if id, ok := c.key.Int(); ok && id > 0 {
			if err := r.View.Supplied(c.column.Sequence, id); err != nil {
				return err
			}
		}
	}
	for _, fk := range t.Referrers {
		cascades := fk.OnUpdate == schema.Cascade && fk.Child.Sharded() && slices.ContainsFunc(fk.Refers, f.changes)
		if cascades && slices.ContainsFunc(fk.Child.Keys, func(k *schema.Key) bool { return k.Directory != 0 && overlap(k.Inputs(), fk.Columns) }) {
			return sqlerr.Refuse(moveRemedy, "foreign key %q would cascade into a unique key of table %q", fk.Name, fk.Child.Label)
		}
	}
	return nil
}

// claimChanged claims the new unique values of rows that are already written.
func (r *rowwise) claimChanged(entries []*entry) error {
	if err := r.claim(entries); err != nil {
		return err
	}
	var stale []*entry
	first := map[entryName]*entry{}
	for _, e := range entries {
		if twin := first[e.name()]; twin != nil {
			e.holder, e.existed = twin.part, true
		}
		first[e.name()] = e
		if !e.foreign() {
			continue
		}
		// On the row's own shard the index has decided, and a search would find the row itself.
		if r.shardOf(e.holder) != r.shardOf(e.part) || r.table.Placement.Column != nil {
			h, err := r.findHolder(e.table, e.key, e.cells, e.holder, e.home)
			if err != nil {
				return err
			}
			if h != nil {
				return r.Dialect.Duplicate(e.table, e.key, h.values)
			}
		}
		stale = append(stale, e)
	}
	return r.takeOver(stale)
}
