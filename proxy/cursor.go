package proxy

import (
	"bytes"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

const (
	// abandonAfter is how long a query whose rows nobody wants may run on. Cancelling it costs its
	// connections.
	abandonAfter = 20 * time.Millisecond
	maxCursors   = 1 << 14
	// maxNotices is how many notices wait for a cursor's next fetch.
	maxNotices = 1000
	// fetchStep is how many rows are taken from the shards before they are passed on.
	fetchStep = 256
)

var (
	unknownCursor = sqlerr.Condition{Code: "34000"}
	errAbandoned  = errors.New("the cursor was closed")
)

// cursor is a query whose rows a PostgreSQL client takes piece by piece: that of a DECLARE, or of a
// portal with a row limit.
//
// The query runs as a coroutine, only as far as rows are asked for, and keeps the session's
// connections meanwhile. If another statement needs those, the query first runs to its end, and the
// rows are stored. It runs behind a savepoint, so that neither giving it up nor an error in a row
// that is never fetched fails the transaction.
type cursor struct {
	session *Session
	declaration
	// serial orders it among the savepoints.
	serial    int
	committed bool
	closed    bool

	header  shard.Header
	rows    rowstore.Store
	notices [][]byte
	// position is the current row, from 1. It is 0 before the first, and one more after the last.
	position int64

	resume func() (struct{}, bool) // nil once the query has ended
	pause  func(struct{}) bool
	// steps, which runs in frame, takes the coroutine's place for a query that locks.
	steps *write.LockingSteps
	// locked, which needs frame too, is set for any other query that locks.
	locked *write.LockedRows
	frame  *frame
	wanted int64 // how many rows to have before the next pause
	// settle is called when the query has ended, before its savepoint is left.
	settle    func()
	abandoned bool
	failure   error // after the last of the rows
}

// cursors is those of a session.
type cursors struct {
	open []*cursor
	// paused is the one whose query has the connections, while it is not running.
	paused     *cursor
	savepoints []savepoint
	serial     int
}

type savepoint struct {
	name   string
	serial int
}

// streams reports whether the frame's query can wait for its client. One that locks or writes must
// keep its effects, a time-out would count the pauses, and a lane must not be kept waiting.
func (f *frame) streams() bool {
	p := f.plan
	return p.Tree.Kind == query.Select && !p.Locks && !p.Writes && !p.Pins && !p.Short && !f.tx.Settings().Timed
}

// openCursor starts the query of a frame that holds its plan, and takes the frame over.
func (s *Session) openCursor(f *frame, d declaration) (*cursor, error) {
	if len(s.cursors.open) >= maxCursors {
		f.free()
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a session can have at most %d cursors", maxCursors).WithHint("Close those that are no longer needed.")
	}
	c := &cursor{session: s, declaration: d, serial: s.cursors.serial, committed: s.tx.Status() == shard.Idle}
	c.rows.Budget = s.server.Cursors()
	s.cursors.serial++
	run := func() error {
		_, err := f.run(c)
		if c.settle != nil {
			c.settle()
			return errAbandoned
		}
		return err
	}
	switch f.first, c.wanted = false, math.MaxInt64; {
	case !c.committed && write.LocksInSteps(f.plan.Plan):
		var err error
		c.steps, err = f.writer.LockInSteps(f.plan.Plan, c)
		if c.frame, c.failure = f, f.positionless(err); err != nil {
			f.free()
		}
	case !c.committed && f.plan.Locks:
		var err error
		c.locked, err = f.writer.LockAtOnce(f.plan.Plan, c, run)
		if c.frame, c.failure = f, f.positionless(err); err != nil {
			f.free()
		}
	case c.committed || !f.streams():
		c.failure = f.positionless(run())
		f.free()
	default:
		c.resume, _ = iter.Pull(func(pause func(struct{}) bool) {
			defer f.free()
			c.pause = pause
			c.failure = f.positionless(s.tx.Try(run))
		})
		c.advance(0)
	}
	if c.failure != nil && (c.header == nil || c.pause == nil) {
		c.rows.Close()
		return nil, c.failure
	}
	s.cursors.open = append(s.cursors.open, c)
	return c, nil
}

func (f *frame) positionless(err error) error {
	if err == nil {
		return nil
	}
	return f.forClient(err)
}

// advance runs the query until it has given so many rows, or has ended.
func (c *cursor) advance(rows int64) {
	for c.steps != nil && !c.steps.Done() && c.failure == nil && c.rows.Len() < rows {
		c.session.cursors.store()
		c.failure = c.frame.positionless(c.steps.Step(rows-c.rows.Len(), c))
	}
	if c.resume == nil || c.header != nil && c.rows.Len() >= rows {
		return
	}
	all := &c.session.cursors
	c.wanted, all.paused = rows, nil
	if _, paused := c.resume(); paused {
		all.paused = c
	} else {
		c.resume = nil
	}
}

// Header implements shard.Sink, for the query.
func (c *cursor) Header(h shard.Header) error {
	c.header = bytes.Clone(h)
	c.pauseIfFull()
	return nil
}

// Row implements shard.Sink.
func (c *cursor) Row(row []byte) error {
	if c.abandoned {
		return nil
	}
	if err := c.rows.Add(row); err != nil {
		return err
	}
	c.pauseIfFull()
	return nil
}

// Notice implements shard.Sink.
func (c *cursor) Notice(message []byte) {
	if len(c.notices) < maxNotices {
		c.notices = append(c.notices, bytes.Clone(message))
	}
}

func (c *cursor) pauseIfFull() {
	if c.rows.Len() >= c.wanted && !c.session.tx.Leased() {
		c.pause(struct{}{})
	}
}

// reach reports whether the result has row n, from 1. The rows before keep will not be read again.
func (c *cursor) reach(n, keep int64) (bool, error) {
	if c.scroll != scrolls {
		c.rows.Forget(keep - 1)
	}
	if c.advance(n); c.rows.Len() >= n {
		return true, nil
	}
	return false, c.failure
}

// forward moves over up to count rows, and gives each to emit unless that is nil.
func (c *cursor) forward(count int64, emit func([]byte) error) (moved int64, err error) {
	for moved < count {
		goal := c.position + min(count-moved, fetchStep)
		found, failure := c.reach(goal, c.position)
		if err := c.checkLocked(min(goal, c.rows.Len())); err != nil {
			return moved, err
		}
		for ; c.position < min(goal, c.rows.Len()); moved++ {
			if err := c.land(c.position+1, emit); err != nil {
				return moved, err
			}
		}
		if !found {
			c.position = c.rows.Len() + 1
			return moved, failure
		}
	}
	return moved, nil
}

// checkLocked refuses to move up to a row if one server would leave out any on the way.
func (c *cursor) checkLocked(goal int64) error {
	if c.locked == nil {
		return nil
	}
	c.session.cursors.store()
	return c.locked.Check(c.position, goal)
}

// land makes a row that was reached the current one, and gives it to emit unless that is nil.
func (c *cursor) land(n int64, emit func([]byte) error) error {
	if c.position = n; emit == nil {
		return nil
	}
	row, err := c.rows.Row(n - 1)
	if errors.Is(err, rowstore.ErrForgotten) {
		return errForwardOnly()
	} else if err != nil {
		return err
	}
	return emit(row)
}

func (c *cursor) passNotices(out shard.Sink) {
	for _, notice := range c.notices {
		out.Notice(notice)
	}
	c.notices = nil
}

// Fetch implements endpoint.Portal.
func (c *cursor) Fetch(limit uint64, out shard.Sink) (uint64, error) {
	var sent int64
	err := c.check()
	if err == nil && c.position == 0 {
		err = out.Header(c.header)
	}
	if err == nil {
		sent, err = c.forward(int64(min(limit-1, math.MaxInt64-1))+1, out.Row)
	}
	if c.passNotices(out); err != nil {
		c.session.fail(err)
	}
	return uint64(sent), err
}

func (c *cursor) check() error {
	if c.closed {
		return sqlerr.New(unknownCursor, "the portal no longer exists")
	}
	return nil
}

// Close implements endpoint.Portal.
func (c *cursor) Close() {
	if c.closed {
		return
	}
	if c.closed = true; c.resume != nil {
		c.abandon()
	}
	if c.frame != nil {
		c.frame.free()
	}
	c.rows.Close()
	all := &c.session.cursors
	all.open = slices.DeleteFunc(all.open, func(other *cursor) bool { return other == c })
}

// abandon ends a paused query, and cancels it unless it is about to end anyway.
func (c *cursor) abandon() {
	cancelled := make(chan struct{})
	timer := time.AfterFunc(abandonAfter, func() {
		defer close(cancelled)
		c.session.tx.Cancel()
	})
	c.abandoned, c.settle = true, func() {
		if !timer.Stop() {
			<-cancelled
		}
	}
	c.advance(math.MaxInt64)
}

// Suspend implements endpoint.Session.
func (s *Session) Suspend(name string, statement *endpoint.Prepared, params []shard.Param, formats []int16) (endpoint.Portal, error) {
	p := statement.State.(*prepared)
	if p.text == nil || p.plan.Tree.Kind != query.Select || p.plan.Short && name == "" || s.tx.Status() == shard.Failed {
		return nil, nil
	}
	s.cursors.store()
	p, err := s.current(p)
	if err != nil {
		s.fail(err)
		return nil, err
	}
	f := s.frame()
	f.start(p.text, &shard.Request{Prepared: true, Params: params, Formats: formats})
	if err = f.hold(p.plan); err != nil || !f.streams() && !write.LocksInSteps(f.plan.Plan) && name == "" {
		f.free()
	} else {
		var c *cursor
		s.open(f.plan.Tree, true)
		if c, err = s.openCursor(f, declaration{name: name, binary: len(formats) > 0, sql: p.text.SQL, types: p.Params}); err == nil {
			return c, nil
		}
	}
	if err != nil {
		s.fail(err)
	}
	return nil, err
}

// store frees the session's connections, by running a paused query to its end.
func (cs *cursors) store() {
	if c := cs.paused; c != nil {
		c.advance(math.MaxInt64)
	}
}

// drop closes the cursors that match.
func (cs *cursors) drop(match func(*cursor) bool) {
	for _, c := range slices.Clone(cs.open) {
		if match(c) {
			c.Close()
		}
	}
}

func (cs *cursors) closeAll() { cs.drop(func(*cursor) bool { return true }) }

// giveUp closes a paused cursor, which is newer than any savepoint and so cannot outlive a rollback.
func (cs *cursors) giveUp() {
	if cs.paused != nil {
		cs.paused.Close()
	}
}

// before frees the connections for a statement that is not about cursors.
func (cs *cursors) before(tree *query.Statement) {
	switch tree.Kind {
	case query.Commit:
	case query.Rollback, query.RollbackTo:
		cs.giveUp()
	default:
		cs.store()
	}
}

// follow applies a statement on savepoints that has succeeded.
func (cs *cursors) follow(tree *query.Statement) {
	if tree.Kind == query.Savepoint {
		cs.savepoints = append(cs.savepoints, savepoint{tree.Name, cs.serial})
		return
	}
	for at, p := range slices.Backward(cs.savepoints) {
		if p.name != tree.Name {
			continue
		}
		if cs.savepoints = cs.savepoints[:at]; tree.Kind == query.RollbackTo {
			cs.savepoints = append(cs.savepoints, p)
			cs.drop(func(c *cursor) bool { return c.serial >= p.serial })
		}
		return
	}
}

// end closes the cursors that do not outlive a transaction which has ended.
func (cs *cursors) end() {
	if cs.savepoints = cs.savepoints[:0]; len(cs.open) > 0 {
		cs.drop(func(c *cursor) bool { return !c.committed })
	}
}

// commitWithCursors commits, once the cursors WITH HOLD have all their rows.
func (s *Session) commitWithCursors() error {
	cs := &s.cursors
	if len(cs.open) == 0 {
		return s.tx.Commit()
	}
	cs.drop(func(c *cursor) bool { return !c.hold })
	cs.store()
	for _, c := range cs.open {
		if c.failure != nil {
			s.tx.Rollback()
			return c.failure
		}
	}
	err := s.tx.Commit()
	for _, c := range cs.open {
		c.committed = c.committed || err == nil
	}
	return err
}
