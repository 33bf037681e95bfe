package move

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/proxy"
)

// copyTries is how often a copy starts, when the schema changes under it.
const copyTries = 3

var errRedefined = errors.New("the schema has changed since the copy began")

// Reshard moves the partitions of some shards to empty ones.
type Reshard struct {
	*Switch
	Mirror   *refresh.Mirror
	From, To []string

	flow *refresh.Flow
	// schema is the fingerprint of the one that the targets have.
	schema string
}

// Run makes the move, or finishes one that was cut short.
func (r *Reshard) Run(ctx context.Context) error {
	if due, err := r.open(ctx); err != nil || !due {
		return err
	}
	defer r.flow.Close()
	if !r.committed() {
		if err := r.check(ctx); err != nil {
			return err
		}
		r.describe()
	}
	if err := r.Switch.Run(ctx, r.plan()); err != nil {
		return err
	}
	r.Say("done. Fenced, and no longer needed in the file: %s", list(r.From))
	return nil
}

// Show checks what it can without changing anything, and describes the move.
func (r *Reshard) Show(ctx context.Context) error {
	if due, err := r.open(ctx); err != nil || !due {
		return err
	}
	defer r.flow.Close()
	if r.committed() {
		r.Say("the switch is committed, and only has to be finished")
		return nil
	}
	if err := r.check(ctx); err != nil {
		return err
	}
	r.describe()
	rows, bytes, err := r.flow.Size(ctx)
	if err == nil {
		r.Say("about %d rows, %d MB, would be copied. Nothing was changed", rows, (bytes+1<<20-1)>>20)
	}
	return err
}

// Abort gives up the move that is under way, and empties its targets. From and To may be left out.
func (r *Reshard) Abort(ctx context.Context) error {
	m, err := r.Server.Cluster().ReadMove(ctx)
	if err != nil {
		return err
	}
	if m.Step != "" && m.Kind != cluster.Reshard {
		return m.Unfinished()
	}
	if m.Step == "" {
		return r.Switch.Abort(ctx, Plan{})
	}
	if r.From == nil {
		r.From, r.To = m.From, m.To
	}
	if _, err := r.open(ctx); err != nil {
		return err
	}
	defer r.flow.Close()
	return r.Switch.Abort(ctx, r.plan())
}

func list(names []string) string { return strings.Join(names, ", ") }

func (r *Reshard) committed() bool { return r.Server.Cluster().Move().Step.IsCommitted() }

// open checks the names, and reports whether there is anything to do.
func (r *Reshard) open(ctx context.Context) (due bool, err error) {
	c := r.Server.Cluster()
	m, err := c.ReadMove(ctx)
	if err != nil {
		return false, err
	}
	r.From = slices.Sorted(slices.Values(r.From))
	shards := c.Layout().Shards
	holds := func(name string) bool { return slices.Contains(shards, name) }
	lacks := func(name string) bool { return !holds(name) }
	switch {
	case m.Step != "" && (m.Kind != cluster.Reshard || !slices.Equal(m.From, r.From) || !slices.Equal(m.To, r.To)):
		return false, m.Unfinished()
	case c.SourceIsMaster():
		return false, errors.New(`the source is the master, so the shards are only a copy. Run "shardway cutover" first`)
	}
	if err := r.checkNames(); err != nil {
		return false, err
	}
	if !r.committed() {
		if m.Shards != nil && !slices.ContainsFunc(r.From, holds) && !slices.ContainsFunc(r.To, lacks) {
			r.Say("nothing to do: %s already hold the partitions", list(r.To))
			return false, nil
		}
		if at := slices.IndexFunc(r.From, lacks); at >= 0 {
			return false, fmt.Errorf("shard %q holds no partition. Give --from some of %s", r.From[at], list(shards))
		}
		if at := slices.IndexFunc(r.To, holds); at >= 0 {
			return false, fmt.Errorf("shard %q holds partitions. Give --to empty databases that you have added to the file", r.To[at])
		}
	}
	from := slices.SortedStableFunc(slices.Values(r.From), func(a, b string) int { return slices.Index(shards, a) - slices.Index(shards, b) })
	r.flow = &refresh.Flow{
		Mirror: r.Mirror, Name: fmt.Sprintf("shardway_%.6x", sha256.Sum256([]byte(c.ID()+list(r.To)))),
		From: entries(r.Config, from), To: entries(r.Config, r.To),
		Next:  func(l *layout.Layout) *layout.Layout { return l.Reshard(r.From, r.To) },
		Adapt: func(ctx context.Context, _ refresh.Ledger) error { return r.checkSchema(ctx) },
	}
	return true, nil
}

