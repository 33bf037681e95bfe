package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
)

// A range is one transaction on the shards.
const (
	smallestRange = 4 << 20
	largestRange  = 128 << 20
)

// task is the copy of one table from one snapshot.
type task struct {
	*table
	estimate int64 // of its rows
	bytes    int64
	ended    chan struct{}

	rows, written, deleted atomic.Int64
	rewritten, contended   atomic.Bool
	alone                  sync.Mutex // for its ranges, once it is contended
}

// copying is the copy of some tables from one snapshot.
type copying struct {
	*Mirror
	turn     *replicate.Turn
	tasks    map[schema.Name]*task
	idle     chan *worker
	running  sync.WaitGroup // the ranges
	progress Progress
	throttle *throttle
}

// worker reads the snapshot on one connection, and writes in one session.
type worker struct {
	*copying
	own     *connections
	source  shard.Conn
	shards  []shard.Conn // to read filled tables, once there is one
	job     *proxy.Job
	staging *write.Staging
}

type noProgress struct{}

func (noProgress) Add(int64) {}
func (noProgress) End()      {}

// copyRows copies tables from one snapshot, and returns its position.
func (m *Mirror) copyRows(ctx context.Context, turn *replicate.Turn, tasks []*task) (at change.Position, err error) {
	group, ctx := errgroup.WithContext(ctx)
	own := m.connections(ctx)
	defer own.close()
	conns, at, err := own.snapshot(m.Parallel)
	if err != nil {
		return 0, err
	}
	c := &copying{Mirror: m, turn: turn, tasks: map[schema.Name]*task{}, idle: make(chan *worker, len(conns)), progress: noProgress{}}
	if c.throttle, err = own.gaugeSource(); err != nil {
		return 0, err
	}
	for _, conn := range conns {
		replica := m.SQL.Write.Staging.Replica
		job, err := m.Server.NewJob(ctx, replica.Setup, replica.Names)
		if err != nil {
			return 0, err
		}
		w := &worker{copying: c, own: m.connections(ctx), source: conn, job: job, staging: write.NewStaging()}
		defer w.own.close()
		defer w.staging.Close()
		defer job.Close()
		c.idle <- w
	}
	var total int64
	for _, t := range tasks {
		if t.estimate, t.bytes, err = m.Dialect.Size(conns[0], t.Table); err != nil {
			return 0, fmt.Errorf("table %q: %w", t.Label, err)
		}
		c.tasks[t.Name], total = t, total+t.estimate
	}
	if m.Progress != nil {
		c.progress = m.Progress(total)
	}
	for _, t := range tasks {
		group.Go(func() error {
			err := c.copyTable(ctx, t)
			if errors.Is(err, ErrRewritten) {
				t.rewritten.Store(true)
			} else if err != nil {
				return c.explain(t, err)
			}
			close(t.ended)
			return nil
		})
	}
	err = group.Wait()
	c.running.Wait()
	c.progress.End()
	return at, err
}

func (c *copying) explain(t *task, err error) error {
	if sqlerr.Is(err, sqlerr.Duplicate) && t.Placement != nil && len(c.turn.Table(t.Name).Keys) == 0 {
		return fmt.Errorf("copying table %q: %w. It has no key: set `duplicate_rows: true` for it, or a `replication_key` that tells its rows apart", t.Label, err)
	}
	return fmt.Errorf("copying table %q: %w", t.Label, err)
}

// with lends f a worker.
func (c *copying) with(ctx context.Context, f func(*worker) error) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case w := <-c.idle:
		err := f(w)
		if err == nil || errors.Is(err, ErrRewritten) { // after any other error the whole copy ends
			c.idle <- w
		}
		return err
	}
}

