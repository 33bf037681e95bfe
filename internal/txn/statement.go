package txn

import "github.com/shardway/shardway/internal/shard"

// Leased reports whether the running statement holds gates, so that commits wait while it pauses.
func (s *Session) Leased() bool { return s.view.lease != nil }

// SetOn is Run for a MySQL query that assigns the named variables, which then follow the session.
func (s *Session) SetOn(at int, access Access, r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	if err := s.admit([]int{at}, access, r); err != nil {
		return shard.Result{}, err
	}
	l, err := s.linkFor(at, access)
	if err != nil {
		return shard.Result{}, err
	}
	defer s.done(l)
	return s.capture(l, r, names, sink)
}
