package acceptance

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/testdb"
)

// stopping is how a dialect names, lists and stops sessions.
type stopping struct {
	id, running, cancel, terminate, cancelled string
	sleep                                     string
}

var stoppings = map[string]stopping{
	"postgres": {
		id: "SELECT pg_backend_pid()", running: "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND state = 'active' AND query LIKE '%%item%%'",
		cancel: "SELECT pg_cancel_backend(%s)", terminate: "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = %s",
		cancelled: "57014", sleep: "pg_sleep(%v)::text = ''",
	},
	"mysql": {
		id: "SELECT CONNECTION_ID()", running: "SELECT 1 FROM information_schema.processlist WHERE id = %s AND command = 'Query' AND info LIKE '%%item%%'",
		cancel: "KILL QUERY %s", terminate: "KILL CONNECTION %s + 0",
		cancelled: "1317", sleep: "SLEEP(%v) = 0",
	},
}

func startItems(t *testing.T, dialect string) *Rig {
	r := Start(t, dialect, "tables:\n  item: {strategy: round_robin, key: id}\n")
	r.Pair().Must("CREATE TABLE item (id int PRIMARY KEY, n int)", "INSERT INTO item VALUES "+each(6, func(i int) string { return fmt.Sprintf("(%d, 0)", i) }))
	return r
}

// until repeats a query until it has that many rows.
func until(c *Client, rows int, sql string) {
	c.t.Helper()
	for since := time.Now(); len(c.Must(sql).Rows) != rows; time.Sleep(5 * time.Millisecond) {
		if time.Since(since) > statementTimeout {
			c.t.Fatalf("%s never had %d rows", sql, rows)
		}
	}
}

// background runs a statement while the test goes on.
func background(c *Client, sql string) <-chan Outcome {
	done := make(chan Outcome, 1)
	go func() { done <- c.Try(sql) }()
	return done
}

// canceller returns a function that cancels a client's statement as its driver would, from another connection.
func canceller(t *testing.T, at testdb.Database, c *Client) func() {
	if d, ok := c.driver.(*postgresDriver); ok && d.conn.Conn().RemoteAddr().String() == at.Host {
		return func() { _ = d.conn.CancelRequest(t.Context()) }
	} else if ok {
		return func() { sendCancel(t, at, d.conn.PID(), d.conn.SecretKey()) }
	}
	other, kill := Connect(t, at), "KILL QUERY "+c.Must("SELECT CONNECTION_ID()").First()
	return func() { other.Try(kill) }
}

func sendCancel(t *testing.T, at testdb.Database, id uint32, secret []byte) {
	conn, err := net.Dial("tcp", at.Host)
	if err != nil {
		t.Error(err)
		return
	}
	defer func() { _ = conn.Close() }()
	request, _ := (&pgproto3.CancelRequest{ProcessID: id, SecretKey: secret}).Encode(nil)
	_, _ = conn.Write(request)
	_, _ = io.Copy(io.Discard, conn) // the server hangs up when it has acted
}

func TestStoppingASession(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, d := startItems(t, dialect), stoppings[dialect]
		for _, c := range []struct{ victim, killer testdb.Database }{
			{r.Oracle, r.Oracle}, {r.Proxy.Database, r.Proxy.Database}, {r.Proxy.Database, r.StartProxy().Database},
		} {
			holder, killer := Connect(t, c.victim), Connect(t, c.killer)
			holder.Must("BEGIN")
			holder.Must("UPDATE item SET n = n + 1 WHERE id > 1")
			victim, bystander := Connect(t, c.victim), Connect(t, c.victim)
			id, bystanderID := victim.Must(d.id).First(), bystander.Must(d.id).First()
			spared := background(bystander, "UPDATE item SET n = n + 1 WHERE id = 2")
			until(killer, 1, fmt.Sprintf(d.running, bystanderID))

			for _, cancel := range []func(){canceller(t, c.killer, victim), func() { killer.Must(fmt.Sprintf(d.cancel, id)) }} {
				done := background(victim, "UPDATE item SET n = 100 WHERE id > 2")
				until(killer, 1, fmt.Sprintf(d.running, id))
				cancel()
				if o := <-done; o.Code != d.cancelled {
					t.Errorf("%s: a cancelled statement gave %v", c.killer.Host, o)
				}
			}

			victim.Must("BEGIN")
			victim.Must("UPDATE item SET n = 100 WHERE id = 1")
			done := background(victim, "UPDATE item SET n = 100 WHERE id > 2")
			until(killer, 1, fmt.Sprintf(d.running, id))
			killer.Must(fmt.Sprintf(d.terminate, id))
			if o := <-done; o.Err == nil || dialect == "postgres" && o.Code != "57P01" || victim.Try("SELECT 1").Err == nil {
				t.Errorf("%s: a statement of an ended session gave %v", c.killer.Host, o)
			}

			killer.Must(fmt.Sprintf(d.terminate, holder.Must(d.id).First()))
			if o := <-spared; o.Affected != 1 {
				t.Errorf("%s: a bystander got %v", c.killer.Host, o)
			}
			if o := holder.Try("COMMIT"); o.Err == nil {
				t.Errorf("%s: a session that was ended while idle could commit", c.killer.Host)
			}
			if o := killer.Must("UPDATE item SET n = n - 1 WHERE n <> 0"); o.Affected != 1 {
				t.Errorf("%s: %d rows stayed changed", c.killer.Host, o.Affected)
			}
		}
	})
}

