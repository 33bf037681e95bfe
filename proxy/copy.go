package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
)

func errNoStreams() error {
	return sqlerr.Refuse("Send it as a statement of its own.", "rows cannot be streamed here")
}

// copyIn runs COPY FROM STDIN or LOAD DATA LOCAL.
func (f *frame) copyIn(out shard.Sink) (result shard.Result, err error) {
	client, ok := out.(endpoint.Receiver)
	if !ok {
		return result, errNoStreams()
	}
	p, bulk := f.plan, &f.server.dialect.Write.Bulk
	in := &clientData{Sink: out, session: f.Session, client: client, cancels: f.cancels.Load()}
	defer func() { err = cmp.Or(err, in.close()) }()
	if p.Tree.Copy.File > 0 {
		in.request = []byte(f.stmt.Text.Name(p.Tree.Copy.File))
	}
	t := p.Tables[p.Tree.Copy.Table]
	if p.Target == nil {
		if result, err = f.passData(in); t == nil || t.View || !bulk.Lenient || !bulk.Disabled(err) {
			return result, err
		}
	}
	err = f.tx.Atomically(func() (err error) {
		result, err = f.load(t, in)
		return err
	})
	return result, err
}

// passData runs the statement on the first shard, with the client's data as it is.
func (f *frame) passData(in *clientData) (result shard.Result, err error) {
	if names := f.fieldVariables(); len(names) > 0 {
		f.tx.Pin() // the variables then stay with the client
		defer f.captureVariables(append(names, f.plan.Assigns()...))
	}
	r := f.request(0)
	r.Input, in.asked = in, make(chan struct{})
	defer func() { in.asked = nil }()
	if f.server.dialect.Write.AutoIncrement {
		result, err = f.sendWithLastID(0, txn.Write, r, in)
	} else {
		result, err = f.tx.Run(0, txn.Write, r, in)
	}
	return result, cmp.Or(in.failure, err)
}

