package cluster_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

const shop = `
  customer: {strategy: round_robin}
  invoice: {strategy: key_affinity, parent: customer}
  line: {strategy: key_affinity, parent: invoice}
  visit: {strategy: hash}
  stock: {strategy: hash, key: sku, partition_column: part}
  office: {strategy: parent_child, parent: customer}
  country: {strategy: reference}`

func (s *session) createShop() {
	s.Helper()
	s.run("CREATE TABLE customer (id int PRIMARY KEY, code int)",
		"CREATE TABLE invoice (id int PRIMARY KEY, customer_id int, FOREIGN KEY (customer_id) REFERENCES customer (id))",
		"CREATE TABLE line (id int PRIMARY KEY, invoice_id int, code int, FOREIGN KEY (invoice_id) REFERENCES invoice (id))")
	s.insert("customer", series(12, func(i int) []int { return []int{i, i} })...)
	s.insert("invoice", series(12, func(i int) []int { return []int{100 + i, 13 - i} })...)
	s.insert("line", series(24, func(i int) []int { return []int{i, 101 + i%12, i} })...)
}

func TestKeysAreResolvedAsTheSchemaArrives(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		r.equal(s.placed("customer"), "absent")
		s.run("CREATE TABLE line (id int PRIMARY KEY, invoice_id int, country_id int)",
			"CREATE TABLE invoice (id int PRIMARY KEY, customer_id bigint)",
			"CREATE TABLE customer (id bigint PRIMARY KEY, email varchar(20) UNIQUE)",
			"CREATE TABLE country (id int PRIMARY KEY)")
		r.equal(s.placed("customer"), "id [email]")
		r.equal(s.placed("line"), "unresolved")
		s.run("ALTER TABLE line ADD FOREIGN KEY (invoice_id) REFERENCES invoice (id)")
		r.equal(s.placed("line"), "unresolved")
		s.run("ALTER TABLE invoice ADD CONSTRAINT tie FOREIGN KEY (customer_id) REFERENCES customer (id)",
			"ALTER TABLE line ADD FOREIGN KEY (country_id) REFERENCES country (id)")
		r.equal(s.placed("invoice"), "customer_id->id [id]")
		r.equal(s.placed("line"), "invoice_id->id [id]")

		s.run("CREATE TABLE visit (a int NOT NULL, b int, note "+r.pick("bytea", "blob")+")", "CREATE TABLE stock (sku int)")
		r.equal(s.placed("visit"), "a,b")
		s.run("CREATE UNIQUE INDEX one ON visit (a)")
		r.equal(s.placed("visit"), "a")
		r.equal(strings.Contains(s.table("stock").Placement.Unresolved, `no column "part"`), true)
		s.run("ALTER TABLE stock ADD part smallint NOT NULL, ADD id int NOT NULL, ADD PRIMARY KEY (part, id)",
			"CREATE TABLE office (id int PRIMARY KEY, town int)")
		r.equal(s.placed("stock"), "sku [id]")
		r.equal(s.placed("office"), " [id]")
		r.equal(p.faults(), "")

		again := r.open().session()
		r.equal(again.placed("line"), "invoice_id->id [id]")
		r.equal(again.table("line").Keys[0].Directory, s.table("line").Keys[0].Directory)
		r.equal(again.Catalog().Version, s.Catalog().Version)
	})
}

func TestKeysOfTablesWithRowsStand(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.createShop()
		s.run("CREATE TABLE visit (a int NOT NULL, b int NOT NULL)")
		s.insert("visit", series(12, func(i int) []int { return []int{i, -i} })...)
		s.run("ALTER TABLE visit ADD PRIMARY KEY (a)")
		r.equal(s.placed("visit"), "a,b [a]")
		s.refused("ALTER TABLE visit DROP COLUMN b", `"b" cannot be dropped`)
		s.refused("ALTER TABLE visit DROP COLUMN b, ADD COLUMN b int", `"b" cannot be dropped`)
		s.refused("ALTER TABLE visit "+r.pick("ALTER b TYPE", "MODIFY b")+" varchar(9)", "cannot change from")
		if !r.mysql {
			s.refused("ALTER TABLE visit ALTER b TYPE bigint USING b + 1", "other values")
			s.run(`ALTER TABLE visit ALTER COLUMN "b" TYPE bigint USING "b"::bigint`)
		}
		s.run("ALTER TABLE visit "+r.pick("ALTER b TYPE", "MODIFY b")+" bigint", "ALTER TABLE visit RENAME COLUMN b TO c",
			"ALTER TABLE invoice RENAME COLUMN id TO no", "ALTER TABLE invoice RENAME TO bill")
		r.equal(s.placed("visit"), "a,c [a]")
		r.equal(s.placed("invoice"), "absent")
		r.equal(s.placed("bill"), "customer_id->id [no]")
		r.equal(s.placed("line"), "invoice_id->no [id]")
		if !r.mysql { // no table of the file could take its place
			s.refused("DROP TABLE bill CASCADE", `Empty or drop "line" first`)
		}
		r.equal(p.faults(), "")

		p = r.open()
		s = p.session()
		r.equal(s.placed("line"), "invoice_id->no [id]")
		s.run("DROP TABLE line, bill, visit")
		r.equal(s.placed("bill"), "unlisted")
		r.equal(r.total(r.own("directory")), 0)
	})
}

