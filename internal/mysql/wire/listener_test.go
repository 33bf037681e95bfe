package wire

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

const (
	dropAll   = "DROP TABLE IF EXISTS t"
	createAll = `CREATE TABLE t (id int unsigned AUTO_INCREMENT PRIMARY KEY, a tinyint, b smallint, c mediumint,
		d bigint unsigned, e float, f double, g decimal(9,3), h varchar(20), i blob, j date, k time(3), l datetime(6),
		m year, n bit(9), o enum('x','y'), p json)`
	insertAll = `INSERT IGNORE t VALUES (NULL, -1, -2, -3, 18446744073709551615, 1.5, 2.5e100, -3.25, 'héllo', x'00ff', '2024-02-29',
		'-100:02:03.5', '2024-01-02 03:04:05.000006', 2024, 257, 'y', _utf8mb4'[1]'), (NULL, 0, 0, 0, 0, 0, 0, 0, '', '', 0, 0, 0, 0, 0, 'x', _utf8mb4'0')`
)

func open(t testing.TB, d testdb.Database, options ...string) *sql.DB {
	db := must(sql.Open("mysql", dsn(d, options...)))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func driverError(err error) uint16 {
	if e, ok := errors.AsType[*driver.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

// transcript describes all that database/sql shows of a query.
func transcript(db *sql.DB, query string, args ...any) (lines []string) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return []string{fmt.Sprint("error ", driverError(err))}
	}
	defer func() { _ = rows.Close() }()
	for more := true; more; more = rows.NextResultSet() {
		var values []any
		for _, c := range must(rows.ColumnTypes()) {
			nullable, _ := c.Nullable()
			lines, values = append(lines, fmt.Sprint(c.Name(), c.DatabaseTypeName(), nullable)), append(values, new(any))
		}
		for rows.Next() && rows.Scan(values...) == nil {
			for _, v := range values {
				lines = append(lines, fmt.Sprintf("%T %[1]v", *v.(*any)))
			}
		}
	}
	return append(lines, fmt.Sprint("end ", driverError(rows.Err())))
}

func TestDriverSeesTheSame(t *testing.T) {
	r := startRelay(t)
	for _, options := range []string{"multiStatements=true", "collation=latin1_german1_ci", "collation=utf8mb4_0900_ai_ci", "collation=binary", "clientFoundRows=true"} {
		var seen [2][]string
		for i, d := range []testdb.Database{r.direct, r.proxied} {
			db := open(t, d, options)
			for _, query := range []string{dropAll, createAll, insertAll, "INSERT t () VALUES ()", "UPDATE t SET a = 0"} {
				result := must(db.Exec(query))
				seen[i] = append(seen[i], fmt.Sprint(must(result.RowsAffected()), must(result.LastInsertId())))
			}
			for _, query := range [][]any{
				{"SELECT * FROM t"}, {"SELECT * FROM t WHERE id > ?", 0}, {"SELECT * FROM t WHERE id > ?", 9},
				{"SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?", nil, -1, uint64(1 << 63), 0.5, "", "é", []byte{0}, true, time.Unix(1e9, 0)},
				{"SELECT @@collation_connection, @@character_set_client, @@character_set_results"},
				{"SELECT 1; DO 1; SELECT 2"}, {"SELECT ';'; -- one statement"}, {""}, {"/* nothing */"},
				{"SELECT * FROM missing"}, {"SELECT ? FROM missing", 1}, {"SELECT (SELECT id FROM t WHERE id <= o.id) FROM t o"},
			} {
				seen[i] = append(seen[i], transcript(db, query[0].(string), query[1:]...)...)
			}
		}
		equal(t, options, seen[1], seen[0])
	}
	_, err := open(t, r.proxied).Exec("REFUSE")
	equal(t, "refusal", err.Error(), "Error 1235 (42000): that is too much. Ask for less.")
}

func TestLargePayloads(t *testing.T) {
	r := startRelay(t)
	text := strings.Repeat("0123456789", maxFrame/10+10)
	for _, options := range []string{"interpolateParams=true", "maxAllowedPacket=60000000", "maxAllowedPacket=5000000"} { // the last sends long data
		var got string
		db := open(t, r.proxied, options)
		if options == "maxAllowedPacket=5000000" {
			check(t, db.QueryRow("SELECT MD5(?) = MD5(REPEAT('0123456789', ?))", text, len(text)/10).Scan(&got))
			equal(t, options, got, "1")
			continue
		}
		check(t, db.QueryRow("SELECT ? AS echo", text).Scan(&got))
		equal(t, options, got, text)
	}
}

func TestLogin(t *testing.T) {
	for _, r := range []*relay{startRelay(t), startRelay(t, asMySQL8, withTLS)} {
		for _, test := range []struct {
			user, password, database string
			want                     uint16
		}{
			{"app", "secret", logicalName, 0}, {"app", "secret", "", 0}, {"app", "secret", "other", 1049},
			{"app", "wrong", "", 1045}, {"app", "", "", 1045}, {"nobody", "", "", 1045}, {"nobody", "secret", "", 1045},
		} {
			d := r.proxied
			d.User, d.Password, d.Name = test.user, test.password, test.database
			for _, options := range []string{"tls=false", "tls=preferred"} {
				err := open(t, d, options).Ping()
				if driverError(err) != test.want || (err == nil) != (test.want == 0) {
					t.Errorf("%v with %s: %v", test, options, err)
				}
			}
		}
		for _, plugin := range []string{mysql.AUTH_NATIVE_PASSWORD, mysql.AUTH_CACHING_SHA2_PASSWORD, "client_ed25519"} {
			equal(t, plugin, command(t, r.proxied, "SELECT 'in'", "-N", "--default-auth="+plugin), "in\n")
		}
		c := must(client.Connect(r.proxied.Host, "app", "secret", logicalName, func(c *client.Conn) error {
			return c.SetCollation("utf8mb4_bin")
		}))
		must(c.Execute("SET @a = 1"))
		check(t, c.ChangeUser("other", "another", logicalName))
		equal(t, "a new session", must(must(c.Execute("SELECT @a")).IsNull(0, 0)), true)
		equal(t, "a wrong password", c.ChangeUser("app", "wrong", logicalName) != nil && c.Ping() != nil, true)
		_ = c.Close()
	}
}

func TestTLSTowardsShards(t *testing.T) {
	plain, secure := startRelay(t), startRelay(t, withTLS)
	for _, test := range []struct {
		r    *relay
		mode string
		want string
	}{
		{secure, "skip-verify", "*tls.Conn"}, {secure, "preferred", "*tls.Conn"}, {secure, "true", "refused"},
		{plain, "skip-verify", "refused"}, {plain, "preferred", "plain"},
	} {
		got := "refused"
		if c, err := must(NewConnector(test.r.proxied.URL()+"?tls="+test.mode, logicalName)).Connect(t.Context(), shard.Login{}); err == nil {
			if got = fmt.Sprintf("%T", c.(*conn).socket); got != "*tls.Conn" {
				got = "plain"
			}
			equal(t, "query", one(t, c, "SELECT 1"), "1")
			c.Close()
		}
		equal(t, test.mode, got, test.want)
	}
}

// command runs a script with the mariadb command.
func command(t testing.TB, d testdb.Database, script string, options ...string) string {
	t.Helper()
	host, port, _ := net.SplitHostPort(d.Host)
	arguments := []string{"--no-defaults", "--protocol=tcp", "-h" + host, "-P" + port, "-u" + d.User, "-p" + d.Password, "--force", d.Name}
	cmd := exec.CommandContext(t.Context(), must(localdb.Find("mariadb")), append(arguments, options...)...)
	cmd.Stdin = strings.NewReader(script)
	var messages strings.Builder
	cmd.Stderr = &messages
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &messages)
	}
	const caution = "mysql: [Warning] Using a password on the command line interface can be insecure.\n"
	return strings.NewReplacer(d.Name, "DATABASE", caution, "").Replace(string(output) + messages.String())
}

