package cluster

import (
	"context"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/shard"
)

// SwitchStatus is a move that has not ended.
type SwitchStatus struct {
	Command string `json:"command"`
	Step    Step   `json:"step"`
	Holds   bool   `json:"holds_clients"`
}

// latest returns which shard has the layout, or -1. Two have one while a reshard replaces the first.
func latest(states []*state) int {
	at := -1
	for i, st := range states {
		if st != nil && (at < 0 || st.version > states[at].version) {
			at = i
		}
	}
	return at
}

func (c *Cluster) readMaster(ctx context.Context, s *Status) error {
	return Borrow(ctx, c.Pools[0], func(conn shard.Conn) error {
		m, err := c.store.move(conn)
		if err == nil {
			s.show(m, c.options.Config)
			s.HasShapes, err = c.store.Exists(conn, c.store.Table("shape"))
		}
		return err
	})
}

func (s *Status) show(m Move, file *config.Config) {
	if s.Master = Shards; m.ToSource(file.Source != "") {
		s.Master = Source
	}
	if m.Step != "" {
		s.Switch = &SwitchStatus{m.Command(), m.Step, m.Step.Holds()}
	}
}
