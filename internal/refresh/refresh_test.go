package refresh_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

var (
	seed   = flag.Uint64("seed", 1, "of the random changes")
	rounds = flag.Int("rounds", 2, "of random changes, each followed by a refresh")
)

var everything = refresh.Request{Skip: replicate.SkipBoth}

const shopTables = `tables:
  tag: {strategy: reference}
  customer: {strategy: round_robin}
  account: {strategy: parent_child, parent: customer, key: customer}
  orders: {strategy: key_affinity, parent: customer}
  line: {strategy: key_affinity, parent: orders}
  hit: {strategy: hash, key: page, duplicate_rows: true}
`

var shop = []string{"tag", "customer", "account", "orders", "line", "hit", "note"}

func startShop(t *testing.T, kind string) *rig {
	return start(t, kind, strings.ReplaceAll(`
		CREATE TABLE tag (id int PRIMARY KEY, name varchar(20) UNIQUE);
		CREATE TABLE customer (id int PRIMARY KEY, email varchar(20) UNIQUE, score int);
		CREATE TABLE account (id int PRIMARY KEY, customer int, score int);
		CREATE TABLE orders (id int PRIMARY KEY, customer int, score int, FOREIGN KEY (customer) REFERENCES customer (id));
		CREATE TABLE line (id int PRIMARY KEY, orders int, score int, FOREIGN KEY (orders) REFERENCES orders (id));
		CREATE TABLE hit (page int, who varchar(9), score int);
		CREATE TABLE note (id varchar(9) PRIMARY KEY, score int);
		INSERT INTO tag SELECT n, concat('t', n) FROM SERIES;
		INSERT INTO customer SELECT n, concat('c', n), 0 FROM SERIES;
		INSERT INTO account SELECT n, n, 0 FROM SERIES;
		INSERT INTO orders SELECT n, 41 - n, 0 FROM SERIES;
		INSERT INTO line SELECT n, n % 20 + 1, 0 FROM SERIES;
		INSERT INTO hit SELECT nullif(n % 5, 0), 'a', 0 FROM SERIES;
		INSERT INTO note SELECT concat('n', n), 0 FROM SERIES`, "SERIES", series(kind, 40)), shopTables)
}

// randomChange returns a statement that may fail.
func randomChange(random *rand.Rand) string {
	changes := []string{
		"UPDATE customer SET email = concat('x', id) WHERE id = %[1]d", "UPDATE customer SET email = 'c%[2]d' WHERE id = %[1]d",
		"UPDATE customer SET email = NULL WHERE id %% 7 = %[1]d %% 7", "INSERT INTO customer VALUES (%d, 'c%d', 1)", "DELETE FROM customer WHERE id = %[1]d",
		"UPDATE account SET customer = %d WHERE id = %d", "INSERT INTO account VALUES (%d, %d, 1)", "DELETE FROM account WHERE id = %[1]d",
		"UPDATE orders SET customer = %d WHERE id = %d", "INSERT INTO orders VALUES (%d, %d, 1)", "DELETE FROM orders WHERE id = %[1]d",
		"UPDATE line SET orders = %d WHERE id = %d", "UPDATE line SET id = %d WHERE id = %d", "DELETE FROM line WHERE id = %[1]d",
		"INSERT INTO hit VALUES (%d %% 5, 'a', 0), (%d %% 5, 'A', NULL)", "UPDATE hit SET score = %d WHERE page = %d %% 9", "DELETE FROM hit WHERE page = %[1]d",
		"UPDATE tag SET name = 't%d' WHERE id = %d", "DELETE FROM tag WHERE id = %[1]d", "INSERT INTO tag VALUES (%d, 't%d')",
		"UPDATE note SET id = upper(id) WHERE id = 'n%[1]d'", "UPDATE note SET score = %d WHERE id = 'n%d'",
	}
	return fmt.Sprintf(changes[random.IntN(len(changes))], 1+random.IntN(50), 1+random.IntN(50))
}

func (r *rig) accountShards() map[string]int {
	homes := map[string]int{}
	for at, rows := range r.OnShards("SELECT id FROM account") {
		for _, row := range rows {
			homes[row[0]] = at
		}
	}
	return homes
}

