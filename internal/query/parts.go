package query

// Parts lists what a statement is made of, at any depth, each before what it holds.
type Parts struct {
	Queries []*Query
	Withs   []*With
	Sources []*Source
	Exprs   []*Expr
	// Writes is the statement itself if it is a write, and the writes in its WITH.
	Writes []*Statement
}

// PartsOf returns the parts of a query, a write, a SET or a definition by a query.
func PartsOf(s *Statement) *Parts {
	p := new(Parts)
	p.statement(s)
	return p
}

// With returns the statement's own WITH clause, or nil.
func (s *Statement) With() *With {
	switch {
	case s.Query != nil:
		return s.Query.With
	case s.Insert != nil:
		return s.Insert.With
	case s.Change != nil:
		return s.Change.With
	case s.Merge != nil:
		return s.Merge.With
	}
	return nil
}

// From returns the target of a write, and then the sources that it is joined to.
func (s *Statement) From() []*Source {
	switch {
	case s.Insert != nil:
		return []*Source{s.Insert.Target}
	case s.Change != nil:
		return s.Change.From
	case s.Merge != nil:
		return []*Source{s.Merge.Target, s.Merge.Source}
	}
	return nil
}

// Returning returns the items of a write's RETURNING, and the span of that clause.
func (s *Statement) Returning() ([]Item, Span) {
	switch {
	case s.Insert != nil:
		return s.Insert.Returning, s.Insert.ReturningSpan
	case s.Change != nil:
		return s.Change.Returning, s.Change.ReturningSpan
	case s.Merge != nil:
		return s.Merge.Returning, s.Merge.ReturningSpan
	}
	return nil, Span{}
}

// Leaves returns the sources of a FROM clause that have a label.
func Leaves(from ...*Source) (leaves []*Source) {
	for _, s := range from {
		if s.Kind == JoinSource && s.Alias == "" {
			leaves = append(leaves, Leaves(s.Left, s.Right)...)
		} else {
			leaves = append(leaves, s)
		}
	}
	return leaves
}

func (p *Parts) statement(s *Statement) {
	p.query(s.Query)
	if s.DDL != nil {
		p.query(s.DDL.Query)
	}
	for _, setting := range s.Settings {
		p.expr(setting.Value)
	}
	if s.From() == nil {
		return
	}
	p.Writes = append(p.Writes, s)
	p.with(s.With())
	p.sources(s.From()...)
	switch {
	case s.Insert != nil:
		p.insert(s.Insert)
	case s.Change != nil:
		p.assignments(s.Change.Set)
		p.expr(s.Change.Where)
		p.orders(s.Change.OrderBy)
	default:
		p.merge(s.Merge)
	}
	items, _ := s.Returning()
	p.items(items)
}

func (p *Parts) insert(s *InsertStmt) {
	p.rows(s.Rows)
	p.query(s.Query)
	if s.Conflict != nil {
		p.assignments(s.Conflict.Set)
		p.expr(s.Conflict.Where)
	}
}

func (p *Parts) merge(s *MergeStmt) {
	p.expr(s.On)
	for _, when := range s.Whens {
		p.expr(when.Condition)
		if p.assignments(when.Set); when.Insert != nil {
			p.insert(when.Insert)
		}
	}
}

func (p *Parts) with(w *With) {
	if w == nil {
		return
	}
	p.Withs = append(p.Withs, w)
	for _, cte := range w.CTEs {
		if p.query(cte.Query); cte.Write != nil {
			p.statement(cte.Write)
		}
	}
}

func (p *Parts) query(q *Query) {
	if q == nil {
		return
	}
	p.Queries = append(p.Queries, q)
	p.with(q.With)
	for _, operand := range q.Operands {
		p.query(operand)
	}
	if b := q.Block; b != nil {
		p.expr(b.DistinctOn...)
		p.items(b.Items)
		p.sources(b.From...)
		p.expr(b.Where)
		p.orders(b.GroupBy)
		p.expr(b.Having)
		p.expr(b.Windows...)
		p.rows(b.Values)
	}
	p.orders(q.OrderBy)
	p.expr(q.Limit.Count, q.Limit.Offset)
}

func (p *Parts) sources(from ...*Source) {
	for _, s := range from {
		p.Sources = append(p.Sources, s)
		if s.Kind == JoinSource {
			p.sources(s.Left, s.Right)
		}
		p.query(s.Query)
		p.expr(s.Call, s.On)
	}
}

func (p *Parts) expr(roots ...*Expr) {
	for _, root := range roots {
		root.Walk(func(e *Expr) bool {
			p.Exprs = append(p.Exprs, e)
			p.query(e.Query)
			return true
		})
	}
}

func (p *Parts) assignments(set []Assignment) {
	for i, a := range set {
		if i == 0 || a.Value != set[i-1].Value {
			p.expr(a.Value)
		}
	}
}

func (p *Parts) items(items []Item) {
	for _, item := range items {
		p.expr(item.Expr)
	}
}

func (p *Parts) orders(orders []Order) {
	for _, o := range orders {
		p.expr(o.Expr)
	}
}

func (p *Parts) rows(rows []Row) {
	for _, r := range rows {
		p.expr(r.Cells...)
	}
}
