package proxy

import (
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// hotAfter is how often a shape runs before it is worth work that makes it cheaper.
const hotAfter = 8

// The types that PostgreSQL gives to literals.
const (
	int4OID    = 23
	int8OID    = 20
	numericOID = 1700
)

// hot is what makes a frequent Short statement cheaper for its shard.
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
	literals []*query.Expr
}

// warm counts a run of the frame's statement, and returns what there is to speed it up, or nil.
func (f *frame) warm() *hot {
	h := &f.plan.hot
	if !f.plan.Short || f.plan.Tree.Kind == query.Insert || len(f.plan.Databases) > 0 {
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
	if q == nil || q.Block.Where.Kind != query.Equal || q.Block.WhereSpan.To != q.Span.To || !q.Block.Distinct.Empty() || len(q.Block.From) != 1 {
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

// findTwin makes the twin, if every literal would mean the same as a parameter.
func (f *frame) findTwin(h *hot) {
	text, tree := f.stmt.Text, f.plan.Tree
	t := f.plan.Listed[0]
	var literals []*query.Expr
	// A number has a type of its own. A string takes its column's, and text accepts any string.
	operand := func(e *query.Expr, column string) {
		c := t.Column(column)
		e.Walk(func(inner *query.Expr) bool {
			kind := text.Kind(inner.Span.To - 1)
			if inner.Kind == query.Literal && (kind == query.IntegerToken || kind == query.DecimalToken ||
				kind == query.StringToken && inner == e && c != nil && (c.Type.Name == "text" || c.Type.Name == "varchar")) {
				literals = append(literals, inner)
			}
			return inner.Kind == query.Opaque && (inner.Name == "+" || inner.Name == "-" || inner.Name == "*")
		})
	}
	where := whereOf(tree)
	if tree.Change != nil {
		for _, a := range tree.Change.Set {
			if !a.Partial {
				operand(a.Value, a.Column)
			}
		}
	}
	where.Walk(func(e *query.Expr) bool {
		if e.Kind == query.Equal && e.Args[0].Kind == query.Column {
			operand(e.Args[1], e.Args[0].Name)
		}
		return e.Kind == query.And
	})
	if tree.Query != nil && tree.Query.Limit.Count != nil {
		operand(tree.Query.Limit.Count, "")
	}
	sql, ok := withParameters(text, literals)
	twin, err := query.Lex(sql, text.Syntax)
	if ok && err == nil {
		h.twin, h.twinText, h.literals = f.build(f.plan.Catalog, twin, parse.Parse(twin)), twin, literals
	}
}

func whereOf(tree *query.Statement) *query.Expr {
	if tree.Change != nil {
		return tree.Change.Where
	}
	return tree.Query.Block.Where
}

// withParameters returns a text with $n for the given literals, and whether it has no others.
func withParameters(text *query.Text, literals []*query.Expr) (string, bool) {
	var sql []byte
	next, left := text.Tokens[0].Start, 0
	for _, token := range text.Tokens {
		if token.Kind >= query.IntegerToken {
			left++
		}
	}
	for i, e := range literals {
		start := text.Tokens[e.Span.From].Start
		if start < next {
			return "", false
		}
		sql = strconv.AppendInt(append(append(sql, text.SQL[next:start]...), " $"...), int64(i+1), 10)
		sql, next = append(sql, ' '), text.Tokens[e.Span.To-1].End
	}
	return string(append(sql, text.SQL[next:text.Tokens[len(text.Tokens)-1].End]...)), left == len(literals)
}

// becomeTwin makes the frame run its statement's twin, if it has one that takes these literals.
func (f *frame) becomeTwin() {
	h := f.warm()
	if h == nil || h.twin == nil || f.stmt.Prepared || !f.binder.Mode.UTF8 {
		return
	}
	f.params, f.values = f.params[:0], f.values[:0]
	for _, e := range h.literals {
		d := f.binder.Datum(e, nil)
		oid, ok := literalType(d)
		if !ok {
			return
		}
		start := len(f.values)
		f.values = append(append(f.values, d.Data...), 0) // so that an empty string is not nil
		f.params = append(f.params, shard.Param{Type: oid, Data: f.values[start : len(f.values)-1]})
	}
	f.plan, f.stmt.Text, f.stmt.Prepared, f.stmt.Params, f.first = h.twin, h.twinText, true, f.params, false
}

func literalType(d value.Datum) (uint32, bool) {
	switch d.Kind {
	case value.Integer:
		n, ok := value.ParseInt(d.Data)
		if n < math.MinInt32 || n > math.MaxInt32 {
			return int8OID, ok
		}
		return int4OID, ok
	case value.Decimal:
		return numericOID, true
	}
	return 0, d.Kind == value.String
}
