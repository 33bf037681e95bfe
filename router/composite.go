package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// Composition says how a statement is taken apart that no shard can run as it is.
type Composition struct {
	// Composite says that it must be, whatever its constants. Chained says that it has writes in its WITH.
	Composite, Chained bool
	// Stores says that it creates a table, to be filled by an INSERT of its query's rows.
	Stores bool
	// Targets is the mentions of the tables that a write changes.
	Targets []*query.Source
}

func (b *builder) planMerge() {
	m := b.Tree.Merge
	b.Writes, b.Targets = true, []*query.Source{m.Target}
	b.with(m.With, nil)
	if t := b.Tables[m.Target]; b.checkWritable(t) {
		b.guard(t, isGuarded(t))
	}
	b.Composite = b.Composite || len(b.Listed) > 0 || b.Guarded || b.readsSharded()
}

// planChain plans a write inside WITH. Each then gets a plan of its own, when it is its turn.
func (b *builder) planChain() {
	b.Writes = true
	if len(b.Listed) > 0 || slices.ContainsFunc(b.Held, isGuarded) {
		b.Composite, b.Chained = true, true
	}
}

// readsSharded reports whether the statement mentions a sharded table, or a view of one.
func (b *builder) readsSharded() bool { return slices.ContainsFunc(b.Held, isSpread) }

// planVariables plans a SET or a SELECT ... INTO, whose values may come from sharded tables.
func (b *builder) planVariables() { b.Composite = !b.assigns && b.readsSharded() }

func (b *builder) planInto(q *query.Query) {
	switch {
	case !b.mysql:
		b.Stores = true
	case b.text.Tokens[q.Into.From+1].Kind == query.VariableToken:
		b.planVariables()
	default:
		b.refuse("Read the rows in the application.", "SELECT INTO a file is not supported")
	}
	b.assigns = true
}

// planDefine plans a CREATE TABLE ... AS, which each shard would fill with what it has, or whose query
// changes the session.
func (b *builder) planDefine() {
	d := b.Tree.DDL
	spread := func(t *schema.Table) bool { return t.Absent || t.Placement != nil || len(t.Reaches) > 0 }
	b.Stores = d.Action == "CREATE" && d.Object == "TABLE" && d.Query != nil && !d.StoresNothing(b.text) &&
		(slices.ContainsFunc(b.Held, spread) || b.assigns || b.Pins || slices.ContainsFunc(b.Tree.Calls, b.SetsSetting))
}
