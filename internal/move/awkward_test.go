package move_test

import (
	"os"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

// Every type and every kind of object goes to new shards, and changes to them go back to the source.
func TestAwkwardSchema(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		read := func(name string) string {
			text, err := os.ReadFile("../refresh/testdata/" + dialect + "/" + name)
			if err != nil {
				t.Fatal(err)
			}
			return string(text)
		}
		r := newRig(t, dialect, read("awkward.yaml"), "a", "b")
		r.migrate(func() {
			script := strings.ReplaceAll(testdb.Version(t, r.front.Dialect).Respell(read("awkward.sql")), "{{db}}", r.front.Name) + r.pick(
				"DROP OPERATOR ### (NONE, int); DROP INDEX one_kind; DROP TRIGGER record_sample ON sample;",
				"ALTER TABLE customer DROP KEY one_about;") +
				"CREATE TABLE loose AS SELECT s.*, 1 AS n FROM sample s, country"
			_, err := r.front.Open(t).ExecContext(t.Context(), script)
			r.must(err)
		}).Kill()
		r.oracle = *r.source
		var queries []string
		for _, table := range []string{"country", "customer", r.pick(`"Odd ""schema"""."order; --"`, "`order; ``--`"), "sample", "event", "hit", "audit", "setting", "first", "loose"} {
			queries = append(queries, "SELECT * FROM "+table)
		}
		r.add("c", "d", "e")
		r.expect(0, "reshard --from a,b --to c,d,e")
		r.same(r.front, queries...)
		r.expect(0, "check --rows")

		r.expect(0, "replicate --until-caught-up")
		r.on(r.front, "UPDATE sample SET day = '2001-02-03'", "UPDATE loose SET n = 2", "UPDATE hit SET page = page + 1 WHERE note = 'a'",
			"DELETE FROM hit WHERE page IS NULL", "UPDATE event SET id = id + 100", "UPDATE customer SET kind = 'b'",
			"INSERT INTO setting (name, amount) VALUES ('new', 1)", "UPDATE country SET name = concat(name, '!')")
		r.expect(0, "replicate --until-caught-up")
		r.same(r.front, queries...)
		r.expect(0, "compare")
		r.expect(0, "replicate --remove")
	})
}
