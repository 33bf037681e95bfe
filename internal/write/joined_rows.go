package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// find runs the query, and gives each target its rows.
func (j *joined) find() error {
	s := &selection{from: j.from, spans: []query.Span{j.body()}}
	starts := make([]int, len(j.targets))
	for i, t := range j.targets {
		starts[i], s.outputs = len(s.outputs), append(s.outputs, t.findOutputs()...)
		t.rows, t.names, t.extra, t.found = nil, nil, nil, map[string]int{}
		s.once = s.once || slices.ContainsFunc(t.set, func(a query.Assignment) bool {
			return a.Value.Any(isSubquery) || j.Dialect.InOrder && j.isVolatile(a.Value.Span)
		})
	}
	extra := len(s.outputs)
	if j.returning != nil {
		s.outputs = append(s.outputs, j.returning.foreign...)
	}
	return j.read(s, func(row [][]byte) error {
		for i, t := range j.targets {
			if err := t.add(row[starts[i]:], row[extra:]); err != nil {
				return err
			}
		}
		return nil
	})
}

// locksLater reports whether the rows must be locked, or counted, after the query.
func (t *target) locksLater() bool { return !t.Dialect.AwaitsInserts || t.key == nil }

// findOutputs returns what add reads.
func (t *target) findOutputs() []output {
	outputs := t.keyOutputs()
	if t.locksLater() {
		outputs = t.outputs()
	}
	for _, column := range t.writer.read {
		outputs = append(outputs, output{t.Keys.LiteralSQL(column.Type), t.own(column)})
	}
	for _, column := range t.writer.keyed {
		outputs = append(outputs, output{t.Keys.ColumnSQL(column.Type), t.own(column)})
	}
	return append(outputs, t.values...)
}

// add takes a row of the query. Of those for one row of the table, the first counts.
func (t *target) add(row, extra [][]byte) error {
	named, ok := t.readKey(row)
	if row = row[len(t.key):]; t.locksLater() {
		named.stamp, row = string(row[0]), row[1:]
	}
	id := named.id()
	if t.found[id]++; !ok || t.found[id] > 1 {
		return nil
	}
	row = row[:len(t.writer.read)+len(t.writer.keyed)+len(t.values)]
	f, err := t.writer.readRow(row)
	if err != nil {
		return err
	}
	t.rows, t.names, t.extra = append(t.rows, f), append(t.names, named), append(t.extra, cloneRow(extra))
	if len(t.writer.watched) > len(t.values) {
		f.new = append(f.new, literal(numberColumn, strconv.AppendInt(nil, int64(len(t.rows)-1), 10)))
	}
	if err := t.count(extra); err != nil {
		return err
	}
	return t.count(row)
}

// The columns of cells that no table has: which row of the query a written row is, and a condition
// that finds a locked row without a key.
var (
	numberColumn = &schema.Column{Type: &value.Type{SQL: "integer", Bits: 32}}
	placeColumn  = &schema.Column{}
)

// findAndLock calls find until the rows that it gives the targets are locked as it saw them. In the
// end it drops those that the client may not lock, or that came to match only after it had begun.
func findAndLock(targets []*target, find func() error) error {
	for round := 0; ; round++ {
		if err := find(); err != nil {
			return err
		}
		settled := true
		for _, t := range targets {
			unchanged, err := t.lockRows()
			if settled = settled && unchanged; err != nil {
				return err
			}
		}
		if settled || round == maxChases {
			break
		}
		targets[0].size = 0
	}
	for _, t := range targets {
		if err := t.keepLocked(); err != nil {
			return err
		}
	}
	return nil
}

// lockRows locks the rows that have not been tried, and reports whether they were as found.
func (t *target) lockRows() (unchanged bool, err error) {
	fresh := slices.DeleteFunc(slices.Clone(t.names), func(n name) bool { return len(t.held[n.stamp]) > 0 })
	if !t.locksLater() || len(fresh) == 0 {
		return true, nil
	}
	unchanged, err = true, t.lockToWrite(fresh, t.writer.lockClause(), t.deletes)
	for _, n := range fresh {
		if len(t.held[n.stamp]) == 0 {
			unchanged = unchanged && t.table.RowSecurity && t.missed[n.stamp] // twice, so a policy hides it
			t.missed[n.stamp] = true
		}
	}
	return unchanged, err
}

