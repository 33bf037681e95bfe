package exec

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// cancelTimeout bounds the wait for a shard to hear that its rows are no longer wanted.
const cancelTimeout = 5 * time.Second

// run is the state of one execution, as one of its queries sees it.
type run struct {
	*Executor
	*Select
	rules *Rules
	text  *query.Text
	// stmt is Stmt, with the types of its parameters fixed. placed also has the data that takes the
	// place of tables, and is what the shards run.
	stmt, placed *rewrite.Statement
	// variant says which tables those are, and header is then the client's.
	variant []byte
	header  shard.Header

	top     *query.Query
	outline *outline
	// tables is Tables, in which those that data stands for are not sharded.
	tables map[*query.Source]*schema.Table
	// shards is those that are merged. The first of them answers questions and finishes.
	shards []int
	out    *output
	tally  *tally
}

// tally is what all the queries of one execution share.
type tally struct {
	spent
	found uint64 // rows before LIMIT
	// inline is the part of a message that data takes in the statement that is being written, and
	// needed the parked data in it.
	inline float64
	needed []*Parking
	parked map[Parker]*Parking
}

type spent struct {
	bytes    int64 // brought together
	warnings shard.Result
}

func (e *Executor) start(s *Select, shards []int, sink shard.Sink) (*run, error) {
	r := &run{Executor: e, Select: s, stmt: s.Stmt, placed: s.Stmt, text: s.Stmt.Text, top: s.Tree.Query, tables: s.Tables, shards: shards}
	r.rules, r.out, r.tally = e.dialect.Rules(r.text.Syntax), &output{Executor: e, sink: sink}, &tally{}
	if r.outline = s.Memo.outline.Load(); r.outline == nil {
		r.outline = r.newOutline(r.top)
		s.Memo.outline.Store(r.outline)
	}
	if r.outline.refused != "" {
		return nil, sqlerr.Refuse(r.outline.remedy, "%s in a query that spans shards is not supported", r.outline.refused)
	}
	if r.outline.counts() { // it would make a server read all rows even for LIMIT 0
		plain := *s.Stmt
		plain.Edits = slices.Clone(plain.Edits)
		plain.Replace(r.outline.countWord, "")
		r.stmt = &plain
	}
	return r, nil
}

// over returns a run of one of the statement's queries.
func (r *run) over(q *query.Query, tables map[*query.Source]*schema.Table) *run {
	sub := *r
	sub.top, sub.tables = q, tables
	return &sub
}

// isNested reports whether the result goes to the statement around the query, and not to the client.
func (r *run) isNested() bool { return r.top != r.Tree.Query }

// span returns the text of the query.
func (r *run) span() query.Span {
	if r.isNested() {
		return r.top.Span
	}
	return r.text.All()
}

func (r *run) result(err error) (shard.Result, error) {
	if err != nil {
		return shard.Result{}, err
	}
	if r.outline.counts() {
		*r.Found = r.tally.found
	}
	return shard.Result{Command: "SELECT", Counted: true, Rows: r.out.rows, Warnings: r.tally.warnings.Warnings}, nil
}

// build writes a statement for one shard.
func (r *run) build(stmt *rewrite.Statement, shardIndex int, write Writer) *rewrite.Builder {
	b := new(rewrite.Builder).Start(stmt, r.databases[shardIndex])
	r.tally.inline = 0
	write(b)
	return b
}

// runAll sends a request to each shard, and stops those that read leaves running when it fails.
// apart says that the requests differ in more than the name of the database.
func (r *run) runAll(shards []int, apart bool, request func(shardIndex int) *shard.Request, read func([]shard.Conn) error) error {
	parts := make([]txn.Part, len(shards))
	for i, index := range shards {
		if parts[i].Shard = index; i > 0 && len(r.stmt.Databases) == 0 && !apart {
			parts[i].Request = parts[0].Request
		} else {
			parts[i].Request = request(index)
		}
	}
	return r.withParked(shards, func() error {
		return r.Tx.RunAll(r.access(), parts, func(conns []shard.Conn) error {
			err := read(conns)
			if err != nil && !faultsText(err) {
				cancelPending(conns)
			}
			return err
		})
	})
}

func (r *run) access() txn.Access {
	if r.outline.locks {
		return txn.Lock
	}
	return txn.Read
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

// judge runs the query for no rows, and returns its header or its error. If one that is nested
// cannot stand alone, the transaction is left as it was and the error is ErrGather.
func (r *run) judge() (shard.Header, error) {
	b := r.build(r.withGroupsKept(), r.shards[0], func(b *rewrite.Builder) { writeEmpty(b, r.top, r.span()) })
	var sink headerSink
	err := r.probe(b.Request(), &sink, r.isNested() && r.rules.ErrorsAbort)
	if r.isNested() && rejected(err) {
		return nil, ErrGather
	}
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
func (r *run) ask(write Writer) (*shard.Rows, error) { return r.probeRows(write, false) }

func (r *run) probeRows(write Writer, guarded bool) (*shard.Rows, error) {
	rows := &shard.Rows{Codec: r.codec}
	return rows, r.probe(r.build(r.stmt, r.shards[0], write).Internal(), rows, guarded)
}

// askEach has each of some shards work out the items that write appends for it, and passes on its one row.
func (r *run) askEach(shards []int, write func(b *rewrite.Builder, at int), take func(at int, row shard.Record)) error {
	return r.runAll(shards, true, func(at int) *shard.Request {
		return r.build(r.stmt, at, func(b *rewrite.Builder) {
			write(b.SQL("SELECT "), at)
			b.SQL(" LIMIT 1")
		}).Internal()
	}, func(conns []shard.Conn) error {
		for i, conn := range conns {
			rows := shard.Rows{Codec: r.codec}
			if _, err := shard.Relay(conn, &rows); err != nil {
				return err
			}
			take(shards[i], rows.Values[0])
		}
		return nil
	})
}

// inspect describes a relation. If the server rejects it, the transaction is left as it was and
// the error is ErrGather.
func (r *run) inspect(relation Relation) (*Layout, error) {
	layout, err := r.dialect.Inspect(func(write Writer) (*shard.Rows, error) { return r.probeRows(write, r.rules.ErrorsAbort) }, relation)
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
