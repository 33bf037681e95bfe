// Package write is the one row writer: it places new rows, gives them ids, keeps the directory,
// moves rows whose key changes, enforces foreign keys that cross shards, and keeps the copies of reference tables equal.
//
// It evaluates nothing itself. A value that it must know and cannot read from the statement is
// worked out by a shard and, if it could come out differently a second time, frozen: written into
// the statement as a constant. Errors are the database's own wherever a shard can raise them.
package write

import (
	"slices"
	"sync"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// Dialect is the SQL that one database spells its own way.
type Dialect struct {
	// Directory is the directory's table. After an INSERT into it, Claim counts one for each new
	// entry and something else for each other; Seize locks and restamps the entries that exist.
	Directory, Claim, Seize string
	// Reassign is the like clause that gives the entries that exist their new part and stamp.
	Reassign string
	// HexDigest is an entry's digest in hex.
	HexDigest string
	// DigestType, unless it is 0, is a digest's type as a parameter that leaves results in text.
	DigestType uint32
	// ShareLock keeps a row from going away, EntryLock from changing at all; UpdateLock locks it as
	// an UPDATE would.
	ShareLock, EntryLock, UpdateLock string
	// OneOf turns a condition on a table into one that a write applies to a single row.
	OneOf func(table string) value.Template
	// Overriding lets an INSERT give a value to a column that is always generated.
	Overriding string
	// Duplicate is the database's error for a second row with these values in a key.
	Duplicate func(t *schema.Table, k *schema.Key, values []string) error
	// Typed gives a constant a column's type, where constants have none of their own. RowList goes
	// before a list of rows after IN.
	Typed   func(*value.Type) value.Template
	RowList string
	// Printed spells a value so that two differ if the values do. It is never NULL.
	Printed func(*value.Type) value.Template
	// Ungroupable is the names of types that have no equality.
	Ungroupable []string
	// IdleAction returns what follows UPDATE in a conflict clause that locks a row and changes
	// nothing. Where its count would not tell, the reply then has the given insert id.
	IdleAction func(column string, id int64) string
	Arbiters   Arbiters

	Bulk    BulkDialect
	Staging StagingDialect

	// Errors makes the errors of kept foreign keys.
	Errors cluster.ForeignKeys
	// MaxCascades, if set, is how many levels of actions there may be, and TooDeep the error for more.
	MaxCascades int
	TooDeep     func() error
	// AwaitsInserts says that a locking read waits for uncommitted rows, and sees the latest ones.
	// Otherwise Unseen finds those that it missed.
	AwaitsInserts bool
	Unseen        Unseen

	// Stored returns an expression for what a column holds once it is assigned a constant. rounds
	// says that Keys.Compared rounds as the column does, and so cannot tell that "=" would miss.
	Stored func(t *value.Type) (held value.Template, rounds bool)
	// Zone is set where instants are spelled in the session's time zone.
	Zone *Zone

	// Rebinds says that a parameter without a type takes its column's, as a string constant does.
	Rebinds bool
	// AutoIncrement says that NULL and 0 ask for an id, and that a given id moves the counter.
	AutoIncrement bool
	// InOrder says that an UPDATE's assignments see those before them.
	InOrder bool
	// Either Clock reads the time for SetClock, which with "DEFAULT" lets it run again; or
	// Constant spells the value of a call as a constant of the same type.
	Clock, SetClock string
	Constant        value.Template
}

// Arbiters finds the keys that the target of an ON CONFLICT stands for. Explain goes before an
// INSERT, and Read takes their names from its answer.
type Arbiters struct {
	Explain string
	Read    func(answer []byte) ([]string, error)
}

// Unseen is the SQL that finds rows which a transaction cannot see.
type Unseen struct {
	// Secured says whether row security applies to the table of a quoted name.
	Secured value.Template
	// Untouched and Newer are expressions that return conditions for another connection: that this
	// transaction has not deleted or changed a row, and that its snapshot may lack it.
	Untouched, Newer string
	// Intact is an aggregate: whether there is a row that nobody has deleted or changed.
	Intact string
	// Written is a query for the names of the tables that this transaction may have changed, with
	// NULL for one whose rows show in another.
	Written string
	// Version differs between the versions of a row, given its table's label. Own says whether this
	// transaction has written one that is recent.
	Version, Own value.Template
}

// Zone is the SQL that moves an instant whose local time occurs twice.
type Zone struct {
	// Twice says whether a column's local time stands for another instant, and InUTC spells it in UTC.
	Twice, InUTC value.Template
	// Enter gives a connection the zone UTC, and Leave its own again.
	Enter, Leave string
}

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
	// Peek runs a query on one shard that takes no locks, and sees the latest that the statement may.
	Peek(shardIndex int, r *shard.Request, sink shard.Sink) error
	// PeekKey is Peek for a query of one Pick, which other clients' may join.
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
	for len(items) > 0 {
		n := min(size, len(items))
		if err := f(items[:n]); err != nil {
			return err
		}
		items = items[n:]
	}
	return nil
}
