package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Promises is the code that the configuration lists as staying within one partition.
type Promises struct {
	// Routines gives, by lower-case name, the label of the table whose key their first arguments are.
	Routines map[string]string
	// Triggers holds the label of each one's table, a dot and its name.
	Triggers []string
}

// withinPartition returns why the code is wrong even if it keeps to one partition's rows, or nothing.
func (e *effects) withinPartition() string {
	cause := cmp.Or(e.reference, e.opaque, e.places, e.unlisted, e.session)
	if cause == "" && e.ends {
		return "may end the transaction"
	}
	return cause
}

// promised reports whether n is a listed trigger of sharded table t.
func (g *graph) promised(t *Table, n *node) bool {
	return n.code.Kind == TriggerCode && t.Sharded() && slices.Contains(g.promises.Triggers, t.Label+"."+n.code.Name)
}

// markWithin lets the listed routines run where their arguments say, if they can.
func (g *graph) markWithin(tables []*Table) {
	for name, label := range g.promises.Routines {
		f := g.catalog.Functions[name]
		if f.Unsafe == "" || g.routines[name] == nil {
			continue
		}
		at := slices.IndexFunc(tables, func(t *Table) bool { return t.Label == label && t.Sharded() && len(t.Locators()) > 0 })
		if at < 0 {
			f.Unsafe = fmt.Sprintf("routine %q is listed with table %q, which does not exist or has no key", name, label)
		} else {
			f.Within = tables[at].Name
		}
		for _, n := range g.routines[name] {
			if cause := n.withinPartition(); cause != "" {
				f.Unsafe, f.Within = n.blame(cause)+", which even a listed routine cannot do", Name{}
			}
			f.Changes = f.Changes || n.changes || n.dynamic != ""
		}
		g.catalog.Functions[name] = f
	}
}

// notePlacing notes a write, from word i on, that only shardway's writer can do.
func (s *scanner) notePlacing(t *Table, i int) {
	if s.node.changes = true; !t.Sharded() && !t.View || s.verb == "delete" {
		return
	}
	generates := slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Sequence != nil })
	indexed := slices.ContainsFunc(t.Keys, func(k *Key) bool { return k.Directory != 0 })
	switch {
	case t.View:
		s.node.places = fmt.Sprintf("writes through view %q", t.Label)
	case s.verb == "truncate":
		s.node.places = fmt.Sprintf("empties table %q", t.Label)
	case s.verb != "update" && (generates || indexed || t.Placement.Column != nil):
		s.node.places = fmt.Sprintf("inserts into table %q, whose new rows need ids, directory entries or partition IDs", t.Label)
	default:
		for _, c := range t.keyColumns() {
			if s.ws.sets(i, c.Name) {
				s.node.places = fmt.Sprintf("assigns key column %q of table %q", c.Name, t.Label)
			}
		}
	}
}

// sets reports whether the statement that goes on at word i may assign a column in a SET list.
func (ws words) sets(i int, column string) bool {
	listing, target, depth := false, false, 0
	for ; !ws.at(i).is(";"); i++ {
		switch w := ws[i]; {
		case w.is("(", "["):
			depth++
		case w.is(")", "]"):
			depth--
		case target && w.isName() && strings.EqualFold(w.name, column):
			return true
		case depth != 0:
		case w.is("set", "update"):
			listing, target = true, true
		case w.is("where", "returning", "order"):
			listing, target = false, false
		case w.is(","):
			target = listing
		case strings.HasPrefix(w.text, "="), w.is(":="):
			target = false
		}
	}
	return false
}
