package proxy

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// hotAfter is how often a shape runs before it is worth work that makes it cheaper.
const hotAfter = 8

// hot is what makes a frequent Short or Few statement cheaper for its shard.
type hot struct {
	runs atomic.Int32
	once sync.Once

	// pick lets a lane read many clients' rows with one query; key is the constant that it tests.
	pick   *lane.Pick
	key    *query.Expr
	column *schema.Column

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
		f.findPick(h)
		if f.server.dialect.Rebinds && f.stmt.Text.Params == 0 {
			f.findTwin(h)
		}
	})
	return h
}

// findPick recognises "SELECT columns FROM table WHERE integer key = constant".
func (f *frame) findPick(h *hot) {
	q, text := f.plan.Tree.Query, f.stmt.Text
	if q == nil || !f.plan.Short || q.Block.Where.Kind != query.Equal || q.Block.WhereSpan.To != q.Span.To || !q.Block.Distinct.Empty() || len(q.Block.From) != 1 {
		return
	}
	block, from := q.Block, q.Block.From[0]
	t := f.plan.Tables[from]
	computes := slices.ContainsFunc(block.Items, func(item query.Item) bool {
		return item.Expr.Kind != query.Column && item.Expr.Kind != query.Star || item.Expr.Kind == query.Column && t != nil && t.Column(item.Expr.Name) == nil
	})
	column, key := block.Where.Args[0], block.Where.Args[1]
	if t == nil || computes || from.Sampled || len(from.Columns) > 0 || t.Placement.Column != nil || column.Kind != query.Column {
		return
	}
	if h.column = t.Column(column.Name); h.column != nil && h.column.Type.Bits > 0 && (key.Kind == query.Literal || key.Kind == query.Param) {
		name := string(text.Bytes(column.Span))
		h.key, h.pick = key, &lane.Pick{
			Head: "SELECT " + string(text.Bytes(block.ItemsSpan)) + ", CONCAT(" + name + ") FROM " + string(text.Bytes(from.Span)) + " WHERE " + name,
		}
	}
}

// pickKey returns the key that the statement tests, if that is an integer which its column can hold.
func (f *frame) pickKey(h *hot) (int64, bool) {
	if h == nil || h.pick == nil || f.tx.Settings().SelectLimit {
		return 0, false
	}
	t := h.column.Type
	d := f.binder.Datum(h.key, t)
	key, ok := value.ParseInt(d.Data)
	return key, ok && d.Kind == value.Integer && key >= 0 && (t.Bits == 64 || key < 1<<(t.Bits-1))
}
