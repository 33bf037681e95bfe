package write

import (
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/partition"
)

// turn deals out the rows that have neither a parent nor an id.
var turn atomic.Int64

// place gives each row its partition.
func (in *insertion) place() error {
	t := in.table
	l, hasKey := t.Locator()
	var parents []*entry
	var children []*row
	for i := range in.rows {
		r := &in.rows[i]
		key := joinKeys(r.cells, l.Columns)
		part, own := in.ownParent(l, key)
		switch {
		case own:
			r.part = part
		case t.Placement.Strategy == partition.ParentChild && (!hasKey || key.HasNull()):
			r.part = in.placeWithoutKey(r)
		case l.Key == nil || key.HasNull():
			r.part = l.Compute(key)
		default:
			parents, children = append(parents, newEntry(in.plan.Catalog, l.Table, l.Key, key)), append(children, r)
		}
	}
	find := func(parents []*entry) error { return in.findParents(t, parents, in.dry) }
	if in.parents = parents; in.chasing && (t.Placement.Strategy == partition.ParentChild || in.isTied(t)) {
		find = in.findMovedParents
	}
	if err := find(parents); err != nil {
		return err
	}
	for i, r := range children {
		r.part = parents[i].location()
	}
	for i := 0; i < len(in.rows) && in.Placed != nil && !in.dry; i++ {
		in.Placed(in.rows[i].part)
	}
	in.noteLatest()
	return in.fillPartitionColumn()
}

// placeWithoutKey places a parent-child row that names no parent.
func (in *insertion) placeWithoutKey(r *row) partition.ID {
	p := in.table.Placement
	if part, ok := in.latest[p.Parent.Name]; ok {
		return part
	}
	if p.Column != nil {
		if n, ok := cellOf(r.cells, p.Column).key.Int(); ok && p.Range.Contains(int(n)) {
			return partition.ID(n)
		}
	}
	if c := cellOf(r.cells, in.table.Identity); c != nil {
		if id, ok := c.key.Int(); ok {
			return p.Range.Turn(id)
		}
	}
	return p.Range.Turn(turn.Add(1))
}

func (in *insertion) noteLatest() {
	if in.dry || in.Tx.Status() == shard.Idle {
		return
	}
	if in.latest == nil {
		in.latest = map[schema.Name]partition.ID{}
	}
	in.latest[in.table.Name] = in.rows[len(in.rows)-1].part
}

// findParents reads the directory entries of the parents of rows of t. Unless a foreign key does
// so, it keeps the parents from moving, and claims a place for those that do not exist.
func (w *Writer) findParents(t *schema.Table, parents []*entry, dry bool) error {
	if len(parents) == 0 {
		return nil
	}
	if dry || t.Placement.Strategy == partition.ParentChild || w.isTied(t) {
		return w.peek(parents)
	}
	if err := w.hold(parents); err != nil {
		return err
	}
	return w.claim(slices.DeleteFunc(slices.Clone(parents), func(e *entry) bool { return e.existed && !e.condemned }))
}

// parentIsEnforced reports whether a row needs no lock on its parent's directory entry.
func (in *insertion) parentIsEnforced() bool {
	l, _ := in.table.Locator()
	return l.Key == nil || in.isTied(in.table)
}

// isTied reports whether a shard refuses, at once, a row of t whose parent it does not have.
func (w *Writer) isTied(t *schema.Table) bool {
	p := t.Placement
	return !w.Tx.Settings().NoForeignKey && slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool {
		// A key with a NULL part is not checked.
		checked := len(fk.Columns) == 1 || !slices.ContainsFunc(fk.Columns, func(c *schema.Column) bool { return c.Nullable })
		return fk.Parent == p.Parent && slices.Equal(fk.Columns, p.Key) && (!fk.Deferrable || w.alone) && checked && !fk.ChildOff
	})
}

// fillPartitionColumn writes each row's partition into its partition column.
func (in *insertion) fillPartitionColumn() error {
	column := in.table.Placement.Column
	if column == nil {
		return nil
	}
	for i := range in.rows {
		r := &in.rows[i]
		c := cellOf(r.cells, column)
		if n, ok := c.key.Int(); c.form != numbered && !c.key.HasNull() && (!ok || n != int64(r.part)) {
			return wrongPartition(in.table, r.part)
		}
		in.setNumber(c, int64(r.part))
	}
	return nil
}

func wrongPartition(t *schema.Table, right partition.ID) error {
	return sqlerr.New(sqlerr.CheckFailed, "column %q of table %q must hold the row's partition ID, which is %d", t.Placement.Column.Name, t.Label, right).
		WithHint("Leave the column out, and shardway fills it.")
}

// redirect sends a row to the partition of a row that it collides with, where the shard itself
// then raises the error, skips the row or updates the other.
func (in *insertion) redirect(r *row, part partition.ID) {
	r.part = part
	if column := in.table.Placement.Column; column != nil {
		in.setNumber(cellOf(r.cells, column), int64(part))
	}
}
