package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

func (b *builder) addForeignKey(row shard.Record) {
	child, parent := b.table(row), b.catalog.Tables[b.name(row.Text(3))]
	switch {
	case child == nil || b.name(row.Text(2)) != b.name(b.catalog.Database):
	case parent != nil:
		child.ForeignKeys = append(child.ForeignKeys, &schema.ForeignKey{
			Name: row.Text(1), Child: child, Parent: parent, OnDelete: row.Text(4), OnUpdate: row.Text(5),
		})
	default:
		b.awaited[keyName{child, row.Text(1)}] = b.name(row.Text(3))
	}
}

// keyName is a foreign key of a table.
type keyName struct {
	table *schema.Table
	name  string
}

// addAwaited notes a column of a key, if that is its table's only one to a parent that does not exist.
func (b *builder) addAwaited(key keyName, c *schema.Column) {
	parent, awaits := b.awaited[key]
	if !awaits || c == nil {
		return
	}
	for other, name := range b.awaited {
		if other != key && other.table == key.table && name == parent {
			return
		}
	}
	if key.table.Awaits == nil {
		key.table.Awaits = map[schema.Name][]*schema.Column{}
	}
	key.table.Awaits[parent] = append(key.table.Awaits[parent], c)
}

func (b *builder) addForeignKeyPart(row shard.Record) {
	t := b.table(row)
	if t == nil {
		return
	}
	at := slices.IndexFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Name == row.Text(1) })
	if at < 0 {
		b.addAwaited(keyName{t, row.Text(1)}, t.Column(strings.ToLower(row.Text(2))))
		return
	}
	fk := t.ForeignKeys[at]
	column, refers := t.Column(strings.ToLower(row.Text(2))), fk.Parent.Column(strings.ToLower(row.Text(3)))
	if column == nil || refers == nil { // made under foreign_key_checks=0
		t.ForeignKeys = slices.Delete(t.ForeignKeys, at, at+1)
		return
	}
	fk.Columns, fk.Refers = append(fk.Columns, column), append(fk.Refers, refers)
}

// Constraint spells a foreign key as the server does in SHOW CREATE TABLE and in its errors.
func Constraint(fk *schema.ForeignKey, syntax query.Syntax) string {
	quote := query.Syntax{MySQL: !syntax.ANSIQuotes}.QuoteName
	list := func(columns []*schema.Column) string {
		names := make([]string, len(columns))
		for i, c := range columns {
			names[i] = quote(c.Name)
		}
		return strings.Join(names, ", ")
	}
	sql := fmt.Sprintf("CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)", quote(fk.Name), list(fk.Columns), quote(fk.Parent.Label), list(fk.Refers))
	usual := schema.NoAction
	if syntax.MariaDB {
		usual = schema.Restrict
	}
	if fk.OnDelete != usual {
		sql += " ON DELETE " + fk.OnDelete
	}
	if fk.OnUpdate != usual {
		sql += " ON UPDATE " + fk.OnUpdate
	}
	return sql
}
