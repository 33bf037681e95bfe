package parse

import "github.com/shardway/shardway/internal/query"

func (p *parser) begin(s *query.Statement) {
	switch {
	case p.mysql && p.sees("BEGIN", "NOT", "ATOMIC"):
		s.Kind = query.Call
		p.scanRest()
		return
	case p.accept("BEGIN"):
		p.acceptAny("WORK", "TRANSACTION")
	case !p.accept("START", "TRANSACTION"):
		p.scanRest()
		return
	}
	s.Kind = query.Begin
	if !p.mysql || s.Verb == "START" {
		p.modes(&s.Transaction)
	}
	if p.mysql && s.Transaction.Isolation != "" {
		panic(problem("START TRANSACTION takes no isolation level"))
	}
}

// modes parses a transaction's options to the end, and reports whether DEFERRABLE or its opposite
// is among them.
func (p *parser) modes(t *query.Transaction) (deferral bool) {
	for p.pos < p.end {
		switch {
		case p.accept("ISOLATION", "LEVEL"):
			t.Isolation = p.isolation()
		case p.accept("READ", "ONLY"):
			t.ReadOnly, t.ReadWrite = true, false
		case p.accept("READ", "WRITE"):
			t.ReadOnly, t.ReadWrite = false, true
		case p.mysql:
			p.expect("WITH", "CONSISTENT", "SNAPSHOT")
			t.Snapshot = true
		default:
			deferral, t.Deferrable = true, !p.accept("NOT")
			p.expect("DEFERRABLE")
		}
		if p.accept(",") && p.pos == p.end {
			p.unexpected()
		}
	}
	return deferral
}

func (p *parser) isolation() query.Isolation {
	switch {
	case p.accept("READ", "UNCOMMITTED"):
		return query.ReadUncommitted
	case p.accept("READ", "COMMITTED"):
		return query.ReadCommitted
	case p.accept("REPEATABLE", "READ"):
		return query.RepeatableRead
	}
	p.expect("SERIALIZABLE")
	return query.Serializable
}

// finish parses COMMIT and ROLLBACK, in any spelling.
func (p *parser) finish(s *query.Statement) {
	if p.mysql && p.is("END", "ABORT") {
		p.unexpected()
	}
	s.Kind = query.Rollback
	if p.is("COMMIT", "END") {
		s.Kind = query.Commit
	}
	p.pos++
	_ = p.accept("WORK") || !p.mysql && p.accept("TRANSACTION")
	if s.Verb == "ROLLBACK" && p.accept("TO") {
		s.Kind, s.Name = query.RollbackTo, p.savepointName()
		return
	}
	s.Transaction.Chain = p.accept("AND", "CHAIN")
	_ = s.Transaction.Chain || p.accept("AND", "NO", "CHAIN")
	_ = p.mysql && p.accept("NO", "RELEASE")
}

func (p *parser) savepoint(s *query.Statement) {
	s.Kind = query.Savepoint
	if p.accept("RELEASE") {
		s.Kind = query.Release
	}
	s.Name = p.savepointName()
}

func (p *parser) savepointName() string {
	if p.pos+1 < p.end || p.pos == 0 {
		p.expect("SAVEPOINT")
	}
	return p.folded(p.name())
}
