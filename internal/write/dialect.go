package write

import (
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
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
