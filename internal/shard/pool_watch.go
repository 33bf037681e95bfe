package shard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	watchEvery = 500 * time.Millisecond
	// A server hangs if it leaves two tries in a row unanswered for silenceLimit. The second is
	// always on a new connection.
	silenceLimit = 2 * time.Second
)

var errHung = errors.New("its server does not answer")

// Watch looks after the pool until ctx ends. It closes connections that have long been idle, and
// tells a hung server from a slow statement by pinging it on a connection of its own. While the
// server hangs, every connection to it is closed and Get fails at once.
func (p *Pool) Watch(ctx context.Context) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	var probe Conn
	for silences, full := 0, false; ctx.Err() == nil; {
		started := time.Now()
		if probe, full = p.examine(ctx, probe); probe == nil && time.Since(started) >= silenceLimit {
			silences++
		} else {
			silences = 0
		}
		p.silent.Store(probe == nil && !full)
		p.setHung(silences >= 2)
		p.closeIdle(idleLimit)
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
	if probe != nil {
		probe.Close()
	}
	p.setHung(false)
}

// examine pings the server, or connects to it, and returns the connection if that went well.
// full says that the server has no room for it.
func (p *Pool) examine(ctx context.Context, probe Conn) (_ Conn, full bool) {
	if probe != nil {
		if ping(probe, silenceLimit) == nil {
			return probe, false
		}
		p.discard(probe, true)
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	probe, err := p.Connect(ctx, Login{})
	if err != nil {
		return nil, isFull(err)
	}
	return probe, false
}

// Health is a pool's state, for an operator.
type Health struct {
	Answers    bool // when Watch last tried
	Lent, Idle int  // connections
}

// Health asks nothing of the server.
func (p *Pool) Health() Health {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := Health{Answers: !p.silent.Load()}
	for _, idle := range p.idle {
		h.Idle += len(idle)
	}
	h.Lent = len(p.open) - h.Idle
	return h
}

func (p *Pool) setHung(hung bool) {
	var conns []Conn
	p.mu.Lock()
	switch {
	case errors.Is(p.refusal, errClosed):
	case hung:
		p.refusal, conns = errHung, slices.Collect(maps.Keys(p.open))
	default:
		p.refusal = nil
	}
	p.mu.Unlock()
	if !hung {
		return
	}
	p.closeIdle(0)
	for _, c := range conns {
		c.Close()
	}
}

// comeback is what must be done before clients use a server that may have restarted.
type comeback struct {
	mu   sync.Mutex
	work func()
	done time.Time // when it last began
}

// OnComeback sets work to be done before a client's login gets a new connection, since the server
// may have restarted unnoticed. It must end soon, and use only shardway's own login.
func (p *Pool) OnComeback(work func()) {
	p.comeback.mu.Lock()
	defer p.comeback.mu.Unlock()
	p.comeback.work = work
}

// await does the work for a connection that was just opened. Those that wait together share it.
func (c *comeback) await() {
	opened := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.work != nil && c.done.Before(opened) {
		c.done = time.Now()
		c.work()
	}
}
