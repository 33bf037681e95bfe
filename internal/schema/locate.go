package schema

import (
	"slices"

	"github.com/shardway/shardway/partition"
)

// Locator is a way to find a row's partition from the values of some of its columns.
type Locator struct {
	// Columns belong to the table that was asked about. Their keys, in this order, make the key.
	Columns []*Column
	// Table is the table whose rule applies: that table, or an ancestor.
	Table *Table
	// Key is the key to look up in the directory. Without an entry, the partition is the key's
	// home. If Key is nil, Compute gives the partition.
	Key *Key
}

// Locator returns how the placement key of a sharded table gives the partition of a new row.
// It returns false if there is no such key, or none yet.
func (t *Table) Locator() (Locator, bool) {
	p := t.Placement
	switch {
	case p.Unresolved != "" || len(p.Key) == 0:
		return Locator{}, false
	case p.Foreseen != nil:
		return *p.Foreseen, true
	case p.Parent == nil:
		return Locator{Columns: p.Key, Table: t}, true
	}
	for _, l := range p.Parent.Locators() {
		if columns, ok := translate(l.Columns, p.ParentKey, p.Key); ok {
			return Locator{Columns: columns, Table: l.Table, Key: l.Key}, true
		}
	}
	return Locator{}, false
}

// Locators returns every way to find an existing row of a sharded table, those that need no
// directory first.
func (t *Table) Locators() []Locator {
	var all []Locator
	if l, ok := t.Locator(); ok && t.Placement.Strategy != partition.ParentChild {
		all = append(all, l)
	}
	for _, k := range t.Keys {
		if k.Locates() {
			all = append(all, Locator{Columns: k.Columns, Table: t, Key: k})
		}
	}
	return all
}

// Compute returns the partition of a key that needs no directory entry, or has none.
func (l Locator) Compute(key []byte) partition.ID {
	p := l.Table.Placement
	if l.Key == nil && p.Strategy == partition.Hash {
		return p.Range.Hash(key)
	}
	return p.Range.Home(key)
}

// translate replaces each of columns, all of which must be in from, by its partner in to.
func translate(columns, from, to []*Column) ([]*Column, bool) {
	out := make([]*Column, len(columns))
	for i, c := range columns {
		at := slices.Index(from, c)
		if at < 0 {
			return nil, false
		}
		out[i] = to[at]
	}
	return out, true
}

// Together reports whether two rows of sharded tables share their partition, given which column of
// a has the key of which column of b.
func Together(a, b *Table, equated func(x, y *Column) bool) bool {
	if x, y := a.Placement.Column, b.Placement.Column; x != nil && y != nil && equated(x, y) {
		return true
	}
	for _, la := range a.Locators() {
		for _, lb := range b.Locators() {
			if SameRule(la, lb) && slices.EqualFunc(la.Columns, lb.Columns, equated) {
				return true
			}
		}
	}
	return false
}

// SameRule reports whether two locators give equal keys the same partition.
func SameRule(a, b Locator) bool {
	if a.Key != nil || b.Key != nil {
		return a.Key == b.Key
	}
	pa, pb := a.Table.Placement, b.Table.Placement
	return pa.Range == pb.Range && (pa.Strategy == partition.Hash) == (pb.Strategy == partition.Hash)
}

// Tracks reports whether a column's value decides where a row of t is, or how it is found. c may be nil.
func (t *Table) Tracks(c *Column) bool {
	if c == nil || !t.Sharded() {
		return false
	}
	p := t.Placement
	return c == p.Column || p.Strategy != partition.ParentChild && slices.Contains(p.Key, c) ||
		slices.ContainsFunc(t.Keys, func(k *Key) bool { return k.Directory != 0 && k.Uses(c) })
}
