package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

const constraintTables = `
tables:
  owner: {strategy: hash, key: id}
  pet: {strategy: key_affinity, parent: owner}
  toy: {strategy: key_affinity, parent: pet}
  visit: {strategy: hash, key: day}
  ticket: {strategy: hash, key: id}
  pass: {strategy: hash, key: code}`

// lostRace is the codes of a transaction that another was allowed to defeat.
var lostRace = []string{"40001", "40P01", "1213"}

var (
	noParent    = []string{"23503", "1452"}
	hasChildren = []string{"23503", "1451"}
)

// contend runs each worker for some rounds at once, on two proxies.
func contend(t *testing.T, r *Rig, rounds int, workers ...func(c *Client, round int)) {
	proxies := []*Proxy{r.Proxy, r.StartProxy()}
	var group sync.WaitGroup
	for i, work := range workers {
		c := Connect(t, proxies[i%2].Database)
		group.Go(func() {
			for round := range rounds {
				work(c, round)
			}
		})
	}
	group.Wait()
}

// attempt runs statements until one fails, which it may only with one of the codes.
func attempt(t *testing.T, c *Client, codes []string, statements ...string) bool {
	for _, sql := range statements {
		if o := c.Try(sql); o.Err != nil {
			if !slices.Contains(codes, o.Code) {
				t.Errorf("%s: %v", sql, o.Err)
			}
			c.Try("ROLLBACK")
			return false
		}
	}
	return true
}

func createPets(c *Client, owners, pets int) {
	c.Must("CREATE TABLE owner (id int PRIMARY KEY)")
	c.Must("CREATE TABLE pet (id int PRIMARY KEY, owner_id int, n int DEFAULT 0, FOREIGN KEY (owner_id) REFERENCES owner (id))")
	for id := range owners {
		c.Must(fmt.Sprintf("INSERT INTO owner VALUES (%d)", id))
	}
	for id := range pets {
		c.Must(fmt.Sprintf("INSERT INTO pet (id, owner_id) VALUES (%d, %d)", id, id%owners))
	}
}

func movePet(pets int) string {
	return fmt.Sprintf("UPDATE pet SET owner_id = %d WHERE id = %d", rand.IntN(6), rand.IntN(pets))
}

func beginAt(dialect, level string) []string {
	if dialect == "mysql" {
		return []string{"SET TRANSACTION ISOLATION LEVEL " + level, "BEGIN"}
	}
	return []string{"BEGIN ISOLATION LEVEL " + level}
}

// Each round has a pet of its own, which is deleted for good, so an orphan would stay.
func TestNoRaceLeavesAnOrphan(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		const rounds = 12
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		createPets(c, 6, 2*rounds)
		c.Must("CREATE TABLE visit (day int, pet_id int, FOREIGN KEY (pet_id) REFERENCES pet (id) ON DELETE CASCADE)")
		c.Must("CREATE TABLE ticket (id int PRIMARY KEY, pet_id int, FOREIGN KEY (pet_id) REFERENCES pet (id))")
		allowed := slices.Concat(lostRace, noParent, hasChildren)
		var starts [rounds]sync.WaitGroup
		racer := func(statements func(round int) []string) func(*Client, int) {
			for i := range starts {
				starts[i].Add(1)
			}
			return func(c *Client, round int) {
				begin := beginAt(dialect, []string{"READ COMMITTED", "REPEATABLE READ"}[rand.IntN(2)])
				starts[round].Done()
				starts[round].Wait()
				attempt(t, c, allowed, slices.Concat(begin, statements(round), []string{"COMMIT"})...)
			}
		}
		one := func(format string, offset int) func(int) []string {
			return func(round int) []string { return []string{fmt.Sprintf(format, round+offset)} }
		}
		for round := range rounds {
			c.Must(fmt.Sprintf("INSERT INTO visit VALUES (%d, %[1]d)", round))
		}
		contend(t, r, rounds,
			racer(one("INSERT INTO visit VALUES (100, %d), (101, %[1]d), (102, %[1]d)", 0)),
			racer(one("DELETE FROM pet WHERE id = %d", 0)),
			racer(one("UPDATE visit SET day = day + 1000 WHERE day = %d", 0)),
			racer(one("UPDATE pet SET owner_id = (owner_id + 1) %% 6 WHERE id = %d", rounds)),
			racer(one("INSERT INTO ticket VALUES (%d, %[1]d)", rounds)),
			racer(one("DELETE FROM pet WHERE id = %d", rounds)))
		if left := c.Must("SELECT count(*) FROM pet").First(); left == fmt.Sprint(2*rounds) {
			t.Error("no pet was deleted")
		}
		r.Check()
	})
}

