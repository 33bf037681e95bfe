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
	var spread starts
	for _, mention := range tree.Tables {
		if isSpread(b.resolved[mention]) {
			spread = append(spread, mention.Span.From)
		}
	}
	slices.Sort(spread)
	volatile := startsOf(calls)
	draws := func(span query.Span) bool { return volatile.anyIn(span) && !spread.anyIn(span) }
	parts := query.PartsOf(tree)
	return slices.ContainsFunc(parts.Queries, func(q *query.Query) bool { return q != tree.Query && draws(q.Span) }) ||
		slices.ContainsFunc(parts.Sources, func(s *query.Source) bool { return s.Call != nil && draws(s.Span) })
}

// starts is the first tokens of some parts of a statement, in order.
type starts []int32

func startsOf(exprs []*query.Expr) (all starts) {
	for _, e := range exprs {
		all = append(all, e.Span.From)
	}
	slices.Sort(all)
	return all
}

// anyIn reports whether one of the parts starts within a span.
func (s starts) anyIn(span query.Span) bool {
	at, _ := slices.BinarySearch(s, span.From)
	return at < len(s) && s[at] < span.To
}

// isSpread reports whether t is a sharded table, or a view of one.
func isSpread(t *schema.Table) bool {
	return t != nil && (t.Sharded() || slices.ContainsFunc(t.Reaches, (*schema.Table).Sharded))
}

func (b *builder) isClock(call *query.Expr) bool {
	return b.Catalog.Functions[call.Name].Clock && !call.DependsOnRow()
}

// findClocks notes the views that read the time, themselves or through other views.
func (b *builder) findClocks() {
	if !b.Tree.Kind.IsDML() {
		return
	}
	for _, mention := range b.Tree.Tables {
		view, reads := b.Tables[mention], false
		for _, d := range b.definitions(view, nil) {
			reads = reads || slices.ContainsFunc(d.Tree.Calls, b.isClock)
		}
		b.ReadsClock = b.ReadsClock || reads
		if reads && !b.isTarget(mention) {
			b.Clocked = b.unfold(b.Clocked, mention, view, false)
		}
	}
}

// definitions appends that of t, if it is a view, and those of the views under it.
func (b *builder) definitions(t *schema.Table, found []*schema.Definition) []*schema.Definition {
	if t == nil || t.Definition == nil || slices.Contains(found, t.Definition) {
		return found
	}
	found = append(found, t.Definition)
	for _, mention := range t.Definition.Tree.Tables {
		found = b.definitions(b.Catalog.Under(mention), found)
	}
	return found
}

// isTarget reports whether a mention is what the statement writes, or a write in its WITH.
func (b *builder) isTarget(mention *query.Source) bool {
	return slices.ContainsFunc(append(query.PartsOf(b.Tree).Writes, b.Tree), func(s *query.Statement) bool {
		return len(s.From()) > 0 && s.From()[0] == mention
	})
}
