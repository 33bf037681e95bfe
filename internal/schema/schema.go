// Package schema describes the tables of the logical database, and where their rows live.
//
// A dialect reads a Catalog and calls Link. Package layout then sets the placements, and MarkUnsafe
// judges the stored code. From then on the Catalog never changes, so goroutines may share it. The
// package does no I/O, and knows neither plans nor connections.
package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Name is a table's name. MySQL's have no schema.
type Name struct{ Schema, Name string }

// Catalog is one version of the schema and the placement.
type Catalog struct {
	Version int64
	// Shards is the names of the shards, in stored order; everything else uses their index.
	// Shard 0 is the first shard.
	Shards     []string
	Partitions partition.Range
	// Owners is the shard of each partition, from Partitions.Start on.
	Owners []int
	// Tables holds every table and view of the application, and an Absent entry for each table
	// that the configuration lists but the database lacks.
	Tables    map[Name]*Table
	Sequences map[Name]*Sequence
	// Functions holds the built-in and the application's functions, by lower-case name without
	// a schema. Overloads are merged, to the worst.
	Functions map[string]Function
	// Routines is the application's functions and procedures, for MarkUnsafe.
	Routines []Code
	// Implies says that an operator or a type runs code that is not right on every shard.
	Implies bool
	// Database is the MySQL database that was read, by which its views qualify their tables.
	Database string
}

// Shard returns the shard that holds a partition.
func (c *Catalog) Shard(p partition.ID) int { return c.Owners[int(p)-c.Partitions.Start] }

// Sorted returns the tables in the order of their labels, so that messages do not vary.
func (c *Catalog) Sorted() []*Table {
	return slices.SortedFunc(maps.Values(c.Tables), func(a, b *Table) int { return strings.Compare(a.Label, b.Label) })
}

// Table is a table or a view.
type Table struct {
	Name    Name
	ID      int64  // PostgreSQL's OID on the first shard
	Label   string // as the configuration spells it
	SQL     string // quoted, and qualified where the dialect has schemas
	Absent  bool
	View    bool
	Columns []*Column
	// Keys is the primary key, then the unique keys, in the order in which the server checks them.
	Keys        []*Key
	ForeignKeys []*ForeignKey // to its parents
	Referrers   []*ForeignKey // from its children
	// Awaits is the columns of MySQL's foreign keys to tables that do not exist.
	Awaits map[Name][]*Column
	// KeptKeys and KeptReferrers are the foreign keys that shardway enforces. The shards lack them.
	KeptKeys, KeptReferrers []*ForeignKey
	// Guarded is the columns whose changes can matter to a kept key, also by way of the shards' own
	// cascades. GuardsDelete says that a DELETE can.
	Guarded      []*Column
	GuardsDelete bool
	// SeesMoves says that it has a rule, or a trigger on INSERT or DELETE. ReadsOld says that a
	// trigger may look at the row as it was before an UPDATE.
	SeesMoves, ReadsOld bool
	Identity            *Column // the column that Placement or the directory takes for its id
	Triggers            bool    // it has triggers or rules of the application's
	Deferred            bool    // one of its own constraints is deferrable
	Checked             bool    // it may have a CHECK of several columns
	RowSecurity         bool
	Stamps              Stamps
	// Terms is those of its computed keys that have directory entries.
	Terms []*Column
	// Unsafe, if set, is why writes to the table, or for a view any use of it, must be refused:
	// a view, trigger, policy or default that would see only one shard's rows.
	Unsafe string
	// UnsafeReads says that Unsafe holds for reads too: a view, a policy or a partition is the cause.
	UnsafeReads bool
	// ReadPins and WritePins say that its code may leave state on the connection that uses it.
	ReadPins, WritePins bool
	// Notifies says that a write to it may run code that sends notifications.
	Notifies bool
	// UsesSession says that the code that a write runs uses sequences or other state of the connection.
	UsesSession bool
	// Definition is set for a view, other than a materialized one, whose query is understood.
	Definition *Definition
	// Reaches is the tables under a view, at any depth, which a write through it may change.
	Reaches []*Table
	// NonTransactional is set where a rollback would not undo a write: MyISAM, a foreign table.
	NonTransactional bool
	// Inherits is the tables that it is a partition or an inheritance child of.
	Inherits []*Table
	// Code is what the server may run when the table is used, for MarkUnsafe.
	Code []Code

	// Placement is nil for a table that is not listed.
	Placement *Placement
}

