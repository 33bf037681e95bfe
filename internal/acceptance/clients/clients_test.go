// Package clients runs real drivers and frameworks against one plain database and through shardway,
// and compares what they print and what they leave in the tables.
//
// A script under testdata gets the dialect, host, port, user, password and database as its arguments.
// It prints what it sees, and fails at any error that it does not expect.
package clients

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

// client is one driver or framework at work.
type client struct {
	name      string
	dialects  []string
	placement string // a file under testdata
	schema    bool   // the library's tables are made for it
	run       func(t *testing.T, at testdb.Database) (output string, err error)
}

var (
	both     = testdb.Dialects
	postgres = []string{"postgres"}
	mysql    = []string{"mysql"}
)

var clients = []client{
	{"Django", both, "django.yaml", false, script("django_site/run.py")},
	{"WordPress", mysql, "wordpress.yaml", false, script("wordpress.php")},
	{"JDBC", both, "library.yaml", true, script("Jdbc.java")},
	{"ActiveRecord", both, "rails.yaml", false, script("rails/run.rb")},
	{"SQLAlchemy", both, "library.yaml", false, script("with_sqlalchemy.py")},
	{"psycopg2", postgres, "library.yaml", true, script("with_psycopg2.py")},
	{"psycopg3", postgres, "library.yaml", true, script("with_psycopg3.py")},
	{"asyncpg", postgres, "library.yaml", true, script("with_asyncpg.py")},
	{"PyMySQL", mysql, "library.yaml", true, script("with_pymysql.py")},
	{"node-pg", postgres, "library.yaml", true, script("with_pg.js")},
	{"mysql2", mysql, "library.yaml", true, script("with_mysql2.js")},
	{"PDO", both, "library.yaml", true, script("pdo.php")},
	{"pgx", postgres, "library.yaml", true, program(withPgx)},
	{"go-sql-driver", mysql, "library.yaml", true, program(withGoSQLDriver)},
	{"GORM", both, "rails.yaml", false, program(withGorm)},
}

func TestClients(t *testing.T) {
	for _, c := range clients {
		for _, dialect := range c.dialects {
			t.Run(c.name+"/"+dialect, func(t *testing.T) {
				t.Parallel()
				c.compare(t, dialect)
			})
		}
	}
}

func (c client) compare(t *testing.T, dialect string) {
	r := acceptance.Start(t, dialect, read(t, c.placement))
	pair := r.Pair()
	if c.schema {
		pair.Must(strings.Split(strings.TrimSpace(read(t, "library_"+dialect+".sql")), ";\n")...)
	}
	var outputs [2]string
	var group errgroup.Group
	for i, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		group.Go(func() error {
			output, err := c.run(t, at)
			outputs[i] = strings.ReplaceAll(output, r.Oracle.Name, r.Proxy.Name)
			if err != nil {
				t.Errorf("on %s: %v\nIt had printed:\n%s", at.Name, err, output[max(0, len(output)-300):])
			}
			return err
		})
	}
	if group.Wait() != nil {
		return
	}
	t.Logf("%d lines", sameLines(t, outputs[0], outputs[1]))
	sameTables(t, r, pair)
	r.Check()
}

// sameLines fails the test unless two outputs are equal, and returns their length in lines.
func sameLines(t *testing.T, plain, proxied string) int {
	want, got := strings.Split(plain, "\n"), strings.Split(proxied, "\n")
	if len(want) < 10 || len(want) != len(got) {
		t.Errorf("one database gave %d lines, and shardway %d", len(want), len(got))
	}
	for i, shown := 0, 0; i < min(len(want), len(got)) && shown < 10; i++ {
		if want[i] != got[i] {
			t.Errorf("line %d:\none database: %.1500s\n    shardway: %.1500s", i+1, want[i], got[i])
			shown++
		}
	}
	return len(want)
}

// sameTables compares the sizes of the listed tables, and checks that most lie on several shards.
func sameTables(t *testing.T, r *acceptance.Rig, pair *acceptance.Pair) {
	file, err := config.Load(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	spread := 0
	for _, table := range file.Tables {
		count := "SELECT count(*) FROM " + table.Name
		pair.Must(count)
		if filled := slices.DeleteFunc(r.OnShards(count), func(rows [][]string) bool { return rows[0][0] == "0" }); len(filled) > 1 {
			spread++
		}
	}
	if spread*2 < len(file.Tables) {
		t.Errorf("only %d of %d tables have rows on several shards", spread, len(file.Tables))
	}
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func script(name string) func(*testing.T, testdb.Database) (string, error) {
	return func(t *testing.T, at testdb.Database) (string, error) {
		host, port, _ := net.SplitHostPort(at.Host)
		cmd, err := localdb.Script(t.Context(), filepath.Join("testdata", name), at.Dialect, host, port, at.User, at.Password, at.Name)
		if err != nil {
			return "", err
		}
		var complaints bytes.Buffer
		cmd.Env, cmd.Stderr = append(cmd.Env, "TMPDIR="+t.TempDir()), &complaints
		output, err := cmd.Output()
		if err != nil || complaints.Len() > 0 {
			err = fmt.Errorf("%s (%v):\n%.2500s", name, cmd.ProcessState, &complaints)
		}
		return string(output), err
	}
}

// transcript is the output of a client that is written in Go.
type transcript struct{ strings.Builder }

func (s *transcript) show(values ...any) { _, _ = fmt.Fprintln(s, values...) }

// failure is what check panics with, so that such a client reads like a script.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func shut(c io.Closer) { check(c.Close()) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func program(body func(*testing.T, testdb.Database, *transcript)) func(*testing.T, testdb.Database) (string, error) {
	return func(t *testing.T, at testdb.Database) (output string, err error) {
		var s transcript
		defer func() {
			if p := recover(); p != nil {
				err = p.(failure).error
			}
			output = s.String()
		}()
		body(t, at, &s)
		return "", nil
	}
}
