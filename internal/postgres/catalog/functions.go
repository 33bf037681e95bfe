package catalog

import (
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// keywordFunctions returns the keywords that act as calls, and are not pure.
func keywordFunctions() map[string]schema.Function {
	clock := schema.Function{Clock: true}
	return map[string]schema.Function{
		"current_date": clock, "current_time": clock, "current_timestamp": clock, "localtime": clock, "localtimestamp": clock,
		"current_catalog": {Session: true},
		"grouping":        {Aggregate: true}, "json_arrayagg": {Aggregate: true}, "json_objectagg": {Aggregate: true},
	}
}

// declared returns what a row that starts with name, aggregate, set and volatility says.
func declared(row shard.Record) schema.Function {
	return schema.Function{Aggregate: row.Bool(1), Rows: row.Bool(2), Volatile: row.Text(3) == "v"}
}

func addBuiltin(all map[string]schema.Function, row shard.Record) {
	name := strings.ToLower(row.Text(0))
	f := declared(row).Merge(correction(name))
	// Object ids differ between the shards, and so does what the pg_ functions report.
	f.Session = f.Session || row.Bool(4) || strings.HasPrefix(name, "pg_") && row.Text(3) != "i"
	if pure.has(name) {
		f = schema.Function{}
	}
	if strings.HasPrefix(name, "pg_sleep") {
		f.Session = false
	}
	if f != (schema.Function{}) {
		all[name] = all[name].Merge(f)
	}
}

// correction returns what pg_proc does not say of a built-in function, or of a known extension's.
func correction(name string) schema.Function {
	f := schema.Function{Clock: clock.has(name), Volatile: name == "version", Pins: pins.has(name), Notifies: name == "pg_notify"}
	f.Session = f.Pins || session.has(name)
	if unsafe.has(name) {
		f.Unsafe = "function " + name + "() reads tables that its arguments name, and would see only one shard's rows"
	}
	return f
}

// names is a list of function names. One that ends in * is a prefix.
type names []string

func (list names) has(name string) bool {
	for _, entry := range list {
		if prefix, ok := strings.CutSuffix(entry, "*"); name == entry || ok && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

var (
	clock = names{"now", "transaction_timestamp", "statement_timestamp", "clock_timestamp", "timeofday", "age", "moddatetime"}

	session = names{
		"nextval", "setval", "currval", "lastval", "set_config", "current_database", "current_query", "txid_*",
		"lo_*", "loread", "lowrite", "inet_client_*", "inet_server_*", "mxid_age", "currtid2", "row_security_active", "autoinc",
	}

	pins = names{
		"pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock", "pg_try_advisory_lock_shared",
		"setseed", "dblink*", "pg_replication_origin_session_setup",
	}

	unsafe = names{
		"query_to_xml", "query_to_xml_and_xmlschema", "cursor_to_xml", "table_to_xml", "table_to_xml_and_xmlschema",
		"schema_to_xml", "schema_to_xml_and_xmlschema", "database_to_xml", "database_to_xml_and_xmlschema",
		"ts_stat", "ts_rewrite", "crosstab*", "connectby", "xpath_table", "check_primary_key", "check_foreign_key",
	}

	// pure is those that the rules above would misjudge.
	pure = names{
		"int4", "int8", "pg_typeof", "pg_column_size", "pg_has_role", "pg_collation_for", "pg_client_encoding",
		"pg_trigger_depth", "pg_input_is_valid", "tsvector_update_trigger*", "suppress_redundant_updates_trigger",
	}
)
