// Package txn runs one client's statements on the shards as one transaction.
package txn

import (
	"context"
	"log/slog"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Dialect is how one database starts, prepares and finishes a branch.
type Dialect interface{}

// Manager is shared by all sessions of a proxy. It is safe for concurrent use.
type Manager struct{}

// NewManager returns a manager for the shards, in stored order. It does no I/O.
func NewManager(pools []*shard.Pool, dialect Dialect, codec shard.Codec, log *slog.Logger) *Manager {
	panic("todo")
}

// Check reports a server that cannot take part in a two-phase commit, with the setting to change.
func (m *Manager) Check(ctx context.Context) error { panic("todo") }

// Install creates the manager's own tables where they are missing.
func (m *Manager) Install(ctx context.Context) error { panic("todo") }

// Run settles branches in doubt, deletes verdicts and breaks deadlocks until ctx ends.
func (m *Manager) Run(ctx context.Context) { panic("todo") }

// Settle returns once every multi-shard commit that was under way on a shard has finished there.
func (m *Manager) Settle(ctx context.Context, shard int) error { panic("todo") }

// Open returns a session. The zero login is shardway's own.
func (m *Manager) Open(login shard.Login, settings *shard.Settings) *Session { panic("todo") }

// Access is what a request does on its shard.
type Access uint8

// The kinds of access.
const (
	Read  Access = iota
	Lock         // it takes row locks that must last until the commit, but changes nothing
	Write        // the branch takes part in the commit
)

// Part is one shard's request of a statement.
type Part struct {
	Shard   int
	Request *shard.Request
}

// Session is one client's hold on the shards. Between transactions it holds no connection, unless
// it is pinned. One goroutine uses it; Cancel is safe from any.
type Session struct{}

// Settings returns the settings that connections get before they serve this session.
func (s *Session) Settings() *shard.Settings { panic("todo") }

// Begin opens a transaction. Nothing is sent: each shard's BEGIN goes with its first request.
func (s *Session) Begin(options query.Transaction) { panic("todo") }

// Configure applies SET TRANSACTION to the open transaction, or on MySQL to the next one.
func (s *Session) Configure(options query.Transaction) error { panic("todo") }

// Status returns the state that the client is to see.
func (s *Session) Status() shard.TxStatus { panic("todo") }

// Commit ends the transaction, on all of its shards or on none. A Failed one is rolled back.
func (s *Session) Commit() error { panic("todo") }

// Rollback ends the transaction, if there is one.
func (s *Session) Rollback() { panic("todo") }

// Savepoint sets a savepoint, also on shards that join later.
func (s *Session) Savepoint(name string) error { panic("todo") }

// RollbackTo returns to a savepoint.
func (s *Session) RollbackTo(name string) error { panic("todo") }

// Release forgets a savepoint and those after it.
func (s *Session) Release(name string) error { panic("todo") }

// Fail applies the database's rule for a statement's error: PostgreSQL fails the transaction;
// MySQL goes on, unless the error rolled a branch back, which ends the whole transaction.
func (s *Session) Fail(err error) { panic("todo") }

// Run runs one request and relays its reply. Outside a transaction it commits by itself. Further
// results of the request (Result.More) are ended through sink's Done method, if it has one.
func (s *Session) Run(shardIndex int, access Access, r *shard.Request, sink shard.Sink) (shard.Result, error) {
	panic("todo")
}

// RunAll sends the parts, at most one for each shard, at once, and then calls read with their
// connections, in the same order, each with its reply outstanding. Replies that read leaves are
// drained. With Read access to several shards, they see all or none of each multi-shard commit.
// Writes to several shards need a transaction.
func (s *Session) RunAll(access Access, parts []Part, read func(conns []shard.Conn) error) error {
	panic("todo")
}

// Atomically runs the steps of one statement so that they take effect together or not at all:
// in a transaction of their own if none is open, and on MySQL behind a savepoint if one is.
// It may nest.
func (s *Session) Atomically(steps func() error) error { panic("todo") }

// Consistently runs the steps of one reading statement so that all their Read requests see all or
// none of each multi-shard commit.
func (s *Session) Consistently(shards []int, steps func() error) error { panic("todo") }

// Peek runs a query of shardway's own where it sees the transaction's writes and the latest
// commits: on the transaction's branch if that has written, and else outside the transaction,
// which then gains neither a branch nor a snapshot.
func (s *Session) Peek(shardIndex int, r *shard.Request, sink shard.Sink) error { panic("todo") }

// Aside runs a request with the session's login and settings, outside its transaction.
func (s *Session) Aside(shardIndex int, r *shard.Request, sink shard.Sink) error { panic("todo") }

// With lends f a connection with nothing outstanding: the transaction's branch, begun if need be,
// or outside a transaction one with the session's settings.
func (s *Session) With(shardIndex int, access Access, f func(shard.Conn) error) error { panic("todo") }

// Set runs a statement that changes the named settings (none: any) on the first shard, and makes
// the result follow the session to every shard. In a transaction it follows the database's rules
// for SET LOCAL, rollback and savepoints. It does not open a MySQL branch.
func (s *Session) Set(r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	panic("todo")
}

// Broadcast runs sql on every branch of the open transaction, and on those that join later.
func (s *Session) Broadcast(sql string) error { panic("todo") }

// Pin keeps one connection to the first shard for this session until Reset or Close, when it is
// closed. That branch never prepares.
func (s *Session) Pin() { panic("todo") }

// Pinned reports whether Pin was called.
func (s *Session) Pinned() bool { panic("todo") }

// Joined returns a shard on which the open transaction has a branch, or -1.
func (s *Session) Joined() int { panic("todo") }

// Cancel stops the requests that are running, and nobody else's.
func (s *Session) Cancel() { panic("todo") }

// Reset rolls back, unpins, and takes new settings.
func (s *Session) Reset(settings *shard.Settings) { panic("todo") }

// Close rolls back and gives up all connections.
func (s *Session) Close() { panic("todo") }