func TestNewUniqueKeysFillTheDirectory(t *testing.T) {
	both(t, 3, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.createShop()
		s.run("CREATE TABLE office (id int PRIMARY KEY, code int)")
		s.insert("office", series(2500, func(i int) []int { return []int{i, i} })...)
		entries := r.total(r.own("directory"))
		for at := range 3 {
			r.on(at, "UPDATE customer SET code = 7 WHERE id IN (1, 2)")
		}
		s.fails(sqlerr.Duplicate, "CREATE UNIQUE INDEX one ON customer (code)", r.pick(`unique index "one"`, "Duplicate entry '7' for key '"))
		r.equal(r.total(r.own("directory")), entries)
		for at := range 3 {
			r.on(at, "UPDATE customer SET code = NULL WHERE code = 7")
		}
		s.run("CREATE UNIQUE INDEX "+r.pick("CONCURRENTLY", "")+" one ON customer (code)",
			"ALTER TABLE line ADD UNIQUE (code)", "ALTER TABLE office ADD CONSTRAINT two UNIQUE (code)")
		r.equal(r.total(r.own("directory")), entries+9+24+2500)
		r.equal(p.faults(), "")

		number := s.table("customer").Keys[1].Directory
		s.run("DROP INDEX one"+r.pick("", " ON customer"), "TRUNCATE office", "TRUNCATE line")
		r.equal(r.total(r.own("directory")), 12)
		s.run("CREATE UNIQUE INDEX one ON customer (code)")
		r.equal(s.table("customer").Keys[1].Directory > number, true)
		r.equal(p.faults(), "")
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.createShop()
		s.run("CREATE TABLE country (id int PRIMARY KEY)", "CREATE TABLE plain (id int PRIMARY KEY)")
		for at := range 2 {
			r.on(at, "INSERT INTO country VALUES (1)")
		}
		r.on(0, "INSERT INTO plain VALUES (1)")
		for sql, cause := range map[string]string{
			"CREATE TABLE other (n int, c int GENERATED ALWAYS AS (n) STORED, FOREIGN KEY (c) REFERENCES customer (id))": "across shards",
			"CREATE TABLE visit AS SELECT 1 AS id":                 "listed tables",
			"CREATE TABLE other AS SELECT * FROM customer":         "listed tables",
			"CREATE VIEW visit AS SELECT 1 AS id":                  "is a view",
			"ALTER TABLE plain RENAME TO visit":                    "already has rows",
			"ALTER TABLE country ADD made timestamp DEFAULT now()": "own values",
			"ALTER TABLE customer ADD n serial":                    "own values",
			"CREATE DATABASE other":                                "one database",
			"DROP TABLE " + r.own("directory"):                     "own objects",
			r.pick("ALTER TABLE customer ADD UNIQUE (code) DEFERRABLE", "CREATE TABLE visit (id int) ENGINE = MyISAM"): r.pick("deferrable", "not transactional"),
		} {
			version := s.Catalog().Version
			s.refused(sql, cause)
			r.equal(s.Catalog().Version, version)
			r.equal(r.counts("visit"), []int{-1, -1})
			r.equal(r.counts("other"), []int{-1, -1})
		}
		r.equal(r.open().faults(), "")
	})
}

