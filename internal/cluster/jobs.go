package cluster

import (
	"strconv"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// ProcessID returns the id under which the other processes know this one. It changes if this one is fenced.
func (c *Cluster) ProcessID() int64 { return c.peers.id.Load() }

// IsAlive reports whether the process with an id is still connected to the first shard.
func (c *Cluster) IsAlive(process int64) (alive bool, err error) {
	err = c.with(0, func(conn shard.Conn) error {
		rows, err := shard.Query(conn, c.options.Codec, "SELECT "+c.store.AliveSQL(strconv.FormatInt(process, 10)))
		alive = err == nil && shard.Record(rows[0]).Bool(0)
		return err
	})
	return alive, err
}

// Pass moves a sequence past a supplied id, and never back. For a real sequence, raise returns
// the statement that does it. An id beyond those that shardway generates is ignored.
func (v *View) Pass(s *schema.Sequence, id int64, raise func(*schema.Sequence, int64) string) error {
	switch {
	case v.cluster.stepwise != nil:
		return v.Supplied(s, id)
	case id > s.Max || s.Increment < 0:
		return nil
	}
	if err := v.Discard(s); err != nil {
		return err
	}
	run := func(conn shard.Conn) error { return shard.Exec(conn, raise(s, id)) }
	if v.DrawsInside(s) {
		return v.tx.With(0, txn.Write, run)
	}
	return v.cluster.with(0, run)
}

// Recall makes every proxy drop the ids that it has in hand for a sequence.
func (v *View) Recall(s *schema.Sequence) error {
	c := v.cluster
	cl := c.gates.close(want{ID: newID(), Sequences: []int64{s.ID}})
	defer c.peers.withdraw([]*closure{cl})
	return c.peers.demand(cl, v)
}
