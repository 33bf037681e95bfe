package exec_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// pagedQuery returns a join of large tables, in a total order that one of them may or may not decide.
func (g *generator) pagedQuery() string {
	from := "bulk a" + g.pick(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + "bulk b ON " +
		g.pick("b.id = a.n", "b.n = a.id", "b.id = a.n % 90", "b.n = a.n AND b.id > 40") + g.pick("", "", " LEFT JOIN staff s ON s.id = b.n % 9")
	where := g.pick("", "", " WHERE b.n % 7 = 3", " WHERE b.id % 400 = 5 OR b.id IS NULL", " WHERE a.n > 2800", " WHERE b.id > 2000 AND a.id < 2950",
		" WHERE NOT EXISTS (SELECT 1 FROM bulk c WHERE c.n = a.id AND c.id > 900)")
	items, rest := g.pick("a.id, a.n, b.id AS other", "DISTINCT a.id, a.n, b.n % 2 AS other", "a.id, b.n, b.id AS other", "a.id, a.n % 5 AS n, b.id AS other"), ""
	order := g.pick("a.id", "id DESC", "1", "2, 1", "n DESC, id", "other DESC, a.id") + ", other"
	switch g.IntN(5) {
	case 0:
		items, rest, order = "a.id, count(b.id) AS n", " GROUP BY a.id"+g.maybe(" HAVING count(b.id) > 0"), g.pick("a.id DESC", "n DESC, 1")
	case 1:
		items, order = "a.n, (SELECT max(c.id) FROM bulk c WHERE c.n = a.id) AS other", g.pick("a.n DESC", "a.filler, a.n")+g.maybe(", a.id")+", other"
	}
	return fmt.Sprintf("SELECT %s FROM %s%s%s ORDER BY %s LIMIT %d OFFSET %s", items, from, where, rest, order, 1+g.IntN(12), g.pick("0", "0", "7", "60"))
}

func testPages(t *testing.T, r *rig) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 2))}
	for range *statements / 4 {
		sql := g.pagedQuery()
		s := r.prepare(t, sql, g.IntN(3) == 0)
		want := r.oracle(s)
		for range 2 { // the second time, the shape remembers its way
			if problem := differs(r.gather(s), want); problem != "" || want.err != nil {
				t.Fatalf("seed %d, binary=%t: %s\n%s%v", *seed, s.Stmt.Prepared, sql, problem, want.err)
			}
		}
	}
}
