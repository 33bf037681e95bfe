package layout

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// lacking is a column that a table does not have.
type lacking struct{ table, column, setting string }

func (e lacking) Error() string {
	return fmt.Sprintf("table %q has no column %q: add the column, or correct `%s` in the file", e.table, e.column, e.setting)
}

// resolveKey derives a sharded table's key anew, unless rows were placed by another. It returns
// false if those rows can no longer be found, and then leaves what is stored as it is.
func (r *resolver) resolveKey(t *schema.Table, entry *Table) bool {
	p, stored := t.Placement, entry.Rule
	err := r.derive(t, entry.Spec)
	fresh := ruleOf(t, err)
	if _, ok := errors.AsType[lacking](err); ok {
		r.Lacking = append(r.Lacking, Problem{Table: t, Err: sqlerr.New(sqlerr.Unsupported, "%v", err)})
	}
	switch {
	case stored == nil && err == nil && r.HasRows == nil:
		err, fresh = fmt.Errorf("table %q was not changed through shardway: restart it or reload its file", t.Label), nil
	case stored == nil || fresh != nil && r.continues(t, stored, fresh) || !r.inUse(t.Label):
	case p.Strategy == partition.ParentChild: // its rows stay put, so any key will do, or none
		if _, lost := r.bind(t, stored.Partition); lost != nil {
			r.refuse(t, true, copyRemedy, "table %q has rows, so its partition %v", t.Label, lost)
			return false
		}
		if err != nil {
			p.Key, p.ParentKey, err = nil, nil, nil
			fresh = ruleOf(t, nil)
		}
	default:
		return r.keep(t, entry)
	}
	if err != nil {
		p.Key, p.ParentKey, p.Foreseen, p.Unresolved = nil, nil, nil, err.Error()
	}
	r.store(t, entry, fresh)
	return true
}

const copyRemedy = "Copy its rows to a new table that is placed as you want, or empty it and its children first."

func (r *resolver) store(t *schema.Table, entry *Table, rule *Rule) {
	if old := entry.Rule; old != nil && rule != nil && rule.Lookup != 0 && rule.Lookup != old.Lookup &&
		t.Placement.Strategy == partition.KeyAffinity && r.hasRows(t) {
		claims := Reclaim{Table: t}
		if old.Lookup == 0 {
			claims.Former = &schema.Locator{Columns: old.locator(t.Placement.Key), Table: rootOf(t)}
		}
		r.Reclaim = append(r.Reclaim, claims)
	}
	entry.Rule = rule
}

// keep gives a table the key by which its rows were placed, or refuses the change that broke it.
func (r *resolver) keep(t *schema.Table, entry *Table) bool {
	p, stored := t.Placement, entry.Rule
	by := list(names(stored.Key))
	if entry.Edited && !slices.EqualFunc(entry.Spec.Key, names(stored.Key), r.sameName) {
		r.refuse(t, true, "Restore its entry, name that as its `key`, or empty the table first.",
			"the file gives table %q another key, but its rows were placed by %s", t.Label, by)
	}
	derived := p.ParentKey
	p.Key, p.ParentKey, p.Foreseen = nil, nil, nil
	if _, err := r.bind(t, stored.Partition); err != nil {
		r.refuse(t, true, copyRemedy, "table %q has rows, so its partition %v", t.Label, err)
		return false
	}
	key, err := r.bind(t, stored.Key)
	if err != nil {
		r.refuse(t, true, copyRemedy, "table %q is placed by %s, and %v", t.Label, by, err)
		return false
	}
	if p.ParentKey, err = r.bind(p.Parent, stored.ParentKey); err != nil {
		r.refuse(t, true, fmt.Sprintf("Empty or drop %q first.", t.Label),
			"the rows of %q are placed with their parents in %q, and %v", t.Label, p.Parent.Label, err)
		return false
	}
	if p.Key = key; p.Parent != nil && p.ParentKey == nil && len(derived) == len(key) { // it was placed without its parent
		p.ParentKey = derived
	}
	r.assumeParentKey(t)
	err = checkKey(t)
	rule := ruleOf(t, err)
	if rule == nil || !r.continues(t, stored, rule) {
		r.refuse(t, true, copyRemedy, "the rows of %q could no longer be found by %s%s", t.Label, by, because(err))
		return false
	}
	r.store(t, entry, rule)
	return true
}

