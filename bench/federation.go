package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/localdb"
)

// federation is a database's own way to spread a table over servers. It keeps no key unique over
// them and may commit half a transaction, and postgres_fdw fails the second of two updates of a row.
// So it takes part in only some works.
type federation struct {
	name  string
	works []string
	// link returns what an administrator runs on the front server, so that it knows the shards as s0 and s1.
	link func(shards []localdb.Endpoint) []string
	// spread returns what makes a table on the front server, whose rows are in the shards' tables of that name.
	spread func(name, columns string) []string
}

var postgresFDW = &federation{
	name:  "postgres_fdw",
	works: []string{"insert-hash", "insert-id", "select", "select-one"},
	link: func(shards []localdb.Endpoint) []string {
		statements := []string{"CREATE EXTENSION postgres_fdw"}
		for i, e := range shards {
			host, port := hostAndPort(e)
			statements = append(statements,
				fmt.Sprintf("CREATE SERVER s%d FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%s', dbname '%s', sslmode 'disable')", i, host, port, e.Database),
				fmt.Sprintf("CREATE USER MAPPING FOR %s SERVER s%d OPTIONS (user '%[1]s', password '%[3]s')", e.User, i, e.Password),
				fmt.Sprintf("GRANT USAGE ON FOREIGN SERVER s%d TO %s", i, e.User))
		}
		return statements
	},
	spread: func(name, columns string) []string {
		const part = "CREATE FOREIGN TABLE %[1]s_%[2]d PARTITION OF %[1]s FOR VALUES WITH (MODULUS 2, REMAINDER %[2]d) SERVER s%[2]d OPTIONS (table_name '%[1]s')"
		return []string{
			fmt.Sprintf("CREATE TABLE %s (%s) PARTITION BY HASH (id)", name, strings.Replace(columns, " PRIMARY KEY", "", 1)),
			fmt.Sprintf(part, name, 0), fmt.Sprintf(part, name, 1),
		}
	},
}

var spider = &federation{
	name:  "Spider",
	works: []string{"insert-hash", "select", "select-one"}, // its clients hang in insert-id
	link: func(shards []localdb.Endpoint) []string {
		statements := []string{"INSTALL SONAME 'ha_spider' /* from the package mariadb-plugin-spider */"}
		for i, e := range shards {
			host, port := hostAndPort(e)
			statements = append(statements, fmt.Sprintf(
				"CREATE SERVER s%d FOREIGN DATA WRAPPER mysql OPTIONS (HOST '%s', PORT %s, DATABASE '%s', USER '%s', PASSWORD '%s')",
				i, host, port, e.Database, e.User, e.Password))
		}
		return statements
	},
	spread: func(name, columns string) []string {
		return []string{fmt.Sprintf(`CREATE TABLE %[1]s (%[2]s) ENGINE = SPIDER COMMENT 'wrapper "mysql", table "%[1]s"'
			PARTITION BY HASH (id) (PARTITION p0 COMMENT 'srv "s0"', PARTITION p1 COMMENT 'srv "s1"')`, name, columns)}
	},
}

// federate adds a front server for the shards' servers, as the last target.
func federate(ctx context.Context, d *dialect, r *rig) error {
	front, err := localdb.Start(ctx, d.name, localdb.Options{})
	if err != nil {
		return err
	}
	r.servers = append(r.servers, front)
	login := r.targets[direct]
	t := &target{name: d.federation.name, Endpoint: front.As(login.User, login.Password, "federated"), federation: d.federation}
	for _, s := range r.servers[1:3] {
		t.stores = append(t.stores, s.As(t.User, t.Password, t.Database))
	}
	r.targets = append(r.targets, t)
	if err := front.CreateUser(ctx, t.User, t.Password, t.Database); err != nil {
		return err
	}
	return execute(ctx, front.As(front.User, front.Password, t.Database), d.federation.link(t.stores)...)
}
