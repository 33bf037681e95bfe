// Package router decides which shards a statement goes to.
//
// It may know a statement's tree, its constants and the catalog. It may not know about wire
// protocols or connections, and it does no I/O: what only a shard can tell, it asks of an Oracle.
//
// Build a Plan once for each shape of statement, and bind it with a Binder for each execution. A
// Plan never changes after it is built, so goroutines may share it. Shards are left out only by
// proof: what the router does not understand widens the route or is refused.
package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Context is what a plan depends on, besides the statement.
type Context struct {
	Catalog    *schema.Catalog
	Database   string // the logical name
	SearchPath []string
	// Temporary reports whether the session has a temporary table of that name. It may be nil.
	Temporary func(name string) bool
}

// Plan is what can be known of a statement before its constants are.
type Plan struct {
	Tree    *query.Statement
	Catalog *schema.Catalog
	// Refusal, if set, is why the statement cannot run.
	Refusal error
	// Trespass, if set, is why no client may send it: it names shardway's own state or another database.
	Trespass error
	// Tables resolves the statement's mentions of tables. A view that can be read like a listed table
	// has a Placement here. Listed is the listed tables, those under views too, each once.
	Tables map[*query.Source]*schema.Table
	Listed []*schema.Table
	// Held is the tables that must not change while it runs: its own, and those that kept keys tie to them.
	Held []*schema.Table
	// Absent is a listed table that the statement names but that does not exist.
	Absent *schema.Table
	// Databases is the tokens that name the logical database.
	Databases []int32

	// Target is the table that the statement writes, if that is listed or Guarded. Written is its
	// mention in an UPDATE or DELETE.
	Target  *schema.Table
	Written *query.Source
	// Guarded says that the write can matter to a foreign key that shardway enforces.
	Guarded bool
	Composition
	Effects
	// Point says that an UPDATE or DELETE names one row of a sharded table by a unique key.
	Point bool
	// First says that the statement needs something that only the first shard has.
	First bool
	// Writes says that it may change data; Locks, that it takes row locks.
	Writes, Locks bool
	// Pins says that it leaves state on its connection.
	Pins bool
	// Sets says that it runs stored code which may change settings or variables.
	Sets bool
	// Once says that a shard must prepare it anew for each execution.
	Once bool
	// Uncached says that a query for a write's rows must run without MariaDB's subquery cache.
	Uncached bool
	// Varies says that two runs on equal data can differ.
	Varies bool
	// ReadsClock says that a query, or a view in it, reads the time.
	ReadsClock bool
	// Clocked, if set, unfolds the views that do.
	Clocked *Unfolding
	// Stateful is the calls and variables whose value the proxy holds, not a shard.
	Stateful []*query.Expr
	// Unnamed is the result columns that hold one of those and take their name from their text.
	Unnamed []query.Item
	// Naming is the calls that give their name to a result column.
	Naming []*query.Expr
	// SetsID says that it calls LAST_INSERT_ID with an argument.
	SetsID bool
	// Short says that the statement reads or writes one row by key and nothing else, so that it
	// may share a connection and a transaction with other clients' statements.
	Short bool
	// Few says that a SELECT lists rows by their keys and does nothing else, so that it may share
	// connections too, and that its result is its shards' results end to end.
	Few bool
	// Rekeys says that an UPDATE goes row by row: it assigns a column that places or identifies its
	// rows, or a value that IsDetached.
	Rekeys bool

	// Unfolding is set if it writes through a view, or reads one that no shard has its own part of.
	Unfolding *Unfolding

	mysql    bool
	sources  []*source
	apart    string    // why a query has no anchor
	routines []*source // the calls of listed routines
	parts    []*source // the views of which each shard has its part
	anchor   *source   // if set, the result is the union of the results on its shards
	// runsOnce marks the calls that findSingleDraws found.
	runsOnce map[*query.Expr]bool
}

// Sharded reports whether the statement reads or changes existing rows of a sharded table.
func (p *Plan) Sharded() bool { return len(p.sources) > 0 }

// Build plans a statement.
func Build(ctx Context, text *query.Text, tree *query.Statement) *Plan {
	p := &Plan{Tree: tree, Catalog: ctx.Catalog, Tables: map[*query.Source]*schema.Table{}, mysql: text.Syntax.MySQL}
	b := builder{
		Plan: p, ctx: ctx, text: text,
		resolved: map[*query.Source]*schema.Table{}, uses: map[*query.CTE][]*source{}, unbounded: map[*query.CTE]bool{},
	}
	p.Trespass = b.trespass()
	b.findDatabases()
	b.findTables()
	b.findCalls()
	b.findImplied()
	if b.mysql {
		b.titled = Titled(tree)
	}
	if mention := b.writtenView(); mention != nil {
		b.planThrough(mention)
		return p
	}
	b.findClocks()
	switch tree.Kind {
	case query.Select:
		b.planSelect()
	case query.Insert:
		b.planInsert()
	case query.Update, query.Delete:
		b.planChange()
	case query.Copy:
		b.planCopy()
	case query.Merge:
		b.planMerge()
	case query.Set:
		b.planVariables()
	case query.Define:
		b.planDefine()
	case query.Other, query.Call:
		if !b.planCall() {
			b.planOpaque()
		}
	}
	if tree.Kind != query.Select {
		b.settle()
	}
	b.checkRoutines()
	b.checkAssigned()
	b.checkNumbered()
	b.checkHints()
	b.checkValuesStatement()
	b.findEffects()
	p.Once, p.Uncached = b.spoilsItself(), b.changesBySubquery()
	return p
}

