package acceptance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/write"
)

const copyTables = "tables:\n  t: {strategy: hash, key: k}\n  staff: {strategy: hash, key: k}\n"

func loadInto(dialect, table string) string {
	if dialect == "mysql" {
		return "LOAD DATA LOCAL INFILE 'f' INTO TABLE " + table
	}
	return "COPY " + table + " FROM STDIN"
}

// numbers returns lines for the numbers from 1 to n.
func numbers(n int, line func(i int) string) io.Reader {
	var data bytes.Buffer
	for i := 1; i <= n; i++ {
		data.WriteString(line(i) + "\n")
	}
	return &data
}

// happening is a reader without data, which does something when it is reached.
type happening func()

func (h happening) Read([]byte) (int, error) {
	h()
	return 0, io.EOF
}

func TestInterruptedLoadWritesNothing(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, copyTables)
		observer := Connect(t, r.Proxy.Database)
		observer.Must("CREATE TABLE t (k int PRIMARY KEY); CREATE TABLE unlisted (k int PRIMARY KEY)")
		interruptions := map[string]func(c *Client) func(){
			"disconnect": func(c *Client) func() { return c.Close },
			"cancel": func(c *Client) func() {
				cancel, running := canceller(t, r.Proxy.Database, c), strings.Replace(stoppings[dialect].running, "item", "", 1)
				running = fmt.Sprintf(running, c.Must(stoppings[dialect].id).First())
				return func() {
					until(observer, 1, running) // a driver may send data before the statement has begun
					cancel()
				}
			},
		}
		for name, interruption := range interruptions {
			for _, table := range []string{"t", "unlisted"} {
				c := Connect(t, r.Proxy.Database)
				rows := numbers(40_000, func(i int) string { return fmt.Sprint(i) }) // more than a batch
				input := io.MultiReader(rows, happening(interruption(c)), strings.NewReader("0\n"))
				if o := c.Run(Step{SQL: loadInto(dialect, table), Input: func() io.Reader { return input }}); o.Err == nil {
					t.Errorf("a load into %s went on after a %s", table, name)
				}
				if name == "cancel" {
					c.Must("SELECT 1")
				}
				observer.Must("INSERT INTO " + table + " VALUES (1)") // which waits for the load's end
				if o := observer.Must("DELETE FROM " + table); o.Affected != 1 {
					t.Errorf("a %s left %d rows in %s", name, o.Affected-1, table)
				}
			}
		}
	})
}

// endless is a row that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("1"), len(p))), nil }

func TestRowLimit(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		c := Connect(t, Start(t, dialect, copyTables).Proxy.Database)
		c.Must("CREATE TABLE t (k int)")
		o := c.Run(Step{SQL: loadInto(dialect, "t"), Input: func() io.Reader {
			return io.MultiReader(strings.NewReader("1\n"), io.LimitReader(endless{}, write.MaxRow+1<<20))
		}})
		if o.Err == nil || !strings.Contains(o.Err.Error(), "line 2 is larger than 64 MB") || c.Must("SELECT count(*) FROM t").First() != "0" {
			t.Errorf("a row past the limit: %v", o)
		}
	})
}

func TestCopyOverSeveralBatches(t *testing.T) {
	t.Parallel()
	const n = 34_000
	r := Start(t, "postgres", copyTables)
	c := Connect(t, r.Proxy.Database)
	c.Must(`CREATE TABLE t (k int, id int, up int, PRIMARY KEY (k, id), FOREIGN KEY (k, up) REFERENCES t);
		CREATE TABLE staff (k int PRIMARY KEY, boss int REFERENCES staff)`)
	load := func(table string, line func(int) string) Outcome {
		return c.Run(Step{SQL: loadInto("postgres", table), Input: func() io.Reader { return numbers(n, line) }})
	}
	if o := load("staff", func(i int) string { return strings.Replace(fmt.Sprint(i, "\t\\N"), "33333\t\\N", "33333\tx", 1) }); lineOf(o.Err) != "line 33333" {
		t.Errorf("a bad value at line 33333: %v at %s", o, lineOf(o.Err))
	}
	// The first row refers to the last, under a key of shardway's and under one of the shards'.
	up := func(i int) string { return map[bool]string{true: fmt.Sprint(n), false: `\N`}[i == 1] }
	for _, o := range []Outcome{
		load("staff", func(i int) string { return fmt.Sprint(i, "\t", up(i)) }),
		load("t", func(i int) string { return fmt.Sprint(i%3, "\t", i, "\t", up(i)) }),
	} {
		if o.Affected != n {
			t.Errorf("a row that refers to a later batch: %v", o)
		}
	}
}

