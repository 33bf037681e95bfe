package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const (
	directName   = "direct"
	shardwayName = "shardway"
)

// The places of the harness's own targets. Peers follow, and then any federation.
const (
	direct = iota
	relay
	shardway
)

// target is something that clients connect to. Each has tables of its own.
type target struct {
	name string
	localdb.Endpoint
	databasePerMode bool               // whether clients name their mode as the database
	proxy           *localdb.Proxy     // nil unless the harness runs one
	stores          []localdb.Endpoint // where the rows are counted, which is behind any proxy of ours
	federation      *federation        // nil unless the target is one
	tables          []*table           // that the harness made
	runs            int64
	peer            bool          // whether somebody else runs it
	login           time.Duration // what the clients took to log in, in the last warm-up
}

func (t *target) does(w *work) bool {
	return t.federation == nil || slices.Contains(t.federation.works, w.name)
}

func (t *target) endpoint(mode string) localdb.Endpoint {
	e := t.Endpoint
	if t.databasePerMode {
		e.Database = mode
	}
	return e
}

// explain names the target in an error, and adds what its proxy has logged.
func (t *target) explain(err error) error {
	if t.proxy != nil {
		return t.proxy.Explain(err)
	}
	return fmt.Errorf("%s: %w", t.name, err)
}

// rig is one dialect's servers and targets.
type rig struct {
	servers []*localdb.Server // the plain one, the two shards, and any federation's front
	targets []*target
}

// start starts the servers and the proxies. The caller closes r, even after an error.
func (b *bench) start(ctx context.Context, d *dialect, r *rig) (err error) {
	var o localdb.Options
	if b.tls() {
		o.Arguments, o.Files = d.serveTLS, map[string]string{"identity.pem": b.identity.pem}
	}
	if r.servers, err = localdb.StartMany(ctx, d.name, 3, o); err != nil {
		return err
	}
	const user = "bench"
	password := strings.ToLower(rand.Text())
	for i, s := range r.servers {
		databases := []string{"bench", "relayed", "federated"}
		if b.footprint && i > 0 {
			databases = append(databases, shardDatabases(shardCounts...)...)
		}
		if err := s.CreateUser(ctx, user, password, databases...); err != nil {
			return err
		}
	}
	plain, relayed := r.servers[0].As(user, password, "bench"), r.servers[0].As(user, password, "relayed")
	shards := []localdb.Endpoint{r.servers[1].As(user, password, "bench"), r.servers[2].As(user, password, "bench")}
	r.targets = []*target{
		direct:   {name: directName, Endpoint: plain, stores: []localdb.Endpoint{plain}},
		relay:    {name: d.relay, Endpoint: relayed, stores: []localdb.Endpoint{relayed}},
		shardway: {name: shardwayName, Endpoint: plain, stores: shards},
	}
	if r.targets[relay].Host, err = localdb.FreeHost(); err != nil {
		return err
	}
	if err := d.startRelay(ctx, r.targets[relay], relayed, b.identity); err != nil {
		return err
	}
	for _, p := range b.peers {
		if p.Dialect == d.name {
			r.targets = append(r.targets, &target{name: p.name, Endpoint: p.Endpoint, stores: []localdb.Endpoint{p.Endpoint}, peer: true})
		}
	}
	if b.federated {
		if err := federate(ctx, d, r); err != nil {
			return err
		}
	}
	return b.startShardway(ctx, d, r.targets[shardway], r.servers[1:3])
}

// startPair starts three servers, for the targets direct and shardway, but no proxy. The caller closes r.
func (r *rig) startPair(ctx context.Context, d *dialect) (err error) {
	if r.servers, err = localdb.StartMany(ctx, d.name, 3, localdb.Options{}); err != nil {
		return err
	}
	password := strings.ToLower(rand.Text())
	var stores []localdb.Endpoint
	for _, s := range r.servers {
		if err := s.CreateUser(ctx, "bench", password, "bench", "federated"); err != nil {
			return err
		}
		stores = append(stores, s.As("bench", password, "bench"))
	}
	r.targets = []*target{{name: directName, Endpoint: stores[0], stores: stores[:1]}, {name: shardwayName, Endpoint: stores[0], stores: stores[1:]}}
	return nil
}

// startShardway sets nothing that has a default. The target's stores are its shards, on the servers in turn.
func (b *bench) startShardway(ctx context.Context, d *dialect, t *target, servers []*localdb.Server) (err error) {
	if t.Host, err = localdb.FreeHost(); err != nil {
		return err
	}
	config := fmt.Sprintf("listen: %s\ndatabase: %s\nusers: {%s: %q}\nshards:\n", t.Host, t.Database, t.User, t.Password)
	for i, store := range t.stores {
		config += fmt.Sprintf("  s%d: %q\n", i, servers[i%len(servers)].URL(store.Database)+d.shardOptions)
	}
	if b.tls() {
		config += fmt.Sprintf("tls: {cert: %[1]q, key: %[1]q}\n", b.identity.path)
	}
	config += "tables:\n" + libraryPlacement()
	for _, tab := range tables {
		config += fmt.Sprintf("  %s: %s\n", tab.name, tab.placement)
	}
	for _, tab := range queryTables {
		config += fmt.Sprintf("  %s: %s\n", tab.name, tab.placement)
	}
	t.proxy, err = localdb.StartProxy(ctx, t.Endpoint, config, b.shardway, "serve", "--config", "config")
	return err
}

// load makes the tables that the chosen works use.
func (b *bench) load(ctx context.Context, d *dialect, t *target) error {
	for _, w := range b.works {
		if t.does(w) && w.runsOn(d) {
			if err := b.provide(ctx, d, t, w.table); err != nil {
				return err
			}
		}
	}
	return nil
}

// provide makes a table and its ancestors, unless the harness has made them.
func (b *bench) provide(ctx context.Context, d *dialect, t *target, tab *table) error {
	if tab == nil || slices.Contains(t.tables, tab) {
		return nil
	}
	if err := b.provide(ctx, d, t, tab.parent); err != nil {
		return err
	}
	if err := b.create(ctx, d, t, tab); err != nil {
		return err
	}
	// Statistics that call a table empty would have the planner scan it once it is not.
	if tab.row == nil && tab != sbtest {
		return nil
	}
	for _, store := range t.stores {
		if err := execute(ctx, store, d.analyze+tab.name); err != nil {
			b.say("Going on without statistics on %s: %v", t.name, err)
		}
	}
	return nil
}

// close drops what the harness made on peers, and ends what it started.
func (b *bench) close(r *rig) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, t := range r.targets {
		if t.proxy != nil {
			t.proxy.Close()
		}
		if !t.peer {
			continue
		}
		for _, tab := range slices.Backward(t.tables) {
			if err := execute(ctx, t.Endpoint, "DROP TABLE "+tab.name); err != nil {
				b.say("A table is left on %s: %v", t.name, err)
			}
		}
	}
	localdb.CloseAll(r.servers)
}
