package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// harm is what a fault does to a proxy, a shard or the way between them.
type harm string

const (
	killProxy  harm = "kill the proxy"
	killShard  harm = "kill the shard"
	pauseProxy harm = "stop the proxy"
	pauseShard harm = "stop the shard"
	cut        harm = "cut"
	stall      harm = "stall"
)

// fault is a harm, at any moment or at a step's request or reply.
type fault struct {
	harm  harm
	step  step
	reply bool
}

func (f fault) String() string {
	switch {
	case f.step == "":
		return string(f.harm)
	case f.reply:
		return fmt.Sprintf("%s after the %s", f.harm, f.step)
	}
	return fmt.Sprintf("%s before the %s", f.harm, f.step)
}

// chaos makes faults.
type chaos struct {
	*bank
	random  *rand.Rand
	longest time.Duration // of a stop or a stall
	// sparesFirst lets only the other proxy be killed.
	sparesFirst bool

	done     map[harm]int
	struck   map[fault]bool // at steps
	missed   int            // traps that nothing ran into
	settling []time.Duration
}

// moments lists the request and the reply of every step.
func moments() (all []fault) {
	for _, s := range []step{stepVerdict, stepPrepare, stepDecide, stepFinish, stepProbe, stepResolve, stepSweep, stepBatch, stepDefine} {
		all = append(all, fault{step: s}, fault{step: s, reply: true})
	}
	return all
}

// rounds returns faults in rounds. Each has every moment and every harm, and after three each moment
// has met both kills and a cut.
func (c *chaos) rounds(yield func(fault) bool) {
	harms := []harm{killProxy, killShard, cut, killProxy, killShard, pauseProxy, killProxy, killShard, stall}
	for round, offset := 0, c.random.IntN(3); ; round++ {
		faults := moments()
		for i := range faults {
			faults[i].harm = harms[round/3*3%len(harms)+(round+offset+i)%3]
		}
		for _, h := range []harm{killProxy, killShard, pauseProxy, pauseShard, cut, stall} {
			faults = append(faults, fault{harm: h})
		}
		c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, f := range faults {
			if !yield(f) {
				return
			}
		}
	}
}

func (c *chaos) kills() int { return c.done[killProxy] + c.done[killShard] }

// strike makes a fault, and brings back what it took away.
func (c *chaos) strike(f fault) {
	length := time.Duration(c.random.Int64N(int64(c.longest)))
	at, skip := catch{proxy: c.random.IntN(proxyCount), shard: c.random.IntN(shardCount)}, c.random.IntN(shardCount)
	if f.step != "" {
		var ok bool
		if at, ok = c.ambush(f, skip); !ok {
			c.missed++
			return
		}
		c.struck[f] = true
	}
	c.done[f.harm]++
	release := func(pass bool) {
		if at.pass != nil {
			at.pass <- pass
		}
	}
	var resume func()
	switch way := c.relays[at.proxy][at.shard]; f.harm {
	case killProxy:
		if c.sparesFirst {
			at.proxy = 1
		}
		c.killProxy(at.proxy)
		release(skip == 0) // what it had sent may still arrive
		c.startProxy(at.proxy)
	case killShard:
		c.servers[at.shard].Kill()
		release(false)
		c.restartShard(at.shard)
	case cut:
		if release(false); f.step == "" {
			way.cut()
		}
	case pauseProxy:
		resume = c.proxies[at.proxy].Pause()
	case pauseShard:
		resume = c.servers[at.shard].Pause()
	case stall:
		resume = way.stall()
	}
	if resume != nil {
		time.Sleep(length)
		resume()
		release(true)
	}
}

// ambush waits until a relay holds the message that a fault is for.
func (c *chaos) ambush(f fault, skip int) (catch, bool) {
	switch f.step {
	case stepProbe, stepResolve: // recovery needs a branch in doubt
		at, ok := c.ambush(fault{step: stepDecide, reply: skip > 0}, 0)
		if !ok {
			return at, false
		}
		defer c.trap.Store(nil)
		t := c.arm(f.step, f.reply, 0)
		at.pass <- false
		return c.spring(t)
	case stepDefine:
		t := c.arm(f.step, f.reply, skip)
		c.defining.Store(true)
		return c.spring(t)
	}
	return c.spring(c.arm(f.step, f.reply, 0))
}

func (c *chaos) spring(t *trap) (catch, bool) {
	select {
	case at := <-t.sprung:
		return at, true
	case <-time.After(8 * time.Second):
	}
	if !c.trap.CompareAndSwap(t, nil) { // it has a request, whose reply may be late or never come
		go func() { (<-t.sprung).pass <- true }()
	}
	return catch{}, false
}

// settle waits for the branches that are prepared now to end.
func (c *chaos) settle() {
	doubts := c.prepared()
	if len(doubts) == 0 {
		return
	}
	took, ok := within(patience/2, func() bool {
		now := c.prepared()
		doubts = slices.DeleteFunc(doubts, func(name string) bool { return !slices.Contains(now, name) })
		return len(doubts) == 0
	})
	if c.settling = append(c.settling, took); !ok {
		c.problem("branches are left prepared: %v", doubts)
	}
}

// breathe lets the clients make n more transfers.
func (c *chaos) breathe(n int) {
	want := c.counted("transfer", acknowledged) + n
	if _, ok := within(patience, func() bool { return c.counted("transfer", acknowledged) >= want || !c.sound() }); !ok {
		c.problem("transfers have all but stopped")
	}
}
