package cluster

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// Define runs a query.Define statement. On MySQL the caller has committed first. inBlock says
// that the client has a transaction open; otherwise Define commits by itself.
func (v *View) Define(tree *query.Statement, stmt *rewrite.Statement, inBlock bool, sink shard.Sink) (shard.Result, error) {
	d := newDefinition(v, tree, stmt, sink)
	if d.is("CREATE") && d.namesOwnDatabase() && !d.text.Is(1, "OR") {
		return d.send(0, new(rewrite.Builder).Start(&d.stmt, d.database(0)).Whole().Request(), sink) // which says that it exists
	}
	if err := d.vet(); err != nil {
		return shard.Result{}, err
	}
	var err error
	switch {
	case d.isTemporary():
		err = d.runTemporary()
	case d.staysOnFirst():
		err = d.runOn(0)
	case v.cluster.atomic != nil:
		err = d.runAtomically(inBlock)
	case d.isInert():
		err = d.runEverywhere()
	default:
		err = d.runStepwise()
	}
	if n := d.keys.copied; n > 0 {
		d.result.Rows, d.result.Info.A = n, n
	}
	return d.result, err
}

// definition is one execution of a schema statement.
type definition struct {
	*query.DDL
	view    *View
	cluster *Cluster
	tree    *query.Statement
	stmt    rewrite.Statement
	text    *query.Text
	path    []string
	catalog *schema.Catalog // as it is before the statement
	keys    keyChanges

	sink   shard.Sink
	result shard.Result // of the first shard
}

func newDefinition(v *View, tree *query.Statement, stmt *rewrite.Statement, sink shard.Sink) *definition {
	d := &definition{
		DDL: tree.DDL, view: v, cluster: v.cluster, tree: tree, stmt: *stmt, text: stmt.Text,
		path: v.tx.Settings().SearchPath, catalog: v.Catalog(), sink: sink,
	}
	d.stmt.Edits = slices.Clone(stmt.Edits)
	if d.namesOwnDatabase() {
		d.stmt.Databases = append(slices.Clone(stmt.Databases), d.Names[0].Span.From)
	} else if at := d.index(d.text.All(), "IN", "DATABASE") + 2; at > 1 && at < d.text.All().To && d.text.Name(at) == v.cluster.file.Load().Database {
		d.stmt.Databases = append(slices.Clone(stmt.Databases), at)
	}
	return d
}

// vet refuses what can be seen to be impossible before anything runs.
func (d *definition) vet() error {
	c := d.cluster
	for i := range int32(len(d.text.Tokens)) {
		if c.store.Owns(d.text, i, d.path) {
			return sqlerr.Refuse("Use another name, and keep shardway's schema out of the search path.",
				"shardway's own objects cannot be named in %s", d.Action)
		}
	}
	switch {
	case c.options.ReadOnly:
		return sqlerr.New(sqlerr.ReadOnly, "cannot execute %s: the shards are open for reading only", d.Action)
	case d.Object == "DATABASE" && (d.is("CREATE", "DROP") || d.is("ALTER") && d.has("RENAME")):
		return sqlerr.Refuse("Run it on the servers themselves.", "%s DATABASE is not supported: shardway serves one database", d.Action)
	case d.Object == "SUBSCRIPTION" && d.is("CREATE"):
		return sqlerr.Refuse("Send the rows through shardway.", "a subscription would give every shard all rows")
	case d.Temporary:
	case d.is("CREATE") && d.Object == "VIEW" && d.cluster.stepwise != nil && d.isListed():
		return sqlerr.Refuse("Give it another name, or take it out of the file.", "%q is listed as a table, but is a view", d.Tables[0].Name)
	case d.is("CREATE") && d.Object == "TABLE" && d.text.Is(1, "OR") && slices.ContainsFunc(d.targets(), exists) && d.isListed():
		return sqlerr.Refuse("Use DROP TABLE, then CREATE TABLE.", "CREATE OR REPLACE cannot replace a listed table")
	case d.isListed() && (d.has("EXCHANGE", "PARTITION") || d.has("CONVERT", "PARTITION") || d.has("CONVERT", "TABLE") ||
		d.has("ATTACH", "PARTITION") && slices.ContainsFunc(d.targets()[1:], isListed) || d.has("IMPORT", "TABLESPACE")):
		return sqlerr.Refuse("Copy the rows with INSERT and DELETE.", "rows cannot be moved into or out of a listed table by ALTER TABLE")
	}
	if err := cmp.Or(d.vetQuery(), d.vetKeyComment(), d.vetUnseen(), d.vetComputed()); err != nil {
		return err
	}
	return d.vetDatabases()
}

