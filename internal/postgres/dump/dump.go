// Package dump reads a PostgreSQL database's schema and rows, for a copy or a comparison. It
// implements refresh.Dialect and advise.Dialect.
package dump

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

var syntax query.Syntax

// Dialect has no state.
type Dialect struct{}

// valueSettings decide how values are spelled and read, and keep a role's limits from ending long work.
func valueSettings() []shard.Setting {
	return []shard.Setting{
		{Name: "TimeZone", Value: "UTC"}, {Name: "DateStyle", Value: "ISO, MDY"}, {Name: "IntervalStyle", Value: "postgres"},
		{Name: "extra_float_digits", Value: "3"}, {Name: "bytea_output", Value: "hex"}, {Name: "lc_monetary", Value: "C"},
		{Name: "standard_conforming_strings", Value: "on"}, {Name: "xmloption", Value: "content"},
		{Name: "statement_timeout", Value: "0"}, {Name: "lock_timeout", Value: "0"}, {Name: "idle_in_transaction_session_timeout", Value: "0"},
	}
}

// ReadSetup implements refresh.Dialect. Without row_security, a policy is an error and not a filter.
// With a low random_page_cost, a list of keys is looked up in an index.
func (Dialect) ReadSetup() string {
	sql, _ := wire.Setup(append(valueSettings(), shard.Setting{Name: "row_security", Value: "off"}, shard.Setting{Name: "shardway.pass", Value: "on"},
		shard.Setting{Name: "jit", Value: "off"}, shard.Setting{Name: "random_page_cost", Value: "0.1"}, shard.Setting{Name: "idle_session_timeout", Value: "0"}))
	return sql
}

// PassSQL implements refresh.Dialect.
func (Dialect) PassSQL() string { return "SET shardway.pass = on" }

// treeSQL returns a query for the oids of a table and of its partitions.
func treeSQL(t *schema.Table) string {
	return fmt.Sprintf("SELECT %s::regclass::oid UNION SELECT relid FROM pg_partition_tree(%[1]s)", syntax.QuoteString(t.SQL))
}

// Active implements refresh.Dialect. A user who may not see another's state still sees its transaction.
func (Dialect) Active(c shard.Conn, except string) (int64, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, `SELECT count(*) FROM pg_catalog.pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL
		AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL) AND (state = 'active' OR state_change > now() - interval '1 s') IS NOT FALSE
		AND coalesce(leader_pid, pid) NOT IN (`+except+")")
	if err != nil {
		return 0, err
	}
	return row.Int(0), nil
}

// Size implements refresh.Dialect. A table that was never analyzed is taken to have rows of 100 bytes.
func (Dialect) Size(c shard.Conn, t *schema.Table) (rows, bytes int64, err error) {
	row, err := shard.QueryRow(c, wire.Codec{}, `SELECT sum(size * CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages / 8192 ELSE 0.01 END)::bigint, sum(size)
		FROM pg_class, pg_relation_size(oid) size WHERE oid IN (`+treeSQL(t)+`)`)
	if err != nil {
		return 0, 0, err
	}
	return row.Int(0), row.Int(1), nil
}

// Analyze implements refresh.Dialect.
func (Dialect) Analyze(c shard.Conn, t *schema.Table) error {
	return shard.Exec(c, "ANALYZE (SKIP_LOCKED) "+t.SQL)
}

// Ranges implements refresh.Dialect. Ranges of pages are even, and need no key.
func (Dialect) Ranges(c shard.Conn, t *schema.Table, n int) ([]string, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, "SELECT max(pg_relation_size(oid)) / current_setting('block_size')::int FROM ("+treeSQL(t)+") t (oid)")
	if err != nil {
		return nil, err
	}
	pages := row.Int(0)
	conditions := make([]string, n)
	for i := range int64(n) {
		conditions[i] = fmt.Sprintf("ctid >= '(%d,0)'", pages*i/int64(n))
		if i+1 < int64(n) {
			conditions[i] += fmt.Sprintf(" AND ctid < '(%d,0)'", pages*(i+1)/int64(n))
		}
	}
	return conditions, nil
}

// Value implements refresh.Dialect.
func (Dialect) Value(c *schema.Column) string { return c.SQL }

