package generate

import (
	"fmt"
	"slices"
	"strings"
)

// relation is a query, a named one, or the items of a FROM.
type relation struct {
	sql     string
	columns []column
	key     []string // nil if none is known
	names   []string // that the columns can be given without a qualifier, also twice
	merged  []column // by USING or NATURAL
	hasPart bool     // * would show a partition column, which one database leaves at 0
	filter  string   // ties the tables of a comma join
}

// as gives a table or a query an alias.
func (r relation) as(alias string) relation {
	named := relation{sql: r.sql + " " + alias, hasPart: r.hasPart}
	if alias == r.sql {
		named.sql = alias
	}
	for _, c := range r.columns {
		c.sql = alias + "." + c.name
		c.qualified, c.source = c.sql, alias
		named.columns, named.names = append(named.columns, c), append(named.names, c.name)
	}
	for _, name := range r.key {
		named.key = append(named.key, alias+"."+name)
	}
	return named
}

func (g *generator) alias() string { return fmt.Sprint("t", g.number()) }

// canNest reports whether the statement has room for another table.
func (g *generator) canNest(s *scope) bool {
	return !s.closed && g.room > 0 && len(g.barred) < len(g.schema.tables)
}

// table picks a table, most often a parent or a child of one that the columns come from.
func (g *generator) table(near []column) *table {
	tables := filter(g.schema.tables, func(t *table) bool { return !slices.Contains(g.barred, t) })
	if len(tables) == 0 { // a write's target is picked under the bars of the statement before
		tables = g.schema.tables
	}
	related := filter(tables, func(t *table) bool {
		return slices.ContainsFunc(near, func(c column) bool {
			return c.origin != nil && (c.origin.table.parent == t || t.parent == c.origin.table)
		})
	})
	if !g.oneIn(3) && len(related) > 0 {
		tables = related
	}
	return pickNamed(g.dice, tables, func(t *table) string { return t.name })
}

// source returns one item of a FROM, which comes after the columns of left.
func (g *generator) source(r request, left []column) relation {
	return part(g.dice, "source", func() relation {
		g.room--
		alias, free := g.alias(), !r.locking
		named := func(items []relation) relation {
			return pickNamed(g.dice, items, func(r relation) string { return r.sql }).as(alias)
		}
		switch g.weighted(100, when(free && len(g.ctes) > 0, 150), when(free && len(g.schema.views) > 0 && len(g.barred) == 0, 10),
			when(free && g.room > 0, 14), when(free && g.room > 0 && len(left) > 0 && !g.mysql, 10), when(free, 3)) {
		case 0:
			return g.mention(g.table(slices.Concat(left, r.outer)), alias, r.top)
		case 1:
			return named(g.ctes)
		case 2:
			return named(g.schema.views)
		case 3:
			if g.mysql {
				r.outer = nil
			}
			return g.derived("", r.outer).as(alias)
		case 4:
			return g.derived("LATERAL ", slices.Concat(r.outer, left)).as(alias)
		}
		return g.series(alias)
	})
}

// mention returns a table in one of the ways to name it. MySQL puts a subquery's text into the
// name of its column, so only the outermost query names the database, which differs between sides.
func (g *generator) mention(t *table, alias string, top bool) relation {
	r := t.relation()
	switch g.weighted(20, when(top && !slices.Contains(g.unaliased, t), 8), when(top || !g.mysql, 1), 2, 1) {
	case 1:
		alias, g.unaliased = t.name, append(g.unaliased, t)
	case 2:
		r.sql = g.either("public.", "{{db}}.") + r.sql
	case 3:
		r.sql += " AS"
	case 4:
		r = r.as(alias)
		r.sql = g.either("ONLY "+r.sql, r.sql+" IGNORE INDEX (PRIMARY)")
		return r
	}
	return r.as(alias)
}

func (g *generator) derived(prefix string, outer []column) relation {
	q := g.query(request{outer: outer, named: true})
	q.sql = prefix + "(" + q.sql + ")"
	return q
}

