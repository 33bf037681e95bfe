package switching

import (
	"context"
	"strings"
	"testing"
	"time"

	mysqlclient "github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5"

	"github.com/shardway/shardway/internal/testdb"
)

func TestPassThrough(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, bankTables)
		source := r.createBank()
		s := r.connect(r.serve().Database)
		s.do("CREATE TABLE later (n int PRIMARY KEY)", "INSERT INTO later VALUES (1); INSERT INTO later VALUES (2)",
			"CREATE TEMPORARY TABLE scratch (n int)", "INSERT INTO scratch VALUES (7)", "BEGIN", "INSERT INTO later VALUES (3)", "ROLLBACK")
		s.fails("INSERT INTO later VALUES (4); INSERT INTO later VALUES (1)", "uplicate")
		source.expect("SELECT sum(n) FROM later", r.pick("3", "7")) // PostgreSQL's text is one transaction
		s.expect("SELECT n FROM scratch", "7")
		s.fails("SELECT 'open", r.pick("unterminated", "syntax"))
		s.expect(r.pick("SELECT count(*) FROM account WHERE id < $1", "SELECT count(*) FROM bank.account WHERE id < ?"), "4", 5)
		if dialect == "mysql" {
			s.do("XA START 'x'", "INSERT INTO later VALUES (9)", "XA END 'x'", "XA COMMIT 'x' ONE PHASE", "USE bank",
				"SET autocommit = 0", "DELETE FROM later", "ROLLBACK", "SET autocommit = 1", "INSERT INTO memo (token) VALUES (1)")
			s.expect("SELECT DATABASE(), LAST_INSERT_ID(), (SELECT count(*) FROM later)", "bank 1 4")
			s.expect("SELECT (DATABASE())", "bank")
			s.expect("SELECT count(*) FROM information_schema.tables WHERE table_schema = 'bank' AND table_name = 'later'", "1")
		} else {
			s.do("CREATE MATERIALIZED VIEW totals AS SELECT sum(balance) FROM account", "CREATE INDEX CONCURRENTLY ON later (n)")
			checkProtocol(r)
		}
		s.rows("SELECT id FROM account WHERE balance = 424242")
		s.rows("SELECT id FROM account WHERE balance = 7")
		s.do(r.pick("PREPARE one AS SELECT id FROM account WHERE id = 1", "PREPARE one FROM 'SELECT id FROM account WHERE id = 1'"), "EXECUTE one")
		s.rows("SELECT amount FROM entry WHERE account_id IN (1, 2, 3, 4)")
		s.rows(r.pick("SELECT ctid FROM entry WHERE token = 424242 FOR UPDATE", "SELECT @x := amount FROM entry WHERE token = 424242"))
		_ = s.try(r.pick("COPY account TO '/no/such/424242'", "LOAD DATA INFILE '/no/such/424242' INTO TABLE account"))
		r.await("the shapes", func() bool { return strings.Contains(r.run("status"), "a shard's server") })
		out := r.run("status")
		t.Log(out)
		if !strings.Contains(out, "SELECT id FROM account WHERE balance = ?") || strings.Contains(out, "424242") || strings.Contains(out, "account_id IN") ||
			strings.Contains(out, "PREPARE") || strings.Contains(out, "EXECUTE") {
			t.Errorf("status printed:\n%s", out)
		}
		r.refuses("cutover", "no copy")
		r.refuses("load --table account /dev/null", "is the master")
	})
}

