package txn

import "github.com/shardway/shardway/internal/shard"

// Pin keeps one connection to the first shard for this session until Reset or Close, when it is
// closed. That branch never prepares, unless it joins a MySQL transaction that began elsewhere.
func (s *Session) Pin() {
	if s.staying = false; !s.pinned {
		s.pinned, s.pin = true, s.branches[0]
	}
}

// Pinned reports whether Pin was called.
func (s *Session) Pinned() bool { return s.pinned }

// PinnedConn returns the connection that an idle session keeps, or nil.
func (s *Session) PinnedConn() shard.Conn {
	if s.pin == nil {
		return nil
	}
	return s.pin.Conn
}

// Stay runs steps whose requests to the first shard all go to one connection, which is the
// transaction's if one is open. Unlike Pin, it gives that connection back.
func (s *Session) Stay(steps func() error) error {
	if s.pinned {
		return steps()
	}
	s.Pin()
	s.staying = true
	defer func() {
		if l := s.pin; s.staying {
			if s.staying, s.pinned, s.pin = false, false, nil; l != nil && !l.joined {
				s.release(l)
			}
		}
	}()
	return steps()
}

// HoldUnseen says that the pinned connection may have settings whose names are not known.
func (s *Session) HoldUnseen() {
	if s.pin != nil {
		s.pin.unseen = true
	}
}

// keepUnseen reads the settings back from such a connection after a rollback, since giving it those
// of before would reset the unknown ones.
func (s *Session) keepUnseen() {
	changed, l := &s.tx.changed, s.branches[0]
	if !changed.any || l == nil || !l.unseen || l.spoiled || l.lost != nil {
		return
	}
	if settings, err := l.Capture(s.tx.base, nil); err == nil {
		s.tx.base, changed.home, changed.kept = settings, 0, true
	}
}
