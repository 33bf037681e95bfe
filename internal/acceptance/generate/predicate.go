package generate

import (
	"slices"
	"strings"
)

var comparisons = []string{" = ", " <> ", " <> ", " < ", " <= ", " <= ", " > ", " >= ", " >= "}

// predicate returns a condition that can stand beside AND.
func (g *generator) predicate(s *scope, depth int) string {
	return part(g.dice, "predicate", func() string {
		keys := filter(s.columns, func(c column) bool { return c.origin != nil && c.origin.locates })
		forms, deep := g.usable(scalarForms, s, g.boolean()), depth > 0
		inner := func() string { return g.predicate(s, depth-1) }
		switch g.weighted(30, when(len(keys) > 0, 20), when(len(forms) > 0, 6), when(deep, 10), when(deep, 3), when(deep && g.canNest(s), 18)) {
		case 0:
			return g.comparison(s, depth)
		case 1:
			return g.lookup(keys)
		case 2:
			return operand(g.fill(g.form(forms), s, g.boolean(), 0))
		case 3:
			return "(" + inner() + pick(g.dice, " OR ", " OR ", " AND ") + inner() + ")"
		case 4:
			return apply(pick(g.dice, "NOT %s", "%s IS NOT TRUE", "%s IS NULL"), inner())
		}
		return g.subqueryTest(s)
	})
}

func (g *generator) comparison(s *scope, depth int) string {
	k := g.kindIn(s, hasEquality)
	left := operand(g.expr(s, k, depth))
	switch g.weighted(10, 40, 20, 8, 8, 5) {
	case 0:
		return left + pick(g.dice, " IS NOT NULL", " IS NULL")
	case 1:
		return left + pick(g.dice, comparisons...) + g.constant(pick(g.dice, k.values...))
	case 2:
		return left + pick(g.dice, comparisons...) + operand(g.expr(s, k, depth))
	case 3:
		return left + pick(g.dice, " IN (", " NOT IN (") + strings.Join(g.constants(k.values), ", ") + ")"
	case 4:
		return left + pick(g.dice, " NOT", "") + " BETWEEN " + g.constant(pick(g.dice, k.values...)) + " AND " + g.constant(pick(g.dice, k.values...))
	}
	return left + g.either(" IS DISTINCT FROM ", " <=> ") + operand(g.expr(s, k, 0))
}

func (g *generator) constants(values []string) []string {
	return several(g.dice, "constant", 1, 5, func() string { return g.constant(pick(g.dice, values...)) })
}

// lookup returns a condition of a kind that can narrow the shards.
func (g *generator) lookup(keys []column) string {
	c := g.column(keys)
	value := func(c column) string { return g.constant(pick(g.dice, c.origin.values...)) }
	isInteger := c.kind == g.integer()
	switch g.weighted(22, 3, 30, 3, 3, 3, when(isInteger, 4), when(isInteger && !g.mysql, 5)) {
	case 0:
		return c.sql + " = " + value(c)
	case 1:
		return value(c) + " = " + c.sql
	case 2:
		return c.sql + " IN (" + strings.Join(g.constants(c.origin.values), ", ") + pick(g.dice, ")", ")", ")", ", NULL)")
	case 3:
		return c.sql + " IS NULL"
	case 4:
		return c.sql + g.either(" IS NOT DISTINCT FROM ", " <=> ") + value(c)
	case 5:
		other := g.column(keys)
		rows := several(g.dice, "row", 1, 3, func() string { return "(" + value(c) + ", " + value(other) + ")" })
		return "(" + c.sql + ", " + other.sql + ") IN (" + strings.Join(rows, ", ") + ")"
	case 6:
		return c.sql + " = " + apply(pick(g.dice, "'%s'", "%s.0", "%s + 1", "abs(%s)", "CAST(%s AS integer)"), pick(g.dice, c.origin.values...))
	}
	items := several(g.dice, "element", 0, 4, func() string { return pick(g.dice, c.origin.values...) })
	return c.sql + " = ANY (" + g.constant("'{"+strings.Join(items, ",")+"}'") + ")"
}

func (g *generator) subqueryTest(s *scope) string {
	k := g.kindIn(s, hasEquality)
	sub := func(kinds ...*kind) string {
		return " (" + g.query(request{outer: g.visible(s), kinds: kinds, unlimited: g.mysql && len(kinds) > 0}).sql + ")"
	}
	switch g.weighted(30, 30, 12, 5) {
	case 0:
		return pick(g.dice, "", "NOT ") + "EXISTS" + sub()
	case 1:
		return g.quantified(k, operand(g.expr(s, k, 0))+pick(g.dice, " IN", " IN", " NOT IN"), sub(k))
	case 2:
		return g.quantified(k, operand(g.expr(s, k, 0))+pick(g.dice, comparisons...)+pick(g.dice, "ANY", "ALL"), sub(k))
	}
	return "(" + g.expr(s, g.integer(), 0) + ", " + g.expr(s, k, 0) + ")" + pick(g.dice, " IN", " NOT IN") + sub(g.integer(), k)
}

// tie returns an equality between two lists of columns, most often one that keeps rows within a partition.
func (g *generator) tie(left, right []column) string {
	return part(g.dice, "tie", func() string {
		var near, all []string
		for _, l := range left {
			for _, r := range ofKind(right, l.kind) {
				if l.kind.noEquality {
					continue
				}
				if all = append(all, l.sql+" = "+r.sql); l.origin.follows(r.origin) || r.origin.follows(l.origin) {
					near = append(near, all[len(all)-1])
				}
			}
		}
		return g.form([][]string{near, all, {"1 = 1"}}[g.weighted(when(len(near) > 0, 200), when(len(all) > 0, 100), 1)])
	})
}

// where returns a WHERE with the given conditions and some of its own, or nothing.
func (g *generator) where(s *scope, least int, given ...string) string {
	own := several(g.dice, "condition", least, max(least, pick(g.dice, 1, 1, 1, 1, 1, 1, 2)), func() string { return g.predicate(s, 2) })
	return clause(" WHERE ", slices.Concat(given, own), " AND ")
}
