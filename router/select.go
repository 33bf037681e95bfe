package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

func (b *builder) planSelect() {
	q := b.Tree.Query
	top, operands := b.analyse(q, nil)
	drawsOnce := b.drawsOnce(b.Tree)
	b.ReadsClock = b.ReadsClock || slices.ContainsFunc(b.Tree.Calls, b.isClock)
	if b.settle(); top == nil && !drawsOnce {
		b.enclose(q, b.combine(q, operands))
	}
	if top != nil && !b.aggregates && q.Block.Having == nil && !q.Block.Rollup {
		top.witness()
	}
	if !q.Into.Empty() {
		b.planInto(q)
	}
	if top != nil && !b.First && !b.assigns && !drawsOnce {
		b.anchor = b.findAnchor(top.sources)
	}
	// A subquery on a group would see the rows of one of its shards.
	if b.anchor != nil && (top.aggregated || len(q.Block.GroupBy) > 0 || q.Block.Having != nil) && top.reads < len(b.sources) {
		b.anchor = nil
	}
	if b.anchor == nil && len(b.sources) > 0 {
		b.apart = b.obstacle(top)
	}
	b.Short = b.isPoint() && !b.Composite && !b.Locks && q.With == nil && q.Into.Empty() && q.Block != nil && !q.Block.FoundRows
	b.Few = top != nil && len(top.sources) == 1 && b.isAlone() && b.sources[0].listed && b.isListing(q)
	if b.Locks && len(b.sources) == 0 {
		b.First = true // every writer of a reference table locks there first
	}
}

// isPoint reports whether the statement touches one row of one table, by a unique key.
func (b *builder) isPoint() bool { return b.isAlone() && b.sources[0].unique }

// isAlone reports whether the statement needs one sharded table and nothing of its session.
func (b *builder) isAlone() bool {
	return len(b.Tree.Tables) == 1 && len(b.sources) == 1 && !b.special && !b.sources[0].table.RowSecurity
}

// isListing reports whether a query makes one row of each that passes its WHERE, in any order.
func (b *builder) isListing(q *query.Query) bool {
	block := q.Block
	return b.anchor != nil && q.With == nil && q.Into.Empty() && block.WhereSpan.To == q.Span.To && block.Distinct.Empty() && !block.FoundRows &&
		!b.aggregates && !b.Varies && !slices.ContainsFunc(b.Tree.Calls, func(call *query.Expr) bool { return call.Call != nil })
}

// findAnchor returns a source among candidates whose rows each make their own part of the result,
// on their own shard. The followers must be up to date.
func (b *builder) findAnchor(candidates []*source) *source {
	for _, s := range candidates {
		if s.covers(b.sources) {
			return s
		}
	}
	return nil
}
