package parse

import "github.com/shardway/shardway/internal/query"

func (p *parser) define(s *query.Statement) {
	start := p.pos
	if p.mysql && p.sees("DROP", "PREPARE") {
		p.pos++
		p.deallocate(s)
		return
	}
	d := &query.DDL{Action: s.Verb}
	s.Kind, s.DDL = query.Define, d
	p.pos++
	switch d.Action {
	case "CREATE", "ALTER", "DROP":
		p.objectKind(d)
		p.defineObject(d)
	case "RENAME":
		p.renameTables(d)
	case "GRANT", "REVOKE":
		p.grant(d)
	case "COMMENT":
		p.comment(d)
	case "REASSIGN", "SECURITY":
	default:
		p.maintain(d)
	}
	p.pos = p.end
	unparsed := query.Span{From: start, To: p.end}
	if d.Query != nil {
		unparsed.To = d.Query.Span.From
	}
	p.scanDatabases(unparsed)
}

// objectKind parses the modifiers and the kind of what is created, altered or dropped.
func (p *parser) objectKind(d *query.DDL) {
	for d.Object == "" {
		switch {
		case p.acceptAny("TEMP", "TEMPORARY"):
			d.Temporary = true
		case p.accept("UNIQUE"):
			d.Unique = true
		case p.accept("DEFINER", "="):
			p.skip()
			if p.is("(") || p.kind() == query.VariableToken {
				p.skip()
			}
		case p.accept("ALGORITHM", "=") || p.accept("SQL", "SECURITY"):
			p.skip()
		case p.accept("OR", "REPLACE") || p.acceptAny("GLOBAL", "LOCAL", "UNLOGGED", "RECURSIVE", "CONSTRAINT",
			"FULLTEXT", "SPATIAL", "VECTOR", "ONLINE", "OFFLINE", "IGNORE", "TRUSTED", "PROCEDURAL"):
		case p.mysql && p.accept("AGGREGATE"):
		default:
			d.Object = p.objectWords()
		}
	}
}

func (p *parser) objectWords() string {
	switch {
	case p.accept("MATERIALIZED", "VIEW") || p.accept("FOREIGN", "TABLE") || p.accept("EVENT", "TRIGGER") ||
		p.accept("DEFAULT", "PRIVILEGES") || p.t.IsAny(p.pos+2, "FOR", "IF") && p.accept("USER", "MAPPING"):
		return p.upper(p.pos-2) + " " + p.upper(p.pos-1)
	case p.accept("TABLES"):
		return "TABLE"
	case p.mysql && p.accept("SCHEMA"):
		return "DATABASE"
	}
	p.expectKind(query.WordToken)
	return p.upper(p.pos - 1)
}

func isRelation(object string) bool {
	return object == "TABLE" || object == "VIEW" || object == "MATERIALIZED VIEW" || object == "FOREIGN TABLE"
}

func (p *parser) ifExists() { _ = p.accept("IF", "EXISTS") || p.accept("IF", "NOT", "EXISTS") }

func (p *parser) addTable(d *query.DDL) query.Name {
	name := p.relation().Table
	d.Tables = append(d.Tables, name)
	d.Temporary = d.Temporary || !p.mysql && name.Schema == "pg_temp"
	return name
}

func (p *parser) defineObject(d *query.DDL) {
	d.Concurrently = !p.mysql && p.accept("CONCURRENTLY")
	p.ifExists()
	switch {
	case !isRelation(d.Object):
		p.otherObject(d)
	case d.Action == "DROP":
		p.each(func() { p.addTable(d) })
	case p.accept("ALL", "IN", "TABLESPACE"):
	case d.Action == "CREATE" || p.mysql && d.Object == "VIEW":
		p.createRelation(d)
	default:
		p.alterTable(d)
	}
}

// otherObject parses what is said of an object that is no table or view.
func (p *parser) otherObject(d *query.DDL) {
	switch d.Object {
	case "DATABASE", "SCHEMA":
		if p.mysql && d.Action == "ALTER" && p.is("DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "COMMENT") {
			return
		}
		p.accept("AUTHORIZATION")
		p.objectNames(d)
		for _, name := range d.Names {
			p.databases = append(p.databases, name.Span.From)
		}
	case "INDEX", "TRIGGER", "POLICY", "RULE":
		if !p.is("ON") {
			p.objectNames(d)
		}
		if p.skipTo("ON") {
			p.pos++
			if d.Object == "RULE" && d.Action == "CREATE" {
				p.label()
				p.expect("TO")
			}
			p.addTable(d)
		}
	case "SEQUENCE", "TYPE", "DOMAIN", "FUNCTION", "PROCEDURE", "ROUTINE", "AGGREGATE", "EVENT", "EXTENSION",
		"COLLATION", "STATISTICS", "ROLE", "USER", "GROUP":
		p.objectNames(d)
		if p.mysql || d.Object != "SEQUENCE" || !p.skipTo("OWNED") {
			return
		}
		if p.accept("OWNED", "BY") && !p.is("NONE") {
			p.columnsTable()
		}
	}
}

