// Package testdb gives tests empty databases on real servers.
package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"testing"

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
	return fmt.Sprintf("%s://%s:%s@%s/%s", d.Dialect, d.User, d.Password, d.Host, d.Name)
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
	d := Database{Dialect: dialect, Host: fmt.Sprint("127.0.0.1:", 25400+server), User: "lab", Password: "lab", Name: "postgres"}
	force := " WITH (FORCE)"
	if dialect == "mysql" {
		d.Host, d.Name, force = fmt.Sprint("127.0.0.1:", 25410+server), "", ""
	}
	admin := d.Open(t)
	d.Name = "test_" + strings.ToLower(rand.Text()[:10])
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+d.Name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := admin.ExecContext(context.Background(), "DROP DATABASE "+d.Name+force); err != nil {
			t.Error(err)
		}
	})
	return d
}
