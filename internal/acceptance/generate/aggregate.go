package generate

import (
	"slices"
	"strings"
)

// aggregates returns the forms of a kind that work both on groups and on windows.
func (g *generator) aggregates(rows *scope, k *kind) []string {
	found := g.usable(aggregateForms, rows, k)
	if k != report && k.hasExtremes() {
		found = append(found, "min({same})", "max({same})")
	}
	return found
}

func (g *generator) canAggregate(rows *scope, k *kind) bool { return len(g.aggregates(rows, k)) > 0 }

func (g *generator) aggregate(rows *scope, k *kind) string {
	forms := g.aggregates(rows, k)
	if others := g.usable(groupForms, rows, k); g.oneIn(4) && len(others) > 0 {
		forms = others
	}
	return g.fill(g.form(forms), rows, k, 1) + g.aggregateFilter(rows)
}

func (g *generator) aggregateFilter(rows *scope) string {
	return maybe(g.dice, "filter", when(!g.mysql && rows.rows == nil, 12), func() string { return " FILTER (WHERE " + g.predicate(rows, 0) + ")" })
}

// window returns a call of a window function. Only rows with a key get one that tells peers apart.
func (g *generator) window(outer *scope, k *kind) string {
	outer.called++
	s := &scope{columns: outer.columns, rows: outer.rows, closed: true}
	aggregates, ranks, positions := g.aggregates(s, k), rankForms.of(k, g.mysql), positionForms.of(k, g.mysql)
	keyed := len(outer.key) > 0
	total := func() []string { return slices.Concat(g.sortKeys(s, 0, 1), g.directions(outer.key)) }
	call := func(forms []string) string { return g.fill(g.form(forms), s, k, 0) }
	switch g.weighted(when(len(aggregates) > 0, 30), when(len(ranks) > 0, 20), when(keyed && len(positions) > 0, 30),
		when(keyed && k != report, 15), when(keyed && len(aggregates) > 0, 15), when(k != report, 1)) {
	case 0:
		return g.unfiltered(call(aggregates) + g.aggregateFilter(s) + g.over(s, g.sortKeys(s, 0, 2), ""))
	case 1:
		return call(ranks) + g.over(s, g.sortKeys(s, 1, 2), "")
	case 2:
		return call(positions) + g.over(s, total(), "")
	case 3:
		return call(neighbours) + g.over(s, total(), "")
	case 4:
		return call(aggregates) + g.over(s, total(), pick(g.dice, " ROWS UNBOUNDED PRECEDING", " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
			" ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"))
	}
	return g.expr(s, k, 0)
}

// unfiltered hides a count over a window without an order from the conditions of an outer query.
// PostgreSQL 15 can take it for constant, and stop at the first row that fails them.
func (g *generator) unfiltered(call string) string {
	if !g.mysql && strings.HasPrefix(call, "count(") && !strings.Contains(call, "ORDER BY") {
		return "(" + call + " + 0)"
	}
	return call
}

func (g *generator) over(s *scope, order []string, frame string) string {
	partition := several(g.dice, "partition", 0, 1, func() string { return g.expr(s, g.kindIn(s, hasEquality), 0) })
	return " OVER (" + strings.TrimSpace(clause(" PARTITION BY ", partition, ", ")+clause(" ORDER BY ", order, ", ")+frame) + ")"
}

// clause joins items after a keyword, or returns nothing if there are none.
func clause(keyword string, items []string, separator string) string {
	if items = filter(items, func(item string) bool { return item != "" }); len(items) == 0 {
		return ""
	}
	return keyword + strings.Join(items, separator)
}

// grouping is a GROUP BY, and the scope of the clauses after it.
type grouping struct {
	scope *scope
	keys  []string
	sets  string // a template for ROLLUP and the like
}

