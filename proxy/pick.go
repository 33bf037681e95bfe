package proxy

import (
	"math"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

const (
	// maxPicked is the most keys that one statement brings to a merged one.
	maxPicked = 100
	// maxExact is the highest integer that a double can tell from the next.
	maxExact = 1<<53 - 1
	// maxDigits keeps the common type of many decimals exact.
	maxDigits = 30
)

// pick lets a lane run many clients' statements of one shape as one.
type pick struct {
	lane.Pick
	column *schema.Column
	test   *query.Expr // of that column
	// locator is set if the column alone gives a row's partition.
	locator *schema.Locator
	// constants is those of an UPDATE's assignments.
	constants []literal
}

// picked is the buffers behind a job's keys and constants.
type picked struct {
	keys      []lane.RowKey
	constants []lane.Constant
	elements  []value.Datum
	digits    []byte
	key       value.Key
}

// findPick recognises a statement whose only condition is that an integer key has one of some values.
func (f *frame) findPick() *pick {
	tree, t := f.plan.Tree, f.plan.Listed[0]
	test := whereOf(tree)
	if test.Kind != query.Equal && test.Kind != query.In && test.Kind != query.EqualAny || test.Args[0].Kind != query.Column || t.Placement.Column != nil {
		return nil
	}
	p := &pick{column: t.Column(test.Args[0].Name), test: test}
	if p.column == nil || p.column.Type.Bits == 0 || tree.Tables[0].Sampled || len(tree.Tables[0].Columns) > 0 {
		return nil
	}
	if all := t.Locators(); len(all) > 0 && all[0].Key == nil && slices.Equal(all[0].Columns, []*schema.Column{p.column}) {
		p.locator = &all[0]
	}
	p.Column = string(f.stmt.Text.Bytes(test.Args[0].Span))
	if tree.Kind == query.Select && p.read(f.stmt.Text, tree, t) || tree.Kind == query.Update && p.update(f.stmt.Text, f.plan, t) {
		return p
	}
	return nil
}

// read fills in a query of plain columns, or reports false.
func (p *pick) read(text *query.Text, tree *query.Statement, t *schema.Table) bool {
	block := tree.Query.Block
	computes := slices.ContainsFunc(block.Items, func(item query.Item) bool {
		return item.Expr.Kind != query.Star && (item.Expr.Kind != query.Column || t.Column(item.Expr.Name) == nil)
	})
	if computes || block.WhereSpan.To != tree.Query.Span.To || !block.Distinct.Empty() || len(block.From) != 1 || block.From[0] != tree.Tables[0] {
		return false
	}
	p.Head = []string{"SELECT " + string(text.Bytes(block.ItemsSpan)) + ", CONCAT(" + p.Column + ") FROM " + string(text.Bytes(block.From[0].Span)) + " WHERE "}
	return true
}

// update fills in an UPDATE of one row that no other row's can matter to, or reports false.
func (p *pick) update(text *query.Text, plan *plan, t *schema.Table) bool {
	change := plan.Tree.Change
	if p.test.Kind != query.Equal || change.WhereSpan.To != plan.Tree.Span.To || change.SetSpan.To != change.WhereSpan.From ||
		change.With != nil || change.Ignore || len(change.From) != 1 || change.From[0] != plan.Tree.Tables[0] {
		return false
	}
	for _, a := range change.Set {
		c := t.Column(a.Column)
		if c == nil || a.Partial || isConstrained(t, c) || text.Is(a.Span.From, "(") || !p.addConstants(text, plan.Catalog, a.Value, c, true) {
			return false
		}
	}
	cuts, next := query.Span{To: change.SetSpan.To}, int32(0)
	for _, c := range p.constants {
		p.Head, next = append(p.Head, string(text.Bytes(query.Span{From: next, To: c.Span.From}))), c.Span.To
	}
	if cuts.From = next; cuts.Empty() {
		p.Head = append(p.Head, " WHERE ")
	} else {
		p.Head = append(p.Head, string(text.Bytes(cuts))+" WHERE ")
	}
	p.Writes = true
	return !slices.ContainsFunc(text.Tokens[:change.SetSpan.From], func(token query.Token) bool { return token.Kind >= query.ParamToken })
}

// isConstrained reports whether a column's value is checked against other rows.
func isConstrained(t *schema.Table, c *schema.Column) bool {
	return slices.ContainsFunc(t.Keys, func(k *schema.Key) bool {
		return k.Inexact || slices.ContainsFunc(k.Columns, func(other *schema.Column) bool { return other == c || other.Generated })
	}) || slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == t && slices.Contains(fk.Columns, c) })
}

