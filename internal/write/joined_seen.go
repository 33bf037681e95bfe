package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
)

// seenRow is which values of its own row the assignments of MySQL's UPDATE of one table read.
type seenRow uint8

const (
	newRow    seenRow = iota // those of the assignments before
	eitherRow                // the server's plan decides
	oldRow
)

// rowSeen tells what a target's assignments read. MariaDB works them all out from the old row if a
// subquery has the target's table, unless that is in a derived table, CTE or view which it stores first.
func (j *joined) rowSeen(t *target) (seen seenRow) {
	for _, mention := range j.tree.Tables {
		other := j.plan.Tables[mention]
		switch {
		case !j.text.Syntax.MariaDB || mention == t.mention || other == nil:
		case other == t.table:
			seen = max(seen, j.seenThrough(mention))
		case slices.Contains(other.Reaches, t.table):
			seen = max(seen, min(j.seenThrough(mention), eitherRow))
		}
	}
	return seen
}

// seenThrough is rowSeen for one mention of the table, by the derived tables and CTEs around it.
func (j *joined) seenThrough(mention *query.Source) seenRow {
	seen := oldRow
	for _, s := range j.Sources {
		q := s.Query
		if s.CTE != nil {
			q = s.CTE.Query
		}
		switch {
		case q == nil || !q.Span.Contains(mention.Span):
		case j.isStored(q):
			return newRow
		case q.Block.Having != nil || slices.ContainsFunc(q.Block.Items, func(i query.Item) bool { return i.Expr.Kind != query.Column && i.Expr.Kind != query.Star }):
			seen = eitherRow
		}
	}
	return seen
}

// isStored reports whether the server surely cannot merge a derived table into the query around it.
func (j *joined) isStored(q *query.Query) bool {
	aggregates := func(e *query.Expr) bool { return e.Kind == query.Function && j.plan.Catalog.Function(e).Aggregate }
	return q.Block == nil || !q.Limit.Span.Empty() || !q.Block.Distinct.Empty() || len(q.Block.GroupBy) > 0 ||
		slices.ContainsFunc(q.Block.Items, func(i query.Item) bool { return i.Expr.Any(aggregates) })
}

// checkCrossReads refuses an UPDATE of several tables in which what one is assigned matters to
// another. The server changes the first table of its plan as it goes, so the plan decides the result.
func (c *composite) checkCrossReads() error {
	if len(c.plan.Targets) < 2 || c.tree.Kind != query.Update {
		return nil
	}
	for _, mention := range c.plan.Targets {
		t, later := c.plan.Tables[mention], c.joinConditions(mention)
		for _, other := range c.plan.Targets {
			for _, a := range c.assignmentsOf(other) {
				if c.plan.Tables[other] != t { // a table that is joined to itself is changed afterwards
					later = append(later, a.Value.Span)
				}
			}
		}
		for _, a := range c.assignmentsOf(mention) {
			if slices.ContainsFunc(c.Exprs, func(e *query.Expr) bool {
				return e.Kind == query.Column && e.Name == a.Column && c.isOwn(mention, e) &&
					slices.ContainsFunc(later, func(s query.Span) bool { return s.Contains(e.Span) })
			}) {
				return sqlerr.Refuse("Change one table in each statement.",
					"this UPDATE across shards assigns column %q of table %q and reads it for another table, which could get its old or its new value", a.Column, t.Label)
			}
		}
	}
	return nil
}

// joinConditions returns the conditions that MariaDB may test again once it has changed a target's row.
func (c *composite) joinConditions(mention *query.Source) (spans []query.Span) {
	isTwice := slices.ContainsFunc(c.tree.Tables, func(s *query.Source) bool { return s != mention && c.plan.Tables[s] == c.plan.Tables[mention] })
	if !c.text.Syntax.MariaDB || isTwice {
		return nil
	}
	conditions := c.tree.Change.Where.Conjuncts()
	for _, s := range c.Sources {
		conditions = append(conditions, s.On.Conjuncts()...)
	}
	for _, e := range conditions {
		if e.Any(func(e *query.Expr) bool { return e.Kind == query.Column && !c.isOwn(mention, e) }) {
			spans = append(spans, e.Span)
		}
	}
	return spans
}