// checkProtocol uses what database/sql does not: COPY, a pipeline, and a cancel request.
func checkProtocol(r *rig) {
	c, ctx := r.pgx(), r.Context()
	_, err := c.CopyFrom(ctx, pgx.Identifier{"later"}, []string{"n"}, pgx.CopyFromRows([][]any{{10}, {11}}))
	r.must(err)
	var batch pgx.Batch
	batch.Queue("INSERT INTO later VALUES ($1)", 12)
	batch.Queue("INSERT INTO later VALUES ($1)", 10)
	failed := c.SendBatch(ctx, &batch).Close()
	var out strings.Builder
	_, err = c.PgConn().CopyTo(ctx, &out, "COPY (SELECT n FROM later WHERE n > 9 ORDER BY n) TO STDOUT")
	if r.must(err); failed == nil || out.String() != "10\n11\n" {
		r.Errorf("the batch gave %v, and left %q", failed, out.String())
	}
	sleeping := make(chan error, 1)
	go func() { _, err := c.Exec(ctx, "SELECT pg_sleep(600)"); sleeping <- err }()
	r.await("the cancel", func() bool { return len(sleeping) > 0 || c.PgConn().CancelRequest(ctx) != nil })
	if err := <-sleeping; err == nil || !strings.Contains(err.Error(), "57014") {
		r.Errorf("the sleep gave %v", err)
	}
}

func (r *rig) pgx() *pgx.Conn {
	c, err := pgx.Connect(r.Context(), r.proxies[0].URL())
	r.must(err)
	r.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

// typed is a PostgreSQL client that has cached the OIDs of a type, and listens.
type typed struct {
	*rig
	conn *pgx.Conn
	oid  uint32
}

func (r *rig) newTyped() *typed {
	c := &typed{rig: r, conn: r.pgx()}
	types, err := c.conn.LoadTypes(r.Context(), []string{"mood", "_mood"})
	r.must(err)
	c.conn.TypeMap().RegisterTypes(types)
	r.must(c.conn.QueryRow(r.Context(), "SELECT 'mood'::regtype::oid").Scan(&c.oid))
	_, err = c.conn.Exec(r.Context(), "LISTEN news")
	r.must(err)
	return c
}

func (c *typed) check(other session) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	other.do("NOTIFY news, 'here'")
	if n, err := c.conn.WaitForNotification(ctx); err != nil || n.Payload != "here" {
		c.Fatalf("heard %v: %v", n, err)
	}
	for _, comment := range []string{"", "-- " + time.Now().String()} { // one that is prepared, and a new one
		var moods []string
		var name string
		c.must(c.conn.QueryRow(ctx, "SELECT $1::mood[] || 'glad'::mood FROM account WHERE id = 2 "+comment, []string{"sad"}).Scan(&moods))
		c.must(c.conn.QueryRow(ctx, "SELECT typname FROM pg_type WHERE oid = $1 "+comment, c.oid).Scan(&name))
		if strings.Join(moods, " ") != "sad glad" || name != "mood" {
			c.Errorf("got %q, of type %q", moods, name)
		}
	}
}

func TestSessionsSurvive(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, bankTables)
		source := r.createBank()
		source.do("CREATE TABLE tally (n int PRIMARY KEY)", "INSERT INTO tally VALUES (0)")
		source.do(r.pick(`CREATE TYPE mood AS ENUM ('sad', 'glad');
			CREATE FUNCTION draw() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('memo_id_seq')$$;
			CREATE FUNCTION count_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE tally SET n = n + 1; RETURN NEW; END';
			CREATE TRIGGER counted AFTER INSERT ON memo FOR EACH ROW EXECUTE FUNCTION count_it(); ALTER TABLE memo ENABLE ALWAYS TRIGGER counted`,
			`CREATE TRIGGER counted AFTER INSERT ON memo FOR EACH ROW UPDATE tally SET n = n + 1;
			CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM memo`))
		p := r.serve()
		r.replicate()
		s, other := r.connect(p.Database), r.connect(p.Database)
		s.do(r.pick("SET statement_timeout = '7min'; SELECT set_config('app.tenant', 'red', false); PREPARE total (int) AS SELECT count(*) + $1 FROM memo",
			"SET div_precision_increment = 7, @tenant = 'red', @one = 1; PREPARE total FROM 'SELECT count(*) + ? FROM memo'"))
		var pg *typed
		if dialect == "postgres" {
			pg = r.newTyped()
			pg.check(other)
		}
		if out := r.run("cutover", "--dry-run"); !strings.Contains(out, "create trigger counted") || r.status().Master != "source" {
			t.Errorf("the dry run printed:\n%s", out)
		}
		r.addShards("c", "d", "e")
		r.reload(p)
		for i, command := range [][]string{{"cutover"}, {"cutover", "--back"}, {"cutover"}, reshard} {
			s.do("INSERT INTO memo (token) VALUES (1)")
			last := other.rows("SELECT max(id) FROM memo")[0]
			r.run(command...)
			s.expect(r.pick("SELECT lastval()", "SELECT LAST_INSERT_ID(), ROW_COUNT() IS NULL, DATABASE()"), last+r.pick("", " 0 bank"))
			if dialect == "postgres" { // the remembered value must not outlive a draw that the proxy cannot see
				drawn := s.rows("SELECT draw()")[0]
				s.expect("SELECT lastval()", drawn)
			}
			s.expect(r.pick("SELECT current_setting('statement_timeout'), current_setting('app.tenant')", "SELECT @@div_precision_increment, @tenant"), r.pick("7min red", "7 red"))
			s.expect(r.pick("EXECUTE total (1)", "EXECUTE total USING @one"), string(rune('2'+i)))
			s.expect("SELECT n FROM tally", string(rune('1'+i)))
			if pg != nil {
				pg.check(other)
			}
		}
		if dialect == "mysql" {
			r.connect(r.shards["c"]).expect("SELECT event_name FROM information_schema.events WHERE event_schema = DATABASE()", "nightly")
		}
	})
}

