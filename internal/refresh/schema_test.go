package refresh_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/testdb"
)

func leftNames(left []*blueprint.Object) (names []string) {
	for _, o := range left {
		names = append(names, string(o.Kind)+" "+o.Name)
	}
	slices.Sort(names)
	return names
}

// sameCatalog compares the shards' catalogs with the source's, but for the lines that match except.
func (r *rig) sameCatalog(except string) {
	r.t.Helper()
	sql := readFile(r.t, r.kind, "catalog.sql")
	read := func(rows [][]string) []string {
		return slices.DeleteFunc(lines(rows), regexp.MustCompile(except).MatchString)
	}
	want := read(r.source.Must(sql).Rows)
	for at, rows := range r.OnShards(sql) {
		got := read(rows)
		if at > 0 { // only the first shard's counters move
			isCounter := func(line string) bool { return strings.HasPrefix(line, `["sequence`) }
			got, want = slices.DeleteFunc(got, isCounter), slices.DeleteFunc(want, isCounter)
		}
		expectLines(r.t, "the catalog of shard "+r.Shards[at].Name, got, want)
	}
}

func TestAwkwardSchema(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		source := testdb.Create(t, kind, 0)
		if _, err := source.Open(t).ExecContext(t.Context(), strings.ReplaceAll(testdb.Version(t, kind).Respell(readFile(t, kind, "awkward.sql")), "{{db}}", source.Name)); err != nil {
			t.Fatal(err)
		}
		r := startFrom(t, source, readFile(t, kind, "awkward.yaml"))
		wantLeft := map[string][]string{
			"postgres": {"operator public.###(NONE,integer)", "trigger record_always on public.setting", "trigger record_sample on public.sample", "unique index public.one_kind"},
			"mysql":    {"event nightly", "trigger record"},
		}[kind]
		for range 2 { // the second run finds all done
			left := r.refresh().Left
			if !slices.Equal(leftNames(left), wantLeft) {
				t.Errorf("not carried: %q\nwant %q", left, wantLeft)
			}
		}
		_, first := reader(t, r.Shards[0])
		stored, err := blueprint.ReadRecord(first[0], r.SQL.Store, r.SQL.Codec)
		if err != nil || !slices.Equal(leftNames(stored.Left), wantLeft) {
			t.Errorf("stored as not carried: %v, %v", stored, err)
		}
		// The foreign key of customer to itself is kept by shardway, and the index of hit is added.
		r.sameCatalog(`one_kind|trigger record(_|")|constraint customer (customer_referrer_fkey|referred_by)|shardway_key`)
		r.same("country", "customer", either(kind, `"Odd ""schema"""."order; --"`, "`order; ``--`"), "sample", "event", "hit", "audit", "setting", "first")
		if kind == "postgres" {
			r.same("ONLY animal", "dog", "total")
		} else {
			r.same("(SELECT id, secret FROM customer) hidden", "(SELECT single + 0e0 FROM sample) floats")
		}
		if found := r.differences(); found != nil {
			t.Errorf("differences: %q", found)
		}
		for _, sql := range []string{
			"INSERT INTO customer (email, kind) VALUES ('new@example.org', 'a') RETURNING id, kind",
			"INSERT INTO audit (what) VALUES ('x') RETURNING *",
			"INSERT INTO customer (email) VALUES ('u7@EXAMPLE.org')",
			"UPDATE customer SET referrer = 999 WHERE id = 12",
			either(kind, "SELECT nextval('ticket'), nextval('countdown')", "SELECT nextval(ticket)"),
		} {
			if got, want := r.client.Try(sql), r.source.Try(sql); got.Code != want.Code || !slices.Equal(lines(got.Rows), lines(want.Rows)) {
				t.Errorf("%s:\n got %v\nwant %v", sql, got, want)
			}
		}
	})
}

