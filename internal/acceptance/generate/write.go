package generate

import (
	"fmt"
	"slices"
	"strings"
)

// write returns a statement that changes t, in the same way in whatever order it meets the rows.
func (g *generator) write(t *table) string {
	return part(g.dice, "write", func() string {
		if g.mysql { // whose subqueries see what the statement's cascades have done so far
			g.barred = filter(g.schema.tables, func(other *table) bool { return other.descends(t) || other == t && g.schema.mysql8 })
		}
		kinds := []func(*table) string{g.update, g.delete, g.insert, g.insertQuery, g.joinedWrite, g.limitedWrite, g.merge, g.writingCTE, g.readingCTE, g.twoTargets}
		return kinds[g.weighted(22, 8, 22, 14, 16, 7, when(!g.mysql, 8), when(!g.mysql, 7), when(!g.mysql, 4), when(g.mysql, 4))](t)
	})
}

func (g *generator) returning(t *table, qualifier string, possible bool) string {
	return maybe(g.dice, "returning", when(possible && !g.schema.mysql8, 30), func() string {
		s := &scope{columns: t.relation().as(qualifier).columns, closed: true}
		return " RETURNING " + qualifier + ".id, " + g.expr(s, g.kindIn(s, anyKind), 1)
	})
}

// value returns a constant for a field. Most values of a unique one are new.
func (g *generator) value(f *field) string {
	switch g.weighted(6, when(!f.notNull, 1+when(f.constrained(), 6)), when(f.name == "id", 14), when(f.fallback != "", 2)) {
	case 1:
		return g.constant("NULL")
	case 2:
		return g.constant(fmt.Sprint(idPool + 1 + g.below(80)))
	case 3:
		return "DEFAULT"
	}
	return g.constant(pick(g.dice, f.values...))
}

// computed returns an expression that a field without constraints can hold.
func (g *generator) computed(f *field, s *scope) string {
	sql := apply(f.kind.fit, g.expr(s, f.kind, 2))
	if f.notNull {
		return "coalesce(" + sql + ", " + apply(f.kind.cast, f.values[0]) + ")"
	}
	return sql
}

// offset returns a number that takes ids far from all others.
func (g *generator) offset() string { return fmt.Sprint(100 * (1 + g.below(9999))) }

// assignments returns a SET list. Keys get constants or move far, so that no row wants a key that another gives up.
func (g *generator) assignments(t *table, s *scope, qualifier string, most int) string {
	var done []*field
	return clause("", several(g.dice, "assignment", 1, most, func() string {
		fields := t.fields
		if free := filter(fields, func(f *field) bool { return !f.constrained() }); !g.oneIn(4) {
			fields = free
		}
		f := pickNamed(g.dice, fields, func(f *field) string { return f.name })
		if slices.Contains(done, f) {
			return ""
		}
		done = append(done, f)
		switch g.weighted(2, when(!f.constrained(), 5), when(f.name == "id", 6)) {
		case 1:
			return qualifier + f.name + " = " + g.computed(f, s)
		case 2:
			return qualifier + "id = " + s.key[0] + " + " + g.offset()
		}
		return qualifier + f.name + " = " + g.value(f)
	}), ", ")
}

// target returns the scope of a statement on t alone.
func (g *generator) target(t *table) *scope { return g.scope(t.relation().as(t.name), nil) }

func (g *generator) update(t *table) string {
	s := g.target(t)
	return "UPDATE " + t.name + " SET " + g.assignments(t, s, "", 3) + g.where(s, when(!g.oneIn(8), 1)) + g.returning(t, t.name, !g.mysql)
}

func (g *generator) delete(t *table) string {
	return "DELETE FROM " + t.name + g.where(g.target(t), 1) + g.returning(t, t.name, true)
}

func (g *generator) limitedWrite(t *table) string {
	s := g.target(t)
	sql := "DELETE FROM " + t.name
	if !g.oneIn(3) {
		sql = "UPDATE " + t.name + " SET " + g.assignments(t, s, "", 2)
	}
	rows := g.where(s, 0)
	g.keepFromSorting(t)
	rows += clause(" ORDER BY ", g.byKey(s, nil), ", ") + " LIMIT " + g.constant(pick(g.dice, "1", "2", "3"))
	if g.mysql {
		return sql + rows
	}
	// PostgreSQL may run an IN's locking subquery again for each row, and so pass its limit.
	test := pick(g.dice, "id IN (%s)", "id = ANY (ARRAY(%s FOR UPDATE))", "id = ANY (ARRAY(%s FOR UPDATE SKIP LOCKED))",
		"id IN (WITH next AS MATERIALIZED (%s FOR UPDATE SKIP LOCKED) SELECT id FROM next)")
	return sql + " WHERE " + fmt.Sprintf(test, "SELECT id FROM "+t.name+rows) + g.returning(t, t.name, true)
}

// given returns the fields that an INSERT names: the id first, and all that have no default.
func (g *generator) given(t *table) []*field {
	few := g.oneIn(3)
	return filter(t.fields, func(f *field) bool { return !few || f.notNull && f.fallback == "" || f == t.up() })
}

