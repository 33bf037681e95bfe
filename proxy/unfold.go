package proxy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// runUnfolded runs the statement on the tables of an Unfolding.
func (f *frame) runUnfolded(u *router.Unfolding, out shard.Sink) (result shard.Result, err error) {
	err = f.unfolded(u, func(inner *frame) (err error) {
		result, err = inner.run(out)
		return err
	})
	return result, err
}

// runClocked runs a PostgreSQL statement with the definitions of its views that read the time, which
// can then be frozen, if its shards would not all read the transaction's. It reports false if it is
// to run as it is.
func (f *frame) runClocked(out shard.Sink) (result shard.Result, ran bool, err error) {
	if !f.server.dialect.Blocks {
		return result, false, nil
	}
	if mixes, err := f.mixesClocks(); !mixes || err != nil {
		return result, err != nil, err
	}
	result, err = f.runUnfolded(f.plan.Clocked, out)
	return result, true, err
}

// mixesClocks reports whether the statement could tell that its shards read different times.
func (f *frame) mixesClocks() (bool, error) {
	p, at := f.plan, f.anyShard()
	if p.First {
		at = 0
	}
	if p.Tree.Kind != query.Select || p.Composite {
		return true, nil
	}
	if p.Sharded() {
		route, err := f.bind()
		switch {
		case err != nil:
			return false, err
		case route.Reach == router.Single:
			at = route.Shards[0]
		case route.Reach != router.Anywhere:
			at = -1
		}
	}
	return at < 0 || f.writer.HasOtherClock(at), nil
}

// unfolded calls use with a frame for the statement as u edits it.
func (f *frame) unfolded(u *router.Unfolding, use func(*frame) error) error {
	if len(u.Views) > 0 {
		if err := f.admit(); err != nil {
			return err
		}
	}
	if u.Refusal != nil {
		return u.Refusal
	}
	for _, view := range u.Views {
		if err := f.vetUnfolding(view); err != nil {
			return err
		}
	}
	stmt := f.stmt
	stmt.Edits, stmt.Databases = slices.Clone(stmt.Edits), nil
	stmt.DropPartitionTests()
	for _, edit := range u.Edits {
		stmt.Replace(edit.Span, edit.SQL)
	}
	if stmt.Text.Syntax.MySQL {
		keepTitles(&stmt, f.plan.Tree, u)
	}
	inner := f.frame()
	defer inner.free()
	f.first = false
	r := new(rewrite.Builder).Start(&stmt, "").Copy(f.plan.Tree.Span).Request()
	text, err := query.Lex(string(r.SQL), stmt.Text.Syntax)
	if err != nil {
		return err
	}
	inner.start(text, r)
	inner.nested = true // LOCK TABLES of a view covers its tables
	if err = inner.hold(nil); err == nil {
		inner.nested, inner.writer.Overlocks = f.nested, f.writer.Overlocks
		err = use(inner)
	}
	if e, ok := err.(*sqlerr.Error); ok && deniesAccess(e) && len(u.Views) > 0 {
		return sqlerr.Refuse("Grant the user the same right on the view's tables.",
			"this use of view %q must work on its tables, across shards, which the user may not do", u.Views[0].Label)
	}
	return err
}

// keepTitles gives the items that are about to lose their text that text as an alias.
func keepTitles(stmt *rewrite.Statement, tree *query.Statement, u *router.Unfolding) {
	for _, item := range router.Titled(tree) {
		if slices.ContainsFunc(u.Edits, func(e rewrite.Edit) bool { return !e.Span.Empty() && item.Span.Contains(e.Span) }) {
			stmt.KeepTitle(item.Span)
		}
	}
}

func deniesAccess(e *sqlerr.Error) bool {
	return strings.HasPrefix(e.Fields['R'], "aclcheck_error") || e.Number == 1142 || e.Number == 1143
}

// admit has a shard check the statement as the client wrote it, and the client's right to run it.
func (f *frame) admit() error {
	at := 0
	if !f.plan.First {
		at = f.anyShard()
	}
	plain := rewrite.Statement{Text: f.stmt.Text, Databases: f.stmt.Databases, Params: f.stmt.Params}
	b := new(rewrite.Builder).Start(&plain, f.writes.Databases[at])
	if !f.server.dialect.Blocks { // MySQL checks rights as it prepares, and PostgreSQL as it starts to run
		_, err := f.describeOn(at, b.Copy(f.plan.Tree.Span).Request().SQL, nil)
		return err
	}
	f.first = false
	return f.tx.With(at, txn.Read, func(c shard.Conn) error {
		return c.Send(b.SQL("EXPLAIN ").Copy(f.plan.Tree.Span).Internal())
	})
}

// vetUnfolding refuses a view whose definition would mean something else in the client's statement.
func (f *frame) vetUnfolding(view *schema.Table) error {
	d, catalog := view.Definition, f.plan.Catalog
	refuse := func(remedy, why string) error {
		return sqlerr.Refuse(remedy, "this use of view %q must work on its tables, across shards, %s", view.Label, why)
	}
	if !f.binder.Mode.UTF8 && slices.ContainsFunc(d.Text.SQL, func(c byte) bool { return c >= utf8.RuneSelf }) {
		return refuse("Connect with UTF-8.", "and its names need another client encoding")
	}
	mysql, secured := d.Text.Syntax.MySQL, false
	for _, mention := range d.Tree.Tables {
		if mysql && f.view.Temporary(mention.Table.Name) {
			return refuse("Give the temporary table another name.", "and a temporary table hides one of them")
		}
		t := catalog.Under(mention)
		secured = secured || t != nil && t.RowSecurity
	}
	if d.Invoker || !secured && (!mysql || !slices.ContainsFunc(d.Calls, f.tellsUser)) {
		return nil
	}
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	sql := "SELECT CONCAT(CURRENT_USER = " + f.stmt.Text.Syntax.QuoteString(d.Owner) + ")"
	if err := f.tx.Aside(f.anyShard(), shard.Text(sql), &rows); err != nil || len(rows.Values) > 0 && shard.Record(rows.Values[0]).Bool(0) {
		return err
	}
	return refuse("Give the view the rights of its invoker, or use it as its owner.", "where its owner would see other rows than this user")
}

// tellsUser reports whether a MySQL function's result can depend on whose rights it runs with.
func (f *frame) tellsUser(name string) bool {
	return name == "current_user" || name == "current_role" || f.plan.Catalog.HasRoutine(name)
}