// addConstants adds those of a value for c, and reports whether CASE can stand for each.
func (p *pick) addConstants(text *query.Text, catalog *schema.Catalog, e *query.Expr, c *schema.Column, whole bool) bool {
	switch {
	case e.Kind == query.Param, e.Kind == query.Literal && text.Kind(e.Span.To-1) != query.WordToken:
		p.constants = append(p.constants, literal{Expr: e, into: c.Type})
		return whole || c.Type.Family == value.Number && text.Kind(e.Span.To-1) != query.StringToken
	case e.Kind == query.Function:
		return len(e.Args) == 0 && e.Span.To-e.Span.From <= 3 && catalog.Functions[e.Name].Clock && !catalog.HasRoutine(e.Name)
	case isArithmetic(e):
		return !slices.ContainsFunc(e.Args, func(arg *query.Expr) bool { return !p.addConstants(text, catalog, arg, c, false) })
	}
	return e.Kind == query.Column || e.Kind == query.Literal || e.Kind == query.Default
}

// offer lets the frame's job be merged with others, if its shape and its constants allow that.
func (f *frame) offer() {
	h := f.warm()
	if h == nil || h.pick == nil || len(f.stmt.Edits) > 0 || f.tx.Settings().SelectLimit {
		return
	}
	if f.pickKeys(h.pick) && f.pickConstants(h.pick) {
		f.job.Pick, f.job.Keys, f.job.Constants = &h.pick.Pick, f.picked.keys, f.picked.constants
	}
}

func (f *frame) pickKeys(p *pick) bool {
	b, operands, t := &f.picked, p.test.Args[1:], p.column.Type
	b.keys, b.digits = b.keys[:0], b.digits[:0]
	if p.test.Kind != query.EqualAny {
		return len(operands) <= maxPicked && !slices.ContainsFunc(operands, func(e *query.Expr) bool {
			return e.Kind != query.Literal && e.Kind != query.Param || !f.pickKey(p, f.binder.Datum(e, t))
		})
	}
	ok := operands[0].Kind == query.Param
	if ok {
		b.elements, ok = f.Elements(b.elements[:0], f.binder.Datum(operands[0], t))
	}
	return ok && len(b.elements) > 0 && len(b.elements) <= maxPicked &&
		!slices.ContainsFunc(b.elements, func(d value.Datum) bool { return !f.pickKey(p, d) })
}

// pickKey adds a key, if that is an integer which its column can hold.
func (f *frame) pickKey(p *pick, d value.Datum) bool {
	b, bits := &f.picked, p.column.Type.Bits
	key, ok := value.ParseInt(d.Data)
	exact := d.Kind == value.Integer || (d.Kind == value.String || d.Kind == value.Approximate) && key < maxExact
	if !ok || !exact || key < 0 || bits < 64 && key >= 1<<(bits-1) {
		return false
	}
	start, at := len(b.digits), lane.AnyShard
	if b.digits = strconv.AppendInt(b.digits, key, 10); p.locator != nil && len(f.job.Shards) > 1 {
		b.key = value.AppendInt(b.key[:0], key)
		at = f.plan.Catalog.Shard(p.locator.Compute(b.key))
	}
	b.keys = append(b.keys, lane.RowKey{Text: b.digits[start:], Shard: at})
	return true
}

func (f *frame) pickConstants(p *pick) bool {
	b, text := &f.picked, f.stmt.Text
	b.constants = b.constants[:0]
	for _, c := range p.constants {
		var constant lane.Constant
		if c.Kind == query.Param {
			constant.Param = f.stmt.Params[text.Tokens[c.Span.From].Param]
		} else {
			constant.Literal = text.Bytes(c.Span)
		}
		if typed := c.Kind == query.Param && f.server.dialect.Rebinds; !typed && !f.keepsItsValue(c, constant.Literal) {
			return false
		}
		b.constants = append(b.constants, constant)
	}
	return true
}

// keepsItsValue reports whether a constant gives its column the same from a CASE among others of its kind.
func (f *frame) keepsItsValue(c literal, text []byte) bool {
	d, family, strict := f.binder.Datum(c.Expr, c.into), c.into.Family, f.server.dialect.Rebinds
	switch d.Kind {
	case value.Integer:
		n, ok := value.ParseInt(d.Data)
		return ok && (!strict || max(n, -n) <= math.MaxInt32)
	case value.Decimal:
		return family == value.Number && len(d.Data) <= maxDigits
	case value.Approximate:
		return family == value.Number || family == value.Float
	case value.String:
		return (text == nil || text[0] == '\'') && (!strict || family == value.Text)
	case value.Wire:
		return family == value.Date || family == value.Timestamp || family == value.Instant
	}
	return d.Kind == value.Null
}
