package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// source implements replicate.Source.
type source struct{ replicate.Link }

// needed is the settings that capture depends on. Those that a server may lack are harmless if it does.
var needed = []struct {
	name, value string
	optional    bool
}{
	{"log_bin", "ON", false},
	{"binlog_format", "ROW", false},
	{"binlog_row_image", "FULL", false},
	{"binlog_row_metadata", "FULL", false},
	{"binlog_row_value_options", "", true},
	{"binlog_alter_two_phase", "OFF", true},
}

func (s *source) variables(ctx context.Context, names ...string) (map[string]string, error) {
	results, err := s.Query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('"+strings.Join(names, "', '")+"')")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, row := range results[0] {
		values[row.Text(0)] = row.Text(1)
	}
	return values, nil
}

func cannot(format string, args ...any) error {
	return fmt.Errorf("the source cannot be captured: "+format, args...)
}

// Check implements replicate.Source.
func (s *source) Check(ctx context.Context) error {
	var names []string
	for _, setting := range needed {
		names = append(names, setting.name)
	}
	values, err := s.variables(ctx, names...)
	if err != nil {
		return err
	}
	for _, setting := range needed {
		switch has, known := values[setting.name]; {
		case !known && !setting.optional:
			err = errors.Join(err, cannot("it has no setting %s. Use MySQL 8.0 or MariaDB 10.5, or later", setting.name))
		case setting.name == "log_bin" && has != setting.value:
			err = errors.Join(err, cannot("it has no binary log. Start it with log_bin"))
		case known && !strings.EqualFold(has, setting.value):
			err = errors.Join(err, cannot("%s is %s. Run SET GLOBAL %[1]s = '%[3]s', put that in its option file, and have the application connect anew",
				setting.name, has, setting.value))
		}
	}
	if err != nil {
		return err
	}
	return s.checkLog(ctx)
}

// checkLog makes sure that the user may read the log, and that it has the database's changes.
func (s *source) checkLog(ctx context.Context) error {
	status, err := s.status(ctx)
	if err == nil {
		err = s.probe(ctx, status)
	}
	if shard.IsServerError(err) {
		return cannot("%w. Run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* for its user", err)
	} else if err != nil {
		return err
	}
	listed := func(column int) bool {
		return strings.Contains(","+status.Text(column)+",", ","+s.Connector.Database()+",")
	}
	if listed(3) || status.Text(2) != "" && !listed(2) {
		return cannot("binlog_do_db or binlog_ignore_db keeps the database out of the binary log. Change that option, and restart the server")
	}
	return s.checkTables(ctx)
}

func (s *source) checkTables(ctx context.Context) error {
	results, err := s.Query(ctx,
		"SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SYSTEM VERSIONED'",
		"SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND column_type LIKE '%COMPRESSED*/'",
		"SELECT table_name, engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'"+
			" AND table_name NOT LIKE '!_shardway!_%' ESCAPE '!'"+
			" AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')")
	if err != nil {
		return err
	}
	for _, row := range results[0] {
		err = errors.Join(err, cannot("table %q is system-versioned, and its history cannot be replicated. Drop its system versioning", row[0]))
	}
	for _, row := range results[1] {
		err = errors.Join(err, cannot("column %q of table %q is COMPRESSED. Define it without that", row[1], row[0]))
	}
	for _, row := range results[2] {
		err = errors.Join(err, cannot("table %q has engine %s, which has no snapshots. Run ALTER TABLE ... ENGINE = InnoDB", row[0], row[1]))
	}
	return err
}

func (s *source) probe(ctx context.Context, status shard.Record) error {
	at, err := PositionOf(status.Text(0), status.Int(1))
	if err != nil {
		return err
	}
	return s.scan(ctx, at, func(*event) (bool, error) { return false, nil })
}

// status returns the log's file and offset, and its two filters.
func (s *source) status(ctx context.Context) (shard.Record, error) {
	row, err := s.Row(ctx, "SHOW MASTER STATUS")
	if sqlerr.Is(err, sqlerr.Syntax) { // MySQL 8.4
		row, err = s.Row(ctx, "SHOW BINARY LOG STATUS")
	}
	if row == nil && err == nil {
		err = cannot("it has no binary log. Start it with log_bin")
	}
	return row, err
}

// Identity implements replicate.Source.
func (s *source) Identity(ctx context.Context) (string, error) {
	values, err := s.variables(ctx, "server_id", "server_uuid")
	return values["server_id"] + " " + values["server_uuid"] + " " + s.Connector.Database(), err
}

// syntax returns how the server reads the statements in its log, unless their sql_mode differs.
func (s *source) syntax(ctx context.Context) (query.Syntax, error) {
	values, err := s.variables(ctx, "version", "lower_case_table_names")
	var major, minor, patch int32
	_, _ = fmt.Sscanf(values["version"], "%d.%d.%d", &major, &minor, &patch) // missing parts count as zero
	return query.Syntax{
		MySQL: true, MariaDB: strings.Contains(values["version"], "MariaDB"), Version: major*10000 + minor*100 + patch,
		BackslashEscapes: true, FoldTables: values["lower_case_table_names"] != "0",
	}, err
}

