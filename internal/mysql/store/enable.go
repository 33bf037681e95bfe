package store

import (
	"encoding/hex"

	"github.com/shardway/shardway/internal/shard"
)

// shared is the rights on shardway's tables that a client's statements use.
var shared = map[string]string{
	"directory": "SELECT, INSERT, UPDATE, DELETE", "gate": "SELECT, UPDATE", "verdict": "SELECT, INSERT", "swept": "SELECT",
}

// accountSQL gives the connection's account, and whether that has rights on single tables or columns.
const accountSQL = `SELECT HEX(LEFT(account, CHAR_LENGTH(account) - CHAR_LENGTH(host) - 1)), HEX(host), grantee IN (
	SELECT grantee FROM information_schema.TABLE_PRIVILEGES WHERE table_schema = DATABASE() UNION ALL
	SELECT grantee FROM information_schema.COLUMN_PRIVILEGES WHERE table_schema = DATABASE())
	FROM (SELECT CURRENT_USER() account, SUBSTRING_INDEX(CURRENT_USER(), '@', -1) host,
		CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''') grantee) me LIMIT 1`

// Enable implements cluster.Enabler. One who may read the whole database, and no more, needs nothing.
func (s *Store) Enable(client, own shard.Conn) error {
	if _, err := client.Describe([]byte("DELETE FROM _shardway_directory WHERE key_id = 0"), nil); !isDenied(err) {
		return err
	}
	_, unread := client.Describe([]byte("SELECT 1 FROM _shardway_directory"), nil)
	rows, err := shard.Query(client, s.codec, accountSQL)
	if err != nil || unread == nil && !shard.Record(rows[0]).Bool(2) {
		return err
	}
	syntax := own.Settings().Syntax
	account := syntax.QuoteName(unhex(rows[0][0])) + "@" + syntax.QuoteName(unhex(rows[0][1]))
	for table, rights := range shared {
		if err := shard.Exec(own, "GRANT "+rights+" ON "+prefix+table+" TO "+account); err != nil {
			return err
		}
	}
	return nil
}

func isDenied(err error) bool { return isError(err, 1142) }

func unhex(digits []byte) string {
	text, _ := hex.DecodeString(string(digits)) // the server's digits
	return string(text)
}
