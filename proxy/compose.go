package proxy

import (
	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// Resume implements write.Composer.
func (f *frame) Resume(r *shard.Request, sink shard.Sink) (shard.Result, error) {
	inner, err := f.nest(r)
	defer inner.free()
	if err != nil {
		return shard.Result{}, err
	}
	inner.writer.Overlocks = false
	return inner.run(sink)
}

// Open implements write.Composer.
func (f *frame) Open(r *shard.Request) (*write.Writer, *router.Plan, func(), error) {
	inner, err := f.nest(r)
	if err != nil {
		inner.free()
		return nil, nil, nil, err
	}
	return &inner.writer, inner.plan.Plan, inner.free, nil
}

// Keep implements write.Composer.
func (f *frame) Keep(width int, empty func(*rewrite.Builder)) (write.Kept, error) {
	return f.server.executor.Keep(func(query exec.Writer) (*shard.Rows, error) {
		at, rows := f.anyShard(), &shard.Rows{Codec: f.server.dialect.Codec}
		b := new(rewrite.Builder).Start(&f.stmt, f.writes.Databases[at])
		query(b)
		return rows, f.tx.With(at, txn.Read, func(c shard.Conn) error {
			if err := c.Send(b.Internal()); err != nil {
				return err
			}
			_, err := shard.Relay(c, rows)
			return err
		})
	}, exec.Relation{Width: width, Empty: empty})
}

// First implements write.Composer.
func (f *frame) First(sink shard.Sink) (shard.Result, error) {
	switch f.plan.Tree.Kind {
	case query.Set:
		return f.runSet(sink)
	case query.Select:
		return f.set(f.plan.Assigns(), sink)
	}
	return f.passThrough(sink)
}

// locksByKey reports whether a query must choose its rows before it locks them, even if its
// shards' results can be merged.
func (f *frame) locksByKey() bool {
	q := f.plan.Tree.Query
	return !f.writer.Overlocks && !q.Locking.Empty() && (!q.Limit.Span.Empty() || f.tx.Settings().SelectLimit)
}

// changedLabels returns the labels of the tables that an UPDATE or DELETE of MySQL's changes.
func (f *frame) changedLabels() (labels []string) {
	if f.plan == nil || f.plan.Tree == nil || f.plan.Tree.Change == nil || f.server.dialect.Blocks {
		return nil
	}
	for _, target := range f.plan.Targets {
		labels = append(labels, target.Label())
	}
	return labels
}

// Warnings implements write.Composer.
func (f *frame) Warnings() []shard.Record { return f.state.raised }

// ForgetWarnings implements write.Composer.
func (f *frame) ForgetWarnings(kept int) { f.state.raised = f.state.raised[:kept] }
