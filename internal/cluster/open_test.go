package cluster_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/testdb"
)

// startError returns why a start fails once parts of the file are replaced.
func (r *rig) startError(oldNew ...string) error {
	r.Helper()
	p, err := r.tryOpen(r.options(strings.NewReplacer(oldNew...).Replace(r.text())))
	if err == nil {
		p.stop()
	}
	return err
}

func readOnly(o *cluster.Options) { o.ReadOnly = true }

func TestShardsAreRecognised(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		r.equal(r.open(readOnly).session().placed("customer"), "absent")
		r.equal(r.counts(r.own("shard")), []int{-1, -1})

		var starts sync.WaitGroup
		for range 3 {
			o := r.options(r.text())
			starts.Go(func() {
				if _, err := r.tryOpen(o); err != nil {
					r.Error(err)
				}
			})
		}
		starts.Wait()
		proxies, err := r.open(readOnly).Proxies(r.Context())
		r.ok(err)
		r.equal(len(proxies), 3)

		a, b := r.shards[0].URL(), r.shards[1].URL()
		other := newRig(r.T, r.shards[0].Dialect, 2, shop)
		empty := other.shards[1].URL()
		r.mentions(r.startError(a, b, b, a), `URL of shard "a" leads to the database of shard "b"`, "shardway.yaml:13")
		r.mentions(r.startError(b, empty), `shard "b" is not the database that held its partitions`)
		r.mentions(r.startError(a, empty), `first shard, "a", is missing`)
		r.mentions(r.startError("  b: "+b+"\n", ""), `shard "b" holds partitions`)
		r.mentions(r.startError("tables:", "partitions: {start: 0, count: 16}\ntables:"), "count: 256")

		p, err := r.tryOpen(r.options(strings.Replace(r.text(), "  a: "+a+"\n  b: "+b, "  new: "+empty+"\n  b: "+b+"\n  a: "+a, 1)))
		r.ok(err)
		catalog := p.session().Catalog()
		r.equal([]any{catalog.Shards, catalog.Owners[:4]}, []any{[]string{"a", "b"}, []int{0, 1, 0, 1}})
		r.equal(other.counts(r.own("shard")), []int{-1, -1})

		other.open().stop()
		r.mentions(r.startError(b, empty), "another cluster")
		r.on(1, "UPDATE "+r.own("shard")+" SET format = 2")
		r.mentions(r.startError(), "newer shardway")
	})
}

func TestFileMustAgreeWithPlacement(t *testing.T) {
	const visit, office = "visit: {strategy: hash}", "\n  office: {strategy: parent_child, parent: customer}"
	both(t, 2, shop, func(r *rig) {
		p := r.open()
		s := p.session()
		s.run("CREATE TABLE visit (id int PRIMARY KEY, code int)", "CREATE TABLE plain (id int PRIMARY KEY)")
		reload := func(oldNew ...string) error {
			return p.Reload(r.Context(), r.load(strings.NewReplacer(oldNew...).Replace(r.text())))
		}
		r.ok(reload(visit, "visit: {strategy: hash, key: "+r.pick("code", "CODE")+"}", office, ""))
		r.equal([]string{s.placed("visit"), s.placed("office")}, []string{"code [id]", "unlisted"})
		r.ok(reload())
		s.insert("visit", series(6, func(i int) []int { return []int{i, i} })...)
		r.on(0, "INSERT INTO plain VALUES (1)")

		for _, try := range []func(...string) error{reload, r.startError} {
			r.mentions(try(visit, "visit: {strategy: hash, key: code}"), "shardway.yaml:7", `rows were placed by "id"`)
			r.mentions(try(visit, "visit: {strategy: hash, replication_key: code}"), `rows were placed by "id"`)
			r.mentions(try(visit, "visit: {strategy: round_robin}"), "shardway.yaml:7", `was placed with "hash"`)
			r.mentions(try("\n  "+visit, ""), "no longer lists it")
			r.mentions(try(visit, visit+"\n  plain: {strategy: reference}"), "shardway.yaml:8", "already has rows")
		}
		r.on(0, "DELETE FROM plain")
		r.mentions(r.startError(visit, visit+"\n  plain: {strategy: hash, key: typo}"), "shardway.yaml:8", `no column "typo"`)
		r.mentions(reload(r.shards[1].URL(), r.shards[1].URL()+"x"), "restart")
		r.ok(reload(visit, "visit: {strategy: hash, key: id}\n  plain: {strategy: hash}"))
		r.equal([]string{s.placed("visit"), s.placed("plain")}, []string{"id", "id"})
	})
}

func TestStartFollowsChangesMadeOnTheShards(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		r.on(0, "CREATE TABLE visit (id int PRIMARY KEY, code int)")
		r.mentions(r.startError(), `"visit" is missing on shard "b"`)
		r.on(1, "CREATE TABLE visit (id int PRIMARY KEY, code int)")
		p := r.open()
		p.session().insert("visit", series(6, func(i int) []int { return []int{i, i} })...)
		p.stop()
		for at := range 2 {
			r.on(at, "CREATE UNIQUE INDEX one ON visit (code)")
			r.on(at, "CREATE TABLE country (id int PRIMARY KEY, visit_id int, FOREIGN KEY (visit_id) REFERENCES visit (id))")
		}
		p = r.open()
		s := p.session()
		r.equal(s.placed("visit"), "id [code]")
		r.equal(r.total(r.own("directory")), 6)
		r.equal([]int{len(s.table("country").ForeignKeys), len(s.table("country").KeptKeys)}, []int{0, 1})
		for at := range 2 {
			r.on(at, "INSERT INTO country VALUES (1, 1), (2, 2), (3, 99)")
		}
		r.equal(strings.HasPrefix(p.faults(), `table "country" has a row with (visit_id) = ["99"], which has no parent`), true)
		s.run("CREATE TABLE plain (id int)", "ALTER TABLE country DROP CONSTRAINT "+r.pick("country_visit_id_fkey", "country_ibfk_1"))
		r.equal(p.faults(), "")
	})
}

func TestStartWithoutAShard(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		r := newRig(t, dialect, 2, shop)
		var b line
		b.cut.Store(true)
		o := r.options(r.text())
		b.carries("b")(&o)
		_, err := r.tryOpen(o)
		r.mentions(err, "shardway.yaml:14", `shard "b" is unavailable`)

		r.open().session().run("CREATE TABLE visit (id int)")
		s := r.open(b.carries("b")).session()
		r.equal(s.placed("visit"), "id")
		r.mentions(s.try("DROP TABLE visit"), `shard "b" is unavailable`)
		r.ok(s.hold("visit"))
		s.Release()
		b.cut.Store(false)
		s.run("DROP TABLE visit")
	}
}
