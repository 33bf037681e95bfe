package generate

// MariaDB answers some statements wrongly under some plans, so it cannot judge them.

// trustsWindows is false in a subquery, whose window functions keep values of an earlier evaluation.
func (g *generator) trustsWindows(r request) bool { return !g.mysql || len(r.outer) == 0 }

// trustsWith is false in a write, where a recursive CTE can crash the server.
func (g *generator) trustsWith() bool { return !g.mysql || g.role != Write }
