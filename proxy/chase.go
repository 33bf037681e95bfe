package proxy

import (
	"context"
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

const maxChases = 8

var errMoved = sqlerr.New(sqlerr.Retry, "a row moved to another shard while this statement looked for it").WithHint("Run the transaction again.")

// lookups is what a statement has read of the directory.
type lookups struct {
	found, before []write.Found
	// spans says that the statement went to several shards.
	spans bool
	// guessing says that each key is taken to be in its home partition.
	guessing bool
	edits    []rewrite.Edit // from before the route added its own
	held     shard.Held     // until the route is known to have been right
}

type runner func(*frame, *router.Route, shard.Sink) (shard.Result, error)

// routed binds the statement and runs it. A route that rests on the directory is right only if no
// row moved meanwhile. Unless the result shows that, the entries are read again afterwards, and
// the statement follows the rows.
func (f *frame) routed(out shard.Sink, run runner) (shard.Result, error) {
	if result, done, err := f.tryHome(out, run); done {
		return result, err
	}
	route, err := f.bind()
	if err != nil {
		return shard.Result{}, err
	}
	l := &f.lookups
	if !slices.ContainsFunc(l.found, func(found write.Found) bool { return found.Exists }) || f.readsSnapshot() {
		f.narrow(route)
		return run(f, route, out)
	}
	l.edits = append(l.edits[:0], f.stmt.Edits...)
	if len(l.found) == 1 && !route.Blind && route.Reach == router.Single {
		result, err := f.attempt(route, run, out)
		if err != nil || result.Rows > 0 || result.Info.A > 0 {
			return result, l.held.Release(err)
		}
	}
	for range maxChases {
		result, undone, err := f.runChecked(route, run, out)
		if !errors.Is(err, errMoved) || !undone || l.held.Released() {
			return result, l.held.Release(err)
		}
	}
	return shard.Result{}, errMoved
}

// readsSnapshot reports whether entries and rows are read as of one moment.
func (f *frame) readsSnapshot() bool { return f.tx.HasSnapshot() && !f.plan.Writes && !f.plan.Locks }

func (f *frame) bind() (*router.Route, error) {
	f.lookups.found = f.lookups.found[:0]
	route, err := f.binder.Bind(f.plan.Plan)
	if f.lookups.spans = err == nil && route.Reach > router.Single; f.server.meter != nil {
		for _, id := range f.binder.Partitions() {
			f.server.countPartition(id)
		}
	}
	return route, err
}

func (f *frame) narrow(route *router.Route) {
	if route.Reach != router.Apart {
		f.binder.AddPartitions()
	}
}

// attempt runs the statement, and holds the start of its result back.
func (f *frame) attempt(route *router.Route, run runner, out shard.Sink) (shard.Result, error) {
	l := &f.lookups
	f.stmt.Edits = append(f.stmt.Edits[:0], l.edits...)
	f.narrow(route)
	l.held.Start(out)
	return run(f, route, &l.held)
}

// runChecked runs the statement between two readings of its entries, and gives errMoved, with route
// renewed, if they differ. undone says that it then had no effect.
func (f *frame) runChecked(route *router.Route, run runner, out shard.Sink) (result shard.Result, undone bool, err error) {
	l := &f.lookups
	steps := func() error {
		// A move reaches an entry and its row at two moments, unless one shard has both.
		if err := f.settle(func(found write.Found) int { return f.plan.Catalog.Shard(found.Partition) }); err != nil {
			return err
		}
		if result, err = f.attempt(route, run, out); err != nil {
			return err
		}
		if err := f.settle(func(found write.Found) int { return found.Home }); err != nil {
			return err
		}
		l.before = append(l.before[:0], l.found...)
		if _, err := f.bind(); err != nil {
			return err
		}
		if !slices.EqualFunc(l.before, l.found, func(was, is write.Found) bool { return !was.Exists || was.Partition == is.Partition }) {
			return errMoved
		}
		return nil
	}
	if !f.plan.Writes {
		err = steps()
		return result, true, err
	}
	undoes := f.tx.Status() == shard.Idle || !f.server.dialect.Blocks
	err = f.tx.Atomically(steps)
	return result, undoes || result.Rows == 0, err
}

// settle waits for the multi-shard commits under way on one side of each entry that is not on its
// row's shard.
func (f *frame) settle(side func(write.Found) int) error {
	var settled []int
	for _, found := range f.lookups.found {
		at := side(found)
		if !found.Exists || found.Home == f.plan.Catalog.Shard(found.Partition) || slices.Contains(settled, at) {
			continue
		}
		if err := f.server.cluster.Manager.Settle(context.Background(), at); err != nil {
			return err
		}
		settled = append(settled, at)
	}
	return nil
}
