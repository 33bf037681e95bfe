package acceptance

import (
	"bytes"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/testdb"
)

// A role, and a default that ALTER ROLE sets, hold on every shard and for no other client of the same user.
func TestRolesFollowTheirSession(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		g := startGuested(t, dialect)
		role, done := g.name+"_role", map[string]bool{}
		for _, db := range append(g.Shards, g.Oracle) {
			admin := Connect(t, db)
			if !done[db.Host] {
				done[db.Host] = true
				admin.Must("CREATE ROLE " + role)
				admin.Must("GRANT " + role + " TO " + g.name)
				t.Cleanup(func() { admin.Must("DROP ROLE " + role) })
				if dialect == "postgres" {
					admin.Must("ALTER ROLE " + g.name + " NOINHERIT")
					admin.Must("REVOKE " + role + " FROM " + g.name + "; GRANT " + role + " TO " + g.name)
				}
			}
			admin.Must("GRANT SELECT ON tenant TO " + role)
			if dialect == "postgres" {
				t.Cleanup(func() { admin.Must("DROP OWNED BY " + role) })
			}
		}
		g.grant("SELECT ON kind")
		try := func(connection, sql string, expect Expectation) {
			t.Helper()
			if _, err := g.guest.Compare(Step{SQL: sql, Connection: connection, Expect: expect}); err != nil {
				t.Errorf("%s: %s\n%v", connection, sql, err)
			}
		}
		reads := func(connection string, expect Expectation) {
			t.Helper()
			for _, where := range []string{"id > 0", "id = 1", "id = 2", "id = 3", "id = 4"} {
				try(connection, "SELECT name FROM tenant WHERE "+where, expect)
			}
		}
		reads("a", Fails)
		try("a", "SET ROLE "+role, Succeeds)
		try("a", "SET ROLE nobody_has_this", Fails)
		for range 2 {
			reads("a", Succeeds)
			reads("b", Fails)
		}
		try("a", "SET ROLE NONE", Succeeds)
		reads("a", Fails)
		if dialect == "postgres" {
			g.owner.Must("ALTER ROLE " + g.name + " SET role = " + role)
			reads("c", Succeeds)
			reads("b", Fails)
		}
	})
}

// COM_CHANGE_USER leaves nothing of the session before.
func TestChangeOfUserStartsAfresh(t *testing.T) {
	t.Parallel()
	g := startGuested(t, "mysql")
	g.grant("SELECT ON tenant")
	c, lock := Connect(t, g.Proxy.Database), "'"+g.name+"'"
	c.Must("SET @x = 1, time_zone = '+05:00'; CREATE TEMPORARY TABLE tenant (a int); DO GET_LOCK(" + lock + ", 0), LAST_INSERT_ID(4)")
	c.Must("BEGIN; DELETE FROM pay")
	changeUser(t, c, g.as(g.Proxy.Database))
	const state = "SELECT concat_ws(' ', count(*), @x, @@time_zone, LAST_INSERT_ID(), LEFT(CURRENT_USER(), 5)) FROM tenant"
	if got := c.Must(state).First(); got != "12 SYSTEM 0 guest" || c.Try("SELECT * FROM pay").Code != "1142" {
		t.Errorf("the state is %q, or the privileges are the old ones", got)
	}
	other := Connect(t, g.Proxy.Database)
	if rows, locked := other.Must("SELECT count(*) FROM pay").First(), other.Must("SELECT GET_LOCK("+lock+", 30)").First(); rows != "9" || locked != "1" {
		t.Errorf("%s rows are left, and the lock gave %s", rows, locked)
	}
}

// changeUser names no known plugin, so that it is sent one with a new challenge.
func changeUser(t *testing.T, c *Client, login testdb.Database) {
	conn := c.driver.(*mysqlDriver).conn
	send := func(text string) {
		if err := conn.WritePacket([]byte("\x00\x00\x00\x00" + text)); err != nil {
			t.Fatal(err)
		}
	}
	read := func() []byte {
		packet, err := conn.ReadPacket()
		if err != nil || packet[0] == mysql.ERR_HEADER {
			t.Fatalf("changing the user: %q, %v", packet, err)
		}
		return packet
	}
	conn.ResetSequence()
	send("\x11" + login.User + "\x00\x00" + login.Name + "\x00\x2d\x00unknown\x00")
	plugin, challenge, _ := bytes.Cut(read()[1:], []byte{0})
	prove := mysql.CalcNativePassword
	if string(plugin) == mysql.AUTH_CACHING_SHA2_PASSWORD {
		prove = mysql.CalcCachingSha2Password
	}
	send(string(prove(challenge[:20], []byte(login.Password))))
	for read()[0] != mysql.OK_HEADER {
	}
}
