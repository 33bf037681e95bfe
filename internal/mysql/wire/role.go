package wire

import (
	"fmt"

	"github.com/shardway/shardway/internal/shard"
)

// roleSetting stands among the variables for what SET ROLE changes.
const roleSetting = "role"

// readRole returns the session's roles, as the value of a variable whose text SET ROLE takes.
func (c *conn) readRole() (string, error) {
	rows, err := shard.Query(c, Codec{}, "SELECT CAST(CURRENT_ROLE() AS BINARY) LIMIT 1")
	if err != nil {
		return "", err
	}
	roles := string(rows[0][0])
	if rows[0][0] == nil {
		roles = "NONE"
	} else if c.version.mariaDB {
		roles = quoteName(roles)
	}
	return fmt.Sprintf("%s%x'", textPrefix, roles), nil
}

func setRoleSQL(value string) string {
	return "SET ROLE " + variables{roleSetting: value}.text(roleSetting)
}
