package refresh

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
)

const (
	// A throttle rests this many times as long as the work has taken.
	restRatio = 2
	// Servers are busy while busyLevel of their other sessions are at work, on average over about
	// gaugeSamples looks.
	busyLevel    = 0.3
	gaugeSamples = 10
	gaugeEvery   = 100 * time.Millisecond
)

// throttle leaves busy servers to their clients for most of the time. It is safe for concurrent use.
type throttle struct {
	ctx  context.Context
	busy atomic.Bool

	mu   sync.Mutex
	free time.Time // when all work so far has been rested for
}

// rest is called after a piece of work. All who call it share one allowance.
func (t *throttle) rest(began time.Time) error {
	if !t.busy.Load() {
		return nil
	}
	t.mu.Lock()
	if t.free.Before(began) {
		t.free = began
	}
	t.free = t.free.Add((1 + restRatio) * time.Since(began))
	wait := time.Until(t.free)
	t.mu.Unlock()
	return replicate.Pause(t.ctx, wait)
}

// gaugeSource returns a throttle that holds while the source is busy with other sessions than those opened so far.
func (cs *connections) gaugeSource() (*throttle, error) {
	c, err := cs.source()
	if err != nil {
		return nil, err
	}
	own := strings.Join(cs.onSource, ", ")
	return cs.gauge(func() (int64, error) { return cs.Dialect.Active(c, own) })
}

// gaugeShards returns a throttle that holds while the shards are busy with other sessions than one on each.
func (cs *connections) gaugeShards(except []shard.Conn) (*throttle, error) {
	conns, err := cs.allShards()
	if err != nil {
		return nil, err
	}
	return cs.gauge(func() (all int64, err error) {
		for i, c := range conns {
			active, err := cs.Dialect.Active(c, fmt.Sprint(c.ID(), ", ", except[i].ID()))
			if all += active; err != nil {
				return 0, err
			}
		}
		return all, nil
	})
}

// gauge returns a throttle that follows a count of sessions at work, until the connections are closed.
func (cs *connections) gauge(count func() (int64, error)) (*throttle, error) {
	t, level := &throttle{ctx: cs.ctx}, 0.0
	look := func(weight float64) error {
		active, err := count()
		level += weight * (float64(active) - level)
		t.busy.Store(level >= busyLevel || err != nil)
		return err
	}
	for i := range gaugeSamples / 2 {
		if err := look(1 / float64(i+1)); err != nil {
			return nil, fmt.Errorf("counting the sessions at work: %w", err)
		}
	}
	ctx, stop := context.WithCancel(cs.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for err := error(nil); err == nil; { // a server that does not answer counts as busy
			if err = replicate.Pause(ctx, gaugeEvery); err == nil {
				err = look(1.0 / gaugeSamples)
			}
		}
	})
	cs.open = append(cs.open, func() { stop(); watching.Wait() })
	return t, nil
}
