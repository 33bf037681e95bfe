package move_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/testdb"
)

// count returns the sum of a query's value over some shards.
func (r *rig) count(sql string, shards ...string) (sum int) {
	for _, name := range shards {
		sum += r.number(r.shards[name], sql)
	}
	return sum
}

func (r *rig) number(database testdb.Database, sql string) (n int) {
	_, err := fmt.Sscan(r.on(database, sql)[0][0], &n)
	r.must(err)
	return n
}

// untouched makes sure that a database has no table.
func (r *rig) untouched(names ...string) {
	r.Helper()
	const all = "SELECT count(*) FROM information_schema.tables WHERE table_schema "
	if n := r.count(all+r.pick("IN ('public', 'shardway')", "= DATABASE()"), names...); n != 0 {
		r.Errorf("%s have %d tables", names, n)
	}
}

// released makes sure that nothing captures some shards.
func (r *rig) released(names ...string) {
	r.Helper()
	sql := r.pick("SELECT (SELECT count(*) FROM pg_replication_slots WHERE database = current_database()) + (SELECT count(*) FROM pg_publication)",
		"SELECT count(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '_shardway_beat'")
	if n := r.count(sql, names...); n != 0 {
		r.Errorf("%s are still captured", names)
	}
}

func TestSplitMergeAndReplaceUnderWrites(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, shopTables, "a", "b")
		r.startShop()
		r.add("c", "d", "e", "f", "g")
		parts := fmt.Sprint(r.on(r.front, "SELECT sku, part FROM stock WHERE sku < 1000 ORDER BY sku"))
		w := r.write()
		w.goOn()
		r.expect(0, "reshard --from b --to c,d --dry-run", "shard b gives up 6 partitions", "shard d gets 3 partitions", "Nothing was changed")
		r.untouched("c", "d")
		r.expect(0, "reshard --from b --to c,d", "equal", "done")
		w.goOn()
		r.expect(0, "check --rows")
		r.expect(0, "reshard --from d,a,c --to e,f", "shard e gets 6 partitions, and becomes the first shard")
		w.goOn()
		r.expect(0, "check --rows")
		r.expect(0, "reshard --from e,f --to g")
		w.goOn()
		w.stop()
		r.sound()
		r.expect(0, "reshard --from e,f --to g", "nothing to do")
		r.expect(0, "status", "shard a: 0 partitions", "shard g: 12 partitions")
		old := []string{"a", "b", "c", "d", "e", "f"}
		r.released(old...)
		for _, name := range old {
			r.fenced(r.shards[name])
		}
		if r.count("SELECT count(*) FROM customer WHERE id < 1000", "a", "b") != 60 {
			t.Error("the old shards have lost rows")
		}
		r.remove(old...)
		r.serve()
		r.both("INSERT INTO ticket (n) VALUES (1)", "INSERT INTO setting (n) VALUES (1)", "ALTER TABLE customer ADD COLUMN more int")
		r.sound()
		if now := fmt.Sprint(r.on(r.front, "SELECT sku, part FROM stock WHERE sku < 1000 ORDER BY sku")); now != parts {
			t.Errorf("the partition IDs were %s, and are %s", parts, now)
		}
	})
}

func TestReshardIsKilledAtEveryStep(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, shopTables, "a", "b")
		r.startShop()
		r.add("c", "d")
		w := r.write()
		const line = "reshard --from a --to c,d"
		killAt := func(words string) {
			t.Helper()
			if p := r.startUntil(words, strings.Fields(line)...); p.Wait() > 0 {
				t.Fatalf("it failed before %q", words)
			}
		}
		killAt("verifying")
		r.expect(0, "status", "reshard from a to c, d: copied")
		r.expect(1, "reshard --from b --to c,d", "has not ended")
		killAt("fencing")
		r.expect(0, "reshard --abort", "aborted")
		r.untouched("c", "d")
		r.released("a")
		for _, words := range []string{"creating the schema", "copying the rows", "creating indexes"} {
			killAt(words)
		}
		r.both("ALTER TABLE note ADD COLUMN more int DEFAULT 7", "ALTER TABLE note DROP COLUMN more", "CREATE INDEX line_n ON line (n)")
		for _, words := range []string{"preparing the fence", "holding", "draining", "switching", "releasing", "cleaning up"} {
			killAt(words)
		}
		r.expect(0, line)
		w.goOn()
		w.stop()
		r.sound()
		r.released("a")
		r.fenced(r.shards["a"])
		r.on(r.shards["d"], "DROP INDEX line_n"+r.pick("", " ON line"))
	})
}

func TestReshardRefuses(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, "partitions: {start: 0, count: 5}\ntables:\n  kind: {strategy: hash}\n", "a", "b")
		r.serve()
		r.both("CREATE TABLE kind (id int PRIMARY KEY, name varchar(20))", "INSERT INTO kind VALUES (1, 'x'), (2, 'y'), (3, 'z')")
		r.proxy = nil // it is not told of the new shards
		r.add("c", "d", "e")
		r.on(r.shards["e"], "CREATE TABLE mine (id int)")
		r.expect(2, "reshard --from a", "--from and --to")
		r.expect(1, "reshard --from a --to x", `does not list "x"`)
		r.expect(1, "reshard --from a --to a,c", "named twice")
		r.expect(1, "reshard --from a --to b", `"b" holds partitions`)
		r.expect(1, "reshard --from c --to d", `"c" holds no partition`)
		r.expect(1, "reshard --from b --to c,d,e", "cannot fill 3 shards")
		r.expect(1, "reshard --from a --to c,e", "it has table")
		r.expect(0, "reshard --abort", "no switch is under way")
		r.expect(1, "reshard --from a --to c --patience 1s", r.front.Host)
		r.expect(0, "reshard --abort", "aborted")
		r.untouched("c", "d")
		r.on(r.shards["e"], "SELECT * FROM mine")
		r.both("INSERT INTO kind VALUES (4, 'w')")
		r.same(r.front, "SELECT * FROM kind")
	})
}
