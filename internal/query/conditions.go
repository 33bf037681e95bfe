package query

// WalkConditions calls visit for each expression in a WHERE, ON or HAVING of a query, an UPDATE,
// a DELETE or an INSERT, in subqueries too.
func (s *Statement) WalkConditions(visit func(*Expr)) {
	w := conditionWalker(visit)
	w.query(s.Query)
	if in := s.Insert; in != nil {
		w.query(in.Query)
		w.rows(in.Rows)
		if in.Conflict != nil {
			w.assignments(in.Conflict.Set)
		}
	}
	if c := s.Change; c != nil {
		w.with(c.With)
		w.sources(c.From...)
		w.assignments(c.Set)
		w.condition(c.Where)
		w.orders(c.OrderBy)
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
		w.rows(b.Values)
		w.sources(b.From...)
		w.condition(b.Where)
		w.orders(b.GroupBy)
		w.condition(b.Having)
	}
	w.orders(q.OrderBy)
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
			s.Call.Walk(w.subquery)
			w.sources(s.Left, s.Right)
			w.condition(s.On)
		}
	}
}

func (w conditionWalker) rows(rows []Row) {
	for _, row := range rows {
		for _, cell := range row.Cells {
			cell.Walk(w.subquery)
		}
	}
}

func (w conditionWalker) assignments(set []Assignment) {
	for _, a := range set {
		a.Value.Walk(w.subquery)
	}
}

func (w conditionWalker) orders(orders []Order) {
	for _, o := range orders {
		o.Expr.Walk(w.subquery)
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
