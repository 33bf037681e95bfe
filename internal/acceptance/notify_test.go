package acceptance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/testdb"
)

// listener is a client that keeps its notifications.
type listener struct {
	*Client
	conn  *pgconn.PgConn
	heard []*pgconn.Notification
}

func listen(t *testing.T, at testdb.Database, sql string) *listener {
	t.Helper()
	config, err := pgconn.ParseConfig(at.URL() + "?sslmode=disable")
	if err != nil {
		t.Fatal(err)
	}
	l := new(listener)
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) { l.heard = append(l.heard, n) }
	if l.conn, err = pgconn.ConnectConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	l.Client = &Client{t, &postgresDriver{l.conn, map[string]*pgconn.StatementDescription{}}}
	t.Cleanup(l.Close)
	l.Must(sql)
	return l
}

// next waits, idle, for a notification.
func (l *listener) next() *pgconn.Notification {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), statementTimeout)
	defer cancel()
	for len(l.heard) == 0 {
		if err := l.conn.WaitForNotification(ctx); err != nil {
			l.t.Fatalf("waiting for a notification: %v", err)
		}
	}
	n := l.heard[0]
	l.heard = l.heard[1:]
	return n
}

// untilEnd has a sender end what it sent, and returns the payloads before that.
func (l *listener) untilEnd(sender *Client) []string {
	l.t.Helper()
	sender.Must("NOTIFY item, 'end'")
	return l.payloads()
}

func (l *listener) payloads() (payloads []string) {
	l.t.Helper()
	for n := l.next(); n.Payload != "end"; n = l.next() {
		payloads = append(payloads, n.Payload)
	}
	return payloads
}

const notifyTables = `tables:
  item: {strategy: round_robin, key: id}
  part: {strategy: round_robin, key: id}
  late: {strategy: round_robin, key: id}
  color: {strategy: reference}
`

var notifySchema = []string{
	"CREATE TABLE item (id int PRIMARY KEY, n int); CREATE TABLE color (id int PRIMARY KEY); CREATE TABLE plain (id int PRIMARY KEY)",
	"CREATE TABLE late (id int PRIMARY KEY); CREATE TABLE part (id int PRIMARY KEY, item int REFERENCES item ON DELETE CASCADE)",
	"CREATE FUNCTION say(text) RETURNS void LANGUAGE sql AS 'SELECT pg_catalog.pg_notify(''item'', $1)'",
	`CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql SET search_path = public AS $$
	BEGIN
		BEGIN
			NOTIFY item, 'never';
			RAISE EXCEPTION 'undone';
		EXCEPTION WHEN raise_exception THEN NULL;
		END;
		IF TG_OP = 'TRUNCATE' THEN NOTIFY "item", 'it''s empty'; RETURN NULL; END IF;
		PERFORM say(TG_TABLE_NAME || ' ' || coalesce(NEW.id, -OLD.id));
		RETURN NULL;
	END $$`,
	"CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION tell()",
	"CREATE TRIGGER tell AFTER DELETE ON part FOR EACH ROW EXECUTE FUNCTION tell()",
	"CREATE TRIGGER emptied AFTER TRUNCATE ON part EXECUTE FUNCTION tell()",
	"CREATE TRIGGER tell AFTER INSERT ON color FOR EACH ROW EXECUTE FUNCTION tell()",
	"CREATE TRIGGER tell AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION tell()",
	"CREATE CONSTRAINT TRIGGER tell AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tell()",
}

func startNotifying(t *testing.T) *Rig {
	t.Parallel()
	r := Start(t, "postgres", notifyTables)
	r.Pair().Must(notifySchema...)
	return r
}

