package generate

import (
	"fmt"
	"slices"
	"strings"
)

// request is what the place of a query demands of it.
type request struct {
	outer     []column
	kinds     []*kind // of its columns; nil for any
	top       bool    // its rows go to the client
	named     bool    // its columns need different names
	single    bool    // it has at most one row
	plain     bool    // its columns have no twins
	unlimited bool    // it has no LIMIT
	unordered bool    // it has no ORDER BY either
	ordered   bool
	whole     bool // it has no OFFSET or WITH TIES
	repeats   bool // it has no DISTINCT
	locking   bool // each row of it is made of rows of tables
}

// output is an item of a select list.
type output struct {
	sql    string
	alias  string
	kind   *kind
	source column // if it is a plain column
}

// exact returns an expression that orders the output's values and leaves no ties between different ones.
func (o output) exact() string { return apply(o.kind.exact, o.sql) }

// query returns a query whose rows are determined, and so is their order if it has an ORDER BY.
func (g *generator) query(r request) relation {
	return part(g.dice, "query", func() relation {
		defer func(ctes []relation) { g.ctes = ctes }(g.ctes)
		with := maybe(g.dice, "with", when(g.room > 1 && !r.locking && g.trustsWith(), 2+when(r.top, 12)), g.with)
		build := g.selection
		if g.oneIn(12) && g.room > 1 && !r.single && !r.locking && !slices.ContainsFunc(r.kinds, func(k *kind) bool { return !k.plain() }) {
			build = g.setOperation
		}
		q := build(r)
		q.sql = with + q.sql
		return q
	})
}

// with returns a WITH clause, and makes its queries known.
func (g *generator) with() string {
	word := "WITH "
	items := several(g.dice, "cte", 1, 2, func() string {
		name := fmt.Sprint("w", g.number())
		var q relation
		if g.oneIn(4) {
			word, q = "WITH RECURSIVE ", g.recursive(name)
		} else {
			q = g.derived(g.either(pick(g.dice, "", "", "MATERIALIZED ", "NOT MATERIALIZED "), ""), nil)
		}
		g.ctes = append(slices.Clip(g.ctes), relation{sql: name, columns: q.columns, key: q.key})
		return name + " AS " + q.sql
	})
	return word + strings.Join(items, ", ") + " "
}

// recursive returns a walk of a few steps over the rows of a table.
func (g *generator) recursive(name string) relation {
	g.room -= 2
	t := g.table(nil)
	start, step := t.relation().as(g.alias()), t.relation().as(g.alias())
	walk := relation{sql: name, columns: []column{{name: "id", kind: g.integer(), origin: t.field("id")}, {name: "depth", kind: g.integer()}}}
	last := walk.as(g.alias())
	next := g.column(ofKind(step.columns, g.integer())).sql + " = " + last.columns[0].sql
	walk.sql = fmt.Sprintf("(SELECT %s, 0 AS depth FROM %s%s UNION%s SELECT %s, %s + 1 FROM %s JOIN %s ON %s%s)",
		start.key[0], start.sql, g.where(&scope{columns: start.columns, closed: true}, 0), pick(g.dice, " ALL", ""),
		step.key[0], last.columns[1].sql, last.sql, step.sql, next, g.where(&scope{columns: step.columns, closed: true}, 0, last.columns[1].sql+" < 2"))
	return walk
}

func (g *generator) setOperation(r request) relation {
	arm := request{outer: r.outer, kinds: r.kinds, named: true, plain: true, unordered: true}
	q := part(g.dice, "first", func() relation { return g.selection(arm) })
	var outputs []output
	arm.kinds, arm.named, q.key = nil, false, nil
	for _, c := range q.columns {
		arm.kinds, outputs = append(arm.kinds, c.kind), append(outputs, output{alias: c.name, kind: c.kind})
	}
	most := pick(g.dice, 1, 1, 2)
	q.sql += strings.Join(several(g.dice, "arm", 1, most, func() string {
		word := pick(g.dice, g.setOperators(most)...)
		if arm.unordered = !g.oneIn(4) || r.unlimited; arm.unordered {
			return word + g.selection(arm).sql
		}
		return word + "(" + g.selection(arm).sql + ")"
	}), "")
	q.sql += g.tail(r, func() []string { return g.byOutputs(outputs) })
	return q
}

