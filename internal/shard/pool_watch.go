package shard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	watchEvery = 500 * time.Millisecond
	// silenceLimit is how long a ping, and then a new connection, may each go unanswered.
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
	for {
		select {
		case <-ctx.Done():
			if probe != nil {
				probe.Close()
			}
			p.setHung(false)
			return
		case <-tick.C:
			probe = p.examine(ctx, probe)
			p.closeIdle(idleLimit)
		}
	}
}

// examine pings the server and returns the connection for the next ping, if it has one.
func (p *Pool) examine(ctx context.Context, probe Conn) Conn {
	if probe != nil {
		if ping(probe, silenceLimit) == nil {
			return probe
		}
		p.discard(probe, true)
	}
	limited, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	started := time.Now()
	probe, err := p.Connect(limited, Login{})
	p.setHung(err != nil && ctx.Err() == nil && time.Since(started) > silenceLimit*9/10)
	if err != nil {
		return nil
	}
	return probe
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
