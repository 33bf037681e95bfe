package txn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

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

// all returns the index of every shard.
func (m *Manager) all() []int {
	shards := make([]int, len(m.pools))
	for i := range shards {
		shards[i] = i
	}
	return shards
}