// Attach implements replicate.Source. The log is kept for as long as the server's settings say.
func (*source) Attach(context.Context, string) error { return nil }

// Detach implements replicate.Source.
func (*source) Detach(context.Context, string) error { return nil }

// Now implements replicate.Source.
func (s *source) Now(ctx context.Context) (change.Position, error) {
	row, err := s.status(ctx)
	if err != nil {
		return 0, err
	}
	return PositionOf(row.Text(0), row.Int(1))
}

// Head implements replicate.Source.
func (s *source) Head(ctx context.Context) (change.Position, error) { return s.Now(ctx) }

// The queries of Tables. The first column of each is a table's name. They group nothing by it, since
// the catalog may ignore its case.
const (
	tablesSQL = `SELECT table_name FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND table_name NOT LIKE '!_shardway!_%' ESCAPE '!' ORDER BY CAST(table_name AS BINARY)`
	columnsSQL = `SELECT table_name, column_name, CONCAT_WS(' ', column_type, collation_name), COALESCE(generation_expression, '') <> '',
		MD5(CONCAT_WS(' ', is_nullable, column_default, extra, generation_expression))
		FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position`
	indexesSQL = `SELECT table_name, index_name, non_unique, CONCAT_WS(' ', column_name, sub_part), seq_in_index FROM information_schema.statistics
		WHERE table_schema = DATABASE() ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`
	constraintsSQL = `SELECT table_name, constraint_name FROM information_schema.table_constraints WHERE table_schema = DATABASE() ORDER BY constraint_name`
	cascadesSQL    = `SELECT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints
		WHERE constraint_schema = DATABASE() AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')) ORDER BY constraint_name`
	referencesSQL = `SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name, referenced_table_schema = DATABASE()
		FROM information_schema.key_column_usage WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL ORDER BY ordinal_position`
)

// Tables implements replicate.Source.
func (s *source) Tables(ctx context.Context) (tables []change.Table, err error) {
	results, err := s.Query(ctx, tablesSQL, columnsSQL, indexesSQL, constraintsSQL, cascadesSQL, referencesSQL)
	if err != nil {
		return nil, err
	}
	about := make([]map[string][]shard.Record, len(results))
	for i, rows := range results {
		about[i] = map[string][]shard.Record{}
		for _, row := range rows {
			about[i][row.Text(0)] = append(about[i][row.Text(0)], row)
		}
	}
	for _, row := range results[0] {
		name := row.Text(0)
		t := describe(name, about[1][name], about[2][name], about[3][name])
		for _, rules := range about[4][name] {
			cascade, err := cascadeOf(rules, about[5][name])
			if err != nil {
				return nil, err
			}
			t.Cascades = append(t.Cascades, cascade)
		}
		if len(t.Columns) > 0 { // or it has just been dropped
			tables = append(tables, t)
		}
	}
	return tables, nil
}

func describe(name string, columns, indexes, constraints []shard.Record) change.Table {
	t, rest := change.Table{Name: schema.Name{Name: name}}, xxhash.New()
	for _, r := range columns {
		t.Columns = append(t.Columns, change.Column{Name: r.Text(1), Type: r.Text(2), Generated: r.Bool(3)})
		_, _ = fmt.Fprintf(rest, "%q", r)
	}
	for _, r := range indexes {
		switch _, _ = fmt.Fprintf(rest, "%q", r); {
		case r.Bool(2):
		case r.Int(4) == 1:
			t.Keys = append(t.Keys, r.Text(3))
		default:
			t.Keys[len(t.Keys)-1] += "," + r.Text(3)
		}
	}
	_, _ = fmt.Fprintf(rest, "%q", constraints)
	t.Rest = fmt.Sprintf("%x", rest.Sum64())
	return t
}

func cascadeOf(rules shard.Record, references []shard.Record) (change.Cascade, error) {
	action := func(rule string) string {
		if rule == "CASCADE" || rule == "SET NULL" {
			return rule
		}
		return ""
	}
	c := change.Cascade{OnDelete: action(rules.Text(2)), OnUpdate: action(rules.Text(3))}
	for _, r := range references {
		if r.Text(1) != rules.Text(1) {
			continue
		}
		if !r.Bool(5) {
			return c, cannot("foreign key %q of table %q cascades from another database, which the binary log does not show. Drop its actions", r[1], r[0])
		}
		c.Parent, c.Columns, c.Refers = schema.Name{Name: r.Text(2)}, append(c.Columns, r.Text(3)), append(c.Refers, r.Text(4))
	}
	return c, nil
}
