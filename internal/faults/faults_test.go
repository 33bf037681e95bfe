package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

var (
	seedFlag      = flag.Uint64("seed", 1, "chooses the faults and what the clients do")
	transfersFlag = flag.Int("transfers", 200, "the least number of acknowledged transfers")
	killsFlag     = flag.Int("kills", 6, "the least number of proxies and shards to kill")
	stallFlag     = flag.Duration("stall", time.Second, "the longest that a process is stopped or a relay stalls")
)

func TestFaults(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, ownServers(t, dialect), bankTables, testdb.Program(t))
		started, c := time.Now(), newChaos(r)
		c.run(c.rounds)
		r.Logf("seed %d, %v\n%s", *seedFlag, time.Since(started).Round(time.Second), c.figures())
		for _, problem := range c.problems {
			r.Error(problem)
		}
	})
}

func newChaos(r *rig) *chaos {
	return &chaos{
		bank: newBank(r), random: rand.New(rand.NewPCG(*seedFlag, 0)), longest: *stallFlag,
		done: map[harm]int{}, struck: map[fault]bool{},
	}
}

// run makes faults under the workload until there have been enough, or there is a problem.
func (c *chaos) run(faults func(yield func(fault) bool)) {
	stop := c.startWorkers()
	defer stop()
	for f := range faults {
		left := *transfersFlag - c.counted("transfer", acknowledged)
		if left <= 0 && c.kills() >= *killsFlag || !c.sound() {
			break
		}
		if c.random.IntN(10) == 0 {
			c.defining.Store(true)
		}
		c.breathe(max(5, left/(2*max(*killsFlag-c.kills(), 1))))
		if c.strike(f); c.random.IntN(4) > 0 { // else the next fault meets what this one has left
			c.settle()
		}
		if !c.sound() {
			c.Logf("the last fault was: %v", f)
		}
	}
	if !c.sound() {
		for p := range proxyCount {
			c.killProxy(p) // frees the clients that hang
		}
		return
	}
	stop()
	c.verify()
}

func (c *chaos) startWorkers() (stop func()) {
	ctx, cancel := context.WithCancel(c.Context())
	var group sync.WaitGroup
	for i := range workers + workers/2 {
		w := &worker{
			client: &client{rig: c.rig, proxy: i % proxyCount, binds: i/proxyCount%2 == 1},
			bank:   c.bank, random: rand.New(rand.NewPCG(*seedFlag, uint64(i+1))), coin: int64(i + 1),
		}
		if i < workers {
			group.Go(func() { w.work(ctx, mixed) })
		} else {
			group.Go(func() { w.work(ctx, short) })
		}
	}
	return func() {
		cancel()
		group.Wait()
	}
}

func (c *chaos) figures() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%-24s %12s %8s %8s\n", "", "acknowledged", "refused", "unknown")
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		n := c.counts[name]
		fmt.Fprintf(&b, "%-24s %12d %8d %8d\n", name, n[acknowledged], n[refused], n[unknown])
	}
	fmt.Fprintf(&b, "errors: %v\nfaults: %v\n", c.errors, c.done)
	fmt.Fprintf(&b, "different faults at steps: %d; traps that stayed empty: %d\n", len(c.struck), c.missed)
	if n := len(c.settling); n > 0 {
		slices.Sort(c.settling)
		fmt.Fprintf(&b, "prepared branches were settled %d times: median %v, longest %v\n", n, c.settling[n/2], c.settling[n-1])
	}
	fmt.Fprintf(&b, "problems: %d", len(c.problems))
	return b.String()
}
