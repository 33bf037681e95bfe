package proxy

import (
	"context"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// clientSteps is steps for a client, whom a route must tell no more than the statement would.
func (f *frame) clientSteps() ([]Step, error) {
	if err := f.checkRights(); err != nil {
		return nil, err
	}
	f.showsRoute = true
	defer func() { f.showsRoute = false }()
	return f.steps()
}

// checkRights has a shard check the client's privileges for a query or a write, without running it.
func (f *frame) checkRights() error {
	p := f.plan
	if !p.Tree.Kind.IsDML() || p.Refusal != nil || p.Absent != nil || len(p.Listed) == 0 {
		return nil
	}
	if !f.server.dialect.Blocks { // MySQL checks them as it prepares
		return f.Judge(nil)
	}
	at := f.anyShard()
	b := new(rewrite.Builder).Start(&f.stmt, f.writes.Databases[at]).SQL("EXPLAIN ").Copy(p.Tree.Span)
	_, err := f.tx.Run(at, txn.Read, b.Internal(), nil)
	return err
}

// checkSees fails unless the client may read a key in all rows of its table. The directory tells
// which values of it exist.
func (f *frame) checkSees(l schema.Locator) error {
	var columns []string
	for _, c := range l.Key.Columns {
		columns = append(columns, c.SQL)
	}
	at, t := f.anyShard(), l.Table
	if _, err := f.tx.Run(at, txn.Read, shard.Text("SELECT "+strings.Join(columns, ", ")+" FROM "+t.SQL+" LIMIT 0"), nil); err != nil || !t.RowSecurity {
		return err
	}
	b := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT 1 WHERE ")
	b.Fill(f.server.dialect.Write.Unseen.Secured, func() { b.SQL(f.stmt.Text.Syntax.QuoteString(t.SQL)) })
	result, err := f.tx.Run(at, txn.Read, b.Internal(), nil)
	if err == nil && result.Rows > 0 {
		return sqlerr.Refuse("Ask as a user who sees all its rows.", "the route would tell of rows of table %q that row security hides", t.Label)
	}
	return err
}

// enableWrites gives the client the rights on shardway's tables that a write needs, unless it can
// write no table. If that fails, so does the statement that needs them.
func (f *frame) enableWrites() {
	p, c := f.plan, f.server.cluster
	if !p.Writes && !p.Locks && p.Tree.Kind != query.Define {
		return
	}
	writableSQL, needed := c.OnlyReads(f.hello.Login.User)
	if !needed || len(p.Listed) == 0 && !p.CallsRoutine() && !p.Guarded && p.Tree.Kind != query.Define {
		return
	}
	deletable := func(t *schema.Table) bool {
		_, err := f.Describe(shard.Text("DELETE FROM " + t.SQL))
		return err == nil
	}
	if rows, _ := f.lookup().AskOutside(f.anyShard(), writableSQL); len(rows) > 0 || slices.ContainsFunc(p.Listed, deletable) {
		c.EnableWrites(context.Background(), f.hello.Login)
	}
}

// enableCommit gives those rights to a client that has run a routine which writes, and may need none
// on tables for that.
func (f *frame) enableCommit() {
	p, c := f.plan, f.server.cluster
	if !p.Writes || !p.CallsRoutine() {
		return
	}
	if _, needed := c.OnlyReads(f.hello.Login.User); needed && slices.ContainsFunc(p.Tree.Calls, func(call *query.Expr) bool {
		return p.Catalog.Functions[call.Name].Changes
	}) {
		c.EnableWrites(context.Background(), f.hello.Login)
	}
}
