package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
)

// retryEvery is how often the first waiter asks a full server again, since others share it.
const retryEvery = 50 * time.Millisecond

// Full is the condition of a wait for a connection that has lasted too long. MySQL's own state for
// it, 08004, would make drivers drop the client's connection.
var Full = sqlerr.Condition{Code: "53300", Number: 1040, State: "HY000"}

// Clients returns how many connections are open for other logins than shardway's own.
func (p *Pool) Clients() (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.open {
		if m.login != (Login{}) {
			n++
		}
	}
	return n
}

// waiter is a caller that needs a connection from a full server.
type waiter struct {
	login    Login
	deadline time.Time
	given    chan *member
	room     chan struct{} // a connection was closed
}

func (w *waiter) nudge() {
	select {
	case w.room <- struct{}{}:
	default:
	}
}

// isFull reports whether a server refused a connection because it has too many.
func isFull(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	return ok && (e.Code == "53300" || e.Number == 1040 || e.Number == 1203 || e.Number == 1226)
}

// obtain opens a connection, or queues for one if the server is full.
func (p *Pool) obtain(ctx context.Context, login Login, patience time.Duration) (*member, error) {
	if login == (Login{}) || p.firstWaiter() == nil { // a server keeps room for its administrators
		if m, err := p.connect(ctx, login); !isFull(err) {
			return m, err
		}
	}
	w := &waiter{login: login, deadline: time.Now().Add(patience), given: make(chan *member, 1), room: make(chan struct{}, 1)}
	p.mu.Lock()
	place, _ := slices.BinarySearchFunc(p.waiters, w, func(a, b *waiter) int { return a.deadline.Compare(b.deadline) })
	p.waiters = slices.Insert(p.waiters, place, w)
	p.mu.Unlock()
	defer p.leave(w)
	w.nudge()
	return p.wait(ctx, w, patience)
}

func (p *Pool) wait(ctx context.Context, w *waiter, patience time.Duration) (*member, error) {
	limit, retry := time.NewTimer(patience), time.NewTicker(retryEvery)
	defer limit.Stop()
	defer retry.Stop()
	for {
		select {
		case m := <-w.given:
			return m, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-limit.C:
			return nil, sqlerr.New(Full, "shard %q has too many connections, and none came free within %v", p.Name, patience).
				WithHint("Raise max_connections on its server, or keep fewer transactions open.")
		case <-w.room:
		case <-retry.C:
		}
		if p.firstWaiter() != w {
			continue
		}
		if m, err := p.takeIdle(w.login, nil); m != nil || err != nil {
			return m, err
		}
		p.makeRoom()
		if m, err := p.connect(ctx, w.login); !isFull(err) {
			return m, err
		}
	}
}

func (p *Pool) firstWaiter() *waiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiters) == 0 {
		return nil
	}
	return p.waiters[0]
}

// leave takes w out of the queue, and passes on a connection that reached it too late.
func (p *Pool) leave(w *waiter) {
	p.mu.Lock()
	if i := slices.Index(p.waiters, w); i >= 0 {
		if p.waiters = slices.Delete(p.waiters, i, i+1); i == 0 && len(p.waiters) > 0 {
			p.waiters[0].nudge()
		}
	}
	p.mu.Unlock()
	select {
	case m := <-w.given:
		p.Put(m.login, m.conn)
	default:
	}
}

// Share lets each of the pools close the others' spare connections when its server is full, since
// shards may be databases on one server.
func Share(pools []*Pool) {
	for _, p := range pools {
		p.mu.Lock()
		p.peers = pools
		p.mu.Unlock()
	}
}

func (p *Pool) makeRoom() {
	if p.evict(0) {
		return
	}
	p.mu.Lock()
	peers := p.peers
	p.mu.Unlock()
	for _, peer := range peers {
		peer.evict(trustLimit)
	}
}

// evict closes the connection that has been idle longest, if that is at least age.
func (p *Pool) evict(age time.Duration) bool {
	var oldest *member
	p.mu.Lock()
	for _, idle := range p.idle {
		if len(idle) > 0 && time.Since(idle[0].since) >= age && (oldest == nil || idle[0].since.Before(oldest.since)) {
			oldest = idle[0]
		}
	}
	if oldest != nil {
		p.idle[oldest.login] = slices.Delete(p.idle[oldest.login], 0, 1)
		delete(p.open, oldest.conn)
	}
	p.mu.Unlock()
	if oldest != nil {
		oldest.conn.Close()
	}
	return oldest != nil
}
