package layout

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Restores fill children before their parents have keys, or exist, and drop parents before their
// children. A parent without its key is given an assumed one. A child without its parent's table
// gets a rule that has no ParentKey, and that the real one can take over from without moving a row.

// isOrphaned reports whether t is to be placed without its parent.
func (r *resolver) isOrphaned(t *schema.Table) bool {
	parent := t.Placement.Parent
	return r.Tables[parent.Label] != nil && (parent.Absent || parent.Placement.Unresolved != "" && r.inUse(t.Label))
}

// foresee places a key-affinity table whose parent cannot say where. It reports false if the
// table's key is not known.
func (r *resolver) foresee(t *schema.Table) bool {
	p, stored := t.Placement, r.Tables[t.Label].Rule
	if !r.inUse(t.Label) {
		stored = nil
	}
	if p.Key == nil && stored != nil {
		p.Key, _ = r.bind(t, stored.Key) // keep says why it cannot
	} else if p.Key == nil {
		p.Key = t.Awaits[p.Parent.Name]
	}
	if len(p.Key) == 0 {
		return false
	}
	l := schema.Locator{Columns: r.likelyLocator(t), Table: rootOf(t)}
	lookup := r.leftLookup(t)
	if stored != nil && len(stored.Key) == len(p.Key) {
		l.Columns, lookup = stored.locator(p.Key), stored.Lookup
	} else if lookup != 0 {
		l.Columns = p.Key
	}
	if lookup != 0 {
		l.Table, l.Key = r.holderOf(p.Parent, lookup)
	}
	p.Foreseen = &l
	return true
}

// rootOf returns the ancestor whose rule computes the partitions of t's rows, if any does.
func rootOf(t *schema.Table) *schema.Table {
	for t.Placement.Strategy == partition.KeyAffinity {
		t = t.Placement.Parent
	}
	return t
}

// locator returns the columns of a table's key that give the partition.
func (r *Rule) locator(key []*schema.Column) (columns []*schema.Column) {
	for _, at := range r.Locator {
		columns = append(columns, key[at])
	}
	return columns
}

// likelyLocator returns the columns of t's key that have the names of its parent's own key, as a
// tenant's id has, or else all.
func (r *resolver) likelyLocator(t *schema.Table) (columns []*schema.Column) {
	p := t.Placement
	for _, name := range r.Tables[p.Parent.Label].Spec.Key {
		columns = append(columns, r.column(t, name))
	}
	if len(columns) == 0 || slices.ContainsFunc(columns, func(c *schema.Column) bool { return !slices.Contains(p.Key, c) }) {
		return p.Key
	}
	return columns
}

// leftLookup returns the directory key that t's parent has left to its other children, or 0.
func (r *resolver) leftLookup(t *schema.Table) int32 {
	for _, k := range r.Tables[t.Placement.Parent.Label].Directory {
		if slices.EqualFunc(k.Columns, t.Placement.Key, func(a Column, b *schema.Column) bool { return value.Alike(&a.Type, b.Type) }) {
			return k.Number
		}
	}
	return 0
}

// holderOf returns the ancestor, from parent upwards, that has a directory key, and that key. If
// its table is gone, so are the key's columns.
func (r *resolver) holderOf(parent *schema.Table, number int32) (*schema.Table, *schema.Key) {
	for t := parent; t != nil; t = t.Placement.Parent {
		if at := slices.IndexFunc(t.Keys, func(k *schema.Key) bool { return k.Directory == number }); at >= 0 {
			return t, t.Keys[at]
		}
	}
	if r.left[number] == nil {
		r.left[number] = &schema.Key{Directory: number}
	}
	return parent, r.left[number]
}

// followed returns those of a table's directory keys under which the rows of other tables are found.
func (r *resolver) followed(keys []DirectoryKey) (followed []DirectoryKey) {
	for _, k := range keys {
		if slices.ContainsFunc(r.labels(), func(label string) bool {
			entry := r.Tables[label]
			return entry.Spec.Strategy == partition.KeyAffinity && entry.Rule != nil && entry.Rule.Lookup == k.Number && r.inUse(label)
		}) {
			followed = append(followed, k)
		}
	}
	return followed
}

// likelyParentKey returns the columns that the key of t would refer to in a parent that has no
// primary key, or nil.
func (r *resolver) likelyParentKey(t *schema.Table) []*schema.Column {
	p := t.Placement
	parent := p.Parent
	fits := func(columns []*schema.Column) bool {
		return slices.EqualFunc(p.Key, columns, func(a, b *schema.Column) bool { return b != nil && keyable(b) && value.Alike(a.Type, b.Type) })
	}
	id := parent.Identity
	if id == nil {
		id = r.column(parent, "id")
	}
	var named []*schema.Column
	for _, c := range p.Key {
		if same := r.column(parent, c.Name); same != nil {
			named = append(named, same)
		} else {
			named = append(named, id)
		}
	}
	candidates := [][]*schema.Column{parent.Placement.ReplicationKey, {id}, named}
	if parent.Placement.Parent == nil {
		candidates = slices.Insert(candidates, 0, parent.Placement.Key)
	}
	if at := slices.IndexFunc(candidates, fits); at >= 0 {
		return candidates[at]
	}
	return nil
}

// assumeParentKey lets t find its parents by columns that are no key of theirs. They must have been
// one before, unless the parent is empty and has no primary key.
func (r *resolver) assumeParentKey(t *schema.Table) {
	p := t.Placement
	parent := p.Parent
	if _, ok := t.Locator(); ok || p.Strategy != partition.KeyAffinity || p.ParentKey == nil || parent.Placement.Unresolved != "" {
		return
	}
	k := &schema.Key{Name: "assumed key of " + parent.Label, Columns: p.ParentKey, Inexact: true}
	at := slices.IndexFunc(r.spare[parent], func(d DirectoryKey) bool { return r.sameColumns(d.Columns, record(k.Columns)) })
	switch {
	case at >= 0:
		k.Directory = r.spare[parent][at].Number
	case primaryKey(parent) == nil && len(parent.Referrers) == 0 && !r.hasRows(parent):
		k.Directory = r.issue()
	default:
		return
	}
	entry := r.Tables[parent.Label]
	parent.Keys = append(parent.Keys, k)
	entry.Directory = append(entry.Directory, DirectoryKey{Number: k.Directory, Name: k.Name, Columns: record(k.Columns)})
}

// startsLookingUp reports whether a rule that looks partitions up can take over from one that
// computed them: no parent has a place yet, and rows with one key are together.
func (r *resolver) startsLookingUp(t *schema.Table, old, next *Rule) bool {
	l, _ := t.Locator()
	return old.Lookup == 0 && next.Lookup != 0 && !r.hasRows(l.Table) &&
		!slices.ContainsFunc(old.Locator, func(at int) bool { return !slices.Contains(next.Locator, at) })
}
