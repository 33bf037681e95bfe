package move

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
)

// prepare runs the plan's Prepare, and gives up if that waits too long for a transaction.
func (r *run) prepare(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watch sync.WaitGroup
	defer watch.Wait()
	defer stop(nil)
	pools := r.cluster.Pools
	if connector, err := r.SQL.Connect(r.Config.Source, r.Config.Database); r.Config.Source != "" && err == nil {
		pools = append([]*shard.Pool{shard.NewPool("source", connector)}, pools...)
		defer pools[0].Close()
	}
	watch.Go(func() {
		for ctx.Err() == nil {
			r.clearLost(ctx)
			if found := r.delaying(ctx, pools); found != nil {
				stop(found)
			}
			_ = replicate.Pause(ctx, min(r.patience(), time.Second)) // the loop ends with ctx
		}
	})
	if err := r.Prepare(ctx, r.verified.set); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// clearLost ends the transactions of proxies that do not answer. Like delaying, it leaves a server's
// failure for the steps to meet.
func (r *run) clearLost(ctx context.Context) {
	if _ = r.cluster.FenceLost(); r.Kind == cluster.Cutover {
		_ = r.fences[0].evict(ctx)
	}
}

func (r *run) delaying(ctx context.Context, pools []*shard.Pool) (found busy) {
	for _, pool := range pools {
		_ = cluster.Borrow(ctx, pool, func(c shard.Conn) error {
			what, err := r.Fencer.Delaying(c, r.patience())
			if what != "" {
				found = append(found, fmt.Sprintf("a snapshot of %q waits for %s", pool.Name, what))
			}
			return err
		})
	}
	return found
}
