package txn

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// view is how one statement reads several shards when its transaction has no snapshot.
//
// Where it can, it reads a shard in a snapshot of its own, on another connection, and the gates are
// released before the first request. A shard that only the session's own connection sees rightly is
// read there: in a snapshot that the branch keeps, or else under a lease.
type view struct {
	open    bool
	latest  bool    // see Latest
	moment  bool    // see Moment
	links   []*link // by shard: the snapshots
	keepers []*link // the branches that keep one
	lease   *lease
}

// viewUse is what a statement sends to the shards of its view.
type viewUse uint8

const (
	manyReads  viewUse = iota
	oneRequest         // to each shard
	anyRequests
)

func (v *view) link(i int) *link {
	if v.links == nil {
		return nil
	}
	return v.links[i]
}

// Consistently runs the steps of one reading statement so that all their Read requests see all or
// none of each multi-shard commit, and one moment of each shard but those that Drifts names.
func (s *Session) Consistently(shards []int, steps func() error) error {
	return s.consistently(shards, manyReads, steps)
}

// BehindGates is like Consistently for steps that write on shards which the transaction holds.
func (s *Session) BehindGates(shards []int, steps func() error) error {
	return s.consistently(shards, anyRequests, steps)
}

func (s *Session) consistently(shards []int, use viewUse, steps func() error) error {
	if len(shards) == 0 || len(s.m.pools) == 1 || s.view.open || len(shards) == 1 && s.repeatable() {
		return steps()
	}
	shards = slices.Compact(slices.Sorted(slices.Values(shards)))
	if err := s.admit(shards, Read, nil); err != nil {
		return err
	}
	if s.repeatable() || s.tx.isolation == query.Serializable {
		return steps()
	}
	return s.withView(shards, use, steps)
}

// withView runs steps in a view of the shards.
func (s *Session) withView(shards []int, use viewUse, steps func() error) error {
	s.view.open = true
	defer s.closeView()
	if err := s.openView(shards, use); err != nil {
		return err
	}
	if err := cmp.Or(steps(), s.dropSnapshots()); err != nil {
		return err
	}
	return s.endLease()
}

func (s *Session) openView(shards []int, use viewUse) error {
	v, leased := &s.view, false
	v.links = make([]*link, len(s.m.pools))
	for _, i := range shards {
		late, err := s.addToView(i, use)
		if err != nil {
			return err
		}
		leased = leased || late
	}
	if len(shards) == 1 && !leased {
		return s.beginView()
	}
	g, err := s.enter(shards, false)
	if err != nil {
		return err
	}
	if err := s.beginView(); err != nil || !leased {
		return cmp.Or(err, g.leave())
	}
	v.lease = g.lease(shards)
	return nil
}

// addToView chooses a shard's connection. late says that it takes its snapshots only as it is read.
func (s *Session) addToView(i int, use viewUse) (late bool, err error) {
	var l *link
	switch traits := &s.m.traits; {
	case use == oneRequest && traits.PromptHeader:
		return true, nil
	case !s.holds(i):
		l, err = s.acquire(i)
	case use != manyReads || s.tx.open && traits.Keeper == nil:
		return true, nil
	case s.tx.open:
		return false, s.keepOn(i)
	default: // the pinned connection, whose table locks an eager snapshot would release
		l, err = s.borrow(i, s.settings)
		late = traits.LazySnapshot
	}
	if err == nil {
		l.Transaction = query.Transaction{Isolation: query.RepeatableRead, Snapshot: !late, ReadOnly: s.tx.open}
		l.KeepLocks, s.view.links[i] = late, l
	}
	return late, err
}

func (s *Session) beginView() error {
	if err := each(s.view.links, func(l *link) {
		s.m.dialect.Begin(&l.script, &l.Branch)
		l.begun = true
	}, spoil); err != nil {
		return err
	}
	return s.keepSnapshots()
}

// holds reports whether the session has something on a shard that another connection would miss or
// wait for.
func (s *Session) holds(i int) bool {
	l := s.branches[i]
	return i == 0 && s.pinned || s.tx.broadcast || l != nil && l.access > Read
}

// Leased reports whether the running statement holds gates, so that commits wait while it pauses.
func (s *Session) Leased() bool { return s.view.lease != nil }

func (s *Session) endLease() error {
	l := s.view.lease
	if l == nil {
		return nil
	}
	s.view.lease = nil
	ctx := s.context()
	return orCanceled(ctx, l.end(ctx))
}

func (s *Session) closeView() {
	v := s.view
	s.view = view{}
	if v.lease != nil {
		_, _ = v.lease.drop() // the statement has failed already
	}
	_ = each(v.links, func(l *link) {
		if l.begun {
			s.m.dialect.Commit(&l.script, &l.Branch)
		}
	}, spoil)
	for _, l := range v.links {
		if l != nil {
			s.release(l)
		}
	}
}
