package parse

import "github.com/shardway/shardway/internal/query"

// utility parses the statements that have no function of their own.
func (p *parser) utility(s *query.Statement) {
	switch {
	case p.mysql && p.accept("USE"):
		p.databases = append(p.databases, p.pos)
		s.Kind, s.Name = query.Use, p.t.Name(p.label())
	case p.accept("DEALLOCATE"):
		p.deallocate(s)
	case !p.mysql && p.accept("DISCARD", "ALL"):
		s.Kind = query.Discard
	case p.mysql && (p.accept("UNLOCK", "TABLES") || p.accept("UNLOCK", "TABLE")):
		s.Kind = query.Unlock
	case p.mysql && p.is("KILL"):
		s.Kind = query.Kill
		p.scanRest()
	case p.mysql && p.is("IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"):
		s.Kind = query.Call
		p.scanRest()
	default:
		p.scanRest()
	}
}

func (p *parser) deallocate(s *query.Statement) {
	s.Kind = query.Deallocate
	if p.pos+1 < p.end {
		p.expect("PREPARE")
	}
	if p.mysql || !p.accept("ALL") {
		s.Name = p.folded(p.name())
	}
}

func (p *parser) explain(s *query.Statement) {
	s.Kind, s.Analyze = query.Explain, p.is("ANALYZE")
	p.pos++
	if s.Verb == "EXPLAIN" && p.is("ROUTE") && p.pos+1 < p.end && !p.t.Is(p.pos+1, ".") {
		s.Kind = query.Route
		p.pos++
	} else if p.explainOptions(s); p.mysql && p.isName(p.pos) {
		s.Kind = query.Show
		p.table()
		p.scanRest()
		return
	}
	if p.pos == p.end {
		p.unexpected()
	}
	defer p.leave(p.enter())
	if p.depth > 2 { // EXPLAIN ROUTE EXPLAIN ... is as far as it makes sense
		p.unexpected()
	}
	s.Inner = p.statement()
}

func (p *parser) explainOptions(s *query.Statement) {
	start := p.pos
	if !p.mysql && p.is("(") && !p.atSubquery() {
		p.skipBrackets()
	}
	for p.pos+1 < p.end && !p.t.Is(p.pos+1, ".") {
		if p.accept("FORMAT", "=") {
			p.labelOrString()
		} else if !p.acceptAny("ANALYZE", "ANALYSE", "VERBOSE", "EXTENDED", "PARTITIONS") {
			break
		}
	}
	for i := start; i < p.pos; i++ {
		s.Analyze = s.Analyze || p.t.IsLabel(i) && (p.lower(i) == "analyze" || p.lower(i) == "analyse")
	}
}

func (p *parser) show(s *query.Statement) {
	s.Kind = query.Show
	p.pos++
	if !p.mysql {
		s.Name = p.postgresSetting()[0]
		return
	}
	for p.acceptAny("FULL", "EXTENDED") {
	}
	switch {
	case p.accept("TABLE", "STATUS"):
	case p.accept("CREATE", "TABLE") || p.accept("CREATE", "VIEW") || p.accept("CREATE", "SEQUENCE"):
		p.table()
	case p.accept("CREATE", "DATABASE") || p.accept("CREATE", "SCHEMA"):
		p.ifExists()
		p.databases = append(p.databases, p.label())
	case p.acceptAny("COLUMNS", "FIELDS", "INDEX", "INDEXES", "KEYS"):
		p.expectAny("FROM", "IN")
		if table := p.table(); p.is("FROM", "IN") {
			table.Table.Schema = p.t.Name(p.pos + 1)
		}
	}
	start := p.pos
	if p.skipTo("FROM", "IN", "WHERE") && !p.accept("WHERE") && p.t.IsLabel(p.pos+1) {
		p.databases = append(p.databases, p.pos+1)
		start = p.pos + 2
	}
	p.pos = start
	p.scanRest()
}

func (p *parser) lock(s *query.Statement) {
	p.pos++
	if !p.acceptAny("TABLE", "TABLES") && p.mysql {
		p.scanRest()
		return
	}
	s.Kind = query.Lock
	p.each(func() {
		table := p.relation()
		if p.mysql && !p.is("READ", "WRITE") {
			p.sourceAlias(table)
			table.Span.To = p.pos
		}
		p.skipTo(",")
	})
}

// procedure parses CALL and DO.
func (p *parser) procedure(s *query.Statement) {
	s.Kind = query.Call
	p.pos++
	switch start := p.pos; {
	case s.Verb == "DO" && p.mysql:
		p.items()
	case s.Verb == "DO":
		p.pos = p.end
	default:
		if last := p.dotted(); p.is("(") {
			p.call(start, last)
		} else {
			p.function(start, p.lower(last)).Table = p.qualifier(start, last, 1)
		}
	}
}