func TestOnlyItsOwnerStopsASession(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, d := startGuested(t, dialect), stoppings[dialect]
		r.owner.Must("CREATE TABLE item (id int)", "INSERT INTO item VALUES (1), (2)")
		r.grant("SELECT ON item")
		victim, stranger := Connect(t, r.Proxy.Database), Connect(t, r.as(r.Proxy.Database))
		id := victim.Must(d.id).First()
		for _, sql := range []string{d.cancel, d.terminate} {
			if o := stranger.Try(fmt.Sprintf(sql, id)); o.Code != "42501" && o.Code != "1095" {
				t.Errorf("%s gave %v", sql, o)
			}
		}
		victim.Must("BEGIN")
		victim.Must("SELECT 'private' FROM item WHERE id = 1 FOR UPDATE")
		list := map[string]string{"postgres": "SELECT * FROM pg_stat_activity", "mysql": "SHOW FULL PROCESSLIST"}[dialect]
		if rows := fmt.Sprint(stranger.Must(list).Rows); strings.Contains(rows, "private") || !strings.Contains(rows, stranger.Must(d.id).First()) {
			t.Errorf("another user's list is %s", rows)
		}
		if driver, ok := victim.driver.(*postgresDriver); ok {
			holder := Connect(t, r.Proxy.Database)
			holder.Must("BEGIN")
			holder.Must("SELECT 1 FROM item WHERE id = 2 FOR UPDATE")
			done := background(victim, "SELECT 1 FROM item WHERE id = 2 FOR UPDATE")
			until(Connect(t, r.Proxy.Database), 1, fmt.Sprintf(d.running, id))
			sendCancel(t, r.Proxy.Database, driver.conn.PID(), []byte("none"))
			holder.Must("COMMIT")
			if o := <-done; o.Err != nil {
				t.Errorf("a cancel request with a wrong key gave %v", o)
			}
		}
	})
}

func TestBlockersAreSessions(t *testing.T) {
	t.Parallel()
	r := startItems(t, "postgres")
	holder, waiter := Connect(t, r.Proxy.Database), Connect(t, r.Proxy.Database)
	id := waiter.Must("SELECT pg_backend_pid()").First()
	holder.Must("BEGIN; UPDATE item SET n = 1 WHERE id = 2")
	done := background(waiter, "UPDATE item SET n = 2 WHERE id = 2")
	until(holder, 1, "SELECT 1 WHERE pg_blocking_pids("+id+") = ARRAY[pg_backend_pid()]")
	holder.Must("COMMIT")
	<-done
}

// No request of these statements reaches the limit by itself.
func TestStatementTimeoutCoversAllSteps(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, d := startItems(t, dialect), stoppings[dialect]
		limit := "SET statement_timeout = 400"
		if testdb.Version(t, dialect).MariaDB {
			limit = "SET max_statement_time = 0.4"
		} else if dialect == "mysql" {
			limit = "SET max_execution_time = 400"
		}
		slow := fmt.Sprintf(d.sleep, 0.15)
		pair := r.Pair()
		pair.Must(limit)
		if _, err := pair.Compare(Step{Expect: Fails, SQL: "SELECT id FROM (SELECT id FROM item WHERE id IN (1, 2) AND " + slow + " LIMIT 9) a" +
			" UNION SELECT id FROM (SELECT id FROM item WHERE id IN (3, 4) AND " + slow + " LIMIT 9) b" +
			" UNION SELECT id FROM (SELECT id FROM item WHERE id IN (5, 6) AND " + slow + " LIMIT 9) c"}); err != nil {
			t.Error(err)
		}
		pair.subject.clients[""].Must("SELECT 1")
	})
}

func TestIdleTimeouts(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, d := startItems(t, dialect), stoppings[dialect]
		limits := []string{"SET wait_timeout = 2"}
		if dialect == "postgres" {
			limits = []string{"SET idle_in_transaction_session_timeout = '2s'", "SET idle_session_timeout = '2s'"}
		}
		connect := func(statements ...string) *Client {
			c := Connect(t, r.Proxy.Database)
			for _, sql := range slices.Concat(limits, statements) {
				c.Must(sql)
			}
			return c
		}
		idle, idleInside := connect(), connect("BEGIN", "UPDATE item SET n = 7 WHERE id = 4", "UPDATE item SET n = 7 WHERE id = 5")
		busy, busyInside := connect("CREATE TEMPORARY TABLE kept (a int)"), connect("BEGIN", "UPDATE item SET n = 1 WHERE id = 3", "UPDATE item SET n = 1 WHERE id = 2", "UPDATE item SET n = 1 WHERE id = 1")
		for range 12 { // on one shard, which is not the first
			busy.Must("SELECT 1 FROM item WHERE id = 1 AND " + fmt.Sprintf(d.sleep, 0.1))
			busyInside.Must("SELECT 1 FROM item WHERE id = 1 AND " + fmt.Sprintf(d.sleep, 0.1))
		}
		busy.Must("SELECT * FROM kept")
		busyInside.Must("COMMIT")
		if o := Connect(t, r.Proxy.Database).Must("UPDATE item SET n = 0 WHERE id > 0"); dialect == "mysql" && o.Affected != 3 {
			t.Errorf("%d rows were changed", o.Affected)
		}
		for code, c := range map[string]*Client{"57P05": idle, "25P03": idleInside} {
			if o := c.Try("SELECT 1"); o.Err == nil || dialect == "postgres" && o.Code != code {
				t.Errorf("a session that idled too long gave %v", o)
			}
		}
	})
}
