package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// filter is a condition on one source: its columns equal one of some tuples of constants or, if
// branches is set, all the filters of one branch hold.
type filter struct {
	columns  []*schema.Column
	tuples   [][]operand
	branches [][]filter
}

// operand is a constant that a column is compared with.
type operand struct {
	expr     *query.Expr // nil for IS NULL
	nullSafe bool        // NULL matches NULL
	array    bool        // any of its elements
	// view is the text that expr is in, unless that is the statement's.
	view *query.Text
}

// restrict applies a condition to those sources whose rows have no effect where it is not true, and
// returns its equalities.
func (b *builder) restrict(restricted []*source, condition *query.Expr, sc *scope) (equalities []equality) {
	for _, conjunct := range condition.Conjuncts() {
		if b.semiJoin(restricted, conjunct, sc) || b.exists(restricted, conjunct, sc) {
			continue
		}
		b.subqueries(conjunct, sc)
		equalities = b.appendEqualities(equalities, conjunct, sc)
		for _, s := range b.namedBy(conjunct, restricted, sc) {
			if s.columns != nil {
				s.filters = b.appendFilters(s.filters, s, conjunct, sc)
			}
		}
	}
	tie(restricted, equalities)
	return equalities
}

// namedBy returns those of many sources that have a column in e. Of a few, it returns all.
func (b *builder) namedBy(e *query.Expr, among []*source, sc *scope) []*source {
	const few = 8
	if len(among) <= few {
		return among
	}
	var named []*source
	e.Walk(func(e *query.Expr) bool {
		if r, ok := sc.resolve(e); ok && !slices.Contains(named, r.source) && slices.Contains(among, r.source) {
			named = append(named, r.source)
		}
		return true
	})
	return named
}

// semiJoin ties the two sides of "columns IN (SELECT ...)", if conjunct is that.
func (b *builder) semiJoin(restricted []*source, conjunct *query.Expr, sc *scope) bool {
	if conjunct.Kind != query.In || len(conjunct.Args) != 2 || conjunct.Args[1].Query == nil || conjunct.Args[1].Name != "rows" {
		return false
	}
	b.subqueries(conjunct.Args[0], sc)
	rows, first := b.newSource(&query.Source{Kind: query.QuerySource}), len(b.sources)
	r := b.derive(conjunct.Args[1].Query, sc)
	b.adopt(rows, r, nil, first)
	left := members(conjunct.Args[0])
	for i := 0; i < len(left) && len(left) == len(rows.columns) && !r.partial; i++ {
		if outer, ok := b.resolve(left[i], sc); ok {
			tie(append([]*source{rows}, restricted...), []equality{{outer, reference{rows, rows.columns[i]}}})
		}
	}
	return true
}

// exists ties the restricted sources to the rows that EXISTS looks for, if conjunct is that.
func (b *builder) exists(restricted []*source, conjunct *query.Expr, sc *scope) bool {
	if conjunct.Kind != query.Subquery || conjunct.Name != "exists" {
		return false
	}
	q := conjunct.Query
	if inner := b.query(q, sc); inner != nil && !inner.aggregated && q.Block.Having == nil && !q.Block.Rollup {
		tie(restricted, inner.equalities)
	}
	return true
}

// members returns the parts of a tuple, or e alone.
func members(e *query.Expr) []*query.Expr {
	if e.Kind == query.Tuple {
		return e.Args
	}
	return []*query.Expr{e}
}

// pairs calls f for the two sides of each comparison in "a = b" or "(a, b) = (c, d)".
func pairs(e *query.Expr, f func(left, right *query.Expr)) {
	left, right := members(e.Args[0]), members(e.Args[1])
	for i := range left {
		if len(left) == len(right) {
			f(left[i], right[i])
		}
	}
}

func (b *builder) appendEqualities(dst []equality, e *query.Expr, sc *scope) []equality {
	if e.Kind != query.Equal {
		return dst
	}
	pairs(e, func(left, right *query.Expr) {
		l, okLeft := b.resolve(left, sc)
		r, okRight := b.resolve(right, sc)
		if okLeft && okRight && l.source != r.source && !slices.Contains(dst, equality{l, r}) {
			dst = append(dst, equality{l, r})
		}
	})
	return dst
}

