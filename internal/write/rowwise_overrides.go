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
	case c == nil || c.Generated || c == t.Placement.Column:
		return false
	case slices.Contains(t.Placement.Key, c):
		return slices.Contains(r.watched, a)
	case !t.Ties(c, t.Placement.Key) || slices.ContainsFunc(t.Referrers, func(fk *schema.ForeignKey) bool { return slices.Contains(fk.Refers, c) }):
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
			earlier := r.Set[r.assignment(e.Name)]
			return r.table.Column(e.Name) == nil || !actsAsConstant(r.table.Column(e.Name).Type) || !slices.Contains(r.watched, earlier) && !r.isOverridden(earlier)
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
			return true
		})
	}
	return mentions
}

// readsOverridden reports whether each row needs a statement of its own, for keepOldValues.
func (r *rowwise) readsOverridden() bool {
	return slices.ContainsFunc(r.Set, func(a query.Assignment) bool {
		return r.isOverridden(a) && len(r.oldMentions(r.table.Column(a.Column))) > 0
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

// keepOldValues makes the assignments read the old values of the columns that a move has changed.
func (r *rowwise) keepOldValues(f *found, overrides []cell) (err error) {
	for _, c := range overrides {
		mentions, old := r.oldMentions(c.column), cell{column: c.column, form: spelled, sql: c.column.SQL}
		if known := cellOf(f.old, c.column); known != nil {
			old = *known
		} else if len(mentions) > 0 {
			if old, err = r.evaluateOn(f, old, nil); err != nil {
				return err
			}
		}
		for _, e := range mentions {
			r.stmt().Replace(e.Span, "("+r.Dialect.Typed(c.column.Type).Fill(old.sql)+")")
		}
	}
	return nil
}

// touched returns the cells that MySQL's ON UPDATE sets.
func (r *rowwise) touched() (cells []cell) {
	for _, c := range r.table.Columns {
		if c.OnUpdate && r.key != nil {
			cells = append(cells, cell{column: c, form: spelled, sql: "CURRENT_TIMESTAMP(" + strconv.Itoa(max(c.Type.Scale, 0)) + ")"})
		}
	}
	return cells
}
