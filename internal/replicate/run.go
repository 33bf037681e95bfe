package replicate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// handover is how long a job waits for the locks of one that has just ended.
	handover = 3 * time.Second
	// patience is how long a job that has a goal tries to reach a server.
	patience = time.Minute
)

// errDone ends a loop that has reached its goal.
var errDone = errors.New("done")

// Options says what Run does.
type Options struct {
	Capture, Integrate bool
	// UntilCaughtUp ends the run once the jobs have done what was committed before it began. A job
	// that another process is running is then waited for.
	UntilCaughtUp bool
	// From, unless it is zero, moves capture to the first transaction at or after that time. Now moves
	// it past all that has been committed.
	From time.Time
	Now  bool
}

// Run sets up what is missing, and runs the jobs until they fail or ctx ends.
func (r *Replication) Run(ctx context.Context, o Options) error {
	control, err := r.start(ctx, o)
	if err != nil {
		return err
	}
	var goal change.Position
	if o.UntilCaughtUp {
		if goal, err = r.goal(ctx, control, o); err != nil {
			return err
		}
	}
	jobs, running := errgroup.WithContext(ctx)
	capture := &capturer{Replication: r, ready: make(chan struct{})}
	if !o.Integrate {
		capture.goal = goal
	}
	if o.Capture {
		jobs.Go(func() error { return r.runJob(running, captureJob, goal, capture) })
	} else {
		capture.signal()
	}
	if o.Integrate {
		jobs.Go(func() error {
			select {
			case <-capture.ready:
			case <-running.Done():
			}
			return r.runJob(running, integrateJob, goal, &integrator{Replication: r, goal: goal, alone: !o.Capture, follower: follower{strays: map[stray]bool{}}})
		})
	}
	if err := jobs.Wait(); !errors.Is(err, errDone) {
		return err
	}
	if o.Integrate {
		if err := r.complete(ctx); !o.Capture && Passes(err) { // integrate alone does without the source
			r.Log.Warn("the source's sequences and views cannot be read", "error", err)
		} else if err != nil {
			return err
		}
	}
	st, err := r.store.state(ctx)
	if err != nil {
		return err
	}
	return spool.Trim(r.Config.Spool, st.applied.Position)
}

// complete gives shards that have caught up the rest of what an application needs to switch to them.
func (r *Replication) complete(ctx context.Context) error {
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if err := r.checkForward(ctx, turn.Control); err != nil {
		return err
	}
	if turn.Tables, err = r.Source.Tables(ctx); err != nil {
		return err
	}
	var unchanged []schema.Name
	for _, t := range turn.Tables {
		if turn.Whole(t.Name) {
			unchanged = append(unchanged, t.Name)
		}
	}
	return r.Copier.Reshape(ctx, turn, unchanged)
}

// start returns the Control, once the moment from which capture starts is fixed.
func (r *Replication) start(ctx context.Context, o Options) (*Control, error) {
	if err := r.store.install(ctx); err != nil {
		return nil, err
	}
	if o.Now || !o.From.IsZero() {
		if err := r.move(ctx, o); err != nil {
			return nil, err
		}
	}
	for {
		control, err := r.store.control(ctx)
		switch {
		case err != nil:
			return nil, err
		case control.Reversed:
			return nil, ErrReversed
		case control.Start != 0 && o.Capture:
			return control, r.checkSource(ctx, control)
		case control.Start != 0:
			return control, nil
		}
		turn, err := r.trySuspend(ctx)
		if turn != nil {
			err = turn.Prepare(ctx)
			turn.Release()
		} else if err == nil { // a refresh is about to fix it
			err = Pause(ctx, 4*poll)
		}
		if err != nil {
			return nil, err
		}
	}
}

// goal returns the position of all that was committed or, where nobody captures, of all in the spool.
func (r *Replication) goal(ctx context.Context, control *Control, o Options) (change.Position, error) {
	if captured, err := r.store.locked(ctx, captureJob); err != nil {
		return 0, err
	} else if captured || o.Capture {
		return r.Source.Now(ctx)
	}
	head, err := r.spoolHead(control)
	return max(head.Position, 1), err
}

