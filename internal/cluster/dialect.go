package cluster

import (
	"time"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Dialect is how one database's catalog is read and shardway's own tables are kept. It also
// implements one of AtomicDDL and StepwiseDDL.
type Dialect interface {
	directory.Dialect
	ForeignKeys

	// DefaultSchema returns the schema of a table whose label names none; empty without schemas.
	DefaultSchema() string
	// ReadCatalog returns a fresh catalog without placement.
	ReadCatalog(c shard.Conn) (*schema.Catalog, error)
	// Install creates the directory and these tables, where they are missing:
	//
	//	shard  (one, format, cluster, name, first_shard)
	//	fenced (proxy)
	//	layout (one, version, stamp, document, held, pending, done), used on the first shard
	//	secret (one, secret), likewise
	//	proxy  (id, report), likewise
	Install(c shard.Conn) error
	// Casually returns statements that run sql without waiting for the disk, where that is possible.
	Casually(sql string) []string
	// Lacks reports whether the server's error says that an object does not exist.
	Lacks(err error) bool
	// Exists reports whether a table of the given quoted name exists, and spares c's transaction.
	Exists(c shard.Conn, table string) (bool, error)
	// Owns reports whether a token of a statement names one of shardway's own objects.
	Owns(t *query.Text, token int32, path []string) bool
	// ServerSQL returns a query for a value that is equal for the databases of one server.
	ServerSQL() string

	// MarkSQL returns a statement that marks its connection as a proxy's.
	MarkSQL(proxy int64) string
	// Evict ends the connections with a proxy's mark, and returns how many there were.
	Evict(c shard.Conn, proxy int64) (int, error)
	// AnnounceSQL returns a query that makes a proxy count as alive for as long as the connection
	// lasts. It returns whether it could.
	AnnounceSQL(proxy int64) string
	// AliveSQL returns an expression for whether the proxy in a column is alive.
	AliveSQL(column string) string

	// GiveBack makes next the next id of s again, if last is still the last one that was drawn.
	// It waits for no lock.
	GiveBack(c shard.Conn, s *schema.Sequence, next, last int64) error
}

// ForeignKeys is what one database does and says about the foreign keys that shardway keeps.
type ForeignKeys interface {
	// IdleClause returns a clause of ALTER TABLE that does nothing.
	IdleClause() string
	// DropForeignKey drops a key, if the shard has it.
	DropForeignKey(c shard.Conn, fk *schema.ForeignKey) error
	// KeyName returns the name that the server gives a key, where the given ones are taken.
	KeyName(table string, columns []string, taken map[string]bool) string

	// The server's own errors. values is nil for a key that is partly NULL under MATCH FULL.
	NameTaken(table, name string) error
	Depends(b layout.Broken) error
	Untruncatable(fk *schema.ForeignKey) error
	NoParent(fk *schema.ForeignKey, values []string, database string) error
	HasChildren(fk *schema.ForeignKey, action string, values []string, database string) error
}

// AtomicDDL is a database whose schema changes are transactional, and that has real sequences.
type AtomicDDL interface {
	// LockSQL returns a statement that takes the lock on the layout until its transaction ends.
	LockSQL() string
	// Save stores the version after the given one, in the transaction of any user's connection.
	Save(c shard.Conn, secret string, version, stamp int64, document []byte) error
	// Mute turns triggers off or on in the transaction of any user's connection, once InstallMute has
	// run on its shard.
	Mute(c shard.Conn, secret string, on bool) error
	InstallMute(c shard.Conn, secret string) error
	// Sees reports whether c's transaction sees every committed row of t, or else why not. Unless
	// old is set, t was created in that transaction.
	Sees(c shard.Conn, t *schema.Table, old bool) error
	// Temporary returns the names of the connection's temporary relations.
	Temporary(c shard.Conn) ([]string, error)
	// NextValues draws need ids, or up to want if the sequence has plenty left. Outside a
	// transaction they stay drawn after a crash.
	NextValues(c shard.Conn, s *schema.Sequence, need, want int64) ([]int64, error)
	// Reserve draws n consecutive ids for good, and returns the first. It waits for no lock.
	Reserve(c shard.Conn, s *schema.Sequence, n int64) (int64, error)
}

// StepwiseDDL is a database in which each schema change commits by itself, and that has
// AUTO_INCREMENT.
type StepwiseDDL interface {
	// Lock takes the lock on the layout until Unlock or the end of the connection, and reports
	// whether it got it in time.
	Lock(c shard.Conn, wait time.Duration) (bool, error)
	Unlock(c shard.Conn) error
	// Definition returns a text that changes when the named table's definition does. It is empty if
	// there is no such table.
	Definition(c shard.Conn, table string) (string, error)
	// Defining reports whether another connection is running a schema change in c's database.
	Defining(c shard.Conn) (bool, error)
	// Repeated reports whether the server's error is what a statement gives when it runs twice.
	Repeated(err error) bool

	// Unchecked calls run while c adds foreign keys without looking at the rows.
	Unchecked(c shard.Conn, run func() error) error

	// StartTrial makes the table Table("trial") a copy of t, with or without its rows.
	StartTrial(c shard.Conn, t *schema.Table, rows bool) error
	// ReadTrial is ReadCatalog, with that copy among the tables.
	ReadTrial(c shard.Conn) (*schema.Catalog, error)

	// NextID returns the AUTO_INCREMENT value of a table on one shard.
	NextID(c shard.Conn, t *schema.Table) (int64, error)
	// StartCounter sets the counter of s, and DropCounter removes that of the given number.
	StartCounter(c shard.Conn, s *schema.Sequence, next int64) error
	DropCounter(c shard.Conn, number int32) error
	// Advance reserves n ids, none below floor, and returns the first.
	Advance(c shard.Conn, s *schema.Sequence, floor, n int64) (int64, error)
	// Exhausted returns the database's error for a column that has no id left.
	Exhausted(column string, syntax query.Syntax) error
}

// Enabler is a Dialect whose servers cannot open shardway's tables to all users at once.
type Enabler interface {
	// Enable gives a client's account the rights on them that its reads need, or its writes too, through
	// a connection of shardway's own. It reports whether the account needs no more.
	Enable(client, own shard.Conn, writes bool) (complete bool, err error)
	// WritableSQL is a query that has a row if the client may insert into or update a table that is not shardway's.
	WritableSQL() string
}
