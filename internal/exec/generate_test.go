package exec_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/exec"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the generated queries")
	statements = flag.Int("statements", 120, "how many queries to generate")
)

// generator writes queries that have only one right answer.
type generator struct {
	*rand.Rand
	// joined says that shift is there, as h, beside staff, as s.
	joined bool
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) maybe(text string) string { return g.pick("", text) }

func (g *generator) number() string {
	if g.joined && g.IntN(3) == 0 {
		return g.pick("h.hours", "seq", "h.hours * s.id")
	}
	return g.pick("s.id", "pay", "s.bonus", "boss", "site_id", "s.id % 4", "bonus + 1", "abs(bonus - 8)", "pay * 2",
		"coalesce(bonus, 0)", "CASE WHEN pay > 300 THEN 1 ELSE 0 END", "length(name)", "extract(year FROM hired)")
}

func (g *generator) value() string {
	if g.IntN(2) == 0 {
		return g.number()
	}
	return g.pick("name", "s.name", "grade", "hired", "lower(name)", "concat(name, '-', s.id)", "bonus IS NULL", "pay > 300")
}

func (g *generator) condition() string {
	simple := func() string {
		return g.pick(g.number()+g.pick(" > ", " < ", " <> ", " = ")+fmt.Sprint(g.IntN(12)), g.number()+" IS NOT NULL", "name LIKE '%e%'", "grade <> 'chief'")
	}
	return g.pick(simple(), simple()+" AND "+simple(), "("+simple()+" OR "+simple()+")", "NOT ("+simple()+")")
}

func (g *generator) aggregate() string {
	distinct := g.pick("", "", "DISTINCT ")
	return g.pick("count(*)", "count("+distinct+g.value()+")", "sum("+distinct+g.number()+")", "avg("+distinct+g.number()+")",
		"min("+g.extreme()+")", "max("+g.extreme()+")", "sum("+g.number()+") / count(*)", "round(avg("+g.number()+"), 1)",
		"coalesce(max("+g.number()+"), -1) + count(bonus)")
}

// extreme returns a value that min and max take.
func (g *generator) extreme() string { return g.pick(g.number(), "name", "hired", "grade") }

func (g *generator) from(colocated bool) string {
	if g.joined = g.IntN(3) == 0 || !colocated; !g.joined {
		return " FROM staff s"
	}
	on := " ON h.staff_id = s.id"
	if !colocated {
		on = g.pick(" ON h.hours = s.id", " ON h.staff_id = s.boss")
	}
	return " FROM staff s " + g.pick("JOIN", "LEFT JOIN", "RIGHT JOIN") + " shift h" + on + g.maybe(" AND "+g.condition())
}

func (g *generator) query(colocated bool) string {
	from := g.from(colocated) + g.maybe(" WHERE "+g.condition())
	var items, order []string
	distinct := g.pick("", "", "DISTINCT ")
	switch g.IntN(3) {
	case 0:
		for range 1 + g.IntN(3) {
			items = append(items, g.value())
		}
		if distinct == "" {
			order = append(order, g.value()+g.maybe(" DESC"))
		}
	case 1:
		items = []string{g.aggregate(), g.aggregate()}
	default:
		key := g.value()
		items = []string{key + " AS k", g.aggregate(), g.aggregate()}
		if strings.HasPrefix(items[1], "avg") || strings.HasPrefix(items[2], "avg") {
			distinct = "" // MariaDB 10.11 itself gets such averages wrong
		}
		from += " GROUP BY " + g.pick(key, "1", "k") + g.maybe(", s.site_id") + g.maybe(" HAVING count(*) > 1 OR sum(s.bonus) > 5")
		if distinct == "" && g.IntN(2) == 0 {
			order = append(order, "sum("+g.number()+")"+g.maybe(" DESC"))
		}
	}
	for _, i := range g.Perm(len(items)) {
		order = append(order, fmt.Sprint(i+1)+g.maybe(" DESC"))
	}
	limit := g.maybe(fmt.Sprint(" LIMIT ", g.IntN(9), g.maybe(fmt.Sprint(" OFFSET ", g.IntN(5)))))
	return "SELECT " + distinct + strings.Join(items, ", ") + from + " ORDER BY " + strings.Join(order, ", ") + limit
}

func testGenerated(t *testing.T, r *rig) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	merged, failures := 0, 0
	for range *statements {
		colocated := g.IntN(4) > 0
		sql := g.query(colocated)
		s := r.prepare(t, sql, g.IntN(2) == 0)
		got := answer{err: exec.ErrGather}
		if colocated {
			got = r.merge(s)
		}
		gathered := errors.Is(got.err, exec.ErrGather)
		if gathered {
			got = r.gather(s)
		} else if got.err == nil {
			merged++
		}
		if problem := differs(got, r.oracle(s)); problem != "" {
			t.Errorf("seed %d, binary=%t, gathered=%t: %s\n%s", *seed, s.Stmt.Prepared, gathered, sql, problem)
			if failures++; failures == 10 {
				return
			}
		}
	}
	if merged < *statements/2 {
		t.Errorf("only %d of %d queries were merged", merged, *statements)
	}
}
