package commit

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
)

// RestorePoint implements txn.Dialect. A binary log takes no names.
func (Dialect) RestorePoint(c shard.Conn, _ string) (string, error) {
	rows, err := shard.Query(c, wire.Codec{}, wire.LogEndSQL(c.Settings().Syntax))
	if len(rows) == 0 {
		return "", cmp.Or(err, errors.New("its server has no binary log to restore from. Start it with log_bin"))
	}
	return fmt.Sprintf("--stop-position=%s in %s", rows[0][1], rows[0][0]), nil
}
