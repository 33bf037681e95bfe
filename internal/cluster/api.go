// Package cluster keeps what all proxies share: the stored placement, the catalog and its version,
// and the id counters. It applies schema changes to every shard.
package cluster

import (
	"context"
	"log/slog"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// Dialect is how one database's catalog is read and shardway's own tables are kept.
type Dialect interface{}

// Options is what a Cluster is made of.
type Options struct {
	Config  *config.Config
	Connect func(config.Shard) (shard.Connector, error)
	Dialect Dialect
	Commit  txn.Dialect
	Keys    value.Keys
	Codec   shard.Codec
	Log     *slog.Logger
	// ReadOnly changes nothing on the shards, for check and explain.
	ReadOnly bool
}

// Cluster is one proxy's view of the shards. It is safe for concurrent use.
type Cluster struct {
	// Pools is the shards that hold partitions, in stored order.
	Pools   []*shard.Pool
	Manager *txn.Manager
}

// Open connects, checks the servers, stores the placement at first start, and reads the catalog.
func Open(ctx context.Context, o Options) (*Cluster, error) { panic("todo") }

// Run follows other proxies' schema changes and does the background work, until ctx ends.
func (c *Cluster) Run(ctx context.Context) { panic("todo") }

// Reload applies a changed file, or says why it cannot.
func (c *Cluster) Reload(ctx context.Context, file *config.Config) error { panic("todo") }

// Check returns what is wrong with the servers and their schemas; with rows, also every row and
// directory entry that is not where it belongs.
func (c *Cluster) Check(ctx context.Context, rows bool) ([]string, error) { panic("todo") }

// Deleted notes that rows were deleted, whose directory entries are now to be swept.
func (c *Cluster) Deleted(t *schema.Table, rows uint64) { panic("todo") }

// Close gives up all connections.
func (c *Cluster) Close() { panic("todo") }

// View is one session's use of the catalog. One goroutine uses it.
type View struct{}

// View returns the view of a session.
func (c *Cluster) View(tx *txn.Session) *View { panic("todo") }

// Catalog returns the current catalog, with the changes of the session's open transaction. It
// returns the same pointer until there is a change, and costs one atomic load.
func (v *View) Catalog() *schema.Catalog { panic("todo") }

// Private reports whether Catalog holds uncommitted changes, so that its plans must not be shared.
func (v *View) Private() bool { panic("todo") }

// Hold keeps the listed tables among tables from changing until Release. It waits for a change
// that is under way, and returns false if the catalog is then no longer planned: plan again.
// It does not allocate.
func (v *View) Hold(planned *schema.Catalog, tables []*schema.Table) (bool, error) { panic("todo") }

// Release is called when the session's transaction, or its statement outside one, has ended in any
// way. It publishes committed schema changes to every proxy before it returns.
func (v *View) Release() { panic("todo") }

// RolledBack is called after a rollback to a savepoint.
func (v *View) RolledBack() error { panic("todo") }

// Define runs a query.Define statement. On MySQL the caller has committed first. inBlock says
// that the client has a transaction open; otherwise Define commits by itself.
func (v *View) Define(tree *query.Statement, stmt *rewrite.Statement, inBlock bool, sink shard.Sink) (shard.Result, error) {
	panic("todo")
}

// Draw appends n new ids, in rising order. On MySQL they are consecutive, by the session's step.
// It does not allocate while the proxy's block lasts.
func (v *View) Draw(dst []int64, s *schema.Sequence, n int) ([]int64, error) { panic("todo") }

// Supplied tells an AUTO_INCREMENT counter of an id that a client gave, which later ids must pass.
func (v *View) Supplied(s *schema.Sequence, id int64) error { panic("todo") }

// Discard drops the ids that this proxy has in hand for s, or with nil for every sequence, because
// a statement is about to use or set the sequence itself on the first shard. Where no other proxy
// drew since, they are given back, so that no gap shows.
func (v *View) Discard(s *schema.Sequence) error { panic("todo") }
