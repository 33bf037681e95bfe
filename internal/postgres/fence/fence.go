// Package fence keeps a PostgreSQL database from taking writes. It implements move.Fencer.
//
// The flag is a sequence, which every snapshot sees as it is now.
package fence

import (
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/postgres/catalog"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
)

// Fencer has no state.
type Fencer struct{}

const (
	lock       = 0x737766656e636521 // "swfence!"
	open, shut = 1, 2
)

// check is the body of both trigger functions.
var check = fmt.Sprintf(`IF current_setting('shardway.pass', true) IS DISTINCT FROM 'on' THEN
		PERFORM pg_advisory_xact_lock_shared(%d);
		IF (SELECT last_value FROM shardway.fence) = %d THEN
			RAISE read_only_sql_transaction USING MESSAGE = 'this database is fenced: shardway has moved its rows', HINT = 'Connect to the proxy.';
		END IF;
	END IF;`, lock, shut)

const traits = "LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp"

// PassSQL implements move.Fencer.
func (Fencer) PassSQL() string {
	return "SET shardway.pass = on; SET search_path = pg_catalog, pg_temp; SET synchronous_commit = on"
}

// Install implements move.Fencer. Only a superuser can also stop schema changes.
func (Fencer) Install(c shard.Conn, alterable bool) error {
	schemaSQL := `DO $$BEGIN
		IF current_setting('is_superuser') = 'on' AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = '_shardway_fence') THEN
			CREATE EVENT TRIGGER _shardway_fence ON ddl_command_start EXECUTE FUNCTION shardway.fence_schema();
			ALTER EVENT TRIGGER _shardway_fence ENABLE ALWAYS;
		END IF;
	END$$`
	if alterable {
		schemaSQL = "DROP FUNCTION shardway.fence_schema CASCADE"
	}
	return shard.Exec(c,
		"CREATE SCHEMA IF NOT EXISTS shardway",
		"CREATE SEQUENCE IF NOT EXISTS shardway.fence",
		"CREATE OR REPLACE FUNCTION shardway.fence_rows() RETURNS trigger "+traits+" AS $$BEGIN "+check+" RETURN NULL; END$$",
		"CREATE OR REPLACE FUNCTION shardway.fence_schema() RETURNS event_trigger "+traits+" AS $$BEGIN "+check+" END$$",
		schemaSQL)
}

// Additions implements move.Fencer. A statement trigger is not inherited, so each partition gets its own.
func (Fencer) Additions(c shard.Conn) (steps [][]string, err error) {
	rows, err := shard.Query(c, wire.Codec{}, `SELECT c.oid::regclass FROM `+catalog.OwnTables+`
		WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = '_shardway_fence' AND tgenabled = 'A')`)
	for _, row := range rows {
		table := string(row[0])
		steps = append(steps, []string{
			"CREATE OR REPLACE TRIGGER _shardway_fence BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON " + table + " EXECUTE FUNCTION shardway.fence_rows()",
			"ALTER TABLE ONLY " + table + " ENABLE ALWAYS TRIGGER _shardway_fence",
		})
	}
	return steps, err
}

// Removals implements move.Fencer. The schema stays if it holds anything else.
func (Fencer) Removals(c shard.Conn) (steps [][]string, err error) {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT tgrelid::regclass FROM pg_trigger WHERE tgname = '_shardway_fence'")
	for _, row := range rows {
		steps = append(steps, []string{"DROP TRIGGER IF EXISTS _shardway_fence ON " + string(row[0])})
	}
	return append(steps, []string{"DROP FUNCTION IF EXISTS shardway.fence_rows, shardway.fence_schema CASCADE"}, []string{
		"DROP SEQUENCE IF EXISTS shardway.fence",
		"DO $$BEGIN DROP SCHEMA IF EXISTS shardway; EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN END$$",
	}), err
}

// Disturbs implements move.Fencer. A transaction that has a lock goes ahead of those who wait for it.
func (Fencer) Disturbs() bool { return false }

// SetSQL implements move.Fencer.
func (Fencer) SetSQL(shuts bool) []string {
	if !shuts {
		return []string{fmt.Sprintf("SELECT setval('shardway.fence', %d)", open)}
	}
	return []string{fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", lock), fmt.Sprintf("SELECT setval('shardway.fence', %d)", shut)}
}

// Undecided implements move.Fencer. A prepared transaction keeps its lock, so there is none.
func (Fencer) Undecided(shard.Conn) ([]string, error) { return nil, nil }

// Stamps implements move.Fencer.
func (Fencer) Stamps(c shard.Conn) (map[string]string, error) {
	rows, err := shard.Query(c, wire.Codec{}, `SELECT c.oid::regclass, concat(c.relfilenode,
		ARRAY(SELECT (attnum, attname, atttypid, atttypmod)::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum)) FROM `+catalog.OwnTables)
	stamps := map[string]string{}
	for _, row := range rows {
		stamps[string(row[0])] = string(row[1])
	}
	return stamps, err
}

// transactions describes the open and the prepared ones.
const transactions = `(SELECT format('the open transaction of server process %s (user %s, from %s), begun %s s ago', pid, usename,
			coalesce(host(client_addr) || ':' || client_port, 'an unknown address'), coalesce(round(extract(epoch FROM now() - xact_start))::text, 'some')),
		xact_start, datname, pid, backend_xid FROM pg_stat_activity
	UNION ALL SELECT format('the prepared transaction %L', gid), prepared, database, NULL, transaction FROM pg_prepared_xacts) t (what, since, db, pid, id)`

// oldest describes the oldest transaction that meets a condition, if there is one.
func oldest(c shard.Conn, condition string) (string, error) {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT what FROM "+transactions+" WHERE "+condition+" ORDER BY since LIMIT 1")
	if len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

// Oldest implements move.Fencer.
func (Fencer) Oldest(c shard.Conn) (string, error) {
	return oldest(c, "db = current_database() AND (pid IS NULL OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'relation' AND mode <> 'AccessShareLock'))")
}

// Delaying implements move.Fencer. A new replication slot waits for the writers of all databases.
func (Fencer) Delaying(c shard.Conn, limit time.Duration) (string, error) {
	return oldest(c, fmt.Sprintf(`id IN (SELECT transactionid FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE NOT granted AND datname = current_database() AND usename = current_user AND query ~* 'create_(logical_)?replication_slot'
		AND waitstart < now() - interval '%d ms')`, limit.Milliseconds()))
}
