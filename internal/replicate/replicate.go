// Package replicate keeps the shards equal to a live source.
//
// Capture reads the source's log into the spool. Integrate applies the spool to the shards in
// bursts, and stores its position in the same transaction as the rows. Whoever else wants to work on
// the shards' copy, such as a refresh, takes a Turn, which suspends integrate.
//
// The jobs share nothing but the spool and a few rows on the first shard, so each may run in a
// process of its own, and be killed at any time.
package replicate

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// Dialect is what replication needs of one database.
type Dialect interface {
	// Source returns the database at a URL. It does no I/O.
	Source(url string, log *slog.Logger) (Source, error)
	// ShardSource returns the shard at a URL. It does no I/O.
	ShardSource(url string, log *slog.Logger) (ShardSource, error)
	// Format returns a position as the database spells it.
	Format(p change.Position) string

	// Install runs statements that create shardway's own tables, in which BYTES is a type.
	Install(c shard.Conn, statements ...string) error
	// LockSQL returns a query that tries to take a lock of its database for as long as the
	// connection lasts, and returns whether it could. LockedSQL returns one for whether it is taken.
	LockSQL(name string) string
	UnlockSQL(name string) string
	LockedSQL(name string) string
	// EmptySQL returns a statement that deletes a table's own rows.
	EmptySQL(t *schema.Table) string
}

// Cascader is a Dialect whose sources have a change.Cascade.
type Cascader interface {
	// ChildrenSQL returns a query for the canonical values of some columns, in up to limit of the rows
	// whose key is among the given ones. It leaves out those whose key is spelled exactly as except.
	ChildrenSQL(t *schema.Table, columns, key []*schema.Column, among [][][]byte, except [][]byte, limit int) string
}

// ErrGone says that the source no longer has a part of its log.
var ErrGone = errors.New("the source no longer has that part of its log")

// Source is the database that feeds the shards. It is safe for concurrent use. name identifies one
// replication among all those of the server.
type Source interface {
	// Check returns the settings and rights that keep it from being captured, with their remedies.
	Check(ctx context.Context) error
	// Identity returns a text that differs for a database with another log.
	Identity(ctx context.Context) (string, error)
	// Tables returns the application's tables.
	Tables(ctx context.Context) ([]change.Table, error)
	// Attach makes sure that all its tables' changes are logged and kept from now on.
	Attach(ctx context.Context, name string) error
	// Detach undoes that.
	Detach(ctx context.Context, name string) error
	// Now returns a position that all committed transactions are at or before, and that a stream will
	// reach. Head is a cheap estimate of it.
	Now(ctx context.Context) (change.Position, error)
	Head(ctx context.Context) (change.Position, error)
	// Before returns the last position that Stream can start from and that is known to lie before a
	// time, or 0.
	Before(ctx context.Context, at time.Time) (change.Position, error)
	// Stream passes what comes after a position to sink, until it fails or ctx ends. It gives ErrGone
	// before anything else.
	Stream(ctx context.Context, name string, after change.Position, sink change.Sink) error
	Close()
}

// ShardSource is a shard whose changes are captured, those of its directory included.
type ShardSource interface {
	Source
	// Reveal returns once any new snapshot shows all that a stream has passed on, but for two-phase
	// commits. Servers log a commit before they show it.
	Reveal(ctx context.Context) error
}

// Copier brings the source's tables to the shards, in a Turn that is prepared.
type Copier interface {
	// Refresh gives the shards' tables the source's definitions and all its rows, as under SkipBoth.
	Refresh(ctx context.Context, turn *Turn, tables []schema.Name) error
	// Reshape copies no rows. It drops the columns that the source no longer has, adds and drops keys
	// and indexes, and brings what no log shows: views, routines, grants and the sequences' values.
	Reshape(ctx context.Context, turn *Turn, tables []schema.Name) error
}

// Replication is one source and the shards that it feeds.
type Replication struct {
	Config  *config.Config
	Dialect Dialect
	Source  Source // nil if the file has none
	Server  *proxy.Server
	Copier  Copier
	Log     *slog.Logger

	sql   proxy.Dialect
	store store
}

// New returns the replication that a file describes. server's cluster must be running. It does no I/O.
func New(o proxy.Options, dialect Dialect, server *proxy.Server) (*Replication, error) {
	r, err := newReplication(o, dialect)
	if err == nil {
		r.Server, r.store = server, newStore(o, dialect, server.Cluster().Pools[0])
	}
	return r, err
}

func newReplication(o proxy.Options, dialect Dialect) (r *Replication, err error) {
	r = &Replication{Config: o.Config, Dialect: dialect, Log: o.Log, sql: o.Dialect}
	if o.Config.Source == "" {
		return r, nil
	}
	if r.Source, err = dialect.Source(o.Config.Source, o.Log); err != nil {
		return nil, o.Config.Errorf(0, `"source": %w`, err)
	}
	return r, nil
}

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
