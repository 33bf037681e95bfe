// Package proxy is the logical database that clients see: their sessions, and the way of a
// statement from its text to the shards and back.
//
// It speaks no protocol and knows no database itself; a Dialect brings both. A Server is safe for
// concurrent use. Each Session serves one goroutine.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/internal/write"
)

// drainLimit is how long open transactions have to finish once the proxy is told to stop.
const drainLimit = 30 * time.Second

// Server is one proxy, under one placement. The one that Open returned stands for its successors.
type Server struct {
	*front
	dialect  Dialect
	log      *slog.Logger
	cluster  *cluster.Cluster
	executor *exec.Executor
	writes   write.Shared
	lanes    *lane.Set
	defaults *shard.Settings
	meter    *traffic.Meter   // nil unless the options have one
	uses     []*atomic.Uint64 // its counters, by shard

	caches  caches
	numbers numbers
	logins  recent[loginKey, *shard.Settings] // so that connecting asks no shard
	grants  recent[grant, struct{}]           // so that drawing an id asks none
	frames  sync.Pool

	forwarded atomic.Int32 // cancel requests on their way to other proxies
	diverted  atomic.Pointer[schema.Catalog]
}

// reloadable is what a reload replaces.
type reloadable struct {
	*config.Config
	tls         *tls.Config
	clientLimit int
}

// Options is what a Server is made of.
type Options struct {
	Config  *config.Config
	Dialect Dialect
	Log     *slog.Logger
	// Meter, if set, counts the clients' statements.
	Meter *traffic.Meter
	// ReadOnly changes nothing on the shards at start.
	ReadOnly bool
	// Follower is set for a process that a switch must wait for.
	Follower cluster.Follower
}

// Cluster returns the options of the proxy's cluster.
func (o Options) Cluster() cluster.Options {
	d := o.Dialect
	return cluster.Options{
		Config: o.Config, Dialect: d.Store, Commit: d.Commit, Keys: d.Keys, Codec: d.Codec, Log: o.Log, ReadOnly: o.ReadOnly,
		Follower: o.Follower,
		Connect:  func(s config.Shard) (shard.Connector, error) { return d.Connect(s.URL, o.Config.Database) },
	}
}

// Open connects to the shards and reads the catalog.
func Open(ctx context.Context, o Options) (*Server, error) {
	f, err := newFront(o)
	if err != nil {
		return nil, err
	}
	s, err := f.open(ctx)
	if err == nil {
		f.era.Store(f.newEra(s, s.cluster.Move()))
	}
	return s, err
}

func (f *front) open(ctx context.Context) (*Server, error) {
	o := f.options
	o.Config = f.file.Load().Config
	d := o.Dialect
	o.Dialect.Connect = f.reserve.Connect
	c, err := cluster.Open(ctx, o.Cluster())
	if err != nil {
		return nil, err
	}
	s := &Server{front: f, dialect: d, log: o.Log, cluster: c, lanes: lane.NewSet(d.Lanes, d.Codec, c.Pools, c.Manager)}
	c.OnQuestion(s.answer)
	if s.defaults, err = s.settingsOf(ctx, shard.Login{}); err != nil {
		c.Close()
		return nil, err
	}
	quote := s.defaults.Syntax.QuoteName
	s.writes = write.Shared{
		Dialect: d.Write, Keys: d.Keys, Codec: d.Codec, Cluster: c, Database: quote(o.Config.Database), DatabaseName: o.Config.Database,
		Limit: func() int64 { return s.file.Load().GatherLimit },
	}
	for _, pool := range c.Pools {
		s.writes.Databases = append(s.writes.Databases, quote(pool.Database()))
	}
	s.useMeter(o.Meter)
	s.executor = exec.New(d.Merge, d.Keys, d.Codec, s.writes.Databases, s.writes.Limit)
	return s, nil
}

