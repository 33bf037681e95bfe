package wire_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func newConnector(t testing.TB, url string) shard.Connector {
	t.Helper()
	connector, err := wire.NewConnector(url, "shop")
	must(t, err)
	return connector
}

func connect(t testing.TB, connector shard.Connector) shard.Conn {
	t.Helper()
	c, err := connector.Connect(t.Context(), shard.Login{})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// withConns runs each test on its own connection to one database.
func withConns(t *testing.T, tests map[string]func(*testing.T, shard.Conn)) {
	connector := newConnector(t, testdb.Create(t, "postgres", 0).URL())
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, connect(t, connector)) })
	}
}

func prepared(sql string, params ...string) *shard.Request {
	request := &shard.Request{SQL: []byte(sql), Prepared: true}
	for _, p := range params {
		request.Params = append(request.Params, shard.Param{Data: []byte(p)})
	}
	return request
}

// run sends a group and spells out its replies.
func run(t testing.TB, c shard.Conn, group ...*shard.Request) string {
	t.Helper()
	must(t, c.Send(group...))
	var replies []string
	for c.Pending() > 0 {
		rows := shard.Rows{Codec: wire.Codec{}}
		result, err := shard.Relay(c, &rows)
		switch {
		case errors.Is(err, shard.ErrSkipped):
			replies = append(replies, "skipped")
		case shard.IsServerError(err):
			replies = append(replies, sqlerr.From(err).Code)
		case err != nil:
			replies = append(replies, "lost")
		case rows.Columns != nil:
			replies = append(replies, fmt.Sprintf("%s=%s", rows.Columns[0].Name, rows.Values))
		case result.Counted:
			replies = append(replies, fmt.Sprint(result.Command, "/", result.Rows))
		default:
			replies = append(replies, result.Command)
		}
	}
	return strings.Join(replies, ", ") + " " + string(c.Status())
}

func scalar(t testing.TB, c shard.Conn, sql string) string {
	t.Helper()
	rows, err := shard.Query(c, wire.Codec{}, sql)
	must(t, err)
	return string(rows[0][0])
}

func TestGroups(t *testing.T) {
	text := shard.Text
	withConns(t, map[string]func(*testing.T, shard.Conn){
		"one transaction": func(t *testing.T, c shard.Conn) {
			must(t, shard.Exec(c, "CREATE TEMP TABLE t (a int UNIQUE DEFERRABLE INITIALLY DEFERRED)"))
			insert := prepared("INSERT INTO t VALUES ($1)", "1")
			equal(t, run(t, c, insert, insert), "INSERT 0/1, 23505 I")
			equal(t, run(t, c, insert, text("SELECT 1/0"), insert), "INSERT 0/1, 22012, skipped I")
			equal(t, run(t, c, insert, text("-- nothing"), text("TABLE t -- all")), "INSERT 0/1, , a=[[1]] I")
			equal(t, run(t, c, text("BEGIN"), text("SELEC")), "BEGIN, 42601 E")
			equal(t, run(t, c, text("ROLLBACK"), text("BEGIN")), "ROLLBACK, BEGIN T")
		},
		"large in both directions": func(t *testing.T, c shard.Conn) {
			big := strings.Repeat("x", 1<<20)
			must(t, c.Send(slices.Repeat([]*shard.Request{prepared("SELECT $1::text", big)}, 24)...))
			for range 24 {
				rows := shard.Rows{Codec: wire.Codec{}}
				_, err := shard.Relay(c, &rows)
				must(t, err)
				equal(t, string(rows.Values[0][0]) == big, true)
			}
			equal(t, scalar(t, c, "SELECT 1"), "1")
		},
		"copy": func(t *testing.T, c shard.Conn) {
			must(t, shard.Exec(c, "CREATE TEMP TABLE t AS SELECT 1 AS a"))
			for _, sql := range []string{"COPY t FROM STDIN", "COPY t TO STDOUT"} {
				equal(t, run(t, c, text(sql)), "0A000 I")
				equal(t, run(t, c, text("TABLE t"), prepared(sql)), "a=[[1]], 0A000 I")
			}
			equal(t, run(t, c, text("COPY t FROM STDIN"), text("TABLE t")), "0A000, lost I")
		},
		"NUL": func(t *testing.T, c shard.Conn) {
			equal(t, sqlerr.From(c.Send(text("SELECT 1\x00"))).Code, "22021")
			equal(t, scalar(t, c, "SELECT 1"), "1")
		},
		"error fields": func(t *testing.T, c shard.Conn) {
			e := sqlerr.From(shard.Exec(c, "CREATE TABLE e (a int PRIMARY KEY)", "INSERT INTO e VALUES (1), (1)"))
			equal(t, fmt.Sprint([]string{e.Table, e.Constraint, e.Fields['s'], e.Detail}), "[e e_pkey public Key (a)=(1) already exists.]")
		},
		"fatal": func(t *testing.T, c shard.Conn) {
			equal(t, run(t, c, text("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)"), text("SELECT 1")), "lost, lost I")
			equal(t, c.Broken(), true)
			equal(t, c.Send(text("SELECT 1")) != nil && c.Pending() == 0, true)
		},
		"cancel": func(t *testing.T, c shard.Conn) {
			equal(t, scalar(t, c, "SELECT pg_backend_pid()"), fmt.Sprint(c.ID()))
			must(t, c.Send(text(noticeThenSleep)))
			event, err := c.Next()
			must(t, err)
			equal(t, event.Kind, shard.NoticeEvent)
			must(t, c.Cancel(context.Background()))
			equal(t, sqlerr.Is(shard.Drain(c), sqlerr.Canceled), true)
		},
		"no allocation": func(t *testing.T, c shard.Conn) {
			group := []*shard.Request{text("SELECT 1"), prepared("SELECT $1::int", "7")}
			equal(t, testing.AllocsPerRun(50, func() {
				must(t, errors.Join(c.Use(nil), c.Send(group...), shard.Drain(c), c.Send(group[:1]...), shard.Drain(c)))
			}), 0)
		},
	})
}