// resetAfterLock leaves a session open whose lock, of a computed name, went with COM_RESET_CONNECTION.
func resetAfterLock(r *rig, d testdb.Database) {
	c, err := mysqlclient.Connect(d.Host, d.User, d.Password, d.Name)
	r.must(err)
	r.Cleanup(func() { _ = c.Close() })
	_, err = c.Execute("DO GET_LOCK(CONCAT(UUID()), 0)")
	r.must(err)
	c.ResetSequence()
	r.must(c.WritePacket([]byte{0, 0, 0, 0, mysql.COM_RESET_CONNECTION}))
	_, err = c.ReadOKPacket()
	r.must(err)
	_, err = c.Execute("DO 0")
	r.must(err)
}

func TestObstacles(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, bankTables)
		source := r.createBank()
		p := r.serve()
		replicate := r.replicate()
		s := r.connect(p.Database)
		const hasty = "cutover --patience 1500ms"

		s.do("BEGIN", "SELECT count(*) FROM account")
		r.refuses(hasty, "an open transaction", p.Host, "Nothing was switched")
		s.do("INSERT INTO memo (token) VALUES (1)", "COMMIT")
		s.do("CREATE TEMPORARY TABLE scratch (n int)")
		r.refuses(hasty, "a temporary table")
		s.do("DROP TABLE scratch", r.pick("SELECT pg_advisory_lock(7)", "SELECT GET_LOCK('"+r.source.Name+"', 0)"))
		r.refuses(hasty, " lock")
		s.do(r.pick("SELECT pg_advisory_unlock(7)", "SELECT RELEASE_LOCK('"+r.source.Name+"')"))
		source.do("BEGIN", "INSERT INTO memo (token) VALUES (2)")
		r.refuses(hasty, "waits for the open transaction of")
		source.do("COMMIT")
		if dialect == "postgres" { // the way back's slot waits for it
			outsider := r.connect(r.shards["a"])
			outsider.do("BEGIN", "SELECT txid_current()")
			r.refuses(hasty, "waits for the open transaction of", "Nothing was switched")
			outsider.do("COMMIT")
		}
		source.expect("SELECT count(*) FROM information_schema.triggers WHERE "+r.pick("true", "trigger_schema = DATABASE()"), "0")

		r.connect(r.shards["a"]).do("UPDATE account SET balance = 5")
		r.refuses("cutover", "tables that differ: 1")
		r.run("refresh", "--table", "account")
		source.do(r.pick("CREATE FUNCTION total() RETURNS numeric LANGUAGE sql AS 'SELECT sum(balance) FROM account'",
			"CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' DO DELETE FROM account"))
		r.refuses("cutover", "were not carried", r.pick("total", "sweep"))
		source.do(r.pick("DROP FUNCTION total", "DROP EVENT sweep"))

		if dialect == "mysql" {
			resetAfterLock(r, p.Database)
		}
		r.run("cutover")
		late := r.connect(r.serve().Database)
		late.do("INSERT INTO memo (token) VALUES (3)")
		replicate.Kill()
		r.run("replicate", "--remove")
		r.refuses("cutover --back", "no way back")
		for _, sql := range []string{"INSERT INTO memo (token) VALUES (4)", "UPDATE account SET balance = 1", "DELETE FROM currency",
			r.pick("TRUNCATE memo", "INSERT IGNORE INTO memo (token) VALUES (4)"), r.pick("DROP TABLE memo", "REPLACE INTO currency VALUES ('EUR')")} {
			source.fails(sql, "fenced")
		}
		r.withSource = false
		r.reload(p)
		s.expect("SELECT sum(token) FROM memo", "6")
		source.do(r.pick("SELECT setval('shardway.fence', 1)", "UPDATE _shardway_fence SET shut = 0"), "DELETE FROM memo")
	})
}

