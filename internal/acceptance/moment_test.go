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
		"UPDATE job SET kind_id = 4 WHERE id = 3; UPDATE kind SET step = step + 10; INSERT INTO done VALUES (5, 1)"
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
		holder.Must("DELETE FROM gate WHERE id > 1; UPDATE gate SET n = 0")
		holder.Must("BEGIN; UPDATE gate SET n = 1")
		c.Must("BEGIN; " + before)
		defer func() { c.Must("COMMIT") }()
		if databases == nil { // it is not to wait
			holder.Must(changes + "; COMMIT")
			return c.Try(sql)
		}
		ended := make(chan Outcome, 1)
		go func() { ended <- c.Try(sql) }()
		awaitLockWait(t, databases, ended)
		holder.Must(changes + "; COMMIT")
		return <-ended
	}
	befores := []string{
		"SELECT 1",
		"INSERT INTO other SELECT generate_series(1, 9)",
		"INSERT INTO job VALUES (30, 1, 0), (31, 2, 0); INSERT INTO done VALUES (7, 1)",
	}
	for _, before := range befores {
		for _, sql := range statements {
			want := run(r.Oracle, []testdb.Database{r.Oracle}, before, sql, changes)
			if err := differ(Step{SQL: sql}, want, run(r.Proxy.Database, r.Shards, before, sql, changes)); err != nil {
				t.Errorf("%s; %s\n%v", before, sql, err)
			}
			pair.Must("SELECT * FROM job", "SELECT * FROM done", "SELECT * FROM gate")
		}
	}
	// A statement that loses a row, or whose locked row changes, starts again. It then has the outcome of one that came after the commit.
	const lock = "WITH l AS (SELECT id, n FROM gate FOR UPDATE), d AS (INSERT INTO done SELECT id, taken FROM job WHERE id > 8)"
	for _, c := range []struct{ sql, changes string }{
		{statements[2], "UPDATE job SET id = id + 100 WHERE id IN (1, 2, 3, 5, 6); UPDATE job SET taken = 0 WHERE id = 8"},
		{statements[3], "UPDATE job SET id = 41 WHERE id = 4; DELETE FROM job WHERE id = 3"},
		{"WITH j AS (UPDATE job SET id = id + 50 WHERE id < 9 AND taken = 0) UPDATE gate SET n = (SELECT count(*) FROM job) RETURNING n", "UPDATE job SET id = 0 WHERE id = 4; DELETE FROM job WHERE id = 9"},
		{gate + " MERGE INTO job USING (SELECT id FROM g) k ON k.id = kind_id WHEN MATCHED AND job.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET taken = 3", "UPDATE job SET id = 60 WHERE id = 6"},
		{lock + " SELECT (SELECT sum(n) FROM l), (SELECT sum(n) FROM gate), count(*) FROM job", "INSERT INTO gate VALUES (2, 5); INSERT INTO job VALUES (20, 1, 0)"},
	} {
		for _, before := range befores {
			want := run(r.Oracle, nil, before, c.sql, c.changes)
			if err := differ(Step{SQL: c.sql}, want, run(r.Proxy.Database, r.Shards, before, c.sql, c.changes)); err != nil {
				t.Errorf("%s; %s\n%v", before, c.sql, err)
			}
			pair.Must("SELECT * FROM job", "SELECT * FROM done", "SELECT * FROM gate")
		}
	}
	keyless := gate + " UPDATE done SET worker = worker + 1 FROM g"
	if o := run(r.Proxy.Database, r.Shards, "SELECT 1", keyless, "UPDATE done SET worker = 9"); o.Code != "40001" || !strings.Contains(o.Err.Error(), "no key") {
		t.Errorf("rows without a key changed, and the statement gave %v", o)
	}
}
