// Package store keeps shardway's own tables on PostgreSQL, in the schema "shardway". It implements
// cluster.Dialect and cluster.AtomicDDL.
//
// Much of its SQL runs on clients' branches, so it holds under any session settings. Every user may
// read the layout and write the directory. Only a proxy, which knows the secret, can store a layout.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/postgres/catalog"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Store serves the shards of one cluster. The zero value is ready, and it is safe for concurrent use.
type Store struct{ reader catalog.Reader }

var syntax query.Syntax

// Keys of advisory locks. Proxies' ids, which are random, serve as keys too.
const (
	layoutLock  = 0x73776c61796f7574 // "swlayout"
	installLock = 0x7377696e7374616c // "swinstal"
)

var objects = []string{
	"CREATE SCHEMA IF NOT EXISTS shardway",
	`CREATE TABLE IF NOT EXISTS shardway.directory (key_id int, digest bytea, part smallint NOT NULL, stamp bigint NOT NULL,
		PRIMARY KEY (key_id, digest))`,
	"CREATE TABLE IF NOT EXISTS shardway.fenced (proxy bigint PRIMARY KEY)",
	`CREATE TABLE IF NOT EXISTS shardway.layout (one int PRIMARY KEY, version bigint NOT NULL, stamp bigint NOT NULL,
		document bytea NOT NULL, held bytea, pending bytea, done int NOT NULL)`,
	"CREATE TABLE IF NOT EXISTS shardway.secret (one int PRIMARY KEY, secret text NOT NULL)",
	"CREATE TABLE IF NOT EXISTS shardway.proxy (id bigint PRIMARY KEY, report bytea NOT NULL)",
	`CREATE TABLE IF NOT EXISTS shardway.shard (one int PRIMARY KEY, format int NOT NULL, cluster bytea NOT NULL,
		name bytea NOT NULL, first_shard bytea NOT NULL)`,
	`CREATE OR REPLACE FUNCTION shardway.save(old_version bigint, new_stamp bigint, new_document bytea, signature text) RETURNS void
	LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	BEGIN
		IF signature IS DISTINCT FROM (SELECT encode(sha256(convert_to(secret, 'UTF8') ||
				sha256(convert_to(old_version || ' ' || new_stamp || ' ', 'UTF8') || new_document)), 'hex') FROM shardway.secret) THEN
			RAISE insufficient_privilege USING MESSAGE = 'only shardway may store the placement';
		END IF;
		UPDATE shardway.layout SET version = old_version + 1, stamp = new_stamp, document = new_document WHERE version = old_version;
		IF NOT FOUND THEN
			RAISE serialization_failure USING MESSAGE = 'could not serialize access due to a concurrent schema change';
		END IF;
	END $$`,
	// ALTER SEQUENCE is the only way to keep nextval out between the look and the setval.
	`CREATE OR REPLACE FUNCTION shardway.give_back(sequence regclass, next bigint, last bigint) RETURNS void
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '1ms' AS $$
	BEGIN
		EXECUTE format('ALTER SEQUENCE %s OWNER TO %s', sequence, (SELECT relowner::regrole FROM pg_class WHERE oid = sequence));
		PERFORM setval(sequence, next - seqincrement) FROM pg_sequence WHERE seqrelid = sequence AND pg_sequence_last_value(sequence) = last;
	EXCEPTION WHEN lock_not_available OR insufficient_privilege OR numeric_value_out_of_range OR null_value_not_allowed OR syntax_error
		OR undefined_table THEN
	END $$`,
	// The connection's currval of a sequence, or with 0 its lastval, if it has one.
	`CREATE OR REPLACE FUNCTION shardway.drawn(sequence oid) RETURNS bigint
	LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
	BEGIN
		RETURN CASE WHEN sequence = 0 THEN lastval() ELSE currval(sequence) END;
	EXCEPTION WHEN OTHERS THEN
		RETURN NULL;
	END $$`,
	"GRANT USAGE ON SCHEMA shardway TO PUBLIC",
	"GRANT SELECT, INSERT, UPDATE, DELETE ON shardway.directory TO PUBLIC",
	"GRANT SELECT ON shardway.layout TO PUBLIC",
	"GRANT EXECUTE ON FUNCTION shardway.save, shardway.drawn TO PUBLIC",
}

