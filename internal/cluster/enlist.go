package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/partition"
)

// ID returns what tells this cluster from all others.
func (c *Cluster) ID() string { return c.id }

// IsShard reports whether a database is, or was, a shard of any cluster.
func (c *Cluster) IsShard(conn shard.Conn) (bool, error) {
	id, err := c.store.identity(conn)
	return id != nil, err
}

// Enlist makes a database the named shard of this cluster, without partitions. It may run twice.
func (c *Cluster) Enlist(conn shard.Conn, name string) error {
	first := &identity{cluster: c.id, name: c.Pools[0].Name}
	id, err := c.store.claim(conn, identity{format, c.id, name, first.name})
	if err == nil {
		err = id.check(name, first)
	}
	if err != nil {
		return err
	}
	return c.options.Commit.Install(conn)
}

// Sweep deletes all directory entries that no row needs.
func (c *Cluster) Sweep(ctx context.Context) error {
	for _, t := range c.current.Load().catalog.Sorted() {
		if !t.Sharded() || t.Placement.Strategy == partition.KeyAffinity && exists(t.Placement.Parent) { // swept with its parent
			continue
		}
		err := c.sweep(ctx, t.Name)
		for errors.Is(err, errChanging) {
			if err = pause(ctx, 100*time.Millisecond); err == nil {
				err = c.sweep(ctx, t.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
