package dump

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// What an index of InnoDB holds, under any row format.
const (
	indexColumns = 16
	indexBytes   = 3072
	prefixLength = 191
	keyIndexName = "shardway_key"
)

// KeyIndex implements blueprint.Dialect. The index of an implicit key has as much of it as fits.
func (Dialect) KeyIndex(t *schema.Table, key schema.RowKey, unique bool) *blueprint.Object {
	var parts []string
	room := indexBytes
	for _, c := range key.Columns {
		part, size := c.SQL, 32
		if f := c.Type.Family; f == value.Text || f == value.Binary || f == value.Other && c.Type.Length > 0 {
			length := c.Type.Length
			if c.Type.Large || key.Implicit && length > prefixLength {
				part, length, unique = fmt.Sprintf("%s(%d)", c.SQL, prefixLength), prefixLength, false
			}
			size = 4 * length
		}
		if key.Implicit && (size == 0 || size > room || len(parts) == indexColumns) {
			unique = false
			continue
		}
		parts, room = append(parts, part), room-size
	}
	if parts == nil {
		return nil
	}
	o := &blueprint.Object{
		Kind: blueprint.Index, Name: keyIndexName + " on " + t.Label, Table: t.Name, Stage: blueprint.AfterRows,
		Drop: []string{"ALTER TABLE " + t.SQL + " DROP KEY " + keyIndexName},
	}
	what := "KEY"
	if unique {
		what, o.Kind, o.Stage = "UNIQUE KEY", "unique key", blueprint.BeforeRows
	}
	o.Create = []string{lenientMode, fmt.Sprintf("ALTER TABLE %s ADD %s %s (%s)", t.SQL, what, keyIndexName, strings.Join(parts, ", "))}
	return o
}
