package generate

import (
	"regexp"
	"slices"
	"strings"
)

// column is a value that an expression can name.
type column struct {
	name      string
	sql       string
	qualified string // how a subquery names it; empty if it cannot
	source    string // the alias of its table or query
	direct    bool   // that is a table
	kind      *kind
	origin    *field // nil if it is computed
}

// scope is what the expressions of one clause can use.
type scope struct {
	columns []column
	outer   []column
	key     []string // expressions that tell all rows apart; nil if none are known
	rows    *scope   // what aggregates see; nil where they are not allowed
	windows bool
	called  int  // how many window functions it has so far
	closed  bool // subqueries are not allowed
}

// visible returns the columns that a subquery can use.
func (g *generator) visible(s *scope) []column {
	found := g.distant(s)
	for _, c := range s.columns {
		if c.sql = c.qualified; c.sql != "" {
			found = append(found, c)
		}
	}
	return found
}

// qualifies reports whether all columns are named with their tables.
func (s *scope) qualifies() bool {
	return !slices.ContainsFunc(s.columns, func(c column) bool { return c.sql != c.qualified })
}

// kinds returns the kind of each column that passes a test, also of those that only aggregates see.
func (s *scope) kinds(test func(*kind) bool) (found []*kind) {
	for _, c := range s.columns {
		if test(c.kind) {
			found = append(found, c.kind)
		}
	}
	if s.rows != nil {
		found = append(found, s.rows.kinds(test)...)
	}
	return found
}

func anyKind(*kind) bool       { return true }
func hasEquality(k *kind) bool { return !k.noEquality }

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func ofKind(columns []column, k *kind) []column {
	return filter(columns, func(c column) bool { return c.kind == k })
}

func (g *generator) column(columns []column) column {
	return pickNamed(g.dice, columns, func(c column) string { return c.sql })
}

func (g *generator) form(forms []string) string {
	return pickNamed(g.dice, forms, func(form string) string { return form })
}

// kindIn picks a kind that passes a test, as the integers do.
func (g *generator) kindIn(s *scope, test func(*kind) bool) *kind {
	return pickNamed(g.dice, append([]*kind{g.integer()}, s.kinds(test)...), func(k *kind) string { return k.name })
}

// expr returns an expression of a kind. It is never a bare constant, which ORDER BY would take for a position.
func (g *generator) expr(s *scope, k *kind, depth int) string {
	return part(g.dice, k.name, func() string {
		own, outer, scalars := ofKind(s.columns, k), ofKind(s.outer, k), g.usable(scalarForms, s, k)
		deep, typed := depth > 0, k != report
		aggregates := s.rows != nil && g.canAggregate(s.rows, k)
		switch g.weighted(when(len(own) > 0, 120), when(aggregates, 150), when(!typed || deep && len(scalars) > 0, 40),
			when(k == g.boolean(), 20), when(typed, 1), when(len(outer) > 0, 10), when(deep && typed, 16),
			when(deep && typed && g.canNest(s), 10), when(s.windows && g.trustsAnotherWindow(s), 100)) {
		case 0:
			return g.column(own).sql
		case 1:
			return g.aggregate(s.rows, k)
		case 2:
			return g.fill(g.form(scalars), s, k, depth-1)
		case 3:
			return g.predicate(s, depth-1)
		case 4:
			return apply(k.cast, pick(g.dice, k.values...))
		case 5:
			return g.column(outer).sql
		case 6:
			return g.conditional(s, k, depth-1)
		case 7:
			if k.name == "nums" && g.oneIn(2) {
				return "CAST(ARRAY(" + g.query(request{outer: g.visible(s), kinds: []*kind{g.integer()}, ordered: true}).sql + ") AS int[])"
			}
			return "(" + g.query(request{outer: g.visible(s), kinds: []*kind{k}, single: true}).sql + ")"
		}
		return g.window(s, k)
	})
}

