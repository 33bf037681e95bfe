package refresh_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/mysql"
	mysqldump "github.com/shardway/shardway/internal/mysql/dump"
	mysqlstream "github.com/shardway/shardway/internal/mysql/stream"
	"github.com/shardway/shardway/internal/postgres"
	postgresdump "github.com/shardway/shardway/internal/postgres/dump"
	postgresstream "github.com/shardway/shardway/internal/postgres/stream"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/proxy"
)

// rig is a source, three shards, and a proxy that serves the shards.
type rig struct {
	*acceptance.Rig
	*refresh.Mirror
	t              *testing.T
	kind           string
	origin         testdb.Database
	source, client *acceptance.Client
}

// newSource returns a database on which a script has run.
func newSource(t *testing.T, kind, script string) testdb.Database {
	t.Helper()
	source := testdb.Create(t, kind, 0)
	if _, err := source.Open(t).ExecContext(t.Context(), script); err != nil {
		t.Fatal(err)
	}
	return source
}

func start(t *testing.T, kind, script, tables string) *rig {
	t.Helper()
	return startFrom(t, newSource(t, kind, script), tables)
}

func startFrom(t *testing.T, source testdb.Database, tables string) *rig {
	t.Helper()
	r := &rig{Rig: acceptance.Prepare(t, source.Dialect, tables), t: t, kind: source.Dialect, origin: source}
	r.Proxy = r.StartProxy()
	r.source, r.client = acceptance.Connect(t, source), acceptance.Connect(t, r.Proxy.Database)
	file, err := config.Load(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	file.Source = source.URL()
	options := proxy.Options{Config: file, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	var log replicate.Dialect
	r.Mirror = &refresh.Mirror{Parallel: 3}
	if r.kind == "postgres" {
		options.Dialect, log = postgres.Dialect(), postgresstream.Dialect{}
		r.Mirror.Dialect = postgresdump.Dialect{}
	} else {
		options.Dialect, log = mysql.Dialect(), mysqlstream.Dialect{}
		r.Mirror.Dialect = mysqldump.Dialect{}
	}
	if r.Replication, err = replicate.New(options, log, r.Proxy.Server); err != nil {
		t.Fatal(err)
	}
	r.SQL, r.Copier = options.Dialect, r.Mirror
	t.Cleanup(func() {
		defer r.Source.Close()
		if err := r.Remove(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return r
}

func readFile(t *testing.T, kind, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + kind + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// either returns the first text on PostgreSQL, and the second on MySQL.
func either(kind, postgres, mysql string) string {
	if kind == "postgres" {
		return postgres
	}
	return mysql
}

// series is a table s of the numbers n from 1 to count.
func series(kind string, count int) string {
	return fmt.Sprintf(either(kind, "generate_series(1, %d) s (n)",
		"(SELECT CAST(n AS SIGNED) n FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', %d - 1), ']'), '$[*]' COLUMNS (n FOR ORDINALITY)) j) s"), count)
}

func (r *rig) refresh(tables ...string) *refresh.Outcome {
	r.t.Helper()
	outcome, err := r.Run(r.t.Context(), refresh.Request{Tables: tables, Skip: replicate.SkipBoth})
	if err != nil {
		r.t.Fatal(err)
	}
	return outcome
}

// differences returns what a comparison finds, in order.
func (r *rig) differences(tables ...string) (found []string) {
	r.t.Helper()
	err := r.Compare(r.t.Context(), tables, func(v *refresh.Verdict) {
		for _, line := range append(v.Named, v.Fault) {
			if line != "" {
				found = append(found, v.Label+": "+line)
			}
		}
	})
	if err != nil {
		r.t.Fatal(err)
	}
	slices.Sort(found)
	return found
}

func lines(rows [][]string) []string {
	all := make([]string, len(rows))
	for i, row := range rows {
		all[i] = fmt.Sprintf("%q", row)
	}
	slices.Sort(all)
	return all
}

func expectLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	only := func(these, others []string) string {
		these = slices.DeleteFunc(slices.Clone(these), func(line string) bool { _, found := slices.BinarySearch(others, line); return found })
		return strings.Join(these[:min(len(these), 12)], "\n  ")
	}
	t.Errorf("%s: %d lines, want %d\nunwanted:\n  %s\nlacking:\n  %s", what, len(got), len(want), only(got, want), only(want, got))
}

// same checks tables by reading them whole, from the source and through the proxy, and then the placement.
func (r *rig) same(tables ...string) {
	r.t.Helper()
	for _, table := range tables {
		sql := "SELECT * FROM " + table
		expectLines(r.t, table, lines(r.client.Must(sql).Rows), lines(r.source.Must(sql).Rows))
	}
	r.Check()
}

// onShard runs a statement behind the proxy's back.
func (r *rig) onShard(at int, sql string) uint64 {
	r.t.Helper()
	c := acceptance.Connect(r.t, r.Shards[at])
	defer c.Close()
	c.Must(either(r.kind, "SET session_replication_role = replica", "SET foreign_key_checks = 0"))
	return c.Must(sql).Affected
}

// somewhere runs a statement on every shard, and returns the name of the one on which it changed rows.
func (r *rig) somewhere(sql string) (name string) {
	r.t.Helper()
	for at := range r.Shards {
		if r.onShard(at, sql) > 0 {
			name += fmt.Sprint("s", at)
		}
	}
	return name
}
