package wire

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// version is a server's release.
type version struct {
	text    string // as VERSION() has it
	number  int32
	mariaDB bool
}

// mariaDBPrefix comes before the version in the greeting of MariaDB 10.
const mariaDBPrefix = "5.5.5-"

func parseVersion(greeted string) version {
	v := version{text: strings.TrimPrefix(greeted, mariaDBPrefix)}
	v.mariaDB = v.text != greeted || strings.Contains(greeted, "MariaDB")
	var major, minor, patch int32
	_, _ = fmt.Sscanf(v.text, "%d.%d.%d", &major, &minor, &patch) // missing parts count as zero
	v.number = major*10000 + minor*100 + patch
	return v
}

// ServerSyntax returns how a server reads SQL under an empty sql_mode, given its variables version
// and lower_case_table_names.
func ServerSyntax(version, lowerCaseTables string) query.Syntax {
	v := parseVersion(version)
	return query.Syntax{MySQL: true, MariaDB: v.mariaDB, Version: v.number, BackslashEscapes: true, FoldTables: lowerCaseTables != "0"}
}

// LogEndSQL returns a query for the file and the offset at which a server's binary log ends.
func LogEndSQL(server query.Syntax) string {
	if server.MariaDB || server.Version < 80200 {
		return "SHOW MASTER STATUS"
	}
	return "SHOW BINARY LOG STATUS"
}
