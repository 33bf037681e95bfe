// Package testdb gives tests empty databases on real servers.
//
// The servers are those in SHARDWAY_TEST_POSTGRES and SHARDWAY_TEST_MYSQL: administrators' URLs,
// with commas between. "make test" starts servers and sets both. Where one is unset, the test process
// starts servers of its own.
package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // registers "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
)

// Dialects lists the URL schemes.
var Dialects = []string{"postgres", "mysql"}

// Database is one database, which is dropped when the test ends.
type Database struct {
	Dialect        string
	Host           string // with its port
	User, Password string
	Name           string
}

// URL returns the database's address as the configuration spells it.
func (d Database) URL() string {
	return fmt.Sprintf("%s://%s@%s/%s", d.Dialect, url.UserPassword(d.User, d.Password), d.Host, d.Name)
}

// Open connects with the dialect's usual Go driver.
func (d Database) Open(t testing.TB) *sql.DB {
	t.Helper()
	driver, dsn := "pgx", d.URL()+"?sslmode=disable"
	if d.Dialect == "mysql" {
		driver, dsn = "mysql", fmt.Sprintf("%s:%s@tcp(%s)/%s?multiStatements=true", d.User, d.Password, d.Host, d.Name)
	}
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Create makes an empty database on server 0, 1 or 2.
func Create(t testing.TB, dialect string, server int) Database {
	t.Helper()
	d, err := locate(dialect, server)
	if err != nil {
		t.Fatal(err)
	}
	force := ""
	if dialect == "postgres" {
		force = " WITH (FORCE)"
	}
	admin := d.Open(t)
	d.Name = "test_" + strings.ToLower(rand.Text()[:10])
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+d.Name); err != nil {
		t.Fatalf("%v. Check %s", err, Variable(dialect))
	}
	t.Cleanup(func() {
		if _, err := admin.ExecContext(context.Background(), "DROP DATABASE "+d.Name+force); err != nil {
			t.Error(err)
		}
	})
	return d
}

// DropSlots has the test end by dropping the database's replication slots, which would keep it from
// being dropped itself.
func (d Database) DropSlots(t testing.TB) {
	if d.Dialect != "postgres" {
		return
	}
	const slots = " FROM pg_replication_slots WHERE database = current_database();"
	db := d.Open(t)
	t.Cleanup(func() {
		for began := time.Now(); ; time.Sleep(30 * time.Millisecond) {
			_, err := db.Exec("SELECT pg_terminate_backend(active_pid)" + slots + "SELECT pg_drop_replication_slot(slot_name)" + slots)
			if err == nil {
				return
			} else if time.Since(began) > Hung {
				t.Fatal(err)
			}
		}
	})
}

// OnBoth runs a test on each dialect, at once.
func OnBoth(t *testing.T, test func(t *testing.T, dialect string)) {
	for _, dialect := range Dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(t, dialect)
		})
	}
}
