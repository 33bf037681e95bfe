package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/router"
)

// assigns reports whether the conflict clause may change a column.
func (in *insertion) assigns(c *schema.Column) bool {
	return in.Conflict != nil && slices.ContainsFunc(in.Conflict.Set, func(a query.Assignment) bool {
		return a.Column == c.Folded && !router.KeepsValue(a, in.Target.Label())
	})
}

func (in *insertion) assignsKey(k *schema.Key) bool {
	return slices.ContainsFunc(k.Inputs(), in.assigns)
}

// isArbiter reports whether a collision in a key is one that the statement resolves.
func (in *insertion) isArbiter(k *schema.Key) bool {
	c := in.Conflict
	switch {
	case in.arbiters != nil:
		return slices.Contains(in.arbiters, k.Name)
	case c == nil || len(c.Columns) == 0:
		return c == nil || c.Constraint == "" || c.Constraint == k.Name
	case k.Inexact && isComputed(k):
		return false
	}
	named := func(column *schema.Column) bool { return slices.Contains(c.Columns, column.Folded) }
	width := len(k.Columns)
	if p := in.table.Placement; p != nil && p.Column != nil && named(p.Column) {
		width++
	}
	return len(c.Columns) == width && !slices.ContainsFunc(k.Columns, func(column *schema.Column) bool { return !named(column) })
}

// alwaysCollides reports whether a row that is updated has the new row's value in a column.
func (in *insertion) alwaysCollides(c *schema.Column) bool {
	return !slices.ContainsFunc(in.table.Keys, func(k *schema.Key) bool { return in.isArbiter(k) && !slices.Contains(k.Columns, c) })
}

// sendClaimed inserts the rows of a table that has directory entries.
func (in *insertion) sendClaimed(sink shard.Sink) (shard.Result, error) {
	var entries []*entry
	var owners []*row
	for i := range in.rows {
		r := &in.rows[i]
		for entries = in.appendEntries(entries, in.table, r.cells, r.part, nil); len(owners) < len(entries); {
			owners = append(owners, r)
		}
	}
	if err := in.claim(entries); err != nil {
		return shard.Result{}, err
	}
	if in.resolvesConflicts() {
		if slices.ContainsFunc(entries, (*entry).foreign) {
			if err := refuseAssumed(in.table); err != nil {
				return shard.Result{}, err
			}
			if result, done, err := in.resolveTogether(entries, owners, sink); done || err != nil {
				return result, err
			}
			return in.sendOneByOne(sink)
		}
		return in.send(in.rows, sink) // rows with equal keys are together, and the shard resolves them
	}
	stale, duplicate, err := in.redirectDuplicates(entries, owners)
	if err != nil {
		return shard.Result{}, err
	}
	result, err := in.send(in.rows, sink)
	if err = cmp.Or(err, duplicate); err != nil {
		return result, err
	}
	return result, in.takeOver(stale)
}

// refuseAssumed refuses to leave to a shard the conflicts in a key that it does not have.
func refuseAssumed(t *schema.Table) error {
	if !slices.ContainsFunc(t.Keys, (*schema.Key).Assumed) {
		return nil
	}
	return sqlerr.Refuse("Add its primary key first.", "conflicts cannot be resolved in table %q, whose children refer to columns that are no key yet", t.Label)
}

// redirectDuplicates sends the first row whose key is taken to the row that has it, so that the
// shard raises its error. It returns the entries that no row has.
func (in *insertion) redirectDuplicates(entries []*entry, owners []*row) (stale []*entry, duplicate, err error) {
	vacant, err := in.findVacant(in.table, entries)
	if err != nil {
		return nil, nil, err
	}
	first := map[entryName]*entry{}
	for i, e := range entries {
		var h *holder
		switch twin := first[e.name()]; {
		case twin != nil:
			h = &holder{part: twin.part}
		case vacant[e]:
			stale = append(stale, e)
		case e.foreign():
			if h, err = in.findHolder(e.table, e.key, e.cells, e.holder, e.home); err != nil {
				return nil, nil, err
			}
			stale = append(stale, e)
		}
		if h != nil {
			in.redirect(owners[i], h.part)
			return nil, in.Dialect.Duplicate(e.table, e.key, h.values), nil
		}
		if len(in.rows) > 1 {
			first[e.name()] = e
		}
	}
	return stale, nil, nil
}

// collision is what a new row meets in one unique key.
type collision struct {
	key    *schema.Key
	entry  *entry  // nil for a key that needs none
	holder *holder // nil if the value is free
}

// sendOneByOne runs an upsert whose rows may collide on other shards, each row after the last.
func (in *insertion) sendOneByOne(sink shard.Sink) (total shard.Result, err error) {
	once, written := &headerOnce{Sink: sink}, map[string]bool{}
	for i := range in.rows {
		key := in.unrepeatableKey(in.rows[i].cells)
		if written[key] {
			return total, errRepeat()
		}
		collisions, err := in.findCollisions(&in.rows[i])
		if err != nil {
			return total, err
		}
		resolve := in.upsert
		if in.Replace {
			resolve = in.replace
		}
		result, err := resolve(in.rows[i:i+1], collisions, once)
		if err != nil {
			return total, err
		}
		written[key] = key != "" && result.Rows > 0
		total.Add(result)
	}
	return total, nil
}

