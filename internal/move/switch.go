// Package move changes the master, or the placement, under live traffic.
//
// Cut-over and reshard share one Switch. Its record on the first shard says how far it has come, and
// every proxy follows that. One update of the record commits the move: before it only the old master
// takes writes, and after it only the new one. A command that is killed is run again, or aborted.
package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

const (
	// DefaultPatience is how long a switch waits for open transactions.
	DefaultPatience = 10 * time.Second
	// firstHold is how long the first try holds clients for others' transactions. Each doubles it.
	firstHold = 250 * time.Millisecond
	// drainLimit bounds the work between the fence and the commit.
	drainLimit = time.Minute
	// firstConnections is about how many a command opens to the first heir while the clients wait.
	firstConnections = 6
	// handover is how long the servers get to notice that a command was killed.
	handover = 3 * time.Second
)

// Work is one part of a plan. Nil does nothing. Any may run again after a kill.
type Work func(context.Context) error

func (w Work) do(ctx context.Context) error {
	if w == nil {
		return nil
	}
	return w(ctx)
}

// Plan is what one command does its own way.
type Plan struct {
	Kind cluster.MoveKind
	// From and To are the shards of a reshard.
	From, To []string
	// Fence is the databases that take no write from the pause on.
	Fence []Database
	// Heirs is those that take the writes instead. A fence that they have is opened after Finish.
	Heirs []Database

	// Prepare copies and verifies, while the clients go on. It calls seal right before it verifies,
	// after which the heirs' tables must stay as they are.
	Prepare func(ctx context.Context, seal Work) error
	// Round applies the backlog. It is repeated right before each try at the pause.
	Round Work
	// Drain gives the new master all that the old one has, which no longer changes.
	Drain Work
	// Revert takes back what Drain did that the old master cannot live with, before the clients go on.
	Revert Work
	// Layout returns the placement after a reshard. It gives the same each time.
	Layout func(old *layout.Layout) (*layout.Layout, error)
	// Finish runs after the commit, while the clients still wait, and CleanUp once they go on.
	Finish, CleanUp Work
	// Undo takes away what Prepare has made.
	Undo Work
}

// Switch runs plans. Its server's cluster must be running.
type Switch struct {
	Server *proxy.Server
	Config *config.Config
	SQL    proxy.Dialect
	Fencer Fencer
	// Reserve is where SQL, and a plan's work, get their connections from.
	Reserve *shard.Reserve
	// Patience bounds the wait for open transactions. Zero means DefaultPatience.
	Patience time.Duration
	// Say reports progress.
	Say func(format string, args ...any)
}

// run is one command's go at a plan.
type run struct {
	*Switch
	Plan
	// cluster keeps the record. A reshard replaces it.
	cluster        *cluster.Cluster
	record         cluster.Move
	fences, lifted []*fence
	// verified is on the heirs, from their comparison on.
	verified seal
	held     time.Time
}

// busy is what a switch has waited for in vain.
type busy []string

func (b busy) Error() string { return strings.Join(b, "; ") }

func (s *Switch) patience() time.Duration { return cmp.Or(s.Patience, DefaultPatience) }

// begin makes this process the owner of the plan's move, which may be one that was cut short.
func (s *Switch) begin(ctx context.Context, p Plan) (r *run, err error) {
	r = &run{Switch: s, Plan: p, cluster: s.Server.Cluster()}
	if r.record, err = r.unowned(ctx); err != nil {
		return nil, err
	}
	m := &r.record
	if m.Step != "" && (m.Kind != p.Kind || !slices.Equal(m.From, p.From) || !slices.Equal(m.To, p.To)) {
		return nil, m.Unfinished()
	}
	r.fences, r.lifted = r.fencesOn(p.Fence), r.fencesOn(p.Heirs)
	r.verified.databases = r.lifted
	m.Kind, m.From, m.To = p.Kind, p.From, p.To
	if m.Step == cluster.Tidying {
		m.Step = cluster.Released
	}
	if m.Step == cluster.Fencing || r.committed() {
		return r, r.step(ctx, m.Step)
	}
	return r, r.step(ctx, cluster.Preparing)
}

