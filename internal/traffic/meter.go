// Package traffic counts what a proxy's clients do, for its operator. It holds no values of theirs,
// and its memory is bounded. All of it is safe for concurrent use, and counting allocates nothing.
package traffic

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/partition"
)

// Kind is a kind of statement.
type Kind uint8

// The kinds, in the order of Kinds.
const (
	Other Kind = iota
	Select
	Insert
	Update
	Delete
)

// Outcome is how a statement ended.
type Outcome uint8

// The outcomes, in the order of Outcomes.
const (
	Done Outcome = iota
	Failed
	Refused
)

// Kinds and Outcomes are the names in reports.
var (
	Kinds    = [...]string{"other", "select", "insert", "update", "delete"}
	Outcomes = [...]string{"ok", "error", "refused"}
)

// Meter is one process's counters.
type Meter struct {
	statements [len(Kinds)][len(Outcomes)]atomic.Uint64
	spanning   atomic.Uint64
	latencies  [buckets]atomic.Uint64
	busy       atomic.Int64
	partitions [partition.Max + 1]atomic.Uint64
	shards     sync.Map // *atomic.Uint64 by name

	mu     sync.Mutex
	shapes map[string]*Shape
}

// Count counts one statement of a shape. spans says that it used several shards.
func (m *Meter) Count(s *Shape, outcome Outcome, spans bool, took time.Duration) {
	m.statements[s.kind][outcome].Add(1)
	m.latencies[min(bits.Len64(uint64(took/finest)), buckets-1)].Add(1)
	m.busy.Add(int64(took))
	s.calls.Add(1)
	s.busy.Add(int64(took))
	if spans {
		m.spanning.Add(1)
		s.spanning.Add(1)
	}
	if outcome == Refused {
		s.refused.Add(1)
	}
}

// Shard returns the counter of the statements that use a shard.
func (m *Meter) Shard(name string) *atomic.Uint64 {
	counter, _ := m.shards.LoadOrStore(name, new(atomic.Uint64))
	return counter.(*atomic.Uint64)
}

// Partition returns the counter of the statements that name a partition by key, and of the rows that
// they insert there.
func (m *Meter) Partition(id partition.ID) *atomic.Uint64 { return &m.partitions[id] }

// Totals is the counters at one moment.
type Totals struct {
	Statements [len(Kinds)][len(Outcomes)]uint64
	Spanning   uint64
	Latencies  Histogram
	Busy       time.Duration // the sum of the latencies
}

// Totals reads the counters.
func (m *Meter) Totals() Totals {
	t := Totals{Spanning: m.spanning.Load(), Busy: time.Duration(m.busy.Load())}
	for kind := range m.statements {
		for outcome := range m.statements[kind] {
			t.Statements[kind][outcome] = m.statements[kind][outcome].Load()
		}
	}
	for i := range m.latencies {
		t.Latencies[i] = m.latencies[i].Load()
	}
	return t
}
