package cluster

import (
	"encoding/json"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// lift drops from the shards the keys that shardway has just taken over. The first shard goes
// last, since its catalog says what is left to do.
func (c *Cluster) lift(shards directory.Shards, keys []*schema.ForeignKey) error {
	for at := len(c.Pools) - 1; at >= 0; at-- {
		for _, fk := range keys {
			if err := shards.With(at, func(conn shard.Conn) error { return c.store.DropForeignKey(conn, fk) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// lift first records the keys, so that none is lost if the work is cut short.
func (t *turn) lift(s *snapshot) error {
	if len(s.Lifted) == 0 {
		return nil
	}
	record, _ := json.Marshal(&pending{Proxy: t.peers.id.Load(), SQL: make([][]byte, len(t.Pools)), Layout: s.layout}) // plain values
	if err := t.store.set(t.conn, "pending = %s, done = %d", t.store.bytes(record), len(t.Pools)); err != nil {
		return err
	}
	return t.Cluster.lift(t.outside(), s.Lifted)
}

// verifyKeys gives the server's error for the first row that has no parent under one of keys.
func (d *definition) verifyKeys(w *directory.Worker, keys []*schema.ForeignKey, hasRows func(*schema.Table) (bool, error)) error {
	for _, fk := range keys {
		has, err := hasRows(fk.Child)
		if has && !fk.Parent.Absent {
			_, err = hasRows(fk.Parent) // it fails if some could be hidden
		}
		if has && err == nil {
			err = w.Orphans(fk, func(values []string) error {
				return d.cluster.store.NoParent(fk, values, d.cluster.file.Load().Database)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