// unrepeatableKey returns the key by which PostgreSQL would not let a row meet one that the same
// statement has written, or "".
func (in *insertion) unrepeatableKey(cells []cell) string {
	if !in.updatesOnConflict() || in.Dialect.InOrder {
		return ""
	}
	return in.arbiterKey(cells)
}

// findCollisions looks for the row that holds each of a new row's keys.
func (in *insertion) findCollisions(r *row) (collisions []collision, err error) {
	entries := in.appendEntries(nil, in.table, r.cells, r.part, nil)
	if err := in.claim(entries); err != nil {
		return nil, err
	}
	for _, k := range in.table.Keys {
		if !isExact(k) {
			return nil, sqlerr.Refuse("Look the row up, then INSERT or UPDATE it.",
				"this upsert collides with a row on another shard, and key %q of table %q cannot be checked there", k.Name, in.table.Label)
		}
		if !k.Covers(joinKeys(r.cells, k.Parts())) {
			continue
		}
		c, part, home := collision{key: k}, r.part, in.shardOf(r.part)
		if at := slices.IndexFunc(entries, func(e *entry) bool { return e.key == k }); at >= 0 {
			c.entry = entries[at]
			part, home = c.entry.location(), c.entry.home
		}
		if c.holder, err = in.findHolder(in.table, k, r.cells, part, home); err != nil {
			return nil, err
		}
		collisions = append(collisions, c)
	}
	return collisions, nil
}

// upsert sends one row to the row that it is to update or be skipped for, if there is one.
func (in *insertion) upsert(rows []row, collisions []collision, sink shard.Sink) (shard.Result, error) {
	r, own := &rows[0], rows[0].part
	met := slices.IndexFunc(collisions, func(c collision) bool { return c.holder != nil && in.isArbiter(c.key) })
	if met < 0 { // the shard raises the error of any other collision
		met = slices.IndexFunc(collisions, func(c collision) bool { return c.holder != nil })
	}
	if met >= 0 {
		in.redirect(r, collisions[met].holder.part)
	}
	p := in.table.Placement
	if r.part != own && in.isArbiter(collisions[met].key) && p.Strategy != partition.ParentChild && slices.ContainsFunc(p.Key, in.assigns) {
		return in.moveCollider(rows, sink)
	}
	result, err := in.sendTo(in.shardOf(r.part), rows, sink)
	if err != nil || result.Rows == 0 {
		return result, err
	}
	var stale []*entry
	for _, c := range collisions {
		switch {
		case c.entry == nil || met >= 0 && !in.assignsKey(c.key):
		case c.holder != nil && c.holder.part != r.part:
			return result, in.Dialect.Duplicate(in.table, c.key, c.holder.values)
		default:
			stale = appendStale(stale, c.entry, r.part)
		}
	}
	return result, in.takeOver(stale)
}

// moveCollider runs an upsert of one row that takes the row which it meets to another partition.
func (in *insertion) moveCollider(rows []row, sink shard.Sink) (shard.Result, error) {
	if err := in.checkStepwise(); err != nil {
		return shard.Result{}, err
	}
	if !in.Dialect.InOrder || !in.table.Triggers { // the shard checks the new row first
		if _, err := in.idle().sendTo(in.shardOf(rows[0].part), rows, sink); err != nil {
			return shard.Result{}, err
		}
	}
	o, err := in.updateCollider(rows[0].cells, sink)
	o.Info = shard.Info{}
	return in.counted(o.Result, 1), err
}

// appendStale appends a claimed entry if it does not yet name part.
func appendStale(stale []*entry, e *entry, part partition.ID) []*entry {
	if e.holder, e.existed, e.part = e.location(), true, part; e.foreign() {
		return append(stale, e)
	}
	return stale
}

// replace deletes the rows of other partitions that a row collides with, and then sends it.
func (in *insertion) replace(rows []row, collisions []collision, sink shard.Sink) (shard.Result, error) {
	var stale []*entry
	var deleted uint64
	own := rows[0].part
	for _, c := range collisions {
		if c.entry != nil {
			stale = appendStale(stale, c.entry, own)
		}
		if c.holder == nil || c.holder.part == own {
			continue
		}
		at := in.shardOf(c.holder.part)
		b := in.on(at).SQL("DELETE FROM ", in.table.SQL, " WHERE ")
		appendPartition(b, in.table, c.holder.part)
		appendEqual(b, c.key.Parts(), c.holder.cells)
		result, err := in.Tx.Run(at, txn.Write, b.Internal(), nil)
		if err != nil {
			return result, err
		}
		deleted += result.Rows
	}
	result, err := in.sendTo(in.shardOf(own), rows, sink)
	if err != nil {
		return result, err
	}
	result.Rows += deleted
	if result.Info.Kind == shard.RecordsInfo {
		result.Info.B += deleted
	}
	return result, in.takeOver(stale)
}
