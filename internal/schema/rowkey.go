package schema

import (
	"slices"

	"github.com/shardway/shardway/internal/value"
)

// RowKey is the columns by which a change names its row. They are compared NULL-safely, and leave
// out the partition column.
type RowKey struct {
	Columns []*Column
	// Unique is the unique keys that lie within Columns. Without one, several rows may match.
	Unique []*Key
	// Implicit says that the table has no key, so that all columns but large objects stand in.
	Implicit bool
}

// ReplicationKey returns the columns that identify a row: the replication_key setting, else the
// primary key, else the best unique key, else the implicit key.
func (t *Table) ReplicationKey() RowKey {
	if t.Placement != nil && len(t.Placement.ReplicationKey) > 0 {
		return t.RowKey(t.Placement.ReplicationKey)
	}
	if k := t.BestKey((*Key).Identifies); k != nil {
		return t.RowKey(k.Columns)
	}
	return t.ImplicitKey()
}

// ImplicitKey returns the key of a table that has none.
func (t *Table) ImplicitKey() RowKey {
	return RowKey{Implicit: true, Columns: slices.DeleteFunc(slices.Clone(t.Columns), func(c *Column) bool {
		return t.IsPartitionColumn(c) || c.Generated || c.Type.Large
	})}
}

// RowKey returns the key of the given columns.
func (t *Table) RowKey(columns []*Column) RowKey {
	key := RowKey{Columns: columns}
	for _, k := range t.Keys {
		whole := !k.Inexact || k.Primary && len(k.Columns) > 0
		if whole && !slices.ContainsFunc(k.Columns, func(c *Column) bool { return !slices.Contains(columns, c) }) {
			key.Unique = append(key.Unique, k)
		}
	}
	return key
}

// BestKey returns the primary key, or else the shortest exact key that accept takes, or nil.
func (t *Table) BestKey(accept func(*Key) bool) (best *Key) {
	for _, k := range t.Keys {
		switch {
		case k.Primary && len(k.Columns) > 0:
			return k
		case k.Inexact || !accept(k):
		case best == nil || len(k.Columns) < len(best.Columns):
			best = k
		}
	}
	return best
}

// Identifies reports whether the given values of the key's columns always name one row at most.
func (k *Key) Identifies() bool {
	return !slices.ContainsFunc(k.Columns, func(c *Column) bool { return c.Nullable && !k.NullsEqual || c.Generated })
}

// NamingKey returns columns whose constants tell the rows of t apart at any moment, or nil.
func (t *Table) NamingKey() []*Column {
	vague := func(c *Column) bool { return c.Nullable || c.Generated || c.Type.Family == value.Other }
	for _, k := range t.Keys {
		if !k.Inexact && !k.Deferrable && len(k.Columns) > 0 && !slices.ContainsFunc(k.Columns, vague) {
			return k.Columns
		}
	}
	return nil
}

// IsPartitionColumn reports whether c is the table's partition column.
func (t *Table) IsPartitionColumn(c *Column) bool {
	return t.Placement != nil && t.Placement.Column == c
}

// Holders returns how many of some shards, from the first on, may have rows of t.
func (t *Table) Holders(shards int) int {
	if t.Placement == nil {
		return 1
	}
	return shards
}

// Counts reports whether shardway has a counter for a column's ids. MySQL keeps the AUTO_INCREMENT of a table that is not listed.
func (t *Table) Counts(c *Column) bool {
	return c.Sequence != nil && (c.Sequence.SQL != "" || t.Placement != nil)
}