// vetQuery refuses to store the result of a query that one shard cannot answer.
func (d *definition) vetQuery() error {
	if !d.storesQuery() {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return sqlerr.Refuse("Use CREATE TABLE, then INSERT ... SELECT.", "CREATE %s ... AS cannot involve "+format, append([]any{d.Object}, args...)...)
	}
	for _, source := range d.tree.Tables {
		t := d.find(source.Table)
		switch {
		case t == nil || d.shadowed(source.Table) || d.Temporary && source.Table.Span == d.Tables[0].Span:
		case d.Object == "TABLE" && d.StoresNothing(d.text):
		case isListed(t) || slices.ContainsFunc(t.Reaches, isListed):
			return refuse("listed tables, as %q does", t.Label)
		case t.UnsafeReads:
			return refuse("%q: %s", t.Label, t.Unsafe)
		}
	}
	for _, call := range d.tree.Calls {
		if why := d.catalog.Functions[call.Name].Unsafe; why != "" {
			return refuse("%s(): %s", call.Name, why)
		}
	}
	return nil
}

// vetDatabases refuses a way around the other shards, or out of the logical database.
func (d *definition) vetDatabases() error {
	names := slices.Clone(d.Tables)
	for _, r := range d.Renames {
		names = append(names, r.To)
	}
	for _, name := range names {
		if !d.isForeign(name) {
			continue
		}
		if slices.ContainsFunc(d.cluster.Pools, func(p *shard.Pool) bool { return p.Database() == name.Schema }) ||
			slices.ContainsFunc(names, func(other query.Name) bool { return !d.isForeign(other) }) {
			return sqlerr.Refuse("Name only tables of database "+d.cluster.file.Load().Database+".",
				"%s cannot involve database %q", d.Action, name.Schema)
		}
	}
	return nil
}

// runEverywhere runs the statement on every shard that it concerns, the first shard first.
func (d *definition) runEverywhere() error {
	shards, err := d.shards()
	for _, at := range shards {
		if err == nil {
			err = d.runOn(at)
		}
	}
	return err
}

// shards returns where the statement runs: on each shard, or on one of each server.
func (d *definition) shards() (shards []int, err error) {
	if d.isServerWide() {
		return d.cluster.onePerServer()
	}
	for at := range d.cluster.Pools {
		shards = append(shards, at)
	}
	return shards, nil
}

