package cluster

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// maxBlock is the most ids, or jumps, that a proxy draws ahead of need.
	maxBlock = 1 << 14
	minJumps = 16
)

// counter is the ids that this proxy has in hand for one sequence.
type counter struct {
	// spoiled is set when the sequence may have been restarted. Setting it waits for nobody.
	spoiled atomic.Bool

	mu       sync.Mutex
	sequence *schema.Sequence
	// It holds ids, which only a real sequence gives, and then next to end-1.
	ids       []int64
	spelled   []int64 // may back them
	next, end int64
	size      int64
	filled    time.Time
	// balked is when the sequence could last not be locked for a run.
	balked time.Time
}

// check forgets spoiled ids. k is locked.
func (k *counter) check() {
	if k.spoiled.Load() {
		k.spoiled.Store(false)
		k.empty()
	}
}

func (k *counter) empty() { k.ids, k.next, k.end, k.size = nil, 0, 0, 0 }

// spell moves ids from the counter's run to its list, until that has n.
func (k *counter) spell(n int) {
	if len(k.ids) == 0 && k.next < k.end {
		k.ids = k.spelled[:0]
		defer func() { k.spelled = k.ids }()
	}
	for ; len(k.ids) < n && k.next < k.end; k.next++ {
		k.ids = append(k.ids, k.next)
	}
}

// grow returns the size of the next block: one that lasts about a second.
func (k *counter) grow(s *schema.Sequence) int64 {
	if time.Since(k.filled) < time.Second {
		k.size *= 2
	} else {
		k.size /= 2
	}
	k.sequence, k.size, k.filled = s, min(max(k.size, 1), maxBlock), time.Now()
	return k.size
}

// drawnSequences returns the sequences of which this proxy may have ids in hand.
func (c *Cluster) drawnSequences() []int64 { return slices.Collect(maps.Keys(c.counters.all())) }

func (c *Cluster) dropIDs(sequences []int64) {
	for _, id := range sequences {
		if k := c.counters.all()[id]; k != nil {
			k.spoiled.Store(true)
		}
	}
}

// Draw appends n new ids, in rising order. On MySQL they are consecutive, by the session's step.
// It does not allocate while the proxy's block lasts.
func (v *View) Draw(dst []int64, s *schema.Sequence, n int) ([]int64, error) {
	switch {
	case n <= 0:
		return dst, nil
	case v.cluster.stepwise != nil:
		return v.drawCounted(dst, s, int64(n))
	case v.DrawsInside(s):
		return v.drawInside(dst, s, n)
	}
	k := v.cluster.counters.of(s.ID)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.check()
	// For rows in bulk, a run spares the server a nextval for each.
	if n > maxBlock && len(k.ids) == 0 && k.next >= k.end && allowsRuns(s) && time.Since(k.balked) > time.Second {
		if err := v.cluster.reserveRun(k, s, int64(n)); shard.IsServerError(err) {
			k.balked = time.Now()
		} else if err != nil {
			return dst, err
		}
	}
	if k.spell(n); len(k.ids) < n {
		if err := v.cluster.refill(k, s, int64(n-len(k.ids))); err != nil {
			return dst, err
		}
	}
	dst, k.ids = append(dst, k.ids[:n]...), k.ids[n:]
	return dst, nil
}

func allowsRuns(s *schema.Sequence) bool { return s.Max >= schema.MaxID && s.Increment == 1 }

