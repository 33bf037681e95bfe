package write

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxValues is about the most bytes of rows in one INSERT that stands for a part of a larger one.
const maxValues = 256 << 10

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
	case readsElsewhere(insert.Tail):
		return c.insertWithData(elsewhere, sink)
	case insert.Query != nil:
		return c.insertQuery(sink)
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
	if insert.Query != nil {
		return c.insertQuery(sink)
	}
	if insert.With != nil {
		c.inlineWith(c.body())
		return c.Host.Resume(c.logical().Copy(c.body()).Request(), sink)
	}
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
	if p := t.Placement; p != nil && p.Unresolved != "" {
		return shard.Result{}, sqlerr.Refuse("", "%s", p.Unresolved)
	}
	rows, spans := c.queryText(insert.Query)
	if c.inBlock { // else its snapshot is new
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

// valueList is the rows of an INSERT, as constants.
type valueList struct {
	*composite
	table   *schema.Table
	insert  *query.InsertStmt
	columns []*schema.Column
	// parts is lists of rows, of about maxValues bytes each.
	parts [][]byte
	rows  uint64
	// givesIDs says that the first row has its own value for the identity column.
	givesIDs bool
}

// findColumns works out which columns a query fills.
func (v *valueList) findColumns(rows fragment, spans []query.Span) error {
	for _, name := range v.insert.Columns {
		v.columns = append(v.columns, v.table.Column(name))
	}
	if v.columns != nil && !slices.Contains(v.columns, nil) {
		return nil
	}
	if v.columns = appendVisible(nil, v.table); v.Dialect.AutoIncrement {
		return nil // the server has accepted the statement, so it fills them all
	}
	names, err := v.describe(rows, spans...)
	if v.columns = v.columns[:min(len(v.columns), len(names))]; err == nil && len(names) == 0 {
		return sqlerr.Refuse("Give it a column.", "a query without columns cannot fill table %q", v.table.Label)
	}
	return err
}

// inlineSelected makes MySQL's conflict clause read the new row's columns in place of the query's.
func (v *valueList) inlineSelected(rows fragment, spans []query.Span) error {
	conflict, q := v.insert.Conflict, v.insert.Query
	if conflict == nil || !v.Dialect.InOrder {
		return nil
	}
	for _, e := range v.Exprs {
		inSubquery := slices.ContainsFunc(v.Queries, func(q *query.Query) bool { return q.Span.Contains(e.Span) && v.provides(q, e) })
		if e.Kind != query.Column || !conflict.Span.Contains(e.Span) || inSubquery || v.isOwn(v.insert.Target, e) {
			continue
		}
		at := -1
		if b := q.Block; b != nil && len(b.Items) == len(v.columns) {
			at = slices.IndexFunc(b.Items, func(item query.Item) bool {
				return item.Expr.Kind == query.Column && item.Expr.Name == e.Name && (e.Table == "" || item.Expr.Table == "" || item.Expr.Table == e.Table)
			})
		} else if b != nil && len(b.Items) == 1 && len(query.Leaves(b.From...)) == 1 {
			names, err := v.describe(rows, spans...)
			if at = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, e.Name) }); err != nil {
				return err
			}
		}
		if at < 0 {
			return sqlerr.Refuse("Insert that value too, or use VALUES(column).",
				"ON DUPLICATE KEY UPDATE on table %q can read only those columns of the SELECT that are inserted", v.table.Label)
		}
		v.stmt().Replace(e.Span, "VALUES("+v.columns[at].SQL+")")
	}
	return nil
}

// add takes a row of constants.
func (v *valueList) add(row [][]byte) error {
	if at := slices.Index(v.columns, v.table.Identity); v.rows == 0 && at >= 0 {
		v.givesIDs = string(row[at]) != "NULL" && string(row[at]) != "0"
	}
	if last := len(v.parts) - 1; last < 0 || len(v.parts[last]) > maxValues && v.maySplit() {
		v.parts = append(v.parts, nil)
	}
	part, separator := v.parts[len(v.parts)-1], byte('(')
	if len(part) > 0 {
		part = append(part, ',')
	}
	for i, constant := range row {
		if constant == nil {
			return tooLarge(v.columns[i])
		}
		part, separator = append(append(part, separator), constant...), ','
	}
	v.parts[len(v.parts)-1] = append(part, ')')
	v.rows++
	return v.count(row)
}

// maySplit reports whether several statements do what one would.
func (v *valueList) maySplit() bool {
	conflict := v.insert.Conflict
	readsTables := slices.ContainsFunc(v.tree.Tables, func(s *query.Source) bool { return v.insert.Tail.Contains(s.Span) })
	return !readsTables && (v.Dialect.InOrder || !refersTo(v.table, v.table) && (conflict == nil || len(conflict.Set) == 0))
}

// send inserts the rows. head appends the statement up to its list of columns.
func (v *valueList) send(head fragment, sink shard.Sink) (total shard.Result, err error) {
	tail := v.insert.Tail
	if v.rows == 0 { // the shard still checks the statement, and describes its result
		at := v.holderOf(v.table)
		b := v.appendHead(v.on(at), head).SQL("SELECT ", strings.Repeat(", NULL", len(v.columns))[2:])
		return v.Tx.Run(at, txn.Write, b.SQL(" LIMIT 0").Between(tail.From, tail.To).Request(), sink)
	}
	var firstID uint64
	once := &headerOnce{Sink: sink}
	for i, part := range v.parts {
		b := v.appendHead(v.logical(), head).SQL("VALUES ", string(part))
		result, err := v.Host.Run(b.Between(tail.From, tail.To).Request(), once)
		if err != nil {
			return total, err
		}
		if v.Dialect.AutoIncrement && result.Info.Kind == shard.NoInfo {
			result.Info = infoOfOne(result, v.insert.Ignore)
		}
		total.Add(result)
		firstID, v.parts[i] = cmp.Or(firstID, result.InsertID), nil
	}
	if len(v.parts) > 1 && firstID != 0 && !v.givesIDs && v.insert.Conflict == nil {
		total.InsertID = firstID
		v.Host.Generated(v.table.Identity.Sequence, int64(firstID))
	}
	return total, nil
}

func (v *valueList) appendHead(b *rewrite.Builder, head fragment) *rewrite.Builder {
	head(b)
	for i, c := range v.columns {
		b.SQL(pickWord(i, " (", ", "), c.SQL)
	}
	if b.SQL(") "); v.insert.Overriding != "" {
		b.SQL("OVERRIDING ", v.insert.Overriding, " VALUE ")
	}
	return b
}