func TestSchemaFollowsTheSource(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, `
			CREATE TABLE shop (code int PRIMARY KEY, name varchar(5), old int, size int NOT NULL, CONSTRAINT small CHECK (size < 10));
			CREATE TABLE sale (id int PRIMARY KEY, shop int, CONSTRAINT sold_by FOREIGN KEY (shop) REFERENCES shop (code));
			CREATE TABLE note (id int PRIMARY KEY, body varchar(5));
			CREATE TABLE scrap (id int PRIMARY KEY);
			CREATE INDEX by_name ON shop (name);
			CREATE VIEW notes AS SELECT body FROM note;
			INSERT INTO shop SELECT n, 'a', n, 1 FROM `+series(kind, 9)+`;
			INSERT INTO sale SELECT n, n % 9 + 1 FROM `+series(kind, 30)+`;
			INSERT INTO note VALUES (1, 'a')`,
			"tables:\n  shop: {strategy: hash}\n  sale: {strategy: key_affinity, parent: shop}\n  scrap: {strategy: hash}\n")
		r.refresh()
		retype := func(table, column, to string) string {
			return "ALTER TABLE " + table + either(kind, " ALTER "+column+" TYPE ", " MODIFY "+column+" ") + to
		}
		change := func(statements ...string) {
			for _, sql := range statements {
				r.source.Must(sql)
			}
		}
		change("ALTER TABLE shop DROP old, DROP CONSTRAINT small, ADD fresh int NOT NULL DEFAULT 3", "ALTER TABLE shop ADD CONSTRAINT small CHECK (size < 100)",
			retype("shop", "name", "varchar(20)"), "UPDATE shop SET name = concat('a longer name ', code), size = 50", "ALTER TABLE shop ADD CONSTRAINT one_name UNIQUE (name)",
			"DROP INDEX by_name"+either(kind, "", " ON shop"), "DROP TABLE scrap",
			"DROP VIEW notes", retype("note", "body", "text"), "CREATE VIEW notes AS SELECT body FROM note", "ALTER TABLE note ADD later int")
		if left := leftNames(r.refresh("shop").Left); !slices.Contains(left, "column "+either(kind, "public.", "")+"note.later") {
			t.Errorf("a table that was not refreshed has changed, and only %q is named", left)
		}
		if outcome := r.refresh(); outcome.Left != nil || !slices.Equal(outcome.Dropped, []string{"scrap"}) {
			t.Errorf("not carried: %q; dropped: %q", outcome.Left, outcome.Dropped)
		}
		r.sameCatalog("^$")
		r.same("shop", "sale", "notes")

		change("ALTER TABLE shop RENAME COLUMN name TO title")
		r.refresh("shop")
		r.same("shop", "sale")

		// No filled table can have its key retyped, so it is made anew, with its child.
		change("ALTER TABLE sale DROP CONSTRAINT sold_by", retype("shop", "code", "varchar(9)"), retype("sale", "shop", "varchar(9)"),
			"ALTER TABLE sale ADD CONSTRAINT sold_by FOREIGN KEY (shop) REFERENCES shop (code)")
		if left := r.refresh("shop").Left; left != nil {
			t.Errorf("not carried: %q", left)
		}
		r.sameCatalog(`index sale`)
		r.same("shop", "sale")
	})
}

func TestReplicationKeyIndex(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, either(kind, "", "SET group_concat_max_len = 10000;")+`
			CREATE TABLE named (code int NOT NULL, note varchar(9));
			CREATE TABLE plain (a int, b int);
			CREATE TABLE twins (a int, b int);
			CREATE TABLE wide (a int, b text, c varchar(4000));
			CREATE TABLE parted (id int PRIMARY KEY);
			INSERT INTO named VALUES (1, 'a'), (2, 'b');
			INSERT INTO plain VALUES (1, 1), (1, 1);
			INSERT INTO twins SELECT * FROM plain;
			INSERT INTO parted VALUES (5), (300);
			INSERT INTO wide SELECT 1, x, left(x, 4000) FROM (SELECT `+either(kind, "string_agg(md5(n::text), '')", "group_concat(md5(n))")+` x FROM `+series(kind, 300)+`) y`,
			"tables:\n  named: {strategy: hash, replication_key: code}\n  plain: {strategy: hash}\n  twins: {strategy: hash, duplicate_rows: true}\n"+
				"  wide: {strategy: hash, key: a}\n  parted: {strategy: round_robin, partition_column: part}\n")
		if _, err := r.Run(t.Context(), everything); err == nil || !strings.Contains(err.Error(), "duplicate_rows") {
			t.Errorf("identical rows without duplicate_rows: %v", err)
		}
		r.source.Must("DELETE FROM plain")
		r.refresh()
		r.same("named", "plain", "twins", "wide", "(SELECT id FROM parted) ids")
		indexes := either(kind, "SELECT indrelid::regclass, indisunique::int FROM pg_index WHERE indexrelid::regclass::text LIKE '%shardway_key'",
			"SELECT DISTINCT table_name, 1 - non_unique FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_name = 'shardway_key'")
		for _, rows := range r.OnShards(indexes) {
			expectLines(t, "indexes, and whether unique", lines(rows), lines([][]string{{"named", "1"}, {"plain", "1"}, {"twins", "0"}, {"wide", "0"}}))
		}
		expectLines(t, "partitions", lines(r.client.Must("SELECT part FROM parted").Rows), lines([][]string{{"5"}, {"44"}}))
	})
}

