package write

import (
	"slices"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// Change runs an UPDATE or a DELETE whose plan has a Target. route is nil if that is a reference
// table, or if the plan Rekeys or is Guarded.
func (w *Writer) Change(plan *router.Plan, route *router.Route, sink shard.Sink) (result shard.Result, err error) {
	w.plan, sink = plan, orDiscard(sink)
	if route != nil && route.Reach == router.Apart {
		return w.Compose(plan, sink)
	}
	if route != nil && route.Reach != router.Union {
		at := w.Host.AnyShard()
		if route.Reach == router.Single {
			at = route.Shards[0]
		}
		if err := w.ShareClock(plan, at); err != nil {
			return result, err
		}
		result, err = w.Host.Alone(at, w.on(at).Whole().Request(), lane.Row{}, sink)
	} else {
		result, err = w.changeInSteps(route, sink)
	}
	if err == nil && plan.Tree.Kind == query.Delete {
		w.Cluster.Deleted(plan.Target, result.Rows)
	}
	return result, err
}

func (w *Writer) changeInSteps(route *router.Route, sink shard.Sink) (result shard.Result, err error) {
	t, change := w.plan.Target, w.plan.Tree.Change
	once := &headerOnce{Sink: sink}
	sink = once
	shards, run := w.allShards(), func() (shard.Result, error) { return w.changeRowByRow(sink) }
	switch {
	case t.Replicated() && !w.plan.Guarded && (t.NamingKey() == nil || !isSingleTable(change)):
		run = func() (shard.Result, error) { return w.changeEverywhere(sink) }
	case !t.Replicated() && route == nil:
		shards = nil
	case route == nil:
	case !change.Limit.Span.Empty():
		shards = route.Shards
	default:
		shards, run = route.Shards, func() (shard.Result, error) { return w.changeSeveral(route.Shards, sink) }
	}
	err = w.Tx.Atomically(func() error {
		return w.withOneClock(shards, t.Stamps.Clock || w.plan.Tree.Kind == query.Update && updatesClock(t), func() (err error) {
			if result, err = run(); err == nil {
				err = w.describeReturning(w.plan.Written, change.ReturningSpan, once)
			}
			return err
		})
	})
	return result, err
}

// describeReturning sends the columns of RETURNING if no shard has. MariaDB leaves them out if it
// can tell that a condition is false, as ours is when no rows were found.
func (w *Writer) describeReturning(target *query.Source, returning query.Span, sink *headerOnce) error {
	if sink.sent || returning.Empty() {
		return nil
	}
	at := w.holderOf(w.plan.Target)
	b := w.on(at).SQL("SELECT ").Between(returning.From+1, returning.To).SQL(" FROM ").Copy(target.Span).SQL(" LIMIT 0")
	_, err := w.Tx.Run(at, txn.Write, b.Request(), sink)
	return err
}

func isSingleTable(change *query.Change) bool {
	return change.With == nil && len(change.From) == 1 && change.From[0].Kind == query.TableSource && len(change.Targets) == 0
}

// choosesAtRandom reports whether a volatile call helps to choose the statement's rows.
func (w *Writer) choosesAtRandom() bool {
	change := w.plan.Tree.Change
	return slices.ContainsFunc(w.plan.Tree.Calls, func(call *query.Expr) bool {
		return w.plan.Catalog.Functions[call.Name].Volatile && !change.SetSpan.Contains(call.Span) && !change.ReturningSpan.Contains(call.Span)
	})
}

// changeOn runs the statement, or what build makes of it, on several shards at once.
func (w *Writer) changeOn(shards []int, build func(b *rewrite.Builder, at int), sink shard.Sink) (shard.Result, error) {
	parts := make([]txn.Part, len(shards))
	for i, at := range shards {
		b := w.part(at)
		if build == nil {
			b.Whole()
		} else {
			build(b, at)
		}
		parts[i] = txn.Part{Shard: at, Request: b.Request()}
	}
	return w.writeParts(parts, &headerOnce{Sink: sink})
}

// changeEverywhere runs the statement on each copy of a reference table whose rows it cannot name.
func (w *Writer) changeEverywhere(sink shard.Sink) (shard.Result, error) {
	t, change := w.plan.Target, w.plan.Tree.Change
	if !change.Limit.Span.Empty() {
		return shard.Result{}, sqlerr.Refuse("Give the table a primary key.", "LIMIT could choose different rows in the copies of reference table %q", t.Label)
	}
	for _, call := range w.plan.Tree.Calls {
		if err := w.checkRepeatable(call, false); err != nil {
			return shard.Result{}, err
		}
	}
	if err := w.checkRepeatableSet(change.Set); err != nil {
		return shard.Result{}, err
	}
	return w.everywhere(func(b *rewrite.Builder) { b.Whole() }, sink)
}
