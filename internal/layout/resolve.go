package layout

import (
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/partition"
)

// Options says under which circumstances a catalog is resolved.
type Options struct {
	Syntax query.Syntax
	// HasRows reports whether a table has a row on any shard. It is asked only where the answer
	// matters. If it is nil, the layout is followed as it is: no key or number is new.
	HasRows func(*schema.Table) (bool, error)
	// Drops says that listed tables may be gone.
	Drops bool
	// Cascade says that a kept key goes with what it refers to.
	Cascade bool
	// Lenient says that the server cuts a number down to fit a narrower column.
	Lenient bool
}

// Problem is a reason to refuse a schema change. Where it is too late for that, the table is unsafe.
type Problem struct {
	Table *schema.Table
	Err   *sqlerr.Error
	// Fatal says that rows could no longer be found, which also stops a start.
	Fatal bool
}

// Outcome is what Resolve found, and what its caller must do before the catalog is used.
type Outcome struct {
	Problems []Problem
	// Lacking is the tables that lack a column which the file names.
	Lacking []Problem
	// Fill is the new directory keys of the tables that have rows, parents first.
	Fill []Fill
	// Reclaim is the tables with rows that now find their parents under another directory key.
	Reclaim []Reclaim
	// Lifted is the kept keys that the shards still have, and must drop.
	Lifted []*schema.ForeignKey
	Broken []Broken
}

// Fill is directory keys that have no entries yet.
type Fill struct {
	Table *schema.Table
	Keys  []*schema.Key
}

// Reclaim is a table whose rows need claims to their parents' entries.
type Reclaim struct {
	Table *schema.Table
	// Former is what has given their partitions so far, unless that was a directory key too.
	Former *schema.Locator
}

type resolver struct {
	*Layout
	Options
	Outcome
	catalog  *schema.Catalog
	rows     map[*schema.Table]bool
	restored map[*schema.ForeignKey]*KeptKey
	spare    map[*schema.Table][]DirectoryKey // of keys that the tables no longer have
	left     map[int32]*schema.Key            // stand-ins for the keys of tables that are gone
	err      error                            // the first of HasRows
}

// Resolve gives the tables of a catalog that was just read their placements, and brings the
// layout up to date with it. It changes both.
func (l *Layout) Resolve(c *schema.Catalog, o Options) (*Outcome, error) {
	r := &resolver{Layout: l, Options: o, catalog: c, rows: map[*schema.Table]bool{}}
	r.spare, r.left = map[*schema.Table][]DirectoryKey{}, map[int32]*schema.Key{}
	c.Shards, c.Partitions, c.Owners = l.Shards, l.Partitions, l.Owners
	for _, label := range l.labels() {
		r.notePresence(label)
	}
	r.restoreKept()
	for _, label := range l.labels() {
		r.place(label)
	}
	r.separateKept()
	for _, p := range r.Problems {
		if p.Table.Unsafe == "" || p.Fatal {
			p.Table.Unsafe, p.Table.UnsafeReads = p.Err.Error(), p.Fatal
		}
	}
	return &r.Outcome, r.err
}

// notePresence deals with a table that came or went.
func (r *resolver) notePresence(label string) {
	entry := r.Tables[label]
	t := r.catalog.Tables[entry.Name]
	switch {
	case t == nil:
		if entry.Exists && !r.Drops {
			r.refuse(&schema.Table{Name: entry.Name, Label: label}, true, "Use DROP TABLE, or move it with ALTER TABLE.",
				"listed table %q would vanish", label)
		}
		followed := r.followed(entry.Directory)
		if r.vacate(label); r.Tables[label] != nil {
			r.Tables[label].Directory = followed
		}
	case t.View:
		r.refuse(t, true, "Give it another name, or take it out of the file.", "%q is listed as a table, but is a view", label)
	case !entry.Exists && r.HasRows == nil:
		r.refuse(t, true, "Restart shardway or reload its file.", "listed table %q was not created through shardway", label)
	case !entry.Exists && r.hasRows(t):
		r.refuse(t, true, "Empty or drop it first, and load its rows through shardway.",
			"table %q already has rows, which shardway did not place", label)
	default:
		entry.Exists = true
	}
}

