// Package dump reads the schema and rows of a MySQL or MariaDB database, for a copy or a comparison.
// It implements refresh.Dialect and advise.Dialect.
package dump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/mysql/stream"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

var syntax = query.Syntax{MySQL: true}

// The server's errors.
const (
	tableDenied       = 1142
	noSuchTable       = 1146
	privilegeNeeded   = 1227
	definitionChanged = 1412
)

// Dialect has no state.
type Dialect struct{}

// ReadSetup implements refresh.Dialect. A result may wait unread for as long as another server sorts.
func (Dialect) ReadSetup() string {
	return "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', sql_big_selects = 1, sql_select_limit = 18446744073709551615, @_shardway_pass = 1," +
		" net_write_timeout = 31536000, wait_timeout = 2147483 /*M! , max_statement_time = 0 */ /*!80000 , max_execution_time = 0 */"
}

// PassSQL implements refresh.Dialect.
func (Dialect) PassSQL() string { return "SET @_shardway_pass = 1" }

// Recompute implements refresh.Dialect. MySQL has no materialized views.
func (Dialect) Recompute(shard.Conn) error { return nil }

// Active implements refresh.Dialect. Without PROCESS, a user sees only its own sessions.
func (Dialect) Active(c shard.Conn, except string) (int64, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND command IN ('Query', 'Execute')"+
		" AND id NOT IN ("+except+")")
	if err != nil {
		return 0, err
	}
	return row.Int(0), nil
}

// Analyze implements refresh.Dialect. InnoDB does that by itself, and looks at the index for a list of keys.
func (Dialect) Analyze(shard.Conn, *schema.Table) error { return nil }

// Size implements refresh.Dialect.
func (Dialect) Size(c shard.Conn, t *schema.Table) (rows, bytes int64, err error) {
	found, err := shard.QueryRow(c, wire.Codec{}, "SELECT table_rows, data_length FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = "+
		syntax.QuoteString(t.Label))
	if found == nil {
		return 0, 0, err
	}
	rows = found.Int(0)
	return rows, max(found.Int(1), rows*32), nil // the length lags behind a table that grows
}

// Value implements refresh.Dialect.
func (Dialect) Value(c *schema.Column) string { return stream.Canonical(c) }

// Lossy implements refresh.Dialect. Every byte of latin1 has a character of its own in Unicode.
func (Dialect) Lossy(c *schema.Column) string {
	charset := c.Type.Charset
	if charset == "" || charset == "binary" || charset == "latin1" || strings.HasPrefix(charset, "utf8") {
		return ""
	}
	return fmt.Sprintf("CAST(CONVERT(CONVERT(%s USING utf8mb4) USING %s) AS BINARY) <> CAST(%[1]s AS BINARY)", c.SQL, charset)
}

// Hash implements refresh.Dialect. Each value comes with its length, or as a hash if it may be large.
func (d Dialect) Hash(columns []*schema.Column) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		switch bytes := "CAST(" + d.Value(c) + " AS BINARY)"; {
		case c.Type.Large:
			parts[i] = "MD5(" + c.SQL + ")"
		case c.Type.Family == value.Number && c.Type.Name != "bit", c.Type.Family == value.Date, c.Type.Family == value.Timestamp:
			parts[i] = bytes
		default:
			parts[i] = "CONCAT(LENGTH(" + bytes + "), ':', " + bytes + ")"
		}
		if c.Nullable {
			parts[i] = "IFNULL(" + parts[i] + ", 'N')"
		}
	}
	return "CAST(CONV(LEFT(MD5(CONCAT_WS(_binary',', '', " + strings.Join(parts, ", ") + ")), 15), 16, 10) AS SIGNED)"
}

// searchable returns the columns that a constant can be compared with.
func searchable(columns []*schema.Column) []*schema.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *schema.Column) bool {
		return c.Type.Large || c.Type.Family == value.Float || c.Type.Family == value.Other && c.Type.Collation == nil
	})
}

// Address implements refresh.Dialect.
func (Dialect) Address(key []*schema.Column) (items []string) {
	for _, c := range searchable(key) {
		items = append(items, c.SQL)
	}
	return items
}

// DeleteSQL implements refresh.Dialect. The columns serve an index, and the hash tells apart what
// their collations do not.
func (d Dialect) DeleteSQL(t *schema.Table, key []*schema.Column, hash uint64, address [][]byte) string {
	var sql strings.Builder
	sql.WriteString("DELETE FROM " + t.SQL + " WHERE ")
	for i, c := range searchable(key) {
		sql.WriteString(c.SQL + " <=> " + stream.Constant(c.Type, address[i]) + " AND ")
	}
	fmt.Fprintf(&sql, "%s = %d LIMIT 1", d.Hash(key), hash)
	return sql.String()
}

// DropSQL implements blueprint.Dialect.
func (Dialect) DropSQL(o *blueprint.Object) []string {
	switch o.Kind {
	case blueprint.Table:
		return []string{"SET foreign_key_checks = 0", "DROP TABLE " + syntax.QuoteName(o.Name)}
	case "sequence":
		return []string{"DROP SEQUENCE " + syntax.QuoteName(o.Name)}
	}
	return o.Drop
}

// PassCounters implements refresh.Dialect.
func (Dialect) PassCounters(source, first shard.Conn, from, to *schema.Catalog) error {
	var statements []string
	for name, s := range from.Sequences {
		if t, ours := to.Tables[name], to.Sequences[name]; ours != nil && t.Placement == nil && s.Next > 1 {
			next, err := shard.QueryRow(first, wire.Codec{}, "SELECT auto_increment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = "+
				syntax.QuoteString(t.Label))
			if err != nil {
				return err
			}
			if next != nil && next.Int(0) < s.Next {
				statements = append(statements, fmt.Sprintf("ALTER TABLE %s AUTO_INCREMENT = %d", t.SQL, s.Next))
			}
		}
	}
	sequences, err := shard.Query(source, wire.Codec{}, "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SEQUENCE'")
	if err != nil {
		return err
	}
	for _, row := range sequences {
		name := syntax.QuoteName(string(row[0]))
		next, err := shard.QueryRow(source, wire.Codec{}, "SELECT next_not_cached_value, cycle_count FROM "+name)
		if err != nil {
			return err
		}
		statements = append(statements, fmt.Sprintf("DO SETVAL(%s, %s, 0, %s)", name, next[0], next[1])) // it never goes back
	}
	for _, sql := range statements {
		if err := shard.Exec(first, sql); err != nil && !sqlerr.HasNumber(err, noSuchTable) {
			return err
		}
	}
	return nil
}
