package txn

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Access is what a request does on its shard.
type Access uint8

// The kinds of access.
const (
	Read  Access = iota
	Lock         // it takes row locks that must last until the commit, but changes nothing
	Write        // the branch takes part in the commit
)

// Part is one shard's request of a statement.
type Part struct {
	Shard   int
	Request *shard.Request
	// More is sent in one group with Request.
	More []*shard.Request
}

// Run runs one request and relays its reply. Outside a transaction it commits by itself. Further
// results of the request (Result.More) are ended through sink's Done method, if it has one.
func (s *Session) Run(shardIndex int, access Access, r *shard.Request, sink shard.Sink) (result shard.Result, err error) {
	if !s.tx.open && access == Write && s.next != (query.Transaction{}) {
		err = s.Try(func() (err error) {
			result, err = s.Run(shardIndex, access, r, sink)
			return err
		})
		return result, err
	}
	l, err := s.admitOne(shardIndex, access, r)
	if err != nil {
		return result, err
	}
	defer s.done(l)
	return l.run(r, sink)
}

// admitOne is admit and then linkFor, for a request to one shard.
func (s *Session) admitOne(i int, access Access, r *shard.Request) (*link, error) {
	if err := s.admit([]int{i}, access, r); err != nil {
		return nil, err
	}
	return s.linkFor(i, access)
}

// linkFor returns the connection for a request, to be given back through done.
func (s *Session) linkFor(i int, access Access) (*link, error) {
	s.Use(i)
	if l := s.view.link(i); l != nil && access == Read {
		return l, nil
	}
	if !s.tx.open {
		l, err := s.borrow(i, s.settings)
		if err == nil {
			l.commits = access == Write
		}
		return l, err
	}
	l, err := s.join(i)
	if err != nil {
		return nil, err
	}
	if access == Write {
		if s.tx.writes++; l.access != Write {
			l.wroteAt = len(s.tx.log)
		}
	}
	l.access, l.within = max(l.access, access), access == Read && slices.Contains(s.view.keepers, l)
	l.used, s.tx.used, s.tx.eldest = true, true, cmp.Or(s.tx.eldest, l)
	return l, nil
}

func (s *Session) done(l *link) {
	l.within = false
	s.readWarnings(l)
	switch {
	case !l.joined:
		if l != s.view.link(l.shard) {
			s.release(l)
		}
	case l.begun && l.Name == "" && l.Pending() == 0 && l.Status() == shard.Idle:
		// The statement committed, as a MySQL procedure may. The next must not run on its own.
		if l.begun, l.applied = false, 0; l.KeepLocks {
			l.Taint([]string{"autocommit"})
		}
	}
}

func (s *Session) readWarnings(l *link) {
	if l.warned && s.Warned != nil && l.Pending() == 0 {
		s.Warned(l.Conn)
	}
	l.warned = false
}

func (l *link) run(r *shard.Request, sink shard.Sink) (shard.Result, error) {
	if err := l.send(r); err != nil {
		return shard.Result{}, err
	}
	if err := l.caughtUp(); err != nil {
		return shard.Result{}, err
	}
	result, err := RelayAll(l, sink)
	if l.within {
		err = cmp.Or(err, shard.Drain(l))
	}
	return result, err
}

// RelayAll relays the results of one request. All but the last are ended through sink's Done method.
func RelayAll(c shard.Conn, sink shard.Sink) (shard.Result, error) {
	for {
		result, err := shard.Relay(c, sink)
		if err == nil && !result.More {
			return result, nil
		}
		if ender, ok := sink.(interface{ Done(shard.Result) error }); ok && err == nil {
			err = ender.Done(result)
		}
		if err != nil {
			_ = shard.Drain(c) // later results, which nobody takes
			return result, err
		}
	}
}

// RunAll sends the parts, at most one for each shard, at once, and then calls read with their
// connections, in the same order, each with its reply outstanding. Replies that read leaves are
// drained. With Read access to several shards, they see all or none of each multi-shard commit.
// Writes to several shards need a transaction, and get one if none is open.
func (s *Session) RunAll(access Access, parts []Part, read func(conns []shard.Conn) error) error {
	if len(parts) == 0 {
		return read(nil)
	}
	if access == Write && len(parts) > 1 && !s.tx.open {
		return s.Try(func() error { return s.RunAll(access, parts, read) })
	}
	shards := make([]int, len(parts))
	for i, part := range parts {
		shards[i] = part.Shard
	}
	if err := s.admit(shards, access, parts[0].Request); err != nil {
		return err
	}
	// A locking read can be gated only if it says that it has its snapshot before it waits for rows.
	gated := access == Read || access == Lock && s.m.traits.PromptHeader
	if !gated || len(parts) == 1 || s.view.open || s.repeatable() {
		return s.runAll(access, parts, false, read)
	}
	return s.withView(shards, oneRequest, func() error { return s.runAll(access, parts, s.view.lease != nil, read) })
}

