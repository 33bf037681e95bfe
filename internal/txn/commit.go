package txn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// settleLimit is how long a commit waits for recovery to finish a branch that it could not.
const settleLimit = 5 * time.Second

// branchName returns the name under which the transaction's branch on a shard prepares. It fits
// MySQL's 64 bytes.
func (s *Session) branchName(i int) string {
	return "sw_" + s.m.tags[i] + "_" + s.m.tags[s.tx.decider] + "_" + s.id()
}

// id returns the transaction's id, which it gets when it first needs one.
func (s *Session) id() string {
	if s.tx.id == "" {
		s.tx.id = s.m.newID()
	}
	return s.tx.id
}

// parseName takes apart the name of a branch on shard i. The decider is -1 if it is no shard of
// this manager's; ok is false for any other shard's name, or a stranger's.
func (m *Manager) parseName(i int, name string) (id string, decider int, ok bool) {
	rest, ours := strings.CutPrefix(name, "sw_"+m.tags[i]+"_")
	tag, id, _ := strings.Cut(rest, "_")
	return id, slices.Index(m.tags, tag), ours && isID(tag) && isID(id)
}

// isID reports whether text that a shard returned can go into SQL as it is.
func isID(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

// Commit ends the transaction, on all of its shards or on none. A Failed one is rolled back.
func (s *Session) Commit() error {
	if !s.tx.open || s.tx.failed {
		s.Rollback()
		return nil
	}
	if err := s.commit(); err != nil {
		s.Rollback()
		return err
	}
	s.keepSettings()
	s.releaseBranches()
	s.end()
	return nil
}

func (s *Session) commit() error {
	if s.tx.aborted != nil {
		return s.tx.aborted
	}
	if s.BeforeCommit != nil {
		if err := s.BeforeCommit(); err != nil {
			return err
		}
	}
	var room [8]*link
	writers := room[:0]
	for _, l := range s.branches {
		if l != nil && l.Status() == shard.Failed {
			return sqlerr.InFailedBlock() // the server would answer COMMIT by rolling back
		}
		if s.writes(l) {
			l.stale, writers = "", append(writers, l)
		}
	}
	if len(writers) == 0 {
		return s.commitOthers()
	}
	var err error
	if len(writers) == 1 {
		err = s.commitOne(writers[0])
	} else {
		err = s.commitSeveral(writers)
	}
	if err == nil {
		_ = s.commitOthers() // they have nothing to lose
	}
	return err
}

func (s *Session) writes(l *link) bool {
	// Only PostgreSQL can make a read-only transaction writable, through a setting.
	return l != nil && l.begun && l.access == Write && (!s.tx.readOnly || s.m.traits.Blocks)
}

// commitOthers ends the branches that only read or lock. A lost connection does as well.
func (s *Session) commitOthers() (first error) {
	_ = each(s.branches, func(l *link) {
		if l.begun {
			s.m.dialect.Commit(&l.script, &l.Branch)
			l.begun = false
		}
	}, func(l *link, err error) {
		if l.spoiled = true; l.lost == nil {
			first = cmp.Or(first, err)
		}
	})
	return first
}

// vouch adds a round trip to a branch that holds locks, which shows that it still does.
func vouch(l *link) {
	if l.begun && l.access == Lock {
		l.script.Add("SELECT 1")
	}
}

func (s *Session) commitOne(l *link) error {
	if err := each(s.branches, vouch, nil); err != nil {
		return err
	}
	l.catchUp()
	pace := &s.m.paces[l.shard]
	pace.enter(&s.pause, s.tx.began)
	defer pace.leave()
	return s.commitBranch(l)
}

func (s *Session) commitBranch(l *link) error {
	s.m.dialect.Commit(&l.script, &l.Branch)
	l.commits = true
	err := l.flush()
	l.commits, l.begun = false, l.begun && err != nil
	return err
}

// commitSeveral is the two-phase commit.
func (s *Session) commitSeveral(writers []*link) error {
	decider, err := s.decide(writers[0])
	if err != nil {
		return err
	}
	s.setFirm(true)
	defer s.setFirm(false)
	writers = slices.DeleteFunc(writers, func(l *link) bool { return l == decider })
	for _, l := range writers { // in shard order, like the readers at the gates
		if err := s.prepare(l); err != nil {
			s.dropBranches()
			return err
		}
	}
	if err := s.commitBranch(decider); err != nil {
		if sqlerr.Is(err, sqlerr.OutcomeUnknown) {
			abandon(writers)
		}
		s.dropBranches()
		return err
	}
	s.finish(writers)
	return nil
}

// decide does the deferred checks everywhere and inserts the verdict, which must exist before any
// branch prepares: recovery takes its absence for a rollback.
func (s *Session) decide(first *link) (*link, error) {
	t := &s.tx
	if t.decider < 0 {
		t.decider = first.shard
	}
	decider, err := s.join(t.decider)
	if err != nil || t.foreseen {
		return decider, err
	}
	decider.Verdict = s.id()
	defers := s.Defers == nil || s.Defers()
	return decider, each(s.branches, func(l *link) {
		if l != decider && !s.writes(l) {
			vouch(l)
			return
		}
		if l.catchUp(); defers {
			s.m.dialect.Validate(&l.script)
		}
		if l == decider {
			s.m.dialect.Decide(&l.script, &l.Branch)
		}
	}, nil)
}

func (s *Session) prepare(l *link) error {
	l.Name, l.Unsettled = s.branchName(l.shard), s.tx.changed.any
	l.Turn = s.m.nextTurn(l.shard)
	s.m.dialect.Hold(&l.script, &l.Branch)
	s.m.dialect.Prepare(&l.script, &l.Branch)
	err := l.flush()
	l.prepared = err == nil
	return err
}

// abandon leaves prepared branches to recovery.
func abandon(links []*link) {
	for _, l := range links {
		l.begun, l.prepared, l.spoiled = false, false, true
	}
}

// finish commits the prepared branches. The transaction has committed whatever happens here, but
// the client must not hear so before its next read can see it.
func (s *Session) finish(links []*link) {
	_ = each(links, func(l *link) {
		s.m.dialect.Finish(&l.script, &l.Branch, true)
		l.begun, l.prepared = false, false
	}, func(l *link, _ error) {
		l.spoiled = true
		l.Close()
	})
	for _, l := range links {
		if !l.spoiled {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), settleLimit)
		_ = s.m.recover(ctx, l.shard) // starts the branch's clock; Settle meets the same error
		if err := s.m.Settle(ctx, l.shard); err != nil {
			s.m.log.Warn("a committed branch is left to recovery", "shard", l.pool.Name, "branch", l.Name, "error", err)
		}
		cancel()
	}
}

func (s *Session) setFirm(firm bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.firm = firm
}
