package write

import (
	"sync"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// Shared is what all writers of a proxy have in common.
type Shared struct {
	// Placed, if set, hears of the partition of each new row.
	Placed  func(partition.ID)
	Dialect Dialect
	Keys    value.Keys
	Codec   shard.Codec
	Cluster *cluster.Cluster
	// Databases is the quoted name of each shard's database, and Database that of the logical one.
	Databases []string
	Database  string
	// DatabaseName is the latter, unquoted.
	DatabaseName string
	// Limit returns the most bytes that one statement may bring together.
	Limit func() int64

	picks sync.Map // of directory entries, by the number of their key
}

// Host is the client's session.
type Host interface {
	Composer
	// Run plans and runs a statement as part of the current one.
	Run(r *shard.Request, sink shard.Sink) (shard.Result, error)
	// Alone runs a statement that is nothing but one request, and so may join other clients'
	// commits.
	Alone(shardIndex int, r *shard.Request, row lane.Row, sink shard.Sink) (shard.Result, error)
	// Together is like Alone for an INSERT that also creates directory entries. It runs only if it
	// can join other clients' commits, and reports whether it did.
	Together(shardIndex int, r *shard.Request, row lane.Row, entries []lane.Entry, sink shard.Sink) (shard.Result, bool, error)
	// Judge returns the server's error for the current statement, or else refusal.
	Judge(refusal error) error
	// Describe prepares a request without running it.
	Describe(r *shard.Request) (*shard.Description, error)
	// PeekKey runs a query on one shard that takes no locks, and sees the latest that the statement
	// may. With a Pick, other clients' queries may join it.
	PeekKey(shardIndex int, r *shard.Request, pick *lane.Pick, keys []lane.RowKey, sink shard.Sink) error
	// Warn adds one of MySQL's warnings to the statement's.
	Warn(warning error)
	// AnyShard returns a shard for a request that all can answer.
	AnyShard() int
	// MayDraw returns the server's error if the client may not have ids drawn for a column.
	MayDraw(c *schema.Column) error
	// Generated notes the id that the statement leaves for currval or LAST_INSERT_ID.
	Generated(s *schema.Sequence, id int64)
}

// Session is a writer's state for one client.
type Session struct {
	*Shared
	Tx   *txn.Session
	View *cluster.View
	// latest is the partition of the row that the open transaction last inserted, by table.
	latest map[schema.Name]partition.ID
	own    []ownRow

	// untriggered says that the tables' triggers do not fire, so that they cannot see a row move.
	untriggered bool
	// selected says that the rows being inserted came from a query.
	selected bool

	// current is the duty that is being carried out, and duties those that wait for it.
	current *duty
	duties  []*duty
	deferral
	savepoints []savepoint
}

// EndTransaction forgets which parents were inserted, and which checks were put off.
func (s *Session) EndTransaction() {
	clear(s.latest)
	s.own = s.own[:0]
	s.deferral, s.savepoints = deferral{}, s.savepoints[:0]
}

// Writer runs writes, one at a time. It keeps its buffers between them.
type Writer struct {
	*Session
	Host Host
	// Binder holds the statement and its constants.
	Binder *router.Binder
	// Overlocks says that the statement is shardway's own, and may lock more rows than it returns.
	Overlocks bool
	// Drawn holds the ids that the host has already drawn for the statement's rows.
	Drawn map[*schema.Column][]int64

	plan     *router.Plan
	alone    bool // the INSERT is a transaction by itself, so nothing is deferred past it
	builders []*rewrite.Builder
	insert   insertion
}

func (w *Writer) shardOf(p partition.ID) int { return w.plan.Catalog.Shard(p) }

func (w *Writer) allShards() []int {
	shards := make([]int, len(w.Databases))
	for i := range shards {
		shards[i] = i
	}
	return shards
}

// holderOf returns a shard that has a table.
func (w *Writer) holderOf(t *schema.Table) int {
	if t.Placement == nil {
		return 0
	}
	return w.Host.AnyShard()
}

// isReadCommitted reports whether the open transaction's writes neither share a snapshot nor lock gaps.
func (w *Writer) isReadCommitted() bool {
	level := w.Tx.Options().Isolation
	return level == query.ReadCommitted || level == query.ReadUncommitted
}

// varies reports whether e could have another value when it is evaluated again, or elsewhere.
func (w *Writer) varies(e *query.Expr) bool {
	return e.Any(func(e *query.Expr) bool {
		f := w.plan.Catalog.Functions[e.Name]
		return e.Kind == query.Function && (f.Volatile || f.Clock) && w.Binder.Known[e] == nil
	})
}

// refuseUnresolved refuses a table in which no row can be placed yet.
func refuseUnresolved(t *schema.Table) error {
	if p := t.Placement; p != nil && p.Unresolved != "" {
		return sqlerr.Refuse("", "%s", p.Unresolved)
	}
	return nil
}

// maxChases is how often a statement looks again for rows that move away.
const maxChases = 16

func isSubquery(e *query.Expr) bool { return e.Kind == query.Subquery }