// Install implements cluster.Dialect.
func (s *Store) Install(c shard.Conn) error {
	if err := shard.Exec(c, append(s.Begin(), fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", installLock))...); err != nil {
		return err
	}
	rows, err := shard.Query(c, wire.Codec{}, "SELECT FROM pg_tables WHERE schemaname = 'shardway' AND tablename = 'shard'")
	if err == nil && len(rows) == 0 {
		err = shard.Exec(c, objects...)
	}
	if err != nil {
		return err
	}
	return shard.Exec(c, "COMMIT")
}

// DefaultSchema implements cluster.Dialect.
func (*Store) DefaultSchema() string { return "public" }

// ReadCatalog implements cluster.Dialect.
func (s *Store) ReadCatalog(c shard.Conn) (*schema.Catalog, error) { return s.reader.Read(c) }

// Table implements cluster.Dialect.
func (*Store) Table(name string) string { return "shardway." + name }

// Hex implements cluster.Dialect.
func (*Store) Hex(column string) string { return "pg_catalog.encode(" + column + ", 'hex')" }

// InsertNew implements cluster.Dialect.
func (*Store) InsertNew(table, rows string) string {
	return "INSERT INTO " + table + " VALUES " + rows + " ON CONFLICT DO NOTHING"
}

// Begin implements cluster.Dialect.
func (*Store) Begin() []string { return []string{"BEGIN ISOLATION LEVEL READ COMMITTED"} }

// Casually implements cluster.Dialect.
func (*Store) Casually(sql string) []string {
	return []string{"SELECT set_config('synchronous_commit', 'off', true)", sql}
}

// Purge implements cluster.Dialect.
func (*Store) Purge(c shard.Conn, key int32) error {
	return shard.Exec(c, fmt.Sprintf("DELETE FROM shardway.directory WHERE key_id = %d", key))
}

// Duplicate implements cluster.Dialect.
func (*Store) Duplicate(t *schema.Table, k *schema.Key, values []string) error {
	names, values := k.Show(values)
	e := sqlerr.New(sqlerr.Duplicate, `could not create unique index "%s"`, k.Name)
	e.Detail = fmt.Sprintf("Key (%s)=(%s) is duplicated.", strings.Join(names, ", "), strings.Join(values, ", "))
	e.Table, e.Constraint, e.Fields = t.Name.Name, k.Name, map[byte]string{'s': t.Name.Schema}
	return e
}

// Lacks implements cluster.Dialect.
func (*Store) Lacks(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	return ok && slices.Contains([]string{"42P01", "42703", "42704", "42883", "3F000"}, e.Code)
}

// Exists implements cluster.Dialect.
func (*Store) Exists(c shard.Conn, table string) (bool, error) {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT 1 WHERE pg_catalog.to_regclass("+syntax.QuoteString(table)+") IS NOT NULL")
	return len(rows) > 0, err
}

// Owns implements cluster.Dialect.
func (*Store) Owns(t *query.Text, token int32, path []string) bool {
	if token == 0 {
		return slices.Contains(path, "shardway")
	}
	if kind := t.Kind(token); kind != query.WordToken && kind != query.QuotedToken || t.Name(token) != "shardway" {
		return false
	}
	before := token - 1 // the name may be one of a list
	for t.Is(before, ",") {
		before -= 2
	}
	return t.Is(token+1, ".") && !t.Is(token+3, ".") || t.Is(before, "SCHEMA") || t.Is(before, "EXISTS") && t.Is(1, "SCHEMA")
}

// ServerSQL implements cluster.Dialect. Servers that were cloned share their identifier.
func (*Store) ServerSQL() string {
	return "SELECT concat_ws(' ', system_identifier, extract(epoch FROM pg_postmaster_start_time())) FROM pg_control_system()"
}

// MarkSQL implements cluster.Dialect.
func (*Store) MarkSQL(proxy int64) string {
	return fmt.Sprintf("SELECT pg_catalog.pg_advisory_lock_shared(%d)", proxy)
}

// Evict implements cluster.Dialect.
func (*Store) Evict(c shard.Conn, proxy int64) (int, error) {
	rows, err := shard.Query(c, wire.Codec{}, fmt.Sprintf(`SELECT pg_terminate_backend(pid) FROM pg_locks
		WHERE locktype = 'advisory' AND classid = %d AND objid = %d AND objsubid = 1 AND pid IS NOT NULL`, proxy>>32, uint32(proxy)))
	return len(rows), err
}

// AnnounceSQL implements cluster.Dialect.
func (*Store) AnnounceSQL(proxy int64) string {
	return fmt.Sprintf("SELECT pg_try_advisory_lock(%d)", proxy+1)
}

// AliveSQL implements cluster.Dialect.
func (*Store) AliveSQL(column string) string {
	return "NOT pg_try_advisory_xact_lock_shared(" + column + " + 1)"
}

// LockSQL implements cluster.AtomicDDL.
func (*Store) LockSQL() string {
	return fmt.Sprintf("SELECT pg_catalog.pg_advisory_xact_lock(%d)", layoutLock)
}

// Save implements cluster.AtomicDDL. The statement carries a signature, never the secret.
func (*Store) Save(c shard.Conn, secret string, version, stamp int64, document []byte) error {
	inner := sha256.Sum256(append(fmt.Appendf(nil, "%d %d ", version, stamp), document...))
	signature := sha256.Sum256(append([]byte(secret), inner[:]...))
	return shard.Exec(c, fmt.Sprintf("SELECT shardway.save(%d, %d, %s, '%s')",
		version, stamp, syntax.AppendBytes(nil, document), hex.EncodeToString(signature[:])))
}

// Sees implements cluster.AtomicDDL.
func (*Store) Sees(c shard.Conn, t *schema.Table, old bool) error {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT pg_catalog.current_setting('transaction_isolation'), pg_catalog.row_security_active("+
		syntax.QuoteString(t.SQL)+"::pg_catalog.text)")
	switch {
	case err != nil:
		return err
	case old && !strings.HasPrefix(string(rows[0][0]), "read "):
		return sqlerr.Refuse("Run it at READ COMMITTED.", "this change depends on the rows of %q, which the transaction's snapshot may lack", t.Label)
	case string(rows[0][1]) == "t":
		return sqlerr.Refuse("Run it as a user to whom row security does not apply.",
			"this change depends on the rows of %q, which row security may hide", t.Label)
	}
	return nil
}

// Temporary implements cluster.AtomicDDL.
func (*Store) Temporary(c shard.Conn) (names []string, err error) {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT relname FROM pg_catalog.pg_class WHERE relnamespace = pg_catalog.pg_my_temp_schema()")
	for _, row := range rows {
		names = append(names, string(row[0]))
	}
	return names, err
}
