package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// A row that moves before its UPDATE runs arrives with its new placement key. Any column that a
// constraint ties to that key must have its new value too, or the shard could reject a row that never was.

// isOverridden reports whether such a row arrives with the value of an assignment.
func (r *rowwise) isOverridden(a query.Assignment) bool {
	t := r.table
	c := t.Column(a.Column)
	switch {
	case !r.mayOverride(a):
		return false
	case slices.Contains(t.Placement.Key, c):
		return true
	case sharesKey(t, c):
		return slices.Contains(r.watched, a) || !slices.ContainsFunc(r.earlierMentions(r.assignment(a.Column)), func(e *query.Expr) bool {
			earlier := r.Set[r.assignment(e.Name)]
			return !slices.Contains(r.watched, earlier) && !r.isOverridden(earlier)
		})
	}
	// A check could reject a mixture of old and new values.
	return (t.Checked || slices.ContainsFunc(t.Columns, isGenerated)) && r.arrivesFinal()
}

// sharesKey reports whether a unique or foreign key may have both c and a part of the placement key.
func sharesKey(t *schema.Table, c *schema.Column) bool {
	both := func(columns []*schema.Column) bool {
		return slices.Contains(columns, c) && overlap(columns, t.Placement.Key)
	}
	return slices.ContainsFunc(t.Keys, func(k *schema.Key) bool {
		return both(k.Inputs()) || k.Inexact || slices.ContainsFunc(k.Columns, isGenerated)
	}) || slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool { return both(fk.Columns) })
}

// arrivesFinal reports whether a row can arrive with every value that the statement gives it.
func (r *rowwise) arrivesFinal() bool {
	return !r.table.Triggers && !slices.ContainsFunc(r.Set, func(a query.Assignment) bool { return !r.mayOverride(a) })
}

// mayOverride reports whether an assignment can be made before the statement runs.
func (r *rowwise) mayOverride(a query.Assignment) bool {
	t := r.table
	c := t.Column(a.Column)
	switch {
	case c == nil || c.Generated || c == t.Placement.Column:
		return false
	case slices.Contains(t.Placement.Key, c):
		return slices.Contains(r.watched, a)
	case slices.ContainsFunc(t.Referrers, func(fk *schema.ForeignKey) bool { return slices.Contains(fk.Refers, c) }):
		return false
	case slices.Contains(r.watched, a):
		return true
	}
	// Its value must be the same beforehand, and its old one must be able to stand in for it.
	repeated := slices.ContainsFunc(r.Set, func(other query.Assignment) bool { return other != a && other.Column == a.Column })
	return r.key != nil && !a.Partial && !repeated && !r.varies(a.Value) && (c.Sequence == nil || a.Value.Kind != query.Default) &&
		(c.Nullable || r.Binder.Datum(a.Value, c.Type).Kind != value.Null) &&
		(!r.Dialect.InOrder || actsAsConstant(c.Type) || len(r.oldMentions(c)) == 0) &&
		!slices.ContainsFunc(r.earlierMentions(r.assignment(a.Column)), func(e *query.Expr) bool {
			return r.table.Column(e.Name) == nil || !actsAsConstant(r.table.Column(e.Name).Type)
		})
}

// oldMentions returns where the assignments that are left to the shard read a column's old value.
func (r *rowwise) oldMentions(c *schema.Column) (mentions []*query.Expr) {
	for i, a := range r.Set {
		if slices.Contains(r.watched, a) || r.Dialect.InOrder && r.assignment(c.Folded) < i {
			continue
		}
		a.Value.Walk(func(e *query.Expr) bool {
			if e.Kind == query.Column && e.Name == c.Folded {
				mentions = append(mentions, e)
			}
			return !r.isDefaultOf(e)
		})
	}
	return mentions
}

// lostColumns returns those whose old values the assignments read, and that a move may change.
func (r *rowwise) lostColumns() []*schema.Column {
	return slices.DeleteFunc(slices.Clone(r.table.Columns), func(c *schema.Column) bool {
		at := r.assignment(c.Folded)
		changes := c.Generated || c == r.table.Placement.Column || at < len(r.Set) && r.isOverridden(r.Set[at])
		return !changes || len(r.oldMentions(c)) == 0
	})
}

// overrides returns the new values with which a row arrives.
func (r *rowwise) overrides(f *found) (cells []cell, err error) {
	for _, a := range r.Set {
		if !r.isOverridden(a) {
			continue
		}
		c := cell{column: r.table.Column(a.Column), form: written, expr: a.Value}
		switch known := cellOf(f.new, c.column); {
		case known != nil:
			c = *known
		case a.Value.Kind == query.Default:
			c.form = omitted
		case a.Value.DependsOnRow():
			if c, err = r.evaluateOn(f, c, slices.Concat(f.new, cells)); err != nil {
				return nil, err
			}
		}
		cells = append(cells, c)
	}
	return cells, nil
}

// keepOldValues makes the assignments read the old values of the columns that a move changes.
func (r *rowwise) keepOldValues(f *found) (err error) {
	for _, c := range r.lostColumns() {
		old := cell{column: c, form: spelled, sql: c.SQL}
		if known := cellOf(f.old, c); known != nil {
			old = *known
		} else if old, err = r.evaluateOn(f, old, nil); err != nil {
			return err
		}
		for _, e := range r.oldMentions(c) {
			r.stmt().Replace(e.Span, "("+r.Dialect.Typed(c.Type).Fill(old.sql)+")")
		}
	}
	return nil
}

// touches returns more assignments that do what MySQL's ON UPDATE would, had the row not changed already.
func (r *rowwise) touches() (sql string) {
	for _, c := range r.table.Columns {
		if c.OnUpdate && !r.assigns(c) {
			sql += ", " + c.SQL + " = CURRENT_TIMESTAMP(" + strconv.Itoa(max(c.Type.Scale, 0)) + ")"
		}
	}
	return sql
}
