package generate

import (
	"slices"
	"strings"
)

// MariaDB answers some statements wrongly under some plans, so it cannot judge them.

// trustsWindows is false in a subquery, whose window functions keep values of an earlier evaluation.
func (g *generator) trustsWindows(r request) bool { return !g.mysql || len(r.outer) == 0 }

// trustsWith is false in a write, where a recursive CTE can crash the server.
func (g *generator) trustsWith() bool { return !g.mysql || g.role != Write }

// aggregated returns what aggregates see. They get no subqueries, in which a view's own aggregates are errors.
func (g *generator) aggregated(from *scope) *scope {
	return &scope{columns: from.columns, closed: from.closed || g.mysql}
}

// uncorrelated returns the columns of a HAVING, which its subqueries cannot name without the risk of a crash.
func (g *generator) uncorrelated(keys []column) []column {
	keys = slices.Clone(keys)
	for i := 0; i < len(keys) && g.mysql; i++ {
		keys[i].qualified = ""
	}
	return keys
}

// groupable keeps NULL out of a computed decimal key, where it would join the group before it.
func (g *generator) groupable(key string, k *kind) string {
	if g.mysql && strings.Contains(k.cast, "decimal") {
		return "coalesce(" + key + ", 0.00)"
	}
	return key
}

// setOperators leaves INTERSECT ALL and EXCEPT ALL out of chains, where they can run until the disk is full.
func (g *generator) setOperators(most int) []string {
	words := []string{" UNION ALL ", " UNION ALL ", " UNION ", " UNION ", " INTERSECT ", " EXCEPT "}
	if g.mysql && most > 1 {
		return words
	}
	return append(words, " EXCEPT ALL ", " INTERSECT ALL ")
}

// distant returns the columns that a subquery can take from beyond the query around it. With those,
// the server can crash.
func (g *generator) distant(s *scope) []column {
	if g.mysql {
		return nil
	}
	return slices.Clone(s.outer)
}

// trustsRollup is false in and around subqueries, where it can crash the server.
func (g *generator) trustsRollup(r request, body string) bool {
	return !g.mysql || len(r.outer) == 0 && !r.single && !r.ordered && !strings.Contains(body, "SELECT") && !strings.Contains(body, "view")
}

// trustsNullif is false for aggregates, of which it can compare those of another group.
func (g *generator) trustsNullif(s *scope) bool { return !g.mysql || s.rows == nil }

// trustsChoice is false for a BIT, which CASE and its kin give as digits or as bytes.
func (g *generator) trustsChoice(k *kind) bool { return !g.mysql || k.name != "mask" }

// keepFromSorting bars a write's table from its ORDER BY, or one row can get the values of another.
func (g *generator) keepFromSorting(t *table) {
	if g.mysql {
		g.barred = append(g.barred, t)
	}
}
