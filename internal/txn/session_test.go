package txn_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

var plain query.Transaction

func TestSession(t *testing.T) {
	overDialects(t, []test{
		{name: "commit and rollback", run: commitAndRollback},
		{name: "round trips", run: roundTrips},
		{name: "writers and others", run: writersAndOthers},
		{name: "savepoints", run: savepoints},
		{name: "try", run: tryAndGoOn},
		{name: "an error fails the block", only: "postgres", run: failedBlock},
		{name: "an error undoes its statement", only: "mysql", run: undoneStatement},
		{name: "a failed begin commits nothing", only: "mysql", run: failedBegin},
		{name: "deferred constraint", only: "postgres", run: deferredConstraint},
		{name: "read only", run: readOnly},
		{name: "peek and aside", run: peekAndAside},
		{name: "pinned", run: pinned},
		{name: "table locks", only: "mysql", run: tableLocks},
		{name: "cancel", run: cancel},
		{name: "lost shard", run: lostShard},
		{name: "full servers", run: fullServers},
		{name: "settings follow their session", run: settingsFollow},
		{name: "settings in a block", only: "postgres", run: settingsInBlock},
		{name: "a procedure runs once", only: "postgres", run: procedureRunsOnce},
		{name: "local role", only: "postgres", run: localRole},
		{name: "a borrowed setting lasts the transaction", only: "mysql", run: borrowedSetting},
		{name: "autocommit off", only: "mysql", run: autocommitOff},
	})
}

func commitAndRollback(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.insert(s, 1, 2, 0, 1)
	r.equal(s.Status(), shard.Active)
	r.committed("||")
	r.must(s.Commit())
	r.committed("1|1|1")

	s.Begin(plain)
	r.insert(s, 2, allShards...)
	s.Rollback()
	r.equal(s.Status(), shard.Idle)
	r.committed("1|1|1")

	r.insert(s, 3, 2)
	_, err := r.onAll(s, txn.Write, "INSERT INTO t VALUES (3, 0)")
	r.fails(err, sqlerr.Duplicate)
	r.committed("1|1|1,3")
}

func roundTrips(r *rig) {
	p := r.proxy()
	s := p.session()
	several := map[bool]int64{false: 7, true: 6}[r.mysql]
	for id, c := range []struct {
		shards []int
		groups int64
	}{{nil, 0}, {[]int{1}, 2}, {[]int{1, 2}, several}} {
		s.Begin(plain)
		r.insert(s, id, c.shards...)
		r.must(s.Savepoint("a"))
		r.must(s.Release("a"))
		// Counting from here leaves out a ping of a connection that has been idle.
		before := p.sends.Load() - int64(len(c.shards))
		r.must(s.Commit())
		r.equal(p.sends.Load()-before, c.groups)
	}
}

func writersAndOthers(r *rig) {
	s := r.proxy().session()
	r.insert(s, 1, allShards...)
	for id, writers := range [][]int{{1}, {1, 2}} {
		s.Begin(plain)
		_, err := r.statement(s, 0, txn.Lock, "SELECT n FROM t FOR UPDATE")
		r.must(err)
		r.insert(s, 2+id, writers...)
		r.must(s.Commit())
	}
	s.Begin(plain)
	r.insert(s, 4, 0)
	r.write(s, 1, "DELETE FROM t WHERE id = 99")
	r.write(s, 2, "DELETE FROM t WHERE id = 99")
	r.must(s.Commit())
	r.committed("1,4|1,2,3|1,3")
}

func savepoints(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.insert(s, 1, 0)
	r.must(s.Savepoint("a"))
	r.insert(s, 2, 0, 1)
	r.must(s.Savepoint("b"))
	r.insert(s, 3, 1, 2)
	r.must(s.RollbackTo("b"))
	r.equal(r.each(s, "SELECT id FROM t ORDER BY id"), "1,2|2|")
	r.must(s.Release("b"))
	r.must(s.Savepoint("c"))
	r.insert(s, 4, 2)
	r.must(s.RollbackTo("a"))
	r.fails(s.RollbackTo("c"), sqlerr.UnknownSavepoint)
	r.insert(s, 5, 1)

	r.must(s.Savepoint("a"))
	r.insert(s, 6, 1, 2)
	r.must(s.RollbackTo(r.choose("a", "A")))
	r.insert(s, 7, 2)
	r.must(s.Release("a"))
	r.must(s.Commit())
	r.committed("1|5|7")
	r.fails(s.RollbackTo("a"), map[bool]sqlerr.Condition{false: sqlerr.NoTransaction, true: sqlerr.UnknownSavepoint}[r.mysql])
}

