// Package parse builds the tree of a statement, in PostgreSQL's grammar or in MySQL's and MariaDB's.
//
// The tree of a query or a write is complete: it holds every table, column, call, variable and
// subquery, under the server's own precedence. What is not understood has Kind Other and a Problem,
// never part of a tree. For the other kinds, Tables and Calls hold what could be told from the words
// around them, and may lack some.
//
// The parser does not validate: it accepts some text that the server rejects. It takes linear time,
// keeps no reference to the Text, and is safe for concurrent use.
package parse

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// Parse returns the tree of t.
func Parse(t *query.Text) *query.Statement {
	p := &parser{t: t, mysql: t.Syntax.MySQL, end: int32(len(t.Tokens)), grammar: grammarOf(t.Syntax)}
	p.matchBrackets()
	return p.statement()
}

// statement parses all the remaining tokens.
func (p *parser) statement() *query.Statement {
	start := p.pos
	first := start
	for p.t.Is(first, "(") {
		first++
	}
	s := &query.Statement{Verb: p.upper(first), Span: query.Span{From: start, To: p.end}}
	problem := p.attempt(func() {
		p.dispatch(s)
		if p.pos < p.end {
			p.unexpected()
		}
	})
	if problem != "" {
		*s = query.Statement{Verb: s.Verb, Span: s.Span, Problem: problem}
		p.pos, p.mentions = start, mentions{pinned: p.pinned}
		p.scanRest()
	}
	slices.Sort(p.databases)
	p.databases = slices.Compact(p.databases)
	p.fill(s, mentions{})
	return s
}

func (p *parser) dispatch(s *query.Statement) {
	switch s.Verb {
	case "SELECT", "VALUES", "TABLE", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE":
		p.queryOrWrite(s)
		if s.Query != nil && !p.into.Empty() {
			s.Query.Into = p.into
		}
	case "CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "GRANT", "REVOKE", "COMMENT", "VACUUM", "OPTIMIZE",
		"REPAIR", "REINDEX", "REFRESH", "CLUSTER", "REASSIGN", "SECURITY":
		p.define(s)
	case "ANALYZE", "ANALYSE":
		if p.mysql && !p.t.IsAny(p.pos+1, "TABLE", "TABLES", "LOCAL", "NO_WRITE_TO_BINLOG") {
			p.explain(s)
		} else {
			p.define(s)
		}
	case "EXPLAIN", "DESCRIBE", "DESC":
		p.explain(s)
	case "SET":
		p.set(s)
	case "RESET":
		p.reset(s)
	case "SHOW":
		p.show(s)
	case "BEGIN", "START":
		p.begin(s)
	case "COMMIT", "END", "ROLLBACK", "ABORT":
		p.finish(s)
	case "SAVEPOINT", "RELEASE":
		p.savepoint(s)
	case "LOCK":
		p.lock(s)
	case "CALL", "DO":
		p.procedure(s)
	case "COPY", "LOAD":
		p.copy(s)
	default:
		p.utility(s)
	}
}

// queryOrWrite parses what may follow a WITH clause, and that clause.
func (p *parser) queryOrWrite(s *query.Statement) {
	start, before := p.pos, p.mentions
	with := p.with()
	if !p.is("(") {
		s.Verb = p.upper(p.pos)
	} else if s.Verb == "WITH" || s.Verb == "" {
		s.Verb = "SELECT"
	}
	switch s.Verb {
	case "INSERT", "REPLACE":
		s.Kind, s.Insert = query.Insert, p.insert(start, with)
	case "UPDATE":
		s.Kind, s.Change = query.Update, p.update(with)
	case "DELETE":
		s.Kind, s.Change = query.Delete, p.delete(with)
	case "MERGE":
		s.Kind, s.Merge = query.Merge, p.merge(with)
	default:
		s.Kind, s.Query = query.Select, p.queryAfter(start, with)
	}
	p.closeScope(with)
	s.Span = p.span(start)
	p.fill(s, before)
}

// mentions is what a statement lists, in the order in which it was parsed.
type mentions struct {
	tables            []*query.Source
	calls, variables  []*query.Expr
	databases, pinned []int32
}

// fill gives s the mentions that came after those in before.
func (p *parser) fill(s *query.Statement, before mentions) {
	s.Tables = slices.Clip(p.tables[len(before.tables):])
	s.Calls = slices.Clip(p.calls[len(before.calls):])
	s.Variables = slices.Clip(p.variables[len(before.variables):])
	s.Databases = slices.Clone(p.databases[len(before.databases):])
	s.Pinned = slices.Clip(p.pinned[len(before.pinned):])
}
