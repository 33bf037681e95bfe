package parse

import (
	"fmt"

	"github.com/shardway/shardway/internal/query"
)

func (p *parser) query() *query.Query {
	defer p.leave(p.enter())
	start := p.pos
	with := p.with()
	q := p.queryAfter(start, with)
	p.closeScope(with)
	return q
}

func (p *parser) bracketedQuery() *query.Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

// queryAfter parses the rest of a query that began at start.
func (p *parser) queryAfter(start int32, with *query.With) *query.Query {
	q := p.setOperation(false)
	if bracketed := q.Span.To < p.pos; bracketed {
		if with == nil && !p.is("ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", "LOCK", "INTO") {
			return q
		}
		operands := []*query.Query{q}
		q = p.newQuery(start)
		q.Operands = operands
	}
	q.With = with
	p.queryClauses(q)
	q.Span = p.span(start)
	return q
}

// newQuery returns a query that ends at the current token.
func (p *parser) newQuery(start int32) *query.Query {
	here := p.here()
	return &query.Query{Span: p.span(start), OrderBySpan: here, Limit: query.Limit{Span: here}, Locking: here, Into: here}
}

// setOperation parses a chain of UNION and EXCEPT or, one level down, of INTERSECT. The operands of
// a run of one operator share a node.
func (p *parser) setOperation(intersect bool) *query.Query {
	operand := p.simpleQuery
	if !intersect {
		operand = func() *query.Query { return p.setOperation(true) }
	}
	start := p.pos
	q := operand()
	for previous := ""; intersect && p.is("INTERSECT") || !intersect && p.is("UNION", "EXCEPT"); {
		operator := p.upper(p.label())
		if p.accept("ALL") {
			operator += " ALL"
		} else {
			p.accept("DISTINCT")
		}
		operands := q.Operands
		if operator != previous {
			operands, previous = []*query.Query{q}, operator
			p.deepen()
		}
		operands = append(operands, operand())
		q = p.newQuery(start)
		q.Operator, q.Operands = operator, operands
	}
	return q
}

func (p *parser) simpleQuery() *query.Query {
	start := p.pos
	if p.is("(") {
		return p.bracketedQuery()
	}
	b := new(query.Block)
	var into query.Span
	switch {
	case p.accept("VALUES"):
		b.Values = p.rows()
		p.omitClauses(b)
	case p.accept("TABLE"):
		star, source := p.node(query.Star, p.pos, ""), p.tableOrCTE()
		p.omitClauses(b)
		b.Items, b.ItemsSpan = []query.Item{{Span: star.Span, Expr: star}}, star.Span
		b.From, b.FromSpan = []*query.Source{source}, source.Span
	default:
		into = p.block(b)
	}
	b.Span = p.span(start)
	q := p.newQuery(start)
	if q.Block = b; into.From > 0 {
		q.Into = into
	}
	return q
}

func (p *parser) omitClauses(b *query.Block) {
	here := p.here()
	b.Distinct, b.ItemsSpan, b.FromSpan, b.WhereSpan, b.GroupSpan, b.HavingSpan = here, here, here, here, here, here
}

func (p *parser) rows() (rows []query.Row) {
	p.each(func() {
		start := p.pos
		p.accept("ROW")
		cells := p.bracketedList()
		rows = append(rows, query.Row{Span: p.span(start), Cells: cells})
	})
	return rows
}

// block parses a SELECT, and returns its INTO clause.
func (p *parser) block(b *query.Block) (into query.Span) {
	p.expect("SELECT")
	p.selectOptions(b)
	start := p.pos
	if p.mysql || p.pos < p.end && !p.is("FROM", "WHERE", "INTO", ")", "UNION", "EXCEPT", "INTERSECT", "LIMIT") {
		b.Items = p.items()
	}
	b.ItemsSpan = p.span(start)
	into = p.intoClause()
	b.FromSpan = p.here()
	if p.accept("FROM") {
		start = p.pos
		if !p.mysql || !p.accept("DUAL") {
			b.From = p.sources()
		}
		b.FromSpan = p.span(start)
	}
	b.Where, b.WhereSpan = p.condition("WHERE")
	p.groupBy(b)
	b.Having, b.HavingSpan = p.condition("HAVING")
	if p.accept("WINDOW") {
		p.each(func() {
			p.name()
			p.expect("AS")
			b.Windows = append(b.Windows, p.window()...)
		})
	}
	return into
}

func (p *parser) selectOptions(b *query.Block) {
	b.Distinct = p.here()
	for {
		switch start := p.pos; {
		case p.accept("DISTINCT") || p.mysql && p.acceptAny("DISTINCTROW", "UNIQUE"):
			if p.accept("ON") {
				b.DistinctOn = p.bracketedList()
			}
			for _, e := range b.DistinctOn {
				p.ordinal(e)
			}
			b.Distinct = p.span(start)
		case p.accept("ALL"):
		case !p.mysql || p.t.Is(start+1, "."):
			return
		case p.accept("SQL_CALC_FOUND_ROWS"):
			b.FoundRows = true
		case !p.acceptAny("HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT",
			"SQL_CACHE", "SQL_NO_CACHE"):
			return
		}
	}
}

func (p *parser) items() (items []query.Item) {
	p.each(func() {
		if len(items) == maxItems {
			panic(problem(fmt.Sprintf("more than %d columns in one list", maxItems)))
		}
		start := p.pos
		var item query.Item
		if p.accept("*") {
			item.Expr = p.node(query.Star, start, "")
		} else if item.Expr = p.expr(); p.accept("AS") || p.atBareAlias() {
			item.Alias = p.folded(p.labelOrString())
		}
		item.Span = p.span(start)
		items = append(items, item)
	})
	return items
}

func (p *parser) atBareAlias() bool {
	if p.mysql {
		return p.kind() == query.StringToken || p.isName(p.pos) && !p.atWindowClause()
	}
	return p.t.IsLabel(p.pos) && !lookup(p, needsAs, p.pos)
}

func (p *parser) atWindowClause() bool { return p.is("WINDOW") && p.t.Is(p.pos+2, "AS") }

// condition parses WHERE or HAVING, if it comes next.
func (p *parser) condition(keyword string) (e *query.Expr, span query.Span) {
	start := p.pos
	if p.accept(keyword) {
		e = p.expr()
	}
	return e, p.span(start)
}

func (p *parser) intoClause() query.Span {
	start := p.pos
	switch {
	case !p.accept("INTO"):
		return p.here()
	case !p.mysql:
		if p.is("LOCAL", "GLOBAL") && p.t.IsAny(p.pos+1, "TEMP", "TEMPORARY") {
			p.pos++
		}
		if p.isName(p.pos+1) || p.t.Is(p.pos+1, "TABLE") {
			p.acceptAny("TEMP", "TEMPORARY", "UNLOGGED")
		}
		p.accept("TABLE")
		p.table()
	case p.acceptAny("OUTFILE", "DUMPFILE"):
		p.skipTo("FROM", "FOR", "LOCK", ")")
	default:
		p.each(func() { p.primary() })
	}
	p.into = p.span(start)
	return p.into
}
