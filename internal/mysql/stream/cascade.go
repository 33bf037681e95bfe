package stream

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// ChildrenSQL implements replicate.Cascader.
func (Dialect) ChildrenSQL(t *schema.Table, columns, key []*schema.Column, among [][][]byte, except [][]byte, limit int) string {
	rows := make([]string, len(among))
	for i, row := range among {
		rows[i] = "(" + list(key, func(k int, c *schema.Column) string { return Constant(c.Type, row[k]) }) + ")"
	}
	where := "(" + list(key, func(_ int, c *schema.Column) string { return c.SQL }) + ") IN (" + strings.Join(rows, ", ") + ")"
	if except != nil {
		same := make([]string, len(key))
		for k, c := range key {
			if same[k] = c.SQL + " <=> " + Constant(c.Type, except[k]); c.Type.Charset != "" {
				same[k] = "CAST(CONVERT(" + c.SQL + " USING utf8mb4) AS BINARY) <=> CAST(" + Constant(c.Type, except[k]) + " AS BINARY)"
			}
		}
		where += " AND NOT (" + strings.Join(same, " AND ") + ")"
	}
	values := list(columns, func(_ int, c *schema.Column) string { return Canonical(c) })
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT %d", values, t.SQL, where, limit)
}

func list(columns []*schema.Column, spell func(int, *schema.Column) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = spell(i, c)
	}
	return strings.Join(items, ", ")
}

func cascadeOf(rules shard.Record, references []shard.Record) (change.Cascade, error) {
	action := func(rule string) string {
		if rule == "CASCADE" || rule == "SET NULL" {
			return rule
		}
		return ""
	}
	c := change.Cascade{OnDelete: action(rules.Text(2)), OnUpdate: action(rules.Text(3))}
	for _, r := range references {
		if r.Text(1) != rules.Text(1) {
			continue
		}
		if !r.Bool(5) {
			return c, cannot("foreign key %q of table %q cascades from another database, which the binary log does not show. Drop its actions", r[1], r[0])
		}
		c.Parent, c.Columns, c.Refers = schema.Name{Name: r.Text(2)}, append(c.Columns, r.Text(3)), append(c.Refers, r.Text(4))
	}
	return c, nil
}
