package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
)

// startLimit is how long a replicate that is starting, or turning round, gets.
const startLimit = 15 * time.Second

// ErrOutdated says that a reshard has replaced the placement, so that a command must start anew.
var ErrOutdated = errors.New("a reshard has replaced the placement. Run the command again")

// Stream is the flow of changes from the master: from the source to the shards or, after a cut-over,
// back. One goroutine uses it. All that it does may be done twice.
type Stream struct {
	mirror  *refresh.Mirror
	cluster *cluster.Cluster
	back    *wayBack // once it is needed
}

// NewStream returns the stream of a file that has a source. It does no I/O.
func NewStream(m *refresh.Mirror) *Stream { return &Stream{mirror: m, cluster: m.Server.Cluster()} }

// Close ends its connections, and any capture of its own.
func (s *Stream) Close() {
	if s.back != nil {
		s.back.Close()
	}
}

// Reversed reports whether the shards are the master.
func (s *Stream) Reversed(ctx context.Context) (bool, error) {
	m, err := s.cluster.ReadMove(ctx)
	if err == nil && m.Final {
		err = replicate.ErrFinal
	}
	return m.Master == cluster.Shards, err
}

// either calls one of two functions, by the direction.
func (s *Stream) either(ctx context.Context, forward func() error, back func(*wayBack) error) error {
	reversed, err := s.Reversed(ctx)
	if err != nil {
		return err
	} else if !reversed {
		return forward()
	}
	control, err := s.mirror.ReadControl(ctx)
	if err == nil && !control.Reversed {
		err = s.mirror.Reverse(ctx)
	}
	if err != nil {
		return err
	}
	return s.withWayBack(ctx, back)
}

func (s *Stream) withWayBack(ctx context.Context, use func(*wayBack) error) error {
	if s.back == nil {
		control, err := s.mirror.ReadControl(ctx)
		if err != nil {
			return err
		} else if control.Name == "" {
			return fmt.Errorf("%w. Start it, and let it copy the source", replicate.ErrNotRunning)
		}
		s.back = newWayBack(s.mirror, control.Name, s.cluster.Layout().Shards)
	}
	return s.back.explain(use(s.back))
}

// Prepare readies the capture of the side that is to become the master.
func (s *Stream) Prepare(ctx context.Context) error {
	return s.either(ctx, func() error {
		tables, err := s.mirror.Source.Tables(ctx)
		for _, t := range tables {
			if t.Unlogged {
				return fmt.Errorf("table %q is unlogged, so its last changes would not reach the shards. Run ALTER TABLE ... SET LOGGED", t.Name.Name)
			}
		}
		if err != nil {
			return err
		}
		return s.withWayBack(ctx, func(w *wayBack) error { return w.open(ctx) })
	}, func(w *wayBack) error {
		if err := s.mirror.Source.Check(ctx); err != nil {
			return err
		}
		if err := w.checkSchema(ctx); err != nil {
			return err
		}
		return s.mirror.Source.Attach(ctx, w.Name)
	})
}

// Compare compares the named tables, or all, while the master takes writes.
func (s *Stream) Compare(ctx context.Context, labels []string, report func(*refresh.Verdict)) error {
	return s.either(ctx,
		func() error { return s.mirror.Compare(ctx, labels, report) },
		func(w *wayBack) error { return w.Compare(ctx, labels, report) })
}

// Round returns once the other side has what the master had committed before it.
func (s *Stream) Round(ctx context.Context) error {
	return s.either(ctx, func() error { return s.roundForward(ctx) }, func(w *wayBack) error { return w.Step(ctx) })
}

// roundForward takes a turn first, since integrate reports a quiet source's position at once only in one.
// It follows a schema change only outside one.
func (s *Stream) roundForward(ctx context.Context) error {
	drain := func() error { return s.mirror.Drain(ctx, func(*replicate.Turn) error { return nil }) }
	for began := time.Now(); ; {
		err := drain()
		if errors.Is(err, replicate.ErrNotRunning) {
			if err = s.mirror.Await(ctx); err == nil {
				err = drain()
			}
		}
		if !errors.Is(err, replicate.ErrNotRunning) || time.Since(began) > startLimit {
			return err
		}
		if err := replicate.Pause(ctx, quickRound); err != nil {
			return err
		}
	}
}

