package parse

import "github.com/shardway/shardway/internal/query"

// copy parses COPY and LOAD DATA. Their options are left to the dialects.
func (p *parser) copy(s *query.Statement) {
	switch {
	case !p.mysql && p.accept("COPY"):
		s.Kind = query.Copy
		p.postgresCopy(s)
	case p.mysql && p.accept("LOAD", "DATA"):
		s.Kind, s.Copy = query.Copy, p.loadData()
	case p.mysql && p.sees("LOAD", "XML"):
		s.Kind = query.Copy
		p.scanRest()
	default:
		p.scanRest()
	}
}

func (p *parser) postgresCopy(s *query.Statement) {
	c := new(query.CopyStmt)
	s.Copy = c
	if p.accept("BINARY"); p.accept("(") {
		s.Inner = new(query.Statement)
		p.queryOrWrite(s.Inner)
		p.expect(")")
	} else if c.Table = p.table(); p.accept("(") {
		p.each(func() { c.Fields = append(c.Fields, p.copyField()) })
		p.expect(")")
	}
	c.In = p.is("FROM") && c.Table != nil
	p.expectAny("FROM", "TO")
	c.Client = p.acceptAny("STDIN", "STDOUT")
	start := p.pos
	p.skipTo("WHERE")
	if c.Options = p.span(start); c.In && p.accept("WHERE") {
		c.Where = p.expr()
	}
}

func (p *parser) loadData() *query.CopyStmt {
	c := &query.CopyStmt{In: true}
	p.acceptAny("LOW_PRIORITY", "CONCURRENT")
	c.Client = p.accept("LOCAL")
	p.expect("INFILE")
	c.File = p.pos
	p.expectKind(query.StringToken)
	c.Replace = p.accept("REPLACE")
	p.accept("IGNORE")
	p.expect("INTO", "TABLE")
	c.Table = p.table()
	p.tablePart(c.Table)
	start := p.pos
	for p.pos < p.end && !p.is("(") && (!p.is("SET") || p.t.IsAny(p.pos-1, "CHARACTER", "CHAR")) {
		p.pos++
	}
	if c.Options = p.span(start); p.accept("(") && !p.accept(")") {
		p.each(func() { c.Fields = append(c.Fields, p.copyField()) })
		p.expect(")")
	}
	if p.accept("SET") {
		c.Set = p.assignments()
	}
	return c
}

func (p *parser) copyField() *query.Expr {
	if p.kind() == query.VariableToken {
		return p.expr()
	}
	start := p.pos
	a, _ := p.target()
	return p.node(query.Column, start, a.Column)
}
