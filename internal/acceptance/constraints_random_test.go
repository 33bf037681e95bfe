package acceptance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// The keys lead round the tables: hash, key affinity, round robin, unlisted and reference.
var linkedTables = []string{
	"CREATE TABLE a (id int PRIMARY KEY, up int, n int)",
	"CREATE TABLE b (id int PRIMARY KEY, up int, n int, FOREIGN KEY (up) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE)",
	"CREATE TABLE c (id int PRIMARY KEY, up int, n int, FOREIGN KEY (up) REFERENCES b (id) ON DELETE %s ON UPDATE %s)",
	"CREATE TABLE d (id int PRIMARY KEY, up int, n int, FOREIGN KEY (up) REFERENCES c (id) ON DELETE %s ON UPDATE %s)",
	"CREATE TABLE e (id int PRIMARY KEY, up int, n int, FOREIGN KEY (up) REFERENCES d (id) ON DELETE %s ON UPDATE %s)",
	"ALTER TABLE a ADD FOREIGN KEY (up) REFERENCES e (id) ON DELETE SET NULL",
}

func TestRandomWritesKeepForeignKeys(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		seed := *firstSeed
		random := rand.New(rand.NewPCG(seed, 0))
		r := Start(t, dialect, `
tables:
  a: {strategy: hash, key: id}
  b: {strategy: key_affinity, parent: a}
  c: {strategy: round_robin}
  e: {strategy: reference}`)
		pair, actions := r.Pair(), []string{"CASCADE", "CASCADE", "SET NULL", "RESTRICT", "NO ACTION"}
		var history []string
		for _, sql := range linkedTables {
			if strings.Contains(sql, "%") {
				sql = fmt.Sprintf(sql, actions[random.IntN(len(actions))], actions[random.IntN(len(actions))])
			}
			history = append(history, sql)
		}
		pair.Must(history...)
		for step := range 200 {
			statements := []string{randomLinkedWrite(random, dialect)}
			for _, table := range "abcde" {
				if step%20 == 19 {
					statements = append(statements, fmt.Sprintf("SELECT * FROM %c ORDER BY id", table))
				}
			}
			for _, sql := range statements {
				history = append(history, sql)
				if _, err := pair.Compare(Step{SQL: sql, Expect: Either}); err != nil {
					t.Fatalf("seed %d:\n%s\n%v", seed, strings.Join(history, ";\n"), err)
				}
			}
		}
		r.Check()
	})
}

func randomLinkedWrite(random *rand.Rand, dialect string) string {
	table := string("abcde"[random.IntN(5)])
	id := func() int { return 1 + random.IntN(6) }
	up := fmt.Sprint(id())
	if random.IntN(4) == 0 || table == "a" && random.IntN(2) == 0 {
		up = "NULL"
	}
	row := fmt.Sprintf("INTO %s VALUES (%d, %s, %d)", table, id(), up, id())
	upsert, proposed, skip := " ON CONFLICT (id) DO UPDATE SET ", "excluded.up", "INSERT "+row+" ON CONFLICT DO NOTHING"
	if dialect == "mysql" {
		upsert, proposed, skip = " ON DUPLICATE KEY UPDATE ", "VALUES(up)", "INSERT IGNORE "+row
	}
	switch random.IntN(12) {
	case 0:
		return fmt.Sprintf("DELETE FROM %s WHERE n = %d", table, id())
	case 1:
		return fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", table, id(), id())
	case 2, 3:
		return fmt.Sprintf("UPDATE %s SET up = %s WHERE n <= %d", table, up, id()/2)
	case 4:
		return "INSERT " + row + upsert + fmt.Sprintf("id = %d", id())
	case 5:
		if dialect == "mysql" {
			return "REPLACE " + row
		}
	case 6, 7, 8:
		return skip
	}
	return "INSERT " + row + upsert + "up = " + proposed
}
