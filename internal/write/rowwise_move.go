package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// firstMovers is how many rows an UPDATE moves at first.
const firstMovers = 8

// way is what rows that move together have in common.
type way struct {
	from int
	// early says that they move before the statement runs, and physical that they are deleted and inserted.
	early, physical bool
	// leg is set if they get new unique values first. Only the entries that name its start are then theirs.
	leg leg
}

func (r *rowwise) wayOf(f *found) way {
	t := r.table
	crosses := r.shardOf(f.from) != r.shardOf(f.to)
	// A foreign key could not hold while such a row stays where it is.
	reparents := (crosses || t.Placement.Column != nil) && slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return fk.Parent.Sharded() && slices.ContainsFunc(fk.Columns, f.changes)
	})
	early := r.key == nil || r.returnsPartition() || reparents
	w := way{from: r.shardOf(f.from), early: early, physical: early || crosses || hasPartitionColumn(t, nil)}
	if !early && slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return k.Directory != 0 && (isComputed(k) || r.assigns(k.Columns...)) }) {
		w.leg = leg{f.from, f.to}
	}
	return w
}

// moveAll changes rows that belong elsewhere afterwards. Their order must not matter.
func (r *rowwise) moveAll(rows []*found) error {
	var order []way
	groups := map[way][]*found{}
	for _, f := range rows {
		w := r.wayOf(f)
		if groups[w] = append(groups[w], f); len(groups[w]) == 1 {
			order = append(order, w)
		}
	}
	for _, w := range order {
		most, moveSome := maxNamed, r.updateThenMove
		if w.early {
			moveSome = r.moveThenUpdate
		}
		if r.key == nil || w.early && len(r.lostColumns()) > 0 {
			most = 1
		}
		for rest, size := groups[w], min(firstMovers, most); len(rest) > 0; {
			some, m := rest[:min(size, len(rest))], &move{Writer: r.Writer, at: w.from, physical: w.physical}
			if err := moveSome(m, some); err != nil {
				return err
			}
			rest, size = rest[len(some):], m.nextSize(len(some), most)
		}
	}
	return nil
}

// swapsPlaces reports whether a row takes the placement key that another gives up.
func (r *rowwise) swapsPlaces(rows []*found) bool {
	l, _ := r.table.Locator()
	left := map[string]bool{}
	for _, f := range rows {
		if joinKeysIf(f, l) != nil {
			left[string(joinKeys(f.old, l.Columns))] = true
		}
	}
	return slices.ContainsFunc(rows, func(f *found) bool { key := joinKeysIf(f, l); return key != nil && left[string(key)] })
}

// updateThenMove lets the shard apply its own rules to the rows that refer to the old keys.
func (r *rowwise) updateThenMove(m *move, rows []*found) error {
	before := matched(r.total)
	if err := r.inBatches(rows, r.applyBatch); err != nil {
		return err
	}
	if matched(r.total)-before != uint64(len(rows)) { // a trigger has skipped one
		return unknownKey(rows[0].new[0].column)
	}
	after := make([][]cell, len(rows))
	for i, f := range rows {
		after[i] = f.after()
	}
	return r.relocate(m, rows, after, nil)
}

// moveThenUpdate takes rows to their new parents' shards, and runs the statement there.
func (r *rowwise) moveThenUpdate(m *move, rows []*found) error {
	if err := r.checkEarlyMove(rows); err != nil {
		return err
	}
	edits := slices.Clone(r.stmt().Edits) // those of keepOldValues hold for one row
	r.moreSet = r.touches()
	defer func() { r.stmt().Edits, r.moreSet = edits, "" }()
	overrides, arrived := make([][]cell, len(rows)), make([]*found, len(rows))
	for i, f := range rows {
		changed, err := r.overrides(f)
		if err == nil {
			err = r.keepOldValues(f)
		}
		if err != nil {
			return err
		}
		overrides[i] = changed
		arrived[i] = &found{old: (&found{old: f.old, new: changed}).after(), new: f.new, from: f.to}
		if c := cellOf(arrived[i].old, r.table.Placement.Column); c != nil {
			c.sql = strconv.Itoa(int(f.to))
			if assigned := cellOf(f.new, c.column); assigned != nil {
				assigned.sql = c.sql
			}
		}
	}
	if err := r.relocate(m, rows, oldCells(rows), overrides); sqlerr.Is(err, sqlerr.CheckFailed) && !r.arrivesFinal() {
		return sqlerr.Refuse(moveRemedy, "a row of table %q cannot move, because it fails a check while it has only some of its new values", r.table.Label)
	} else if err != nil {
		return err
	}
	before := r.total
	if err := r.inBatches(arrived, r.applyBatch); err != nil {
		return err
	}
	if n := uint64(len(rows)); matched(r.total)-matched(before) != n {
		return unknownKey(rows[0].new[0].column)
	} else if r.total.Info.Kind == shard.MatchedInfo { // MySQL may have seen no change
		r.total.Rows, r.total.Info.B = before.Rows+n, before.Info.B+n
	}
	return nil
}

