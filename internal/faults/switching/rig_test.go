package switching

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

// patience bounds every wait. No test asserts a time.
const patience = 3 * time.Minute

// risks finds the warnings about servers that are not durable.
var risks = regexp.MustCompile(".*if its machine crashes.*\n")

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil { // the tests wait more than they work
		panic(err)
	}
	m.Run()
}

// rig is a source, its shards, and the processes around them. Its methods are for the test's own goroutine.
type rig struct {
	*testing.T
	dialect, folder string
	tables          string // as in the file
	source          testdb.Database
	withSource      bool
	names           []string
	shards          map[string]testdb.Database
	proxies         []*server
	processes       []*testdb.Process
}

// server is a running proxy.
type server struct {
	*testdb.Process
	testdb.Database
	file string
}

func onBoth(t *testing.T, test func(t *testing.T, dialect string)) {
	for _, dialect := range testdb.Dialects {
		t.Run(dialect, func(t *testing.T) {
			if !*figures {
				t.Parallel()
			}
			test(t, dialect)
		})
	}
}

func newRig(t *testing.T, dialect, tables string) *rig {
	r := &rig{T: t, dialect: dialect, folder: t.TempDir(), tables: tables, withSource: true, shards: map[string]testdb.Database{}}
	r.source = r.database(0)
	r.addShards("a", "b")
	return r
}

// database returns an empty one, which takes the processes and its replication slots with it.
func (r *rig) database(server int) testdb.Database {
	d := testdb.Create(r.T, r.dialect, server)
	d.DropSlots(r.T)
	r.Cleanup(func() {
		for _, p := range r.processes {
			p.Kill()
		}
	})
	return d
}

func (r *rig) addShards(names ...string) {
	for _, name := range names {
		r.shards[name] = r.database((1 + len(r.names)) % 3)
		r.names = append(r.names, name)
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// pick returns what fits the dialect.
func (r *rig) pick(postgres, mysql string) string {
	if r.dialect == "postgres" {
		return postgres
	}
	return mysql
}

// write writes a configuration file, and returns its path.
func (r *rig) write(name, listen string) string {
	text := fmt.Sprintf("listen: %s\ndatabase: bank\nusers: {%q: %q}\n", listen, r.source.User, r.source.Password)
	if r.withSource {
		text += "source: " + r.source.URL() + "\n"
	}
	text += "shards:\n"
	for _, name := range r.names {
		text += fmt.Sprintf("  %s: %s\n", name, r.shards[name].URL())
	}
	path := filepath.Join(r.folder, name+".yaml")
	testdb.WriteConfig(r, path, text+"tables:"+r.tables)
	return path
}

// launch starts shardway. onLine, if set, is given each line that it prints.
func (r *rig) launch(file string, onLine func(*testdb.Process, string), args ...string) *testdb.Process {
	p := testdb.Start(r.T, r.folder, onLine, append(args, "--config", file)...)
	r.processes = append(r.processes, p)
	r.Cleanup(func() {
		if lasts := args[0] == "serve" || len(args) == 1 && args[0] == "replicate"; r.Failed() && lasts {
			out := risks.ReplaceAllString(p.Output(), "")
			r.Logf("shardway %s printed:\n%s", args, out[max(0, len(out)-3000):])
		}
	})
	return p
}

func (r *rig) start(onLine func(*testdb.Process, string), args ...string) *testdb.Process {
	if (args[0] == "cutover" || args[0] == "reshard") && !slices.Contains(args, "--patience") {
		args = append(slices.Clip(args), "--patience", "2m") // other tests have transactions on these servers
	}
	return r.launch(r.write("commands", "127.0.0.1:6432"), onLine, args...)
}

// succeeds waits for a command that must.
func (r *rig) succeeds(p *testdb.Process) string {
	r.Helper()
	if code := p.Wait(); code != 0 {
		r.Fatalf("shardway %s: exit %d\n%s", p.Args, code, p.Output())
	}
	return p.Output()
}

func (r *rig) run(args ...string) string {
	r.Helper()
	return r.succeeds(r.start(nil, args...))
}

// refuses runs a command that must fail, and say some things.
func (r *rig) refuses(args string, says ...string) {
	r.Helper()
	p := r.start(nil, strings.Fields(args)...)
	if code := p.Wait(); code == 0 || slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(p.Output(), s) }) {
		r.Fatalf("shardway %s exited with %d, and should fail with %q:\n%s", args, code, says, p.Output())
	}
}