func tryAndGoOn(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.insert(s, 1, 1)
	r.must(s.Atomically(func() error {
		r.insert(s, 2, 0)
		r.fails(s.Try(func() error {
			r.insert(s, 3, 0, 2)
			_, err := r.onAll(s, txn.Write, "INSERT INTO t VALUES (1, 0)")
			return err
		}), sqlerr.Duplicate)
		return s.Try(func() error { return r.try(s, 2, "INSERT INTO t VALUES (4, 0)") })
	}))
	r.must(s.Commit())
	r.committed("2|1|4")
}

func failedBlock(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.insert(s, 1, 0, 1)
	r.must(s.Savepoint("a"))
	r.insert(s, 2, 2)
	r.fails(r.try(s, 1, "INSERT INTO t VALUES (1, 0)"), sqlerr.Duplicate)
	r.equal(s.Status(), shard.Failed)
	r.insert(r.observer, 2, 2) // the failure has let go of it
	r.fails(r.try(s, 0, "SELECT 1"), sqlerr.FailedBlock)
	r.fails(s.Release("a"), sqlerr.FailedBlock)
	r.must(s.RollbackTo("a"))
	r.must(s.Commit())

	s.Begin(plain)
	r.insert(s, 3, 0, 1)
	s.Fail(errors.New("refused"))
	r.must(s.Commit())
	r.committed("1|1|2")
}

func undoneStatement(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.insert(s, 1, 1)
	err := s.Atomically(func() error {
		_, err := r.onAll(s, txn.Write, "INSERT INTO t VALUES (1, 0)")
		return err
	})
	r.fails(err, sqlerr.Duplicate)
	s.Fail(err)
	r.equal(s.Status(), shard.Active)
	r.must(s.Atomically(func() error {
		r.insert(s, 2, 0)
		_, err := s.Run(1, txn.Write, shard.Text("INSERT INTO t VALUES (1, 0)"), nil)
		r.fails(err, sqlerr.Duplicate)
		return nil
	}))
	r.must(s.Commit())
	r.committed("2|1|")
}

func failedBegin(r *rig) {
	p := r.proxy()
	s := p.session()
	for _, prepared := range []bool{false, true} {
		hook := func(c *conn, group []*shard.Request) error {
			if string(group[0].SQL) == "START TRANSACTION" {
				group[0] = shard.Text("START NOTHING")
			}
			return c.Conn.Send(group...)
		}
		p.onSend.Store(&hook)
		s.Begin(plain)
		_, err := s.Run(0, txn.Write, &shard.Request{SQL: []byte("INSERT INTO t VALUES (1, 0)"), Prepared: prepared}, nil)
		r.fails(err, sqlerr.Syntax)
		p.onSend.Store(nil)
		r.insert(s, 2, 0)
		s.Rollback()
		r.committed("||")
	}
}

