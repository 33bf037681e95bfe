package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// outline is what a statement's shape alone says about how to run it.
type outline struct {
	// refused is what it has that cannot span shards.
	refused, remedy string
	locks           bool
	// countWord is SQL_CALC_FOUND_ROWS.
	countWord query.Span
	// numbered says that a result depends on how many rows came before.
	numbered bool
	// gather says that it cannot be merged; the fields below are then not set.
	gather bool

	scope   *scope
	grouped bool
	// disjoint says that each group lies on one shard, whose result is thus final.
	disjoint bool
	// unordered says that the shards' results can follow one another.
	unordered bool
}

func (r *run) newOutline(q *query.Query) *outline {
	o := &outline{countWord: r.findCountWord(q)}
	eachQuery(q, o.check)
	o.numbered = r.usesAssigned(r.text.All()) || slices.ContainsFunc(r.Tree.Calls, func(call *query.Expr) bool { return call.Name == "rownum" })
	b := q.Block
	o.gather = b == nil || len(b.From) == 0 || b.Rollup || o.numbered || len(q.OrderBy)+len(b.DistinctOn)+len(b.GroupBy) > maxColumns
	if o.gather {
		return o
	}
	o.scope = r.newScope(b.From...)
	o.grouped = len(b.GroupBy) > 0 || (b.Having != nil && !r.rules.LooseGroups)
	for _, e := range resultExprs(q) {
		o.grouped = o.grouped || e.Any(r.isAggregate)
		o.gather = o.gather || e.Any(isWindow) || e.Any(r.mayAggregateOutside)
	}
	keys := plainKeys(b)
	o.disjoint = len(keys) == len(b.GroupBy) && !slices.ContainsFunc(keys, func(e *query.Expr) bool { return !o.scope.has(e) }) &&
		o.scope.pins(keys)
	o.unordered = len(q.OrderBy) == 0 && b.Distinct.Empty() && (!o.grouped || (o.disjoint && !r.rules.SortsGroups))
	return o
}

func (o *outline) counts() bool { return !o.countWord.Empty() }

func (r *run) findCountWord(q *query.Query) query.Span {
	if b := q.FirstBlock(); b != nil && b.FoundRows {
		for i := b.Span.From; i < b.ItemsSpan.From; i++ {
			if r.text.Is(i, "SQL_CALC_FOUND_ROWS") {
				return query.Span{From: i, To: i + 1}
			}
		}
	}
	return query.Span{}
}

func (o *outline) check(q *query.Query) {
	o.locks = o.locks || !q.Locking.Empty()
	switch {
	case !q.Into.Empty():
		o.refused, o.remedy = "SELECT INTO", "Select the rows, and store them with another statement."
	case q.With != nil && slices.ContainsFunc(q.With.CTEs, func(c *query.CTE) bool { return c.Write != nil }):
		o.refused, o.remedy = "a write in WITH", "Run the write as a statement of its own."
	}
}

// plainKeys returns the keys of a block's GROUP BY that are written as a column or as the position
// of one.
func plainKeys(b *query.Block) (keys []*query.Expr) {
	for _, key := range b.GroupBy {
		e := key.Expr
		if n := key.Ordinal; n > 0 && n <= len(b.Items) && !slices.ContainsFunc(b.Items[:n], isStar) {
			e = b.Items[n-1].Expr
		}
		if e != nil && isColumn(e) {
			keys = append(keys, e)
		}
	}
	return keys
}

func isWindow(e *query.Expr) bool { return e.Call != nil && e.Call.Window }

func (r *run) isAggregate(e *query.Expr) bool {
	if e.Kind != query.Function || isWindow(e) {
		return false
	}
	c := e.Call
	return r.Catalog.Functions[e.Name].Aggregate || (c != nil && (c.Star || c.Distinct || c.Ordered || c.Filter != nil))
}

// mayAggregateOutside reports whether e is a subquery with an aggregate that may be over columns
// of an outer block only, and so belong to that block.
func (r *run) mayAggregateOutside(e *query.Expr) (found bool) {
	eachQuery(e.Query, func(q *query.Query) {
		sc := &scope{}
		if q.Block != nil {
			sc = r.newScope(q.Block.From...)
		}
		eachExpr(q, func(call *query.Expr) {
			if r.isAggregate(call) && (call.Any(isColumn) || call.Any(isSubquery)) && !call.Any(sc.has) {
				found = true
			}
		})
	})
	return found
}

// unstable reports whether e may give another value when it is evaluated again.
func (r *run) unstable(e *query.Expr) bool {
	return r.usesAssigned(e.Span) || slices.ContainsFunc(r.Tree.Calls, func(call *query.Expr) bool { return e.Span.Contains(call.Span) && r.varies(call) })
}

// usesAssigned reports whether a span has a variable, in a statement that assigns some.
func (r *run) usesAssigned(span query.Span) bool {
	return slices.ContainsFunc(r.Tree.Variables, func(v *query.Expr) bool { return len(v.Args) > 0 }) &&
		slices.ContainsFunc(r.Tree.Variables, func(v *query.Expr) bool { return span.Contains(v.Span) })
}

// varies reports whether a call's result depends on more than its arguments and the time.
func (r *run) varies(call *query.Expr) bool {
	f := r.Catalog.Function(call)
	return f.Volatile || f.Rows || f.Session || f.Pins || f.Local
}

// calls reports whether a span calls a function that matches. Assigned variables count as one.
func (r *run) calls(span query.Span, match func(schema.Function) bool) bool {
	if r.usesAssigned(span) && match(schema.Function{Session: true, Volatile: true}) {
		return true
	}
	return slices.ContainsFunc(r.Tree.Calls, func(call *query.Expr) bool {
		return span.Contains(call.Span) && match(r.Catalog.Function(call))
	})
}

// divides reports whether a span may hold a quotient.
func (r *run) divides(span query.Span) bool {
	for i := span.From; i < span.To; i++ {
		if r.text.Is(i, "/") || (i > span.From && r.text.Is(i, "avg")) {
			return true
		}
	}
	return false
}
