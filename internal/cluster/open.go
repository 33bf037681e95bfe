package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Open connects, checks the servers, stores the placement at first start, and reads the catalog.
// After the first start, only the first shard must be up.
func Open(ctx context.Context, o Options) (*Cluster, error) {
	o.Patience, o.Silence = cmp.Or(o.Patience, 30*time.Second), cmp.Or(o.Silence, 5*time.Second)
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	c := &Cluster{options: o, store: store{Dialect: o.Dialect, codec: o.Codec}}
	c.atomic, _ = o.Dialect.(AtomicDDL)
	c.stepwise, _ = o.Dialect.(StepwiseDDL)
	c.life, c.end = context.WithCancel(context.Background())
	c.file.Store(o.Config)
	c.peers.init(c)
	stop := context.AfterFunc(ctx, c.end)
	err := c.open(ctx, o.Config)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		c.peers.leave()
		c.hangUp()
		c.running.Wait()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) open(ctx context.Context, file *config.Config) error {
	found, err := c.survey(file)
	if err != nil {
		return err
	}
	stored, err := c.arrange(file, found)
	if err != nil {
		return err
	}
	c.Manager = txn.NewManager(c.Pools, c.options.Commit, c.options.Codec, c.options.Log)
	c.Manager.Superseded = c.superseded
	switch {
	case !stored && c.options.ReadOnly:
		return c.adopt(ctx, file)
	case !stored:
		if err := c.setUp(ctx, file); err != nil {
			return err
		}
	}
	for _, g := range c.guards {
		g.armed.Store(true)
	}
	if c.options.ReadOnly {
		if _, err := c.ReadMove(ctx); err != nil {
			return err
		}
		return c.adopt(ctx, file)
	}
	for _, step := range []func(context.Context) error{c.Manager.Check, c.Manager.Install} {
		if err := step(ctx); err != nil && (!stored || !sqlerr.Is(err, sqlerr.ShardDown)) {
			return err
		}
	}
	return c.join(ctx, file)
}

// join makes this proxy known to the others, and then reads the catalog.
func (c *Cluster) join(ctx context.Context, file *config.Config) error {
	err := c.with(0, func(conn shard.Conn) (err error) {
		if c.secret, err = c.store.secret(conn); err != nil {
			return err
		}
		return c.store.installMove(conn)
	})
	if err != nil {
		return err
	}
	// A change that a crash left in doubt may stand in the way.
	var settling sync.WaitGroup
	defer settling.Wait()
	briefly, stop := context.WithCancel(ctx)
	defer stop()
	settling.Go(func() {
		if pause(briefly, 500*time.Millisecond) == nil {
			c.Manager.Run(briefly)
		}
	})
	if err := c.peers.start(); err != nil {
		return err
	}
	if err := c.adopt(ctx, file); err != nil {
		return err
	}
	_, err = c.peers.exchange()
	return err
}

// surveyed is what one shard of the file says of itself.
type surveyed struct {
	config.Shard
	guard    *guard
	identity *identity
	state    *state
	down     error
}

// survey asks every shard of the file. It reads in the reverse of the order in which setUp
// writes, so that another proxy's first start never looks like a lost shard.
func (c *Cluster) survey(file *config.Config) ([]*surveyed, error) {
	var found []*surveyed
	for _, entry := range file.Shards {
		connector, err := c.options.Connect(entry)
		if err != nil {
			return nil, file.Errorf(entry.Line, "shard %q: %v", entry.Name, err)
		}
		g := newGuard(c, entry.Name, connector)
		c.guards = append(c.guards, g)
		s := &surveyed{Shard: entry, guard: g}
		s.down = Borrow(c.life, g.pool, func(conn shard.Conn) (err error) {
			s.state, err = c.store.state(conn)
			return err
		})
		found = append(found, s)
	}
	for _, s := range slices.Backward(found) {
		err := Borrow(c.life, s.guard.pool, func(conn shard.Conn) (err error) {
			s.identity, err = c.store.identity(conn)
			return err
		})
		if s.identity != nil && s.identity.format > format {
			return nil, file.Errorf(s.Line, "shard %q was set up by a newer shardway (format %d; this one knows %d): upgrade shardway",
				s.Name, s.identity.format, format)
		}
		s.down = cmp.Or(s.down, err)
	}
	return found, nil
}