func (g *generator) insert(t *table) string {
	if g.mysql { // where a row's subquery sees the rows before it, or is an error
		g.barred = append(g.barred, t)
	}
	fields := g.given(t)
	rows := several(g.dice, "row", 1, pick(g.dice, 3, 1, 1), func() string {
		var cells []string
		for _, f := range fields {
			cells = append(cells, part(g.dice, f.name, func() string {
				if g.oneIn(25) && !f.constrained() {
					return g.computed(f, &scope{})
				}
				return g.value(f)
			}))
		}
		return "(" + strings.Join(cells, ", ") + ")"
	})
	return g.insertion(t, fields, "VALUES "+strings.Join(rows, ", "), 55)
}

// insertion returns an INSERT of rows that come in a determined order, in percent of all an upsert.
func (g *generator) insertion(t *table, fields []*field, rows string, percent int) string {
	sql := " INTO " + t.name + " (" + names(fields) + ") " + rows
	upsert := maybe(g.dice, "upsert", percent, func() string {
		f := pick(g.dice, t.fields...)
		if g.mysql {
			return pick(g.dice, "INSERT IGNORE"+sql, "REPLACE"+sql, "INSERT"+sql+" ON DUPLICATE KEY UPDATE "+t.name+"."+f.name+" = VALUES("+f.name+")",
				"INSERT"+sql+" ON DUPLICATE KEY UPDATE "+t.name+".n = (coalesce("+t.name+".n, 0) + 1) % 9")
		}
		conflict := " ON CONFLICT (" + t.primaryKey() + ")"
		if g.oneIn(3) && t.unique != "" {
			conflict = " ON CONFLICT (" + t.unique + ")"
		}
		s := &scope{columns: slices.Concat(t.relation().as(t.name).columns, t.relation().as("excluded").columns), key: []string{t.name + ".id"}}
		switch g.weighted(2, 1, 2, 3) {
		case 0:
			return "INSERT" + sql + " ON CONFLICT DO NOTHING"
		case 1:
			return "INSERT" + sql + conflict + " DO NOTHING"
		case 2:
			return "INSERT" + sql + conflict + " DO UPDATE SET " + f.name + " = excluded." + f.name
		}
		return "INSERT" + sql + conflict + " DO UPDATE SET " + g.assignments(t, s, "", 2) + g.where(s, 0)
	})
	if upsert == "" {
		upsert = "INSERT" + sql
	}
	return upsert + g.returning(t, t.name, !g.mysql || strings.HasPrefix(rows, "VALUES"))
}

// keyed returns a source whose rows have different integer keys, none of them NULL.
func (g *generator) keyed(near []column) relation {
	return part(g.dice, "keyed", func() relation {
		g.room--
		alias := g.alias()
		switch g.weighted(10, when(len(g.ctes) > 0 && len(g.ctes[0].key) == 1, 1000), 2, 4) {
		case 1:
			return g.ctes[0].as(alias)
		case 2:
			return g.series(alias)
		case 3:
			return g.summary().as(alias)
		}
		return g.table(near).relation().as(alias)
	})
}

// summary returns a derived table with a row for each value of an integer column.
func (g *generator) summary() relation {
	from := g.from(request{locking: true})
	s := g.scope(from, nil)
	key, k := g.column(ofKind(s.columns, g.integer())), g.kindIn(s, (*kind).hasExtremes)
	outputs := []output{{sql: key.sql, alias: "k", kind: key.kind, source: key}, {sql: g.aggregate(g.aggregated(s), k), alias: "total", kind: k}}
	q := result("(SELECT ", outputs, " FROM "+from.sql+g.where(s, 0, from.filter, key.sql+" IS NOT NULL")+" GROUP BY 1)", nil)
	q.key = []string{"k"}
	return q
}

// newRow returns the cells of a new row that is made of a row of a source.
func (g *generator) newRow(fields []*field, s *scope, id string) string {
	cells := []string{id}
	for _, f := range fields[1:] {
		cells = append(cells, part(g.dice, f.name, func() string {
			parents := filter(s.columns, func(c column) bool { return f.refers != nil && c.origin == f.refers })
			switch {
			case len(parents) > 0 && len(g.ctes) == 0:
				return parents[0].sql
			case f.constrained():
				return "NULL"
			case g.oneIn(4) || len(ofKind(s.columns, f.kind)) == 0:
				return pick(g.dice, f.values...)
			}
			return g.computed(f, s)
		}))
	}
	return strings.Join(cells, ", ")
}

func (g *generator) insertQuery(t *table) string {
	source := g.keyed(t.relation().columns)
	s, id, upserts := &scope{columns: source.columns, key: source.key}, source.key[0], 100
	if !g.oneIn(3) {
		id, upserts = id+" + "+g.offset(), 10
	}
	s.windows = g.oneIn(8)
	fields := g.given(t)
	cells := g.newRow(fields, s, id)
	s.windows = false
	return g.insertion(t, fields, "SELECT "+cells+" FROM "+source.sql+g.where(s, 0)+g.tail(request{}, func() []string { return g.byKey(s, nil) }), upserts)
}
