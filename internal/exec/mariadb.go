package exec

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// withGroupsKept returns the statement for a prepared LIMIT 0. MariaDB drops a subquery's GROUP BY
// that has no HAVING, and then crashes at a subquery in it that names one of the keys.
func (r *run) withGroupsKept() *rewrite.Statement {
	if !r.text.Syntax.MariaDB {
		return r.stmt
	}
	kept := *r.stmt
	kept.Edits = slices.Clone(kept.Edits)
	var changed []query.Span
	eachQuery(r.top, func(q *query.Query) {
		if b := q.Block; q != r.top && b != nil && len(b.GroupBy) > 0 && b.Having == nil &&
			slices.ContainsFunc(b.Items, func(item query.Item) bool { return item.Expr.Any(isSubquery) }) {
			kept.Replace(query.Span{From: b.GroupSpan.To, To: b.GroupSpan.To}, "HAVING TRUE")
			changed = append(changed, q.Span)
		}
	})
	for _, item := range router.Titled(r.Tree) {
		if r.top.Span.Contains(item.Span) && slices.ContainsFunc(changed, item.Span.Contains) {
			kept.KeepTitle(item.Span)
		}
	}
	return &kept
}

// avoidFaults rewords what MariaDB answers rightly over indexed tables, but not over moved rows.
func (g *gathering) avoidFaults(placed *rewrite.Statement) {
	if g.text.Syntax.MariaDB {
		parts := query.PartsOf(g.Tree)
		g.separateWindows(placed, parts)
		g.wrapSought(placed, parts)
	}
}

// wrapSought puts a function around an aggregate that is sought in a subquery, unless that renames a column.
// Where the groups are in a temporary table, the server seeks a bare min, max or bit_or with no value.
func (g *gathering) wrapSought(placed *rewrite.Statement, parts *query.Parts) {
	wrap := func(e *query.Expr) bool {
		if len(e.Args) == 2 && isSubquery(e.Args[1]) && e.Args[1].Name == "rows" && g.isAggregate(e.Args[0]) {
			call := e.Args[0].Span
			name := query.Span{From: call.From, To: call.From + 2}
			placed.Replace(name, "COALESCE("+string(g.text.Bytes(name)))
			placed.Replace(query.Span{From: call.To - 1, To: call.To}, "))")
		}
		return true
	}
	for _, q := range parts.Queries {
		if q.Block == nil {
			continue
		}
		for _, item := range q.Block.Items {
			if item.Alias != "" || q == g.Tree.Query {
				item.Expr.Walk(wrap)
			}
		}
		q.Block.Having.Walk(wrap)
		for _, o := range q.OrderBy {
			o.Expr.Walk(wrap)
		}
	}
}

// separateWindows gives each window a first partition key of its own, which is the same for all rows.
//
// MariaDB shares one sort among windows. Of three, where the keys of one begin those of both others,
// it can sort only for one. Rows that came in the other's order on one database need not once they are moved.
func (g *gathering) separateWindows(placed *rewrite.Statement, parts *query.Parts) {
	calls := 0
	var keys []*query.Expr
	for _, e := range parts.Exprs {
		if isWindow(e) {
			keys, calls = append(keys, e.Call.Extra...), calls+1
		}
	}
	if calls < 3 {
		return
	}
	for _, e := range parts.Exprs { // CONCAT loses a first string that an earlier sort has left
		if e.Kind == query.Function && e.Name == "concat" && len(e.Args) > 1 && e.Args[0].Any(isWindow) {
			placed.Replace(query.Span{From: e.Span.From, To: e.Span.From + 2}, "CONCAT('',")
		}
	}
	for _, q := range parts.Queries {
		if q.Block != nil {
			keys = append(keys, q.Block.Windows...)
		}
	}
	lent := map[*query.Query]*query.Expr{} // to windows whose keys are constant
	for _, key := range keys {
		q := innermost(parts.Queries, key.Span)
		lent[q] = cmp.Or(lent[q], g.varying(key))
	}
	done := map[int32]bool{}
	for _, key := range keys {
		start, ok := g.windowStart(key)
		e := cmp.Or(g.varying(key), lent[innermost(parts.Queries, key.Span)])
		if !ok || e == nil || done[start] {
			continue
		}
		done[start] = true
		placed.Substitute(query.Span{From: start, To: start + 2}, func(b *rewrite.Builder) {
			b.SQL("PARTITION BY (").Copy(e.Span).SQL(" <=> NULL) < 2")
			if g.text.Is(start, "ORDER") {
				b.SQL(" ORDER BY")
			} else {
				b.SQL(",")
			}
		})
	}
}

// varying returns the first column or aggregate in a key, or nil.
func (g *gathering) varying(key *query.Expr) (found *query.Expr) {
	key.Any(func(e *query.Expr) bool {
		if e.Kind == query.Column || g.isAggregate(e) {
			found = e
		}
		return found != nil
	})
	return found
}

// innermost returns the query that a span is directly in, of a list in which each is before what it holds.
func innermost(queries []*query.Query, span query.Span) *query.Query {
	for _, q := range slices.Backward(queries) {
		if q.Span.Contains(span) {
			return q
		}
	}
	return nil
}

// windowStart returns the PARTITION or ORDER with which the window of a key starts, if it does.
func (g *gathering) windowStart(key *query.Expr) (int32, bool) {
	for i, depth := key.Span.From-1, 0; i > 0; i-- {
		switch {
		case g.text.Is(i, ")"):
			depth++
		case !g.text.Is(i, "("):
		case depth > 0:
			depth--
		case g.text.Is(i-1, "OVER"), g.text.Is(i-1, "AS"):
			return i + 1, g.text.Is(i+1, "PARTITION") || g.text.Is(i+1, "ORDER")
		}
	}
	return 0, false
}
