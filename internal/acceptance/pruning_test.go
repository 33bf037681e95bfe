package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

const (
	pruningSteps = 100
	pruningRows  = 12
)

// Every table has the columns id, k, code and v, with values that overlap.
var pruningTables = []struct{ name, placement, keys string }{
	{"h", "hash, key: id", "PRIMARY KEY (id), UNIQUE (code)"},
	{"hk", "hash, key: k, partition_column: part", "PRIMARY KEY (part, id)"},
	{"hc", "hash, key: [k, code]", "PRIMARY KEY (id)"},
	{"rr", "round_robin, partition_column: part", "PRIMARY KEY (part, id), UNIQUE (code)"},
	{"child", "key_affinity, parent: rr, key: k, partition_column: part", "PRIMARY KEY (part, id)"},
	{"grandchild", "key_affinity, parent: child, key: k", "PRIMARY KEY (id)"},
	{"loose", "parent_child, parent: h, key: k", "PRIMARY KEY (id)"},
	{"everywhere", "reference", "PRIMARY KEY (id)"},
	{"unlisted", "", "PRIMARY KEY (id)"},
}

// TestRandomQueries looks for shards and partitions that were left out wrongly. For a long run:
//
//	go test ./internal/acceptance -run RandomQueries -seed 1000 -seeds 300
func TestRandomQueries(t *testing.T) {
	eachSeedGroup(t, func(t *testing.T, dialect string, seeds []uint64) {
		settings := "partitions: {start: 100, count: 16}\ntables:\n"
		for _, table := range pruningTables {
			if table.placement != "" {
				settings += fmt.Sprintf("  %s: {strategy: %s}\n", table.name, table.placement)
			}
		}
		r := Start(t, dialect, settings)
		pair := r.Pair()
		fillPruningTables(pair)
		for _, seed := range seeds {
			g, tr := queryMaker{dice: newDice(seed, dialect)}, trial{Pair: pair, seed: seed}
			for range pruningSteps {
				tr.history = nil // writes are undone, so each statement stands alone
				g.run(&tr)
			}
			tr.checkRefusals(15)
		}
	})
}

func fillPruningTables(pair *Pair) {
	d := newDice(0, "")
	for _, t := range pruningTables {
		part := ""
		if strings.Contains(t.placement, "partition_column") {
			part = "part smallint NOT NULL DEFAULT 0, "
		}
		var rows []string
		for i, code := range d.Perm(pruningRows) {
			cells := []any{1 + d.IntN(pruningRows+2), fmt.Sprint("c", code)}
			if d.oneIn(3) {
				cells[d.IntN(2)] = nil
			}
			rows = append(rows, fmt.Sprintf("(%d, %s, %s, %d)", i+1, d.constant(cells[0]), d.constant(cells[1]), d.IntN(4)))
		}
		pair.Must(fmt.Sprintf("CREATE TABLE %s (%sid int NOT NULL, k int, code varchar(8), v int, %s)", t.name, part, t.keys),
			"INSERT INTO "+t.name+" (id, k, code, v) VALUES "+strings.Join(rows, ", "))
	}
}

type queryMaker struct {
	*dice
	aliases int
	// family is the tables of one statement: often relatives, whose joins the router can prove local.
	family []string
}

func (g *queryMaker) run(tr *trial) {
	g.aliases, g.family = 0, pick(g.dice, []string{"h"}, []string{"h", "hk"}, []string{"h", "hk", "everywhere"}, []string{"rr", "child"},
		[]string{"rr", "child", "grandchild"}, []string{"child", "grandchild", "everywhere"}, []string{"hc", "hk", "loose", "h", "rr", "unlisted"})
	if !g.oneIn(8) {
		tr.try(g.step(g.query))
		return
	}
	table := pick(g.dice, g.family...)
	tr.try(Step{SQL: "BEGIN"})
	got, _ := tr.try(g.step(func() string {
		return "UPDATE " + table + " SET v = 100 + id WHERE " + g.condition([]string{table}, 2)
	}))
	if got.Err == nil {
		tr.try(Step{SQL: "SELECT id, v FROM " + table})
	}
	tr.try(Step{SQL: "ROLLBACK"})
}

func (g *queryMaker) query() string {
	from, names := g.from(pick(g.dice, 1, 2, 2, 3))
	tail := from
	if !g.oneIn(6) {
		tail += " WHERE " + g.condition(names, 2)
	}
	var ids []string
	for _, name := range names {
		ids = append(ids, name+".id")
	}
	items := strings.Join(ids, ", ")
	g.prepared = false // the select list comes before the parameters so far
	switch g.IntN(14) {
	case 4:
		return "SELECT " + items + ", count(*) OVER (PARTITION BY " + g.number(names) + ") AS c" + tail
	case 5:
		return "SELECT DISTINCT " + g.number(names) + tail
	case 6:
		column := g.number(names)
		return "SELECT " + column + ", count(DISTINCT " + g.number(names) + ") AS c" + tail + " GROUP BY " + column + " HAVING count(*) < 3"
	case 7:
		return "SELECT " + ids[0] + tail + pick(g.dice, " UNION ", " UNION ALL ", " EXCEPT ") + "SELECT 1 + 2"
	case 8:
		return "WITH w AS (SELECT " + ids[0] + " AS k" + tail + ") SELECT x.id FROM w JOIN " + pick(g.dice, g.family...) + " x USING (k) WHERE " + g.condition([]string{"x"}, 0)
	case 0:
		return "SELECT count(*), max(" + ids[0] + ")" + tail
	case 1:
		column := g.number(names)
		return "SELECT " + column + ", count(*)" + tail + " GROUP BY " + column
	case 2:
		return "SELECT " + items + tail + " ORDER BY " + items + " LIMIT 5"
	case 3:
		return "SELECT " + items + ", (SELECT count(*)" + g.subquery(names, 0) + ") AS c" + tail
	}
	return "SELECT " + items + tail
}

