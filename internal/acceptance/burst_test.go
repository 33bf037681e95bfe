package acceptance

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
)

var burstRounds = flag.Int("bursts", 4, "how many rounds of changes each table gets in the random tests of bursts and loads")

const burstTables = `tables:
  hashed: {strategy: hash, key: id}
  owner: {strategy: hash, key: ref}
  child: {strategy: key_affinity, parent: owner, key: ref}
  loose: {strategy: parent_child, parent: hashed, key: ref}
  parted: {strategy: hash, key: ref, partition_column: part}
  single: {strategy: round_robin}
  unit: {strategy: reference}
  keyless: {strategy: hash, key: ref, duplicate_rows: true}
  odd: {strategy: hash, key: n}
`

// replicaRig applies bursts as a replica does.
type replicaRig struct {
	*Rig
	*Client
	job     *proxy.Job
	staging *write.Staging
}

func startReplica(t *testing.T, dialect string) replicaRig {
	r := Prepare(t, dialect, burstTables)
	r.Proxy = r.StartProxy()
	settings := dialects[dialect]().Write.Staging.Replica
	job, err := r.Proxy.Server.NewJob(t.Context(), settings.Setup, settings.Names)
	if err != nil {
		t.Fatal(err)
	}
	staging := write.NewStaging()
	t.Cleanup(staging.Close)
	t.Cleanup(job.Close)
	return replicaRig{r, Connect(t, r.Proxy.Database), job, staging}
}

func (r replicaRig) burst(name string, o write.Burst, changes ...write.RowChange) (counts write.Counts, err error) {
	t := r.job.Catalog().Find(schema.Name{Name: name}, r.Proxy.Server.Defaults().SearchPath)
	o.Table, o.Key, o.Replica = t, t.ReplicationKey(), true
	o.Columns = slices.DeleteFunc(slices.Clone(t.Columns), t.IsPartitionColumn)
	err = r.job.Write([]*schema.Table{t}, func(w *write.Writer) (err error) {
		counts, err = w.Burst(r.staging, o, changes)
		return err
	})
	return counts, err
}

// source is a table of (id, ref, code, note) that is changed at random. Unless it is keyless, id and code are unique.
type source struct {
	*rand.Rand
	keyless bool
	rows    [][]string
}

func (s *source) pick(n int, nullable bool) string {
	if nullable && s.IntN(5) == 0 {
		return Null
	}
	return strconv.Itoa(s.IntN(n))
}

func (s *source) change() write.RowChange {
	for {
		row := []string{s.pick(60, false), s.pick(60, true), s.pick(80, true), "note " + s.pick(1000, false)}
		if s.keyless {
			row = []string{s.pick(2, false), s.pick(3, true), []string{"a", "A", "a ", Null}[s.IntN(4)], s.pick(2, true)}
		}
		at, op := s.IntN(len(s.rows)+1), s.IntN(10)
		if at == len(s.rows) || op < 3 {
			if s.admits(row, -1) {
				s.rows = append(s.rows, row)
				return write.RowChange{Op: write.InsertRow, New: asValues(row...)}
			}
			continue
		}
		old := s.rows[at]
		if op < 5 {
			s.rows = slices.Delete(s.rows, at, at+1)
			return write.RowChange{Op: write.DeleteRow, Old: asValues(old...)}
		}
		for i := range 3 {
			if s.IntN(5) > 0 {
				row[i] = old[i]
			}
		}
		if s.admits(row, at) {
			s.rows[at] = row
			return write.RowChange{Op: write.UpdateRow, Old: asValues(old...), New: asValues(row...)}
		}
	}
}

func (s *source) admits(row []string, replaces int) bool {
	for at, other := range s.rows {
		if !s.keyless && at != replaces && (other[0] == row[0] || other[2] == row[2] && row[2] != Null) {
			return false
		}
	}
	return true
}