func TestRefreshFilledTables(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r, random := startShop(t, kind), rand.New(rand.NewPCG(*seed, 0))
		r.refresh()
		r.same(shop...)
		for round := 0; round < *rounds && !t.Failed(); round++ {
			before := r.accountShards()
			for range 150 {
				r.source.Try(randomChange(random))
			}
			// Damage that no change of the source explains.
			r.onShard(random.IntN(3), "DELETE FROM tag WHERE id % 9 = 1")
			r.onShard(random.IntN(3), "UPDATE tag SET name = concat('y', id) WHERE id % 9 = 2")
			r.onShard(random.IntN(3), fmt.Sprintf("INSERT INTO customer VALUES (%d, NULL, 0)", 1000+round))
			r.onShard(random.IntN(3), "INSERT INTO hit VALUES (1, 'z', 0), (1, 'z', 0)")
			if r.differences() == nil {
				t.Error("the comparison finds nothing")
			}
			for _, i := range random.Perm(len(shop))[:2] { // some tables are refreshed before their parents
				r.refresh(shop[i])
			}
			r.refresh()
			r.same(shop...)
			for id, at := range r.accountShards() {
				if was, ok := before[id]; ok && was != at {
					t.Errorf("account %s has moved from shard %d to %d", id, was, at)
				}
			}
		}
		for _, table := range r.refresh().Tables {
			if table.Written+table.Deleted > 0 {
				t.Errorf("a refresh of equal tables wrote: %+v", table)
			}
		}
	})
}

func TestRefreshPart(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		r.refresh()
		run := func(table, where string) error {
			_, err := r.Run(t.Context(), refresh.Request{Tables: []string{table}, Skip: replicate.SkipNone, Where: where})
			return err
		}
		for where, want := range map[string]string{"1 = 1) OR (1 = 1": "brackets", "1 = 1; DELETE FROM line": "one statement", "nothing > 1": "nothing", "'": "not one condition"} {
			if err := run("line", where); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("--where %s: %v", where, err)
			}
		}
		if err := run("Line", "id = 1"); err == nil || !strings.Contains(err.Error(), `Use "line"`) {
			t.Errorf("an unknown table: %v", err)
		}
		r.somewhere("UPDATE line SET score = 1 WHERE id IN (1, 2)") // only the shards' rows are inside
		r.source.Must("DELETE FROM line WHERE id IN (2, 3)")
		r.source.Must("UPDATE line SET score = 1 WHERE id = 4") // only the source's is
		r.source.Must("UPDATE line SET score = 2 WHERE id = 5")
		r.source.Must("INSERT INTO line VALUES (100, 1, 1), (101, 1, 0)")
		if err := run("line", "score = 1 -- a comment"); err != nil {
			t.Fatal(err)
		}
		expectLines(t, "rows", lines(r.client.Must("SELECT id, score FROM line WHERE id <= 5 OR id >= 100").Rows),
			lines([][]string{{"1", "0"}, {"3", "0"}, {"4", "1"}, {"5", "0"}, {"100", "1"}}))
		for _, table := range []struct{ name, unique, row string }{{"customer", "email", "(60, 'c1', 0)"}, {"tag", "name", "(60, 't1')"}} {
			r.source.Must("UPDATE " + table.name + " SET " + table.unique + " = 'moved' WHERE id = 1") // outside, and in the way
			r.source.Must("INSERT INTO " + table.name + " VALUES " + table.row)
			if err := run(table.name, "id > 50"); err != nil {
				t.Fatal(err)
			}
			r.same(table.name + " WHERE id > 1")
		}
		r.source.Must("UPDATE hit SET score = 5")
		if err := run("hit", "page = 1"); err != nil { // a table without a key is refreshed whole
			t.Fatal(err)
		}
		r.same("hit")
	})
}

// watched is a dialect that tells when rows are about to be read, and cuts even small tables into ranges.
type watched struct {
	refresh.Dialect
	reading func(t *schema.Table)
}

func (w watched) Hold(c shard.Conn, t *schema.Table) error {
	w.reading(t)
	return w.Dialect.Hold(c, t)
}

