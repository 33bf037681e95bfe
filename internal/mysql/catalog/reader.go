// Package catalog reads the schema of a MySQL or MariaDB database from information_schema.
//
// It works under any session settings, and leaves them as they were. The server shows a user only
// what that user has privileges on, so the connection's user needs all privileges on the database.
package catalog

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Reader reads the catalogs of servers that are set up alike. The zero value is ready, and it is safe
// for concurrent use.
type Reader struct {
	collations keys.Collations
	syntax     atomic.Pointer[query.Syntax]
}

// Read returns a fresh catalog of c's default database, without placement. It takes one round trip,
// once it knows the server and the collations.
func (r *Reader) Read(c shard.Conn) (*schema.Catalog, error) {
	catalog, err := r.read(c)
	if err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	return catalog, nil
}

func (r *Reader) read(c shard.Conn) (*schema.Catalog, error) {
	syntax, err := r.probe(c)
	if err != nil {
		return nil, err
	}
	b := newBuilder(r, c, syntax)
	if err := run(c, syntax, b.steps()); err != nil {
		return nil, err
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.finish()
}

// MariaDB reports whether the catalogs that were read are MariaDB's, not MySQL's.
func (r *Reader) MariaDB() bool {
	known := r.syntax.Load()
	return known != nil && known.MariaDB
}

// probe returns how the server spells what it stores.
func (r *Reader) probe(c shard.Conn) (query.Syntax, error) {
	if known := r.syntax.Load(); known != nil {
		return *known, nil
	}
	row, err := shard.QueryRow(c, wire.Codec{}, selectSQL("DUAL", "@@version", "@@lower_case_table_names"))
	if err != nil {
		return query.Syntax{}, err
	}
	syntax := wire.ServerSyntax(row.Text(0), row.Text(1))
	r.syntax.Store(&syntax)
	return syntax, nil
}

// step is a query, and what takes its rows.
type step struct {
	sql string
	add func(shard.Record)
}

// What keeps a session's settings from changing the answers. MySQL would give a table's
// AUTO_INCREMENT value from a cache.
const (
	mariaDBPrefix = "SET STATEMENT sql_mode = 0, sql_quote_show_create = 1, sql_big_selects = 1, max_statement_time = 0," +
		" time_zone = _latin1'+00:00' FOR SELECT"
	mySQLPrefix = "SELECT /*+ SET_VAR(sql_big_selects = ON) SET_VAR(max_execution_time = 0) */"
	mySQLBefore = "SET @_shardway_expiry = @@information_schema_stats_expiry, information_schema_stats_expiry = 0"
	mySQLAfter  = "SET information_schema_stats_expiry = @_shardway_expiry, @_shardway_expiry = NULL"
)

func run(c shard.Conn, syntax query.Syntax, steps []step) error {
	prefix, statements := mariaDBPrefix, []string(nil)
	if !syntax.MariaDB {
		prefix, statements = mySQLPrefix, []string{mySQLBefore}
	}
	first := len(statements)
	for _, s := range steps {
		statements = append(statements, prefix+strings.TrimPrefix(s.sql, "SELECT"))
	}
	if !syntax.MariaDB {
		statements = append(statements, mySQLAfter)
	}
	results, err := shard.QueryGroup(c, wire.Codec{}, statements...)
	if err != nil {
		return err
	}
	for i, s := range steps {
		for _, row := range results[first+i] {
			s.add(row)
		}
	}
	return nil
}

// show runs one of MySQL's SHOW statements, whose results would follow the session's settings.
func (b *builder) show(sql string) ([]shard.Record, error) {
	var before, after string
	for _, s := range [][2]string{{"character_set_results", "utf8mb4"}, {"sql_select_limit", "18446744073709551615"}, {"sql_big_selects", "ON"}} {
		before += fmt.Sprintf(", @_shardway_%s = @@%[1]s, %[1]s = %s", s[0], s[1])
		after += fmt.Sprintf(", %s = @_shardway_%[1]s, @_shardway_%[1]s = NULL", s[0])
	}
	if err := shard.Exec(b.conn, "SET"+before[1:]); err != nil {
		return nil, err
	}
	results, err := shard.QueryGroup(b.conn, wire.Codec{}, sql)
	if err = cmp.Or(shard.Exec(b.conn, "SET"+after[1:]), err); err != nil {
		return nil, err
	}
	return results[0], nil
}

// selectSQL returns a query for all rows, as UTF-8 whatever the session's character set.
func selectSQL(from string, columns ...string) string {
	for i, column := range columns {
		columns[i] = "CAST(CONVERT(" + column + " USING utf8mb4) AS BINARY)"
	}
	return "SELECT " + strings.Join(columns, ", ") + " FROM " + from + " LIMIT 18446744073709551615"
}

// steps joins nothing on the server, where MariaDB would open the tables of every database.
func (b *builder) steps() []step {
	const is = "information_schema."
	// MariaDB lists a table's keys in the order in which it checks them. MySQL does not tell.
	keyOrder, expression := "", "NULL"
	if !b.syntax.MariaDB {
		keyOrder, expression = " ORDER BY table_name, index_name, seq_in_index", "expression"
	}
	steps := []step{
		{selectSQL("DUAL", "DATABASE()"), func(row shard.Record) { b.catalog.Database = row.Text(0) }},
		{selectSQL(is+"engines", "engine", "transactions", "xa"), b.addEngine},
		{selectSQL(is+"tables WHERE table_schema = DATABASE()", "table_name", "table_type", "engine", "auto_increment"), b.addTable},
		{selectSQL(is+"columns WHERE table_schema = DATABASE() ORDER BY ordinal_position", "table_name", "column_name",
			"column_type", "data_type", "character_set_name", "collation_name", "is_nullable", "column_default", "extra", "generation_expression"), b.addColumn},
		{selectSQL(is+"statistics WHERE table_schema = DATABASE() AND non_unique = 0"+keyOrder,
			"table_name", "index_name", "column_name", "sub_part", expression), b.addKeyPart},
		{selectSQL(is+"referential_constraints WHERE constraint_schema = DATABASE() ORDER BY constraint_name", "table_name", "constraint_name",
			"unique_constraint_schema", "referenced_table_name", "delete_rule", "update_rule"), b.addForeignKey},
		{selectSQL(is+"key_column_usage WHERE table_schema = DATABASE() AND referenced_column_name IS NOT NULL ORDER BY ordinal_position",
			"table_name", "constraint_name", "column_name", "referenced_column_name"), b.addForeignKeyPart},
		{selectSQL(is+"views WHERE table_schema = DATABASE()", "table_name", "view_definition",
			"definer", "security_type", "check_option"), b.addView},
		{selectSQL(is+"triggers WHERE event_object_schema = DATABASE() ORDER BY trigger_name",
			"event_object_table", "trigger_name", "action_statement", "sql_mode", "action_timing", "event_manipulation"), b.addTrigger},
		{selectSQL(is+"routines WHERE routine_schema = DATABASE() ORDER BY routine_name",
			"routine_name", "routine_definition", "sql_mode", "is_deterministic", "routine_type"), b.addRoutine},
		{selectSQL(is+"parameters WHERE specific_schema = DATABASE() AND ordinal_position > 0", "specific_name", "parameter_name"), b.addParameter},
	}
	if b.syntax.MariaDB {
		steps = append(steps, step{selectSQL(is+"check_constraints WHERE constraint_schema = DATABASE()", "table_name", "check_clause"), b.addCheck})
	} else {
		steps = append(steps, step{selectSQL(is+"table_constraints WHERE constraint_schema = DATABASE() AND constraint_type = 'CHECK'", "table_name", "NULL"), b.addCheck})
	}
	return steps
}
