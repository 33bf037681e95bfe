package load_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/load"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/rewrite"
)

var (
	rounds = flag.Int("rounds", 1, "how many times each table gets each operation in TestOperations")
	seed   = flag.Uint64("seed", 1, "of TestOperations; 0 draws one")
)

// shapes is tables of (id, c1, code, ref, note), with the WHERE columns under each identity mode.
var shapes = []struct{ name, placement, keys, system, user string }{
	{"outside", "strategy: hash, key: c1", "PRIMARY KEY (c1), UNIQUE (id), UNIQUE (code)", "c1", "c1"},
	{"inside", "strategy: hash, key: c1", "PRIMARY KEY (c1, id), UNIQUE (id), UNIQUE (code)", "c1 code", "c1 id"},
	{"single", "strategy: round_robin", "PRIMARY KEY (id)", "", "id"},
	{"turned", "strategy: round_robin", "PRIMARY KEY (id), UNIQUE (code)", "code", "id"},
	{"hashed", "strategy: hash, key: id, partition_column: part", "part smallint, PRIMARY KEY (part, id), UNIQUE (id), UNIQUE (code)", "code", "id"},
	{"child", "strategy: key_affinity, parent: turned, key: ref", "PRIMARY KEY (id), UNIQUE (code)", "code", "id"},
	{"copied", "strategy: reference", "PRIMARY KEY (id), UNIQUE (code)", "code", "id"},
	{"unlisted", "", "PRIMARY KEY (id), UNIQUE (code)", "code", "id"},
}

// oracle applies lines one by one to the plain database.
type oracle struct {
	*acceptance.Client
	table          string
	columns, where []string
	write.Counts
	failed []int64
}

func (o *oracle) apply(op load.Op, line int64, values []string) {
	var set, where, constants []string
	for i, c := range o.columns {
		constant := "'" + values[i] + "'"
		if values[i] == "" {
			constant = "NULL"
		}
		if constants = append(constants, constant); slices.Contains(o.where, c) {
			where = append(where, c+" = "+constant)
		} else {
			set = append(set, c+" = "+constant)
		}
	}
	sql, count := "INSERT INTO "+o.table+" ("+strings.Join(o.columns, ", ")+") VALUES ("+strings.Join(constants, ", ")+")", &o.Inserted
	switch condition := " WHERE " + strings.Join(where, " AND "); {
	case op == load.Insert:
	case len(o.Must("SELECT 1 FROM "+o.table+condition).Rows) > 0:
		sql, count = "UPDATE "+o.table+" SET "+strings.Join(set, ", ")+condition, &o.Updated
	case op == load.Update:
		o.Unmatched++
		return
	}
	if o.Try(sql).Err == nil {
		*count++
	} else {
		o.failed = append(o.failed, line)
	}
}

// TestOperations loads random lines, whose keys repeat and collide, and expects what a plain
// database makes of them one by one.
func TestOperations(t *testing.T) {
	tables := ""
	for _, s := range shapes[:len(shapes)-1] {
		tables += fmt.Sprintf("  %s: {%s}\n", s.name, s.placement)
	}
	eachDialect(t, tables, func(r rig) {
		seed := *seed
		if seed == 0 {
			seed = rand.Uint64()
		}
		random, plain := rand.New(rand.NewPCG(seed, 0)), acceptance.Connect(r.t, r.Oracle)
		for _, s := range shapes {
			create := r.ddl("CREATE TABLE " + s.name + " (id IDENTITY, c1 int NOT NULL, code varchar(8), ref bigint, note text, " + s.keys + ")")
			r.Must(create)
			plain.Must(strings.Replace(create, "part smallint", "part smallint DEFAULT 0", 1))
		}
		for _, s := range shapes {
			for _, identity := range []rewrite.Identity{rewrite.SystemIdentity, rewrite.UserIdentity} {
				o := oracle{Client: plain, table: s.name, columns: strings.Fields("id c1 code ref note"), where: strings.Fields(s.user)}
				if identity == rewrite.SystemIdentity {
					o.columns, o.where = o.columns[1:], strings.Fields(s.system)
				}
				if len(o.where) == 0 {
					continue
				}
				r.Must("DELETE FROM " + s.name)
				plain.Must("DELETE FROM " + s.name)
				for _, op := range slices.Repeat([]load.Op{load.Insert, load.InsertUpdate, load.Update, load.UpdateInsert}, *rounds) {
					if r.compare(&o, random, load.Options{Table: s.name, Op: op, Identity: identity}); r.t.Failed() {
						r.t.Fatalf("table %s, --op %s, --identity %s, -seed %d", s.name, op, identity, seed)
					}
				}
			}
		}
	})
}

