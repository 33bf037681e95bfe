package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

// awaitLockWait returns once a statement waits for a lock in one of some PostgreSQL databases.
func awaitLockWait(t *testing.T, databases []testdb.Database, ended <-chan Outcome) {
	t.Helper()
	var watchers []*Client
	for _, d := range databases {
		watchers = append(watchers, Connect(t, d))
		defer watchers[len(watchers)-1].Close()
	}
	for !slices.ContainsFunc(watchers, func(c *Client) bool {
		return c.Must("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").First() != "0"
	}) {
		select {
		case o := <-ended:
			t.Fatalf("the statement did not wait: %v", o)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Each statement's first write waits for a lock, whose holder then changes what the others read.
func TestWritesInWithShareOneSnapshot(t *testing.T) {
	t.Parallel()
	const gate = "WITH g AS (UPDATE gate SET n = n + 1 WHERE id = 1 RETURNING id)"
	const changes = "INSERT INTO job VALUES (20, 1, 0), (21, 2, 0); UPDATE job SET taken = 0 WHERE id = 8; UPDATE job SET taken = 5 WHERE id = 2; " +
		"UPDATE job SET kind_id = 4 WHERE id = 3; DELETE FROM job WHERE id = 4; UPDATE kind SET step = step + 10; INSERT INTO done VALUES (5, 1)"
	statements := []string{
		gate + " SELECT count(*), sum(taken) FROM job, g",
		gate + " SELECT job.id, step FROM g, job, kind WHERE kind.id = kind_id AND job.id IN (1, 4, 20)",
		gate + " UPDATE job SET taken = taken + 100 FROM g WHERE taken = 0 RETURNING job.*",
		gate + " DELETE FROM job USING g WHERE kind_id >= g.id RETURNING job.id",
		gate + " UPDATE job SET taken = taken + step FROM g, kind WHERE kind.id = kind_id AND job.id <> 3",
		gate + " INSERT INTO done SELECT job.id, taken FROM job, g",
		gate + " DELETE FROM done USING g WHERE worker = g.id",
		gate + " UPDATE job SET taken = 7 WHERE kind_id IN (SELECT kind.id FROM kind, g WHERE step = g.id AND kind.id < 3)",
		gate + " MERGE INTO done USING (SELECT kind.id + g.id AS id, step FROM kind, g) k ON k.id = job WHEN MATCHED THEN UPDATE SET worker = step WHEN NOT MATCHED THEN INSERT VALUES (k.id, step)",
		"WITH j AS (DELETE FROM job WHERE NOT EXISTS (SELECT FROM done WHERE job = id)), d AS (INSERT INTO done SELECT id, step FROM kind) UPDATE gate SET n = 0",
		"WITH j AS (UPDATE job SET taken = (SELECT max(step) FROM kind WHERE kind.id = kind_id)) UPDATE gate SET n = (SELECT count(*) FROM job)",
	}
	r := Start(t, "postgres", queueTables+"  gate: {strategy: hash, key: id}\n  other: {strategy: hash, key: id}\n")
	pair := r.Pair()
	pair.Must("CREATE TABLE job (id int PRIMARY KEY, kind_id int, taken int)", "CREATE TABLE kind (id int PRIMARY KEY, step int)",
		"CREATE TABLE done (job int, worker int)", "CREATE TABLE gate (id int PRIMARY KEY, n int)", "CREATE TABLE other (id int)", "INSERT INTO gate VALUES (1, 0)")
	run := func(at testdb.Database, databases []testdb.Database, before, sql, changes string) Outcome {
		holder, c := Connect(t, at), Connect(t, at)
		defer holder.Close()
		defer c.Close()
		holder.Must("DELETE FROM job; DELETE FROM kind; DELETE FROM done; INSERT INTO done VALUES (1, 1), (1, 1), (6, 2)")
		holder.Must("INSERT INTO job SELECT g, g % 5, g / 8 FROM generate_series(1, 9) g; INSERT INTO kind SELECT g, 1 FROM generate_series(0, 4) g")
		holder.Must("BEGIN; UPDATE gate SET n = 1")
		c.Must("BEGIN; " + before)
		ended := make(chan Outcome, 1)
		go func() { ended <- c.Try(sql) }()
		awaitLockWait(t, databases, ended)
		holder.Must(changes + "; COMMIT")
		defer func() { c.Must("COMMIT") }()
		return <-ended
	}
	for _, before := range []string{
		"SELECT 1",
		"INSERT INTO other SELECT generate_series(1, 9)",
		"INSERT INTO job VALUES (30, 1, 0), (31, 2, 0); INSERT INTO done VALUES (7, 1)",
	} {
		for _, sql := range statements {
			want := run(r.Oracle, []testdb.Database{r.Oracle}, before, sql, changes)
			if err := differ(Step{SQL: sql}, want, run(r.Proxy.Database, r.Shards, before, sql, changes)); err != nil {
				t.Errorf("%s; %s\n%v", before, sql, err)
			}
			pair.Must("SELECT * FROM job", "SELECT * FROM done", "SELECT * FROM gate")
		}
	}
	keyless := gate + " UPDATE done SET worker = worker + 1 FROM g"
	if o := run(r.Proxy.Database, r.Shards, "SELECT 1", keyless, "UPDATE done SET worker = 9"); o.Code != "40001" || !strings.Contains(o.Err.Error(), "no key") {
		t.Errorf("rows without a key changed, and the statement gave %v", o)
	}
}