func TestCopyInBinary(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", "tables:\n  t: {strategy: hash, key: [k, at]}\n")
	pair := r.Pair()
	pair.Must(`CREATE TYPE mood AS ENUM ('sad', 'glad')`, `CREATE TABLE t (id serial PRIMARY KEY, small smallserial, k numeric(6, 1), at timestamptz,
		host inet UNIQUE, name varchar(9) UNIQUE, m mood, tags text[], token uuid UNIQUE DEFAULT gen_random_uuid(), made timestamp DEFAULT now())`)
	var rows [][]any
	for i := range 40 {
		rows = append(rows, []any{float64(i) / 4, time.Unix(int64(i), 0), netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), fmt.Sprint("é", i), "glad", []string{"x"}})
	}
	rows = append(rows, make([]any, 6))
	for _, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		conn, err := pgx.Connect(t.Context(), at.URL())
		if err != nil {
			t.Fatal(err)
		}
		copyFrom := func(rows ...[]any) (int64, error) {
			return conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"k", "at", "host", "name", "m", "tags"}, pgx.CopyFromRows(rows))
		}
		if n, err := copyFrom(rows...); n != int64(len(rows)) {
			t.Errorf("%d rows were copied: %v", n, err)
		}
		if _, err := copyFrom(rows[40], slices.Concat([]any{99}, rows[3][1:])); lineOf(err) != "line 2" || !strings.Contains(err.Error(), "t_host_key") {
			t.Errorf("a duplicate at line 2: %v", err)
		}
		_ = conn.Close(t.Context())
	}
	pair.Must("SELECT id, small, k, at, host, name, m, tags FROM t")
	r.Check()
	const head = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x02ex"
	const row = "\x00\x01\x00\x00\x00\x04\x00\x00\x01\x00"
	for _, data := range []string{"", "PGCOPY", head[:13], head[:20], head + row[:4], head + row[:8], head + "\x00\x02", head + "\x00\x01\xff\xff\xff\xf0",
		head + row + "\xff\xff!", head + "\x00\x01\x00\x00\x00\x01x", head + row, head + "\xff\xff"} {
		if _, err := pair.Compare(Step{SQL: "COPY BINARY t (id) FROM STDIN", Input: Text(data), Expect: Either}); err != nil {
			t.Errorf("%q:\n%v", data, err)
		}
	}
}