// Lossy implements refresh.Dialect.
func (Dialect) Lossy(*schema.Column) string { return "" }

// Hash implements refresh.Dialect. A row's text tells NULL from an empty string.
func (Dialect) Hash(columns []*schema.Column) string {
	return "('x' || md5(convert_to(ROW(" + list(columns) + ")::text, 'UTF8')))::bit(60)::bigint"
}

func list(columns []*schema.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.SQL
	}
	return strings.Join(names, ", ")
}

// Address implements refresh.Dialect. It holds for as long as the snapshot that read it.
func (Dialect) Address([]*schema.Column) []string { return []string{"tableoid", "ctid"} }

// DeleteSQL implements refresh.Dialect.
func (Dialect) DeleteSQL(t *schema.Table, _ []*schema.Column, _ uint64, address [][]byte) string {
	return fmt.Sprintf("DELETE FROM %s WHERE tableoid = %s AND ctid = '%s'", t.SQL, address[0], address[1])
}

// DropSQL implements blueprint.Dialect.
func (Dialect) DropSQL(o *blueprint.Object) []string {
	switch o.Kind {
	case blueprint.Table, blueprint.Routine, "schema", "extension", "collation", "type", "sequence":
		return []string{"DROP " + string(o.Kind) + " " + o.Name + " CASCADE"}
	}
	return o.Drop
}

// PassCounters implements refresh.Dialect.
func (Dialect) PassCounters(source, first shard.Conn, from, to *schema.Catalog) error {
	for name, s := range from.Sequences {
		if to.Sequences[name] == nil {
			continue
		}
		row, err := shard.QueryRow(source, wire.Codec{}, "SELECT last_value, is_called FROM "+s.SQL)
		if err != nil {
			return err
		}
		last, behind := strconv.FormatInt(row.Int(0), 10), "<"
		if s.Increment < 0 {
			behind = ">"
		}
		err = shard.Exec(first, fmt.Sprintf("SELECT setval(%s, %s, %t) FROM %s WHERE last_value %s %[2]s OR last_value = %[2]s AND NOT is_called",
			syntax.QuoteString(s.SQL), last, row.Bool(1), s.SQL, behind))
		if err != nil {
			return err
		}
	}
	return nil
}

// Recompute implements refresh.Dialect. A view is younger than those that it reads.
func (Dialect) Recompute(c shard.Conn) error {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT oid::pg_catalog.regclass FROM pg_catalog.pg_class WHERE relkind = 'm' AND relispopulated ORDER BY pg_class.oid")
	for _, row := range rows {
		if err := shard.Exec(c, "REFRESH MATERIALIZED VIEW "+string(row[0])); err != nil {
			return fmt.Errorf("refreshing materialized view %s: %w", row[0], err)
		}
	}
	return err
}

// SampleSQL implements advise.Dialect. A large table is sampled by pages, and so is not read whole.
func (Dialect) SampleSQL(_ shard.Conn, t *schema.Table, items string, want, rows int64) ([]string, error) {
	method := "BERNOULLI"
	if rows > 100*want {
		method = "SYSTEM"
	}
	return []string{fmt.Sprintf("SELECT %s FROM %s TABLESAMPLE %s (%g) REPEATABLE (1)", items, t.SQL, method, 100*float64(want)/float64(rows))}, nil
}

// portable is the types beyond those of keys whose binary values hold no oid of a server's own.
var portable = []string{"json", "jsonb", "interval", "inet", "_int2", "_int4", "_int8", "_float8", "_numeric", "_text", "_varchar", "_uuid"}

// Portable implements refresh.BinaryDialect.
func (Dialect) Portable(c *schema.Column) bool {
	return c.Type.Family != value.Other && c.Type.Family != value.Printed || slices.Contains(portable, c.Type.Name)
}

// BinaryRequest implements refresh.BinaryDialect.
func (Dialect) BinaryRequest(sql string) *shard.Request {
	return &shard.Request{SQL: []byte(sql), Formats: []int16{1}}
}

// Fields implements refresh.BinaryDialect. A row of a result starts with its count of fields.
func (Dialect) Fields(row []byte) []byte { return row[2:] }
