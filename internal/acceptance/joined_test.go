package acceptance

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const queueTables = `tables:
  job: {strategy: hash, key: id}
  kind: {strategy: hash, key: id}
  done: {strategy: hash, key: job}
`

// startQueue returns a rig with jobs 1 to n, each of one of five kinds.
func startQueue(t *testing.T, dialect string, n int) (*Rig, *Client) {
	r := Start(t, dialect, queueTables)
	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE job (id int PRIMARY KEY, kind_id int, taken int NOT NULL DEFAULT 0)")
	c.Must("CREATE TABLE kind (id int PRIMARY KEY, step int)")
	c.Must("CREATE TABLE done (job int, worker int)")
	c.Must("INSERT INTO kind VALUES (0, 1), (1, 1), (2, 1), (3, 1), (4, 1)")
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %d)", i+1, i%5)
	}
	c.Must("INSERT INTO job (id, kind_id) VALUES " + strings.Join(rows, ", "))
	return r, c
}

// inParallel gives each of some workers a connection, and waits for them all.
func inParallel(t *testing.T, r *Rig, workers int, work func(worker int, c *Client) error) {
	var group sync.WaitGroup
	for i := range workers {
		c := Connect(t, r.Proxy.Database)
		group.Go(func() {
			if err := work(i, c); err != nil {
				t.Errorf("worker %d: %v", i, err)
				c.Close()
			}
		})
	}
	group.Wait()
}

// takeJobs takes jobs by a query in a transaction, and returns how many.
func takeJobs(c *Client, worker int, take string) (int, error) {
	steps := []string{"BEGIN", take}
	for i := 0; i < len(steps); i++ {
		o := c.Try(steps[i])
		if o.Err != nil {
			return 0, fmt.Errorf("%s: %w", steps[i], o.Err)
		}
		for _, row := range o.Rows {
			id := strings.Trim(row[0], `"`)
			steps = append(steps, fmt.Sprintf("INSERT INTO done VALUES (%s, %d)", id, worker), "UPDATE job SET taken = 1 WHERE id = "+id)
		}
	}
	return len(steps)/2 - 1, c.Try("COMMIT").Err
}

func TestWorkersShareAQueue(t *testing.T) {
	const jobs, next = 60, "SELECT id FROM job WHERE taken = 0 ORDER BY id LIMIT "
	forms := map[string]string{
		"skips": next + "3 FOR UPDATE SKIP LOCKED",
		"waits": next + "2 FOR UPDATE",
	}
	postgresForms := map[string]string{
		"subquery": "UPDATE job SET taken = 1 WHERE id = (" + next + "1 FOR UPDATE SKIP LOCKED) RETURNING id",
		"with":     "WITH next AS (" + next + "3 FOR UPDATE SKIP LOCKED) UPDATE job SET taken = 1 FROM next WHERE job.id = next.id RETURNING job.id",
		"join":     "SELECT j.id FROM job j JOIN kind k ON k.id = j.kind_id WHERE taken = 0 ORDER BY j.id LIMIT 2 FOR UPDATE OF j SKIP LOCKED",
	}
	EachDialect(t, func(t *testing.T, dialect string) {
		r, c := startQueue(t, dialect, jobs)
		check := func(name, take string) {
			inParallel(t, r, 5, func(worker int, c *Client) error {
				for {
					if n, err := takeJobs(c, worker, take); n == 0 || err != nil {
						return err
					}
				}
			})
			want := strconv.Itoa(jobs)
			if all, distinct := c.Must("SELECT COUNT(*) FROM done").First(), c.Must("SELECT COUNT(DISTINCT job) FROM done").First(); all != want || distinct != want {
				t.Errorf("%s: %s of %s jobs were done, %s times in all", name, distinct, want, all)
			}
			c.Must("DELETE FROM done")
			c.Must("UPDATE job SET taken = 0")
		}
		for name, take := range forms {
			check(name, take)
		}
		for name, take := range postgresForms {
			if dialect == "postgres" {
				check(name, take)
			}
		}
	})
}

