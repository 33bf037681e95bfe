package refresh

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// table is one of the shards' tables, as far as the source has it too.
type table struct {
	*schema.Table
	from    string           // what FROM names to get its own rows
	columns []*schema.Column // that are copied and compared
	// key tells its rows apart. Unless keyed is set, it is columns, and rows may be identical.
	key   []*schema.Column
	keyed bool
	where string // the part that matters, in brackets, or empty for all
}

// newTable fails if the shards lack the table or one of its columns. all is the source's tables.
func (m *Mirror) newTable(catalog *schema.Catalog, name schema.Name, all []change.Table) (*table, error) {
	own := catalog.Tables[name]
	if own == nil || own.Absent || own.View {
		return nil, fmt.Errorf("the shards lack table %q", m.naming().Label(name))
	}
	t := &table{Table: own, from: own.SQL}
	for _, other := range all {
		if child := catalog.Tables[other.Name]; child != nil && slices.Contains(child.Inherits, own) {
			t.from = "ONLY " + own.SQL
		}
		if other.Name != name {
			continue
		}
		for _, c := range other.Columns {
			switch at := slices.IndexFunc(own.Columns, func(column *schema.Column) bool { return column.Name == c.Name }); {
			case at < 0:
				return nil, fmt.Errorf("the shards lack column %q of %q", c.Name, own.Label)
			case !own.Columns[at].Generated && !own.IsPartitionColumn(own.Columns[at]):
				t.columns = append(t.columns, own.Columns[at])
			}
		}
	}
	key := own.ReplicationKey()
	if t.key, t.keyed = key.Columns, !key.Implicit && len(key.Unique) > 0; !t.keyed {
		t.key = t.columns
	}
	return t, nil
}

// selectSQL returns a query over the rows that meet those conditions that are not empty.
func (t *table) selectSQL(items []string, conditions ...string) string {
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + t.from
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) > 0 {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	return sql
}

func (m *Mirror) values(columns []*schema.Column) []string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = m.Dialect.Value(c)
	}
	return items
}

// among returns a condition for the rows that have one of some keys.
func (m *Mirror) among(columns []*schema.Column, keys [][][]byte) string {
	last := len(columns) - 1
	lists := map[string][]string{} // of the last column's values, by the tests of the others
	var terms []string
	for _, key := range keys {
		var tests string
		for i, c := range columns[:last] {
			tests += m.equals(c, key[i]) + " AND "
		}
		if key[last] == nil {
			terms = append(terms, tests+m.equals(columns[last], nil))
		} else {
			lists[tests] = append(lists[tests], m.constant(columns[last], key[last]))
		}
	}
	for tests, list := range lists {
		terms = append(terms, tests+columns[last].SQL+" IN ("+strings.Join(list, ",")+")")
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

func (m *Mirror) equals(c *schema.Column, v []byte) string {
	if v == nil {
		return c.SQL + " IS NULL"
	}
	return c.SQL + " = " + m.constant(c, v)
}

func (m *Mirror) constant(c *schema.Column, v []byte) string {
	constant := m.SQL.Write.Staging.Constant(c.Type, v)
	if c.Type.Family == value.Other {
		return m.SQL.Write.Typed(c.Type).Fill(constant)
	}
	return constant
}

// checkCopyable fails if a table has a row that would not arrive as it is.
func (m *Mirror) checkCopyable(t *table, source shard.Conn) error {
	forbid := func(condition string, cause error) error {
		return m.holding(t, []shard.Conn{source}, func() error {
			rows, err := shard.Query(source, m.SQL.Codec, t.selectSQL([]string{"1"}, condition, t.where)+" LIMIT 1")
			if len(rows) > 0 {
				return cause
			}
			return err
		})
	}
	if len(t.columns) == 0 {
		return forbid("", errors.New("it has rows, but no column to copy. Add a column to it on the source, or delete its rows"))
	}
	for _, c := range t.columns {
		lossy := m.Dialect.Lossy(c)
		if lossy == "" {
			continue
		}
		if err := forbid(lossy, fmt.Errorf("column %q has a character that does not survive the way from %s to Unicode and back. "+
			"On the source, convert the column to utf8mb4, or mend the rows WHERE %s", c.Name, c.Type.Charset, lossy)); err != nil {
			return err
		}
	}
	return nil
}

// cursor reads the rows of a query as they arrive.
type cursor struct {
	conn    shard.Conn
	codec   shard.Codec
	columns []shard.Column
	// row is valid until the next call of next.
	row [][]byte
}

func (m *Mirror) query(c shard.Conn, sql string) (*cursor, error) {
	return &cursor{conn: c, codec: m.SQL.Codec}, c.Send(shard.Text(sql))
}

// next reports whether there was another row.
func (c *cursor) next() (bool, error) {
	for {
		event, err := c.conn.Next()
		switch {
		case err != nil || event.Kind == shard.DoneEvent:
			return false, err
		case event.Kind == shard.HeaderEvent:
			c.columns = c.codec.Columns(event.Data)
		case event.Kind == shard.RowEvent:
			c.row, err = c.codec.Split(c.row[:0], c.columns, event.Data)
			return err == nil, err
		}
	}
}

// each passes on the rows of a query, borrowed for the call.
func (m *Mirror) each(c shard.Conn, sql string, f func(row [][]byte) error) error {
	rows, err := m.query(c, sql)
	for more := err == nil; more; {
		if more, err = rows.next(); more {
			err = f(rows.row)
			more = err == nil
		}
	}
	return err
}
