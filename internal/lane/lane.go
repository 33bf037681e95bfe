// Package lane lets short statements of many clients share a shard connection.
//
// Statements that arrive while a lane is busy go out together: reads in one pipeline, writes in
// one transaction with one commit. There is no timer and no goroutine. Whoever finds the lane free
// runs everything that is waiting, so a lone client waits for nothing.
//
// Sharing is invisible. A lane's connection never waits for a lock, and if anything in a batch
// fails or warns, nothing of it is kept and its members are told to run alone.
package lane

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

const (
	// MaxRequest is the largest statement, with its parameters, that may join a lane.
	MaxRequest = 16 << 10
	maxBatch   = 256
	// idleLimit is how long an unused lane keeps its connection.
	idleLimit = 500 * time.Millisecond
)

// Dialect is how one database batches.
type Dialect struct {
	// NoWait makes a connection give up at once on a lock; it changes the settings NoWaitNames.
	NoWait      string
	NoWaitNames []string
	// Chained says that a group of requests is one transaction by itself.
	Chained bool
	// Immediate, in a transaction, checks deferred constraints after each statement.
	Immediate string
	// Claim appends an INSERT of directory entries, which fails if one exists.
	Claim func(b *rewrite.Builder, entries []Entry, stamp int64)
	// Clean, where groups are not Chained, fails if the statement before it failed or warned.
	Clean string
	// AnyOf appends a test for some keys, which are as in RowKey. It reports whether the request is then
	// to be prepared, which it may ask for if that does not change its rows.
	AnyOf func(b *rewrite.Builder, keys [][]byte, binary, prepared bool) bool
	// Returning says that an UPDATE can return its rows.
	Returning bool
	// Admits reports whether statements under these settings, writes or reads, may share a lane.
	Admits func(s *shard.Settings, write bool) bool
	// Warned reads what the last statement on c warned of. It may be nil.
	Warned func(c shard.Conn) []shard.Record
}

// Key is what the members of a lane have in common.
type Key struct {
	Shard    int
	Login    shard.Login
	Settings string // their Key
	Write    bool
}

// Set is a proxy's lanes. It is safe for concurrent use.
type Set struct {
	dialect Dialect
	codec   shard.Codec
	pools   []*shard.Pool
	manager *txn.Manager

	immediate, clean *shard.Request

	mu    sync.Mutex
	lanes map[Key]*Lane
}

// NewSet returns a set without lanes.
func NewSet(dialect Dialect, codec shard.Codec, pools []*shard.Pool, manager *txn.Manager) *Set {
	return &Set{
		dialect: dialect, codec: codec, pools: pools, manager: manager, lanes: map[Key]*Lane{},
		immediate: shard.Text(dialect.Immediate), clean: shard.Text(dialect.Clean),
	}
}

// Lane returns the lane of a key, or nil if those settings allow none. The caller may keep it
// until Run says that it is retired.
func (s *Set) Lane(key Key, settings *shard.Settings) *Lane {
	if settings.Timed || settings.Isolation == query.Serializable || !s.dialect.Admits(settings, key.Write) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[key]
	if l == nil {
		if l = (&Lane{set: s, key: key, settings: settings}); key.Shard != Spanning {
			l.pool = s.pools[key.Shard]
		}
		l.batch.Set, l.batch.syntax = s, settings.Syntax
		s.lanes[key] = l
		time.AfterFunc(idleLimit, l.expire)
	}
	return l
}

// Lane is a queue for one connection.
type Lane struct {
	set      *Set
	key      Key
	pool     *shard.Pool
	settings *shard.Settings

	mu      sync.Mutex
	waiting []*Job
	busy    bool // somebody leads
	used    bool // since expire last looked
	retired bool

	// The rest is the leader's.
	conn   shard.Conn
	epoch  uint64
	losses uint64
	batch  batch
	span   span
	// crowded says that the last batch had company.
	crowded bool
}

// Outcome is what became of a job.
type Outcome uint8

// The outcomes.
const (
	Done    Outcome = iota // it ran, or failed for good
	Alone                  // it had no effect, and must run by itself
	Retired                // the lane is gone: ask the Set for a new one
	leads                  // it is to run the next batch
)

// Run runs a job, passes its rows to sink once they are final, and returns its result.
func (l *Lane) Run(j *Job, sink shard.Sink) (Outcome, shard.Result, error) {
	j.reset()
	l.mu.Lock()
	if l.retired {
		l.mu.Unlock()
		return Retired, shard.Result{}, nil
	}
	l.waiting = append(l.waiting, j)
	follows := l.busy
	l.busy, l.used = true, true
	l.mu.Unlock()

	if follows {
		<-j.wake
	}
	if !follows || j.outcome == leads {
		l.lead(j)
	}
	if j.outcome == Done && j.err == nil {
		j.err = j.reply.Replay(sink)
	}
	return j.outcome, j.result, j.err
}

// lead runs the waiting jobs, of which own is the first, and passes the lead on.
func (l *Lane) lead(own *Job) {
	if l.crowded {
		runtime.Gosched() // clients whose statements have arrived get to join
	}
	l.mu.Lock()
	n := min(len(l.waiting), maxBatch)
	jobs := append(own.led[:0], l.waiting[:n]...)
	l.waiting = append(l.waiting[:0], l.waiting[n:]...)
	l.mu.Unlock()

	outcome, fault, err := l.runGuarded(jobs)
	l.crowded = n > 1

	l.mu.Lock()
	var next *Job
	if l.busy = len(l.waiting) > 0; l.busy {
		next = l.waiting[0]
	}
	l.mu.Unlock()
	for _, j := range jobs {
		if j.outcome, j.err = outcome, err; j != own {
			j.wake <- struct{}{}
		}
	}
	if next != nil { // woken last, it runs first
		next.outcome = leads
		next.wake <- struct{}{}
	}
	clear(jobs)
	if own.led = jobs; fault != "" {
		panic(fault)
	}
}

// connect gives the lane a connection, if it has none.
func (l *Lane) connect() bool {
	if l.conn != nil && !l.pool.Vouch(l.conn, &l.losses) {
		l.disconnect()
	}
	if l.conn == nil {
		l.epoch = l.pool.Epoch()
		c, err := l.pool.GetWithin(context.Background(), l.key.Login, l.settings, 0)
		if err != nil {
			return false
		}
		if l.conn = c; shard.Exec(c, l.set.dialect.NoWait) != nil {
			l.disconnect()
			return false
		}
	}
	if epoch := l.pool.Epoch(); epoch != l.epoch {
		l.epoch = epoch
		l.conn.Forget()
	}
	return true
}

func (l *Lane) disconnect() {
	if l.conn != nil {
		l.conn.Taint(l.set.dialect.NoWaitNames)
		l.pool.Put(l.key.Login, l.conn)
		l.conn = nil
	}
}

// expire retires the lane if it has not been used since it last looked.
func (l *Lane) expire() {
	l.set.mu.Lock()
	defer l.set.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.used || l.busy {
		l.used = false
		time.AfterFunc(idleLimit, l.expire)
		return
	}
	l.retired = true
	delete(l.set.lanes, l.key)
	l.disconnect()
}
