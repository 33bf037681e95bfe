package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/schema"
)

// A tap ends a segment once the spool is of a size between these, so that a reader has little to skip.
const (
	smallSpool = 128 << 10
	largeSpool = 16 << 20
)

// Tap captures one shard's changes into a spool of its own. It stores nothing else: where the log or
// the spool has a gap it goes on from the present, and Read says so. It is safe for concurrent use.
type Tap struct {
	// Shard is for messages. Name names what is set up on the shard, and the spool's contents.
	Shard, Name string
	Source      ShardSource
	Dir         string
	// Wanted reports whether a table's changes are kept.
	Wanted func(schema.Name) bool
	Log    *slog.Logger

	failure atomic.Pointer[error] // the last
}

// Start captures what comes after a position until stop is called, whenever no other process does.
func (t *Tap) Start(after change.Position) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for delay := time.Duration(0); Pause(ctx, delay) == nil; {
			err := t.capture(ctx, after)
			if delay = 4 * poll; errors.Is(err, spool.ErrBusy) || ctx.Err() != nil {
				continue
			}
			if last := t.failure.Swap(&err); last == nil || (*last).Error() != err.Error() {
				t.Log.Warn("capture was interrupted, and will go on", "shard", t.Shard, "error", err)
			}
			delay = time.Second
		}
	})
	return func() { cancel(); running.Wait() }
}

func (t *Tap) capture(ctx context.Context, after change.Position) error {
	lock, err := spool.Acquire(t.Dir)
	if err != nil {
		return err
	}
	defer lock.Release()
	head, err := spool.ReadHead(t.Dir)
	if errors.Is(err, spool.ErrDamaged) || err == nil && head.Owner != t.Name {
		err = lock.Reset(t.Name, change.Mark{Position: after, Time: time.Now()})
	}
	if err != nil {
		return err
	}
	if err = t.stream(ctx, lock); !errors.Is(err, ErrGone) && !errors.Is(err, spool.ErrDamaged) {
		return err
	}
	now, errNow := t.Source.Now(ctx)
	if errNow != nil {
		return errNow
	}
	return cmp.Or(lock.Reset(t.Name, change.Mark{Position: now, Time: time.Now()}), err)
}

func (t *Tap) stream(ctx context.Context, lock *spool.Lock) error {
	w, err := lock.Open()
	if err != nil {
		return err
	}
	defer w.Close()
	return record(ctx, w, t.Source, t.Name, sieve{w, t.Wanted}, 0, func(ctx context.Context) (err error) {
		for err == nil {
			if head, _ := spool.ReadHead(t.Dir); head.Owner != t.Name {
				return fmt.Errorf("the spool in %s was deleted", t.Dir)
			} else if size := spool.Size(t.Dir); smallSpool < size && size < largeSpool {
				err = w.Seal()
			}
			err = cmp.Or(err, Pause(ctx, reportEvery))
		}
		return err
	})
}

// sieve is a change.Sink that leaves some tables out.
type sieve struct {
	*spool.Writer
	wanted func(schema.Name) bool
}

func (s sieve) Add(c *change.Change, at change.Position) error {
	if name := c.Relation.Name; name.Name != "" && !s.wanted(name) {
		return nil
	}
	return s.Writer.Add(c, at)
}

// Await waits until the spool has come to a position, and returns its end.
func (t *Tap) Await(ctx context.Context, to change.Position) (change.Position, error) {
	var reached change.Position
	for moved := time.Now(); ; {
		head, err := spool.ReadHead(t.Dir)
		switch {
		case err == nil && head.Owner == t.Name && head.Position >= to:
			return head.Position, nil
		case head.Position != reached:
			reached, moved = head.Position, time.Now()
		case time.Since(moved) > patience:
			if last := t.failure.Load(); last != nil {
				err = *last
			}
			return 0, Unreachable(fmt.Errorf("the changes of shard %q do not reach the spool in %s: %w", t.Shard, t.Dir,
				cmp.Or(err, errors.New("the process that captures them has stalled. End it"))))
		}
		if err := Pause(ctx, poll/10); err != nil {
			return 0, err
		}
	}
}

// Read passes on the changes that the spool has after a position, each borrowed for the call. A gap
// comes as a change.Halt of all tables.
func (t *Tap) Read(after change.Position, each func(*change.Change) error) error {
	err := t.read(after, each)
	if errors.Is(err, spool.ErrGap) || errors.Is(err, spool.ErrDamaged) {
		return each(&change.Change{Kind: change.Halt, Relation: new(change.Relation), Cause: fmt.Sprintf("some changes of shard %q were lost: %v", t.Shard, err)})
	}
	return err
}

func (t *Tap) read(after change.Position, each func(*change.Change) error) error {
	head, err := spool.ReadHead(t.Dir)
	if err != nil {
		return err
	}
	reader, err := spool.Read(t.Dir, after)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		m, more, err := reader.Begin()
		if err != nil || !more || m.Position > head.Position {
			return err
		}
		if err := reader.Each(each); err != nil {
			return err
		}
	}
}

// Reaches reports whether the spool has all that came after a position.
func (t *Tap) Reaches(after change.Position) bool {
	start, err := spool.Start(t.Dir)
	return err == nil && start <= after
}

// Trim lets the changes at or before a position go.
func (t *Tap) Trim(applied change.Position) error { return spool.Trim(t.Dir, applied) }

// Remove takes away the spool, and what is set up on the shard. A process that captures must be about to end.
func (t *Tap) Remove(ctx context.Context) error {
	lock, err := acquire(ctx, t.Dir)
	if err != nil {
		return fmt.Errorf("removing the spool in %s: %w", t.Dir, err)
	}
	defer lock.Release()
	if err := lock.Remove(); err != nil {
		return err
	}
	return t.Source.Detach(ctx, t.Name)
}
