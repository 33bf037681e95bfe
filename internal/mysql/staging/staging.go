// Package staging is the SQL of bursts in MySQL's spelling.
//
// A staging table is a MyISAM table whose name starts with "_shardway_". An InnoDB table would keep
// every staged row until the commit, and MySQL bars temporary tables from XA transactions.
package staging

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

const prefix = "_shardway_"

var syntax = query.Syntax{MySQL: true}

const common = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET NAMES utf8mb4, sql_safe_updates = 0, sql_big_selects = 1, " +
	"sql_select_limit = 18446744073709551615, "

// The modes of a replica.
const (
	laxMode    = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES'"
	strictMode = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES,STRICT_ALL_TABLES'"
)

func names(more ...string) []string {
	return append(more, "transaction_isolation", "character_set_client", "character_set_results", "collation_connection",
		"sql_safe_updates", "sql_big_selects", "sql_select_limit", "sql_mode")
}

// Dialect returns the dialect.
func Dialect() write.StagingDialect {
	return write.StagingDialect{
		Load: write.JobSettings{
			Setup: common + "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
			Names: names(),
		},
		Replica: write.JobSettings{
			Setup: common + strictMode + ", time_zone = '+00:00', foreign_key_checks = 0, @_shardway_pass = 1",
			Names: names("time_zone", "foreign_key_checks", "@_shardway_pass"),
		},
		Lax:    write.JobSettings{Setup: "SET " + laxMode, Names: []string{"sql_mode"}},
		Strict: write.JobSettings{Setup: "SET " + strictMode, Names: []string{"sql_mode"}},
		Table:  func(name string) string { return syntax.QuoteName(prefix + name) },
		List: "SELECT SUBSTR(table_name, 11) FROM information_schema.tables WHERE table_schema = DATABASE() AND LEFT(table_name, 10) = '" +
			prefix + "'",
		Create: create,
		Drop: func(c shard.Conn, table string) error {
			c.Taint([]string{"lock_wait_timeout"})
			return shard.Exec(c, "SET lock_wait_timeout = 1", "DROP TABLE IF EXISTS "+table)
		},
		Empty: func(table string, _ bool) string { return "DELETE FROM " + table },
		Aside: true,
		// Replicas need none of it: under READ COMMITTED, the log has the rows that a burst changes.
		// The format lets DELETE empty a table at once.
		Unlogged: write.JobSettings{Setup: "SET binlog_format = 'STATEMENT', sql_log_bin = 0", Names: []string{"binlog_format", "sql_log_bin"}},
		Equal:    equal, Constant: constant,
		Select: func(j write.Join, items string, lock bool) string {
			sql := "SELECT " + items + " FROM " + from(j)
			if lock {
				sql += " FOR UPDATE"
			}
			return sql
		},
		Update: update, Upsert: upsert, Offsets: offsets(),
		Delete: func(j write.Join) string { return "DELETE t FROM " + from(j) },
	}
}

// offsets looks at every third month of the years that a TIMESTAMP can be in.
func offsets() string {
	var items []string
	for at := int64(86400); at < math.MaxInt32; at += 91 * 86400 {
		items = append(items, fmt.Sprintf("TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(%d)) - %[1]d", at))
	}
	return "SELECT " + strings.Join(items, ", ")
}

func create(table string, columns []write.StagedColumn) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		t := c.Type
		items[i] = c.Name + " " + t.SQL
		// The catalog cannot spell every label, and the table itself rejects a wrong one.
		if t.Name == "enum" || t.Name == "set" {
			items[i] = c.Name + " text"
		}
		if t.Collation != nil && t.Charset != "" {
			items[i] += " CHARACTER SET " + t.Charset + " COLLATE " + t.Collation.Name
		}
		items[i] += " NULL"
	}
	return "CREATE TABLE " + table + " (" + strings.Join(items, ", ") + ") ENGINE = MyISAM"
}

// from joins the tables. Where the table may lack an index, the server can make one on a derived table.
func from(j write.Join) string {
	if j.Indexed {
		return j.Staging + " b STRAIGHT_JOIN " + j.Table + " t ON " + j.On
	}
	return "(SELECT * FROM " + j.Staging + " LIMIT 18446744073709551614) b JOIN " + j.Table + " t ON " + j.On
}

func update(j write.Join, set []write.Assignment) string {
	items := make([]string, len(set))
	for i, a := range set {
		items[i] = "t." + a.Column + " = " + a.Value
	}
	return "UPDATE " + from(j) + " SET " + strings.Join(items, ", ")
}

func upsert(j write.Join, key, set []write.Assignment) string {
	var columns, values, items []string
	for i, a := range slices.Concat(key, set) {
		if columns, values = append(columns, a.Column), append(values, a.Value); i >= len(key) {
			items = append(items, j.Table+"."+a.Column+" = "+a.Value)
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s b WHERE %s ON DUPLICATE KEY UPDATE %s",
		j.Table, strings.Join(columns, ", "), strings.Join(values, ", "), j.Staging, j.On, strings.Join(items, ", "))
}

func equal(t *value.Type, a, b string, how write.Comparison) string {
	operator := " = "
	if how.Nulls {
		operator = " <=> "
	}
	asBytes := func(expr string) string {
		if t.Charset != "" && t.Charset != "binary" {
			expr = "CONVERT(" + expr + " USING utf8mb4)"
		}
		return "CAST(" + expr + " AS BINARY)"
	}
	switch exactly := asBytes(a) + operator + asBytes(b); {
	case how.Exact && t.Large:
		return exactly
	case how.Exact && t.Charset != "":
		return a + operator + b + " AND " + exactly
	}
	return a + operator + b
}

var plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

func constant(t *value.Type, v []byte) string {
	quoted := syntax.QuoteString(string(v))
	switch {
	case t.Name == "bit":
		return new(big.Int).SetBytes(v).String()
	case t.Family == value.Binary || t.Family == value.Other && t.Large && t.Charset == "" && t.Name != "json":
		return string(syntax.AppendBytes(nil, v))
	case t.Family == value.Number && plainNumber.Match(v):
		return string(v)
	case t.Name == "float" && t.Scale < 0:
		return "CAST(" + quoted + " AS FLOAT)"
	}
	return quoted
}
