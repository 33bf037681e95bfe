package acceptance

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
)

const shopTables = `tables:
  customer: {strategy: hash, key: id}
  orders:   {strategy: key_affinity, parent: customer, key: customer_id}
  item:     {strategy: key_affinity, parent: orders, key: order_id}
  profile:  {strategy: hash, key: customer_id}
  ticket:   {strategy: round_robin}
  visit:    {strategy: hash, key: token}
  hit:      {strategy: hash, key: token}
  country:  {strategy: reference}
`

func startShop(t *testing.T, dialect string) (*Rig, *Client) {
	r := Prepare(t, dialect, shopTables)
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	for _, table := range []string{
		"customer (id int PRIMARY KEY, email varchar(20) UNIQUE, country_id int)",
		"orders (id int PRIMARY KEY, customer_id int NOT NULL, total int)",
		"item (id int PRIMARY KEY, order_id int NOT NULL, n int)",
		"profile (customer_id bigint PRIMARY KEY, n int)", "ticket (id int PRIMARY KEY, n int)",
		"visit (token varchar(9) PRIMARY KEY, customer_id int)", "hit (token varchar(9) NOT NULL, n int)",
		"country (id int PRIMARY KEY, n int)", "memo (id int PRIMARY KEY)",
	} {
		c.Must("CREATE TABLE " + table)
	}
	for i := 1; i <= 12; i++ {
		c.Must(fmt.Sprintf("INSERT INTO customer VALUES (%d, 'c%[1]d', 1)", i))
		c.Must(fmt.Sprintf("INSERT INTO orders VALUES (%d, %d, %d)", 100+i, i, i%3))
	}
	c.Must("CREATE VIEW bought AS SELECT c.id AS who, c.email, o.id AS no, o.total FROM customer c JOIN orders o ON o.customer_id = c.id WHERE o.total > 0")
	c.Must("CREATE VIEW spent AS SELECT who, sum(total) AS total FROM bought GROUP BY who")
	c.Must("CREATE VIEW by_total AS SELECT total, count(*) AS n FROM orders GROUP BY total")
	return r, c
}

