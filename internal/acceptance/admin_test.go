package acceptance

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// site is the admin address of a running proxy.
type site struct {
	t   *testing.T
	url string
}

func (s site) get(path string) (status int, body string) {
	response := orFail(http.DefaultClient.Do(orFail(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil))(s.t)))(s.t)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(orFail(io.ReadAll(response.Body))(s.t))
}

func (s site) await(path string, status int, pattern string) (body string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Log(body)
		}
	}()
	eventually(s.t, fmt.Sprintf("%s to give %d and %s", path, status, pattern), func() bool {
		var got int
		got, body = s.get(path)
		return got == status && regexp.MustCompile(pattern).MatchString(body)
	})
	return body
}

// browse returns the page's document as Chromium has built it. The browser can reach nothing else.
func (s site) browse() string {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + s.t.TempDir(), "--dump-dom", s.url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it does not start
	}
	browser := filepath.Join(orFail(os.UserCacheDir())(s.t), "shardway", "clients", "bin", "chromium") // from "make clients"
	return string(orFail(exec.CommandContext(s.t.Context(), browser, args...).Output())(s.t))
}

func testAdmin(p program, dialect string) {
	t := p.t
	r := Prepare(t, dialect, petTable+"admin: 127.0.0.1:0\nslow_statement: 200ms\n")
	s := p.serve(r.Path)
	admin := site{t, "http://" + s.await(`admin=(\S+)`)}
	c := Connect(t, r.loginAt(s.await(`serving listen=(\S+)`)))
	markup, sleep, serializable := `"<img src=x onerror=alert(1)>"`, "pg_sleep", "BEGIN ISOLATION LEVEL SERIALIZABLE"
	if dialect == "mysql" {
		markup, sleep, serializable = strings.ReplaceAll(markup, `"`, "`"), "sleep", "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN"
	}
	c.Must("CREATE TABLE pet (id int PRIMARY KEY, name varchar(20))")
	c.Must("INSERT INTO pet VALUES " + each(9, func(i int) string { return fmt.Sprintf("(%d, 'secret %[1]d')", 256*i+1) }))
	for range 3 {
		c.Must("SELECT name AS " + markup + " FROM pet WHERE id = 257 /* secret */")
	}
	c.Must("SELECT count(*) FROM pet WHERE name <> 'secret'")
	c.Try("INSERT INTO pet VALUES (257, 'secret')")
	c.Must(serializable)
	c.Try("DELETE FROM pet WHERE name = 'secret'")
	c.Must("ROLLBACK")
	c.Must("SELECT " + sleep + "(0.25), 'secret'")
	s.await(`msg="slow statement" took=\S+ user=\w+ .* statement="SELECT ` + sleep + `\(\?\), \?"`)

	admin.await("/healthz", http.StatusOK, "ok")
	admin.await("/readyz", http.StatusOK, "ok")
	admin.await("/", http.StatusOK, "partition 1: 9")
	_, metrics := admin.get("/metrics")
	page := admin.browse()
	for text, patterns := range map[string][]string{
		metrics: {
			`statements_total\{kind="insert",outcome="ok"\} 1\n`, `statements_total\{kind="insert",outcome="error"\} 1\n`,
			`statements_total\{kind="delete",outcome="refused"\} 1\n`, `shard_up\{shard="s2"\} 1\n`, `shardway_clients 1\n`, `in_doubt 0\n`,
			`shard_statements_total\{shard="s1"\} [67]\n`, `duration_seconds_bucket\{le="0.512"\} [1-9]`,
		},
		page: {
			`id="state" class="good">ready`, `(?s)id="tables".*<td>pet</td><td>0</td><td>9</td><td>0`, `partition 1: 13<`, `transactions in doubt: 0`,
			`(?s)id="costly".*&lt;img src=x onerror=alert\(1\)&gt;. FROM pet WHERE id = \?</code></td><td>3<`,
			`(?s)id="spanning".*WHERE name &lt;&gt; \?</code></td><td class="text">no condition on a key`,
			`(?s)id="refused".*DELETE FROM pet WHERE name = \?</code></td><td class="text">SERIALIZABLE is not`,
		},
	} {
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(text) {
				t.Errorf("no %s in:\n%s", pattern, regexp.MustCompile(`<rect.*`).ReplaceAllString(text, ""))
			}
		}
		if leak := regexp.MustCompile(`secret|<img|` + r.Shards[0].Password + `@`).FindString(text); leak != "" {
			t.Errorf("the admin address shows %q", leak)
		}
	}

	c.Must("BEGIN")
	s.signal(syscall.SIGTERM)
	admin.await("/readyz", http.StatusServiceUnavailable, "draining")
	c.Must("COMMIT")
}

// testWaiting starts a proxy before its shard, which then goes down again.
func testWaiting(p program, dialect string) {
	t := p.t
	server := startOwn(t, dialect, 1)[0]
	server.Kill()
	path := p.file(fmt.Sprintf("listen: 127.0.0.1:0\nadmin: 127.0.0.1:0\ndatabase: app\nusers: {app: secret}\nshards: {late: %s}\n", server.URL("part")))
	p.expect(1, `shard "late" is unavailable`, "serve", "--config", path, "--wait", "0")
	s := p.start("serve", "--config", path, "--wait", "5m")
	admin := site{t, "http://" + s.await(`admin=(\S+)`)}
	s.await(`waiting for the shards.*late`)
	admin.await("/readyz", http.StatusServiceUnavailable, "waiting")
	admin.await("/", http.StatusOK, "waiting")
	restart(t, server)
	admin.await("/readyz", http.StatusOK, "ok")
	p.expect(0, `^shard late: (recovery_target_name = 'noon'|--stop-position=\d+ in binlog)`, "restore-point", "noon", "--config", path)
	server.Kill()
	admin.await("/readyz", http.StatusServiceUnavailable, `"late" is down`)
	admin.await("/metrics", http.StatusOK, `shard_up\{shard="late"\} 0`)
	admin.await("/", http.StatusOK, `late<td class="bad">down`)
	admin.await("/healthz", http.StatusOK, "ok")
}
