package refresh

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/replicate"
)

const (
	// A throttle rests this many times as long as the work has taken.
	restRatio = 2
	// The source is busy while busyLevel of its other sessions are at work, on average over about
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

// gauge returns a throttle that holds while the source is busy with other sessions than those opened so far.
func (cs *connections) gauge() (*throttle, error) {
	c, err := cs.source()
	if err != nil {
		return nil, err
	}
	t, own, level := &throttle{ctx: cs.ctx}, strings.Join(cs.onSource, ", "), 0.0
	look := func(weight float64) error {
		active, err := cs.Dialect.Active(c, own)
		level += weight * (float64(active) - level)
		t.busy.Store(level >= busyLevel || err != nil)
		return err
	}
	for i := range gaugeSamples / 2 {
		if err := look(1 / float64(i+1)); err != nil {
			return nil, fmt.Errorf("counting the source's sessions: %w", err)
		}
	}
	ctx, stop := context.WithCancel(cs.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for err := error(nil); err == nil; { // a source that does not answer counts as busy
			if err = replicate.Pause(ctx, gaugeEvery); err == nil {
				err = look(1.0 / gaugeSamples)
			}
		}
	})
	cs.open = append(cs.open, func() { stop(); watching.Wait() })
	return t, nil
}
