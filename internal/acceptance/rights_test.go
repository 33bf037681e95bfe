package acceptance

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

const rightsTables = `tables:
  tenant: {strategy: hash, key: id}
  doc:    {strategy: key_affinity, parent: tenant, key: tenant_id}
  pay:    {strategy: round_robin}
  kind:   {strategy: reference}
`

// guested is a rig with a second user, who starts without privileges.
type guested struct {
	*Rig
	name         string
	owner, guest *Pair
}

func startGuested(t *testing.T, dialect string) *guested {
	g := &guested{Rig: Prepare(t, dialect, rightsTables), name: "guest_" + strings.ToLower(rand.Text()[:10])}
	g.Oracle = testdb.Create(t, dialect, 0)
	servers := map[string]testdb.Database{}
	for _, db := range append(g.Shards, g.Oracle) {
		servers[db.Host] = db
	}
	for _, db := range servers {
		admin := Connect(t, db)
		admin.Must(fmt.Sprintf(map[string]string{"postgres": "CREATE USER %s PASSWORD 'guest'", "mysql": "CREATE USER %s IDENTIFIED BY 'guest'"}[dialect], g.name))
		t.Cleanup(func() { admin.Must("DROP USER " + g.name) })
	}
	for _, db := range append(g.Shards, g.Oracle) {
		if admin := Connect(t, db); dialect == "postgres" {
			t.Cleanup(func() { admin.Must("DROP OWNED BY " + g.name + " CASCADE") })
		}
	}
	text, err := os.ReadFile(g.Path)
	if err == nil {
		err = os.WriteFile(g.Path, []byte(strings.Replace(string(text), "users:\n", "users:\n  "+g.name+": guest\n", 1)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	g.Proxy = g.StartProxy()
	g.owner, g.guest = g.Pair(), &Pair{t, newSide(t, g.as(g.Oracle)), newSide(t, g.as(g.Proxy.Database))}
	serial := map[string]string{"postgres": "serial", "mysql": "int AUTO_INCREMENT"}[dialect]
	g.owner.Must("CREATE TABLE tenant (id int PRIMARY KEY, name varchar(20))",
		"CREATE TABLE doc (id int PRIMARY KEY, tenant_id int, code varchar(20) UNIQUE, n int, FOREIGN KEY (tenant_id) REFERENCES tenant (id))",
		"CREATE TABLE pay (id "+serial+" PRIMARY KEY, who varchar(20) UNIQUE, amount int)", "CREATE TABLE kind (id int PRIMARY KEY)",
		"INSERT INTO tenant VALUES "+each(12, func(i int) string { return fmt.Sprintf("(%d, 't%[1]d')", i) }),
		"INSERT INTO doc VALUES "+each(24, func(i int) string { return fmt.Sprintf("(%d, %d, 'c%[1]d', 0)", i, 1+i%12) }),
		"INSERT INTO pay (who, amount) VALUES "+each(9, func(i int) string { return fmt.Sprintf("('w%d', %[1]d)", i) }))
	return g
}

func (g *guested) as(db testdb.Database) testdb.Database {
	db.User, db.Password = g.name, "guest"
	return db
}

func (g *guested) grant(rights ...string) {
	for _, right := range rights {
		g.owner.Must("GRANT " + right + " TO " + g.name)
	}
}

// expect runs statements as the guest, as text and prepared. A statement that starts with "~" may be refused.
func (g *guested) expect(want Expectation, statements ...string) {
	g.t.Helper()
	for i, sql := range append(statements, statements...) {
		sql, lenient := strings.CutPrefix(sql, "~")
		s := Step{SQL: sql, Expect: want, Prepared: i >= len(statements)}
		if s.Prepared && want == Succeeds || s.Prepared && strings.HasPrefix(sql, "LOAD") {
			continue
		}
		if strings.Contains(sql, "STDIN") || strings.HasPrefix(sql, "LOAD") {
			s.Input, s.Prepared = func() io.Reader { return strings.NewReader("77\t7\tc77\t0\n") }, false
		}
		g.guest.Must("BEGIN")
		s.OrRefused = lenient
		if _, err := g.guest.Compare(s); err != nil {
			g.t.Errorf("%s\n%v", sql, err)
		}
		g.guest.Must("ROLLBACK")
		if want == Fails {
			if _, err := g.guest.Compare(s); err != nil {
				g.t.Errorf("outside a transaction: %s\n%v", sql, err)
			}
		}
	}
}

func TestGrantsHoldOnEveryPath(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		g := startGuested(t, dialect)
		g.grant("SELECT ON tenant", "SELECT (id, tenant_id, n), UPDATE (n) ON doc")
		denied := []string{
			"SELECT * FROM pay WHERE id = 1", "SELECT * FROM pay WHERE who = 'w1'", "SELECT * FROM pay WHERE who = 'nobody'",
			"SELECT * FROM pay WHERE id IN (1, 2, 3)", "SELECT count(*) FROM pay", "SELECT * FROM pay ORDER BY amount LIMIT 0",
			"SELECT * FROM pay WHERE id = NULL", "SELECT * FROM pay WHERE id = 1 AND id = 2", "SELECT * FROM kind",
			"SELECT name FROM tenant JOIN pay ON amount = tenant.id", "SELECT name FROM tenant JOIN pay ON amount = tenant.id WHERE name = 'none'",
			"SELECT id FROM tenant WHERE id IN (SELECT amount FROM pay)", "SELECT code FROM doc", "SELECT id FROM doc WHERE code = 'c1'",
			"SELECT d.id FROM doc d JOIN tenant t ON t.name = d.code", "INSERT INTO pay (who) VALUES ('x')", "INSERT INTO pay (who) VALUES ('w1')",
			"INSERT INTO kind VALUES (1)", "INSERT INTO tenant SELECT id + 50, name FROM tenant", "INSERT INTO tenant SELECT id, name FROM tenant WHERE id < 0",
			"INSERT INTO doc VALUES (77, 1, 'c77', 0)", "UPDATE pay SET amount = 0 WHERE id = 1", "UPDATE pay SET who = 'y' WHERE id = 999",
			"UPDATE doc SET tenant_id = 5 WHERE id = 1", "UPDATE doc SET tenant_id = 5 WHERE id = 999", "UPDATE doc SET code = 'c2' WHERE id = 1",
			"UPDATE doc SET n = (SELECT max(amount) FROM pay)", "UPDATE tenant SET name = '' WHERE id IN (SELECT n + 99 FROM doc)",
			"DELETE FROM doc WHERE id = 1", "DELETE FROM doc WHERE id = 999", "DELETE FROM tenant WHERE id IN (SELECT n + 99 FROM doc)",
			"DELETE FROM tenant WHERE id = 99", "TRUNCATE pay", "DROP TABLE pay", "CREATE UNIQUE INDEX u ON doc (n)",
			"ALTER TABLE doc ADD FOREIGN KEY (n) REFERENCES pay (id)", "INSERT INTO pay VALUES (2000000000, 'x', 0)", "UPDATE pay SET id = 2000000000 WHERE id = 1",
		}
		if dialect == "postgres" {
			denied = append(denied, "COPY pay TO STDOUT", "COPY doc FROM STDIN", "SELECT nextval('pay_id_seq')", "SELECT setval('pay_id_seq', 1)",
				"SELECT last_value FROM pay_id_seq", "EXPLAIN SELECT * FROM pay", "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM pay",
				"WITH gone AS (DELETE FROM pay RETURNING 1) SELECT id FROM tenant", "SELECT * FROM tenant ORDER BY id LIMIT 1 FOR UPDATE")
		} else {
			denied = append(denied, "LOAD DATA LOCAL INFILE 'x' INTO TABLE doc", "REPLACE INTO pay VALUES (1, 'w2', 0)", "SHOW CREATE TABLE pay",
				"ALTER TABLE pay AUTO_INCREMENT = 2000000000", "ALTER TABLE doc MODIFY code int", "LOCK TABLES pay WRITE")
		}
		for _, sql := range denied { // the owner's plans and descriptions are in the caches
			if strings.HasPrefix(sql, "SELECT") && !strings.Contains(sql, "_seq") {
				g.owner.Must(sql)
			}
		}
		g.expect(Fails, denied...)
		g.owner.Must("INSERT INTO pay (who) VALUES ('next')", "SELECT id FROM pay WHERE who = 'next'") // no id was used up
		g.expect(Succeeds, "SELECT * FROM tenant WHERE id = 1", "SELECT n FROM doc WHERE id = 3", "SELECT count(*) FROM doc",
			"SELECT name, d.id FROM doc d JOIN tenant t ON t.id = d.n + 1", "UPDATE doc SET n = 1 WHERE id = 2", "UPDATE doc SET n = n + 1")

		c := Connect(t, g.as(g.Proxy.Database))
		c.Must("EXPLAIN ROUTE SELECT n FROM doc WHERE id = 3")
		g.owner.Must("CREATE VIEW small AS SELECT id, who FROM pay WHERE amount < 2")
		g.grant("SELECT ON small")
		for _, sql := range []string{"SELECT * FROM pay", "SELECT id FROM doc WHERE code = 'c1'", "DELETE FROM tenant", "SELECT * FROM small WHERE who = 'w5'"} {
			if o := c.Try("EXPLAIN ROUTE " + sql); !isDenied(o) {
				t.Errorf("the route of %s: %v", sql, o)
			}
		}
		g.owner.Must("REVOKE SELECT ON tenant FROM " + g.name)
		g.expect(Fails, "SELECT * FROM tenant WHERE id = 1")
		g.grant("SELECT, INSERT ON pay", map[string]string{"postgres": "USAGE ON pay_id_seq", "mysql": "DELETE ON pay"}[dialect])
		g.guest.Must("INSERT INTO pay VALUES " + each(9, func(i int) string { return fmt.Sprintf("(%d, 'v%[1]d', 0)", 100+i) }))
		g.owner.Must("SELECT * FROM doc", "SELECT * FROM pay")
		g.Check()
	})
}

func isDenied(o Outcome) bool { return o.Code == "42501" || o.Code == "1142" || o.Code == "1143" }

func TestLanesKeepUsersApart(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		g := startGuested(t, dialect)
		g.grant("SELECT ON tenant")
		var clients sync.WaitGroup
		for n := range 8 {
			login, allowed := g.Proxy.Database, n%2 == 0
			if !allowed {
				login = g.as(login)
			}
			c := Connect(t, login)
			clients.Go(func() {
				for i := range 20 {
					for _, sql := range []string{"SELECT amount FROM pay WHERE id = %d", "UPDATE pay SET amount = 5 WHERE id = %d", "INSERT INTO pay (amount) VALUES (%d)"} {
						if o := c.Try(fmt.Sprintf(sql, 1+i%9)); allowed && o.Err != nil || !allowed && !isDenied(o) {
							t.Errorf("%s as %s: %v", sql, login.User, o)
							return
						}
					}
				}
			})
		}
		clients.Wait()
	})
}

