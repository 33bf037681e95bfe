package move_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

// migrate gives the rig a source, which fill is to make through the proxy's address, and cuts over.
func (r *rig) migrate(fill func()) (replicate *testdb.Process) {
	source, front := r.create(0), r.front
	r.source, r.front = &source, source
	fill()
	r.front = front
	r.configure()
	r.expect(0, "replicate --until-caught-up")
	replicate = r.start("replicate")
	r.serve()
	r.expect(0, "cutover")
	return replicate
}

func (r *rig) migrateShop() *testdb.Process {
	return r.migrate(func() {
		r.both(r.shopSchema("sku int PRIMARY KEY, n int")...)
		r.fillShop()
	})
}

// lastIDs draws an id for each of two tables, and leaves no row.
func (r *rig) lastIDs() (ids [2]int) {
	for i, table := range []string{"ticket", "setting"} {
		r.on(r.front, "INSERT INTO "+table+" (n) VALUES (-1)")
		ids[i] = r.number(r.front, "SELECT id FROM "+table+" WHERE n = -1")
		r.on(r.front, "DELETE FROM "+table+" WHERE n = -1")
	}
	return ids
}

func TestWayBackUnderWrites(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, shopTables, "a", "b")
		replicate := r.migrateShop()
		w := r.write()
		w.goOn()
		r.expect(0, "compare", "orders:")
		r.expect(0, "status", "back to the source", "integrate: running")
		r.expect(1, "refresh", "the shards are the master")
		replicate.Kill()
		w.goOn()
		replicate = r.start("replicate")
		w.goOn()
		w.stop()
		r.expect(0, "replicate --until-caught-up")
		r.same(*r.source, shopQueries...)
		r.fenced(*r.source)

		before := r.lastIDs()
		r.expect(0, "cutover --back")
		if after := r.lastIDs(); after[0] <= before[0] || after[1] <= before[1] {
			t.Errorf("the source drew %v after the shards' %v", after, before)
		}
		r.released("a", "b")
		w = r.write()
		w.goOn()
		w.stop()
		r.expect(0, "cutover")
		r.add("c", "d")
		w = r.write()
		r.expect(0, "reshard --from a --to c,d")
		w.goOn()
		r.expect(0, "cutover --back")
		w.goOn()
		w.stop()
		r.expect(0, "cutover")
		r.sound()

		r.expect(0, "replicate --remove")
		if replicate.Wait() != 0 {
			t.Error("replicate failed")
		}
		r.released("a", "b", "c", "d")
		r.fenced(*r.source)
		for _, line := range []string{"replicate", "refresh", "cutover --back"} {
			r.expect(1, line, "way back")
		}
	})
}

func TestWayBackAfterSchemaChangesAndLosses(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, shopTables, "a", "b")
		replicate := r.migrateShop()
		pass := r.pick("SET shardway.pass = on", "SET @_shardway_pass = 1")
		changes := []string{"ALTER TABLE customer ADD COLUMN more int DEFAULT 7", "CREATE TABLE extra (id int PRIMARY KEY)"}
		r.both(changes...)
		r.both("INSERT INTO extra VALUES (1), (2)", "UPDATE customer SET more = id WHERE id < 9", "TRUNCATE visit", "INSERT INTO visit VALUES ('x', 1, '')")
		if replicate.Wait() != 1 {
			t.Fatal("replicate went on")
		}
		r.expect(0, "status", "Make the same change on the source")
		r.expect(1, "cutover --back", "Make the same change on the source")
		r.on(*r.source, append([]string{pass}, changes...)...)
		r.expect(0, "replicate --until-caught-up")
		queries := append([]string{"SELECT * FROM extra"}, shopQueries...)
		r.same(*r.source, queries...)

		r.both("UPDATE account SET region = region + 1", "DELETE FROM account WHERE id < 9")
		r.must(os.RemoveAll(filepath.Join(r.dir, "spool")))
		r.expect(0, "compare")
		r.on(*r.source, pass, "DELETE FROM line WHERE id = 30")
		r.expect(1, "compare", "missing from the source: id = 30")

		index := "CREATE INDEX line_n ON line (n)"
		r.both(index, "DROP TRIGGER touch"+r.pick(" ON setting", ""))
		r.expect(1, "cutover --back", "line_n", "was created")
		r.on(*r.source, pass, index)
		r.expect(0, "cutover --back")
		r.both("INSERT INTO setting (n) VALUES (5)", "INSERT INTO extra VALUES (3)")
		r.same(*r.source, queries...)
		r.start("replicate")
		r.expect(0, "cutover")
		r.same(r.front, queries...)
		r.fenced(*r.source)
	})
}

func TestWayBackThenABlockedReplicate(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, shopTables, "a", "b")
		r.migrateShop()
		r.expect(0, "cutover --back")
		r.expect(0, "replicate --until-caught-up")
		r.await("replicate", func() bool { return strings.Contains(r.expect(0, "status"), "integrate: running") })
		blocker := acceptance.Connect(t, r.shards["b"])
		defer blocker.Close()
		blocker.Must("BEGIN")
		blocker.Must("SELECT id FROM account FOR UPDATE")
		r.both("UPDATE account SET region = region + 1")
		r.expect(1, "cutover --patience 20s", "has not caught up", "Nothing was switched")
	})
}
