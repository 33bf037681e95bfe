package parse

import "github.com/shardway/shardway/internal/query"

// function returns a call that ends at the current token, and lists it.
func (p *parser) function(start int32, name string, args ...*query.Expr) *query.Expr {
	e := p.node(query.Function, start, name, args...)
	p.calls = append(p.calls, e)
	return e
}

// call parses a call from its bracket on. Its name is the tokens from start to last.
func (p *parser) call(start, last int32) *query.Expr {
	e := p.function(start, p.lower(last))
	e.Table = p.qualifier(start, last, 1)
	special := "" // the name, where it can bring a syntax of its own
	if start == last && p.t.Kind(start) == query.WordToken {
		special = e.Name
	}
	if p.mysql && special == "value" {
		e.Name = "values"
	}
	p.expect("(")
	if p.accept("*") {
		options(e).Star = true
	} else if !p.is(")") {
		p.arguments(e, special)
	}
	p.expect(")")
	p.callSuffix(e)
	e.Span = p.span(start)
	return e
}

func options(e *query.Expr) *query.CallOptions {
	if e.Call == nil {
		e.Call = new(query.CallOptions)
	}
	return e.Call
}

func (p *parser) arguments(e *query.Expr, special string) {
	if p.accept("DISTINCT") || p.mysql && p.accept("DISTINCTROW") {
		options(e).Distinct = true
	} else if p.accept("ALL", "*") {
		options(e).Star = true
		return
	}
	p.accept("ALL")
	for more := p.firstArgument(e, special); more; {
		e.Args = append(e.Args, p.argument())
		more = p.separator(special)
	}
	if p.accept("ORDER", "BY") {
		options(e).Ordered = true
		p.extraOrder(e)
	}
	if !p.mysql {
		if special == "json_arrayagg" {
			p.jsonClauses()
		}
		return
	}
	if p.accept("SEPARATOR") {
		options(e).Extra = append(options(e).Extra, p.primary())
	}
	if p.is("LIMIT") { // it picks rows by their order, as ORDER BY does
		options(e).Ordered = true
		limit := p.limit()
		for _, bound := range []*query.Expr{limit.Count, limit.Offset} {
			if bound != nil {
				e.Call.Extra = append(e.Call.Extra, bound)
			}
		}
	}
}

// firstArgument takes what some functions have before their plain arguments, and reports whether
// any of those follow.
func (p *parser) firstArgument(e *query.Expr, special string) bool {
	switch special {
	case "extract":
		if p.t.Is(p.pos+1, "FROM") {
			p.pos += 2
		}
	case "trim":
		p.acceptAny("BOTH", "LEADING", "TRAILING")
		p.accept("FROM")
	case "position":
		e.Args = append(e.Args, p.exprAt(levelOther))
		p.expect("IN")
	case "timestampadd", "timestampdiff", "get_format":
		if p.mysql {
			p.label()
			p.expect(",")
		}
	case "nextval", "lastval", "setval":
		if p.t.Syntax.MariaDB {
			e.Args = append(e.Args, p.sequence())
			return p.accept(",")
		}
	case "xmlelement", "xmlpi":
		if p.accept("NAME") {
			p.label()
			return p.accept(",")
		}
	case "xmlparse", "xmlserialize":
		p.acceptAny("DOCUMENT", "CONTENT")
	}
	return true
}

func (p *parser) argument() *query.Expr {
	if !p.mysql {
		p.accept("VARIADIC")
		if p.t.IsLabel(p.pos) && p.t.IsAny(p.pos+1, "=>", ":=") {
			p.pos += 2
		}
	}
	return p.expr()
}

// separator takes what follows an argument, and reports whether another comes next.
func (p *parser) separator(special string) bool {
	switch special {
	case "substring", "substr", "mid", "trim", "overlay":
		return p.acceptAny(",", "FROM", "FOR", "PLACING", "SIMILAR", "ESCAPE")
	case "char":
		if p.accept("USING") {
			p.labelOrString()
		}
	case "normalize":
		if !p.mysql && p.accept(",") {
			p.label()
		}
	case "weight_string", "column_create", "column_add", "column_get", "xmlattributes", "xmlforest", "xmlserialize":
		if p.accept("AS") {
			p.skipType()
		}
	case "json", "json_serialize", "json_object", "json_objectagg", "json_array", "json_arrayagg", "json_value", "json_query", "json_exists", "json_table":
		p.jsonClauses()
		return p.acceptAny(",", ":", "VALUE", "PASSING", "DEFAULT")
	}
	return p.accept(",")
}

// jsonClauses takes the options of an SQL/JSON function that hold no expression.
func (p *parser) jsonClauses() {
	for {
		switch {
		case p.accept("RETURNING"):
			p.skipType()
		case p.accept("COLUMNS"): // only names, types and constants
			p.skipBrackets()
		case p.acceptAny("AS", "ENCODING"):
			p.label()
		case !p.acceptAny("FORMAT", "JSON", "NULL", "ABSENT", "ERROR", "EMPTY", "ARRAY", "OBJECT", "TRUE", "FALSE", "UNKNOWN", "ON", "WITH", "WITHOUT",
			"UNIQUE", "KEYS", "CONDITIONAL", "UNCONDITIONAL", "WRAPPER", "KEEP", "OMIT", "QUOTES", "SCALAR", "STRING"):
			return
		}
	}
}

func (p *parser) callSuffix(e *query.Expr) {
	if p.accept("WITHIN", "GROUP") {
		p.expect("(", "ORDER", "BY")
		options(e).Ordered = true
		p.extraOrder(e)
		p.expect(")")
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		options(e).Filter = p.expr()
		p.expect(")")
	}
	p.accept("RESPECT", "NULLS")
	if !p.accept("OVER") {
		return
	}
	options(e).Window = true
	if p.is("(") {
		e.Call.Extra = append(e.Call.Extra, p.window()...)
	} else {
		p.name()
	}
}

func (p *parser) extraOrder(e *query.Expr) {
	p.each(func() { e.Call.Extra = append(e.Call.Extra, p.order().Expr) })
}

// window parses a window in brackets, and returns the expressions in it.
func (p *parser) window() (exprs []*query.Expr) {
	p.expect("(")
	if p.isName(p.pos) && !p.is("PARTITION", "ROWS", "RANGE", "GROUPS") {
		p.pos++
	}
	item := func() { exprs = append(exprs, p.order().Expr) }
	if p.accept("PARTITION", "BY") {
		p.each(item)
	}
	if p.accept("ORDER", "BY") {
		p.each(item)
	}
	if p.acceptAny("ROWS", "RANGE", "GROUPS") {
		if p.accept("BETWEEN") {
			exprs = p.frameBound(exprs)
			p.expect("AND")
		}
		exprs = p.frameBound(exprs)
		if p.accept("EXCLUDE") && !p.accept("CURRENT", "ROW") && !p.accept("NO", "OTHERS") {
			p.expectAny("GROUP", "TIES")
		}
	}
	p.expect(")")
	return exprs
}

func (p *parser) frameBound(exprs []*query.Expr) []*query.Expr {
	if p.accept("CURRENT", "ROW") {
		return exprs
	}
	if !p.accept("UNBOUNDED") {
		exprs = append(exprs, p.expr())
	}
	p.expectAny("PRECEDING", "FOLLOWING")
	return exprs
}
