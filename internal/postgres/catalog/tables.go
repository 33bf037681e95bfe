package catalog

import (
	"encoding/json"
	"strings"

	"github.com/shardway/shardway/internal/postgres/keys"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// builder makes a catalog from the rows of the queries. Its maps are by OID. It passes over rows
// about tables that it does not know: the system's, and those made since it read the tables.
type builder struct {
	catalog    *schema.Catalog
	types      map[int64]userType
	tables     map[int64]*schema.Table
	columns    map[attribute]*schema.Column
	identities map[attribute]*schema.Sequence
	serials    map[string]*schema.Sequence // by the default that draws from them
	computed   map[int64]computedIndex
}

// attribute is a table's OID and a column's number.
type attribute struct {
	table  int64
	number string
}

// userType is a domain or an enum.
type userType struct {
	name       string
	base       int64 // 0 for an enum
	baseName   string
	modifier   int32
	notNull    bool
	defaultSQL string
	labels     []string
	checks     string
}

func newBuilder() *builder {
	return &builder{
		catalog: &schema.Catalog{
			Tables:    map[schema.Name]*schema.Table{},
			Sequences: map[schema.Name]*schema.Sequence{},
			Functions: map[string]schema.Function{},
		},
		types:      map[int64]userType{},
		tables:     map[int64]*schema.Table{},
		columns:    map[attribute]*schema.Column{},
		identities: map[attribute]*schema.Sequence{},
		serials:    map[string]*schema.Sequence{},
		computed:   map[int64]computedIndex{},
	}
}

func qualified(n schema.Name) string {
	return syntax.QuoteName(n.Schema) + "." + syntax.QuoteName(n.Name)
}

func (b *builder) addType(row shard.Record) {
	t := userType{
		base: row.Int(1), name: row.Text(2), modifier: int32(row.Int(3)), notNull: row.Bool(4),
		defaultSQL: row.Text(5), checks: row.Text(7), baseName: row.Text(8),
	}
	if t.base == 0 {
		t.baseName = "enum"
		_ = json.Unmarshal(row[6], &t.labels) // NULL for an enum without labels
	}
	b.types[row.Int(0)] = t
}

func (b *builder) addSequence(row shard.Record) {
	name := schema.Name{Schema: row.Text(1), Name: row.Text(2)}
	s := &schema.Sequence{Name: name, SQL: qualified(name), ID: row.Int(0), Increment: row.Int(3), Max: min(row.Int(4), schema.MaxID)}
	b.catalog.Sequences[name] = s
	b.serials["nextval('"+strings.ReplaceAll(row.Text(5), "'", "''")+"'::regclass)"] = s
	b.identities[attribute{row.Int(6), row.Text(7)}] = s
}

func (b *builder) addTable(row shard.Record) {
	name, kind := schema.Name{Schema: row.Text(1), Name: row.Text(2)}, row.Text(3)
	t := &schema.Table{
		Name: name, ID: row.Int(0), Label: name.Name, SQL: qualified(name),
		View: kind == "v" || kind == "m", NonTransactional: kind == "f", RowSecurity: row.Bool(4), Deferred: row.Bool(5), Checked: row.Bool(6),
	}
	if name.Schema != "public" {
		t.Label = name.Schema + "." + name.Name
	}
	b.tables[row.Int(0)], b.catalog.Tables[name] = t, t
}

func (b *builder) addColumn(row shard.Record) {
	at, name := attribute{row.Int(0), row.Text(1)}, row.Text(2)
	t := b.tables[at.table]
	if t == nil {
		return
	}
	c := &schema.Column{
		Name: name, Folded: name, SQL: syntax.QuoteName(name), Index: len(t.Columns), Number: int(row.Int(1)),
		Nullable: !row.Bool(8), Always: row.Text(9) == "a", Generated: row.Bool(10), Default: row.Text(11),
	}
	if c.Default == "" && !c.Generated && !t.View {
		c.Default = b.types[row.Int(3)].defaultSQL
	}
	for u, ok := b.types[row.Int(3)]; ok; u, ok = b.types[u.base] {
		c.Nullable = c.Nullable && !u.notNull
		if u.checks != "" && !t.View {
			t.Code = append(t.Code, schema.Code{Kind: schema.CheckCode, Name: u.name, Text: u.checks})
		}
	}
	c.Type = b.typeOf(row.Int(3), row.Text(4), row.Text(5), int32(row.Int(6)), row.Bool(7))
	if s := b.identities[at]; s != nil {
		s.Generate(c)
	} else if s := b.serials[c.Default]; s != nil {
		s.Generate(c)
		c.Varies = true
	}
	t.Columns, b.columns[at] = append(t.Columns, c), c
}

// typeOf describes a type by the base of any domain.
func (b *builder) typeOf(oid int64, sql, name string, modifier int32, deterministic bool) *value.Type {
	var labels []string
	for u, ok := b.types[oid]; ok; u, ok = b.types[u.base] {
		name, modifier, labels = u.baseName, max(modifier, u.modifier), u.labels
	}
	return keys.NewType(sql, name, modifier, deterministic, labels)
}

func (b *builder) addParent(row shard.Record) {
	if child, parent := b.tables[row.Int(0)], b.tables[row.Int(1)]; child != nil && parent != nil {
		child.Inherits = append(child.Inherits, parent)
	}
}

// pick returns the columns of a list of numbers, and whether all of them are known.
func (b *builder) pick(table int64, numbers string) (columns []*schema.Column, all bool) {
	all = true
	for number := range strings.FieldsSeq(numbers) {
		if c := b.columns[attribute{table, number}]; c != nil {
			columns = append(columns, c)
		} else {
			all = false
		}
	}
	return columns, all
}

func (b *builder) addKey(row shard.Record) {
	t := b.tables[row.Int(0)]
	if t == nil {
		return
	}
	columns, all := b.pick(row.Int(0), row.Text(2))
	k := &schema.Key{
		Name: row.Text(1), Columns: columns, Primary: row.Bool(3), Deferrable: row.Bool(4),
		NullsEqual: row.Bool(5), Inexact: row.Bool(6) || !all,
	}
	t.Keys = append(t.Keys, k)
	b.compute(t, k, row.Int(8))
	if !row.Bool(7) {
		liftKey(t, k)
	}
}

// liftKey gives the ancestors of a partition a key that it alone has, as a key with a predicate.
func liftKey(partition *schema.Table, k *schema.Key) {
	for _, parent := range partition.Inherits {
		lifted := &schema.Key{Name: k.Name, Deferrable: k.Deferrable, NullsEqual: k.NullsEqual, Inexact: true}
		for _, c := range k.Columns {
			if same := parent.Column(c.Folded); same != nil {
				lifted.Columns = append(lifted.Columns, same)
			}
		}
		parent.Keys = append(parent.Keys, lifted)
		liftKey(parent, lifted)
	}
}

var actions = map[string]string{"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

func (b *builder) addForeignKey(row shard.Record) {
	columns, hasColumns := b.pick(row.Int(0), row.Text(3))
	refers, hasRefers := b.pick(row.Int(1), row.Text(4))
	if !hasColumns || !hasRefers {
		return
	}
	child := b.tables[row.Int(0)]
	resets, _ := b.pick(row.Int(0), row.Text(11))
	child.ForeignKeys = append(child.ForeignKeys, &schema.ForeignKey{
		Name: row.Text(2), Child: child, Parent: b.tables[row.Int(1)], Columns: columns, Refers: refers,
		OnDelete: actions[row.Text(5)], OnUpdate: actions[row.Text(6)], Deferrable: row.Bool(7), Deferred: row.Bool(8),
		MatchFull: row.Bool(9), NotValid: row.Bool(10), Resets: resets, ChildOff: row.Bool(12),
	})
}
