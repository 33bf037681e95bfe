package exec_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/exec"
)

// mergeOrGather answers as the proxy does.
func (r *rig) mergeOrGather(s *exec.Select) answer {
	if a := r.merge(s); !errors.Is(a.err, exec.ErrGather) {
		return a
	}
	return r.gather(s)
}

// testLittleMoves runs queries over a table that is many times gather_limit. In the file, a heading
// says whether Merge may be tried.
func testLittleMoves(t *testing.T, r *rig) {
	run := r.gather
	for line := range strings.Lines(readFile(t, "little.sql")) {
		switch line = strings.TrimSpace(line); {
		case line == "[merge]":
			run = r.mergeOrGather
		case line != "" && !strings.HasPrefix(line, "--"):
			for _, binary := range []bool{false, true} {
				s := r.prepare(t, line, binary)
				if problem := differs(r.within(8000, run, s), r.oracle(s)); problem != "" {
					t.Errorf("binary=%t %s\n%s", binary, line, problem)
					break
				}
			}
		}
	}
}

// testSmallMessages has data wait in MySQL's variables. PostgreSQL has no such place.
func testSmallMessages(t *testing.T, r *rig) {
	defer func() { r.message = 0 }()
	r.message = 20_000
	for _, sql := range []string{
		"SELECT a.id, a.filler, b.id, count(*) OVER () FROM bulk a JOIN bulk b ON a.n = b.id",
		"SELECT a.id, b.filler FROM bulk a LEFT JOIN (SELECT * FROM bulk WHERE n < 900) b ON a.n = b.id ORDER BY a.id",
		"SELECT n, max(left(filler, 99)) FROM bulk GROUP BY n ORDER BY sum(id), n",
	} {
		for _, binary := range []bool{false, true} {
			s := r.prepare(t, sql, binary)
			answer := r.gather
			if !strings.Contains(sql, "JOIN") {
				answer = r.merge
			}
			if got := answer(s); !r.mysql && !refused(got, "lets a shard take") {
				t.Errorf("%s: %v", sql, got.err)
			} else if problem := differs(got, r.oracle(s)); r.mysql && problem != "" {
				t.Errorf("%s: %s", sql, problem)
			}
		}
	}
	if r.mysql {
		s := r.prepare(t, "SELECT count(*), count(@shardway_0_0) FROM staff", false)
		if problem := differs(r.merge(s), r.oracle(s)); problem != "" {
			t.Errorf("a variable was left: %s", problem)
		}
	}
}

// testManyWindows has a server rank more rows than it is shown at a time.
func testManyWindows(t *testing.T, r *rig) {
	defer func() { r.message = 0 }()
	r.message = 20_000
	const key = "concat(CASE WHEN n % 3 = 0 THEN 'É' ELSE 'e' END, n % 700, left(filler, 300))"
	for _, sql := range []string{
		"SELECT id FROM bulk ORDER BY " + key + " DESC, id",
		"SELECT id FROM bulk ORDER BY id % 3, " + key + ", id LIMIT 1500 OFFSET 1200",
		"SELECT n % 2 FROM bulk ORDER BY concat(n % 2, filler) OFFSET 1 ROWS FETCH FIRST 5 ROWS WITH TIES",
		"SELECT DISTINCT concat(n % 700, left(filler, 9)) FROM bulk ORDER BY 1",
		"SELECT concat(n % 700, left(filler, 9)), sum(id) FROM bulk GROUP BY 1 ORDER BY 1 DESC",
	} {
		for _, binary := range []bool{false, true} {
			s := r.prepare(t, sql, binary)
			if problem := differs(r.within(4000, r.merge, s), r.oracle(s)); problem != "" {
				t.Errorf("binary=%t %s: %s", binary, sql, problem)
			}
		}
	}
}

// joiner writes queries whose tables are tied in ways that keys and filters may or may not follow.
type joiner struct {
	*generator
	tables int
}

