package txn

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// Latest runs steps whose Read requests must see the rows that a locking read would find, without
// locking them. Where a transaction's locking reads see past its snapshot, they go to other
// connections. Once it has written they then see uncommitted rows, those of others too, so the
// caller must lock what it finds and check it again.
func (s *Session) Latest(steps func() error) error {
	if s.LooksAtUncommitted() {
		return s.lookAside(query.ReadUncommitted, steps)
	}
	return s.LatestCommitted(steps)
}

// LatestCommitted is like Latest, but on other connections it sees no uncommitted rows, not even the
// transaction's own.
func (s *Session) LatestCommitted(steps func() error) error {
	return s.lookAside(query.ReadCommitted, steps)
}

// LooksAside reports whether Latest uses other connections.
func (s *Session) LooksAside() bool { return s.repeatable() && s.m.traits.LazySnapshot && !s.view.open }

// LooksAtUncommitted reports whether Latest sees others' uncommitted rows.
func (s *Session) LooksAtUncommitted() bool {
	return s.LooksAside() && slices.ContainsFunc(s.branches, s.writes)
}

func (s *Session) lookAside(isolation query.Isolation, steps func() error) error {
	if !s.LooksAside() {
		return steps()
	}
	s.view = view{open: true, latest: true, links: make([]*link, len(s.m.pools))}
	defer s.closeView()
	for i := range s.view.links {
		l, err := s.acquire(i)
		if err != nil {
			return err
		}
		l.Transaction, s.view.links[i] = query.Transaction{Isolation: isolation}, l
	}
	if err := s.beginView(); err != nil {
		return err
	}
	return steps()
}
