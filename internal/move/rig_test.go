package move_test

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

// limit ends a wait that is in vain.
const limit = 3 * time.Minute

// rig is a file, its databases, a proxy in a process of its own, and a plain database that gets the same statements.
type rig struct {
	*testing.T
	dialect, dir, tables string
	source               *testdb.Database
	names                []string // of the shards in the file
	shards               map[string]testdb.Database
	oracle, front        testdb.Database
	proxy                *testdb.Process
}

func newRig(t *testing.T, dialect, tables string, shards ...string) *rig {
	r := &rig{T: t, dialect: dialect, dir: t.TempDir(), tables: tables, shards: map[string]testdb.Database{}, oracle: testdb.Create(t, dialect, 0)}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	r.must(err)
	r.front = r.oracle
	r.front.Host, r.front.Name = listener.Addr().String(), "shop"
	r.must(listener.Close())
	r.add(shards...)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pick(postgres, mysql string) string {
	if r.dialect == "postgres" {
		return postgres
	}
	return mysql
}

func (r *rig) create(server int) testdb.Database {
	database := testdb.Create(r.T, r.dialect, server)
	database.DropSlots(r.T)
	return database
}

// add puts empty shards in the file.
func (r *rig) add(names ...string) {
	for _, name := range names {
		r.shards[name], r.names = r.create(len(r.shards)+1), append(r.names, name)
	}
	r.configure()
	if r.proxy != nil { // so that it ends before its databases do
		r.Cleanup(r.proxy.Kill)
	}
}

func (r *rig) remove(names ...string) {
	r.names = slices.DeleteFunc(r.names, func(name string) bool { return slices.Contains(names, name) })
	r.configure()
}

func (r *rig) configure() {
	text := fmt.Sprintf("listen: %s\ndatabase: shop\nusers: {%s: '%s'}\nshards:\n", r.front.Host, r.front.User, r.front.Password)
	for _, name := range r.names {
		text += fmt.Sprintf("  %s: %s\n", name, r.shards[name].URL())
	}
	if r.source != nil {
		text += "source: " + r.source.URL() + "\n"
	}
	testdb.WriteConfig(r, filepath.Join(r.dir, "shardway.yaml"), text+r.tables)
	if r.proxy != nil {
		r.proxy.Signal(syscall.SIGHUP)
	}
}

func (r *rig) serve() {
	if r.proxy != nil {
		r.proxy.Kill()
	}
	r.proxy = r.start("serve")
	front := r.front.Open(r.T)
	r.await("the proxy", func() bool { return front.PingContext(r.Context()) == nil })
	r.must(front.Close())
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > limit {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) start(args ...string) *testdb.Process { return r.startUntil("", args...) }

// startUntil kills the command as soon as it prints a line with some words, unless those are empty.
func (r *rig) startUntil(words string, args ...string) *testdb.Process {
	if (args[0] == "cutover" || args[0] == "reshard") && !slices.Contains(args, "--patience") {
		args = append(args, "--patience", limit.String())
	}
	p := testdb.Start(r.T, r.dir, func(p *testdb.Process, line string) {
		if words != "" && strings.Contains(line, words) {
			p.Signal(syscall.SIGKILL)
		}
	}, args...)
	r.Cleanup(func() {
		if p.Kill(); r.Failed() || testing.Verbose() {
			r.Logf("shardway %s:\n%s", strings.Join(args, " "), p.Output())
		}
	})
	return p
}

// expect runs a command line, which must exit with a code and print some texts.
func (r *rig) expect(code int, line string, texts ...string) string {
	r.Helper()
	p := r.start(strings.Fields(line)...)
	if got := p.Wait(); got != code {
		r.Fatalf("%s exited with %d, want %d", line, got, code)
	}
	for _, text := range texts {
		if !strings.Contains(p.Output(), text) {
			r.Fatalf("%s did not print %q", line, text)
		}
	}
	return p.Output()
}

// on runs statements on a database, and returns the rows of the last.
func (r *rig) on(database testdb.Database, statements ...string) (rows [][]string) {
	r.Helper()
	c := acceptance.Connect(r.T, database)
	defer c.Close()
	for _, sql := range statements {
		rows = c.Must(sql).Rows
	}
	return rows
}

// both runs statements through the proxy, and on the oracle.
func (r *rig) both(statements ...string) {
	r.Helper()
	r.on(r.front, statements...)
	r.on(r.oracle, statements...)
}

// same compares the results of some queries with the oracle's.
func (r *rig) same(database testdb.Database, queries ...string) {
	r.Helper()
	read := func(database testdb.Database, sql string) (lines []string) {
		for _, row := range r.on(database, sql) {
			lines = append(lines, fmt.Sprintf("%q", row))
		}
		slices.Sort(lines)
		return lines
	}
	for _, sql := range queries {
		got, want := read(database, sql), read(r.oracle, sql)
		for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
			got, want = got[1:], want[1:]
		}
		if len(got)+len(want) > 0 {
			r.Errorf("%s on %s goes on with\n%.200s\nwant\n%.200s", sql, database.Name, got[:min(len(got), 3)], want[:min(len(want), 3)])
		}
	}
}

// fenced makes sure that a database takes no write.
func (r *rig) fenced(database testdb.Database) {
	r.Helper()
	c := acceptance.Connect(r.T, database)
	defer c.Close()
	if o := c.Try("INSERT INTO kind VALUES (-1, 'stray')"); o.Code == "" {
		r.Errorf("%s is not fenced", database.Name)
	}
}
