// Package load loads a delimited file into a table, on all its shards at once and all or nothing.
//
// One goroutine reads and checks rows, while another applies them in bursts, inside one transaction.
// The package reads input and reports on it. Placing and writing rows is package write's.
package load

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/load/delimited"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
	"github.com/shardway/shardway/rewrite"
)

// Op is what a load does with each row.
type Op string

// The operations. The last two have the same result.
const (
	Insert       Op = "insert"
	Update       Op = "update"
	InsertUpdate Op = "insertupdate"
	UpdateInsert Op = "updateinsert"
)

var ops = map[Op]write.Op{Insert: write.InsertRow, Update: write.UpdateRow, InsertUpdate: write.UpsertRow, UpdateInsert: write.UpsertRow}

// Known reports whether o is one of the operations.
func (o Op) Known() bool { _, ok := ops[o]; return ok }

// Options describes a load.
type Options struct {
	Table    string
	Op       Op
	Identity rewrite.Identity
	// DryRun checks and places the rows, and writes nothing.
	DryRun bool

	Input    io.Reader
	Encoding encoding.Encoding // nil for UTF-8
	// Null is the field, without quotes, that stands for NULL. With `""`, any empty field does.
	Null string
	// Decimal is the mark that starts the decimals. With 0 it is a point, and thousands marks are refused.
	Decimal   byte
	DateOrder DateOrder
	// Ignore is the names in the header whose fields are not loaded.
	Ignore []string

	// Rejects, if set, takes the bad rows, and the others are loaded.
	Rejects *Rejects
}

// Summary is what a load did.
type Summary struct {
	write.Counts
	Notes
	// Rows is how many rows were good, and Rejected how many were bad.
	Rows, Rejected int64
	HeaderLine     int64
	// Where is the columns by which updates find their rows.
	Where []*schema.Column
	// Spread is set by a dry run.
	Spread *Spread
}

// Target is the shards that a load writes to. Their cluster's background work must be running.
type Target struct {
	Server  *proxy.Server
	File    *config.Config
	Dialect *write.StagingDialect
}

type loader struct {
	Options
	Summary
	burst   write.Burst
	rows    rows
	staging *write.Staging
	// highest is the highest id that the input has supplied, by column.
	highest map[*schema.Column]int64
}

// Run loads the input. After an error, nothing was written, unless that error says otherwise.
func Run(ctx context.Context, target Target, o Options) (Summary, error) {
	l := &loader{Options: o, staging: write.NewStaging(), highest: map[*schema.Column]int64{}}
	defer l.staging.Close()
	job, err := target.Server.NewJob(ctx, target.Dialect.Load.Setup, target.Dialect.Load.Names)
	if err != nil {
		return l.Summary, err
	}
	defer job.Close()
	if err := l.plan(job.Catalog(), target.File); err != nil {
		return l.Summary, err
	}
	err = job.Write([]*schema.Table{l.burst.Table}, func(w *write.Writer) error { return l.load(ctx, w) })
	return l.Summary, err
}

// plan finds the table, and the columns that find its rows.
func (l *loader) plan(catalog *schema.Catalog, file *config.Config) (err error) {
	t, err := findTable(catalog, l.Table)
	if err != nil {
		return err
	}
	l.burst = write.Burst{Table: t, Duplicates: file.DuplicateRows(t.Label)}
	if l.DryRun {
		l.Spread = &Spread{Shards: catalog.Shards, Rows: make([]int64, len(catalog.Shards))}
	}
	if l.Op != Insert {
		l.burst.Key, err = rewrite.WhereKey(t, l.Identity)
		l.Where = l.burst.Key.Columns
	}
	return err
}