func TestOneShardsDataRefusesAChange(t *testing.T) {
	both(t, 3, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.createShop()
		s.run("CREATE TABLE country (id int PRIMARY KEY)")
		r.on(2, "UPDATE customer SET code = 100000")
		for at := range 2 {
			r.on(at, "UPDATE customer SET code = NULL")
		}
		s.fails(sqlerr.OutOfRange, "ALTER TABLE customer ADD extra int, "+r.pick("ALTER code TYPE", "MODIFY code")+" smallint")
		s.fails(sqlerr.CheckFailed, "ALTER TABLE customer ADD extra int, ADD CONSTRAINT small CHECK (code < 10)", "small")
		s.fails(sqlerr.NoParent, "ALTER TABLE customer ADD extra int, ADD FOREIGN KEY (code) REFERENCES country (id)")
		r.equal(r.counts("customer WHERE extra IS NULL"), []int{-1, -1, -1})
		r.equal(r.counts(r.own("trial")), []int{-1, -1, -1})
		s.run("ALTER TABLE customer ADD extra int, ADD CONSTRAINT big CHECK (code > 10)")
		r.equal(r.counts("customer WHERE extra IS NULL"), []int{4, 4, 4})
		r.equal(p.faults(), "")
	})
}

func TestUnlistedAndTemporaryTables(t *testing.T) {
	both(t, 3, shop, func(r *rig) {
		r.on(0, "CREATE TABLE adopted (id int PRIMARY KEY)")
		r.on(0, "INSERT INTO adopted VALUES (1), (2)")
		s := r.open().session()
		s.run("CREATE TABLE plain (id int)", "CREATE TABLE visit (id int)", "ALTER TABLE adopted ADD n int", "CREATE INDEX by_n ON adopted (n)",
			"CREATE VIEW seen AS SELECT * FROM adopted", "CREATE TABLE made AS SELECT 1 AS n", "CREATE TABLE copied AS SELECT * FROM adopted",
			r.pick("VACUUM ANALYZE adopted, visit", "ANALYZE TABLE adopted, visit"), r.pick("CREATE INDEX CONCURRENTLY ON visit (id)", "CREATE INDEX i ON shop.visit (id)"))
		r.equal(r.counts("plain"), []int{0, 0, 0})
		r.equal(r.counts("seen WHERE n IS NULL"), []int{2, -1, -1})
		r.equal(r.counts("made"), []int{1, 0, 0})
		r.equal(r.counts("copied"), []int{2, -1, -1})
		r.equal(len(s.table("adopted").Columns), 2)
		s.run("DROP VIEW seen", "DROP TABLE adopted, plain, copied, made")
		r.equal(r.counts("plain"), []int{-1, -1, -1})
		r.equal(r.counts("made"), []int{-1, -1, -1})

		s.run("CREATE TEMPORARY TABLE visit (word text)", "ALTER TABLE visit ADD n int")
		r.equal(s.Temporary("visit"), true)
		s.run("DROP TABLE visit")
		r.equal(s.Temporary("visit"), false)
		r.equal(s.placed("visit"), "id")
		s.run("CREATE TEMPORARY TABLE visit (word text)")
		s.tx.Reset(s.tx.Settings())
		r.equal(s.Temporary("visit"), false)
	})
}

func TestStatementsRunAsTheClient(t *testing.T) {
	both(t, 3, shop, func(r *rig) {
		p := r.open()
		s, user := p.session(), "user_"+strings.ToLower(rand.Text()[:8])
		s.run("CREATE TABLE visit (id int PRIMARY KEY)", "CREATE USER "+user+r.pick(" PASSWORD 'secret'", " IDENTIFIED BY 'secret'"))
		defer s.run(r.pick("DROP OWNED BY "+user, "REVOKE SELECT ON shop.visit FROM "+user), "DROP USER "+user)
		s.run("GRANT SELECT ON " + r.pick("", "shop.") + "visit TO " + user)
		guest := p.sessionAs(shard.Login{User: user, Password: "secret"})
		for at := range 3 {
			r.ok(guest.tx.Aside(at, shard.Text("SELECT * FROM visit"), nil))
		}
		r.mentions(guest.try("ALTER TABLE visit ADD n int"), r.pick("must be owner", "denied"), "visit")
		r.mentions(guest.try("DROP TABLE visit"), r.pick("must be owner", "denied"))
		r.mentions(guest.tx.Aside(0, shard.Text("UPDATE "+r.own("layout")+" SET version = 0"), nil), "denied")
		if !r.mysql {
			r.mentions(guest.tx.Aside(0, shard.Text("SELECT shardway.save(version, 0, '', NULL) FROM shardway.layout"), nil), "only shardway")
			s.run("GRANT CREATE ON SCHEMA public TO "+user, "GRANT TEMPORARY ON DATABASE shop TO "+user)
			guest.run("CREATE TABLE customer (id serial PRIMARY KEY, code int UNIQUE)", "DROP TABLE customer")
		}
		r.equal(r.counts("visit"), []int{0, 0, 0})
	})
}