// selection returns one SELECT.
func (g *generator) selection(r request) relation {
	from := g.from(r)
	s := g.scope(from, r.outer)
	correlation := maybe(g.dice, "correlation", when(len(r.outer) > 0, 75), func() string { return g.tie(s.columns, r.outer) })
	body := " FROM " + from.sql + g.where(s, 0, from.filter, correlation)
	total := len(r.kinds) == 0 || g.canAggregate(s, r.kinds[0])
	switch g.weighted(50, when(!r.locking, 22), when(total && !r.locking, 10+when(r.single, 100)), when(r.top && !from.hasPart, 10)) {
	case 1:
		return g.grouped(r, s, body)
	case 2:
		return g.total(r, s, body)
	case 3:
		if s.key != nil {
			return relation{sql: "SELECT " + g.star(from) + body + g.tail(r, func() []string { return g.byKey(s, nil) })}
		}
	}
	s.windows = g.oneIn(7) && !r.locking && g.trustsWindows(r)
	return g.project(r, s, func([]output) string { return body })
}

// star returns a select list of whole rows.
func (g *generator) star(from relation) string {
	c, other := g.column(from.columns), g.column(from.columns)
	switch g.weighted(4, 3, 3, when(!g.mysql && c.direct, 2)) {
	case 1:
		return c.source + ".*"
	case 2:
		return fmt.Sprint(c.source, ".*, ", other.sql, " AS c", g.number())
	case 3:
		return apply(pick(g.dice, "to_jsonb(%s)", "row_to_json(%s)", "CAST(%s AS text)"), c.source) + " AS whole"
	}
	return "*"
}

func (g *generator) grouped(r request, from *scope, body string) relation {
	by := g.group(from, g.trustsRollup(r, body))
	if g.mysql && by.sets != "" { // which allows no ORDER BY
		r.unordered, r.repeats, by.scope.closed = true, true, true
	}
	by.scope.closed = by.scope.closed || !g.trustsNesting(r)
	by.scope.windows = g.oneIn(10) && by.sets == "" && !g.mysql
	return g.project(r, by.scope, func(outputs []output) string { return body + by.sql(g, outputs) + g.having(by, outputs) })
}

// total returns a SELECT of aggregates without groups.
func (g *generator) total(r request, from *scope, body string) relation {
	by := grouping{scope: &scope{rows: g.aggregated(from), outer: from.outer}}
	outputs := g.outputs(r, by.scope)
	if !g.canAggregate(by.scope.rows, outputs[0].kind) {
		outputs[0].kind = g.integer()
	}
	outputs[0].sql = part(g.dice, "total", func() string { return g.aggregate(by.scope.rows, outputs[0].kind) })
	if g.trustsHaving(r, outputs) {
		body += g.having(by, outputs)
	}
	return result("SELECT ", outputs, body, nil)
}

// project adds the select list and the clauses that depend on it. body returns those from FROM to HAVING.
func (g *generator) project(r request, s *scope, body func([]output) string) relation {
	canMerge := !r.locking && !r.repeats && !slices.ContainsFunc(r.kinds, func(k *kind) bool { return !k.plain() })
	how := g.weighted(85, when(canMerge, 12), when(!g.mysql && !r.locking && !r.unordered, 4))
	r.plain = r.plain || how == 1
	outputs := g.outputs(r, s)
	r.unordered = r.unordered || !g.trustsOrder(outputs)
	order := func() []string { return g.order(g.sortable(s), outputs) }
	switch {
	case how == 1 && g.trustsDistinct(s, outputs):
		r.whole = !g.trustsOffset(outputs)
		return result("SELECT DISTINCT ", outputs, body(outputs)+g.tail(r, func() []string { return g.byOutputs(outputs) }), nil)
	case how == 2:
		on := g.groupKey(s).sql
		r.ordered = true
		return result("SELECT DISTINCT ON ("+on+") ", outputs, body(outputs)+g.tail(r, func() []string { return append([]string{g.direction(on)}, order()...) }), s.key)
	}
	return result("SELECT ", outputs, body(outputs)+g.tail(r, order), s.key)
}

func (g *generator) outputs(r request, s *scope) (outputs []output) {
	var names []string
	item := func(k *kind) output {
		o := output{sql: g.expr(s, k, 2), kind: k}
		if at := slices.IndexFunc(s.columns, func(c column) bool { return c.sql == o.sql }); at >= 0 {
			o.source = s.columns[at]
		}
		alias, clear := fmt.Sprint("c", g.number()), o.source.name != "" && !slices.Contains(names, o.source.name)
		if g.oneIn(8) && r.top && s.rows == nil && s.qualifies() && !slices.Contains(names, "n") && k == g.integer() {
			alias, names = "n", append(names, "n") // which hides a column
		}
		long := g.schema.mysql8 && len(o.sql) > 150 // its plan decides where it cuts such a name
		if wanted := g.oneIn(3); wanted || long || r.named && !clear {
			o.alias = alias
		} else {
			names = append(names, o.source.name)
		}
		return o
	}
	for _, k := range r.kinds {
		outputs = append(outputs, part(g.dice, "output", func() output { return item(k) }))
	}
	if r.kinds != nil {
		return outputs
	}
	return several(g.dice, "output", 1, 4, func() output {
		test := anyKind
		if r.plain {
			test = (*kind).plain
		}
		switch g.weighted(20, 1, when(!r.plain, 1), when(r.top && !r.plain && (s.key != nil || s.rows != nil && len(s.columns) == 0), 2+when(s.rows != nil, 4))) {
		case 1:
			return item(g.boolean())
		case 2:
			return item(g.schema.kinds[ratioKind])
		case 3:
			return item(report)
		}
		return item(g.kindIn(s, test))
	})
}