func TestCommandSeesTheSame(t *testing.T) {
	r := startRelay(t)
	script := strings.Join([]string{createAll, insertAll, "SELECT * FROM t", "UPDATE t SET a = 0", "SELECT 1/0", "SELECT * FROM missing",
		"CREATE PROCEDURE p() SELECT 1", "CALL p()", "DROP PROCEDURE p", dropAll, "SELECT @@collation_connection"}, ";\n")
	options := []string{"-vv", "--table", "--column-type-info", "--show-warnings", "--default-character-set=utf8"}
	got, want := command(t, r.proxied, script, options...), command(t, r.direct, script, options...)
	equal(t, "output", got, want)
	status := command(t, r.proxied, "status", map[bool]string{false: "--ssl=0", true: "--get-server-public-key"}[testdb.Version(t, "mysql").MySQL])
	equal(t, status, strings.Contains(status, "Threads: ") && strings.Contains(status, "Server version:"), true)
}

func TestDrain(t *testing.T) {
	r := startRelay(t)
	idle, working := dialRaw(t, r.proxied, 0), dialRaw(t, r.proxied, 0)
	working.exchange("\x03BEGIN")
	r.drain()
	_, err := idle.in.next()
	equal(t, "the idle client is closed", err != nil, true)
	for _, sql := range []string{"DO 1", "COMMIT"} {
		equal(t, sql, working.exchange("\x03" + sql)[0], mysql.OK_HEADER)
	}
	_, err = working.in.next()
	equal(t, "the other is closed afterwards", err != nil, true)
}

func TestOneWriteAndNoAllocation(t *testing.T) {
	r := startRelay(t)
	c := dialRaw(t, r.proxied, mysql.CLIENT_DEPRECATE_EOF)
	c.exchange(testdb.Version(t, "mysql").Respell("\x03CREATE TABLE t AS SELECT seq AS id, 'text' AS note FROM seq_1_to_20"))
	c.exchange("\x16SELECT * FROM t WHERE id > ?")
	c.skip(3)
	for _, request := range [][]byte{[]byte("\x03SELECT * FROM t"), []byte(executeLatest + "\x00\x01\x01\x00\x00")} {
		const runs, packets = 200, 1 + 2 + 20 + 1
		before := r.writes.Load()
		allocations := testing.AllocsPerRun(runs-1, func() {
			c.send(request)
			if last := c.skip(packets); !bytes.HasPrefix(last, []byte{mysql.EOF_HEADER}) {
				t.Fatalf("the reply ended with %q", last)
			}
		})
		if build, _ := debug.ReadBuildInfo(); !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			equal(t, "allocations", allocations, 0) // the race detector empties pools
		}
		equal(t, "writes", r.writes.Load()-before, runs)
	}
}
