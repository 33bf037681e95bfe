package txn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// The gates also serve work outside any session that must come between multi-shard commits, or after them.

// Between calls f while it holds every shard's gate, so that the snapshots which f opens show no
// multi-shard commit half done.
func (m *Manager) Between(ctx context.Context, f func() error) error {
	g, err := m.enter(ctx, m.all(), true, gateTries)
	if err != nil {
		return err
	}
	err = f()
	return cmp.Or(err, g.leave())
}

// RestorePoint marks each shard's log behind the gates, where no multi-shard commit is under way.
// The first shard comes last, so that its counters are past every id that the others have.
func (m *Manager) RestorePoint(ctx context.Context, name string) (points []string, err error) {
	g, err := m.enter(ctx, m.all(), false, gateTries)
	if err != nil {
		return nil, err
	}
	points = make([]string, len(m.pools))
	for i, c := range slices.Backward(g.conns) {
		if points[i], err = m.dialect.RestorePoint(c, name); err != nil {
			err = fmt.Errorf("shard %q: %w", m.pools[i].Name, err)
			break
		}
	}
	return points, cmp.Or(err, g.leave())
}

// Settle returns once every multi-shard commit that was under way on a shard has finished there.
// It settles those in doubt itself, so it does not depend on Run, and gives up on one that
// cannot be settled after about ten seconds.
func (m *Manager) Settle(ctx context.Context, shard int) error {
	for tries := 1; ; tries++ {
		if err := m.pass(ctx, shard); !sqlerr.Is(err, sqlerr.LockTimeout) || tries == settleTries {
			return err
		}
		if err := m.recover(ctx, shard); err != nil {
			return err
		}
	}
}

// pass goes through a shard's gate, and gives sqlerr.LockTimeout if that takes over a second.
func (m *Manager) pass(ctx context.Context, i int) error {
	g, err := m.enter(ctx, []int{i}, false, 1)
	if err != nil {
		return err
	}
	return g.leave()
}

// rounds counts the rounds of CatchUp.
type rounds struct {
	sync.Mutex
	started atomic.Uint64
}

// CatchUp returns once the commits that were decided before the call show on every shard that can
// be reached. A decider releases its locks and sends its notifications a moment before that.
// Callers that wait together share the work.
func (m *Manager) CatchUp() {
	c := &m.catching
	turn := c.started.Load()
	c.Lock()
	defer c.Unlock()
	if !c.started.CompareAndSwap(turn, turn+1) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleLimit)
	defer cancel()
	var group sync.WaitGroup
	for i, pool := range m.pools {
		if pool.Up() {
			group.Go(func() { _ = m.catchUpOn(ctx, i) }) // whoever reads that shard meets the error
		}
	}
	group.Wait()
}

func (m *Manager) catchUpOn(ctx context.Context, i int) error {
	var prepared []string
	err := m.on(ctx, i, func(c shard.Conn) (err error) {
		prepared, err = m.dialect.Prepared(c)
		return err
	})
	if len(prepared) == 0 {
		return err
	}
	return m.Settle(ctx, i)
}
