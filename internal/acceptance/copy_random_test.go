package acceptance

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// randomData returns lines of mostly three fields, full of what separators and quotes are made of.
func randomData(r *rand.Rand, fieldEnd, lineEnd string, bits ...string) []byte {
	var data []byte
	for range r.IntN(5) {
		for field := range 3 {
			for range r.IntN(3) {
				if r.IntN(3) == 0 {
					data = append(data, oneOf(r, bits...)...)
				} else {
					data = append(data, oneOf(r, "a", "b", "é", "7", " ", "N")...)
				}
			}
			if field < 2 {
				data = append(data, fieldEnd...)
			}
		}
		data = append(data, lineEnd...)
	}
	return []byte(strings.TrimSuffix(string(data), oneOf(r, "", "", lineEnd)))
}

// randomCopy returns the options of a COPY, and data for it.
func randomCopy(r *rand.Rand) (options string, data []byte) {
	delimiter, null, lineEnd := oneOf(r, "\t", ",", "|", "A"), oneOf(r, `\N`, "", "b", "nil"), oneOf(r, "\n", "\n", "\r\n", "\r")
	options = fmt.Sprintf("DELIMITER '%s', NULL '%s'%s", delimiter, null, oneOf(r, "", "", ", HEADER"))
	if r.IntN(2) == 0 {
		return options, randomData(r, delimiter, lineEnd, null, `\N`, `\\`, `\`+delimiter, "\\\n", "\\\r", "\\\t", `\t`, `\101`, `\x4`, `\303\251`, `\x`,
			`\`, `\.`+lineEnd, `\\.`, oneOf(r, "\t", "\n", "\r", `\.`, `\0`))
	}
	quote := oneOf(r, `"`, "~")
	escape := oneOf(r, quote, quote, `\`)
	options += fmt.Sprintf(", FORMAT csv, QUOTE '%s', ESCAPE '%s'", quote, escape)
	quoted := func(text string) string { return quote + text + quote }
	return options, randomData(r, delimiter, lineEnd, null, quoted(null), quoted(delimiter), quoted("\n"), quoted("\r\n"), quoted(escape+quote),
		quoted(escape+escape), `\`, "\t", `\.`, `\.`+lineEnd, oneOf(r, quote, "\n", "\r", quoted(escape)))
}

func randomLoad(r *rand.Rand) (options string, data []byte) {
	fieldEnd, lineEnd := oneOf(r, "\t", "\t", ",", "::", "\n"), oneOf(r, "\n", "\n", "\r\n", ":;", "")
	enclosure, escape, start := oneOf(r, "", `"`), oneOf(r, `\`, `\`, "", `"`, "^"), oneOf(r, "", "", "", ">>")
	options = fmt.Sprintf("CHARACTER SET utf8mb4 FIELDS TERMINATED BY X'%x' ENCLOSED BY X'%x' ESCAPED BY X'%x' LINES STARTING BY X'%x' TERMINATED BY X'%x'%s",
		fieldEnd, enclosure, escape, start, lineEnd, oneOf(r, "", "", " IGNORE 1 LINES"))
	return options, randomData(r, fieldEnd, lineEnd+start, "NULL", `"`, `""`, `"`+fieldEnd+`"`, `"`+lineEnd+`"`, escape, escape+"N", escape+"0", escape+escape,
		escape+fieldEnd, escape+lineEnd, fieldEnd, lineEnd, ":", ">", "\t", "\n", "\r", `\`)
}

var contextLine = regexp.MustCompile(`line \d+`)

func lineOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return contextLine.FindString(failure.Where)
	}
	return ""
}

// Random data, in pieces of any size, must give the rows, the warnings and the errors that one server makes of it.
func TestRandomData(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		rig := Start(t, dialect, "tables:\n  t: {strategy: hash, key: k}\n")
		pair := rig.Pair()
		pair.Must("CREATE TABLE t (a varchar(40), k varchar(40), z varchar(40))")
		for seed := *firstSeed; seed < *firstSeed+uint64(*seedCount); seed++ {
			r := rand.New(rand.NewPCG(seed, 0))
			for range 50 {
				options, data := randomCopy(r)
				sql, back := "COPY t FROM STDIN ("+options+")", "COPY t TO STDOUT ("+options+")"
				if dialect == "mysql" {
					options, data = randomLoad(r)
					sql, back = "LOAD DATA LOCAL INFILE 'f' INTO TABLE t "+options, "SELECT HEX(a), HEX(k), HEX(z) FROM t"
				} else if strings.Contains(options, "csv") {
					sql = strings.TrimSuffix(sql, ")") + oneOf(r, ")", ", FORCE_NULL (k))", ", FORCE_NOT_NULL (a, k), FORCE_NULL (a))")
				}
				size := 1 + r.IntN(40)
				step := Step{SQL: sql, Expect: Either, Input: func() io.Reader { return &Pieces{data, size} }}
				want, got := pair.oracle.run(step), pair.subject.run(step)
				err := differ(step, want, got)
				if lineOf(want.Err) != lineOf(got.Err) {
					err = fmt.Errorf("  one database fails at %s, shardway at %s", lineOf(want.Err), lineOf(got.Err))
				}
				if _, differs := pair.Compare(Step{SQL: back}); errors.Join(err, differs) != nil {
					t.Fatalf("seed %d: %q with %q\n%v", seed, sql, data, errors.Join(err, differs))
				}
				if r.IntN(10) == 0 {
					rig.Check()
					pair.Must("DELETE FROM t")
				}
			}
		}
	})
}

// Loads of few distinct keys meet every kind of collision: with rows, with each other, with entries
// that no row has, and with children that wait for their parent.
func TestRandomCollisions(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		rig := Start(t, dialect, `tables:
  parent: {strategy: hash, key: k}
  child: {strategy: key_affinity, parent: parent, key: id}
  guest: {strategy: round_robin, key: k}
`)
		pair := rig.Pair()
		pair.Must("CREATE TABLE parent (k int NOT NULL, id int PRIMARY KEY, code int UNIQUE)", "CREATE TABLE child (k int PRIMARY KEY, id int, code int UNIQUE)",
			"CREATE TABLE guest (k int PRIMARY KEY, id int, code int, FOREIGN KEY (id) REFERENCES guest (k))")
		for seed := *firstSeed; seed < *firstSeed+uint64(*seedCount); seed++ {
			r := rand.New(rand.NewPCG(seed, 0))
			for range 20 {
				table, data := oneOf(r, "parent", "parent", "child", "guest"), ""
				sql, rows := loadInto(dialect, table)+oneOf(r, "", " WHERE code % 3 = 0"), 1+r.IntN(4)
				if dialect == "mysql" {
					sql, rows = loadInto(dialect, table), 1+r.IntN(12)
				}
				if dialect == "mysql" && table != "guest" && r.IntN(2) == 0 {
					sql = strings.Replace(sql, "INTO", "REPLACE INTO", 1)
				}
				for range rows {
					data += fmt.Sprintf("%d\t%d\t%s\n", r.IntN(20), r.IntN(20), oneOf(r, `\N`, fmt.Sprint(r.IntN(20)), fmt.Sprint(r.IntN(20))))
				}
				for _, step := range []Step{
					{SQL: sql, Input: Text(data), Expect: Either},
					{SQL: "SELECT * FROM " + table},
					{SQL: fmt.Sprintf("DELETE FROM %s WHERE k %% 2 = %d", oneOf(r, "parent", "child"), r.IntN(4))},
				} {
					if _, err := pair.Compare(step); err != nil {
						t.Fatalf("seed %d: %s, after %s with %q\n%v", seed, step.SQL, sql, data, err)
					}
				}
			}
			rig.Check()
		}
	})
}