// objectNames parses a name or, for DROP, a list of them.
func (p *parser) objectNames(d *query.DDL) {
	for more := true; more; more = d.Action == "DROP" && p.accept(",") {
		if start := p.pos; p.kind() == query.StringToken {
			d.Names = append(d.Names, query.Name{Name: p.t.Name(p.labelOrString()), Span: p.span(start)})
		} else if p.t.IsLabel(start) {
			d.Names = append(d.Names, p.objectName())
		}
		if p.is("(") || p.kind() == query.VariableToken { // its arguments, or an account's host
			p.skip()
		}
	}
}

// columnsTable parses the name of a column, and lists the table that qualifies it.
func (p *parser) columnsTable() query.Name {
	first := p.pos
	last := p.dotted() - 2
	if last < first {
		p.unexpected()
	}
	name := query.Name{Schema: p.qualifier(first, last, 1), Name: p.t.Name(last), Span: query.Span{From: first, To: last + 1}}
	p.tables = append(p.tables, &query.Source{Span: name.Span, Table: name})
	return name
}

func (p *parser) renameTables(d *query.DDL) {
	if d.Object = p.objectWords(); d.Object != "TABLE" {
		return
	}
	p.ifExists()
	p.each(func() {
		from := p.addTable(d)
		p.wait()
		p.expect("TO")
		d.Renames = append(d.Renames, query.Rename{From: from, To: p.table().Table})
	})
}

// grant leaves Object empty where roles are granted.
func (p *parser) grant(d *query.DDL) {
	if !p.skipTo("ON") {
		return
	}
	p.pos++
	switch {
	case p.accept("ALL"):
		d.Object = "SCHEMA"
		p.skip()
		p.expect("IN", "SCHEMA")
	case p.mysql && (p.is("*") || p.t.Is(p.pos+2, "*")):
		d.Object = "DATABASE"
		if !p.is("*") {
			d.Names = append(d.Names, p.objectName())
		}
		return
	case p.accept("TABLE") || p.t.IsAny(p.pos+1, "TO", "FROM", ",", "."):
		d.Object = "TABLE"
		p.each(func() { p.addTable(d) })
		return
	default:
		d.Object = p.objectWords()
	}
	p.each(func() {
		if p.objectNames(d); d.Object == "DATABASE" || d.Object == "SCHEMA" {
			p.databases = append(p.databases, p.pos-1)
		}
	})
}

func (p *parser) comment(d *query.DDL) {
	p.expect("ON")
	switch d.Object = p.objectWords(); {
	case isRelation(d.Object):
		p.addTable(d)
	case d.Object == "COLUMN":
		d.Tables = append(d.Tables, p.columnsTable())
	case d.Object == "CONSTRAINT":
		p.objectNames(d)
		if p.expect("ON"); !p.is("DOMAIN") || p.t.Is(p.pos+1, "IS") {
			p.addTable(d)
		}
	default:
		p.otherObject(d)
	}
}

// maintain parses TRUNCATE, VACUUM and the other commands that take options and a list of tables.
func (p *parser) maintain(d *query.DDL) {
	if d.Action == "ANALYSE" {
		d.Action = "ANALYZE"
	}
	start := p.pos
	if p.is("(") {
		p.skipBrackets()
	}
	if d.Action != "TRUNCATE" {
		for p.acceptAny("FULL", "FREEZE", "VERBOSE", "ANALYZE", "ANALYSE") || p.mysql && p.acceptAny("LOCAL", "NO_WRITE_TO_BINLOG") {
		}
	}
	d.Object = "TABLE"
	if d.Action == "REINDEX" || d.Action == "REFRESH" || p.is("TABLE") || p.mysql && d.Action != "TRUNCATE" {
		d.Object = p.objectWords()
	}
	p.accept("CONCURRENTLY")
	for i := start; i < p.pos; i++ {
		d.Concurrently = d.Concurrently || p.t.Is(i, "CONCURRENTLY")
	}
	if !isRelation(d.Object) {
		p.otherObject(d)
		return
	}
	if d.Action == "CLUSTER" && p.t.Is(p.pos+1, "ON") { // the index comes first
		p.pos += 2
	}
	for more := p.pos < p.end; more; more = p.accept(",") {
		if p.addTable(d); p.is("(") {
			p.skipBrackets()
		}
	}
	d.Restart = p.accept("RESTART", "IDENTITY")
}
