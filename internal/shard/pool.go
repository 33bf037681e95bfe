package shard

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// Patience is how long Get waits when the server has no room for another connection.
	Patience = 10 * time.Second

	connectLimit = 5 * time.Second
	// trustLimit is how long a connection may be idle and still be lent without a ping.
	trustLimit = time.Second
	idleLimit  = time.Minute
	// searchDepth bounds the search for an idle connection with the wanted settings.
	searchDepth = 32
)

var errClosed = errors.New("the proxy is shutting down")

// Pool holds the idle connections to one shard, by login. It is safe for concurrent use.
//
// It sets no limit of its own: it opens connections until the server refuses, and then queues.
type Pool struct {
	Name string
	Connector

	epoch, losses atomic.Uint64
	comeback      comeback
	silent        atomic.Bool // at Watch's last try

	mu      sync.Mutex
	open    map[Conn]*member    // lent or idle
	idle    map[Login][]*member // oldest first
	waiters []*waiter           // by deadline
	peers   []*Pool             // may be on the same server
	downAt  time.Time           // when it was last reported as unavailable
	lostAt  time.Time           // when a connection last broke, or could not be made
	refusal error               // set while the shard hangs, and once the pool is closed
}

// member is a connection and what the pool knows of it.
type member struct {
	conn     Conn
	login    Login
	defaults *Settings
	epoch    uint64
	since    time.Time // when it became idle
	doubtful bool      // it may have died while idle
}

// NewPool returns an empty pool.
func NewPool(name string, connector Connector) *Pool {
	return &Pool{Name: name, Connector: connector, open: map[Conn]*member{}, idle: map[Login][]*member{}}
}

// Get returns a connection that uses the given settings, or with nil a new connection's. A shard
// that cannot be reached gives sqlerr.ShardDown, with its name. The connection must come back
// through Put, even if it was closed.
func (p *Pool) Get(ctx context.Context, login Login, settings *Settings) (Conn, error) {
	return p.GetWithin(ctx, login, settings, Patience)
}

// GetWithin is Get with another limit on the wait for a server that is full. Those whose
// limit comes first are served first.
func (p *Pool) GetWithin(ctx context.Context, login Login, settings *Settings, patience time.Duration) (Conn, error) {
	for {
		m, err := p.takeIdle(login, settings)
		reused := m != nil
		if m == nil && err == nil {
			m, err = p.obtain(ctx, login, patience)
		}
		if err != nil {
			return nil, p.Lost(err)
		}
		if !m.fits(settings) {
			p.discard(m.conn, false)
			continue
		}
		if err = p.ready(m, settings); err == nil {
			return m.conn, nil
		}
		died := m.conn.Broken() && !IsServerError(err)
		p.discard(m.conn, died)
		if !died || !reused {
			return nil, p.Lost(err)
		}
	}
}

// takeIdle returns the latest idle connection that has the settings, else the latest that fits them.
// Where none fits it returns nil, unless there are so many that one is to make room.
func (p *Pool) takeIdle(login Login, settings *Settings) (*member, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[login]
	if len(idle) == 0 {
		return nil, p.refusal
	}
	best := -1
	for i := len(idle) - 1; i >= max(0, len(idle)-searchDepth); i-- {
		if !idle[i].fits(settings) {
			continue
		}
		if idle[i].uses(settings) {
			best = i
			break
		}
		best = max(best, i)
	}
	if best < 0 && len(idle) < searchDepth {
		return nil, p.refusal
	}
	best = max(best, 0)
	m := idle[best]
	p.idle[login] = slices.Delete(idle, best, best+1)
	trust := trustLimit
	if has := m.conn.Settings(); has != nil && has.IdleSession > 0 {
		trust = min(trust, has.IdleSession/2)
	}
	m.doubtful = m.since.Before(p.lostAt) || time.Since(m.since) > trust
	return m, nil
}

// wanted returns the settings that a caller asks for, where nil is a new connection's.
func (m *member) wanted(settings *Settings) *Settings { return cmp.Or(settings, m.defaults) }

func (m *member) uses(settings *Settings) bool {
	current, wanted := m.conn.Settings(), m.wanted(settings)
	return current != nil && (current == wanted || current.Key == wanted.Key)
}

// fits reports whether a connection may be given the settings.
func (m *member) fits(settings *Settings) bool {
	marked, ok := m.conn.(Marked)
	return !ok || marked.Fits(m.wanted(settings))
}

// ready brings a connection that is about to be lent up to date.
func (p *Pool) ready(m *member, settings *Settings) error {
	if epoch := p.epoch.Load(); m.epoch != epoch {
		m.epoch = epoch
		m.conn.Forget()
	}
	if m.doubtful {
		m.doubtful = false
		if err := ping(m.conn, connectLimit); err != nil {
			return err
		}
	}
	return m.conn.Use(m.wanted(settings))
}

