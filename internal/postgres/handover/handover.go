// Package handover reads what a client's PostgreSQL connection holds, before a switch takes the client
// to another server. It implements proxy.Handover. Its SQL holds under any session settings.
package handover

import (
	"fmt"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// Handover has no state.
type Handover struct{}

const setup = "SELECT pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true)"

// Residue implements proxy.Handover.
func (Handover) Residue(c shard.Conn, suspects proxy.Suspects) (string, error) {
	marks := "0"
	for _, mark := range suspects.Marks {
		marks += fmt.Sprint(", ", mark)
	}
	results, err := shard.QueryGroup(c, wire.Codec{}, setup, `SELECT CASE
		WHEN pg_my_temp_schema() <> 0 AND EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema())
			THEN 'a temporary table or other object'
		WHEN EXISTS (SELECT FROM pg_cursors WHERE is_holdable) THEN 'a cursor WITH HOLD'
		WHEN EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
			AND NOT (mode = 'ShareLock' AND objsubid = 1 AND classid <> 0 AND classid::int8 << 32 | objid::int8 IN (`+marks+`))) THEN 'an advisory lock'
		END`)
	if err != nil {
		return "", err
	}
	return results[1][0].Text(0), nil
}

// drawnSQL leaves each currval in a setting of the transaction, since asking for one that is not defined fails.
const drawnSQL = `DO $$
DECLARE
	s oid;
	drawn text := '';
BEGIN
	drawn := '0:' || lastval();
	FOR s IN SELECT seqrelid FROM pg_sequence LOOP
		BEGIN
			drawn := drawn || ',' || s || ':' || currval(s);
		EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege OR undefined_table THEN
		END;
	END LOOP;
	PERFORM set_config('shardway.drawn', drawn, true);
EXCEPTION WHEN object_not_in_prerequisite_state OR insufficient_privilege THEN
END $$`

// Memory implements proxy.Handover.
func (Handover) Memory(c shard.Conn) (m proxy.Memory, err error) {
	results, err := shard.QueryGroup(c, wire.Codec{}, setup, drawnSQL,
		"SELECT "+wire.HexSQL("nspname")+", "+wire.HexSQL("relname")+`, split_part(pair, ':', 2) FROM unnest(string_to_array(current_setting('shardway.drawn', true), ','))
			WITH ORDINALITY p (pair, place) LEFT JOIN pg_class c ON c.oid = split_part(pair, ':', 1)::oid
			LEFT JOIN pg_namespace n ON n.oid = relnamespace ORDER BY place`,
		"SELECT pg_listening_channels()")
	if err != nil {
		return m, err
	}
	m.Current = map[schema.Name]int64{}
	for _, row := range results[2][min(1, len(results[2])):] {
		name := schema.Name{Schema: string(wire.FromHex(row[0])), Name: string(wire.FromHex(row[1]))}
		if m.Current[name] = row.Int(2); row.Int(2) == results[2][0].Int(2) {
			m.Last = name
		}
	}
	for _, row := range results[3] {
		m.Channels = append(m.Channels, row.Text(0))
	}
	return m, nil
}

// Farewell implements proxy.Handover. Residue misses nothing, but the round trip brings in the last
// notifications.
func (Handover) Farewell(c shard.Conn) (bool, error) { return false, shard.Exec(c, "") }
