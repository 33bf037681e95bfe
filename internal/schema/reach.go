package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// MarkUnsafe works out what the views, routines, triggers, rules, policies, defaults and checks
// reach, and marks the tables and functions that one shard would get wrong. Call it once, when the
// placements are set. Of syntax, only what is the same in every session matters.
func (c *Catalog) MarkUnsafe(syntax query.Syntax, promises Promises) {
	tables := c.Sorted()
	markGuarded(tables)
	g := newGraph(c, syntax, tables)
	g.promises = promises
	for name, routines := range g.routines {
		for _, n := range routines {
			c.Functions[name] = c.Functions[name].Merge(n.function())
			c.Implies = c.Implies || n.code.Kind == ImpliedCode && n.elsewhere() != ""
		}
	}
	g.markWithin(tables)
	inherited := map[*Table][]*node{} // the code of each listed table's partitions
	for _, t := range tables {
		if root := t.listedAncestor(); root != nil {
			inherited[root] = append(inherited[root], g.code[t]...)
		}
	}
	var coded []*Table // whose own code makes writes unsafe
	for _, t := range tables {
		if t.View {
			t.Reaches = g.under(t)
		}
		t.ReadPins, t.WritePins = g.reads[t].pins, g.writes[t].pins
		g.markStamps(t, slices.Concat(g.code[t], inherited[t]))
		t.UsesSession, t.Notifies = g.writes[t].session != "", g.writes[t].notifies
		for _, owner := range t.withAncestors() {
			if g.judge(owner, g.code[t]) {
				coded = append(coded, owner)
			}
		}
	}
	for _, t := range tables {
		t.judgeInheritance()
	}
	if !syntax.MySQL { // whose cascades fire no triggers
		markCascades(coded)
	}
}

func (n *node) function() Function {
	return Function{
		Clock: n.clock, Volatile: n.volatile, Session: n.session != "" || n.notifies, Pins: n.pins, Reads: n.reads, Notifies: n.notifies,
		Local: n.unlisted != "", Ends: n.ends, Unsafe: n.blame(n.anywhere()),
	}
}

// blame puts the name of n's code before a cause, if there is one.
func (n *node) blame(cause string) string {
	if cause == "" {
		return ""
	}
	return fmt.Sprintf("%s %q %s", n.code.Kind, n.code.Name, cause)
}

// refuse marks t unsafe, if there is a cause. One that holds for reads too comes first.
func (t *Table) refuse(cause string, reads bool) {
	if cause != "" && (t.Unsafe == "" || reads && !t.UnsafeReads) {
		t.Unsafe, t.UnsafeReads = cause, reads
	}
}

// judge marks t by code that runs when it is used, and reports whether it found any unsafe.
func (g *graph) judge(t *Table, code []*node) (unsafe bool) {
	for _, n := range code {
		cause := cmp.Or(n.anywhere(), t.assignsKey(n.assigns))
		if g.promised(t, n) {
			cause = cmp.Or(n.withinPartition(), t.assignsKey(n.assigns))
			if cause == "" && n.code.PerStatement && n.elsewhere() != "" {
				cause = n.elsewhere() + ", and as a statement trigger has no partition to keep to"
			}
		} else if t.Placement != nil && !t.defersDefault(n) {
			cause = cmp.Or(n.elsewhere(), t.assignsKey(n.assigns), g.diverges(t, n))
		}
		if cause == "" && n.notifies && t.Placement != nil && n.code.Kind != TriggerCode {
			cause = "sends a notification"
		}
		if cause == "" && n.code.SeesAll && t.Sharded() {
			cause = "has a transition table, which would hold only one shard's rows"
		}
		if cause == "" && (n.code.Kind == ViewCode || n.code.Kind == PolicyCode) { // it could choose another client's rows
			cause = n.pooled
		}
		if cause == "" {
			continue
		}
		if n.code.Kind == ViewCode {
			t.refuse(n.blame(cause), true)
		} else {
			t.refuse(fmt.Sprintf("%s %q of %q %s", n.code.Kind, n.code.Name, t.Label, cause), t.View || n.code.Kind == PolicyCode || n.code.Kind == CastCode)
		}
		unsafe = true
	}
	return unsafe
}

// defersDefault reports whether n is a default that the writer has the first shard work out, and
// marks its column.
func (t *Table) defersDefault(n *node) bool {
	at := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == n.code.Name })
	if n.code.Kind != DefaultCode || n.pins || n.elsewhere() == "" || at < 0 || t.Columns[at].Generated {
		return false
	}
	c := t.Columns[at]
	c.First = !slices.ContainsFunc(t.AllForeignKeys(), func(fk *ForeignKey) bool {
		return slices.Contains(fk.Columns, c) && (fk.OnDelete == SetDefault || fk.OnUpdate == SetDefault)
	})
	return c.First
}

