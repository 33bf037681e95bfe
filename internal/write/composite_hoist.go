package write

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// To hoist a part of a statement is to run it beforehand, and put its rows in its place as data.

// Kept is the rows of a query, held to stand in for it in other statements.
type Kept interface {
	// Send returns how a column's values must be spelled for Add, which copies a row.
	Send(column int) value.Template
	Add(values [][]byte) error
	// Write appends the rows as a subquery in brackets, with the given quoted names.
	Write(b *rewrite.Builder, names []string)
}

// relation is kept rows, with the names of their columns.
type relation struct {
	Kept
	names []string
}

// describe returns the names of the columns of a query that copies spans.
func (c *composite) describe(rows fragment, spans ...query.Span) (names []string, err error) {
	b := c.on(c.Host.AnyShard())
	c.withCTEs(rows, spans...)(b)
	d, err := c.Host.Describe(b.Request())
	if err != nil || d.Header == nil {
		return nil, err
	}
	for _, column := range c.Codec.Columns(d.Header) {
		names = append(names, column.Name)
	}
	return names, nil
}

// newRelation returns an empty relation that has the columns of a query.
func (c *composite) newRelation(rows fragment, spans ...query.Span) (r *relation, err error) {
	r = new(relation)
	if r.names, err = c.describe(rows, spans...); err != nil {
		return nil, err
	}
	if len(r.names) == 0 {
		return nil, sqlerr.Refuse("Give it a column.", "a query without columns cannot be part of this %s", c.tree.Verb)
	}
	r.Kept, err = c.Host.Keep(len(r.names), c.pinned(func(b *rewrite.Builder) {
		c.appendRows(b, len(r.names), rows, spans...).SQL("SELECT * FROM shardway_rows LIMIT 0")
	}))
	return r, err
}

// keep runs a query that copies spans, and holds its rows.
func (c *composite) keep(rows fragment, spans ...query.Span) (*relation, error) {
	r, err := c.newRelation(rows, spans...)
	if err != nil {
		return nil, err
	}
	b, before := c.logical(), len(c.Host.Warnings())
	if r.Send(0) == value.Hole {
		c.withCTEs(rows, spans...)(b)
	} else {
		c.appendOutputs(c.appendRows(b, len(r.names), rows, spans...), len(r.names), r.Send)
	}
	result, err := c.Host.Resume(b.Internal(), c.eachRow(r.Add))
	c.warnings.Add(shard.Result{Warnings: result.Warnings})
	return r, cmp.Or(err, c.failStrictly(before))
}

// appendFrom appends a FROM clause for the rows, whose columns are named by columnName.
func (r *relation) appendFrom(b *rewrite.Builder) {
	names := make([]string, len(r.names))
	for i := range names {
		names[i] = columnName(i)
	}
	r.Write(b.SQL(" FROM "), names)
	b.SQL(" AS shardway_kept")
}

// selectFrom returns a query for a relation's rows.
func (c *composite) selectFrom(r *relation) fragment {
	return func(b *rewrite.Builder) {
		c.appendItems(b, r, nil)
		r.appendFrom(b)
	}
}

// appendItems starts a query for a relation's rows. Where constants has one for a column, that stands for it.
func (c *composite) appendItems(b *rewrite.Builder, r *relation, constants map[int]query.Span) {
	for i, name := range r.names {
		if b.SQL(pickWord(i, "SELECT ", ", ")); constants[i].Empty() {
			b.SQL(columnName(i))
		} else {
			b.Copy(constants[i])
		}
		if name != "" {
			b.SQL(" AS ", c.quote(name))
		}
	}
}

// queryText returns a query without the CTEs that appendWith then gives it, and the spans that it copies.
func (c *composite) queryText(q *query.Query) (fragment, []query.Span) {
	span := q.Span
	if q.With != nil {
		span.From = q.With.Span.To
	}
	spans := []query.Span{span}
	if span.Contains(q.Into) && !q.Into.Empty() {
		spans = []query.Span{{From: span.From, To: q.Into.From}, {From: q.Into.To, To: span.To}}
	}
	if c.Dialect.AutoIncrement && q.Limit.Span.Empty() && !q.OrderBySpan.Empty() && !c.isReplaced(q.Span) {
		c.stmt().Replace(q.Limit.Span, noLimit) // MySQL would drop the order
	}
	return func(b *rewrite.Builder) {
		for _, part := range spans {
			b.Between(part.From, part.To)
		}
	}, spans
}