func TestChildFindsAParentThatMoves(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		createPets(c, 6, 1)
		c.Must("CREATE TABLE toy (name int, pet_id int, FOREIGN KEY (pet_id) REFERENCES pet (id))")
		c.Must("CREATE TABLE ticket (id int PRIMARY KEY, pet_id int, FOREIGN KEY (pet_id) REFERENCES pet (id))")
		contend(t, r, 40,
			func(c *Client, _ int) { attempt(t, c, lostRace, movePet(1)) },
			func(c *Client, _ int) { attempt(t, c, lostRace, "INSERT INTO toy VALUES (1, 0)") },
			func(c *Client, _ int) { attempt(t, c, lostRace, "BEGIN", "INSERT INTO toy VALUES (2, 0)", "COMMIT") },
			func(c *Client, round int) {
				attempt(t, c, lostRace, fmt.Sprintf("INSERT INTO ticket VALUES (%d, 0)", round))
			})
		r.Check()
	})
}

func TestSpanningWriteMissesNoMovingRow(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		createPets(c, 6, 4)
		updates := 0
		move := func(c *Client, _ int) { attempt(t, c, lostRace, movePet(4)) }
		contend(t, r, 30, move, move, func(c *Client, _ int) {
			if attempt(t, c, lostRace, append(beginAt(dialect, "READ COMMITTED"), "UPDATE pet SET n = n + 1", "COMMIT")...) {
				updates++
			}
		})
		if got := c.Must("SELECT DISTINCT n FROM pet"); updates == 0 || len(got.Rows) != 1 || got.First() != fmt.Sprint(updates) {
			t.Errorf("after %d updates of every row: %v", updates, got)
		}
		r.Check()
	})
}

func TestSpanningWriteSeesWholeCommits(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		c.Must("CREATE TABLE ticket (id int PRIMARY KEY, batch int, n int DEFAULT 0)")
		insert := func(base int) func(*Client, int) {
			return func(c *Client, round int) {
				var rows []string
				for i := range 5 {
					rows = append(rows, fmt.Sprintf("(%d, %d)", (base+round)*5+i, base+round))
				}
				attempt(t, c, lostRace, "INSERT INTO ticket (id, batch) VALUES "+strings.Join(rows, ", "))
			}
		}
		contend(t, r, 40, insert(0), insert(100), func(c *Client, _ int) {
			attempt(t, c, lostRace, append(beginAt(dialect, "READ COMMITTED"), "UPDATE ticket SET n = n + 1", "COMMIT")...)
		})
		if torn := c.Must("SELECT batch FROM ticket GROUP BY batch HAVING min(n) <> max(n)"); len(torn.Rows) > 0 {
			t.Errorf("an update saw half of these inserts: %v", torn)
		}
	})
}

func TestRacingUpsertsAllCount(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		c.Must("CREATE TABLE pass (code int PRIMARY KEY, name int UNIQUE, n int)")
		action := map[string]string{"postgres": "ON CONFLICT (name) DO UPDATE SET", "mysql": "ON DUPLICATE KEY UPDATE"}[dialect]
		var done [3]int
		upsert := func(i int) func(*Client, int) {
			return func(c *Client, round int) {
				sql := fmt.Sprintf("INSERT INTO pass VALUES (%d, %d, 1) %s code = pass.code + 1000, n = pass.n + 1", round*3+i, round/2, action)
				if attempt(t, c, lostRace, sql) {
					done[i]++
				}
			}
		}
		contend(t, r, 16, upsert(0), upsert(1), upsert(2))
		if got, want := c.Must("SELECT sum(n) FROM pass").First(), done[0]+done[1]+done[2]; got != fmt.Sprint(want) {
			t.Errorf("%d upserts counted %s", want, got)
		}
		r.Check()
	})
}

func TestGeneratedIDSparesASuppliedOne(t *testing.T) {
	t.Parallel()
	r := Start(t, "mysql", constraintTables)
	c, other := Connect(t, r.Proxy.Database), Connect(t, r.StartProxy().Database)
	for _, table := range []string{"ticket", "pass"} {
		c.Must("CREATE TABLE " + table + " (id int AUTO_INCREMENT PRIMARY KEY, code int)")
		for _, sql := range []string{
			"INSERT INTO %s (code) VALUES (1) ON DUPLICATE KEY UPDATE code = 1", "INSERT IGNORE INTO %s (code) VALUES (1)", "REPLACE INTO %s (code) VALUES (1)",
			"INSERT IGNORE INTO %[1]s (code) VALUES ((SELECT MIN(code) + 1 FROM %[1]s AS other))",
		} {
			var last uint64
			for range 4 { // so that the proxy holds a block of ids
				last = c.Must("INSERT INTO " + table + " (code) VALUES (0)").InsertID
			}
			other.Must(fmt.Sprintf("INSERT INTO %s VALUES (%d, 2)", table, last+1))
			c.Must(fmt.Sprintf(sql, table))
		}
		if got := c.Must("SELECT CONCAT(SUM(code = 1), ' ', SUM(code = 2)) FROM " + table).First(); got != "4 4" {
			t.Errorf("%s has %s new and supplied rows", table, got)
		}
	}
	r.Check()
}

