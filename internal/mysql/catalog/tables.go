package catalog

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// ownPrefix starts the names of shardway's own objects.
const ownPrefix = "_shardway_"

// TrialTable is the one table of shardway's own that is read: the copy on which a change is tried.
const TrialTable = ownPrefix + "trial"

// builder makes a catalog from the rows of the queries. It passes over rows about tables that it
// does not know: shardway's, and those made since it read the tables.
type builder struct {
	reader *Reader
	conn   shard.Conn
	syntax query.Syntax
	err    error // the first

	catalog       *schema.Catalog
	transactional map[string]bool // by engine
	counters      map[*schema.Table]int64
	parts         map[*schema.Key][]keyPart
	formulas      map[*schema.Column]string // of generated columns
	awaited       map[keyName]schema.Name   // the parents that do not exist
	parameters    map[string][]string       // by routine
}

func newBuilder(r *Reader, c shard.Conn, syntax query.Syntax) *builder {
	return &builder{
		reader: r, conn: c, syntax: syntax,
		catalog: &schema.Catalog{
			Tables:    map[schema.Name]*schema.Table{},
			Sequences: map[schema.Name]*schema.Sequence{},
			Functions: builtins(),
		},
		transactional: map[string]bool{},
		counters:      map[*schema.Table]int64{},
		parts:         map[*schema.Key][]keyPart{},
		formulas:      map[*schema.Column]string{},
		awaited:       map[keyName]schema.Name{},
		parameters:    map[string][]string{},
	}
}

func (b *builder) name(table string) schema.Name {
	if b.syntax.FoldTables {
		table = strings.ToLower(table)
	}
	return schema.Name{Name: table}
}

// table returns the table that a row's first value names, or nil.
func (b *builder) table(row shard.Record) *schema.Table { return b.catalog.Tables[b.name(row.Text(0))] }

func (b *builder) addEngine(row shard.Record) {
	b.transactional[row.Text(0)] = row.Text(1) == "YES" && row.Text(2) == "YES"
}

func (b *builder) addTable(row shard.Record) {
	name, kind := row.Text(0), row.Text(1)
	if strings.HasPrefix(name, ownPrefix) && name != TrialTable || strings.HasPrefix(kind, "TEMPORARY") {
		return
	}
	t := &schema.Table{Name: b.name(name), Label: name, SQL: b.syntax.QuoteName(name), View: kind == "VIEW"}
	t.NonTransactional = !t.View && !b.transactional[row.Text(2)]
	b.catalog.Tables[t.Name], b.counters[t] = t, row.Int(3)
}

func (b *builder) addColumn(row shard.Record) {
	t := b.table(row)
	if t == nil || b.err != nil {
		return
	}
	var collation *value.Collation
	if collation, b.err = b.collation(row.Text(4), row.Text(5)); b.err != nil {
		return
	}
	name, extra := row.Text(1), strings.ToLower(row.Text(8))
	c := &schema.Column{
		Name: name, Folded: strings.ToLower(name), SQL: b.syntax.QuoteName(name), Index: len(t.Columns),
		Type:      keys.NewType(row.Text(2), row.Text(3), row.Text(4), collation),
		Nullable:  row.Text(6) == "YES",
		OnUpdate:  strings.Contains(extra, "on update"),
		Generated: strings.Contains(extra, " generated"), // VIRTUAL or STORED, not DEFAULT_GENERATED
		Invisible: strings.Contains(extra, "invisible"),
	}
	c.Varies = c.OnUpdate
	t.Columns = append(t.Columns, c)
	switch {
	case t.View:
	case c.Generated:
		b.formulas[c] = b.formula(row.Text(9))
	case strings.Contains(extra, "auto_increment"):
		s := &schema.Sequence{Name: t.Name, Increment: 1, Max: schema.MaxID, Next: max(b.counters[t], 1)}
		s.Generate(c)
		b.catalog.Sequences[t.Name] = s
	default:
		c.Default = defaultSQL(b.syntax, c, row[7], strings.Contains(extra, "default_generated"))
		// MariaDB names a sequence with its database, which differs between the shards.
		c.Default = strings.ReplaceAll(c.Default, "val("+b.syntax.QuoteName(b.catalog.Database)+".", "val(")
	}
}

func (b *builder) collation(charset, name string) (*value.Collation, error) {
	if name == "" {
		return nil, nil
	}
	return b.reader.collations.Get(b.conn, charset, name)
}

func (b *builder) addKeyPart(row shard.Record) {
	t, name := b.table(row), row.Text(1)
	if t == nil {
		return
	}
	if len(t.Keys) == 0 || t.Keys[len(t.Keys)-1].Name != name {
		t.Keys = append(t.Keys, &schema.Key{Name: name, Primary: name == "PRIMARY"})
	}
	k, c := t.Keys[len(t.Keys)-1], t.Column(strings.ToLower(row.Text(2)))
	b.parts[k] = append(b.parts[k], keyPart{c, row.Int(3), row.Text(4)})
	if c != nil && row[3] == nil {
		k.Columns = append(k.Columns, c)
	} else {
		k.Inexact = true
	}
}

// addCheck takes a check, of which only MariaDB gives the text. Its keys WITHOUT OVERLAPS show only as
// keys that end with the end and the start of a period, which shows only as a check.
func (b *builder) addCheck(row shard.Record) {
	t := b.table(row)
	if t == nil {
		return
	}
	t.Checked = t.Checked || strings.Count(row.Text(1), "`") != 2
	for _, k := range t.Keys {
		if n := len(k.Columns); n > 2 && row.Text(1) == k.Columns[n-1].SQL+" < "+k.Columns[n-2].SQL {
			k.Columns, k.Inexact = k.Columns[:n-2], true
			delete(b.parts, k)
		}
	}
}

func (b *builder) finish() (*schema.Catalog, error) {
	for _, t := range b.catalog.Tables {
		if len(t.Columns) == 0 && !t.View {
			return nil, fmt.Errorf("the server lists table %q without columns: it is being changed, or is damaged", t.Label)
		}
		if err := b.computeKeys(t); err != nil {
			return nil, err
		}
	}
	for i, r := range b.catalog.Routines {
		b.catalog.Routines[i].Parameters = b.parameters[r.Name]
	}
	b.catalog.Link(b.syntax)
	return b.catalog, nil
}
