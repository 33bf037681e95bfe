package write

import (
	"cmp"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// everywhere applies one write to every copy of a reference table. The first shard goes first, so
// that its locks put concurrent writers in one order.
func (w *Writer) everywhere(build func(*rewrite.Builder), sink shard.Sink) (shard.Result, error) {
	b := w.on(0)
	build(b)
	first, err := w.Tx.Run(0, txn.Write, b.Request(), sink)
	if err != nil || len(w.Databases) == 1 {
		return first, err
	}
	var parts []txn.Part
	stamps, written := w.stamps(), shard.Rows{Codec: w.Codec}
	for at := 1; at < len(w.Databases); at++ {
		// A plain INSERT waits for an earlier writer's rows by itself; other writes would miss them.
		if w.plan.Tree.Insert == nil {
			if err := w.awaitCommits(at); err != nil {
				return first, err
			}
		}
		b := w.part(at)
		build(b)
		parts = append(parts, txn.Part{Shard: at, Request: b.Request()})
		if stamps && at == 1 {
			parts[0].Request = w.returningKeys(b)
		}
	}
	err = w.Tx.RunAll(txn.Write, parts, func(conns []shard.Conn) error {
		for i, c := range conns {
			var rows shard.Sink
			if stamps && i == 0 {
				rows = &written
			}
			result, err := shard.Relay(c, rows)
			if err != nil {
				return err
			}
			if result.Rows != first.Rows {
				return sqlerr.New(sqlerr.Retry, "reference table %q changed on some shards during this write", w.plan.Target.Label).
					WithHint("Run the transaction again. If that fails too, run `shardway check --rows`.")
			}
		}
		return nil
	})
	if err != nil {
		return first, err
	}
	return first, w.copyStamps(written.Values)
}

func (in *insertion) sendEverywhere(sink shard.Sink) (result shard.Result, err error) {
	if c := in.Conflict; c != nil {
		if err := cmp.Or(in.checkRepeatableSet(c.Set), in.checkRepeatable(c.Where, false)); err != nil {
			return result, err
		}
	}
	err = in.withOneClock(in.allShards(), in.hasClockDefault(), func() (err error) {
		result, err = in.everywhere(func(b *rewrite.Builder) { in.build(b, in.rows) }, sink)
		if in.failedAlone(in.rows, err) {
			result, err = in.everywhere(func(b *rewrite.Builder) { in.asQuery(b, in.rows[0]) }, sink)
		}
		return err
	})
	return result, err
}

// checkRepeatable refuses an expression that cannot be made to give every copy the same value.
func (w *Writer) checkRepeatable(e *query.Expr, defaultVaries bool) error {
	differs := e.Any(func(e *query.Expr) bool {
		return e.Kind == query.Default && defaultVaries || e.Kind == query.Function && w.plan.Catalog.Functions[e.Name].Volatile && w.Binder.Known[e] == nil
	})
	if !differs {
		return nil
	}
	return sqlerr.Refuse("Compute the value first, and pass it as a constant.",
		"this write could give the copies of reference table %q different values", w.plan.Target.Label)
}

// checkRepeatableSet is checkRepeatable for assignments.
func (w *Writer) checkRepeatableSet(set []query.Assignment) error {
	for _, a := range set {
		c := w.plan.Target.Column(a.Column)
		if err := w.checkRepeatable(a.Value, c != nil && c.Varies); err != nil {
			return err
		}
	}
	return nil
}
