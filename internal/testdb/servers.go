package testdb

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/shardway/shardway/internal/localdb"
)

// Servers is how many servers of each dialect the tests use.
const Servers = 3

// Variable returns the name of the environment variable that lists a dialect's servers.
func Variable(dialect string) string { return "SHARDWAY_TEST_" + strings.ToUpper(dialect) }

// locate returns the database on a server from which others are created.
func locate(dialect string, server int) (Database, error) {
	name := Variable(dialect)
	list := os.Getenv(name)
	if list == "" {
		var err error
		if list, err = ownServer(dialect, server); err != nil {
			return Database{}, err
		}
	}
	urls := strings.Split(list, ",")
	u, err := url.Parse(strings.TrimSpace(urls[server%len(urls)]))
	if err != nil || u.Scheme != dialect || u.Port() == "" {
		return Database{}, fmt.Errorf("%s must be URLs like %s://USER:PASSWORD@HOST:PORT/, with commas between", name, dialect)
	}
	d := Database{Dialect: dialect, Host: u.Host, User: u.User.Username(), Name: strings.TrimPrefix(u.Path, "/")}
	d.Password, _ = u.User.Password()
	if dialect == "postgres" {
		d.Name = cmp.Or(d.Name, "postgres")
	}
	return d, nil
}

// own holds, by dialect and number, the functions that start this process's servers once.
var own sync.Map

// ownServer returns the URL of a server that lasts as long as this process.
func ownServer(dialect string, server int) (string, error) {
	start, _ := own.LoadOrStore(fmt.Sprint(dialect, server), sync.OnceValues(func() (*localdb.Server, error) {
		return localdb.Start(context.Background(), dialect, localdb.Options{Quick: true})
	}))
	s, err := start.(func() (*localdb.Server, error))()
	if err != nil {
		return "", err
	}
	return s.URL(""), nil
}