type builder struct {
	*Plan
	ctx  Context
	text *query.Text
	// assigns says that the statement assigns variables, which are then no constants.
	assigns bool
	// special says that it calls a function that makes it unfit to share a connection.
	special bool
	// aggregates says that it calls an aggregate, which can make a row out of none.
	aggregates bool
	// showsOrder says that one of its calls dependsOnOrder.
	showsOrder bool
	// assigned is what Assigns returns, titled what Titled does on MySQL, and stateful where Stateful starts.
	assigned []string
	titled   []query.Item
	stateful starts

	// resolved holds the tables of all mentions, those in views too.
	resolved map[*query.Source]*schema.Table
	all      []*source
	// needsFirst says of each view that is open whether it needs the first shard.
	needsFirst map[*schema.Table]bool
	// uses holds the sharded sources of each CTE's first use. unbounded marks the CTEs that were
	// analysed once for all uses.
	uses      map[*query.CTE][]*source
	unbounded map[*query.CTE]bool
	inlined   int
	depth     int // of subqueries whose rows are read
	// seesColumn, if set, is given each column and star in the statement's own text.
	seesColumn func(*query.Expr, *scope)
	// inView says that text is a view's. again says that it must not be edited.
	inView, again bool
}

func (b *builder) refuse(remedy, format string, args ...any) {
	if b.Refusal == nil {
		b.Refusal = sqlerr.Refuse(remedy, format, args...)
	}
}

// findDatabases notes where a statement names the logical database.
func (b *builder) findDatabases() {
	for _, token := range b.Tree.Databases {
		// On PostgreSQL a schema comes next, which the tree lists too.
		if _, beforeSchema := slices.BinarySearch(b.Tree.Databases, token+2); (b.mysql || beforeSchema) && b.text.Name(token) == b.ctx.Database {
			b.Databases = append(b.Databases, token)
		}
	}
}

func (b *builder) table(name query.Name) *schema.Table {
	if b.mysql && name.Schema == b.ctx.Database {
		name.Schema = ""
	}
	if name.Schema == "" && b.ctx.Temporary != nil && b.ctx.Temporary(name.Name) {
		return nil
	}
	return b.Catalog.Find(schema.Name{Schema: name.Schema, Name: name.Name}, b.ctx.SearchPath)
}

func (b *builder) findTables() {
	for _, mention := range b.Tree.Tables {
		t := b.table(mention.Table)
		if b.findTable(mention, t); t != nil {
			b.Tables[mention] = t
		}
	}
}

// findTable notes a mention of t, which is nil if the catalog lacks it.
func (b *builder) findTable(mention *query.Source, t *schema.Table) {
	if t == nil {
		b.First, b.special = true, true
		return
	}
	b.resolved[mention] = t
	b.runsCode(t.ReadPins)
	if b.hold(t); b.opens(t) {
		b.open(t)
		return
	}
	b.checkReadable(t)
	switch {
	case t.Absent:
		b.Absent = t
	case t.Placement == nil:
		b.First = true
		return
	}
	if !slices.Contains(b.Listed, t) {
		b.Listed = append(b.Listed, t)
	}
}

func (b *builder) hold(tables ...*schema.Table) {
	for _, t := range tables {
		if !slices.Contains(b.Held, t) {
			b.Held = append(b.Held, t)
		}
	}
}

// runsCode notes stored code that sets state, if there is any.
func (b *builder) runsCode(sets bool) { b.Pins, b.Sets = b.Pins || sets, b.Sets || sets }

// noteCall notes what calling a function does to the statement, wherever it is called.
func (b *builder) noteCall(name string) {
	f := b.Catalog.Functions[name]
	if f.Unsafe != "" {
		b.refuse(routineRemedy, "%s", f.Unsafe)
	}
	b.special = b.special || f.Volatile || f.Session || f.Local || f.Rows || name == "current_setting"
	// MariaDB keeps a sequence's last value on the connection.
	b.Pins = b.Pins || f.Pins || b.mysql && (name == "nextval" || name == "lastval")
	b.runsCode(f.Pins && b.Catalog.HasRoutine(name))
	b.Writes = b.Writes || f.Local || f.Session && f.Volatile && !b.mysql
	b.Varies = b.Varies || f.Volatile || f.Clock
}

func (b *builder) findCalls() {
	b.findSingleDraws()
	b.showsOrder = slices.ContainsFunc(b.Tree.Calls, b.dependsOnOrder)
	for _, call := range b.Tree.Calls {
		if undoesItself(call) {
			continue
		}
		if b.isStateful(call) {
			b.Stateful, b.special = append(b.Stateful, call), true
			continue
		}
		if f := b.Catalog.Functions[call.Name]; b.home(call) != nil {
			b.special, b.Varies, b.Writes = true, true, b.Writes || f.Changes
			continue
		}
		b.noteCall(call.Name)
		b.SetsID = b.SetsID || b.setsID(call)
		b.First = b.First || b.NeedsFirst(call)
		b.aggregates = b.aggregates || b.Catalog.Functions[call.Name].Aggregate
	}
	for _, variable := range b.Tree.Variables {
		b.special = true
		b.assigns = b.assigns || len(variable.Args) > 0
		if b.isStateful(variable) {
			b.Stateful = append(b.Stateful, variable)
		}
	}
	b.assigned, b.stateful = b.Assigns(), startsOf(b.Stateful)
}

// Assigns returns the user variables that a MySQL statement sets.
func (p *Plan) Assigns() (names []string) {
	var into query.Span
	if p.Tree.Query != nil {
		into = p.Tree.Query.Into
	}
	for _, variable := range p.Tree.Variables {
		if len(variable.Args) > 0 || into.Contains(variable.Span) {
			names = append(names, variable.Name)
		}
	}
	return names
}
