package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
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
}

// equality is a condition between columns of two sources.
type equality struct{ left, right reference }

// restrict applies a condition to those sources whose rows have no effect where it is not true.
func (b *builder) restrict(restricted []*source, condition *query.Expr, sc *scope) {
	var equalities []equality
	for _, conjunct := range conjuncts(nil, condition) {
		if b.semiJoin(restricted, conjunct, sc) {
			continue
		}
		b.subqueries(conjunct, sc)
		equalities = appendEqualities(equalities, conjunct, sc)
		for _, s := range restricted {
			if s.sharded() {
				s.filters = b.appendFilters(s.filters, s, conjunct, sc)
			}
		}
	}
	tie(restricted, equalities)
}

func (b *builder) restrictUsing(restricted []*source, names []string, left, right *scope) {
	left.outer, right.outer = nil, nil
	var equalities []equality
	for _, name := range names {
		column := &query.Expr{Kind: query.Column, Name: name}
		l, okLeft := left.resolve(column)
		r, okRight := right.resolve(column)
		if okLeft && okRight {
			equalities = append(equalities, equality{l, r})
		}
	}
	tie(restricted, equalities)
}

// semiJoin ties the two sides of "column IN (SELECT column ...)", if conjunct is that.
func (b *builder) semiJoin(restricted []*source, conjunct *query.Expr, sc *scope) bool {
	if conjunct.Kind != query.In || len(conjunct.Args) != 2 || conjunct.Args[1].Query == nil {
		return false
	}
	q := conjunct.Args[1].Query
	outer, ok := sc.resolve(conjunct.Args[0])
	if !ok || q.Block == nil || len(q.Block.Items) != 1 || len(q.Block.GroupBy) > 0 || q.Block.Having != nil ||
		!q.Limit.Span.Empty() || len(q.Block.DistinctOn) > 0 {
		return false
	}
	inside := b.query(q, sc)
	if inner, ok := inside.resolve(q.Block.Items[0].Expr); ok && slices.Contains(inside.sources, inner.source) {
		tie(append([]*source{inner.source}, restricted...), []equality{{outer, inner}})
	}
	return true
}

func conjuncts(dst []*query.Expr, e *query.Expr) []*query.Expr {
	switch {
	case e == nil:
		return dst
	case e.Kind != query.And:
		return append(dst, e)
	}
	for _, arg := range e.Args {
		dst = conjuncts(dst, arg)
	}
	return dst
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

func appendEqualities(dst []equality, e *query.Expr, sc *scope) []equality {
	if e.Kind != query.Equal {
		return dst
	}
	pairs(e, func(left, right *query.Expr) {
		l, okLeft := sc.resolve(left)
		r, okRight := sc.resolve(right)
		if okLeft && okRight && l.source != r.source && !slices.Contains(dst, equality{l, r}) {
			dst = append(dst, equality{l, r})
		}
	})
	return dst
}

// tie makes each restricted source follow those whose partition the equalities give it.
func tie(restricted []*source, equalities []equality) {
	for _, e := range equalities {
		for _, ends := range [][2]*source{{e.left.source, e.right.source}, {e.right.source, e.left.source}} {
			leader, follower := ends[0], ends[1]
			if slices.Contains(restricted, follower) && !slices.Contains(leader.followers, follower) &&
				together(leader, follower, equalities) {
				leader.followers = append(leader.followers, follower)
			}
		}
	}
}

// together reports whether rows of a and b that satisfy the equalities share their partition.
func together(a, b *source, equalities []equality) bool {
	if !a.sharded() || !b.sharded() {
		return false
	}
	equated := func(x, y *schema.Column) bool {
		l, r := reference{a, x}, reference{b, y}
		return value.Alike(x.Type, y.Type) &&
			(slices.Contains(equalities, equality{l, r}) || slices.Contains(equalities, equality{r, l}))
	}
	if x, y := a.table.Placement.Column, b.table.Placement.Column; x != nil && y != nil && equated(x, y) {
		return true
	}
	for _, la := range a.table.Locators() {
		for _, lb := range b.table.Locators() {
			if sameRule(la, lb) && slices.EqualFunc(la.Columns, lb.Columns, equated) {
				return true
			}
		}
	}
	return false
}

func sameRule(a, b schema.Locator) bool {
	if a.Key != nil || b.Key != nil {
		return a.Key == b.Key
	}
	pa, pb := a.Table.Placement, b.Table.Placement
	return pa.Range == pb.Range && (pa.Strategy == partition.Hash) == (pb.Strategy == partition.Hash)
}

// appendFilters appends what a true condition says of the columns of s.
func (b *builder) appendFilters(dst []filter, s *source, e *query.Expr, sc *scope) []filter {
	own := func(e *query.Expr) *schema.Column {
		if r, ok := sc.resolve(e); ok && r.source == s {
			return r.column
		}
		return nil
	}
	add := func(column *query.Expr, o operand) {
		// Rows that an outer join makes up pass a test for NULL.
		if c := own(column); c != nil && (o.expr == nil || b.isConstant(o.expr)) && (!o.nullSafe || !s.nullable) {
			dst = append(dst, filter{columns: []*schema.Column{c}, tuples: [][]operand{{o}}})
		}
	}
	switch e.Kind {
	case query.And:
		for _, arg := range e.Args {
			dst = b.appendFilters(dst, s, arg, sc)
		}
	case query.Or:
		dst = b.appendBranches(dst, s, e.Args, sc)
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
		if list := e.Args[1]; list.Kind == query.Array && !slices.ContainsFunc(list.Args, isArray) {
			return b.appendList(dst, e.Args[:1], list.Args, own)
		}
		add(e.Args[0], operand{expr: e.Args[1], array: true})
	}
	return dst
}

func isArray(e *query.Expr) bool { return e.Kind != query.Literal && e.Kind != query.Param }

// nullIsOnlyNull is false where MySQL's IS NULL also finds zero dates, or the last generated id.
func nullIsOnlyNull(c *schema.Column, mysql bool) bool { return !mysql || c.Nullable }

func (b *builder) appendBranches(dst []filter, s *source, branches []*query.Expr, sc *scope) []filter {
	var either filter
	for _, branch := range branches {
		filters := b.appendFilters(nil, s, branch, sc)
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
			f.tuples[i] = append(f.tuples[i], operand{expr: members(e)[at]})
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
			return b.assigns
		case query.Function:
			return b.Catalog.Functions[e.Name] != (schema.Function{}) && !b.isStateful(e)
		}
		return false
	})
}