// hoistQuery hoists a query that is not correlated.
func (c *composite) hoistQuery(q *query.Query) error {
	rows, spans := c.queryText(q)
	if slices.ContainsFunc(c.Exprs, func(e *query.Expr) bool { return e.Query == q && e.Name == "exists" }) {
		all := rows
		rows = func(b *rewrite.Builder) {
			all(b.SQL("SELECT 1 AS one WHERE EXISTS ("))
			b.SQL(")")
		}
	}
	r, err := c.keep(rows, spans...)
	if err != nil {
		return err
	}
	constants := map[int]query.Span{}
	// A constant takes the type of the column that it goes into, or that it is united with.
	if b := q.Block; b != nil && len(b.Items) == len(r.names) && !c.Dialect.AutoIncrement {
		for i, item := range b.Items {
			if item.Expr.Kind == query.Literal || item.Expr.Kind == query.Param {
				constants[i] = item.Expr.Span
			}
		}
	}
	c.replace(q.Span, func(b *rewrite.Builder) {
		// MariaDB warns of an INTO that is last.
		if c.appendItems(b, r, constants); q.Into.To < q.Span.To {
			b.Between(q.Into.From, q.Into.To)
		}
		if r.appendFrom(b); q.Into.To == q.Span.To {
			b.Between(q.Into.From, q.Into.To)
		}
	})
	return nil
}

