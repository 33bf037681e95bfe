package txn

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// At a full server, a session that holds a connection already is served sooner, and gives up
	// sooner, since others may be waiting for that one. Those who go in shard order outlast the rest.
	shortPatience = 2 * time.Second
	orderPatience = 5 * time.Second
	cancelLimit   = 3 * time.Second
)

// Session is one client's hold on the shards. Between transactions it holds no connection, unless
// it is pinned. One goroutine uses it; Cancel is safe from any.
type Session struct {
	// Warned, if set, is given a connection whose last statement raised warnings, to read them.
	Warned func(shard.Conn)
	// BeforeCommit, if set, is the last step of each transaction. Its error rolls that back.
	BeforeCommit func() error
	// Defers, if set, says whether a write can have left a check for the commit.
	Defers func() bool

	m        *Manager
	login    shard.Login
	settings *shard.Settings
	own      bool // it does shardway's own work, at READ COMMITTED

	tx       transaction
	next     query.Transaction // MySQL's SET TRANSACTION
	branches []*link           // by shard
	view     view
	pinned   bool
	staying  bool // it is pinned only for Stay
	stopped  atomic.Bool
	pin      *link
	used     []int // see TakeUsed
	spare    []*link
	pause    pause

	// mu guards the rest against Cancel and the deadlock detector. The session's own goroutine
	// reads links without it.
	mu     sync.Mutex
	links  []*link // every connection that it holds
	ctx    context.Context
	stop   context.CancelFunc // ends a wait for a connection or a gate
	sent   uint64             // counts the groups sent
	since  time.Time          // when it took its second connection
	victim bool               // its requests were cancelled to break a deadlock
	firm   bool               // its commit must not be interrupted
}

// Open returns a session. The zero login is shardway's own, and nil settings are the login's defaults.
func (m *Manager) Open(login shard.Login, settings *shard.Settings) *Session {
	return &Session{
		m: m, login: login, settings: settings, own: login == shard.Login{} && settings == nil,
		branches: make([]*link, len(m.pools)),
	}
}

// Login returns whom the session runs as.
func (s *Session) Login() shard.Login { return s.login }

// Settings returns the settings that connections get before they serve this session.
func (s *Session) Settings() *shard.Settings {
	if s.settings != nil {
		return s.settings
	}
	l, err := s.acquire(0)
	if err != nil {
		return new(shard.Settings) // the next request reports it
	}
	s.settings = l.Settings()
	s.release(l)
	return s.settings
}

// Use notes that a statement uses a shard, also where the session is not the one to send it.
func (s *Session) Use(i int) {
	if !slices.Contains(s.used, i) {
		s.used = append(s.used, i)
	}
}

// TakeUsed returns the shards that statements have used since its last call. They are valid until the next statement.
func (s *Session) TakeUsed() (used []int) {
	used, s.used = s.used, s.used[:0]
	return used
}

// Reset rolls back, unpins, and takes new settings.
func (s *Session) Reset(settings *shard.Settings) {
	s.Rollback()
	if l := s.pin; l != nil {
		s.pin, l.spoiled = nil, true
		s.release(l)
	}
	s.pinned, s.next, s.settings = false, query.Transaction{}, settings
}

// Close rolls back and gives up all connections.
func (s *Session) Close() { s.Reset(s.settings) }

// acquire takes a connection with the session's settings from a shard's pool.
func (s *Session) acquire(i int) (*link, error) { return s.acquireWith(i, s.settings) }

func (s *Session) acquireWith(i int, settings *shard.Settings) (*link, error) {
	patience := shard.Patience
	if slices.ContainsFunc(s.links, func(l *link) bool { return l.shard >= i }) {
		patience = shortPatience
	} else if len(s.links) > 0 {
		patience = orderPatience
	}
	ctx, pool := s.context(), s.m.pools[i]
	if len(s.links) == 0 {
		s.takeTicket()
	}
	epoch := pool.Epoch()
	c, err := pool.GetWithin(ctx, s.login, settings, patience)
	if err != nil {
		if len(s.links) > 0 && sqlerr.Is(err, shard.Full) {
			s.m.tighten(s.tx.ticket, pool.Clients())
		}
		return nil, orCanceled(ctx, err)
	}
	l := s.newLink()
	l.linkState = linkState{Conn: c, pool: pool, shard: i, epoch: epoch}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links = append(s.links, l); len(s.links) == 2 {
		s.since = time.Now()
		s.m.spanning.Store(s, nil)
	}
	return l, nil
}

func (s *Session) newLink() *link {
	n := len(s.spare) - 1
	if n < 0 {
		return &link{session: s}
	}
	l := s.spare[n]
	s.spare = s.spare[:n]
	return l
}

// borrow returns a connection that is in no transaction: the pinned one if that is free.
func (s *Session) borrow(i int, settings *shard.Settings) (*link, error) {
	if i != 0 || !s.pinned || s.pin != nil && s.pin.lent {
		return s.acquireWith(i, settings)
	}
	if s.pin == nil {
		l, err := s.acquireWith(0, settings)
		if err != nil {
			return nil, err
		}
		s.pin = l
	} else if settings != nil {
		if err := s.pin.Use(settings); err != nil {
			err = s.pin.translate(err)
			s.release(s.pin)
			return nil, err
		}
	}
	s.pin.lent = true
	return s.pin, nil
}

// release gives a connection back. The pinned one stays until its loss has been reported.
func (s *Session) release(l *link) {
	l.running.Store(false)
	if l == s.pin {
		if l.lost == nil {
			if l.spoiled {
				l.Close()
			}
			l.lent, l.branch = false, branch{}
			return
		}
		s.pin = nil
	}
	s.mu.Lock()
	i := slices.Index(s.links, l)
	if s.links = slices.Delete(s.links, i, i+1); len(s.links) == 1 {
		s.m.spanning.Delete(s)
	}
	cancelled := l.cancelled // the signal may still be on its way
	s.mu.Unlock()
	if cancelled || l.spoiled {
		l.pool.Discard(l.Conn)
	} else {
		l.pool.Put(s.login, l.Conn)
	}
	l.Conn = nil
	s.spare = append(s.spare, l)
}

// spareIdleBranches keeps a PostgreSQL server from ending a branch that only waits for a request to
// other shards. The client's own pauses are timed by the caller.
func (s *Session) spareIdleBranches(shards []int) error {
	const lift = "SET LOCAL " + shard.IdleSetting + " = '" + shard.IdleLifted + "'"
	if !s.m.traits.Blocks || s.settings == nil || s.settings.IdleInTransaction == 0 ||
		len(shards) == 1 && !slices.ContainsFunc(s.branches, func(l *link) bool { return l != nil && l.shard != shards[0] }) {
		return nil
	}
	for _, p := range slices.Backward(s.tx.log) {
		if p.sql == lift {
			return nil
		} else if strings.Contains(strings.ToLower(p.sql), shard.IdleSetting) {
			break
		}
	}
	s.tx.log = append(s.tx.log, step{sql: lift})
	idle := slices.DeleteFunc(slices.Clone(s.branches), func(l *link) bool { return l == nil || !l.begun || l.lost != nil || l.Pending() > 0 })
	return each(idle, (*link).catchUp, nil)
}

// KeepAlive shows the servers that the connections which the session holds are in use.
func (s *Session) KeepAlive() {
	if s.tx.open && s.m.traits.Blocks {
		return
	}
	for _, l := range s.links {
		if l.lost == nil && l.Pending() == 0 && !l.Broken() {
			_ = shard.Exec(l.Conn, "SELECT 1") // the next request meets a loss
		}
	}
}
