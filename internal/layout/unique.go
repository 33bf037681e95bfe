package layout

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// resolveDirectory numbers the unique keys that no shard can enforce alone. A key keeps its number
// for as long as its entries stay right.
func (r *resolver) resolveDirectory(t *schema.Table, entry *Table) {
	old := entry.Directory
	entry.Directory = nil
	if t.Placement.Unresolved != "" {
		entry.Directory = r.followed(old)
		return
	}
	keys := slices.DeleteFunc(slices.Clone(t.Keys), func(k *schema.Key) bool { return !needsDirectory(t, k) || !r.enforceable(t, k) })
	for _, byName := range []bool{true, false} {
		for _, k := range keys {
			at := slices.IndexFunc(old, func(d DirectoryKey) bool { return (d.Name == k.Name || !byName) && r.sameEntries(d, directoryKey(k)) })
			if k.Directory == 0 && at >= 0 {
				k.Directory = old[at].Number
				old = slices.Delete(old, at, at+1)
			}
		}
	}
	r.spare[t] = old
	var added []*schema.Key
	for _, k := range keys {
		if k.Directory == 0 && r.HasRows == nil {
			r.refuse(t, false, "Restart shardway or reload its file.", "unique key %q of %q was not added through shardway", k.Name, t.Label)
			continue
		}
		if k.Directory == 0 {
			k.Directory, added = r.issue(), append(added, k)
		}
		entry.Directory = append(entry.Directory, directoryKey(k))
		noteTerms(t, k)
	}
	if len(added) > 0 && r.hasRows(t) {
		r.Fill = append(r.Fill, Fill{t, added})
	}
}

func directoryKey(k *schema.Key) DirectoryKey {
	d := DirectoryKey{Number: k.Directory, Name: k.Name, NullsEqual: k.NullsEqual}
	if k.Computed == nil {
		d.Columns = record(k.Columns)
	} else {
		d.Inputs, d.Formula = record(k.Inputs()), k.Computed.Formula
	}
	return d
}

// sameEntries reports whether the entries of one key are right for another. Any change of a
// column's type may show in an expression.
func (r *resolver) sameEntries(old, next DirectoryKey) bool {
	return old.NullsEqual == next.NullsEqual && r.sameColumns(old.Columns, next.Columns) && old.Formula == next.Formula &&
		slices.EqualFunc(old.Inputs, next.Inputs, func(a, b Column) bool {
			return !a.Lost && r.sameName(a.Name, b.Name) && a.Type.SQL == b.Type.SQL && (a.Type.Family == value.Other || r.keepsKeys(&a.Type, &b.Type))
		})
}

// noteTerms tells the writer what it must work out for a key.
func noteTerms(t *schema.Table, k *schema.Key) {
	if k.Computed == nil {
		return
	}
	for _, part := range k.Computed.Parts {
		if part.Term != nil {
			t.Terms = append(t.Terms, part)
		}
	}
	for _, c := range k.Computed.Reads {
		c.Feeds = true
	}
}

func needsDirectory(t *schema.Table, k *schema.Key) bool {
	p := t.Placement
	return p.Strategy == partition.ParentChild ||
		slices.ContainsFunc(p.Key, func(c *schema.Column) bool { return !slices.Contains(k.Columns, c) })
}

// enforceable refuses a key whose equality, or whose timing, the directory cannot reproduce.
func (r *resolver) enforceable(t *schema.Table, k *schema.Key) bool {
	cause := k.Obstacle()
	if cause == "" {
		return true
	}
	remedy := "Use a unique key of plain types that is not deferrable"
	if t.Placement.Strategy != partition.ParentChild {
		remedy += ", or add " + list(namesOf(t.Placement.Key)) + " to it"
	}
	r.refuse(t, false, remedy+".", "key %q of %q cannot be enforced across shards: %s", k.Name, t.Label, cause)
	return false
}