// ping makes one round trip, and closes c if that takes longer than limit.
func ping(c Conn, limit time.Duration) error {
	defer time.AfterFunc(limit, c.Close).Stop()
	return Exec(c, "SELECT 1")
}

func (p *Pool) connect(ctx context.Context, login Login) (*member, error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	c, err := p.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	if login != (Login{}) {
		p.comeback.await()
	}
	m := &member{conn: c, login: login, defaults: c.Settings(), epoch: p.epoch.Load()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[c] = m
	return m, nil
}

// Put takes a connection back. One that is broken, busy or in a transaction is closed.
func (p *Pool) Put(login Login, c Conn) {
	if broken := c.Broken(); broken || c.Pending() > 0 || c.Status() != Idle || !p.keep(login, c) {
		p.discard(c, broken)
	}
}

// Discard takes back a connection that must not be used again, and closes it.
func (p *Pool) Discard(c Conn) { p.discard(c, c.Broken()) }

// keep gives c to the first waiter or makes it idle, and reports whether it could.
func (p *Pool) keep(login Login, c Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.open[c]
	switch {
	case m == nil || m.login != login || p.refusal != nil:
		return false
	case len(p.waiters) == 0:
		m.since = time.Now()
		p.idle[login] = append(p.idle[login], m)
	case p.waiters[0].login == login:
		p.waiters[0].given <- m
		p.waiters = slices.Delete(p.waiters, 0, 1)
	default:
		return false // the waiter needs its place on the server
	}
	return true
}

func (p *Pool) discard(c Conn, died bool) {
	c.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
	if died {
		p.lostAt = time.Now()
		p.losses.Add(1)
	}
	if len(p.waiters) > 0 {
		p.waiters[0].nudge()
	}
}

// Lost returns err as a client is to see it: sqlerr.ShardDown with the shard's name, unless the
// server sent it. A server's word that it is starting or stopping also counts as down.
func (p *Pool) Lost(err error) error {
	if err == nil || errors.Is(err, ErrSkipped) {
		return err
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && !goingAway(e) {
		return err
	}
	return p.Down(err)
}

// Down returns sqlerr.ShardDown with the shard's name and the cause.
func (p *Pool) Down(cause error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.downAt, p.lostAt = time.Now(), time.Now()
	if p.losses.Add(1); p.refusal != nil {
		cause = p.refusal
	}
	return sqlerr.New(sqlerr.ShardDown, "shard %q is unavailable: %v", p.Name, cause)
}

// Up reports whether the shard has served without a failure for a while.
func (p *Pool) Up() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusal == nil && time.Since(p.downAt) > trustLimit
}

// NotUp reports whether err says that a shard is down, and not for a cause that waiting cannot
// mend, such as a certificate.
func NotUp(err error) bool {
	down, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || !sqlerr.Is(down, sqlerr.ShardDown) {
		return false
	}
	cause := down.Causes()
	e, answered := errors.AsType[*sqlerr.Error](cause)
	network, failed := errors.AsType[*net.OpError](cause)
	return answered && goingAway(e) || failed && network.Op != "remote error" || // which is a TLS alert
		slices.ContainsFunc([]error{context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, errNoPrimary}, func(known error) bool { return errors.Is(cause, known) })
}

func goingAway(e *sqlerr.Error) bool {
	return e.Code == "57P01" || e.Code == "57P02" || e.Code == "57P03" || e.Number == 1053 || e.Number == 1927
}

// Forget makes every connection drop its prepared statements before its next use.
func (p *Pool) Forget() { p.epoch.Add(1) }

// Epoch counts the calls of Forget. Whoever keeps a connection for long calls its Forget method
// when the count has changed.
func (p *Pool) Epoch() uint64 { return p.epoch.Load() }

// Vouch reports whether a connection that is kept for long can be taken to be alive. It asks the
// server only if another connection has failed since the last call with seen.
func (p *Pool) Vouch(c Conn, seen *uint64) bool {
	if losses := p.losses.Load(); losses != *seen {
		*seen = losses
		_ = ping(c, connectLimit) // Broken tells
	}
	return !c.Broken()
}

// Close closes the idle connections, and those that come back later.
func (p *Pool) Close() {
	p.mu.Lock()
	p.refusal = errClosed
	p.mu.Unlock()
	p.closeIdle(0)
}

// closeIdle closes the connections that have been idle for at least age.
func (p *Pool) closeIdle(age time.Duration) {
	var old []*member
	p.mu.Lock()
	for login, idle := range p.idle {
		n := 0
		for n < len(idle) && time.Since(idle[n].since) >= age {
			n++
		}
		old = append(old, idle[:n]...)
		if p.idle[login] = slices.Delete(idle, 0, n); n == len(idle) {
			delete(p.idle, login)
		}
	}
	p.mu.Unlock()
	for _, m := range old {
		p.discard(m.conn, false)
	}
}
