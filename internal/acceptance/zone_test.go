package acceptance

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

// The test has a server of its own, since it adds a time zone, whose clocks go back at fallBack.
func TestMoveKeepsAnInstantOfTheRepeatedHour(t *testing.T) {
	t.Parallel()
	const fallBack = 1_603_587_600
	server, err := localdb.Start(t.Context(), "mysql", localdb.Options{Quick: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	login := testdb.Database{Dialect: "mysql", Host: server.Host, User: server.User, Password: server.Password, Name: "mysql"}
	admin, r := Connect(t, login), &Rig{Dialect: "mysql", Path: filepath.Join(t.TempDir(), "shardway.yaml"), t: t}
	admin.Must("INSERT INTO time_zone VALUES (1, 'N')")
	admin.Must("INSERT INTO time_zone_name VALUES ('Here', 1)")
	admin.Must("INSERT INTO time_zone_transition_type VALUES (1, 0, 3600, 0, 'W'), (1, 1, 7200, 1, 'S')")
	admin.Must(fmt.Sprintf("INSERT INTO time_zone_transition VALUES (1, %d, 1), (1, %d, 0)", fallBack-10_000_000, fallBack))
	for _, login.Name = range []string{"s0", "s1"} {
		admin.Must("CREATE DATABASE " + login.Name)
		r.Shards = append(r.Shards, login)
	}
	r.Configure("tables: {event: {strategy: round_robin}}")
	r.Proxy = r.StartProxy()

	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE event (id int PRIMARY KEY, at timestamp(3) NULL, before_it timestamp NULL, never timestamp NULL)")
	c.Must(fmt.Sprintf("INSERT INTO event VALUES (1, FROM_UNIXTIME(%d + 600.25), FROM_UNIXTIME(%[1]d - 600), NULL)", fallBack))
	c.Must("SET time_zone = 'Here'")
	const read = "SELECT CONCAT_WS(' ', UNIX_TIMESTAMP(at), UNIX_TIMESTAMP(before_it), at, never, @@time_zone) FROM event"
	want := c.Must(read).First()
	c.Must("UPDATE event SET id = 2")
	if got := c.Must(read).First(); got != want {
		t.Errorf("%s became %s", want, got)
	}
}
