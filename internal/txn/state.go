package txn

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Stay runs steps whose requests to the first shard all go to one connection, which is the
// transaction's if one is open. Unlike Pin, it gives that connection back.
func (s *Session) Stay(steps func() error) error {
	if s.pinned {
		return steps()
	}
	s.Pin()
	s.staying = true
	defer func() {
		if l := s.pin; s.staying {
			if s.staying, s.pinned, s.pin = false, false, nil; l != nil && !l.joined {
				s.release(l)
			}
		}
	}()
	return steps()
}

// Stop is Cancel for a whole statement: if that is between two requests, the next one fails.
// It is safe from any goroutine.
func (s *Session) Stop() {
	s.stopped.Store(true)
	s.Cancel()
}

// Proceed forgets a Stop that no request has met.
func (s *Session) Proceed() {
	if s.stopped.Load() {
		s.stopped.Store(false)
	}
}

// meetStop fails once after Stop, so that the statement can still clean up.
func (s *Session) meetStop() error {
	if s.stopped.Load() && s.stopped.Swap(false) {
		return sqlerr.Interrupted()
	}
	return nil
}

// Backend is a connection that a session holds, by its server's id.
type Backend struct {
	Shard int
	ID    uint64
}

// Backends returns the session's connections, first those that are running a request. It is safe
// from any goroutine.
func (s *Session) Backends() []Backend {
	s.mu.Lock()
	defer s.mu.Unlock()
	var running, others []Backend
	for _, l := range s.links {
		if b := (Backend{l.shard, l.ID()}); l.running.Load() {
			running = append(running, b)
		} else {
			others = append(others, b)
		}
	}
	return append(running, others...)
}

// Note keeps a text with the open transaction, until a rollback to an earlier savepoint.
// It needs PostgreSQL's rules, under which a step may be empty.
func (s *Session) Note(text string) { s.tx.log = append(s.tx.log, step{note: text}) }

// Notes returns the open transaction's notes, in order.
func (s *Session) Notes() (notes []string) {
	for _, p := range s.tx.log {
		if p.note != "" {
			notes = append(notes, p.note)
		}
	}
	return notes
}

// Ensure has every branch of the open transaction run sql before its next request, unless it will
// or did already.
func (s *Session) Ensure(sql string) {
	if !s.Ensured(sql) {
		s.tx.log = append(s.tx.log, step{sql: sql})
	}
}

// Ensured reports whether Ensure holds for sql.
func (s *Session) Ensured(sql string) bool {
	return slices.ContainsFunc(s.tx.log, func(p step) bool { return p.sql == sql })
}

// WroteOn reports whether the open transaction has written on a shard.
func (s *Session) WroteOn(i int) bool { return s.writes(s.branches[i]) }

// spareIdleBranches keeps a PostgreSQL server from ending a branch that only waits for a request to
// other shards. The client's own pauses are timed by the caller.
func (s *Session) spareIdleBranches(shards []int) error {
	const lift = "SET LOCAL " + shard.IdleSetting + " = '" + shard.IdleLifted + "'"
	if !s.m.traits.Blocks || s.settings == nil || s.settings.IdleInTransaction == 0 ||
		len(shards) == 1 && !slices.ContainsFunc(s.branches, func(l *link) bool { return l != nil && l.shard != shards[0] }) {
		return nil
	}
	for _, p := range slices.Backward(s.tx.log) {
		if p.sql == lift {
			return nil
		} else if strings.Contains(strings.ToLower(p.sql), shard.IdleSetting) {
			break
		}
	}
	s.tx.log = append(s.tx.log, step{sql: lift})
	idle := slices.DeleteFunc(slices.Clone(s.branches), func(l *link) bool { return l == nil || !l.begun || l.lost != nil || l.Pending() > 0 })
	return each(idle, (*link).catchUp, nil)
}

// KeepAlive shows the servers that the connections which the session holds are in use.
func (s *Session) KeepAlive() {
	if s.tx.open && s.m.traits.Blocks {
		return
	}
	for _, l := range s.links {
		if l.lost == nil && l.Pending() == 0 && !l.Broken() {
			_ = shard.Exec(l.Conn, "SELECT 1") // the next request meets a loss
		}
	}
}

// Under runs steps, and then returns to the settings of before, under MySQL's rules.
func (s *Session) Under(steps func() error) error {
	before := s.Settings()
	defer func() { s.settings = before }()
	return steps()
}

// keepDefined makes the custom settings that a transaction has defined outlive its rollback, as on a server.
func (s *Session) keepDefined() {
	t, names := &s.tx, s.settings.Defined
	if t.changed.defined = names; t.base == nil || len(t.base.Defined) == len(names) {
		return
	}
	t.base = t.base.Defining(names)
	for i, p := range t.log {
		if p.settings != nil {
			t.log[i].settings = p.settings.Defining(names)
		}
	}
}

// CatchUp returns once the commits that were decided before the call show on every shard that can
// be reached. A decider releases its locks and sends its notifications a moment before that.
// Callers that wait together share the work.
func (m *Manager) CatchUp() {
	c := &m.catching
	turn := c.started.Load()
	c.Lock()
	defer c.Unlock()
	if !c.started.CompareAndSwap(turn, turn+1) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleLimit)
	defer cancel()
	var group sync.WaitGroup
	for i, pool := range m.pools {
		if pool.Up() {
			group.Go(func() { _ = m.catchUpOn(ctx, i) }) // whoever reads that shard meets the error
		}
	}
	group.Wait()
}

func (m *Manager) catchUpOn(ctx context.Context, i int) error {
	var prepared []string
	err := m.on(ctx, i, func(c shard.Conn) (err error) {
		prepared, err = m.dialect.Prepared(c)
		return err
	})
	if len(prepared) == 0 {
		return err
	}
	return m.Settle(ctx, i)
}

// rounds counts the rounds of CatchUp.
type rounds struct {
	sync.Mutex
	started atomic.Uint64
}
