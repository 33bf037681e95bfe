package cluster

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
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
