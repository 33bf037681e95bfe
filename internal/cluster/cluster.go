// Package cluster keeps what all proxies share: the stored placement, the catalog and its version,
// and the id counters. It applies schema changes to every shard.
//
// Proxies need no service but the shards. Each has a row on the first shard, in which it asks the
// others to stop using a table and answers when they ask; one that does not answer is fenced.
// Changes of the catalog take turns, under a lock on the first shard.
//
// A process opens one Cluster, which goroutines may share. Each session has a View of it, through which
// it holds tables, draws ids and changes the schema. The package knows no plans and no wire protocol.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
)

// Options is what a Cluster is made of.
type Options struct {
	Config  *config.Config
	Connect func(config.Shard) (shard.Connector, error)
	Dialect Dialect
	Commit  txn.Dialect
	Keys    value.Keys
	Codec   shard.Codec
	Log     *slog.Logger
	// ReadOnly changes nothing on the shards, for check and explain.
	ReadOnly bool
	// Patience bounds a schema change's wait for open transactions, and a transaction's wait for a
	// schema change. Zero means 30 seconds.
	Patience time.Duration
	// Silence is how long a proxy may fail to answer before it is fenced. Zero means 5 seconds.
	Silence time.Duration
	// Follower is nil for a process that a switch need not wait for.
	Follower Follower
}

// Cluster is one proxy's view of the shards. It is safe for concurrent use.
type Cluster struct {
	// Pools is the shards that hold partitions, in stored order.
	Pools   []*shard.Pool
	Manager *txn.Manager

	options Options
	store   store
	// One of the two is set.
	atomic   AtomicDDL
	stepwise StepwiseDDL

	file     atomic.Pointer[config.Config]
	defaults *shard.Settings // of shardway's own login on the first shard
	syntax   query.Syntax
	id       string // of the cluster; empty while nothing is stored
	secret   string // signs the layout that a client's branch stores
	guards   []*guard
	readers  readers
	mutable  sync.Map // the shards that are known to have what Mute needs

	current    atomic.Pointer[snapshot]
	refreshing sync.Mutex
	gates      gates
	peers      peers
	moves      moves
	mark       int64 // its first id among the peers
	counters   registry[int64, counter]
	litter     registry[schema.Name, litter]

	life    context.Context // ends at Close
	end     context.CancelFunc
	running sync.WaitGroup
}

// Run does the background work, until ctx ends. Other proxies' schema changes are followed from
// Open until Close, so that they are still answered while clients drain.
func (c *Cluster) Run(ctx context.Context) {
	if c.options.ReadOnly {
		<-ctx.Done()
		return
	}
	var work sync.WaitGroup
	work.Go(func() { c.Manager.Run(ctx) })
	c.repeat(ctx, sweepEvery, nil, "sweeping the directory", func() error { return c.sweepDue(ctx) })
	work.Wait()
}

// Reload applies a changed file, or says why it cannot.
func (c *Cluster) Reload(ctx context.Context, file *config.Config) error {
	old := c.file.Load()
	for _, pool := range c.Pools {
		entry, ok := shardNamed(file, pool.Name)
		if !ok {
			return missingShard(file, pool.Name)
		}
		if was, _ := shardNamed(old, pool.Name); was.URL != entry.URL {
			return file.Errorf(entry.Line, "the URL of shard %q has changed: restart shardway to use it", entry.Name)
		}
	}
	if !maps.Equal(old.Within.Routines, file.Within.Routines) || !slices.Equal(old.Within.Triggers, file.Within.Triggers) {
		return file.Errorf(0, `"within_partition" has changed: restart shardway to use it`)
	}
	if err := c.adopt(ctx, file); err != nil {
		return err
	}
	c.file.Store(file)
	return nil
}

// Catalog returns the current catalog.
func (c *Cluster) Catalog() *schema.Catalog { return c.current.Load().catalog }

// Close gives back unused ids, and gives up all connections.
func (c *Cluster) Close() { c.Linger(0) }

// Linger is Close, but idle connections stay open for a while.
func (c *Cluster) Linger(d time.Duration) {
	if c.life.Err() != nil {
		return
	}
	// A shard that hangs must not keep the process from ending.
	limit := time.AfterFunc(2*time.Second, c.hangUp)
	defer limit.Stop()
	if err := c.discardAll(); err != nil {
		c.options.Log.Warn("unused ids were not given back", "error", err)
	}
	if c.peers.leave(); d > 0 {
		c.end()
		time.AfterFunc(d, c.hangUp)
	} else {
		c.hangUp()
	}
	c.running.Wait()
}

func (c *Cluster) hangUp() {
	c.end()
	for _, g := range c.guards {
		g.close()
	}
}

// repeat calls step at every tick and every nudge until ctx ends, and logs each new failure.
func (c *Cluster) repeat(ctx context.Context, every time.Duration, nudge <-chan struct{}, what string, step func() error) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	var last string
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-nudge:
		}
		switch err := step(); {
		case err == nil || errors.Is(err, errChanging) || errors.Is(err, ErrMoved) || ctx.Err() != nil:
			last = ""
		case err.Error() != last:
			last = err.Error()
			c.options.Log.Warn(what+" failed", "error", err)
		}
	}
}

// pause waits, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// ID returns what tells this cluster from all others.
func (c *Cluster) ID() string { return c.id }