func (r rig) compare(o *oracle, random *rand.Rand, options load.Options) {
	input := strings.Join(o.columns, ",") + "\n"
	o.Counts, o.failed = write.Counts{}, nil
	count := 40
	if options.Op == load.Insert {
		count = 10
	}
	for line := range int64(count) {
		n := 1 + random.IntN(30)
		near := func() string { return strconv.Itoa(n + random.IntN(8)/7*random.IntN(5)) }
		values := []string{near(), near(), "c" + near(), near(), fmt.Sprint("note ", random.IntN(1000))}
		if random.IntN(12) == 0 {
			values[2+random.IntN(3)] = ""
		}
		if values[2] == "" && slices.Contains(o.where, "c1") && slices.Contains(o.where, "code") {
			values[2] = "none"
		}
		values = values[len(values)-len(o.columns):]
		input += strings.Join(values, ",") + "\n"
		o.apply(options.Op, line+2, values)
	}
	named := "SELECT id, " + strings.Join(o.where, ", ") + " FROM " + o.table
	before := strings.Split(rows(r.Client, named), ";")
	var set rejected
	options.Rejects = set.rejects()
	s := r.mustLoad(options, input)
	if s.Counts != o.Counts || !slices.Equal(set.lines(), o.failed) {
		r.t.Errorf("got %+v and rejects %v, want %+v and lines %v, of\n%s", s.Counts, set.rows, o.Counts, o.failed, input)
	}
	sql := "SELECT " + strings.Join(o.columns, ", ") + " FROM " + o.table
	r.expect(sql, rows(o.Client, sql))
	after := strings.Split(rows(r.Client, named), ";")
	for _, row := range before {
		if options.Identity == rewrite.SystemIdentity && row != "" && !slices.Contains(after, row) {
			r.t.Errorf("row %s has lost its id", row)
		}
	}
}

func TestIdentityRules(t *testing.T) {
	eachDialect(t, "  pet: {strategy: round_robin}\n  bare: {strategy: round_robin}\n", func(r rig) {
		r.Must(r.ddl("CREATE TABLE pet (id IDENTITY PRIMARY KEY, name varchar(20) UNIQUE, age int)"))
		r.Must(r.ddl("CREATE TABLE bare (id IDENTITY PRIMARY KEY, age int)"))
		r.mustFail(load.Options{Table: "pet"}, "id,name\n1,a\n", `"id"`, "--identity user")
		r.mustFail(load.Options{Table: "pet", Identity: rewrite.UserIdentity}, "name\na\n", `"id"`, "--identity system")
		r.mustFail(load.Options{Table: "pet", Identity: rewrite.UserIdentity}, "id,name\n,a\n", "line 2, column id")
		r.mustFail(load.Options{Table: "pet", Op: load.Update}, "age\n1\n", "lacks name")
		for _, op := range []load.Op{load.Update, load.InsertUpdate, load.UpdateInsert} {
			r.mustFail(load.Options{Table: "bare", Op: op}, "age\n1\n", "unique index", "--identity user")
		}

		r.mustLoad(load.Options{Table: "pet"}, numbered("name", "pet #", 1, 90))
		r.expect("SELECT count(*) FROM pet WHERE name = concat('pet ', id)", "90")
		if got := fmt.Sprint(r.OnShards("SELECT count(*) FROM pet")); got != "[[[30]] [[30]] [[30]]]" {
			r.t.Errorf("the shards hold %s rows", got)
		}

		// Another proxy, with ids in hand, must also go past those that are supplied.
		other := acceptance.Connect(r.t, r.StartProxy().Database)
		for range 5 {
			other.Must("INSERT INTO pet (age) VALUES (1)")
		}
		r.mustLoad(load.Options{Table: "pet", Identity: rewrite.UserIdentity}, "id,name\n5000,high\n0,zero\n")
		r.mustLoad(load.Options{Table: "pet", Identity: rewrite.UserIdentity}, "id,name\n4000,lower\n")
		other.Must("INSERT INTO pet (name) VALUES ('later')")
		r.mustLoad(load.Options{Table: "pet"}, "name\nlast\n")
		r.expect("SELECT name FROM pet WHERE id >= 5000 OR id = 0", "high;last;later;zero")
	})
}

