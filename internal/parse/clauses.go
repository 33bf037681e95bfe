package parse

import (
	"math"
	"strconv"

	"github.com/shardway/shardway/internal/query"
)

func (p *parser) groupBy(b *query.Block) {
	start := p.pos
	if p.accept("GROUP", "BY") {
		p.acceptAny("ALL", "DISTINCT")
		p.each(func() { p.grouping(b) })
		b.Rollup = p.accept("WITH", "ROLLUP") || b.Rollup
	}
	b.GroupSpan = p.span(start)
}

// grouping parses one item of GROUP BY. Sets and lists add the expressions in them.
func (p *parser) grouping(b *query.Block) {
	defer p.leave(p.enter())
	switch {
	case p.accept("(", ")"):
		b.Rollup = true
	case p.accept("ROLLUP", "(") || p.accept("CUBE", "(") || p.accept("GROUPING", "SETS", "("):
		b.Rollup = true
		p.each(func() { p.grouping(b) })
		p.expect(")")
	default:
		p.addGroup(b, p.order())
	}
}

func (p *parser) addGroup(b *query.Block, o query.Order) {
	if !p.mysql && o.Expr.Kind == query.Tuple && p.t.Is(o.Expr.Span.From, "(") {
		for _, e := range o.Expr.Args {
			p.addGroup(b, query.Order{Span: e.Span, Expr: e})
		}
		return
	}
	o.Ordinal = p.ordinal(o.Expr)
	b.GroupBy = append(b.GroupBy, o)
}

// ordinal returns the position in the select list that e stands for, or zero.
func (p *parser) ordinal(e *query.Expr) int {
	token := p.literalToken(e)
	if p.t.Kind(token) != query.IntegerToken {
		return 0
	}
	p.pinned = append(p.pinned, token)
	n, err := strconv.ParseUint(string(p.text(token)), 10, 64)
	if err != nil || n > math.MaxInt32 || token != e.Span.From {
		panic(problem("a number in ORDER BY or GROUP BY is not a plain position"))
	}
	return int(n)
}

func (p *parser) order() query.Order {
	start := p.pos
	o := query.Order{Expr: p.expr()}
	if o.Descending = p.is("DESC"); !p.acceptAny("ASC", "DESC") && !p.mysql && p.accept("USING") {
		o.Using = true
		p.accept("OPERATOR")
		p.skip()
	}
	o.NullsFirst = p.accept("NULLS", "FIRST")
	o.NullsLast = p.accept("NULLS", "LAST")
	o.Span = p.span(start)
	return o
}

func (p *parser) orderBy() (orders []query.Order, span query.Span) {
	start := p.pos
	if p.accept("ORDER", "BY") {
		p.each(func() {
			o := p.order()
			o.Ordinal = p.ordinal(o.Expr)
			orders = append(orders, o)
		})
	}
	return orders, p.span(start)
}

// queryClauses parses what follows the body of a query.
func (p *parser) queryClauses(q *query.Query) {
	q.OrderBy, q.OrderBySpan = p.orderBy()
	q.Limit = p.limit()
	p.lateInto(q)
	q.Locking = p.locking()
	if q.Limit.Span.Empty() && !p.mysql && p.is("LIMIT", "OFFSET", "FETCH") {
		q.Limit = p.limit()
	}
	p.lateInto(q)
}

func (p *parser) lateInto(q *query.Query) {
	if p.mysql && p.is("INTO") {
		q.Into = p.intoClause()
	}
}

func (p *parser) limit() (l query.Limit) {
	start := p.pos
	p.offset(&l)
	switch {
	case p.accept("LIMIT", "ALL"):
	case p.accept("LIMIT"):
		if l.Count = p.expr(); p.mysql && l.Offset == nil && p.accept(",") {
			l.Offset, l.Count = l.Count, p.expr()
		}
	case p.accept("FETCH"):
		p.expectAny("FIRST", "NEXT")
		if l.One = p.is("ROW", "ROWS"); !l.One {
			l.Count = p.expr()
		}
		p.expectAny("ROW", "ROWS")
		if l.WithTies = p.accept("WITH", "TIES"); !l.WithTies {
			p.expect("ONLY")
		}
	}
	p.offset(&l)
	l.Span = p.span(start)
	return l
}

func (p *parser) offset(l *query.Limit) {
	if l.Offset == nil && p.accept("OFFSET") {
		l.Offset = p.expr()
		p.acceptAny("ROW", "ROWS")
	}
}

func (p *parser) locking() query.Span {
	start := p.pos
	for p.accept("FOR", "UPDATE") || p.accept("FOR", "SHARE") || p.accept("FOR", "NO", "KEY", "UPDATE") ||
		p.accept("FOR", "KEY", "SHARE") || p.accept("FOR", "READ", "ONLY") || p.accept("LOCK", "IN", "SHARE", "MODE") {
		if p.accept("OF") {
			p.each(func() { p.objectName() })
		}
		p.accept("SKIP", "LOCKED")
		p.wait()
	}
	return p.span(start)
}

// wait takes NOWAIT, or MariaDB's WAIT 5.
func (p *parser) wait() {
	if p.is("WAIT") && p.t.Kind(p.pos+1) >= query.IntegerToken {
		p.pos += 2
	}
	p.accept("NOWAIT")
}
