package dump

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// What one entry of a B-tree holds for certain.
const (
	indexColumns = 32
	indexBytes   = 2000
)

// KeyIndex implements blueprint.Dialect. The index of an implicit key leaves out the columns that
// could make an entry too large, since the row could then not be written.
func (Dialect) KeyIndex(t *schema.Table, key schema.RowKey, unique bool) *blueprint.Object {
	columns, method := key.Columns, "btree"
	if key.Implicit {
		columns = bounded(key.Columns)
	}
	for _, c := range key.Columns {
		if columns == nil && c.Type.Family == value.Text {
			columns, method, unique = []*schema.Column{c}, "hash", false
		}
	}
	if columns == nil {
		return nil
	}
	name := t.Name.Name
	if len(name) > 40 {
		name = fmt.Sprintf("%s_%08x", strings.ToValidUTF8(name[:40], ""), crc32.ChecksumIEEE([]byte(name)))
	}
	name += "_shardway_key"
	o := &blueprint.Object{
		Kind: blueprint.Index, Name: t.Name.Schema + "." + name, Table: t.Name, Stage: blueprint.AfterRows,
		Drop: []string{"DROP INDEX " + syntax.QuoteName(t.Name.Schema) + "." + syntax.QuoteName(name)},
	}
	if unique && len(columns) == len(key.Columns) {
		o.Kind, o.Stage = "unique index", blueprint.BeforeRows
	}
	o.Create = []string{fmt.Sprintf("CREATE %s %s ON %s USING %s (%s)", strings.ToUpper(string(o.Kind)), syntax.QuoteName(name), t.SQL, method, list(columns))}
	return o
}

func bounded(all []*schema.Column) (columns []*schema.Column) {
	room := indexBytes
	for _, c := range all {
		size := 32
		switch t := c.Type; {
		case t.Family == value.Text && t.Length > 0:
			size = 4*t.Length + 8
		case t.Family == value.Text, t.Family == value.Other, t.Name == "bit", t.Name == "varbit", t.Name == "ltree":
			continue
		}
		if size <= room && len(columns) < indexColumns {
			columns, room = append(columns, c), room-size
		}
	}
	return columns
}