// relocate moves the rows that have the given cells, with their descendants. If there are overrides,
// each row gets the values of its own. No cascade fires, because descendants are taken away first.
func (r *rowwise) relocate(m *move, rows []*found, cells, overrides [][]cell) error {
	which := travellers{where: func(b *rewrite.Builder) { r.appendRows(b, cells) }, by: r.key, byKey: map[string]leg{}}
	places := map[string]int{}
	for i, f := range rows {
		key := string(joinKeys(cells[i], r.key))
		which.legs, which.byKey[key], places[key] = append(which.legs, leg{f.from, f.to}), leg{f.from, f.to}, i
	}
	if err := m.take(r.table, which, nil); err != nil {
		return err
	}
	if len(m.taken) == 0 || len(m.taken[len(m.taken)-1].rows) < len(places) {
		return unknownKey(rows[0].new[0].column)
	}
	for _, taken := range m.taken[len(m.taken)-1].rows {
		if overrides != nil {
			for _, c := range overrides[places[string(joinKeys(taken, r.key))]] {
				*cellOf(taken, c.column) = c
			}
		}
	}
	return m.putAll()
}

func (r *rowwise) checkEarlyMove(rows []*found) error {
	t := r.table
	switch {
	case t.ReadsOld && !r.untriggered:
		return sqlerr.Refuse(moveRemedy, "a row of table %q cannot move to its new parent, because a trigger may read its old values", t.Label)
	case r.returnsOld():
		return sqlerr.Refuse("Read the old values first.", "RETURNING cannot show the old values of a row of table %q that moves to its new parent", t.Label)
	}
	for _, fk := range t.Referrers {
		for _, c := range t.Placement.Key {
			if slices.Contains(fk.Refers, c) && slices.ContainsFunc(rows, func(f *found) bool { return f.changes(c) }) {
				return sqlerr.Refuse(moveRemedy, "a row of table %q cannot change parent, because foreign key %q refers to that column", t.Label, fk.Name)
			}
		}
	}
	const remedy = "Change the parent in an UPDATE of its own."
	for _, a := range r.Set {
		switch {
		case slices.Contains(r.watched, a):
		case a.Value.Any(isSubquery):
			return sqlerr.Refuse(remedy, "an UPDATE that moves a row of table %q cannot have a subquery in SET", t.Label)
		case !r.Dialect.InOrder && a.Value.Any(r.mayBeWholeRow):
			return sqlerr.Refuse(remedy, "an UPDATE that moves a row of table %q cannot read the whole row in SET", t.Label)
		}
	}
	for _, c := range r.lostColumns() {
		if c.Generated && r.Dialect.InOrder && !actsAsConstant(c.Type) {
			return sqlerr.Refuse(remedy, "an UPDATE that moves a row of table %q cannot read generated column %q in SET", t.Label, c.Name)
		}
	}
	return nil
}

func (r *rowwise) mayBeWholeRow(e *query.Expr) bool {
	return e.Kind == query.Star || e.Kind == query.Column && r.table.Column(e.Name) == nil
}

// returnsPartition reports whether RETURNING may show the partition column, which only a move sets.
func (r *rowwise) returnsPartition() bool {
	column := r.table.Placement.Column
	return column != nil && slices.ContainsFunc(r.Returning, func(item query.Item) bool {
		return item.Expr.Any(func(e *query.Expr) bool {
			return r.mayBeWholeRow(e) || e.Kind == query.Column && e.Name == column.Folded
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
