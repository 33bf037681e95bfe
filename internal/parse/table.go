package parse

import "github.com/shardway/shardway/internal/query"

// createRelation parses what follows CREATE TABLE or CREATE VIEW.
func (p *parser) createRelation(d *query.DDL) {
	p.addTable(d)
	if p.accept("LIKE") {
		d.Like = &p.table().Table
	} else if p.accept("PARTITION", "OF") {
		p.table()
	} else if p.accept("OF") {
		p.objectName()
	}
	if p.is("(") && !p.atSubquery() {
		if d.Object == "VIEW" || d.Object == "MATERIALIZED VIEW" {
			p.skipBrackets()
		} else {
			p.elements(d)
		}
	}
	for p.pos < p.end && d.Query == nil {
		switch {
		case p.accept("INHERITS", "("):
			p.each(func() { p.table() })
		case p.accept("WITH", "SYSTEM", "VERSIONING"):
		case p.accept("AS") || p.mysql && (p.atSubquery() || p.is("SELECT", "WITH", "VALUES", "TABLE")):
			p.definingQuery(d)
		default:
			p.skip()
		}
	}
}

func (p *parser) definingQuery(d *query.DDL) {
	d.Query = p.query()
	if p.pos < p.end && !p.is("WITH") { // NO DATA, CHECK OPTION
		p.unexpected()
	}
}

// elements parses columns and constraints in brackets.
func (p *parser) elements(d *query.DDL) {
	p.expect("(")
	if !p.is(")") {
		p.each(func() { p.element(d, p.pos) })
	}
	p.expect(")")
}

func (p *parser) atElementEnd() bool { return p.pos == p.end || p.is(",", ")") }

// element parses a column or a table constraint, whose clause began at start.
func (p *parser) element(d *query.DDL, start int32) {
	name := ""
	if p.accept("CONSTRAINT") {
		if p.ifExists(); !p.is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
			name = p.t.Name(p.label())
		}
	}
	switch {
	case p.accept("FOREIGN", "KEY"):
		if p.ifExists(); !p.is("(") {
			if index := p.t.Name(p.label()); name == "" && p.t.Syntax.MariaDB {
				name = index
			}
		}
		p.foreignKey(d, start, query.ForeignKey{Name: name, Columns: p.columnList()})
	case p.is("PRIMARY", "UNIQUE") || !p.mysql && p.is("EXCLUDE") && p.t.IsAny(p.pos+1, "(", "USING"):
		d.Unique = true
	case p.accept("LIKE"):
		d.Like = &p.table().Table
	case p.isName(p.pos):
		p.columnDefinition(d, p.folded(p.label()))
	}
	p.skipTo(",", ")")
}

// columnDefinition parses what follows the name of a column.
func (p *parser) columnDefinition(d *query.DDL, column string) {
	d.Unique = d.Unique || p.mysql && p.is("SERIAL")
	for !p.atElementEnd() {
		start := p.pos
		key := query.ForeignKey{Inline: true, Columns: []string{column}}
		if p.accept("CONSTRAINT") && !p.is("REFERENCES", "CHECK") {
			key.Name = p.t.Name(p.label())
		}
		if p.is("REFERENCES") {
			p.foreignKey(d, start, key)
			continue
		}
		d.Unique = d.Unique || p.is("PRIMARY", "UNIQUE") || p.mysql && (p.is("KEY") || p.sees("SERIAL", "DEFAULT"))
		p.skip()
	}
}

// foreignKey parses a foreign key from REFERENCES on.
func (p *parser) foreignKey(d *query.DDL, start int32, key query.ForeignKey) {
	p.expect("REFERENCES")
	if key.Parent = p.table().Table; p.is("(") {
		key.ParentColumns = p.columnList()
	}
	for p.foreignKeyOption(&key) {
	}
	key.Span = p.span(start)
	d.ForeignKeys = append(d.ForeignKeys, key)
}

func (p *parser) foreignKeyOption(key *query.ForeignKey) bool {
	switch {
	case p.accept("MATCH"):
		p.label()
	case p.accept("ON", "DELETE"):
		if key.OnDelete = p.action(); p.is("(") {
			p.columnList()
		}
	case p.accept("ON", "UPDATE"):
		key.OnUpdate = p.action()
	case p.accept("NOT", "VALID"):
		key.NotValid = true
	default:
		return p.accept("DEFERRABLE") || p.accept("NOT", "DEFERRABLE") || p.accept("INITIALLY", "DEFERRED") || p.accept("INITIALLY", "IMMEDIATE")
	}
	return true
}