const noticeThenSleep = "DO $$BEGIN RAISE NOTICE 'started'; PERFORM pg_sleep(15); END$$"

func TestStatementCache(t *testing.T) {
	const count = "SELECT count(*) FROM pg_prepared_statements"
	withConns(t, map[string]func(*testing.T, shard.Conn){
		"failed and skipped parses": func(t *testing.T, c shard.Conn) {
			first, second := prepared("SELECT a FROM t"), prepared("SELECT 2 AS b")
			equal(t, run(t, c, first, second, first), "42P01, skipped, skipped I")
			must(t, shard.Exec(c, "CREATE TEMP TABLE t AS SELECT 1 AS a"))
			for range 2 {
				equal(t, run(t, c, first, second, first), "a=[[1]], b=[[2]], a=[[1]] I")
			}
			equal(t, scalar(t, c, count), "2")
			c.Forget()
			equal(t, scalar(t, c, count), "0")
		},
		"bounded": func(t *testing.T, c shard.Conn) {
			var group []*shard.Request
			for i := range 600 {
				group = append(group, prepared(fmt.Sprint("SELECT ", i%300)))
			}
			must(t, c.Send(group...))
			must(t, shard.Drain(c))
			equal(t, scalar(t, c, count), "256")
		},
		"changed or gone": func(t *testing.T, c shard.Conn) {
			must(t, shard.Exec(c, "CREATE TEMP TABLE t AS SELECT 1 AS a"))
			all := prepared("SELECT * FROM t")
			equal(t, run(t, c, all), "a=[[1]] I")
			must(t, shard.Exec(c, "ALTER TABLE t RENAME a TO b"))
			equal(t, run(t, c, all), "0A000 I")
			equal(t, run(t, c, all), "b=[[1]] I")
			must(t, shard.Exec(c, "DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$"))
			equal(t, run(t, c, all), "26000 I")
			equal(t, run(t, c, all), "b=[[1]] I")
			must(t, shard.Exec(c, "DEALLOCATE ALL"))
			equal(t, run(t, c, all), "b=[[1]] I")
		},
		"a cursor's columns": func(t *testing.T, c shard.Conn) {
			for _, name := range []string{"a", "b"} {
				must(t, shard.Exec(c, "BEGIN", "DECLARE c CURSOR FOR SELECT 1 AS "+name))
				equal(t, run(t, c, prepared("FETCH c"), shard.Text("COMMIT")), name+"=[[1]], COMMIT I")
			}
		},
		"constants follow settings and the clock": func(t *testing.T, c shard.Conn) {
			epoch := prepared("SELECT extract(epoch FROM timestamptz '1970-01-01')::int AS e")
			for zone, want := range map[string]string{"UTC": "e=[[0]] I", "Etc/GMT+1": "e=[[3600]] I"} {
				must(t, shard.Exec(c, "SET TIME ZONE '"+zone+"'"))
				equal(t, run(t, c, epoch), want)
				equal(t, run(t, c, prepared("SELECT 'now' = now() AS same")), "same=[[t]] I")
			}
		},
		"another shard's type": func(t *testing.T, c shard.Conn) {
			request := prepared("SELECT $1::int AS a", "4")
			request.Params[0].Type = 999999
			equal(t, run(t, c, request), "a=[[4]] I")
		},
	})
}

func TestConnect(t *testing.T) {
	db := testdb.Create(t, "postgres", 0)
	t.Setenv("PGOPTIONS", "-c search_path=elsewhere")
	t.Setenv("PGPASSWORD", db.Password)
	connector := newConnector(t, db.URL()+"?application_name=mine")
	equal(t, connector.Database(), db.Name)
	c := connect(t, connector)
	equal(t, scalar(t, c, "SHOW search_path"), `"$user", public`)
	equal(t, scalar(t, c, "SHOW application_name"), "mine")

	_, err := connector.Connect(t.Context(), shard.Login{User: db.User})
	equal(t, sqlerr.Is(err, sqlerr.AccessDenied), true)
}
