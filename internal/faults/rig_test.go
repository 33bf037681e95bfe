package faults

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

const (
	shardCount, proxyCount = 3, 2
	password               = "secret"
	// patience bounds every wait. The times that the manual promises are logged, not asserted,
	// since they hold only on a machine with time to spare.
	patience = 45 * time.Second
)

var (
	shardNames = [shardCount]string{"a", "b", "c"}
	scratch    string // a folder that lasts as long as the tests
	// common starts, by dialect, the servers that tests share. A test that harms them is not parallel.
	common sync.Map
	rigs   atomic.Int32
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "shardway-faults-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// The tests wait more than they work.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
	for _, start := range common.Range {
		servers, _ := start.(starter)()
		localdb.CloseAll(servers)
	}
}

type starter = func() ([]*localdb.Server, error)

func start(dialect string) ([]*localdb.Server, error) {
	return localdb.StartMany(context.Background(), dialect, shardCount, localdb.Options{})
}

func commonServers(t *testing.T, dialect string) []*localdb.Server {
	once, _ := common.LoadOrStore(dialect, sync.OnceValues(func() ([]*localdb.Server, error) { return start(dialect) }))
	servers, err := once.(starter)()
	if err != nil {
		t.Fatal(err)
	}
	return servers
}

func ownServers(t *testing.T, dialect string) []*localdb.Server {
	servers, err := start(dialect)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { localdb.CloseAll(servers) })
	return servers
}

// rig is an empty cluster with its proxies. Its methods are for the test's own goroutine.
type rig struct {
	*testing.T
	dialect, binary string
	name            string // of the clients' user, and of each shard's database
	tables          string // as in the file

	servers []*localdb.Server
	direct  [shardCount]*sql.DB // as the administrator, past proxies and relays
	relays  [proxyCount][shardCount]*relay
	proxies [proxyCount]*localdb.Proxy
	hosts   [proxyCount]atomic.Value // where each proxy listens
	admins  [proxyCount]string       // its admin address, if it is to have one
	trap    atomic.Pointer[trap]
	log     strings.Builder // of the proxies that have ended
}

func newRig(t *testing.T, servers []*localdb.Server, tables, binary string) *rig {
	r := &rig{T: t, servers: servers, dialect: servers[0].Dialect, tables: tables, binary: binary, name: fmt.Sprint("bank", rigs.Add(1))}
	var err error
	t.Cleanup(r.close)
	for i, server := range r.servers {
		r.must(server.CreateUser(t.Context(), r.name, password, r.name))
		r.direct[i], err = server.Open(r.name)
		r.must(err)
		r.direct[i].SetMaxIdleConns(0) // the server may be killed in between
		for p := range r.relays {
			r.relays[p][i], err = newRelay(server.Host, p, i, &r.trap)
			r.must(err)
		}
	}
	for p := range r.proxies {
		r.startProxy(p)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// pick returns what fits the dialect.
func pick[T any](r *rig, postgres, mysql T) T {
	if r.dialect == "postgres" {
		return postgres
	}
	return mysql
}

func (r *rig) close() {
	for p := range r.proxies {
		r.killProxy(p)
		for _, relay := range r.relays[p] {
			if relay != nil {
				relay.close()
			}
		}
	}
	log := r.log.String()
	if strings.Contains(log, "goroutine ") {
		r.Error("a proxy panicked")
	}
	if r.Failed() {
		r.Logf("the proxies printed:\n%s", log[max(0, len(log)-8000):])
	}
}

// config returns a file whose shards are at the given hosts.
func (r *rig) config(listen string, host func(shard int) string) string {
	file := fmt.Sprintf("listen: %s\ndatabase: bank\nusers: {%s: %s}\nshards:\n", listen, r.name, password)
	for i, server := range r.servers {
		url := strings.Replace(server.URL(r.name), server.Host, host(i), 1)
		file += fmt.Sprintf("  %s: %s%s\n", shardNames[i], url, pick(r, "?sslmode=disable", ""))
	}
	return file + "tables:" + r.tables
}

// startProxy starts a proxy that is not running, on a new port.
func (r *rig) startProxy(p int) {
	r.Helper()
	for tries := 1; r.proxies[p] == nil; tries++ {
		host, err := localdb.FreeHost()
		r.must(err)
		r.hosts[p].Store(host)
		file := r.config(host, func(i int) string { return r.relays[p][i].listener.Addr().String() })
		if r.admins[p] != "" {
			file += "admin: " + r.admins[p]
		}
		r.proxies[p], err = localdb.StartProxy(r.Context(), r.endpoint(p), file, r.binary, "serve", "--config", "config")
		if err != nil && (tries == 5 || !strings.Contains(err.Error(), "already in use")) {
			r.Fatal(err)
		}
	}
}

func (r *rig) endpoint(p int) localdb.Endpoint {
	return localdb.Endpoint{Dialect: r.dialect, Host: r.hosts[p].Load().(string), User: r.name, Password: password, Database: "bank"}
}

func (r *rig) killProxy(p int) {
	if proxy := r.proxies[p]; proxy != nil {
		fmt.Fprintf(&r.log, "-- proxy %d\n%s", p, proxy.Log())
		proxy.Close()
		r.proxies[p] = nil
	}
}

// killShard kills a shard until the test restarts it, or else has ended.
func (r *rig) killShard(i int) {
	r.servers[i].Kill()
	r.Cleanup(func() {
		if r.direct[i].Ping() != nil {
			r.must(r.servers[i].Restart(context.Background()))
		}
	})
}

func (r *rig) restartShard(i int) {
	r.Helper()
	r.must(r.servers[i].Restart(r.Context()))
}

// command runs shardway with a file that leads straight to the shards.
func (r *rig) command(args ...string) (output string, err error) {
	path := filepath.Join(scratch, r.name+".yaml")
	testdb.WriteConfig(r, path, r.config("127.0.0.1:6432", func(i int) string { return r.servers[i].Host }))
	ctx, cancel := context.WithTimeout(r.Context(), 4*patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, r.binary, append(args, "--config", path)...).CombinedOutput()
	return string(out), err
}

// everywhere returns the rows of a query on each shard itself.
func (r *rig) everywhere(query string) (all [][]string) {
	r.Helper()
	for i := range r.direct {
		all = append(all, r.on(i, query)...)
	}
	return all
}

func (r *rig) on(i int, query string) [][]string {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	rows, err := collect(r.direct[i].QueryContext(ctx, query))
	r.must(err)
	return rows
}

// prepared returns the names of the prepared branches.
func (r *rig) prepared() (names []string) {
	for _, row := range r.everywhere(pick(r, "SELECT gid FROM pg_prepared_xacts", "XA RECOVER")) {
		names = append(names, row[len(row)-1])
	}
	return names
}

// within polls until done, and reports how long that took and whether it came before the limit.
func within(limit time.Duration, done func() bool) (time.Duration, bool) {
	for started := time.Now(); time.Since(started) < limit; time.Sleep(40 * time.Millisecond) {
		if done() {
			return time.Since(started).Round(time.Millisecond), true
		}
	}
	return limit, false
}

// await polls until done, and logs how long that took.
func (r *rig) await(what string, done func() bool) {
	r.Helper()
	took, ok := within(patience, done)
	if !ok {
		r.Fatalf("%s: not within %v", what, patience)
	}
	r.Logf("%s: %v", what, took)
}