func TestOrderOfLines(t *testing.T) {
	eachDialect(t, "  seat: {strategy: hash, key: n}\n  tag: {strategy: hash, key: name}\n", func(r rig) {
		r.Must("CREATE TABLE seat (n int PRIMARY KEY, holder varchar(9) UNIQUE)")
		r.mustLoad(load.Options{Table: "seat"}, "n,holder\n1,a\n2,b\n3,c\n")
		r.mustLoad(load.Options{Table: "seat", Op: load.InsertUpdate}, "n,holder\n1,spare\n2,a\n1,b\n4,d\n4,e\n5,d\n")
		r.expect("SELECT * FROM seat", "1|b;2|a;3|c;4|e;5|d")
		r.mustFail(load.Options{Table: "seat", Op: load.Update}, "n,holder\n3,x\n1,a\n2,b\n", "line 3", "uplicate")
		r.expect("SELECT * FROM seat", "1|b;2|a;3|c;4|e;5|d")

		// Two spellings of a key are one row.
		r.Must("CREATE TABLE tag (name " + r.pick("char(9)", "varchar(9)") + " PRIMARY KEY, n int)")
		s := r.mustLoad(load.Options{Table: "tag", Op: load.InsertUpdate}, "name,n\noak,1\n"+r.pick("oak ", "OAK")+",2\n")
		if r.expect("SELECT trim(name), n FROM tag", "oak|2"); s.Inserted != 1 || s.Updated != 1 {
			r.t.Errorf("counted %+v", s.Counts)
		}
	})
}

func TestTablesWithoutAKey(t *testing.T) {
	const tables = "  twins: {strategy: hash, duplicate_rows: true}\n  plain: {strategy: hash}\n  named: {strategy: hash, key: b, replication_key: a}\n"
	eachDialect(t, tables, func(r rig) {
		for _, name := range []string{"twins", "plain", "named"} {
			r.Must("CREATE TABLE " + name + " (a int, b int, body json)")
			r.mustLoad(load.Options{Table: name}, "a,b,body\n1,,1\n1,,1\n2,,1\n")
			r.mustLoad(load.Options{Table: name, Op: load.InsertUpdate}, "a,b,body\n2,,2\n3,3,3\n")
		}
		r.mustFail(load.Options{Table: "plain", Op: load.Update}, "a,b,body\n1,,9\n", "line 2", "duplicate_rows")
		r.mustFail(load.Options{Table: "named", Op: load.Update}, "a,body\n1,9\n", "line 2", "replication_key")
		r.mustLoad(load.Options{Table: "twins", Op: load.Update}, "a,b,body\n1,,9\n")
		r.mustLoad(load.Options{Table: "named", Op: load.Update}, "a,b\n2,7\n3,8\n")
		r.expect("SELECT * FROM twins", "1|NULL|1;1|NULL|9;2|NULL|2;3|3|3")
		r.expect("SELECT * FROM plain", "1|NULL|1;1|NULL|1;2|NULL|2;3|3|3")
		r.expect("SELECT * FROM named", "1|NULL|1;1|NULL|1;2|7|2;3|8|3")
	})
}