func (g *generator) conditional(s *scope, k *kind, depth int) string {
	form := pick(g.dice, "coalesce({same}, {same})", "CASE WHEN {flag} THEN {same} END", "CASE WHEN {flag} THEN {same} ELSE {same} END",
		"CASE {num} WHEN 1 THEN {same} WHEN 2 THEN {same} END", "nullif({same}, {same})", "greatest({same}, {same})")
	if !g.trustsChoice(k) {
		return g.expr(s, k, 0)
	}
	if !k.hasExtremes() && strings.HasSuffix(form, ")") || strings.HasPrefix(form, "nullif") && !g.trustsNullif(s) {
		form = "coalesce({same}, {same})"
	}
	return g.fill(form, s, k, depth)
}

var hole = regexp.MustCompile(`\{=?[a-z]+\}`)

// holeTest returns which kinds can fill a hole, or nil if it needs no column.
func holeTest(name string) func(*kind) bool {
	switch name {
	case "same", "num", "=num", "flag", "order":
		return nil
	case "any":
		return anyKind
	case "equal":
		return hasEquality
	case "plain":
		return (*kind).plain
	}
	return func(k *kind) bool { return k.name == name || k.family == name }
}

// usable returns the forms of a kind for whose holes a scope has columns.
func (g *generator) usable(f forms, s *scope, k *kind) []string {
	return filter(f.of(k, g.mysql), func(form string) bool {
		if g.schema.mysql8 && strings.HasPrefix(form, "json_arrayagg(") { // which takes no ORDER BY there
			return false
		}
		for _, rest := range strings.Split(form, "{")[1:] {
			name, _, _ := strings.Cut(rest, "}")
			if test := holeTest(name); test != nil && name[0] >= 'a' && len(s.kinds(test)) == 0 {
				return false
			}
		}
		return true
	})
}

// fill puts expressions into the holes of a form of kind k.
func (g *generator) fill(form string, s *scope, k *kind, depth int) string {
	form = withoutXor(form, s)
	var first output
	return hole.ReplaceAllStringFunc(form, func(name string) string {
		filler := k
		switch name = name[1 : len(name)-1]; name {
		case "=num":
			return g.typedConstant(g.integer())
		case "order":
			return strings.Join(append(g.listOrder(s), g.direction(first.exact())), ", ")
		case "num":
			filler = g.integer()
		case "flag":
			filler = g.boolean()
		case "same":
		default:
			filler = pickNamed(g.dice, s.kinds(holeTest(name)), func(k *kind) string { return k.name })
		}
		sql := g.expr(s, filler, depth)
		if first.kind == nil {
			first = output{sql: sql, kind: filler}
		}
		return operand(sql)
	})
}

// apply puts an expression in place of a template's %s. The empty template changes nothing.
func apply(template, sql string) string {
	if template == "" {
		return sql
	}
	return strings.Replace(template, "%s", operand(sql), 1)
}

// operand puts an expression in parentheses, unless it is one word, call or literal.
func operand(sql string) string {
	depth, quoted := 0, false
	for _, c := range sql {
		switch {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ' ' && depth == 0:
			return "(" + sql + ")"
		}
	}
	return sql
}

// sortKeys returns items of an ORDER BY, which may leave ties.
func (g *generator) sortKeys(s *scope, least, most int) []string {
	return several(g.dice, "sort key", least, most, func() string {
		k := g.kindIn(s, hasEquality)
		sql := g.expr(s, k, 1)
		if g.oneIn(6) && k.family == "text" {
			sql = apply(g.either(`%s COLLATE "en-x-icu"`, "CONVERT(%s USING utf8mb4) COLLATE utf8mb4_unicode_ci"), sql)
		}
		return g.direction(sql)
	})
}

func (g *generator) direction(sql string) string {
	sql += pick(g.dice, "", "", " DESC", " DESC", " ASC")
	if !g.mysql {
		sql += pick(g.dice, "", "", "", " NULLS FIRST", " NULLS LAST")
	}
	return sql
}

func (g *generator) directions(keys []string) (items []string) {
	for _, key := range keys {
		items = append(items, g.direction(key))
	}
	return items
}
