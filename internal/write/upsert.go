package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// collided is the insert id by which MySQL says that an idle upsert met a row. No id is that high.
const collided = schema.MaxID + 1

// isStepwise reports whether resolving a collision takes statements of shardway's own: a REPLACE
// whose deletes matter to kept keys, or an upsert that gives keys values other than the new row's.
func (in *insertion) isStepwise() bool {
	t := in.table
	if in.Replace || in.Conflict == nil {
		return in.Replace && in.enforces() && t.GuardsDelete
	}
	watched := func(c *schema.Column) bool { return t.Tracks(c) || in.enforces() && t.Guards(c) }
	leavesChildren := func(c *schema.Column) bool {
		return in.enforces() && t.IsReferred(c) && (!in.alwaysCollides(c) || hasTwins(c))
	}
	for _, a := range in.Conflict.Set {
		c := t.Column(a.Column)
		if c != nil && watched(c) && in.assigns(c) && (!isExcluded(a, in.Target.Label()) || in.clearsChildren(c) || leavesChildren(c)) {
			return true
		}
	}
	mixes := func(columns []*schema.Column) bool {
		return slices.ContainsFunc(columns, func(c *schema.Column) bool { return watched(c) && !in.assigns(c) && !in.alwaysCollides(c) }) &&
			slices.ContainsFunc(columns, func(c *schema.Column) bool { return in.assigns(c) && !in.alwaysCollides(c) })
	}
	keeps := func(c *schema.Column) bool { return !in.assigns(c) && (c.Feeds || !in.alwaysCollides(c)) }
	return t.Sharded() && mixes(t.Placement.Key) ||
		slices.ContainsFunc(t.Keys, func(k *schema.Key) bool {
			return k.Locates() && mixes(k.Columns) || isComputed(k) && in.assignsKey(k) && slices.ContainsFunc(k.Inputs(), keeps)
		}) ||
		slices.ContainsFunc(t.KeptKeys, func(fk *schema.ForeignKey) bool { return mixes(fk.Columns) })
}

func (in *insertion) updatesOnConflict() bool { return in.Conflict != nil && len(in.Conflict.Set) > 0 }

// checkStepwise refuses what statements of shardway's own would not do as the database does.
func (in *insertion) checkStepwise() error {
	t, cause := in.table, ""
	switch {
	case !in.Replace && !in.updatesOnConflict():
		return nil
	case slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return in.isArbiter(k) && !isExact(k) }):
		cause = "it may collide in a key that is not a plain list of columns"
	case in.Replace:
		return nil
	case t.SeesMoves:
		cause = "the table has a trigger on INSERT or DELETE"
	case in.Ignore:
		cause = "it has IGNORE"
	case in.readsBack() && !in.keepsID() && slices.ContainsFunc(t.Keys, in.assignsKey):
		cause = "it has RETURNING and sets a unique key"
	case in.Conflict.Where.Any(isSubquery) || slices.ContainsFunc(in.Conflict.Set, func(a query.Assignment) bool { return a.Value.Any(isSubquery) }):
		cause = "its action has a subquery"
	default:
		return nil
	}
	return in.Host.Judge(sqlerr.Refuse("Look the row up, then INSERT or UPDATE it.",
		"this statement may change keys of table %q that span shards, and %s", t.Label, cause))
}

// outcome is what became of one row of a stepwise statement.
type outcome struct {
	shard.Result
	inserted bool
	// duplicates is what MySQL counts as such.
	duplicates uint64
}

// resolveRowByRow takes each row through to its end before the next.
func (in *insertion) resolveRowByRow(sink shard.Sink) (total shard.Result, err error) {
	if err := in.checkStepwise(); err != nil {
		return total, err
	}
	if in.updatesOnConflict() {
		if err := in.Host.Judge(nil); err != nil { // no shard gets the statement as it is
			return total, err
		}
		if !in.Dialect.InOrder && len(in.rows) > 1 {
			in.affected = map[string]bool{}
		}
	}
	var inserted []row
	var firstID, duplicates uint64
	once := &headerOnce{Sink: sink}
	for i, r := range in.rows {
		o, err := in.resolveRow(i, once)
		if err != nil {
			return total, err
		}
		if o.inserted && firstID == 0 && in.asksForID(r) {
			firstID = o.InsertID
		}
		if o.inserted && !in.Replace && in.enforces() {
			if inserted = append(inserted, in.rows[i]); in.Dialect.InOrder {
				inserted, err = nil, in.checkInserted(inserted)
			}
		}
		if err != nil {
			return total, err
		}
		o.Info, duplicates = shard.Info{}, duplicates+o.duplicates
		total.Add(o.Result)
	}
	if err := in.describeReturning(in.Target, in.ReturningSpan, once); err != nil {
		return total, err
	}
	if firstID != 0 {
		total.InsertID = firstID
		in.Host.Generated(in.table.Identity.Sequence, int64(firstID))
	}
	if in.Dialect.AutoIncrement && len(in.rows) > 1 {
		total.Info = shard.Info{Kind: shard.RecordsInfo, A: uint64(len(in.rows)), B: duplicates}
	}
	if len(inserted) > 0 {
		err = in.checkInserted(inserted)
	}
	return total, err
}

