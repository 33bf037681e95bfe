package layout

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// KeptKey is a foreign key that shardway enforces, and that the shards do not have.
type KeptKey struct {
	Name   string      `json:"name"`
	Child  schema.Name `json:"child"`
	Parent schema.Name `json:"parent"`
	// A column that was dropped has an empty name.
	Columns []string `json:"columns"`
	Refers  []string `json:"refers"`
	Resets  []string `json:"resets,omitempty"`

	OnDelete   string `json:"on_delete"`
	OnUpdate   string `json:"on_update"`
	Deferrable bool   `json:"deferrable,omitempty"`
	Deferred   bool   `json:"deferred,omitempty"`
	MatchFull  bool   `json:"match_full,omitempty"`
	NotValid   bool   `json:"not_valid,omitempty"`
	ChildOff   bool   `json:"child_off,omitempty"`
	ParentOff  bool   `json:"parent_off,omitempty"`
	// Unique says that it refers to a unique key, which must then stay.
	Unique bool `json:"unique,omitempty"`
}

// Loss is what a kept key needs and no longer has.
type Loss uint8

// The losses.
const (
	ParentTable Loss = iota + 1
	ParentColumn
	ParentKey
	ChildColumn
)

// Broken is a kept key that has lost something. It stays stored, and one that has lost its parent
// table admits no more children.
type Broken struct {
	Key  *KeptKey
	Loss Loss
}

// KeptKey returns the kept key of a table that has the given name, or nil.
func (l *Layout) KeptKey(child schema.Name, name string) *KeptKey {
	for _, k := range l.Kept {
		if k.Child == child && l.sameName(k.Name, name) {
			return k
		}
	}
	return nil
}

// DropKey forgets a kept key.
func (l *Layout) DropKey(k *KeptKey) {
	l.Kept = slices.DeleteFunc(l.Kept, func(other *KeptKey) bool { return other == k })
}

func (l *Layout) renameKept(from, to schema.Name) {
	for _, k := range l.Kept {
		if k.Parent == from {
			k.Parent = to
		}
		if k.Child != from {
			continue
		}
		k.Child = to
		if number, ok := strings.CutPrefix(k.Name, from.Name+"_ibfk_"); ok && l.Schema == "" {
			k.Name = to.Name + "_ibfk_" + number
		}
	}
}

// AlterKept follows the columns of a table that one statement renames or drops.
func (l *Layout) AlterKept(table schema.Name, changes []query.ColumnChange) {
	follow := func(names []string) {
		for i := range names {
			if l.follow(&names[i], changes) {
				names[i] = ""
			}
		}
	}
	for _, k := range l.Kept {
		if k.Child == table {
			follow(k.Columns)
			follow(k.Resets)
		}
		if k.Parent == table {
			follow(k.Refers)
		}
	}
}

// SwitchKept turns a table's ends of its kept keys off, or on again.
func (l *Layout) SwitchKept(table schema.Name, off bool) {
	for _, k := range l.Kept {
		if k.Child == table {
			k.ChildOff = off
		}
		if k.Parent == table {
			k.ParentOff = off
		}
	}
}

// restoreKept lists the stored keys among the tables' own for now, since placements follow from them.
func (r *resolver) restoreKept() {
	r.restored = map[*schema.ForeignKey]*KeptKey{}
	for _, k := range slices.Clone(r.Kept) {
		child := r.catalog.Tables[k.Child]
		if child == nil || child.View {
			if !r.Drops {
				r.refuse(&schema.Table{Name: k.Child, Label: r.Label(k.Child)}, false, "Use DROP TABLE, or move it with ALTER TABLE.",
					"table %q would vanish, and with it foreign key %q", r.Label(k.Child), k.Name)
			}
			r.DropKey(k)
			continue
		}
		if slices.ContainsFunc(child.ForeignKeys, func(fk *schema.ForeignKey) bool { return r.sameName(fk.Name, k.Name) }) {
			continue // the shards have it too
		}
		fk, loss := r.bindKept(k, child)
		switch {
		case loss == 0:
			r.restored[fk] = k
			child.ForeignKeys, fk.Parent.Referrers = append(child.ForeignKeys, fk), append(fk.Parent.Referrers, fk)
		case r.Cascade || loss == ChildColumn && r.Schema != "":
			r.DropKey(k)
		default:
			if r.Broken = append(r.Broken, Broken{k, loss}); loss != ChildColumn {
				fk.Parent = &schema.Table{Name: k.Parent, Label: r.Label(k.Parent), Absent: true}
				fk.Refers = standIns(k.Refers)
				child.KeptKeys = append(child.KeptKeys, fk)
			}
		}
	}
}

func standIns(names []string) (columns []*schema.Column) {
	for _, name := range names {
		columns = append(columns, &schema.Column{Name: name})
	}
	return columns
}

