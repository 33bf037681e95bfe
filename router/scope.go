package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/rewrite"
)

// source is one item of a FROM clause.
type source struct {
	mention *query.Source
	table   *schema.Table // nil unless it is a table or a view of the catalog
	columns []*schema.Column
	unknown bool // it may have other columns
	// shadowed is the columns whose names, without a qualifier, mean those of another source.
	shadowed []*schema.Column
	// nullable says that an outer join can replace its row by NULLs.
	nullable bool
	// filters hold for every row that can change the result.
	filters []filter
	links   []link

	// anchors and needs are as in a relation. A sharded table is its own anchor.
	anchors, needs []*source
	locators       []schema.Locator
	// within is the sharded sources in a subquery, a CTE or a view.
	within []*source

	// The rest is for sharded tables only.
	index  int // in Plan.sources
	routes []*route
	unique bool // at most one row passes its filters
	listed bool // at most one does for each of a few keys, or of an array's
	// witness says that the statement returns or changes a row only if it found one of this source.
	witness bool
	// followers are the sources whose rows matter only in the partitions where this one's do.
	followers []*source
	// tests is those of its partition column that may go after its WHERE, and the ORs in that.
	tests []rewrite.PartitionTest
}

func (s *source) sharded() bool { return s.table != nil && s.table.Sharded() }

// witness marks the sources of the statement's own scope that every row of its result needs.
func (sc *scope) witness() { markWitnesses(sc.sources) }

func markWitnesses(sources []*source) {
	for _, s := range sources {
		if s.witness = !s.nullable; s.witness {
			markWitnesses(s.needs)
		}
	}
}

// query analyses q, and returns the scope of its block if it is a single one.
func (b *builder) query(q *query.Query, outer *scope) *scope {
	sc, _ := b.analyse(q, outer)
	return sc
}

// analyse returns the scope of a query's block, or else the relations of its operands.
func (b *builder) analyse(q *query.Query, outer *scope) (_ *scope, operands []relation) {
	b.with(q.With, outer)
	b.Locks = b.Locks || !q.Locking.Empty()
	for _, operand := range q.Operands {
		operands = append(operands, b.derive(operand, outer))
	}
	sc := &scope{outer: outer, opaque: true}
	if q.Block != nil {
		sc = b.block(q.Block, outer)
	}
	b.orders(q.OrderBy, sc)
	b.subqueries(q.Limit.Count, &scope{outer: outer})
	b.subqueries(q.Limit.Offset, &scope{outer: outer})
	if q.Block == nil {
		return nil, operands
	}
	return sc, nil
}

// with analyses recursive common table expressions, which are not tied to the tables around them.
// Others are analysed at each of their uses.
func (b *builder) with(with *query.With, outer *scope) {
	if with == nil {
		return
	}
	for _, cte := range with.CTEs {
		b.unbounded[cte] = with.Recursive
	}
	for _, cte := range with.CTEs {
		if cte.Query != nil {
			if with.Recursive {
				b.query(cte.Query, &scope{outer: outer, hidden: true})
			}
			continue
		}
		b.planChain()
	}
}

// cte analyses one use of a common table expression.
func (b *builder) cte(s *source) {
	cte, first := s.mention.CTE, len(b.sources)
	earlier, used := b.uses[cte]
	if cte.Query == nil || b.unbounded[cte] {
		return
	}
	for _, other := range earlier {
		other.tests = nil // the text serves all uses
	}
	again := b.again
	b.again = again || used
	r := b.derive(cte.Query, &scope{hidden: true})
	if b.again = again; !used {
		b.uses[cte] = slices.Clip(b.sources[first:])
	}
	// This use is left without bounds, and so stands for all that follow.
	if b.inlined++; b.inlined > maxInlined {
		b.unbounded[cte] = true
		return
	}
	b.adopt(s, r, cte.Columns, first)
}

func (b *builder) block(block *query.Block, outer *scope) *scope {
	sc := b.tables(block.From, block.Where, block.WhereSpan, outer)
	for _, item := range block.Items {
		if b.mysql && item.Alias != "" {
			sc.aliases = append(sc.aliases, lower(item.Alias))
		}
	}
	b.items(block.Items, sc)
	b.orders(block.GroupBy, sc)
	for _, e := range slices.Concat(block.DistinctOn, block.Windows, []*query.Expr{block.Having}) {
		b.subqueries(e, sc)
	}
	b.rows(block.Values, sc)
	return sc
}