// unowned returns the record, unless the command that owns it is running.
func (r *run) unowned(ctx context.Context) (cluster.Move, error) {
	for began := time.Now(); ; {
		m, err := r.cluster.ReadMove(ctx)
		if err != nil || m.Owner == 0 {
			return m, err
		}
		if alive, err := r.cluster.IsAlive(m.Owner); err != nil || !alive {
			return m, err
		}
		if time.Since(began) > handover {
			return m, fmt.Errorf("%q is running in another process. Wait for it, or stop it first", m.Command())
		}
		if err := replicate.Pause(ctx, 50*time.Millisecond); err != nil {
			return m, err
		}
	}
}

func (r *run) committed() bool { return r.record.Step.IsCommitted() }

func (r *run) step(ctx context.Context, step cluster.Step) error {
	next := r.record
	next.Step, next.Owner = step, r.cluster.ProcessID()
	err := r.cluster.SaveMove(ctx, &next)
	if err == nil {
		r.record = next
	}
	return err
}

func (r *run) end(ctx context.Context) error {
	r.record = r.record.Ended()
	return r.cluster.SaveMove(ctx, &r.record)
}

func (r *run) close() {
	r.Reserve.Clear()
	for _, f := range slices.Concat(r.fences, r.lifted) {
		f.close()
	}
	if r.cluster != r.Server.Cluster() {
		r.cluster.Close()
	}
}

// Run makes a move, or finishes one that was cut short. If it fails before the commit, the clients
// go on with the old master. A reshard then keeps its copy for another run.
func (s *Switch) Run(ctx context.Context, p Plan) error {
	r, err := s.begin(ctx, p)
	if err != nil {
		return err
	}
	defer r.close()
	if !r.committed() {
		if err := r.reachCommit(ctx); err != nil {
			return r.giveUp(context.WithoutCancel(ctx), cmp.Or(context.Cause(ctx), err))
		}
	}
	if err := r.conclude(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the switch is committed, but not finished: %w. Run %q again", err, r.record.Command())
	}
	return nil
}

// Abort gives up a move that is not committed.
func (s *Switch) Abort(ctx context.Context, p Plan) error {
	if m, err := s.Server.Cluster().ReadMove(ctx); err != nil {
		return err
	} else if m.Step == "" {
		s.Say("no switch is under way")
		return nil
	}
	r, err := s.begin(ctx, p)
	if err != nil {
		return err
	}
	defer r.close()
	if r.committed() {
		return fmt.Errorf("the switch is committed, and cannot be aborted. Run %q again to finish it", r.record.Command())
	}
	if err := r.letGo(ctx); err != nil {
		return err
	}
	if err := r.undo(ctx); err != nil {
		return err
	}
	s.Say("aborted")
	return nil
}

func (r *run) reachCommit(ctx context.Context) error {
	if r.record.Step == cluster.Fencing { // the clients need not wait for the checks
		if err := r.letGo(ctx); err != nil {
			return err
		}
	}
	if err := r.await(ctx, r.patience()); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	r.Say("waiting for open transactions")
	if err := r.awaitOld(ctx, r.patience()); err != nil { // which would keep the fence's triggers out too
		return err
	}
	for _, f := range r.fences {
		r.Say("preparing the fence on %s", f.Name)
		if err := f.install(ctx, r.patience()); err != nil {
			return err
		}
	}
	for limit, left := firstHold, r.patience(); ; limit = min(2*limit, drainLimit/2) {
		began := time.Now()
		err := r.try(ctx, left, limit)
		if _, waited := errors.AsType[busy](err); !waited {
			return err
		}
		if left -= time.Since(began); left <= 0 {
			return err
		}
		if err := r.letGo(ctx); err != nil {
			return err
		}
	}
}

func (r *run) awaitOld(ctx context.Context, patience time.Duration) error {
	if err := r.step(ctx, cluster.Waiting); err != nil {
		return err
	}
	return r.await(ctx, patience)
}