func TestPlans(t *testing.T) {
	plans := map[string][]string{
		"push down": {
			"SELECT * FROM bought WHERE who = 3",
			"SELECT * FROM bought WHERE email = 'c3'",
			"SELECT * FROM bought WHERE no = 103",
			"SELECT * FROM spent s JOIN profile p ON p.customer_id = s.who WHERE p.customer_id = 3",
			"SELECT * FROM clicks WHERE token = 'x'",
			"SELECT * FROM third",
			"SELECT * FROM customer c JOIN orders o ON o.customer_id = c.id JOIN item i ON i.order_id = o.id WHERE i.id = 9",
			"SELECT * FROM orders JOIN profile USING (customer_id) WHERE customer_id = 3",
			"SELECT * FROM orders LEFT JOIN profile USING (customer_id) WHERE customer_id = 3",
			"SELECT * FROM visit NATURAL JOIN hit WHERE token = 'x'",
			"SELECT * FROM customer c, country k, profile p WHERE k.id = 3 AND c.id = k.id AND p.customer_id = k.id",
			"SELECT * FROM (SELECT * FROM orders) o WHERE customer_id = 3",
			"SELECT * FROM customer c LEFT JOIN (SELECT customer_id, count(*) n FROM orders GROUP BY 1) o ON o.customer_id = c.id WHERE c.id = 3",
			"WITH o AS (SELECT customer_id AS who, total FROM orders) SELECT * FROM o a JOIN o b USING (who) WHERE who = 3",
			"SELECT * FROM (SELECT id FROM customer UNION SELECT customer_id FROM profile) u WHERE id = 3",
			"SELECT * FROM (SELECT id, customer_id, rank() OVER (PARTITION BY customer_id ORDER BY total) r FROM orders) o WHERE customer_id = 3 AND r = 1",
			"SELECT * FROM customer c WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id AND o.id = 103)",
			"SELECT * FROM customer WHERE id IN (SELECT customer_id FROM orders WHERE id = 103 GROUP BY customer_id)",
			"SELECT id FROM customer WHERE id = 3 UNION SELECT total FROM orders WHERE customer_id = 3",
			"UPDATE customer c SET country_id = (SELECT max(total) FROM sales s WHERE s.who = c.id) WHERE id = 3",
			"DELETE FROM names WHERE no = 3",
		},
		"merge": {
			"SELECT * FROM bought ORDER BY no LIMIT 3",
			"SELECT max(total) FROM spent",
			"SELECT * FROM by_total_rows",
			"SELECT * FROM customer c JOIN lands k ON k.id = c.country_id",
			"SELECT * FROM customer c, country k, profile p WHERE c.id = k.id AND p.customer_id = k.id",
			"SELECT * FROM customer c LEFT JOIN spent s ON s.who = c.id",
			"SELECT count(*) FROM (SELECT DISTINCT customer_id, total FROM orders) o",
			"SELECT count(*) FROM (SELECT id FROM customer UNION ALL SELECT id FROM ticket) u",
			"SELECT * FROM (SELECT id FROM customer EXCEPT SELECT customer_id FROM orders) u",
			"SELECT id FROM customer UNION ALL SELECT n FROM ticket",
			"WITH big AS (SELECT * FROM orders WHERE total > 1) SELECT * FROM big JOIN item i ON i.order_id = big.id",
			"SELECT * FROM (SELECT id, rank() OVER (PARTITION BY customer_id ORDER BY total) r FROM orders) o WHERE r = 1",
			"SELECT * FROM customer c WHERE NOT EXISTS (SELECT 1 FROM bought WHERE who = c.id)",
		},
		`gather: "v" and "c" are not joined by keys that place them together`:     {"SELECT * FROM visit v JOIN customer c ON c.id = v.customer_id"},
		`gather: "by_total" limits, sorts or combines rows of several partitions`: {"SELECT * FROM by_total"},
		`gather: "o" limits, sorts or combines rows of several partitions`: {
			"SELECT * FROM (SELECT * FROM orders ORDER BY total LIMIT 3) o WHERE customer_id = 3",
			"SELECT * FROM (SELECT customer_id, rank() OVER (ORDER BY total) r FROM orders) o WHERE customer_id = 3",
		},
		"gather: only the first shard has all that it uses":                         {"SELECT * FROM memo JOIN customer USING (id)"},
		"gather: its windows, groups or order need the rows of all shards together": {"SELECT rank() OVER (ORDER BY total) FROM orders"},
	}
	EachDialect(t, func(t *testing.T, dialect string) {
		_, c := startShop(t, dialect)
		c.Must("CREATE VIEW clicks AS SELECT v.token, h.n FROM visit v JOIN hit h ON h.token = v.token")
		c.Must("CREATE VIEW third AS SELECT count(*) AS n FROM orders WHERE customer_id = 3")
		c.Must("CREATE VIEW sales AS SELECT o.customer_id AS who, o.total FROM orders o JOIN item i ON i.order_id = o.id")
		c.Must("CREATE VIEW lands AS SELECT id FROM country")
		c.Must("CREATE VIEW names AS SELECT id AS no FROM customer")
		c.Must("CREATE VIEW by_total_rows AS SELECT id FROM orders UNION ALL SELECT id FROM item")
		for plan, statements := range plans {
			for _, sql := range statements {
				o := c.Try("EXPLAIN ROUTE " + sql)
				if o.Err != nil || !strings.Contains(o.Rows[0][1], "; "+plan) || (len(o.Rows) == 1) != (plan == "push down") {
					t.Errorf("%s\nwant %s, got %v", sql, plan, o)
				}
			}
		}
	})
}

func TestExplainAnalyzeNeverWritesHalf(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, c := startShop(t, dialect)
		analyze := map[string]string{"postgres": "EXPLAIN (ANALYZE, COSTS OFF) ", "mysql": onMySQL(t, "EXPLAIN ANALYZE ", "ANALYZE ")}[dialect]
		c.Must("CREATE VIEW names AS SELECT id AS no, country_id FROM customer")
		for _, sql := range []string{
			"UPDATE customer SET country_id = 2", "UPDATE names SET country_id = 2", "UPDATE customer SET id = 99 WHERE id = 1",
			"INSERT INTO customer VALUES (99, 'x', 2)", "DELETE FROM country", "INSERT INTO memo SELECT id FROM customer", "SELECT * FROM by_total",
		} {
			if o := c.Try(analyze + sql); !o.Refused() {
				t.Errorf("%s: %v", sql, o)
			}
			c.Must("EXPLAIN " + sql)
		}
		c.Must(analyze + "UPDATE customer SET country_id = 3 WHERE id = 5")
		if o := c.Must("SELECT sum(country_id) FROM customer"); o.First() != "14" && (dialect != "mysql" || onMySQL(t, false, true)) { // which runs no write
			t.Errorf("after one row was changed: %v", o)
		}
		o := c.Must(analyze + "SELECT * FROM customer")
		if n := strings.Count(fmt.Sprint(o.Rows), "customer"); n != len(r.Shards) {
			t.Errorf("%d plans: %v", n, o)
		}
		r.Check()
	})
}