// tables analyses a FROM clause with its WHERE.
func (b *builder) tables(from []*query.Source, where *query.Expr, whereSpan query.Span, outer *scope) *scope {
	sc := &scope{outer: outer}
	for _, mention := range from {
		b.source(mention, sc)
	}
	sc.equalities = b.restrict(sc.sources, where, sc)
	sc.reads = len(b.sources)
	for _, s := range sc.sources {
		if s.sharded() && !b.again {
			s.chooseRoutes(nil)
			b.prepareTests(s, sc, where, whereSpan.From)
			b.checkPosition(s, where)
		}
	}
	return sc
}

// source adds a FROM item to sc.
func (b *builder) source(mention *query.Source, sc *scope) {
	if mention.Kind == query.JoinSource {
		b.join(mention, sc)
		return
	}
	s, first := b.newSource(mention), len(b.sources)
	switch before := *sc; mention.Kind {
	case query.TableSource:
		b.stored(s)
	case query.CTESource:
		b.cte(s)
	case query.FunctionSource:
		b.subqueries(mention.Call, &before)
	case query.QuerySource:
		outer := sc.outer
		if mention.Lateral {
			outer = &before
		}
		b.adopt(s, b.derive(mention.Query, outer), nil, first)
	}
	sc.opaque = sc.opaque || s.unknown
	sc.sources = append(sc.sources, s)
}

func (b *builder) newSource(mention *query.Source) *source {
	s := &source{mention: mention, unknown: true}
	b.all = append(b.all, s)
	return s
}

// stored makes s the table or the view that it names.
func (b *builder) stored(s *source) {
	t := b.resolved[s.mention]
	if t == nil || t.Absent {
		return
	}
	s.table, s.columns, s.unknown = t, t.Columns, false
	if b.opens(t) {
		b.view(s)
	} else if t.Sharded() {
		s.index, s.anchors, s.locators = len(b.sources), []*source{s}, groupable(t)
		b.sources = append(b.sources, s)
	}
}

func (b *builder) join(join *query.Source, sc *scope) {
	start := len(sc.sources)
	b.source(join.Left, sc)
	middle := len(sc.sources)
	b.source(join.Right, sc)
	both, left, right := sc.sources[start:], sc.sources[start:middle], sc.sources[middle:]

	var restricted []*source
	switch join.Join {
	case query.Inner:
		restricted = both
	case query.Left:
		restricted = right
	case query.Right:
		restricted = left
	}
	b.restrict(restricted, join.On, sc.part(both))
	tie(restricted, merge(join, sc.side(left), sc.side(right)))

	for i, s := range both {
		isLeft := i < len(left)
		s.nullable = s.nullable || join.Join == query.Full || join.Join == query.Left && !isLeft || join.Join == query.Right && isLeft
	}
	sc.merged = sc.merged || join.Natural || len(join.Using) > 0
	sc.hidden = sc.hidden || join.Alias != ""
}

// subqueries analyses what an expression holds: queries, calls and columns.
func (b *builder) subqueries(e *query.Expr, sc *scope) {
	e.Walk(func(e *query.Expr) bool {
		switch {
		case e.Query != nil:
			b.query(e.Query, sc)
		case e.Kind == query.Function:
			if b.noteFold(e, sc); b.home(e) != nil && !b.inView {
				b.routine(e, b.home(e), sc)
			}
		case e.Kind == query.Column || e.Kind == query.Star:
			if b.findField(e, sc); b.seesColumn != nil && !b.inView {
				b.seesColumn(e, sc)
			}
		}
		return true
	})
}

func (b *builder) items(items []query.Item, sc *scope) {
	for _, item := range items {
		if b.subqueries(item.Expr, sc); b.again {
			continue
		}
		if named := item.Expr.Uncast(); item.Alias == "" && named.Kind == query.Function {
			b.Naming = append(b.Naming, named)
		}
		if item.Alias == "" && item.Expr.Kind != query.Subquery && b.stateful.anyIn(item.Span) {
			b.Unnamed = append(b.Unnamed, item)
		}
	}
}

func (b *builder) orders(orders []query.Order, sc *scope) {
	for _, order := range orders {
		b.subqueries(order.Expr, sc)
	}
}

func (b *builder) rows(rows []query.Row, sc *scope) {
	for _, row := range rows {
		for _, cell := range row.Cells {
			b.subqueries(cell, sc)
		}
	}
}