func (r *Reshard) checkNames() error {
	all := slices.Concat(r.From, r.To)
	for i, name := range all {
		switch {
		case slices.Contains(all[:i], name):
			return fmt.Errorf("shard %q is named twice. Partitions move only to empty shards, so name each once", name)
		case entries(r.Config, all[i:i+1]) == nil && (i >= len(r.From) || r.Server.Cluster().Move().Shards == nil):
			return r.Config.Errorf(0, `"shards" does not list %q. Add it, and send each proxy SIGHUP`, name)
		}
	}
	return nil
}

// check finds what would stop the move, before anything is changed.
func (r *Reshard) check(ctx context.Context) error {
	l := r.Server.Cluster().Layout()
	if moved := l.Count(r.From...); moved < len(r.To) {
		return fmt.Errorf("%s hold %d partitions, which cannot fill %d shards. Give --to fewer", list(r.From), moved, len(r.To))
	}
	err := r.flow.Check(ctx)
	for _, to := range r.flow.To {
		err = errors.Join(err, r.withTarget(ctx, to, (*target).check))
	}
	return err
}

func (r *Reshard) describe() {
	l := r.Server.Cluster().Layout()
	next := r.flow.Next(l)
	for _, name := range r.From {
		r.Say("shard %s gives up %d partitions", name, l.Count(name))
	}
	for _, name := range r.To {
		if name == next.Shards[0] {
			r.Say("shard %s gets %d partitions, and becomes the first shard", name, next.Count(name))
		} else {
			r.Say("shard %s gets %d partitions", name, next.Count(name))
		}
	}
}

func (r *Reshard) plan() Plan {
	return Plan{
		Kind: cluster.Reshard, From: r.From, To: r.To, Fence: shardDatabases(r.flow.From, false), Heirs: shardDatabases(r.flow.To, false),
		Prepare: r.prepare, Round: r.flow.Step, Drain: r.drain, Finish: r.finish, CleanUp: r.cleanUp, Undo: r.undo,
		Layout: func(l *layout.Layout) (*layout.Layout, error) { return r.flow.Next(l), nil },
	}
}

func (r *Reshard) prepare(ctx context.Context, seal Work) (err error) {
	for range copyTries {
		if err = r.copy(ctx, seal); !errors.Is(err, errRedefined) {
			break
		}
	}
	if err != nil || r.flow.From[0].Name != r.Server.Cluster().Pools[0].Name {
		return err
	}
	if err := r.Mirror.Recompute(ctx, r.flow.To[0].URL); err != nil { // an earlier run may have made them
		return err
	}
	return r.withTarget(ctx, r.flow.To[0], (*target).inherit)
}

