package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// effects is what running some code may do. Each text is one cause, as in `uses sharded table "t"`.
type effects struct {
	sharded   string // it uses a sharded table
	unlisted  string // it uses a table that only the first shard has
	reference string // it writes a reference table, or one that kept keys guard
	opaque    string // it changes the schema, or cannot be read
	dynamic   string // it may use any table
	places    string // it writes what decides where a row is, or how it is found
	session   string // it uses the state of the connection or the server
	pooled    string // it asks for the connection's id, which is not the client's

	clock, volatile, pins, reads, changes, ends, notifies bool
}

func (e *effects) pin(cause string) { e.session, e.pins = cause, true }

// anywhere returns why the code is wrong on whichever shard it runs, or nothing.
func (e *effects) anywhere() string { return cmp.Or(e.sharded, e.reference, e.opaque, e.dynamic) }

// elsewhere returns why the code is wrong on a shard other than the first, or nothing.
func (e *effects) elsewhere() string { return cmp.Or(e.anywhere(), e.unlisted, e.session) }

// node is a piece of code, or the reading or the writing of a table.
type node struct {
	effects
	users []*node // those that have its effects too

	code    *Code
	names   []*Table // that the code itself names
	assigns []string // the columns that a trigger assigns
}

func (n *node) include(other *node) { other.users = append(other.users, n) }

// absorb adds the effects of from to n, and reports whether that changed anything.
func (n *node) absorb(from *node) bool {
	old := n.effects
	inherit := func(mine *string, theirs string) {
		if *mine != "" || theirs == "" {
			return
		}
		*mine = theirs
		if from.code != nil && !strings.Contains(theirs, through) {
			*mine += fmt.Sprintf("%s%s %q", through, from.code.Kind, from.code.Name)
		}
	}
	inherit(&n.sharded, from.sharded)
	inherit(&n.unlisted, from.unlisted)
	inherit(&n.reference, from.reference)
	inherit(&n.opaque, from.opaque)
	inherit(&n.dynamic, from.dynamic)
	inherit(&n.places, from.places)
	inherit(&n.session, from.session)
	inherit(&n.pooled, from.pooled)
	n.clock, n.volatile, n.pins = n.clock || from.clock, n.volatile || from.volatile, n.pins || from.pins
	n.reads, n.changes, n.ends = n.reads || from.reads, n.changes || from.changes, n.ends || from.ends
	n.notifies = n.notifies || from.notifies
	return n.effects != old
}

const through = ", through "

// graph says what all the code of a catalog reaches, at any depth.
type graph struct {
	catalog  *Catalog
	syntax   query.Syntax
	promises Promises

	all           []*node
	byName        map[string][]*Table
	reads, writes map[*Table]*node
	code          map[*Table][]*node
	routines      map[string][]*node
}

func newGraph(c *Catalog, syntax query.Syntax, tables []*Table) *graph {
	g := &graph{
		catalog: c, syntax: syntax,
		byName: map[string][]*Table{}, reads: map[*Table]*node{}, writes: map[*Table]*node{},
		code: map[*Table][]*node{}, routines: map[string][]*node{},
	}
	for _, t := range tables {
		g.addTable(t)
	}
	for i := range c.Routines {
		name := strings.ToLower(c.Routines[i].Name)
		g.routines[name] = append(g.routines[name], g.add(&c.Routines[i]))
	}
	for _, n := range g.all {
		if n.code != nil {
			g.scan(n)
		}
	}
	for _, t := range tables {
		g.connect(t)
	}
	g.spread()
	return g
}

func (g *graph) add(code *Code) *node {
	n := &node{code: code}
	g.all = append(g.all, n)
	return n
}

func (g *graph) addTable(t *Table) {
	g.byName[t.Name.Name] = append(g.byName[t.Name.Name], t)
	read, write := g.add(nil), g.add(nil)
	g.reads[t], g.writes[t] = read, write
	write.include(read)
	read.reads = true
	switch {
	case t.Sharded():
		read.sharded = fmt.Sprintf("uses sharded table %q", t.Label)
	case t.Replicated():
		write.reference = fmt.Sprintf("writes reference table %q", t.Label)
	case !t.View:
		read.unlisted = fmt.Sprintf("uses unlisted table %q", t.Label)
	}
	if len(t.Guarded) > 0 && write.reference == "" {
		write.reference = fmt.Sprintf("writes table %q, which a foreign key ties to other shards", t.Label)
	}
	for i := range t.Code {
		g.code[t] = append(g.code[t], g.add(&t.Code[i]))
	}
}

// connect adds what follows from reading or writing t.
func (g *graph) connect(t *Table) {
	read, write := g.reads[t], g.writes[t]
	for _, n := range g.code[t] {
		switch n.code.Kind {
		case ViewCode:
			read.include(n)
			for _, under := range n.names {
				write.include(g.writes[under])
			}
		case PolicyCode, CastCode:
			read.include(n)
		default:
			write.include(n)
		}
	}
	for _, fk := range t.ForeignKeys {
		if fk.Parent.Sharded() {
			write.include(g.reads[fk.Parent])
		}
		if fk.Cascades() || t.Placement != nil && fk.Parent.Placement == nil {
			g.writes[fk.Parent].include(write)
		}
	}
	for _, parent := range t.Inherits {
		if root := t.listedAncestor(); root != nil {
			read.sharded = g.reads[root].sharded
			write.reference = g.writes[root].reference
		} else {
			g.reads[parent].include(read)
			g.writes[parent].include(write)
		}
	}
}

// spread passes effects on until none is new. A node changes once per effect at most.
func (g *graph) spread() {
	queue := slices.Clone(g.all)
	for ; len(queue) > 0; queue = queue[1:] {
		for _, user := range queue[0].users {
			if user.absorb(queue[0]) {
				queue = append(queue, user)
			}
		}
	}
}

// listedAncestor returns the nearest listed table that t is a partition or a child of, or nil.
func (t *Table) listedAncestor() *Table {
	for _, parent := range t.Inherits {
		if parent.Placement != nil {
			return parent
		}
		if root := parent.listedAncestor(); root != nil {
			return root
		}
	}
	return nil
}
