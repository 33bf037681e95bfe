package directory

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Orphans passes on the values of a foreign key, as the server prints them, for which there is a
// child but no parent. It stops at the first error of found.
func (w *Worker) Orphans(fk *schema.ForeignKey, found func(values []string) error) error {
	n := len(fk.Columns)
	items := w.keyItems(fk.Columns)
	for _, c := range fk.Columns {
		items = append(items, w.Keys.LiteralSQL(c.Type).Fill("("+c.SQL+")"))
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + fk.Child.SQL
	for at := range w.holders(fk.Child) {
		err := w.Shards.Scan(at, sql, func(rows [][][]byte) error {
			b := batch{w, fk.Child, at, fk.Columns, rows}
			keys, wanted := b.keys(fk.Columns, false), map[string][][]byte{}
			for i, key := range keys {
				if key != nil {
					wanted[string(key)] = rows[i][2*n:]
				}
			}
			err := w.strikeParents(fk, wanted)
			for i := 0; i < len(keys) && err == nil; i++ {
				partly := keys[i] == nil && fk.MatchFull && slices.ContainsFunc(rows[i][:2*n], func(v []byte) bool { return v != nil })
				if wanted[string(keys[i])] != nil || partly {
					delete(wanted, string(keys[i]))
					err = found(b.printed(i, fk.Columns))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// holders returns how many shards, from the first on, together have all rows of t.
func (w *Worker) holders(t *schema.Table) int {
	switch {
	case t.Absent:
		return 0
	case t.Sharded():
		return len(w.Catalog.Shards)
	}
	return 1
}

// strikeParents takes the keys that some parent has out of wanted, which holds their constants.
func (w *Worker) strikeParents(fk *schema.ForeignKey, wanted map[string][][]byte) error {
	for at := 0; at < w.holders(fk.Parent) && len(wanted) > 0; at++ {
		sql := "SELECT " + strings.Join(w.keyItems(fk.Refers), ", ") + " FROM " + fk.Parent.SQL + " WHERE " + matching(fk.Refers, wanted)
		err := w.Shards.With(at, func(c shard.Conn) error {
			rows, err := shard.Query(c, w.Codec, sql)
			for _, key := range (batch{w, fk.Parent, at, fk.Refers, rows}).keys(fk.Refers, false) {
				delete(wanted, string(key))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func matching(columns []*schema.Column, wanted map[string][][]byte) string {
	var terms []string
	for _, constants := range wanted {
		if len(columns) == 1 {
			terms = append(terms, string(constants[0]))
			continue
		}
		equals := make([]string, len(columns))
		for i, c := range columns {
			equals[i] = c.SQL + " = " + string(constants[i])
		}
		terms = append(terms, strings.Join(equals, " AND "))
	}
	if len(columns) == 1 {
		return columns[0].SQL + " IN (" + strings.Join(terms, ", ") + ")"
	}
	return strings.Join(terms, " OR ")
}
