package exec

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/rewrite"
)

// findRepeats returns edits that put a position in the place of each item of GROUP BY, ORDER BY and
// DISTINCT ON that has a subquery and is in the select list too. With data of their own, a server
// would not know the two for one.
func (r *run) findRepeats() (edits []rewrite.Edit) {
	eachQuery(r.top, func(q *query.Query) {
		if q.Block == nil || r.rules.LooseGroups || isRepeated(edits, q.Span) {
			return
		}
		items, keys := q.Block.Items, slices.Clone(q.Block.DistinctOn)
		if star := slices.IndexFunc(items, isStar); star >= 0 {
			items = items[:star]
		}
		for _, o := range slices.Concat(q.Block.GroupBy, q.OrderBy) {
			keys = append(keys, o.Expr)
		}
		for _, key := range keys {
			if !key.Any(isSubquery) {
				continue
			}
			if at := slices.IndexFunc(items, func(item query.Item) bool { return r.same(item.Expr, key) }); at >= 0 {
				edits = append(edits, rewrite.Edit{Span: key.Span, SQL: strconv.Itoa(at + 1)})
			}
		}
	})
	return edits
}

// isRepeated reports whether a span is gone once repeats are edited.
func isRepeated(repeats []rewrite.Edit, span query.Span) bool {
	return slices.ContainsFunc(repeats, func(e rewrite.Edit) bool { return e.Span.Contains(span) })
}

// recallSurvey returns the statement's survey. Which items repeat depends on their constants.
func (r *run) recallSurvey() (*survey, error) {
	repeats, key := r.findRepeats(), memoKey("survey")
	for _, edit := range repeats {
		key = key.number(int(edit.Span.From)).bytes([]byte(edit.SQL))
	}
	return recall(r.Memo, key, func() (*survey, error) { return r.newSurvey(repeats) })
}
