package commit

import (
	"testing"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

func TestResolveAsMemberOfTheBranchsRole(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	database := testdb.Create(t, "postgres", 0)
	connector, err := wire.NewConnector(database.URL(), "shop")
	must(err)
	connect := func(login shard.Login) shard.Conn {
		c, err := connector.Connect(t.Context(), login)
		must(err)
		t.Cleanup(c.Close)
		return c
	}
	admin, client, owner := connect(shard.Login{}), database.Name+"_client", database.Name+"_owner"
	must(shard.Exec(admin, "CREATE ROLE "+client, "CREATE USER "+owner+" PASSWORD 'secret' IN ROLE "+client))
	t.Cleanup(func() { must(shard.Exec(admin, "DROP ROLE "+owner+", "+client)) })
	must(shard.Exec(admin, "BEGIN", "SET LOCAL ROLE "+client, "PREPARE TRANSACTION '"+database.Name+"'"))

	c := connect(shard.Login{User: owner, Password: "secret"})
	for range 2 { // the second finds it gone
		must(Dialect{}.Resolve(c, database.Name, true))
		must(c.Use(nil))
	}
	if left, err := (Dialect{}).Prepared(c); err != nil || len(left) > 0 {
		t.Errorf("still prepared: %v, %v", left, err)
	}
	if user, err := column(c, "SELECT current_user"); err != nil || user[0] != owner {
		t.Errorf("the connection runs as %v, %v", user, err)
	}
}
