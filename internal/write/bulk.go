package write

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/router"
)

// BulkOptions says where the fields of rows in bulk go.
type BulkOptions struct {
	Table *schema.Table
	// Columns has one for each field, or nil for a field that goes to a variable.
	Columns []*schema.Column
	// Binary says that the rows come by AddRow, in the dialect's Binary format.
	Binary bool
	// Client is set for the rows of a client's statement.
	Client *ClientLoad
}

// ClientLoad is what a client's COPY or LOAD DATA adds to BulkOptions.
type ClientLoad struct {
	Plan   *router.Plan
	Format Format
	Sink   shard.Sink // takes the notices
}

// Bulk inserts a stream of rows, in batches. One goroutine adds rows to a batch and works out
// their keys and ids, while another places and sends the batch before.
type Bulk struct {
	*Writer
	BulkOptions
	loading, directory loading
	load               query.CopyStmt // the client's statement, or the zero value
	mode               value.Mode
	// shape has the columns that shardway fills or must know, and sources how it gets each.
	shape   insertion
	sources []source
	reach   int // how many fields of a row it looks at

	filling, sent *bulkBatch
	delivered     chan delivery // set while a batch is on its way
	failure       error
	claims        claims // of the last batch, whose memory the next one takes

	result   shard.Result
	chasing  bool // it locks the entries of parents
	firstID  int64
	orphans  []*duty // rows whose parents may come later in the stream
	orphaned int64   // their size
}

// delivery is how the sending of a batch ended.
type delivery struct {
	err   error
	fault any
}

// bulkBatch is some rows, with the cells that the writer needs of them.
type bulkBatch struct {
	rowSet
	insertion
	fields [][]byte  // by cell: nil if the row has none
	groups [][]int32 // the rows of each shard
	text   []byte    // backs the fields that shardway made
	// warnings is those that no shard will raise.
	warnings []*RowError
}

// Bulk inserts the rows that fill adds, all or none. They are placed as those of an INSERT are.
// fill must not use the writer or its transaction, except right after Flush.
func (w *Writer) Bulk(o BulkOptions, fill func(*Bulk) error) (result shard.Result, err error) {
	b, err := w.newBulk(o)
	if err != nil {
		return result, err
	}
	if o.Client == nil {
		b.filling, b.sent = spareBatch(), spareBatch()
		defer func() { spareBatches.Put(b.filling); spareBatches.Put(b.sent) }()
	}
	run := func() error {
		if err := b.start(); err != nil {
			return err
		}
		defer func() { _ = b.wait() }() // another error has come first
		// A bad row before the one at which the input failed is the first error.
		if err := fill(b); err != nil && !isAboutInput(err) {
			return err
		} else if err := cmp.Or(b.Flush(), err); err != nil {
			return err
		}
		return b.finish()
	}
	err = w.Tx.Atomically(func() error {
		if w.Dialect.SetClock == "" || o.Table.Placement == nil {
			return b.withOneClock(nil, false, run)
		}
		return b.withOneClock(w.allShards(), o.Table.Stamps.Clock || slices.ContainsFunc(o.Table.Columns, b.readsClock), run)
	})
	return b.result, err
}

// spareBatches keeps the buffers of a job, which makes many short streams.
var spareBatches = sync.Pool{New: func() any { return new(bulkBatch) }}

func spareBatch() *bulkBatch {
	t := spareBatches.Get().(*bulkBatch)
	t.reset()
	t.groups, t.warnings = nil, nil
	return t
}

func isAboutInput(err error) bool {
	_, ok := errors.AsType[*RowError](err)
	return ok
}

