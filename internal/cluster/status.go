package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// statusLimit is how long each step of ReadStatus waits for a shard.
const statusLimit = 5 * time.Second

// Status is what can be learnt of a cluster from the shards that answer.
type Status struct {
	Shards []ShardStatus `json:"shards"`
	// Proxies is those that serve clients. It is empty while the first shard is down.
	Proxies []Proxy     `json:"proxies"`
	InDoubt []txn.Doubt `json:"in_doubt"`
	// Master is empty while the first shard is down.
	Master Master        `json:"master,omitempty"`
	Switch *SwitchStatus `json:"switch,omitempty"`
	// HasShapes says that a proxy has passed statements to the source.
	HasShapes bool `json:"-"`
}

// ShardStatus is one shard of the file.
type ShardStatus struct {
	Name string `json:"name"`
	Up   bool   `json:"up"`
	// Partitions is nil while the first shard, which has the placement, is down.
	Partitions *int   `json:"partitions"`
	Error      string `json:"error,omitempty"`
}

// ReadStatus asks every shard of the file, and changes nothing. Unlike Open it needs no shard in
// particular and waits for no schema change. With an error, which names the shards that did not
// answer, it still returns what the others said.
func ReadStatus(ctx context.Context, o Options) (Status, error) {
	c := &Cluster{options: o, store: store{Dialect: o.Dialect, codec: o.Codec}}
	var pools []*shard.Pool
	for _, entry := range o.Config.Shards {
		connector, err := o.Connect(entry)
		if err != nil {
			return Status{}, o.Config.Errorf(entry.Line, "shard %q: %v", entry.Name, err)
		}
		pools = append(pools, shard.NewPool(entry.Name, connector))
		defer pools[len(pools)-1].Close()
	}
	states, failures := c.states(ctx, pools)
	s := Status{Proxies: []Proxy{}, InDoubt: []txn.Doubt{}}
	for i, pool := range pools {
		s.Shards = append(s.Shards, ShardStatus{Name: pool.Name, Up: failures[i] == nil})
		if failures[i] != nil {
			s.Shards[i].Error = failures[i].Error()
			pool.Close() // nothing waits for it again
		}
	}
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	if first := latest(states); first >= 0 {
		c.Pools = pools[first:]
		l, errLayout := layout.Decode(states[first].document)
		proxies, errProxies := c.Proxies(ctx)
		proxies = slices.DeleteFunc(proxies, func(p Proxy) bool { return !p.Serves })
		s.Proxies, failures = append(s.Proxies, proxies...), append(failures, errLayout, errProxies)
		if failures = append(failures, c.readMaster(ctx, &s)); errLayout == nil {
			s.count(l)
		}
	} else if errors.Join(failures...) == nil {
		s.show(Move{}, o.Config)
		s.count(layout.New(o.Config, "")) // as the first start would deal them
	}
	doubts, err := txn.NewManager(pools, o.Commit, o.Codec, o.Log).InDoubt(ctx)
	s.InDoubt = append(s.InDoubt, doubts...)
	if failed := errors.Join(failures...); failed != nil {
		return s, failed
	}
	return s, err
}

// states asks the shards at once for the stored layout.
func (c *Cluster) states(ctx context.Context, pools []*shard.Pool) ([]*state, []error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	states, failures := make([]*state, len(pools)), make([]error, len(pools))
	var group sync.WaitGroup
	for i, pool := range pools {
		group.Go(func() {
			err := Borrow(ctx, pool, func(conn shard.Conn) (err error) {
				states[i], err = c.store.state(conn)
				return err
			})
			if failures[i] = pool.Lost(err); shard.IsServerError(failures[i]) {
				failures[i] = fmt.Errorf("shard %q: %w", pool.Name, err)
			}
		})
	}
	group.Wait()
	return states, failures
}

func (s *Status) count(l *layout.Layout) {
	counts := map[string]int{}
	for _, owner := range l.Owners {
		counts[l.Shards[owner]]++
	}
	for i := range s.Shards {
		s.Shards[i].Partitions = new(counts[s.Shards[i].Name])
	}
}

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
