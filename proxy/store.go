package proxy

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// store runs a statement that makes a table of a query's rows: it creates the table empty, and
// then inserts them.
func (f *frame) store(out shard.Sink) (result shard.Result, err error) {
	tree := f.plan.Tree
	if tree.DDL == nil {
		return f.Resume(f.intoAsCreate(), out)
	}
	name := tree.DDL.Tables[0]
	if slices.ContainsFunc(tree.Tables, func(s *query.Source) bool {
		return s.Table.Name == name.Name && s.Table.Span != name.Span && (tree.DDL.Temporary || f.stmt.Text.Is(1, "OR"))
	}) {
		return result, sqlerr.Refuse("Give the new table another name.", "table %q cannot take the place of one that its query reads", name.Name)
	}
	if !f.server.dialect.Blocks {
		return f.storeOrDrop(out)
	}
	err = f.tx.Atomically(func() (err error) {
		existed := f.targetExists()
		if result, err = f.Run(f.own().Between(0, f.dataClause()).SQL(" WITH NO DATA").Request(), out); err != nil || existed {
			return err
		}
		result, err = f.fill(nil, out)
		result.Command = "SELECT"
		return err
	})
	return result, err
}

// own starts a request for Run.
func (f *frame) own() *rewrite.Builder { return f.builder.Start(&f.stmt, f.writes.Database) }

// dataClause returns where PostgreSQL's WITH DATA starts, or else the end of the statement.
func (f *frame) dataClause() int32 {
	end := f.plan.Tree.Span.To
	if f.stmt.Text.Is(end-2, "WITH") {
		return end - 2
	}
	return end
}

// intoAsCreate spells PostgreSQL's SELECT ... INTO as CREATE TABLE ... AS.
func (f *frame) intoAsCreate() *shard.Request {
	tree, text := f.plan.Tree, f.stmt.Text
	into := tree.Query.Into
	at := slices.IndexFunc(tree.Tables, func(s *query.Source) bool { return into.Contains(s.Span) })
	name := tree.Tables[at].Table.Span
	b := f.own().SQL("CREATE").Between(into.From+1, name.From)
	if !text.Is(name.From-1, "TABLE") {
		b.SQL(" TABLE ")
	}
	return b.Copy(name).SQL(" AS").Between(tree.Span.From, into.From).Between(into.To, tree.Span.To).Request()
}

func (f *frame) targetExists() bool {
	ddl := f.plan.Tree.DDL
	if ddl.Temporary {
		return f.view.Temporary(ddl.Tables[0].Name)
	}
	for mention, t := range f.plan.Tables {
		if mention.Table.Span == ddl.Tables[0].Span {
			return !t.Absent
		}
	}
	return false
}

// storeOrDrop is store for MySQL, whose CREATE TABLE cannot be rolled back, and matches columns by name.
func (f *frame) storeOrDrop(out shard.Sink) (result shard.Result, err error) {
	ddl, end := f.plan.Tree.DDL, f.plan.Tree.Span.To
	existed, limit := f.targetExists() && !f.stmt.Text.Is(1, "OR"), ddl.Query.Limit.Span
	if result, err = f.Run(f.own().Between(0, limit.From).SQL(" LIMIT 0").Between(limit.To, end).Request(), out); err != nil || existed {
		return result, err
	}
	d, err := f.Describe(f.builder.Start(&f.stmt, f.writes.Databases[f.anyShard()]).Copy(ddl.Query.Span).Request())
	if err == nil {
		result, err = f.fill(f.server.dialect.Codec.Columns(d.Header), out)
	}
	if err == nil {
		result.InsertID = 0
		return result, nil
	}
	b := f.own().SQL("DROP ")
	if ddl.Temporary {
		b.SQL("TEMPORARY ")
	}
	if _, failed := f.Run(b.SQL("TABLE ").Copy(ddl.Tables[0].Span).Internal(), nil); failed != nil {
		f.server.log.Warn("a table that could not be filled was left empty", "table", ddl.Tables[0].Name, "error", failed)
	}
	return result, err
}

// fill inserts the query's rows into the new table: into the named columns, if there are any.
func (f *frame) fill(columns []shard.Column, out shard.Sink) (shard.Result, error) {
	ddl, text, b := f.plan.Tree.DDL, f.stmt.Text, f.own()
	rows, verb := ddl.Query.Span, "INSERT"
	if with := ddl.Query.With; with != nil && !text.Syntax.MySQL { // only there may it have writes
		rows.From = with.Span.To
		b.Copy(with.Span)
	}
	before := rows.From - 1
	for text.IsAny(before, "(", "AS") {
		before--
	}
	if text.Syntax.MySQL && text.Is(before, "IGNORE") {
		verb = "INSERT IGNORE"
	} else if text.Syntax.MySQL && text.Is(before, "REPLACE") {
		verb = "REPLACE"
	}
	b.SQL(" ", verb, " INTO ").Copy(ddl.Tables[0].Span).SQL(" ")
	for i, c := range columns {
		if i == 0 {
			b.SQL("(")
		}
		if b.Comma(i).SQL(text.Syntax.QuoteName(c.Name)); i == len(columns)-1 {
			b.SQL(") ")
		}
	}
	return f.Resume(b.Copy(rows).Request(), out)
}
