package txn

import (
	"cmp"

	"github.com/shardway/shardway/internal/query"
)

// Moment is a snapshot of all shards, on connections of its own. It lets a statement that writes in
// between read as of its start. It sees none of the transaction's writes, nor its connections' state.
type Moment struct {
	s    *Session
	view view
}

// AtOneMoment runs steps with a Moment that starts now.
func (s *Session) AtOneMoment(steps func(*Moment) error) error {
	m := &Moment{s, view{open: true, moment: true, links: make([]*link, len(s.m.pools))}}
	defer func() {
		s.view = m.view
		s.closeView()
	}()
	if err := m.Read(m.open); err != nil {
		return err
	}
	return steps(m)
}

func (m *Moment) open() error {
	s := m.s
	for i := range m.view.links {
		l, err := s.acquire(i)
		if err != nil {
			return err
		}
		l.Transaction = query.Transaction{Isolation: query.RepeatableRead, Snapshot: true, ReadOnly: true}
		m.view.links[i] = l
	}
	g, err := s.enter(s.m.all(), false)
	if err != nil {
		return err
	}
	return cmp.Or(s.beginView(), g.leave())
}

// Read runs steps whose Read requests see the moment.
func (m *Moment) Read(steps func() error) error {
	m.s.view = m.view
	defer func() { m.s.view = view{} }()
	return steps()
}

// Holding returns the shards on which the session may have something that a Moment would miss.
func (s *Session) Holding() (shards []int) {
	for i := range s.m.pools {
		if s.holds(i) {
			shards = append(shards, i)
		}
	}
	return shards
}
