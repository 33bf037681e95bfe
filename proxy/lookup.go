package proxy

import (
	"context"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// Facade makes the first shard's catalog describe the logical database: under its name, without
// shardway's own objects, with the foreign keys that shardway keeps and with all shards' sizes.
type Facade interface {
	// Edit edits a statement that may read the catalog. It must be quick to leave any other alone.
	Edit(Lookup) error
}

// ShowFacade is the Facade of a database whose SHOW statements read the catalog.
type ShowFacade interface {
	// Show edits the statement, and returns what edits its rows, or nil.
	Show(Lookup) (RowEditor, error)
}

// RowEditor replaces values of a row, and reports whether the client is to get it.
type RowEditor func(columns []shard.Column, values [][]byte) bool

// Lookup is a client's statement, as a Facade sees it.
type Lookup struct {
	*router.Plan
	Stmt     *rewrite.Statement
	Database string // the logical name
	frame    *frame
}

func (f *frame) lookup() Lookup { return Lookup{f.plan.Plan, &f.stmt, f.server.Database(), f} }

// showOneDatabase lets the facade edit a statement that needs the first shard.
func (f *frame) showOneDatabase() error {
	if kind := f.plan.Tree.Kind; !f.plan.First || kind != query.Set && !kind.IsDML() {
		return nil
	}
	return f.server.dialect.Facade.Edit(f.lookup())
}

// Reads reports whether the statement reads, and does not write, a table that is not the application's.
func (l Lookup) Reads(mention *query.Source) bool {
	tree := l.Tree
	written := mention == insertTarget(tree.Insert) || tree.Change != nil && mention == tree.Change.From[0]
	return l.Tables[mention] == nil && !written && len(mention.Columns) == 0 &&
		(mention.Table.Schema != "" || !l.frame.view.Temporary(mention.Table.Name))
}

// Names reports whether the statement has one of the names, in any case.
func (l Lookup) Names(names ...string) bool {
	text := l.Stmt.Text
	for i := range text.All().To {
		if !text.IsLabel(i) {
			continue
		}
		if name := text.Name(i); slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) }) {
			return true
		}
	}
	return false
}

// MayRead reports whether the statement names one of the columns, or selects all of some table.
func (l Lookup) MayRead(columns ...string) bool {
	text := l.Stmt.Text
	for i := range text.All().To {
		if text.Is(i, "*") && text.IsAny(i+1, "FROM", ",") {
			return true
		}
	}
	return l.Names(columns...)
}

// Replace makes the statement read a FROM item in place of a table.
func (l Lookup) Replace(mention *query.Source, item string) {
	if span := mention.Span; l.Stmt.Text.Is(span.From-1, "TABLE") {
		l.Stmt.Replace(query.Span{From: span.From - 1, To: span.To}, "SELECT * FROM "+item)
	} else {
		l.Stmt.Replace(span, item)
	}
}

// Substitute makes the statement read a query in place of a table of a schema.
func (l Lookup) Substitute(mention *query.Source, schemaName, sql string) {
	text := l.Stmt.Text
	l.Replace(mention, "("+sql+") AS "+text.Syntax.QuoteName(mention.Label()))
	for i := range text.All().To { // a query has no schema to qualify its columns with
		if text.Is(i+1, ".") && text.Is(i+3, ".") && strings.EqualFold(text.Name(i), schemaName) && strings.EqualFold(text.Name(i+2), mention.Table.Name) {
			l.Stmt.Replace(query.Span{From: i, To: i + 2}, "")
		}
	}
}

// Arguments returns those of a call, with any brackets around them.
func (l Lookup) Arguments(call *query.Expr) []query.Span {
	open := call.Span.From
	for open < call.Span.To && !l.Stmt.Text.Is(open, "(") {
		open++
	}
	arguments, _ := list(l.Stmt.Text, open+1)
	return arguments
}

// Columns returns the names of the columns of a table, which is quoted.
func (l Lookup) Columns(table string) (names []string, err error) {
	d, err := l.frame.describeOn(0, []byte("SELECT * FROM "+table), nil)
	if err != nil {
		return nil, err
	}
	for _, c := range l.frame.server.dialect.Codec.Columns(d.Header) {
		names = append(names, c.Name)
	}
	return names, nil
}

// Ask runs a query of the catalog as the client, in its transaction.
func (l Lookup) Ask(at int, sql string) (rows [][][]byte, err error) {
	f := l.frame
	err = f.tx.With(at, txn.Read, func(c shard.Conn) (err error) {
		rows, err = shard.Query(c, f.server.dialect.Codec, sql)
		return err
	})
	return rows, err
}

// AskAside runs a query with shardway's own login and settings.
func (l Lookup) AskAside(at int, sql string) (rows [][][]byte, err error) {
	s := l.frame.server
	err = cluster.Borrow(context.Background(), s.cluster.Pools[at], func(c shard.Conn) (err error) {
		rows, err = shard.Query(c, s.dialect.Codec, sql)
		return err
	})
	return rows, err
}

// ReturnIDs gives back the ids that this proxy has in hand for a sequence, or with nil for all, so
// that the first shard knows the next one.
func (l Lookup) ReturnIDs(s *schema.Sequence) error { return l.frame.view.Discard(s) }

// SearchPath returns the session's.
func (l Lookup) SearchPath() []string { return l.frame.tx.Settings().SearchPath }

// FirstDatabase returns the first shard's own name for its database.
func (l Lookup) FirstDatabase() string { return l.frame.server.cluster.Pools[0].Database() }

// editedRows is a sink that passes rows through a RowEditor.
type editedRows struct {
	shard.Sink
	edit    RowEditor
	codec   shard.Codec
	columns []shard.Column
	dropped uint64
}

func (e *editedRows) Header(h shard.Header) error {
	e.columns = e.codec.Columns(h)
	return e.Sink.Header(h)
}

func (e *editedRows) Row(row []byte) error {
	values, err := e.codec.Split(nil, e.columns, row)
	if err != nil {
		return err
	}
	if !e.edit(e.columns, values) {
		e.dropped++
		return nil
	}
	return e.Sink.Row(e.codec.Join(nil, e.columns, values))
}

// showCatalog runs a SHOW that the first shard answers.
func (f *frame) showCatalog(facade ShowFacade, out shard.Sink) (shard.Result, error) {
	edit, err := facade.Show(f.lookup())
	if err != nil {
		return shard.Result{}, err
	}
	if edit == nil {
		return f.aside(0, out)
	}
	rows := &editedRows{Sink: out, edit: edit, codec: f.server.dialect.Codec}
	result, err := f.aside(0, rows)
	result.Rows -= rows.dropped
	return result, err
}
