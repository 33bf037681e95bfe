package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/txn"
)

func TestExecutor(t *testing.T) {
	eachDialect(t, func(t *testing.T, r *rig) {
		for _, test := range []struct {
			name string
			run  func(*testing.T, *rig)
		}{
			{"cases", testCases}, {"generated", testGenerated}, {"limit", testGatherLimit},
			{"little", testLittleMoves}, {"joins", testGeneratedJoins}, {"message", testSmallMessages}, {"windows", testManyWindows},
			{"pruned", testPruned}, {"locking", testLocking}, {"transaction", testTransaction}, {"sink", testFailingSink},
			{"moment", testOneMoment}, {"pages", testPages},
		} {
			t.Run(test.name, func(t *testing.T) { test.run(t, r) })
		}
	})
}

// testCases runs the files of cases. A line is a statement, with its arguments after " -- ", or a
// SET, or a heading that says how the statements below it are answered:
//
//	[stream]  by Merge, with nothing brought together; Gather must agree
//	[finish]  by Merge, on a server; Gather must agree
//	[decline] by Gather, after Merge has declined
//	[gather]  by Gather
//	[fails]   with the database's error, by both
//	[refused] with a refusal, by both
//
// "not-mysql" starts a statement that MySQL rejects, answers in no fixed way, or warns of.
func testCases(t *testing.T, r *rig) {
	own := map[bool]string{false: "postgres_cases.sql", true: "mysql_cases.sql"}[r.mysql]
	way, cases := "", readFile(t, "cases.sql")+readFile(t, own)
	isMySQL := r.mysql && testdb.Version(t, "mysql").MySQL
	if isMySQL { // the cases are written for MariaDB's default mode
		cases = strings.NewReplacer("sql_mode = DEFAULT", "sql_mode = 'STRICT_TRANS_TABLES'", "EMPTY_STRING_IS_NULL,", "").Replace("SET sql_mode = DEFAULT\n" + cases)
	}
	for line := range strings.Lines(cases) {
		line, marked := strings.CutPrefix(line, "not-mysql ")
		switch line = strings.TrimSpace(line); {
		case marked && isMySQL:
		case line == "" || strings.HasPrefix(line, "--"):
		case line[0] == '[':
			way = strings.Trim(line, "[]")
		case strings.HasPrefix(line, "SET "):
			r.set(t, line)
		default:
			sql, args, _ := strings.Cut(line, " -- ")
			for _, binary := range []bool{false, true} {
				if problem := r.runCase(r.prepare(t, sql, binary, strings.Fields(args)...), way); problem != "" {
					t.Errorf("[%s] binary=%t %s\n%s", way, binary, line, problem)
					break
				}
			}
			if way == "gather" || args != "" && way != "fails" && way != "refused" {
				r.holdShards(t)
				if problem := r.runCase(r.prepare(t, sql, true, strings.Fields(args)...), "gather"); problem != "" {
					t.Errorf("after writes under READ COMMITTED: %s\n%s", line, problem)
				}
				r.tx.Rollback()
			}
		}
	}
}

func (r *rig) runCase(s *exec.Select, way string) string {
	if way == "refused" {
		if a := r.merge(s); !refused(a, "") && (!errors.Is(a.err, exec.ErrGather) || !refused(r.gather(s), "")) {
			return "not refused"
		}
		return ""
	}
	want := r.oracle(s)
	if (want.err != nil) != (way == "fails") {
		return "the plain database: " + differs(want, answer{err: errors.New("the opposite")})
	}
	merged := want
	switch way {
	case "stream":
		merged = r.within(0, r.merge, s)
	case "finish":
		merged = r.merge(s)
	case "fails":
		if a := r.merge(s); !errors.Is(a.err, exec.ErrGather) {
			merged = a
		}
	case "decline":
		if a := r.merge(s); !errors.Is(a.err, exec.ErrGather) {
			return "Merge did not decline: " + differs(a, want)
		}
	}
	if problem := differs(merged, want); problem != "" {
		return "Merge: " + problem
	}
	if problem := differs(r.gather(s), want); problem != "" {
		return "Gather: " + problem
	}
	return ""
}