func (w *Writer) newBulk(o BulkOptions) (*Bulk, error) {
	t := o.Table
	if err := refuseUnresolved(t); err != nil {
		return nil, err
	}
	if t.Unsafe != "" && !w.Tx.Settings().NoForeignKey {
		return nil, sqlerr.Refuse("", "%s", t.Unsafe)
	}
	if err := w.checkUnstamped(t, false); err != nil {
		return nil, err
	}
	own := *w
	b := &Bulk{Writer: &own, BulkOptions: o, filling: new(bulkBatch), sent: new(bulkBatch)}
	b.loading = loading{Writer: b.Writer, format: w.Dialect.Bulk.Text, table: t.SQL, verb: "INSERT"}
	if o.Binary {
		b.loading.format = w.Dialect.Bulk.Binary
	}
	if c := o.Client; c != nil {
		b.plan, b.load, b.loading.general = c.Plan, *c.Plan.Tree.Copy, map[string]bool{}
		b.loading.format, b.loading.sink, b.loading.lenient = c.Format, c.Sink, w.Dialect.Bulk.Lenient
	} else {
		b.plan = &router.Plan{Catalog: w.View.Catalog(), Tree: new(query.Statement), Target: t, Guarded: len(t.KeptKeys) > 0}
	}
	if b.loading.lenient {
		b.loading.verb = "INSERT IGNORE"
	}
	if b.load.Replace {
		b.loading.verb = "REPLACE"
	}
	b.mode = b.loading.format.Mode(w.Binder.Mode)
	b.shape = insertion{Writer: b.Writer, table: t, InsertStmt: &query.InsertStmt{
		Replace: b.load.Replace, Ignore: b.loading.lenient && !b.load.Replace || b.load.Where != nil,
	}}
	if b.shape.isStepwise() {
		return nil, sqlerr.Refuse("Use REPLACE statements, or load into another table first.",
			"REPLACE in bulk is not supported for table %q, to which a foreign key refers across shards", t.Label)
	}
	b.shape.addColumns()
	return b, nil
}

// Add adds a row of text values, nil for NULL, which it copies. line is for errors.
func (b *Bulk) Add(line int64, values [][]byte) error {
	b.filling.data = appendValues(b.filling.data, values)
	return b.added(line)
}

// AddWarning implements RowTaker.
func (b *Bulk) AddWarning(line int64, warning error) { b.filling.warn(line, warning) }

func (t *bulkBatch) warn(line int64, warning error) {
	t.warnings = append(t.warnings, &RowError{Line: line, Err: warning})
}

// AddRow is like Add, for a row in the client's Format.
func (b *Bulk) AddRow(line int64, row []byte) error {
	b.filling.data = append(b.filling.data, row...)
	return b.added(line)
}

func (b *Bulk) added(line int64) error {
	if b.filling.end(line); b.filling.full() && !b.keepsTogether() {
		return b.dispatch()
	}
	return nil
}

// keepsTogether reports whether the batch should grow on, because its rows may refer to later ones
// under a key that the shards check at the end of each statement.
func (b *Bulk) keepsTogether() bool {
	const cost = 256 // of a row's cells, roughly
	return !b.Dialect.InOrder && int64(len(b.filling.data)+cost*b.filling.len()) < b.Limit() &&
		slices.ContainsFunc(b.Table.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == b.Table })
}

// Flush returns when the shards have all rows that were added.
func (b *Bulk) Flush() error {
	if err := b.dispatch(); err != nil {
		return err
	}
	return b.wait()
}

// dispatch sends the batch on its way, once the one before has arrived.
func (b *Bulk) dispatch() error {
	next := b.filling
	if b.failure != nil || next.len() == 0 {
		return b.failure
	}
	// If a row is bad, those before it still go, since one of them may be too.
	bad := b.prepare(next)
	if err := b.wait(); err != nil {
		return err
	}
	b.filling, b.sent = b.sent, next
	b.filling.reset()
	delivered := make(chan delivery, 1)
	b.delivered = delivered
	go func() {
		var err error
		defer func() { delivered <- delivery{err, recover()} }()
		err = b.deliver(next)
	}()
	if bad != nil {
		b.failure = cmp.Or(b.wait(), bad)
	}
	return b.failure
}

// wait returns when no batch is on its way, so that the transaction may be used.
func (b *Bulk) wait() error {
	if b.delivered != nil {
		o := <-b.delivered
		if b.delivered, b.failure = nil, o.err; o.fault != nil {
			panic(o.fault)
		}
	}
	return b.failure
}

func (b *Bulk) finish() error {
	if err := b.enforce(b.orphans); err != nil {
		return err
	}
	if b.firstID != 0 {
		b.Host.Generated(b.Table.Identity.Sequence, b.firstID)
	}
	return nil
}
