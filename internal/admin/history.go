package admin

import (
	"context"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/traffic"
)

const (
	historyStep   = 2 * time.Second
	historyLength = 450
)

// moment is the traffic of one step.
type moment struct {
	rate     float64 // statements a second
	p50, p99 time.Duration
}

// history is the latest moments, oldest first.
type history struct {
	mu      sync.Mutex
	moments []moment
}

func (h *history) record(ctx context.Context, meter *traffic.Meter) {
	tick := time.NewTicker(historyStep)
	defer tick.Stop()
	for before, since := meter.Totals().Latencies, time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		all, now := meter.Totals().Latencies, time.Now()
		step := all.Since(before)
		h.add(moment{float64(step.Count()) / now.Sub(since).Seconds(), step.Quantile(0.5), step.Quantile(0.99)})
		before, since = all, now
	}
}

func (h *history) add(m moment) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.moments = append(h.moments[max(len(h.moments)+1-historyLength, 0):], m)
}

// series returns one figure of each moment.
func (h *history) series(of func(moment) float64) []float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	values := make([]float64, len(h.moments))
	for i, m := range h.moments {
		values[i] = of(m)
	}
	return values
}
