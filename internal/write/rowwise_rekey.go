package write

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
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

// updateAll changes the rows. Those that stay where they are go together, unless their order matters.
func (r *rowwise) updateAll(rows []*found) error {
	inOrder := r.keepsOrder() || refersTo(r.table, r.table) || slices.ContainsFunc(r.table.Keys, func(k *schema.Key) bool { return r.passesValues(k, rows) })
	var staying []*found
	for _, f := range rows {
		err := r.checkChange(f)
		if err == nil {
			err = r.clearChildren(f)
		}
		if f.from == f.to && !inOrder {
			staying = append(staying, f)
		} else if err == nil {
			err = r.update(f)
		}
		if err != nil {
			return err
		}
	}
	return r.inBatches(staying, r.applyBatch)
}

// update changes one row, and moves it if it must.
func (r *rowwise) update(f *found) error {
	if f.from == f.to {
		return r.apply(r.shardOf(f.from), [][]cell{f.old}, f.new)
	}
	if r.key == nil || r.returnsPartition() || r.crossesShards(f) && slices.ContainsFunc(r.table.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return fk.Parent.Sharded() && slices.ContainsFunc(fk.Columns, f.changes)
	}) {
		return r.moveThenUpdate(f)
	}
	// In place, the shard applies its own rules to the rows that refer to the old key.
	if err := r.apply(r.shardOf(f.from), [][]cell{f.old}, f.new); err != nil {
		return err
	}
	return r.move(f, f.after(), nil)
}

// returnsPartition reports whether RETURNING may show the partition column, which only a move sets.
func (r *rowwise) returnsPartition() bool {
	column := r.table.Placement.Column
	return column != nil && slices.ContainsFunc(r.Returning, func(item query.Item) bool {
		return item.Expr.Any(func(e *query.Expr) bool {
			return e.Kind == query.Star || e.Kind == query.Column && (e.Name == column.Folded || r.table.Column(e.Name) == nil)
		})
	})
}

// returnsOld reports whether RETURNING may use PostgreSQL's name for the row as it was.
func (r *rowwise) returnsOld() bool {
	for i := r.ReturningSpan.From; i < r.ReturningSpan.To; i++ {
		if r.stmt().Text.Is(i, "OLD") && r.table.Column("old") == nil {
			return true
		}
	}
	return false
}

// crossesShards reports whether a foreign key could not hold while the row stays where it is.
func (r *rowwise) crossesShards(f *found) bool {
	return r.shardOf(f.from) != r.shardOf(f.to) || r.table.Placement.Column != nil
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

func (r *rowwise) move(f *found, cells, overrides []cell) error {
	err := r.relocate(r.table, f.from, f.to, overrides, func(b *rewrite.Builder) { r.appendRow(b, cells) })
	if errors.Is(err, errNoRow) {
		return unknownKey(f.new[0].column)
	}
	return err
}

// moveThenUpdate takes a row to its new parent's shard with only its placement key changed, and
// runs the statement there.
func (r *rowwise) moveThenUpdate(f *found) error {
	t := r.table
	if t.ReadsOld && !r.untriggered {
		return sqlerr.Refuse(moveRemedy, "a row of table %q cannot move to its new parent, because a trigger may read its old values", t.Label)
	}
	if r.returnsOld() {
		return sqlerr.Refuse("Read the old values first.", "RETURNING cannot show the old values of a row of table %q that moves to its new parent", t.Label)
	}
	var overrides []cell
	for _, c := range f.new {
		if slices.Contains(t.Placement.Key, c.column) {
			overrides = append(overrides, c)
		}
	}
	for _, fk := range t.Referrers {
		if slices.ContainsFunc(overrides, func(c cell) bool { return f.changes(c.column) && slices.Contains(fk.Refers, c.column) }) {
			return sqlerr.Refuse(moveRemedy, "a row of table %q cannot change parent, because foreign key %q refers to that column", t.Label, fk.Name)
		}
	}
	edits := slices.Clone(r.stmt().Edits) // those of keepOldKeys hold for this row alone
	defer func() { r.stmt().Edits = edits }()
	if err := r.keepOldKeys(f, overrides); err != nil {
		return err
	}
	moved := (&found{old: f.old, new: overrides}).after()
	if c := cellOf(moved, t.Placement.Column); c != nil {
		c.sql = strconv.Itoa(int(f.to))
		if assigned := cellOf(f.new, c.column); assigned != nil {
			assigned.sql = c.sql
		}
	}
	if err := r.move(f, f.old, append(overrides, r.touched()...)); err != nil {
		return err
	}
	before := r.total
	if err := r.apply(r.shardOf(f.to), [][]cell{moved}, f.new); err != nil {
		return err
	}
	if r.total.Info.Kind == shard.MatchedInfo && r.total.Info.A > before.Info.A { // MySQL may have seen no change
		r.total.Rows, r.total.Info.B = before.Rows+1, before.Info.B+1
	}
	if r.total.Rows == before.Rows {
		return unknownKey(overrides[0].column)
	}
	return nil
}

// touched returns the cells that MySQL's ON UPDATE sets.
func (r *rowwise) touched() (cells []cell) {
	for _, c := range r.table.Columns {
		if c.OnUpdate && r.key != nil {
			cells = append(cells, cell{column: c, form: spelled, sql: "CURRENT_TIMESTAMP(" + strconv.Itoa(max(c.Type.Scale, 0)) + ")"})
		}
	}
	return cells
}

// keepOldKeys makes the other assignments read the old values of columns that a move has changed.
func (r *rowwise) keepOldKeys(f *found, overrides []cell) (err error) {
	for i, a := range r.Set {
		if cellOf(f.new, r.table.Column(a.Column)) != nil {
			continue
		}
		a.Value.Walk(func(e *query.Expr) bool {
			assigned := r.Dialect.InOrder && slices.ContainsFunc(r.Set[:i], func(earlier query.Assignment) bool { return earlier.Column == e.Name })
			switch {
			case e.Kind == query.Subquery:
				err = sqlerr.Refuse("Change the parent in an UPDATE of its own.", "an UPDATE that moves a row of table %q cannot have a subquery in SET", r.table.Label)
			case e.Kind == query.Column && !assigned && cellOf(overrides, r.table.Column(e.Name)) != nil:
				r.stmt().Replace(e.Span, "("+cellOf(f.old, r.table.Column(e.Name)).sql+")")
			}
			return true
		})
	}
	return err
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