func (r *rig) serve() *server {
	r.Helper()
	s := &server{Database: r.source}
	var err error
	s.Host, err = localdb.FreeHost()
	r.must(err)
	s.Name, s.file = "bank", fmt.Sprint("proxy", len(r.proxies))
	s.Process = r.launch(r.write(s.file, s.Host), nil, "serve")
	r.awaitLine(s.Process, "serving", 1)
	r.proxies = append(r.proxies, s)
	return s
}

func (r *rig) reload(s *server) {
	r.Helper()
	before := strings.Count(s.Output(), "msg=reloaded")
	r.write(s.file, s.Host)
	s.Signal(syscall.SIGHUP)
	r.awaitLine(s.Process, "msg=reloaded", before+1)
}

func (r *rig) awaitLine(p *testdb.Process, text string, times int) {
	r.Helper()
	r.await(text, func() bool {
		if !p.Running() {
			r.Fatalf("%s has ended:\n%s", p.Args, p.Output())
		}
		return strings.Count(p.Output(), text) >= times
	})
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for started := time.Now(); !done(); time.Sleep(30 * time.Millisecond) {
		if time.Since(started) > patience {
			r.Fatalf("%s: not within %v", what, patience)
		}
	}
}

// replicate starts the command, and waits for its first copy.
func (r *rig) replicate() *testdb.Process {
	p := r.start(nil, "replicate")
	r.await("replicate", func() bool { s := r.status().Replication; return s.Capture.Running && s.Integrate.Running })
	r.run("replicate", "--until-caught-up")
	return p
}

type status struct {
	Master      string
	Switch      *struct{ Step string }
	Replication struct{ Capture, Integrate struct{ Running bool } }
}

func (r *rig) status() (s status) {
	r.Helper()
	p := r.start(nil, "status", "--json")
	p.Wait()
	out := p.Output()
	if err := json.NewDecoder(strings.NewReader(out[max(0, strings.Index(out, `{"`)):])).Decode(&s); err != nil {
		r.Fatalf("%v:\n%s", err, out)
	}
	return s
}

// session is one connection.
type session struct {
	*rig
	*sql.Conn
}

func (r *rig) connect(d testdb.Database) session {
	r.Helper()
	db := d.Open(r.T)
	db.SetMaxIdleConns(0)
	c, err := db.Conn(r.Context())
	r.must(err)
	r.Cleanup(func() { _ = c.Close() })
	return session{r, c}
}

func (s session) try(sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	_, err := s.ExecContext(ctx, sql, args...)
	return err
}

func (s session) do(statements ...string) {
	s.Helper()
	for _, sql := range statements {
		if err := s.try(sql); err != nil {
			s.Fatalf("%s: %v", sql, err)
		}
	}
}

// rows returns each row as its values with spaces between.
func (s session) rows(query string, args ...any) (all []string) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	rows, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		s.Fatalf("%s: %v", query, err)
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	s.must(err)
	for rows.Next() {
		values, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		s.must(rows.Scan(values...))
		for i, v := range values {
			texts[i] = v.(*sql.NullString).String
		}
		all = append(all, strings.Join(texts, " "))
	}
	if err := rows.Err(); err != nil {
		s.Fatalf("%s: %v", query, err)
	}
	return all
}

func (s session) expect(query, want string, args ...any) {
	s.Helper()
	if got := strings.Join(s.rows(query, args...), ", "); got != want {
		s.Errorf("%s gave %q, not %q", query, got, want)
	}
}

func (s session) fails(sql, says string) {
	s.Helper()
	if err := s.try(sql); err == nil || !strings.Contains(err.Error(), says) {
		s.Errorf("%s gave %v, not an error with %q", sql, err, says)
	}
}