func (f *frame) fieldVariables() (names []string) {
	for _, field := range f.plan.Tree.Copy.Fields {
		if field.Kind == query.Variable && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

// load splits the client's data, and writes its rows.
func (f *frame) load(t *schema.Table, in *clientData) (result shard.Result, err error) {
	transfer := f.transfer(t)
	splitter, err := f.server.dialect.Split(transfer)
	if err != nil {
		return result, err
	}
	trial, err := f.tryLoad(t, splitter.Trial(), in)
	if err != nil {
		return result, err
	}
	for i, field := range f.plan.Tree.Copy.Fields {
		if field.Kind == query.Column && transfer.Columns[i] == nil {
			return result, sqlerr.Refuse("Use the column's own name.", "table %q has no column %q", t.Label, field.Name)
		}
	}
	format, err := splitter.Start()
	if err != nil {
		return result, err
	}
	options := write.BulkOptions{Table: t, Columns: transfer.Columns, Client: &write.ClientLoad{Plan: f.plan.Plan, Format: format, Sink: in.Sink}}
	rows := lastRow{keep: len(f.fieldVariables()) > 0}
	result, err = f.writer.Bulk(options, func(b *write.Bulk) error {
		if rows.RowTaker = b; in.open() != nil {
			return in.failure
		}
		return splitter.Split(write.NewInput(in), &rows)
	})
	if err = cmp.Or(splitter.Explain(err), in.canceled()); err != nil {
		return result, err
	}
	result.Add(shard.Result{Command: trial.Command, Counted: trial.Counted, Info: trial.Info})
	return result, f.setFieldVariables(format, rows.row)
}

// transfer describes the statement to its dialect.
func (f *frame) transfer(t *schema.Table) *write.Transfer {
	c := f.plan.Tree.Copy
	transfer := &write.Transfer{Stmt: &f.stmt, Copy: c, Table: t, Settings: f.tx.Settings()}
	transfer.Ask = func(sql string) (*shard.Rows, error) {
		rows := &shard.Rows{Codec: f.server.dialect.Codec}
		return rows, f.tx.Peek(f.anyShard(), shard.Text(sql), rows)
	}
	if t == nil {
		return transfer
	}
	for _, field := range c.Fields {
		transfer.Columns = append(transfer.Columns, t.Column(field.Name))
		if field.Kind == query.Variable {
			transfer.Columns[len(transfer.Columns)-1] = nil
		}
	}
	if len(c.Fields) == 0 {
		transfer.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool {
			return c.Invisible || c.Generated && !f.stmt.Text.Syntax.MySQL
		})
	}
	return transfer
}

var errTried = errors.New("the statement was tried")

// tryLoad runs the client's statement without rows, so that the server checks its options, its
// names and the client's privileges before the client is asked for data.
func (f *frame) tryLoad(t *schema.Table, empty []byte, in *clientData) (result shard.Result, err error) {
	names, bulk := f.fieldVariables(), &f.server.dialect.Write.Bulk
	for at := 0; at < len(f.writes.Databases) && len(names) > 0; at++ {
		if err := f.tx.With(at, txn.Lock, func(c shard.Conn) error { c.Taint(names); return nil }); err != nil {
			return result, err
		}
	}
	run := func() (err error) {
		r := *f.request(0)
		r.Input, r.Prepared = bytes.NewReader(empty), false
		result, err = f.tx.Run(0, txn.Write, &r, announcement{to: in})
		f.state.raised = nil // the rows' own statements raise them again
		return err
	}
	if t.Triggers && !bulk.Lenient { // a trigger may fire for the statement
		if err = f.tx.Try(func() error { return cmp.Or(run(), errTried) }); errors.Is(err, errTried) {
			err = nil
		}
	} else if err = run(); bulk.Lenient && bulk.Disabled(err) && len(f.plan.Tree.Copy.Set) == 0 {
		return shard.Result{Info: shard.Info{Kind: shard.LoadedInfo}}, nil
	}
	return result, err
}

// announcement is a sink that keeps how PostgreSQL asks for data.
type announcement struct {
	discard
	to *clientData
}

func (a announcement) Input(request []byte) {
	if a.to.request == nil {
		a.to.request = bytes.Clone(request)
	}
}

// lastRow keeps the last row that it passes on.
type lastRow struct {
	write.RowTaker
	keep bool
	row  []byte
}

func (l *lastRow) AddRow(line int64, row []byte) error {
	if l.keep {
		l.row = append(slices.Grow(l.row[:0], 1), row...)
	}
	return l.RowTaker.AddRow(line, row)
}

// setFieldVariables leaves the variables of a LOAD DATA as its last row did.
func (f *frame) setFieldVariables(format write.Format, row []byte) error {
	if row == nil {
		return nil
	}
	var items []string
	for i, field := range f.plan.Tree.Copy.Fields {
		if field.Kind == query.Variable {
			items = append(items, string(f.stmt.Text.Bytes(field.Span))+" = "+write.ConstantAt(format, row, i))
		}
	}
	_, err := f.tx.Set(shard.Text("SET "+strings.Join(items, ", ")), f.fieldVariables(), nil)
	return err
}

// clientData is the data of a client's statement. The client is asked for it as late as possible.
type clientData struct {
	shard.Sink
	session *Session
	cancels uint32 // the session's count when the statement began
	client  endpoint.Receiver
	request []byte
	// asked, if set, is closed once the client has been asked, for a reader in the background.
	asked   chan struct{}
	data    io.ReadCloser
	failure error
}

// Input implements shard.InputSink.
func (d *clientData) Input(request []byte) {
	if d.request == nil {
		d.request = request
	}
	_ = d.open() // Read reports it
	close(d.asked)
}

func (d *clientData) open() error {
	d.data, d.failure = d.client.Receive(d.request)
	return d.failure
}

func (d *clientData) Read(p []byte) (n int, err error) {
	if d.asked != nil {
		if <-d.asked; d.data == nil {
			return 0, io.EOF // the client cannot send any
		}
	}
	if n, err = d.data.Read(p); err != nil && !errors.Is(err, io.EOF) {
		d.failure = err
	} else if d.asked == nil { // otherwise the shard has been told
		err = cmp.Or(d.canceled(), err)
	}
	return n, err
}

func (d *clientData) canceled() error {
	if d.session.cancels.Load() != d.cancels {
		return sqlerr.Interrupted()
	}
	return nil
}

func (d *clientData) close() error {
	if d.data == nil {
		return nil
	}
	return d.data.Close()
}
