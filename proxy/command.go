package proxy

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// committingVerbs start the statements, other than DDL, before which MySQL commits.
var committingVerbs = []string{"CHECK", "FLUSH", "RESET", "CACHE", "LOAD", "INSTALL", "UNINSTALL", "BACKUP"}

// command runs a statement that is neither a query nor a write.
func (f *frame) command(out shard.Sink) (shard.Result, error) {
	tree := f.plan.Tree
	switch tree.Kind {
	case query.Set:
		return f.runSet(out)
	case query.Show:
		return f.show(out)
	case query.Use:
		return shard.Result{Command: endpoint.Used + tree.Name}, f.Use(tree.Name)
	case query.SetConstraints:
		if f.tx.Status() != shard.Idle {
			return shard.Result{Command: "SET CONSTRAINTS"}, f.writer.SetConstraints(f.plan.Plan)
		}
	case query.Deallocate:
		return f.dropPrepared()
	case query.Discard:
		return f.discardAll()
	case query.Lock:
		return f.lock(out)
	case query.Unlock:
		return shard.Result{}, f.unlock()
	case query.Kill:
		return shard.Result{}, f.kill()
	case query.Copy:
		return f.copyIn(out)
	case query.Call:
		if f.plan.CallsRoutine() {
			return f.routed(out, (*frame).callOn)
		}
		return f.call(out)
	case query.Other:
		if f.server.dialect.Blocks && (tree.Verb == "LISTEN" || tree.Verb == "UNLISTEN") {
			return f.listen()
		}
		if !f.server.dialect.Blocks && slices.Contains(committingVerbs, tree.Verb) {
			if err := f.commit(); err != nil {
				return shard.Result{}, err
			}
		}
	}
	return f.passThrough(out)
}

func (f *frame) define(out shard.Sink) (shard.Result, error) {
	tree := f.plan.Tree
	if !f.server.dialect.Blocks && !tree.DDL.Temporary {
		if err := f.commit(); err != nil {
			return shard.Result{}, err
		}
	}
	if err := f.writes.AdmitChange(tree.DDL); err != nil {
		return shard.Result{}, err
	}
	defer f.server.grants.forget()
	f.alteredLogins = f.alteredLogins || slices.Contains([]string{"ROLE", "USER", "DATABASE"}, tree.DDL.Object)
	var result shard.Result
	run := func() (err error) {
		result, err = f.view.Define(tree, &f.stmt, f.tx.Status() != shard.Idle, out)
		return err
	}
	if !f.materializesState() {
		err := run()
		return result, err
	}
	f.tx.Pin()
	err := f.followFirst(run)
	return result, err
}

// materializesState reports whether the statement fills a materialized view by a query that may
// leave state on its connection.
func (f *frame) materializesState() bool {
	p, ddl := f.plan, f.plan.Tree.DDL
	return ddl.Object == "MATERIALIZED VIEW" && (ddl.Action == "CREATE" || ddl.Action == "REFRESH") &&
		(p.Pins || slices.ContainsFunc(p.Tree.Calls, p.SetsSetting))
}

// call runs a procedure or a block of code, which may set anything, on the client's own connection.
func (f *frame) call(out shard.Sink) (shard.Result, error) {
	if f.server.dialect.Blocks {
		return f.runRoutine(out)
	}
	text := f.stmt.Text
	ends := f.plan.Catalog.EndsTransaction(string(text.Bytes(text.All())), text.Syntax)
	if ends && f.tx.WroteBeyond(0) {
		return shard.Result{}, sqlerr.Refuse("Commit first, or leave COMMIT and ROLLBACK to the application.",
			"this code may end the transaction on the first shard alone, and the transaction has written on others")
	}
	f.tx.Pin()
	var names []string
	for _, variable := range f.plan.Tree.Variables {
		if variable.Name[1] != '@' {
			names = append(names, variable.Name)
		}
	}
	if len(names) > 0 {
		defer f.captureVariables(names)
	}
	result, err := f.withLastID(out)
	switch {
	case ends && f.tx.Status() == shard.Idle:
		err = cmp.Or(err, f.dropStrayTransaction())
	case ends && f.tx.EndedOn(0):
		err = cmp.Or(err, f.commit()) // the other shards have only locks to give up
	}
	return result, err
}

// dropStrayTransaction rolls back one that code has left open on the first shard, where later
// statements would seem to commit and not do so.
func (f *frame) dropStrayTransaction() error {
	return f.tx.With(0, txn.Lock, func(c shard.Conn) error {
		// An error's reply does not carry the status.
		if err := shard.Exec(c, "DO 0"); err != nil || c.Status() == shard.Idle {
			return err
		}
		return cmp.Or(shard.Exec(c, "ROLLBACK"), error(sqlerr.Refuse("Begin the transaction in the application.",
			"this code left a transaction open on the first shard alone, which was rolled back")))
	})
}

func (f *frame) dropPrepared() (shard.Result, error) {
	name := f.plan.Tree.Name
	found := f.deallocate != nil && f.server.dialect.Blocks && f.deallocate(name)
	if name == "" {
		return shard.Result{Command: "DEALLOCATE ALL"}, nil
	}
	if !found {
		return shard.Result{}, sqlerr.New(unknownStatement, "prepared statement %q does not exist", name)
	}
	return shard.Result{Command: "DEALLOCATE"}, nil
}

func (f *frame) discardAll() (shard.Result, error) {
	if f.tx.Status() != shard.Idle {
		return shard.Result{}, sqlerr.New(sqlerr.InTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	if f.deallocate != nil {
		f.deallocate("")
	}
	return shard.Result{Command: "DISCARD ALL"}, f.Reset()
}
