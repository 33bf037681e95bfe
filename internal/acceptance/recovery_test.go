package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

const accountTable = "tables:\n  account: {strategy: round_robin}\n"

// orFail returns a function that gives a call's value, or ends a test with its error.
func orFail[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// startOwn returns servers of the test's own, each with an empty database.
func startOwn(t *testing.T, dialect string, n int) []*localdb.Server {
	servers := orFail(localdb.StartMany(t.Context(), dialect, n, localdb.Options{Quick: true}))(t)
	t.Cleanup(func() { localdb.CloseAll(servers) })
	for _, s := range servers {
		if err := s.CreateDatabase(t.Context(), "part"); err != nil {
			t.Fatal(err)
		}
	}
	return servers
}

// databaseOn returns the database of one shard, whose hosts the servers are.
func databaseOn(servers ...*localdb.Server) testdb.Database {
	var hosts []string
	for _, s := range servers {
		hosts = append(hosts, s.Host)
	}
	s := servers[0]
	return testdb.Database{Dialect: s.Dialect, Host: strings.Join(hosts, ","), User: s.User, Password: s.Password, Name: "part"}
}

func startOver(t *testing.T, shards ...testdb.Database) *Rig {
	r := &Rig{Dialect: shards[0].Dialect, Shards: shards, Path: filepath.Join(t.TempDir(), "shardway.yaml"), t: t}
	r.Configure(accountTable)
	r.Proxy = r.StartProxy()
	return r
}

// startAccounts makes accounts 1 to 16 on two shards, and then stops everything, as for a backup.
func startAccounts(t *testing.T, dialect string) []*localdb.Server {
	servers := startOwn(t, dialect, 2)
	r := startOver(t, databaseOn(servers[0]), databaseOn(servers[1]))
	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL)")
	c.Must("INSERT INTO account VALUES " + each(16, func(i int) string { return fmt.Sprintf("(%d, 0)", i) }))
	c.Close()
	r.Proxy.Stop()
	for _, s := range servers {
		s.Kill()
	}
	return servers
}

