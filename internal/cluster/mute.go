package cluster

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// Mute turns off the triggers of a client's transaction on one shard, or on again. The client needs
// no right to that. Only a database with AtomicDDL can do it.
func (c *Cluster) Mute(tx *txn.Session, at int, on bool) error {
	if _, installed := c.mutable.Load(at); !installed {
		if err := c.with(at, func(conn shard.Conn) error { return c.atomic.InstallMute(conn, c.secret) }); err != nil {
			return err
		}
		c.mutable.Store(at, nil)
	}
	return tx.With(at, txn.Write, func(conn shard.Conn) error { return c.atomic.Mute(conn, c.secret, on) })
}
