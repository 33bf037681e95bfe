// Package staging is the SQL of bursts in PostgreSQL's spelling.
//
// A staging table is unlogged, in the schema "shardway". A temporary one would keep its transaction
// from being prepared.
package staging

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

var syntax query.Syntax

// common has a low random_page_cost, or each burst would read all of a large table instead of its index.
var common = []shard.Setting{
	{Name: "client_encoding", Value: "UTF8"}, {Name: "datestyle", Value: "ISO, YMD"}, {Name: "extra_float_digits", Value: "3"},
	{Name: "default_transaction_isolation", Value: "read committed"}, {Name: "jit", Value: "off"}, {Name: "random_page_cost", Value: "0.1"},
	{Name: "xmloption", Value: "content"}, {Name: "statement_timeout", Value: "0"},
	{Name: "idle_in_transaction_session_timeout", Value: "0"},
}

var replica = []shard.Setting{
	{Name: "session_replication_role", Value: "replica"}, {Name: "timezone", Value: "UTC"}, {Name: "intervalstyle", Value: "postgres"},
	{Name: "lc_monetary", Value: "C"}, {Name: "shardway.pass", Value: "on"},
}

// Dialect returns the dialect.
func Dialect() write.StagingDialect {
	return write.StagingDialect{
		Load: settings(common), Replica: settings(slices.Concat(common, replica)),
		Table:  func(name string) string { return "shardway." + syntax.QuoteName(name) },
		List:   "SELECT tablename FROM pg_catalog.pg_tables WHERE schemaname = 'shardway'",
		Create: create,
		Drop: func(c shard.Conn, table string) error {
			return shard.Exec(c, "SELECT pg_catalog.set_config('lock_timeout', '200ms', true)", "DROP TABLE IF EXISTS "+table)
		},
		Empty: func(table string, many bool) string {
			if many {
				return "TRUNCATE " + table
			}
			return "DELETE FROM " + table
		},
		Equal:    equal,
		Constant: func(_ *value.Type, v []byte) string { return syntax.QuoteString(string(v)) },
		Select: func(j write.Join, items string, lock bool) string {
			sql := "SELECT " + items + " FROM " + j.Staging + " b JOIN " + j.Table + " t ON " + j.On
			if lock {
				sql += " FOR NO KEY UPDATE OF t"
			}
			return sql
		},
		Update: update,
		Delete: func(j write.Join) string {
			return "DELETE FROM " + j.Table + " t USING " + j.Staging + " b WHERE " + j.On
		},
		Raise: raise,
	}
}

func settings(all []shard.Setting) (s write.JobSettings) {
	s.Setup, s.Names = wire.Setup(all)
	return s
}

// base turns a value of a domain into one of its base type.
func base(expr string) string { return "CASE WHEN true THEN " + expr + " END" }

// create leaves out domains, which may forbid NULL. An interval keeps its fields, which say how it is read.
func create(table string, columns []write.StagedColumn) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		switch t := c.Type; {
		case t.Fields != "":
			items[i] = "CAST(NULL AS interval " + t.Fields + ")"
		case t.Element != nil && t.Element.Fields != "":
			items[i] = "CAST(NULL AS interval " + t.Element.Fields + "[])"
		default:
			items[i] = base("CAST(NULL AS " + t.SQL + ")")
		}
		items[i] += " AS " + c.Name
	}
	return "CREATE UNLOGGED TABLE " + table + " WITH (autovacuum_enabled = false) AS SELECT " + strings.Join(items, ", ") + " WITH NO DATA"
}

// equal compares arrays where NULLs count, since a join can hash those, but not IS NOT DISTINCT FROM.
func equal(t *value.Type, a, b string, how write.Comparison) string {
	compare := func(a, b string) string {
		if how.Nulls {
			return "ARRAY[" + base(a) + "] = ARRAY[" + base(b) + "]"
		}
		return a + " = " + b
	}
	asText := compare("("+a+")::pg_catalog.text COLLATE pg_catalog.\"C\"", "("+b+")::pg_catalog.text")
	switch {
	case t.Family == value.Other && how.Unique && how.Nulls: // it may be an array itself
		return a + " IS NOT DISTINCT FROM " + b
	case t.Family == value.Other && !how.Unique, how.Exact && t.Large:
		return asText
	case how.Exact && (t.Family == value.Float || t.Family == value.Number && t.Bits == 0 || t.Collation != nil):
		return compare(a, b) + " AND " + asText
	}
	return compare(a, b)
}

func update(j write.Join, set []write.Assignment) string {
	items := make([]string, len(set))
	for i, a := range set {
		items[i] = a.Column + " = " + a.Value
	}
	return "UPDATE " + j.Table + " t SET " + strings.Join(items, ", ") + " FROM " + j.Staging + " b WHERE " + j.On
}

// raise keeps nextval out between its look and its setval, by ALTER SEQUENCE, if it can get that lock soon.
func raise(s *schema.Sequence, id int64) string {
	behind := fmt.Sprintf("FROM %s WHERE last_value < %d OR last_value = %[2]d AND NOT is_called", s.SQL, id)
	return "DO " + syntax.QuoteString(fmt.Sprintf(`BEGIN
		IF NOT EXISTS (SELECT %[1]s) THEN RETURN; END IF;
		DECLARE
			patience text := current_setting('lock_timeout');
		BEGIN
			PERFORM set_config('lock_timeout', '200ms', true);
			EXECUTE format('ALTER SEQUENCE %%s OWNER TO %%s', %[2]d::regclass, (SELECT relowner::regrole FROM pg_class WHERE oid = %[2]d));
			PERFORM set_config('lock_timeout', patience, true);
		EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN
		END;
		PERFORM setval(%[2]d, %[3]d) %[1]s;
	END`, behind, s.ID, id))
}