func (g *generator) group(from *scope, rolls bool) grouping {
	rows := g.aggregated(from)
	by := grouping{scope: &scope{rows: rows, outer: from.outer, closed: from.closed}}
	for _, c := range several(g.dice, "group key", 1, 2, func() column { return g.groupKey(rows) }) {
		if slices.Contains(by.keys, c.sql) {
			continue
		}
		if by.keys = append(by.keys, c.sql); c.kind.plain() { // a key with twins cannot be shown
			by.scope.columns = append(by.scope.columns, c)
		}
	}
	by.sets = maybe(g.dice, "sets", when(len(by.keys) > 0 && rolls && g.allVary(by.keys, rows), 12), func() string {
		return g.either(pick(g.dice, "ROLLUP (%s)", "CUBE (%s)", "GROUPING SETS ((%s), ())", "GROUPING SETS (%s)"), "%s WITH ROLLUP")
	})
	if by.sets == "" {
		by.scope.key, by.scope.columns = by.keys, append(by.scope.columns, dependents(by.scope.columns, rows.columns)...)
	} else if !g.mysql {
		by.scope.columns = append(by.scope.columns, column{sql: "GROUPING(" + by.keys[0] + ")", kind: g.integer()})
	}
	return by
}

// allVary is false if a key has no column. PostgreSQL before 18 forgets that a grouping set makes
// such a key NULL, and leaves it out of DISTINCT and ORDER BY.
func (g *generator) allVary(keys []string, rows *scope) bool {
	return g.mysql || !slices.ContainsFunc(keys, func(key string) bool {
		words := strings.FieldsFunc(key, func(r rune) bool { return strings.ContainsRune(" (),[]:", r) })
		return !slices.ContainsFunc(rows.columns, func(c column) bool { return slices.Contains(words, c.sql) })
	})
}

// dependents returns the other columns of the tables whose primary keys are among keys.
func dependents(keys, columns []column) []column {
	return filter(columns, func(c column) bool {
		return slices.ContainsFunc(keys, func(key column) bool {
			return key.direct && key.name == "id" && !key.origin.table.hasPart && key.source == c.source && c.name != "id"
		})
	})
}

func (g *generator) groupKey(rows *scope) column {
	if keys := filter(rows.columns, func(c column) bool { return c.origin != nil && c.origin.locates }); g.oneIn(3) && len(keys) > 0 {
		return g.column(keys)
	}
	if columns := filter(rows.columns, func(c column) bool { return hasEquality(c.kind) }); !g.oneIn(4) && len(columns) > 0 {
		return g.column(columns)
	}
	// A parameter or a subquery would not be seen to be the same in the select list.
	defer func(prepared bool) { g.prepared = prepared }(g.prepared)
	g.prepared = false
	k := g.kindIn(rows, hasEquality)
	return column{sql: operand(g.groupable(g.expr(&scope{columns: rows.columns, closed: true}, k, 2), k)), kind: k}
}

// sql returns the GROUP BY, which may name outputs by position or alias.
func (by grouping) sql(g *generator, outputs []output) string {
	keys := slices.Clone(by.keys)
	if by.sets != "" {
		return " GROUP BY " + strings.Replace(by.sets, "%s", strings.Join(keys, ", "), 1)
	}
	for i, key := range keys {
		if at := slices.IndexFunc(outputs, func(o output) bool { return o.sql == key }); at >= 0 {
			key = g.reference(outputs, at)
		}
		keys[i] = g.unmistakable(key, by.scope)
	}
	return clause(" GROUP BY ", keys, ", ")
}

func (g *generator) having(by grouping, outputs []output) string {
	return maybe(g.dice, "having", 25, func() string {
		s := *by.scope
		if s.windows = false; g.mysql { // whose HAVING sees only plain keys and aliases
			s.columns = filter(s.columns, func(c column) bool { return c.name != "" && slices.Contains(by.keys, c.sql) && by.sets == "" })
			for _, o := range outputs {
				if o.alias != "" && o.kind != report && !by.scope.windows && by.sets == "" {
					s.columns = append(s.columns, column{sql: o.alias, kind: o.kind})
				}
			}
		}
		if s.columns = g.uncorrelated(s.columns); g.mysql && len(by.keys) == 0 {
			s.outer = nil // after a row for which HAVING fails, a DISTINCT aggregate keeps its values
		}
		return " HAVING " + g.predicate(&s, 1)
	})
}