func restart(t *testing.T, servers ...*localdb.Server) {
	for _, s := range servers {
		if err := s.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func startCopy(t *testing.T, of *localdb.Server, o localdb.Options) *localdb.Server {
	o.Quick = true
	twin := orFail(of.StartCopy(t.Context(), o))(t)
	t.Cleanup(twin.Close)
	return twin
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(statementTimeout); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func TestFailover(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		servers := startAccounts(t, dialect)
		old, options, promote := servers[0], localdb.Options{Arguments: []string{"--read-only"}}, "SET GLOBAL read_only = OFF"
		if dialect == "postgres" {
			options, promote = localdb.Options{Files: map[string]string{"data/standby.signal": ""}}, "SELECT pg_promote()"
		}
		standby := startCopy(t, old, options)
		restart(t, servers...)
		r := startOver(t, databaseOn(standby, old), databaseOn(servers[1]))
		c := Connect(t, r.Proxy.Database)
		const update, read = "UPDATE account SET balance = 7 WHERE id IN (1, 2)", "SELECT sum(balance) FROM account"
		c.Must("UPDATE account SET balance = 0 WHERE id = 2")

		if dialect == "postgres" {
			old.Kill()
		} else { // which leaves its connections open, and lets an administrator write
			Connect(t, databaseOn(old)).Must("SET GLOBAL read_only = ON")
		}
		pool := r.Proxy.Server.Cluster().Pools[0]
		eventually(t, "the shard to count as down", func() bool { return !pool.Health().Answers })
		if o := c.Try(update); o.Err == nil || !strings.Contains(o.Err.Error(), "none of its hosts is a primary") {
			t.Fatalf("without a primary: %s", o)
		}
		Connect(t, databaseOn(standby)).Must(promote)
		eventually(t, "the new primary", func() bool { return c.Try(update).Err == nil })
		eventually(t, "a schema change", func() bool { return c.Try("CREATE TABLE IF NOT EXISTS note (id int)").Err == nil })
		if all, moved := c.Must(read).First(), Connect(t, databaseOn(standby)).Must(read).First(); all != "14" || moved != "7" {
			t.Errorf("the balances are %s, of which the new primary has %s", all, moved)
		}

		restart(t, old)
		connector := orFail(dialects[dialect]().Connect(databaseOn(standby, old).URL(), logicalName))(t)
		if _, err := connector.Connect(t.Context(), shard.Login{}); err == nil || !strings.Contains(err.Error(), "take writes") {
			t.Errorf("with two primaries: %v", err)
		}
	})
}

// TestRestorePoint restores each shard from a backup and its log, up to a point that was marked
// among transfers that span the shards.
func TestRestorePoint(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		servers := startAccounts(t, dialect)
		var backups []*localdb.Server
		for _, s := range servers {
			backups = append(backups, backUp(t, s))
		}
		restart(t, servers...)
		r := startOver(t, databaseOn(servers[0]), databaseOn(servers[1]))
		const moved = "SELECT sum(balance) FROM account"
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for id := 1; id < 16; id += 2 {
			c := Connect(t, r.Proxy.Database)
			writers.Go(func() {
				for ctx.Err() == nil {
					c.Try(fmt.Sprintf("UPDATE account SET balance = balance + 1 - id %% 2 * 2 WHERE id IN (%d, %d)", id, id+1))
				}
			})
		}
		first := Connect(t, r.Shards[0])
		awaitTransfers := func() {
			before := first.Must(moved).First()
			eventually(t, "transfers", func() bool { return first.Must(moved).First() != before })
		}
		awaitTransfers()
		points, err := r.Proxy.Server.Cluster().RestorePoint(t.Context(), "here")
		for range 20 {
			awaitTransfers()
		}
		stop()
		writers.Wait()
		if err != nil {
			t.Fatal(err)
		}
		var sums []string
		for i, s := range servers {
			c := Connect(t, databaseOn(restore(t, backups[i], s, points[i])))
			sums = append(sums, c.Must(moved).First())
			if prepared := c.Must(map[string]string{"postgres": "TABLE pg_prepared_xacts", "mysql": "XA RECOVER"}[dialect]).Rows; len(prepared) > 0 {
				t.Errorf("shard %d is restored with prepared branches: %v", i, prepared)
			}
		}
		if latest := first.Must(moved).First(); sums[1] != "-"+sums[0] || sums[0] == latest {
			t.Errorf("the restored shards have the sums %v, and the first now has %s", sums, latest)
		}
	})
}

// backUp returns a copy that is down. PostgreSQL's stays in recovery, so that it writes no log of its own.
func backUp(t *testing.T, s *localdb.Server) *localdb.Server {
	var o localdb.Options
	if s.Dialect == "postgres" {
		o.Files = map[string]string{"data/standby.signal": ""}
	}
	backup := startCopy(t, s, o)
	backup.Kill()
	return backup
}

// restore brings a backup up to a point in the log of its original.
func restore(t *testing.T, backup, original *localdb.Server, point string) *localdb.Server {
	words := strings.Fields(point)
	if backup.Dialect == "postgres" {
		restored := startCopy(t, backup, localdb.Options{Arguments: []string{
			"--" + strings.ReplaceAll(strings.Join(words[:3], ""), "'", ""), "--recovery_target_action=promote",
			"--restore_command=cp " + original.Data() + "/pg_wal/%f %p",
		}})
		c := Connect(t, databaseOn(restored))
		eventually(t, "the end of the recovery", func() bool { return c.Must("SELECT pg_is_in_recovery()::int").First() == "0" })
		return restored
	}
	restart(t, backup)
	changes := orFail(exec.Command(orFail(localdb.Find("mariadb-binlog"))(t), "--no-defaults", words[0], filepath.Join(original.Data(), words[2])).Output())(t)
	host, port, _ := net.SplitHostPort(backup.Host)
	client := exec.Command(orFail(localdb.Find("mariadb"))(t), "--no-defaults", "-h", host, "-P", port, "-u", backup.User, "-p"+backup.Password)
	client.Stdin = bytes.NewReader(changes)
	if out, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return backup
}
