package txn

import (
	"context"
	"sync"

	"github.com/shardway/shardway/internal/sqlerr"
)

// Cancel stops the requests that are running, and nobody else's.
func (s *Session) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.ctx, s.stop = nil, nil
	}
	s.interrupt()
}

// Stop is Cancel for a whole statement: if that is between two requests, the next one fails.
// It is safe from any goroutine.
func (s *Session) Stop() {
	s.stopped.Store(true)
	s.Cancel()
}

// Proceed forgets a Stop that no request has met.
func (s *Session) Proceed() {
	if s.stopped.Load() {
		s.stopped.Store(false)
	}
}

// meetStop fails once after Stop, so that the statement can still clean up.
func (s *Session) meetStop() error {
	if s.stopped.Load() && s.stopped.Swap(false) {
		return sqlerr.Interrupted()
	}
	return nil
}

// interrupt cancels the running requests. The caller holds mu, so their connections can neither
// take another request nor go back to the pool before the servers have been told.
func (s *Session) interrupt() {
	if s.firm {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cancelLimit)
	defer cancel()
	var group sync.WaitGroup
	for _, l := range s.links {
		if !l.running.Load() {
			continue
		}
		l.cancelled = true
		group.Go(func() {
			if err := l.Conn.Cancel(ctx); err != nil {
				s.m.log.Warn("cannot cancel a statement", "shard", l.pool.Name, "error", err)
			}
		})
	}
	group.Wait()
}

// context returns a context that the next Cancel ends.
func (s *Session) context() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil {
		s.ctx, s.stop = context.WithCancel(context.Background())
	}
	return s.ctx
}

// orCanceled returns err, unless it only came about because ctx ended.
func orCanceled(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return sqlerr.Interrupted()
	}
	return err
}

// Backend is a connection that a session holds, by its server's id.
type Backend struct {
	Shard int
	ID    uint64
}

// Backends returns the session's connections, first those that are running a request. It is safe
// from any goroutine.
func (s *Session) Backends() []Backend {
	s.mu.Lock()
	defer s.mu.Unlock()
	var running, others []Backend
	for _, l := range s.links {
		if b := (Backend{l.shard, l.ID()}); l.running.Load() {
			running = append(running, b)
		} else {
			others = append(others, b)
		}
	}
	return append(running, others...)
}
