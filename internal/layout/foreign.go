package layout

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Scope says who can enforce a foreign key.
type Scope uint8

// The scopes.
const (
	// Local: each shard can enforce it alone.
	Local Scope = iota
	// Undecided: one of its tables has no key yet, and so no rows.
	Undecided
	// Crossing: a child and its parent may be on different shards.
	Crossing
	// Moving: a shard could check it, but its action would change a key behind shardway's back.
	Moving
)

// ScopeOf decides who can enforce a foreign key. Its tables must have their placements.
func ScopeOf(fk *schema.ForeignKey) Scope {
	child, parent := fk.Child, fk.Parent
	switch {
	case child.Placement == nil && parent.Placement == nil:
		return Local
	case parent.Replicated():
	case !child.Sharded() || !parent.Sharded():
		return Crossing
	case child.Placement.Unresolved != "" || parent.Placement.Unresolved != "":
		return Undecided
	case !fk.Aligned && !staysInPartition(fk):
		return Crossing
	}
	if overwrites(fk) && slices.ContainsFunc(fk.Columns, child.Tracks) {
		return Moving
	}
	return Local
}

// judge refuses a foreign key that neither the shards nor shardway can enforce.
func (r *resolver) judge(fk *schema.ForeignKey) *sqlerr.Error {
	refuse := func(remedy, cause string) *sqlerr.Error {
		return sqlerr.Refuse(remedy, "the foreign key from %q (%s) to %q cannot be enforced across shards: %s",
			fk.Child.Label, list(namesOf(fk.Columns)), fk.Parent.Label, cause)
	}
	const leaveOut = "Make the parent a reference table, place the child by key_affinity to it, or leave the foreign key out."
	for i, c := range fk.Columns {
		switch partner := fk.Refers[i]; {
		case !keyable(c) || !keyable(partner):
			return refuse(leaveOut, "it has a generated column, or one of a type that shardway cannot compare")
		case !value.Alike(c.Type, partner.Type):
			return refuse("Give both one type and collation.", "its columns do not compare as their partners do")
		case fk.Child.IsPartitionColumn(c) || fk.Parent.IsPartitionColumn(partner):
			return refuse("Leave that column out.", "it has a partition column on one side only")
		}
	}
	for _, t := range r.catalog.Tables {
		for _, end := range []*schema.Table{fk.Child, fk.Parent} {
			if len(end.Inherits) > 0 || end.Placement == nil && slices.Contains(t.Inherits, end) {
				return refuse(leaveOut, "the rows of one of its tables can be written under another table's name")
			}
		}
	}
	return nil
}

// staysInPartition reports whether the key's columns put a child where its parent is.
func staysInPartition(fk *schema.ForeignKey) bool {
	child, ok := fk.Child.Locator()
	if !ok || fk.Child.Placement.Strategy == partition.ParentChild {
		return false
	}
	refers, ok := referred(fk, child.Columns)
	if !ok || !slices.EqualFunc(child.Columns, refers, func(a, b *schema.Column) bool { return value.Alike(a.Type, b.Type) }) {
		return false
	}
	return slices.ContainsFunc(fk.Parent.Locators(), func(parent schema.Locator) bool {
		a, b := child.Table.Placement, parent.Table.Placement
		return slices.Equal(parent.Columns, refers) && child.Key == parent.Key && a.Strategy == b.Strategy && a.Range == b.Range
	})
}

// overwrites reports whether the shard itself would give a child's columns values that may
// belong in another partition.
func overwrites(fk *schema.ForeignKey) bool {
	resets := func(action string) bool { return action == "SET NULL" || action == "SET DEFAULT" }
	return resets(fk.OnDelete) || resets(fk.OnUpdate) || fk.OnUpdate == "CASCADE" && fk.Parent.Replicated()
}
