package exec

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/rewrite"
)

// The states of a mention.
const (
	inPlace byte = iota
	moved        // data has taken its place, or that of a query around it
)

// arrangement is how a statement can go on, once some of its tables have been moved.
type arrangement struct {
	// tables is the statement's, with those that were moved no longer sharded.
	tables map[*query.Source]*schema.Table
	// waiting is the mentions whose rows are not on every shard.
	waiting []*mention
	// first says that the statement needs something else that only the first shard has.
	first bool
	// whole is set if the statement can be merged as it is now.
	whole *piece
	// pieces is what can be moved next.
	pieces []*piece
	// hint is the piece that was last found to be the smallest, if it was small.
	hint atomic.Pointer[piece]
	// paged says that the lead's first rows last gave the answer.
	paged atomic.Bool
}

// piece is a table, or a query of which each shard can work out a part.
type piece struct {
	// anchor is the table whose shards are asked. The rows of the other mentions lie with its rows.
	anchor   *mention
	mentions []*mention
	// The rest is set for a query only.
	query   *query.Query
	outline *outline
	// smaller is the pieces in it, for when its results cannot be merged after all.
	smaller []*piece
}

// arranger makes an arrangement.
type arranger struct {
	*run
	*survey
	*arrangement
}

func (g *gathering) arrange() (*arrangement, error) {
	a := &arrangement{tables: maps.Clone(g.Tables)}
	for _, m := range g.mentions {
		if g.states[m.index] == moved {
			everywhere := *m.table
			everywhere.Placement = nil
			a.tables[m.source] = &everywhere
		} else if !m.table.Replicated() {
			a.waiting = append(a.waiting, m)
		}
	}
	x := arranger{g.over(g.top, a.tables), g.survey, a}
	a.first = x.needsFirst(g.text.All())
	if !g.outline.locks {
		a.whole = x.mergeable(g.top)
	}
	a.pieces = x.piecesIn(g.top, a.waiting)
	return a, nil
}

// needsFirst reports whether a span has a view, a temporary table or a function that only the first
// shard can serve.
func (x arranger) needsFirst(span query.Span) bool {
	unknown := func(source *query.Source) bool { return span.Contains(source.Span) && x.bySource[source] == nil }
	return slices.ContainsFunc(x.Tree.Tables, unknown) || x.calls(span, func(f schema.Function) bool { return f.Session || f.Local || f.Pins })
}

// piecesIn returns the largest pieces inside a query, which between them have the given mentions.
func (x arranger) piecesIn(outer *query.Query, mentions []*mention) (pieces []*piece) {
	rest := slices.Clone(mentions)
	for _, q := range x.queries {
		isInside := func(m *mention) bool { return q.Span.Contains(m.source.Span) }
		if q.Span == outer.Span || !outer.Span.Contains(q.Span) || !slices.ContainsFunc(rest, isInside) || !x.shrinks(q) {
			continue
		}
		if p := x.mergeable(q); p != nil {
			p.smaller = x.piecesIn(q, p.mentions)
			pieces, rest = append(pieces, p), slices.DeleteFunc(rest, isInside)
		}
	}
	for _, m := range rest {
		pieces = append(pieces, &piece{anchor: m, mentions: []*mention{m}})
	}
	return pieces
}

// shrinks reports whether q may stand alone, and makes fewer rows than it reads.
func (x arranger) shrinks(q *query.Query) bool {
	p := x.parts[q]
	if p.correlated || p.outline.gather || (!p.outline.grouped && q.Block.Distinct.Empty() && q.Limit.Span.Empty()) {
		return false
	}
	alone := true
	eachQuery(q, func(nested *query.Query) {
		eachSource(nested, func(s *query.Source) {
			alone = alone && (s.CTE == nil || (q.Span.Contains(s.CTE.Query.Span) && s.CTE.Query != q))
		})
	})
	return alone
}

// mergeable returns q as a piece, if the rows of its FROM and WHERE are the union of those that each
// shard finds.
func (x arranger) mergeable(q *query.Query) *piece {
	p := &piece{query: q, outline: x.newOutline(q)}
	repeats := slices.ContainsFunc(x.repeats, func(e rewrite.Edit) bool { return q.Span.Contains(e.Span) })
	if p.outline.gather || repeats || x.needsFirst(q.Span) || x.calls(q.Span, func(f schema.Function) bool { return f.Volatile }) {
		return nil
	}
	for _, m := range x.waiting {
		if !q.Span.Contains(m.source.Span) {
			continue
		}
		if !m.table.Sharded() || (p.outline.grouped && !feedsGroups(q, m.source.Span)) {
			return nil
		}
		p.mentions = append(p.mentions, m)
	}
	for _, anchor := range x.anchors(q) {
		if slices.Contains(p.mentions, anchor) && gathersAll(anchor, p.mentions) {
			p.anchor = anchor
			return p
		}
	}
	return nil
}

// feedsGroups reports whether a span of q is read before its rows are grouped.
func feedsGroups(q *query.Query, span query.Span) bool {
	return q.Block.FromSpan.Contains(span) || q.Block.WhereSpan.Contains(span) || (q.With != nil && q.With.Span.Contains(span))
}

// anchors returns the tables of which each row of q's FROM has exactly one row, or one group.
func (x arranger) anchors(q *query.Query) (found []*mention) {
	for _, l := range x.parts[q].level.scope.leaves {
		nested, _ := inner(l.source)
		switch {
		case l.padded:
		case x.bySource[l.source] != nil:
			found = append(found, x.bySource[l.source])
		case nested != nil && x.uses[l.source.CTE] <= 1 && !nested.Span.Contains(l.source.Span):
			// Servers keep the order of a subquery, and clients rely on that.
			if o := x.newOutline(nested); keepsRows(nested, o) && len(nested.OrderBy) == 0 && nested.Block.Distinct.Empty() && (!o.grouped || o.disjoint) {
				found = append(found, x.anchors(nested)...)
			}
		}
	}
	return found
}

// gathersAll reports whether the rows that matter of all the mentions lie with those of anchor.
func gathersAll(anchor *mention, mentions []*mention) bool {
	reached := map[*mention]bool{anchor: true}
	for grew := true; grew; {
		grew = false
		for _, m := range mentions {
			if !reached[m] && slices.ContainsFunc(m.links, func(l *link) bool { return l.together && reached[l.leader] }) {
				reached[m], grew = true, true
			}
		}
	}
	return len(reached) == len(mentions)
}