func sortedRows(rows [][]string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprintf("%q", row)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestBurstsFollowASource(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, seed := startReplica(t, dialect), *firstSeed
		const columns = "id int NOT NULL, ref int, code varchar(8), note text"
		names := []string{"hashed", "owner", "child", "loose", "parted", "single", "unit", "unlisted", "keyless"}
		for _, name := range names {
			keys := map[string]string{"parted": ", part smallint, PRIMARY KEY (part, id), UNIQUE (code)", "keyless": " ", "single": ", PRIMARY KEY (id)"}[name]
			if keys == "" {
				keys = ", PRIMARY KEY (id), UNIQUE (code)"
			}
			r.Must("CREATE TABLE " + name + " (" + columns + keys + ")")
		}
		sources := map[string]*source{}
		for round := range *burstRounds {
			for i, name := range names {
				if round == 0 {
					sources[name] = &source{Rand: rand.New(rand.NewPCG(seed, uint64(i))), keyless: name == "keyless"}
				}
				s, changes := sources[name], make([]write.RowChange, 40)
				for i := range changes {
					changes[i] = s.change()
				}
				expect := func(err error) {
					got, want := sortedRows(r.Must("SELECT id, ref, code, note FROM "+name).Rows), sortedRows(s.rows)
					if err != nil || got != want {
						t.Fatalf("seed %d, round %d, table %s: %v\n got: %s\nwant: %s", seed, round, name, err, got, want)
					}
				}
				counts, err := r.burst(name, write.Burst{Duplicates: true}, changes...)
				if expect(err); counts.Inserted+counts.Updated+counts.Deleted != int64(len(changes)) {
					t.Errorf("seed %d, table %s: %d changes were counted as %+v", seed, name, len(changes), counts)
				}
				if round%2 == 1 && !s.keyless { // the shards are ahead of these
					_, err := r.burst(name, write.Burst{Resilient: true}, changes[15:]...)
					expect(err)
				}
			}
		}
		r.Check()
	})
}

func TestBurstsNameTheRowThatDoesNotFit(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startReplica(t, dialect)
		r.Must("CREATE TABLE hashed (id int PRIMARY KEY, note text)")
		r.Must("CREATE TABLE odd (n int, note text)")
		r.Must("INSERT INTO hashed VALUES (1, 'a'), (2, 'b')")
		r.Must("INSERT INTO odd VALUES (1, 'a'), (1, 'a'), (2, 'b')")
		fine := write.RowChange{Op: write.UpdateRow, Line: 1, Old: asValues("2", "b"), New: asValues("2", "c")}
		for _, c := range []struct {
			table  string
			change write.RowChange
			want   string
		}{
			{"hashed", write.RowChange{Op: write.InsertRow, New: asValues("1", "x")}, "(id)=(1)"},
			{"hashed", write.RowChange{Op: write.UpdateRow, New: asValues("7", "x")}, `(id)=(7) of table "hashed": the row to update is missing`},
			{"hashed", write.RowChange{Op: write.UpdateRow, Old: asValues("7", "x"), New: asValues("8", "x")}, "the row to update is missing"},
			{"hashed", write.RowChange{Op: write.DeleteRow, Old: asValues("7", "x")}, "the row to delete is missing"},
			{"odd", write.RowChange{Op: write.DeleteRow, Old: asValues("1", "a")}, "duplicate_rows"},
		} {
			c.change.Line = 2
			_, err := r.burst(c.table, write.Burst{}, fine, c.change)
			if blamed, ok := errors.AsType[*write.RowError](err); !ok || blamed.Line != 2 || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error of line 2 with %q", err, c.want)
			}
			if got := r.Must("SELECT count(*) FROM " + c.table + " WHERE note = 'c'").First(); got != "0" {
				t.Errorf("a failed burst left %s rows changed", got)
			}
		}
	})
}