func (in *insertion) resolveRow(i int, sink shard.Sink) (o outcome, err error) {
	one, stmt := *in, *in.InsertStmt
	one.InsertStmt, one.rows, one.cells = &stmt, in.rows[i:i+1], in.rows[i].cells
	defer func() { in.arena = one.arena }()
	switch {
	case in.Replace:
		return one.deleteThenInsert(sink)
	case in.updatesOnConflict():
		return one.insertOrUpdate(sink)
	case in.Ignore:
		if fk, err := one.lostKey(one.rows[0]); err != nil {
			return o, err
		} else if fk != nil {
			in.Host.Warn(in.Dialect.Errors.NoParent(fk, nil, in.DatabaseName))
			return outcome{Result: shard.Result{Warnings: 1}, duplicates: 1}, nil
		}
	}
	o.Result, err = one.dispatch(sink)
	if o.inserted = o.Rows > 0; !o.inserted {
		o.duplicates = 1
	}
	return o, err
}

// collisions calls f, until it reports true, with each key in which the only row can collide, and
// its values there.
func (in *insertion) collisions(cells []cell, f func(*schema.Key, func(*rewrite.Builder)) (bool, error)) error {
	for _, k := range in.table.Keys {
		if !in.isArbiter(k) || !k.Covers(joinKeys(cells, k.Parts())) {
			continue
		}
		t := pick(cells, k.Parts())
		if err := in.makeComparable([]tuple{t}, false); err != nil {
			return err
		}
		if done, err := f(k, func(b *rewrite.Builder) { appendEqual(b, k.Parts(), t) }); done || err != nil {
			return err
		}
	}
	return nil
}

// deleteThenInsert runs a REPLACE of one row.
func (in *insertion) deleteThenInsert(sink shard.Sink) (o outcome, err error) {
	for chases := 0; ; chases++ {
		err := in.collisions(in.cells, func(_ *schema.Key, where func(*rewrite.Builder)) (bool, error) {
			b := in.logical().SQL("DELETE FROM ", in.table.SQL, " WHERE ")
			where(b)
			result, err := in.Host.Run(b.Internal(), nil)
			o.duplicates += result.Rows
			return false, err
		})
		if err != nil {
			return o, err
		}
		b := in.logical().SQL("INSERT INTO ", in.table.SQL)
		in.appendRows(b, in.rows)
		o.Result, err = in.Host.Run(b.Between(in.Tail.From, in.Tail.To).Request(), sink)
		if !sqlerr.Is(err, sqlerr.Duplicate) || chases == maxChases { // else another client was quicker
			o.Rows, o.inserted = o.Rows+o.duplicates, true
			return o, err
		}
	}
}

// insertOrUpdate runs an upsert of one row: first with an action that only locks the row that it
// meets, and then, if it met one, as an UPDATE.
func (in *insertion) insertOrUpdate(sink shard.Sink) (o outcome, err error) {
	if in.Dialect.InOrder && in.table.Triggers { // the idle action would fire them
		if o, err = in.updateCollider(in.cells, sink); err != nil || matched(o.Result) > 0 {
			return o, err
		}
	}
	own := in.arbiterKey(in.cells)
	if in.affected[own] {
		return o, errRepeat()
	}
	idle := in.idle()
	o.Result, err = idle.dispatch(sink)
	in.arena = idle.arena
	if o.inserted = o.Rows > 0 && o.InsertID != collided; o.inserted || err != nil {
		if in.noteAffected(own); err == nil && in.readsBack() {
			err = in.readInserted(o.InsertID, sink)
		}
		return o, err
	}
	if in.Dialect.InOrder && in.table.Triggers {
		return o, sqlerr.New(sqlerr.Retry, "another client inserted this row of table %q first; try restarting transaction", in.table.Label)
	}
	if o, err = in.updateCollider(in.cells, sink); err == nil && matched(o.Result) == 0 && in.Conflict.Where == nil && !in.table.Triggers {
		return o, unknownKey(in.table.Column(in.Conflict.Set[0].Column))
	}
	return o, err
}

// idle returns a copy of the upsert whose action changes nothing.
func (in *insertion) idle() *insertion {
	idle, stmt, conflict := *in, *in.InsertStmt, *in.Conflict
	idle.InsertStmt, stmt.Conflict, conflict.Set, conflict.Where = &stmt, &conflict, nil, nil
	if in.readsBack() {
		stmt.Tail.To, stmt.Returning, stmt.ReturningSpan = in.ReturningSpan.From, nil, query.Span{}
	}
	text, at := in.stmt().Text, conflict.Span.From
	for !text.Is(at, "UPDATE") || !text.Is(at-1, "DO") && !text.Is(at-1, "KEY") {
		at++
	}
	idle.action = query.Span{From: at + 1, To: conflict.Span.To}
	column := in.table.Column(in.Conflict.Set[0].Column).SQL
	if in.RowAlias != nil {
		column = in.table.SQL + "." + column
	}
	idle.idleAction = in.Dialect.IdleAction(column, collided)
	return &idle
}

// appendTail appends what follows the rows.
func (in *insertion) appendTail(b *rewrite.Builder) *rewrite.Builder {
	if in.idleAction == "" {
		return b.Between(in.Tail.From, in.Tail.To)
	}
	return b.Between(in.Tail.From, in.action.From).SQL(in.idleAction).Between(in.action.To, in.Tail.To)
}
