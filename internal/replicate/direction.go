package replicate

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/shard"
)

var (
	// ErrReversed says that nothing may be copied to the shards.
	ErrReversed = errors.New(`the shards are the master, or are becoming it, so the source's rows cannot be copied to them. To return to the source, run "shardway cutover --back"`)
	// ErrFinal says that the source is of no more use.
	ErrFinal = errors.New(`the shards are the master, and the way back to the source was given up. Take "source" out of the file`)
)

// checkForward makes sure that the source is the master. In a Turn, that holds until its end.
func (r *Replication) checkForward(ctx context.Context, c *Control) error {
	switch m, err := r.Server.Cluster().ReadMove(ctx); {
	case err != nil:
		return err
	case m.Final:
		return ErrFinal
	case m.Master == cluster.Shards || m.Step == cluster.Fencing && m.Kind == cluster.Cutover || c.Reversed:
		return ErrReversed
	}
	return nil
}

// ReadControl returns the stored Control, which has no name where nothing is set up.
func (r *Replication) ReadControl(ctx context.Context) (*Control, error) { return r.store.control(ctx) }

// ReadControlOn is ReadControl for a first shard that has replaced the server's.
func (r *Replication) ReadControlOn(ctx context.Context, first *shard.Pool) (*Control, error) {
	s := r.store
	s.pool = first
	return s.control(ctx)
}

// Reverse lets changes be written to the source, if the shards are the master. Integrate never applies those.
func (r *Replication) Reverse(ctx context.Context) error {
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if m, err := r.Server.Cluster().ReadMove(ctx); err != nil || m.Master != cluster.Shards {
		return err
	}
	turn.Control.Reversed = true
	return turn.save(ctx)
}

// Resume undoes Reverse, if that was done. It calls end, after which the source must equal the shards
// and take no write, and has the jobs go on from there.
func (r *Replication) Resume(ctx context.Context, end func() error) error {
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if !turn.Control.Reversed {
		return nil
	}
	if err := end(); err != nil {
		return err
	}
	tables, err := r.Source.Tables(ctx)
	if err != nil {
		return err
	}
	now, err := r.Source.Now(ctx)
	if err != nil {
		return err
	}
	turn.Control.Reversed, turn.Control.Records = false, nil
	for _, t := range tables {
		turn.Control.Records = append(turn.Control.Records, &Record{Table: t, Skipped: now, Uncaptured: now, Resilient: now})
	}
	return turn.save(ctx, appliedSQL(change.Mark{Position: now, Time: time.Now()}))
}

// errand is a job that is one function.
type errand func(context.Context) error

func (e errand) run(ctx context.Context) error { return e(ctx) }
func (errand) watch(context.Context) error     { return nil }

// RunBack runs follow in integrate's place, so that only one process does and status tells of it.
func (r *Replication) RunBack(ctx context.Context, follow func(context.Context) error) error {
	return r.runJob(ctx, integrateJob, 0, errand(follow))
}

// Await waits until the shards have all that the source has committed, and leaves integrate to its work.
func (r *Replication) Await(ctx context.Context) error {
	now, err := r.Source.Now(ctx)
	for err == nil {
		var st state
		if st, err = r.store.state(ctx); err != nil || st.applied.Position >= now {
			break
		}
		if err = r.checkRunning(ctx); err == nil {
			err = Pause(ctx, poll)
		}
	}
	return err
}

func (r *Replication) checkRunning(ctx context.Context) error {
	for _, job := range []string{captureJob, integrateJob} {
		if running, err := r.store.locked(ctx, job); !running {
			return cmp.Or(err, ErrNotRunning)
		}
	}
	return nil
}

// Drain waits in a Turn until the shards have all that the source has committed, and then calls done.
// It fails with ErrNotRunning if that will not happen, or not without a change of the schema.
func (r *Replication) Drain(ctx context.Context, done func(*Turn) error) error {
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if turn.Control.Start == 0 {
		return ErrNotRunning
	}
	now, err := r.Source.Now(ctx)
	if err != nil {
		return err
	}
	if turn.Tables, err = r.Source.Tables(ctx); err != nil {
		return err
	}
	if err := turn.Advance(ctx, now); err != nil {
		return err
	}
	for _, d := range differences(turn.Control, turn.Tables) {
		if d.step != keep {
			return errFollowing
		}
	}
	return done(turn)
}

// HandOver gives the database that is to be the first shard the Control.
func (r *Replication) HandOver(ctx context.Context, first *shard.Pool) error {
	control, err := r.store.control(ctx)
	if err != nil || control.Name == "" {
		return err
	}
	st, err := r.store.state(ctx)
	if err != nil {
		return err
	}
	heir := *r
	heir.store.pool = first
	turn, err := heir.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	turn.Control = control
	return turn.save(ctx, appliedSQL(st.applied))
}
