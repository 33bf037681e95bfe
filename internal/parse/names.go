package parse

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// isName reports whether a token can start a name.
func (p *parser) isName(i int32) bool {
	return p.t.IsLabel(i) && (!lookup(p, p.grammar.reserved, i) || p.mysql && p.t.Is(i+1, "."))
}

// label takes any word or quoted name, and returns its token.
func (p *parser) label() int32 {
	if !p.t.IsLabel(p.pos) {
		p.unexpected()
	}
	p.pos++
	return p.pos - 1
}

// name takes a name that is not reserved, and returns its token.
func (p *parser) name() int32 {
	if !p.isName(p.pos) {
		p.unexpected()
	}
	return p.label()
}

// labelOrString is label where a string will do as well.
func (p *parser) labelOrString() int32 {
	if p.kind() != query.StringToken {
		return p.label()
	}
	p.pinned = append(p.pinned, p.pos)
	p.pos++
	return p.pos - 1
}

// folded returns a token as the name of a column, a savepoint or a prepared statement.
func (p *parser) folded(token int32) string {
	if p.mysql {
		return p.lower(token)
	}
	return p.t.Name(token)
}

func (p *parser) lower(token int32) string { return strings.ToLower(p.t.Name(token)) }

// dotted takes the parts of a name, and returns the token of the last. It leaves a final ".*".
func (p *parser) dotted() (last int32) {
	last = p.label()
	for p.is(".") && p.t.IsLabel(p.pos+1) {
		last = p.pos + 1
		p.pos += 2
	}
	return last
}

// qualifier returns the part before the last of a dotted name, if there is one. It notes as
// databases all but the last own parts.
func (p *parser) qualifier(first, last int32, own int32) string {
	for i := first; i <= last-2*own; i += 2 {
		p.databases = append(p.databases, i)
	}
	if first == last {
		return ""
	}
	return p.t.Name(last - 2)
}

// objectName takes the name of something that lives in a schema.
func (p *parser) objectName() query.Name {
	first := p.pos
	last := p.dotted()
	return query.Name{Schema: p.qualifier(first, last, 1), Name: p.t.Name(last), Span: p.span(first)}
}

// table takes the name of a table, and lists the mention.
func (p *parser) table() *query.Source {
	if !p.isName(p.pos) {
		p.unexpected()
	}
	name := p.objectName()
	s := &query.Source{Span: name.Span, Table: name}
	p.tables = append(p.tables, s)
	return s
}

// relation is table with PostgreSQL's ways to include and leave out its heirs.
func (p *parser) relation() *query.Source {
	if p.mysql {
		return p.table()
	}
	start := p.pos
	bracketed := p.accept("ONLY") && p.accept("(")
	s := p.table()
	if bracketed {
		p.expect(")")
	}
	p.accept("*")
	s.Span = p.span(start)
	return s
}

// columnList takes column names in brackets.
func (p *parser) columnList() (columns []string) {
	p.expect("(")
	p.each(func() { columns = append(columns, p.folded(p.label())) })
	p.expect(")")
	return columns
}

// skipType takes the name of a type.
func (p *parser) skipType() query.Span {
	start := p.pos
	if !p.t.IsLabel(start) {
		p.unexpected()
	}
	if p.mysql { // a type ends an argument
		p.skipTo(")", ",")
		return p.span(start)
	}
	p.pos = p.typeEnd(start)
	if p.t.Is(start, "INTERVAL") {
		p.intervalFields()
	}
	for p.accept("ARRAY"); p.is("["); {
		p.skip()
	}
	return p.span(start)
}

// typeEnd returns the end of the PostgreSQL type that would start at word i, before any "[]".
func (p *parser) typeEnd(i int32) int32 {
	if p.t.Is(i, "NATIONAL") && p.t.IsAny(i+1, "CHARACTER", "CHAR") {
		i++
	}
	first := i
	i++
	for p.t.Is(i, ".") && p.t.IsLabel(i+1) {
		i += 2
	}
	if p.t.Is(i, "PRECISION") && p.t.Is(first, "DOUBLE") ||
		p.t.Is(i, "VARYING") && p.t.IsAny(first, "CHARACTER", "CHAR", "NCHAR", "BIT") {
		i++
	}
	if p.t.Is(i, "(") {
		i = p.after(i)
	}
	if p.t.IsAny(i, "WITH", "WITHOUT") && p.t.Is(i+1, "TIME") && p.t.Is(i+2, "ZONE") {
		i += 3
	}
	return i
}

// intervalFields takes PostgreSQL's DAY TO SECOND (3) and the like.
func (p *parser) intervalFields() {
	if !p.acceptAny("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND") {
		return
	}
	if p.accept("TO") {
		p.expectAny("MONTH", "HOUR", "MINUTE", "SECOND")
	}
	if p.is("(") {
		p.skipBrackets()
	}
}
