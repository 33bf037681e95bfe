package txn

import (
	"cmp"
	"context"
)

// Between calls f while it holds every shard's gate, so that the snapshots which f opens show no
// multi-shard commit half done.
func (m *Manager) Between(ctx context.Context, f func() error) error {
	all := make([]int, len(m.pools))
	for i := range all {
		all[i] = i
	}
	g, err := m.enter(ctx, all, true, gateTries)
	if err != nil {
		return err
	}
	err = f()
	return cmp.Or(err, g.leave())
}
