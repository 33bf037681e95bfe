package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/shardway/shardway/internal/shard"
)

// greetedID returns the collation that the first shard's greeting names. Some clients answer with it.
func greetedID(defaults *shard.Settings) byte {
	id, _ := strconv.ParseUint(defaults.Report(reportedGreeting), 10, 8)
	return cmp.Or(byte(id), utf8mb4GeneralID)
}

// resultsCollation returns an assignment that gives results the connection's collation, if they have
// its character set. On MySQL, SET NAMES leaves it so, and no variable shows that.
func (c *conn) resultsCollation(s *shard.Settings, changed []string) []string {
	if c.version.mariaDB || !slices.Contains(changed, reportedCollation) && !slices.Contains(changed, "character_set_results") {
		return nil
	}
	name := s.Report(reportedCollation)
	known, err := charset.GetCollationByName(strings.Replace(name, "utf8mb3_", "utf8_", 1))
	if err != nil || !strings.HasPrefix(name, s.Report("character_set_results")+"_") {
		return nil
	}
	return []string{"@@SESSION.character_set_results=" + strconv.Itoa(known.ID)}
}

// collationName returns what this server calls a collation id, or "" if it has none.
func (v version) collationName(id int) string {
	c, err := charset.GetCollationByID(id)
	if err != nil {
		return ""
	}
	name := c.Name
	if rest, ok := strings.CutPrefix(name, "utf8_"); ok {
		name = "utf8mb3_" + rest
	}
	switch fromMySQL8 := strings.Contains(name, "_0900_"); {
	case fromMySQL8 && v.mariaDB && v.number >= 110405:
		return name
	case (id > 247 || name == "utf8mb3_tolower_ci") && (v.mariaDB || v.number < 80000):
		return ""
	case v.mariaDB && strings.HasPrefix(name, "u"): // ucs2 and utf
		return strings.Replace(name, "_croatian_", "_croatian_mysql561_", 1)
	}
	return name
}

// collationSetup returns the statement that selects a client's collation, and the variables that
// it sets. An unknown id leaves the default.
func (v version) collationSetup(id int, defaultName string) (sql string, names []string) {
	name := v.collationName(id)
	if name == "" || name == defaultName {
		return "", nil
	}
	characterSet, _, _ := strings.Cut(name, "_")
	sql = "SET NAMES " + characterSet
	if id != binaryID {
		sql += " COLLATE " + name
	}
	return sql, []string{"character_set_client", "character_set_connection", "character_set_results", "collation_connection"}
}
