package cluster_test

import (
	"testing"
	"time"
)

// A process that has outlived a reshard cannot tell which verdicts and entries the new shards need.
func TestOutdatedClusterSweepsNothing(t *testing.T) {
	both(t, 2, `
  customer: {strategy: round_robin}
  invoice: {strategy: key_affinity, parent: customer, key: customer_id}`, func(r *rig) {
		p := r.open()
		s := p.session()
		s.run("CREATE TABLE customer (id int PRIMARY KEY)", "CREATE TABLE invoice (id int PRIMARY KEY, customer_id int)")
		s.insert("invoice", series(10, func(i int) []int { return []int{i, i} })...)
		m, err := p.ReadMove(r.Context())
		r.ok(err)
		m.Shards = []string{"a", "c"}
		r.ok(p.SaveMove(r.Context(), &m))

		r.on(0, "INSERT INTO "+r.own("verdict")+" (id) VALUES ('abc')")
		r.on(1, "DELETE FROM invoice")
		entries := r.total(r.own("directory"))
		r.mentions(p.Sweep(r.Context()), "a reshard has replaced the placement")
		r.equal(r.total(r.own("directory")), entries)
		time.Sleep(2500 * time.Millisecond) // two rounds of deleting verdicts
		r.equal(r.total(r.own("verdict")+" WHERE id = 'abc'"), 1)
	})
}
