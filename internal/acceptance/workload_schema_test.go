package acceptance

import (
	"fmt"
	"strings"
)

// randomTable has the columns id, code, up (the parent's id or code) and n, and maybe part.
type randomTable struct {
	name      string
	placement string // empty if it is not listed
	parent    *randomTable
	byCode    bool // up holds the parent's code
	hasPart   bool
	unique    string // the columns of its unique key, if any
	sharded   bool
	create    string
}

func randomSchema(d *dice, prefix string) (tables []*randomTable) {
	for i := range 3 + d.IntN(2) {
		t := &randomTable{name: fmt.Sprint(prefix, "_", i), unique: pick(d, "", "code", "code", "code, n"), sharded: true}
		if i > 0 {
			t.parent = tables[pick(d, i-1, i-1, i-1, 0)]
		}
		t.place(d)
		t.define(d)
		tables = append(tables, t)
	}
	return tables
}

func (t *randomTable) place(d *dice) {
	switch p := t.parent; {
	case p != nil && p.sharded && d.oneIn(2):
		t.placement = "key_affinity, key: up, parent: " + p.name
	case p != nil && p.sharded && d.oneIn(3):
		t.placement = "parent_child, parent: " + p.name + pick(d, "", ", key: up")
	case p != nil && d.oneIn(3):
		t.placement, t.sharded = pick(d, "reference", "reference", ""), false
	default:
		t.placement = pick(d, "hash", "hash, key: id", "hash, key: code", "hash, key: n", "hash, key: up", "hash, key: [code, n]", "round_robin", "round_robin")
	}
	if t.hasPart = t.sharded && d.oneIn(2); t.hasPart {
		t.placement += ", partition_column: part"
	}
}

// define writes the same DDL for both sides. On the plain database, part is 0 in every row.
func (t *randomTable) define(d *dice) {
	foreignKey := t.foreignKey(d)
	up, key := "bigint", "id"
	if t.byCode {
		up = "varchar(8)"
	}
	parts := []string{"id " + pick(d, "bigint NOT NULL", d.either("bigserial", "bigint NOT NULL")), "code varchar(8)", "up " + up, "n int", "v int"}
	if t.hasPart {
		parts, key = append([]string{"part smallint NOT NULL DEFAULT 0"}, parts...), "part, id"
	}
	parts = append(parts, "PRIMARY KEY ("+key+")")
	if t.unique != "" {
		parts = append(parts, "UNIQUE ("+t.unique+")")
	}
	t.create = fmt.Sprintf("CREATE TABLE %s (%s%s)", t.name, strings.Join(parts, ", "), foreignKey)
}

// foreignKey may tie up to the parent, within a partition or across shards. Without a foreign key,
// children can arrive before their parents and outlive them.
func (t *randomTable) foreignKey(d *dice) string {
	p := t.parent
	if p == nil || !t.sharded || d.oneIn(2) {
		return ""
	}
	columns, refers := "up", "id"
	actions := []string{"", " ON DELETE CASCADE", " ON DELETE CASCADE ON UPDATE CASCADE", " ON DELETE SET NULL"}
	switch {
	case p.unique == "code" && d.oneIn(2):
		t.byCode, refers = true, "code"
	case p.hasPart && t.hasPart && strings.HasPrefix(t.placement, "key_affinity"):
		columns, refers, actions = "part, up", "part, id", actions[:3]
	case p.hasPart:
		return ""
	}
	return fmt.Sprintf(", FOREIGN KEY (%s) REFERENCES %s (%s)%s", columns, p.name, refers, pick(d, actions...))
}

func (t *randomTable) entry() string {
	if t.placement == "" {
		return ""
	}
	return fmt.Sprintf("  %s: {strategy: %s}\n", t.name, t.placement)
}
