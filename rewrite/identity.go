package rewrite

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Identity says who supplies a table's identity column.
type Identity string

// The identity modes.
const (
	SystemIdentity Identity = "system" // shardway generates it, and an update never changes it
	UserIdentity   Identity = "user"   // it is a column like any other
)

// WhereKey returns the columns of the WHERE clause by which an update finds its row: the table's
// replication key. Where that has an identity column which the rows do not carry, the columns of
// every unique key without the identity column take its place.
func WhereKey(t *schema.Table, identity Identity) (schema.RowKey, error) {
	key := t.ReplicationKey()
	at := slices.Index(key.Columns, t.Identity)
	if identity == UserIdentity || at < 0 {
		return key, nil
	}
	columns, replaced := slices.Concat(key.Columns[:at], key.Columns[at+1:]), false
	for _, k := range t.Keys {
		if k.Inexact || slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return c == t.Identity || c.Generated }) {
			continue
		}
		replaced = true
		for _, c := range k.Columns {
			if !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	if !replaced {
		return key, sqlerr.Refuse("Add a unique index on other columns, or supply the ids and use --identity user.",
			"rows of table %q cannot be found for an update: its key has the generated column %q, and no unique index is without it",
			t.Label, t.Identity.Name)
	}
	return t.RowKey(columns), nil
}
