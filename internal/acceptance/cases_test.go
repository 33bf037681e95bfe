package acceptance

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

func TestCases(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		paths, err := filepath.Glob(filepath.Join("testdata", dialect, "*.sql"))
		shared, _ := filepath.Glob(filepath.Join("testdata", "both", "*.sql"))
		if err != nil || len(paths) == 0 || len(shared) == 0 {
			t.Fatalf("no case files: %v", err)
		}
		for _, path := range append(paths, shared...) {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
				t.Parallel()
				runFile(t, dialect, path)
			})
		}
	})
}

func runFile(t *testing.T, dialect, path string) {
	file, err := readCaseFile(path, testdb.Version(t, dialect))
	if err != nil {
		t.Fatal(err)
	}
	r := StartOn(t, dialect, file.shards, file.settings())
	pair := r.Pair()
	for _, c := range file.cases {
		// A case runs on past a difference, so that later cases find their tables.
		differences := 0
		for _, s := range c.steps {
			if _, err := pair.Compare(s); err != nil {
				if differences++; differences <= 3 {
					t.Errorf("%s:%d: %s\n  %s\n%v", path, s.line, c.title, clip(s.SQL), err)
				}
			}
		}
		pair.Disconnect()
	}
	checkCounts(t, r, file.tables)
	r.Check()
}

// checkCounts looks at the shards themselves: no row lost or doubled, and more than one in use.
func checkCounts(t *testing.T, r *Rig, tables []tableEntry) {
	oracle := Connect(t, r.Oracle)
	var shards []*Client
	for _, shard := range r.Shards {
		shards = append(shards, Connect(t, shard))
	}
	used, rows := map[int]bool{}, 0
	for _, table := range tables {
		sql := "SELECT count(*) FROM " + quoteTable(r.Dialect, table.name)
		want := oracle.Try(sql)
		if want.Err != nil {
			continue // dropped, renamed or never created
		}
		isReference, total := strings.Contains(table.placement, "strategy: reference"), 0
		for i, shard := range shards {
			got := shard.Try(sql)
			if got.Err != nil || isReference && got.First() != want.First() {
				t.Errorf("%s on shard s%d: %v; one database has %s rows", table.name, i, got, want.First())
			}
			if n, _ := strconv.Atoi(got.First()); n > 0 && !isReference {
				used[i], total, rows = true, total+n, rows+n
			}
		}
		if !isReference && strconv.Itoa(total) != want.First() {
			t.Errorf("%s has %d rows on the shards, %s in one database", table.name, total, want.First())
		}
	}
	if rows >= 24 && len(used) < 2 {
		t.Error("all rows are on one shard")
	}
}

func quoteTable(dialect, name string) string {
	if dialect == "mysql" {
		return "`" + name + "`"
	}
	return `"` + strings.ReplaceAll(name, ".", `"."`) + `"`
}
