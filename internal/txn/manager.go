// Package txn runs one client's statements on the shards as one transaction.
//
// A Session gives each shard that a transaction touches a branch. If one branch wrote, it commits
// plainly. If several did, one of them, the decider, inserts a verdict row; the others take their
// shard's gate and prepare, in shard order; the decider commits, which decides; and the others
// follow. Whoever finds a branch left prepared asks the decider for the verdict.
//
// A read of several shards opens its snapshots while it holds their gates, so no multi-shard commit
// is half done in them. Deadlocks that no single server can see are found by joining the servers'
// wait graphs.
//
// The package knows neither tables nor statements. What a database does its own way is a Dialect.
package txn

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/shard"
)

// Manager is shared by all sessions of a proxy. It is safe for concurrent use.
type Manager struct {
	// Superseded, if set before Run, reports whether the cluster has come to consist of other shards.
	Superseded func(context.Context) (bool, error)

	pools   []*shard.Pool
	dialect Dialect
	traits  Traits
	codec   shard.Codec
	log     *slog.Logger

	proxy  string   // unique to this manager
	tags   []string // stand for the shards in branch names
	serial atomic.Uint64
	turns  []atomic.Uint32 // by shard
	paces  []pace

	catching rounds

	doubts   []doubts // by shard
	spreads  spreads
	spanning sync.Map                 // the sessions that hold several connections
	throttle atomic.Pointer[throttle] // nil unless servers have been full
	warned   sync.Map                 // the risks that were logged
}

// NewManager returns a manager for the shards, in stored order. It does no I/O.
func NewManager(pools []*shard.Pool, dialect Dialect, codec shard.Codec, log *slog.Logger) *Manager {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	var nonce [8]byte
	_, _ = rand.Read(nonce[:]) // never fails
	m := &Manager{
		pools: pools, dialect: dialect, traits: dialect.Traits(), codec: codec, log: log,
		proxy: hex.EncodeToString(nonce[:]), doubts: make([]doubts, len(pools)), turns: make([]atomic.Uint32, len(pools)),
		paces: make([]pace, len(pools)),
	}
	shard.Share(pools)
	for i, pool := range pools {
		m.turns[i].Store(binary.BigEndian.Uint32(nonce[:]))
		// Branch names are per server, and one server may hold shards of several clusters.
		m.tags = append(m.tags, hexOf(xxhash.Sum64String(pool.Name+"\x00"+pool.Database())))
	}
	return m
}

// hexOf spells the low 48 bits of n.
func hexOf(n uint64) string {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], n)
	return hex.EncodeToString(b[2:])
}

// newID returns a transaction id that no proxy has used.
func (m *Manager) newID() string { return m.proxy + hexOf(m.serial.Add(1)) }

// all returns the index of every shard.
func (m *Manager) all() []int {
	shards := make([]int, len(m.pools))
	for i := range shards {
		shards[i] = i
	}
	return shards
}

// Check reports a server that cannot take part in a two-phase commit, with the setting to change.
// It logs a warning, once, for each setting that can break the durability of one.
func (m *Manager) Check(ctx context.Context) error {
	return m.everywhere(ctx, func(i int, c shard.Conn) error {
		risks, err := m.dialect.Risks(c)
		for _, risk := range risks {
			if _, known := m.warned.LoadOrStore(m.tags[i]+risk, nil); !known {
				m.log.Warn("if its machine crashes, a shard can lose commits or keep half of one", "shard", m.pools[i].Name, "cause", risk)
			}
		}
		return cmp.Or(err, m.dialect.Check(c))
	})
}

// Install creates the manager's own tables where they are missing.
func (m *Manager) Install(ctx context.Context) error {
	return m.everywhere(ctx, func(_ int, c shard.Conn) error { return m.dialect.Install(c) })
}

func (m *Manager) everywhere(ctx context.Context, f func(int, shard.Conn) error) error {
	failures := make([]error, len(m.pools))
	var group sync.WaitGroup
	for i, pool := range m.pools {
		group.Go(func() {
			if err := m.on(ctx, i, func(c shard.Conn) error { return f(i, c) }); err != nil {
				failures[i] = fmt.Errorf("shard %s: %w", pool.Name, err)
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

// on lends f a connection with shardway's own login, which is closed if ctx ends first.
func (m *Manager) on(ctx context.Context, i int, f func(shard.Conn) error) error {
	pool := m.pools[i]
	c, err := pool.Get(ctx, shard.Login{}, nil)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.Close)
	if err = f(c); err != nil && c.Broken() {
		err = pool.Lost(err)
	}
	if stop() {
		pool.Put(shard.Login{}, c)
	} else {
		pool.Discard(c)
	}
	return err
}

// Run settles branches in doubt, deletes verdicts and breaks deadlocks until ctx ends. It also
// watches the pools, so that a shard that hangs fails its statements.
func (m *Manager) Run(ctx context.Context) {
	var group sync.WaitGroup
	for i, pool := range m.pools {
		pool.OnComeback(func() { m.finishCommitted(ctx, i) })
		group.Go(func() { pool.Watch(ctx) })
		group.Go(func() {
			m.repeat(ctx, recoverEvery, "settle branches on shard "+pool.Name, func(ctx context.Context) error { return m.recover(ctx, i) })
		})
	}
	group.Go(func() { m.repeat(ctx, sweepEvery, "delete verdicts", m.sweep) })
	group.Go(func() { m.repeat(ctx, detectEvery, "look for deadlocks", (&detector{m: m}).round) })
	group.Wait()
}

// jobLimit keeps one connection that has stalled from stopping the background work for good.
const jobLimit = 10 * time.Second

// repeat does a job at intervals, and logs a failure at most once a minute.
func (m *Manager) repeat(ctx context.Context, interval time.Duration, what string, job func(context.Context) error) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	var logged time.Time
	for {
		bounded, cancel := context.WithTimeout(ctx, jobLimit)
		err := job(bounded)
		if cancel(); err != nil && ctx.Err() == nil && time.Since(logged) > time.Minute {
			logged = time.Now()
			m.log.Warn("cannot "+what, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}
