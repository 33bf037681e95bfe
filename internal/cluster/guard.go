package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
)

var errFenced = errors.New("this proxy did not answer the others in time, and is catching up")

// guard opens a shard's connections. It marks each as this proxy's, so that another proxy can end
// it, and only then makes sure that the proxy is not fenced and that the database is the right one.
type guard struct {
	shard.Connector
	cluster *Cluster
	pool    *shard.Pool
	armed   atomic.Bool // once the shard has shardway's tables

	mu     sync.Mutex
	own    shard.Conn // asks for clients, who may have no privilege on shardway's tables
	closed bool
	unable map[string]bool // the users whom it has failed to enable
}

func newGuard(c *Cluster, name string, connector shard.Connector) *guard {
	g := &guard{Connector: connector, cluster: c, unable: map[string]bool{}}
	g.pool = shard.NewPool(name, g)
	return g
}

// Connect implements shard.Connector.
func (g *guard) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	conn, err := g.Connector.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	proxy := g.cluster.peers.id.Load()
	stop := context.AfterFunc(ctx, conn.Close)
	err = shard.Exec(conn, g.cluster.store.MarkSQL(proxy))
	switch {
	case err != nil || !g.armed.Load():
	case login == shard.Login{}:
		err = g.admit(conn, proxy)
	case g.cluster.peers.stray.Load():
		err = errFenced
	default:
		if err = g.admitClient(ctx, proxy); err == nil {
			g.enable(ctx, conn, login.User, false)
		}
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (g *guard) admit(conn shard.Conn, proxy int64) error {
	s := g.cluster.store
	rows, err := s.query(conn, "SELECT %s, %s, (SELECT count(*) FROM %s WHERE proxy = %d) FROM %s",
		s.Hex("cluster"), s.Hex("name"), s.Table("fenced"), proxy, s.Table("shard"))
	switch {
	case s.unlessLacking(err) != nil:
		return err
	case len(rows) == 0 || string(unhex(rows[0][0])) != g.cluster.id || string(unhex(rows[0][1])) != g.pool.Name:
		return fmt.Errorf("its URL leads to a database that is not shard %q of this cluster", g.pool.Name)
	case rows[0].Int(2) > 0:
		g.cluster.peers.ousted.Store(proxy)
		return errFenced
	}
	return nil
}

// admitClient tries twice, since the connection that it keeps may have died.
func (g *guard) admitClient(ctx context.Context, proxy int64) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return context.Canceled
	}
	for range 2 {
		if g.own == nil || g.own.Broken() {
			if g.own, err = g.Connector.Connect(ctx, shard.Login{}); err != nil {
				g.own = nil
				return err
			}
		}
		stop := context.AfterFunc(ctx, g.own.Close)
		err = g.admit(g.own, proxy)
		if stop() && !g.own.Broken() {
			break
		}
		g.own.Close()
		g.own = nil
	}
	return err
}

func (g *guard) close() {
	g.pool.Close()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed = true; g.own != nil {
		g.own.Close()
	}
}

// MarkConnection marks a connection as this proxy's again, after its client has released all its locks.
func (c *Cluster) MarkConnection(conn shard.Conn) error {
	return shard.Exec(conn, c.store.MarkSQL(c.peers.id.Load()))
}
