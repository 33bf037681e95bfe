package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// joined is an UPDATE or DELETE whose rows, or their new values, depend on rows elsewhere. A query
// finds both. A statement on the table alone then writes those values to exactly those rows.
//
// On MySQL the query locks what it reads, as the write itself would. On PostgreSQL it reads at one
// moment; the rows are locked afterwards, and if one has changed meanwhile the query runs again.
type joined struct {
	*composite
	// from appends the query from FROM on.
	from    fragment
	targets []*target
	// returning is set if RETURNING needs more than the written rows' own shards have.
	returning *returning
}

// target is one table that a joined write changes.
type target struct {
	*naming
	deletes bool
	set     []query.Assignment
	// writer runs the statement on the table alone; values is what it is given for each row.
	writer *rowwise
	values []output

	rows  []*found
	names []name
	// extra holds, for each row, the values that RETURNING needs of other tables.
	extra [][][]byte
	// found counts how often the query gave each row.
	found map[string]int
}

func (c *composite) runJoined(sink shard.Sink) (result shard.Result, err error) {
	change := c.tree.Change
	j := &joined{composite: c, from: c.appendChanged}
	if err := c.checkJoinable(); err != nil {
		return result, err
	}
	if err := c.hoistVolatile(c.tree.Span); err != nil {
		return result, err
	}
	c.lockSources(change.ReturningSpan.From)
	if j.returning, err = c.planReturning(); err != nil {
		return result, err
	}
	for _, mention := range c.plan.Targets {
		t := &target{naming: c.newNaming(mention, c.body()), deletes: c.tree.Kind == query.Delete, set: c.assignmentsOf(mention)}
		release, err := j.open(t, sink)
		if err != nil {
			return result, err
		}
		defer release()
		j.targets = append(j.targets, t)
	}
	err = c.withOneClock(c.allShards(), slices.ContainsFunc(j.targets, (*target).readsClock), func() error {
		if err := findAndLock(j.targets, j.find); err != nil {
			return err
		}
		result, err = j.write()
		return err
	})
	if err == nil && j.returning != nil {
		err = j.returning.send(sink)
	}
	return result, err
}

func (t *target) readsClock() bool {
	return t.table.Stamps.Clock || !t.deletes && updatesClock(t.table)
}

func (c *composite) checkJoinable() error {
	for _, mention := range c.plan.Targets {
		if t := c.plan.Tables[mention]; t == nil || t.View {
			return sqlerr.Refuse("Change one table in each statement.", "one statement cannot change %q, a view or a temporary table, and other tables", mention.Table.Name)
		}
	}
	if c.plan.SetsID {
		return sqlerr.Refuse(splitRemedy, "LAST_INSERT_ID(n) cannot be called in a write that needs rows from other shards")
	}
	return c.checkCrossReads()
}

// appendChanged appends the clauses by which an UPDATE or DELETE chooses its rows.
func (c *composite) appendChanged(b *rewrite.Builder) {
	change := c.tree.Change
	c.appendSources(b, change.From)
	b.Between(change.WhereSpan.From, change.Limit.Span.To)
	if change.Limit.Span.Empty() && (!change.OrderBySpan.Empty() || c.unlimited() != "") {
		b.SQL(noLimit)
	}
	if c.Dialect.AwaitsInserts {
		b.SQL(" ", c.lockOf(change.From, c.Dialect.UpdateLock))
	}
}

// assignmentsOf returns the assignments to one of the statement's targets.
func (c *composite) assignmentsOf(mention *query.Source) []query.Assignment {
	return slices.DeleteFunc(slices.Clone(c.tree.Change.Set), func(a query.Assignment) bool {
		return len(c.plan.Targets) > 1 && a.Table != mention.Label() && (a.Table != "" || c.plan.Tables[mention].Column(a.Column) == nil)
	})
}