// exchange sends messages, and returns the kinds of the replies up to a number of ReadyForQuery.
func exchange(t *testing.T, c *Client, ready int, messages ...pgproto3.FrontendMessage) (replies []string) {
	frontend := c.driver.(*postgresDriver).conn.Frontend()
	for _, m := range messages {
		frontend.Send(m)
	}
	err := frontend.Flush()
	for ready > 0 && err == nil {
		var reply pgproto3.BackendMessage
		switch reply, err = frontend.Receive(); reply := reply.(type) {
		case *pgproto3.ErrorResponse:
			replies = append(replies, reply.Code+" "+reply.Message)
		case *pgproto3.CommandComplete:
			replies = append(replies, string(reply.CommandTag))
		case *pgproto3.ReadyForQuery:
			replies, ready = append(replies, string(reply.TxStatus)), ready-1
		case *pgproto3.CopyInResponse:
			replies = append(replies, fmt.Sprint(*reply))
		default:
			replies = append(replies, fmt.Sprintf("%T", reply))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return replies
}

func TestCopyMessages(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", copyTables)
	r.Pair().Must("CREATE TABLE t (k int PRIMARY KEY)", "CREATE TABLE unlisted (k int PRIMARY KEY)")
	type script = []pgproto3.FrontendMessage
	data := func(text string) pgproto3.FrontendMessage { return &pgproto3.CopyData{Data: []byte(text)} }
	extended := func(sql string) script {
		return script{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Sync{}}
	}
	done, sync := &pgproto3.CopyDone{}, &pgproto3.Sync{}
	oracle, subject := Connect(t, r.Oracle), Connect(t, r.Proxy.Database)
	for _, table := range []string{"t", "unlisted"} {
		in := "COPY " + table + " FROM STDIN"
		for _, s := range []script{
			append(extended(in), data("1\n2"), &pgproto3.Flush{}, data(""), data("\n3\n"), done, sync),
			append(extended(in), data("4\n1\n"), done, sync),
			append(extended(in), data("4\n"), &pgproto3.CopyFail{Message: "no"}, sync),
			extended(in + " (FAST)"),
			extended("COPY " + table + " TO STDOUT"),
			{&pgproto3.Query{String: in}, data("5\n"), &pgproto3.CopyFail{Message: "no"}},
			{&pgproto3.Query{String: in}, data("5\nx\n"), data("6\n"), done},
			{&pgproto3.Query{String: in + "; " + in + "; SELECT 1"}, data("7\n"), done, data("8\n"), done},
			{&pgproto3.Query{String: in + "; SELECT 1 / 0"}, data("9\n10\n"), done},
			{&pgproto3.Query{String: "DELETE FROM " + table}},
		} {
			if want, got := exchange(t, oracle, 1, s...), exchange(t, subject, 1, s...); !slices.Equal(want, got) {
				t.Errorf("%v\n  one database: %q\n  shardway:     %q", s[0], want, got)
			}
		}
	}
}

func TestCopyWithTheClientsPrivileges(t *testing.T) {
	t.Parallel()
	pair := Start(t, "postgres", copyTables).Pair()
	pair.Must("CREATE TABLE t (k int, secret text, id serial UNIQUE)", "INSERT INTO t VALUES (1, 'x'), (2, 'y'), (3, 'z')")
	for _, grant := range []string{
		"SELECT 1",
		"GRANT INSERT (k, id), SELECT (k) ON t TO pg_monitor",
		"GRANT USAGE ON t_id_seq TO pg_monitor",
		"ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON t USING (k < 3)",
	} {
		pair.Must("RESET ROLE", grant, "SET ROLE pg_monitor")
		for _, s := range []Step{
			{SQL: "COPY t (k) FROM STDIN", Input: Text("7\n8\n")},
			{SQL: "COPY t (k, secret) FROM STDIN", Input: Text("9\tx\n")},
			{SQL: "COPY t (k) TO STDOUT"},
			{SQL: "COPY t TO STDOUT"},
		} {
			s.Expect = Either
			if _, err := pair.Compare(s); err != nil {
				t.Errorf("after %s: %s\n%v", grant, s.SQL, err)
			}
		}
	}
}

func TestLoadWithLocalInfileOff(t *testing.T) {
	t.Parallel()
	server, err := localdb.Start(t.Context(), "mysql", localdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	r := &Rig{Dialect: "mysql", Path: filepath.Join(t.TempDir(), "shardway.yaml"), t: t, Oracle: testdb.Create(t, "mysql", 0)}
	for _, name := range []string{"a", "b"} {
		at, err := url.Parse(server.URL(name))
		if err = errors.Join(err, server.CreateDatabase(t.Context(), name)); err != nil {
			t.Fatal(err)
		}
		password, _ := at.User.Password()
		r.Shards = append(r.Shards, testdb.Database{Dialect: "mysql", Host: at.Host, User: at.User.Username(), Password: password, Name: name})
	}
	Connect(t, r.Shards[0]).Must("SET GLOBAL local_infile = OFF")
	r.Configure(copyTables)
	r.Proxy = r.StartProxy()
	pair := r.Pair()
	for _, table := range []string{"t", "unlisted"} {
		pair.Must("CREATE TABLE " + table + " (id int AUTO_INCREMENT PRIMARY KEY, k int UNIQUE, note varbinary(9))")
		for _, verb := range []string{"", "REPLACE"} {
			sql := "LOAD DATA LOCAL INFILE 'f' " + verb + " INTO TABLE " + table + " CHARACTER SET binary FIELDS TERMINATED BY ',' (k, @skipped, note)"
			if _, err := pair.Compare(Step{SQL: sql, Input: Text("1,,it's\n2,,\\N\n3,,\\\\\xff\n4,,\n2,,again\n")}); err != nil {
				t.Errorf("%s\n%v", sql, err)
			}
			pair.Must("SELECT k, note FROM " + table)
		}
	}
	r.Check()
}
