package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

const (
	// idleEvery is how often a position is stored that has moved without any change.
	idleEvery = time.Second
	// longIdle is a number of steps without work that takes some seconds.
	longIdle = 60
)

// integrator is the job that applies the spool to the shards.
type integrator struct {
	*Replication
	goal change.Position
	// alone says that this process does not capture, so that the source may be out of its reach.
	alone bool

	state
	control *Control
	applier *applier
	reader  *spool.Reader
	// next is the transaction that reader has begun, if its position is not 0.
	next change.Mark
	// stop, while it is ahead, ends the bursts before a transaction that cannot be applied yet.
	stop change.Position
	// reached is the last transaction that was read. Up to careful, no change overtakes a cascade.
	reached, careful change.Position
	stored, trimmed  time.Time

	follower
}

func (in *integrator) watch(ctx context.Context) error {
	st, err := in.store.state(ctx)
	if err != nil || st.applied.Position < in.goal {
		return err
	}
	if in.control, err = in.store.control(ctx); err != nil {
		return err
	}
	if differs, err := in.survey(ctx); err != nil || differs != keep {
		return err
	}
	return cmp.Or(in.settle(ctx), errDone)
}

func (in *integrator) run(ctx context.Context) error {
	defer in.reset()
	for idle := 0; ; {
		worked, err := in.step(ctx)
		if idle++; worked {
			idle = 0
		} else if err == nil {
			if idle == longIdle && in.alone && !in.held && (in.goal != 0 || in.reader == nil) {
				in.Log.Warn("waiting for capture to fill the spool", "spool", in.Config.Spool)
			}
			err = Pause(ctx, min(time.Duration(idle)*poll/5, 4*poll))
		}
		if err != nil {
			return in.explain(err)
		}
	}
}

// reset makes the next step start from what is stored.
func (in *integrator) reset() {
	if in.applier != nil {
		in.applier.close()
	}
	in.rewind()
	in.state, in.applier = state{}, nil
}

func (in *integrator) rewind() {
	if in.reader != nil {
		in.reader.Close()
	}
	in.reader, in.next = nil, change.Mark{}
}

// step does the next thing that there is to do, and reports whether there was one.
func (in *integrator) step(ctx context.Context) (bool, error) {
	if err := in.load(ctx); err != nil {
		return false, err
	}
	limit := change.Position(math.MaxInt64)
	if in.held {
		if limit = in.bound; in.applied.Position >= limit {
			return false, in.resume(ctx)
		}
	} else if followed, err := in.look(ctx); followed || err != nil {
		return true, err
	}
	if in.control.incomplete() {
		return false, in.decline(ctx, in.state)
	}
	if in.stop > in.applied.Position {
		limit = min(limit, in.stop)
	}
	worked, err := in.burst(ctx, limit)
	if err == nil || ctx.Err() != nil || Passes(err) {
		return worked, err
	}
	return true, in.recover(ctx, err)
}

// load reads the state, and all else if somebody else has been at work.
func (in *integrator) load(ctx context.Context) error {
	st, err := in.store.state(ctx)
	if err != nil {
		return err
	}
	if st.epoch == 0 {
		return errors.New("the replication was removed")
	}
	if st.epoch != in.epoch || st.applied.Position != in.applied.Position {
		in.rewind()
		if err := in.settle(ctx); err != nil {
			return err
		}
		if in.control, err = in.store.control(ctx); err != nil {
			return err
		}
		if in.control.Reversed {
			return ErrReversed
		}
	}
	in.state = st
	return nil
}

// resume ends a turn whose process has died.
func (in *integrator) resume(ctx context.Context) error {
	if alive, err := in.store.locked(ctx, turnLock); err != nil || alive {
		return err
	}
	turn, err := in.trySuspend(ctx)
	if turn != nil {
		turn.Release()
	}
	return err
}

// decline tells the holder of the turn that its bound will not be reached.
func (in *integrator) decline(ctx context.Context, st state) error {
	return in.store.exec(ctx, in.store.setSQL(st.epoch, "bound = 0"))
}

// obstacle is a transaction that cannot be applied as things stand.
type obstacle struct {
	at    change.Position
	kind  change.Kind
	table schema.Name
	cause string
}

