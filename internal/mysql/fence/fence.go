// Package fence keeps a MySQL or MariaDB database from taking writes. It implements move.Fencer.
//
// The flag is a row, which the triggers read under a lock, and so as it is now.
package fence

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/mysql/commit"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Fencer has no state.
type Fencer struct{}

var syntax = query.Syntax{MySQL: true}

const (
	body = `BEGIN
	DECLARE closed int;
	IF @_shardway_pass IS NULL THEN
		SELECT shut INTO closed FROM _shardway_fence WHERE one = 1 LOCK IN SHARE MODE;
		IF closed THEN
			SIGNAL SQLSTATE '25006' SET MESSAGE_TEXT = 'this database is fenced: shardway has moved its rows. Connect to the proxy.';
		END IF;
	END IF;
END`
	triggersSQL = `SELECT trigger_name, event_object_table, event_manipulation FROM information_schema.triggers
		WHERE trigger_schema = DATABASE() AND trigger_name LIKE '!_shardway!_fence!_%' ESCAPE '!'`
	tablesSQL = `SELECT table_name FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND table_name NOT LIKE '!_shardway!_%' ESCAPE '!'`
)

// PassSQL implements move.Fencer.
func (Fencer) PassSQL() string { return "SET @_shardway_pass = 1" }

// Install implements move.Fencer. No trigger sees TRUNCATE or a schema change.
func (Fencer) Install(c shard.Conn, _ bool) error {
	return shard.Exec(c, "CREATE TABLE IF NOT EXISTS _shardway_fence (one int PRIMARY KEY, shut int NOT NULL) ENGINE = InnoDB",
		"INSERT IGNORE INTO _shardway_fence VALUES (1, 0)")
}

// Additions implements move.Fencer.
func (Fencer) Additions(c shard.Conn) (steps [][]string, err error) {
	results, err := shard.QueryGroup(c, wire.Codec{}, triggersSQL, tablesSQL)
	if err != nil {
		return nil, err
	}
	has, taken := map[[2]string]bool{}, map[string]bool{}
	for _, row := range results[0] {
		taken[row.Text(0)], has[[2]string{row.Text(1), row.Text(2)}] = true, true
	}
	for _, row := range results[1] {
		for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
			if table := row.Text(0); !has[[2]string{table, event}] {
				name := triggerName(table + " " + event)
				for taken[name] { // it went with a table that was renamed
					name = triggerName(name)
				}
				steps = append(steps, []string{fmt.Sprintf("CREATE TRIGGER %s BEFORE %s ON %s FOR EACH ROW %s", name, event, syntax.QuoteName(table), body)})
			}
		}
	}
	return steps, nil
}

func triggerName(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("_shardway_fence_%x", sum[:8])
}

// Removals implements move.Fencer.
func (Fencer) Removals(c shard.Conn) (steps [][]string, err error) {
	results, err := shard.QueryGroup(c, wire.Codec{}, triggersSQL, "SHOW TABLES LIKE '_shardway_fence'")
	if err != nil {
		return nil, err
	}
	for _, row := range results[0] {
		steps = append(steps, []string{"DROP TRIGGER IF EXISTS " + syntax.QuoteName(row.Text(0))})
	}
	if len(results[1]) > 0 {
		steps = append(steps, []string{"DROP TABLE IF EXISTS _shardway_fence"})
	}
	return steps, nil
}

// Disturbs implements move.Fencer. A transaction that has read a table, and writes it while DDL waits
// for it, is rolled back as a deadlock.
func (Fencer) Disturbs() bool { return true }

// SetSQL implements move.Fencer.
func (Fencer) SetSQL(shut bool) []string {
	return []string{fmt.Sprintf("UPDATE _shardway_fence SET shut = %t", shut)}
}

// Undecided implements move.Fencer. A prepared branch may have dropped its shared locks, and the
// server does not say which database it has written.
func (Fencer) Undecided(c shard.Conn) ([]string, error) { return commit.Dialect{}.Prepared(c) }

// idsSQL lists a database's files or tables with their ids, from one of InnoDB's dictionaries. Those
// may have a spelling of their own for the unusual characters of a name.
func idsSQL(id, dictionary string) string {
	return "SELECT SUBSTRING_INDEX(name, '/', -1), " + id + " FROM information_schema." + dictionary + `
		WHERE CAST(LOWER(name) AS BINARY) LIKE CAST(CONCAT(REPLACE(REGEXP_REPLACE(LOWER(DATABASE()), '[^a-z0-9_]', '%'), '_', '!_'), '/%') AS BINARY) ESCAPE '!'
		ORDER BY 2`
}

// Stamps implements move.Fencer. InnoDB gives a table or a partition, and its file, a new id when it
// empties or rebuilds it. MySQL's list of tables locks each table of the server in turn, so it is
// read only if one has no file of its own.
func (Fencer) Stamps(c shard.Conn) (map[string]string, error) {
	mariaDB, ids := c.Settings().Syntax.MariaDB, idsSQL("space", "innodb_tablespaces_brief")
	if mariaDB {
		ids = idsSQL("table_id", "innodb_sys_tables")
	}
	results, err := shard.QueryGroup(c, wire.Codec{}, tablesSQL,
		"SELECT table_name, ordinal_position, column_name, column_type FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY 2", ids)
	if err == nil && !mariaDB && !haveFiles(results[0], results[2]) {
		var tables [][]shard.Record
		if tables, err = shard.QueryGroup(c, wire.Codec{}, idsSQL("table_id", "innodb_tables")); err == nil {
			results[2] = tables[0]
		}
	}
	if err != nil {
		return nil, err
	}
	stamps := map[string]string{}
	for _, row := range results[0] {
		stamps[row.Text(0)] = ""
	}
	for _, row := range results[1] {
		if stamp, isTable := stamps[row.Text(0)]; isTable {
			stamps[row.Text(0)] = stamp + row.Text(2) + " " + row.Text(3) + ", "
		}
	}
	for _, row := range results[2] {
		if name := row.Text(0); !strings.HasPrefix(name, "_shardway_") && !strings.HasPrefix(name, "#sql") {
			stamps[name] += row.Text(1) + ", "
		}
	}
	return stamps, nil
}

func haveFiles(tables, files []shard.Record) bool {
	named := map[string]bool{}
	for _, file := range files {
		table, _, _ := strings.Cut(file.Text(0), "#p#")
		named[table] = true
	}
	return !slices.ContainsFunc(tables, func(t shard.Record) bool { return !named[t.Text(0)] })
}

// Oldest implements move.Fencer.
func (Fencer) Oldest(c shard.Conn) (string, error) {
	rows, err := shard.Query(c, wire.Codec{}, `SELECT CONCAT('the open transaction of connection ', p.id, ' (user ', p.user, ', from ', p.host, '), begun ',
		TIMESTAMPDIFF(SECOND, t.trx_started, NOW()), ' s ago')
		FROM information_schema.innodb_trx t JOIN information_schema.processlist p ON p.id = t.trx_mysql_thread_id
		WHERE p.id <> CONNECTION_ID() ORDER BY p.db <=> DATABASE() DESC, t.trx_started LIMIT 1`)
	if len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

// Delaying implements move.Fencer. Neither waits for a transaction.
func (Fencer) Delaying(shard.Conn, time.Duration) (string, error) { return "", nil }
