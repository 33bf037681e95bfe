package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// comparison says that a row matters only if an expression of it equals one of some row of leader.
// Unlike a link it names no shard, and the leader's data is sent whole.
type comparison struct {
	leader *mention
	own    Writer
	other  *query.Expr
}

// findComparisons finds the equalities that are no links: with an expression, with a column of
// another kind, or with a source that every shard can work out.
func (s *surveyor) findComparisons(c restriction) {
	for _, e := range c.root.Conjuncts() {
		// MySQL compares a quotient to more digits than a subquery keeps.
		if e.Kind == query.Equal && e.Args[0].Kind != query.Tuple && (!s.rules.LooseGroups || !s.divides(e.Span)) {
			s.addComparison(&c, e.Args[0], e.Args[1])
			s.addComparison(&c, e.Args[1], e.Args[0])
		}
	}
}

func (s *surveyor) addComparison(c *restriction, own, other *query.Expr) {
	to, from := s.firstOrigin(own), s.firstOrigin(other)
	m := to.mention
	if isColumn(own) && other.Any(isColumn) {
		s.noteJoined(to)
	}
	if from.leaf == nil || from.leaf == to.leaf || !c.restricts(to) || own.Any(isSubquery) ||
		!s.isOwn(c, own, m, func(o origin) bool { return isPlain(o) || (isColumn(own) && !o.folded) }) {
		return
	}
	if b := from.level.query.Block; b.Rollup || (from.level != c.level && len(b.GroupBy) == 0 && s.parts[from.level.query].outline.grouped) {
		return // it can see NULL for any column
	}
	if other.Any(func(x *query.Expr) bool {
		o := s.origins[x]
		return s.isImpure(x) || (isColumn(x) && (o.leaf != from.leaf || hasSchema(x) || (o.padded && x != other)))
	}) {
		return
	}
	switch linked := isColumn(own) && isColumn(other) && from.mention != nil && value.Alike(from.column.Type, to.column.Type); {
	case linked:
	case from.direct() && !from.mention.table.Replicated():
		m.comparisons = append(m.comparisons, comparison{from.mention, s.onTable(own), other})
	case s.isConstantSource(from.leaf):
		m.filters = append(m.filters, membership([]Writer{s.onTable(own)}, s.valuesOf(other, from.leaf)))
	}
}

func (s *surveyor) firstOrigin(e *query.Expr) (first origin) {
	e.Any(func(x *query.Expr) bool {
		first = s.origins[x]
		return isColumn(x)
	})
	return first
}

// valuesOf returns a subquery of the values that e has for the rows of a source.
func (s *surveyor) valuesOf(e *query.Expr, source *query.Source) Writer {
	syntax := s.text.Syntax
	return func(b *rewrite.Builder) {
		b.SQL("(")
		if cte := source.CTE; cte != nil {
			b.SQL("WITH ", syntax.QuoteName(cte.Name))
			for i, name := range cte.Columns {
				if i == 0 {
					b.SQL(" (")
				}
				if b.Comma(i).SQL(syntax.QuoteName(name)); i == len(cte.Columns)-1 {
					b.SQL(")")
				}
			}
			b.SQL(" AS (").Copy(cte.Query.Span).SQL(") ")
		}
		b.SQL("SELECT ").Copy(e.Span).SQL(" FROM ").Copy(source.Span).SQL(")")
	}
}

// isConstantSource reports whether a source has the same rows on every shard, whatever is around it.
func (s *surveyor) isConstantSource(source *query.Source) bool {
	if q, _ := inner(source); q != nil {
		return s.isConstantQuery(q)
	}
	if m := s.bySource[source]; m != nil {
		return m.table.Replicated() && !source.Sampled && !s.outline.locks
	}
	return source.Kind == query.FunctionSource && !source.Call.DependsOnRow() && !s.calls(source.Span, isLocal)
}

func isLocal(f schema.Function) bool { return f.Volatile || f.Session || f.Local || f.Pins }

// isConstantQuery is isConstantSource for a query.
func (s *surveyor) isConstantQuery(q *query.Query) bool {
	constant := !s.calls(q.Span, isLocal)
	eachQuery(q, func(nested *query.Query) {
		// Each shard may choose other rows.
		constant = constant && nested.Limit.Span.Empty() && (nested.Block == nil || len(nested.Block.DistinctOn)+len(nested.Block.GroupBy) == 0)
		eachSource(nested, func(source *query.Source) {
			constant = constant && source.Kind != query.CTESource && (source.Kind != query.TableSource || s.isConstantSource(source))
		})
		eachExpr(nested, func(e *query.Expr) {
			leaf := s.origins[e].leaf
			constant = constant && (!isColumn(e) || (leaf != nil && q.Span.Contains(leaf.Span))) &&
				!isWindow(e) && (!s.isAggregate(e) || slices.Contains([]string{"count", "min", "max"}, e.Name))
		})
	})
	return constant
}

// comparedWith returns the conditions of the comparisons of m whose leaders have been moved.
func (g *gathering) comparedWith(m *mention) (all []Writer) {
	for _, c := range m.comparisons {
		if l := g.loadOf[c.leader]; l != nil && l.query == nil {
			all = append(all, membership([]Writer{c.own}, func(b *rewrite.Builder) {
				b.SQL("(SELECT ").Copy(c.other.Span).SQL(" FROM ")
				g.tableData(c.leader, l.data, nil)(b)
				b.SQL(")")
			}))
		}
	}
	return all
}
