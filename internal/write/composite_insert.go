package write

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// runInsert runs an INSERT that has a query, a WITH, or subqueries after its rows.
func (c *composite) runInsert(sink shard.Sink) (result shard.Result, err error) {
	insert, t := c.tree.Insert, c.plan.Tables[c.tree.Insert.Target]
	elsewhere := func(other *schema.Table) bool {
		return isSpread(other) || t.Placement != nil && (other == nil || !other.Replicated())
	}
	readsElsewhere := func(span query.Span) bool { return len(c.tablesIn(span, elsewhere)) > 0 || len(c.needs(span)) > 0 }
	switch {
	case !c.Dialect.InOrder && readsElsewhere(insert.ReturningSpan):
		return c.insertThenReturn(sink)
	case insert.Query != nil:
		return c.insertQuery(sink)
	case insert.With == nil && readsElsewhere(insert.Tail):
		return c.insertWithData(elsewhere, sink)
	}
	c.inlineWith(c.body())
	return c.Host.Resume(c.logical().Copy(c.body()).Request(), sink)
}

// insertThenReturn runs the INSERT, and then its RETURNING as a query.
func (c *composite) insertThenReturn(sink shard.Sink) (shard.Result, error) {
	r, err := c.planReturning()
	if err != nil {
		return shard.Result{}, err
	}
	b, write := c.logical(), query.Span{From: c.body().From, To: r.span.From}
	c.appendWith(b, write)
	result, err := c.Host.Resume(r.appendOwn(b.Copy(write)), c.eachRow(r.rows.Add))
	if err != nil {
		return result, err
	}
	return result, r.send(sink)
}

// insertWithData runs an INSERT with data in the place of the tables that its last clauses read.
func (c *composite) insertWithData(elsewhere func(*schema.Table) bool, sink shard.Sink) (shard.Result, error) {
	insert := c.tree.Insert
	if err := c.hoist(c.tablesIn(insert.Tail, elsewhere), insert.Tail); err != nil {
		return shard.Result{}, err
	}
	return c.Insert(c.plan, sink)
}

// inlineWith gives each subquery in a span its own copy of the CTEs that it reads.
func (c *composite) inlineWith(span query.Span) {
	for _, e := range c.Exprs {
		if q := e.Query; q != nil && span.Contains(q.Span) && !c.isReplaced(q.Span) && len(c.needs(q.Span)) > 0 {
			rows, spans := c.queryText(q)
			c.replace(q.Span, c.withCTEs(rows, spans...))
		}
	}
}

// insertQuery runs INSERT ... SELECT: it reads the query's rows as constants, and inserts those.
func (c *composite) insertQuery(sink shard.Sink) (shard.Result, error) {
	insert, t := c.tree.Insert, c.plan.Tables[c.tree.Insert.Target]
	if err := refuseUnresolved(t); err != nil {
		return shard.Result{}, err
	}
	rows, spans := c.queryText(insert.Query)
	if c.insertLocks(c.inBlock) {
		c.lockSources(insert.Query.Span.To)
	}
	v := &valueList{composite: c, table: t, insert: insert}
	if err := v.findColumns(rows, spans); err != nil {
		return shard.Result{}, err
	}
	if err := v.inlineSelected(rows, spans); err != nil {
		return shard.Result{}, err
	}
	spelled := func(b *rewrite.Builder) {
		c.appendRows(b, len(v.columns), rows, spans...)
		c.appendOutputs(b, len(v.columns), func(i int) value.Template { return c.Keys.LiteralSQL(v.columns[i].Type) })
	}
	if err := c.eachValue(spelled, c.withCTEs(rows, spans...), v.add); err != nil {
		return shard.Result{}, err
	}
	c.inlineWith(insert.Tail)
	return v.send(c.copied(query.Span{From: c.body().From, To: insert.Head.To}), sink)
}
