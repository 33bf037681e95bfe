// Package write is the one row writer: it places new rows, gives them ids, keeps the directory,
// moves rows whose key changes, enforces foreign keys that cross shards, and keeps the copies of reference tables equal.
//
// It evaluates nothing itself. A value that it must know and cannot read from the statement is
// worked out by a shard and, if it could come out differently a second time, frozen: written into
// the statement as a constant. Errors are the database's own wherever a shard can raise them.
package write

import (
	"cmp"
	"context"
	"slices"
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

func (w *Writer) stmt() *rewrite.Statement { return w.Binder.Stmt }

// builder starts the nth of several requests that must exist at once. Number 0 is for single use.
func (w *Writer) builder(n int, database string) *rewrite.Builder {
	for len(w.builders) <= n {
		w.builders = append(w.builders, new(rewrite.Builder))
	}
	return w.builders[n].Start(w.stmt(), database)
}

// on starts a request for a shard, which is valid until the next.
func (w *Writer) on(shardIndex int) *rewrite.Builder { return w.builder(0, w.Databases[shardIndex]) }

// part starts a shard's part of a request for several.
func (w *Writer) part(shardIndex int) *rewrite.Builder {
	return w.builder(1+shardIndex, w.Databases[shardIndex])
}

// logical starts a request for Host.Run.
func (w *Writer) logical() *rewrite.Builder { return w.builder(0, w.Database) }

func (w *Writer) shardOf(p partition.ID) int { return w.plan.Catalog.Shard(p) }

// read runs a query of the writer's own on one shard, inside the transaction.
func (w *Writer) read(shardIndex int, access txn.Access, b *rewrite.Builder) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	_, err := w.Tx.Run(shardIndex, access, b.Internal(), &rows)
	return rows.Values, err
}

// readUnlocked is read for a query that takes no locks, by txn.Session.Peek. It gives the transaction no branch.
func (w *Writer) readUnlocked(shardIndex int, r *shard.Request) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	err := w.Tx.Peek(shardIndex, r, &rows)
	return rows.Values, err
}

// readPlanned runs a query of the writer's own as a client's, on the shards that it needs.
func (w *Writer) readPlanned(r *shard.Request) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	_, err := w.Host.Run(r, &rows)
	return rows.Values, err
}

// writeParts runs a write on several shards at once, and adds up their results.
func (w *Writer) writeParts(parts []txn.Part, sink shard.Sink) (total shard.Result, err error) {
	err = w.Tx.RunAll(txn.Write, parts, func(conns []shard.Conn) error {
		for _, c := range conns {
			result, err := shard.Relay(c, sink)
			if err != nil {
				return err
			}
			total.Add(result)
		}
		return nil
	})
	return total, err
}

// underSetting runs steps between two statements on the connections to some shards. The second undoes the first.
func (w *Writer) underSetting(shards []int, enter, leave JobSettings, steps func() error) (err error) {
	set := func(at int, s JobSettings) error {
		return w.Tx.With(at, txn.Lock, func(c shard.Conn) error {
			c.Taint(s.Names)
			return shard.Exec(c, s.Setup)
		})
	}
	for _, at := range shards {
		defer func() { err = cmp.Or(err, set(at, leave)) }()
		if err := set(at, enter); err != nil {
			return err
		}
	}
	return steps()
}

// openOwn returns a session of shardway's own login, that reads constants as the client's does.
func (s *Session) openOwn() *txn.Session {
	settings := *s.Tx.Settings()
	settings.Values = slices.DeleteFunc(slices.Clone(settings.Values), func(v shard.Setting) bool {
		return v.Name == "role" || v.Name == "session_authorization"
	})
	if len(settings.Values) < len(s.Tx.Settings().Values) {
		settings.Key += " without its role"
	}
	return s.Cluster.Manager.Open(shard.Login{}, &settings)
}

// awaitCommits returns once the multi-shard commits that are under way have reached a shard.
func (s *Session) awaitCommits(at int) error {
	return s.Cluster.Manager.Settle(context.Background(), at)
}

// settle lets a locking read on a shard see the commits that have already shown elsewhere.
func (w *Writer) settle(at int) error {
	if w.Dialect.AwaitsInserts {
		return nil
	}
	return w.awaitCommits(at)
}

const noLimit = " LIMIT 9223372036854775807"

// unlimited lifts the session's limit on the rows of a query.
func (s *Session) unlimited() string {
	if s.Tx.Settings().SelectLimit {
		return noLimit
	}
	return ""
}

// varies reports whether e could have another value when it is evaluated again, or elsewhere.
func (w *Writer) varies(e *query.Expr) bool {
	return e.Any(func(e *query.Expr) bool {
		f := w.plan.Catalog.Functions[e.Name]
		return e.Kind == query.Function && (f.Volatile || f.Clock) && w.Binder.Known[e] == nil
	})
}

// refuseUnresolved refuses a table whose placement does not fit its definition.
func refuseUnresolved(t *schema.Table) error {
	if p := t.Placement; p != nil && p.Unresolved != "" {
		return sqlerr.Refuse("", "%s", p.Unresolved)
	}
	return nil
}

// headerOnce passes the results of several requests to a sink as one.
type headerOnce struct {
	shard.Sink
	sent bool
}

func (h *headerOnce) Header(header shard.Header) error {
	if h.sent {
		return nil
	}
	h.sent = true
	return h.Sink.Header(header)
}

// chunks calls f for consecutive parts of items, of at most size each.
func chunks[T any](items []T, size int, f func([]T) error) error {
	for part := range slices.Chunk(items, size) {
		if err := f(part); err != nil {
			return err
		}
	}
	return nil
}