// series returns a few different integers that come from no table.
func (g *generator) series(alias string) relation {
	r := relation{columns: []column{{name: "id", kind: g.integer()}}, key: []string{"id"}}.as(alias)
	if g.mysql {
		r.sql = pick(g.dice, "(SELECT 1 AS id UNION ALL SELECT 2 UNION ALL SELECT 7) ", "json_table('[3, 4, 20]', '$[*]' COLUMNS (id int PATH '$')) ") + alias
	} else {
		r.sql = pick(g.dice, "generate_series(1, 4) ", "(VALUES (2), (5), (20)) ", "unnest(ARRAY[3, 1, 21]) ") + alias + " (id)"
	}
	return r
}

func (g *generator) from(r request) relation {
	from := g.source(r, nil)
	several(g.dice, "join", 0, pick(g.dice, 2, 0, 1, 1, 3), func() bool {
		if g.room > 0 && from.filter == "" {
			from = g.join(r, from)
		}
		return true
	})
	return from
}

func (g *generator) join(r request, left relation) relation {
	outer := !r.locking
	how := g.weighted(40, when(outer, 30), when(outer, 8), when(outer && !g.mysql, 8), when(len(left.key) < 2, 3), 8)
	word := []string{" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ", " CROSS JOIN ", ", "}[how]
	right := g.rightSide(r, left, word != " RIGHT JOIN " && word != " FULL JOIN ")
	both := relation{
		sql: left.sql + word + right.sql, columns: slices.Concat(left.columns, right.columns), names: slices.Concat(left.names, right.names),
		merged: left.merged, hasPart: left.hasPart || right.hasPart,
	}
	if left.key != nil && right.key != nil {
		both.key = slices.Concat(left.key, right.key)
	}
	common := filter(right.columns, func(c column) bool { return slices.Contains(left.names, c.name) })
	usable := filter(common, func(c column) bool { return count(both.names, c.name) == 2 && c.kind.plain() })
	switch {
	case word == ", ":
		both.filter = g.tie(left.columns, right.columns)
	case word == " CROSS JOIN ":
	case g.oneIn(7) && len(usable) > 0:
		if g.oneIn(3) && len(usable) == len(common) && !both.hasPart {
			both.sql = left.sql + " NATURAL" + word + right.sql
		} else {
			usable = []column{g.column(usable)}
			both.sql += " USING (" + usable[0].name + ")"
		}
		both.merge(usable)
	default:
		both.sql += " ON " + g.on(r, left, right, word == " FULL JOIN ")
	}
	return both
}

// rightSide returns a source, or now and then a join in parentheses.
func (g *generator) rightSide(r request, left relation, lateral bool) relation {
	if !lateral {
		left.columns = nil
	}
	right := g.source(r, left.columns)
	nested := maybe(g.dice, "nested", when(g.room > 0, 6), func() relation { return g.join(r, right) })
	if nested.sql == "" || nested.filter != "" {
		return right
	}
	nested.sql = "(" + nested.sql + ")"
	return nested
}

func (g *generator) on(r request, left, right relation, full bool) string {
	s := &scope{columns: slices.Concat(left.columns, right.columns), closed: full}
	if !g.mysql {
		s.outer = r.outer
	}
	tie := g.tie(left.columns, right.columns)
	more := maybe(g.dice, "on", 30, func() string { return g.predicate(s, 1) })
	switch how := g.weighted(10, when(!full, 1), when(!full, 1)); {
	case more == "":
		return tie
	case how == 2:
		return more
	case how == 1:
		return tie + " OR " + more
	}
	return tie + " AND " + more
}

func (r *relation) merge(columns []column) {
	for _, c := range columns {
		at := slices.Index(r.names, c.name)
		r.names = slices.Delete(r.names, at, at+1)
		r.merged = append(slices.Clip(r.merged), column{name: c.name, sql: c.name, kind: c.kind, origin: c.origin})
	}
}

// scope returns what the clauses after a FROM see. Some columns whose names are clear lose their qualifier.
func (g *generator) scope(from relation, outer []column) *scope {
	s := &scope{columns: slices.Concat(from.columns, from.merged), outer: outer, key: from.key}
	s.columns = filter(s.columns, func(c column) bool { return c.qualified != "" || count(from.names, c.name) == 1 })
	if g.oneIn(3) {
		for i, c := range s.columns {
			if count(from.names, c.name) == 1 && !strings.Contains(from.sql, "USING") && !strings.Contains(from.sql, "NATURAL") {
				s.columns[i].sql = c.name
			}
		}
	}
	return s
}

func count(names []string, name string) int {
	return len(filter(names, func(other string) bool { return other == name }))
}