// Column is a column of a table.
type Column struct {
	Name     string // as the catalog spells it
	Folded   string // as query.Expr.Name spells it
	SQL      string // quoted
	Index    int    // in Table.Columns
	Number   int    // PostgreSQL's, which counts dropped columns too
	Type     *value.Type
	Nullable bool
	// Default is the default as an SQL expression that is valid in any session, or empty.
	Default string
	// Varies says that the default, or MySQL's ON UPDATE, can differ between two evaluations.
	Varies    bool
	OnUpdate  bool
	Generated bool // computed from other columns
	Invisible bool // not part of * or of an INSERT without a column list
	// Sequence generates the column: serial, identity, AUTO_INCREMENT, or a default of nextval.
	Sequence *Sequence
	Always   bool // GENERATED ALWAYS AS IDENTITY
	// First says that only the first shard can work out the default.
	First bool
	// Term is set if it is no column, but a part of a computed key.
	Term *Term
	// Feeds says that one of the table's Terms reads it. Held gives a value as the column holds it.
	Feeds bool
	Held  value.Template
}

// Sequence is a source of ids.
type Sequence struct {
	Name Name   // for AUTO_INCREMENT, the table's
	SQL  string // quoted and qualified; empty for AUTO_INCREMENT
	// ID is the same for as long as the sequence lives, and new after it is created anew.
	ID        int64
	Increment int64
	Max       int64
	Next      int64 // the AUTO_INCREMENT value of the table that was read
}

// Key is a primary key, a unique constraint or a unique index.
type Key struct {
	Name string
	// Columns leaves out the partition column.
	Columns    []*Column
	Primary    bool
	Deferrable bool
	NullsEqual bool // NULLS NOT DISTINCT
	// Inexact is set for a key over expressions or prefixes, with a predicate or a collation of
	// its own, or an exclusion constraint. Columns then holds only its plain columns.
	Inexact  bool
	Computed *Computed
	// Directory numbers the key's directory entries. It is 0 for a key that includes the columns
	// that decide the partition, which one shard can enforce alone.
	Directory int32
}

// ForeignKey is a foreign key.
type ForeignKey struct {
	Name               string
	Child, Parent      *Table
	Columns, Refers    []*Column // without the partition column
	OnDelete, OnUpdate string    // NO ACTION, RESTRICT, CASCADE, SET NULL, SET DEFAULT
	Deferrable         bool
	Deferred           bool
	MatchFull          bool
	NotValid           bool
	Resets             []*Column // of ON DELETE SET NULL (...); empty for all
	// ChildOff and ParentOff say that DISABLE TRIGGER ALL has turned off one end. A key of the
	// shards has only ChildOff.
	ChildOff, ParentOff bool
	// Aligned says that it also ties the child's partition column to the parent's.
	Aligned bool
}

// Placement is how a listed table's rows are placed.
type Placement struct {
	Strategy partition.Strategy
	Range    partition.Range
	// Key decides the partition of a new row. For the two affinities it refers to ParentKey, column
	// by column. It is empty for reference tables, and may be for parent-child ones.
	Key       []*Column
	Parent    *Table
	ParentKey []*Column
	Children  []*Table // the tables placed by key affinity to this one
	// Foreseen is how a key-affinity table is placed while its parent cannot say. ParentKey is then nil.
	Foreseen *Locator
	// Column is the partition column, or nil.
	Column *Column
	// ReplicationKey is the columns of the replication_key setting, if there is one.
	ReplicationKey []*Column
	// Unresolved, if set, is why no row can be placed yet, with the remedy. The table is empty.
	Unresolved string
}

// Sharded reports whether t's rows are spread over the shards.
func (t *Table) Sharded() bool { return t.Placement != nil && !t.Replicated() }

// Replicated reports whether t is a reference table.
func (t *Table) Replicated() bool {
	return t.Placement != nil && t.Placement.Strategy == partition.Reference
}

// Column returns the column of a folded name, or nil.
func (t *Table) Column(folded string) *Column {
	for _, c := range t.Columns {
		if c.Folded == folded {
			return c
		}
	}
	return nil
}

// Function is what calling a function can do. The zero value is a pure scalar function.
type Function struct {
	Aggregate bool // or a window function
	Rows      bool // it returns a set
	// Clock: it depends on the time of the statement or transaction.
	Clock bool
	// Volatile: it can differ between two calls, or between two servers.
	Volatile bool
	// Session: it reads or changes state of the connection or of the server, such as locks and
	// sequences, so it must run on the first shard.
	Session bool
	// Pins: it leaves state on the connection that cannot be copied to another.
	Pins bool
	// Local: an application's function that uses unlisted tables, so it must run on the first shard.
	Local bool
	// Reads: it uses a table, so its value holds only inside the transaction.
	Reads bool
	// Ends: a MySQL procedure that may commit or roll back its caller's transaction.
	Ends bool
	// Notifies: it may send notifications.
	Notifies bool
	// Unsafe, if set, is why it must be refused: it would see only one shard's rows.
	Unsafe string
	// Within, if set, lifts that for a call in the partition of this table's row whose key its first
	// arguments are. Changes then says that it may write.
	Within  Name
	Changes bool
}
