package parse

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// maxChain is how many opaque operators in a row get a node each. The rest share the last.
const maxChain = 16

func (p *parser) expr() *query.Expr { return p.exprAt(levelOr) }

// exprAt parses an expression whose operators bind at least as tightly as floor.
func (p *parser) exprAt(floor level) *query.Expr {
	if p.kind() >= query.IntegerToken && p.t.IsAny(p.pos+1, ",", ")") { // most of a bulk INSERT
		return p.literal()
	}
	defer p.leave(p.enter())
	start := p.pos
	left := p.operand()
	for chain := 0; ; chain++ {
		op := p.operator()
		binds := op.level
		if binds != 0 && p.mysql && p.is("NOT") {
			binds = levelNegated
		}
		if binds < floor {
			return left
		}
		e := p.operation(start, left, op)
		joins := e.Kind == query.And || e.Kind == query.Or || e.Kind == query.Opaque && chain >= maxChain
		if chain > 0 && e.Kind == left.Kind && joins {
			left.Args, left.Span, left.Name = append(left.Args, e.Args[1:]...), e.Span, e.Name
			continue
		}
		p.deepen()
		left = e
	}
}

// exprList parses a list of expressions.
func (p *parser) exprList() []*query.Expr {
	base := len(p.stack)
	p.each(func() {
		e := p.expr()
		p.stack = append(p.stack, e)
	})
	list := p.keep(p.stack[base:])
	p.stack = p.stack[:base]
	return list
}

// bracketedList parses a list in brackets, which may be empty.
func (p *parser) bracketedList() (list []*query.Expr) {
	p.expect("(")
	if !p.is(")") {
		list = p.exprList()
	}
	p.expect(")")
	return list
}

// operator returns the operator that comes next, or one of level zero. It looks past a NOT.
func (p *parser) operator() operator {
	i := p.pos
	if p.is("NOT") && p.t.IsAny(i+1, "IN", "BETWEEN", "LIKE", "ILIKE", "SIMILAR", "REGEXP", "RLIKE") {
		i++
	}
	op := lookup(p, p.grammar.operators, i)
	complete := true
	switch op.name {
	case "":
		if p.atOtherOperator() {
			return operator{string(p.text(i)), levelOther}
		}
	case "||":
		if p.t.Syntax.PipesAsConcat {
			op.level = levelConcat
		}
	case "similar":
		complete = p.t.Is(i+1, "TO")
	case "sounds":
		complete = p.t.Is(i+1, "LIKE")
	case "member":
		complete = p.t.IsAny(i+1, "OF", "(")
	case "operator":
		complete = p.t.Is(i+1, "(")
	case "at":
		complete = p.t.IsAny(i+1, "TIME", "LOCAL")
	}
	if !complete {
		return operator{}
	}
	return op
}

// atOtherOperator reports whether a PostgreSQL operator with no level of its own comes next.
func (p *parser) atOtherOperator() bool {
	return !p.mysql && p.kind() == query.SymbolToken && !p.is("=>") &&
		strings.IndexByte("+-*/<>=~!@#%^&|`?", p.text(p.pos)[0]) >= 0 && lookup(p, p.grammar.operators, p.pos).level == 0
}

// operation parses an operator and what it takes after left. Left becomes the first argument.
func (p *parser) operation(start int32, left *query.Expr, op operator) *query.Expr {
	negated := p.accept("NOT")
	p.pos++
	switch {
	case op.level == levelOr:
		return p.node(query.Or, start, "", left, p.exprAt(op.level+1))
	case op.level == levelAnd:
		return p.node(query.And, start, "", left, p.exprAt(op.level+1))
	case op.name == "in":
		return p.negate(p.in(start, left), negated)
	case op.name == "is":
		return p.test(start, left)
	case op.name == "isnull", op.name == "notnull":
		return p.negate(p.node(query.IsNull, start, "", left), op.name == "notnull")
	case op.level == levelPostfix, op.level == levelCollate:
		return p.postfix(start, left, op)
	}
	e := p.binary(start, left, op)
	if negated {
		e.Name = "not " + e.Name
	}
	return e
}

func (p *parser) negate(e *query.Expr, negated bool) *query.Expr {
	if negated {
		return p.node(query.Not, e.Span.From, "", e)
	}
	return e
}

func (p *parser) binary(start int32, left *query.Expr, op operator) *query.Expr {
	switch op.name {
	case "between":
		return p.between(start, left)
	case "at":
		if p.accept("LOCAL") {
			return p.node(query.Opaque, start, op.name, left)
		}
		p.expect("TIME", "ZONE")
	case "similar", "sounds":
		p.pos++
	case "member":
		p.accept("OF")
	case "operator":
		p.skipBrackets()
	case "+", "-":
		if p.mysql && p.is("INTERVAL") {
			return p.node(query.Opaque, start, op.name, left, p.interval())
		}
	}
	if p.is("ANY", "SOME", "ALL") && p.t.Is(p.pos+1, "(") {
		return p.quantified(start, left, op)
	}
	right := p.exprAt(op.level + 1)
	switch {
	case op.name == "=":
		return p.node(query.Equal, start, "", left, right)
	case op.name == "<=>" && p.mysql:
		return p.node(query.Same, start, "", left, right)
	case op.level == levelPredicate && p.accept("ESCAPE"):
		return p.node(query.Opaque, start, op.name, left, right, p.exprAt(op.level+1))
	}
	return p.node(query.Opaque, start, op.name, left, right)
}