func (w watched) Size(c shard.Conn, t *schema.Table) (rows, bytes int64, err error) {
	rows, _, err = w.Dialect.Size(c, t)
	return rows, 600 << 20, err
}

func TestRanges(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, strings.ReplaceAll(`
			CREATE TABLE dense (id int PRIMARY KEY);
			CREATE TABLE sparse (id bigint PRIMARY KEY);
			CREATE TABLE led (client char(3), name varchar(40), PRIMARY KEY (client, name));
			CREATE TABLE bare (n int);
			CREATE TABLE unused (id int PRIMARY KEY);
			INSERT INTO dense SELECT n - 500 FROM SERIES;
			INSERT INTO sparse SELECT (n - 1000) * 9000000000000000 FROM SERIES;
			INSERT INTO led SELECT '001', concat(CASE WHEN n % 2 = 0 THEN 'É''' ELSE 'e' END, md5(concat(n))) FROM SERIES;
			INSERT INTO bare SELECT n % 7 FROM SERIES;`, "SERIES", series(kind, 2000))+either(kind, "", "ANALYZE TABLE dense, sparse, led"),
			"tables:\n  dense: {strategy: round_robin}\n  led: {strategy: hash, key: name}\n")
		var mutex sync.Mutex
		reads := map[string]int{}
		r.Mirror.Dialect = watched{r.Mirror.Dialect, func(table *schema.Table) {
			mutex.Lock()
			defer mutex.Unlock()
			reads[table.Label]++
		}}
		r.refresh()
		r.same("dense", "sparse", "led", "bare", "unused")
		if min(reads["dense"], reads["sparse"], reads["led"]) < 4 {
			t.Errorf("reads of each table: %v", reads)
		}
	})
}

func TestOneSnapshot(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		want := lines(r.source.Must("SELECT * FROM line").Rows)
		var once sync.Once
		r.Mirror.Dialect = watched{r.Mirror.Dialect, func(table *schema.Table) {
			if table.Label != "line" {
				return
			}
			once.Do(func() { // its parents are copied, and their locks are gone
				r.source.Must("UPDATE line SET score = 9")
				r.source.Must("ALTER TABLE customer ADD CONSTRAINT sane CHECK (score >= 0)")
			})
		}}
		r.refresh()
		expectLines(t, "line", lines(r.client.Must("SELECT * FROM line").Rows), want)
	})
}

func TestRewrittenMeanwhile(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		var once sync.Once
		r.Mirror.Dialect = watched{r.Mirror.Dialect, func(table *schema.Table) {
			if table.Label == "note" {
				once.Do(func() {
					r.source.Must("TRUNCATE note")
					r.source.Must("INSERT INTO note VALUES ('after', 1)")
				})
			}
		}}
		r.refresh()
		r.same(shop...)
	})
}

func TestInterrupted(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		r.Mirror.Dialect = watched{r.Mirror.Dialect, func(table *schema.Table) {
			if table.Label == "line" {
				stop()
			}
		}}
		if _, err := r.Run(ctx, everything); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		turn, err := r.Suspend(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		turn.Release()
		if records := turn.Control.Records; len(records) != len(shop) || slices.ContainsFunc(records, func(r *replicate.Record) bool { return !r.Incomplete }) {
			t.Errorf("of %d control records, not all say that their table is incomplete", len(records))
		}
		r.source.Must("UPDATE orders SET customer = 3")
		r.refresh()
		r.same(shop...)
	})
}

func TestRowsThatCannotArriveStopTheCopy(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, either(kind, "CREATE TABLE odd (); INSERT INTO odd DEFAULT VALUES",
			"CREATE TABLE odd (id int PRIMARY KEY, name varchar(9) CHARACTER SET cp932); INSERT INTO odd VALUES (1, X'81E0'), (2, X'8790')"), "")
		if _, err := r.Run(t.Context(), everything); err == nil || !strings.Contains(err.Error(), either(kind, "no column", `"name" has a character`)) {
			t.Fatalf("got %v", err)
		}
		r.source.Must(either(kind, "DELETE FROM odd", "DELETE FROM odd WHERE id = 2"))
		r.refresh()
		r.same("odd")
	})
}
