package wire

import (
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

var charsetNames = []string{"character_set_client", "character_set_connection", "character_set_results", "collation_connection"}

func set(t testing.TB, c shard.Conn, sql string, names ...string) *shard.Settings {
	t.Helper()
	base := c.Settings()
	check(t, shard.Exec(c, sql))
	s, err := c.Capture(base, names)
	check(t, err)
	return s
}

// snapshot returns a session's variables, with the types of a few user variables.
func snapshot(t testing.TB, c shard.Conn) []any {
	t.Helper()
	var all []any
	for _, sql := range []string{
		`SELECT variable_name, variable_value FROM /*M! information_schema.session_variables */ /*!80000 performance_schema.session_variables */
			WHERE variable_name NOT IN
			('timestamp', 'pseudo_thread_id', 'rand_seed1', 'rand_seed2', 'warning_count', 'error_count', 'statement_id')
			AND LEFT(variable_name, 5) <> 'GTID_' ORDER BY 1 LIMIT 9999`, // which other tests' commits move
		"SELECT @a, @b, @c, @d, @`e``f`, COLLATION(@a), COLLATION(@b), NOW() < '2002-01-01' LIMIT 1",
	} {
		rows := shard.Rows{Codec: Codec{}}
		check(t, c.Send(shard.Text(sql)))
		must(shard.Relay(c, &rows))
		all = append(all, rows.Values)
		for i, value := range rows.Values[0] {
			if value != nil {
				all = append(all, rows.Columns[i].Type)
			}
		}
	}
	return all
}

func TestSettingsFollowTheSession(t *testing.T) {
	db := testdb.Create(t, "mysql", 0)
	source, target := connect(t, db), connect(t, db)
	defaults, fresh := source.Settings(), snapshot(t, source)
	users := []string{"@a", "@b", "@c", "@d", "@e`f"}
	for _, step := range []struct {
		sql   string
		names []string
	}{
		{"SET NAMES latin1 COLLATE latin1_german2_ci", charsetNames},
		{"SET @a = 'x''\\\\\xe9', @b = x'00ff', @c = 1.50, @d = 0.1e0 + 0.2e0, @`e``f` = 18446744073709551615", users},
		{"SET @a = '', @b = _utf16 x'0041', @c = CAST(5 AS DECIMAL), @d = 1e300, @`e``f` = -9223372036854775808", users},
		{"SET sql_mode = CONCAT('ANSI,NO_BACKSLASH_ESCAPES' /*M! , ',EMPTY_STRING_IS_NULL' */), time_zone = '+05:30'", []string{"sql_mode", "time_zone"}},
		{"SET character_set_results = utf16, sql_select_limit = 0", []string{"character_set_results", "sql_select_limit"}},
		{"SET @c = CAST(5 AS UNSIGNED), @d = 3e0, @b = 7", users},
		{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY", []string{"transaction_isolation", "transaction_read_only"}},
		{"SET unique_checks = 0, long_query_time = 90.5, sql_log_bin = 0", []string{"unique_checks", "long_query_time", "sql_log_bin"}},
		{"SET timestamp = 1000000000.25, lc_time_names = 'de_DE', character_set_server = latin2", []string{"timestamp", "lc_time_names", "character_set_server"}},
		{"SET character_set_results = NULL, optimizer_switch = 'index_merge=off'", []string{"character_set_results", "optimizer_switch"}},
		{"SET sql_mode = 0, foreign_key_checks = 0, @a = 1", nil},
	} {
		s := set(t, source, step.sql, step.names...)
		want := snapshot(t, source)
		check(t, target.Use(s))
		equal(t, step.sql, snapshot(t, target), want)
		equal(t, "captured again", must(target.Capture(s, nil)) == s, true)
		check(t, target.Use(defaults))
		equal(t, "after "+step.sql, snapshot(t, target), fresh)
		check(t, target.Use(s))
		equal(t, "from the defaults to "+step.sql, snapshot(t, target), want)
	}
}

func TestDefaultsAreDropped(t *testing.T) {
	c := newConn(t)
	defaults := c.Settings()
	equal(t, "key", defaults.Key, "")
	equal(t, "version", defaults.Report(reportedVersion), one(t, c, "SELECT VERSION()"))
	names := append([]string{"unique_checks", "timestamp", "@a", "insert_id", "last_insert_id"}, charsetNames...)
	set(t, c, "SET NAMES latin1, unique_checks = 0, timestamp = 5, @a = 1", names...)
	s := set(t, c, "SET NAMES utf8mb4, unique_checks = 1, timestamp = DEFAULT, @a = NULL, insert_id = 9, last_insert_id = 3", names...)
	equal(t, "settings", s, defaults)
	equal(t, "insert_id", one(t, c, "SELECT @@insert_id"), "0")
}

func TestDerivedFields(t *testing.T) {
	c := newConn(t)
	defaults := c.Settings()
	equal(t, "defaults", defaults.Mode.UTF8 && defaults.Mode.Plain && defaults.Strict && defaults.Syntax.BackslashEscapes && defaults.IDStep == 1, true)
	for sql, change := range map[string]func(*shard.Settings){
		"sql_mode = 'ANSI'": func(s *shard.Settings) { s.Syntax.ANSIQuotes, s.Syntax.PipesAsConcat, s.Strict = true, true, false },
		"sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'":    func(s *shard.Settings) { s.ZeroIsID = true },
		"auto_increment_increment = 5, auto_increment_offset = 2": func(s *shard.Settings) { s.IDStep, s.IDOffset = 5, 2 },
		"SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED":      func(s *shard.Settings) { s.Isolation = query.ReadCommitted },
		"SESSION TRANSACTION READ ONLY":                           func(s *shard.Settings) { s.ReadOnly = true },
		"NAMES utf8mb3":                                           func(*shard.Settings) {},
		"character_set_connection = latin1":                       func(s *shard.Settings) { s.Mode.UTF8 = false },
		"sql_mode = CONCAT(@@sql_mode, ',EMPTY_STRING_IS_NULL')":  func(s *shard.Settings) { s.Mode.Plain = false },
		"sql_select_limit = 3":                                    func(s *shard.Settings) { s.SelectLimit = true },
		"foreign_key_checks = 0":                                  func(s *shard.Settings) { s.NoForeignKey = true },
		"innodb_lock_wait_timeout = 1":                            func(s *shard.Settings) { s.Timed = true },
	} {
		if strings.Contains(sql, "EMPTY_STRING") && testdb.Version(t, "mysql").MySQL {
			continue
		}
		check(t, c.Use(defaults))
		got, want := set(t, c, "SET "+sql), *defaults
		want.Key, want.Values, want.Reported = got.Key, got.Values, got.Reported
		change(&want)
		equal(t, sql, *got, want)
	}
}

func TestAutocommit(t *testing.T) {
	c := newConn(t)
	s := set(t, c, "SET autocommit = 0", "autocommit")
	equal(t, "manual, with no key", s.Manual && s.Key == "", true)
	equal(t, "on the connection", one(t, c, "SELECT @@autocommit"), "1")
	equal(t, "kept", set(t, c, "DO 1") == s, true)
	equal(t, "ended", set(t, c, "SET autocommit = 1", "autocommit").Manual, false)

	check(t, shard.Exec(c, "BEGIN"))
	s = set(t, c, "SET autocommit = 0", "autocommit")
	equal(t, "the transaction goes on", c.Status(), shard.Active)
	check(t, shard.Exec(c, "ROLLBACK"))
	check(t, c.Use(s))
	equal(t, "after it", one(t, c, "SELECT @@autocommit"), "1")
}

func TestRefusedSettingsAreUndone(t *testing.T) {
	c := newConn(t)
	defaults, fresh := c.Settings(), snapshot(t, c)
	for sql, names := range map[string][]string{
		"SET sql_mode = ORACLE":       {"sql_mode"},
		"SET sql_mode = MSSQL":        {"sql_mode"},
		"SET NAMES gbk":               charsetNames,
		"SET completion_type = CHAIN": {"completion_type"},
		"SET @é = 1":                  {"@é"},
	} {
		if names[0] == "sql_mode" && testdb.Version(t, "mysql").MySQL { // which has no such modes
			continue
		}
		check(t, shard.Exec(c, sql))
		_, err := c.Capture(defaults, names)
		equal(t, sql, sqlerr.Is(err, sqlerr.Unsupported) && c.Settings() == nil, true)
		check(t, c.Use(defaults))
		equal(t, "after "+sql, snapshot(t, c), fresh)
	}
	check(t, shard.Exec(c, "SET pseudo_thread_id = 5"))
	_, err := c.Capture(defaults, []string{"pseudo_thread_id"})
	equal(t, "a variable with no default", sqlerr.Is(err, sqlerr.Unsupported), true)
	equal(t, "its connection is given up", c.Broken(), true)
}

func TestPreparedStatementsFollowSQLMode(t *testing.T) {
	c := newConn(t)
	run := func() string {
		rows := shard.Rows{Codec: Codec{}}
		check(t, c.Send(prepared("SELECT CONCAT('1' || '0')")))
		must(shard.Relay(c, &rows))
		return string(rows.Values[0][0])
	}
	equal(t, "as OR", run(), "1")
	set(t, c, "SET sql_mode = PIPES_AS_CONCAT", "sql_mode")
	equal(t, "as CONCAT", run(), "10")
	check(t, c.Use(nil))
	equal(t, "as OR again", run(), "1")
}
