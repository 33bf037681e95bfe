package query

// WalkConditions calls visit for each expression in a WHERE, ON or HAVING of a query, an UPDATE,
// a DELETE or an INSERT's query, at any depth.
func (s *Statement) WalkConditions(visit func(*Expr)) {
	w := conditionWalker(visit)
	w.query(s.Query)
	if s.Insert != nil {
		w.query(s.Insert.Query)
	}
	if s.Change != nil {
		w.with(s.Change.With)
		w.sources(s.Change.From...)
		w.condition(s.Change.Where)
	}
}

type conditionWalker func(*Expr)

func (w conditionWalker) query(q *Query) {
	if q == nil {
		return
	}
	w.with(q.With)
	for _, operand := range q.Operands {
		w.query(operand)
	}
	if b := q.Block; b != nil {
		for _, item := range b.Items {
			item.Expr.Walk(w.subquery)
		}
		w.sources(b.From...)
		w.condition(b.Where)
		w.condition(b.Having)
	}
}

func (w conditionWalker) with(with *With) {
	if with != nil {
		for _, cte := range with.CTEs {
			w.query(cte.Query)
		}
	}
}

func (w conditionWalker) sources(sources ...*Source) {
	for _, s := range sources {
		if s != nil {
			w.query(s.Query)
			w.sources(s.Left, s.Right)
			w.condition(s.On)
		}
	}
}

func (w conditionWalker) condition(condition *Expr) {
	condition.Walk(func(e *Expr) bool {
		w(e)
		return w.subquery(e)
	})
}

func (w conditionWalker) subquery(e *Expr) bool {
	w.query(e.Query)
	return true
}
