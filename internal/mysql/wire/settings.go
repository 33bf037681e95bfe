package wire

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// Settings.Reported has two facts of the greeting, and then the core variables and the system variables that are set.
const (
	reportedVersion   = "server_version"
	reportedGreeting  = "greeted_collation"
	reportedCollation = "collation_connection"
)

// newSettings returns the settings of a session whose variables differ from a new one's by values.
func (c *conn) newSettings(values variables, manual bool) (*shard.Settings, error) {
	all := maps.Clone(c.initial)
	maps.Copy(all, values)
	modes := strings.Split(all.text("sql_mode"), ",")
	mode := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(modes, name) })
	}
	if err := checkSupported(all, mode("ORACLE", "MSSQL")); err != nil {
		return nil, err
	}
	s := &shard.Settings{
		Reported: []shard.Setting{{Name: reportedVersion, Value: c.version.text}, {Name: reportedGreeting, Value: strconv.Itoa(int(c.greeted))}},
		Syntax: query.Syntax{
			MySQL: true, MariaDB: c.version.mariaDB, Version: c.version.number, FoldTables: c.foldTables,
			BackslashEscapes: !mode("NO_BACKSLASH_ESCAPES"),
			ANSIQuotes:       mode("ANSI_QUOTES"),
			PipesAsConcat:    mode("PIPES_AS_CONCAT"),
			HighNot:          mode("HIGH_NOT_PRECEDENCE"),
		},
		Mode:         constantMode(all, c.version),
		Isolation:    query.Isolation(strings.ReplaceAll(all.text("transaction_isolation"), "-", " ")),
		ReadOnly:     all["transaction_read_only"] == "1",
		Manual:       manual,
		Strict:       mode("STRICT_TRANS_TABLES", "STRICT_ALL_TABLES"),
		ZeroIsID:     mode("NO_AUTO_VALUE_ON_ZERO"),
		SelectLimit:  all["sql_select_limit"] != strconv.FormatUint(math.MaxUint64, 10),
		IDStep:       int64(all.number("auto_increment_increment")),
		IDOffset:     int64(all.number("auto_increment_offset")),
		NoForeignKey: all["foreign_key_checks"] == "0",
		Timed: all.number("max_statement_time") > 0 || all.number("max_execution_time") > 0 ||
			values["innodb_lock_wait_timeout"] != "" || values["lock_wait_timeout"] != "",
	}
	if mode("EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "TIME_ROUND_FRACTIONAL", "TIME_TRUNCATE_FRACTIONAL") {
		s.Mode.Plain = false
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !isUserVariable(name) {
			s.Reported = append(s.Reported, shard.Setting{Name: name, Value: all.text(name)})
		}
	}
	if s.Values, s.Key = values.list(); !c.version.mariaDB {
		s.VariableTypes = values.userTypes()
	}
	setLimits(s, all)
	return s, nil
}

// setLimits fills in the time limits. Those on pauses are known only where the session has set them.
func setLimits(s *shard.Settings, all variables) {
	seconds := func(name string) time.Duration { return time.Duration(all.number(name) * float64(time.Second)) }
	s.StatementLimit = seconds("max_statement_time") + seconds("max_execution_time")/1000
	s.IdleSession = seconds("wait_timeout")
	s.IdleInTransaction = cmp.Or(seconds("idle_transaction_timeout"), s.IdleSession)
	s.Timed = s.Timed || s.IdlesBriefly()
	s.MaxWarnings = int(all.number("max_error_count"))
}

// number returns a numeric variable, or 0 if the server lacks it.
func (v variables) number(name string) float64 {
	number, _ := strconv.ParseFloat(v[name], 64)
	return number
}

// list returns the variables in order, and their key, in which the first @ starts the user variables.
func (v variables) list() ([]shard.Setting, string) {
	var list []shard.Setting
	var key strings.Builder
	names := slices.Sorted(maps.Keys(v))
	for _, user := range []bool{false, true} {
		for _, name := range names {
			if isUserVariable(name) == user {
				list = append(list, shard.Setting{Name: name, Value: v[name]})
				key.WriteString(name + "\x00" + v[name] + "\x00")
			}
		}
	}
	return list, key.String()
}

// checkSupported refuses the settings under which shardway would misread statements.
func checkSupported(all variables, foreignGrammar bool) error {
	if foreignGrammar {
		return sqlerr.Refuse("Leave ORACLE and MSSQL out of sql_mode.", "sql_mode %s changes the grammar, which shardway cannot follow", all.text("sql_mode"))
	}
	switch charset := all.text("character_set_client"); charset {
	case "big5", "gbk", "gb18030", "sjis", "cp932":
		return sqlerr.Refuse("Use utf8mb4.", "character set %s is not supported for clients, since its characters can hold the bytes of quotes", charset)
	}
	if all["sql_auto_is_null"] == "1" {
		return sqlerr.Refuse("Leave it off, and compare the id with LAST_INSERT_ID().", "sql_auto_is_null is not supported")
	}
	if completion := all.text("completion_type"); completion != "" && completion != "NO_CHAIN" {
		return sqlerr.Refuse("Leave it at NO_CHAIN, and write COMMIT AND CHAIN.", "completion_type %s is not supported", completion)
	}
	return nil
}

// constantMode says what the server and its character sets make of a constant.
func constantMode(all variables, v version) value.Mode {
	client := all.text("character_set_client")
	connection, _, _ := strings.Cut(all.text("collation_connection"), "_")
	return value.Mode{
		UTF8:  strings.HasPrefix(client, "utf8") && (connection == client || connection == "utf8mb4"),
		Plain: !slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32", "swe7"}, connection), // these change ASCII
		MySQL: !v.mariaDB,
	}
}
