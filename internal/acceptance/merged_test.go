package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

const (
	racers     = 16
	racerSteps = 60
)

// race runs each client's steps on the plain database and through the proxy, all clients at once, and
// compares the outcomes. No client may depend on another.
func race(t *testing.T, r *Rig, step func(client, i int, random *rand.Rand) Step) {
	t.Helper()
	var steps [racers][racerSteps]Step
	var outcomes [2][racers][racerSteps]Outcome
	random := rand.New(rand.NewPCG(1, 2))
	for n := range racers {
		for i := range racerSteps {
			steps[n][i] = step(n, i, random)
		}
	}
	for side, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		var clients sync.WaitGroup
		start := make(chan struct{})
		for n := range racers {
			c := Connect(t, at)
			clients.Go(func() {
				defer c.Close()
				<-start
				for i, s := range steps[n] {
					outcomes[side][n][i] = c.Run(s)
				}
			})
		}
		close(start)
		clients.Wait()
	}
	for n := range racers {
		for i, s := range steps[n] {
			s.Expect = Either
			if err := differ(s, outcomes[0][n][i], outcomes[1][n][i]); err != nil {
				t.Fatalf("%s with %v: %v", s.SQL, s.Args, err)
			}
		}
	}
}

// bound returns a step with values for its question marks: as parameters, or as literals.
func bound(dialect string, prepared bool, sql string, values ...any) Step {
	for i, v := range values {
		mark := "\x00"
		switch text, isText := v.(string); {
		case prepared && dialect == "postgres":
			mark = "$" + strconv.Itoa(i+1)
		case prepared:
		case v == nil:
			mark = "NULL"
		case isText:
			mark = "'" + strings.ReplaceAll(text, "'", "''") + "'"
		default:
			mark = fmt.Sprint(v)
		}
		sql = strings.Replace(sql, "?", mark, 1)
	}
	if !prepared {
		return Step{SQL: sql}
	}
	return Step{SQL: strings.ReplaceAll(sql, "\x00", "?"), Prepared: true, Args: values}
}

func anyOf(random *rand.Rand, values ...any) any { return values[random.IntN(len(values))] }

// requireMerged fails unless one statement has written two rows of a table. Only PostgreSQL can tell.
func requireMerged(t *testing.T, r *Rig, table, where string) {
	t.Helper()
	sql := "SELECT 1 FROM " + table + " WHERE " + where + " GROUP BY xmin::text, cmin::text HAVING count(*) > 1"
	if r.Dialect == "postgres" && len(slices.Concat(r.OnShards(sql)...)) == 0 {
		t.Errorf("no two writes to %s became one statement", table)
	}
}

func TestMergedUpdatesAreEachClientsOwn(t *testing.T) {
	for _, c := range []struct {
		name, set string
		values    func(i int, random *rand.Rand) []any
	}{
		{"sums", "n = n + ?, price = price * ? - 1", func(i int, r *rand.Rand) []any { return []any{i + 1, anyOf(r, 1.5, 0.25, 2.125)} }},
		{"values", "n = ?, name = ?, price = DEFAULT", func(i int, r *rand.Rand) []any { return []any{i + 1, anyOf(r, "", "it's", "é ", "007")} }},
		{"trouble", "name = ?, price = ?, day = ?, n = 1", func(_ int, r *rand.Rand) []any {
			if r.IntN(20) == 0 {
				return []any{anyOf(r, "too long", 7, nil), anyOf(r, 1.005, 1234567.5, nil, "2"), anyOf(r, "2024-02-30", nil, "2024-03-01")}
			}
			return []any{"a", 1.5, "2024-02-29"}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			EachDialect(t, func(t *testing.T, dialect string) {
				r := StartOn(t, dialect, 2, "tables:\n  item: {strategy: hash, key: id}\n")
				pair := r.Pair()
				pair.Must("CREATE TABLE item (id int PRIMARY KEY, n int, price decimal(8,3) DEFAULT 5, name varchar(5), day date)",
					"INSERT INTO item (id, n) VALUES "+each(racers*racerSteps, func(i int) string { return fmt.Sprintf("(%d, 0)", i) }))
				race(t, r, func(n, i int, random *rand.Rand) Step {
					id, values := 1+n*racerSteps+i, c.values(i, random)
					// Without a row, it depends on PostgreSQL's plan whether a bad value is an error.
					if values[0] == "a" { // rows that are missing, or have these values already
						id = anyOf(random, id, id, id-i, -id, id+100000).(int)
					}
					return bound(dialect, n%2 == 0, "UPDATE item SET "+c.set+" WHERE id = ?", append(values, id)...)
				})
				if pair.Must("SELECT * FROM item ORDER BY id"); c.name != "trouble" {
					requireMerged(t, r, "item", "n > 0")
				}
			})
		})
	}
}

func TestUpdatesOfOneRowAllCount(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := StartOn(t, dialect, 2, "tables:\n  item: {strategy: hash, key: id}\n")
		pair := r.Pair()
		pair.Must("CREATE TABLE item (id int PRIMARY KEY, n int)", "INSERT INTO item VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0)")
		race(t, r, func(n, i int, random *rand.Rand) Step {
			return bound(dialect, n%2 == 0, "UPDATE item SET n = n + ? WHERE id = ?", i+1, 1+random.IntN(5))
		})
		pair.Must("SELECT * FROM item ORDER BY id")
	})
}

func TestMergedInsertsAreEachClientsOwn(t *testing.T) {
	for name, tail := range map[string]string{"plain": "", "returning": " RETURNING name, id, price", "unique": ""} {
		t.Run(name, func(t *testing.T) {
			EachDialect(t, func(t *testing.T, dialect string) {
				r := StartOn(t, dialect, 2, "tables:\n  item: {strategy: hash, key: id}\n")
				pair, unique := r.Pair(), ""
				if name == "unique" {
					unique = " UNIQUE"
				}
				pair.Must("CREATE TABLE item (id int PRIMARY KEY, code int" + unique + ", n smallint, price decimal(8,2), name varchar(5), day date)")
				race(t, r, func(n, i int, random *rand.Rand) Step {
					id := 1 + n*racerSteps + i
					values := []any{id, 7 * id, -i, anyOf(random, 1.5, 2), anyOf(random, "", "it's", "é", nil), "2024-02-29"}
					if at := random.IntN(120); at < len(values) && i > 0 {
						values[at] = []any{id - 1, 7 * (id - 1), anyOf(random, 2.5, 40000), 1.005, anyOf(random, 7, "too long", "abcde  "), "2023-02-29"}[at]
					}
					return bound(dialect, n%2 == 0, "INSERT INTO item VALUES (?, ?, ?, ?, ?, ?)"+tail, values...)
				})
				pair.Must("SELECT * FROM item ORDER BY id")
				requireMerged(t, r, "item", "true")
				race(t, r, func(n, _ int, random *rand.Rand) Step {
					code := func() int { return 7 * random.IntN(racers*racerSteps+50) }
					if name != "unique" {
						return bound(dialect, n%2 == 0, "SELECT name, n FROM item WHERE id IN (?, ?, ?, 5, 5)", code()/7, code()/7, code()/7)
					}
					return bound(dialect, n%2 == 0, "SELECT * FROM item WHERE code IN (?, ?)", code(), code())
				})
				r.Check()
			})
		})
	}
}
