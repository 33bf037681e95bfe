package move_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/acceptance"
)

var (
	seed       = flag.Uint64("seed", 1, "of the writers' statements")
	statements = flag.Int("statements", 150, "how many the writers run between two steps")
)

// The shop has every strategy, and every way in which a row's partition can be known.
const shopTables = `partitions: {start: 3, count: 12}
tables:
  kind:     {strategy: reference}
  customer: {strategy: round_robin}
  account:  {strategy: hash, key: region}
  orders:   {strategy: key_affinity, parent: account}
  line:     {strategy: key_affinity, parent: orders}
  note:     {strategy: key_affinity, parent: account, key: account_id}
  tag:      {strategy: parent_child, parent: customer, key: customer_id}
  crumb:    {strategy: parent_child, parent: customer, key: customer_id, duplicate_rows: true}
  visit:    {strategy: hash, key: token, duplicate_rows: true, partitions: {start: 4, count: 7}}
  stock:    {strategy: hash, key: sku, partition_column: part}
  ticket:   {strategy: round_robin}
`

var shopQueries = []string{
	"SELECT * FROM kind", "SELECT * FROM customer", "SELECT * FROM account", "SELECT * FROM orders", "SELECT * FROM line", "SELECT * FROM note",
	"SELECT * FROM tag", "SELECT * FROM crumb", "SELECT * FROM visit", "SELECT sku, n FROM stock", "SELECT n FROM ticket", "SELECT n, touched FROM setting",
}

// shopSchema returns its statements. stock is the columns of that table.
func (r *rig) shopSchema(stock string) []string {
	serial := r.pick("bigserial", "bigint AUTO_INCREMENT")
	all := []string{
		"CREATE TABLE kind (id int PRIMARY KEY, name varchar(20) UNIQUE)",
		"CREATE TABLE customer (id int PRIMARY KEY, email varchar(20) UNIQUE, n int)",
		"CREATE TABLE account (id int PRIMARY KEY, region int NOT NULL, n int)",
		`CREATE TABLE orders (id int PRIMARY KEY, account_id int, code varchar(20) UNIQUE, kind_id int,
			FOREIGN KEY (account_id) REFERENCES account (id) ON DELETE CASCADE, FOREIGN KEY (kind_id) REFERENCES kind (id) ON DELETE SET NULL)`,
		"CREATE TABLE line (id int PRIMARY KEY, order_id int, n int, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)",
		"CREATE TABLE note (id int PRIMARY KEY, account_id int, n int)",
		"CREATE TABLE tag (id int PRIMARY KEY, customer_id int, label varchar(20) UNIQUE)",
		"CREATE TABLE crumb (customer_id int, n int)",
		"CREATE TABLE visit (token varchar(20), n int, body text)",
		"CREATE TABLE stock (" + stock + ")",
		"CREATE TABLE ticket (id " + serial + " PRIMARY KEY, n int)",
		"CREATE TABLE setting (id " + serial + " PRIMARY KEY, n int, touched int DEFAULT 0)",
		"CREATE INDEX note_n ON note (n)",
	}
	if r.dialect == "mysql" {
		return append(all, "CREATE TRIGGER touch BEFORE INSERT ON setting FOR EACH ROW SET NEW.touched = NEW.touched + 1")
	}
	return append(all, "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.touched = NEW.touched + 1; RETURN NEW; END $$",
		"CREATE TRIGGER touch BEFORE INSERT ON setting FOR EACH ROW EXECUTE FUNCTION touch()", "ALTER TABLE setting ENABLE ALWAYS TRIGGER touch")
}

// In a writer's statement, # is one of its own few ids, and ? any number.
var shopWrites = []string{
	"INSERT INTO kind VALUES (#, 'k#')", "DELETE FROM kind WHERE id = #",
	"INSERT INTO customer VALUES (#, 'e#', ?)", "UPDATE customer SET email = 'e#' WHERE id = #", "UPDATE customer SET id = # WHERE id = #",
	"DELETE FROM customer WHERE email = 'e#'",
	"INSERT INTO account VALUES (#, ?, ?)", "INSERT INTO account VALUES (#, ?, ?)", "UPDATE account SET region = ? WHERE id = #",
	"UPDATE account SET region = ? WHERE id = #", "UPDATE account SET n = n + 1 WHERE id IN (#, #, #)", "DELETE FROM account WHERE id = #",
	"INSERT INTO orders VALUES (#, #, 'c#', NULL)", "INSERT INTO orders VALUES (#, #, NULL, NULL)", "UPDATE orders SET kind_id = # WHERE id = #",
	"UPDATE orders SET account_id = # WHERE id = #", "UPDATE orders SET code = 'c#' WHERE id = #",
	"INSERT INTO line VALUES (#, #, ?)", "INSERT INTO line VALUES (#, #, ?)", "UPDATE line SET order_id = # WHERE id = #",
	"INSERT INTO note (id, account_id, n) VALUES (#, #, ?)", "INSERT INTO note (id, account_id, n) VALUES (#, NULL, ?)", "UPDATE note SET account_id = # WHERE id = #", "DELETE FROM note WHERE id = #",
	"INSERT INTO tag VALUES (#, #, NULL)", "UPDATE tag SET label = 't#' WHERE id = #", "UPDATE tag SET customer_id = #, id = # WHERE id = #", "DELETE FROM tag WHERE id = #",
	"INSERT INTO crumb VALUES (#, 1), (#, 1), (#, NULL)", "UPDATE crumb SET n = 2 WHERE customer_id = #", "DELETE FROM crumb WHERE customer_id = #",
	"INSERT INTO visit VALUES ('v#', 1, 'a'), ('v#', 1, 'b')", "UPDATE visit SET token = 'v#' WHERE token = 'v#'", "DELETE FROM visit WHERE token = 'v#' AND body = 'a'",
	"INSERT INTO stock (sku, n) VALUES (#, ?)", "UPDATE stock SET sku = # WHERE sku = #", "UPDATE stock SET n = ? WHERE sku = #", "DELETE FROM stock WHERE sku = #",
	"INSERT INTO ticket (n) VALUES (?)", "INSERT INTO setting (n) VALUES (?)",
}

