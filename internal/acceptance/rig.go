// Package acceptance tests shardway as its clients see it, against one plain database.
//
// A Rig is three shards, a proxy in this process, and the plain database. A Pair runs each statement
// on both and compares what comes back. The files under testdata are scripts for a Pair; README.md
// there has their format. Everything that a Rig starts ends with its test.
package acceptance

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/mysql"
	"github.com/shardway/shardway/internal/postgres"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/proxy"
)

// logicalName is the database that clients of the proxy name.
const logicalName = "app"

const usualShards = 3

var dialects = map[string]func() proxy.Dialect{"postgres": postgres.Dialect, "mysql": mysql.Dialect}

// Rig is the databases and the proxy that one test runs on.
type Rig struct {
	Dialect string
	Oracle  testdb.Database   // the plain database
	Shards  []testdb.Database // s0, s1 and s2; s0 and s2 share a server, as shards may in production
	Proxy   *Proxy
	Path    string // of the configuration file

	t testing.TB
}

// Proxy is one running proxy, and the login to it.
type Proxy struct {
	testdb.Database
	Server *proxy.Server
	// Stop drains and closes the proxy. It may be called more than once.
	Stop func()
}

// EachDialect runs a test on both dialects, in parallel.
func EachDialect(t *testing.T, test func(t *testing.T, dialect string)) {
	t.Parallel()
	testdb.OnBoth(t, test)
}

// Start returns a rig with empty databases. settings is the end of the configuration file: "tables",
// and any key but listen, database, users and shards.
func Start(t testing.TB, dialect, settings string) *Rig {
	t.Helper()
	return StartOn(t, dialect, usualShards, settings)
}

// StartOn is Start with any number of shards.
func StartOn(t testing.TB, dialect string, shards int, settings string) *Rig {
	t.Helper()
	r := prepareOn(t, dialect, shards, settings)
	r.Oracle = testdb.Create(t, dialect, 0)
	r.Proxy = r.StartProxy()
	return r
}

// Prepare returns a rig that has only its shards and its file.
func Prepare(t testing.TB, dialect, settings string) *Rig {
	t.Helper()
	return prepareOn(t, dialect, usualShards, settings)
}

func prepareOn(t testing.TB, dialect string, shards int, settings string) *Rig {
	t.Helper()
	r := &Rig{Dialect: dialect, Path: filepath.Join(t.TempDir(), "shardway.yaml"), t: t}
	for i := range shards {
		r.Shards = append(r.Shards, testdb.Create(t, dialect, 1+i%2))
	}
	r.Configure(settings)
	return r
}

// Configure writes the configuration file anew. Proxies that run are not told.
func (r *Rig) Configure(settings string) {
	r.t.Helper()
	text := fmt.Sprintf("listen: 127.0.0.1:0\ndatabase: %s\nusers:\n  %q: %q\nshards:\n", logicalName, r.Shards[0].User, r.Shards[0].Password)
	for i, shard := range r.Shards {
		text += fmt.Sprintf("  s%d: %s\n", i, shard.URL())
	}
	if err := os.WriteFile(r.Path, []byte(text+settings), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// StartProxy starts one more proxy on the rig's shards. An error in its log fails the test.
func (r *Rig) StartProxy() *Proxy {
	r.t.Helper()
	return r.startProxy(func(*proxy.Options) {})
}

func (r *Rig) startProxy(adjust func(*proxy.Options)) *Proxy {
	r.t.Helper()
	file, err := config.Load(r.Path)
	if err != nil {
		r.t.Fatal(err)
	}
	log := slog.New(strictLog{slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}), r.t})
	options := proxy.Options{Config: file, Dialect: dialects[r.Dialect](), Log: log}
	adjust(&options)
	server, err := proxy.Open(context.Background(), options)
	if err != nil {
		r.t.Fatal(err)
	}
	listener, err := net.Listen("tcp", file.Listen)
	if err != nil {
		server.Close()
		r.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	p := &Proxy{Database: r.loginAt(listener.Addr().String()), Server: server}
	p.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			r.t.Error(err)
		}
		server.Close()
	})
	r.t.Cleanup(p.Stop)
	return p
}

func (r *Rig) loginAt(host string) testdb.Database {
	login := r.Shards[0]
	login.Host, login.Name = host, logicalName
	return login
}

// Check fails the test unless every row and directory entry is where it belongs.
func (r *Rig) Check() {
	r.t.Helper()
	faults, err := r.Proxy.Server.Cluster().Check(context.Background(), true)
	if err != nil {
		r.t.Errorf("check --rows: %v", err)
	}
	for _, fault := range faults {
		r.t.Errorf("check --rows: %s", fault)
	}
}

// OnShards runs a query on each shard itself, and returns each one's rows.
func (r *Rig) OnShards(sql string) [][][]string {
	r.t.Helper()
	rows := make([][][]string, len(r.Shards))
	for i, shard := range r.Shards {
		c := Connect(r.t, shard)
		rows[i] = c.Must(sql).Rows
		c.Close()
	}
	return rows
}

// strictLog fails a test when the proxy logs an error, such as a panic that it survived.
type strictLog struct {
	slog.Handler
	t testing.TB
}

func (l strictLog) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		l.t.Fail()
	}
	return l.Handler.Handle(ctx, record)
}
