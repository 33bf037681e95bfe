package replicate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/schema"
)

// reviewer is a change.Sink that only looks: it confirms nothing.
type reviewer struct {
	// touched counts the changes of the current transaction, by table.
	touched map[schema.Name]int64
	// commit gives errDone when it has seen enough.
	commit func(m change.Mark, touched map[schema.Name]int64) error
}

func (v *reviewer) Add(c *change.Change, _ change.Position) error {
	v.touched[c.Relation.Name]++
	return nil
}

func (v *reviewer) Commit(m change.Mark) error {
	defer clear(v.touched)
	return v.commit(m, v.touched)
}

func (*reviewer) Durable() change.Position { return 0 }

// review passes the transactions after a position to commit: from the spool while that has them or is
// getting them, and else from the source.
func (r *Replication) review(ctx context.Context, c *Control, after change.Position, commit func(change.Mark, map[schema.Name]int64) error) error {
	v := &reviewer{map[schema.Name]int64{}, commit}
	for {
		capturing, err := r.store.locked(ctx, captureJob)
		if err != nil {
			return err
		}
		reached, err := r.reviewSpool(c, after, v)
		switch after = max(after, reached); {
		case err != nil:
		case capturing && reached != 0:
			err = Pause(ctx, poll)
		default:
			err = r.Source.Stream(ctx, c.Name, after, v)
		}
		if errors.Is(err, errDone) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// reviewSpool returns the spool's end, or 0 if it lacks what comes after the position.
func (r *Replication) reviewSpool(c *Control, after change.Position, v *reviewer) (change.Position, error) {
	if head, err := spool.ReadHead(r.Config.Spool); err != nil || head.Owner != c.Name {
		return 0, r.explain(err)
	}
	reader, err := spool.Read(r.Config.Spool, after)
	if errors.Is(err, spool.ErrGap) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer reader.Close()
	for {
		m, more, err := reader.Begin()
		if more && err == nil {
			err = reader.Each(func(c *change.Change) error { return v.Add(c, 0) })
		}
		if err == nil && m.Position > after {
			err = v.Commit(m)
		}
		if err != nil || !more {
			return m.Position, r.explain(err)
		}
	}
}

// Pending counts, by table, the changes at or before a position that the shards have yet to get. A
// parent's changes count for the tables that they may cascade to.
func (r *Replication) Pending(ctx context.Context, to change.Position) (map[schema.Name]int64, error) {
	st, err := r.store.state(ctx)
	if err != nil {
		return nil, err
	}
	control, err := r.store.control(ctx)
	pending := map[schema.Name]int64{}
	if err != nil || control.Start == 0 || control.needed(st.applied.Position) >= to {
		return pending, err
	}
	tables, reach := control.tables(), map[schema.Name][]*Record{}
	for _, record := range control.Records {
		for _, name := range descendants([]schema.Name{record.Name}, tables) {
			reach[record.Name] = append(reach[record.Name], control.Record(name))
		}
	}
	err = r.review(ctx, control, control.needed(st.applied.Position), func(m change.Mark, touched map[schema.Name]int64) error {
		for name, n := range touched {
			for _, record := range reach[name] {
				if record.Skipped < m.Position && m.Position <= to {
					pending[record.Name] += n
				}
			}
		}
		if m.Position >= to {
			return errDone
		}
		return nil
	})
	return pending, r.explain(err)
}

// move makes the jobs go on from another time. Changes that come a second time are applied
// resiliently, and a table for which that cannot be right is refreshed.
func (r *Replication) move(ctx context.Context, o Options) error {
	if err := r.awaitEnd(ctx, captureJob); err != nil {
		return err
	}
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if err := turn.Prepare(ctx); err != nil {
		return err
	}
	st, err := r.store.state(ctx)
	if err != nil {
		return err
	}
	to, err := r.seek(ctx, turn.Control, st.applied, o)
	if err != nil {
		return err
	}
	for _, record := range turn.Control.Records {
		if max(to.Position, record.Skipped) < st.applied.Position {
			record.Resilient = max(record.Resilient, st.applied.Position)
			record.Incomplete = record.Incomplete || turn.Table(record.Name) != nil && turn.Exact(record.Name, nil)
		}
	}
	r.Log.Info("capture goes on from another position", "was", r.Dialect.Format(st.applied.Position), "now", r.Dialect.Format(to.Position))
	return turn.save(ctx, appliedSQL(to))
}

// seek returns the position before the first transaction that committed at or after a time.
func (r *Replication) seek(ctx context.Context, c *Control, applied change.Mark, o Options) (change.Mark, error) {
	now, err := r.Source.Now(ctx)
	if err != nil || o.Now {
		return change.Mark{Position: now, Time: time.Now()}, err
	}
	found := change.Mark{Time: o.From.Add(-time.Microsecond)}
	if found.Position, err = r.Source.Before(ctx, o.From); err != nil {
		return found, err
	}
	if found.Position == 0 && o.From.After(applied.Time) {
		found.Position = applied.Position
	}
	if err = ErrGone; found.Position != 0 {
		err = r.review(ctx, c, found.Position, func(m change.Mark, touched map[schema.Name]int64) error {
			if len(touched) > 0 && !earlier(m.Time, o.From) {
				return errDone
			}
			if found.Position = max(found.Position, m.Position); m.Position >= now {
				return errDone
			}
			return nil
		})
	}
	if errors.Is(err, ErrGone) {
		err = fmt.Errorf(`capture cannot go back to %s: %w. Give a later time, or run "shardway refresh"`, o.From.Format(time.RFC3339), err)
	}
	return found, err
}

// earlier reports whether a commit was certainly before a time. A log may have only whole seconds.
func earlier(commit, t time.Time) bool {
	if commit.Nanosecond() == 0 {
		t = t.Truncate(time.Second)
	}
	return commit.Before(t)
}

// awaitEnd fails unless a job is not running, or soon ends.
func (r *Replication) awaitEnd(ctx context.Context, job string) error {
	for began := time.Now(); ; {
		running, err := r.store.locked(ctx, job)
		switch {
		case err != nil || !running:
			return err
		case time.Since(began) > handover:
			return errRunning(job)
		}
		if err := Pause(ctx, poll); err != nil {
			return err
		}
	}
}
