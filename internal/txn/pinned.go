package txn

import "github.com/shardway/shardway/internal/shard"

// PinnedConn returns the connection that an idle session keeps, or nil.
func (s *Session) PinnedConn() shard.Conn {
	if s.pin == nil {
		return nil
	}
	return s.pin.Conn
}