// result puts a SELECT together. key tells its rows apart before the select list.
func result(start string, outputs []output, rest string, key []string) relation {
	var q relation
	var items []string
	for _, o := range outputs {
		c := column{name: o.source.name, kind: o.kind, origin: o.source.origin}
		if items = append(items, o.sql); o.alias != "" {
			c.name, items[len(items)-1] = o.alias, o.sql+" AS "+o.alias
		}
		if q.columns = append(q.columns, c); len(key) == 1 && (o.sql == key[0] || o.source.qualified == key[0]) && strings.HasSuffix(key[0], ".id") {
			q.key = []string{c.name}
		}
	}
	q.sql = start + strings.Join(items, ", ") + rest
	return q
}

// order returns a total order of the rows, as far as the outputs can tell them apart.
func (g *generator) order(s *scope, outputs []output) []string {
	if onlyShown := slices.ContainsFunc(outputs, func(o output) bool { return o.kind == report }); s.key != nil && (!g.oneIn(4) || onlyShown) {
		return g.byKey(s, outputs)
	}
	return append(g.sortKeys(s, 0, 1), g.byOutputs(outputs)...)
}

func (g *generator) byKey(s *scope, outputs []output) []string {
	first := maybe(g.dice, "by output", when(len(outputs) > 0, 40), func() []string {
		if at := g.below(len(outputs)); hasEquality(outputs[at].kind) {
			return []string{g.direction(g.reference(outputs, at))}
		}
		return nil
	})
	return slices.Concat(first, g.sortKeys(s, 0, 1), g.directions(s.key))
}

func (g *generator) byOutputs(outputs []output) (items []string) {
	start := g.below(len(outputs))
	for i := range outputs {
		at := (start + i) % len(outputs)
		if hasEquality(outputs[at].kind) {
			items = append(items, g.direction(g.reference(outputs, at)))
		}
		if !outputs[at].kind.plain() {
			items = append(items, outputs[at].exact())
		}
	}
	return items
}

// reference names an output by position, alias or expression.
func (g *generator) reference(outputs []output, at int) string {
	o := outputs[at]
	return []string{fmt.Sprint(at + 1), o.alias, o.sql}[g.weighted(1, when(o.alias != "", 2), when(o.source.sql != "", 2))]
}

// tail returns ORDER BY and LIMIT, or nothing. Only the client's own rows are ordered without a limit.
func (g *generator) tail(r request, order func() []string) string {
	sorted := func() string {
		sql := clause(" ORDER BY ", order(), ", ")
		switch {
		case r.single:
			return sql + " LIMIT 1"
		case r.top || r.ordered:
			return sql + maybe(g.dice, "limit", 50, func() string { return g.limit(r) })
		}
		return sql + g.limit(r)
	}
	if r.single || r.ordered {
		return part(g.dice, "order", sorted)
	}
	return maybe(g.dice, "order", when(!r.unordered && !r.unlimited, 15+when(r.top, 45)), sorted)
}

func (g *generator) limit(r request) string {
	count, skip := g.constant(pick(g.dice, "1", "2", "3", "3", "4", "5", "5", "7", "9", "20", "20", "0")), g.constant(pick(g.dice, "1", "1", "2", "3", "0"))
	fetches := !g.schema.mysql8
	switch g.weighted(10, when(!r.whole, 5), when(!r.whole, 1), when(fetches && !r.locking && (r.top || !g.mysql), 1), when(fetches && !r.whole, 2)) {
	case 1:
		return " LIMIT " + count + " OFFSET " + skip
	case 2:
		return g.either(" OFFSET "+skip, " LIMIT "+skip+", "+count)
	case 3:
		if !r.whole {
			return " FETCH FIRST " + count + " ROWS WITH TIES"
		}
	case 4:
		return " OFFSET " + skip + " ROWS FETCH NEXT " + count + " ROWS ONLY"
	}
	return " LIMIT " + count
}