// appendFilters appends what a true condition says of the columns of s.
func (b *builder) appendFilters(dst []filter, s *source, e *query.Expr, sc *scope) []filter {
	own := func(e *query.Expr) *schema.Column {
		if r, ok := b.resolve(e, sc); ok && r.source == s {
			return r.column
		}
		return nil
	}
	add := func(column *query.Expr, o operand) {
		// Rows that an outer join makes up pass a test for NULL.
		if c := own(column); c != nil && (o.expr == nil || b.isConstant(o.expr)) && (!o.nullSafe || !s.nullable) {
			o.view = b.viewText()
			dst = append(dst, filter{columns: []*schema.Column{c}, tuples: [][]operand{{o}}})
		}
	}
	switch e.Kind {
	case query.And:
		for _, arg := range e.Args {
			dst = b.appendFilters(dst, s, arg, sc)
		}
	case query.Or:
		dst = appendEither(dst, e.Args, func(branch *query.Expr) []filter { return b.appendFilters(nil, s, branch, sc) })
	case query.Equal, query.Same:
		pairs(e, func(left, right *query.Expr) {
			add(left, operand{expr: right, nullSafe: e.Kind == query.Same})
			add(right, operand{expr: left, nullSafe: e.Kind == query.Same})
		})
	case query.IsNull:
		if c := own(e.Args[0]); c != nil && nullIsOnlyNull(c, b.mysql) {
			add(e.Args[0], operand{nullSafe: true})
		}
	case query.In:
		dst = b.appendList(dst, members(e.Args[0]), e.Args[1:], own)
	case query.EqualAny:
		if list := e.Args[1]; list.Kind == query.Array && !slices.ContainsFunc(list.Args, b.mayBeArray) {
			return b.appendList(dst, e.Args[:1], list.Args, own)
		}
		if !b.inView {
			add(e.Args[0], operand{expr: e.Args[1], array: true})
		}
	}
	return dst
}

func (b *builder) viewText() *query.Text {
	if b.inView {
		return b.text
	}
	return nil
}

// mayBeArray reports whether an element of ARRAY[...] may be an array itself.
func (b *builder) mayBeArray(e *query.Expr) bool {
	if e.Kind == query.Cast && e.Type.To-e.Type.From == 1 {
		return !b.text.IsAny(e.Type.From, "text", "uuid") && !b.text.IsAny(e.Type.From, integerTypes...)
	}
	return e.Kind != query.Literal && e.Kind != query.Param
}

// nullIsOnlyNull is false where MySQL's IS NULL also finds zero dates, or the last generated id.
func nullIsOnlyNull(c *schema.Column, mysql bool) bool { return !mysql || c.Nullable }

// appendEither appends the filter of an OR, if each of its branches has some.
func appendEither[Branch any](dst []filter, branches []Branch, filtersOf func(Branch) []filter) []filter {
	var either filter
	for _, branch := range branches {
		filters := filtersOf(branch)
		if len(filters) == 0 {
			return dst
		}
		either.branches = append(either.branches, filters)
	}
	return append(dst, either)
}

// appendList appends the filter of "left IN (list)", for those of left's members that are columns.
func (b *builder) appendList(dst []filter, left, list []*query.Expr, own func(*query.Expr) *schema.Column) []filter {
	f := filter{tuples: make([][]operand, len(list))}
	for at, member := range left {
		varies := func(e *query.Expr) bool { return len(members(e)) != len(left) || !b.isConstant(members(e)[at]) }
		c := own(member)
		if c == nil || slices.ContainsFunc(list, varies) {
			continue
		}
		f.columns = append(f.columns, c)
		for i, e := range list {
			f.tuples[i] = append(f.tuples[i], operand{expr: members(e)[at], view: b.viewText()})
		}
	}
	if len(f.columns) == 0 {
		return dst
	}
	return append(dst, f)
}

// isConstant reports whether e has one value for all rows, whenever and wherever it is evaluated.
func (b *builder) isConstant(e *query.Expr) bool {
	return !e.Any(func(e *query.Expr) bool {
		switch e.Kind {
		case query.Column, query.Star, query.Subquery, query.Default, query.Tuple:
			return true
		case query.Variable:
			return b.assigns && slices.ContainsFunc(b.assigned, func(name string) bool { return strings.EqualFold(name, e.Name) })
		case query.Function:
			if b.inView { // only the statement's own constants can be given to a shard to work out
				return true
			}
			return b.Catalog.Functions[e.Name] != (schema.Function{}) && !b.isStateful(e)
		}
		return false
	})
}
