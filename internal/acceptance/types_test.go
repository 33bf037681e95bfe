package acceptance

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const userTypes = `CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm', 'keen'); CREATE DOMAIN moods AS mood[]; CREATE DOMAIN score AS int;
	CREATE TYPE spot AS (x score, feel mood, past moods); CREATE TYPE route AS RANGE (subtype = spot, multirange_type_name = routes);
	CREATE TABLE thing (id int PRIMARY KEY, feel mood, feels mood[], past moods, home spot, trips spot[], scores score[], name citext, names citext[]);
	INSERT INTO thing SELECT n, 'keen', '{{calm},{NULL}}', '{keen}', '(1,calm,{keen})', '{"(2,keen,)",NULL}', '{3}', 'Oak', '{Elm}' FROM generate_series(1, 12) n`

// TestUserTypes expects, whichever shard has a row, the bytes that the first shard itself sends.
func TestUserTypes(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "postgres", "tables:\n  thing: {strategy: hash, key: id}\n")
	r.Proxy = r.StartProxy()
	other := r.StartProxy()
	connect := func(url string) *pgconn.PgConn {
		c, err := pgx.Connect(t.Context(), url+"?sslmode=disable")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close(t.Context()) })
		return c.PgConn()
	}
	run := func(c *pgconn.PgConn, sql string) {
		t.Helper()
		if _, err := c.Exec(t.Context(), sql).ReadAll(); err != nil {
			t.Fatal(err)
		}
	}
	const items = "SELECT feel, feels, past, home, trips, scores, name, names, ROW(feel, home), ARRAY[ROW(feel)], route(home, NULL), routes(route(home, trips[1])) FROM thing "
	read := func(c *pgconn.PgConn, sql string, format int16) *pgconn.Result {
		t.Helper()
		result := c.ExecParams(t.Context(), sql, nil, nil, nil, []int16{format}).Read()
		if result.Err != nil || len(result.Rows) == 0 {
			t.Fatalf("%s: %d rows, %v", sql, len(result.Rows), result.Err)
		}
		return result
	}
	// readAll returns what the rows look like, each of which has the same values.
	readAll := func(c *pgconn.PgConn, clauses ...string) (looks []string) {
		t.Helper()
		for _, clause := range clauses {
			for format := range int16(2) {
				result := read(c, items+clause, format)
				for _, row := range result.Rows {
					looks = append(looks, fmt.Sprint(result.FieldDescriptions, row))
				}
			}
		}
		slices.Sort(looks)
		return slices.Compact(looks)
	}
	clauses := []string{"", "ORDER BY id LIMIT 9", "WHERE id IN (1, 2, 3, 4)"}
	for id := range 12 {
		clauses = append(clauses, fmt.Sprint("WHERE id = ", id+1))
	}

	c := connect(r.Proxy.URL())
	for range 2 { // the second time, all have new OIDs
		run(c, "BEGIN; DROP TABLE IF EXISTS thing; DROP TYPE IF EXISTS route, spot, moods, score, mood; DROP EXTENSION IF EXISTS citext;"+userTypes)
		uncommitted := readAll(c, clauses...)
		run(c, "COMMIT")
		want := readAll(connect(r.Shards[0].URL()), "")
		for _, got := range [][]string{uncommitted, readAll(c, clauses...), readAll(connect(other.URL()), clauses...)} {
			if !slices.Equal(got, want) {
				t.Fatalf("got  %q\nwant %q", got, want)
			}
		}
	}

	copied := func(c *pgconn.PgConn, id string) string {
		var data strings.Builder
		if _, err := c.CopyTo(t.Context(), &data, "COPY ("+items+"WHERE id = "+id+") TO STDOUT (FORMAT binary)"); err != nil {
			t.Fatal(err)
		}
		return data.String()
	}
	want := copied(connect(r.Shards[0].URL()), "(SELECT min(id) FROM thing)")
	for id := range 12 {
		if got := copied(c, fmt.Sprint(id+1)); got != want {
			t.Fatalf("row %d is copied as %q\nwant %q", id+1, got, want)
		}
	}

	// What a client has read goes back as parameters of the types that it was told.
	sent := read(c, "SELECT feel, feels, home, trips FROM thing WHERE id = 1", 1)
	var types []uint32
	for _, field := range sent.FieldDescriptions {
		types = append(types, field.DataTypeOID)
	}
	for id := range uint32(12) {
		run(c, fmt.Sprint("BEGIN; UPDATE thing SET feel = NULL, feels = NULL, home = NULL, trips = NULL WHERE id = ", id+1))
		const sql = "UPDATE thing SET feel = $1, feels = $2, home = $3, trips = $4 WHERE id = $5 RETURNING $1, feels, $3, trips"
		params := append(slices.Clone(sent.Rows[0]), binary.BigEndian.AppendUint32(nil, id+1))
		got := c.ExecParams(t.Context(), sql, params, types, []int16{1}, []int16{1}).Read()
		if fmt.Sprint(got.Rows) != fmt.Sprint(sent.Rows) {
			t.Fatalf("row %d: got %v, %v\nwant %v", id+1, got.Rows, got.Err, sent.Rows)
		}
		described, err := c.Prepare(t.Context(), "", fmt.Sprint("SELECT ", id, " FROM thing WHERE feel = $1 AND feels = $2"), nil)
		if err != nil || !slices.Equal(described.ParamOIDs, types[:2]) {
			t.Fatalf("row %d: the parameters are described as %v, %v; want %v", id+1, described, err, types[:2])
		}
		run(c, "PREPARE felt AS SELECT id FROM thing WHERE feel = $1; EXECUTE felt('keen'); DEALLOCATE felt; COMMIT")
	}
}
