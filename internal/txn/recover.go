package txn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	recoverEvery = 250 * time.Millisecond
	// A prepared branch is left to its own proxy for grace. After stalled, that proxy loses the
	// connections with which it keeps others from finishing it.
	grace   = 200 * time.Millisecond
	stalled = 2 * time.Second

	settleTries = 10
	// comebackLimit is how long clients wait for a shard that is back to finish its commits.
	comebackLimit = 3 * time.Second

	sweepEvery = time.Second
	sweepBatch = 2000
)

// doubts is the prepared branches that have been seen on one shard.
type doubts struct {
	mu    sync.Mutex
	known map[string]*doubt
	taken atomic.Uint32 // the turns to avoid while some cannot be settled
}

type doubt struct {
	name, id string
	decider  int
	seen     time.Time
	detached time.Time // when its connection was first found gone
}

// prepared lists this cluster's prepared branches on a shard.
func (m *Manager) prepared(ctx context.Context, i int) (map[string]*doubt, error) {
	found := map[string]*doubt{}
	return found, m.on(ctx, i, func(c shard.Conn) error {
		names, err := m.dialect.Prepared(c)
		for _, name := range names {
			if id, decider, ok := m.parseName(i, name); ok {
				found[name] = &doubt{name: name, id: id, decider: decider, seen: time.Now()}
			}
		}
		return err
	})
}

// recover takes each prepared branch on a shard one step towards its end.
func (m *Manager) recover(ctx context.Context, i int) error {
	d := &m.doubts[i]
	d.mu.Lock()
	defer d.mu.Unlock()
	found, first := m.prepared(ctx, i)
	if first != nil {
		d.known = nil // what was learnt of connections may not hold when the shard is back
		return first
	}
	down := make([]bool, len(m.pools))
	for name := range found {
		b := d.known[name]
		if b == nil {
			continue
		}
		if found[name] = b; time.Since(b.seen) >= grace && b.decider >= 0 && !down[b.decider] {
			err := m.resolve(ctx, i, b)
			first, down[b.decider] = cmp.Or(first, err), sqlerr.Is(err, sqlerr.ShardDown)
		}
	}
	d.known = found
	if first == nil {
		d.taken.Store(0)
		return nil
	}
	_ = m.on(ctx, i, func(c shard.Conn) error { // first says more
		taken, err := m.dialect.Taken(c)
		d.taken.Store(taken)
		return err
	})
	return first
}

// nextTurn returns a Branch.Turn that does not wait for a branch whose decider is away.
func (m *Manager) nextTurn(i int) uint32 {
	turn := m.turns[i].Add(1)
	free := bits.RotateLeft32(^m.doubts[i].taken.Load(), -int(turn%32))
	return turn + uint32(bits.TrailingZeros32(free))
}

func (m *Manager) resolve(ctx context.Context, i int, b *doubt) error {
	overdue := time.Since(b.seen) > stalled
	if err := m.on(ctx, i, func(c shard.Conn) error { return m.detach(c, b, overdue) }); err != nil {
		return err
	}
	verdict, err := m.probe(ctx, b)
	switch {
	case err != nil:
		return err
	case verdict == Undecided && overdue:
		return m.on(ctx, b.decider, func(c shard.Conn) error { return m.dialect.Evict(c, b.id) })
	case verdict == Undecided || b.detached.IsZero() || time.Since(b.detached) < m.traits.Detach:
		return nil
	}
	m.log.Info("settling a branch in doubt", "shard", m.pools[i].Name, "branch", b.name, "verdict", verdict)
	return m.on(ctx, i, func(c shard.Conn) error { return m.dialect.Resolve(c, b.name, verdict == Committed) })
}

// detach notes when a branch's own connection has gone, and ends that connection if it is overdue.
func (m *Manager) detach(c shard.Conn, b *doubt, overdue bool) error {
	if !b.detached.IsZero() {
		return nil
	}
	attached, err := m.dialect.Attached(c, b.name)
	switch {
	case err != nil:
	case !attached:
		b.detached = time.Now()
	case overdue:
		err = m.dialect.Evict(c, b.name)
	}
	return err
}