// onePerServer returns the first of the shards of each server.
func (c *Cluster) onePerServer() (shards []int, err error) {
	var servers []string
	for at := range c.Pools {
		err := c.with(at, func(conn shard.Conn) error {
			rows, err := c.store.query(conn, "%s", c.store.ServerSQL())
			if err == nil && !slices.Contains(servers, rows[0].Text(0)) {
				shards, servers = append(shards, at), append(servers, rows[0].Text(0))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return shards, nil
}

// runOn runs the statement on one shard, as the client. What is not listed may exist on the first
// shard alone, so the others may lack it.
func (d *definition) runOn(at int) error {
	tx := d.view.tx
	request, err := d.request(at)
	switch {
	case request == nil:
		return err
	case at == 0:
		d.result, err = d.send(0, request, d.sink)
		return err
	case !d.mayBeLacking():
		result, err := d.send(at, request, nil)
		if len(d.Tables) > 0 && isSharded(d.find(d.Tables[0])) { // MySQL counts the rows that it copied
			d.result.Rows += result.Rows
			d.result.Info.A += result.Info.A
			d.result.Info.B += result.Info.B
		}
		return err
	}
	return tx.With(at, txn.Write, func(conn shard.Conn) error {
		group, undo := []*shard.Request{request}, []string(nil)
		if conn.Status() != shard.Idle && d.cluster.atomic != nil {
			const release = "RELEASE shardway_define"
			group = []*shard.Request{shard.Text("SAVEPOINT shardway_define"), request, shard.Text(release)}
			undo = []string{"ROLLBACK TO shardway_define", release}
		}
		if err := conn.Send(group...); err != nil {
			return err
		}
		if err := shard.Drain(conn); !d.cluster.store.Lacks(err) || undo == nil {
			return d.cluster.store.unlessLacking(err)
		}
		return shard.Exec(conn, undo...)
	})
}

// send runs a request of the statement's on one shard, as the client.
func (d *definition) send(at int, r *shard.Request, sink shard.Sink) (result shard.Result, err error) {
	if !d.keys.unchecked || d.cluster.stepwise == nil {
		return d.view.tx.Run(at, txn.Write, r, sink)
	}
	err = d.view.tx.With(at, txn.Write, func(conn shard.Conn) error {
		return d.cluster.stepwise.Unchecked(conn, func() (err error) {
			if err = conn.Send(r); err == nil {
				result, err = shard.Relay(conn, sink)
			}
			return err
		})
	})
	return result, err
}

// request returns the statement for a shard, or nil if that has none of its tables.
func (d *definition) request(at int) (*shard.Request, error) {
	stmt := d.stmt
	if at > 0 {
		stmt.Edits = slices.Clone(stmt.Edits)
		if left, err := d.keepExisting(at, &stmt); !left || err != nil {
			return nil, err
		}
		if d.storesQuery() && d.cluster.atomic != nil {
			stmt.Replace(query.Span{From: d.dataClause(), To: d.text.All().To}, "WITH NO DATA")
		}
	}
	return new(rewrite.Builder).Start(&stmt, d.database(at)).Whole().Request(), nil
}

func (d *definition) database(at int) string {
	return d.text.Syntax.QuoteName(d.cluster.Pools[at].Database())
}

// dataClause returns where the final WITH [NO] DATA is, or would go.
func (d *definition) dataClause() int32 {
	end := d.text.All().To
	switch {
	case d.at(end-2, "WITH", "DATA"):
		return end - 2
	case d.at(end-3, "WITH", "NO", "DATA"):
		return end - 3
	}
	return end
}

// keepExisting takes the unlisted tables that a shard lacks out of a list of tables, and reports
// whether any is left.
func (d *definition) keepExisting(at int, stmt *rewrite.Statement) (left bool, err error) {
	if len(d.Tables) < 2 || d.is("CREATE", "ALTER", "RENAME") {
		return true, nil
	}
	for i, name := range d.Tables {
		keep := true
		if t := d.find(name); t != nil && !isListed(t) {
			err = d.view.tx.With(at, txn.Write, func(conn shard.Conn) (err error) {
				keep, err = d.cluster.store.Exists(conn, t.SQL)
				return err
			})
		}
		switch {
		case err != nil:
			return false, err
		case keep:
			left = true
		case left: // with the comma before it
			stmt.Replace(query.Span{From: d.item(i - 1).To, To: d.item(i).To}, "")
		case i+1 < len(d.Tables):
			stmt.Replace(query.Span{From: d.item(i).From, To: d.item(i + 1).From}, "")
		}
	}
	return left, nil
}

// item returns one entry of a list of tables, with its ONLY, star or columns.
func (d *definition) item(i int) query.Span {
	span := d.Tables[i].Span
	if d.text.Is(span.From-1, "ONLY") {
		span.From--
	}
	if d.text.Is(span.To, "*") {
		span.To++
	}
	if d.text.Is(span.To, "(") {
		span.To = d.skip(span.To)
	}
	return span
}
