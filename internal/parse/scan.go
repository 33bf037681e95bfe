package parse

import "github.com/shardway/shardway/internal/query"

// scanRest takes the remaining tokens without a grammar, and lists what looks like a mention.
func (p *parser) scanRest() {
	p.scanDatabases(query.Span{From: p.pos, To: p.end})
	for p.pos < p.end {
		switch start := p.pos; {
		case p.kind() == query.VariableToken:
			p.pos++
			name, _ := p.variableName(start)
			e := p.node(query.Variable, start, name)
			if p.variables = append(p.variables, e); p.accept(":=") {
				e.Args = []*query.Expr{p.node(query.Opaque, start+1, "")} // it is assigned, whatever the value
			}
		case p.acceptAny("FROM", "JOIN", "STRAIGHT_JOIN", "INTO", "UPDATE", "USING", "TABLE", "TABLES", "HANDLER"):
			p.scanTables()
		case p.isName(start):
			if last := p.dotted(); p.is("(") {
				p.function(start, p.lower(last)).Table = p.qualifier(start, last, 1)
			}
		default:
			p.pos++
		}
	}
}

// scanTables lists the names in a list of tables with aliases.
func (p *parser) scanTables() {
	p.accept("ONLY")
	for p.isName(p.pos) && !p.is("SET", "OUTFILE", "DUMPFILE") {
		p.table()
		if p.accept("AS"); p.isName(p.pos) && p.t.Is(p.pos+1, ",") {
			p.pos++
		}
		if !p.accept(",") {
			return
		}
	}
}

// scanDatabases lists, for MySQL, every name that could be that of a database: the first of a
// dotted name.
func (p *parser) scanDatabases(s query.Span) {
	for i := s.From; p.mysql && i < s.To; i++ {
		if p.t.IsLabel(i) && p.t.Is(i+1, ".") && !p.t.Is(i-1, ".") {
			p.databases = append(p.databases, i)
		}
	}
}
