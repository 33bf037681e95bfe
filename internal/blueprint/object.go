// Package blueprint gives the shards the schema of a source database.
//
// A Dialect describes a database as a list of objects. Those that the first shard lacks are created
// through a proxy's own path for schema changes, so placement, the directory and kept foreign keys
// are set up as for a client. What was carried, and what could not be, is stored on the first shard.
// A copy may be killed at any point and run again.
package blueprint

import (
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Kind is a kind of object, as messages call it.
type Kind string

// The kinds that are treated in a way of their own. Dialects have more.
const (
	Table      Kind = "table"
	Partition  Kind = "partition"
	Column     Kind = "column"
	PrimaryKey Kind = "primary key"
	ForeignKey Kind = "foreign key"
	Index      Kind = "index" // one that is not unique
	Trigger    Kind = "trigger"
	Rule       Kind = "rule"
	View       Kind = "view"
	Routine    Kind = "routine"
	// Only the first shard has these two.
	Event        Kind = "event"
	LargeObjects Kind = "large objects"
)

// Stage is when an object is created.
type Stage string

// The stages.
const (
	BeforeRows Stage = "before rows"
	AfterRows  Stage = "after rows"
	// AtCutover is for code that would run a second time on the shards while the source is the master.
	AtCutover Stage = "at cut-over"
)

// Object is one part of a schema. Its JSON form is a stored format.
type Object struct {
	Kind Kind `json:"kind"`
	// Name tells it from the others of its kind, in any database.
	Name string `json:"name"`
	// Table is the table or view that it is or belongs to, if any. For a partition it is the root.
	Table schema.Name `json:"table,omitzero"`
	// Short is its own name, unquoted, for a column, a foreign key or a routine.
	Short string `json:"-"`
	Stage Stage  `json:"stage"`
	// Create is empty for an object that shardway cannot create; Why then says so.
	Create []string `json:"create,omitempty"`
	Why    string   `json:"why,omitempty"`
	// Change gives an existing object this definition. If it is empty, Drop and Create do.
	Change []string `json:"-"`
	// Drop is empty for an object that is never dropped.
	Drop []string `json:"drop,omitempty"`
	// Exact says that all servers spell Change alike, so that the first shard's own can be compared.
	Exact bool `json:"-"`
	// Repeat says that Create may run twice, and must, since the first shard may have been the only one to get it.
	Repeat bool `json:"-"`
	// Guards says that the object keeps users from rows of its table. Without it, no object of that
	// table that Opens is created.
	Guards bool `json:"-"`
	Opens  bool `json:"-"`
}

// ID names an object.
type ID struct {
	Kind Kind
	Name string
}

// ID returns what tells o from every other object.
func (o *Object) ID() ID { return ID{o.Kind, o.Name} }

// holdsRows reports whether rows cannot be copied without o.
func (o *Object) holdsRows() bool {
	return o.Kind == Table || o.Kind == Partition || o.Kind == Column || o.Kind == PrimaryKey
}

// Target is what a description must know of the database that it is for.
type Target struct {
	// Database is its logical name.
	Database string
	// PartitionColumns is the partition column of the tables that have one. A table that lacks it gets it.
	PartitionColumns map[schema.Name]string
	// Shard says that it is to take a shard's place, and so needs the grants on shardway's own tables.
	Shard bool
}

// Dialect is how one database's schema is read and spelled.
type Dialect interface {
	// Describe returns the application's objects, in an order in which most can be created. It may
	// change c's settings.
	Describe(c shard.Conn, target Target) ([]*Object, error)
	// DefineSetup returns a statement that readies a session for the objects' SQL, and the settings
	// that it changes.
	DefineSetup() (sql string, names []string)
	// KeyIndex returns an index that finds a row of t by a key, or nil if none can. It is unique if
	// that is asked for and it holds the key whole.
	KeyIndex(t *schema.Table, key schema.RowKey, unique bool) *Object
	// DropSQL is like an object's Drop, but also for those that a copy never drops.
	DropSQL(o *Object) []string
	// DocumentTable returns the columns of a table that holds one document, with the table's options.
	DocumentTable() string
}
