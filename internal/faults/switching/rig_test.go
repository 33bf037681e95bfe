package switching

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

// patience bounds every wait. No test asserts a time.
const patience = 3 * time.Minute

var (
	binaryFlag = flag.String("binary", "", "the shardway to test, instead of a fresh build")
	scratch    string
	// risks finds the warnings about servers that are not durable.
	risks = regexp.MustCompile(".*if its machine crashes.*\n")
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "shardway-switching-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := flag.Set("test.parallel", "4"); err != nil { // the tests wait more than they work
		panic(err)
	}
	m.Run()
}

var product = sync.OnceValues(func() (string, error) {
	if *binaryFlag != "" {
		return *binaryFlag, nil
	}
	// Listing the source folders makes go test drop its cached result when a file in them changes.
	for _, folder := range []string{"cmd", "internal", "partition", "proxy", "rewrite", "router"} {
		if err := filepath.WalkDir(filepath.Join("../../..", folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	return testdb.Build(context.Background(), scratch)
})

// rig is a source, its shards, and the processes around them. Its methods are for the test's own goroutine.
type rig struct {
	*testing.T
	dialect, binary, folder string
	tables                  string // as in the file
	source                  testdb.Database
	withSource              bool
	names                   []string
	shards                  map[string]testdb.Database
	proxies                 []*server
	processes               []*process
}

// server is a running proxy.
type server struct {
	*process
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
	var err error
	r.binary, err = product()
	r.must(err)
	r.source = r.database(0)
	r.addShards("a", "b")
	return r
}

// database returns an empty one, which takes the processes and its replication slots with it.
func (r *rig) database(server int) testdb.Database {
	d := testdb.Create(r.T, r.dialect, server)
	db := d.Open(r.T)
	r.Cleanup(func() {
		for _, p := range r.processes {
			p.kill()
		}
		r.await("the slots to be free", func() bool {
			_, err := db.Exec(r.pick("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database();"+
				"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()", "DO 0"))
			return err == nil
		})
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
	r.must(os.WriteFile(path, []byte(text+"tables:"+r.tables), 0o600))
	return path
}

// process is a running command.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error

	mu     sync.Mutex
	output strings.Builder
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) } // it may have ended

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

// launch starts shardway. onLine, if set, is given each line that it prints.
func (r *rig) launch(file string, onLine func(*process, string), args ...string) *process {
	p := &process{cmd: exec.Command(r.binary, append(args, "--config", file)...), done: make(chan struct{})}
	lines, err := p.cmd.StdoutPipe()
	r.must(err)
	p.cmd.Stderr = p.cmd.Stdout
	r.must(p.cmd.Start())
	r.processes = append(r.processes, p)
	go func() {
		defer close(p.done)
		for scanner := bufio.NewScanner(lines); scanner.Scan(); {
			p.mu.Lock()
			fmt.Fprintln(&p.output, scanner.Text())
			if p.mu.Unlock(); onLine != nil {
				onLine(p, scanner.Text())
			}
		}
		p.err = p.cmd.Wait()
	}()
	r.Cleanup(func() {
		p.kill()
		if out := p.printed(); strings.Contains(out, "goroutine ") || strings.Contains(out, "DATA RACE") {
			r.Errorf("shardway %s had a fault:\n%s", args, out)
		} else if lasts := args[0] == "serve" || len(args) == 1 && args[0] == "replicate"; r.Failed() && lasts {
			out = risks.ReplaceAllString(out, "")
			r.Logf("shardway %s printed:\n%s", args, out[max(0, len(out)-3000):])
		}
	})
	return p
}

func (r *rig) start(onLine func(*process, string), args ...string) *process {
	return r.launch(r.write("commands", "127.0.0.1:6432"), onLine, args...)
}

func (r *rig) wait(p *process) (string, error) {
	r.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		r.Fatalf("%s has not ended:\n%s", p.cmd.Args, p.printed())
	}
	return p.printed(), p.err
}

// run runs a command that must succeed.
func (r *rig) run(args ...string) string {
	r.Helper()
	out, err := r.wait(r.start(nil, args...))
	if err != nil {
		r.Fatalf("shardway %s: %v\n%s", args, err, out)
	}
	return out
}

// refuses runs a command that must fail, and say some things.
func (r *rig) refuses(args string, says ...string) {
	r.Helper()
	out, err := r.wait(r.start(nil, strings.Fields(args)...))
	if err == nil || slices.ContainsFunc(says, func(s string) bool { return !strings.Contains(out, s) }) {
		r.Fatalf("shardway %s gave %v, and should fail with %q:\n%s", args, err, says, out)
	}
}

func (r *rig) serve() *server {
	r.Helper()
	s := &server{Database: r.source}
	var err error
	s.Host, err = localdb.FreeHost()
	r.must(err)
	s.Name, s.file = "bank", fmt.Sprint("proxy", len(r.proxies))
	s.process = r.launch(r.write(s.file, s.Host), nil, "serve")
	r.awaitLine(s.process, "serving", 1)
	r.proxies = append(r.proxies, s)
	return s
}

func (r *rig) reload(s *server) {
	r.Helper()
	before := strings.Count(s.printed(), "msg=reloaded")
	r.write(s.file, s.Host)
	s.signal(syscall.SIGHUP)
	r.awaitLine(s.process, "msg=reloaded", before+1)
}

func (r *rig) awaitLine(p *process, text string, times int) {
	r.Helper()
	r.await(text, func() bool {
		select {
		case <-p.done:
			r.Fatalf("%s has ended:\n%s", p.cmd.Args, p.printed())
		default:
		}
		return strings.Count(p.printed(), text) >= times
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
func (r *rig) replicate() *process {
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
	out, _ := r.wait(r.start(nil, "status", "--json"))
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
