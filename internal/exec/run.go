package exec

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// cancelTimeout bounds the wait for a shard to hear that its rows are no longer wanted.
const cancelTimeout = 5 * time.Second

// run is the state of one execution.
type run struct {
	*Executor
	*Select
	rules   *Rules
	outline *outline
	stmt    *rewrite.Statement // Stmt, with the types of its parameters fixed
	text    *query.Text
	top     *query.Query
	// shards is those that are merged. The first of them answers questions and finishes.
	shards   []int
	out      output
	gathered int64
	warnings shard.Result
}

func (e *Executor) start(s *Select, shards []int, sink shard.Sink) (*run, error) {
	r := &run{Executor: e, Select: s, stmt: s.Stmt, text: s.Stmt.Text, top: s.Tree.Query, shards: shards}
	r.rules = e.dialect.Rules(r.text.Syntax)
	r.out = output{Executor: e, sink: sink}
	if r.outline = s.Memo.outline.Load(); r.outline == nil {
		r.outline = r.newOutline()
		s.Memo.outline.Store(r.outline)
	}
	if r.outline.refused != "" {
		return nil, sqlerr.Refuse(r.outline.remedy, "%s in a query that spans shards is not supported", r.outline.refused)
	}
	return r, nil
}

func (r *run) result(err error) (shard.Result, error) {
	if err != nil {
		return shard.Result{}, err
	}
	return shard.Result{Command: "SELECT", Counted: true, Rows: r.out.rows, Warnings: r.warnings.Warnings}, nil
}

// build writes a statement for one shard.
func (r *run) build(stmt *rewrite.Statement, shardIndex int, write Writer) *rewrite.Builder {
	b := new(rewrite.Builder).Start(stmt, r.databases[shardIndex])
	write(b)
	return b
}

// runAll sends a request to each shard, and stops those that read leaves running when it fails.
func (r *run) runAll(shards []int, request func(shardIndex int) *shard.Request, read func([]shard.Conn) error) error {
	parts := make([]txn.Part, len(shards))
	for i, index := range shards {
		if parts[i].Shard = index; i > 0 && len(r.stmt.Databases) == 0 {
			parts[i].Request = parts[0].Request
		} else {
			parts[i].Request = request(index)
		}
	}
	access := txn.Read
	if r.outline.locks {
		access = txn.Lock
	}
	return r.Tx.RunAll(access, parts, func(conns []shard.Conn) error {
		err := read(conns)
		if err != nil && !faultsText(err) {
			cancelPending(conns)
		}
		return err
	})
}

func cancelPending(conns []shard.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	var group sync.WaitGroup
	for _, c := range conns {
		if c.Pending() > 0 && !c.Broken() {
			group.Go(func() { _ = c.Cancel(ctx) }) // if it fails, the rows are read and dropped
		}
	}
	group.Wait()
}

// judge runs the client's statement for no rows, and returns its header or its error.
func (r *run) judge() (shard.Header, error) {
	b := r.build(r.stmt, r.shards[0], func(b *rewrite.Builder) { writeEmpty(b, r.top, r.text.All()) })
	var sink headerSink
	err := r.probe(b.Request(), &sink, false)
	return sink.header, err
}

// writeEmpty appends a span that holds q, with LIMIT 0 on q and on its operands, which a server
// might run whatever the limit of the whole.
func writeEmpty(b *rewrite.Builder, q *query.Query, span query.Span) {
	at := span.From
	for _, operand := range q.Operands {
		writeEmpty(b.Between(at, operand.Span.From).SQL("("), operand, operand.Span)
		b.SQL(")")
		at = operand.Span.To
	}
	b.Between(at, q.Limit.Span.From).SQL(" LIMIT 0").Between(q.Limit.Span.To, span.To)
}

// ask implements Ask.
func (r *run) ask(write Writer) (*shard.Rows, error) {
	rows := &shard.Rows{Codec: r.codec}
	return rows, r.probe(r.build(r.stmt, r.shards[0], write).Internal(), rows, false)
}

// inspect describes a relation. If the server rejects it, the transaction is left as it was and
// the error is ErrGather.
func (r *run) inspect(relation Relation) (*Layout, error) {
	layout, err := r.dialect.Inspect(func(write Writer) (*shard.Rows, error) {
		rows := &shard.Rows{Codec: r.codec}
		return rows, r.probe(r.build(r.stmt, r.shards[0], write).Internal(), rows, r.rules.ErrorsAbort)
	}, relation)
	if rejected(err) {
		return nil, ErrGather
	}
	return layout, err
}

// probe runs a request that reads no rows of any table, if guarded behind a savepoint.
func (r *run) probe(request *shard.Request, sink shard.Sink, guarded bool) error {
	return r.Tx.With(r.shards[0], txn.Read, func(c shard.Conn) error {
		if guarded = guarded && c.Status() == shard.Active; guarded {
			if err := shard.Exec(c, "SAVEPOINT shardway_probe"); err != nil {
				return err
			}
		}
		if err := c.Send(request); err != nil {
			return err
		}
		_, err := shard.Relay(c, sink)
		if guarded && (err == nil || rejected(err)) {
			if failed := shard.Exec(c, "ROLLBACK TO shardway_probe", "RELEASE shardway_probe"); failed != nil {
				return failed
			}
		}
		return err
	})
}

// rejected reports whether a server found fault with a statement, as opposed to being stopped.
func rejected(err error) bool {
	return shard.IsServerError(err) && !sqlerr.Is(err, sqlerr.Canceled) && !sqlerr.Is(err, sqlerr.LockTimeout) &&
		!sqlerr.Is(err, sqlerr.Deadlock) && !sqlerr.Is(err, sqlerr.Retry) && !errors.Is(err, shard.ErrSkipped)
}

// fixParamTypes gives each parameter the type that it has in the client's statement, since from a
// part of that statement the server might infer another.
func (r *run) fixParamTypes() error {
	if r.rules.SharedTypes == 0 || !slices.ContainsFunc(r.stmt.Params, func(p shard.Param) bool { return p.Type == 0 }) {
		return nil
	}
	types, err := recall(r, r.key("params"), r.describeParams)
	if err != nil {
		return err
	}
	stmt := *r.stmt
	stmt.Params = slices.Clone(stmt.Params)
	for i, t := range types {
		if stmt.Params[i].Type == 0 && t < r.rules.SharedTypes {
			stmt.Params[i].Type = t
		}
	}
	r.stmt = &stmt
	return nil
}

func (r *run) describeParams() ([]uint32, error) {
	// A Builder may renumber parameters, so each carries its position as its value.
	marked := *r.stmt
	marked.Params = slices.Clone(marked.Params)
	for i := range marked.Params {
		marked.Params[i].Data = []byte(strconv.Itoa(i))
	}
	request := r.build(&marked, r.shards[0], func(b *rewrite.Builder) { b.Whole() }).Request()
	given := make([]uint32, len(request.Params))
	for i, p := range request.Params {
		given[i] = p.Type
	}
	types := make([]uint32, len(marked.Params))
	return types, r.Tx.With(r.shards[0], txn.Read, func(c shard.Conn) error {
		description, err := c.Describe(request.SQL, given)
		if err != nil {
			return err
		}
		for i, t := range description.Params[:min(len(given), len(description.Params))] {
			position, _ := strconv.Atoi(string(request.Params[i].Data))
			types[position] = t
		}
		return nil
	})
}
