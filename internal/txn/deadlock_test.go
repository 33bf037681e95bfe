package txn_test

import (
	"testing"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

func TestDeadlocks(t *testing.T) {
	overDialects(t, []test{
		{name: "across proxies", run: func(r *rig) { deadlock(r, 2, 0, 1) }},
		{name: "across three shards", run: func(r *rig) { deadlock(r, 2, 0, 1, 2) }},
		{name: "while no notice can be written", run: unpostedDeadlock},
		{name: "one after another", run: successiveDeadlocks},
		{name: "on one shard", run: localDeadlock},
		{name: "a wait is no deadlock", run: longWait},
	})
}

// deadlock has each session hold a row on one shard and ask for the next session's.
func deadlock(r *rig, proxyCount int, shards ...int) {
	var proxies []*proxy
	for range proxyCount {
		proxies = append(proxies, r.proxy().running())
	}
	r.insert(r.observer, 1, shards...)
	var sessions []*txn.Session
	for _, i := range shards {
		s := proxies[i%proxyCount].session()
		s.Begin(plain)
		r.write(s, i, "UPDATE t SET n = n + 1")
		sessions = append(sessions, s)
	}
	r.oneVictim(sessions, func(i int) error { return r.try(sessions[i], (i+1)%len(shards), "UPDATE t SET n = n + 1") })
}

// unpostedDeadlock holds up the notices, as a backup's read lock does while it waits for the deadlocked statements.
func unpostedDeadlock(r *rig) {
	backup := r.proxy().session()
	backup.Begin(plain)
	defer backup.Rollback()
	for i := range 2 {
		r.write(backup, i, "%s", r.choose("LOCK TABLE shardway.waiting IN SHARE MODE", "DELETE FROM _shardway_waiting"))
	}
	deadlock(r, 1, 0, 1)
}

// successiveDeadlocks has one statement meet a younger session at each row. If its victims came back with new rows,
// it would never end, so it must give way.
func successiveDeadlocks(r *rig) {
	const rows = 16
	p := r.proxy().running()
	oldest := p.session()
	for id := range rows {
		r.insert(r.observer, id, 0, 1)
	}
	oldest.Begin(plain)
	r.write(oldest, 0, "UPDATE t SET n = 1")
	r.insert(oldest, rows, 1) // its age counts from its second shard
	results := make(chan error, rows)
	for id := range rows {
		s := p.session()
		s.Begin(plain)
		r.write(s, 1, "UPDATE t SET n = 2 WHERE id = %d", id)
		go func() {
			err := r.try(s, 0, "UPDATE t SET n = 2 WHERE id = %d", id)
			s.Rollback()
			results <- err
		}()
	}
	err := r.try(oldest, 1, "UPDATE t SET n = 1")
	oldest.Rollback()
	victims := 0
	for range rows {
		if err := <-results; err != nil {
			r.fails(err, sqlerr.Deadlock)
			victims++
		}
	}
	r.fails(err, sqlerr.Deadlock)
	if victims == 0 || victims == rows {
		r.Errorf("%d of the %d younger sessions were victims", victims, rows)
	}
}

// oneVictim runs the step in each session at once. All but one must then commit.
func (r *rig) oneVictim(sessions []*txn.Session, step func(int) error) {
	started, results := time.Now(), make(chan error)
	for i, s := range sessions {
		go func() {
			err := step(i)
			if err == nil {
				err = s.Commit()
			}
			results <- err
		}()
	}
	var failures []error
	for range sessions {
		if err := <-results; err != nil {
			failures = append(failures, err)
		}
	}
	r.Log("broken after", time.Since(started))
	r.equal(len(failures), 1)
	r.fails(failures[0], sqlerr.Deadlock)
}

// localDeadlock is the server's to break, but the victim's other branches must go too.
func localDeadlock(r *rig) {
	p := r.proxy().running()
	sessions := []*txn.Session{p.session(), p.session()}
	for id, s := range sessions {
		r.insert(r.observer, id, 1)
		s.Begin(plain)
		r.insert(s, id, 0)
		r.write(s, 1, "UPDATE t SET n = 1 WHERE id = %d", id)
	}
	r.oneVictim(sessions, func(id int) error { return r.try(sessions[id], 1, "UPDATE t SET n = 1 WHERE id = %d", 1-id) })
	for _, s := range sessions {
		r.must(s.Commit())
	}
	r.equal(r.read(r.observer, 0, "SELECT count(*) FROM t"), "1")
}

func longWait(r *rig) {
	p := r.proxy().running()
	holder, s := p.session(), p.session()
	holder.Begin(plain)
	r.insert(holder, 1, 0, 1)
	s.Begin(plain)
	r.insert(s, 2, 0)
	done := make(chan error)
	go func() { done <- r.try(s, 1, "INSERT INTO t VALUES (1, 0)") }()
	r.read(holder, 0, r.choose("SELECT pg_sleep(1.5)", "SELECT SLEEP(1.5)"))
	holder.Rollback()
	r.must(<-done)
	r.must(s.Commit())
	r.committed("2|1|")
}
