package generate

import (
	"slices"
	"strings"
)

// joinedWrite returns an UPDATE or DELETE with a join. A row takes values only from a source that has one match for it.
func (g *generator) joinedWrite(t *table) string {
	if g.mysql && !g.bar(t) {
		return g.update(t)
	}
	alias := g.alias()
	target := t.relation().as(alias)
	source := g.keyed(target.columns)
	both := &scope{columns: slices.Concat(target.columns, source.columns), key: target.key}
	values, on := &scope{columns: target.columns, key: target.key}, g.tie(target.columns, source.columns)
	if !g.oneIn(3) {
		values, on = both, g.column(ofKind(target.columns, g.integer())).sql+" = "+source.key[0]
	}
	join := target.sql + pick(g.dice, " JOIN ", " JOIN ", " LEFT JOIN ") + source.sql + " ON " + on
	switch deletes := g.oneIn(3); {
	case g.mysql && deletes:
		return pick(g.dice, "DELETE "+alias+" FROM ", "DELETE FROM "+alias+" USING ") + join + g.where(both, 0)
	case g.mysql:
		return "UPDATE " + join + " SET " + g.assignments(t, values, alias+".", 1) + g.where(both, 0)
	case deletes:
		return "DELETE FROM " + target.sql + " USING " + source.sql + g.where(both, 0, on) + g.returning(t, alias, true)
	}
	return "UPDATE " + target.sql + " SET " + g.assignments(t, values, "", 2) + " FROM " + source.sql + g.where(both, 0, on) + g.returning(t, alias, true)
}

// twoTargets returns MySQL's UPDATE or DELETE of two tables.
func (g *generator) twoTargets(t *table) string {
	if !g.bar(t) {
		return g.update(t)
	}
	other := g.table(t.relation().columns)
	first, second := t.relation().as(g.alias()), other.relation().as(g.alias())
	a, b := first.columns[0].source, second.columns[0].source
	own := func(r relation) *scope { return &scope{columns: r.columns, key: r.key, closed: true} }
	join := first.sql + pick(g.dice, " JOIN ", " LEFT JOIN ") + second.sql + " ON " + g.tie(first.columns, second.columns)
	where := g.where(&scope{columns: slices.Concat(first.columns, second.columns), closed: true}, 0)
	if g.oneIn(2) {
		return "DELETE " + a + ", " + b + " FROM " + join + where
	}
	set := g.assignments(t, own(first), a+".", 1)
	// MariaDB may join the rest of the second table to a row that it has already changed.
	if assigned, _, _ := strings.Cut(set, " "); !strings.Contains(join+where, assigned) {
		more := g.assignments(other, own(second), b+".", 1)
		if assigned, _, _ = strings.Cut(more, " "); !strings.Contains(join+where, assigned) {
			set += ", " + more
		}
	}
	return "UPDATE " + join + " SET " + set + where
}

// bar keeps the rest of a statement from the tables that a write to t can change, if any others are
// left. MySQL lets a join see the rows that it has already changed.
func (g *generator) bar(t *table) bool {
	family := t.family(g.schema)
	if len(family) < len(g.schema.tables) {
		g.barred = family
	}
	return len(family) < len(g.schema.tables)
}

func (g *generator) readingCTE(t *table) string {
	return part(g.dice, "with", g.with) + pick(g.dice, g.update, g.delete, g.insertQuery, g.joinedWrite)(t)
}

// descends reports whether foreign keys lead from t to an ancestor.
func (t *table) descends(ancestor *table) bool {
	return t.foreignKey != "" && (t.parent == ancestor || t.parent.descends(ancestor))
}

// family returns t and the tables that foreign keys tie to it.
func (t *table) family(s *Schema) []*table {
	root := func(t *table) *table {
		for t.foreignKey != "" {
			t = t.parent
		}
		return t
	}
	return filter(s.tables, func(other *table) bool { return root(other) == root(t) })
}

func (g *generator) merge(t *table) string {
	target := t.relation().as(g.alias())
	source := g.keyed(target.columns)
	both := &scope{columns: slices.Concat(target.columns, source.columns), key: target.key}
	unmatched := &scope{columns: source.columns}
	on, id := target.key[0], source.key[0]
	if g.oneIn(3) {
		on, id = g.column(ofKind(target.columns, g.integer())).sql, id+" + "+g.offset()
	}
	condition := func(s *scope) string { return " AND " + g.predicate(s, 1) }
	actions := maybe(g.dice, "delete", 30, func() string { return " WHEN MATCHED" + condition(both) + " THEN DELETE" })
	actions += maybe(g.dice, "update", 75, func() string { return " WHEN MATCHED THEN UPDATE SET " + g.assignments(t, both, "", 2) })
	actions += maybe(g.dice, "skip", 15, func() string { return " WHEN NOT MATCHED" + condition(unmatched) + " THEN DO NOTHING" })
	insert := func() string {
		return " WHEN NOT MATCHED THEN INSERT (" + names(t.fields) + ") VALUES (" + g.newRow(t.fields, unmatched, id) + ")"
	}
	if actions += maybe(g.dice, "insert", 60, insert); actions == "" {
		actions = part(g.dice, "insert", insert)
	}
	return "MERGE INTO " + target.sql + " USING " + source.sql + " ON " + on + " = " + source.key[0] + actions
}

// writingCTE returns a write to t in WITH, whose rows a query reads or a write to an unrelated table uses.
func (g *generator) writingCTE(t *table) string {
	first := part(g.dice, "first", func() string { return pick(g.dice, g.delete, g.update, g.insert)(t) })
	first, _, _ = strings.Cut(first, " RETURNING ")
	changed := t.relation()
	changed.sql, changed.hasPart = "changed", false
	for i := range changed.columns {
		changed.columns[i].direct = false
	}
	g.ctes = []relation{changed}
	sql := "WITH changed AS (" + first + " RETURNING " + names(t.fields) + ") "
	others := filter(g.schema.tables, func(other *table) bool { return !slices.Contains(t.family(g.schema), other) })
	if g.oneIn(2) && len(others) > 0 {
		return sql + pick(g.dice, g.insertQuery, g.joinedWrite)(pick(g.dice, others...))
	}
	return sql + g.selection(request{top: true}).sql
}