func TestRowSecurityHoldsOnEveryPath(t *testing.T) {
	t.Parallel()
	g := startGuested(t, "postgres")
	g.grant("ALL ON tenant, doc, pay, pay_id_seq")
	g.owner.Must("ALTER TABLE doc ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON doc USING (tenant_id <= 4)",
		"ALTER TABLE pay ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON pay USING (amount <= 4)")
	g.expect(Succeeds, "SELECT * FROM doc", "SELECT * FROM doc WHERE id = 6", "SELECT * FROM doc WHERE code = 'c6'", "SELECT * FROM doc WHERE id IN (1, 6, 7)",
		"SELECT count(*), max(code) FROM doc", "SELECT code, who FROM doc JOIN pay ON amount = doc.id", "SELECT name FROM tenant WHERE id NOT IN (SELECT amount FROM pay)",
		"SELECT code, rank() OVER (ORDER BY code) FROM doc", "SELECT id FROM doc ORDER BY id DESC LIMIT 2 FOR UPDATE", "COPY (SELECT * FROM doc ORDER BY id) TO STDOUT",
		"DECLARE c CURSOR FOR SELECT * FROM doc ORDER BY id; FETCH ALL c", "UPDATE doc SET n = 1 WHERE id = 6", "UPDATE doc SET n = 1 RETURNING id",
		"UPDATE doc SET code = 'new' WHERE id = 6", "UPDATE doc SET n = amount FROM pay WHERE amount = doc.id RETURNING code", "DELETE FROM pay RETURNING who",
		"DELETE FROM doc WHERE id IN (SELECT amount + 3 FROM pay)", "INSERT INTO pay SELECT id + 100, code, 1 FROM doc", "~UPDATE doc SET tenant_id = 3 WHERE id = 1",
		"INSERT INTO doc VALUES (50, 1, 'c6', 0), (51, 2, 'c7', 0), (52, 3, 'c8', 0), (7, 1, 'd', 0) ON CONFLICT DO NOTHING",
		"MERGE INTO doc USING pay ON amount + 3 = doc.id WHEN MATCHED THEN DELETE")
	for tenant := 1; tenant <= 4; tenant++ { // so that some hidden row is on another shard
		g.expect(Fails, fmt.Sprintf("INSERT INTO doc VALUES (50, %d, 'c6', 0)", tenant), fmt.Sprintf("INSERT INTO doc VALUES (6, %d, 'new', 0)", tenant),
			fmt.Sprintf("~INSERT INTO doc VALUES (50, %d, 'c6', 0) ON CONFLICT (code) DO UPDATE SET n = 9", tenant),
			fmt.Sprintf("UPDATE doc SET code = 'c6' WHERE id = %d", 11+tenant), fmt.Sprintf("INSERT INTO pay VALUES (%d, 'w6', 1)", 50+tenant))
	}
	g.expect(Fails, "INSERT INTO doc VALUES (50, 7, 'new', 0)", "~UPDATE doc SET tenant_id = 7 WHERE id = 1", "UPDATE pay SET amount = 9 WHERE id = 1",
		"COPY doc FROM STDIN", "DELETE FROM tenant WHERE id = 7", "SET row_security = off; SELECT count(*) FROM doc")
	c := Connect(t, g.as(g.Proxy.Database))
	c.Must("EXPLAIN ROUTE SELECT * FROM doc WHERE tenant_id = 7")
	for _, code := range []string{"c6", "none"} {
		if o := c.Try("EXPLAIN ROUTE SELECT * FROM doc WHERE code = '" + code + "'"); !o.Refused() {
			t.Errorf("the route to %s: %v", code, o)
		}
	}
	g.owner.Must("SELECT * FROM doc", "SELECT * FROM pay")
	g.Check()
}
