// Package relay lets stored code notify from a PostgreSQL shard other than the first. It implements
// proxy.Relay.
//
// A transaction that has notified cannot prepare, and its notifications cannot be read back. So on
// those shards the routines call shardway.pg_notify in place of the server's. That queues in a table,
// which the proxy empties before the commit. For anybody else it notifies as usual. Clients see the
// first shard's routines, which stay as they were written.
package relay

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

const (
	// batch is how many notifications are taken at once.
	batch = 2000
	// turn makes proxies change a shard one after the other.
	turn = "SELECT pg_catalog.pg_advisory_xact_lock(1937208933, 0)"
)

// Relay implements proxy.Relay.
type Relay struct{}

// Install implements proxy.Relay. A row of the queue is never committed, so only its own transaction sees it.
func (Relay) Install(c shard.Conn) error {
	missing, err := shard.Query(c, wire.Codec{}, "SELECT 1 WHERE to_regclass('shardway.notification') IS NULL")
	if len(missing) == 0 {
		return err
	}
	return shard.Exec(c, turn,
		`CREATE UNLOGGED TABLE IF NOT EXISTS shardway.notification (
			place bigint GENERATED ALWAYS AS IDENTITY, xact xid8 NOT NULL DEFAULT pg_current_xact_id(), channel text, payload text,
			PRIMARY KEY (xact, place))`,
		"GRANT SELECT, INSERT, DELETE ON shardway.notification TO PUBLIC",
		`CREATE OR REPLACE FUNCTION shardway.pg_notify(text, text) RETURNS void LANGUAGE plpgsql AS $$
		BEGIN
			IF pg_catalog.current_setting('shardway.queueing', true) OPERATOR(pg_catalog.=) 'on' THEN
				INSERT INTO shardway.notification (channel, payload) VALUES ($1, $2);
			ELSE
				PERFORM pg_catalog.pg_notify($1, $2);
			END IF;
		END $$`,
		"GRANT EXECUTE ON FUNCTION shardway.pg_notify TO PUBLIC")
}

// Queueing implements proxy.Relay.
func (Relay) Queueing() string { return "SET LOCAL shardway.queueing = 'on'" }

// Take implements proxy.Relay.
func (Relay) Take(c shard.Conn, after int64) (send *shard.Request, last int64, more bool, err error) {
	const own = "xact = pg_catalog.pg_current_xact_id()"
	row, err := shard.QueryRow(c, wire.Codec{}, "WITH taken AS (DELETE FROM shardway.notification WHERE "+own+
		" AND place = ANY (ARRAY(SELECT place FROM shardway.notification WHERE "+own+" AND place > "+strconv.FormatInt(after, 10)+
		" ORDER BY place LIMIT "+strconv.Itoa(batch)+")) RETURNING *)"+
		" SELECT pg_catalog.count(*), pg_catalog.max(place), "+asArray("channel")+", "+asArray("payload")+" FROM taken")
	if err != nil || row[1] == nil {
		return nil, after, false, err
	}
	send = shard.Text("SELECT pg_catalog.count(pg_catalog.pg_notify(c, p)) FROM ROWS FROM (" + fromArray("$1") + ", " + fromArray("$2") + ") n (c, p)")
	send.Prepared, send.Params = true, []shard.Param{{Data: row[2]}, {Data: row[3]}}
	return send, row.Int(1), row.Int(0) == batch, nil
}

// asArray and fromArray carry a column in hex, since the sender's encoding may lack its characters.
func asArray(column string) string {
	return wire.HexSQL("pg_catalog.array_agg(" + column + " ORDER BY place)::pg_catalog.text")
}

func fromArray(digits string) string {
	return "pg_catalog.unnest(" + wire.FromHexSQL(digits) + "::pg_catalog.text[])"
}

// Divert implements proxy.Relay.
func (Relay) Divert(c shard.Conn) (err error) {
	if statements, err := replacements(c); len(statements) == 0 {
		return err
	}
	if c.Status() == shard.Idle {
		if err := shard.Exec(c, "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE", turn); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, shard.Exec(c, "COMMIT")) }()
	}
	statements, err := replacements(c)
	if err != nil {
		return err
	}
	return shard.Exec(c, statements...)
}

// replacements returns a statement for each routine that has yet to be diverted.
func replacements(c shard.Conn) (statements []string, err error) {
	rows, err := shard.Query(c, wire.Codec{}, `SELECT `+wire.HexSQL("pg_catalog.pg_get_functiondef(p.oid)")+`, pg_catalog.current_setting('standard_conforming_strings')
		FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
		WHERE l.lanname IN ('sql', 'plpgsql') AND p.oid >= 16384 AND p.pronamespace <> 'shardway'::pg_catalog.regnamespace
		AND NOT pg_catalog.pg_is_other_temp_schema(p.pronamespace) AND (p.prosrc ILIKE '%notify%' OR p.prosqlbody IS NOT NULL)`)
	for _, row := range rows {
		definition := wire.FromHex(row[0])
		if changed := diverted(definition, query.Syntax{BackslashEscapes: string(row[1]) == "off"}, true, "SELECT"); !slices.Equal(changed, definition) {
			statements = append(statements, "DO $$BEGIN EXECUTE "+wire.FromHexSQL("'"+hex.EncodeToString(changed)+"'")+"; END$$")
		}
	}
	return statements, err
}