// try waits for old transactions, and then holds the clients while it waits for the rest.
func (r *run) try(ctx context.Context, patience, limit time.Duration) error {
	if err := r.awaitOld(ctx, patience); err != nil {
		return err
	}
	drained := seal{databases: r.fences}
	if err := inTurn(r.stock, r.catchUp(r.Round), drained.set)(ctx); err != nil {
		return err
	}
	r.Say("holding new transactions")
	r.held = time.Now()
	if err := r.step(ctx, cluster.Holding); err != nil {
		return err
	}
	if what, err := r.verified.broken(ctx); err != nil {
		return err
	} else if what != "" {
		return fmt.Errorf("%s since the comparison. Leave the tables there alone, and run the command again", what)
	}
	if err := r.await(ctx, limit); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, drainLimit, fmt.Errorf("the last changes did not arrive within %v", drainLimit))
	defer cancel()
	if err := r.shut(ctx, limit); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	r.Say("draining")
	if err := r.Drain.do(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if what, err := drained.broken(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	} else if what != "" { // the next try carries it, or refuses
		return busy{what + " during the switch"}
	}
	return r.commit(ctx)
}

// stock opens the connections that the pause will need.
func (r *run) stock(ctx context.Context) error {
	var group errgroup.Group
	for _, s := range slices.Concat(r.Fence, r.Heirs) {
		n := 2
		if s == r.Heirs[0] {
			n = firstConnections
		}
		group.Go(func() error { return r.Reserve.Fill(ctx, s.URL, shard.Login{}, n, r.SQL.Exercise) })
	}
	return group.Wait()
}

func (r *run) await(ctx context.Context, limit time.Duration) error {
	obstacles, err := r.cluster.Await(ctx, r.record, limit)
	if len(obstacles) > 0 {
		return busy(obstacles)
	}
	return err
}

// aside runs work while the clients are held, without switching.
func (r *run) aside(ctx context.Context, limit time.Duration, work func() error) error {
	hold, after := cluster.Holding, cluster.Preparing
	if r.committed() {
		hold, after = cluster.Tidying, cluster.Released
	}
	if err := r.step(ctx, hold); err != nil {
		return err
	}
	err := r.await(ctx, limit)
	if err == nil {
		err = work()
	}
	if failed := r.step(context.WithoutCancel(ctx), after); failed != nil {
		return failed
	}
	return err
}

func (r *run) shut(ctx context.Context, limit time.Duration) error {
	if err := r.step(ctx, cluster.Fencing); err != nil {
		return err
	}
	if r.Kind != cluster.Cutover { // the clients were on the shards
		if err := r.cluster.Settle(ctx); err != nil {
			return err
		}
	}
	for _, f := range r.fences {
		r.Say("fencing %s", f.Name)
		if err := f.shut(ctx, limit); err != nil {
			return err
		}
	}
	return nil
}

// letGo returns to Preparing. It first changes the record, which fails if the move was committed
// or taken over unnoticed, and only then opens the fences.
func (r *run) letGo(ctx context.Context) error {
	if r.record.Step == cluster.Fencing {
		if err := r.step(ctx, cluster.Fencing); err != nil {
			return err
		}
		if err := r.Revert.do(ctx); err != nil {
			return err
		}
		for _, f := range r.fences {
			if err := f.open(ctx); err != nil {
				return err
			}
		}
	}
	return r.step(ctx, cluster.Preparing)
}

func (r *run) undo(ctx context.Context) error {
	if err := r.Undo.do(ctx); err != nil {
		return err
	}
	if err := removeAll(ctx, r.fences); err != nil {
		return err
	}
	return r.end(ctx)
}

// giveUp lets the clients go on with the old master, and explains why.
func (r *run) giveUp(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	if _, waited := errors.AsType[busy](cause); waited {
		cause = fmt.Errorf("gave up after %v: %w. Remove the cause, or give a longer --patience", r.patience(), cause)
	}
	err := r.letGo(ctx)
	if err == nil && r.Kind == cluster.Reshard {
		err = removeAll(ctx, r.fences)
	} else if err == nil {
		err = r.undo(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe switch was left unfinished: %v. Run %q again, or with --abort", cause, err, r.record.Command())
	}
	return fmt.Errorf("%w\nNothing was switched", cause)
}
