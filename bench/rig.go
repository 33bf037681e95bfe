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
	if r.servers, err = localdb.StartMany(ctx, d.name, 3, localdb.Options{}); err != nil {
		return err
	}
	const user = "bench"
	password := strings.ToLower(rand.Text())
	for _, s := range r.servers {
		if err := s.CreateUser(ctx, user, password, "bench", "relayed", "federated"); err != nil {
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
	if err := d.startRelay(ctx, r.targets[relay], relayed); err != nil {
		return err
	}
	for _, p := range b.peers {
		if p.Dialect == d.name {
			r.targets = append(r.targets, &target{name: p.name, Endpoint: p.Endpoint, stores: []localdb.Endpoint{p.Endpoint}})
		}
	}
	if b.federated {
		if err := federate(ctx, d, r); err != nil {
			return err
		}
	}
	return b.startShardway(ctx, r.targets[shardway], r.servers[1:3])
}

// startShardway sets nothing that has a default.
func (b *bench) startShardway(ctx context.Context, t *target, shards []*localdb.Server) (err error) {
	if t.Host, err = localdb.FreeHost(); err != nil {
		return err
	}
	config := fmt.Sprintf("listen: %s\ndatabase: %s\nusers: {%s: %q}\nshards: {a: %q, b: %q}\ntables:\n",
		t.Host, t.Database, t.User, t.Password, shards[0].URL(t.Database), shards[1].URL(t.Database))
	for _, tab := range tables {
		config += fmt.Sprintf("  %s: %s\n", tab.name, tab.placement)
	}
	t.proxy, err = localdb.StartProxy(ctx, t.Endpoint, config, b.shardway, "serve", "--config", "config")
	return err
}

// load makes the tables that the chosen works use.
func (b *bench) load(ctx context.Context, d *dialect, t *target) error {
	for _, w := range b.works {
		if !t.does(w) || slices.Contains(t.tables, w.table) {
			continue
		}
		if err := b.create(ctx, d, t, w.table); err != nil {
			return err
		}
		// Statistics that call a table empty would have the planner scan it once it is not.
		if w.table != accounts && w.table != sbtest {
			continue
		}
		for _, store := range t.stores {
			if err := execute(ctx, store, d.analyze+w.table.name); err != nil {
				b.say("Going on without statistics on %s: %v", t.name, err)
			}
		}
	}
	return nil
}

// close drops what the harness made on peers, and ends what it started.
func (b *bench) close(r *rig) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for i, t := range r.targets {
		if t.proxy != nil {
			t.proxy.Close()
		}
		if i <= shardway || t.federation != nil {
			continue
		}
		for _, tab := range t.tables {
			if err := execute(ctx, t.Endpoint, "DROP TABLE "+tab.name); err != nil {
				b.say("A table is left on %s: %v", t.name, err)
			}
		}
	}
	localdb.CloseAll(r.servers)
}
