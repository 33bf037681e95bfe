package acceptance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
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

const petTable = "tables:\n  pet: {strategy: round_robin}\n"

// program is the built shardway, for one test.
type program struct {
	t    *testing.T
	path string
	env  []string // beyond the test's own
}

func TestCommands(t *testing.T) {
	t.Parallel()
	path := testdb.Program(t)
	for name, test := range map[string]func(program){
		"usage": testUsage, "mistakes": testMistakes, "cannot prepare": testCannotPrepare, "pod": testPod, "manual": testManual,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(program{t: t, path: path})
		})
	}
	for name, test := range map[string]func(program, string){
		"life": testLife, "socket": testUnixSocket, "tls": testTLSTowardsServers, "logs": testLogs, "passwords": testPasswords,
		"admin": testAdmin, "waiting": testWaiting, "examples": testExamples,
	} {
		t.Run(name, func(t *testing.T) {
			EachDialect(t, func(t *testing.T, dialect string) { test(program{t: t, path: path}, dialect) })
		})
	}
}

// expect runs a command, which must exit with a code and print a match of a pattern. What it
// logs counts only if it fails.
func (p program) expect(code int, pattern string, args ...string) string {
	p.t.Helper()
	command := exec.CommandContext(p.t.Context(), p.path, args...)
	command.Dir = p.t.TempDir()
	var log strings.Builder
	command.Stderr = &log
	out, err := command.Output()
	if code != 0 {
		out = append(out, log.String()...)
	}
	if command.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
		p.t.Errorf("shardway %s: %v\n%s\nwant exit %d and %s", strings.Join(args, " "), err, out, code, pattern)
	}
	return string(out)
}

func (p program) file(text string) string {
	path := filepath.Join(p.t.TempDir(), "test.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
	return path
}

func testUsage(p program) {
	p.expect(0, `(?s)check.*explain.*serve.*status`, "--help")
	p.expect(2, `unknown command "serf"`, "serf")
	p.expect(2, `unknown flag: --row\b`, "check", "--row")
	p.expect(2, `shardway explain --help`, "explain")
	p.expect(2, `shardway status --help`, "status", "now")
	p.expect(2, `postgres or mysql`, "demo", "--dialect", "oracle")
	p.expect(1, `missing\.yaml`, "check", "--config", "missing.yaml")
}

func testMistakes(p program) {
	const start = "database: app\nusers: {app: secret}\nshards:\n  a: %s\n%s"
	shard := testdb.Create(p.t, "postgres", 0)
	for text, pattern := range map[string]string{
		"tabels: {}\n": `test\.yaml:5: .*"tabels".*"tables"`,
		"tables:\n  pet: {strategy: roundrobin}\n":                                                      `test\.yaml:6: .*"round_robin"`,
		"tables:\n  a: {strategy: key_affinity, parent: b}\n  b: {strategy: key_affinity, parent: a}\n": `test\.yaml:6: .*cycle: a -> b -> a`,
		"\npartitions: {start: 32760, count: 16}\n":                                                     `test\.yaml:6: .*Change "start" or "count"`,
	} {
		path := p.file(fmt.Sprintf(start, shard.URL(), text))
		p.expect(1, pattern, "serve", "--config", path)
		p.expect(1, pattern, "check", "--config", path)
	}
	Connect(p.t, shard).Must("CREATE TABLE pet (id int PRIMARY KEY)")
	path := p.file(fmt.Sprintf(start, shard.URL(), "listen: 127.0.0.1:0\ntables:\n  pet: {strategy: hash, key: name}\n"))
	for _, command := range []string{"check", "serve"} {
		p.expect(1, `test\.yaml:7: .*"pet" has no column "name".*correct`, command, "--config", path)
	}
}

func testCannotPrepare(p program) {
	server, err := localdb.Start(p.t.Context(), "postgres", localdb.Options{Quick: true, Arguments: []string{"--max_prepared_transactions=0"}})
	if err != nil {
		p.t.Fatal(err)
	}
	defer server.Close()
	path := p.file(fmt.Sprintf("listen: 127.0.0.1:0\ndatabase: app\nusers: {app: secret}\nshards:\n  good: %s\n  bad: %s\n",
		testdb.Create(p.t, "postgres", 0).URL(), server.URL("postgres")))
	for _, command := range []string{"check", "serve"} {
		p.expect(1, `bad.*max_prepared_transactions is 0.*set it`, command, "--config", path)
	}
}

// served is a running "shardway serve".
type served struct {
	*exec.Cmd
	t   *testing.T
	log chan string
}

func (p program) serve(path string) *served { return p.start("serve", "--config", path) }

func (p program) start(args ...string) *served {
	s := &served{exec.CommandContext(p.t.Context(), p.path, args...), p.t, make(chan string, 1000)}
	s.Env = append(os.Environ(), p.env...)
	reader, writer, err := os.Pipe()
	if err != nil {
		p.t.Fatal(err)
	}
	s.Stderr = writer
	if err := s.Start(); err != nil {
		p.t.Fatal(err)
	}
	_ = writer.Close()
	p.t.Cleanup(func() { _ = s.Wait() })
	go func() {
		defer close(s.log)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			s.log <- lines.Text()
		}
		_ = reader.Close()
	}()
	return s
}

