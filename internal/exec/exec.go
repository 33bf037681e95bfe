// Package exec answers a SELECT that spans shards, as one database would.
package exec

import (
	"errors"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// ErrGather is Merge's answer, before anything was sent to its sink, when only Gather can answer.
var ErrGather = errors.New("the shards' results cannot be merged")

// Dialect is what one database does its own way.
type Dialect interface{}

// Executor runs queries that span shards. It is safe for concurrent use.
type Executor struct {
	dialect   Dialect
	codec     shard.Codec
	databases []string
	limit     func() int64
}

// New returns an executor. databases is the quoted name of each shard's database, and limit gives
// the most bytes that one statement may bring together.
func New(dialect Dialect, codec shard.Codec, databases []string, limit func() int64) *Executor {
	return &Executor{dialect: dialect, codec: codec, databases: databases, limit: limit}
}

// Select is one execution of a query.
type Select struct {
	Tx      *txn.Session
	Catalog *schema.Catalog
	Stmt    *rewrite.Statement
	Tree    *query.Statement
	// Tables holds every TableSource that the catalog knows.
	Tables map[*query.Source]*schema.Table
	Memo   *Memo
}

// Memo keeps what was worked out for one shape and catalog version. Goroutines may share it, and
// its zero value is ready.
type Memo struct{}

// Merge answers a single block whose rows are the union of those on two or more shards.
func (e *Executor) Merge(s *Select, shards []int, out shard.Sink) (shard.Result, error) {
	return shard.Result{}, ErrGather
}

// Gather answers any query. shards gives the shards that hold the rows of a mention of a sharded table.
func (e *Executor) Gather(s *Select, shards func(*query.Source) []int, out shard.Sink) (shard.Result, error) {
	return shard.Result{}, sqlerr.Refuse("Name one shard key value.", "this query needs the rows of several shards in one place")
}