func (g *queryMaker) from(tables int) (sql string, names []string) {
	sql, names = g.joined(tables)
	return " FROM " + sql, names
}

func (g *queryMaker) joined(tables int) (sql string, names []string) {
	if tables == 1 {
		return g.source()
	}
	split := 1 + g.IntN(tables-1)
	left, leftNames := g.joined(split)
	right, rightNames := g.joined(tables - split)
	if len(rightNames) > 1 {
		right = "(" + right + ")"
	}
	names = append(leftNames, rightNames...)
	kind := pick(g.dice, "INNER", "INNER", "LEFT", "LEFT", "RIGHT", g.either("FULL", "LEFT"))
	if tables == 2 && g.oneIn(8) {
		return left + " " + kind + " JOIN " + right + " USING (" + pick(g.dice, "id", "k", "k, code") + ")", names
	}
	on := g.number(leftNames) + " = " + g.number(rightNames)
	if g.oneIn(3) {
		on += pick(g.dice, " AND ", " AND ", " AND ", " OR ") + "(" + g.condition(names, 1) + ")"
	}
	return left + " " + kind + " JOIN " + right + " ON " + on, names
}

func (g *queryMaker) source() (string, []string) {
	g.aliases++
	table, name := pick(g.dice, g.family...), fmt.Sprint("t", g.aliases)
	if g.oneIn(10) { // its columns change places
		table = "(SELECT k AS id, id AS k, code, v FROM " + table + " WHERE " + g.condition([]string{table}, 0) + pick(g.dice, "", " ORDER BY 2 LIMIT 4") + ")"
	}
	return table + " " + name, []string{name}
}

func (g *queryMaker) number(names []string) string {
	return pick(g.dice, names...) + pick(g.dice, ".id", ".k")
}

func (g *queryMaker) value(column string) string {
	switch n := g.IntN(pruningRows + 2); {
	case g.oneIn(12):
		return g.constant(nil)
	case strings.HasSuffix(column, "code"):
		return g.constant(fmt.Sprint(pick(g.dice, "c", "c", "C"), n, pick(g.dice, "", "", " ")))
	case g.oneIn(5):
		// In an outer join, MariaDB itself finds id 7 by "id = 6.5".
		return fmt.Sprintf(pick(g.dice, "'%d'", "%d.0", g.either("%d.5", "%d.00"), "%d + 1", "(%d)", "- -%d", "abs(%d)", "%de0", "CAST(%d AS integer)"), n)
	default:
		return g.constant(n)
	}
}

func (g *queryMaker) condition(names []string, depth int) string {
	if depth == 0 || g.oneIn(3) {
		return g.comparison(names)
	}
	inner := func() string { return g.condition(names, depth-1) }
	switch g.IntN(10) {
	case 0, 1, 2:
		return "(" + inner() + ") AND (" + inner() + ")"
	case 3, 4:
		return inner() + " OR " + inner()
	case 5:
		return fmt.Sprintf(pick(g.dice, "NOT (%s)", "(%s) IS NOT TRUE", "(%s) IS NULL", "(%s) = false", g.either("(%s)", "%s XOR true")), inner())
	case 6:
		return inner() + " AND " + inner()
	case 7:
		return pick(g.dice, "", "NOT ") + "EXISTS (SELECT 1" + g.subquery(names, depth-1) + ")"
	case 8:
		return g.number(names) + " = (SELECT max(1) + count(*)" + g.subquery(names, depth-1) + ")"
	}
	from, inside := g.from(pick(g.dice, 1, 1, 2))
	return g.number(names) + pick(g.dice, " IN", " IN", " NOT IN", " = ANY", " <> ALL") +
		" (SELECT " + g.number(inside) + from + " WHERE " + g.condition(inside, depth-1) + ")"
}

// subquery returns a FROM and a WHERE that refers to the tables around them.
func (g *queryMaker) subquery(outer []string, depth int) string {
	from, names := g.from(pick(g.dice, 1, 1, 2))
	sql := from + " WHERE " + g.number(names) + " = " + g.number(outer)
	if g.oneIn(2) {
		sql += pick(g.dice, " AND ", " AND ", " OR ") + g.condition(append(names, outer...), depth)
	}
	return sql
}

func (g *queryMaker) comparison(names []string) string {
	name := pick(g.dice, names...)
	column := name + pick(g.dice, ".id", ".id", ".k", ".k", ".code")
	if len(names) == 1 && g.oneIn(3) {
		column = column[len(name)+1:]
	}
	value := func() string { return g.value(column) }
	switch g.IntN(12) {
	case 0:
		return column + pick(g.dice, " IS NULL", " IS NULL", " IS NOT NULL")
	case 1:
		return column + g.either(" IS NOT DISTINCT FROM ", " <=> ") + value()
	case 2, 3:
		return column + pick(g.dice, " IN (", " IN (", " NOT IN (") + g.list(4, ", ", value) + ")"
	case 4:
		return "(" + column + ", " + name + ".code) IN (" + g.list(4, ", ", func() string { return "(" + value() + ", " + g.value("code") + ")" }) + ")"
	case 5:
		return g.number(names) + " = " + g.number(names)
	case 6:
		return column + pick(g.dice, " < ", " <> ", " >= ") + value()
	case 7:
		return value() + " = " + column
	case 8:
		if !g.mysql {
			return name + ".k = ANY (" + pick(g.dice, "ARRAY[1, 5]", "'{2,NULL,7}'", "'{3,4}'::int[]", "'{}'") + ")"
		}
	}
	return column + " = " + value()
}