func TestGrants(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := start(t, kind, "CREATE TABLE pet (id int PRIMARY KEY, name text)", "tables:\n  pet: {strategy: hash}\n")
		user, drop := r.origin.Name+"_u", either(kind, "DROP ROLE IF EXISTS ", "DROP USER IF EXISTS ")
		r.source.Must("CREATE USER " + user)
		t.Cleanup(func() {
			for _, c := range []*acceptance.Client{r.source, r.client} {
				if kind == "postgres" {
					c.Try("DROP OWNED BY " + user)
				}
				c.Must(drop + user)
			}
		})
		r.source.Must("GRANT INSERT, SELECT (name) ON pet TO " + user)
		if left := r.refresh().Left; len(left) != 1 || left[0].Kind != "grant" || !strings.Contains(left[0].Name, user) {
			t.Errorf("with a user that the shards lack, not carried: %q", left)
		}
		r.client.Must("CREATE USER " + user)
		sql := "SELECT column_name, privilege_type FROM information_schema.column_privileges WHERE grantee LIKE '%" + user + "%' AND table_schema = " +
			either(kind, "'public'", "DATABASE()")
		for _, change := range []string{"SELECT 1", "REVOKE SELECT (name) ON pet FROM " + user} {
			r.source.Must(change)
			if left := r.refresh().Left; left != nil {
				t.Errorf("not carried: %q", left)
			}
			for _, rows := range r.OnShards(sql) {
				expectLines(t, "grants", lines(rows), lines(r.source.Must(sql).Rows))
			}
		}
	})
}

// TestModestUser copies as a user who has only the rights that the manual asks for.
func TestModestUser(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		source := newSource(t, kind, "CREATE TABLE pet (id int PRIMARY KEY); INSERT INTO pet VALUES (1), (2)")
		admin := acceptance.Connect(t, source)
		source.User, source.Password = source.Name+"_u", "secret"
		t.Cleanup(func() {
			admin.Try("DROP OWNED BY " + source.User)
			admin.Must("DROP USER " + source.User)
		})
		for sql := range strings.SplitSeq(strings.NewReplacer("WHO", source.User, "HERE", source.Name).Replace(either(kind,
			"CREATE USER WHO REPLICATION PASSWORD 'secret'; GRANT CREATE ON DATABASE HERE TO WHO; ALTER TABLE pet OWNER TO WHO",
			"CREATE USER WHO IDENTIFIED BY 'secret'; GRANT SELECT ON HERE.* TO WHO; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO WHO")), ";") {
			admin.Must(sql)
		}
		if testdb.Version(t, kind).MySQL {
			admin.Must("GRANT RELOAD ON *.* TO " + source.User)
		}
		r := startFrom(t, source, "tables:\n  pet: {strategy: hash}\n")
		want := map[string][]string{
			"postgres": {"owner " + source.User + " of table public.pet"},
			"mysql": {"events of the database", "grant SELECT on `app`.* to `" + source.User + "`@`%`", "grants of other users",
				"routines of the database", "triggers of the database"},
		}[kind]
		expectLines(t, "not carried", leftNames(r.refresh().Left), want)
		r.same("pet")
		expectLines(t, "differences", r.differences(), nil)
	})
}