func TestNotificationsAreThoseOfOneDatabase(t *testing.T) {
	r := startNotifying(t)
	other := r.StartProxy()
	plainSender, sender := Connect(t, r.Oracle), Connect(t, r.Proxy.Database)
	plain, listeners := listen(t, r.Oracle, "LISTEN item"), []*listener{listen(t, r.Proxy.Database, "LISTEN item"), listen(t, other.Database, "LISTEN ITEM")}
	for _, c := range []struct {
		sql     string
		ordered bool
	}{
		{"NOTIFY item, 'é'; NOTIFY other; SELECT pg_notify('item', 'b'); NOTIFY item, 'é'", true},
		{"INSERT INTO item VALUES (2, 0)", true},
		{"INSERT INTO item VALUES (1, 0), (3, 0), (4, 0), (5, 0)", false},
		{"BEGIN; UPDATE item SET n = 1 WHERE id = 2; NOTIFY item, 'x'; UPDATE item SET n = 1 WHERE id = 1; INSERT INTO plain VALUES (1); UPDATE item SET n = 1 WHERE id = 3; COMMIT", true},
		{"BEGIN; UPDATE item SET n = 2; ROLLBACK", true},
		{"BEGIN; UPDATE item SET n = 3 WHERE id = 1; SAVEPOINT s; UPDATE item SET n = 3; ROLLBACK TO s; UPDATE item SET n = 3 WHERE id = 5; COMMIT", true},
		{"BEGIN; SAVEPOINT s; UPDATE item SET n = 3; ROLLBACK TO s; UPDATE item SET n = 4 WHERE id < 3; UPDATE item SET n = 5 WHERE id < 3; COMMIT", false},
		{"INSERT INTO item VALUES (6, 0), (7, 0), (1, 0)", true},
		{"INSERT INTO color VALUES (1), (2)", true},
		{"BEGIN; INSERT INTO late VALUES (1), (2), (3); COMMIT", false},
		{"INSERT INTO late VALUES (5)", true},
		{"INSERT INTO part VALUES (1, 2), (2, 2), (3, 2); DELETE FROM item WHERE id = 2", false},
		{"TRUNCATE part", true},
		{"SELECT pg_notify('item', 'row ' || id) FROM item", false},
		{"WITH w AS (UPDATE item SET n = 9 RETURNING id) SELECT say('w' || id) FROM w", false},
		{"DO $$ BEGIN PERFORM say('a'); COMMIT; PERFORM say('b'); ROLLBACK; END $$", true},
		{"INSERT INTO item SELECT g, 0 FROM generate_series(100, 7000) g", false},
		{"BEGIN; CREATE OR REPLACE FUNCTION say(text) RETURNS void LANGUAGE sql BEGIN ATOMIC SELECT pg_notify('item', upper($1)); END; UPDATE item SET n = 0 WHERE id < 9; COMMIT", false},
		{"CREATE OR REPLACE FUNCTION say(text) RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM pg_notify(''item'', $1 || ''!''); END'", true},
		{"UPDATE item SET n = 1 WHERE id < 9", false},
	} {
		if want, got := plainSender.Try(c.sql), sender.Try(c.sql); want.Code != got.Code {
			t.Fatalf("%s\ngave %v, and on one database %v", c.sql, got, want)
		}
		want := plain.untilEnd(plainSender)
		sender.Must("NOTIFY item, 'end'")
		for _, l := range listeners {
			got := l.payloads()
			if !c.ordered {
				slices.Sort(want)
				slices.Sort(got)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s\nsent %.300s, and on one database %.300s", c.sql, fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}
	copied := Step{SQL: "COPY item FROM STDIN", Input: Text("11\t0\n12\t0\n13\t0\n")}
	if o := sender.Run(copied); o.Err != nil || len(listeners[0].untilEnd(sender)) != 3 {
		t.Errorf("COPY gave %v, or not a notification for each row", o)
	}
	r.Pair().Must("SELECT prosrc FROM pg_proc WHERE proname IN ('say', 'tell')")
	r.Check()
}

func TestListenFollowsTransactions(t *testing.T) {
	r := startNotifying(t)
	for _, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		l, sender := listen(t, at, "BEGIN; LISTEN a; SAVEPOINT s; LISTEN b; ROLLBACK TO s; NOTIFY a, 'own'; COMMIT"), Connect(t, at)
		expect := func(when, want string) {
			t.Helper()
			var got []string
			for _, n := range l.heard {
				got = append(got, n.Channel+":"+n.Payload)
			}
			if l.heard = nil; strings.Join(got, " ") != want {
				t.Errorf("%s, %s: heard %q, want %q", at.Name, when, got, want)
			}
		}
		if len(l.heard) == 0 || l.heard[0].PID != l.conn.PID() {
			t.Errorf("%s: a session's own notification names another sender: %v", at.Name, l.heard)
		}
		expect("at the commit", "a:own")

		l.Must("BEGIN; UNLISTEN a; LISTEN c")
		sender.Must("NOTIFY a, '1'; NOTIFY b, '2'; NOTIFY c, '3'")
		l.Must("SELECT count(*) FROM item")
		expect("in a transaction", "")
		l.Must("ROLLBACK")
		if n := l.next(); n.Payload != "1" || strconv.Itoa(int(n.PID)) != sender.Must("SELECT pg_backend_pid()").First() {
			t.Errorf("%s: after the rollback came %v", at.Name, n)
		}
		l.Try("BEGIN; LISTEN d; INSERT INTO part VALUES (1, 99)")
		l.Must("COMMIT")
		l.Must(`LISTEN "Mixed Case"; SET client_encoding = LATIN1`)
		sender.Must(`NOTIFY d; NOTIFY "Mixed Case", 'é'`)
		if n := l.next(); n.Channel != "Mixed Case" || n.Payload != "\xe9" {
			t.Errorf("%s: in LATIN1 came %v", at.Name, n)
		}
		if got := l.Must("SELECT string_agg(c, ',' ORDER BY c COLLATE \"C\") FROM pg_listening_channels() c").First(); got != "Mixed Case,a" {
			t.Errorf("%s: the channels are %s", at.Name, got)
		}
		for _, end := range []string{"UNLISTEN *", "DISCARD ALL"} {
			l.Must("LISTEN a")
			l.Must(end)
			sender.Must("NOTIFY a")
			l.Must("LISTEN item")
			if got := l.untilEnd(sender); len(got) > 0 {
				t.Errorf("%s: after %s came %q", at.Name, end, got)
			}
		}
	}
}

// The first shard commits, and so notifies, before the others.
func TestListenerFindsTheRowThatItIsToldOf(t *testing.T) {
	r := startNotifying(t)
	const rows = 150
	l, sender := listen(t, r.Proxy.Database, "LISTEN item"), Connect(t, r.Proxy.Database)
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		for id := range rows {
			sender.Try(fmt.Sprintf("INSERT INTO item VALUES (%d, 0)", id))
		}
	})
	for id := range rows {
		if n := l.next(); n.Payload != fmt.Sprint("item ", id) || l.Must("SELECT 1 FROM item WHERE id = $1", id).Affected != 1 {
			t.Fatalf("notification %d was %v, or came before its row", id, n)
		}
	}
}

func TestListenerLearnsOfALostConnection(t *testing.T) {
	r := startNotifying(t)
	l := listen(t, r.Proxy.Database, "LISTEN item")
	Connect(t, r.Shards[0]).Must("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query = ''")
	if err := l.conn.WaitForNotification(t.Context()); err == nil || !strings.Contains(err.Error(), "08006") {
		t.Errorf("the listener got %v", err)
	}
}
