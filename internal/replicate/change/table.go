package change

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
)

// Table is the definition of one of the source's tables, as far as following it depends on that. A
// partitioned table is one table.
type Table struct {
	Name    schema.Name `json:"name"`
	Columns []Column    `json:"columns"`
	// Keys describes each unique key, the primary one first.
	Keys []string `json:"keys,omitempty"`
	// Cascades is its foreign keys whose actions the log leaves out.
	Cascades []Cascade `json:"cascades,omitempty"`
	// Rest changes with its other indexes, its checks and its defaults.
	Rest string `json:"rest,omitempty"`
	// Parts changes when the table is created anew, or gains or loses a partition.
	Parts string `json:"parts,omitempty"`
	// Storage changes when its rows are rewritten.
	Storage string `json:"storage,omitempty"`
	// Unlogged says that its changes do not reach the log.
	Unlogged bool `json:"unlogged,omitempty"`
}

// Find returns one of some tables, or nil.
func Find(tables []Table, name schema.Name) *Table {
	if at := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name }); at >= 0 {
		return &tables[at]
	}
	return nil
}

// Column is a column of a Table.
type Column struct {
	Name string `json:"name"`
	// Type is equal for equal types.
	Type string `json:"type"`
	// ID, where the source has one, stays through a rename and is not used again.
	ID int `json:"id,omitempty"`
	// Stamp, where the source has one, changes with the column's definition.
	Stamp     string `json:"stamp,omitempty"`
	Generated bool   `json:"generated,omitempty"`
	// Labels is those of an enum that is no part of Type, by their ids.
	Labels map[string]string `json:"labels,omitempty"`
	// Attributes changes with those of a composite type.
	Attributes string `json:"attributes,omitempty"`
}

// Cascade is a foreign key with an action.
type Cascade struct {
	Parent  schema.Name `json:"parent"`
	Columns []string    `json:"columns"`
	Refers  []string    `json:"refers"`
	// OnDelete and OnUpdate are CASCADE, SET NULL or empty.
	OnDelete string `json:"on_delete,omitempty"`
	OnUpdate string `json:"on_update,omitempty"`
}
