// Package sqlgen is the SQL that the writer, the lanes and sessions need in MySQL's spelling.
package sqlgen

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/mysql/loadfmt"
	"github.com/shardway/shardway/internal/mysql/staging"
	"github.com/shardway/shardway/internal/mysql/store"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Write returns the writer's dialect.
func Write() write.Dialect {
	const restamp = "ON DUPLICATE KEY UPDATE stamp = VALUES(stamp)"
	return write.Dialect{
		Directory: "_shardway_directory", Claim: restamp, Seize: restamp, Reassign: restamp + ", part = VALUES(part)", HexDigest: "HEX(digest)",
		ShareLock: "LOCK IN SHARE MODE", EntryLock: "LOCK IN SHARE MODE", UpdateLock: "FOR UPDATE",
		OneOf: func(string) value.Template { return value.Hole + " LIMIT 1" },
		Duplicate: func(_ *schema.Table, k *schema.Key, values []string) error {
			return sqlerr.New(sqlerr.Duplicate, "Duplicate entry '%s' for key '%s'", strings.Join(values, "-"), k.Name)
		},
		Typed:   func(*value.Type) value.Template { return value.Hole },
		Printed: printed,
		IdleAction: func(column string, id int64) string {
			return fmt.Sprintf("%s = IF(LAST_INSERT_ID(%d), %[1]s, %[1]s)", column, id)
		},
		Errors: new(store.Store), AwaitsInserts: true, MaxCascades: 14,
		TooDeep: sqlerr.New(sqlerr.Condition{Number: 1296, State: "HY000"}, "Got error 193 'Foreign key cascade delete/update exceeds max depth of 15' from InnoDB"),
		Bulk:    loadfmt.Bulk(),
		Staging: staging.Dialect(),
		Stored:  stored,
		Rounded: rounded,
		Zone: &write.Zone{
			Twice: "COALESCE(UNIX_TIMESTAMP" + value.Hole + " <> UNIX_TIMESTAMP(CONCAT" + value.Hole + "), 0)",
			InUTC: "CAST(QUOTE(IF(UNIX_TIMESTAMP" + value.Hole + " > 0, CONCAT(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP" +
				value.Hole + " SECOND), CONCAT" + value.Hole + ")) AS BINARY)",
			Enter: "SET @_shardway_zone = @@time_zone, time_zone = '+00:00'",
			Leave: "SET time_zone = @_shardway_zone, @_shardway_zone = NULL",
		},
		AutoIncrement: true, InOrder: true,
		Clock: "SELECT CAST(@@timestamp AS DECIMAL(20, 6)) LIMIT 1", SetClock: "SET timestamp = ",
	}
}

func printed(t *value.Type) value.Template {
	x := value.Hole
	switch t.Name {
	case "float", "double":
		x += " + 0e0"
	case "bit":
		x += " + 0"
	}
	return value.Template("COALESCE(HEX(CAST(" + x + " AS BINARY)), 'N')")
}

func rounded(t *value.Type) value.Template {
	const moment = "COALESCE(CAST(%s AS %s), %[1]s)" // a zero date may have no cast
	sql, number := "", value.Hole
	if t.Scale >= 0 {
		number = fmt.Sprintf("ROUND(%s, %d)", value.Hole, t.Scale)
	}
	switch t.Name {
	case "decimal":
		sql = stored(t, value.Hole)
	case "float":
		sql = "CAST(" + number + " AS FLOAT)"
	case "double":
		sql = "(" + number + " + 0e0)"
	case "date":
		sql = fmt.Sprintf(moment, value.Hole, "DATE")
	case "time":
		sql = fmt.Sprintf(moment, value.Hole, fmt.Sprintf("TIME(%d)", t.Scale))
	case "datetime", "timestamp":
		sql = fmt.Sprintf(moment, value.Hole, fmt.Sprintf("DATETIME(%d)", t.Scale))
	}
	return value.Template(sql)
}

func stored(t *value.Type, constant string) string {
	switch {
	case t.Family == value.Text:
		return fmt.Sprintf("(CONVERT(%s USING %s) COLLATE %s)", constant, t.Charset, t.Collation.Name)
	case t.Bits == 0:
		return fmt.Sprintf("CAST(%s AS DECIMAL(65, %d))", constant, t.Scale)
	case t.Unsigned:
		return fmt.Sprintf("CAST(CAST(%s AS DECIMAL(65, 0)) AS UNSIGNED)", constant)
	}
	return fmt.Sprintf("CAST(CAST(%s AS DECIMAL(65, 0)) AS SIGNED)", constant)
}