func (r *resolver) bindKept(k *KeptKey, child *schema.Table) (*schema.ForeignKey, Loss) {
	find := func(t *schema.Table, names []string) (columns []*schema.Column) {
		for _, name := range names {
			columns = append(columns, r.column(t, name))
		}
		return columns
	}
	fk := &schema.ForeignKey{
		Name: k.Name, Child: child, Parent: r.catalog.Tables[k.Parent], Columns: find(child, k.Columns), Resets: find(child, k.Resets),
		OnDelete: k.OnDelete, OnUpdate: k.OnUpdate, Deferrable: k.Deferrable, Deferred: k.Deferred, MatchFull: k.MatchFull, NotValid: k.NotValid,
		ChildOff: k.ChildOff, ParentOff: k.ParentOff,
	}
	switch {
	case slices.Contains(fk.Columns, nil):
		return fk, ChildColumn
	case fk.Parent == nil || fk.Parent.View:
		return fk, ParentTable
	}
	if fk.Refers = find(fk.Parent, k.Refers); slices.Contains(fk.Refers, nil) {
		return fk, ParentColumn
	}
	return fk, 0
}

// separateKept takes the keys that shardway enforces out of the tables' own, once those are placed.
func (r *resolver) separateKept() {
	var kept []*schema.ForeignKey
	for _, t := range r.catalog.Sorted() {
		for _, fk := range slices.Clone(t.ForeignKeys) {
			if r.takesOver(fk) {
				isIt := func(other *schema.ForeignKey) bool { return other == fk }
				t.ForeignKeys, fk.Parent.Referrers = slices.DeleteFunc(t.ForeignKeys, isIt), slices.DeleteFunc(fk.Parent.Referrers, isIt)
				kept = append(kept, fk)
			}
		}
	}
	// PostgreSQL applies keys in the order in which they were made, InnoDB in that of their names.
	for _, k := range r.Kept {
		at := slices.IndexFunc(kept, func(fk *schema.ForeignKey) bool { return fk.Child.Name == k.Child && r.sameName(fk.Name, k.Name) })
		if at >= 0 {
			fk := kept[at]
			fk.Child.KeptKeys, fk.Parent.KeptReferrers = append(fk.Child.KeptKeys, fk), append(fk.Parent.KeptReferrers, fk)
		}
	}
	for _, fk := range kept {
		if r.Schema == "" {
			slices.SortFunc(fk.Parent.KeptReferrers, func(a, b *schema.ForeignKey) int { return strings.Compare(a.Name, b.Name) })
		}
	}
}

// takesOver reports whether a key is shardway's to enforce, and stores it if it is new.
func (r *resolver) takesOver(fk *schema.ForeignKey) bool {
	stored, native := r.KeptKey(fk.Child.Name, fk.Name), r.restored[fk] == nil
	if scope := ScopeOf(fk); stored == nil && scope != Crossing && scope != Moving {
		return false
	}
	if err := r.judge(fk); err != nil {
		r.Problems = append(r.Problems, Problem{Table: fk.Child, Err: err})
		if fk.Parent.Unsafe == "" && !native {
			fk.Parent.Unsafe = err.Error()
		}
		return !native
	}
	switch {
	case native && r.HasRows == nil:
		r.Problems = append(r.Problems, Problem{Table: fk.Child, Err: sqlerr.Refuse("Restart shardway or reload its file.",
			"foreign key %q of %q crosses shards, and was not added through shardway", fk.Name, fk.Child.Label)})
		return false
	case native:
		r.DropKey(stored)
		r.Kept, r.Lifted = append(r.Kept, recordKey(fk)), append(r.Lifted, fk)
	case stored.Unique && !refersToKey(fk) && r.Cascade:
		r.DropKey(stored)
	case stored.Unique && !refersToKey(fk):
		r.Broken = append(r.Broken, Broken{stored, ParentKey})
	}
	return true
}

func refersToKey(fk *schema.ForeignKey) bool {
	return slices.ContainsFunc(fk.Parent.Keys, func(k *schema.Key) bool {
		return len(k.Columns) == len(fk.Refers) && !slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return !slices.Contains(fk.Refers, c) })
	})
}

func recordKey(fk *schema.ForeignKey) *KeptKey {
	return &KeptKey{
		Name: fk.Name, Child: fk.Child.Name, Parent: fk.Parent.Name,
		Columns: namesOf(fk.Columns), Refers: namesOf(fk.Refers), Resets: namesOf(fk.Resets),
		OnDelete: fk.OnDelete, OnUpdate: fk.OnUpdate, Deferrable: fk.Deferrable, Deferred: fk.Deferred,
		MatchFull: fk.MatchFull, NotValid: fk.NotValid, Unique: refersToKey(fk),
	}
}
