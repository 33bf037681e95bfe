package cluster

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/schema"
)

// gate is one table's lock in this proxy. A holder counts itself in and then looks whether the
// gate is closed; a change closes it and then looks whether anybody is in.
type gate struct {
	holders atomic.Int32
	closed  atomic.Int32
}

// want is a change's request that every proxy keep off some tables, and drop some sequences' ids.
type want struct {
	ID        int64
	Tables    []schema.Name `json:",omitempty"`
	Sequences []int64       `json:",omitempty"`
	// Lock says that it is a client's LOCK TABLES, which changes no table.
	Lock bool `json:",omitempty"`
}

// closure is a want, as this proxy honours it.
type closure struct {
	want
	gates   []*gate
	drained bool // under gates.mu
}

// gates is the locks of all tables.
type gates struct {
	registry[schema.Name, gate]

	mu       sync.Mutex
	closures []*closure
	opened   chan struct{} // closed when a closure ends
}

func (gs *gates) close(w want) *closure {
	cl := &closure{want: w}
	for _, name := range w.Tables {
		cl.gates = append(cl.gates, gs.of(name))
	}
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range cl.gates {
		g.closed.Add(1)
	}
	gs.closures = append(gs.closures, cl)
	return cl
}

func (gs *gates) open(cl *closure) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range cl.gates {
		g.closed.Add(-1)
	}
	gs.closures = slices.DeleteFunc(gs.closures, func(other *closure) bool { return other == cl })
	if gs.opened != nil {
		close(gs.opened)
		gs.opened = nil
	}
}

// busy returns a table of the closure that somebody holds, besides the holder of own. Once there
// has been none, the closure is drained and lets nobody pass.
func (gs *gates) busy(cl *closure, own []*gate) (table schema.Name, found bool) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for i, g := range cl.gates {
		if n := g.holders.Load(); !cl.drained && (n > 1 || n == 1 && !slices.Contains(own, g)) {
			return cl.Tables[i], true
		}
	}
	cl.drained = true
	return schema.Name{}, false
}

// pass counts a session in at a closed gate, if the change is its own or is waiting for it anyway.
// Otherwise it returns a channel that tells when to try again.
func (gs *gates) pass(g *gate, held []*gate, own []*closure) <-chan struct{} {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	covers := func(cl *closure) bool { return slices.Contains(cl.gates, g) }
	bars := func(cl *closure) bool {
		return covers(cl) && (cl.drained || !slices.ContainsFunc(held, func(h *gate) bool { return slices.Contains(cl.gates, h) }))
	}
	if slices.ContainsFunc(own, covers) || !slices.ContainsFunc(gs.closures, bars) {
		g.holders.Add(1)
		return nil
	}
	if gs.opened == nil {
		gs.opened = make(chan struct{})
	}
	return gs.opened
}

// inUse reports whether any session holds a table.
func (gs *gates) inUse() bool {
	for _, g := range gs.all() {
		if g.holders.Load() != 0 {
			return true
		}
	}
	return false
}
