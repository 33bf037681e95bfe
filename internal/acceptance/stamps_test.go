package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

const stampedTables = `tables:
  country: {strategy: reference}
  region:  {strategy: reference}
  orders:  {strategy: hash, key: id}
`

// startStamped returns a client, and a check that a write leaves all copies of country stamped and equal.
func startStamped(t *testing.T, dialect string, triggers ...string) (*Rig, *Client, func(sql string)) {
	r := Prepare(t, dialect, stampedTables)
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	instant := map[string]string{"postgres": "timestamptz", "mysql": "datetime(6)"}[dialect]
	c.Must("CREATE TABLE region (id int PRIMARY KEY, n int)")
	c.Must("CREATE TABLE country (id int, code varchar(3), n int, region_id int, version int, token varchar(40), updated_at " + instant +
		", PRIMARY KEY (id, code), FOREIGN KEY (region_id) REFERENCES region (id) ON DELETE SET NULL)")
	c.Must("CREATE TABLE orders (id int PRIMARY KEY, n int)")
	c.Must("INSERT INTO region VALUES (1, 0)")
	c.Must("INSERT INTO orders VALUES (1, 5), (2, 6), (3, 7), (4, 8)")
	for _, sql := range triggers {
		c.Must(sql)
	}
	return r, c, func(sql string) {
		t.Helper()
		c.Must(sql)
		copies := r.OnShards("SELECT * FROM country ORDER BY id")
		for _, rows := range copies {
			if fmt.Sprint(rows) != fmt.Sprint(copies[0]) {
				t.Fatalf("%.80s: the copies differ:\n%.300s\n%.300s", sql, fmt.Sprint(copies[0]), fmt.Sprint(rows))
			}
		}
		expecter(t, c)("SELECT count(*) FROM country WHERE updated_at IS NULL OR code <> upper(code)", "0")
	}
}

func manyCountries() string {
	rows := make([]string, 450)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 'zz')", 100+i)
	}
	return "INSERT INTO country (id, code) VALUES " + strings.Join(rows, ", ")
}

func TestPostgreSQLStampsAllCopiesAlike(t *testing.T) {
	t.Parallel()
	r, c, write := startStamped(t, "postgres",
		`CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.n < 0 THEN RETURN NULL; END IF;
			NEW.updated_at := now(); NEW.token := gen_random_uuid(); NEW.version := coalesce(NEW.version, 0) + 1; RETURN NEW; END $$`,
		"CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.code := upper(NEW.code); RETURN NEW; END $$",
		"CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON country FOR EACH ROW EXECUTE FUNCTION stamp()",
		"CREATE TRIGGER shout BEFORE INSERT ON country FOR EACH ROW EXECUTE FUNCTION shout()",
		"GRANT ALL ON country, region, orders TO pg_monitor", "SET ROLE pg_monitor", "SET DateStyle = German")
	expect := expecter(t, c)
	write("INSERT INTO country (id, code, n, region_id) VALUES (1, 'de', 0, 1), (2, 'fr', 0, 1), (3, 'no', -1, 1) -- the last is skipped")
	write(manyCountries())
	write("UPDATE country SET n = 1")
	write("UPDATE country AS k SET n = 2, id = 3 WHERE k.id = 2 RETURNING *")
	write("RESET DateStyle")
	write("UPDATE country SET n = region.n FROM region WHERE region.id = region_id")
	write("UPDATE country k SET n = o.n FROM orders o WHERE o.id = k.id")
	write("INSERT INTO country AS k (id, code) VALUES (1, 'de'), (4, 'it') ON CONFLICT (id, code) DO UPDATE SET n = k.n + 1 RETURNING id")
	write("INSERT INTO country (id, code) SELECT id + 10, 'x' FROM orders")
	write("MERGE INTO country k USING orders o ON o.id = k.id WHEN MATCHED THEN UPDATE SET n = 9 WHEN NOT MATCHED THEN INSERT (id, code) VALUES (o.id, 'm')")
	write("WITH u AS (UPDATE country SET n = 3 WHERE id = 1 RETURNING id) UPDATE orders SET n = 0 WHERE id IN (SELECT id FROM u)")
	write("BEGIN; UPDATE country SET n = 4 WHERE id = 1; SAVEPOINT s; UPDATE country SET n = 5; ROLLBACK TO s; UPDATE country SET n = 6 WHERE id = 1; COMMIT")
	write("UPDATE region SET n = 1; DELETE FROM country WHERE id > 100")
	expect("SELECT version FROM country WHERE id = 1", "9")
	expect("DELETE FROM region", "0A000")
	expect("COPY country FROM STDIN", "0A000")

	reader := Connect(t, r.Shards[1])
	reader.Must("SET ROLE pg_monitor")
	expecter(t, reader)("SELECT shardway.mute(true, 'guess')", "42501")
	r.Check()
}

func TestMySQLStampsAllCopiesAlike(t *testing.T) {
	t.Parallel()
	r, c, write := startStamped(t, "mysql",
		"CREATE TRIGGER made BEFORE INSERT ON country FOR EACH ROW SET NEW.updated_at = NOW(6), NEW.code = UPPER(NEW.code), NEW.version = 1",
		"CREATE TRIGGER changed BEFORE UPDATE ON country FOR EACH ROW SET NEW.updated_at = NOW(6), NEW.version = OLD.version + 1")
	write("INSERT INTO country (id, code, n, region_id) VALUES (1, 'de', 0, 1), (2, 'fr', 0, 1)")
	write(manyCountries())
	write("UPDATE country SET n = 1")
	write("UPDATE country JOIN region ON region.id = region_id SET country.n = region.n")
	write("UPDATE country k JOIN orders o ON o.id = k.id SET k.n = o.id + 1, o.n = 0")
	write("INSERT INTO country (id, code) VALUES (1, 'de'), (4, 'it') ON DUPLICATE KEY UPDATE n = n + 1")
	write("REPLACE INTO country (id, code) VALUES (2, 'fr')")
	write("INSERT INTO country (id, code) SELECT id + 10, 'x' FROM orders")
	write("DELETE FROM region")
	expecter(t, c)("SELECT version FROM country WHERE id = 1", "5")
	r.Check()
	c.Must("CREATE TRIGGER drawn BEFORE UPDATE ON country FOR EACH ROW SET NEW.token = UUID()")
	expecter(t, c)("UPDATE country SET n = 2", "1235")
}
