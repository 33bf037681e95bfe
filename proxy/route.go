package proxy

import (
	"errors"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

// query runs a SELECT.
func (f *frame) query(out shard.Sink) (shard.Result, error) {
	p := f.plan
	if p.Configures && !f.following {
		return f.set(f.plainSettings(), out)
	}
	if !p.Sharded() {
		return f.passThrough(out)
	}
	return f.routed(out, (*frame).queryOn)
}

func (f *frame) queryOn(route *router.Route, out shard.Sink) (shard.Result, error) {
	var at int
	switch route.Reach {
	case router.Anywhere:
		at = f.anyShard()
	case router.Single:
		at = route.Shards[0]
	default:
		if f.plan.ReadsClock {
			return f.queryAtOneTime(route, out)
		}
		at = -1
	}
	if err := f.writer.ShareClock(f.plan.Plan, at); err != nil {
		return shard.Result{}, err
	}
	if at < 0 {
		return f.querySeveral(route, out)
	}
	return f.readFrom(at, out)
}

func (f *frame) queryAtOneTime(route *router.Route, out shard.Sink) (result shard.Result, err error) {
	err = f.writer.AtOneTime(f.plan.Plan, func() (err error) {
		result, err = f.querySeveral(route, out)
		return err
	})
	return result, err
}

// querySeveral runs a query that spans shards.
func (f *frame) querySeveral(route *router.Route, out shard.Sink) (shard.Result, error) {
	p := f.plan
	if p.Unfolding != nil {
		return f.runUnfolded(p.Unfolding, out)
	}
	if len(p.Assigns()) > 0 || p.SetsID {
		return f.gatherAndAssign(out)
	}
	if f.tx.Warned != nil && !f.nested {
		return f.warningOnce(route, out)
	}
	return f.execute(route, out)
}

// execute merges a query, or gathers its rows.
func (f *frame) execute(route *router.Route, out shard.Sink) (shard.Result, error) {
	p, s := f.plan, f.selection()
	if route.Reach == router.Union && !f.locksByKey() {
		if result, ran, err := f.shareList(route.Shards, out); ran {
			return result, err
		}
		if result, err := f.server.executor.Merge(s, route.Shards, out); !errors.Is(err, exec.ErrGather) {
			return result, err
		}
	}
	if p.CallsRoutine() {
		return shard.Result{}, p.Misplaced("")
	}
	if p.Locks && !f.writer.Overlocks {
		return f.writer.Compose(p.Plan, out)
	}
	f.stmt.DropPartitionTests()
	return f.server.executor.Gather(s, f.binder.Shards, out)
}

func (f *frame) selection() *exec.Select {
	p := f.plan
	return &exec.Select{
		Tx: f.tx, Catalog: p.Catalog, Stmt: &f.stmt, Tree: p.Tree, Tables: p.Tables, Memo: &p.memo,
		Overlocks: f.writer.Overlocks, Changes: f.changes, Found: &f.state.calculated,
	}
}

// gatherAndAssign runs a MySQL query that spans shards and changes the session. Its rows are brought to
// the first shard, which does all the assigning.
func (f *frame) gatherAndAssign(out shard.Sink) (shard.Result, error) {
	if f.plan.Locks {
		return shard.Result{}, errSetsState()
	}
	gather := func(f *frame, out shard.Sink) (shard.Result, error) {
		return f.execute(&router.Route{Reach: router.Apart}, out)
	}
	return f.assigning(func(f *frame, out shard.Sink) (result shard.Result, err error) {
		if !f.plan.SetsID {
			return gather(f, out)
		}
		err = f.keepingLastID(func() (err error) {
			result, err = gather(f, out)
			return err
		})
		return result, err
	}, out)
}

func errSetsState() error {
	return sqlerr.Refuse("Read the value, and set it in a statement of its own.", "this statement spans shards, and cannot set variables as it goes")
}

// readFrom runs the whole of a query on one shard.
func (f *frame) readFrom(at int, out shard.Sink) (shard.Result, error) {
	if names := f.plan.Assigns(); len(names) > 0 {
		return f.tx.SetOn(at, f.access(), f.request(at), names, out)
	}
	return f.send(at, f.access(), f.request(at), out)
}

func (f *frame) access() txn.Access {
	switch {
	case f.plan.Writes:
		return txn.Write
	case f.plan.Locks:
		return txn.Lock
	}
	return txn.Read
}

// write runs an INSERT, an UPDATE or a DELETE.
func (f *frame) write(out shard.Sink) (result shard.Result, err error) {
	p := f.plan
	if p.Unfolding != nil && p.Unfolding.Write {
		return f.runUnfolded(p.Unfolding, out)
	}
	switch {
	case p.Composite:
		result, err = f.uncached(func() (shard.Result, error) { return f.writer.Compose(p.Plan, out) })
	case p.Target == nil:
		return f.passThrough(out)
	case p.Tree.Kind == query.Insert:
		result, err = f.writer.Insert(p.Plan, out)
	case p.Rekeys || p.Guarded || p.Target.Replicated():
		result, err = f.uncached(func() (shard.Result, error) { return f.writer.Change(p.Plan, nil, out) })
	default:
		result, err = f.routed(out, (*frame).changeOn)
	}
	if p.SetsID && err == nil && result.InsertID != 0 {
		f.state.lastID = result.InsertID
	}
	return result, err
}

func (f *frame) changeOn(route *router.Route, out shard.Sink) (shard.Result, error) {
	names := f.plan.Assigns()
	switch {
	case len(names) == 0 && (route.Reach == router.Apart || route.Reach == router.Union && !f.plan.Tree.Change.Limit.Span.Empty()):
		return f.uncached(func() (shard.Result, error) { return f.writer.Change(f.plan.Plan, route, out) })
	case len(names) == 0:
		return f.writer.Change(f.plan.Plan, route, out)
	case route.Reach == router.Single:
		return f.tx.SetOn(route.Shards[0], txn.Write, f.request(route.Shards[0]), names, out)
	case route.Reach == router.Anywhere:
		return f.tx.SetOn(0, txn.Write, f.request(0), names, out)
	}
	return shard.Result{}, errSetsState()
}

// callOn runs the CALL of a listed procedure on the shard of its partition.
func (f *frame) callOn(route *router.Route, out shard.Sink) (shard.Result, error) {
	if route.Reach != router.Single {
		return shard.Result{}, f.plan.Misplaced("")
	}
	at := route.Shards[0]
	return f.tx.Run(at, txn.Write, f.request(at), out)
}

// uncached runs a write whose rows a query finds. Unlike a write, MariaDB's query keeps the results of
// subqueries, and gives a row that of an earlier one whose strings are equal only by their collation.
func (f *frame) uncached(write func() (shard.Result, error)) (result shard.Result, err error) {
	if !f.plan.Uncached {
		return write()
	}
	err = f.tx.Under(func() error {
		if _, err = f.Run(shard.Text("SET optimizer_switch = 'subquery_cache=off'"), nil); err == nil {
			result, err = write()
		}
		return err
	})
	return result, err
}
