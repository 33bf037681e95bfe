package acceptance

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

// testLogs makes the shards reject a source's rows in words that quote them.
func testLogs(p program, dialect string) {
	source := testdb.Create(p.t, dialect, 0)
	r := prepareOn(p.t, dialect, 2, petTable+"source: "+source.URL()+"\n")
	p.t.Cleanup(func() { _ = exec.Command(p.path, "replicate", "--remove", "--config", r.Path).Run() })
	origin := Connect(p.t, source)
	origin.Must("CREATE TABLE pet (id int PRIMARY KEY, name varchar(20))")
	p.expect(0, "", "replicate", "--until-caught-up", "--config", r.Path)
	spoil := "ALTER TABLE pet ADD CHECK (name::int > 0)"
	if dialect == "mysql" {
		spoil = "ALTER TABLE pet ADD CHECK (CAST(name AS SIGNED) > 0)"
	}
	r.OnShards(spoil)
	origin.Must("INSERT INTO pet VALUES (918273645, 'Confidential')")
	const result = `shardway: .*row \(id\)=\(918273645\) of table "pet"`
	out := p.expect(1, result+`.*(22P02|1292|pet_chk_1)`, "replicate", "--until-caught-up", "--config", r.Path)
	out = regexp.MustCompile(result).ReplaceAllString(out, "")
	for _, command := range []string{"status", "refresh", "check"} {
		said, _ := exec.CommandContext(p.t.Context(), p.path, command, "--config", r.Path).CombinedOutput()
		out += string(said)
	}
	expectNone(p.t, out, "Confidential", "918273645")
}

// testPasswords gives commands URLs that they must reject or cannot reach.
func testPasswords(p program, dialect string) {
	r := prepareOn(p.t, dialect, 1, "")
	shard, text := r.Shards[0], string(must(os.ReadFile(r.Path)))
	wrong := shard
	wrong.Password = "hunter2"
	for _, url := range []string{
		wrong.URL(), wrong.URL() + "?sslmode=x&ssl-mode=x", wrong.URL() + "?password=hunter2&sslpassword=hunter2&connect_timeout=x",
		wrong.URL() + "?%zz=hunter2", strings.Replace(wrong.URL(), "hunter2", "hunter2/hunter2", 1), strings.Replace(wrong.URL(), "hunter2", "hunter2 %hunter2", 1),
	} {
		path := p.file(strings.Replace(text, shard.URL(), url, 1))
		out := p.expect(1, "", "serve", "--config", path)
		for _, args := range [][]string{{"status", "--config", path}, {"advise", "--source", url}} {
			said, _ := exec.CommandContext(p.t.Context(), p.path, args...).CombinedOutput()
			out += string(said)
		}
		expectNone(p.t, out, "hunter2")
	}
}

func expectNone(t *testing.T, out string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(out, secret) {
			t.Errorf("%q is shown in:\n%s", secret, out)
		}
	}
}
