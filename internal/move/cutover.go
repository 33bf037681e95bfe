package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
)

// Cutover makes the shards the master, or the source again.
type Cutover struct {
	*Switch
	Mirror *refresh.Mirror
	Stream *Stream
	// Report is given each table's verdict.
	Report func(*refresh.Verdict)
}

func (c *Cutover) source() Database { return Database{Name: "the source", URL: c.Config.Source} }

func (c *Cutover) plan(back bool) Plan {
	p := Plan{Round: c.Stream.Round, Undo: c.Stream.Tidy}
	if !back {
		p.Kind, p.Fence, p.Heirs, p.Prepare = cluster.Cutover, []Database{c.source()}, c.shards(), c.prepare
		p.Drain = inTurn(c.Stream.Drain, c.create(reactions))
		p.Revert = c.drop(reactions)
		p.CleanUp = inTurn(c.Stream.Tidy, c.create(events))
		return p
	}
	p.Kind, p.Fence, p.Heirs, p.Prepare = cluster.Back, c.shards(), []Database{c.source()}, c.prepareBack
	p.Drain = inTurn(c.drop(events), c.Stream.Drain)
	p.Revert = c.create(events)
	p.Finish = inTurn(c.drop(reactions), c.Stream.Forward)
	p.CleanUp = c.Stream.Tidy
	return p
}

func inTurn(steps ...Work) Work {
	return func(ctx context.Context) error {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// due reports whether there is anything to do.
func (c *Cutover) due(ctx context.Context, back bool) (bool, error) {
	m, err := c.Server.Cluster().ReadMove(ctx)
	switch {
	case err != nil || m.Step != "":
		return true, err
	case back && m.Final:
		return false, errors.New(`there is no way back: "shardway replicate --remove" gave it up, so the source lacks the changes since`)
	case back == m.ToSource(true):
		c.sayMaster(back, " already")
		return false, nil
	}
	return true, nil
}

func (c *Cutover) sayMaster(source bool, when string) {
	if source {
		c.Say("the source is%s the master", when)
	} else {
		c.Say("the shards are%s the master, and the source is fenced", when)
	}
}

// Run switches to the shards, or back.
func (c *Cutover) Run(ctx context.Context, back bool) error {
	if due, err := c.due(ctx, back); !due || err != nil {
		return err
	}
	if err := c.Switch.Run(ctx, c.plan(back)); err != nil {
		return err
	}
	c.sayMaster(back, "")
	return nil
}

// Abort gives up the cut-over that is under way, in either direction.
func (c *Cutover) Abort(ctx context.Context) error {
	m, err := c.Server.Cluster().ReadMove(ctx)
	if err != nil {
		return err
	}
	return c.Switch.Abort(ctx, c.plan(m.Kind == cluster.Back))
}

// Show prints what Run would do, and fails if it is known that Run would refuse. It changes nothing.
func (c *Cutover) Show(ctx context.Context, back bool) error {
	if due, err := c.due(ctx, back); !due || err != nil {
		return err
	}
	cl := c.Server.Cluster()
	if m := cl.Move(); m.Step != "" {
		c.Say("%q is unfinished, at the step %q", m.Command(), m.Step)
	}
	proxies, err := cl.Proxies(ctx)
	if err != nil {
		return err
	}
	var held []string
	for _, p := range proxies {
		if p.Serves {
			held = append(held, p.Listen)
		}
	}
	if held == nil {
		held = []string{"none is running"}
	}
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	for i, step := range outline(back, strings.Join(cl.Layout().Shards, ", "), strings.Join(held, ", "), record) {
		c.Say("%d. %s", i+1, step)
	}
	if back {
		return nil
	}
	return c.vet(record)
}

func outline(back bool, shards, proxies string, record *blueprint.Record) []string {
	steps := []string{"compare the source with shards " + shards, "hold new transactions on the proxies (" + proxies + "), and let the open ones finish"}
	verb := "create"
	if back {
		verb, steps = "drop", append(steps, "fence the shards", "apply the last changes to the source, and move its id counters past the shards'")
	} else {
		steps = append(steps, "fence the source", "apply the last changes to the shards, and move their id counters past the source's")
	}
	for _, o := range slices.Concat(reactions(record), events(record)) {
		steps = append(steps, fmt.Sprintf("%s %s %s on the shards", verb, o.Kind, o.Name))
	}
	if back {
		return append(steps, "make the source the master, lift its fence, and release the clients")
	}
	return append(steps, "make the shards the master, and release the clients")
}

// prepare verifies the shards. The schema is checked first, since that is quick, and again last, since
// it may have changed meanwhile.
func (c *Cutover) prepare(ctx context.Context, seal Work) error {
	if _, err := c.record(ctx); err != nil {
		return err
	}
	c.Say("catching up")
	first := entries(c.Config, c.Server.Cluster().Layout().Shards)[0]
	return inTurn(c.carrySchema, seal, c.compare, c.recompute(first.URL), c.Stream.Prepare, c.carrySchema)(ctx)
}

func (c *Cutover) prepareBack(ctx context.Context, seal Work) error {
	return inTurn(c.Stream.Prepare, seal, c.compare, c.recompute(c.Config.Source), converge(c.Stream.Round))(ctx)
}

func (c *Cutover) recompute(url string) Work {
	return func(ctx context.Context) error { return c.Mirror.Recompute(ctx, url) }
}

// carrySchema gives the shards what no log shows, such as views and grants, and refuses if they lack any.
func (c *Cutover) carrySchema(ctx context.Context) error {
	if err := c.catchUp(c.Stream.Round)(ctx); err != nil {
		return err
	}
	if err := c.Mirror.Replication.Run(ctx, replicate.Options{Capture: true, Integrate: true, UntilCaughtUp: true}); err != nil {
		return err
	}
	record, err := c.record(ctx)
	if err != nil {
		return err
	}
	return c.vet(record)
}

func (c *Cutover) compare(ctx context.Context) error {
	c.Say("comparing")
	differing := 0
	err := c.Stream.Compare(ctx, nil, func(v *refresh.Verdict) {
		if c.Report(v); !v.Equal() {
			differing++
		}
	})
	if err == nil && differing > 0 && !c.Server.Cluster().SourceIsMaster() {
		return fmt.Errorf("tables that differ: %d. Run the command again, which gives the source the shards' rows", differing)
	} else if err == nil && differing > 0 {
		return fmt.Errorf(`tables that differ: %d. "shardway refresh --table NAME" makes one equal`, differing)
	}
	return err
}
