package layout

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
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
			at := slices.IndexFunc(old, func(d DirectoryKey) bool {
				return (d.Name == k.Name || !byName) && d.NullsEqual == k.NullsEqual && r.sameColumns(d.Columns, record(k.Columns))
			})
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
		entry.Directory = append(entry.Directory, DirectoryKey{k.Directory, k.Name, record(k.Columns), k.NullsEqual})
	}
	if len(added) > 0 && r.hasRows(t) {
		r.Fill = append(r.Fill, Fill{t, added})
	}
}

func needsDirectory(t *schema.Table, k *schema.Key) bool {
	p := t.Placement
	return p.Strategy == partition.ParentChild ||
		slices.ContainsFunc(p.Key, func(c *schema.Column) bool { return !slices.Contains(k.Columns, c) })
}

// enforceable refuses a key whose equality, or whose timing, the directory cannot reproduce.
func (r *resolver) enforceable(t *schema.Table, k *schema.Key) bool {
	var cause string
	switch {
	case k.Inexact:
		cause = "it is not a plain list of columns"
	case k.Deferrable:
		cause = "it is deferrable"
	case slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return !keyable(c) }):
		cause = "it has a generated column, or one of a type that shardway cannot compare"
	default:
		return true
	}
	remedy := "Use a plain unique key that is not deferrable"
	if t.Placement.Strategy != partition.ParentChild {
		remedy += ", or add " + list(names(record(t.Placement.Key))) + " to it"
	}
	r.refuse(t, false, remedy+".", "key %q of %q cannot be enforced across shards: %s", k.Name, t.Label, cause)
	return false
}
