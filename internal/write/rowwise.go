package write

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/partition"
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
	// moreSet is assignments to follow the statement's own, each after a comma.
	moreSet string
	sink    *headerOnce
	total   shard.Result
}

// found is one row that the statement changes.
type found struct {
	old, new []cell // of the columns read, and of the watched assignments
	from, to partition.ID
	stamp    string // if a query has named it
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

// newRowwise works out what must be read of each row.
func (w *Writer) newRowwise(sink shard.Sink) *rowwise {
	t := w.plan.Target
	r := &rowwise{Writer: w, Change: w.plan.Tree.Change, table: t, key: t.NamingKey(), sink: &headerOnce{Sink: sink}}
	for _, c := range t.Columns {
		if t.Tracks(c) || slices.Contains(r.key, c) || r.enforces() && t.Guards(c) {
			r.keyed = append(r.keyed, c)
		}
		if r.key == nil && !c.Generated || slices.Contains(r.keyed, c) {
			r.read = append(r.read, c)
		}
	}
	return r
}

func (w *Writer) changeRowByRow(sink shard.Sink) (shard.Result, error) {
	r := w.newRowwise(sink)
	if err := r.prepare(); err != nil {
		return shard.Result{}, w.Host.Judge(err)
	}
	rows, err := r.findAll()
	for i := 0; i < len(rows) && err == nil; i++ {
		err = r.followOrder(rows[i])
	}
	if err == nil {
		err = r.drawDetached(rows)
	}
	if err == nil {
		err = r.act(rows)
	}
	return r.total, err
}

// act writes rows that are locked, and whose new values are known.
func (r *rowwise) act(rows []*found) error {
	if len(rows) == 0 { // the shard still checks the statement, and describes its result
		return r.apply(r.holderOf(r.table), nil, slices.Repeat([]cell{{sql: "NULL"}}, len(r.watched)))
	}
	if err := r.findNewKeys(rows); err != nil {
		return err
	} else if !r.enforces() {
		return r.perform(rows)
	}
	if err := r.keepSpellings(rows); err != nil {
		return err
	}
	if r.goesInOrder() {
		return chunks(rows, 1, r.guard)
	}
	return r.guard(rows)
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

// checkIgnore refuses IGNORE where a row that the shard skips would leave the other steps wrong.
func (r *rowwise) checkIgnore() error {
	if r.Ignore && (r.plan.Rekeys || r.enforces()) {
		return sqlerr.Refuse("Leave out IGNORE.", "this write concerns keys or rows of table %q on several shards, so it cannot have IGNORE", r.table.Label)
	}
	return nil
}

// prepare works out which assignments are watched.
func (r *rowwise) prepare() error {
	if err := r.checkIgnore(); err != nil {
		return err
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
		if count, err := r.readPlanned(b.SQL(r.unlimited()).Internal()); err != nil || shard.Record(count[0]).Int(0) <= int64(len(rows)) {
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
		if err := r.refuseErratic(&c); err != nil {
			return nil, err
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
	var rows []*found
	run := r.Host.Run
	if !r.Limit.Span.Empty() { // it is to lock no more rows than it changes
		run = r.Host.Resume
	}
	_, err := run(b.SQL(" ", r.lockClause()).Internal(), r.eachRow(func(row [][]byte) error {
		f, err := r.readRow(row)
		rows = append(rows, f)
		return err
	}))
	return rows, err
}

// lockClause returns how to lock the statement's rows.
func (r *rowwise) lockClause() string {
	if r.deletes() || r.enforces() && slices.ContainsFunc(r.Set, func(a query.Assignment) bool { return r.table.IsReferred(r.table.Column(a.Column)) }) {
		return "FOR UPDATE" // no new child can then join those that are read beforehand
	}
	return r.Dialect.UpdateLock
}

// readRow reads what appendRead wrote, and then the values of the first watched assignments.
func (r *rowwise) readRow(row [][]byte) (f *found, err error) {
	f = new(found)
	if f.old, err = r.readCells(row, r.read, r.keyed); err != nil {
		return nil, err
	}
	for i, sql := range row[len(r.read)+len(r.keyed):] {
		column := r.table.Column(r.watched[i].Column)
		if sql == nil {
			return nil, tooLarge(column)
		}
		f.new = append(f.new, literal(column, sql))
	}
	return f, nil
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
			if err := r.zero(c); err != nil {
				return err
			}
		}
	}
	return nil
}