// arrange puts the shards in stored order, and reports whether one is stored.
func (c *Cluster) arrange(file *config.Config, found []*surveyed) (stored bool, err error) {
	first, err := firstShard(file, found)
	if err != nil {
		return false, err
	}
	order := layout.New(file, "").Shards
	if first.state != nil {
		l, err := layout.Decode(first.state.document)
		if err != nil {
			return false, fmt.Errorf("reading the placement on shard %q: %w", first.Name, err)
		}
		order, stored, c.id = l.Shards, true, first.identity.cluster
	}
	for _, s := range found {
		if s.identity != nil || stored && s.down == nil && slices.Contains(order, s.Name) {
			if err := s.identity.check(s.Name, first.identity); err != nil {
				return false, file.Errorf(s.Line, "%v", err)
			}
		}
	}
	for _, name := range order {
		at := slices.IndexFunc(found, func(s *surveyed) bool { return s.Name == name })
		if at < 0 {
			return false, missingShard(file, name)
		}
		if s := found[at]; s.down != nil && !sqlerr.Is(s.down, sqlerr.ShardDown) {
			return false, unreachable(file, s)
		} else if s.down != nil {
			c.options.Log.Warn("starting without a shard", "error", s.down)
		}
		c.Pools = append(c.Pools, found[at].guard.pool)
	}
	for _, s := range found {
		if !slices.Contains(order, s.Name) {
			c.options.Log.Info("a shard that was added to the file holds no partition", "shard", s.Name)
			s.guard.close()
		}
	}
	return stored, c.with(0, func(conn shard.Conn) error {
		c.defaults = conn.Settings()
		c.syntax, c.store.syntax = c.defaults.Syntax, c.defaults.Syntax
		return nil
	})
}

// firstShard returns the shard that has the layout or, at a first start, is to get it.
func firstShard(file *config.Config, found []*surveyed) (*surveyed, error) {
	var latest *surveyed // two have one while a reshard replaces the first shard
	for _, s := range found {
		if s.state != nil && s.identity != nil && (latest == nil || s.state.version > latest.state.version) {
			latest = s
		}
	}
	if latest != nil {
		return latest, nil
	}
	for _, s := range found {
		if s.down != nil {
			return nil, unreachable(file, s)
		}
	}
	for _, s := range found {
		if s.identity != nil && (s.identity.first != found[0].Name || found[0].identity == nil) {
			return nil, file.Errorf(s.Line, "shard %q belongs to a cluster whose first shard, %q, is missing: restore that shard's entry, or use an empty database",
				s.Name, s.identity.first)
		}
	}
	return found[0], nil
}

// check says how a database differs from the named shard of the first shard's cluster.
func (id *identity) check(name string, first *identity) error {
	switch {
	case id == nil:
		return fmt.Errorf("shard %q is not the database that held its partitions: restore its URL, or its data", name)
	case id.cluster != first.cluster:
		return fmt.Errorf("shard %q belongs to another cluster than shard %q: correct its URL", name, first.name)
	case id.name != name:
		return fmt.Errorf("the URL of shard %q leads to the database of shard %q: correct the URL, or restore the name", name, id.name)
	}
	return nil
}

func unreachable(file *config.Config, s *surveyed) error {
	if sqlerr.Is(s.down, sqlerr.ShardDown) {
		return file.Errorf(s.Line, "%w: start its server, or correct its URL", s.down)
	}
	return file.Errorf(s.Line, "shard %q: %v: correct its URL, or the privileges of the user in it", s.Name, s.down)
}

func missingShard(file *config.Config, name string) error {
	return file.Errorf(0, "shard %q holds partitions, but the file does not list it: restore its entry", name)
}

func shardNamed(file *config.Config, name string) (config.Shard, bool) {
	at := slices.IndexFunc(file.Shards, func(s config.Shard) bool { return s.Name == name })
	if at < 0 {
		return config.Shard{}, false
	}
	return file.Shards[at], true
}

// setUp is the first start. It stores nothing unless the servers and the file are fit, and the
// layout last, so that the next start carries on with one that was cut short.
func (c *Cluster) setUp(ctx context.Context, file *config.Config) error {
	if err := c.Manager.Check(ctx); err != nil {
		return err
	}
	if _, _, err := c.preview(file); err != nil && !errors.Is(err, errChanging) {
		return err
	}
	first := &identity{format: format, cluster: rand.Text(), name: c.Pools[0].Name}
	for at, pool := range c.Pools {
		err := c.with(at, func(conn shard.Conn) error {
			id, err := c.store.claim(conn, identity{format, first.cluster, pool.Name, first.name})
			if err != nil {
				return fmt.Errorf("setting up shard %q: %w", pool.Name, err)
			}
			if at == 0 {
				first = id
			}
			return id.check(pool.Name, first)
		})
		if err != nil {
			return file.Errorf(file.Shards[at].Line, "%v", err)
		}
	}
	c.id = first.cluster
	mine := layout.New(file, c.store.DefaultSchema())
	return c.with(0, func(conn shard.Conn) error { return c.store.begin(conn, rand.Text(), mine.Encode()) })
}