func testGatherLimit(t *testing.T, r *rig) {
	if a := r.within(1000, r.merge, r.prepare(t, "SELECT n, count(*) FROM bulk GROUP BY n ORDER BY 2", false)); !refused(a, "gather_limit") || !refused(a, `"bulk"`) {
		t.Errorf("Merge past the limit: %v", a.err)
	}
	if a := r.within(1000, r.gather, r.prepare(t, "SELECT count(*) FROM bulk a JOIN bulk b ON a.n = b.id", false)); !refused(a, `"bulk"`) {
		t.Errorf("Gather past the limit: %v", a.err)
	}
	// These fit only if filters, columns and limits reach the shards.
	for sql, run := range map[string]func(*exec.Select) answer{
		"SELECT a.id, b.id FROM bulk a JOIN bulk b ON a.n = b.id AND b.id < 30 WHERE a.n < 20 AND a.id > 0":    r.gather,
		"SELECT s.id, b.n FROM staff s LEFT JOIN bulk b ON b.id = s.boss AND b.id < 30":                        r.gather,
		"SELECT id FROM staff WHERE id IN (SELECT n FROM bulk WHERE id < 10 OR id > 2995)":                     r.gather,
		"SELECT count(DISTINCT id), count(DISTINCT n % 5), avg(n) FROM bulk":                                   r.merge,
		"SELECT id FROM bulk ORDER BY filler, id LIMIT 1 OFFSET 1":                                             r.merge,
		"SELECT id, max(filler) FROM bulk GROUP BY id HAVING count(*) > 0 ORDER BY sum(n) DESC, id LIMIT 2000": r.merge,
	} {
		s := r.prepare(t, sql, false)
		if problem := differs(r.within(2000, run, s), r.oracle(s)); problem != "" {
			t.Errorf("%s: %s", sql, problem)
		}
	}
}

func testPruned(t *testing.T, r *rig) {
	for condition, shards := range map[string][]int{"a.id = 3": {0}, "a.id = 4": {1}, "a.id IN (4, 5)": {1, 2}, "a.id = 4 AND a.id = 5": nil} {
		s := r.prepare(t, "SELECT a.name, b.name FROM staff a JOIN staff b ON b.id = a.boss WHERE "+condition, false)
		got := r.answer(s, func(sink shard.Sink) (shard.Result, error) {
			return r.executor.Gather(s, func(source *query.Source) []int {
				if source.Alias == "a" {
					return shards
				}
				return allShards
			}, sink)
		})
		if problem := differs(got, r.oracle(s)); problem != "" {
			t.Errorf("%s: %s", condition, problem)
		}
	}
}

func testTransaction(t *testing.T, r *rig) {
	defer r.tx.Rollback()
	compare := func() {
		t.Helper()
		// Merge finds out only from the server that it cannot do the last.
		for _, sql := range []string{
			"SELECT count(*), avg(pay) FROM staff",
			"SELECT id FROM staff ORDER BY pay, id LIMIT 30",
			"SELECT * FROM (SELECT id, boss FROM staff) a JOIN (SELECT staff_id AS id, seq FROM shift) b ON a.id = b.id ORDER BY seq",
		} {
			s := r.prepare(t, sql, false)
			got := r.merge(s)
			if errors.Is(got.err, exec.ErrGather) {
				got = r.gather(s)
			}
			if problem := differs(got, r.oracle(s)); problem != "" {
				t.Errorf("%s: %s", sql, problem)
			}
		}
	}
	r.tx.Begin(query.Transaction{ReadOnly: true})
	compare()
	check(t, r.tx.Commit())

	const insert = "INSERT INTO staff (id, pay) VALUES (100, 1.25)"
	r.tx.Begin(query.Transaction{})
	_, err := r.tx.Run(1, txn.Write, shard.Text(insert), nil)
	check(t, err)
	check(t, shard.Exec(r.plain, "BEGIN", insert))
	compare()
	check(t, shard.Exec(r.plain, "ROLLBACK"))
}

func testLocking(t *testing.T, r *rig) {
	defer r.tx.Rollback()
	r.tx.Begin(query.Transaction{})
	s := r.prepare(t, "SELECT * FROM staff WHERE id IN (3, 4, 5) ORDER BY dept, id FOR UPDATE", false)
	want := r.oracle(s)
	if problem := differs(r.merge(s), want); problem != "" {
		t.Error(problem)
	}
	for id := 3; id <= 5; id++ {
		err := r.tx.Aside(id%3, shard.Text(fmt.Sprintf("SELECT 1 FROM staff WHERE id = %d FOR UPDATE NOWAIT", id)), nil)
		if !sqlerr.Is(err, sqlerr.LockTimeout) && !sqlerr.Is(err, sqlerr.Condition{Number: 3572}) {
			t.Errorf("row %d is not locked: %v", id, err)
		}
	}
	if a := r.gather(s); !refused(a, "locking") {
		t.Errorf("Gather of a locking read: %v", a.err)
	}
}

// failingSink stands for a client that has gone.
type failingSink struct{ shard.Rows }

var errGone = errors.New("gone")

func (*failingSink) Row([]byte) error { return errGone }

func testFailingSink(t *testing.T, r *rig) {
	s := r.prepare(t, "SELECT * FROM bulk ORDER BY n, id", false)
	if _, err := r.executor.Merge(s, allShards, &failingSink{shard.Rows{Codec: r.codec}}); err == nil || !strings.Contains(err.Error(), "gone") {
		t.Errorf("error %v, want the sink's", err)
	}
	if problem := differs(r.merge(s), r.oracle(s)); problem != "" {
		t.Error(problem)
	}
}
