package parse

import "github.com/shardway/shardway/internal/query"

func (p *parser) insert(start int32, with *query.With) *query.InsertStmt {
	s := &query.InsertStmt{With: with, Replace: p.is("REPLACE")}
	p.pos++
	s.Ignore = p.writeOptions()
	p.accept("INTO")
	s.Target = p.table()
	p.tablePart(s.Target)
	if !p.mysql && p.accept("AS") {
		s.Target.Alias = p.t.Name(p.name())
	}
	s.Target.Span.To = p.pos
	s.Head = p.span(start)
	p.insertBody(s)
	tail := p.pos
	if p.mysql && s.Query == nil && p.accept("AS") {
		s.RowAlias = p.rowAlias()
	}
	s.Conflict = p.conflict()
	s.Returning, s.ReturningSpan = p.returning()
	s.Tail = p.span(tail)
	return s
}

func (p *parser) rowAlias() *query.RowAlias {
	alias := &query.RowAlias{Name: p.t.Name(p.name())}
	start := p.pos
	if p.accept("(") {
		p.each(func() { alias.Columns = append(alias.Columns, p.folded(p.name())) })
		p.expect(")")
	}
	alias.ColumnsSpan = p.span(start)
	return alias
}

// insertBody parses the columns and the rows.
func (p *parser) insertBody(s *query.InsertStmt) {
	if p.is("(") && !p.atSubquery() {
		p.insertColumns(s)
	}
	if p.accept("OVERRIDING") {
		s.Overriding = p.upper(p.label())
		p.expect("VALUE")
	}
	p.insertRows(s)
}

// writeOptions takes MySQL's words after the verb, and reports whether IGNORE is one of them.
func (p *parser) writeOptions() (ignore bool) {
	for p.mysql && p.acceptAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE") {
		ignore = ignore || p.t.Is(p.pos-1, "IGNORE")
	}
	return ignore
}

func (p *parser) insertColumns(s *query.InsertStmt) {
	s.HasColumns = true
	p.expect("(")
	if p.accept(")") {
		return
	}
	p.each(func() {
		a, subscripts := p.target()
		for _, e := range subscripts {
			p.detached(e)
		}
		s.Columns, s.ColumnSpans = append(s.Columns, a.Column), append(s.ColumnSpans, a.Span)
		s.Partial = s.Partial || a.Partial
	})
	p.expect(")")
}

func (p *parser) insertRows(s *query.InsertStmt) {
	start := p.pos
	switch {
	case p.accept("DEFAULT", "VALUES"):
		s.Rows = []query.Row{{Span: p.span(start)}}
	case p.mysql && !s.HasColumns && p.accept("SET"):
		var cells []*query.Expr
		p.each(func() {
			a, _ := p.target()
			p.expectAny("=", ":=")
			s.Columns, s.ColumnSpans = append(s.Columns, a.Column), append(s.ColumnSpans, a.Span)
			cells = append(cells, p.expr())
		})
		s.Rows = []query.Row{{Span: query.Span{From: start, To: start}, Cells: cells}}
	case p.atPlainValues():
		p.pos++
		s.Rows = p.rows()
	default:
		s.Query = p.query()
	}
}

// atPlainValues reports whether rows come next that no clause of a query follows.
func (p *parser) atPlainValues() bool {
	if !p.is("VALUES") && (!p.mysql || !p.is("VALUE")) {
		return false
	}
	i := p.pos + 1
	for p.t.IsAny(i, "(", ",", "ROW") {
		i = p.after(i)
	}
	return !p.t.IsAny(i, "ORDER", "LIMIT", "OFFSET", "FETCH", "UNION", "EXCEPT", "INTERSECT", "FOR")
}

func (p *parser) conflict() *query.Conflict {
	start := p.pos
	c := new(query.Conflict)
	switch {
	case p.accept("ON", "DUPLICATE", "KEY", "UPDATE"):
		c.Set = p.assignments()
	case p.accept("ON", "CONFLICT"):
		p.conflictTarget(c)
		if !p.accept("DO", "NOTHING") {
			p.expect("DO", "UPDATE", "SET")
			c.Set = p.assignments()
			c.Where, _ = p.condition("WHERE")
		}
	default:
		return nil
	}
	c.Span = p.span(start)
	return c
}

// conflictTarget leaves out an index's expressions, which are matched and never run.
func (p *parser) conflictTarget(c *query.Conflict) {
	if p.accept("ON", "CONSTRAINT") {
		c.Constraint = p.t.Name(p.name())
		return
	}
	if !p.accept("(") {
		return
	}
	p.each(func() {
		if p.t.IsLabel(p.pos) && p.t.IsAny(p.pos+1, ",", ")") {
			c.Columns = append(c.Columns, p.folded(p.label()))
			return
		}
		c.Complex = true
		p.skipTo(",", ")")
	})
	if p.expect(")"); c.Complex {
		c.Columns = nil
	}
	if p.is("WHERE") {
		c.Complex = true
		p.skipTo("DO")
	}
}

