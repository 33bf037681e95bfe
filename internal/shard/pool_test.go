package shard

import (
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	alice = Login{User: "alice"}
	bob   = Login{User: "bob"}
)

// fakeServer has a connection limit, and can restart and hang.
type fakeServer struct {
	limit    int32
	open     atomic.Int32
	restarts atomic.Int32
	hung     atomic.Bool
}

func (*fakeServer) Database() string { return "shop" }

func (s *fakeServer) Connect(ctx context.Context, _ Login) (Conn, error) {
	if s.hung.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if s.open.Add(1) > s.limit {
		s.open.Add(-1)
		return nil, &sqlerr.Error{Condition: sqlerr.Condition{Code: "53300"}}
	}
	return &fakeConn{server: s, born: s.restarts.Load(), settings: &Settings{}, status: Idle, closed: make(chan struct{})}, nil
}

type fakeConn struct {
	Conn
	server   *fakeServer
	born     int32
	settings *Settings
	status   TxStatus
	pending  int
	forgot   int
	closed   chan struct{}
	closing  sync.Once
}

func (c *fakeConn) Send(group ...*Request) error { c.pending = len(group); return nil }
func (c *fakeConn) Result() Result               { return Result{} }
func (c *fakeConn) Pending() int                 { return c.pending }
func (c *fakeConn) Settings() *Settings          { return c.settings }
func (c *fakeConn) Use(s *Settings) error        { c.settings = s; return nil }
func (c *fakeConn) Forget()                      { c.forgot++ }
func (c *fakeConn) Status() TxStatus             { return c.status }

func (c *fakeConn) Next() (Event, error) {
	if c.pending--; c.server.hung.Load() {
		<-c.closed
	}
	if c.Broken() || c.born != c.server.restarts.Load() {
		c.Close()
		return Event{}, io.EOF
	}
	return Event{Kind: DoneEvent}, nil
}

func (c *fakeConn) Broken() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

func (c *fakeConn) Close() {
	c.closing.Do(func() {
		c.server.open.Add(-1)
		close(c.closed)
	})
}

// withPool runs a test on a clock of its own.
func withPool(t *testing.T, limit int32, test func(*testing.T, *Pool, *fakeServer)) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakeServer{limit: limit}
		test(t, NewPool("east", server), server)
	})
}

func get(t *testing.T, p *Pool, login Login, settings *Settings) *fakeConn {
	t.Helper()
	c, err := p.Get(t.Context(), login, settings)
	if err != nil {
		t.Fatal(err)
	}
	return c.(*fakeConn)
}

func expect(t *testing.T, ok bool, what string) {
	t.Helper()
	if !ok {
		t.Fatal("expected: " + what)
	}
}

func TestPoolChoosesAmongIdle(t *testing.T) {
	withPool(t, 9, func(t *testing.T, p *Pool, _ *fakeServer) {
		utc := &Settings{Key: "utc"}
		first, second, third := get(t, p, alice, utc), get(t, p, alice, nil), get(t, p, alice, nil)
		for _, c := range []Conn{first, second, third} {
			p.Put(alice, c)
		}
		expect(t, get(t, p, bob, nil) != third, "logins do not share")
		expect(t, get(t, p, alice, &Settings{Key: "utc"}) == first, "equal settings come first")
		p.Forget()
		expect(t, get(t, p, alice, utc) == third && third.forgot == 1, "else the latest, without its statements")
		p.Put(alice, third)
		get(t, p, alice, nil)
		expect(t, get(t, p, alice, nil) == third && third.settings.Key == "", "nil means the defaults")
	})
}

func TestPoolClosesWhatItCannotUse(t *testing.T) {
	withPool(t, 9, func(t *testing.T, p *Pool, server *fakeServer) {
		busy, open, idle, late := get(t, p, alice, nil), get(t, p, alice, nil), get(t, p, alice, nil), get(t, p, alice, nil)
		busy.pending, open.status = 1, Active
		for _, c := range []Conn{busy, open, idle} {
			p.Put(alice, c)
		}
		expect(t, busy.Broken() && open.Broken() && !idle.Broken(), "only the clean one is kept")
		p.Close()
		p.Put(alice, late)
		expect(t, server.open.Load() == 0, "a closed pool keeps none")
	})
}

func TestPoolReplacesDeadConnections(t *testing.T) {
	withPool(t, 9, func(t *testing.T, p *Pool, server *fakeServer) {
		p.Put(alice, get(t, p, alice, nil))
		server.restarts.Add(1)
		time.Sleep(2 * trustLimit)
		lent := get(t, p, alice, nil)
		expect(t, Exec(lent, "") == nil, "one that idled long is tried first")

		p.Put(alice, get(t, p, alice, nil))
		server.restarts.Add(1)
		time.Sleep(time.Millisecond)
		expect(t, sqlerr.Is(p.Lost(Exec(lent, "")), sqlerr.ShardDown), "the lent one is lost")
		p.Put(alice, lent)
		expect(t, Exec(get(t, p, alice, nil), "") == nil, "after a loss all are tried first")
	})
}

func TestPoolQueuesAtFullServer(t *testing.T) {
	withPool(t, 1, func(t *testing.T, p *Pool, server *fakeServer) {
		held := get(t, p, alice, nil)
		_, err := p.Get(t.Context(), alice, nil)
		expect(t, isFull(err) && strings.Contains(err.Error(), `"east"`), "the wait is bounded")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = p.Get(ctx, alice, nil)
		expect(t, err != nil && !isFull(err), "the context ends the wait")

		time.AfterFunc(time.Second, func() { p.Put(alice, held) })
		expect(t, get(t, p, alice, nil) == held, "a waiter gets what comes back")
		time.AfterFunc(time.Second, func() { p.Put(alice, held) })
		p.Put(bob, get(t, p, bob, nil))
		expect(t, held.Broken(), "another login's makes room")
		p.Put(alice, get(t, p, alice, nil))

		west := NewPool("west", server)
		Share([]*Pool{p, west})
		expect(t, !get(t, west, alice, nil).Broken(), "another shard's makes room")
	})
}

func TestPoolWatch(t *testing.T) {
	withPool(t, 9, func(t *testing.T, p *Pool, server *fakeServer) {
		go p.Watch(t.Context())
		idle, lent := get(t, p, alice, nil), get(t, p, alice, nil)
		p.Put(alice, idle)
		time.Sleep(2 * idleLimit)
		expect(t, idle.Broken() && !lent.Broken(), "only the idle one is closed")

		server.hung.Store(true)
		started := time.Now()
		err := p.Lost(Exec(lent, ""))
		expect(t, err.Error() == `shard "east" is unavailable: `+errHung.Error(), "the statement fails by name")
		_, err = p.Get(t.Context(), alice, nil)
		expect(t, sqlerr.Is(err, sqlerr.ShardDown) && time.Since(started) < 5*time.Second, "and so does the next, at once")

		server.hung.Store(false)
		time.Sleep(2 * silenceLimit)
		expect(t, Exec(get(t, p, alice, nil), "") == nil, "it is used again")
	})
}