// copy gives the targets the schema and the rows, and verifies them.
func (r *Reshard) copy(ctx context.Context, seal Work) error {
	objects, err := r.objects(ctx, r.flow.To[0])
	if err != nil {
		return err
	}
	r.schema = fingerprint(objects)
	r.Say("creating the schema")
	if err := r.eachTarget(ctx, (*target).begin); err != nil {
		return cmp.Or(r.checkSchema(ctx), err)
	}
	var standing *refresh.Standing
	err = r.flow.Locked(ctx, func(l refresh.Ledger) (err error) {
		standing, err = l.Standing()
		return err
	})
	if err == nil && standing == nil {
		err = r.flow.Start(ctx, false)
	}
	if err != nil {
		return err
	}
	for _, step := range []struct {
		what string
		do   Work
	}{
		{"copying the rows", r.flow.Step},
		{"creating indexes, views and grants", func(ctx context.Context) error { return r.eachTarget(ctx, (*target).complete) }},
		{"catching up", converge(r.flow.Step)},
		{"verifying the copy", inTurn(seal, r.verify, converge(r.flow.Step))},
	} {
		r.Say("%s", step.what)
		if err := step.do(ctx); err != nil {
			return cmp.Or(r.checkSchema(ctx), err)
		}
	}
	return r.checkSchema(ctx)
}

func (r *Reshard) verify(ctx context.Context) error {
	var faults []string
	var tables, rows int64
	err := r.flow.Compare(ctx, nil, func(v *refresh.Verdict) {
		if tables, rows = tables+1, rows+v.Rows; !v.Equal() {
			faults = append(faults, v.Label+": "+strings.Join(v.Named[:min(len(v.Named), 3)], "; "))
		}
	})
	switch {
	case err != nil:
		return err
	case faults != nil:
		return fmt.Errorf("the copy is not right:\n  %s\nSee that nothing else writes to the new shards, run \"shardway check --rows\", and then this command again",
			strings.Join(faults, "\n  "))
	}
	r.Say("%d tables, %d rows: equal", tables, rows)
	return nil
}

func (r *Reshard) drain(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return r.flow.Drain(ctx) })
	group.Go(func() error { return r.checkSchema(ctx) }) // an index or a grant raises no version
	return group.Wait()
}

func (r *Reshard) checkSchema(ctx context.Context) error {
	objects, err := r.objects(ctx, r.flow.To[0])
	if err == nil && fingerprint(objects) != r.schema {
		return fmt.Errorf("%w. Run the command again, when the schema is left alone", errRedefined)
	}
	return err
}

// finish ends the flow, whose rows the targets' triggers must not see, and then creates those.
func (r *Reshard) finish(ctx context.Context) error {
	if err := r.flow.End(ctx, func(refresh.Ledger) error { return nil }); err != nil {
		return err
	}
	return r.eachTarget(ctx, (*target).wake)
}

func (r *Reshard) cleanUp(ctx context.Context) error {
	r.Say("cleaning up")
	if len(r.flow.From) < len(r.From) {
		r.Say("some of %s are no longer in the file, so what captured their changes is left on them", list(r.From))
	}
	if err := r.flow.Detach(ctx); err != nil {
		return err
	}
	c, err := cluster.Open(ctx, proxy.Options{Config: r.Config, Dialect: r.SQL}.Cluster())
	if err != nil {
		return err
	}
	defer c.Close()
	if err := r.leaveWayBack(ctx, c); err != nil {
		return err
	}
	if len(r.To) > 1 { // some directory entries went to several
		if err := c.Sweep(ctx); err != nil {
			return fmt.Errorf("sweeping the directory: %w", err)
		}
	}
	return r.eachTarget(ctx, func(t *target) error { return t.ledger.Drop() })
}

// leaveWayBack ends the capture of the old shards for the source. The new ones are captured once replicate has found them.
func (r *Reshard) leaveWayBack(ctx context.Context, c *cluster.Cluster) error {
	control, err := r.Mirror.ReadControlOn(ctx, c.Pools[0])
	if err != nil || control.Name == "" {
		return err
	}
	return newWayBack(r.Mirror, control.Name, r.From).Detach(ctx)
}

func (r *Reshard) undo(ctx context.Context) error {
	if err := r.flow.Detach(ctx); err != nil {
		return err
	}
	return r.eachTarget(ctx, (*target).restore)
}

func (r *Reshard) eachTarget(ctx context.Context, do func(*target) error) error {
	var group errgroup.Group
	for _, to := range r.flow.To {
		group.Go(func() error { return r.withTarget(ctx, to, do) })
	}
	return group.Wait()
}
