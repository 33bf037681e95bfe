// Package endpoint is what a wire protocol needs of the proxy. The protocols import it, and the
// proxy implements it. It knows no packets and no routing.
//
// A protocol checks a client's password, opens a Session, and then takes turns: it waits for a
// command with Drain.Await, and runs it on the Session, which gives the results to an Output.
package endpoint

import (
	"context"
	"crypto/tls"

	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
)

// Server is the logical database. It is safe for concurrent use.
type Server interface {
	Database() string
	Password(user string) (string, bool) // never empty for a user who is known
	TLS() *tls.Config                    // nil if it is off
	// RequiresTLS says that only clients on a Unix socket may log in without it.
	RequiresTLS() bool
	// Defaults returns the settings of a new connection to the first shard. Their Reported has
	// the server's version, on MySQL too, as "server_version".
	Defaults() *shard.Settings
	// Open starts a session for a client that has proved its password.
	Open(ctx context.Context, hello Hello) (Session, error)
	// Cursors bounds the files of rows that wait for their clients. It may be nil.
	Cursors() *rowstore.Budget
	// NewID returns a connection id that no live session has.
	NewID() uint32
	// Cancel stops the statement of the session whose Hello had this id and secret, if there is one.
	Cancel(id uint32, secret []byte)
}

// Hello is what a client said when it connected.
type Hello struct {
	ID       uint32
	Secret   []byte
	Login    shard.Login
	Database string // may be empty on MySQL
	// Setup is a statement that applies the client's start-up settings, or empty; Names is the
	// settings that it changes. Start-up settings are what RESET returns to.
	Setup string
	Names []string
	// MultiStatements allows several statements in one Query.
	MultiStatements bool
}

// Used, and the name of a database, is the Command in the result of MySQL's USE.
const Used = "USE "

// Output takes the results of a statement. An error from it means that the client is gone.
type Output interface {
	shard.Sink
	// Done ends one result. Result.More says that another result, or an error, follows.
	Done(r shard.Result) error
	// Empty stands for a text without a statement.
	Empty() error
	// Warn sends a warning of shardway's own, where the protocol has such a message.
	Warn(code, message string)
}

// Session is one client's connection. One goroutine uses it. A returned error is for the client;
// the session stays usable. Byte slices are borrowed for the call.
type Session interface {
	// Query runs the statements in sql, up to the first error.
	Query(sql []byte, out Output) error
	// Prepare checks and describes one statement. types holds the OIDs that a PostgreSQL client gave.
	Prepare(sql []byte, types []uint32) (*Prepared, error)
	// Execute runs a prepared statement. Each parameter has its Type set. Unless last is set, a
	// transaction that the statement starts by itself stays open until Sync or a last statement.
	// If the result's columns are no longer those of p.Header, out.Header shows it.
	Execute(p *Prepared, params []shard.Param, formats []int16, last bool, out Output) error
	// Suspend starts a prepared query whose rows are taken piece by piece, as Execute would without
	// last. It keeps params and formats until the portal is closed. It returns nil, and has done
	// nothing, if the statement must run to its end at once. A portal with a name is also a cursor.
	Suspend(name string, p *Prepared, params []shard.Param, formats []int16) (Portal, error)
	// Sync commits the transaction that Execute left open, if there is one.
	Sync() error
	// Fail tells the session of an error that the protocol raised by itself, such as an unknown
	// portal, so that it fails the transaction as a statement's error would.
	Fail()
	// Use selects a database, as COM_INIT_DB does.
	Use(database string) error
	// Reset returns the session to how it was opened.
	Reset() error

	Status() shard.TxStatus
	// Settings returns the same pointer until they change.
	Settings() *shard.Settings
	// OnDeallocate sets what DEALLOCATE and DISCARD ALL call to drop the protocol's prepared
	// statements: one by name, or with "" all. It reports whether there was one.
	OnDeallocate(drop func(name string) bool)
	// Idle says that the protocol is about to wait for the client. It returns false if the
	// server is draining and the connection should end instead.
	Idle() bool
	Waiter
	// Close rolls back what is open.
	Close()
}

// Prepared is a prepared statement. It needs no closing.
type Prepared struct {
	shard.Description
	// State is the Session's own.
	State any
}

// Portal is a query that runs as its rows are asked for. It ends with its transaction.
type Portal interface {
	// Fetch gives out the next rows, and first the header, and counts them. A limit of 0 is none.
	Fetch(limit uint64, out shard.Sink) (uint64, error)
	// Close may be called more than once.
	Close()
}