func TestTransactionalChanges(t *testing.T) {
	r := newRig(t, testdb.Dialects[0], 2, shop)
	p := r.open()
	s, other := p.session(), p.session()
	s.run("BEGIN", "CREATE TABLE customer (id serial PRIMARY KEY)", "SAVEPOINT one", "CREATE TABLE visit (id int)", "CREATE TEMP TABLE scratch (n int)")
	r.equal(s.Private(), true)
	r.equal(s.draw("customer", 2), []int64{1, 2})
	r.equal([]string{s.placed("visit"), other.placed("visit")}, []string{"id", "absent"})
	s.refused("CREATE TABLE plain (c int GENERATED ALWAYS AS (1) STORED REFERENCES customer)", "across shards")
	s.run("ROLLBACK TO one")
	r.equal([]any{s.placed("customer"), s.placed("visit"), s.Temporary("scratch")}, []any{"id", "absent", false})
	s.run("COMMIT")
	r.equal([]any{s.Private(), other.placed("customer"), other.placed("visit")}, []any{false, "id", "absent"})
	r.equal(other.draw("customer", 1), []int64{3})

	before := other.Catalog()
	s.run("BEGIN", "DROP TABLE customer", "ROLLBACK")
	r.equal(other.Catalog() == before && s.Catalog() == before, true)
	r.ok(other.hold("customer"))
	other.Release()

	s.run("BEGIN", "ALTER TABLE customer RENAME TO client")
	r.equal([]string{s.placed("client"), other.placed("client")}, []string{"id", "absent"})
	s.run("ROLLBACK")
	r.equal(other.placed("client"), "unlisted")

	s.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
	s.refused("ALTER TABLE customer ADD code int UNIQUE", "READ COMMITTED")
	s.run("ROLLBACK", "CREATE TYPE mood AS ENUM ('sad', 'fine')", "CREATE TABLE visit (id mood PRIMARY KEY)")
	r.on(0, "INSERT INTO visit VALUES ('sad')")
	s.run("ALTER TYPE mood ADD VALUE 'glad'")
	s.refused("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "is placed by")
	s.refused("DROP TYPE mood CASCADE", "is placed by")
	s.refused("ALTER SCHEMA public RENAME TO attic", "would vanish")
}

func TestForeignKeysThatStayInAPartition(t *testing.T) {
	both(t, 2, `
  team: {strategy: hash, key: org}
  player: {strategy: hash, key: org}
  narrow: {strategy: hash, key: org, partitions: {start: 0, count: 4}}
  head: {strategy: round_robin, partition_column: part}
  tail: {strategy: parent_child, parent: head, partition_column: part}
  pet: {strategy: parent_child, parent: team, key: [org, team]}`, func(r *rig) {
		s := r.open().session()
		const columns = " (org int, id int, team int, PRIMARY KEY (org, id), FOREIGN KEY (org, team) REFERENCES team (org, id)"
		s.run("CREATE TABLE team"+columns+")", "CREATE TABLE player"+columns+" ON DELETE CASCADE ON UPDATE CASCADE)",
			"CREATE TABLE head (part smallint, id int, PRIMARY KEY (part, id))",
			"CREATE TABLE tail (part smallint, head int, FOREIGN KEY (part, head) REFERENCES head (part, id))")
		r.equal(names(s.table("tail").ForeignKeys[0].Columns), "head")
		s.run("CREATE TABLE narrow"+columns+")", "CREATE TABLE pet"+columns+")", "ALTER TABLE player ADD FOREIGN KEY (team, org) REFERENCES team (org, id)")
		r.equal([]int{len(s.table("team").Referrers), len(s.table("team").KeptReferrers)}, []int{2, 3})
		s.run("DROP TABLE narrow, pet")

		// A parent-child row stays put, so it outlives its parent's table.
		s.run("CREATE TABLE pet (org int, id int PRIMARY KEY, team int)")
		s.insert("pet", []int{1, 1, 1})
		r.equal(s.placed("pet"), "org,team->org,id [id]")
		s.run("DROP TABLE player, team")
		r.equal(s.placed("pet"), " [id]")
	})
}
