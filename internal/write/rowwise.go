package write

import (
	"bytes"
	"math"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

const (
	// maxNamed is how many rows one request names by key.
	maxNamed = 200
	// maxRecounts bounds the looks for moved rows, which new rows would keep going.
	maxRecounts = 4
)

// rowwise is an UPDATE or DELETE that first finds and locks its rows, and then acts on exactly
// those: one that changes keys or a reference table, matters to a kept key, or has a LIMIT.
type rowwise struct {
	*Writer
	*query.Change
	table *schema.Table
	// key tells the rows apart; without one, all of read does, but for identical rows.
	key         []*schema.Column
	read, keyed []*schema.Column
	// watched is the assignments whose values must be known.
	watched []query.Assignment
	sink    shard.Sink
	total   shard.Result
}

// found is one row that the statement changes.
type found struct {
	old, new []cell // of the columns read, and of the watched assignments
	from, to partition.ID
}

// after returns the row's cells once it is changed.
func (f *found) after() []cell {
	cells := slices.Clone(f.old)
	for _, c := range f.new {
		if old := cellOf(cells, c.column); old != nil {
			*old = c
		}
	}
	return cells
}

func (f *found) changes(column *schema.Column) bool {
	c, old := cellOf(f.new, column), cellOf(f.old, column)
	return c != nil && old != nil && !bytes.Equal(c.key, old.key)
}

func (w *Writer) changeRowByRow(sink shard.Sink) (shard.Result, error) {
	r := rowwise{Writer: w, Change: w.plan.Tree.Change, table: w.plan.Target, sink: &headerOnce{Sink: sink}}
	if err := r.prepare(); err != nil {
		return shard.Result{}, w.Host.Judge(err)
	}
	rows, err := r.findAll()
	if err == nil && len(rows) == 0 { // the shard still checks the statement, and describes its result
		return r.total, r.apply(r.anyHolder(), nil, nil)
	}
	for i := 0; i < len(rows) && err == nil; i++ {
		err = r.followOrder(rows[i])
	}
	if err == nil {
		err = r.drawDetached(rows)
	}
	if err == nil {
		err = r.findNewKeys(rows)
	}
	switch {
	case err != nil:
	case !r.enforces():
		err = r.perform(rows)
	case r.goesInOrder():
		err = chunks(rows, 1, r.guard)
	default:
		err = r.guard(rows)
	}
	return r.total, err
}

// drawDetached gives each row its own value of the assignments that only the first shard can evaluate.
func (r *rowwise) drawDetached(rows []*found) error {
	var cells []*cell
	for _, f := range rows {
		for i, a := range r.watched {
			if c := &f.new[i]; r.table.Sharded() && r.plan.IsDetached(a) {
				c.form, c.expr, cells = written, a.Value, append(cells, c)
			}
		}
	}
	return r.freeze(cells)
}

func (r *rowwise) deletes() bool { return r.plan.Tree.Kind == query.Delete }

// anyHolder returns a shard that has the statement's table.
func (w *Writer) anyHolder() int {
	if w.plan.Target.Placement == nil {
		return 0
	}
	return w.Host.AnyShard()
}

// perform runs the statement for some of its rows.
func (r *rowwise) perform(rows []*found) error {
	switch {
	case r.table.Replicated():
		return r.applyToCopies(rows)
	case r.plan.Rekeys:
		return r.rekey(rows)
	}
	return r.applyInPlace(rows)
}

// prepare works out what must be read of each row.
func (r *rowwise) prepare() error {
	t := r.table
	r.key = rowKey(t)
	for _, c := range t.Columns {
		if router.IsTracked(t, c) || slices.Contains(r.key, c) || r.enforces() && t.Guards(c) {
			r.keyed = append(r.keyed, c)
		}
		if r.key == nil && !c.Generated || slices.Contains(r.keyed, c) {
			r.read = append(r.read, c)
		}
	}
	if !isSingleTable(r.Change) || r.Ignore && (r.plan.Rekeys || r.enforces()) {
		return sqlerr.Refuse("Use a plain UPDATE or DELETE of that table alone.",
			"this write concerns keys or rows of table %q on several shards, so it cannot have a join, WITH or IGNORE", t.Label)
	}
	watch := make([]bool, len(r.Set))
	for i, a := range slices.Backward(r.Set) {
		watch[i] = watch[i] || r.mustKnow(a)
		if err := r.checkAssignment(i, watch[i]); err != nil {
			return err
		}
		if !watch[i] {
			continue
		}
		r.watched = slices.Insert(r.watched, 0, a)
		for _, e := range r.earlierMentions(i) {
			watch[r.assignment(e.Name)] = true
		}
	}
	return nil
}

// mustKnow reports whether an assignment's value is needed before the statement runs.
func (r *rowwise) mustKnow(a query.Assignment) bool {
	t := r.table
	c := t.Column(a.Column)
	if c == nil || router.KeepsValue(a, r.From[0].Label()) && r.assignment(a.Column) == slices.Index(r.Set, a) {
		return false
	}
	return t.Sharded() && (slices.Contains(r.keyed, c) || r.plan.IsDetached(a)) || r.enforces() && t.Guards(c) || t.Replicated() && r.checkRepeatable(a.Value, c.Varies) != nil
}

// checkAssignment refuses an assignment that means something else when it is evaluated beforehand,
// or one row at a time.
func (r *rowwise) checkAssignment(i int, watched bool) error {
	a := r.Set[i]
	inexact := slices.ContainsFunc(r.earlierMentions(i), func(e *query.Expr) bool {
		return r.table.Column(e.Name) == nil || !actsAsConstant(r.table.Column(e.Name).Type)
	})
	sameColumn := func(other query.Assignment) bool { return other.Column == a.Column }
	repeated := slices.ContainsFunc(r.Set[:i], sameColumn) || slices.ContainsFunc(r.Set[i+1:], sameColumn)
	readsSharded := slices.ContainsFunc(r.plan.Tree.Tables, func(s *query.Source) bool {
		return a.Value.Span.Contains(s.Span) && r.plan.Tables[s] != nil && (r.plan.Tables[s].Sharded() || r.plan.Tables[s] == r.table)
	})
	drawsID := a.Value.Kind == query.Default && watched && r.table.Column(a.Column).Sequence != nil
	// A value that is frozen is read once, with the rows. Any other is read on each row's shard.
	if readsSharded && !watched || watched && (a.Partial || inexact || repeated || drawsID) {
		return sqlerr.Refuse("Read the value first, then assign it as a constant.",
			"the new value of column %q of table %q cannot be worked out row by row", a.Column, r.table.Label)
	}
	return nil
}

// findAll is find, again if a count shows that rows moved away from it while it waited for them.
func (r *rowwise) findAll() (rows []*found, err error) {
	mayMiss := r.table.Sharded() && !r.plan.Point && r.isReadCommitted() && r.current == nil && r.Limit.Span.Empty() && !r.choosesAtRandom()
	for range maxRecounts {
		if rows, err = r.find(); err != nil || !mayMiss {
			return rows, err
		}
		b := r.logical().SQL("SELECT CONCAT(COUNT(*)) FROM ").Copy(r.From[0].Span).Between(r.WhereSpan.From, r.WhereSpan.To)
		count := shard.Rows{Codec: r.Codec}
		if _, err := r.Host.Run(b.SQL(r.unlimited()).Internal(), &count); err != nil || shard.Record(count.Values[0]).Int(0) <= int64(len(rows)) {
			return rows, err
		}
	}
	return rows, nil
}

// find locks the statement's rows, and reads their keys and new values.
func (r *rowwise) find() ([]*found, error) {
	b := r.logical().SQL("SELECT ")
	r.appendRead(b, r.read, r.keyed)
	for _, a := range r.watched {
		c := cell{column: r.table.Column(a.Column), form: written, expr: a.Value}
		if a.Value.Kind == query.Default || len(r.earlierMentions(r.assignment(a.Column))) > 0 { // followOrder has the latter
			c.form = omitted
		} else if r.table.Sharded() && r.plan.IsDetached(a) {
			c.form, c.sql = spelled, "NULL"
		}
		c.fill(b.SQL(", "), r.Keys.LiteralSQL(c.column.Type))
		b.SQL(" AS shardway_value")
	}
	b.SQL(" FROM ").Copy(r.From[0].Span)
	b.Between(r.WhereSpan.From, r.WhereSpan.To).Between(r.OrderBySpan.From, r.OrderBySpan.To)
	if r.OrderBySpan.Empty() && (r.goesInOrder() || !r.Limit.Span.Empty()) {
		for i, c := range r.key {
			b.SQL(pickWord(i, " ORDER BY ", ", "), c.SQL)
		}
	}
	b.Between(r.Limit.Span.From, r.Limit.Span.To)
	if r.Limit.Span.Empty() {
		b.SQL(r.unlimited())
	}
	lock := r.Dialect.UpdateLock
	if r.enforces() && (r.deletes() || slices.ContainsFunc(r.watched, func(a query.Assignment) bool { return r.table.IsReferred(r.table.Column(a.Column)) })) {
		lock = "FOR UPDATE" // no new child can then join those that are read beforehand
	}
	reply := shard.Rows{Codec: r.Codec}
	if _, err := r.Host.Run(b.SQL(" ", lock).Internal(), &reply); err != nil {
		return nil, err
	}
	return r.readFound(reply.Values)
}

func (r *rowwise) readFound(values [][][]byte) ([]*found, error) {
	rows := make([]*found, len(values))
	for i, row := range values {
		old, err := r.readCells(row, r.read, r.keyed)
		if err != nil {
			return nil, err
		}
		rows[i] = &found{old: old}
		for j, a := range r.watched {
			column, sql := r.table.Column(a.Column), row[len(r.read)+len(r.keyed)+j]
			if sql == nil {
				return nil, tooLarge(column)
			}
			rows[i].new = append(rows[i].new, literal(column, sql))
		}
	}
	return rows, nil
}

// appendRow appends a condition that finds the row with these cells.
func (r *rowwise) appendRow(b *rewrite.Builder, cells []cell) {
	if r.key != nil {
		if p := r.table.Placement; p != nil && p.Column != nil {
			appendEqual(b, []*schema.Column{p.Column}, []*schema.Column{p.Column}, cells)
			b.SQL(" AND ")
		}
		appendEqual(b, r.key, r.key, cells)
		return
	}
	// Not every type has "=", but each has a constant.
	b.Fill(r.Dialect.OneOf(r.table.SQL), func() {
		if appendEqual(b, r.keyed, r.keyed, cells); len(r.keyed) == 0 {
			b.SQL("1 = 1")
		}
		for _, c := range cells {
			if !slices.Contains(r.keyed, c.column) {
				b.SQL(" AND ").Fill(r.Keys.LiteralSQL(c.column.Type), func() { b.SQL(c.column.SQL) })
				b.SQL(" = ", r.stmt().Text.Syntax.QuoteString(c.sql))
			}
		}
	})
}

// build appends the statement for the rows with the given cells, with frozen values in it.
func (r *rowwise) build(b *rewrite.Builder, rows [][]cell, frozen []cell) {
	for i, c := range frozen {
		r.stmt().Replace(r.watched[i].Value.Span, c.sql)
	}
	b.Between(r.plan.Tree.Span.From, r.WhereSpan.From).SQL("WHERE ")
	for i, cells := range rows {
		if i > 0 {
			b.SQL(" OR ")
		}
		r.appendRow(b, cells)
	}
	if len(rows) == 0 {
		b.SQL("1 = 0")
	}
	b.Between(r.ReturningSpan.From, r.ReturningSpan.To)
}

// apply runs the statement on one shard, for the rows with the given cells.
func (r *rowwise) apply(at int, rows [][]cell, frozen []cell) error {
	b := r.on(at)
	r.build(b, rows, frozen)
	result, err := r.Tx.Run(at, txn.Write, b.Request(), r.sink)
	r.total.Add(result)
	return err
}

func oldCells(rows []*found) (cells [][]cell) {
	for _, f := range rows {
		cells = append(cells, f.old)
	}
	return cells
}

func (r *rowwise) applyToCopies(rows []*found) error {
	size := maxNamed
	if len(r.watched) > 0 || !r.OrderBySpan.Empty() || r.key == nil {
		size = 1
	}
	return chunks(rows, size, func(rows []*found) error {
		result, err := r.everywhere(func(b *rewrite.Builder) { r.build(b, oldCells(rows), rows[0].new) }, r.sink)
		r.total.Add(result)
		return err
	})
}

// applyInPlace runs the statement where the rows are, at once for those that get the same values.
func (r *rowwise) applyInPlace(rows []*found) error {
	if r.table.Sharded() {
		if err := r.findOrigins(rows); err != nil {
			return err
		}
	}
	type group struct {
		at     int
		values string
		row    int // set where each row goes alone
	}
	var order []group
	groups := map[group][]*found{}
	for i, f := range rows {
		var g group
		if r.table.Sharded() {
			g.at = r.shardOf(f.from)
		}
		for _, c := range f.new {
			g.values += c.sql + ","
		}
		if r.key == nil || !r.OrderBySpan.Empty() && (!r.deletes() || !r.ReturningSpan.Empty() || len(r.table.Referrers) > 0) {
			g.row = i
		}
		if groups[g] = append(groups[g], f); len(groups[g]) == 1 {
			order = append(order, g)
		}
	}
	for _, g := range order {
		if err := chunks(groups[g], r.maxTogether(), func(rows []*found) error { return r.apply(g.at, oldCells(rows), rows[0].new) }); err != nil {
			return err
		}
	}
	return nil
}

// maxTogether returns how many rows one request may name. A shard's own key between rows of the
// table is checked when the request ends, so it must have them all.
func (r *rowwise) maxTogether() int {
	if slices.ContainsFunc(r.table.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == r.table }) {
		return math.MaxInt
	}
	return maxNamed
}

// findNewKeys works out the keys of the new values. A value that is spelled as before keeps its key.
func (r *rowwise) findNewKeys(rows []*found) error {
	var asked []*cell
	for _, f := range rows {
		for i := range f.new {
			c := &f.new[i]
			switch old := cellOf(f.old, c.column); {
			case !slices.Contains(r.keyed, c.column) || r.table.Replicated() && !r.enforces():
			case old.sql == c.sql:
				c.key = old.key
			default:
				asked = append(asked, c)
			}
		}
	}
	if err := r.askKeys(asked); err != nil {
		return err
	}
	for _, c := range asked {
		if c.key.HasNull() && !c.column.Nullable && r.Dialect.AutoIncrement && !r.Tx.Settings().Strict {
			key, verdict := r.Keys.Zero(nil, c.column.Type)
			if c.key = key; verdict == value.Many {
				return unknownKey(c.column)
			}
		}
	}
	return nil
}
