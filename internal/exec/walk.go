package exec

import "github.com/shardway/shardway/internal/query"

// eachQuery calls visit for q and for every query in it.
func eachQuery(q *query.Query, visit func(*query.Query)) {
	if q == nil {
		return
	}
	visit(q)
	if q.With != nil {
		for _, cte := range q.With.CTEs {
			eachQuery(cte.Query, visit)
		}
	}
	for _, operand := range q.Operands {
		eachQuery(operand, visit)
	}
	eachSource(q, func(s *query.Source) { eachQuery(s.Query, visit) })
	eachExpr(q, func(e *query.Expr) { eachQuery(e.Query, visit) })
}

// eachSource calls visit for the joins and other sources in q's own FROM.
func eachSource(q *query.Query, visit func(*query.Source)) {
	var walk func(s *query.Source)
	walk = func(s *query.Source) {
		if visit(s); s.Kind == query.JoinSource {
			walk(s.Left)
			walk(s.Right)
		}
	}
	if q.Block != nil {
		for _, s := range q.Block.From {
			walk(s)
		}
	}
}

// eachExpr calls visit for every expression of q outside its subqueries.
func eachExpr(q *query.Query, visit func(*query.Expr)) {
	roots := ownExprs(q)
	eachSource(q, func(s *query.Source) { roots = append(roots, s.On, s.Call) })
	for _, root := range roots {
		root.Walk(func(e *query.Expr) bool {
			visit(e)
			return true
		})
	}
}

// ownExprs returns the expressions of q outside its FROM. Some may be nil.
func ownExprs(q *query.Query) []*query.Expr {
	roots := append(resultExprs(q), q.Limit.Count, q.Limit.Offset)
	if b := q.Block; b != nil {
		roots = append(append(roots, b.Where), b.Windows...)
		for _, key := range b.GroupBy {
			roots = append(roots, key.Expr)
		}
		for _, row := range b.Values {
			roots = append(roots, row.Cells...)
		}
	}
	return roots
}

// resultExprs returns the expressions of q that are worked out after grouping. Some may be nil.
func resultExprs(q *query.Query) (exprs []*query.Expr) {
	if b := q.Block; b != nil {
		for _, item := range b.Items {
			exprs = append(exprs, item.Expr)
		}
		exprs = append(append(exprs, b.Having), b.DistinctOn...)
	}
	for _, order := range q.OrderBy {
		exprs = append(exprs, order.Expr)
	}
	return exprs
}

func isSubquery(e *query.Expr) bool { return e.Query != nil }

func isColumn(e *query.Expr) bool { return e.Kind == query.Column }

func isStar(item query.Item) bool { return item.Expr.Kind == query.Star }

// isTableCommand reports whether b is "TABLE t".
func isTableCommand(b *query.Block) bool {
	return b != nil && len(b.Items) == 1 && b.Items[0].Span.Empty()
}
