package schema

import (
	"cmp"
	"slices"
)

// The actions of a foreign key.
const (
	NoAction   = "NO ACTION"
	Restrict   = "RESTRICT"
	Cascade    = "CASCADE"
	SetNull    = "SET NULL"
	SetDefault = "SET DEFAULT"
)

// AllForeignKeys returns the table's foreign keys: those that the shards enforce, and those that shardway keeps.
func (t *Table) AllForeignKeys() []*ForeignKey { return slices.Concat(t.ForeignKeys, t.KeptKeys) }

// Cascades reports whether a change of the parent can write the child.
func (fk *ForeignKey) Cascades() bool { return writesChild(fk.OnDelete) || writesChild(fk.OnUpdate) }

func writesChild(action string) bool { return action != NoAction && action != Restrict }

// action returns what happens to the children when their parent is deleted, or else changes its key.
func (fk *ForeignKey) action(deleted bool) string {
	if deleted {
		return fk.OnDelete
	}
	return fk.OnUpdate
}

// KeptKeys returns all foreign keys that shardway enforces, by table and name.
func (c *Catalog) KeptKeys() (keys []*ForeignKey) {
	for _, t := range c.Tables {
		keys = append(keys, t.KeptKeys...)
	}
	slices.SortFunc(keys, func(a, b *ForeignKey) int {
		return cmp.Or(cmp.Compare(a.Child.Label, b.Child.Label), cmp.Compare(a.Name, b.Name))
	})
	return keys
}

// Guards reports whether a change of a column of t can matter to a kept key.
func (t *Table) Guards(c *Column) bool { return slices.Contains(t.Guarded, c) }

// IsReferred reports whether a change of a column of t can matter to other rows' kept keys.
func (t *Table) IsReferred(c *Column) bool {
	return slices.ContainsFunc(t.KeptReferrers, func(fk *ForeignKey) bool { return slices.Contains(fk.Refers, c) }) ||
		slices.ContainsFunc(t.Referrers, func(fk *ForeignKey) bool { return fk.Carries(false) && slices.Contains(fk.Refers, c) })
}

// Carries reports whether a shard's own action on the children, when their parent is deleted or
// else changes its key, can matter to a kept key.
func (fk *ForeignKey) Carries(deleted bool) bool {
	action := fk.action(deleted)
	if deleted && action == Cascade {
		return fk.Child.GuardsDelete
	}
	return writesChild(action) && slices.ContainsFunc(fk.Columns, fk.Child.Guards)
}

// markGuarded sets Guarded and GuardsDelete.
func markGuarded(tables []*Table) {
	var changed []*Table
	guard := func(t *Table, columns []*Column, deletes bool) {
		had, hadDelete := len(t.Guarded), t.GuardsDelete
		for _, c := range columns {
			if !t.Guards(c) {
				t.Guarded = append(t.Guarded, c)
			}
		}
		if t.GuardsDelete = hadDelete || deletes; len(t.Guarded) > had || t.GuardsDelete != hadDelete {
			changed = append(changed, t)
		}
	}
	for _, t := range tables {
		for _, fk := range t.KeptKeys {
			if guard(t, fk.Columns, false); !fk.Parent.Absent {
				guard(fk.Parent, fk.Refers, true)
			}
		}
	}
	for ; len(changed) > 0; changed = changed[1:] {
		for _, fk := range changed[0].ForeignKeys {
			if fk.Carries(true) || fk.Carries(false) {
				guard(fk.Parent, fk.Refers, fk.Carries(true))
			}
		}
	}
}

// Related returns the other tables that a write to t reads or changes for the sake of kept keys.
func (t *Table) Related() (tables []*Table) {
	for _, fk := range t.KeptKeys {
		tables = append(tables, fk.Parent)
	}
	for _, fk := range t.KeptReferrers {
		tables = append(tables, fk.Child)
	}
	for _, fk := range t.Referrers {
		if len(fk.Child.Guarded) > 0 {
			tables = append(tables, fk.Child)
		}
	}
	return tables
}