// open reads the header, and decides how each field is read.
func (l *loader) open(w *write.Writer) error {
	t := l.burst.Table
	text, converted, err := decode(l.Input, l.Encoding)
	if err != nil {
		return err
	}
	reader := delimited.NewReader(text)
	header, err := reader.FindHeader(func(name string) bool { return columnNamed(t, name) != nil || l.ignores(name) })
	if err != nil {
		return err
	}
	columns, err := l.mapFields(t, header)
	if err != nil {
		return err
	}
	l.HeaderLine, l.burst.Columns = header.Line, filter(columns, func(c *schema.Column) bool { return c != nil })
	if err := l.checkComplete(t, l.burst.Columns, l.burst.Key); err != nil {
		return err
	}
	n := notation{decimal: l.Decimal, dateOrder: l.DateOrder}
	if n.zone, err = l.serverZone(w); err != nil {
		return err
	}
	l.rows = rows{
		reader: reader, header: header, width: len(l.burst.Columns), op: ops[l.Op], null: []byte(l.Null),
		converted: converted, patient: l.Rejects != nil,
	}
	for i, c := range columns {
		l.rows.fields = append(l.rows.fields, n.fieldFor(t, c, header.Names[i]))
	}
	if l.Rejects != nil && l.Decimal == 0 {
		l.rows.marks = new(marks)
	}
	if l.Rejects != nil {
		l.Rejects.start(header.Raw, converted || l.Encoding != nil)
	}
	return nil
}

func (l *loader) serverZone(w *write.Writer) (*time.Location, error) {
	sql := w.Dialect.Staging.Offsets
	if sql == "" || !slices.ContainsFunc(l.burst.Columns, func(c *schema.Column) bool { return c.Type.Family == value.Instant }) {
		return nil, nil
	}
	reply := shard.Rows{Codec: w.Codec}
	if err := w.Tx.Aside(0, shard.Text(sql), &reply); err != nil {
		return nil, err
	}
	return fixedZone(reply.Values[0]), nil
}

// load is the body of the transaction.
func (l *loader) load(ctx context.Context, w *write.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The input may block, and must not keep a load that was interrupted from ending.
	l.Input = interruptible(ctx, l.Input)
	l.burst.Interrupted = ctx.Err
	if err := l.open(w); err != nil {
		return err
	}
	free, full := make(chan *chunk, 2), make(chan *chunk, 2)
	free <- new(chunk)
	free <- new(chunk)
	defer close(free)
	go func() {
		for c := range free {
			l.rows.fill(c)
			end := c.end
			if full <- c; end != nil {
				return
			}
		}
	}()
	for {
		c := <-full
		if err := l.take(w, c); err != nil {
			return err
		}
		if errors.Is(c.end, io.EOF) {
			return l.passIDs(w)
		} else if c.end != nil {
			return c.end
		}
		free <- c
	}
}

// interruptible returns a reader of input that fails once ctx has ended.
func interruptible(ctx context.Context, input io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{input}, make([]byte, 1<<20))
		_ = w.CloseWithError(err)
	}()
	return r
}

// take applies a chunk, and deals with its bad rows.
func (l *loader) take(w *write.Writer, c *chunk) error {
	burst, rejected := l.burst, 0
	burst.Reject = func(at int, cause *write.RowError) error {
		bad := &BadRow{Line: cause.Line, Column: cause.Column, Cause: explain(cause.Err), raw: c.raws[at]}
		if l.Rejects == nil {
			return bad
		}
		c.bad, c.raws[at] = append(c.bad, bad), nil
		rejected++
		return nil
	}
	var counts write.Counts
	var err error
	if l.DryRun {
		err = l.Spread.add(w, burst, c.changes)
	} else {
		counts, err = w.Burst(l.staging, burst, c.changes)
	}
	if err != nil {
		return err
	}
	if len(c.bad) > 0 && l.Rejects == nil {
		return c.bad[0]
	}
	l.Add(counts)
	l.addNotes(c.notes)
	l.Rows, l.Rejected = l.Rows+int64(len(c.changes)-rejected), l.Rejected+int64(len(c.bad))
	l.noteIDs(c)
	if l.Rejects != nil {
		return l.Rejects.add(c.bad)
	}
	return nil
}

func (l *loader) noteIDs(c *chunk) {
	for at, column := range l.burst.Columns {
		if column.Sequence == nil || l.DryRun {
			continue
		}
		highest := l.highest[column]
		for i, change := range c.changes {
			if id := shard.Record(change.New).Int(at); id > highest && id <= column.Sequence.Max && c.raws[i] != nil {
				highest = id
			}
		}
		l.highest[column] = highest
	}
}

// passIDs makes later generated ids go past those of the input.
func (l *loader) passIDs(w *write.Writer) error {
	for column, id := range l.highest {
		if id == 0 || !l.burst.Table.Counts(column) {
			continue
		}
		if err := w.PassID(column, id); err != nil {
			return err
		}
		if err := w.View.Recall(column.Sequence); err != nil {
			return err
		}
	}
	return nil
}
