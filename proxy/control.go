package proxy

import (
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/router"
)

func isControl(kind query.Kind) bool { return kind >= query.Begin && kind <= query.SetTransaction }

// control runs a statement that controls the transaction.
func (f *frame) control(out endpoint.Output) (shard.Result, error) {
	tree := f.plan.Tree
	inBlock := f.tx.Status() != shard.Idle && !f.implicit
	switch tree.Kind {
	case query.Begin:
		if tree.Verb == "START" {
			return shard.Result{Command: "START TRANSACTION"}, f.begin(inBlock, out)
		}
		return shard.Result{Command: "BEGIN"}, f.begin(inBlock, out)
	case query.Commit, query.Rollback:
		return f.end(inBlock, out)
	case query.SetTransaction:
		if !inBlock && !f.implicit {
			out.Warn(sqlerr.NoTransaction.Code, "SET TRANSACTION can only be used in transaction blocks")
		}
		if text := f.stmt.Text; tree.Name == "SNAPSHOT" {
			return shard.Result{Command: "SET"}, f.importSnapshot(text.Name(tree.Span.To - 1))
		}
		f.configured = !inBlock && !f.server.dialect.Blocks
		return shard.Result{Command: "SET"}, f.tx.Configure(tree.Transaction)
	}
	result, err := f.savepoint(inBlock)
	if err == nil && f.server.dialect.Blocks {
		f.writes.Savepoint(tree.Kind, tree.Name)
		f.cursors.follow(tree)
	}
	return result, err
}

func (f *frame) begin(inBlock bool, out endpoint.Output) error {
	options := f.plan.Tree.Transaction
	switch {
	case !f.server.dialect.Blocks:
		if err := f.unlock(); err != nil {
			return err
		}
		if err := f.commit(); err != nil {
			return err
		}
	case inBlock:
		out.Warn(sqlerr.InTransaction.Code, "there is already a transaction in progress")
		fallthrough
	case f.implicit:
		f.implicit = false
		return f.tx.Configure(options)
	}
	f.configured = false
	f.tx.Begin(options)
	return nil
}

// end runs COMMIT or ROLLBACK.
func (f *frame) end(inBlock bool, out endpoint.Output) (result shard.Result, err error) {
	tree := f.plan.Tree
	result.Command = "COMMIT"
	if tree.Kind == query.Rollback || f.tx.Status() == shard.Failed {
		result.Command = "ROLLBACK"
	}
	if !inBlock && f.server.dialect.Blocks {
		if tree.Transaction.Chain {
			return result, outsideBlock(result.Command + " AND CHAIN")
		}
		out.Warn(sqlerr.NoTransaction.Code, "there is no transaction in progress")
	}
	options := f.tx.Options()
	if result.Command == "COMMIT" {
		err = f.commitWithChannels()
	} else {
		f.tx.Rollback()
	}
	f.release()
	if err == nil && tree.Transaction.Chain {
		f.tx.Begin(options)
	}
	return result, err
}

func outsideBlock(what string) error {
	return sqlerr.New(sqlerr.NoTransaction, "%s can only be used in transaction blocks", what)
}

func (f *frame) savepoint(inBlock bool) (shard.Result, error) {
	tree, blocks := f.plan.Tree, f.server.dialect.Blocks
	if !blocks {
		f.open(tree, false)
		inBlock = f.tx.Status() != shard.Idle
	}
	command := map[query.Kind]string{query.Savepoint: "SAVEPOINT", query.RollbackTo: "ROLLBACK", query.Release: "RELEASE"}[tree.Kind]
	result := shard.Result{Command: command}
	switch {
	case !inBlock && blocks:
		return result, outsideBlock(command)
	case !inBlock && tree.Kind == query.Savepoint:
		return result, nil
	case !inBlock:
		return result, sqlerr.New(sqlerr.UnknownSavepoint, "SAVEPOINT %s does not exist", tree.Name)
	case tree.Kind == query.Savepoint:
		return result, f.tx.Savepoint(tree.Name)
	case tree.Kind == query.Release:
		return result, f.tx.Release(tree.Name)
	}
	if err := f.tx.RollbackTo(tree.Name); err != nil {
		return result, err
	}
	return result, f.view.RolledBack()
}

// mayDefer returns a function that reports whether a session can have deferred a check to its commit.
func mayDefer(view *cluster.View) func() bool {
	var seen *schema.Catalog
	var deferrable bool
	return func() bool {
		if catalog := view.Catalog(); catalog != seen {
			seen, deferrable = catalog, false
			for _, t := range catalog.Tables {
				deferrable = deferrable || t.Deferred
			}
		}
		return deferrable || view.Private() || view.HasTemporary()
	}
}

// checkPostponed does the checks of foreign keys that have waited for the commit.
func (s *Session) checkPostponed() error {
	if !s.writes.Postponed() {
		return nil
	}
	f := s.bareFrame(&router.Plan{Writes: true})
	defer f.free()
	return f.writer.CheckPostponed()
}
