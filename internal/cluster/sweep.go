package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/partition"
)

const (
	sweepEvery = 2 * time.Second
	// A table is swept after minSweep deletes, and at least one for every sweepShare entries that
	// the last sweep kept. So the work of sweeping is linear in the number of deletes.
	minSweep   = 1000
	sweepShare = 4
	// sweepLimit is how many entries a sweep holds in memory.
	sweepLimit = 500_000
)

// litter is what is known of a table's stale entries.
type litter struct {
	deleted atomic.Uint64
	kept    atomic.Uint64
}

// Deleted notes that rows were deleted, whose directory entries are now to be swept.
func (c *Cluster) Deleted(t *schema.Table, rows uint64) {
	if t.Sharded() {
		c.litter.of(t.Name).deleted.Add(rows)
	}
}

func (c *Cluster) sweepDue(ctx context.Context) error {
	var failures []error
	for name, l := range c.litter.all() {
		if deleted := l.deleted.Load(); deleted >= max(minSweep, l.kept.Load()/sweepShare) {
			if err := c.sweep(ctx, name); err != nil {
				failures = append(failures, err)
			} else {
				l.deleted.Add(-deleted)
			}
		}
	}
	return errors.Join(failures...)
}

// sweep deletes the stale entries of a table, and of the descendants that its deletes may have
// cascaded to.
func (c *Cluster) sweep(ctx context.Context, name schema.Name) error {
	tx := c.Manager.Open(shard.Login{}, c.defaults)
	defer tx.Close()
	v := c.View(tx)
	defer v.Release()
	s := v.snapshot()
	catalog := s.catalog
	root := catalog.Tables[name]
	if !exists(root) || !root.Sharded() {
		return nil
	}
	if slices.ContainsFunc(s.Problems, func(p layout.Problem) bool { return p.Fatal }) {
		return errors.New("some rows cannot be found by their keys: see shardway check")
	}
	tables := append(layout.Descendants(root), root)
	if held, err := v.Hold(catalog, tables); !held {
		return cmp.Or(err, errChanging)
	}
	// A schema change that wants these tables ends the sweep.
	sweeping, stop := context.WithCancel(ctx)
	defer stop()
	gates := slices.Clone(v.held)
	go c.repeat(sweeping, 20*time.Millisecond, nil, "", func() error {
		if slices.ContainsFunc(gates, func(g *gate) bool { return g.closed.Load() != 0 }) {
			stop()
		}
		return nil
	})
	for _, t := range tables {
		if t.RowSecurity {
			if err := c.with(0, func(conn shard.Conn) error { return c.atomic.Sees(conn, t, false) }); err != nil {
				return err
			}
		}
	}
	var kept int
	worker := c.worker(catalog, outside{c, sweeping})
	for _, t := range tables {
		for _, k := range t.Keys {
			if k.Directory == 0 {
				continue
			}
			n, err := worker.Sweep(t, k, sweepLimit, func() error { return c.settleForSweep(sweeping) })
			if sweeping.Err() != nil {
				return errChanging
			} else if err != nil {
				return err
			}
			kept = max(kept, n)
		}
	}
	c.litter.of(name).kept.Store(uint64(kept))
	return nil
}

// settleForSweep fails after a reshard, since an entry's row may then be on a shard that the sweep does not read.
func (c *Cluster) settleForSweep(ctx context.Context) error {
	if superseded, err := c.superseded(ctx); superseded || err != nil {
		return cmp.Or(err, errOutdated)
	}
	return c.Settle(ctx)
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
