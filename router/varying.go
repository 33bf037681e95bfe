package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// drawsOnce reports whether a subquery or a source that reads no sharded table has a volatile call.
// One database may use its value for all rows, where each shard would have its own.
func (b *builder) drawsOnce(tree *query.Statement) bool {
	calls := slices.DeleteFunc(slices.Clone(tree.Calls), func(call *query.Expr) bool {
		return !b.Catalog.Functions[call.Name].Volatile || b.isStateful(call) || undoesItself(call) || b.home(call) != nil
	})
	if len(calls) == 0 {
		return false
	}
	draws := func(span query.Span) bool {
		return slices.ContainsFunc(calls, func(call *query.Expr) bool { return span.Contains(call.Span) }) &&
			!slices.ContainsFunc(tree.Tables, func(s *query.Source) bool { return span.Contains(s.Span) && isSpread(b.resolved[s]) })
	}
	parts := query.PartsOf(tree)
	return slices.ContainsFunc(parts.Queries, func(q *query.Query) bool { return q != tree.Query && draws(q.Span) }) ||
		slices.ContainsFunc(parts.Sources, func(s *query.Source) bool { return s.Call != nil && draws(s.Span) })
}

// isSpread reports whether t is a sharded table, or a view of one.
func isSpread(t *schema.Table) bool {
	return t != nil && (t.Sharded() || slices.ContainsFunc(t.Reaches, (*schema.Table).Sharded))
}

// showsClock reports whether a query reads the time for more than to choose its rows.
func (b *builder) showsClock(tree *query.Statement) bool {
	block := tree.Query.Block
	return slices.ContainsFunc(tree.Calls, func(call *query.Expr) bool {
		return b.Catalog.Functions[call.Name].Clock && !call.DependsOnRow() && (block == nil || !block.WhereSpan.Contains(call.Span))
	})
}
