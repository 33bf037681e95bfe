package txn

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// transaction is a session's open transaction, or the zero value.
type transaction struct {
	open     bool
	began    time.Time
	implicit bool // it belongs to one statement
	used     bool // a request of the client's has run
	failed   bool // PostgreSQL's failed block
	aborted  error
	severed  bool // it was aborted by the loss of a connection

	isolation  query.Isolation
	readOnly   bool
	deferrable bool

	writes uint64 // see Writes

	ticket *throttle // that let it in

	eldest *link // the branch that was used first

	id      string // made when a branch first needs a name
	decider int    // once chosen, else -1
	// foreseen says that the decider inserts the verdict as it begins.
	foreseen bool

	log       []step
	depth     int  // how many of the steps are savepoints
	broadcast bool // a branch may hold more than its access says

	base    *shard.Settings // at its start
	changed changes
	snapshots
}

// abort notes that the transaction can no longer commit.
func (t *transaction) abort(err error) {
	if t.open && t.aborted == nil {
		t.aborted = err
	}
}

// Begin opens a transaction. Nothing is sent: each shard's BEGIN goes with its first request.
// Only WITH CONSISTENT SNAPSHOT reaches the shards at once.
func (s *Session) Begin(options query.Transaction) {
	if s.tx.open {
		return
	}
	t := &s.tx
	*t = transaction{open: true, began: time.Now(), base: s.settings, decider: -1, log: t.log, isolation: s.isolation()}
	t.readOnly = s.settings != nil && s.settings.ReadOnly
	t.apply(s.next)
	t.apply(options)
	s.next = query.Transaction{}
	if options.Snapshot && t.isolation == query.RepeatableRead {
		t.abort(s.openSnapshots(nil))
	}
}

func (s *Session) isolation() query.Isolation {
	switch {
	case s.own:
		return query.ReadCommitted
	case s.settings == nil:
		return s.m.traits.Isolation
	}
	return cmp.Or(s.settings.Isolation, s.m.traits.Isolation)
}

func (t *transaction) apply(o query.Transaction) {
	t.isolation = cmp.Or(o.Isolation, t.isolation)
	t.readOnly = o.ReadOnly || t.readOnly && !o.ReadWrite
	t.deferrable = t.deferrable || o.Deferrable
}

