package stream

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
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
	return wire.ServerSyntax(values["version"], values["lower_case_table_names"]), err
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