// source returns something that has the columns a, b and c, under a new label.
func (j *joiner) source(depth int) (sql string, columns []string) {
	j.tables++
	label := fmt.Sprint("t", j.tables)
	names := []string{"a", "b", "c"}
	switch kind := j.IntN(4 + min(depth, 1)*3); kind {
	case 0, 1:
		sql, names = "staff", []string{"id", "boss", "bonus", "site_id"}
	case 2:
		sql, names = "shift", []string{"staff_id", "hours", "seq"}
	case 3:
		sql, names = j.pick("site", "shared", "(SELECT 1 AS id UNION ALL SELECT 4)"), []string{"id"}
	default:
		sql = "(" + j.block(depth-1, 3, nil, true) + ")"
	}
	for _, name := range names {
		columns = append(columns, label+"."+name)
	}
	return sql + " " + label, columns
}

func (j *joiner) operand(columns ...string) string {
	column := j.pick(columns...)
	return j.pick(column, column, column, column, column+" + 1", "coalesce("+column+", 1)")
}

func (j *joiner) test(own, outer []string, depth int) string {
	column, n := j.pick(own...), j.IntN(10)
	switch kind := j.IntN(6 + min(depth, 1)*4); {
	case kind < 2:
		other := j.pick(append(outer, own...)...)
		return column + " = " + j.pick(other, other, "coalesce("+other+", 2)")
	case kind == 2:
		return j.pick(fmt.Sprint(column, " < ", n), fmt.Sprint(column, " IN (1, 4, ", n, ")"), fmt.Sprint(column, " > 2"))
	case kind == 3:
		return j.pick(column+" IS NULL", column+" IS NOT NULL", fmt.Sprint("coalesce(", column, ", 0) < ", n))
	case kind < 6:
		return "(" + j.test(own, outer, 0) + j.pick(" OR ", " AND ") + j.test(own, outer, depth) + ")"
	case kind < 8:
		return column + j.pick(" IN (", " IN (", " NOT IN (") + j.block(depth-1, 1, nil, false) + ")"
	case kind == 8:
		return j.maybe("NOT ") + "EXISTS (" + j.block(depth-1, 1, own, false) + ")"
	}
	from, inner := j.source(0)
	return fmt.Sprintf("%s >= (SELECT %s(%s) FROM %s%s)", column, j.pick("count", "min"), j.pick(inner...), from, j.maybe(" WHERE "+j.pick(inner...)+" = "+j.pick(own...)))
}

// block returns a query of the given width, which is correlated with outer if that is set.
func (j *joiner) block(depth, width int, outer []string, mayLimit bool) string {
	from, columns := j.source(depth)
	for range j.IntN(2 + depth/2) {
		next, more := j.source(depth)
		from += j.pick(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + next + " ON " + j.operand(columns...) + " = " + j.operand(more[0], j.pick(more...))
		columns = append(columns, more...)
		from += j.pick("", "", " AND "+j.test(columns, nil, 0))
	}
	switch {
	case outer != nil:
		from += " WHERE " + j.pick(columns...) + " = " + j.pick(outer...)
	case j.IntN(2) == 0:
		from += " WHERE " + j.test(columns, nil, depth)
	}
	grouped := j.IntN(4) == 0
	var items, order []string
	for i := range width {
		item := j.pick(columns...)
		if grouped && i == 0 {
			from += " GROUP BY " + item + j.pick("", "", " HAVING count(*) > 1")
		} else if grouped {
			item = j.pick("count(", "max(") + item + ")"
		}
		items, order = append(items, item+" AS "+"abc"[i:i+1]), append(order, fmt.Sprint(i+1))
	}
	if mayLimit && j.IntN(4) == 0 {
		from += " ORDER BY " + strings.Join(order, ", ") + " LIMIT 5"
	}
	return "SELECT " + j.pick("", "", "", "DISTINCT ") + strings.Join(items, ", ") + " FROM " + from
}

func testGeneratedJoins(t *testing.T, r *rig) {
	j, failures := &joiner{generator: &generator{Rand: rand.New(rand.NewPCG(*seed, 1))}}, 0
	for range *statements {
		j.tables = 0
		sql := j.block(1+j.IntN(2), 3, nil, true)
		if strings.Contains(sql, "shared") {
			sql = "WITH shared AS (SELECT hours AS id FROM shift WHERE seq < 15) " + sql
		}
		s := r.prepare(t, sql, j.IntN(4) == 0)
		got, want := r.gather(s), r.oracle(s)
		if problem := differs(got, want); problem != "" {
			t.Errorf("seed %d, binary=%t: %s\n%s", *seed, s.Stmt.Prepared, sql, problem)
			if failures++; failures == 5 {
				return
			}
		}
	}
}
