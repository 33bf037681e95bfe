// Package exec answers a SELECT that spans shards, as one database would.
//
// It has three ways, and takes the first that is exact. It streams: each shard runs the client's
// statement, and their rows are joined end to end or merged by sort keys, in bounded memory. It
// finishes: each shard returns partial rows, which go back to one shard as data in a statement that
// sorts or aggregates them. It gathers: tables and subqueries are replaced by their rows as data,
// the smallest first and each narrowed by the keys of those before it, until what is left of the
// statement lies on one shard or can be merged.
//
// It evaluates no expression and makes no temporary table. Names and types of the result come from
// running the client's statement with LIMIT 0, which also lets a server judge it. The caller
// decides which shards hold the rows; a Dialect knows how values compare and travel.
package exec

import (
	"errors"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// ErrGather is Merge's answer, before anything was sent to its sink, when only Gather can answer.
var ErrGather = errors.New("the shards' results cannot be merged")

// ungrouped is PostgreSQL's error for a column that neither is grouped nor depends on a grouped key.
// Data has no keys, so it can meet that error where its table would not.
var ungrouped = sqlerr.Condition{Code: "42803"}

// oneShard is the remedy for what works only on a single shard.
const oneShard = "Restrict the query to one value of the shard key."

// Executor runs queries that span shards. It is safe for concurrent use.
type Executor struct {
	dialect   Dialect
	keys      value.Keys
	codec     shard.Codec
	databases []string
	limit     func() int64
}

// New returns an executor. databases is the quoted name of each shard's database, and limit gives
// the most bytes that one statement may bring together.
func New(dialect Dialect, keys value.Keys, codec shard.Codec, databases []string, limit func() int64) *Executor {
	return &Executor{dialect: dialect, keys: keys, codec: codec, databases: databases, limit: limit}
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
	// Overlocks lets a locking read with a limit lock that many rows on each shard.
	// Gather then locks all the rows that it reads, which is what MySQL does for a write.
	Overlocks bool
	// Changes, if set, is the labels of the tables that the write changes. It only shares the others.
	Changes []string
	// Found gets the number of rows before LIMIT, if the query asks for that.
	Found *uint64
}

// Merge answers a single block, the rows of whose FROM and WHERE are the union of those on the
// given shards.
func (e *Executor) Merge(s *Select, shards []int, out shard.Sink) (shard.Result, error) {
	r, err := e.start(s, shards, out)
	if err != nil {
		return shard.Result{}, err
	}
	return r.result(r.merge())
}

// Merges reports whether Merge would answer a query, without reading its rows.
func (e *Executor) Merges(s *Select, shards []int) (bool, error) {
	r, err := e.start(s, shards, nil)
	if err != nil || r.outline.gather {
		return false, err
	}
	if err = r.fixParamTypes(); err == nil && !r.outline.unordered {
		_, err = r.recallPlan()
	}
	if errors.Is(err, ErrGather) {
		return false, nil
	}
	return err == nil, err
}

// Gather answers any query. shards gives the shards that hold the rows that matter of a mention of
// a sharded table.
func (e *Executor) Gather(s *Select, shards func(*query.Source) []int, out shard.Sink) (shard.Result, error) {
	r, err := e.start(s, []int{0}, out)
	if err != nil {
		return shard.Result{}, err
	}
	if err = r.gather(shards); r.header != nil && sqlerr.Is(err, ungrouped) {
		err = errOverData(err)
	}
	return r.result(err)
}

func (r *run) merge() error {
	o := r.outline
	switch {
	case o.gather:
		return ErrGather
	case !r.top.Locking.Empty() && !r.Overlocks && (!r.top.Limit.Span.Empty() || r.Tx.Settings().SelectLimit):
		return sqlerr.Refuse("Select the keys first, then lock those rows by key.", "a locking read with a row limit cannot span shards")
	case o.unordered && r.top.Limit.Span.Empty() && !r.Tx.Settings().SelectLimit:
		return r.stream(&streamPlan{}, everything)
	}
	if err := r.fixParamTypes(); err != nil {
		return err
	}
	if o.unordered {
		return (&streamPlan{}).execute(r)
	}
	p, err := r.recallPlan()
	if err != nil {
		return err
	}
	return p.execute(r)
}

// recallPlan remembers that there is no plan, too.
func (r *run) recallPlan() (plan, error) {
	type found struct{ plan }
	p, err := recall(r.Memo, r.planKey("plan"), func() (found, error) {
		p, err := r.plan()
		if errors.Is(err, ErrGather) {
			return found{}, nil
		}
		return found{p}, err
	})
	if err == nil && p.plan == nil {
		return nil, ErrGather
	}
	return p.plan, err
}

// plan is a way to answer a block. It holds token positions and no values, and never changes.
type plan interface {
	execute(r *run) error
}

func (r *run) plan() (p plan, err error) {
	if r.Tx.Status() != shard.Active || r.outline.locks {
		return r.planBlock()
	}
	// A server may read rows to plan a query, and so open the transaction's snapshot.
	err = r.Tx.Consistently(r.shards, func() (err error) {
		p, err = r.planBlock()
		return err
	})
	return p, err
}

func (r *run) planBlock() (plan, error) {
	header, err := r.judge()
	if err != nil {
		return nil, err
	}
	list, err := r.selectList(header)
	if err != nil {
		return nil, err
	}
	if r.header != nil && !r.isNested() {
		list.header = r.header
	}
	if r.outline.grouped && (!r.outline.disjoint || !r.top.Block.Distinct.Empty()) {
		return r.planGroups(list)
	}
	return r.planRows(list)
}
