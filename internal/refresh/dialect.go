// Package refresh makes databases equal to others that take writes, and compares them.
//
// A Mirror goes from the source to the shards. It reads one snapshot, at a known position of the log, and
// locks no row. An empty table is copied in parallel ranges. A filled one is compared by checksums, and only
// the rows that differ are written. Rows stream, so memory does not grow with a table.
//
// A Flow, in the files of that name, goes from shards to new shards or back to the source.
package refresh

import (
	"context"
	"errors"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// ErrRewritten says that a table was truncated or rewritten, so that a snapshot no longer shows it.
var ErrRewritten = errors.New("it was truncated or rewritten while it was being read")

// Dialect is how one database's rows are read.
type Dialect interface {
	blueprint.Dialect

	// ReadSetup returns a statement after which values are spelled as package change says, and no fence holds.
	ReadSetup() string
	// PassSQL returns the part of that which passes a fence.
	PassSQL() string
	// Snapshot opens one snapshot on connections to the database at a URL, and returns its position
	// and those of the connections that have it: at least one.
	Snapshot(ctx context.Context, url string, conns []shard.Conn) ([]shard.Conn, change.Position, error)
	// BeginSnapshot returns statements that open a snapshot on one connection.
	BeginSnapshot() []string
	// Hold keeps a table as it is until the savepoint is rolled back, or fails with ErrRewritten.
	Hold(c shard.Conn, t *schema.Table) error

	// Active counts the sessions that are at work in a database, without those in a list of ids.
	Active(c shard.Conn, except string) (int64, error)
	// Size estimates a table's rows and bytes.
	Size(c shard.Conn, t *schema.Table) (rows, bytes int64, err error)
	// Analyze gives the planner statistics of a table now, where it may lack them for long.
	Analyze(c shard.Conn, t *schema.Table) error
	// Ranges returns up to n conditions, of which each row meets exactly one.
	Ranges(c shard.Conn, t *schema.Table, n int) ([]string, error)
	// Value returns an expression for a column's exact value.
	Value(c *schema.Column) string
	// Lossy returns a condition for the rows whose Value could not be stored as it was, or "" if there can be none.
	Lossy(c *schema.Column) string
	// Hash returns an expression for a number from 0 to 2^60-1, which is equal on any server where
	// the columns' values are spelled alike.
	Hash(columns []*schema.Column) string
	// Address returns expressions for what DeleteSQL needs to find a row with the given key.
	Address(key []*schema.Column) []string
	// DeleteSQL returns a statement that deletes one row, whose key has the given Hash.
	DeleteSQL(t *schema.Table, key []*schema.Column, hash uint64, address [][]byte) string

	// PassCounters moves the first shard's own sequences and counters past the source's.
	PassCounters(source, first shard.Conn, from, to *schema.Catalog) error
	// Recompute fills a database's materialized views anew.
	Recompute(c shard.Conn) error
}

// BinaryDialect is a Dialect whose results in binary can be loaded as they are, which spares both
// servers the work of text.
type BinaryDialect interface {
	// Portable reports whether a column's binary values mean the same on any server.
	Portable(c *schema.Column) bool
	// BinaryRequest returns a request for rows in binary, and Fields such a row in the writer's Binary format.
	BinaryRequest(sql string) *shard.Request
	Fields(row []byte) []byte
}