func because(err error) string {
	if err == nil {
		return ""
	}
	return " (" + err.Error() + ")"
}

// bind finds stored columns in a table, provided that their keys are still the same.
func (r *resolver) bind(t *schema.Table, stored []Column) (columns []*schema.Column, err error) {
	for _, s := range stored {
		c := r.column(t, s.Name)
		switch {
		case t.Absent:
			return nil, errors.New("that table cannot be dropped")
		case c == nil || s.Lost:
			return nil, fmt.Errorf("column %q cannot be dropped or given other values", s.Name)
		case !r.keepsKeys(&s.Type, c.Type):
			return nil, fmt.Errorf("column %q cannot change from %s to %s, or in its collation", s.Name, s.Type.SQL, c.Type.SQL)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// ruleOf records the placement of t. It returns nil if deriving that failed.
func ruleOf(t *schema.Table, failure error) *Rule {
	if failure != nil {
		return nil
	}
	p := t.Placement
	rule := &Rule{Key: record(p.Key), ParentKey: record(p.ParentKey)}
	if p.Column != nil {
		rule.Partition = record([]*schema.Column{p.Column})
	}
	l, _ := t.Locator()
	for _, c := range l.Columns {
		rule.Locator = append(rule.Locator, slices.Index(p.Key, c))
	}
	if l.Key != nil {
		rule.Lookup = l.Key.Directory
	}
	return rule
}

// continues reports whether every row stays where it is when one rule takes over from another.
func (r *resolver) continues(t *schema.Table, old, next *Rule) bool {
	return r.sameColumns(old.Key, next.Key) && r.sameColumns(old.Partition, next.Partition) &&
		(old.ParentKey == nil || next.ParentKey == nil || r.sameColumns(old.ParentKey, next.ParentKey)) &&
		(slices.Equal(old.Locator, next.Locator) && (old.Lookup == 0) == (next.Lookup == 0) || r.startsLookingUp(t, old, next))
}

func (r *resolver) sameColumns(old, next []Column) bool {
	return slices.EqualFunc(old, next, func(a, b Column) bool {
		return !a.Lost && r.sameName(a.Name, b.Name) && r.keepsKeys(&a.Type, &b.Type)
	})
}

// keepsKeys reports whether converting a column leaves the key of each value as it is, or fails.
func (r *resolver) keepsKeys(old, next *value.Type) bool {
	shrinks := func(from, to int) bool { return to >= 0 && (from < 0 || to < from) }
	switch {
	case !value.Alike(old, next):
		return false
	case old.Family == value.Number:
		rounds := old.Bits == 0 && (next.Bits != 0 && old.Scale != 0 || shrinks(old.Scale, next.Scale))
		wider := old.Bits > 0 && old.Bits < next.Bits && (old.Unsigned || !next.Unsigned)
		return !rounds && (!r.Lenient || wider || old.SQL == next.SQL)
	case old.Family == value.Enum:
		return len(next.Labels) >= len(old.Labels)
	case old.Family == value.Float || old.Family == value.Binary && next.Fixed:
		return old.SQL == next.SQL
	case old.Family == value.Text && old.Charset != next.Charset:
		return false
	}
	return !shrinks(old.Length, next.Length) && !shrinks(old.Scale, next.Scale)
}

func (r *resolver) column(t *schema.Table, name string) *schema.Column {
	for _, c := range t.Columns {
		if r.sameName(c.Name, name) {
			return c
		}
	}
	return nil
}
