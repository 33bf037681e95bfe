package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// commit stores the new master or placement.
func (r *run) commit(ctx context.Context) (err error) {
	r.Say("switching")
	next := r.record
	next.Step, next.Switches = cluster.Committed, next.Switches+1
	switch r.Kind {
	case cluster.Cutover:
		next.Master, next.Final = cluster.Shards, false
		err = r.cluster.SaveMove(ctx, &next)
	case cluster.Back:
		next.Master = cluster.Source
		err = r.cluster.SaveMove(ctx, &next)
	case cluster.Reshard:
		l, failed := r.Layout(r.cluster.Layout())
		if failed != nil {
			return failed
		}
		err = r.cluster.CommitLayout(ctx, &next, l)
	}
	if err == nil {
		r.record = next
	}
	return err
}

// conclude does all that follows the commit.
func (r *run) conclude(ctx context.Context) error {
	if r.record.Step == cluster.Committed {
		if err := r.release(ctx); err != nil {
			return err
		}
	}
	if err := r.CleanUp.do(ctx); err != nil {
		return err
	}
	if err := removeAll(ctx, r.lifted); err != nil {
		return err
	}
	return r.end(ctx)
}

func (r *run) release(ctx context.Context) error {
	if err := r.Finish.do(ctx); err != nil {
		return err
	}
	if r.Kind == cluster.Reshard && r.record.Former != r.record.Shards[0] {
		if err := r.changeFirst(ctx); err != nil {
			return err
		}
	}
	for _, f := range r.lifted {
		if err := f.open(ctx); err != nil {
			return err
		}
	}
	// A client that listens must have moved before another can notify. A proxy that takes longer
	// keeps its own clients waiting.
	if _, err := r.cluster.Await(ctx, r.record, firstHold); err != nil {
		return err
	}
	r.Say("releasing")
	if err := r.step(ctx, cluster.Released); err != nil {
		return err
	}
	if r.cluster.Outdated() { // it knows too few shards to fence a proxy
		if err := r.reopen(ctx); err != nil {
			return err
		}
	}
	late, err := r.cluster.Await(ctx, r.record, r.patience())
	for _, obstacle := range late {
		r.Say("still held: %s", obstacle)
	}
	if !r.held.IsZero() {
		r.Say("clients were held for about %v", time.Since(r.held).Round(time.Millisecond))
	}
	return err
}

// changeFirst moves the placement and the record to the new first shard.
func (r *run) changeFirst(ctx context.Context) error {
	if r.cluster.Outdated() {
		l, err := r.Layout(r.cluster.Layout())
		if err != nil {
			return err
		}
		if err := r.onShard(ctx, l.Shards[0], func(c shard.Conn) error { return r.cluster.HandOver(c, r.record, l) }); err != nil {
			return err
		}
		if err := r.reopen(ctx); err != nil {
			return err
		}
	}
	return r.onShard(ctx, r.record.Former, r.cluster.Retire)
}

// reopen goes on under the new placement.
func (r *run) reopen(ctx context.Context) error {
	c, err := cluster.Open(ctx, proxy.Options{Config: r.Config, Dialect: r.SQL}.Cluster())
	if err != nil {
		return err
	}
	r.cluster = c
	return r.step(ctx, r.record.Step)
}

func (r *run) onShard(ctx context.Context, name string, use func(shard.Conn) error) error {
	at := slices.IndexFunc(r.Config.Shards, func(s config.Shard) bool { return s.Name == name })
	if at < 0 {
		return r.Config.Errorf(0, "shard %q is missing. Keep it in the file until the reshard has ended", name)
	}
	c, err := r.connect(ctx, r.Config.Shards[at].URL)
	if err == nil {
		defer c.Close()
		err = use(c)
	}
	if err != nil {
		return fmt.Errorf("shard %q: %w", name, err)
	}
	return nil
}

func (s *Switch) connect(ctx context.Context, url string) (shard.Conn, error) {
	connector, err := s.SQL.Connect(url, s.Config.Database)
	if err != nil {
		return nil, err
	}
	return connector.Connect(ctx, shard.Login{})
}
