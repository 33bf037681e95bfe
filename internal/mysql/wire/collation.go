package wire

import (
	"math"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/charset"
)

// collationID returns the id that a greeting gives for a collation of utf8mb4.
func collationID(name string) byte {
	if c, err := charset.GetCollationByName(name); err == nil && c.ID <= math.MaxUint8 {
		return byte(c.ID)
	}
	return utf8mb4GeneralID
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
