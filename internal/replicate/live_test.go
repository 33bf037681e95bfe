package replicate_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

const oneTable = "CREATE TABLE t (id int PRIMARY KEY, v text)"

func (r *rig) awaitRows(want int) {
	r.Helper()
	r.await(fmt.Sprint("the shards have ", want, " rows"), func() bool {
		if s := r.status(); s.Copied == 0 || len(s.Incomplete) > 0 {
			return false
		}
		return len(r.rows(r.shards[0], "SELECT id FROM t"))+len(r.rows(r.shards[1], "SELECT id FROM t")) == want
	})
}

func (r *rig) fails(want string, args ...string) {
	r.Helper()
	if p := r.start(args...); p.Wait() != 1 || !strings.Contains(p.Output(), want) {
		r.Errorf("shardway %v: exit %d, want 1 and %q:\n%s", args, p.Wait(), want, p.Output())
	}
}

func TestRunning(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect)
		r.configure("t: {strategy: hash}")
		r.exec(oneTable, "INSERT INTO t VALUES (0, 'secret')")
		if s := r.status(); s.Started {
			t.Errorf("before the start, status is %+v", s)
		}
		first := r.start("replicate")
		r.awaitRows(1)
		second, removal := r.start("replicate"), r.start("replicate", "--remove")

		// This transaction is larger than a burst, and than a segment of the spool.
		r.exec("INSERT INTO t SELECT seq, repeat('secret', 5000) FROM SERIES(1, 700)")
		r.catchUp()
		r.equal()
		for _, p := range []*testdb.Process{second, removal} {
			if p.Wait() != 1 || !strings.Contains(p.Output(), "is already running in another process") {
				t.Errorf("%v beside a running replicate: exit %d\n%s", p.Args, p.Wait(), p.Output())
			}
		}
		r.await("the spool is trimmed", func() bool { return r.status().SpoolBytes == 0 })
		if dialect == "postgres" {
			r.awaitIdleSlot()
		}

		r.exec("CREATE TABLE later (a int)", "INSERT INTO later VALUES (1)")
		r.await("the new table is copied", func() bool { return r.status().Copied == 2 })
		if s := r.status(); !s.Capture.Running || !s.Integrate.Running {
			t.Errorf("while it runs, status is %+v", s)
		}
		first.Signal(syscall.SIGTERM)
		if first.Wait() != 0 || strings.Contains(first.Output(), "secret") {
			t.Errorf("after SIGTERM: exit %d\n%s", first.Wait(), first.Output())
		}
		r.exec("INSERT INTO later VALUES (2)")
		if s := r.status(); s.Capture.Running || s.Integrate.Running || s.Lag == 0 {
			t.Errorf("with a change waiting, status is %+v", s)
		}
	})
}

// awaitIdleSlot waits until the slot has passed what another database has logged.
func (r *rig) awaitIdleSlot() {
	other := testdb.Create(r.T, "postgres", 2).Open(r.T)
	logged := r.rows(other, "SELECT pg_logical_emit_message(true, 'other', '')::text")[0]
	r.await("the slot has moved", func() bool {
		return len(r.rows(r.source, "SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn >= '"+logged+"'")) == 1
	})
}

// A table that a long transaction is using is published later, and its other users do not wait for that.
func TestLongTransaction(t *testing.T) {
	t.Parallel()
	r := newRig(t, "postgres")
	r.exec("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)")
	long, err := r.source.BeginTx(t.Context(), nil)
	r.must(err)
	defer func() { _ = long.Rollback() }()
	_, err = long.ExecContext(t.Context(), "INSERT INTO t VALUES (2)")
	r.must(err)
	p := r.start("replicate", "--until-caught-up")
	r.await("it waits for the table", func() bool {
		r.exec("UPDATE t SET id = id + 2") // would hang behind a lock that waits
		return strings.Contains(p.Output(), "waiting for the transactions that use a table")
	})
	if r.must(long.Commit()); p.Wait() != 0 {
		t.Fatal(p.Output())
	}
	r.equal()
}

// TestOutages has a server of its own, for the source and the shards.
func TestOutages(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		server, err := localdb.Start(t.Context(), dialect, localdb.Options{Quick: true})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		var databases []testdb.Database
		for _, name := range []string{"source", "a", "b"} {
			if err := server.CreateDatabase(t.Context(), name); err != nil {
				t.Fatal(err)
			}
			databases = append(databases, testdb.Database{Dialect: dialect, Host: server.Host, User: server.User, Password: server.Password, Name: name})
		}
		r := rigOf(t, databases...)
		r.configure("t: {strategy: hash}")
		r.exec(oneTable, "INSERT INTO t VALUES (1, 'a')")
		p := r.start("replicate")
		r.awaitRows(1)
		r.exec("INSERT INTO t VALUES (2, 'b'), (3, 'c')")
		r.must(server.Restart(t.Context()))
		for _, db := range append(r.shards, r.source) {
			db.SetMaxIdleConns(0)
		}
		r.exec("INSERT INTO t VALUES (4, 'd')")
		r.await("it has caught up", func() bool { return !p.Running() || len(r.differences()) == 0 })
		if !p.Running() || strings.Contains(p.Output(), server.Password) {
			t.Fatal(p.Output())
		}
		p.Kill()
		if dialect == "mysql" {
			r.checkMySQLSource()
		} else {
			r.checkPostgresSource(server)
		}
	})
}

func (r *rig) checkMySQLSource() {
	r.exec("SET GLOBAL binlog_row_image = MINIMAL, GLOBAL binlog_row_metadata = MINIMAL")
	r.fails("binlog_row_image is MINIMAL. Run SET GLOBAL binlog_row_image = 'FULL'", "replicate")
	r.fails("binlog_row_metadata is MINIMAL", "check")
	r.exec("SET GLOBAL binlog_row_image = FULL, GLOBAL binlog_row_metadata = FULL, /*M! GLOBAL log_bin_compress = ON, */ GLOBAL binlog_checksum = NONE")
	r.exec("INSERT INTO t VALUES (5, repeat('compressed', 100))")
	r.catchUp()
	r.equal()

	r.exec("INSERT INTO t VALUES (6, 'purged')", "FLUSH BINARY LOGS")
	r.await("the log is purged", func() bool {
		files := r.rows(r.source, "SHOW BINARY LOGS")
		last, _, _ := strings.Cut(files[len(files)-1], "|")
		r.exec("PURGE BINARY LOGS TO '" + last + "'")
		return len(files) == 1
	})
	r.fails("was purged", "replicate", "--until-caught-up")
	r.run("refresh")
	r.catchUp()
	r.equal()

	r.exec("RESET /*M! MASTER */ /*!80400 BINARY LOGS AND GTIDS */")
	r.fails("it was reset or restored", "replicate", "--from", "now")
}

func (r *rig) checkPostgresSource(server *localdb.Server) {
	r.must(server.CreateUser(r.Context(), "plain", "password"))
	administrator := r.databases[0]
	r.databases[0].User, r.databases[0].Password = "plain", "password"
	r.configure(r.tables)
	r.fails("Run ALTER ROLE plain REPLICATION", "replicate")
	r.fails("its user does not own table public.t", "check")
	r.databases[0] = administrator
	r.configure(r.tables)
}