// open plans the statement on a target alone, in which 0 stands for each value that the query finds.
func (j *joined) open(t *target, sink shard.Sink) (release func(), err error) {
	b := new(rewrite.Builder).Start(j.stmt(), j.Database)
	frozen, err := j.appendAlone(b, t)
	if err != nil {
		return nil, err
	}
	inner, plan, release, err := j.Host.Open(j.appendReturning(b))
	if err != nil {
		return nil, err
	}
	if inner.plan = plan; plan.Target == nil { // a table that is not listed needs no writer by itself
		unlisted := *plan
		unlisted.Target, inner.plan = t.table, &unlisted
	}
	t.writer = inner.newRowwise(sink)
	for _, i := range frozen {
		t.writer.watched = append(t.writer.watched, t.writer.Set[i])
	}
	if j.returning != nil {
		t.writer.sink.Sink = j.returning.collector(t)
	}
	if j.returning != nil && len(j.returning.foreign) > 0 {
		t.writer.watched = append(t.writer.watched, query.Assignment{Value: t.writer.Returning[0].Expr})
	}
	if err := t.writer.checkIgnore(); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// appendAlone sets t.values, and returns the positions of the assignments that they are for.
func (j *joined) appendAlone(b *rewrite.Builder, t *target) (frozen []int, err error) {
	change := j.tree.Change
	if t.deletes {
		b.SQL("DELETE ")
	} else {
		b.SQL("UPDATE ")
	}
	if change != nil && change.Ignore {
		b.SQL("IGNORE ")
	}
	if t.deletes {
		b.SQL("FROM ")
	}
	if j.Dialect.InOrder && !isSingleTable(change) {
		b.SQL(t.table.SQL)
	} else {
		b.Copy(t.mention.Span)
	}
	for i, a := range t.set {
		column := t.table.Column(a.Column)
		if b.SQL(pickWord(i, " SET ", ", ")); column == nil {
			return nil, sqlerr.Refuse("Use the column's own name.", "%s of table %q cannot be assigned", a.Column, t.table.Label)
		}
		v, err := j.newValue(t, i)
		switch {
		case err != nil:
			return nil, err
		case v != nil:
			if err := j.refuseErratic(&cell{column: column, form: written, expr: a.Value}); err != nil {
				return nil, err
			}
			b.SQL(column.SQL, " = 0")
			frozen, t.values = append(frozen, i), append(t.values, output{j.Keys.LiteralSQL(column.Type), v})
		case a.Partial:
			b.Copy(a.Span)
		default:
			b.SQL(column.SQL, " = DEFAULT")
		}
	}
	if change != nil && !change.OrderBySpan.Empty() {
		b.SQL(" ORDER BY NULL") // the rows come in order
	}
	return frozen, nil
}

// newValue returns the value of a target's assignment, or nil if the row's shard is to work it out.
func (j *joined) newValue(t *target, i int) (fragment, error) {
	a := t.set[i]
	column := t.table.Column(a.Column)
	needed := t.table.Tracks(column) || t.table.Guards(column) || t.table.Replicated() && column.Varies
	switch {
	case a.Partial && a.Value.Kind == query.Subquery && j.isVolatile(a.Value.Span) && !j.isReplaced(a.Value.Query.Span):
		return nil, sqlerr.Refuse(splitRemedy, "a correlated subquery with a volatile call cannot give several columns of table %q their values", t.table.Label)
	case a.Partial && a.Value.Kind == query.Subquery:
		return j.rowValue(t.set, i), nil
	case a.Partial && (needed || j.text.Is(a.Span.From, "(") || !j.isLocal(t.mention, a.Value) || j.isVolatile(a.Value.Span)),
		a.Value.Kind == query.Default && column.Sequence != nil && t.table.Placement != nil:
		return nil, sqlerr.Refuse("Read the value first, then assign it as a constant.",
			"the new value of column %q of table %q cannot be worked out apart from its row", a.Column, t.table.Label)
	case a.Partial, a.Value.Kind == query.Default && (column.Generated || !needed && !column.First):
		return nil, nil
	case a.Value.Kind == query.Default:
		return (&cell{column: column}).appendTo, nil
	case j.Dialect.InOrder && isSingleTable(j.tree.Change) && j.rowSeen(t) != oldRow:
		return j.copied(a.Value.Span), j.inlineEarlier(t, i)
	}
	return j.copied(a.Value.Span), nil
}

// rowValue returns one column of the subquery of SET (a, b) = (SELECT ...).
func (j *joined) rowValue(set []query.Assignment, i int) fragment {
	first := slices.IndexFunc(set, func(a query.Assignment) bool { return a.Value == set[i].Value })
	return func(b *rewrite.Builder) {
		b.SQL("(SELECT ", columnName(i), " FROM (").Copy(set[i].Value.Query.Span).SQL(") AS shardway_row (")
		for k := first; k <= i; k++ {
			b.Comma(k - first).SQL(columnName(k))
		}
		b.SQL("))")
	}
}

// inlineEarlier makes an assignment of MySQL's read what those before it have assigned.
func (j *joined) inlineEarlier(t *target, i int) (err error) {
	for _, e := range j.Exprs {
		at := len(t.set[:i]) - 1
		for at >= 0 && t.set[at].Column != e.Name {
			at--
		}
		if at < 0 || e.Kind != query.Column || !t.set[i].Value.Span.Contains(e.Span) || !j.isOwn(t.mention, e) {
			continue
		}
		earlier, column := t.set[at].Value, t.table.Column(e.Name)
		inSubquery := slices.ContainsFunc(j.Queries, func(q *query.Query) bool { return q.Span.Contains(e.Span) })
		if j.rowSeen(t) == eitherRow || !actsAsConstant(column.Type) || earlier.Kind == query.Default || j.isVolatile(earlier.Span) || inSubquery && !j.qualify(t, earlier.Span.To) {
			return sqlerr.Refuse("Repeat the value instead.", "the new value of column %q of table %q cannot be read by a later assignment", column.Name, t.table.Label)
		}
		held, _ := j.Dialect.Stored(column.Type)
		j.stmt().Substitute(e.Span, func(b *rewrite.Builder) { b.Fill(held, func() { b.Copy(earlier.Span) }) })
	}
	return nil
}

// qualify gives the target's columns its label, in the assignments before a token, so that they can
// go into a subquery. It reports false if a source there could hide that label.
func (j *joined) qualify(t *target, before int32) bool {
	label, assigned := t.mention.Label(), j.tree.Change.SetSpan
	for _, e := range j.Exprs {
		_, edited := j.stmt().Edited(e.Span)
		if e.Kind == query.Column && e.Table == "" && assigned.Contains(e.Span) && e.Span.To <= before && !edited && j.isOwn(t.mention, e) {
			j.stmt().Substitute(e.Span, t.own(t.table.Column(e.Name)))
		}
	}
	return !slices.ContainsFunc(j.Sources, func(s *query.Source) bool { return assigned.Contains(s.Span) && s.Label() == label })
}