// hoist hoists each mention of a table, with the widest query around it that lies within bounds
// and can run by itself.
func (c *composite) hoist(mentions []*query.Source, bounds query.Span) (err error) {
	for _, mention := range mentions {
		at := slices.IndexFunc(c.Queries, func(q *query.Query) bool {
			return q.Span.Contains(mention.Span) && bounds.Contains(q.Span) && c.standsAlone(q)
		})
		switch {
		case c.isReplaced(mention.Span):
		case at >= 0:
			err = c.hoistQuery(c.Queries[at])
		default:
			err = c.hoistRows(mention, nil, mention.Span)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hoistVolatile hoists the queries in a span with a volatile call that PostgreSQL would run once.
func (c *composite) hoistVolatile(span query.Span) error {
	for _, q := range c.Queries {
		if !c.Dialect.InOrder && span.Contains(q.Span) && !c.isReplaced(q.Span) && c.isVolatile(q.Span) && c.standsAlone(q) {
			if err := c.hoistQuery(q); err != nil {
				return err
			}
		}
	}
	return nil
}

// hoistWritten hoists what a span reads of tables that are about to change, since PostgreSQL's
// statements do not see their own writes.
func (c *composite) hoistWritten(span query.Span, written []*schema.Table) error {
	isWritten := func(t *schema.Table) bool { return isAmong(t, written) }
	mentions := c.tablesIn(span, isWritten)
	for _, cte := range c.needs(span) {
		if cte.Write == nil {
			mentions = append(mentions, c.tablesIn(cte.Span, isWritten)...)
		}
	}
	return c.hoist(slices.DeleteFunc(mentions, func(mention *query.Source) bool {
		return slices.ContainsFunc(c.Writes, func(s *query.Statement) bool { return s.From()[0] == mention })
	}), c.tree.Span)
}

// isAmong reports whether t, or a table under it, is one of some tables.
func isAmong(t *schema.Table, tables []*schema.Table) bool {
	return slices.Contains(tables, t) || t != nil && slices.ContainsFunc(t.Reaches, func(t *schema.Table) bool { return slices.Contains(tables, t) })
}

// affected appends t, which is nil for a temporary table, and the tables that a write to it can change.
func affected(t *schema.Table, dst []*schema.Table) []*schema.Table {
	if slices.Contains(dst, t) {
		return dst
	}
	if dst = append(dst, t); t == nil {
		return dst
	}
	for _, under := range t.Reaches {
		dst = affected(under, dst)
	}
	for _, fk := range slices.Concat(t.Referrers, t.KeptReferrers) {
		if slices.ContainsFunc([]string{fk.OnDelete, fk.OnUpdate}, func(action string) bool { return action != schema.NoAction && action != schema.Restrict }) {
			dst = affected(fk.Child, dst)
		}
	}
	return dst
}

// standsAlone reports whether a query needs no row of a statement around it, nor a write that has yet to run.
func (c *composite) standsAlone(q *query.Query) bool {
	for _, cte := range c.needs(q.Span) {
		if cte.Span.Contains(q.Span) || cte.Write != nil && !c.isReplaced(cte.Write.Span) {
			return false
		}
	}
	return !slices.ContainsFunc(c.Writes, func(s *query.Statement) bool { return q.Span.Contains(s.Span) }) && !c.mayBeCorrelated(q)
}

func (c *composite) mayBeCorrelated(q *query.Query) bool {
	inExpression := slices.ContainsFunc(c.Exprs, func(e *query.Expr) bool { return e.Query != nil && e.Query.Span.Contains(q.Span) }) ||
		slices.ContainsFunc(c.Sources, func(s *query.Source) bool { return s.Lateral && s.Span.Contains(q.Span) })
	return inExpression && slices.ContainsFunc(c.Exprs, func(e *query.Expr) bool {
		isName := e.Kind == query.Column || e.Kind == query.Star && e.Table != ""
		return isName && q.Span.Contains(e.Span) && !slices.ContainsFunc(c.Queries, func(inner *query.Query) bool {
			return q.Span.Contains(inner.Span) && inner.Span.Contains(e.Span) && c.provides(inner, e)
		})
	})
}

// provides reports whether a name surely is that of a column of a query's sources, or one that it sorts by.
func (c *composite) provides(q *query.Query, e *query.Expr) bool {
	if e.Table == "" && q.OrderBySpan.Contains(e.Span) && c.yields(q, e.Name) {
		return true
	}
	return q.Block != nil && slices.ContainsFunc(query.Leaves(q.Block.From...), func(s *query.Source) bool {
		switch t := c.plan.Tables[s]; {
		case e.Table != "":
			return e.Table == s.Label()
		case len(s.Columns) > 0:
			return slices.Contains(s.Columns, e.Name)
		case t != nil:
			return t.Column(e.Name) != nil
		case s.CTE != nil:
			return slices.Contains(s.CTE.Columns, e.Name) || len(s.CTE.Columns) == 0 && c.yields(s.CTE.Query, e.Name)
		}
		return c.yields(s.Query, e.Name) || s.Kind == query.FunctionSource && s.Label() == e.Name
	})
}

// yields reports whether a query, which may be nil, surely has a column of that name.
func (c *composite) yields(q *query.Query, name string) bool {
	if q == nil || q.Block == nil {
		return q != nil && c.yields(q.Operands[0], name)
	}
	return slices.ContainsFunc(q.Block.Items, func(item query.Item) bool {
		return strings.EqualFold(item.Alias, name) || item.Alias == "" && item.Expr.Kind == query.Column && item.Expr.Name == name
	})
}

// hoistRows hoists the rows of a table that pass the conditions on it alone, and more, if that is
// set. Both copy nothing outside span.
func (c *composite) hoistRows(mention *query.Source, more fragment, span query.Span) error {
	t, label := c.plan.Tables[mention], mention.Label()
	filters, lock := c.filtersOn(mention)
	if !lock.Empty() && !c.Dialect.AwaitsInserts {
		return sqlerr.Refuse(splitRemedy, "this %s cannot lock rows of table %q in a correlated subquery", c.tree.Verb, mention.Table.Name)
	}
	var columns []string
	if mentioned := c.mentioned(label, c.tree.Span); t != nil && len(mention.Columns) == 0 {
		for _, column := range t.Columns {
			if mentioned(column.Folded) && !column.Invisible {
				columns = append(columns, column.SQL)
			}
		}
	}
	if columns == nil {
		columns = []string{"*"}
	}
	r, err := c.keep(func(b *rewrite.Builder) {
		b.SQL("SELECT ", strings.Join(columns, ", "), " FROM ").Copy(mention.Span)
		if appendFilters(b, filters); more != nil {
			more(b.SQL(pickWord(len(filters), " WHERE ", " AND ")))
		}
	}, span)
	if err != nil {
		return err
	}
	c.dropSchema(mention, c.tree.Span)
	c.groupDependents(mention, columns)
	c.replace(mention.Span, func(b *rewrite.Builder) {
		c.selectFrom(r)(b.SQL("("))
		b.SQL(") AS ", c.quote(label))
	})
	return nil
}

// appendFilters appends a WHERE clause, if there are any conditions.
func appendFilters(b *rewrite.Builder, filters []*query.Expr) *rewrite.Builder {
	for i, filter := range filters {
		b.SQL(pickWord(i, " WHERE (", " AND (")).Copy(filter.Span).SQL(")")
	}
	return b
}

// dropSchema lets the columns in a span name a source by its label alone, as data has no schema.
func (c *composite) dropSchema(source *query.Source, span query.Span) {
	for _, e := range c.Exprs {
		if (e.Kind == query.Column || e.Kind == query.Star) && e.Table == source.Label() && e.Span.To-e.Span.From > 3 && span.Contains(e.Span) {
			c.stmt().Replace(query.Span{From: e.Span.From, To: e.Span.To - 3}, "")
		}
	}
}

// filtersOn returns the conditions of a WHERE that discard rows of a mention by their own values,
// and the locking clause of its query.
func (c *composite) filtersOn(mention *query.Source) (filters []*query.Expr, lock query.Span) {
	var where *query.Expr
	if change := c.writeAround(mention).Change; change != nil && joinsInner(change.From, mention) {
		where = change.Where
	}
	for _, q := range c.Queries {
		if q.Block != nil && slices.Contains(query.Leaves(q.Block.From...), mention) {
			if lock = q.Locking; joinsInner(q.Block.From, mention) {
				where = q.Block.Where
			}
		}
	}
	t := c.plan.Tables[mention]
	foreign := func(e *query.Expr) bool {
		own := t != nil && len(mention.Columns) == 0 && t.Column(e.Name) != nil && (e.Table == "" || e.Table == mention.Label())
		return e.Kind == query.Column && !own || e.Kind == query.Subquery || e.Kind == query.Star || e.Kind == query.Variable
	}
	return slices.DeleteFunc(where.Conjuncts(), func(e *query.Expr) bool { return e.Any(foreign) || c.isVolatile(e.Span) }), lock
}

// writeAround returns the innermost write that holds a mention, or else the statement.
func (c *composite) writeAround(mention *query.Source) *query.Statement {
	for _, s := range slices.Backward(c.Writes) {
		if s.Span.Contains(mention.Span) {
			return s
		}
	}
	return c.tree
}

// joinsInner reports whether a FROM clause has a mention, and no outer join around it.
func joinsInner(from []*query.Source, mention *query.Source) bool {
	return slices.ContainsFunc(from, func(s *query.Source) bool {
		return s == mention || s.Kind == query.JoinSource && s.Join == query.Inner && s.Alias == "" && joinsInner([]*query.Source{s.Left, s.Right}, mention)
	})
}

// isSpread reports whether reading t takes rows from several shards.
func isSpread(t *schema.Table) bool {
	return t != nil && (t.Sharded() || slices.ContainsFunc(t.Reaches, (*schema.Table).Sharded))
}

// groupDependents adds a hoisted table's columns to a GROUP BY that has its primary key. That lets
// PostgreSQL show them, and the hoisted rows have no key.
func (c *composite) groupDependents(mention *query.Source, hoisted []string) {
	t, block := c.plan.Tables[mention], c.blockOf(mention)
	if c.Dialect.InOrder || t == nil || len(t.Keys) == 0 || !t.Keys[0].Primary || block == nil || block.Rollup {
		return
	}
	if slices.ContainsFunc(t.Keys[0].Columns, func(column *schema.Column) bool { return !groupsBy(block, mention.Label(), column) }) {
		return
	}
	var more string
	for _, column := range t.Columns {
		if slices.Contains(hoisted, column.SQL) && !slices.Contains(c.Dialect.Ungroupable, column.Type.Name) {
			more += ", " + c.quote(mention.Label()) + "." + column.SQL
		}
	}
	c.stmt().Replace(query.Span{From: block.GroupSpan.To, To: block.GroupSpan.To}, more)
}

// blockOf returns the SELECT that has a mention in its own FROM, or nil.
func (c *composite) blockOf(mention *query.Source) (block *query.Block) {
	for _, q := range c.Queries {
		if q.Block != nil && q.Block.FromSpan.Contains(mention.Span) && (block == nil || block.Span.Contains(q.Block.Span)) {
			block = q.Block
		}
	}
	return block
}

// groupsBy reports whether a GROUP BY names a column, itself or by position or alias.
func groupsBy(block *query.Block, label string, column *schema.Column) bool {
	return slices.ContainsFunc(block.GroupBy, func(key query.Order) bool {
		e := key.Expr
		for i, item := range block.Items {
			if key.Ordinal == i+1 || key.Expr.Kind == query.Column && key.Expr.Table == "" && key.Expr.Name == item.Alias {
				e = item.Expr
			}
		}
		return e.Kind == query.Column && e.Name == column.Folded && (e.Table == label || e.Table == "")
	})
}
