// Package stream captures the changes of a PostgreSQL database, by logical decoding with pgoutput.
// It implements replicate.Dialect and replicate.Source.
//
// A replication has a slot and a publication of one name. The publication lists each table and
// each partition, and only after giving it REPLICA IDENTITY FULL: a published table without an
// identity would make the application's UPDATE and DELETE fail.
package stream

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

var syntax query.Syntax

// Dialect implements replicate.Dialect.
type Dialect struct{}

// Source implements replicate.Dialect.
func (Dialect) Source(url string, log *slog.Logger) (replicate.Source, error) {
	return newSource(url, log)
}

func newSource(url string, log *slog.Logger) (*source, error) {
	connector, err := wire.NewConnector(url, "")
	if err != nil {
		return nil, err
	}
	return &source{Link: replicate.Link{Connector: connector, Codec: wire.Codec{}, Setup: settingsSQL}, url: url, log: log}, nil
}

// settingsSQL makes values come out in their canonical form, lifts the limits of a role or a database,
// and passes a fence.
const settingsSQL = `SELECT pg_catalog.set_config(name, value, false) FROM (VALUES
	('search_path', 'pg_catalog'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),
	('extra_float_digits', '3'), ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('standard_conforming_strings', 'on'),
	('statement_timeout', '0'), ('lock_timeout', '0'), ('jit', 'off'), ('shardway.pass', 'on'), ('synchronous_commit', 'local'),
	('default_transaction_isolation', 'read committed'), ('default_transaction_read_only', 'off')) s (name, value)`

// ParsePosition reads a log sequence number, such as 0/16B3748.
func ParsePosition(lsn string) (change.Position, error) {
	var high, low uint32
	if _, err := fmt.Sscanf(lsn, "%X/%X", &high, &low); err != nil {
		return 0, fmt.Errorf("%q is not a log sequence number", lsn)
	}
	return change.Position(high)<<32 | change.Position(low), nil
}

// Format implements replicate.Dialect.
func (Dialect) Format(p change.Position) string {
	return fmt.Sprintf("%X/%X", uint32(p>>32), uint32(p))
}

// Install implements replicate.Dialect.
func (Dialect) Install(c shard.Conn, statements ...string) error {
	group := []string{"SELECT pg_advisory_xact_lock(" + lockKey("install") + ")"}
	for _, sql := range statements {
		group = append(group, strings.ReplaceAll(sql, "BYTES", "bytea"))
	}
	return shard.Exec(c, group...)
}

// lockKey returns the two halves of an advisory lock's key.
func lockKey(name string) string {
	const class = 0x73777265 // "swre"
	return fmt.Sprintf("%d, %d", class, xxhash.Sum64String(name)>>33)
}

// LockSQL implements replicate.Dialect. The server soon notices a holder whose machine has gone.
func (Dialect) LockSQL(name string) string {
	return "SELECT pg_try_advisory_lock(" + lockKey(name) + "), set_config('idle_session_timeout', '0', false), " +
		"set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '5', false), set_config('tcp_keepalives_count', '3', false)"
}

// UnlockSQL implements replicate.Dialect.
func (Dialect) UnlockSQL(name string) string {
	return "SELECT pg_advisory_unlock(" + lockKey(name) + ")"
}

// LockedSQL implements replicate.Dialect.
func (Dialect) LockedSQL(name string) string {
	return "SELECT true FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND (classid, objid) = (" + lockKey(name) + ")" +
		" AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
}

// EmptySQL implements replicate.Dialect. It reaches partitions, but not the tables that inherit.
func (Dialect) EmptySQL(t *schema.Table) string {
	return "DELETE FROM " + t.SQL + " WHERE tableoid = " + syntax.QuoteString(t.SQL) + "::regclass OR (SELECT relkind = 'p' FROM pg_class WHERE oid = " +
		syntax.QuoteString(t.SQL) + "::regclass)"
}
