package txn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// step is a savepoint or a statement in a transaction's log. Every branch runs the log in order,
// as late as it can: in the group of its next request.
type step struct {
	sql       string
	note      string          // see Note
	savepoint string          // its name on the shards
	name      string          // the client's name for it, if it has one
	settings  *shard.Settings // the session's at the savepoint
}

var shallowNames = [...]string{"shardway_0", "shardway_1", "shardway_2", "shardway_3"}

// mark adds a savepoint to the log and returns its place.
func (s *Session) mark(name string) int {
	t := &s.tx
	p := step{name: name, settings: s.settings}
	if t.depth < len(shallowNames) {
		p.savepoint = shallowNames[t.depth]
	} else {
		p.savepoint = "shardway_" + strconv.Itoa(t.depth)
	}
	t.depth++
	t.log = append(t.log, p)
	return len(t.log) - 1
}

func (t *transaction) lastSavepoint() int {
	for k, p := range slices.Backward(t.log) {
		if p.savepoint != "" {
			return k
		}
	}
	return -1
}

// Savepoint sets a savepoint, also on shards that join later.
func (s *Session) Savepoint(name string) error {
	if !s.tx.open {
		return s.outsideBlock("SAVEPOINT")
	}
	if err := s.usable(); err != nil {
		return err
	}
	if !s.m.traits.Blocks {
		// MySQL drops an older savepoint of the same name.
		if k := s.lookUp(name); k >= 0 && k == len(s.tx.log)-1 {
			s.forget(k)
		} else if k >= 0 {
			s.tx.log[k].name = ""
		}
	}
	s.mark(name)
	return nil
}

// RollbackTo returns to a savepoint.
func (s *Session) RollbackTo(name string) error {
	k, err := s.find("ROLLBACK TO SAVEPOINT", name)
	if err == nil {
		err = s.returnTo(k)
	}
	if err == nil {
		s.tx.failed = false
	}
	return err
}

// Release forgets a savepoint and those after it.
func (s *Session) Release(name string) error {
	if err := s.usable(); err != nil {
		return err
	}
	k, err := s.find("RELEASE SAVEPOINT", name)
	if err == nil {
		s.forget(k)
	}
	return err
}

func (s *Session) outsideBlock(command string) error {
	if s.tx.open || !s.m.traits.Blocks {
		return nil
	}
	return sqlerr.New(sqlerr.NoTransaction, "%s can only be used in transaction blocks", command)
}

// find returns the place in the log of a savepoint that a command names.
func (s *Session) find(command, name string) (int, error) {
	if err := s.outsideBlock(command); err != nil {
		return 0, err
	}
	switch k := s.lookUp(name); {
	case k >= 0:
		return k, s.tx.aborted
	case s.m.traits.Blocks:
		return 0, sqlerr.New(sqlerr.UnknownSavepoint, `savepoint "%s" does not exist`, name)
	}
	return 0, sqlerr.New(sqlerr.UnknownSavepoint, "SAVEPOINT %s does not exist", name)
}

func (s *Session) lookUp(name string) int {
	for k, p := range slices.Backward(s.tx.log) {
		if p.name != "" && (p.name == name || !s.m.traits.Blocks && strings.EqualFold(p.name, name)) {
			return k
		}
	}
	return -1
}

// returnTo rolls every branch back to the savepoint at k, which stays. A failure aborts the transaction.
func (s *Session) returnTo(k int) error {
	t := &s.tx
	_ = each(s.branches, func(l *link) {
		if l.applied > k {
			l.script.Add("ROLLBACK TO SAVEPOINT ", t.log[k].savepoint)
			l.applied, l.stale = k+1, ""
		}
		if l.access == Write && l.wroteAt > k {
			l.access = Lock
		}
	}, func(_ *link, err error) { t.abort(err) })
	for _, l := range s.branches {
		if l != nil && l.Status() == shard.Failed {
			t.abort(sqlerr.InFailedBlock()) // it failed before it reached the savepoint
		}
	}
	if s.m.traits.Blocks {
		s.settings = t.log[k].settings
	}
	for _, p := range t.log[k+1:] {
		if p.savepoint != "" {
			t.depth--
		}
	}
	t.log = slices.Delete(t.log, k+1, len(t.log))
	return t.aborted
}

// forget takes the savepoints from k on out of the log.
func (s *Session) forget(k int) {
	t := &s.tx
	for _, l := range s.branches {
		if l == nil {
			continue
		}
		// MySQL needs no release: it replaces a savepoint whose name is used again.
		if l.applied > k && s.m.traits.Blocks {
			l.stale = t.log[k].savepoint
		}
		l.applied, l.wroteAt = t.without(k, l.applied), t.without(k, l.wroteAt)
	}
	kept := slices.DeleteFunc(t.log[k:], func(p step) bool { return p.savepoint != "" })
	t.depth -= len(t.log) - k - len(kept)
	t.log = t.log[:k+len(kept)]
}

// without returns where a place in the log will be once the savepoints from k on are gone.
func (t *transaction) without(k, place int) int {
	moved := place
	for i := k; i < min(place, len(t.log)); i++ {
		if t.log[i].savepoint != "" {
			moved--
		}
	}
	return moved
}

// Broadcast runs sql on every branch of the open transaction, and on those that join later.
func (s *Session) Broadcast(sql string) error {
	if err := s.usable(); err != nil || !s.tx.open {
		return err
	}
	s.tx.broadcast = true
	return s.spread(sql, nil)
}

// spread adds a statement to the log, and runs it on every branch but the one that already has.
func (s *Session) spread(sql string, done *link) error {
	s.tx.log = append(s.tx.log, step{sql: sql})
	if done != nil {
		done.applied = len(s.tx.log)
	}
	return each(s.branches, func(l *link) {
		if l.begun && l.lost == nil {
			l.catchUp()
		}
	}, nil)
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
