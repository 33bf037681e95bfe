package cluster

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
)

// A user with rights on single tables needs some on shardway's too. It gets those for reading as it
// connects, and those for writing when it first writes a table that it may write.

// readers is the users that were found without the rights for writing.
type readers struct {
	any   atomic.Bool
	users sync.Map
}

// OnlyReads reports whether a user needs EnableWrites before it can write. If so, the query has a
// row for a client that may insert or update.
func (c *Cluster) OnlyReads(user string) (writableSQL string, only bool) {
	if !c.readers.any.Load() {
		return "", false
	}
	if _, only = c.readers.users.Load(user); !only {
		return "", false
	}
	return c.options.Dialect.(Enabler).WritableSQL(), true
}

// EnableWrites lets a user write shardway's tables on the shards that are up.
func (c *Cluster) EnableWrites(ctx context.Context, login shard.Login) {
	defer c.readers.users.Delete(login.User)
	for _, g := range c.guards {
		if !g.pool.Up() {
			continue
		}
		if conn, err := g.pool.Connect(ctx, login); err == nil { // else the write meets the error
			g.enable(ctx, conn, login.User, true)
			conn.Close()
		}
	}
}

// enable grants the rights. If it cannot, the statements that need them fail by themselves.
func (g *guard) enable(ctx context.Context, conn shard.Conn, user string, writes bool) {
	c := g.cluster
	enabler, needed := c.options.Dialect.(Enabler)
	g.mu.Lock()
	defer g.mu.Unlock()
	if !needed || g.own == nil || c.options.ReadOnly {
		return
	}
	defer context.AfterFunc(ctx, g.own.Close)()
	complete, err := enabler.Enable(conn, g.own, writes)
	if !complete {
		c.readers.users.Store(user, true)
		c.readers.any.Store(true)
	}
	if shard.IsServerError(err) && !g.unable[user] {
		g.unable[user] = true
		c.options.Log.Warn("a user may lack rights on shardway's tables: give the login in the shard's URL GRANT OPTION",
			"user", user, "shard", g.pool.Name, "error", err)
	}
}
