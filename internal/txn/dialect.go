package txn

import (
	"strconv"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Dialect is how one database starts, prepares and finishes a branch.
type Dialect interface {
	Traits() Traits
	// Check returns what keeps a server from taking part in a two-phase commit.
	Check(c shard.Conn) error
	// Risks describes the settings under which a crash of the machine can undo a commit.
	Risks(c shard.Conn) ([]string, error)
	// Install creates the tables that the other methods use. Proxies may run it at the same time.
	Install(c shard.Conn) error

	Branches
	Gate
	Recovery
	Waits
}

// Traits is where the databases' rules differ.
type Traits struct {
	Isolation query.Isolation // the default
	// Blocks gives PostgreSQL's rules for a transaction block: an error fails it and skips the rest
	// of the group, settings roll back with it, and savepoints nest under exact names.
	Blocks bool
	// NamedAtBegin says that a branch can prepare only if it had its name when it began.
	NamedAtBegin bool
	// LazySnapshot says that REPEATABLE READ opens its snapshot at the first plain read.
	LazySnapshot bool
	// PromptHeader says that a connection honours shard.Request.Prompt.
	PromptHeader bool
	// Keeper is nil if the database has no such means.
	Keeper Keeper
	// Detach is how long a prepared branch must be left alone after its connection has gone.
	Detach time.Duration
}

// Branch is one shard's part of a transaction.
type Branch struct {
	// Transaction holds what differs from the connection's settings. With Snapshot, the branch
	// opens its snapshot as it begins, and never prepares.
	query.Transaction
	// Name is unique on the server and needs no quoting. It is empty until the branch may prepare.
	Name string
	// Verdict is the transaction's id, once this branch holds its verdict.
	Verdict string
	// Turn counts the branches that prepare on its shard, from a random start.
	Turn uint32
	// KeepLocks says that beginning must not release the connection's table locks.
	KeepLocks bool
	// Unsettled says that the transaction has changed settings, perhaps its role among them.
	Unsettled bool
}

// Branches adds the steps of a transaction to a script.
type Branches interface {
	Begin(s *Script, b *Branch)
	// Commit and Rollback end a branch that has not prepared. If the server answers Commit with an
	// error, the branch has not committed.
	Commit(s *Script, b *Branch)
	Rollback(s *Script, b *Branch)
	// Validate does the checks that were deferred to the commit.
	Validate(s *Script)
	// Decide inserts the verdict, makes sure that its commit will be durable, and marks the
	// connection for Evict.
	Decide(s *Script, b *Branch)
	// Hold takes the gate as a writer.
	Hold(s *Script, b *Branch)
	Prepare(s *Script, b *Branch)
	// Finish ends a prepared branch on the connection that prepared it.
	Finish(s *Script, b *Branch, commit bool)

	// Assign returns a statement that changes a branch's settings until it ends, or "" if there is
	// nothing to change. Only a dialect with Blocks is asked.
	Assign(from, to *shard.Settings) string
	// Aborted reports whether the server has rolled back the whole of c's branch with err. c may
	// have replies outstanding, or be nil.
	Aborted(c shard.Conn, err error) bool
}

// Gate is the readers' side of the lock that prepared branches hold.
type Gate interface {
	// Enter opens a transaction that holds the gate until Leave, or until it has idled for some
	// seconds. If a writer is in the way it fails at once, or with wait after a second.
	Enter(s *Script, wait bool)
	// Busy reports whether err is such a failure.
	Busy(err error) bool
	Leave(s *Script)
	// Count is a query for one value. Behind the gate, it differs from an earlier one if a
	// multi-shard commit has passed since. With LazySnapshot it counts those that a snapshot sees.
	Count() string
}

// Verdict is what a transaction's decider says of it.
type Verdict string

// The verdicts.
const (
	Committed  Verdict = "committed"
	RolledBack Verdict = "rolled back"
	Undecided  Verdict = "undecided"
	Unknown    Verdict = "unknown" // the decider cannot be asked
)

// Recovery finishes other connections' branches, on connections with shardway's own login.
type Recovery interface {
	// Prepared lists the names of prepared branches, among them others than shardway's.
	Prepared(c shard.Conn) ([]string, error)
	// Probe looks for a verdict without waiting.
	Probe(c shard.Conn, id string) (Verdict, error)
	// Attached reports whether only the connection that prepared a branch can finish it.
	Attached(c shard.Conn, name string) (bool, error)
	// Evict ends the connection that holds a verdict's id or an attached branch's name, if any.
	Evict(c shard.Conn, name string) error
	// Resolve finishes a prepared branch. It is no error if another connection was quicker.
	Resolve(c shard.Conn, name string, commit bool) error
	// Taken returns a bit for each Branch.Turn, modulo 32, at which Hold would wait for another branch.
	Taken(c shard.Conn) (uint32, error)
	// RestorePoint marks the end of the server's log, and returns how to restore up to there.
	RestorePoint(c shard.Conn, name string) (string, error)
	// Verdicts lists up to limit committed verdicts, and Sweep deletes some.
	Verdicts(c shard.Conn, limit int) ([]string, error)
	Sweep(c shard.Conn, ids []string) error
}

// Wait is a connection that waits for another's lock, both by shard.Conn.ID.
type Wait struct{ Waiter, Holder uint64 }

// ParseWaits reads rows of a waiter's and a holder's id, and drops those that name no connection.
func ParseWaits(rows [][][]byte) (waits []Wait) {
	for _, row := range rows {
		waiter, _ := strconv.ParseUint(string(row[0]), 10, 64)
		holder, _ := strconv.ParseUint(string(row[1]), 10, 64)
		if waiter != 0 && holder != 0 {
			waits = append(waits, Wait{waiter, holder})
		}
	}
	return waits
}

// Waits shows who waits for whom.
type Waits interface {
	// Post replaces a proxy's notice on a shard. Neither string needs quoting.
	Post(c shard.Conn, proxy, notice string) error
	// Survey returns the current lock waits, and the notices of the last two seconds.
	Survey(c shard.Conn) ([]Wait, []string, error)
	// Deadlock returns the database's own error for a victim.
	Deadlock() error
}

// Strings runs a query and returns its first column.
func Strings(c shard.Conn, codec shard.Codec, sql string) ([]string, error) {
	rows, err := shard.Query(c, codec, sql)
	if err != nil {
		return nil, err
	}
	column := make([]string, len(rows))
	for i, row := range rows {
		column[i] = string(row[0])
	}
	return column, nil
}
