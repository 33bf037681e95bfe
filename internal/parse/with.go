package parse

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// with parses a WITH clause, if there is one. Its names stay in scope until closeScope.
func (p *parser) with() *query.With {
	start := p.pos
	if !p.accept("WITH") {
		return nil
	}
	w := &query.With{Recursive: p.accept("RECURSIVE")}
	var bodies []int32
	p.each(func() { // names first, since a body may refer to those after it
		from := p.pos
		cte, body := p.cteHeader()
		cte.Span = p.span(from)
		w.CTEs, bodies = append(w.CTEs, cte), append(bodies, body)
	})
	w.Span = p.span(start)
	// How many names a body sees beyond those before it: none, its own, or all.
	ahead := 0
	if w.Recursive && p.mysql && !p.t.Syntax.MariaDB {
		ahead = 1
	} else if w.Recursive {
		ahead = len(w.CTEs)
	}
	declared := 0
	for i := range len(w.CTEs) + 1 {
		for ; declared < min(i+ahead, len(w.CTEs)); declared++ {
			p.declare(w.CTEs[declared])
		}
		if i < len(w.CTEs) {
			p.pos = bodies[i]
			p.cteBody(w.CTEs[i])
		}
	}
	p.pos = w.Span.To
	return w
}

// cteHeader parses all of a CTE but its body, and returns where that is.
func (p *parser) cteHeader() (cte *query.CTE, body int32) {
	cte = &query.CTE{Name: p.t.Name(p.name())}
	if p.is("(") {
		cte.Columns = p.columnList()
	}
	p.expect("AS")
	_ = p.accept("MATERIALIZED") || p.accept("NOT", "MATERIALIZED")
	body = p.pos
	p.skipBrackets()
	column := func() { p.label() }
	if p.accept("SEARCH") {
		p.expectAny("DEPTH", "BREADTH")
		p.expect("FIRST", "BY")
		p.each(column)
		p.expect("SET")
		column()
	}
	if p.accept("CYCLE") {
		p.each(column)
		if !p.accept("RESTRICT") {
			p.expect("SET")
			p.skipTo("USING") // a name and two constants
			p.expect("USING")
			column()
		}
	}
	return cte, body
}

func (p *parser) cteBody(cte *query.CTE) {
	defer p.leave(p.enter())
	p.expect("(")
	s := new(query.Statement)
	if p.queryOrWrite(s); s.Kind == query.Select {
		cte.Query = s.Query
	} else {
		cte.Write = s
	}
	p.expect(")")
}

// cteKey returns a name as the server compares those of CTEs.
func (p *parser) cteKey(name string) string {
	if p.t.Syntax.MariaDB {
		return strings.ToLower(name)
	}
	return name
}

func (p *parser) declare(cte *query.CTE) {
	if p.ctes == nil {
		p.ctes = map[string][]*query.CTE{}
	}
	key := p.cteKey(cte.Name)
	p.ctes[key] = append(p.ctes[key], cte)
}

func (p *parser) closeScope(w *query.With) {
	if w == nil {
		return
	}
	for _, cte := range w.CTEs {
		key := p.cteKey(cte.Name)
		p.ctes[key] = p.ctes[key][:len(p.ctes[key])-1]
	}
}

// tableOrCTE parses a name that is read from, which a CTE may shadow.
func (p *parser) tableOrCTE() *query.Source {
	s := p.relation()
	if visible := p.ctes[p.cteKey(s.Table.Name)]; s.Table.Schema == "" && len(visible) > 0 {
		s.Kind, s.CTE = query.CTESource, visible[len(visible)-1]
		p.tables = p.tables[:len(p.tables)-1]
	}
	return s
}