func (m *Manager) probe(ctx context.Context, b *doubt) (Verdict, error) {
	verdict := Unknown
	if b.decider < 0 {
		return verdict, nil
	}
	err := m.on(ctx, b.decider, func(c shard.Conn) (err error) {
		verdict, err = m.dialect.Probe(c, b.id)
		return err
	})
	return verdict, err
}

// finishCommitted waits for the branches on a shard whose transactions have committed. A shard that
// went down in a commit's last step comes back without it, although the client was told of it.
func (m *Manager) finishCommitted(ctx context.Context, i int) {
	ctx, cancel := context.WithTimeout(ctx, comebackLimit)
	defer cancel()
	awaited, err := m.prepared(ctx, i)
	if err != nil { // the idle connection was from before the restart; the next is checked
		awaited, _ = m.prepared(ctx, i) // the client's own request meets the same error
	}
	maps.DeleteFunc(awaited, func(_ string, b *doubt) bool {
		verdict, _ := m.probe(ctx, b) // Unknown says as much
		return verdict != Committed
	})
	for len(awaited) > 0 && ctx.Err() == nil {
		time.Sleep(recoverEvery / 10)
		if left, err := m.prepared(ctx, i); err == nil {
			maps.DeleteFunc(awaited, func(name string, _ *doubt) bool { return left[name] == nil })
		}
	}
}

// sweep deletes the verdicts that no branch needs. Those that were committed before a pass through
// every gate have no prepared branch left, not even one that its server has stopped listing.
func (m *Manager) sweep(ctx context.Context) error {
	for more := true; more; {
		more = false
		lists := make([][]string, len(m.pools))
		for i := range m.pools {
			err := m.on(ctx, i, func(c shard.Conn) (err error) {
				lists[i], err = m.dialect.Verdicts(c, sweepBatch)
				return err
			})
			if err != nil {
				return err
			}
			lists[i] = slices.DeleteFunc(lists[i], func(id string) bool { return !isID(id) })
			more = more || len(lists[i]) == sweepBatch
		}
		if !slices.ContainsFunc(lists, func(ids []string) bool { return len(ids) > 0 }) {
			return nil
		}
		if m.Superseded != nil { // then a branch on a shard that it does not know may need them
			if superseded, err := m.Superseded(ctx); superseded || err != nil {
				return err
			}
		}
		if err := m.discard(ctx, lists); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) discard(ctx context.Context, lists [][]string) error {
	for i := range m.pools {
		if err := m.pass(ctx, i); err != nil {
			return err
		}
	}
	for i, ids := range lists {
		if len(ids) == 0 {
			continue
		}
		if err := m.on(ctx, i, func(c shard.Conn) error { return m.dialect.Sweep(c, ids) }); err != nil {
			return err
		}
	}
	return nil
}

// Doubt is a branch that has prepared and is not being finished.
type Doubt struct {
	Shard   string  `json:"shard"`
	Branch  string  `json:"branch"`  // as its server lists it
	Decider string  `json:"decider"` // empty if that shard is not this manager's
	Verdict Verdict `json:"verdict"`
}

// InDoubt lists the branches in doubt, and changes nothing. With an error, which names the shards
// that could not be asked, it still returns those of the others.
func (m *Manager) InDoubt(ctx context.Context) ([]Doubt, error) {
	var list []Doubt
	var failures []error
	for i, pool := range m.pools {
		found, err := m.lingering(ctx, i)
		failures = append(failures, err)
		for _, name := range slices.Sorted(maps.Keys(found)) {
			b, d := found[name], Doubt{Shard: pool.Name, Branch: name}
			if b.decider >= 0 {
				d.Decider = m.pools[b.decider].Name
			}
			d.Verdict, _ = m.probe(ctx, b) // Unknown says as much
			list = append(list, d)
		}
	}
	return list, errors.Join(failures...)
}

// lingering is prepared without the commits that are merely under way.
func (m *Manager) lingering(ctx context.Context, i int) (map[string]*doubt, error) {
	before, err := m.prepared(ctx, i)
	if err != nil || len(before) == 0 {
		return nil, err
	}
	time.Sleep(grace)
	found, err := m.prepared(ctx, i)
	maps.DeleteFunc(found, func(name string, _ *doubt) bool { return before[name] == nil })
	return found, err
}