func TestRowsThatTheDatabaseRejects(t *testing.T) {
	eachDialect(t, "  owner: {strategy: round_robin}\n  pet: {strategy: hash, key: name}\n", func(r rig) {
		r.Must("CREATE TABLE owner (id int PRIMARY KEY)")
		r.Must("CREATE TABLE pet (name varchar(9) PRIMARY KEY, age int NOT NULL CHECK (age >= 0), owner_id int, facts json, " +
			"FOREIGN KEY (owner_id) REFERENCES owner (id))")
		r.Must("INSERT INTO owner VALUES (1)")
		const header = "Name; Age; owner id; facts"
		bad := []string{"old; -1; 1; 1", "lost; 1; 2; 1", "odd; 1; 1; {", "word; one; 1; 1", "p3; 1; 1; 1", "\"two\nlines\"; 1", "over; 1; 1; 1; 1"}
		good := numbered(header, "p#; #; 1; #", 1, 50)
		for i, line := range bad {
			r.mustFail(load.Options{Table: "pet"}, good+line+"\nlast; 1; 1; x\n", "line 52", []string{"", "", "facts", "column age", "uplicate", "", ""}[i])
		}
		r.expect("SELECT count(*) FROM pet", "0")

		var set rejected
		s := r.mustLoad(load.Options{Table: "pet", Rejects: set.rejects()}, good+strings.Join(bad, "\nx; 1; 1; 1\n"))
		want := header + "\n" + bad[0] + "\n" + strings.Join(bad[1:], "\nx; 1; 1; 1\n") + "\n"
		if got := set.file.String(); got != want || s.Inserted != 51 || s.Rejected != 12 {
			r.t.Errorf("counted %+v, and set aside\n%s\nwant\n%s", s, got, want)
		}

		r.mustFail(load.Options{Table: "pet", Op: load.Update}, "name,owner_id\np1,\np2,2\n", "line 3", "foreign key")
		r.mustFail(load.Options{Table: "pet", Op: load.Update}, "name,facts\np1,1\np2,{\n", "line 3", "facts")
		r.mustFail(load.Options{Table: "pet", Op: load.InsertUpdate}, "name,facts\np1,1\nnew,1\n", "line 3", "age")
		r.mustFail(load.Options{Table: "pet"}, "name\nnew\n", "lacks age")
		r.expect("SELECT count(*) FROM pet WHERE owner_id = 1", "51")
	})
}

func TestLoadsBesideEachOtherAndAProxy(t *testing.T) {
	eachDialect(t, "  stock: {strategy: hash, key: depot}\n", func(r rig) {
		r.Must("CREATE TABLE stock (n int PRIMARY KEY, depot int, amount int)")
		r.mustLoad(load.Options{Table: "stock"}, numbered("n,depot,amount", "#,#,0", 1, 200))
		var group sync.WaitGroup
		for _, from := range []int{1, 101} {
			group.Go(func() {
				s, err := r.load(load.Options{Table: "stock", Op: load.Update}, numbered("n,amount", "#,#", from, from+99))
				if err != nil || s.Updated != 100 {
					r.t.Errorf("counted %+v: %v", s.Counts, err)
				}
			})
		}
		for n := 200; n > 0; n -= 5 { // the rows move under the loads
			r.Must(fmt.Sprintf("UPDATE stock SET depot = depot + 1000 WHERE n = %d", n))
		}
		group.Wait()
		r.expect("SELECT count(*), sum(depot) FROM stock WHERE amount = n", "200|60100")
	})
}

func TestTriggersFire(t *testing.T) {
	eachDialect(t, "  stock: {strategy: hash}\n", func(r rig) {
		r.Must("CREATE TABLE stock (n int PRIMARY KEY, amount int, changes int DEFAULT 0)")
		if r.Dialect == "postgres" {
			r.Must(`CREATE FUNCTION counted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				IF NEW.amount = OLD.amount THEN RETURN NULL; END IF;
				NEW.changes := OLD.changes + 1;
				RETURN NEW;
			END $$`)
		}
		r.Must("CREATE TRIGGER counted BEFORE UPDATE ON stock FOR EACH ROW " +
			r.pick("EXECUTE FUNCTION counted()", "SET NEW.changes = OLD.changes + (NEW.amount <> OLD.amount)"))
		r.mustLoad(load.Options{Table: "stock"}, "n,amount\n1,1\n2,2\n")
		r.mustLoad(load.Options{Table: "stock", Op: load.InsertUpdate}, "n,amount\n1,1\n2,5\n3,3\n")
		r.expect("SELECT * FROM stock", "1|1|0;2|5|1;3|3|0")
	})
}

