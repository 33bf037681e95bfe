package txn

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Keeper lets several queries of a READ COMMITTED branch share one snapshot, which has the branch's writes.
type Keeper interface {
	// Keep takes the snapshot, and Drop gives it up.
	Keep(s *Script)
	Drop(s *Script)
	// Within returns requests that run a query in the snapshot. The last but one gets its reply.
	Within(r *shard.Request, syntax query.Syntax) ([]*shard.Request, error)
}

// Drifts reports whether each Read request of the running statement sees the commits on a shard as
// they are by then. Only those over several shards are held back.
func (s *Session) Drifts(i int) bool {
	return s.view.lease != nil && s.view.link(i) == nil && s.tx.isolation == query.ReadCommitted
}

// keepOn adds a branch to those that keep a snapshot for the view.
func (s *Session) keepOn(i int) error {
	l, err := s.linkFor(i, Read)
	if err == nil {
		s.view.keepers = append(s.view.keepers, l)
	}
	return err
}

func (s *Session) keepSnapshots() error {
	return each(s.view.keepers, func(l *link) {
		l.catchUp()
		s.m.traits.Keeper.Keep(&l.script)
	}, nil)
}

// dropSnapshots leaves that of a failed branch to its rollback.
func (s *Session) dropSnapshots() error {
	return each(s.view.keepers, func(l *link) {
		if l.lost == nil && l.Status() == shard.Active {
			s.m.traits.Keeper.Drop(&l.script)
		}
	}, nil)
}

// sendWithin is send for a query that reads the kept snapshot. One more reply follows its own.
func (l *link) sendWithin(r *shard.Request) error {
	group, err := l.session.m.traits.Keeper.Within(r, l.session.Settings().Syntax)
	if err != nil {
		return err
	}
	if err = l.post(group[0], group[1:]...); err == nil {
		l.leading = len(group) - 2
	}
	return err
}

// Result implements shard.Conn. A query within a kept snapshot ends as a query, however its rows were fetched.
func (l *link) Result() shard.Result {
	result := l.Conn.Result()
	if l.within {
		result.Command = "SELECT"
	}
	return result
}
