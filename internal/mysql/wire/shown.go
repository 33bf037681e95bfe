package wire

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
)

// Shown implements shard.Reporter.
func (c *conn) Shown(base *shard.Settings) *shard.Settings {
	manual, escapes := c.status&mysql.SERVER_STATUS_AUTOCOMMIT == 0, c.status&mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED == 0
	if manual == base.Manual && escapes == base.Syntax.BackslashEscapes {
		return base
	}
	shown := *base
	shown.Manual, shown.Syntax.BackslashEscapes = manual, escapes
	return &shown
}