func (o *obstacle) Error() string { return o.cause }

// recover deals with a burst that has failed. Its cause may be a change of the source's schema.
func (in *integrator) recover(ctx context.Context, failure error) error {
	o, foreseen := errors.AsType[*obstacle](failure)
	was, hasty := in.state, in.applier != nil && in.applier.hasty
	in.reset()
	switch {
	case errors.Is(failure, errOvertaken), foreseen && in.stop > was.applied.Position:
		return nil
	case errors.Is(failure, spool.ErrDamaged), errors.Is(failure, spool.ErrGap):
		return failure
	case hasty && !foreseen:
		in.careful = in.reached
		return nil
	case was.held:
		return in.decline(ctx, was)
	case foreseen && o.kind == change.Halt:
		return in.halted(o.table, o.cause)
	}
	if again, err := in.follow(ctx, o); again || foreseen || errors.Is(err, errHalted) || Passes(err) && !in.alone {
		return err
	}
	return fmt.Errorf("the changes after %s cannot be applied: %w", in.Dialect.Format(was.applied.Position), failure)
}

// begin moves to the next transaction or, with false, returns how far the spool has come.
func (in *integrator) begin() (m change.Mark, more bool, err error) {
	if in.next.Position != 0 {
		return in.next, true, nil
	}
	if in.reader == nil {
		if head, err := in.spoolHead(in.control); err != nil || head.Owner == "" {
			return m, false, err
		}
		if in.reader, err = spool.Read(in.Config.Spool, in.control.needed(in.applied.Position)); err != nil {
			return m, false, err
		}
	}
	if m, more, err = in.reader.Begin(); more {
		in.next, in.reached = m, m.Position
	}
	return m, more, err
}

// burst applies some whole transactions, none after limit, in one transaction on the shards.
func (in *integrator) burst(ctx context.Context, limit change.Position) (worked bool, err error) {
	end := in.applied
	for {
		m, more, err := in.begin()
		if err != nil {
			return false, err
		}
		if m.Position > limit {
			end.Position = limit
			break
		}
		if !more {
			if m.Position > end.Position {
				end = m
			}
			break
		}
		if !worked {
			if worked, limit = true, min(limit, in.control.boundary(m.Position)); in.applier == nil {
				if in.applier, err = newApplier(ctx, in); err != nil {
					return false, err
				}
			}
			in.applier.start(m.Position)
		}
		if err := in.reader.Each(func(c *change.Change) error { return in.applier.take(c, m.Position) }); err != nil {
			if _, foreseen := errors.AsType[*obstacle](err); foreseen {
				in.stop = end.Position
			}
			return false, err
		}
		if end, in.next = m, (change.Mark{}); in.applier.enough() {
			break
		}
	}
	return in.commit(ctx, end, worked)
}

// commit stores the position with the rows.
func (in *integrator) commit(ctx context.Context, end change.Mark, worked bool) (bool, error) {
	awaited := in.held || in.next.Position != 0 || in.applied.Position < max(in.goal, in.due)
	if end.Position <= in.applied.Position || !worked && !awaited && time.Since(in.stored) < idleEvery {
		return false, nil
	}
	var err error
	if worked {
		err = in.applier.commit(end)
	} else {
		err = in.store.with(ctx, func(c shard.Conn) error {
			if err := shard.Exec(c, in.advanceSQL(appliedSQL(end))); err != nil || c.Result().Rows > 0 {
				return err
			}
			return errOvertaken
		})
	}
	if err != nil {
		return false, err
	}
	in.applied, in.stored = end, time.Now()
	if time.Since(in.trimmed) < idleEvery {
		return true, nil
	}
	in.trimmed = in.stored
	return true, spool.Trim(in.Config.Spool, end.Position)
}

// errOvertaken says that another job has changed the state.
var errOvertaken = errors.New("another job has taken over")

// advanceSQL returns a statement that changes the state, unless somebody else has.
func (in *integrator) advanceSQL(assignments string) string {
	return in.store.setSQL(in.epoch, "%s", assignments) + fmt.Sprintf(" AND applied = %d", in.applied.Position)
}
