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
		if i > 0 && tables[i-1].sharded && !d.oneIn(5) {
			t.parent = tables[i-1]
			if i > 1 && tables[0].sharded && d.oneIn(4) {
				t.parent = tables[0]
			}
		}
		t.place(d, i)
		t.define(d)
		tables = append(tables, t)
	}
	return tables
}

func (t *randomTable) place(d *dice, position int) {
	switch {
	case t.parent != nil:
		t.placement = pick(d, "key_affinity", "key_affinity", "key_affinity", "parent_child") + ", parent: " + t.parent.name
		follows := strings.HasPrefix(t.placement, "key")
		t.byCode = follows && t.parent.unique == "code" && d.oneIn(2)
		if follows || d.oneIn(2) {
			t.placement += ", key: up"
		}
	case position > 0 && d.oneIn(2):
		t.placement, t.sharded = pick(d, "reference", "reference", ""), false
	default:
		t.placement = pick(d, "hash", "hash, key: id", "hash, key: code", "hash, key: n", "hash, key: [code, n]", "round_robin", "round_robin")
	}
	if t.hasPart = t.sharded && d.oneIn(2); t.hasPart {
		t.placement += ", partition_column: part"
	}
}

// define writes the same DDL for both sides. On the plain database, part is 0 in every row.
func (t *randomTable) define(d *dice) {
	up, key, refers := "bigint", "id", "id"
	if t.byCode {
		up, refers = "varchar(8)", "code"
	}
	parts := []string{"id " + pick(d, "bigint NOT NULL", d.either("bigserial", "bigint NOT NULL")), "code varchar(8)", "up " + up, "n int", "v int"}
	if t.hasPart {
		parts, key = append([]string{"part smallint NOT NULL DEFAULT 0"}, parts...), "part, id"
	}
	parts = append(parts, "PRIMARY KEY ("+key+")")
	if t.unique != "" {
		parts = append(parts, "UNIQUE ("+t.unique+")")
	}
	// Only a foreign key can say that the parent is named by its code.
	follows := strings.HasPrefix(t.placement, "key_affinity")
	if p := t.parent; follows && (t.byCode || d.oneIn(2) && (!p.hasPart || t.hasPart)) {
		columns := "up"
		if p.hasPart && !t.byCode {
			columns, refers = "part, up", "part, id"
		}
		action := pick(d, "", " ON DELETE CASCADE", " ON DELETE CASCADE", " ON DELETE CASCADE ON UPDATE CASCADE")
		parts = append(parts, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)%s", columns, p.name, refers, action))
	}
	t.create = fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(parts, ", "))
}

func (t *randomTable) entry() string {
	if t.placement == "" {
		return ""
	}
	return fmt.Sprintf("  %s: {strategy: %s}\n", t.name, t.placement)
}
