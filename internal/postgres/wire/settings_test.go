package wire_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

// change runs a statement and captures what it did.
func change(t *testing.T, c shard.Conn, sql string, names ...string) *shard.Settings {
	t.Helper()
	base := c.Settings()
	must(t, shard.Exec(c, sql))
	settings, err := c.Capture(base, names)
	must(t, err)
	equal(t, c.Settings(), settings)
	return settings
}

// newRole makes a role that ends with the test.
func newRole(t *testing.T, c shard.Conn, name, options string) {
	t.Helper()
	must(t, shard.Exec(c, "CREATE ROLE "+name+" "+options))
	t.Cleanup(func() { must(t, shard.Exec(c, "DROP ROLE "+name)) })
}

func TestSettingsFollowTheirSession(t *testing.T) {
	db := testdb.Create(t, "postgres", 0)
	connector := newConnector(t, db.URL())
	newRole(t, connect(t, connector), db.Name, "")
	first, second := connect(t, connector), connect(t, connector)
	const state = `SELECT concat_ws('|', current_user, session_user, nullif(current_setting('app.x', true), ''),
		string_agg(name || '=' || setting, ',' ORDER BY name)) FROM pg_settings WHERE context IN ('user', 'superuser') AND setting <> reset_val`
	initial := scalar(t, second, state)

	var history []*shard.Settings
	var states []string
	for _, step := range [][]string{
		{"SET TIME ZONE 'Asia/Tokyo'", "timezone"},
		{`SET app.x = 'it''s \ é'`, "app.x"},
		{"SET standard_conforming_strings = off", "standard_conforming_strings"},
		{"SET client_encoding = LATIN1", "client_encoding"},
		{"SET session_replication_role = replica", "session_replication_role"},
		{"SET ROLE " + db.Name, "role"},
		{"SELECT set_config('work_mem', '7MB', false), set_config('app.x', 'y', false)"},
		{"SET SESSION AUTHORIZATION " + db.Name, "session_authorization"},
		{"RESET ALL", "*"},
		{"RESET SESSION AUTHORIZATION", "session_authorization"},
	} {
		history = append(history, change(t, first, step[0], step[1:]...))
		states = append(states, scalar(t, first, state))
	}
	last := history[len(history)-1]
	equal(t, fmt.Sprint(last.Values, last.Defined), "[] [app.x]")
	for _, from := range history {
		for i, to := range history {
			must(t, second.Use(from))
			must(t, second.Use(to))
			equal(t, scalar(t, second, state), states[i])
		}
	}
	must(t, second.Use(history[6]))
	must(t, second.Use(nil))
	equal(t, scalar(t, second, state), initial)
}

func TestCapture(t *testing.T) {
	withConns(t, map[string]func(*testing.T, shard.Conn){
		"derived fields": func(t *testing.T, c shard.Conn) {
			s := c.Settings()
			equal(t, s.Mode.UTF8 && s.Mode.Plain && !s.Timed && !s.ReadOnly && !s.NoForeignKey && !s.Syntax.BackslashEscapes, true)
			equal(t, s.Isolation, query.ReadCommitted)
			s = change(t, c, `SELECT set_config('search_path', 'One, "T""w, o","$user"', false)`)
			equal(t, fmt.Sprintf("%q", s.SearchPath), fmt.Sprintf("%q", []string{"one", `T"w, o`, scalar(t, c, "SELECT user")}))
			s = change(t, c, "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY")
			equal(t, s.ReadOnly && s.Isolation == query.Serializable, true)
			equal(t, change(t, c, "SET lock_timeout = 500", "lock_timeout").Timed, true)
			s = change(t, c, "SET NAMES 'LATIN1'", "client_encoding")
			equal(t, !s.Mode.UTF8 && slices.Contains(s.Reported, shard.Setting{Name: "client_encoding", Value: "LATIN1"}), true)
		},
		"no change": func(t *testing.T, c shard.Conn) {
			base := c.Settings()
			equal(t, change(t, c, "SET client_encoding = 'utf8'", "client_encoding", "nonesuch"), base)
			equal(t, change(t, c, "BEGIN READ ONLY"), base)
		},
		"rolled back": func(t *testing.T, c shard.Conn) {
			must(t, shard.Exec(c, "BEGIN"))
			s := change(t, c, "SET work_mem = '7MB'", "work_mem")
			must(t, shard.Exec(c, "ROLLBACK"))
			must(t, c.Use(s))
			equal(t, scalar(t, c, "SHOW work_mem"), "7MB")
		},
		"behind its back": func(t *testing.T, c shard.Conn) {
			const show = "SELECT current_setting('work_mem') || current_setting('DateStyle')"
			base, before := c.Settings(), scalar(t, c, show)
			must(t, shard.Exec(c, "SET work_mem = '7MB'"))
			c.Taint([]string{"work_mem"})
			equal(t, c.Settings(), nil)
			must(t, c.Use(base))
			equal(t, scalar(t, c, show), before)
			must(t, shard.Exec(c, "SET DateStyle = German"))
			must(t, c.Use(base))
			equal(t, scalar(t, c, show), before)
		},
		"concatenated values": func(t *testing.T, c shard.Conn) {
			values := []shard.Setting{{Name: "work_mem", Value: "5MB"}, {Name: "work_mem", Value: "6MB"}}
			must(t, c.Use(&shard.Settings{Key: "both", Values: values}))
			equal(t, c.Use(&shard.Settings{Key: "bad", Values: []shard.Setting{{Name: "geqo", Value: "maybe"}}}) != nil, true)
			equal(t, scalar(t, c, "SHOW work_mem"), "6MB")
		},
		"unsafe encoding": func(t *testing.T, c shard.Conn) {
			base := c.Settings()
			must(t, shard.Exec(c, "SET client_encoding = sjis"))
			_, err := c.Capture(base, []string{"client_encoding"})
			equal(t, sqlerr.Is(err, sqlerr.Unsupported), true)
			must(t, c.Use(base))
			equal(t, scalar(t, c, "SHOW client_encoding"), "UTF8")
		},
	})
}

func TestRoles(t *testing.T) {
	db := testdb.Create(t, "postgres", 0)
	connector := newConnector(t, db.URL())
	admin := connect(t, connector)
	newRole(t, admin, db.Name+"_boss", "SUPERUSER")
	newRole(t, admin, db.Name, "LOGIN PASSWORD 'secret' IN ROLE "+db.Name+"_boss")
	must(t, shard.Exec(admin, "ALTER ROLE "+db.Name+" SET statement_timeout = '1min'"))
	c, err := connector.Connect(t.Context(), shard.Login{User: db.Name, Password: "secret"})
	must(t, err)
	defer c.Close()
	s := c.Settings()
	equal(t, s.Timed && s.StatementLimit == time.Minute && len(s.Values) == 0 && s.SearchPath[0] == db.Name, true)

	change(t, c, "SET ROLE "+db.Name+"_boss", "role")
	s = change(t, c, "SET session_replication_role = replica", "session_replication_role")
	equal(t, s.NoForeignKey, true)
	must(t, c.Use(nil))
	equal(t, scalar(t, c, "SELECT user || current_setting('session_replication_role')"), db.Name+"origin")
	must(t, c.Use(s))
	equal(t, scalar(t, c, "SHOW session_replication_role"), "replica")
}
