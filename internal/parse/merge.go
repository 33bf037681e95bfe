package parse

import "github.com/shardway/shardway/internal/query"

func (p *parser) merge(with *query.With) *query.MergeStmt {
	p.expect("MERGE", "INTO")
	m := &query.MergeStmt{With: with, Target: p.changed()}
	p.expect("USING")
	m.Source = p.joined()
	p.expect("ON")
	m.On = p.expr()
	for p.accept("WHEN") {
		m.Whens = append(m.Whens, p.when())
	}
	m.Returning, m.ReturningSpan = p.returning()
	return m
}

func (p *parser) when() (w query.When) {
	switch {
	case p.accept("NOT", "MATCHED", "BY", "SOURCE"):
		w.Match = query.TargetOnly
	case p.accept("NOT", "MATCHED"):
		w.Match = query.SourceOnly
		p.accept("BY", "TARGET")
	default:
		p.expect("MATCHED")
	}
	w.Condition, _ = p.condition("AND")
	p.expect("THEN")
	switch {
	case p.accept("UPDATE", "SET"):
		w.Action, w.Set = query.Update, p.assignments()
	case p.accept("DELETE"):
		w.Action = query.Delete
	case p.accept("INSERT"):
		w.Action, w.Insert = query.Insert, new(query.InsertStmt)
		if p.insertBody(w.Insert); len(w.Insert.Rows) != 1 {
			p.unexpected()
		}
	default:
		p.expect("DO", "NOTHING")
	}
	return w
}
