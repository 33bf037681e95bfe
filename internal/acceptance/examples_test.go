package acceptance

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/shardway/shardway/internal/testdb"
)

const checkout = "../.."

// testExamples serves each example's file, and runs its statements there and on a plain database.
func testExamples(p program, dialect string) {
	t := p.t
	scripts := orFail(filepath.Glob(checkout + "/examples/*.sql"))(t)
	if len(scripts) != 5 {
		t.Fatalf("there are five strategies, and the examples %v", scripts)
	}
	for _, script := range scripts {
		shards := []testdb.Database{testdb.Create(t, dialect, 1), testdb.Create(t, dialect, 2)}
		proxied := p.serveExample(string(orFail(os.ReadFile(strings.TrimSuffix(script, "sql")+"yaml"))(t))+"listen: 127.0.0.1:0\n", shards)
		plain, table := Connect(t, testdb.Create(t, dialect, 0)), ""
		for sql := range strings.Lines(string(orFail(os.ReadFile(script))(t))) {
			if got, want := proxied.Must(sql), plain.Must(sql); !slices.EqualFunc(got.Rows, want.Rows, slices.Equal) {
				t.Errorf("%s: %s: got %v, want %v", script, sql, got.Rows, want.Rows)
			}
			if rest, inserts := strings.CutPrefix(sql, "INSERT INTO "); inserts && table == "" {
				table = strings.Fields(rest)[0]
			}
		}
		for i, shard := range shards {
			if Connect(t, shard).Must("SELECT count(*) FROM "+table).First() == "0" {
				t.Errorf("%s leaves %s empty on shard %d", script, table, i)
			}
		}
	}
}

// serveExample serves an example's text from the environment, as the tests' user.
func (p program) serveExample(text string, shards []testdb.Database, args ...string) *Client {
	login := shards[0]
	p.env = []string{
		"SHARDWAY_CONFIG=" + strings.Replace(text, "{app:", "{"+login.User+":", 1),
		"APP_PASSWORD=" + login.Password, "SHARD_A=" + shards[0].URL(), "SHARD_B=" + shards[1].URL(),
	}
	if args == nil {
		args = []string{"serve"}
	}
	login.Host, login.Name = p.start(args...).await(`serving"?[ ,]"?listen"?[=:]"?([\d.:]+)`), "shop"
	return Connect(p.t, login)
}

func testPod(p program) {
	var pod struct {
		Spec struct {
			Sidecars []struct {
				Args []string
				Env  []struct{ Value string }
			} `yaml:"initContainers"`
		}
	}
	if err := yaml.Unmarshal(orFail(os.ReadFile(checkout+"/examples/pod.yaml"))(p.t), &pod); err != nil {
		p.t.Fatal(err)
	}
	sidecar := pod.Spec.Sidecars[0]
	text := regexp.MustCompile(`[\d.]+:64\d\d`).ReplaceAllString(sidecar.Env[0].Value, "127.0.0.1:0")
	c := p.serveExample(text, []testdb.Database{testdb.Create(p.t, "postgres", 1), testdb.Create(p.t, "postgres", 2)}, sidecar.Args...)
	c.Must("CREATE TABLE customer (id serial PRIMARY KEY)")
}

// testManual checks that the manual and the unit name only commands, flags, pages and make targets that exist.
func testManual(p program) {
	t := p.t
	command := regexp.MustCompile("(?m)(?:^\\$? ?|`|bin/|&& )shardway ([a-z][^`#>|&\n]*)")
	link, target := regexp.MustCompile(`\]\(([^)#]+)`), regexp.MustCompile("(?m)(?:^|`)make ([a-z-]+)")
	makefile, tried := string(orFail(os.ReadFile(checkout+"/Makefile"))(t)), map[string]bool{}
	for _, page := range append(orFail(filepath.Glob(checkout+"/docs/*.md"))(t), checkout+"/README.md", checkout+"/examples/shardway.service") {
		text := string(orFail(os.ReadFile(page))(t))
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), m[1])); err != nil && !strings.Contains(m[1], "://") {
				t.Errorf("%s links to %s: %v", page, m[1], err)
			}
		}
		for _, m := range target.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(makefile, "\n"+m[1]+":") {
				t.Errorf("%s names the make target %s", page, m[1])
			}
		}
		for _, m := range command.FindAllStringSubmatch(text, -1) {
			words := strings.Fields(m[1])
			if prose := m[0][0] == 's' && strings.ContainsAny(m[1], ".,") && !strings.Contains(m[1], " -"); prose || tried[m[1]] {
				continue
			}
			tried[m[1]] = true
			help := p.expect(0, "Usage:\n  shardway "+words[0], words[0], "--help")
			for _, flag := range regexp.MustCompile(` --[a-z-]+`).FindAllString(m[1], -1) {
				if !strings.Contains(help, flag+" ") {
					t.Errorf("%s names%s of %s", page, flag, words[0])
				}
			}
		}
	}
	if len(tried) < 10 {
		t.Errorf("the manual has only the commands %v", tried)
	}
}

// TestDist runs the program from the archive and from the package, outside the checkout.
func TestDist(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(script string) string {
		command := exec.CommandContext(t.Context(), "bash", "-ec", script)
		command.Dir = dir
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	run(orFail(filepath.Abs(checkout+"/scripts/dist"))(t) + " .; tar -xf *.tar.gz; dpkg -x *.deb root")
	unit := regexp.MustCompile(`ExecStart=(\S+)`).FindStringSubmatch(run("cat root/lib/systemd/system/shardway.service"))
	if packaged, archived := run("root"+unit[1]+" --version"), run("shardway-*/shardway --version"); packaged != archived || !strings.HasPrefix(packaged, "shardway version ") {
		t.Errorf("the package has %q, and the archive %q", packaged, archived)
	}
	run("bash -n root/usr/share/bash-completion/completions/shardway; test -s shardway-*/docs/operating.md")
}