func (p *parser) action() string {
	if p.accept("NO", "ACTION") || p.accept("SET", "NULL") || p.accept("SET", "DEFAULT") {
		return p.upper(p.pos-2) + " " + p.upper(p.pos-1)
	}
	p.expectAny("CASCADE", "RESTRICT")
	return p.upper(p.pos - 1)
}

func (p *parser) alterTable(d *query.DDL) {
	table := p.addTable(d)
	p.wait()
	p.each(func() {
		p.alteration(d, table)
		for p.skipTo(",", "CONVERT") && p.accept("CONVERT") { // MySQL's table options need no commas
			d.Convert = d.Convert || p.mysql && p.is("TO")
		}
	})
}

// alteration parses as much of one clause of ALTER TABLE as matters.
func (p *parser) alteration(d *query.DDL, table query.Name) {
	switch start := p.pos; {
	case p.accept("ADD"):
		p.accept("COLUMN")
		if p.ifExists(); p.is("(") {
			p.elements(d)
		} else {
			p.element(d, start)
		}
	case p.accept("DROP"):
		p.dropPart(d)
	case p.accept("RENAME"):
		p.renamePart(d, table)
	case p.accept("ALTER"):
		p.accept("COLUMN")
		if column := p.label(); !p.mysql && (p.is("TYPE") || p.sees("SET", "DATA", "TYPE")) {
			d.Columns = append(d.Columns, query.ColumnChange{Name: p.folded(column), Retype: true})
		}
	case p.mysql && p.acceptAny("MODIFY", "CHANGE"):
		p.redefineColumn(d, p.t.Is(start, "CHANGE"))
	case p.accept("SET", "SCHEMA"):
		schema := p.label()
		p.databases = append(p.databases, schema)
		to := query.Name{Schema: p.t.Name(schema), Name: table.Name, Span: p.span(schema)}
		d.Renames = append(d.Renames, query.Rename{From: table, To: to})
	case p.accept("ATTACH", "PARTITION") || p.accept("DETACH", "PARTITION") || p.accept("INHERIT") ||
		p.accept("NO", "INHERIT") || p.accept("CONVERT", "TABLE"):
		p.addTable(d)
		d.Concurrently = p.is("CONCURRENTLY")
	case p.accept("EXCHANGE", "PARTITION") || p.accept("CONVERT", "PARTITION"):
		p.skipTo("TABLE")
		p.expect("TABLE")
		p.addTable(d)
	}
}

func (p *parser) redefineColumn(d *query.DDL, renames bool) {
	p.accept("COLUMN")
	p.ifExists()
	change := query.ColumnChange{Name: p.folded(p.dotted()), Retype: true}
	name := change.Name
	if renames {
		name = p.folded(p.dotted())
	}
	if name != change.Name {
		change.NewName = name
	}
	d.Columns = append(d.Columns, change)
	p.columnDefinition(d, name)
}

func (p *parser) dropPart(d *query.DDL) {
	switch {
	case p.accept("PRIMARY", "KEY"):
		d.Dropped = append(d.Dropped, "PRIMARY")
	case p.accept("CONSTRAINT") || p.mysql && (p.accept("FOREIGN", "KEY") || p.acceptAny("INDEX", "KEY", "CHECK")):
		p.ifExists()
		d.Dropped = append(d.Dropped, p.t.Name(p.label()))
	case p.mysql && (p.is("PARTITION") || p.sees("SYSTEM", "VERSIONING") || p.sees("PERIOD", "FOR")):
	default:
		p.accept("COLUMN")
		p.ifExists()
		d.Columns = append(d.Columns, query.ColumnChange{Name: p.folded(p.dotted()), Drop: true})
	}
}

func (p *parser) renamePart(d *query.DDL, table query.Name) {
	switch {
	case p.is("CONSTRAINT") || p.mysql && p.is("INDEX", "KEY"):
	case p.accept("COLUMN") || !p.mysql && !p.is("TO"):
		p.ifExists()
		name := p.folded(p.label())
		p.expect("TO")
		d.Columns = append(d.Columns, query.ColumnChange{Name: name, NewName: p.folded(p.label())})
	default:
		p.acceptAny("TO", "AS", "=")
		to := p.table()
		if !p.mysql {
			to.Table.Schema = table.Schema
		}
		d.Renames = append(d.Renames, query.Rename{From: table, To: to.Table})
	}
}
