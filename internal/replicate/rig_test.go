package replicate_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/testdb"
)

// limit ends a test that hangs.
const limit = 3 * time.Minute

// rig is a source, two shards and their file.
type rig struct {
	*testing.T
	dialect   string
	dir       string
	databases []testdb.Database // the source, then the shards
	source    *sql.DB
	shards    []*sql.DB
	tables    string
}

func newRig(t *testing.T, dialect string) *rig {
	return rigOf(t, testdb.Create(t, dialect, 2), testdb.Create(t, dialect, 0), testdb.Create(t, dialect, 1))
}

func rigOf(t *testing.T, databases ...testdb.Database) *rig {
	r := &rig{T: t, dialect: databases[0].Dialect, dir: t.TempDir(), databases: databases, source: open(t, databases[0])}
	for _, d := range databases[1:] {
		r.shards = append(r.shards, open(t, d))
	}
	r.configure("")
	t.Cleanup(func() { // a slot would keep its database from being dropped
		if p := r.start("replicate", "--remove"); p.Wait() != 0 {
			t.Errorf("--remove failed: %s", p.Output())
		}
	})
	return r
}

// open returns connections that print values alike, whatever the database's settings.
func open(t *testing.T, d testdb.Database) *sql.DB {
	if d.Dialect == "mysql" {
		return d.Open(t)
	}
	db, err := sql.Open("pgx", d.URL()+"?sslmode=disable&DateStyle=ISO&TimeZone=UTC&IntervalStyle=postgres&extra_float_digits=1&bytea_output=hex")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) configure(tables string) {
	file := fmt.Sprintf("database: shop\nlisten: 127.0.0.1:0\nusers: {%s: '%s'}\nsource: %s\nshards: {a: '%s', b: '%s'}\n",
		r.databases[1].User, r.databases[1].Password, r.databases[0].URL(), r.databases[1].URL(), r.databases[2].URL())
	if r.tables = tables; tables != "" {
		file += "tables:\n  " + strings.ReplaceAll(tables, "\n", "\n  ")
	}
	testdb.WriteConfig(r, filepath.Join(r.dir, "shardway.yaml"), file)
}

func (r *rig) pick(postgres, mysql string) string {
	if r.dialect == "postgres" {
		return postgres
	}
	return mysql
}

var (
	series = regexp.MustCompile(`SERIES\((\d+), (\d+)\)`)
	next   = regexp.MustCompile(`NEXT\((\w+)\)`)
)

// sql spells what the two databases spell differently.
func (r *rig) sql(text string) string {
	text = series.ReplaceAllString(text, "(WITH RECURSIVE n (seq) AS (SELECT $1 UNION ALL SELECT seq + 1 FROM n WHERE seq < $2) SELECT seq FROM n) series")
	text = next.ReplaceAllString(text, r.pick("nextval('$1')", "nextval($1)"))
	return strings.ReplaceAll(text, "IDENTITY_KEY", r.pick("bigserial PRIMARY KEY", "bigint AUTO_INCREMENT PRIMARY KEY"))
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		_, err := r.source.ExecContext(r.Context(), r.sql(statement))
		r.must(err)
	}
}

func (r *rig) start(args ...string) *testdb.Process { return testdb.Start(r.T, r.dir, nil, args...) }

// run fails the test unless a command succeeds.
func (r *rig) run(args ...string) string {
	r.Helper()
	p := r.start(args...)
	if code := p.Wait(); code != 0 {
		r.Fatalf("shardway %s: exit %d\n%s", strings.Join(args, " "), code, p.Output())
	}
	return p.Output()
}

func (r *rig) catchUp() { r.Helper(); r.run("replicate", "--until-caught-up") }

func (r *rig) status() (s replicate.Status) {
	r.Helper()
	r.must(json.Unmarshal([]byte(r.run("status", "--json")), &struct{ Replication *replicate.Status }{&s}))
	return s
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for began := time.Now(); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > limit/2 {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

// rows returns a query's rows as sorted lines. A prepared statement gets MySQL's floats in full.
func (r *rig) rows(db *sql.DB, query string) (lines []string) {
	r.Helper()
	statement, err := db.PrepareContext(r.Context(), query)
	r.must(err)
	defer func() { _ = statement.Close() }()
	rows, err := statement.QueryContext(r.Context())
	r.must(err)
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	r.must(err)
	for rows.Next() {
		values, places := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			places[i] = &values[i]
		}
		r.must(rows.Scan(places...))
		texts := make([]string, len(values))
		for i, v := range values {
			if texts[i] = "NULL"; v.Valid {
				texts[i] = fmt.Sprintf("%q", v.String)
				texts[i] = strings.ReplaceAll(texts[i][1:len(texts[i])-1], `\"`, `"`)
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	r.must(rows.Err())
	slices.Sort(lines)
	return lines
}

// contents returns a query for each of the source's tables.
func (r *rig) contents() map[string]string {
	queries := map[string]string{}
	for _, line := range r.rows(r.source, r.pick(
		`SELECT c.oid::regclass::text, 'SELECT ROW(' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')::text FROM ' || CASE relkind WHEN 'r' THEN 'ONLY ' ELSE '' END
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
		WHERE relkind IN ('r', 'p') AND NOT relispartition AND c.oid >= 16384 GROUP BY c.oid, relkind`,
		`SELECT table_name, group_concat(concat(IF(character_set_name IS NULL, '(', 'hex('), '~', column_name, '~)') ORDER BY ordinal_position)
		FROM information_schema.columns WHERE table_schema = DATABASE()
		AND table_name IN (SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE') GROUP BY table_name`)) {
		name, detail, _ := strings.Cut(line, "|")
		queries[name] = r.pick(detail+name, "SELECT "+strings.ReplaceAll(detail, "~", "`")+" FROM `"+name+"`")
	}
	return queries
}

// differences compares each table on the source with the shards' rows, without shardway.
func (r *rig) differences() (found []string) {
	r.Helper()
	queries := r.contents()
	for _, table := range slices.Sorted(maps.Keys(queries)) {
		want, a, b := r.rows(r.source, queries[table]), r.rows(r.shards[0], queries[table]), r.rows(r.shards[1], queries[table])
		copies := [][]string{slices.Concat(a, b)}
		if strings.Contains("\n"+r.tables, "\n"+table+": {strategy: reference") {
			copies = [][]string{a, b}
		}
		for _, got := range copies {
			counts := map[string]int{}
			for _, row := range want {
				counts[row]--
			}
			for _, row := range got {
				counts[row]++
			}
			for _, row := range slices.Sorted(maps.Keys(counts)) {
				if counts[row] != 0 {
					found = append(found, fmt.Sprintf("%s: %+d %.600s", table, counts[row], row))
				}
			}
		}
	}
	return found
}

// equal also checks that every row is on its shard, with its directory entries.
func (r *rig) equal() {
	r.Helper()
	if found := r.differences(); len(found) > 0 {
		r.Fatalf("the shards differ from the source in %d rows:\n%s", len(found), strings.Join(found[:min(len(found), 20)], "\n"))
	}
	r.run("check", "--rows")
}
