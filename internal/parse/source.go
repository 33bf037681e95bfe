package parse

import (
	"fmt"

	"github.com/shardway/shardway/internal/query"
)

// The most tables in one FROM, and items in one select list. Each name of a column is looked for among them.
const (
	maxSources = 1000
	maxItems   = 1 << 14
)

func (p *parser) sources() (list []*query.Source) {
	p.each(func() {
		if len(list) == maxSources {
			panic(problem(fmt.Sprintf("more than %d tables in one list", maxSources)))
		}
		list = append(list, p.joined())
	})
	return list
}

// joined parses a source and the joins that follow it.
func (p *parser) joined() *query.Source {
	defer p.leave(p.enter())
	start := p.pos
	left := p.source()
	for {
		j := p.joinKeywords()
		if j == nil {
			return left
		}
		j.Left = left
		p.joinRight(j)
		j.Span = p.span(start)
		p.deepen()
		left = j
	}
}

// joinKeywords takes the words of a join, or returns nil.
func (p *parser) joinKeywords() *query.Source {
	if !p.is("JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL", "NATURAL") && (!p.mysql || !p.is("STRAIGHT_JOIN")) {
		return nil
	}
	j := &query.Source{Kind: query.JoinSource, Natural: p.accept("NATURAL")}
	switch {
	case p.accept("LEFT"):
		j.Join = query.Left
	case p.accept("RIGHT"):
		j.Join = query.Right
	case !p.mysql && p.accept("FULL"):
		j.Join = query.Full
	}
	p.acceptAny("INNER", "CROSS", "OUTER")
	p.expectAny("JOIN", "STRAIGHT_JOIN")
	return j
}

// joinRight parses the right side of a join, and its condition. Where a condition must follow, the
// joins before it belong to the right side.
func (p *parser) joinRight(j *query.Source) {
	needsCondition := !j.Natural && (j.Join != query.Inner || !p.mysql && !p.t.Is(p.pos-2, "CROSS"))
	if needsCondition {
		j.Right = p.joined()
	} else if j.Right = p.source(); j.Natural || !p.mysql {
		return
	}
	switch {
	case !p.sees("ON", "DUPLICATE", "KEY") && p.accept("ON"):
		j.On = p.expr()
	case p.accept("USING"):
		j.Using = p.columnList()
		if !p.mysql && p.accept("AS") { // a name for the merged columns alone, which the tree cannot hold
			p.unexpected()
		}
	case needsCondition:
		p.unexpected()
	}
}

func (p *parser) source() *query.Source {
	start := p.pos
	lateral := !p.t.Syntax.MariaDB && p.accept("LATERAL")
	var s *query.Source
	switch {
	case p.atSubquery():
		s = &query.Source{Kind: query.QuerySource, Query: p.bracketedQuery()}
	case p.is("("):
		if s = p.bracketedSources(); s.Kind != query.JoinSource {
			return s
		}
	case p.atFunctionSource():
		s = p.functionSource()
	default:
		s = p.tableOrCTE()
		p.tablePart(s)
	}
	p.sourceAlias(s)
	p.tableOptions(s)
	s.Lateral, s.Span = lateral, p.span(start)
	return s
}

// bracketedSources parses a join in brackets, where MySQL also allows a list or one source.
func (p *parser) bracketedSources() *query.Source {
	p.expect("(")
	start := p.pos
	s := p.joined()
	for p.mysql && p.accept(",") {
		s = &query.Source{Kind: query.JoinSource, Left: s, Right: p.joined()}
		s.Span = p.span(start)
		p.deepen()
	}
	p.expect(")")
	return s
}

func (p *parser) atFunctionSource() bool {
	if p.mysql {
		return p.sees("JSON_TABLE", "(")
	}
	i := p.pos
	for p.t.Is(i+1, ".") {
		i += 2
	}
	return p.t.Is(i+1, "(") && !p.is("ONLY") || p.sees("ROWS", "FROM") || lookup(p, p.grammar.niladic, p.pos)
}

// functionSource gives the source its function's name as an alias, as the server does.
func (p *parser) functionSource() *query.Source {
	start := p.pos
	s := &query.Source{Kind: query.FunctionSource}
	if p.accept("ROWS", "FROM", "(") {
		var calls []*query.Expr
		p.each(func() {
			calls = append(calls, p.primary())
			if p.accept("AS") {
				p.skipBrackets()
			}
		})
		p.expect(")")
		s.Call, s.Alias = p.node(query.Opaque, start, "rows from", calls...), calls[0].Name
	} else {
		s.Call = p.primary()
		s.Alias = s.Call.Name
	}
	p.accept("WITH", "ORDINALITY")
	return s
}

// tablePart parses MySQL's ways to read other than a table's current rows.
func (p *parser) tablePart(s *query.Source) {
	if p.mysql && p.accept("PARTITION") {
		s.Sampled = true
		p.skipBrackets()
	}
	if !p.mysql || !p.accept("FOR", "SYSTEM_TIME") {
		return
	}
	s.Sampled = true
	switch {
	case p.accept("ALL"):
	case p.accept("AS", "OF"):
		p.historyPoint()
	default:
		p.expectAny("BETWEEN", "FROM")
		p.historyPoint()
		p.expectAny("AND", "TO")
		p.historyPoint()
	}
}

func (p *parser) historyPoint() {
	p.acceptAny("TIMESTAMP", "TRANSACTION")
	p.detached(p.exprAt(levelOther))
}

// detached checks an expression for which the tree has no place. Its calls and variables are still
// listed, but a subquery would be lost.
func (p *parser) detached(e *query.Expr) {
	if e.Any(func(e *query.Expr) bool { return e.Kind == query.Subquery || e.Kind == query.Column }) {
		panic(problem("a subquery or a column chooses which part of a table is read"))
	}
}

func (p *parser) sourceAlias(s *query.Source) {
	switch {
	case s.Kind == query.FunctionSource && p.sees("AS", "("):
		p.pos++
	case p.accept("AS") || p.isName(p.pos) && !p.atWindowClause() && !p.is("SET"):
		s.Alias = p.t.Name(p.name())
	default:
		return
	}
	if p.accept("(") {
		p.each(func() {
			s.Columns = append(s.Columns, p.folded(p.label()))
			p.skipTo(",", ")") // its type, after a function
		})
		p.expect(")")
	}
}

// tableOptions parses sampling and index hints.
func (p *parser) tableOptions(s *query.Source) {
	if !p.mysql && p.accept("TABLESAMPLE") {
		s.Sampled = true
		p.dotted()
		p.detached(p.primary())
		if p.accept("REPEATABLE") {
			p.detached(p.primary())
		}
	}
	for p.mysql && p.acceptAny("USE", "IGNORE", "FORCE") {
		p.expectAny("INDEX", "KEY")
		_ = p.accept("FOR", "JOIN") || p.accept("FOR", "ORDER", "BY") || p.accept("FOR", "GROUP", "BY")
		p.skipBrackets()
	}
}
