package write

import (
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// To a foreign key, a parent's key changes also when it becomes an equal value of other bytes, as
// from 'a' to 'A' or from 1.0 to 1.00.

// hasTwins reports whether a column can hold such values.
func hasTwins(c *schema.Column) bool {
	return c.Type.Collation != nil || c.Type.Name == "numeric" && c.Type.Scale < 0
}

// respells reports whether such a column is assigned another constant than it had.
func (f *found) respells(c *schema.Column) bool {
	assigned := cellOf(f.new, c)
	return hasTwins(c) && assigned != nil && assigned.sql != cellOf(f.old, c).sql
}

// keepSpellings gives a parent's key its old constant where the new one would store the same bytes,
// as when only its character set or its padding differs.
func (r *rowwise) keepSpellings(rows []*found) error {
	var pairs []*cell // new, then old
	for _, f := range rows {
		for i, c := range f.new {
			if r.table.IsReferred(c.column) && f.respells(c.column) && !f.changes(c.column) {
				pairs = append(pairs, &f.new[i], cellOf(f.old, c.column))
			}
		}
	}
	held := make(map[*cell]string, len(pairs))
	err := r.evaluate(pairs, r.heldLiteral, false, func(c *cell, sql []byte) error {
		held[c] = string(sql)
		return nil
	})
	for i := 0; i < len(pairs) && err == nil; i += 2 {
		if assigned, old := pairs[i], pairs[i+1]; held[assigned] == held[old] {
			assigned.sql = old.sql
		}
	}
	return err
}

// heldLiteral spells a constant as a column would hold it.
func (r *rowwise) heldLiteral(t *value.Type) value.Template {
	held, _ := r.Dialect.Stored(t)
	if t.Fixed {
		held = "RTRIM(" + held + ")"
	}
	return value.Template(r.Keys.LiteralSQL(t).Fill("(" + string(held) + ")"))
}
