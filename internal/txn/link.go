package txn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// link is a connection while a session holds it. Replies are read through it, so that it sees every
// error, even one that the reader goes on from.
type link struct {
	linkState
	session *Session
	script  Script
	running atomic.Bool // a request is outstanding
	unseen  bool        // see Session.HoldUnseen
}

type linkState struct {
	shard.Conn
	branch
	pool  *shard.Pool
	shard int
	epoch uint64

	lent      bool  // the pinned connection is in use
	warned    bool  // its last reply counted warnings
	spoiled   bool  // its state on the server is uncertain
	cancelled bool  // guarded by the session's mu
	lost      error // how its loss was reported

	early    []shard.Event // read by prefetch
	earlyErr error
}

// branch is the part of a link that ends with its transaction, or with its request outside one.
type branch struct {
	Branch
	joined   bool // it belongs to the session's transaction
	begun    bool
	used     bool // the client's requests have run on it
	prepared bool
	commits  bool // the outstanding request commits a write
	access   Access
	follows  *shard.Settings // the session's when it was last given them

	applied int    // how many steps of the transaction's log it has run
	wroteAt int    // the length of the log at its first write
	stale   string // a savepoint that it has yet to release

	// The replies before the request's own: to what opens the branch, then to steps of the log,
	// then to what leads into a kept snapshot.
	opening, catching, leading int
	// within says that the next request reads that snapshot.
	within bool
}

// Next implements shard.Conn.
func (l *link) Next() (shard.Event, error) {
	if len(l.early) > 0 {
		event := l.early[0]
		l.early = l.early[1:]
		return event, nil
	}
	if err := l.earlyErr; err != nil {
		l.earlyErr = nil
		return shard.Event{}, err
	}
	return l.receive()
}

func (l *link) receive() (shard.Event, error) {
	event, err := l.Conn.Next()
	if err == nil && event.Kind != shard.DoneEvent {
		return event, nil
	}
	if l.Conn.Pending() == 0 {
		l.running.Store(false)
	}
	l.warned = err == nil && l.Result().Warnings > 0
	return event, l.translate(err)
}

// Pending implements shard.Conn.
func (l *link) Pending() int {
	if len(l.early) > 0 || l.earlyErr != nil {
		return max(1, l.Conn.Pending())
	}
	return l.Conn.Pending()
}

// Cancel implements shard.Conn, for a reader that wants no more rows.
func (l *link) Cancel(ctx context.Context) error {
	l.session.mu.Lock()
	l.cancelled = true
	l.session.mu.Unlock()
	return l.Conn.Cancel(ctx)
}

// prefetch reads until the statement's snapshot must be open, and keeps the events for Next.
func (l *link) prefetch() {
	for {
		event, err := l.receive()
		if err != nil {
			l.earlyErr = err
			return
		}
		event.Data = bytes.Clone(event.Data)
		l.early = append(l.early, event)
		if event.Kind != shard.NoticeEvent && (event.Kind != shard.HeaderEvent || l.session.m.traits.PromptHeader) {
			return
		}
	}
}

// translate returns err as the client is to see it, and notes what it means for the transaction.
func (l *link) translate(err error) error {
	if err == nil || errors.Is(err, shard.ErrSkipped) {
		return err
	}
	s := l.session
	if l.Broken() {
		return l.lose(err)
	}
	if sqlerr.Is(err, sqlerr.Canceled) {
		if s.Proceed(); s.isVictim() {
			err = s.m.dialect.Deadlock()
		}
	}
	if l.joined && s.m.dialect.Aborted(l.Conn, err) {
		s.tx.abort(err)
	}
	return err
}

func (l *link) lose(cause error) error {
	switch {
	case l.lost != nil:
	case shard.IsServerError(cause):
		l.lost = cause // the connection closed itself over it
	case l.commits:
		l.lost = sqlerr.CommitLost(l.pool.Name, "transaction", cause)
	default:
		l.lost = l.pool.Down(cause)
	}
	if l.joined && l.used && l.begun {
		l.session.tx.abort(l.lost)
		l.session.tx.severed = true
	}
	return l.lost
}

