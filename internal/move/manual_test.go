package move_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

// life is the order in which a team would come to the commands.
var life = []string{"advise", "check", "serve", "replicate", "refresh", "compare", "status", "cutover", "load", "restore-point", "reshard"}

var (
	fenced      = regexp.MustCompile("(?s)```(?:sh|console|text)\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)(?:^\$ |^|&& )(?:bin/)?((?:\w+ \S+ \| )?shardway ([a-z-]+)[^#&\n]*)`)
)

// manualCommands returns the shell lines in the manual's examples, by their command.
func (r *rig) manualCommands() map[string][]string {
	pages, err := filepath.Glob("../../docs/*.md")
	r.must(err)
	lines := map[string][]string{}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		r.must(err)
		for _, example := range fenced.FindAllStringSubmatch(string(text), -1) {
			for _, m := range commandLine.FindAllStringSubmatch(example[1], -1) {
				if line := strings.TrimSpace(m[1]); !slices.Contains(life, m[2]) {
					r.Errorf("%s has %q: give it a place in life", page, line)
				} else if !slices.Contains(lines[m[2]], line) {
					lines[m[2]] = append(lines[m[2]], line)
				}
			}
		}
	}
	return lines
}

func (r *rig) shell(line string) string {
	r.Helper()
	command := exec.CommandContext(r.Context(), "bash", "-eo", "pipefail", "-c", line)
	command.Dir, command.Env = r.dir, append(os.Environ(), "PATH="+filepath.Dir(testdb.Program(r.T))+":"+os.Getenv("PATH"))
	out, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

// TestTheManualsCommands runs them as they are written, from one database to three shards.
func TestTheManualsCommands(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, "", "a", "b")
		source := r.create(0)
		r.source = &source
		r.configure()
		for _, database := range []testdb.Database{source, r.oracle} {
			r.on(database, "CREATE TABLE customer (id "+r.pick("serial", "int AUTO_INCREMENT")+" PRIMARY KEY, name varchar(20))",
				"CREATE TABLE invoice (id int PRIMARY KEY, customer_id int NOT NULL, FOREIGN KEY (customer_id) REFERENCES customer (id))",
				"CREATE TABLE invoice_line (id int PRIMARY KEY, invoice_id int NOT NULL, FOREIGN KEY (invoice_id) REFERENCES invoice (id))",
				"CREATE TABLE stock (sku int PRIMARY KEY, amount int)", "INSERT INTO stock VALUES (1, 5)",
				"INSERT INTO customer (name) VALUES ('a'), ('b'), ('c'), ('d')", "INSERT INTO invoice SELECT 500 * id, id FROM customer",
				"INSERT INTO invoice_line SELECT id + 1, id FROM invoice")
		}
		r.shell(`printf 'name\ne\n' >customers.csv; printf 'sku,amount\n1,6\n2,7\n3,12 kg\n' | gzip >stock.csv.gz`)
		r.on(r.oracle, "INSERT INTO customer (name) VALUES ('e')", "UPDATE stock SET amount = 6", "INSERT INTO stock VALUES (2, 7)")

		lines := r.manualCommands()
		for _, command := range life {
			if len(lines[command]) == 0 {
				t.Fatalf("the manual has no example of %s", command)
			} else if command == "reshard" {
				r.tables = r.shell("sed -n '/^tables:/,$p' shardway.yaml")
				r.add("c", "d")
				r.await("the reload", func() bool { return strings.Contains(r.proxy.Output(), "msg=reloaded") })
			}
			for _, line := range lines[command] {
				switch line {
				case "shardway serve":
					r.serve()
				case "shardway replicate":
					r.expect(0, "replicate --until-caught-up")
					r.start("replicate")
				default:
					if command == "cutover" || command == "reshard" { // other tests leave transactions prepared on these servers
						line += " --patience " + limit.String()
					}
					r.shell(strings.Replace(line, "postgres://owner:secret@db/shop", source.URL(), 1))
				}
			}
		}
		r.same(r.front, "SELECT name FROM customer", "SELECT * FROM invoice", "SELECT * FROM invoice_line", "SELECT * FROM stock")
	})
}
