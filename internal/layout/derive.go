package layout

import (
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// derive sets a sharded table's key from the file and the schema, or says what is missing.
func (r *resolver) derive(t *schema.Table, spec Spec) (err error) {
	p := t.Placement
	if spec.PartitionColumn != "" {
		if p.Column = r.column(t, spec.PartitionColumn); p.Column == nil {
			return lacking{t.Label, spec.PartitionColumn, "partition_column"}
		}
		stripPartitionColumn(t)
		if p.Column.Type.Bits < 16 || p.Column.Generated || p.Column.Sequence != nil {
			return fmt.Errorf("partition column %q of %q cannot hold a partition ID: make it a plain smallint", p.Column.Name, t.Label)
		}
	}
	if p.Key, err = r.named(t, spec.Key, "key"); err != nil {
		return err
	}
	if p.ReplicationKey, err = r.named(t, spec.ReplicationKey, "replication_key"); err != nil {
		return err
	}
	switch p.Strategy {
	case partition.Hash:
		if p.Key == nil {
			p.Key = hashKey(t)
		}
	case partition.RoundRobin:
		if p.Key == nil {
			p.Key = integerKey(t)
		}
		if len(p.Key) != 1 || p.Key[0].Type.Bits == 0 {
			return fmt.Errorf("table %q needs one integer key for round_robin: give it an identity column, or name one as `key` in the file", t.Label)
		}
	case partition.ParentChild:
		// Its rows stay put, so they can do without a parent that a restore has yet to complete.
		if p.Key == nil || p.Parent.Absent {
			p.Key = nil
			return nil
		}
		if err := r.tie(t); err != nil {
			return err
		}
		if _, ok := t.Locator(); !ok && primaryKey(p.Parent) == nil {
			p.Key, p.ParentKey = nil, nil
			return nil
		}
	default:
		if r.isOrphaned(t) && r.foresee(t) {
			break
		}
		if err := r.tie(t); err != nil {
			return err
		}
		r.assumeParentKey(t)
	}
	return checkKey(t)
}

func (r *resolver) named(t *schema.Table, names []string, setting string) (columns []*schema.Column, err error) {
	for _, name := range names {
		switch c := r.column(t, name); c {
		case nil:
			return nil, lacking{t.Label, name, setting}
		case t.Placement.Column:
		default:
			columns = append(columns, c)
		}
	}
	return columns, nil
}

// stripPartitionColumn takes the partition column out of the table's keys, and out of the foreign
// keys that tie it to another partition column.
func stripPartitionColumn(t *schema.Table) {
	column := t.Placement.Column
	for _, k := range t.Keys {
		k.Columns = without(k.Columns, slices.Index(k.Columns, column))
		k.Inexact = k.Inexact || len(k.Columns) == 0
		if c := k.Computed; c != nil && slices.Contains(c.Reads, column) {
			k.Computed = nil
		} else if c != nil {
			c.Parts = without(c.Parts, slices.Index(c.Parts, column))
		}
	}
	for _, fk := range slices.Concat(t.ForeignKeys, t.Referrers) {
		if fk.Child.Placement == nil || fk.Parent.Placement == nil {
			continue
		}
		if at := slices.Index(fk.Columns, fk.Child.Placement.Column); at >= 0 && fk.Refers[at] == fk.Parent.Placement.Column {
			fk.Columns, fk.Refers, fk.Aligned = without(fk.Columns, at), without(fk.Refers, at), true
		}
	}
}

func without(columns []*schema.Column, at int) []*schema.Column {
	if at < 0 {
		return columns
	}
	return slices.Concat(columns[:at], columns[at+1:])
}

func primaryKey(t *schema.Table) []*schema.Column {
	if len(t.Keys) > 0 && t.Keys[0].Primary {
		return t.Keys[0].Columns
	}
	return nil
}

// hashKey returns the replication key among the columns that can be hashed.
func hashKey(t *schema.Table) []*schema.Column {
	if setting := t.Placement.ReplicationKey; len(setting) > 0 {
		return setting
	}
	best := t.BestKey(func(k *schema.Key) bool {
		return !slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return c.Nullable || !keyable(c) })
	})
	if best != nil {
		return best.Columns
	}
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool {
		return c == t.Placement.Column || c.Type.Large || !keyable(c)
	})
}

func keyable(c *schema.Column) bool { return !c.Generated && c.Type.Family != value.Other }

func integerKey(t *schema.Table) []*schema.Column {
	if t.Identity != nil {
		return []*schema.Column{t.Identity}
	}
	return primaryKey(t)
}

// tie finds the columns of a child and of its parent that refer to each other.
func (r *resolver) tie(t *schema.Table) error {
	p := t.Placement
	parent := p.Parent
	if why := parent.Placement.Unresolved; why != "" {
		return fmt.Errorf("table %q is placed with its parent, but %s", t.Label, why)
	}
	fks := slices.DeleteFunc(slices.Clone(t.ForeignKeys), func(fk *schema.ForeignKey) bool { return fk.Parent != parent })
	if p.Key == nil {
		if len(fks) == 0 || slices.ContainsFunc(fks, func(fk *schema.ForeignKey) bool { return !slices.Equal(fk.Columns, fks[0].Columns) }) {
			return fmt.Errorf("table %q needs exactly one foreign key to its parent %q: add it, or name its columns as `key` in the file",
				t.Label, parent.Label)
		}
		p.Key = fks[0].Columns
	}
	for _, fk := range fks {
		if refers, ok := referred(fk, p.Key); ok && len(refers) == len(fk.Refers) {
			p.ParentKey = refers
			return nil
		}
	}
	if p.ParentKey = primaryKey(parent); p.ParentKey == nil {
		p.ParentKey = r.likelyParentKey(t)
	}
	if len(p.ParentKey) != len(p.Key) {
		return fmt.Errorf("the key of %q matches no primary key of its parent %q: add a foreign key, or correct `key` in the file",
			t.Label, parent.Label)
	}
	return nil
}

// referred returns what a foreign key ties each of the given columns to, if it has them all.
func referred(fk *schema.ForeignKey, columns []*schema.Column) (refers []*schema.Column, ok bool) {
	for _, c := range columns {
		at := slices.Index(fk.Columns, c)
		if at < 0 {
			return nil, false
		}
		refers = append(refers, fk.Refers[at])
	}
	return refers, true
}

// checkKey says why a table's key cannot place a row.
func checkKey(t *schema.Table) error {
	p := t.Placement
	if len(p.Key) == 0 {
		return fmt.Errorf("table %q has no column to be placed by: name one as `key` in the file", t.Label)
	}
	for i, c := range p.Key {
		switch {
		case c.Generated:
			return fmt.Errorf("table %q cannot be placed by generated column %q: name another `key` in the file", t.Label, c.Name)
		case c.Type.Family == value.Other:
			return fmt.Errorf("table %q cannot be placed by column %q, since shardway cannot compare %s: name another `key` in the file",
				t.Label, c.Name, c.Type.SQL)
		case p.ParentKey != nil && !value.Alike(c.Type, p.ParentKey[i].Type):
			return fmt.Errorf("column %q of %q does not compare as %q of its parent %q does: give both one type and collation",
				c.Name, t.Label, p.ParentKey[i].Name, p.Parent.Label)
		}
	}
	if _, ok := t.Locator(); !ok {
		return fmt.Errorf("table %q cannot find its parents in %q by %s: make that a unique key, or correct `key` in the file",
			t.Label, p.Parent.Label, list(namesOf(p.ParentKey)))
	}
	return nil
}