// await returns the last group of a pattern, from the next line of the log that matches it.
func (s *served) await(pattern string) string {
	s.t.Helper()
	defer time.AfterFunc(statementTimeout, func() { _ = s.Process.Kill() }).Stop()
	for line := range s.log {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(line); match != nil {
			return match[len(match)-1]
		}
		s.t.Log(line)
	}
	s.t.Fatalf("the log ended without %s", pattern)
	return ""
}

func (s *served) signal(signal os.Signal) {
	if err := s.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

func testLife(p program, dialect string) {
	r := Prepare(p.t, dialect, petTable)
	p.expect(0, `^ok\n$`, "check", "--config", r.Path)
	text, err := os.ReadFile(r.Path)
	if err != nil {
		p.t.Fatal(err)
	}
	stranger := p.file(strings.Replace(string(text), "users:\n", "users:\n  stranger: secret\n", 1))
	p.expect(1, `user "stranger" cannot log in to shard "s0"`, "check", "--config", stranger)
	s := p.serve(r.Path)
	login := r.loginAt(s.await(`serving listen=(\S+)`))
	c := Connect(p.t, login)
	c.Must("CREATE TABLE pet (id int PRIMARY KEY, name varchar(9))")
	c.Must("INSERT INTO pet VALUES " + each(9, func(i int) string { return fmt.Sprintf("(%d, 'pet %[1]d')", i) }))

	p.expect(0, `^shard s1 \(id modulo 256; push down\)\n  SELECT name FROM pet WHERE id = 7\n$`, "explain", "--config", r.Path, "SELECT name FROM pet WHERE id = 7")
	p.expect(0, `(?s)s0 \(no condition.*s1.*s2`, "explain", "--config", r.Path, "DELETE FROM pet")
	p.expect(1, `EXECUTE statement is not supported`, "explain", "--config", r.Path, "EXECUTE p")
	testStatus(p, r, s)
	testReload(r, s, c)
	testDrain(r, s, c, Connect(p.t, login))
	p.expect(0, `"proxies":\[\]`, "status", "--json", "--config", r.Path)

	p.expect(0, `^ok\n$`, "check", "--rows", "--config", r.Path)
	Connect(p.t, r.Shards[0]).Must("INSERT INTO pet VALUES (22, 'stray')")
	p.expect(0, `^ok\n$`, "check", "--config", r.Path)
	p.expect(1, `(?s)"pet".*22.*problems found: 1`, "check", "--rows", "--config", r.Path)
	Connect(p.t, r.Shards[2]).Must("ALTER TABLE pet ADD age int")
	p.expect(1, `"pet".*age.*"s2"`, "check", "--config", r.Path)
}

func testStatus(p program, r *Rig, s *served) {
	p.expect(0, fmt.Sprintf(`(?s)s0: 86 partitions.*s2: 85 partitions.*process %d.*in doubt: 0`, s.Process.Pid), "status", "--config", r.Path)
	var status struct{ Shards, Proxies []map[string]any }
	out := p.expect(0, `"in_doubt":\[\]`, "status", "--json", "--config", r.Path)
	if err := json.Unmarshal([]byte(out), &status); err != nil || len(status.Shards) != 3 || len(status.Proxies) != 1 {
		p.t.Errorf("status --json: %v\n%s", err, out)
	}
}

func testReload(r *Rig, s *served, c *Client) {
	r.Configure("tables:\n  pet: {strategy: hash}\n")
	s.signal(syscall.SIGHUP)
	s.await(`not reloaded.*shardway\.yaml:10: .*pet`)

	r.Configure(petTable + "  toy: {strategy: round_robin}\n")
	s.signal(syscall.SIGHUP)
	s.await(`msg=reloaded`)
	c.Must("CREATE TABLE toy (id int PRIMARY KEY)")
	c.Must("INSERT INTO toy VALUES (0), (1), (2)")
	if got := fmt.Sprint(r.OnShards("SELECT id FROM toy")); got != "[[[0]] [[1]] [[2]]]" {
		s.t.Errorf("after the reload, the shards have the toys %s", got)
	}
}

// testDrain stops the proxy in the middle of one client's transaction.
func testDrain(r *Rig, s *served, busy, idle *Client) {
	busy.Must("BEGIN")
	busy.Must("UPDATE pet SET name = 'kept' WHERE id = 1")
	s.signal(syscall.SIGTERM)
	for deadline := time.Now().Add(statementTimeout); idle.Try("SELECT 1").Err == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("an idle client is still served")
		}
	}
	busy.Must("UPDATE pet SET name = 'kept' WHERE id = 2")
	busy.Must("COMMIT")
	if err := s.Wait(); err != nil {
		s.t.Errorf("serve: %v", err)
	}
	if kept := slices.Concat(r.OnShards("SELECT id FROM pet WHERE name = 'kept'")...); len(kept) != 2 {
		s.t.Errorf("the shards kept the changes of %v", kept)
	}
}
