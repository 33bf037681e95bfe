package proxy

import (
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/query"
)

// hotAfter is how often a shape runs before it is worth work that makes it cheaper.
const hotAfter = 8

// hot is what makes a frequent Short or Few statement cheaper for its shard.
type hot struct {
	runs atomic.Int32
	once sync.Once

	pick *pick
	// atHome counts the lookups in a row that found their row in its key's home partition.
	atHome atomic.Int32

	// twin is the statement with parameters for its literals, so that a shard plans it only once.
	twin     *plan
	twinText *query.Text
	literals []literal
}

// warm counts a run of the frame's statement, and returns what there is to speed it up, or nil.
func (f *frame) warm() *hot {
	h := &f.plan.hot
	if !f.plan.Short && !f.plan.Few || f.plan.Tree.Kind == query.Insert || len(f.plan.Databases) > 0 {
		return nil
	}
	if h.runs.Load() < hotAfter {
		h.runs.Add(1)
		return nil
	}
	h.once.Do(func() {
		h.pick = f.findPick()
		if f.server.dialect.Rebinds && f.stmt.Text.Params == 0 {
			f.findTwin(h)
		}
	})
	return h
}
