package query

import (
	"slices"
	"strings"
)

// lockingClause is one of a query's, such as FOR UPDATE OF a, b NOWAIT.
type lockingClause struct {
	strength, waiting string // the words before and after OF and its names
	of                []Span
	skips             bool
}

func (t *Text) lockingClauses(all Span) (clauses []lockingClause) {
	for at := all.From; at < all.To; at++ {
		if at == all.From || t.Is(at, "FOR") {
			clauses = append(clauses, lockingClause{})
		}
		switch c, word := &clauses[len(clauses)-1], " "+string(t.Bytes(At(at))); {
		case t.Is(at, "OF") || t.Is(at, ","):
			at++
			c.of = append(c.of, At(at))
		case t.Is(at, "."):
			at++
			c.of[len(c.of)-1].To = at + 1
		case c.of == nil:
			c.strength, c.skips = c.strength+word, c.skips || t.Is(at, "SKIP")
		default:
			c.waiting, c.skips = c.waiting+word, c.skips || t.Is(at, "SKIP")
		}
	}
	return clauses
}

// LockingFor returns those of a query's locking clauses that apply to a source, without their OF,
// and whether one skips locked rows.
func (t *Text) LockingFor(all Span, label string) (sql string, skips bool) {
	for _, c := range t.lockingClauses(all) {
		if c.of == nil || slices.ContainsFunc(c.of, func(name Span) bool { return t.Name(name.To-1) == label }) {
			sql, skips = sql+c.strength+c.waiting, skips || c.skips
		}
	}
	return sql, skips
}

// LockingWithout returns a query's locking clauses without some sources in their OF.
func (t *Text) LockingWithout(all Span, labels []string) (sql string) {
	for _, c := range t.lockingClauses(all) {
		var names []string
		for _, name := range c.of {
			if !slices.Contains(labels, t.Name(name.To-1)) {
				names = append(names, string(t.Bytes(name)))
			}
		}
		if c.of == nil {
			sql += c.strength
		} else if names != nil {
			sql += c.strength + " OF " + strings.Join(names, ", ") + c.waiting
		}
	}
	return sql
}