// assignsKey returns which column that shardway relies on is among those that a trigger assigns.
func (t *Table) assignsKey(assigned []string) string {
	if len(assigned) == 0 {
		return ""
	}
	for _, c := range t.keyColumns() {
		switch {
		case slices.ContainsFunc(assigned, func(name string) bool { return strings.EqualFold(name, c.Name) }):
			return fmt.Sprintf("assigns key column %q", c.Name)
		case c.Generated || slices.Contains(assigned, anyColumn):
			return fmt.Sprintf("may change key column %q", c.Name)
		}
	}
	return ""
}

// keyColumns returns the columns whose values shardway must know before a row is written.
func (t *Table) keyColumns() []*Column {
	if !t.Sharded() {
		return t.Guarded
	}
	columns := slices.Concat([]*Column{t.Placement.Column, t.Identity}, t.Placement.Key, t.Guarded)
	for _, k := range t.Keys {
		if k.Directory != 0 {
			columns = append(columns, k.Inputs()...)
		} else {
			columns = append(columns, k.Columns...)
		}
	}
	for _, fk := range t.ForeignKeys {
		columns = append(columns, fk.Columns...)
	}
	return slices.DeleteFunc(columns, func(c *Column) bool { return c == nil })
}

// withAncestors returns t and every table through which its rows can be used.
func (t *Table) withAncestors() []*Table {
	all := []*Table{t}
	for i := 0; i < len(all); i++ {
		for _, parent := range all[i].Inherits {
			if !slices.Contains(all, parent) {
				all = append(all, parent)
			}
		}
	}
	return all
}

// judgeInheritance marks the other names under which the rows of a listed table can be used.
func (t *Table) judgeInheritance() {
	if root := t.listedAncestor(); root != nil {
		t.refuse(fmt.Sprintf("table %q is a partition or a child of listed table %q", t.Label, root.Label), root.Sharded())
	}
	if t.Placement == nil {
		return
	}
	for _, parent := range t.withAncestors()[1:] {
		parent.refuse(fmt.Sprintf("table %q includes the rows of listed table %q", parent.Label, t.Label), t.Sharded())
	}
}

// markCascades marks the tables whose foreign keys' actions would fire unsafe triggers.
func markCascades(unsafe []*Table) {
	for _, origin := range unsafe {
		if !origin.Triggers {
			continue
		}
		for children := []*Table{origin}; len(children) > 0; children = children[1:] {
			for _, fk := range children[0].ForeignKeys {
				if fk.Cascades() && fk.Parent.Unsafe == "" {
					fk.Parent.Unsafe = fmt.Sprintf("changes of %q cascade to %q, and %s", fk.Parent.Label, origin.Label, origin.Unsafe)
					children = append(children, fk.Parent)
				}
			}
		}
	}
}

// under returns the tables that a view names, directly or through other views.
func (g *graph) under(view *Table) (tables []*Table) {
	seen := map[*Table]bool{view: true}
	for views := []*Table{view}; len(views) > 0; views = views[1:] {
		for _, n := range g.code[views[0]] {
			for _, t := range n.names {
				switch {
				case seen[t]:
				case t.View:
					views = append(views, t)
				default:
					tables = append(tables, t)
				}
				seen[t] = true
			}
		}
	}
	return tables
}

// Vet returns why code that is not in the catalog would be wrong on the first shard, or nothing.
// It starts at a token, and a string after AS is code too.
func (c *Catalog) Vet(text *query.Text, from int32) string {
	pieces := []string{string(text.Bytes(query.Span{From: from, To: text.All().To}))}
	for i := from; i < text.All().To; i++ {
		if text.Kind(i) == query.StringToken && text.Is(i-1, "AS") {
			body, _ := stringAt(text, i)
			pieces = append(pieces, body)
		}
	}
	g := newGraph(c, text.Syntax, c.Sorted())
	var all effects
	for _, piece := range pieces {
		n := g.add(&Code{Kind: RoutineCode, Text: piece, ANSIQuotes: text.Syntax.ANSIQuotes, BackslashEscapes: text.Syntax.BackslashEscapes})
		g.scan(n)
		if g.spread(); all.anywhere() == "" {
			all = n.effects
		}
	}
	return all.anywhere()
}
