package load_test

import (
	"io"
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

func TestCommand(t *testing.T) {
	t.Parallel()
	binary := testdb.Program(t)
	for name, test := range map[string]func(program){"flags": testFlags, "kill": testKill} {
		t.Run(name, func(t *testing.T) {
			eachDialect(t, "  pet: {strategy: round_robin}\n", func(r rig) {
				r.Must(r.ddl("CREATE TABLE pet (id IDENTITY PRIMARY KEY, name varchar(20) UNIQUE, age int)"))
				test(program{r, binary, r.t.TempDir()})
			})
		})
	}
}

type program struct {
	rig
	binary, folder string
}

func (p program) command(args string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), p.binary, append([]string{"load", "--config", p.Path}, strings.Fields(args)...)...)
	command.Dir = p.folder
	return command
}

func (p program) run(args, input string, code int, pattern string) {
	p.t.Helper()
	command := p.command(args)
	command.Stdin = strings.NewReader(input)
	out, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != code || !regexp.MustCompile(pattern).Match(out) {
		p.t.Errorf("load %s: exit %d\n%s\nwant exit %d and %s", args, got, out, code, pattern)
	}
}

func testFlags(p program) {
	for _, args := range []string{"-", "--table pet", "--table pet --op merge -", "--table pet --identity me -", "--table pet --encoding ebcdic -"} {
		p.run(args, "", 2, "--help")
	}
	p.run("--table pet missing.csv", "", 1, "missing.csv")
	p.run("--table pets -", "", 1, `no table "pets"`)
	const input = "name,age\nRex,1\nTom,old\nRex,2\n"
	p.run("--table pet -", input, 1, `line 3, column age: "old" is not a number \(nothing was written`)
	p.run("--table pet --op insertupdate --dry-run -", numbered("name", "#", 1, 9), 0, `WHERE columns: name\nshard s0: 3 rows\nshard s1: 3 rows`)
	p.expect("SELECT count(*) FROM pet", "0")
	p.run("--table pet --rejects bad.csv -", input, 0, `(?s)line 3.*line 4.*2 rejected.*1 inserted, 0 updated, 0 unmatched`)
	if got, err := os.ReadFile(filepath.Join(p.folder, "bad.csv")); string(got) != "name,age\nTom,old\nRex,2\n" {
		p.t.Errorf("the rejects are %q: %v", got, err)
	}
	p.run("--table pet --rejects bad.csv bad.csv", "", 2, "overwrite")
	p.run("--table pet --op update --null old bad.csv", "", 0, "0 inserted, 1 updated, 1 unmatched")
	p.expect("SELECT name, age FROM pet", "Rex|2")
}

// testKill kills loads at any moment up to their end, and one while it waits for input.
func testKill(p program) {
	const count = "300"
	run := func(age string, kill time.Duration) time.Duration {
		command, started := p.command("--table pet --op insertupdate -"), time.Now()
		command.Stdin = strings.NewReader(numbered("name,age", "pet #,"+age, 1, 300))
		if err := command.Start(); err != nil {
			p.t.Fatal(err)
		}
		defer time.AfterFunc(kill, func() { _ = command.Process.Kill() }).Stop()
		err := command.Wait()
		if got := rows(p.Client, "SELECT count(*) FROM pet WHERE age = "+age); got != count && (got != "0" || err == nil) {
			p.t.Errorf("a load that ended with %v has written %s rows", err, got)
		}
		return time.Since(started)
	}
	run("0", time.Minute)
	whole := run("1", time.Minute)
	for _, age := range strings.Fields("2 3 4 5 6") {
		run(age, whole/2+rand.N(whole/2))
	}

	command := p.command("--table pet --op insertupdate -")
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	before := stagingTables(p.rig)
	_, _ = io.WriteString(input, numbered("name,age", "pet #,7", 1, 200_000))
	for deadline := time.Now().Add(time.Minute); len(stagingTables(p.rig)) == 0 || stagingTables(p.rig) == before; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatal("the load staged no rows")
		}
	}
	_ = command.Process.Kill()
	_ = command.Wait()
	p.expect("SELECT count(*) FROM pet", count)

	// The servers may need a moment to notice.
	for deadline := time.Now().Add(time.Minute); stagingTables(p.rig) != ""; {
		if run("8", time.Minute); time.Now().After(deadline) {
			p.t.Fatalf("later loads have left the staging tables %s", stagingTables(p.rig))
		}
	}
}

func stagingTables(r rig) string {
	names := ""
	for _, shard := range r.Shards {
		c := acceptance.Connect(r.t, shard)
		names += strings.Join(regexp.MustCompile(`pet__b\w*`).FindAllString(rows(c, r.target.Dialect.List), -1), " ")
		c.Close()
	}
	return names
}
