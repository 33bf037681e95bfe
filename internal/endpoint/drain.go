package endpoint

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
)

// ErrDrained says that the server is shutting down, and the client's connection is to end.
var ErrDrained = errors.New("the server is shutting down")

// Drain lets a shutdown send one client away while the protocol waits for it outside a transaction,
// and at no other time. The zero value is ready.
type Drain struct{ state atomic.Uint32 }

// The bits of a Drain's state.
const (
	waiting = 1 << iota
	draining
)

// Watch takes the end of ctx for the shutdown, until stop is called. If that comes between Begin
// and End, another goroutine calls interrupt, which must make the read from the client fail.
func (d *Drain) Watch(ctx context.Context, interrupt func()) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		if d.state.Or(draining)&waiting != 0 {
			interrupt()
		}
	})
}

// Begin starts a wait that may be interrupted. It reports whether the client may stay.
func (d *Drain) Begin() bool { return d.state.Or(waiting)&draining == 0 }

// End ends that wait. It reports whether the client may stay.
func (d *Drain) End() bool { return d.state.And(draining)&draining == 0 }

// Await calls read, which waits for the next command of the session's client, and returns its error
// or ErrDrained. out is as for Waiter.Wait.
func (d *Drain) Await(s Session, out Notified, read func() error) error {
	idle := s.Status() == shard.Idle
	if idle && (!s.Idle() || !d.Begin()) {
		return ErrDrained
	}
	s.Wait(out)
	err := read()
	s.Resume()
	if idle && !d.End() {
		return ErrDrained
	}
	return err
}
