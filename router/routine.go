package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// routineRemedy is for a call of code that would see one shard's rows.
const routineRemedy = `Send its statements from the application, or list it under "within_partition" if it keeps to one partition.`

// home returns the table whose key the first arguments of a listed routine are, or nil.
func (b *builder) home(call *query.Expr) *schema.Table {
	if within := b.Catalog.Functions[call.Name].Within; within != (schema.Name{}) {
		return b.Catalog.Tables[within]
	}
	return nil
}

// routine makes a call of a listed routine a source: the rows of its table that have its key.
func (b *builder) routine(call *query.Expr, t *schema.Table, sc *scope) {
	s := b.newSource(&query.Source{Span: call.Span, Alias: call.Name + "()"})
	s.table, s.index = t, len(b.sources)
	b.sources, b.routines = append(b.sources, s), append(b.routines, s)
	b.hold(t)
	for i, c := range t.Locators()[0].Columns {
		if i >= len(call.Args) {
			break
		}
		arg := call.Args[i]
		// An argument that is given by name may be any parameter.
		if b.text.IsAny(arg.Span.From-1, "=>", ":=") || b.text.IsAny(arg.Span.From+1, "=>", ":=") {
			break
		}
		if r, ok := b.resolve(arg, sc); ok {
			lead(r, reference{s, c})
		} else if b.isConstant(arg) {
			s.filters = append(s.filters, filter{columns: []*schema.Column{c}, tuples: [][]operand{{{expr: arg}}}})
		}
	}
}

// checkRoutines refuses calls of listed routines that are not sure to run where the router says.
func (b *builder) checkRoutines() {
	for _, call := range b.Tree.Calls {
		if b.home(call) == nil {
			continue
		}
		planned := slices.ContainsFunc(b.routines, func(s *source) bool { return s.mention.Span == call.Span })
		withRow := b.Tree.Change != nil && b.anchor != nil && !b.Rekeys && !b.Guarded
		if !planned || b.Tree.Kind != query.Call && b.Tree.Kind != query.Select && !withRow {
			b.Refusal = b.Misplaced(call.Name + "()")
		}
	}
}

// CallsRoutine reports whether the statement calls a listed routine, and so must run whole on the
// shards of its route.
func (p *Plan) CallsRoutine() bool { return len(p.routines) > 0 }

// Misplaced returns the refusal for a listed routine that cannot run in its partition. Without a
// name it is about the first that the statement calls.
func (p *Plan) Misplaced(name string) error {
	if name == "" {
		name = p.routines[0].mention.Alias
	}
	return sqlerr.Refuse("Call it with a constant key in a statement of its own, or with the key columns of the rows that the statement reads.",
		"%s must run in the partition of its first arguments, which this statement does not allow", name)
}

// checkRoute refuses a route on which a listed routine would see another partition than its own.
func (b *Binder) checkRoute() error {
	p, reach := b.plan, b.route.Reach
	for _, s := range p.routines {
		// The routine's parameter may take a constant that no key can equal, and round it.
		lost := len(s.filters) > 0 && len(b.sets[s.index].partitions) == 0
		if lost || reach == Apart || reach == Union && p.Writes && p.Tree.Change == nil {
			return p.Misplaced(s.mention.Alias)
		}
	}
	return nil
}

// planCall plans the CALL of a listed procedure, and reports false for any other code.
func (b *builder) planCall() bool {
	calls := b.Tree.Calls
	at := slices.IndexFunc(calls, func(call *query.Expr) bool { return call.Span.From == 1 && b.home(call) != nil })
	if b.Tree.Verb != "CALL" || at < 0 {
		return false
	}
	b.Writes = true
	b.subqueries(calls[at], &scope{})
	if len(b.Tree.Variables) > 0 {
		b.refuse("Pass constants or parameters, and return results as rows.", "a listed procedure cannot be given variables of the session")
	}
	return true
}

// findImplied notes the application's code that operators and types run.
func (b *builder) findImplied() {
	for i := b.Tree.Span.From; b.Catalog.Implies && i < b.Tree.Span.To; i++ {
		if b.text.Kind(i) == query.SymbolToken || b.text.IsAny(i-1, "::", "AS", ".") || b.text.Kind(i+1) == query.StringToken {
			b.imply(schema.ImpliedName(b.text, i))
		}
	}
}

// imply notes a call that the statement makes without spelling it out.
func (b *builder) imply(name string) {
	f := b.Catalog.Functions[name]
	b.noteCall(name)
	b.First = b.First || f.Session || f.Local || f.Pins
}

// findField notes PostgreSQL's t.f, which is f(t) where t has no such column.
func (b *builder) findField(e *query.Expr, sc *scope) {
	if b.mysql || e.Table == "" || b.Catalog.Functions[e.Name] == (schema.Function{}) {
		return
	}
	for ; sc != nil; sc = sc.outer {
		if found, ends := sc.lookUp(e); ends {
			if found.source != nil && found.column == nil && !found.source.unknown && b.Catalog.HasRoutine(e.Name) {
				b.imply(e.Name)
			}
			return
		}
	}
}
