// Package handover reads what a client's MySQL or MariaDB connection holds, before a switch takes the
// client to another server. It implements proxy.Handover. Its SQL holds under any session settings.
package handover

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// Handover has no state.
type Handover struct{}

// Residue implements proxy.Handover.
func (Handover) Residue(c shard.Conn, suspects proxy.Suspects) (string, error) {
	for _, table := range suspects.Temporary {
		row, _ := shard.QueryRow(c, wire.Codec{}, "SHOW CREATE TABLE "+table) // it fails for one that is gone
		if row != nil && strings.HasPrefix(row.Text(1), "CREATE TEMPORARY") {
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
	row, err := shard.QueryRow(c, wire.Codec{}, "SELECT CONNECTION_ID() IN ("+strings.Join(users, ", ")+") LIMIT 1")
	if err == nil && row.Bool(0) {
		return "a lock of GET_LOCK", nil
	}
	return "", err
}

// Memory implements proxy.Handover.
func (Handover) Memory(c shard.Conn) (m proxy.Memory, err error) {
	row, err := shard.QueryRow(c, wire.Codec{}, "SELECT LAST_INSERT_ID(), FOUND_ROWS(), ROW_COUNT() LIMIT 1")
	if err != nil {
		return m, err
	}
	m.FoundRows, m.RowCount = uint64(row.Int(1)), row.Int(2)
	m.LastID, err = strconv.ParseUint(row.Text(0), 10, 64)
	return m, err
}

// Farewell implements proxy.Handover. One lock is the proxy's mark.
func (Handover) Farewell(c shard.Conn) (bool, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, "SELECT RELEASE_ALL_LOCKS() LIMIT 1")
	return err == nil && row.Int(0) > 1, err
}
