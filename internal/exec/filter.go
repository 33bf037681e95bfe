package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// restricts reports whether a row of o's table has no effect where c is false for its values.
func (c *restriction) restricts(o origin) bool {
	return o.mention != nil && o.open && o.level == c.level && !c.sources.Empty() && c.sources.Contains(o.leaf.Span)
}

// findFilters finds the conditions that discard a row by its own values.
func (s *surveyor) findFilters(c restriction) {
	for _, e := range c.root.Conjuncts() {
		var named []origin
		e.Any(func(x *query.Expr) bool {
			o := s.origins[x]
			if c.restricts(o) && !slices.ContainsFunc(named, func(had origin) bool { return had.mention == o.mention }) {
				named = append(named, o)
			}
			return false
		})
		for _, o := range named {
			if filter := s.implied(&c, e, o.mention); filter != nil {
				o.mention.filters = append(o.mention.filters, filter)
			}
			if o.direct() && s.isOwn(&c, e, o.mention, isPlain) && !e.Any(isSubquery) && !s.grantsColumns(&c, e) {
				s.drop(e, o.mention)
			}
		}
	}
}

// grantsColumns reports whether a server may need e to accept a column that is not grouped.
func (s *surveyor) grantsColumns(c *restriction, e *query.Expr) bool {
	return e.Kind == query.Equal && s.rules.LooseGroups && s.rules.KeyGroups && len(c.level.query.Block.GroupBy) > 0
}

// drop leaves a condition to the shards alone. Its columns then need not travel, and a planner does
// not expect it to discard rows of the data.
func (s *surveyor) drop(e *query.Expr, m *mention) {
	m.edits = append(m.edits, rewrite.Edit{Span: e.Span, SQL: "TRUE"})
	e.Walk(func(x *query.Expr) bool {
		s.dropped[x] = true
		return true
	})
}

// implied returns a condition on the columns of m alone that holds wherever e does, or nil.
func (s *surveyor) implied(c *restriction, e *query.Expr, m *mention) Writer {
	if s.isOwn(c, e, m, isPlain) || (isTest(e) && s.isOwn(c, e, m, func(origin) bool { return true })) {
		return s.onTable(e)
	}
	if e.Kind != query.And && e.Kind != query.Or {
		return nil
	}
	var terms []Writer
	for _, arg := range e.Args {
		if term := s.implied(c, arg, m); term != nil {
			terms = append(terms, term)
		} else if e.Kind == query.Or {
			return nil
		}
	}
	if len(terms) == 0 {
		return nil
	}
	if e.Kind == query.Or {
		return joined(terms, " OR ")
	}
	return joined(terms, " AND ")
}

// joined returns conditions in brackets, with an operator between them.
func joined(conditions []Writer, operator string) Writer {
	return func(b *rewrite.Builder) {
		for i, write := range conditions {
			if i > 0 {
				b.SQL(operator)
			}
			write(b.SQL("("))
			b.SQL(")")
		}
	}
}

// isOwn reports whether e depends on a row of m, through columns that fit, and on nothing else.
func (s *surveyor) isOwn(c *restriction, e *query.Expr, m *mention, fits func(origin) bool) bool {
	return e.Any(isColumn) && !e.Any(func(x *query.Expr) bool {
		if o := s.origins[x]; isColumn(x) {
			return o.mention != m || !c.restricts(o) || !fits(o)
		}
		return s.isImpure(x) && (x.Query == nil || !s.isConstantQuery(x.Query))
	})
}

// isImpure reports whether e, whatever its arguments, cannot be evaluated in another place.
func (r *run) isImpure(e *query.Expr) bool {
	return isSubquery(e) || e.Kind == query.Star || r.isAggregate(e) || isWindow(e) || (e.Kind == query.Function && r.varies(e))
}

// isPlain reports whether any expression means the same of a column as of its origin.
func isPlain(o origin) bool { return !o.padded && (!o.folded || hasOneForm(o.column)) }

// hasOneForm reports whether equal values of a column are identical.
func hasOneForm(c *schema.Column) bool {
	t := c.Type
	return t.Bits > 0 || t.Family == value.UUID || t.Family == value.Date || (t.Family == value.Text && t.Collation == nil && !t.Fixed)
}

// isTest reports whether e compares a column with constants: it fails NULL, and cannot tell equal
// values apart.
func isTest(e *query.Expr) bool {
	compares := e.Kind == query.Equal || e.Kind == query.In || e.Kind == query.EqualAny ||
		(e.Kind == query.Opaque && slices.Contains([]string{"<", "<=", ">", ">=", "between"}, e.Name))
	return compares && isColumn(e.Args[0]) && !slices.ContainsFunc(e.Args[1:], func(arg *query.Expr) bool {
		return arg.Kind != query.Literal && arg.Kind != query.Param
	})
}

// onTable returns e with each column by the name that it has in its table.
func (s *surveyor) onTable(e *query.Expr) Writer {
	var edits []rewrite.Edit
	e.Walk(func(x *query.Expr) bool {
		if isColumn(x) {
			edits = append(edits, rewrite.Edit{Span: x.Span, SQL: s.origins[x].column.SQL})
		}
		return true
	})
	sortEdits(edits)
	return func(b *rewrite.Builder) { (&editor{Builder: b, edits: edits}).copy(e.Span) }
}

func writeWhere(b *rewrite.Builder, conditions []Writer) {
	if len(conditions) > 0 {
		joined(conditions, " AND ")(b.SQL(" WHERE "))
	}
}
