// Package procs runs the process on no more processors than its load needs.
//
// A proxy does a few microseconds of work for each message. With a processor to spare, Go wakes a
// second thread for most of them, which costs more than the work, and takes the processor from a
// database on the same machine.
package procs

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"
)

const (
	period = 100 * time.Millisecond
	// The share of its processors above which it takes more, and of one fewer below which it gives one up.
	busy, slack = 0.85, 0.5
	// calm is how many periods of slack come before it gives one up.
	calm = 10
)

// Fit sets GOMAXPROCS by the load until ctx ends, unless the environment has set it.
func Fit(ctx context.Context) {
	most := runtime.GOMAXPROCS(0)
	if os.Getenv("GOMAXPROCS") != "" || most == 1 {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	g := governor{most: most, now: 1}
	for spent, since := cpuTime(), time.Now(); ; {
		runtime.GOMAXPROCS(g.now)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		before, elapsed := spent, time.Since(since)
		spent, since = cpuTime(), time.Now()
		g.observe(float64(spent-before) / float64(elapsed))
	}
}

// governor chooses a number of processors.
type governor struct {
	most, now int
	slack     int // periods in a row
}

// observe takes how many processors' worth of time the last period used.
func (g *governor) observe(used float64) {
	if g.slack++; used >= slack*float64(g.now-1) {
		g.slack = 0
	}
	switch {
	case used > busy*float64(g.now):
		g.now = min(2*g.now, g.most)
	case g.slack >= calm:
		g.now, g.slack = g.now-1, 0
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