// Configure applies SET TRANSACTION to the open transaction, or on MySQL to the next one.
func (s *Session) Configure(options query.Transaction) error {
	t, blocks := &s.tx, s.m.traits.Blocks
	switch {
	case !t.open && !blocks:
		s.next.Isolation = cmp.Or(options.Isolation, s.next.Isolation)
		if options.ReadOnly || options.ReadWrite {
			s.next.ReadOnly, s.next.ReadWrite = options.ReadOnly, options.ReadWrite
		}
	case !t.open:
	case !blocks && (t.used || !s.Settings().Manual):
		return sqlerr.New(sqlerr.InTransaction, "Transaction characteristics can't be changed while a transaction is in progress")
	case !t.used && t.depth == 0:
		t.apply(options)
		s.dropBranches() // they have only run what the log will replay
	case options.Isolation != "" && options.Isolation != t.isolation:
		return sqlerr.New(sqlerr.InTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case options.ReadWrite && (t.readOnly || slices.ContainsFunc(t.log, step.forbidsWrites)):
		return sqlerr.New(sqlerr.InTransaction, "transaction read-write mode must be set before any query")
	case options.ReadOnly:
		t.log = append(t.log, step{sql: forbidWrites})
	}
	return nil
}

const forbidWrites = "SET TRANSACTION READ ONLY"

func (p step) forbidsWrites() bool { return p.sql == forbidWrites }

// Options returns the characteristics of the open transaction, for one that is chained to it.
func (s *Session) Options() query.Transaction {
	t := &s.tx
	return query.Transaction{Isolation: t.isolation, ReadOnly: t.readOnly, ReadWrite: t.open && !t.readOnly, Deferrable: t.deferrable}
}

// Blank reports whether a READ COMMITTED transaction has so far nothing that a read could see.
func (s *Session) Blank() bool {
	t := &s.tx
	return t.open && t.isolation == query.ReadCommitted && !t.used && len(t.log) == 0 && !t.changed.any && !s.view.moment && s.usable() == nil
}

// HasSnapshot reports whether the transaction's reads see one moment on all shards.
func (s *Session) HasSnapshot() bool {
	return s.view.moment || s.repeatable() && (s.tx.missing != nil || !s.m.traits.LazySnapshot)
}

// Status returns the state that the client is to see.
func (s *Session) Status() shard.TxStatus {
	switch {
	case s.tx.failed:
		return shard.Failed
	case s.tx.open:
		return shard.Active
	}
	return shard.Idle
}

// Joined returns a shard on which the open transaction has a branch, or -1: the one that it used
// first, if it can.
func (s *Session) Joined() int {
	if l := s.tx.eldest; l != nil && s.branches[l.shard] == l {
		return l.shard
	}
	if i := slices.IndexFunc(s.branches, func(l *link) bool { return l != nil && l.used }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.branches, func(l *link) bool { return l != nil && l.lost == nil })
}

// WroteOn reports whether the open transaction has written on a shard.
func (s *Session) WroteOn(i int) bool { return s.writes(s.branches[i]) }

// WroteBeyond reports whether the open transaction has written on a shard other than the given one.
func (s *Session) WroteBeyond(i int) bool {
	return slices.ContainsFunc(s.branches, func(l *link) bool { return s.writes(l) && l.shard != i })
}

// Writes counts the open transaction's requests that may have written.
func (s *Session) Writes() uint64 { return s.tx.writes }

// EndedOn reports whether the last request to a shard ended the transaction's branch there.
func (s *Session) EndedOn(i int) bool {
	l := s.branches[i]
	return l != nil && l.used && !l.begun
}

// join returns the transaction's branch on a shard, which may be yet to begin.
func (s *Session) join(i int) (*link, error) {
	t, l := &s.tx, s.branches[i]
	if l != nil && !l.begun && l.spoiled {
		s.branches[i] = nil
		s.release(l)
	} else if l != nil {
		return l, s.follow(l)
	}
	settings := s.settings
	if s.m.traits.Blocks {
		settings = t.base // the log has the changes since
	}
	l, err := s.borrow(i, settings)
	if err != nil {
		return nil, err
	}
	s.branches[i], l.joined, l.lent, l.follows = l, true, true, settings
	s.describe(l)
	return l, nil
}

// describe fills in how a new branch is to begin.
func (s *Session) describe(l *link) {
	t, has := &s.tx, l.Settings()
	if has == nil || has.Isolation != t.isolation {
		l.Isolation = t.isolation
	}
	if has == nil || has.ReadOnly != t.readOnly {
		l.ReadOnly, l.ReadWrite = t.readOnly, !t.readOnly
	}
	l.Deferrable = t.deferrable
	if !s.m.traits.NamedAtBegin {
		return
	}
	// A name holds the decider, so that is chosen now: the pinned shard, else the first to join.
	if t.decider < 0 {
		if t.decider = l.shard; s.pinned {
			t.decider = 0
		}
	}
	if l.shard != t.decider && !t.readOnly {
		l.Name = s.branchName(l.shard)
	}
	l.KeepLocks = l == s.pin && l.Name == "" && (t.implicit || s.Settings().Manual)
}

// Rollback ends the transaction, if there is one.
func (s *Session) Rollback() {
	if !s.tx.open {
		return
	}
	s.dropBranches()
	if s.m.traits.Blocks {
		s.settings = s.tx.base
	}
	s.end()
}

// dropBranches rolls back and releases every branch. A connection that cannot do so is closed,
// which leaves a prepared branch to recovery.
func (s *Session) dropBranches() {
	_ = each(s.branches, func(l *link) {
		if l.prepared {
			s.m.dialect.Finish(&l.script, &l.Branch, false)
		} else if l.begun {
			s.m.dialect.Rollback(&l.script, &l.Branch)
		}
	}, spoil)
	s.keepUnseen()
	s.releaseBranches()
}

func (s *Session) releaseBranches() {
	for i, l := range s.branches {
		if l != nil {
			if s.tx.changed.any && (i != s.tx.changed.home || !s.tx.changed.kept) {
				l.Taint(nil)
				l.Taint(s.tx.changed.defined)
			}
			s.branches[i] = nil
			s.release(l)
		}
	}
}

func (s *Session) end() {
	s.returnTicket()
	clear(s.tx.log)
	s.tx = transaction{log: s.tx.log[:0]}
}

// Fail applies the database's rule for a statement's error: PostgreSQL fails the transaction;
// MySQL goes on, unless the error rolled a branch back, which ends the whole transaction.
//
// If that was a lost connection, which no MySQL client expects to survive, later requests and
// Commit repeat the error until the client ends the transaction too.
func (s *Session) Fail(err error) {
	t := &s.tx
	switch {
	case !t.open || t.failed:
	case s.m.traits.Blocks:
		// As on one server, the locks go now, back to the last savepoint.
		t.failed = true
		if k := t.lastSavepoint(); k < 0 || t.aborted != nil || s.returnTo(k) != nil {
			s.dropBranches()
		}
	case t.severed:
		s.dropBranches()
	case t.aborted != nil || s.m.dialect.Aborted(nil, err):
		s.Rollback()
	}
}

// usable returns why the transaction takes no requests, if that is so.
func (s *Session) usable() error {
	if s.tx.failed {
		return sqlerr.InFailedBlock()
	}
	return s.tx.aborted
}

// Atomically runs the steps of one statement so that they take effect together or not at all:
// in a transaction of their own if none is open, and on MySQL behind a savepoint if one is.
// It may nest.
func (s *Session) Atomically(steps func() error) error {
	if s.tx.open && s.m.traits.Blocks {
		return steps()
	}
	return s.Try(steps)
}

// Try is like Atomically, but uses a savepoint on PostgreSQL too, so that the caller may go on
// after the steps have failed.
func (s *Session) Try(steps func() error) error {
	if !s.tx.open {
		s.Begin(query.Transaction{})
		s.tx.implicit = true
		if err := steps(); err != nil {
			s.Rollback()
			return err
		}
		return s.Commit()
	}
	if err := s.usable(); err != nil {
		return err
	}
	k := s.mark("")
	err := steps()
	if k >= len(s.tx.log) || s.tx.aborted != nil {
		return cmp.Or(err, s.tx.aborted)
	}
	if err != nil && s.returnTo(k) != nil {
		return err // the transaction is aborted
	}
	s.forget(k)
	return err
}