// lockToWrite locks rows for a statement that would lock them anyway.
func (n *naming) lockToWrite(names []name, clause string, deletes bool) error {
	err := n.lock(names, clause, false)
	if deletes && sqlerr.Is(err, noRight) {
		return sqlerr.Refuse("Grant UPDATE on one of its columns, besides DELETE.", "rows of table %q must be locked before they are deleted, which the user may not do", n.table.Label)
	}
	return err
}

// keepLocked leaves a target each row as often as it is locked, which without a key can be more than once.
func (t *target) keepLocked() error {
	if !t.locksLater() {
		return nil
	}
	var rows []*found
	for i, f := range t.rows {
		copies := len(t.held[t.names[i].stamp])
		if copies == 0 && !t.table.RowSecurity && t.key != nil {
			return keptChanging(t.table)
		}
		if t.deletes && t.table.RowSecurity { // a lock follows the policies of UPDATE
			copies = max(copies, 1)
		}
		if t.key != nil {
			copies = min(copies, 1)
		} else if t.isLimited() {
			copies = min(copies, t.found[t.names[i].id()])
		}
		for k := range copies {
			row := &found{old: f.old, new: slices.Clone(f.new), stamp: t.names[i].stamp}
			if positions := t.held[t.names[i].stamp]; k < len(positions) && positions[k] != "" && !t.writer.plan.Rekeys && !t.writer.enforces() {
				row.old = append(slices.Clip(f.old), literal(placeColumn, []byte(positions[k])))
			}
			rows = append(rows, row)
		}
	}
	t.rows = rows
	return nil
}

// write changes the targets' rows, each target before those that could take its rows from where they were found.
func (j *joined) write() (total shard.Result, err error) {
	for rest := slices.Clone(j.targets); len(rest) > 0; {
		at := max(0, slices.IndexFunc(rest, func(t *target) bool {
			return !slices.ContainsFunc(rest, t.displaces)
		}))
		t := rest[at]
		if err := t.write(j.returning == nil); err != nil {
			return total, err
		}
		if info := t.writer.total.Info; len(rest) < len(j.targets) && info.Kind == shard.MatchedInfo && info.A < uint64(len(t.rows)) {
			return total, sqlerr.Refuse("Change one table in each statement.",
				"this UPDATE across shards changes the keys of rows of table %q that it must then change again", t.table.Label)
		}
		if err := t.writer.describeReturning(t.writer.From[0], t.writer.ReturningSpan, t.writer.sink); err != nil {
			return total, err
		}
		if total.Add(t.writer.total); t.deletes {
			j.Cluster.Deleted(t.table, t.writer.total.Rows)
		}
		rest = slices.Delete(rest, at, at+1)
	}
	return total, nil
}

// displaces reports whether writing t can delete or move rows of another target.
func (t *target) displaces(other *target) bool {
	switch {
	case other.table == t.table:
		return t.writer.plan.Rekeys && !other.writer.plan.Rekeys
	case t.deletes:
		return refersTo(other.table, t.table) || slices.ContainsFunc(other.table.AllForeignKeys(), func(fk *schema.ForeignKey) bool {
			return fk.OnDelete == schema.SetNull && descends(fk.Parent, t.table, map[*schema.Table]bool{})
		})
	case slices.ContainsFunc(other.table.AllForeignKeys(), func(fk *schema.ForeignKey) bool {
		return fk.Parent == t.table && t.writer.assigns(fk.Refers...) && other.writer.assigns(fk.Columns...)
	}):
		return false // it may need the parent's new key
	}
	for child := other.table; t.writer.plan.Rekeys && child.Placement != nil && child.Placement.Parent != nil && child.Placement.Parent != child; {
		if child = child.Placement.Parent; child == t.table {
			return true
		}
	}
	return false
}

func (t *target) isLimited() bool { return t.tree.Change != nil && !t.tree.Change.Limit.Span.Empty() }

// write changes the target's rows. together says that RETURNING need not tell them apart.
func (t *target) write(together bool) error {
	if together && t.takesOnePass() {
		return t.writeInOnePass()
	}
	return t.writer.act(t.rows)
}
