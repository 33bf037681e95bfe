package proxy

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// farewellLimit is how long a client whose session was ended has to take the last words.
	farewellLimit = time.Second
	// timeoutGrace lets a shard that runs a whole statement time it out by itself, which is cheaper.
	timeoutGrace = 20 * time.Millisecond
)

var (
	errKilled            = sqlerr.New(sqlerr.Condition{Code: "57P01", Number: 1927, State: "70100"}, "terminating connection due to administrator command")
	errIdle              = sqlerr.New(sqlerr.Condition{Code: "57P05", Number: 1927, State: "70100"}, "terminating connection due to idle-session timeout")
	errIdleInTransaction = sqlerr.New(sqlerr.Condition{Code: "25P03", Number: 1927, State: "70100"}, "terminating connection due to idle-in-transaction timeout")
)

// presence is what other goroutines see of a session, and can do to it.
type presence struct {
	socket net.Conn // nil for a Job
	since  time.Time
	// waiting is its shard.TxStatus while it waits for the client, and else 0.
	waiting atomic.Uint32
	shown   atomic.Pointer[shard.Settings]
	ended   atomic.Pointer[sqlerr.Error]

	idle      *time.Timer
	keptAlive time.Time
}

// Wait implements endpoint.Session.
func (s *Session) Wait(out endpoint.Notified) {
	p, settings, status := &s.presence, s.tx.Settings(), s.tx.Status()
	if p.waiting.Store(uint32(status)); p.shown.Load() != settings {
		p.shown.Store(settings)
	}
	limit := settings.IdleInTransaction
	if status == shard.Idle {
		limit = settings.IdleSession
		s.watchChannels(out)
	}
	if limit > 0 || s.tx.Pinned() {
		s.keepAlive(cmp.Or(limit, time.Hour))
	}
	switch {
	case limit == 0:
	case p.idle == nil:
		p.idle = time.AfterFunc(limit, s.timeOut)
	default:
		p.idle.Reset(limit)
	}
}

// keepAlive keeps a server from ending a connection whose client is busy on other shards.
func (s *Session) keepAlive(limit time.Duration) {
	if p := &s.presence; time.Since(p.keptAlive) > min(limit/10, time.Minute) {
		p.keptAlive = time.Now()
		s.tx.KeepAlive()
	}
}

func (s *Session) timeOut() {
	switch shard.TxStatus(s.presence.waiting.Load()) {
	case shard.Idle:
		s.terminate(errIdle)
	case shard.Active, shard.Failed:
		s.terminate(errIdleInTransaction)
	}
}

// Resume implements endpoint.Session.
func (s *Session) Resume() {
	p := &s.presence
	if p.waiting.Store(0); p.idle != nil {
		p.idle.Stop()
	}
	s.listening.pause()
	s.tx.Proceed()
}

// Ended implements endpoint.Session.
func (s *Session) Ended() error {
	if why := s.presence.ended.Load(); why != nil {
		return why
	}
	return nil
}

// terminate ends the session's statement and its client's connection. It is safe from any goroutine.
func (s *Session) terminate(why *sqlerr.Error) {
	p := &s.presence
	if !p.ended.CompareAndSwap(nil, why) {
		return
	}
	if p.socket != nil {
		_ = p.socket.SetReadDeadline(time.Unix(1, 0))
		_ = p.socket.SetWriteDeadline(time.Now().Add(farewellLimit))
	}
	s.cancel()
}

// serveInTime is serve under the session's statement time-out, which each shard applies only to
// each of its own requests.
func (f *frame) serveInTime(known *plan, more bool, out endpoint.Output) (shard.Result, error) {
	s, settings := f.Session, f.tx.Settings()
	s.tx.Proceed()
	defer s.tx.Proceed()
	if err := s.Ended(); err != nil {
		return shard.Result{}, err
	}
	if settings.StatementLimit == 0 {
		return f.serve(known, more, out)
	}
	if known == nil {
		known = s.plan(f.stmt.Text)
	}
	if !isTimed(known.Tree.Kind, settings.Syntax) {
		return f.serve(known, more, out)
	}
	cancelled := make(chan struct{})
	timer := time.AfterFunc(settings.StatementLimit+timeoutGrace, func() {
		s.cancel()
		close(cancelled)
	})
	result, err := f.serve(known, more, out)
	if !timer.Stop() {
		if <-cancelled; sqlerr.Is(err, sqlerr.Canceled) {
			err = errTimedOut(settings.Syntax)
		}
	}
	return result, err
}

// isTimed reports whether the proxy stops a kind of statement at its time limit. MySQL times only
// queries, and a schema change that MariaDB has begun must reach all shards.
func isTimed(kind query.Kind, syntax query.Syntax) bool {
	switch {
	case syntax.MariaDB:
		return kind.IsDML() || kind == query.Copy || kind == query.Set || kind == query.Lock
	case syntax.MySQL:
		return kind == query.Select
	}
	return !isControl(kind)
}

func errTimedOut(syntax query.Syntax) error {
	switch {
	case syntax.MariaDB:
		return sqlerr.New(sqlerr.Condition{Number: 1969, State: "70100"}, "Query execution was interrupted (max_statement_time exceeded)")
	case syntax.MySQL:
		return sqlerr.New(sqlerr.Condition{Number: 3024, State: "HY000"}, "Query execution was interrupted, maximum statement execution time exceeded")
	}
	return sqlerr.New(sqlerr.Canceled, "canceling statement due to statement timeout")
}

// inBackground starts work in a goroutine. stop ends its context, and waits for it.
func inBackground(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
