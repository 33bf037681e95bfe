package store

import (
	"encoding/hex"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// The rights on shardway's tables that a client's reads use, and those that its writes use.
var (
	readRights  = map[string]string{"directory": "SELECT", "gate": "SELECT", "verdict": "SELECT", "swept": "SELECT"}
	writeRights = map[string]string{
		"directory": "SELECT, INSERT, UPDATE, DELETE", "gate": "SELECT, UPDATE", "verdict": "SELECT, INSERT", "swept": "SELECT",
	}
)

// accountSQL gives the two parts of the connection's account.
const accountSQL = `SELECT HEX(LEFT(account, CHAR_LENGTH(account) - CHAR_LENGTH(host) - 1)), HEX(host)
	FROM (SELECT CURRENT_USER() account, SUBSTRING_INDEX(CURRENT_USER(), '@', -1) host) me LIMIT 1`

// Enable implements cluster.Enabler.
func (s *Store) Enable(client, own shard.Conn, writes bool) (complete bool, err error) {
	if _, err := client.Describe([]byte("DELETE FROM _shardway_directory WHERE key_id = 0"), nil); !isDenied(err) {
		return true, err
	}
	if writes {
		return true, s.grant(client, own, writeRights)
	}
	if _, err := client.Describe([]byte("SELECT 1 FROM _shardway_directory"), nil); !isDenied(err) {
		return false, err
	}
	return false, s.grant(client, own, readRights)
}

// WritableSQL implements cluster.Enabler. It counts the rights of active roles too.
func (*Store) WritableSQL() string {
	return "SELECT 1 FROM information_schema.COLUMNS WHERE table_schema = DATABASE() AND LOCATE('" + prefix + "', table_name) <> 1" +
		" AND (LOCATE('insert', privileges) OR LOCATE('update', privileges)) LIMIT 1"
}

func (*Store) grant(client, own shard.Conn, rights map[string]string) error {
	rows, err := shard.Query(client, wire.Codec{}, accountSQL)
	if err != nil {
		return err
	}
	syntax := own.Settings().Syntax
	account := syntax.QuoteName(unhex(rows[0][0])) + "@" + syntax.QuoteName(unhex(rows[0][1]))
	for table, list := range rights {
		if err := shard.Exec(own, "GRANT "+list+" ON "+prefix+table+" TO "+account); err != nil {
			return err
		}
	}
	return nil
}

func isDenied(err error) bool { return sqlerr.HasNumber(err, 1142) }

func unhex(digits []byte) string {
	text, _ := hex.DecodeString(string(digits)) // the server's digits
	return string(text)
}