var holes = regexp.MustCompile(`[#?]`)

// writers send random statements through the proxy and to the oracle. Each has rows of its own, so
// both must answer alike.
type writers struct {
	*rig
	count   atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

func (r *rig) write() *writers {
	w := &writers{rig: r}
	for n := range 3 {
		random := rand.New(rand.NewPCG(*seed, uint64(n)))
		front, oracle := acceptance.Connect(r.T, r.front), acceptance.Connect(r.T, r.oracle)
		w.running.Go(func() {
			for ; !w.stopped.Load(); time.Sleep(2 * time.Millisecond) {
				sql := holes.ReplaceAllStringFunc(shopWrites[random.IntN(len(shopWrites))], func(hole string) string {
					if hole == "#" {
						return fmt.Sprint(1000*(n+1) + random.IntN(12))
					}
					return fmt.Sprint(random.IntN(1000))
				})
				if got, want := insist(front, sql), insist(oracle, sql); (got.Code == "") != (want.Code == "") || got.Code != "" && !violates(got) {
					r.Errorf("seed %d: %s gave %v, want %v", *seed, sql, got, want)
					w.stopped.Store(true)
				}
				w.count.Add(1)
			}
		})
	}
	r.Cleanup(w.stop)
	return w
}

func violates(o acceptance.Outcome) bool {
	return strings.HasPrefix(o.Code, "23") || o.Code == "1062" || o.Code == "1452"
}

// insist runs a statement again after a deadlock.
func insist(c *acceptance.Client, sql string) acceptance.Outcome {
	for {
		if o := c.Try(sql); !slices.Contains([]string{"40P01", "1213"}, o.Code) {
			return o
		}
	}
}

// goOn waits until they have run some more statements.
func (w *writers) goOn() {
	w.Helper()
	goal := w.count.Load() + int64(*statements)
	w.await("the writers", func() bool { return w.count.Load() >= goal || w.stopped.Load() })
	if w.Failed() {
		w.FailNow()
	}
}

func (w *writers) stop() {
	w.stopped.Store(true)
	w.running.Wait()
}

// startShop serves a shop that has some rows.
func (r *rig) startShop() {
	r.serve()
	r.both(r.shopSchema("part smallint DEFAULT 0 NOT NULL, sku int, n int, PRIMARY KEY (part, sku)")...)
	r.fillShop()
}

// fillShop adds rows that no writer touches.
func (r *rig) fillShop() {
	values := func(format string) string {
		rows := make([]string, 60)
		for i := range rows {
			rows[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i+1))
		}
		return " VALUES " + strings.Join(rows, ", ")
	}
	r.both("INSERT INTO kind"+values("(#, 'k#')"), "INSERT INTO customer"+values("(#, 'e#', #)"), "INSERT INTO account"+values("(#, 7#, #)"),
		"INSERT INTO orders"+values("(2#, #, 'c#', #)"), "INSERT INTO line"+values("(#, 2#, #)"), "INSERT INTO note"+values("(#, #0, #)"),
		"INSERT INTO tag"+values("(3#, #, 't#')"), "INSERT INTO crumb"+values("(#, 1), (#, 1)"), "INSERT INTO visit"+values("('v#', NULL, 'é\t#')"),
		"INSERT INTO stock (sku, n)"+values("(#, #)"), "INSERT INTO ticket (n)"+values("(#)"), "INSERT INTO setting (n)"+values("(#)"))
}

// sound compares all rows with the oracle's, and checks their places.
func (r *rig) sound() {
	r.Helper()
	r.same(r.front, shopQueries...)
	r.expect(0, "check --rows")
}
