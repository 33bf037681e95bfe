package acceptance

import (
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

// onMySQL chooses by the servers that speak MySQL's protocol.
func onMySQL[T any](t testing.TB, mySQL, mariaDB T) T {
	t.Helper()
	if testdb.Version(t, "mysql").MySQL {
		return mySQL
	}
	return mariaDB
}
