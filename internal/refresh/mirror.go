package refresh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// attempts is how many snapshots a table gets that is rewritten while it is read.
const attempts = 8

// Mirror refreshes and compares the tables of one replication. It implements replicate.Copier.
type Mirror struct {
	*replicate.Replication
	Dialect Dialect
	SQL     proxy.Dialect
	// Parallel is how many tables or ranges are copied at a time.
	Parallel int
	// Progress, if set, is called when a copy of about so many rows begins.
	Progress func(rows int64) Progress

	// named is why each object was not carried, as the log last had it. Only a turn's holder uses it.
	named map[blueprint.ID]string
}

// Progress follows one copy. It is safe for concurrent use.
type Progress interface {
	Add(rows int64)
	End()
}

// connections is some of a command's own, which end with its context or at close.
type connections struct {
	*Mirror
	ctx  context.Context
	open []func()
	// onSource is the server's ids of those to the source.
	onSource []string
}

func (m *Mirror) connections(ctx context.Context) *connections {
	return &connections{Mirror: m, ctx: ctx}
}

func (cs *connections) close() {
	for _, end := range cs.open {
		end()
	}
}

func (cs *connections) connect(url string) (shard.Conn, error) {
	connector, err := cs.SQL.Connect(url, cs.Config.Database)
	if err != nil {
		return nil, err
	}
	c, err := connector.Connect(cs.ctx, shard.Login{})
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(cs.ctx, c.Close)
	cs.open = append(cs.open, func() { stop(); c.Close() })
	return c, shard.Exec(c, cs.Dialect.ReadSetup())
}

// Connect returns a connection that spells values as a copy does, and that ends with ctx or at hangUp.
func (m *Mirror) Connect(ctx context.Context, url string) (c shard.Conn, hangUp func(), err error) {
	own := m.connections(ctx)
	c, err = own.connect(url)
	return c, own.close, err
}

// Recompute fills the materialized views of the database at a URL anew, since no log carries their rows.
func (m *Mirror) Recompute(ctx context.Context, url string) error {
	c, hangUp, err := m.Connect(ctx, url)
	defer hangUp()
	if err != nil {
		return err
	}
	return m.Dialect.Recompute(c)
}

func (cs *connections) source() (shard.Conn, error) {
	c, err := cs.connect(cs.Config.Source)
	if err != nil {
		return nil, fmt.Errorf("connecting to the source: %w", err)
	}
	cs.onSource = append(cs.onSource, strconv.FormatUint(c.ID(), 10))
	return c, nil
}

func (cs *connections) shard(at int) (c shard.Conn, err error) {
	name := cs.Server.Cluster().Pools[at].Name
	for _, s := range cs.Config.Shards {
		if s.Name == name {
			c, err = cs.connect(s.URL)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to shard %q: %w", name, err)
	}
	return c, nil
}

// snapshot opens up to n connections that share one snapshot of the source.
func (cs *connections) snapshot(n int) (conns []shard.Conn, at change.Position, err error) {
	conns = make([]shard.Conn, n)
	for i := range conns {
		if conns[i], err = cs.source(); err != nil {
			return nil, 0, err
		}
	}
	if conns, at, err = cs.Dialect.Snapshot(cs.ctx, cs.Config.Source, conns); err != nil {
		return nil, 0, fmt.Errorf("opening a snapshot of the source: %w", err)
	}
	return conns, at, nil
}

func (cs *connections) allShards() (conns []shard.Conn, err error) {
	conns = make([]shard.Conn, len(cs.Server.Cluster().Pools))
	for at := range conns {
		if conns[at], err = cs.shard(at); err != nil {
			return nil, err
		}
	}
	return conns, nil
}

func atOnce[T any](all []T, do func(T) error) error {
	var group errgroup.Group
	for _, one := range all {
		group.Go(func() error { return do(one) })
	}
	return group.Wait()
}

func execAll(conns []shard.Conn, statements ...string) error {
	return atOnce(conns, func(c shard.Conn) error { return shard.Exec(c, statements...) })
}

// holding calls f while t stays as it is for conns. The locks end with f, so that a schema change
// waits for one read and not for a whole snapshot.
func (m *Mirror) holding(t *table, conns []shard.Conn, f func() error) error {
	if len(conns) == 0 {
		return f()
	}
	c := conns[0]
	if err := shard.Exec(c, "SAVEPOINT holding"); err != nil {
		return err
	}
	err := m.Dialect.Hold(c, t.Table)
	if err == nil {
		err = m.holding(t, conns[1:], f)
	}
	if c.Pending() > 0 { // f has failed, and the rest of the table is of no use
		c.Close()
		return err
	}
	return cmp.Or(err, shard.Exec(c, "ROLLBACK TO SAVEPOINT holding", "RELEASE SAVEPOINT holding"))
}

// pieces returns conditions that cut a table into parts of about a size.
func (m *Mirror) pieces(c shard.Conn, t *table, size int64) ([]string, error) {
	_, bytes, err := m.Dialect.Size(c, t.Table)
	if err != nil || bytes <= size {
		return []string{""}, err
	}
	return m.Dialect.Ranges(c, t.Table, int(bytes/size)+1)
}

func (m *Mirror) naming() *layout.Layout { return &layout.Layout{Schema: m.SQL.Store.DefaultSchema()} }

// pick returns the tables that labels name among those known, or without labels all of them.
func (m *Mirror) pick(labels []string, known []schema.Name) ([]schema.Name, error) {
	if len(labels) == 0 {
		return known, nil
	}
	var names []schema.Name
	for _, label := range labels {
		name := m.naming().NameOf(label)
		if !slices.Contains(known, name) {
			remedy := "Name it as the catalog spells it"
			if at := slices.IndexFunc(known, func(n schema.Name) bool { return strings.EqualFold(n.Name, name.Name) }); at >= 0 {
				remedy = fmt.Sprintf("Use %q", m.naming().Label(known[at]))
			}
			return nil, fmt.Errorf("the source has no table %q. %s", label, remedy)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func namesOf(tables []change.Table) (names []schema.Name) {
	for _, t := range tables {
		names = append(names, t.Name)
	}
	return names
}

func (m *Mirror) currentCatalog(ctx context.Context) (*schema.Catalog, error) {
	job, err := m.Server.NewJob(ctx, "", nil)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	return job.Catalog(), nil
}