// place gives a table its placement, after its parent. It returns nil if it is not listed.
func (r *resolver) place(label string) *schema.Table {
	entry := r.Tables[label]
	if entry == nil {
		return nil
	}
	t := r.catalog.Tables[entry.Name]
	if t == nil {
		t = r.Absent(entry.Name, r.Syntax)
		t.Placement, r.catalog.Tables[entry.Name] = nil, t
	}
	if t.Placement != nil {
		return t
	}
	p := &schema.Placement{Strategy: entry.Spec.Strategy, Range: entry.Spec.Range}
	t.Placement = p
	if entry.Spec.Parent != "" {
		if p.Parent = r.place(entry.Spec.Parent); p.Parent == nil {
			p.Parent = r.Absent(r.NameOf(entry.Spec.Parent), r.Syntax)
		}
	}
	if p.Strategy == partition.KeyAffinity {
		p.Parent.Placement.Children = append(p.Parent.Placement.Children, t)
	}
	if !entry.Exists || t.View {
		p.Unresolved = notCreated(t)
		return t
	}
	if t.NonTransactional {
		r.refuse(t, false, "Make it an ordinary table of a transactional engine.", "listed table %q is not transactional", label)
	}
	r.number(t, entry)
	if t.Sharded() && r.resolveKey(t, entry) {
		r.resolveDirectory(t, entry)
	}
	if t.Replicated() {
		var err error
		if p.ReplicationKey, err = r.named(t, entry.Spec.ReplicationKey, "replication_key"); err != nil {
			r.Lacking = append(r.Lacking, Problem{Table: t, Err: sqlerr.New(sqlerr.Unsupported, "%v", err)})
		}
	}
	entry.Edited = false
	return t
}

func notCreated(t *schema.Table) string {
	return fmt.Sprintf("table %q does not exist yet: create it", t.Label)
}

// Absent returns a listed table that the database lacks.
func (l *Layout) Absent(name schema.Name, syntax query.Syntax) *schema.Table {
	t := &schema.Table{Name: name, Label: l.Label(name), SQL: syntax.QuoteName(name.Name), Absent: true}
	if name.Schema != "" {
		t.SQL = syntax.QuoteName(name.Schema) + "." + t.SQL
	}
	t.Placement = &schema.Placement{Strategy: partition.Hash, Range: l.Partitions, Unresolved: notCreated(t)}
	return t
}

// number gives AUTO_INCREMENT its counter.
func (r *resolver) number(t *schema.Table, entry *Table) {
	counted := false
	for _, c := range t.Columns {
		if c.Sequence == nil || c.Sequence.SQL != "" {
			continue
		}
		if entry.Counter == 0 && r.HasRows != nil {
			entry.Counter = r.issue()
		}
		c.Sequence.ID, counted = -int64(entry.Counter), true // apart from the ids of real sequences
	}
	if !counted {
		entry.Counter = 0
	}
}

func (r *resolver) refuse(t *schema.Table, fatal bool, remedy, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{t, sqlerr.Refuse(remedy, format, args...), fatal})
}

func (r *resolver) hasRows(t *schema.Table) bool {
	if t == nil || t.Absent || t.View || r.err != nil {
		return false
	}
	if r.HasRows == nil {
		return true
	}
	has, known := r.rows[t]
	if !known {
		has, r.err = r.HasRows(t)
		r.rows[t] = has
	}
	return has
}

// inUse reports whether any row was placed by a table's rule: its own, or a descendant's.
func (r *resolver) inUse(label string) bool {
	entry := r.Tables[label]
	if entry.Rule == nil {
		return false
	}
	return r.hasRows(r.catalog.Tables[entry.Name]) || slices.ContainsFunc(r.labels(), func(other string) bool {
		child := r.Tables[other].Spec
		return child.Parent == label && child.Strategy == partition.KeyAffinity && r.inUse(other)
	})
}

// Descendants returns the tables that are placed by key affinity to t, at any depth.
func Descendants(t *schema.Table) (all []*schema.Table) {
	for _, child := range t.Placement.Children {
		all = append(append(all, child), Descendants(child)...)
	}
	return all
}

// Followers returns the tables whose rows are found under a directory key of their ancestor t.
func Followers(t *schema.Table, k *schema.Key) []*schema.Table {
	return slices.DeleteFunc(Descendants(t), func(child *schema.Table) bool {
		l, ok := child.Locator()
		return !ok || l.Key != k
	})
}