// WriteAll is RunAll for writes that are a transaction by themselves, and defer no check to its end.
// The verdict goes out with them, which saves the commit a round trip.
func (s *Session) WriteAll(parts []Part, read func(conns []shard.Conn) error) error {
	return s.Try(func() error {
		if t := &s.tx; len(parts) > 1 {
			t.foreseen, t.decider, t.id = true, parts[0].Shard, s.m.newID()
		}
		return s.RunAll(Write, parts, read)
	})
}

// runAll does the work of RunAll. With gated, it ends the view's lease as soon as every part has
// its snapshot.
func (s *Session) runAll(access Access, parts []Part, gated bool, read func([]shard.Conn) error) (err error) {
	links := make([]*link, 0, len(parts))
	defer func() {
		for _, l := range links {
			err = cmp.Or(err, l.await())
		}
		for _, l := range links {
			s.done(l)
		}
	}()
	conns := make([]shard.Conn, len(parts))
	for i, part := range parts {
		l, err := s.linkFor(part.Shard, access)
		if err != nil {
			return err
		}
		links, conns[i] = append(links, l), l
	}
	if err := sendAll(links, parts, gated); err != nil {
		return err
	}
	if gated {
		for _, l := range links {
			if l != s.view.link(l.shard) {
				l.prefetch()
			}
		}
		if err := s.endLease(); err != nil {
			return err
		}
	}
	return read(conns)
}

func sendAll(links []*link, parts []Part, prompt bool) error {
	for i, l := range links {
		r := parts[i].Request
		if prompt {
			prompted := *r
			prompted.Prompt, r = true, &prompted
		}
		if err := l.send(r, parts[i].More...); err != nil {
			return err
		}
	}
	for _, l := range links {
		if err := l.caughtUp(); err != nil {
			return err
		}
	}
	return nil
}

// Peek runs a query of shardway's own where it sees the transaction's writes and the latest
// commits: on the transaction's branch if that has written, and else outside the transaction,
// which then gains neither a branch nor a snapshot. A branch under REPEATABLE READ sees only the
// commits of its snapshot, unless the query locks.
func (s *Session) Peek(shardIndex int, r *shard.Request, sink shard.Sink) error {
	if err := s.usable(); err != nil {
		return err
	}
	l := s.branches[shardIndex]
	// Under READ COMMITTED any branch sees the same, and needs no second connection.
	if l == nil || l.access != Write && (s.tx.isolation != query.ReadCommitted || !l.used || l.Pending() > 0) {
		return s.Aside(shardIndex, r, sink)
	}
	if err := s.follow(l); err != nil {
		return err
	}
	_, err := l.run(r, sink)
	return err
}

// Aside runs a request with the session's login and settings, outside its transaction.
func (s *Session) Aside(shardIndex int, r *shard.Request, sink shard.Sink) error {
	_, err := s.RunAside(shardIndex, r, sink)
	return err
}

// RunAside is Aside with the request's result.
func (s *Session) RunAside(shardIndex int, r *shard.Request, sink shard.Sink) (shard.Result, error) {
	l, err := s.borrow(shardIndex, s.settings)
	if err != nil {
		return shard.Result{}, err
	}
	defer s.release(l)
	defer s.readWarnings(l)
	return l.run(r, sink)
}

// With lends f a connection with nothing outstanding: the transaction's branch, begun if need be,
// or outside a transaction one with the session's settings. With Read access f is taken to look at
// the catalog only, so the shard does not count as one that the transaction has read.
func (s *Session) With(shardIndex int, access Access, f func(shard.Conn) error) error {
	l, err := s.lend(shardIndex, access)
	if err != nil {
		return err
	}
	defer s.done(l)
	l.catchUp()
	if err := l.flush(); err != nil {
		return err
	}
	l.start()
	err = l.translate(f(l.Conn))
	err = cmp.Or(err, shard.Drain(l))
	l.running.Store(false)
	return err
}

func (s *Session) lend(i int, access Access) (*link, error) {
	if access == Read && s.tx.open && s.view.link(i) == nil && (!s.repeatable() || s.m.traits.LazySnapshot) {
		if err := s.usable(); err != nil {
			return nil, err
		}
		return s.join(i)
	}
	return s.admitOne(i, access, nil)
}