func TestJoinedWritesLoseNoUpdate(t *testing.T) {
	const jobs, rounds = 12, 12
	statements := map[string][]string{
		"postgres": {
			"UPDATE job SET taken = taken + step FROM kind WHERE kind.id = kind_id",
			"MERGE INTO job USING kind ON kind.id = kind_id WHEN MATCHED THEN UPDATE SET taken = taken + step",
			"UPDATE job SET taken = taken + (SELECT max(step) FROM kind)",
		},
		"mysql": {
			"UPDATE job JOIN kind ON kind.id = kind_id SET taken = taken + step",
			"UPDATE job JOIN kind ON kind.id = kind_id SET taken = taken + step",
			"UPDATE job SET taken = taken + (SELECT MAX(step) FROM kind)",
		},
	}
	EachDialect(t, func(t *testing.T, dialect string) {
		r, c := startQueue(t, dialect, jobs)
		joined := statements[dialect]
		inParallel(t, r, len(joined)+1, func(worker int, c *Client) error {
			for i := 0; worker < len(joined) && i < rounds; i++ {
				if o := c.Try(joined[worker]); o.Err != nil || o.Affected != jobs {
					return fmt.Errorf("%s: %v", joined[worker], o)
				}
			}
			for i := 0; worker == len(joined) && i < rounds*jobs; i++ {
				if err := c.Try(fmt.Sprintf("UPDATE job SET taken = taken + 1 WHERE id = %d", 1+i%jobs)).Err; err != nil {
					return err
				}
			}
			return nil
		})
		if wrong := c.Must(fmt.Sprintf("SELECT id, taken FROM job WHERE taken <> %d", rounds*(len(joined)+1))); len(wrong.Rows) > 0 {
			t.Errorf("updates were lost: %v", wrong)
		}
	})
}

func TestLimitedUpdatesShareAQueue(t *testing.T) {
	t.Parallel()
	const jobs = 60
	r, c := startQueue(t, "mysql", jobs)
	var taken atomic.Int64
	inParallel(t, r, 5, func(_ int, c *Client) error {
		for {
			o := c.Try("UPDATE job SET taken = taken + 1 WHERE taken = 0 ORDER BY id LIMIT 2")
			if taken.Add(int64(o.Affected)); o.Err != nil || o.Affected == 0 {
				return o.Err
			}
		}
	})
	if wrong := c.Must("SELECT id, taken FROM job WHERE taken <> 1"); taken.Load() != jobs || len(wrong.Rows) > 0 {
		t.Errorf("%d of %d jobs were taken; not once: %v", taken.Load(), jobs, wrong)
	}
}

// pg_monitor serves as a role that exists on every server, and has no rights on the tables.
func TestJoinedWritesKeepGrantsAndPolicies(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", queueTables)
	pair := r.Pair()
	pair.Must("CREATE TABLE job (id int PRIMARY KEY, kind_id int, taken int DEFAULT 0)", "CREATE TABLE kind (id int PRIMARY KEY, step int)",
		"INSERT INTO kind SELECT g, g FROM generate_series(0, 4) g", "INSERT INTO job SELECT g, g % 5 FROM generate_series(1, 30) g",
		"GRANT SELECT, DELETE, UPDATE (taken) ON job TO pg_monitor", "ALTER TABLE job ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY sees ON job FOR SELECT USING (id < 25)", "CREATE POLICY updates ON job FOR UPDATE USING (id > 10) WITH CHECK (taken < 9)",
		"CREATE POLICY deletes ON job FOR DELETE USING (id < 15)", "SET ROLE pg_monitor")
	fails := func(sql string) {
		t.Helper()
		if _, err := pair.Compare(Step{SQL: sql, Expect: Fails}); err != nil {
			t.Errorf("%s\n%v", sql, err)
		}
	}
	const joined = " FROM kind WHERE kind.id = kind_id"
	fails("UPDATE job SET taken = step" + joined)
	pair.Must("RESET ROLE", "GRANT SELECT ON kind TO pg_monitor", "SET ROLE pg_monitor")
	fails("UPDATE job SET kind_id = step" + joined)
	fails("UPDATE job SET taken = step + 7" + joined)
	fails("WITH gone AS (DELETE FROM kind RETURNING id) SELECT * FROM gone")
	fails("MERGE INTO job USING kind ON false WHEN NOT MATCHED AND false THEN INSERT VALUES (99)")
	pair.Must("UPDATE job SET taken = step"+joined+" RETURNING job.id", "SELECT id FROM job ORDER BY id LIMIT 3 FOR UPDATE",
		"DELETE FROM job USING kind WHERE kind.id = kind_id AND step < 2 RETURNING job.id", "RESET ROLE", "SELECT * FROM job")
}
