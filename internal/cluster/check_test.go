package cluster_test

import (
	"errors"
	"testing"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

func TestCheckNamesWhatIsMisplaced(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.createShop()
		s.run("CREATE TABLE stock (part smallint, id int, sku int, PRIMARY KEY (part, id))", "CREATE TABLE country (id int, name text)",
			"CREATE TABLE office (id int PRIMARY KEY)", "CREATE TABLE visit (id int)")
		s.insert("stock", series(6, func(i int) []int { return []int{0, i, i} })...)
		s.insert("office", []int{1}, []int{2})
		r.on(0, "DELETE FROM line WHERE id < 5") // their entries stay
		r.on(0, "INSERT INTO country VALUES (1, ''), (2, NULL)")
		r.on(1, "INSERT INTO country VALUES (2, NULL), (1, '')")
		r.equal(p.faults(), "")

		r.on(0, "INSERT INTO customer VALUES (99, 0)")
		r.on(0, "INSERT INTO invoice VALUES (500, 2)")
		r.on(1, "INSERT INTO office VALUES (1)")
		r.on(0, "UPDATE stock SET part = (part + 2) % 256")
		r.on(1, "UPDATE country SET name = NULL")
		r.on(1, "ALTER TABLE visit ADD n int")
		r.mentions(errors.New(r.open(readOnly).faults()),
			`table "customer": row (id)=(99) on shard "a" belongs on shard "b"`,
			`row (id)=(500) on shard "a" has no directory entry`,
			`table "office": row (id)=(1) on shard "b" has a directory entry for key`,
			"but belongs in partition",
			`reference table "country" differs`,
			`table "visit" has column 2, "n"`)
	})
}

func TestSweepKeepsWhatIsInUse(t *testing.T) {
	both(t, 2, `
  customer: {strategy: round_robin}
  invoice: {strategy: key_affinity, parent: customer, key: customer_id}
  line: {strategy: key_affinity, parent: invoice, key: invoice_id}`, func(r *rig) {
		p := r.open()
		s := p.session()
		s.run("CREATE TABLE customer (id int PRIMARY KEY)", "CREATE TABLE invoice (id int PRIMARY KEY, customer_id int)", "CREATE TABLE line (invoice_id int)")
		s.insert("invoice", series(3000, func(i int) []int { return []int{i, i * 7 / 3} })...)
		s.insert("line", series(10, func(i int) []int { return []int{i} })...)
		for at := range 2 {
			r.on(at, "DELETE FROM invoice WHERE id <= 2900")
		}
		p.Deleted(s.table("invoice"), 2900)
		r.eventually("the stale entries are gone", func() bool { return r.total(r.own("directory")) <= 110 })
		r.equal(r.total(r.own("directory")), 110)
		s.run("TRUNCATE invoice")
		r.equal(p.faults(), "")

		// In portions, while somebody claims the stale entries of one shard again.
		o, invoice, settles := r.options(r.text()), s.table("invoice"), 0
		worker := directory.Worker{Catalog: s.Catalog(), Shards: s, Dialect: o.Dialect, Keys: o.Keys, Codec: o.Codec, Syntax: s.tx.Settings().Syntax}
		kept, err := worker.Sweep(invoice, invoice.Keys[0], 20, func() error {
			settles++
			r.on(1, "UPDATE "+r.own("directory")+" SET stamp = stamp + 1")
			return nil
		})
		r.ok(err)
		r.equal([]int{kept, settles}, []int{10, 6 * 3})
		r.equal(r.counts(r.own("directory")), []int{5, 55})

		// A child that only locked its parent's entry commits just after the scan.
		settles = 0
		kept, err = worker.Sweep(invoice, invoice.Keys[0], 100, func() error {
			if settles++; settles == 2 {
				s.insert("line", []int{2901}, []int{2903})
			}
			return nil
		})
		r.ok(err)
		r.equal(kept, 12)
		r.eventually("the others are gone", func() bool { // the proxy's own sweep may have stamped them meanwhile
			_, err := worker.Sweep(invoice, invoice.Keys[0], 100, func() error { return nil })
			r.ok(err)
			return r.total(r.own("directory")) <= 12
		})
		r.equal(r.total(r.own("directory")), 12)
	})
}

// With and Scan make a session a directory.Shards.
func (s *session) With(at int, f func(shard.Conn) error) error { return s.tx.With(at, txn.Write, f) }

func (s *session) Scan(at int, sql string, each func([][][]byte) error) error {
	rows := shard.Rows{Codec: s.options(s.text()).Codec}
	if err := s.tx.Aside(at, shard.Text(sql), &rows); err != nil {
		return err
	}
	return each(rows.Values)
}