func (p *parser) between(start int32, left *query.Expr) *query.Expr {
	name, lowLevel, highLevel := "between", levelBetween, levelBetween
	if !p.mysql {
		lowLevel, highLevel = levelIs, levelOther
		if p.accept("SYMMETRIC") {
			name = "between symmetric"
		}
		p.accept("ASYMMETRIC")
	}
	low := p.exprAt(lowLevel)
	p.expect("AND")
	return p.node(query.Opaque, start, name, left, low, p.exprAt(highLevel))
}

func (p *parser) in(start int32, left *query.Expr) *query.Expr {
	if p.atSubquery() {
		return p.node(query.In, start, "", left, p.subquery(p.pos, "rows"))
	}
	p.expect("(")
	args := append([]*query.Expr{left}, p.exprList()...)
	p.expect(")")
	return p.node(query.In, start, "", args...)
}

// quantified parses ANY, SOME or ALL after an operator.
func (p *parser) quantified(start int32, left *query.Expr, op operator) *query.Expr {
	all := p.is("ALL")
	p.pos++
	var right *query.Expr
	kind := query.In
	if p.atSubquery() {
		right = p.subquery(p.pos, "rows")
	} else {
		p.expect("(")
		kind, right = query.EqualAny, p.expr()
		p.expect(")")
	}
	switch {
	case all:
		return p.node(query.Opaque, start, op.name+" all", left, right)
	case op.name != "=" || p.mysql && kind == query.EqualAny:
		return p.node(query.Opaque, start, op.name+" any", left, right)
	}
	return p.node(kind, start, "", left, right)
}

// test parses what follows IS.
func (p *parser) test(start int32, left *query.Expr) *query.Expr {
	negated := p.accept("NOT")
	switch {
	case p.accept("NULL"):
		return p.negate(p.node(query.IsNull, start, "", left), negated)
	case p.acceptAny("TRUE", "FALSE", "UNKNOWN"):
	case p.mysql:
		p.unexpected()
	case p.accept("DISTINCT", "FROM"):
		right := p.exprAt(levelIs + 1)
		if negated {
			return p.node(query.Same, start, "", left, right)
		}
		return p.node(query.Opaque, start, "is", left, right)
	case p.accept("JSON"):
		p.acceptAny("VALUE", "SCALAR", "ARRAY", "OBJECT")
		if p.accept("WITH", "UNIQUE") || p.accept("WITHOUT", "UNIQUE") {
			p.accept("KEYS")
		}
	default:
		p.acceptAny("NFC", "NFD", "NFKC", "NFKD")
		p.expectAny("NORMALIZED", "DOCUMENT")
	}
	return p.node(query.Opaque, start, "is", left)
}

func (p *parser) postfix(start int32, left *query.Expr, op operator) *query.Expr {
	switch op.name {
	case "::":
		return p.cast(start, left, p.skipType())
	case "[":
		return p.node(query.Opaque, start, op.name, append([]*query.Expr{left}, p.subscript()...)...)
	case ".":
		if p.accept("*") {
			return p.node(query.Opaque, start, ".*", left)
		}
		p.label()
	case "collate":
		if p.mysql && p.kind() == query.StringToken {
			p.pos++
		} else {
			p.dotted()
		}
	default:
		return p.node(query.Opaque, start, op.name, left, p.primary())
	}
	return p.node(query.Opaque, start, op.name, left)
}

func (p *parser) cast(start int32, operand *query.Expr, to query.Span) *query.Expr {
	e := p.node(query.Cast, start, "", operand)
	e.Type = to
	return e
}

// subscript parses an index or a slice, after its "[".
func (p *parser) subscript() (bounds []*query.Expr) {
	if !p.is(":") {
		bounds = append(bounds, p.expr())
	}
	if p.accept(":") && !p.is("]") {
		bounds = append(bounds, p.expr())
	}
	p.expect("]")
	return bounds
}

// operand parses a primary with the operators before it.
func (p *parser) operand() *query.Expr {
	start := p.pos
	switch {
	case p.is("-", "+"):
		return p.signed()
	case p.mysql && (p.is("!") || p.is("NOT") && p.t.Syntax.HighNot):
		p.pos++
		return p.node(query.Not, start, "", p.exprAt(levelUnary))
	case p.accept("NOT"):
		return p.node(query.Not, start, "", p.exprAt(levelNot))
	case p.mysql && p.acceptAny("~", "BINARY"):
		return p.node(query.Opaque, start, p.lower(start), p.exprAt(levelUnary))
	case !p.mysql && p.sees("OPERATOR", "("):
		p.pos++
		fallthrough
	case p.atOtherOperator():
		p.skip()
		return p.node(query.Opaque, start, p.lower(start), p.exprAt(levelOther+1))
	}
	return p.primary()
}

func (p *parser) signed() *query.Expr {
	start := p.pos
	p.pos++
	e := p.exprAt(levelUnary)
	if kind := p.t.Kind(p.literalToken(e)); query.IntegerToken <= kind && kind <= query.FloatToken {
		e.Span = p.span(start)
		return e
	}
	return p.node(query.Opaque, start, p.lower(start), e)
}

// literalToken returns the token of a literal, after its signs, or -1 for any other expression.
func (p *parser) literalToken(e *query.Expr) int32 {
	if e.Kind != query.Literal {
		return -1
	}
	i := e.Span.From
	for p.t.Kind(i) == query.SymbolToken {
		i++
	}
	return i
}