func (p *parser) returning() (items []query.Item, span query.Span) {
	start := p.pos
	if p.accept("RETURNING") {
		if !p.mysql && p.accept("WITH") { // other names for OLD and NEW
			p.skipBrackets()
		}
		items = p.items()
	}
	return items, p.span(start)
}

// target parses a column that is written to, and returns apart the subscripts that follow it.
func (p *parser) target() (a query.Assignment, subscripts []*query.Expr) {
	start := p.pos
	if p.mysql {
		last := p.dotted()
		return query.Assignment{Span: p.span(start), Table: p.qualifier(start, last, 2), Column: p.folded(last)}, nil
	}
	a.Column = p.folded(p.name())
	for p.is(".", "[") {
		if a.Partial = true; p.accept(".") {
			p.label()
			continue
		}
		p.pos++
		subscripts = append(subscripts, p.subscript()...)
	}
	a.Span = p.span(start)
	return a, subscripts
}

func (p *parser) assignments() (list []query.Assignment) {
	p.each(func() { list = p.assignment(list) })
	return list
}

// assignment appends one item of a SET list. Where a target has subscripts, its value is an Opaque
// that holds them too.
func (p *parser) assignment(list []query.Assignment) []query.Assignment {
	start, first := p.pos, len(list)
	var subscripts [][]*query.Expr
	target := func() {
		a, exprs := p.target()
		list, subscripts = append(list, a), append(subscripts, exprs)
	}
	several := p.accept("(")
	if several {
		p.each(target)
		p.expect(")")
	} else {
		target()
	}
	p.expectAny("=", ":=")
	value := p.expr()
	for i, exprs := range subscripts {
		a := &list[first+i]
		a.Span, a.Value = p.span(start), value
		if several && value.Kind == query.Tuple && len(value.Args) == len(subscripts) {
			a.Value = value.Args[i]
		} else if several {
			a.Partial = true
		}
		if len(exprs) > 0 {
			a.Value = &query.Expr{Span: a.Value.Span, Name: "[", Args: append(exprs, a.Value)}
		}
	}
	return list
}

func (p *parser) update(with *query.With) *query.Change {
	p.pos++
	c := &query.Change{With: with, Ignore: p.writeOptions()}
	if p.mysql {
		c.From = p.sources()
	} else {
		c.From = []*query.Source{p.changed()}
	}
	p.expect("SET")
	start := p.pos
	c.Set = p.assignments()
	c.SetSpan = p.span(start)
	if !p.mysql && p.accept("FROM") {
		c.From = append(c.From, p.sources()...)
	}
	p.changeClauses(c)
	return c
}

// changed parses the one table of an UPDATE or a DELETE, which no CTE can shadow.
func (p *parser) changed() *query.Source {
	s := p.relation()
	p.tablePart(s)
	p.sourceAlias(s)
	p.tablePart(s)
	s.Span.To = p.pos
	return s
}

func (p *parser) delete(with *query.With) *query.Change {
	p.pos++
	c := &query.Change{With: with, Ignore: p.writeOptions()}
	if p.mysql && p.accept("QUICK") {
		c.Ignore = p.writeOptions() || c.Ignore
	}
	if p.t.Syntax.MariaDB && p.sees("HISTORY", "FROM") {
		p.unexpected()
	}
	switch from := p.accept("FROM"); {
	case p.mysql && (!from || p.atDeleteTargets()):
		p.each(func() {
			c.Targets = append(c.Targets, p.objectName().Name)
			p.accept(".", "*")
		})
		p.expectAny("FROM", "USING")
		c.From = p.sources()
	case !from:
		p.unexpected()
	default:
		c.From = []*query.Source{p.changed()}
		if !p.mysql && p.accept("USING") {
			c.From = append(c.From, p.sources()...)
		}
	}
	c.SetSpan = p.here()
	p.changeClauses(c)
	return c
}

// atDeleteTargets reports whether the names after DELETE FROM are those of MySQL's form with USING.
func (p *parser) atDeleteTargets() bool {
	i := p.pos + 1
	for p.t.Is(i, ".") {
		i += 2
	}
	return p.t.IsAny(i, ",", "USING")
}

func (p *parser) changeClauses(c *query.Change) {
	if start := p.pos; !p.mysql && p.accept("WHERE", "CURRENT", "OF") {
		p.name()
		c.CurrentOf, c.WhereSpan = true, p.span(start)
	} else {
		c.Where, c.WhereSpan = p.condition("WHERE")
	}
	c.OrderBySpan, c.Limit.Span = p.here(), p.here()
	if p.mysql {
		c.OrderBy, c.OrderBySpan = p.orderBy()
		c.Limit = p.limit()
	}
	c.Returning, c.ReturningSpan = p.returning()
}
