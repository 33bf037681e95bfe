// Package layout is the stored placement: which shard has each partition, and by which columns
// each listed table's rows are placed. It compares that with the configuration file, and gives
// the tables of a catalog their placements.
//
// It is pure: what it must know about rows, it asks its caller. A Layout that goroutines share
// must not be changed; change a Clone.
package layout

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Layout is the placement of one cluster. Its JSON form is a stored format.
type Layout struct {
	// Schema is where a table is whose label names none: "public", or empty without schemas.
	Schema     string          `json:"schema"`
	Shards     []string        `json:"shards"`
	Partitions partition.Range `json:"partitions"`
	Owners     []int           `json:"owners"`
	// Tables is the listed tables, by label.
	Tables map[string]*Table `json:"tables"`
	// Kept is the foreign keys that shardway enforces, the oldest first.
	Kept []*KeptKey `json:"kept,omitempty"`
	// Issued is the last number that a directory key or a counter got.
	Issued int32 `json:"issued"`
}

// Table is the placement of one listed table.
type Table struct {
	Name schema.Name `json:"name"`
	// Listed is what the file says of this name. It is nil for a name that only RENAME gave.
	Listed *Spec `json:"listed,omitempty"`
	// Spec is what holds: Listed, but for the tables and columns that were renamed since.
	Spec   Spec `json:"spec"`
	Exists bool `json:"exists,omitempty"`
	// Edited is set from Adopt until Resolve, if the file says something new of the key.
	Edited bool `json:"edited,omitempty"`
	// Rule is nil while the table is absent or its key is unresolved.
	Rule      *Rule          `json:"rule,omitempty"`
	Directory []DirectoryKey `json:"directory,omitempty"`
	// Counter numbers the counter that stands in for AUTO_INCREMENT.
	Counter int32 `json:"counter,omitempty"`
}

// Spec is a table's entry in the file.
type Spec struct {
	Strategy        partition.Strategy `json:"strategy"`
	Range           partition.Range    `json:"range"`
	Parent          string             `json:"parent,omitempty"`
	Key             []string           `json:"key,omitempty"`
	PartitionColumn string             `json:"partition_column,omitempty"`
	ReplicationKey  []string           `json:"replication_key,omitempty"`
}

// Rule is a resolved key.
type Rule struct {
	Key       []Column `json:"key,omitempty"`
	ParentKey []Column `json:"parent_key,omitempty"`
	// Partition holds the partition column, if there is one.
	Partition []Column `json:"partition,omitempty"`
	// Locator is the positions in Key of the columns that give the partition.
	Locator []int `json:"locator,omitempty"`
	// Lookup is the directory key under which they are looked up, or 0.
	Lookup int32 `json:"lookup,omitempty"`
}

// DirectoryKey is a unique key that has directory entries.
type DirectoryKey struct {
	Number     int32    `json:"number"`
	Name       string   `json:"name"`
	Columns    []Column `json:"columns"`
	NullsEqual bool     `json:"nulls_equal,omitempty"`
	// Inputs and Formula take the place of Columns for a computed key.
	Inputs  []Column `json:"inputs,omitempty"`
	Formula string   `json:"formula,omitempty"`
}

// Column is a key column, with the type that its keys were made for.
type Column struct {
	Name string     `json:"name"`
	Type value.Type `json:"type"`
	// Lost is set while a statement drops the column or gives it other values.
	Lost bool `json:"lost,omitempty"`
}

// Decode is the reverse of Encode.
func Decode(data []byte) (*Layout, error) {
	l := new(Layout)
	return l, json.Unmarshal(data, l)
}

// Encode returns the stored form, which is equal for equal layouts.
func (l *Layout) Encode() []byte {
	data, _ := json.Marshal(l) // it holds only plain values
	return data
}

// Clone returns a copy that shares nothing.
func (l *Layout) Clone() *Layout {
	clone, _ := Decode(l.Encode())
	return clone
}

// NameOf returns the table that a label of the file stands for.
func (l *Layout) NameOf(label string) schema.Name {
	if qualifier, name, ok := strings.Cut(label, "."); ok && l.Schema != "" {
		return schema.Name{Schema: qualifier, Name: name}
	}
	return schema.Name{Schema: l.Schema, Name: label}
}

// Label is the reverse of NameOf.
func (l *Layout) Label(name schema.Name) string {
	if name.Schema == l.Schema && (l.Schema == "" || !strings.Contains(name.Name, ".")) {
		return name.Name
	}
	return name.Schema + "." + name.Name
}

// Table returns the placement of a table, or nil if it is not listed.
func (l *Layout) Table(name schema.Name) *Table { return l.Tables[l.Label(name)] }

// Retired returns the numbers of the directory keys and of the counters that next no longer has.
func (l *Layout) Retired(next *Layout) (keys, counters []int32) {
	kept := map[int32]bool{0: true}
	for _, t := range next.Tables {
		kept[t.Counter] = true
		for _, k := range t.Directory {
			kept[k.Number] = true
		}
	}
	for _, t := range l.Tables {
		if !kept[t.Counter] {
			counters = append(counters, t.Counter)
		}
		for _, k := range t.Directory {
			if !kept[k.Number] {
				keys = append(keys, k.Number)
			}
		}
	}
	return keys, counters
}

func (l *Layout) labels() []string { return slices.Sorted(maps.Keys(l.Tables)) }

func (l *Layout) issue() int32 {
	l.Issued++
	return l.Issued
}

// vacate leaves of a name only what the file says of it.
func (l *Layout) vacate(label string) {
	if t := l.Tables[label]; t.Listed != nil {
		l.Tables[label] = &Table{Name: t.Name, Listed: t.Listed, Spec: t.Listed.clone()}
	} else {
		delete(l.Tables, label)
	}
}

// sameName compares column names as the server does.
func (l *Layout) sameName(a, b string) bool {
	return a == b || l.Schema == "" && strings.EqualFold(a, b)
}

func (s *Spec) clone() Spec {
	c := *s
	c.Key, c.ReplicationKey = slices.Clone(s.Key), slices.Clone(s.ReplicationKey)
	return c
}

// record returns columns in their stored form, which leaves out the collations' weights.
func record(columns []*schema.Column) (stored []Column) {
	for _, c := range columns {
		t := *c.Type
		if t.Collation != nil {
			t.Collation = &value.Collation{Name: t.Collation.Name, Spaces: t.Collation.Spaces}
		}
		stored = append(stored, Column{Name: c.Name, Type: t})
	}
	return stored
}

func names(columns []Column) (all []string) {
	for _, c := range columns {
		all = append(all, c.Name)
	}
	return all
}

func namesOf(columns []*schema.Column) (all []string) {
	for _, c := range columns {
		all = append(all, c.Name)
	}
	return all
}

// Changed returns the labels of the tables whose placement or kept keys differ in next.
func (l *Layout) Changed(next *Layout) (labels []string) {
	all := maps.Clone(l.Tables)
	maps.Copy(all, next.Tables)
	for _, label := range slices.Sorted(maps.Keys(all)) {
		before, _ := json.Marshal(l.Tables[label])
		after, _ := json.Marshal(next.Tables[label])
		if string(before) != string(after) {
			labels = append(labels, label)
		}
	}
	for _, k := range slices.Concat(l.Kept, next.Kept) {
		if !reflect.DeepEqual(l.KeptKey(k.Child, k.Name), next.KeptKey(k.Child, k.Name)) {
			labels = append(labels, l.Label(k.Child), l.Label(k.Parent))
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