func prepare(file *config.Config) (*reloadable, error) {
	r := &reloadable{Config: file, clientLimit: clientLimit(file.MaxConnections)}
	if file.TLS != nil {
		certificate, err := tls.LoadX509KeyPair(file.TLS.Cert, file.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("%s: tls: %w", file.Path, err)
		}
		r.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	return r, nil
}

// Cluster returns the proxy's view of the shards.
func (s *Server) Cluster() *cluster.Cluster { return s.current().cluster }

// Reload applies a changed file, or says why it cannot and keeps the old one.
func (s *Server) Reload(ctx context.Context, file *config.Config) error {
	if old := s.file.Load(); file.Listen != old.Listen || file.Admin != old.Admin || file.Database != old.Database || file.Dialect != old.Dialect {
		return fmt.Errorf("%s: listen, admin, database and the kind of database cannot change in a reload; restart the proxy", file.Path)
	}
	next, err := prepare(file)
	if err != nil {
		return err
	}
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if err := s.vetSource(file); err != nil {
		return err
	}
	if c := s.Cluster(); !c.Outdated() { // or else the file is for the next
		if err := c.Reload(ctx, file); err != nil {
			return err
		}
	}
	s.file.Store(next)
	s.reconsider()
	return nil
}

// Serve accepts clients until ctx ends, and then lets their open transactions finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	if err := s.startFollowing(); err != nil {
		return errors.Join(err, listener.Close())
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var work, clients sync.WaitGroup
	work.Go(func() { s.run(background) })
	work.Go(func() { s.clients.watch(background) })
	defer work.Wait()
	defer stop()
	defer context.AfterFunc(ctx, func() {
		s.draining.Store(true)
		_ = listener.Close()
	})()

	protocol := s.dialect.Listen(entrance{s})
	for pause := time.Duration(0); ctx.Err() == nil; {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil { // out of file descriptors, most likely
			s.log.Warn("cannot accept a client", "error", err)
			pause = min(2*pause+5*time.Millisecond, time.Second)
			time.Sleep(pause)
			continue
		}
		pause = 0
		ctx, remove := s.clients.add(ctx, conn, s.file.Load().clientLimit)
		clients.Go(func() {
			defer context.AfterFunc(background, func() { _ = conn.Close() })()
			defer remove()
			s.serveClient(ctx, protocol, socket.Quick(conn))
		})
	}
	defer time.AfterFunc(drainLimit, func() {
		stop()
		s.sessions.Range(func(_, session any) bool { session.(*Session).cancel(); return true })
	}).Stop()
	clients.Wait()
	return nil
}

// serveClient keeps a fault in one client's statement from ending the others' connections.
func (s *Server) serveClient(ctx context.Context, protocol Protocol, conn net.Conn) {
	defer func() {
		_ = conn.Close()
		if fault := recover(); fault != nil {
			s.log.Error("a client's connection was ended by a fault in shardway", "fault", fault, "stack", string(debug.Stack()))
		}
	}()
	if err := protocol.Serve(ctx, conn); err != nil {
		s.log.Debug("a client's connection ended", "client", conn.RemoteAddr(), "error", err)
	}
}

// Close gives up all connections to the shards.
func (s *Server) Close() { s.closeAll() }

// Database implements endpoint.Server.
func (s *Server) Database() string { return s.file.Load().Database }

// Password implements endpoint.Server.
func (s *Server) Password(user string) (string, bool) {
	password := s.file.Load().Users[user]
	return password, password != ""
}

// TLS implements endpoint.Server.
func (s *Server) TLS() *tls.Config { return s.file.Load().tls }

// RequiresTLS implements endpoint.Server.
func (s *Server) RequiresTLS() bool {
	file := s.file.Load()
	return file.TLS != nil && file.TLS.Required
}

// Defaults implements endpoint.Server.
func (s *Server) Defaults() *shard.Settings { return s.defaults }

// NewID implements endpoint.Server.
func (s *Server) NewID() uint32 {
	for {
		id := s.lastID.Add(1) & (1<<31 - 1)
		if _, taken := s.sessions.Load(id); id >= firstID && !taken {
			return id
		}
	}
}

func (s *Server) session(id uint32) *Session {
	found, _ := s.sessions.Load(id)
	session, _ := found.(*Session)
	return session
}

// Config returns the file that is in force.
func (s *Server) Config() *config.Config { return s.file.Load().Config }

// Catalog returns the current catalog.
func (s *Server) Catalog() *schema.Catalog { return s.Cluster().Catalog() }

// Clients returns how many clients are logged in.
func (s *Server) Clients() int {
	s.clients.mu.Lock()
	defer s.clients.mu.Unlock()
	return s.clients.admitted
}