func TestKeptKeyErrorsAreTheDatabasesOwn(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		oracle, c := Connect(t, r.Oracle), Connect(t, r.Proxy.Database)
		for _, sql := range []string{
			"CREATE TABLE owner (id int PRIMARY KEY)",
			"CREATE TABLE ticket (id int PRIMARY KEY, owner_id int, FOREIGN KEY (owner_id) REFERENCES owner (id) ON UPDATE CASCADE)",
			"INSERT INTO owner VALUES (1)", "INSERT INTO ticket VALUES (2, 1)", "INSERT INTO ticket VALUES (3, 4)", "DELETE FROM owner",
		} {
			want, got := fmt.Sprint(oracle.Try(sql).Err), fmt.Sprint(c.Try(sql).Err)
			if want = strings.ReplaceAll(want, r.Oracle.Name, logicalName); got != want {
				t.Errorf("%s: got %s, want %s", sql, got, want)
			}
		}
	})
}

func TestNothingPassesByAKeptKey(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, constraintTables)
		c := Connect(t, r.Proxy.Database)
		c.Must("CREATE TABLE kind (id int PRIMARY KEY)")
		c.Must("CREATE TABLE log (id int)")
		c.Must("CREATE TABLE ticket (id int PRIMARY KEY, kind_id int, FOREIGN KEY (kind_id) REFERENCES kind (id))")
		c.Must("CREATE VIEW kinds AS SELECT * FROM kind")
		c.Must("INSERT INTO kind VALUES (1)")
		c.Must("INSERT INTO ticket VALUES (1, 1)")
		refused, checked := []string{"CALL wipe()", "INSERT INTO log VALUES (1)"}, []string{"DELETE FROM kinds"}
		if dialect == "postgres" {
			c.Must("CREATE PROCEDURE wipe() LANGUAGE sql AS 'DELETE FROM kind'")
			c.Must("CREATE FUNCTION wiper() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM kind; RETURN NEW; END'")
			c.Must("CREATE TRIGGER wipes AFTER INSERT ON log FOR EACH ROW EXECUTE FUNCTION wiper()")
			refused = append(refused, "DO 'BEGIN DELETE FROM kind; END'", "EXPLAIN ANALYZE DELETE FROM kind")
			checked = append(checked, "WITH gone AS (DELETE FROM kind) SELECT 1",
				"MERGE INTO kind USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE", "DELETE FROM kind USING ticket")
		} else {
			c.Must("CREATE PROCEDURE wipe() DELETE FROM kind")
			c.Must("CREATE TRIGGER wipes AFTER INSERT ON log FOR EACH ROW DELETE FROM kind")
			refused = append(refused, "DELETE IGNORE FROM kind", "ANALYZE DELETE FROM kind")
			checked = append(checked, "DELETE kind FROM kind LEFT JOIN log ON true")
		}
		for _, sql := range checked {
			if o := c.Try(sql); o.Code != "23503" && o.Code != "1451" {
				t.Errorf("%s: %v", sql, o)
			}
		}
		for _, sql := range refused {
			if o := c.Try(sql); !o.Refused() {
				t.Errorf("%s: %v", sql, o)
			}
		}
		c.Must("DROP TABLE log")
		r.Check()
	})
}

func TestChildClaimsAnEntryThatTheSweepCondemned(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, strings.Replace(constraintTables, "parent: pet}", "parent: pet, key: pet_id}", 1))
		c := Connect(t, r.Proxy.Database)
		createPets(c, 1, 1)
		c.Must("CREATE TABLE toy (pet_id int)")
		c.Must("DELETE FROM pet")
		directory := map[string]string{"postgres": "shardway.directory", "mysql": "_shardway_directory"}[dialect]
		r.OnShards("UPDATE " + directory + " SET stamp = -1")
		c.Must("INSERT INTO toy VALUES (0)")
		if stamps := slices.Concat(r.OnShards("SELECT stamp FROM " + directory)...); len(stamps) != 1 || stamps[0][0] == "-1" {
			t.Errorf("the entry has stamps %v", stamps)
		}
	})
}