// Drain gives the other side all rows and id counters of a master that no longer changes.
func (s *Stream) Drain(ctx context.Context) error {
	return s.either(ctx,
		func() error {
			return s.mirror.Drain(ctx, func(turn *replicate.Turn) error { return s.mirror.PassCounters(ctx, turn) })
		},
		func(w *wayBack) error { return w.Drain(ctx) })
}

// Forward has the source's changes followed again, once it is the master and before it takes writes.
func (s *Stream) Forward(ctx context.Context) error {
	return s.mirror.Resume(ctx, func() error {
		return s.withWayBack(ctx, func(w *wayBack) error { return w.end(ctx) })
	})
}

// Tidy ends the capture of the side that is not the master.
func (s *Stream) Tidy(ctx context.Context) error {
	return s.either(ctx, func() error {
		if control, err := s.mirror.ReadControl(ctx); err != nil || control.Name == "" {
			return err
		}
		return s.withWayBack(ctx, func(w *wayBack) error { return w.remove(ctx) })
	}, func(w *wayBack) error {
		if err := w.Locked(ctx, func(l refresh.Ledger) error { return w.park(ctx, l) }); err != nil {
			return err
		}
		return s.mirror.Source.Detach(ctx, w.Name)
	})
}

// Remove takes away all that was set up for either direction. The source's fence stays, and unfence
// is called for the shards' if they are only a copy.
func (s *Stream) Remove(ctx context.Context, unfence Work) error {
	if err := s.cluster.ForgetSource(ctx); err != nil {
		return err
	}
	return s.mirror.Remove(ctx, func() error {
		if !s.cluster.Move().Final {
			return unfence(ctx)
		}
		return s.withWayBack(ctx, func(w *wayBack) error { return w.remove(ctx) })
	})
}

// Run follows the master's changes, and turns round when another becomes the master. Its error is
// replicate.ErrFinal once the way back is given up.
func (s *Stream) Run(ctx context.Context, o replicate.Options) error {
	for {
		master := s.cluster.Move().Master
		err := s.runWhile(ctx, master, &o)
		switch m := s.cluster.Move(); {
		case ctx.Err() != nil:
			return err
		case s.cluster.Outdated():
			return cmp.Or(replicate.Pause(ctx, time.Second), ErrOutdated) // the proxies open the new shards first
		case m.Final:
			return replicate.ErrFinal
		case errors.Is(err, errTurned) || errors.Is(err, replicate.ErrReversed) || err != nil && m.Master != master:
			if err := replicate.Pause(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		default:
			return err
		}
	}
}

var errTurned = errors.New("another database has become the master")

// runWhile ends when the master or the placement changes.
func (s *Stream) runWhile(ctx context.Context, master cluster.Master, o *replicate.Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer s.Close()
	go func() {
		for ctx.Err() == nil {
			changed := s.cluster.MoveChanged()
			if m := s.cluster.Move(); (m.Master == cluster.Shards) != (master == cluster.Shards) || m.Final || s.cluster.Outdated() {
				stop(errTurned)
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	err := s.either(ctx, func() error {
		defer func() { o.From, o.Now = time.Time{}, false }()
		return s.mirror.Replication.Run(ctx, *o)
	}, func(w *wayBack) error {
		switch {
		case o.Now || !o.From.IsZero():
			return errors.New("--from cannot be used while the shards are the master. Leave it out")
		case o.UntilCaughtUp:
			return w.Drain(ctx)
		case !o.Integrate:
			s.mirror.Log.Info("the shards are the master, and the process that integrates captures them too")
			<-ctx.Done()
			return ctx.Err()
		}
		s.mirror.Log.Info("the shards are the master, and their changes go back to the source")
		return s.mirror.RunBack(ctx, func(ctx context.Context) error { return w.explain(w.Follow(ctx)) })
	})
	if err == nil {
		return nil
	}
	_, _ = s.cluster.ReadMove(ctx) // it may have failed on a change that this process has yet to see
	return cmp.Or(context.Cause(ctx), err)
}