func TestBurstsMatchValuesOfAnyType(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startReplica(t, dialect)
		columns := "j json, p point, f real, b bytea, a int[], d numeric, e positive, c char(3), v varchar(3), bits bit(3)"
		row := []string{"1", `{"a": 1}`, "(1,2)", "1.1", `\x00ff`, "{1,NULL}", "1.0", "5", "x  ", Null, "101"}
		if dialect == "mysql" {
			columns = "j json, p point, f float, b blob, s set('x', 'y'), d date, e enum('u', 'v'), l varchar(3) CHARACTER SET latin1, v varchar(3), bits bit(8)"
			row = []string{"1", `{"a": 1}`, "\x00\x00\x00\x00\x01\x01" + strings.Repeat("\x00", 19), "1.1", "\x00\xff\t", "x,y", "0000-00-00", "", "é", Null, "1"}
		} else {
			r.Must("CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)")
		}
		r.Must("CREATE TABLE odd (n int, " + columns + ")")
		other := slices.Clone(row)
		other[1] = `{"a": 2}`
		insert := func(row []string) write.RowChange { return write.RowChange{Op: write.InsertRow, New: asValues(row...)} }
		remove := write.RowChange{Op: write.DeleteRow, Old: asValues(row...)}
		for i, changes := range [][]write.RowChange{{insert(other), insert(row), insert(row), insert(row)}, {remove}, {remove, remove}} {
			if _, err := r.burst("odd", write.Burst{Duplicates: true}, changes...); err != nil {
				t.Fatalf("burst %d: %v", i, err)
			}
			if got, want := r.Must("SELECT count(*) FROM odd").First(), []string{"4", "3", "1"}[i]; got != want {
				t.Fatalf("after burst %d there are %s rows, want %s", i, got, want)
			}
		}
		if got := r.Must("SELECT j FROM odd").First(); got != other[1] {
			t.Errorf("the row that is left has %s", got)
		}
	})
}

func TestStagingFollowsItsTable(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startReplica(t, dialect)
		r.Must("CREATE TABLE unit (id int PRIMARY KEY, note varchar(2))")
		upsert := func(row ...string) {
			if _, err := r.burst("unit", write.Burst{}, write.RowChange{Op: write.UpsertRow, New: asValues(row...)}); err != nil {
				t.Fatal(err)
			}
		}
		upsert("1", "ab")
		r.Must("ALTER TABLE unit ADD COLUMN more int")
		upsert("1", "cd", "5")
		if got := r.OnShards("SELECT * FROM unit"); fmt.Sprint(got) != "[[[1 cd 5]] [[1 cd 5]] [[1 cd 5]]]" {
			t.Errorf("the copies hold %v", got)
		}
		if got := stagingTables(r.Rig); got != len(r.Shards) {
			t.Errorf("there are %d staging tables, want one on each shard", got)
		}
		for at := 0; at < len(r.Shards) && dialect == "mysql"; at++ {
			pool := r.Proxy.Server.Cluster().Pools[at]
			_ = cluster.Borrow(t.Context(), pool, func(c shard.Conn) error {
				if rows, err := shard.Query(c, dialects[dialect]().Codec, "SELECT @@sql_log_bin AND @@binlog_format = @@GLOBAL.binlog_format"); err != nil || string(rows[0][0]) != "1" {
					t.Errorf("a connection has kept the settings of staging: %v", err)
				}
				return nil
			})
		}
		listing := map[string]string{"mysql": "SHOW TABLES", "postgres": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"}[dialect]
		if got := r.Must(listing).Rows; len(got) != 1 {
			t.Errorf("a client sees the tables %v", got)
		}
		if r.staging.Close(); stagingTables(r.Rig) != 0 {
			t.Error("staging tables are left")
		}
	})
}

func stagingTables(r *Rig) (count int) {
	for _, rows := range r.OnShards(dialects[r.Dialect]().Write.Staging.List) {
		for _, row := range rows {
			if strings.Contains(row[0], "__b") {
				count++
			}
		}
	}
	return count
}
