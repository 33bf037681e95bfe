package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

const logicalName = "shop"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) {
		return
	}
	a, b, same := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(same-200, 0)
	t.Errorf("%s, from byte %d:\n got %.400s\nwant %.400s", what, from, a[from:], b[from:])
}

func errorNumber(err error) uint16 {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		return e.Number
	}
	return 0
}

func connect(t testing.TB, db testdb.Database) shard.Conn {
	t.Helper()
	c, err := must(NewConnector(db.URL(), logicalName)).Connect(t.Context(), shard.Login{})
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func newConn(t testing.TB) shard.Conn { return connect(t, testdb.Create(t, "mysql", 0)) }

// one returns the first row of a query, with its values joined by "|".
func one(t testing.TB, c shard.Conn, sql string) string {
	t.Helper()
	rows, err := shard.Query(c, Codec{}, sql)
	check(t, err)
	var values []string
	for _, v := range rows[0] {
		values = append(values, string(v))
	}
	return strings.Join(values, "|")
}

// outcomes sends a group and describes each result.
func outcomes(t testing.TB, c shard.Conn, group ...*shard.Request) (list []string) {
	t.Helper()
	check(t, c.Send(group...))
	equal(t, "pending", c.Pending(), len(group))
	for c.Pending() > 0 {
		result, err := shard.Relay(c, nil)
		switch {
		case errors.Is(err, shard.ErrSkipped):
			list = append(list, "skipped")
		case err != nil:
			list = append(list, fmt.Sprint("error ", errorNumber(err)))
		case result.More:
			list = append(list, fmt.Sprint(result.Rows, " and more"))
		default:
			list = append(list, fmt.Sprint(result.Rows))
		}
	}
	return list
}

func prepared(sql string, params ...shard.Param) *shard.Request {
	return &shard.Request{SQL: []byte(sql), Prepared: true, Params: params}
}

func stringParam(text string) shard.Param {
	return shard.Param{Type: uint32(mysql.MYSQL_TYPE_VAR_STRING), Data: []byte(text)}
}

func TestGroups(t *testing.T) {
	c, text := newConn(t), shard.Text
	check(t, shard.Exec(c, "CREATE TABLE t (id int PRIMARY KEY)", "CREATE PROCEDURE p() BEGIN SELECT 1; SELECT 1 UNION SELECT 2; END"))
	for _, test := range []struct {
		group []*shard.Request
		want  string
	}{
		{[]*shard.Request{text("INSERT t VALUES (1), (2) -- note"), text("SELECT * FROM t # note"), text("DO 1;"), text("SELECT 1 -- x")}, "2,2,0,1"},
		{[]*shard.Request{text("DO 1"), text("INSERT t VALUES (1)"), text("DO 1"), text("DO 1"), prepared("SELECT 1"), text("SELECT 1")}, "0,error 1062,skipped,skipped,1,1"},
		{[]*shard.Request{prepared("INSERT t VALUES (?)", stringParam("1")), prepared("INSERT t VALUES (?)", stringParam("3"))}, "error 1062,1"},
		{[]*shard.Request{text("SELECT 1"), prepared("SELECT * FROM missing"), text("DELETE FROM t")}, "1,error 1146,skipped"},
		{[]*shard.Request{prepared("SELECT ?"), text("DELETE FROM t")}, "error 1210,skipped"},
		{[]*shard.Request{text("SELECT * FROM t"), text("CALL p()")}, "3,1 and more,2 and more,0"},
		{[]*shard.Request{prepared("CALL p()")}, "1 and more,2 and more,0"},
		{[]*shard.Request{text("SELECT (SELECT id FROM t WHERE id <= o.id) FROM t o"), text("DO 1")}, "error 1242,skipped"},
	} {
		equal(t, string(test.group[0].SQL), strings.Join(outcomes(t, c, test.group...), ","), test.want)
	}
}

func TestResultsAndStatus(t *testing.T) {
	c := newConn(t)
	check(t, shard.Exec(c, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n int)", "BEGIN"))
	for _, test := range []struct {
		sql  string
		want shard.Result
	}{
		{"INSERT IGNORE t VALUES (7, 1), (8, 2), (8, 3)", shard.Result{Rows: 2, InsertID: 8, Warnings: 1, Info: shard.Info{Kind: shard.RecordsInfo, A: 3, B: 1}}},
		{"UPDATE t SET n = 2", shard.Result{Rows: 1, Info: shard.Info{Kind: shard.MatchedInfo, A: 2, B: 1}}},
		{"SELECT 1/0 FROM t", shard.Result{Rows: 2, Warnings: 2}},
	} {
		check(t, shard.Exec(c, test.sql))
		equal(t, test.sql, c.Result(), test.want)
	}
	equal(t, "error", errorNumber(shard.Exec(c, "nonsense")), 1064)
	equal(t, "status after an error", c.Status(), shard.Active)
	check(t, shard.Exec(c, "ROLLBACK"))
	equal(t, "status", c.Status(), shard.Idle)
}

func TestLogicalName(t *testing.T) {
	c := newConn(t)
	for sql, want := range map[string]string{"SHOW TABLES": "Tables_in_shop", "SHOW TABLES LIKE 'a%'": "Tables_in_shop (a%)"} {
		rows := shard.Rows{Codec: Codec{}}
		check(t, c.Send(shard.Text(sql)))
		must(shard.Relay(c, &rows))
		equal(t, sql, rows.Columns[0].Name, want)
	}
	equal(t, "message", shard.Exec(c, "SELECT * FROM x").Error(), "Table 'shop.x' doesn't exist")
	for message, want := range map[string]string{
		"FUNCTION a.f does not exist":                       "FUNCTION shop.f does not exist",
		"Cannot add a child row (`a`.`a`, CONSTRAINT `a`)":  "Cannot add a child row (`shop`.`a`, CONSTRAINT `a`)",
		"Access denied for user 'a'@'%' to database 'a'":    "Access denied for user 'a'@'%' to database 'shop'",
		"Table 'aa.a' or 'b.a.c' is not a. Column 'a' then": "Table 'aa.a' or 'b.a.c' is not a. Column 'a' then",
	} {
		equal(t, "message", renamer{"a", "shop"}.message(message), want)
	}
}

func TestStatementCache(t *testing.T) {
	c := newConn(t)
	count := func(name string) (n int) {
		must(fmt.Sscanf(one(t, c, "SHOW SESSION STATUS LIKE '"+name+"'"), name+"|%d", &n))
		return n
	}
	open := func() int { return count("Com_stmt_prepare") - count("Com_stmt_close") }
	var group []*shard.Request
	for i := range 2 * maxCached {
		group = append(group, prepared(fmt.Sprint("SELECT ", i)))
		outcomes(t, c, group[0], group[i])
	}
	equal(t, "prepared", count("Com_stmt_prepare"), 2*maxCached)
	equal(t, "open", open(), maxCached)
	equal(t, "a group larger than the cache", strings.Join(outcomes(t, c, group...), ""), strings.Repeat("1", len(group)))
	equal(t, "open after it", open(), maxCached)
	c.Forget()
	equal(t, "open after Forget", open(), 0)

	description := must(c.Describe([]byte("SELECT ? AS a, ? AS b, 3 AS c"), nil))
	equal(t, "parameters", len(description.Params), 2)
	equal(t, "column", Codec{}.Columns(description.Header)[2].Name, "c")
	equal(t, "header of DO", must(c.Describe([]byte("DO 1"), nil)).Header, nil)
}

func TestLargeGroupAndPackets(t *testing.T) {
	c := newConn(t)
	var group []*shard.Request
	for range 100 { // more, both ways, than the sockets hold
		group = append(group, prepared("SELECT ?", stringParam(strings.Repeat("x", 200<<10))))
	}
	equal(t, "large group", strings.Join(outcomes(t, c, group...), ""), strings.Repeat("1", len(group)))

	const overhead = len("\x03SELECT LENGTH('') n")
	for _, size := range []int{maxFrame - overhead, maxFrame + 5} {
		equal(t, "length", one(t, c, "SELECT LENGTH('"+strings.Repeat("x", size)+"') n"), fmt.Sprint(size))
	}
	for _, size := range []int{maxFrame - 4, maxFrame + 5} {
		equal(t, "row", one(t, c, fmt.Sprintf("SELECT REPEAT('x', %d)", size)), strings.Repeat("x", size))
	}
	inner := c.(*conn)
	equal(t, "bytes kept", cap(inner.in.large.b)+cap(inner.out.b), 0)

	inner.maxPacket = 100
	equal(t, "past max_allowed_packet", errorNumber(shard.Exec(c, "DO '"+strings.Repeat("x", 100)+"'")), 1153)
	equal(t, "afterwards", one(t, c, "SELECT 1"), "1")
}

func TestCancelAndKill(t *testing.T) {
	db := testdb.Create(t, "mysql", 0)
	c, other := connect(t, db), connect(t, db)
	equal(t, "id", one(t, c, "SELECT CONNECTION_ID()"), fmt.Sprint(c.ID()))
	const endless = "SELECT COUNT(*) FROM (SELECT 1 AS n UNION SELECT 2) t WHERE SLEEP(100 * n)"
	start := func() {
		check(t, c.Send(shard.Text(endless), shard.Text("DO 1")))
		for one(t, other, fmt.Sprint("SELECT state FROM information_schema.processlist WHERE id = ", c.ID())) != "User sleep" {
			time.Sleep(time.Millisecond)
		}
	}
	start()
	check(t, c.Cancel(t.Context()))
	equal(t, "cancelled", errorNumber(shard.Drain(c)), 1317)
	equal(t, "broken", c.Broken(), false)

	start()
	check(t, shard.Exec(other, fmt.Sprint("KILL ", c.ID())))
	for range 2 {
		if _, err := shard.Relay(c, nil); err == nil || shard.IsServerError(err) || errors.Is(err, shard.ErrSkipped) {
			t.Errorf("a killed connection gave %v", err)
		}
	}
	equal(t, "broken", c.Broken(), true)
	equal(t, "Send fails", c.Send(shard.Text("DO 1")) != nil, true)
	equal(t, "pending", c.Pending(), 0)

	err := shard.Exec(other, "KILL CONNECTION_ID()")
	if testdb.Version(t, "mysql").MySQL { // which answers as to a cancel, and then hangs up
		err = shard.Exec(other, "DO 1")
	}
	equal(t, "killed by itself", err != nil && !shard.IsServerError(err) && other.Broken(), true)
}

func TestConnect(t *testing.T) {
	db := testdb.Create(t, "mysql", 0)
	for _, url := range []string{"postgres://h/d", "mysql://h", "mysql://h/d?x=1", "mysql://h/d?tls=maybe", "mysql://u:secret%@h/d"} {
		if _, err := NewConnector(url, logicalName); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", url, err)
		}
	}
	_, err := must(NewConnector(db.URL(), logicalName)).Connect(t.Context(), shard.Login{User: db.User, Password: "wrong"})
	equal(t, "wrong password", errorNumber(err), 1045)

	socket := one(t, connect(t, db), "SELECT IF(@@socket LIKE '/%', @@socket, CONCAT(@@datadir, @@socket))")
	for _, options := range []string{"?tls=preferred", "?socket=" + socket} {
		c := must(must(NewConnector(db.URL()+options, logicalName)).Connect(t.Context(), shard.Login{Flags: resultFlags}))
		equal(t, options, one(t, c, "SELECT DATABASE(), @@character_set_client, @@sql_mode LIKE '%IGNORE_SPACE%'"), db.Name+"|utf8mb4|1")
		c.Close()
	}

	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = silent.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = must(NewConnector("mysql://u@"+silent.Addr().String()+"/d", logicalName)).Connect(ctx, shard.Login{})
	equal(t, "a silent server", errors.Is(err, context.DeadlineExceeded), true)
}
