package refresh_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/mysql"
	mysqldump "github.com/shardway/shardway/internal/mysql/dump"
	"github.com/shardway/shardway/internal/postgres"
	postgresdump "github.com/shardway/shardway/internal/postgres/dump"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

func reader(t *testing.T, databases ...testdb.Database) (advise.Reader, []shard.Conn) {
	t.Helper()
	d := postgres.Dialect()
	var sampler advise.Dialect = postgresdump.Dialect{}
	if databases[0].Dialect == "mysql" {
		d = mysql.Dialect()
		sampler = mysqldump.Dialect{}
	}
	conns := make([]shard.Conn, len(databases))
	for i, database := range databases {
		connector, err := d.Connect(database.URL(), database.Name)
		if err == nil {
			conns[i], err = connector.Connect(t.Context(), shard.Login{})
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conns[i].Close)
	}
	return advise.Reader{Dialect: sampler, Store: d.Store, Codec: d.Codec, Keys: d.Keys}, conns
}

// TestAdvice runs each file under testdata/advice: a schema, "----", and the entries to expect. The
// advice must then carry the whole source.
func TestAdvice(t *testing.T) {
	files, _ := filepath.Glob("testdata/advice/*.sql")
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) { testAdvice(t, kind, file) })
		}
	})
}

func testAdvice(t *testing.T, kind, file string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	script, want, _ := strings.Cut(string(text), "----\n")
	script = regexp.MustCompile(`SERIES\((\d+)\)`).ReplaceAllString(script, strings.Replace(series(kind, 999), "999", "${1}", 1))
	script = strings.NewReplacer("SERIAL", either(kind, "serial", "int AUTO_INCREMENT"), `"`, either(kind, `"`, "`")).Replace(script)
	source := newSource(t, kind, script)
	adviser, conns := reader(t, source)
	advice, err := adviser.Advise(conns[0])
	if err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile(`(?m)^ *#.*\n|^tables:\n|^  `).ReplaceAllString(advice, ""); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", advice, want)
	}
	r := startFrom(t, source, advice)
	if left := r.refresh().Left; left != nil {
		t.Errorf("not carried: %q", left)
	}
	expectLines(t, "differences", r.differences(), nil)
	r.Check()
	if warnings, err := adviser.Warnings(conns, r.Config, new(schema.Catalog)); warnings != nil || err != nil {
		t.Errorf("warnings: %q, %v", warnings, err)
	}
}

func TestWarningOfConstantKey(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, `
			CREATE TABLE bad (client int, id int, PRIMARY KEY (client, id));
			CREATE TABLE good (client int, id int, PRIMARY KEY (client, id));
			INSERT INTO bad SELECT CASE WHEN n > 10 THEN 100 ELSE n END, n FROM `+series(kind, 100)+`;
			INSERT INTO good SELECT * FROM bad`, "tables:\n  bad: {strategy: hash, key: client}\n  good: {strategy: hash, key: id}\n")
		r.refresh()
		for _, holders := range [][]testdb.Database{{r.origin}, r.Shards} {
			adviser, conns := reader(t, holders...)
			warnings, err := adviser.Warnings(conns, r.Config, new(schema.Catalog))
			if err != nil || len(warnings) != 1 || !regexp.MustCompile(`"bad" .* client.* 90%`).MatchString(warnings[0]) {
				t.Errorf("in %d databases: %q, %v", len(holders), warnings, err)
			}
		}
	})
}
