package generate

import (
	"regexp"
	"slices"
	"strings"
)

// MariaDB answers some statements wrongly under some plans, so it cannot judge them.

// trustsWindows is false in a subquery, whose window functions keep values of an earlier evaluation,
// and where an ORDER BY is needed, which may repeat them.
func (g *generator) trustsWindows(r request) bool {
	return !g.mysql || len(r.outer) == 0 && !r.single && !r.ordered
}

// trustsOrder is false if an ORDER BY would repeat a window function, which spoils those in the outputs,
// and for an aggregate of an enum, which one plan sorts by label and another by position.
func (g *generator) trustsOrder(outputs []output) bool {
	return !g.mysql || !slices.ContainsFunc(outputs, func(o output) bool {
		return !o.kind.plain() && strings.Contains(o.sql, " OVER (") || o.kind.name == "mood" && aggregateCall.MatchString(o.sql)
	})
}

// trustsHaving is false in a subquery with a DISTINCT aggregate, which keeps its values after a row
// for which HAVING fails.
func (g *generator) trustsHaving(r request, outputs []output) bool {
	return !g.mysql || len(r.outer) == 0 || !slices.ContainsFunc(outputs, func(o output) bool { return strings.Contains(o.sql, "DISTINCT") })
}

// trustsAnotherWindow is false for a third, which can get the order of another.
func (g *generator) trustsAnotherWindow(s *scope) bool {
	return !g.mysql || g.schema.mysql8 || s.called < 2
}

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

// trustsNesting is false for the groups of a correlated IN. The server drops their GROUP BY, and can
// crash at a subquery that names one of its keys.
func (g *generator) trustsNesting(r request) bool { return !g.mysql || len(r.outer) == 0 || r.single }

// trustsNullif is false for aggregates, of which it can compare those of another group.
func (g *generator) trustsNullif(s *scope) bool { return !g.mysql || s.rows == nil }

// trustsChoice is false for a BIT, which CASE and its kin give as digits or as bytes.
func (g *generator) trustsChoice(k *kind) bool { return !g.mysql || k.name != "mask" }

// trustsDistinct is false for an expression over aggregates, which the server takes for the same in all groups.
func (g *generator) trustsDistinct(s *scope, outputs []output) bool {
	return !g.mysql || s.rows == nil || !slices.ContainsFunc(outputs, func(o output) bool {
		at := aggregateCall.FindStringIndex(o.sql)
		return at != nil && (at[0] > 0 || operand(o.sql) != o.sql)
	})
}

var aggregateCall = regexp.MustCompile(`\b(count|sum|avg|min|max|bit_\w+|group_concat|json_arrayagg)\(`)

// trustsOffset is false for DISTINCT outputs that may all be constant, of which it then keeps several rows.
func (g *generator) trustsOffset(outputs []output) bool {
	return !g.mysql || slices.ContainsFunc(outputs, func(o output) bool { return o.source.origin != nil })
}

// quantified returns a test of a subquery's values. Where they are dates or times out of an
// aggregate, it only asks for rows: the server takes such a NULL for a value.
func (g *generator) quantified(k *kind, test, subquery string) string {
	if g.mysql && (strings.Contains(k.cast, "date") || strings.Contains(k.cast, "time")) && aggregateCall.MatchString(subquery) {
		return "EXISTS" + subquery
	}
	return test + subquery
}

// withoutXor keeps XOR from computed columns. Where the server pushes it into their query, it reads
// the strings of a constant LIKE as numbers.
func withoutXor(form string, s *scope) string {
	if slices.ContainsFunc(s.columns, func(c column) bool { return c.origin == nil }) {
		return strings.Replace(form, " XOR ", " <> ", 1)
	}
	return form
}

// sortable returns the scope of an ORDER BY. A window function there spoils those inside the outputs.
func (g *generator) sortable(s *scope) *scope {
	plain := *s
	plain.windows = s.windows && !g.mysql
	return &plain
}

// listOrder returns the first keys of an aggregate's own ORDER BY. A NULL there sorts as the value before it.
func (g *generator) listOrder(s *scope) []string {
	if !g.mysql {
		return g.sortKeys(s, 0, 1)
	}
	return several(g.dice, "sort key", 0, 1, func() string { return g.direction("coalesce(" + g.expr(s, g.integer(), 1) + ", 0)") })
}

// unmistakable qualifies a subquery's group key. Its bare name may be that of an outer column in
// the select list too, and the warning about that comes each time the statement is parsed.
func (g *generator) unmistakable(key string, s *scope) string {
	at := slices.IndexFunc(s.rows.columns, func(c column) bool { return c.sql == key && c.qualified != "" })
	if !g.mysql || len(s.outer) == 0 || at < 0 {
		return key
	}
	return s.rows.columns[at].qualified
}

// keepFromSorting bars a write's table from its ORDER BY, or one row can get the values of another.
func (g *generator) keepFromSorting(t *table) {
	if g.mysql {
		g.barred = append(g.barred, t)
	}
}