// start makes the link a target of Cancel.
func (l *link) start() {
	if epoch := l.pool.Epoch(); epoch != l.epoch {
		l.epoch = epoch
		l.Forget()
	}
	s := l.session
	s.mu.Lock()
	s.sent++
	s.victim = false
	l.running.Store(true)
	s.mu.Unlock()
}

// post sends the script, then r unless that is nil, and then more.
func (l *link) post(r *shard.Request, more ...*shard.Request) error {
	if r == nil && len(l.script.group) == 0 {
		return nil
	}
	l.commits = l.commits && !l.Broken()
	l.start()
	err := l.script.send(l.Conn, r, more...)
	if err != nil {
		l.running.Store(false)
		l.opening, l.catching = 0, 0
	}
	return l.translate(err)
}

// catchUp puts in the script what a branch has yet to hear of its transaction.
func (l *link) catchUp() {
	if !l.joined {
		return
	}
	if !l.begun {
		l.session.m.dialect.Begin(&l.script, &l.Branch)
		if t := &l.session.tx; t.foreseen && l.shard == t.decider {
			l.Verdict = t.id
			l.session.m.dialect.Decide(&l.script, &l.Branch)
		}
	}
	if l.stale != "" {
		l.script.Add("RELEASE SAVEPOINT ", l.stale)
	}
	steps := l.session.tx.log[l.applied:]
	l.opening, l.catching = len(l.script.group), len(steps)
	for i := range steps {
		if step := &steps[i]; step.savepoint != "" {
			l.script.Add("SAVEPOINT ", step.savepoint)
		} else {
			l.script.Add(step.sql)
		}
	}
}

// caughtUp reads the replies to what catchUp added. After an error no reply is outstanding.
func (l *link) caughtUp() error {
	opening, catching, leading := l.opening, l.catching, l.leading
	l.opening, l.catching, l.leading = 0, 0, 0
	for i := range opening + catching + leading {
		if _, err := shard.Relay(l, nil); err != nil {
			_ = shard.Drain(l) // skipped, or undone with the branch
			l.spoiled = l.spoiled || !l.begun
			if l.begun && !l.session.m.traits.Blocks {
				l.session.tx.abort(err) // the request may have run without its savepoint
			}
			return err
		}
		if i == opening-1 {
			l.begun, l.stale = true, ""
		} else if i >= opening && i < opening+catching {
			l.applied++
		}
	}
	return nil
}

// send sends requests behind whatever their branch must hear first. Call caughtUp before reading
// their replies.
func (l *link) send(r *shard.Request, more ...*shard.Request) error {
	if l.Pending() > 0 {
		return sqlerr.New(sqlerr.Internal, "shard %q was given a request while a reply was outstanding", l.pool.Name)
	}
	if l.catchUp(); l.within {
		return l.sendWithin(r)
	}
	if l.joined && !l.begun && l.access == Write && !l.session.m.traits.Blocks && (r.Prepared || slices.ContainsFunc(more, isPrepared)) {
		// It would run, and commit by itself, even if the branch failed to begin.
		if err := l.flush(); err != nil {
			return err
		}
	}
	return l.post(r, more...)
}

func isPrepared(r *shard.Request) bool { return r.Prepared }

// flush runs the script.
func (l *link) flush() error {
	if err := l.post(nil); err != nil {
		return err
	}
	return l.await()
}

// await reads the outstanding replies, and returns the first error.
func (l *link) await() error {
	if err := l.caughtUp(); err != nil {
		return err
	}
	return shard.Drain(l)
}

// each runs the scripts that build writes on all the links at once, and returns the first error.
// failed, unless it is nil, hears of every error.
func each(links []*link, build func(*link), failed func(*link, error)) (first error) {
	note := func(l *link, err error) {
		if first = cmp.Or(first, err); err != nil && failed != nil {
			failed(l, err)
		}
	}
	for _, l := range links {
		if l != nil {
			build(l)
			note(l, l.post(nil))
		}
	}
	for _, l := range links {
		if l != nil {
			note(l, l.await())
		}
	}
	return first
}

func spoil(l *link, _ error) { l.spoiled = true }
