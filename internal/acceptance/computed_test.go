package acceptance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/write"
)

// computedKey makes a table's names unique in their first letter, whatever its case, among the live rows.
var computedKey = map[string][]string{
	"postgres": {
		"CREATE TABLE hashed (id int PRIMARY KEY, name varchar(9), live int)",
		"CREATE UNIQUE INDEX initial ON hashed (lower(left(name, 1))) WHERE live = 1",
	},
	"mysql": {
		"CREATE TABLE hashed (id int PRIMARY KEY, name varchar(9), live int, counts int AS (IF(live = 1, 1, NULL)) STORED)",
		"CREATE UNIQUE INDEX initial ON hashed (name(1), counts)",
	},
}

func TestRandomWritesKeepComputedKeys(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		random, r := rand.New(rand.NewPCG(*firstSeed, 0)), Start(t, dialect, burstTables)
		pair, history := r.Pair(), []string(nil)
		pair.Must(computedKey[dialect]...)
		for range *statementCount / 10 {
			history = append(history, randomComputedWrite(random, dialect))
			for _, sql := range []string{history[len(history)-1], "SELECT id, name, live FROM hashed"} {
				if _, err := pair.Compare(Step{SQL: sql, Expect: Either, Binary: sql[0] == 'S'}); err != nil {
					t.Fatalf("seed %d:\n%s\n%v", *firstSeed, strings.Join(history, ";\n"), err)
				}
			}
		}
		r.Check()
	})
}

func randomComputedWrite(random *rand.Rand, dialect string) string {
	id := func() int { return 1 + random.IntN(9) }
	name := func() string { return fmt.Sprintf("'%c%d'", "abcABC"[random.IntN(6)], id()) }
	row := func() string { return fmt.Sprintf("(%d, %s, %d)", id(), name(), min(random.IntN(4), 1)) }
	into := " INTO hashed (id, name, live) VALUES "
	writes := []string{
		"INSERT" + into + row() + ", " + row(),
		fmt.Sprintf("UPDATE hashed SET name = %s WHERE id = %d", name(), id()),
		fmt.Sprintf("UPDATE hashed SET live = 1 - live WHERE id = %d", id()),
		fmt.Sprintf("UPDATE hashed SET id = %d, name = %s WHERE id = %d", id(), name(), id()),
		fmt.Sprintf("DELETE FROM hashed WHERE id = %d", id()),
	}
	if dialect == "mysql" {
		writes = append(writes, "INSERT IGNORE"+into+row()+", "+row(), "REPLACE"+into+row(),
			"INSERT"+into+row()+" ON DUPLICATE KEY UPDATE name = VALUES(name)",
			"INSERT"+into+row()+" ON DUPLICATE KEY UPDATE name = VALUES(name), live = VALUES(live)")
	} else {
		writes = append(writes, "INSERT"+into+row()+", "+row()+" ON CONFLICT DO NOTHING",
			"INSERT"+into+row()+" ON CONFLICT (id) DO UPDATE SET name = excluded.name, live = excluded.live",
			"INSERT"+into+row()+" ON CONFLICT (lower(left(name, 1))) WHERE live = 1 DO UPDATE SET name = excluded.name",
			"INSERT"+into+row()+" ON CONFLICT (lower(left(name, 1))) WHERE live = 1 DO UPDATE SET live = 0")
	}
	return writes[random.IntN(len(writes))]
}

func TestBurstsKeepComputedKeys(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startReplica(t, dialect)
		r.Must("CREATE TABLE hashed (id int PRIMARY KEY, name varchar(9))")
		r.Must("CREATE UNIQUE INDEX initial ON hashed " + map[string]string{"postgres": "(left(name, 1))", "mysql": "(name(1))"}[dialect])
		insert := func(row ...string) write.RowChange {
			return write.RowChange{Op: write.InsertRow, New: asValues(row...)}
		}
		rename := func(id, from, to string) write.RowChange {
			return write.RowChange{Op: write.UpdateRow, Old: asValues(id, from), New: asValues(id, to)}
		}
		for _, c := range []struct {
			how     write.Burst
			changes []write.RowChange
			want    string
		}{
			{write.Burst{}, []write.RowChange{insert("1", "a1"), insert("2", "b2"), insert("3", "c3"), insert("4", "d4")}, "[[a1] [b2] [c3] [d4]]"},
			{write.Burst{}, []write.RowChange{rename("1", "a1", "e1"), rename("2", "b2", "a2"), insert("5", "b5")}, "[[e1] [a2] [c3] [d4] [b5]]"},
			{write.Burst{Resilient: true}, []write.RowChange{insert("6", "c6"), rename("1", "e1", "d1")}, "[[d1] [a2] [b5] [c6]]"},
		} {
			if _, err := r.burst("hashed", c.how, c.changes...); err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(r.Client.Must("SELECT name FROM hashed ORDER BY id").Rows); got != c.want {
				t.Fatalf("got %s, want %s", got, c.want)
			}
			r.Check()
		}
		for id := range 4 {
			if _, err := r.burst("hashed", write.Burst{}, insert(fmt.Sprint(10+id), "a9")); err == nil {
				t.Errorf("row %d took the initial of another", 10+id)
			}
		}
	})
}