func deferredConstraint(r *rig) {
	s := r.proxy().session()
	for _, i := range allShards {
		r.write(s, i, "CREATE TABLE seat (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	}
	for _, bad := range allShards {
		for _, others := range [][]int{nil, allShards} {
			s.Begin(plain)
			r.insert(s, 1, others...)
			r.write(s, bad, "INSERT INTO seat VALUES (1), (1)")
			r.fails(s.Commit(), sqlerr.Duplicate)
			r.equal(s.Status(), shard.Idle)
		}
	}
	r.committed("||")

	s.Begin(plain)
	r.must(s.Broadcast("SET CONSTRAINTS ALL IMMEDIATE"))
	r.fails(r.try(s, 2, "INSERT INTO seat VALUES (1), (1)"), sqlerr.Duplicate)
}

func readOnly(r *rig) {
	s := r.proxy().session()
	for _, i := range allShards {
		if r.mysql {
			r.must(s.Configure(query.Transaction{ReadOnly: true}))
			s.Begin(plain)
			r.fails(r.try(s, 1, "INSERT INTO t VALUES (1, 0)"), sqlerr.ReadOnly)
		} else {
			s.Begin(plain)
			r.read(s, 1, "SELECT n FROM t")
			r.must(s.Configure(query.Transaction{ReadOnly: true}))
		}
		r.fails(s.Configure(query.Transaction{Isolation: query.Serializable}), sqlerr.InTransaction)
		r.fails(r.try(s, i, "INSERT INTO t VALUES (1, 0)"), sqlerr.ReadOnly)
		r.must(s.Commit())
	}
	r.insert(s, 2, allShards...)
	r.committed("2|2|2")
}

func peekAndAside(r *rig) {
	s := r.proxy().session()
	look := func(run func(int, *shard.Request, shard.Sink) error, i int) string {
		rows := shard.Rows{Codec: r.codec}
		r.must(run(i, shard.Text("SELECT id FROM t"), &rows))
		return firstColumn(rows)
	}
	s.Begin(plain)
	r.equal(look(s.Peek, 0), "")
	r.equal(s.Joined(), -1)
	r.insert(s, 1, 1)
	r.equal(s.Joined(), 1)
	r.equal(look(s.Peek, 1), "1")
	r.equal(look(s.Aside, 1), "")
	r.must(s.With(2, txn.Write, func(c shard.Conn) error { return shard.Exec(c, "INSERT INTO t VALUES (2, 0)") }))
	r.committed("||")
	r.must(s.Commit())
	r.committed("|1|2")
}

func pinned(r *rig) {
	s := r.proxy().session()
	s.Pin()
	r.write(s, 0, "CREATE TEMPORARY TABLE scratch (n int)")
	s.Begin(plain)
	r.insert(s, 1, 2, 1)
	r.write(s, 0, "INSERT INTO scratch VALUES (7)")
	r.must(s.Commit())
	s.Begin(plain)
	r.insert(s, 2, 2, 1)
	r.must(s.Commit())
	r.committed("|1,2|1,2")
	r.must(s.Consistently(allShards, func() error {
		r.equal(r.read(s, 0, "SELECT n FROM scratch"), "7")
		return nil
	}))
	s.Reset(nil)
	r.equal(s.Pinned(), false)
	r.fails(r.try(s, 0, "SELECT n FROM scratch"), sqlerr.UnknownTable)
}

func tableLocks(r *rig) {
	s := r.proxy().session()
	r.set(s, "SET autocommit = 0", "autocommit")
	s.Pin()
	r.write(s, 0, "LOCK TABLES t WRITE")
	for id, end := range []func(){s.Rollback, func() { r.must(s.Commit()) }} {
		s.Begin(plain)
		r.read(s, 0, "SELECT 1")
		r.insert(s, id, 0)
		end()
		r.fails(r.try(r.observer, 0, "SELECT /*+ SET_VAR(lock_wait_timeout = 1) */ n FROM t FOR UPDATE NOWAIT"), sqlerr.LockTimeout)
	}
	r.write(s, 0, "UNLOCK TABLES")
	r.committed("1||")
}

func cancel(r *rig) {
	p := r.proxy()
	holder, s := p.session(), p.session()
	holder.Begin(plain)
	r.insert(holder, 1, 1)
	s.Cancel() // nothing is running
	done := make(chan error)
	go func() { done <- r.try(s, 1, "INSERT INTO t VALUES (1, 0)") }()
	for {
		select {
		case err := <-done:
			r.fails(err, sqlerr.Canceled)
			r.insert(s, 2, 1)
			r.must(holder.Commit())
			r.committed("|1,2|")
			return
		case <-time.After(50 * time.Millisecond):
			s.Cancel()
		}
	}
}

// fullServers runs more transactions at once than the servers have room for.
func fullServers(r *rig) {
	user := r.databases[0].Name + "_few"
	for _, i := range []int{0, 1} {
		r.write(r.observer, i, r.choose("CREATE USER %s PASSWORD 'secret' CONNECTION LIMIT 2", "CREATE USER %s IDENTIFIED BY 'secret' WITH MAX_USER_CONNECTIONS 2"), user)
		r.write(r.observer, i, "%s", r.choose("GRANT ALL ON t TO PUBLIC", "GRANT ALL ON "+r.databases[i].Name+".* TO "+user))
		r.Cleanup(func() { r.write(r.observer, i, "DROP USER %s", user) })
	}
	p := r.proxy()
	var group sync.WaitGroup
	for id := range 8 {
		group.Go(func() {
			s := p.Open(shard.Login{User: user, Password: "secret"}, nil)
			defer s.Close()
			if err := r.transfer(s, 0, 1, id); err != nil {
				r.Error(err)
			}
		})
	}
	group.Wait()
}

func lostShard(r *rig) {
	p := r.proxy()
	s := p.session()
	s.Begin(plain)
	r.insert(s, 1, 0, 2)
	p.cut(2)
	err := r.try(s, 2, "INSERT INTO t VALUES (2, 0)")
	r.fails(err, sqlerr.ShardDown)
	r.equal(err.Error()[:9], `shard "c"`)
	r.equal(r.try(s, 0, "INSERT INTO t VALUES (2, 0)") != nil, true)
	s.Rollback()

	s.Begin(query.Transaction{Isolation: query.RepeatableRead})
	r.equal(r.read(s, 0, "SELECT id FROM t")+r.read(s, 1, "SELECT id FROM t"), "")
	r.insert(s, 3, 0, 1)
	r.must(s.Commit())
	_, err = r.onAll(s, txn.Read, "SELECT 1")
	r.fails(err, sqlerr.ShardDown)

	p.mend()
	s.Begin(plain)
	r.insert(s, 4, 0)
	_, err = r.statement(s, 2, txn.Lock, "SELECT n FROM t FOR UPDATE")
	r.must(err)
	p.cut(2)
	r.fails(s.Commit(), sqlerr.ShardDown) // its locks are gone
	p.mend()

	r.insert(s, 5, 2)
	p.at(1, (*conn).swallow)
	r.fails(r.try(s, 2, "INSERT INTO t VALUES (6, 0)"), sqlerr.OutcomeUnknown)
	r.committed("3|3|5,6")
}
