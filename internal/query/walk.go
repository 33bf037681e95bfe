package query

// Walk calls visit for e and, while visit returns true, for the expressions in it. It does not
// enter subqueries. e may be nil.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
	if e.Call != nil {
		e.Call.Filter.Walk(visit)
		for _, extra := range e.Call.Extra {
			extra.Walk(visit)
		}
	}
}

// Any reports whether match holds for e or an expression in it, outside subqueries.
func (e *Expr) Any(match func(*Expr) bool) (found bool) {
	e.Walk(func(x *Expr) bool {
		found = found || match(x)
		return !found
	})
	return found
}

// DependsOnRow reports whether e holds a column or a subquery.
func (e *Expr) DependsOnRow() bool {
	return e.Any(func(e *Expr) bool { return e.Kind == Column || e.Kind == Subquery })
}

// Uncast returns what e casts, through any number of casts, or else e.
func (e *Expr) Uncast() *Expr {
	for e.Kind == Cast {
		e = e.Args[0]
	}
	return e
}

// Conjuncts returns the conditions that e joins by AND. e may be nil.
func (e *Expr) Conjuncts() (all []*Expr) {
	e.Walk(func(x *Expr) bool {
		if x.Kind != And {
			all = append(all, x)
		}
		return x.Kind == And
	})
	return all
}
