package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Stamps is what the triggers of a table make of the rows that are written.
type Stamps struct {
	// Clock says that a trigger reads the time.
	Clock bool
	// Columns is those that triggers give values of their own on each copy of a reference table, so
	// that the first shard's must be written over them. Inserts says that an INSERT fires one.
	Columns []*Column
	Inserts bool
}

// Equal reports whether two versions of a table are stamped alike.
func (s Stamps) Equal(o Stamps) bool {
	return s.Clock == o.Clock && s.Inserts == o.Inserts && slices.EqualFunc(s.Columns, o.Columns, func(a, b *Column) bool { return a.Name == b.Name })
}

// differs reports whether n is a trigger that may assign other values on each shard. MySQL's clock
// can be set.
func (g *graph) differs(n *node) bool {
	return len(n.assigns) > 0 && (n.volatile || n.reads || n.clock && !g.syntax.MySQL)
}

// diverges returns why the copies of a reference table cannot be kept equal under n, or nothing.
func (g *graph) diverges(t *Table, n *node) string {
	const so = ", so the copies of the table would differ"
	switch {
	case !t.Replicated():
		return ""
	case n.code.Kind == RuleCode:
		return "rewrites its writes" + so
	case !g.differs(n):
		return ""
	case g.syntax.MySQL:
		return "assigns a column, and reads a table or calls a volatile function" + so
	case t.NamingKey() == nil:
		return "assigns values that vary, and the table has no primary key" + so
	case slices.ContainsFunc(t.Code, func(c Code) bool { return c.Always }):
		return "assigns values that vary, and a trigger is enabled for replicas" + so
	}
	for _, c := range t.NamingKey() {
		if n.mayAssign(c) {
			return fmt.Sprintf("may give key column %q values that vary%s", c.Name, so)
		}
	}
	return ""
}

func (n *node) mayAssign(c *Column) bool {
	return slices.ContainsFunc(n.assigns, func(name string) bool { return name == anyColumn || strings.EqualFold(name, c.Name) })
}

// markStamps notes what the triggers of a listed table assign, given its code and that of its partitions.
func (g *graph) markStamps(t *Table, triggers []*node) {
	if t.Placement == nil || !t.Triggers {
		return
	}
	differs := false
	for _, n := range triggers {
		t.Stamps.Clock = t.Stamps.Clock || n.code.Kind == TriggerCode && n.clock
		if t.Replicated() && !g.syntax.MySQL && g.differs(n) {
			differs, t.Stamps.Inserts = true, t.Stamps.Inserts || n.code.Inserts
		}
	}
	// One trigger may pass on what another has assigned.
	for _, c := range t.Columns {
		if differs && !c.Generated && !slices.Contains(t.NamingKey(), c) && slices.ContainsFunc(triggers, func(n *node) bool { return n.mayAssign(c) }) {
			t.Stamps.Columns = append(t.Stamps.Columns, c)
		}
	}
}

// StampedBy returns a reference table with stamped columns that the shards' own foreign keys would
// update, if rows of t were deleted or else had some columns changed. It may return nil.
func (t *Table) StampedBy(deletes bool, changed func(*Column) bool) *Table {
	type step struct {
		fk      *ForeignKey
		deletes bool
	}
	seen := map[step]bool{}
	var follow func(t *Table, deletes bool, changed func(*Column) bool) *Table
	follow = func(t *Table, deletes bool, changed func(*Column) bool) *Table {
		for _, fk := range t.Referrers {
			action := fk.action(deletes)
			if !writesChild(action) || seen[step{fk, deletes}] || !deletes && !slices.ContainsFunc(fk.Refers, changed) {
				continue
			}
			seen[step{fk, deletes}] = true
			removes := deletes && action == Cascade
			if !removes && len(fk.Child.Stamps.Columns) > 0 {
				return fk.Child
			}
			if found := follow(fk.Child, removes, func(c *Column) bool { return slices.Contains(fk.Columns, c) }); found != nil {
				return found
			}
		}
		return nil
	}
	return follow(t, deletes, changed)
}