// Jump passes over ids, and returns the first that leaves rest when it is divided by count. It
// returns 0 if the sequence allows no jump.
func (v *View) Jump(s *schema.Sequence, count, rest int64) (int64, error) {
	if !allowsRuns(s) || v.tx.Settings().IDStep > 1 || v.Private() || v.alters(s) {
		return 0, nil
	}
	k := v.cluster.counters.of(s.ID)
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.check(); time.Since(k.balked) > time.Second; k.ids = nil {
		if at := slices.IndexFunc(k.ids, func(id int64) bool { return id%count == rest }); at >= 0 {
			id := k.ids[at]
			k.ids = k.ids[at+1:]
			return id, nil
		}
		if id := k.next + ((rest-k.next)%count+count)%count; id < k.end {
			k.ids, k.next = nil, id+1
			return id, nil
		}
		if err := v.cluster.reserveRun(k, s, max(k.grow(s), minJumps)*count); shard.IsServerError(err) {
			k.balked = time.Now()
		} else if err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func (c *Cluster) reserveRun(k *counter, s *schema.Sequence, n int64) error {
	if c.stepwise != nil {
		return c.advance(k, s, 1, n)
	}
	return c.with(0, func(conn shard.Conn) error {
		start, err := c.atomic.Reserve(conn, s, n)
		if err == nil {
			k.next, k.end = start, start+n
		}
		return err
	})
}

func (c *Cluster) refill(k *counter, s *schema.Sequence, need int64) error {
	return c.with(0, func(conn shard.Conn) error {
		ids, err := c.atomic.NextValues(conn, s, need, k.grow(s))
		k.ids = slices.Concat(k.ids, ids)
		return err
	})
}

// drawInside uses up the proxy's block, and draws the rest on the session's branch, which may be
// the only one that can see the sequence or get its lock.
func (v *View) drawInside(dst []int64, s *schema.Sequence, n int) ([]int64, error) {
	if k := v.cluster.counters.all()[s.ID]; k != nil && !v.alters(s) && k.mu.TryLock() {
		k.check()
		k.spell(n)
		have := min(n, len(k.ids))
		dst, k.ids, n = append(dst, k.ids[:have]...), k.ids[have:], n-have
		k.mu.Unlock()
	}
	if n == 0 {
		return dst, nil
	}
	var ids []int64
	err := v.tx.With(0, txn.Write, func(conn shard.Conn) (err error) {
		ids, err = v.cluster.atomic.NextValues(conn, s, int64(n), 0)
		return err
	})
	return append(dst, ids...), err
}

func (v *View) drawCounted(dst []int64, s *schema.Sequence, n int64) ([]int64, error) {
	settings := v.tx.Settings()
	step, offset := max(settings.IDStep, 1), max(settings.IDOffset, 1)
	if offset > step {
		offset = 1
	}
	k := v.cluster.counters.of(s.ID)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.check()
	for {
		first := k.next + ((offset-k.next)%step+step)%step
		last := first + (n-1)*step
		if k.end > 0 && last > s.Max {
			return dst, v.exhausted(s)
		}
		if last < k.end {
			for id := first; id <= last; id += step {
				dst = append(dst, id)
			}
			k.next = last + 1
			return dst, nil
		}
		if err := v.cluster.advance(k, s, 1, n*step); err != nil {
			return dst, err
		}
	}
}

// advance reserves at least need more ids, none below floor. A block that follows on the one in
// hand extends it.
func (c *Cluster) advance(k *counter, s *schema.Sequence, floor, need int64) error {
	n := max(need, min(k.grow(s), (s.Max-max(k.end, floor))/16))
	return c.with(0, func(conn shard.Conn) error {
		start, err := c.stepwise.Advance(conn, s, floor, n)
		if err != nil {
			return err
		}
		if start != k.end {
			k.next = start
		}
		k.next, k.end = max(k.next, floor), start+n
		return nil
	})
}

func (v *View) exhausted(s *schema.Sequence) error {
	column := ""
	if t := v.Catalog().Tables[s.Name]; t != nil && t.Identity != nil {
		column = t.Identity.Name
	}
	return v.cluster.stepwise.Exhausted(column, v.cluster.syntax)
}

// Supplied tells an AUTO_INCREMENT counter of an id that a client gave, which later ids must pass.
// An id beyond those that shardway generates is ignored.
func (v *View) Supplied(s *schema.Sequence, id int64) error {
	if v.cluster.stepwise == nil || id < 1 || id > s.Max {
		return nil
	}
	k := v.cluster.counters.of(s.ID)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.check(); id < k.end {
		k.next = max(k.next, id+1)
		return nil
	}
	return v.cluster.advance(k, s, id+1, 1)
}

// Discard drops the ids that this proxy has in hand for s, or with nil for every sequence, because
// a statement is about to use or set the sequence itself on the first shard. Where no other proxy
// drew since, they are given back, so that no gap shows.
func (v *View) Discard(s *schema.Sequence) error {
	if s != nil {
		return v.discard(s.ID, v.cluster.counters.all()[s.ID])
	}
	for id, k := range v.cluster.counters.all() {
		if err := v.discard(id, k); err != nil {
			return err
		}
	}
	return nil
}

// discard does not wait for a refill that may be waiting for this session.
func (v *View) discard(id int64, k *counter) error {
	if k == nil {
		return nil
	}
	if len(v.closures) == 0 {
		k.mu.Lock()
	} else if !k.mu.TryLock() {
		v.cluster.dropIDs([]int64{id})
		return nil
	}
	defer k.mu.Unlock()
	return v.cluster.giveBack(k)
}

func (c *Cluster) discardAll() error {
	var failures []error
	for _, k := range c.counters.all() {
		k.mu.Lock()
		failures = append(failures, c.giveBack(k))
		k.mu.Unlock()
	}
	return errors.Join(failures...)
}

// giveBack empties k, which is locked.
func (c *Cluster) giveBack(k *counter) error {
	k.check()
	defer k.empty()
	next, last := k.next, k.end-1
	if n := len(k.ids); n > 0 { // others may have drawn in between: only the last run can go back
		from := n - 1
		for from > 0 && k.ids[from-1] == k.ids[from]-k.sequence.Increment {
			from--
		}
		next, last = k.ids[from], k.ids[n-1]
	} else if next > last {
		return nil
	}
	return c.with(0, func(conn shard.Conn) error { return c.store.GiveBack(conn, k.sequence, next, last) })
}

// DrawsInside reports whether Draw uses the session's transaction for a sequence.
func (v *View) DrawsInside(s *schema.Sequence) bool {
	return v.cluster.stepwise == nil && (v.Private() || v.alters(s))
}

// Pass moves a sequence past a supplied id, and never back. For a real sequence, raise returns
// the statement that does it. An id beyond those that shardway generates is ignored.
func (v *View) Pass(s *schema.Sequence, id int64, raise func(*schema.Sequence, int64) string) error {
	switch {
	case v.cluster.stepwise != nil:
		return v.Supplied(s, id)
	case id > s.Max || s.Increment < 0:
		return nil
	}
	if err := v.Discard(s); err != nil {
		return err
	}
	run := func(conn shard.Conn) error { return shard.Exec(conn, raise(s, id)) }
	if v.DrawsInside(s) {
		return v.tx.With(0, txn.Write, run)
	}
	return v.cluster.with(0, run)
}

// Recall makes every proxy drop the ids that it has in hand for a sequence.
func (v *View) Recall(s *schema.Sequence) error {
	c := v.cluster
	cl := c.gates.close(want{ID: newID(), Sequences: []int64{s.ID}})
	defer c.peers.withdraw([]*closure{cl})
	return c.peers.demand(cl, v)
}
