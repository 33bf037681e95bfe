package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// muteSQL makes the function that turns triggers off and on until the end of a transaction. Any
// user can read it, so it holds only the digest of its password.
const muteSQL = `CREATE OR REPLACE FUNCTION shardway.mute(muted boolean, password text) RETURNS void
	LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	BEGIN
		IF encode(sha256(convert_to(password, 'UTF8')), 'hex') IS DISTINCT FROM '%s' THEN
			RAISE insufficient_privilege USING MESSAGE = 'only shardway may turn triggers off';
		END IF;
		PERFORM set_config('session_replication_role', CASE WHEN muted THEN 'replica' ELSE 'origin' END, true);
	END $$`

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func mutePassword(secret string) string { return digest("mute " + secret) }

// InstallMute implements cluster.AtomicDDL.
func (s *Store) InstallMute(c shard.Conn, secret string) error {
	return shard.Exec(c, append(s.Begin(), fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", installLock),
		fmt.Sprintf(muteSQL, digest(mutePassword(secret))), "GRANT EXECUTE ON FUNCTION shardway.mute TO PUBLIC", "COMMIT")...)
}

// Mute implements cluster.AtomicDDL. The password is a parameter, which other sessions cannot see.
func (*Store) Mute(c shard.Conn, secret string, on bool) error {
	err := c.Send(&shard.Request{
		SQL: []byte("SELECT shardway.mute(" + strconv.FormatBool(on) + ", $1)"), Prepared: true,
		Params: []shard.Param{{Data: []byte(mutePassword(secret))}},
	})
	if err == nil {
		_, err = shard.Relay(c, nil)
	}
	if err == nil || c.Broken() {
		return err
	}
	e := sqlerr.From(err)
	if e.Code == "42501" {
		return sqlerr.Refuse("Run GRANT SET ON PARAMETER session_replication_role for the login in the shards' URLs.",
			"shardway cannot copy the values of a reference table's triggers to the other shards: %s", e.Message)
	}
	return sqlerr.New(sqlerr.Condition{Code: e.Code}, "%s", e.Message) // its context can show the parameter
}