// meddles runs a command that is kept waiting after its comparison, while a statement runs elsewhere. It must refuse.
func (r *rig) meddles(command string, client, direct session, sql string) {
	r.Helper()
	client.do("BEGIN", "SELECT count(*) FROM currency")
	p := r.start(nil, strings.Fields(command)...)
	r.awaitLine(p, "waiting for open", 1)
	direct.do(sql)
	client.do("COMMIT")
	if code, out := p.Wait(), p.Output(); code == 0 || !strings.Contains(out, "memo") || !strings.Contains(out, "since the comparison") {
		r.Fatalf("after %q, %s exited with %d:\n%s", sql, command, code, out)
	}
}

func TestOnlyTheMasterChanges(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, bankTables)
		source, first := r.createBank(), r.connect(r.shards["a"])
		source.do("INSERT INTO memo (token) VALUES (5)")
		p := r.serve()
		s, replicate := r.connect(p.Database), r.replicate()
		if out := r.run("status"); strings.Count(out, "\nproxy ") != 1 || !strings.Contains(out, "proxy "+p.Host) {
			t.Errorf("status printed:\n%s", out)
		}
		r.meddles("cutover", s, first, "TRUNCATE memo")
		r.run("refresh", "--table", "memo")
		r.run("cutover")

		r.meddles("cutover --back", s, r.connect(r.source),
			r.pick("SET shardway.pass = on; ALTER TABLE memo DROP COLUMN token, ADD COLUMN token bigint DEFAULT 0", "TRUNCATE memo"))
		r.refuses("cutover --back", "tables that differ: 1")
		r.run("cutover", "--back")
		for _, name := range r.names {
			r.connect(r.shards[name]).fails("DELETE FROM currency", "fenced")
		}
		s.do("INSERT INTO memo (token) VALUES (2)", "ALTER TABLE account ADD COLUMN more int DEFAULT 1")
		r.run("replicate", "--until-caught-up")
		first.expect("SELECT sum(token), (SELECT max(more) FROM account) FROM memo", "7 1")
		first.fails("UPDATE account SET more = 2", "fenced")

		replicate.Kill()
		r.run("replicate", "--remove")
		first.do("DELETE FROM memo")
		first.expect("SELECT count(*) FROM information_schema.triggers WHERE "+r.pick("true", "trigger_schema = DATABASE()"), "0")
	})
}

func TestManualSwitch(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, dialect, bankTables)
		source := r.createBank()
		r.run("replicate", "--until-caught-up")
		r.run("replicate", "--remove")
		r.withSource = false
		s := r.connect(r.serve().Database)
		s.do("INSERT INTO account (balance) VALUES (1)")
		s.expect("SELECT count(*) FROM account", "201")
		source.expect("SELECT count(*) FROM account", "200")
	})
}
