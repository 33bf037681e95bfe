package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/rewrite"
)

// maxListed is the most partitions that a test of the partition column lists, and the most branches
// of an OR that each get one.
const maxListed = 32

// AddPartitions adds a test of the partition column for each table that has one and whose
// partitions the last Bind found, so that the shard can use its primary key. The edits are valid
// until the next Bind.
func (b *Binder) AddPartitions() {
	for _, s := range b.plan.sources {
		found := &b.sets[s.index]
		if n := len(found.partitions); len(s.tests) == 0 || n == 0 || n > maxListed || found.by.direct {
			continue
		}
		start := len(b.listed)
		for _, id := range found.partitions {
			b.listed = append(b.listed, int64(id))
		}
		for _, test := range s.tests {
			b.Stmt.Require(test, b.listed[start:])
		}
	}
}

// prepareTests finds the places for tests of a source's partition column, in a WHERE that starts
// at a token.
func (b *builder) prepareTests(s *source, sc *scope, where *query.Expr, keyword int32) {
	c := s.table.Placement.Column
	if c == nil || !takesConjunct(where) || s.nullable || sc.hidden || len(s.mention.Columns) > 0 || sc.sharesLabel(s) {
		return
	}
	if slices.ContainsFunc(b.titled, func(item query.Item) bool { return item.Span.Contains(where.Span) }) {
		return
	}
	keywords := []int32{keyword}
	if len(sc.sources) == 1 && where.Kind == query.Or && len(where.Args) <= maxListed {
		keywords = b.appendOrs(keywords, where)
	}
	for _, at := range keywords {
		s.tests = append(s.tests, rewrite.NewPartitionTest(b.text, at, s.mention.Label(), c))
	}
}

// takesConjunct reports whether "x AND" may go before a condition, where x holds for all rows that
// matter. Before an OR it binds to the first branch only, which is as right.
func takesConjunct(where *query.Expr) bool {
	return where != nil && slices.Contains([]query.ExprKind{
		query.And, query.Or, query.Equal, query.Same, query.In, query.EqualAny, query.IsNull,
	}, where.Kind)
}

// appendOrs appends the keywords between the branches of an OR. The shard can use its primary key
// only if each branch tests the partition column.
func (b *builder) appendOrs(dst []int32, or *query.Expr) []int32 {
	for _, branch := range or.Args[:len(or.Args)-1] {
		at := branch.Span.To
		for b.text.Is(at, ")") {
			at++
		}
		if b.text.Is(at, "OR") {
			dst = append(dst, at)
		}
	}
	return dst
}

// sharesLabel reports whether another source goes by the name of s, as one of another schema may.
func (sc *scope) sharesLabel(s *source) bool {
	return slices.ContainsFunc(sc.sources, func(other *source) bool { return other != s && other.mention.Label() == s.mention.Label() })
}
