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
	table   *schema.Table // nil if its columns are unknown
	// nullable says that an outer join can replace its row by NULLs.
	nullable bool

	// The rest is for sharded tables only.
	index int // in Plan.sources
	// filters hold for every row that can change the result.
	filters []filter
	routes  []*route
	unique  bool // at most one row passes its filters
	listed  bool // at most one does for each of a few keys, or of an array's
	// witness says that the statement returns or changes a row only if it found one of this source.
	witness bool
	// followers are the sources whose rows matter only in the partitions where this one's do.
	followers []*source
	// tests is those of its partition column that may go after its WHERE, and the ORs in that.
	tests []rewrite.PartitionTest
}

func (s *source) sharded() bool { return s.table != nil && s.table.Sharded() }

// column returns the column that the statement calls name, or nil.
func (s *source) column(name string) *schema.Column {
	renamed := s.mention.Columns
	if at := slices.Index(renamed, name); at >= 0 && at < len(s.table.Columns) {
		return s.table.Columns[at]
	}
	if c := s.table.Column(name); c != nil && c.Index >= len(renamed) {
		return c
	}
	return nil
}

// scope is the sources that an expression can name.
type scope struct {
	outer   *scope
	sources []*source
	aliases []string // of the select list, which MySQL's subqueries see too
	merged  bool     // USING or NATURAL merges columns
	opaque  bool     // it has a source whose columns are unknown
	hidden  bool     // a join has an alias, which hides the names in it
}

// witness marks the sources of the statement's own scope that every row of its result needs.
func (sc *scope) witness() {
	for _, s := range sc.sources {
		s.witness = !s.nullable
	}
}

// reference is a column of a source.
type reference struct {
	source *source
	column *schema.Column
}

// resolve returns the table column that e certainly names.
func (sc *scope) resolve(e *query.Expr) (reference, bool) {
	hasSchema := e.Span.To-e.Span.From > 3
	if e.Kind != query.Column || hasSchema && sc.outer != nil {
		return reference{}, false
	}
	for at := sc; at != nil && !at.hidden; at = at.outer {
		if at != sc && e.Table == "" && slices.Contains(at.aliases, e.Name) {
			break
		}
		if found, ends := at.lookUp(e); ends {
			return found, found.column != nil
		}
	}
	return reference{}, false
}

// lookUp searches one scope, and reports whether the search ends there.
func (sc *scope) lookUp(e *query.Expr) (found reference, ends bool) {
	matches := 0
	for _, s := range sc.sources {
		var c *schema.Column
		if s.table != nil {
			c = s.column(e.Name)
		}
		if e.Table == "" && c != nil || e.Table != "" && e.Table == s.mention.Label() {
			found, matches = reference{s, c}, matches+1
		}
	}
	unsure := e.Table == "" && sc.opaque
	if matches > 1 || unsure && sc.merged {
		return reference{}, true
	}
	return found, matches > 0 || unsure
}

// query analyses q, and returns the scope of its block if it is a single one.
func (b *builder) query(q *query.Query, outer *scope) *scope {
	b.with(q.With, outer)
	b.Locks = b.Locks || !q.Locking.Empty()
	for _, operand := range q.Operands {
		b.query(operand, outer)
	}
	sc := &scope{outer: outer, opaque: true}
	if q.Block != nil {
		sc = b.block(q.Block, outer)
	}
	b.orders(q.OrderBy, sc)
	b.subqueries(q.Limit.Count, &scope{outer: outer})
	b.subqueries(q.Limit.Offset, &scope{outer: outer})
	if q.Block == nil {
		return nil
	}
	return sc
}

// with analyses common table expressions. Where they are used is not tracked, so they are not
// tied to the tables around them.
func (b *builder) with(with *query.With, outer *scope) {
	if with == nil {
		return
	}
	for _, cte := range with.CTEs {
		if cte.Query != nil {
			b.query(cte.Query, &scope{outer: outer, hidden: true})
			continue
		}
		b.Writes = true
		if len(b.Listed) > 0 {
			b.refuse("Run the write as a statement of its own.", "a write inside WITH is not supported beside table %q", b.Listed[0].Label)
		} else if at := slices.IndexFunc(b.Held, isGuarded); at >= 0 {
			b.refuse("Run the write as a statement of its own.", "a write inside WITH is not supported beside table %q", b.Held[at].Label)
		}
	}
}

func (b *builder) block(block *query.Block, outer *scope) *scope {
	sc := b.from(block.From, block.Where, block.WhereSpan, outer)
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

// from analyses a FROM clause with its WHERE.
func (b *builder) from(from []*query.Source, where *query.Expr, whereSpan query.Span, outer *scope) *scope {
	sc := &scope{outer: outer}
	for _, mention := range from {
		b.source(mention, sc)
	}
	b.restrict(sc.sources, where, sc)
	for _, s := range sc.sources {
		if s.sharded() {
			b.chooseRoutes(s)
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
	s := &source{mention: mention}
	before := *sc
	switch mention.Kind {
	case query.TableSource:
		if t := b.Tables[mention]; t != nil && !t.Absent {
			s.table = t
		}
	case query.FunctionSource:
		b.subqueries(mention.Call, &before)
	case query.QuerySource:
		if mention.Lateral {
			b.query(mention.Query, &before)
		} else {
			b.query(mention.Query, sc.outer)
		}
	}
	sc.opaque = sc.opaque || s.table == nil
	sc.sources = append(sc.sources, s)
	if s.sharded() {
		s.index = len(b.sources)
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
	b.restrictUsing(restricted, join.Using, sc.part(left), sc.part(right))

	for i, s := range both {
		isLeft := i < len(left)
		s.nullable = s.nullable || join.Join == query.Full || join.Join == query.Left && !isLeft || join.Join == query.Right && isLeft
	}
	sc.merged = sc.merged || join.Natural || len(join.Using) > 0
	sc.hidden = sc.hidden || join.Alias != ""
}

// part returns the scope of some of sc's sources.
func (sc *scope) part(sources []*source) *scope {
	part := *sc
	part.sources = sources
	return &part
}

func (b *builder) subqueries(e *query.Expr, sc *scope) {
	e.Walk(func(e *query.Expr) bool {
		if e.Query != nil {
			b.query(e.Query, sc)
		}
		return true
	})
}

func (b *builder) items(items []query.Item, sc *scope) {
	for _, item := range items {
		b.subqueries(item.Expr, sc)
		named := item.Expr
		for named.Kind == query.Cast {
			named = named.Args[0]
		}
		if item.Alias == "" && named.Kind == query.Function {
			b.Naming = append(b.Naming, named)
		}
		holds := func(e *query.Expr) bool { return item.Span.Contains(e.Span) }
		if item.Alias == "" && item.Expr.Kind != query.Subquery && slices.ContainsFunc(b.Stateful, holds) {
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
