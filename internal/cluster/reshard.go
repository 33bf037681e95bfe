package cluster

import (
	"context"
	"fmt"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/shard"
)

// Layout returns a copy of the placement.
func (c *Cluster) Layout() *layout.Layout { return c.current.Load().layout.Clone() }

// CommitLayout stores a record and the placement that it commits, in one transaction. If that has
// another first shard, it stores only the record, and HandOver does the rest.
func (c *Cluster) CommitLayout(ctx context.Context, m *Move, l *layout.Layout) error {
	m.Shards, m.Former = l.Shards, c.Pools[0].Name
	if l.Shards[0] != m.Former {
		return c.SaveMove(ctx, m)
	}
	err := Borrow(ctx, c.Pools[0], func(conn shard.Conn) error {
		if err := shard.Exec(conn, c.store.Begin()...); err != nil {
			return err
		}
		if err := c.store.saveMove(conn, *m); err != nil {
			return err
		}
		if err := c.store.set(conn, "version = version + 1, stamp = %d, document = %s", newID(), c.store.bytes(l.Encode())); err != nil {
			return err
		}
		return shard.Exec(conn, "COMMIT")
	})
	if err == nil {
		m.Serial++
		c.see(*m)
	}
	return err
}

// HandOver gives the first shard of a committed placement the record, the secret and, last, the
// placement. From then on a process that starts goes there. It may run twice.
func (c *Cluster) HandOver(first shard.Conn, m Move, l *layout.Layout) error {
	s := c.store
	if has, err := c.HasLayout(first); err != nil || has {
		return err
	}
	if err := s.installMove(first); err != nil {
		return err
	}
	return shard.Exec(first, append(s.Begin(),
		fmt.Sprintf("UPDATE %s SET serial = %d, document = %s", s.Table("move"), m.Serial, encodeMove(m)),
		"DELETE FROM "+s.Table("secret"),
		s.InsertNew(s.Table("secret"), "(1, "+s.syntax.QuoteString(c.secret)+")"),
		fmt.Sprintf("INSERT INTO %s VALUES (1, %d, %d, %s, NULL, NULL, 0)", s.Table("layout"), c.version()+1, newID(), s.bytes(l.Encode())),
		"COMMIT")...)
}

// HasLayout reports whether a shard stores a placement, as the first does.
func (c *Cluster) HasLayout(conn shard.Conn) (bool, error) {
	st, err := c.store.state(conn)
	return st != nil, err
}

// Retire takes the placement from a shard that is no longer the first. Its record stays, and tells
// any proxy that still looks there to open the cluster anew.
func (c *Cluster) Retire(former shard.Conn) error {
	return shard.Exec(former, "DELETE FROM "+c.store.Table("layout"))
}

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
