package parse

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

func (p *parser) primary() *query.Expr {
	start := p.pos
	switch kind := p.kind(); {
	case kind >= query.IntegerToken:
		return p.literal()
	case kind == query.ParamToken:
		p.pos++
		return p.node(query.Param, start, "")
	case kind == query.VariableToken:
		return p.variable()
	case p.atSubquery():
		return p.subquery(start, "")
	case p.accept("("):
		list := p.exprList()
		p.expect(")")
		if len(list) == 1 {
			return list[0]
		}
		return p.node(query.Tuple, start, "", list...)
	case kind == query.WordToken && !p.t.Is(start+1, "."):
		if e := p.keywordExpr(); e != nil {
			return e
		}
	}
	return p.named()
}

func (p *parser) literal() *query.Expr {
	p.pos++
	return p.node(query.Literal, p.pos-1, "")
}

// subquery parses a query in brackets. The node's span has them.
func (p *parser) subquery(start int32, name string) *query.Expr {
	q := p.bracketedQuery()
	e := p.node(query.Subquery, start, name)
	e.Query = q
	return e
}

func (p *parser) variable() *query.Expr {
	start := p.pos
	p.pos++
	name, _ := p.variableName(start)
	e := p.node(query.Variable, start, name)
	p.variables = append(p.variables, e)
	if p.accept(":=") {
		e.Args = []*query.Expr{p.expr()}
		e.Span = p.span(start)
	}
	return e
}

// variableName returns a variable with its @ or @@, and apart from that its scope.
func (p *parser) variableName(token int32) (name, scope string) {
	name = p.lower(token)
	if scope, rest, found := strings.Cut(name, "."); found {
		switch scope {
		case "@@session", "@@local", "@@global", "@@persist", "@@persist_only":
			return "@@" + rest, scope[2:]
		}
	}
	return name, ""
}

// keywordExpr parses an expression that starts with a keyword, or returns nil.
func (p *parser) keywordExpr() *query.Expr {
	start := p.pos
	switch bracket := p.t.Is(start+1, "("); {
	case p.is("NULL", "TRUE", "FALSE"):
		return p.literal()
	case p.accept("CASE"):
		return p.caseExpr(start)
	case !bracket && p.accept("DEFAULT"):
		return p.node(query.Default, start, "")
	case bracket && p.accept("EXISTS"):
		return p.subquery(start, "exists")
	case bracket && p.accept("ROW"):
		return p.node(query.Tuple, start, "", p.bracketedList()...)
	case bracket && (p.accept("CAST") || !p.mysql && p.accept("TREAT")):
		p.expect("(")
		operand := p.expr()
		p.expect("AS")
		return p.finishCast(start, operand)
	case !bracket && lookup(p, p.grammar.niladic, start):
		p.pos++
		return p.function(start, p.lower(start))
	case p.mysql:
		return p.mysqlKeywordExpr()
	case bracket && p.accept("ARRAY"):
		return p.subquery(start, "array")
	case p.accept("ARRAY"):
		return p.array(start)
	case p.accept("COLLATION", "FOR"):
		return p.function(start, "pg_collation_for", p.bracketedList()...)
	}
	return nil
}

func (p *parser) mysqlKeywordExpr() *query.Expr {
	start := p.pos
	switch {
	case p.is("INTERVAL"):
		e := p.interval()
		if e.Kind == query.Opaque && p.accept("+") { // here the servers let "+" take a whole comparison
			return p.node(query.Opaque, start, "+", e, p.exprAt(levelNot))
		}
		return e
	case p.t.Kind(start+1) == query.StringToken && p.acceptAny("DATE", "TIME", "TIMESTAMP"):
		return p.node(query.Opaque, start, p.lower(start), p.literal())
	case p.accept("CONVERT", "("):
		operand := p.expr()
		if p.accept(",") {
			return p.finishCast(start, operand)
		}
		p.expect("USING")
		p.labelOrString()
		p.expect(")")
		return p.function(start, "convert", operand)
	case p.accept("MATCH"):
		return p.match(start)
	case p.accept("NEXT", "VALUE", "FOR"):
		return p.function(start, "nextval", p.sequence())
	case p.accept("PREVIOUS", "VALUE", "FOR"):
		return p.function(start, "lastval", p.sequence())
	}
	return nil
}

// finishCast parses the type of a cast, and its closing bracket.
func (p *parser) finishCast(start int32, operand *query.Expr) *query.Expr {
	to := p.skipType()
	p.expect(")")
	return p.cast(start, operand, to)
}

func (p *parser) caseExpr(start int32) *query.Expr {
	var args []*query.Expr
	if !p.is("WHEN") {
		args = append(args, p.expr())
	}
	for p.accept("WHEN") {
		args = append(args, p.expr())
		p.expect("THEN")
		args = append(args, p.expr())
	}
	if p.accept("ELSE") {
		args = append(args, p.expr())
	}
	p.expect("END")
	return p.node(query.Opaque, start, "case", args...)
}

func (p *parser) array(start int32) *query.Expr {
	defer p.leave(p.enter())
	p.expect("[")
	var elements []*query.Expr
	if p.is("[") {
		p.each(func() { elements = append(elements, p.array(p.pos)) })
	} else if !p.is("]") {
		elements = p.exprList()
	}
	p.expect("]")
	return p.node(query.Array, start, "", elements...)
}

// interval parses MySQL's INTERVAL 1 DAY, or its function of that name.
func (p *parser) interval() *query.Expr {
	start := p.pos
	p.pos++
	amount := p.expr()
	if lookup(p, units, p.pos) {
		p.pos++
		return p.node(query.Opaque, start, "interval", amount)
	}
	if amount.Kind != query.Tuple {
		p.unexpected()
	}
	return p.function(start, "interval", amount.Args...)
}

func (p *parser) match(start int32) *query.Expr {
	args := p.bracketedList()
	p.expect("AGAINST", "(")
	args = append(args, p.exprAt(levelOther))
	_ = p.accept("IN", "BOOLEAN", "MODE") || p.accept("IN", "NATURAL", "LANGUAGE", "MODE")
	p.accept("WITH", "QUERY", "EXPANSION")
	p.expect(")")
	return p.function(start, "match", args...)
}

// sequence parses the name of a MariaDB sequence, as a Column whose Table is its database.
func (p *parser) sequence() *query.Expr {
	name := p.objectName()
	e := p.node(query.Column, name.Span.From, name.Name)
	e.Table = name.Schema
	return e
}

// named parses a column, a star, a call or a typed literal.
func (p *parser) named() *query.Expr {
	start := p.pos
	callable := p.t.Is(start+1, "(") && (lookup(p, p.grammar.callable, start) || lookup(p, p.grammar.niladic, start))
	if !callable && !p.isName(start) {
		p.unexpected()
	}
	if !p.mysql && p.t.Kind(p.typeEnd(start)) == query.StringToken {
		return p.typedLiteral()
	}
	last := p.dotted()
	if p.is("(") {
		return p.call(start, last)
	}
	kind, name := query.Column, p.folded(last)
	if p.accept(".", "*") {
		kind, name, last = query.Star, "", last+2
	}
	e := p.node(kind, start, name)
	e.Table = p.qualifier(start, last, 2)
	return e
}

func (p *parser) typedLiteral() *query.Expr {
	start := p.pos
	p.pos = p.typeEnd(start)
	text := p.literal()
	if p.t.Is(start, "INTERVAL") {
		p.intervalFields()
	}
	return p.node(query.Opaque, start, p.lower(start), text)
}