// copyTable waits for the table's parent, with whose rows its own are placed.
func (c *copying) copyTable(ctx context.Context, t *task) error {
	if p := t.Placement; p != nil && p.Parent != nil && c.tasks[p.Parent.Name] != nil {
		select {
		case <-c.tasks[p.Parent.Name].ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	var conditions []string
	err := c.with(ctx, func(w *worker) (err error) {
		conditions, err = w.start(t)
		return err
	})
	if err != nil {
		return err
	}
	return c.copyRanges(ctx, t, conditions)
}

// copyRanges returns at the first failure, since the other ranges may wait for workers that are gone.
func (c *copying) copyRanges(ctx context.Context, t *task, conditions []string) error {
	outcomes := make(chan error, len(conditions))
	for _, condition := range conditions {
		c.running.Go(func() { outcomes <- c.with(ctx, func(w *worker) error { return w.copyRange(t, condition) }) })
	}
	var rewritten error
	for range conditions {
		if err := <-outcomes; errors.Is(err, ErrRewritten) {
			rewritten = err
		} else if err != nil {
			return err
		}
	}
	return rewritten
}

// start repairs a table that has rows on the shards, or returns the ranges in which to copy it.
func (w *worker) start(t *task) (conditions []string, err error) {
	if err := w.checkCopyable(t.table, w.source); err != nil {
		return nil, err
	}
	filled, err := w.hasRows(t)
	if err != nil {
		return nil, err
	}
	if filled {
		err := w.repair(t)
		w.progress.Add(max(t.estimate-t.written.Load(), 0))
		return nil, err
	}
	n := max(min(t.bytes/smallestRange, int64(cap(w.idle))), t.bytes/largestRange)
	if n <= 1 || t.where != "" {
		return []string{""}, nil
	}
	n += (int64(cap(w.idle)) - n%int64(cap(w.idle))) % int64(cap(w.idle)) // so that the workers end together
	err = w.holding(t.table, []shard.Conn{w.source}, func() (err error) {
		conditions, err = w.Dialect.Ranges(w.source, t.Table, int(n))
		return err
	})
	return conditions, err
}

func (w *worker) hasRows(t *task) (bool, error) {
	rows := shard.Rows{Codec: w.SQL.Codec}
	err := w.job.Write([]*schema.Table{t.Table}, func(writer *write.Writer) error {
		for at := range t.Holders(len(w.Server.Cluster().Pools)) {
			if _, err := writer.Tx.Run(at, txn.Read, shard.Text(t.selectSQL([]string{"1"})+" LIMIT 1"), &rows); err != nil {
				return err
			}
		}
		return nil
	})
	return len(rows.Values) > 0, err
}

// copyRange copies a range. After a deadlock, the table's ranges take turns: MySQL's AUTO-INC lock lets
// one load run on a shard at a time, so two can each wait for the other on another shard.
func (w *worker) copyRange(t *task, condition string) (err error) {
	for range attempts {
		if t.contended.Load() {
			t.alone.Lock()
			err = w.tryRange(t, condition)
			t.alone.Unlock()
		} else {
			err = w.tryRange(t, condition)
		}
		if !sqlerr.Is(err, sqlerr.Deadlock) {
			break
		}
		t.contended.Store(true)
	}
	return err
}

func (w *worker) tryRange(t *task, condition string) error {
	sql := t.selectSQL(w.values(t.columns), condition, t.where)
	return w.holding(t.table, []shard.Conn{w.source}, func() (err error) {
		var rows int64
		if d, ok := w.Dialect.(BinaryDialect); ok && !slices.ContainsFunc(t.columns, func(c *schema.Column) bool { return !d.Portable(c) }) {
			rows, err = w.insertBinary(t, d, sql)
		} else {
			rows, err = w.insert(t, func(add adder) error { return w.each(w.source, sql, add) })
		}
		if err == nil {
			t.rows.Add(rows)
			t.written.Add(rows)
		} else if sqlerr.Is(err, sqlerr.Deadlock) {
			return cmp.Or(shard.Drain(w.source), err)
		}
		return err
	})
}