// job is capture or integrate.
type job interface {
	// run works until it fails or gives errDone.
	run(ctx context.Context) error
	// watch is called while another process has the job. It gives errDone at the goal.
	watch(ctx context.Context) error
}

// runJob runs a job again after each failure that may pass, and leaves the last one for status.
func (r *Replication) runJob(ctx context.Context, name string, goal change.Position, j job) error {
	release, err := r.claim(ctx, name, goal, j)
	if err != nil {
		return err
	}
	defer release()
	r.report(ctx, name, report{})
	var since time.Time
	for delay := time.Duration(0); ; {
		began := time.Now()
		err := j.run(ctx)
		if ctx.Err() != nil && !errors.Is(err, errDone) {
			return context.Cause(ctx)
		}
		if time.Since(began) > patience/4 || since.IsZero() {
			since, delay = time.Now(), 0
		}
		if !Passes(err) || goal != 0 && time.Since(since) > patience {
			if !errors.Is(err, errDone) && !errors.Is(err, ErrReversed) {
				r.report(ctx, name, report{Problem: sqlerr.Discreet(err)})
			}
			return err
		}
		r.Log.Warn(name+" was interrupted, and will go on", "error", err)
		delay = min(2*delay+4*poll, 5*time.Second)
		if err := Pause(ctx, delay); err != nil {
			return err
		}
	}
}

var passing = []sqlerr.Condition{
	sqlerr.ShardDown, sqlerr.OutcomeUnknown, sqlerr.Deadlock, sqlerr.Retry, sqlerr.LockTimeout, sqlerr.Canceled,
	{Code: "57P01", Number: 1053}, // the server is shutting down
	{Code: "57P03", Number: 1927}, // it is starting, or has ended the connection
}

// Passes reports whether trying again may help.
func Passes(err error) bool {
	if slices.ContainsFunc(passing, func(c sqlerr.Condition) bool { return sqlerr.Is(err, c) }) {
		return true
	}
	_, lost := errors.AsType[net.Error](err)
	return lost && !isFileError(err) || errors.Is(err, errTurnLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isFileError is needed because a system call's error has the methods of a net.Error.
func isFileError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

// claim takes a job's lock, and takes it again whenever its connection is lost, until release.
func (r *Replication) claim(ctx context.Context, name string, goal change.Position, j job) (release func(), err error) {
	var lock shard.Conn
	for began := time.Now(); ; {
		if lock, err = r.store.lock(ctx, name); err != nil {
			return nil, err
		} else if lock != nil {
			break
		}
		if goal != 0 {
			err = j.watch(ctx)
		} else if time.Since(began) > handover {
			err = errRunning(name)
		}
		if err == nil {
			err = Pause(ctx, 4*poll)
		}
		if err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() { r.store.keep(ctx, name, lock) })
	return func() { stop(); keeper.Wait() }, nil
}

func errRunning(job string) error {
	return fmt.Errorf("%s is already running in another process. Stop that one first", job)
}

// spoolHead returns the head of the replication's spool, which has no owner if there is none.
func (r *Replication) spoolHead(control *Control) (spool.Head, error) {
	head, err := spool.ReadHead(r.Config.Spool)
	if err == nil && head.Owner != "" && head.Owner != control.Name {
		return head, r.Config.Errorf(0, `the spool in %s is that of other shards. Set "spool" to a directory of its own, or delete that one if it is left over`, r.Config.Spool)
	}
	return head, r.explain(err)
}

// explain adds the remedy to an error of the spool or of the source's log.
func (r *Replication) explain(err error) error {
	switch {
	case errors.Is(err, spool.ErrDamaged), errors.Is(err, spool.ErrGap):
		return fmt.Errorf(`%w. Delete %s, and run "shardway replicate" to capture the changes again`, err, r.Config.Spool)
	case errors.Is(err, ErrGone):
		return fmt.Errorf(`%w. Run "shardway refresh", and then "shardway replicate" again`, err)
	}
	return err
}
