// Package sqlgen is the SQL that the writer, the lanes and sessions need in MySQL's spelling.
package sqlgen

import (
	"fmt"

	"github.com/shardway/shardway/internal/mysql/loadfmt"
	"github.com/shardway/shardway/internal/mysql/staging"
	"github.com/shardway/shardway/internal/mysql/store"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Write returns the writer's dialect.
func Write(s *store.Store) write.Dialect {
	// MySQL warns of VALUES, and each warning takes a round trip to read.
	const restamp = "/*!80019 AS new */ ON DUPLICATE KEY UPDATE stamp = /*!80019 new.stamp */ /*M! VALUES(stamp) */"
	const reassign = restamp + ", part = /*!80019 new.part */ /*M! VALUES(part) */"
	return write.Dialect{
		Directory: "_shardway_directory", Claim: restamp, Seize: restamp, Reassign: reassign, HexDigest: "HEX(digest)",
		ShareLock: "LOCK IN SHARE MODE", EntryLock: "LOCK IN SHARE MODE", UpdateLock: "FOR UPDATE",
		OneOf:     func(string) value.Template { return value.Hole + " LIMIT 1" },
		Duplicate: s.Duplicate,
		Typed:     func(*value.Type) value.Template { return value.Hole },
		Printed:   printed,
		IdleAction: func(column string, id int64) string {
			return fmt.Sprintf("%s = IF(LAST_INSERT_ID(%d), %[1]s, %[1]s)", column, id)
		},
		Errors: s, AwaitsInserts: true, MaxCascades: 14,
		TooDeep: s.TooDeep,
		Bulk:    loadfmt.Bulk(),
		Staging: staging.Dialect(),
		Stored:  stored,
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

func stored(t *value.Type) (held value.Template, rounds bool) {
	spell := func(format string, args ...any) value.Template {
		return value.Template(fmt.Sprintf(format, append([]any{value.Hole}, args...)...))
	}
	const moment = "COALESCE(CAST(%s AS %s), %[1]s)" // a zero date may have no cast
	number := spell("%s")
	if t.Scale >= 0 {
		number = spell("ROUND(%s, %d)", t.Scale)
	}
	switch {
	case t.Name == "decimal":
		return spell("CAST(%s AS DECIMAL(65, %d))", t.Scale), true
	case t.Name == "float":
		return "CAST(" + number + " AS FLOAT)", true
	case t.Name == "double":
		return "(" + number + " + 0e0)", true
	case t.Name == "date":
		return spell(moment, "DATE"), true
	case t.Name == "time":
		return spell(moment, fmt.Sprintf("TIME(%d)", t.Scale)), true
	case t.Name == "datetime", t.Name == "timestamp":
		return spell(moment, fmt.Sprintf("DATETIME(%d)", t.Scale)), true
	case t.Family == value.Text:
		return spell("(CONVERT(%s USING %s) COLLATE %s)", t.Charset, t.Collation.Name), false
	case t.Bits == 0:
		return value.Hole, false
	case t.Unsigned:
		return spell("CAST(CAST(%s AS DECIMAL(65, 0)) AS UNSIGNED)"), false
	}
	return spell("CAST(CAST(%s AS DECIMAL(65, 0)) AS SIGNED)"), false
}
