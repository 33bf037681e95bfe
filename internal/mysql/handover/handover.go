// Package handover reads what a client's MySQL or MariaDB connection holds, before a switch takes the
// client to another server. It implements proxy.Handover. Its SQL holds under any session settings.
package handover

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// Handover has no state.
type Handover struct{ Codec shard.Codec }

// Residue implements proxy.Handover.
func (h Handover) Residue(c shard.Conn, suspects proxy.Suspects) (string, error) {
	for _, table := range suspects.Temporary {
		rows, _ := shard.Query(c, h.Codec, "SHOW CREATE TABLE "+table) // it fails for one that is gone
		if len(rows) > 0 && strings.HasPrefix(string(rows[0][1]), "CREATE TEMPORARY") {
			return "a temporary table", nil
		}
	}
	if len(suspects.Locks) == 0 {
		return "", nil
	}
	users := make([]string, len(suspects.Locks))
	for i, name := range suspects.Locks {
		users[i] = fmt.Sprintf("IS_USED_LOCK(_utf8mb4 X'%x')", name)
	}
	rows, err := shard.Query(c, h.Codec, "SELECT CONNECTION_ID() IN ("+strings.Join(users, ", ")+") LIMIT 1")
	if err == nil && shard.Record(rows[0]).Bool(0) {
		return "a lock of GET_LOCK", nil
	}
	return "", err
}

// Memory implements proxy.Handover.
func (h Handover) Memory(c shard.Conn) (m proxy.Memory, err error) {
	rows, err := shard.Query(c, h.Codec, "SELECT LAST_INSERT_ID(), FOUND_ROWS(), ROW_COUNT() LIMIT 1")
	if err != nil {
		return m, err
	}
	row := shard.Record(rows[0])
	m.FoundRows, m.RowCount = uint64(row.Int(1)), row.Int(2)
	m.LastID, err = strconv.ParseUint(row.Text(0), 10, 64)
	return m, err
}

// Farewell implements proxy.Handover. One lock is the proxy's mark.
func (h Handover) Farewell(c shard.Conn) (bool, error) {
	rows, err := shard.Query(c, h.Codec, "SELECT RELEASE_ALL_LOCKS() LIMIT 1")
	return err == nil && shard.Record(rows[0]).Int(0) > 1, err
}
