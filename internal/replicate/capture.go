package replicate

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/schema"
)

const (
	// syncEvery is the least time between two waits for the spool's disk.
	syncEvery   = 20 * time.Millisecond
	reportEvery = time.Second
)

// capturer is the job that reads the source's log into the spool. It implements change.Sink.
type capturer struct {
	*Replication
	*spool.Writer
	goal change.Position
	// ready is closed once the spool is fit to be read.
	ready chan struct{}
	once  sync.Once

	control *Control
	epoch   int64 // in which it was read
	// uncaptured is the position up to which each table's changes are left out.
	uncaptured atomic.Pointer[map[schema.Name]change.Position]
}

func (c *capturer) signal() { c.once.Do(func() { close(c.ready) }) }

func (c *capturer) watch(ctx context.Context) error {
	c.signal()
	reported, err := c.readReport(ctx, captureJob)
	if err == nil && c.goal != 0 && reported.Position >= c.goal {
		return errDone
	}
	return err
}

func (c *capturer) run(ctx context.Context) error {
	lock, err := c.lockSpool(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	// Once it has begun, capture goes on while the shards are down.
	st, err := c.consult(ctx)
	if err != nil && (c.control == nil || !Passes(err)) {
		return err
	}
	control := c.control
	if err == nil {
		if err := c.fit(lock, control, st.applied); err != nil {
			return err
		}
	}
	err = c.stream(ctx, lock, control.Name)
	if needed := control.needed(0); errors.Is(err, ErrGone) && needed > c.Durable() { // a refresh has made up for it
		if err = lock.Reset(control.Name, change.Mark{Position: needed, Time: st.applied.Time}); err == nil {
			err = c.stream(ctx, lock, control.Name)
		}
	}
	return c.explain(err)
}

func (r *Replication) lockSpool(ctx context.Context) (*spool.Lock, error) {
	lock, err := acquire(ctx, r.Config.Spool)
	switch {
	case err == nil || ctx.Err() != nil:
		return lock, err
	case errors.Is(err, spool.ErrBusy):
		return nil, r.Config.Errorf(0, `%w in %s. Stop it, or set "spool" to a directory of its own`, err, r.Config.Spool)
	}
	return nil, r.Config.Errorf(0, `the spool cannot be written: %v. Set "spool" to a directory that can`, err)
}

// acquire waits for a spool's writer that has just ended.
func acquire(ctx context.Context, dir string) (*spool.Lock, error) {
	for began := time.Now(); ; {
		if lock, err := spool.Acquire(dir); !errors.Is(err, spool.ErrBusy) || time.Since(began) > handover {
			return lock, err
		}
		if err := Pause(ctx, poll); err != nil {
			return nil, err
		}
	}
}

// consult reads the control records. A parent's changes stay, since its children may need them.
func (c *capturer) consult(ctx context.Context) (state, error) {
	st, err := c.store.state(ctx)
	if err != nil || st.epoch == c.epoch {
		return st, err
	}
	control, err := c.store.control(ctx)
	if err != nil {
		return st, err
	}
	uncaptured := map[schema.Name]change.Position{}
	for _, record := range control.Records {
		uncaptured[record.Name] = record.Uncaptured
	}
	for _, record := range control.Records {
		for _, cascade := range record.Cascades {
			uncaptured[cascade.Parent] = min(uncaptured[cascade.Parent], record.Skipped)
		}
	}
	c.control, c.epoch = control, st.epoch
	c.uncaptured.Store(&uncaptured)
	return st, nil
}

// fit starts the spool anew unless it goes on from where the shards are.
func (c *capturer) fit(lock *spool.Lock, control *Control, applied change.Mark) error {
	head, err := c.spoolHead(control)
	if err != nil {
		return err
	}
	start, err := spool.Start(c.Config.Spool)
	if err != nil || head.Owner != "" && start <= control.needed(applied.Position) && applied.Position <= head.Position {
		return err
	}
	return lock.Reset(control.Name, applied)
}

func (c *capturer) stream(ctx context.Context, lock *spool.Lock, name string) (err error) {
	if c.Writer, err = lock.Open(); err != nil {
		return err
	}
	defer c.Close()
	err = record(ctx, c.Writer, c.Source, name, c, c.goal, c.keepInTouch)
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
	defer cancel()
	c.report(leaving, captureJob, report{Position: c.Durable()})
	return err
}

// record streams a source's log to a sink that writes to w, while beside runs. It gives errDone at
// the goal, unless that is 0.
func record(ctx context.Context, w *spool.Writer, source Source, name string, sink change.Sink, goal change.Position, beside func(context.Context) error) error {
	work, running := errgroup.WithContext(ctx)
	work.Go(func() error { return source.Stream(running, name, w.Durable(), sink) })
	work.Go(func() error { return beside(running) })
	work.Go(func() error {
		for {
			if err := cmp.Or(Pause(running, syncEvery), w.Sync()); err != nil {
				return err
			}
			if goal != 0 && w.Durable() >= goal {
				return errDone
			}
		}
	})
	err := work.Wait()
	return cmp.Or(w.Seal(), w.Sync(), err)
}

// Add implements change.Sink.
func (c *capturer) Add(ch *change.Change, at change.Position) error {
	if at < (*c.uncaptured.Load())[ch.Relation.Name] {
		return nil
	}
	return c.Writer.Add(ch, at)
}

// Commit implements change.Sink.
func (c *capturer) Commit(m change.Mark) error {
	c.signal()
	return c.Writer.Commit(m)
}

// keepInTouch reports the progress, follows the control records, and lets what is applied be trimmed.
func (c *capturer) keepInTouch(ctx context.Context) error {
	var reported change.Position
	for {
		if err := Pause(ctx, reportEvery); err != nil {
			return err
		}
		c.signal()
		st, err := c.consult(ctx)
		if err != nil {
			continue
		}
		if st.applied.Position >= reported {
			if err := c.Seal(); err != nil {
				return err
			}
		}
		if durable := c.Durable(); durable != reported {
			reported = durable
			c.report(ctx, captureJob, report{Position: durable})
		}
	}
}