// pg_monitor serves as a role that exists on every server, and has no rights on the tables.
func TestViewsKeepPostgreSQLRights(t *testing.T) {
	t.Parallel()
	r, owner := startShop(t, "postgres")
	owner.Must(`CREATE VIEW fenced WITH (security_barrier) AS SELECT id FROM customer WHERE id < 5;
		CREATE VIEW invoked WITH (security_invoker) AS SELECT count(*) FROM orders;
		CREATE VIEW hidden AS SELECT count(*) FROM orders;
		GRANT SELECT, UPDATE ON spent, by_total, fenced, invoked TO pg_monitor; GRANT SELECT (who) ON bought TO pg_monitor`)
	c := Connect(t, r.Proxy.Database)
	c.Must("SET ROLE pg_monitor")
	expect := expecter(t, c)
	expect("SELECT sum(total) FROM spent", "12")
	expect("SELECT count(*) FROM bought a JOIN fenced f ON f.id = a.who + 1", "2")
	expect("SELECT count(*) FROM fenced WHERE 1 / (id - 7) = 0", "4")
	expect("SELECT email FROM bought", "42501")
	expect("SELECT count(*) FROM orders", "42501")
	expect("SELECT * FROM invoked", "42501")
	expect("SELECT max(n) FROM by_total", "0A000")
	expect("UPDATE fenced SET id = id", "0A000")
	expect("DELETE FROM fenced", "42501")

	owner.Must(`CREATE VIEW timed AS SELECT customer_id, now() FROM orders; CREATE VIEW recent AS SELECT customer_id FROM orders WHERE now() > '2001-01-01';
		CREATE VIEW untold AS SELECT now() FROM orders; GRANT SELECT ON timed, recent TO pg_monitor`)
	expect("SELECT count(DISTINCT now) FROM timed", "0A000")
	expect("SELECT DISTINCT now = now() FROM timed WHERE customer_id = 1", "t")
	expect("SELECT count(*) > 0 FROM recent", "0A000")
	c.Must("BEGIN")
	expect("SELECT count(*) > 0 FROM recent WHERE customer_id = 1", "t")
	expect("SELECT count(*) > 0 FROM recent", "0A000")
	c.Must("ROLLBACK")

	owner.Must("GRANT SELECT ON orders TO pg_monitor")
	expect("SELECT count(*) > 0 FROM recent", "t")
	expect("SELECT count(DISTINCT now) FROM timed", "1")
	expect("SELECT * FROM untold", "42501")
	expect("SELECT max(n) FROM by_total", "4")
	expect("SELECT * FROM hidden", "42501")
	owner.Must("ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON orders USING (customer_id < 4)")
	expect("SELECT * FROM invoked", "3")
	expect("SELECT sum(total) FROM spent", "12")
	expect("SELECT max(n) FROM by_total", "0A000")
	expecter(t, owner)("SELECT max(n) FROM by_total", "4")
}

func TestViewsKeepMySQLRights(t *testing.T) {
	t.Parallel()
	r, owner := startShop(t, "mysql")
	owner.Must("CREATE SQL SECURITY INVOKER VIEW invoked AS SELECT count(*) FROM orders")
	owner.Must("CREATE VIEW hidden AS SELECT count(*) FROM orders")
	owner.Must("CREATE VIEW whose AS SELECT count(*), CURRENT_USER() FROM orders")
	login := r.Proxy.Database
	login.User, login.Password = r.Shards[0].Name, "reader"
	owner.Must("CREATE USER " + login.User + " IDENTIFIED BY 'reader'")
	t.Cleanup(func() { owner.Must("DROP USER " + login.User) })
	for _, view := range []string{"spent", "by_total", "invoked", "whose"} {
		owner.Must("GRANT SELECT ON " + view + " TO " + login.User)
	}
	file, err := os.ReadFile(r.Path)
	if err == nil {
		err = os.WriteFile(r.Path, bytes.Replace(file, []byte("users:\n"), []byte("users:\n  "+login.User+": reader\n"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	login.Host = r.StartProxy().Host
	expect := expecter(t, Connect(t, login))
	expect("SELECT sum(total) FROM spent", "12")
	expect("SELECT count(*) FROM orders", "1142")
	expect("SELECT * FROM invoked", "1356")
	expect("SELECT max(n) FROM by_total", "1235")

	owner.Must("GRANT SELECT ON orders TO " + login.User)
	expect("SELECT max(n) FROM by_total", "4")
	expect("SELECT * FROM invoked", "12")
	expect("SELECT * FROM hidden", "1142")
	expect("SELECT * FROM whose", "1235")
	expect("EXPLAIN ROUTE SELECT * FROM hidden", "1142")
	expecter(t, owner)("SELECT * FROM whose", "12")
}

// expecter returns a check of a statement's first value or error code.
func expecter(t *testing.T, c *Client) func(sql, want string) {
	return func(sql, want string) {
		t.Helper()
		if o := c.Try(sql); o.Err == nil && o.First() != want || o.Err != nil && o.Code != want {
			t.Errorf("%s: want %s, got %v", sql, want, o)
		}
	}
}
