package refresh_test

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

func TestCommands(t *testing.T) {
	program := testdb.Program(t)
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		expect := func(code int, pattern string, args ...string) {
			t.Helper()
			command := exec.CommandContext(t.Context(), program, args...)
			out, err := command.CombinedOutput()
			if command.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
				t.Errorf("shardway %s: %v\n%s\nwant exit %d and %s", strings.Join(args, " "), err, out, code, pattern)
			}
		}
		expect(2, `--where cannot go with --skip rw`, "refresh", "--table", "line", "--where", "id = 1", "--skip", "rw")
		expect(2, `rw, wo or no`, "refresh", "--skip", "all")
		expect(2, `--parallel is from 1`, "refresh", "--parallel", "0")
		expect(2, `--source is missing`, "advise")
		expect(2, `^shardway: the URL of --source names no database`, "advise", "--source", kind+"://user:secret@127.0.0.1:1")

		r := startShop(t, kind)
		r.source.Must(either(kind, "CREATE UNIQUE INDEX one_email ON customer ((ARRAY[email]))",
			"ALTER TABLE customer ADD flags set('a') INVISIBLE, ADD UNIQUE one_email (flags)"))
		r.source.Must("UPDATE hit SET page = 1")
		expect(0, `\n  line: \{strategy: key_affinity, parent: orders\}`, "advise", "--source", r.origin.URL())
		text, _ := os.ReadFile(r.Path)
		path := filepath.Join(t.TempDir(), "source.yaml")
		if err := os.WriteFile(path, append(text, "source: "+r.origin.URL()+"\n"...), 0o600); err != nil {
			t.Fatal(err)
		}
		expect(0, `warning: table "hit" is placed by page, which is constant`, "check", "--config", path)

		// Killed ever later, it gets a little further each time.
		for random, life := rand.New(rand.NewPCG(*seed, 2)), 60*time.Millisecond; ; life += time.Duration(random.Int64N(int64(life))) {
			ctx, cancel := context.WithTimeout(t.Context(), life)
			out, err := exec.CommandContext(ctx, program, "refresh", "--config", path).CombinedOutput()
			killed := ctx.Err() != nil
			if cancel(); err == nil {
				break
			} else if !killed {
				t.Fatalf("after being killed: %v\n%s", err, out)
			}
		}
		expect(0, `not carried: unique .*one_email`, "status", "--config", path)
		expect(0, `line: 40 rows, equal`, "compare", "--config", path)
		r.somewhere("DELETE FROM line WHERE id = 7")
		expect(1, `line: 40 rows, 1 missing, 0 extra, 0 changed\n  missing from the shards: id = 7\n`, "compare", "--table", "line", "--config", path)
		expect(1, `no table "lines"`, "compare", "--table", "lines", "--config", path)
		expect(0, `line: 1 rows, 1 written, 0 deleted`, "refresh", "--table", "line", "--where", "id = 7", "--config", path)
		r.same(shop...)
	})
}