func TestZeroIDBesideATrigger(t *testing.T) {
	eachDialect(t, "  t: {strategy: round_robin}\n", func(r rig) {
		r.Must("CREATE TABLE t (id " + r.pick("serial", "int AUTO_INCREMENT") + " PRIMARY KEY, v int)")
		r.Must("CREATE TRIGGER g BEFORE " + r.pick("UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()", "INSERT ON t FOR EACH ROW SET NEW.v = 2"))
		var set rejected
		r.mustLoad(load.Options{Table: "t", Identity: rewrite.UserIdentity, Rejects: set.rejects()}, "id,v\n4,1\n0,1\n")
		if sum, rows := r.Must("SELECT sum(id) FROM t").First(), len(r.Must("SELECT id FROM t").Rows); sum != "4" || rows+len(set.rows) != 2 {
			r.t.Errorf("%d rows, whose ids add up to %s, and the rejects %v", rows, sum, set.rows)
		}
	})
}

func TestDryRun(t *testing.T) {
	eachDialect(t, "  stock: {strategy: hash, key: depot}\n", func(r rig) {
		r.Must("CREATE TABLE stock (n int PRIMARY KEY, depot int)")
		input := numbered("n,depot", "#,#", 1, 100)
		spread := func(op load.Op, input string) string {
			return fmt.Sprint(r.mustLoad(load.Options{Table: "stock", Op: op, DryRun: true}, input).Spread.Rows)
		}
		inserts, upserts := spread(load.Insert, input), spread(load.InsertUpdate, input)
		r.mustFail(load.Options{Table: "stock", DryRun: true}, input+"x,1\n", "line 102, column n")
		r.expect("SELECT count(*) FROM stock", "0")
		r.mustLoad(load.Options{Table: "stock"}, input)
		want := strings.NewReplacer("[[[", "[", "]]]", "]", "]] [[", " ").Replace(fmt.Sprint(r.OnShards("SELECT count(*) FROM stock")))
		if updates := spread(load.Update, numbered("n", "#", 1, 110)); inserts != want || upserts != want || updates != want {
			r.t.Errorf("the rows went to %s, but dry runs said %s, %s and %s", want, inserts, upserts, updates)
		}
	})
}

func TestManyUniqueValuesChange(t *testing.T) {
	eachDialect(t, "  member: {strategy: hash, key: club}\n", func(r rig) {
		r.Must("CREATE TABLE member (n int PRIMARY KEY, club int, email varchar(20) UNIQUE, badge int, UNIQUE (club, badge))")
		const header = "n,club,email,badge"
		r.mustLoad(load.Options{Table: "member"}, numbered(header, "#,#,old#,1", 1, 300))
		update := load.Options{Table: "member", Op: load.InsertUpdate}
		renames := numbered(header, "#,#,new#,2", 1, 300)
		r.mustFail(update, strings.Replace(renames, "\n", "\n0,0,old9,0\n", 1), "line 2", "uplicate")
		r.mustFail(update, strings.Replace(renames, "new5,", "old9,", 1), "line 6", "uplicate")
		r.mustFail(update, strings.Replace(renames, "new9,", "new5,", 1), "line 10", "uplicate")
		r.mustLoad(update, strings.Replace(renames, "new9,", "old5,", 1)+"0,0,old7,0\n")
		r.expect("SELECT n, email FROM member WHERE email <> concat('new', n)", "0|old7;9|old5")
		r.expect("SELECT n, badge FROM member WHERE email IN ('new1', 'new300', 'old1', 'old5')", "1|2;300|2;9|2")
	})
}

func TestAnInterruptionBetweenStatementsEndsTheLoad(t *testing.T) {
	eachDialect(t, "", func(r rig) {
		r.Must("CREATE TABLE stock (n int PRIMARY KEY)")
		ctx, interrupt := context.WithCancel(r.t.Context())
		defer interrupt()
		reported := 0
		rejects := load.NewRejects(io.Discard, func(*load.BadRow) { reported++; interrupt() })
		o := load.Options{Table: "stock", Op: load.Insert, Rejects: rejects, Input: strings.NewReader(numbered("n", "1", 1, 100))}
		if _, err := load.Run(ctx, r.target, o); err == nil || reported != 31 {
			r.t.Errorf("got %v after %d rejects, want an error after the 31 of the first burst", err, reported)
		}
		r.expect("SELECT count(*) FROM stock", "0")
	})
}
