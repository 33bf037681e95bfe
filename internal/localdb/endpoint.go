package localdb

import (
	"context"
	"database/sql"
	"net"
	"net/url"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Endpoint is a database and a login, on a server or behind a proxy.
type Endpoint struct {
	Dialect        string // "postgres" or "mysql"
	Host           string // with its port
	User, Password string
	Database       string
}

// URL returns the address as the configuration and psql spell it.
func (e Endpoint) URL() string {
	u := url.URL{Scheme: e.Dialect, User: url.UserPassword(e.User, e.Password), Host: e.Host, Path: "/" + e.Database}
	return u.String()
}

// Open connects with the dialect's usual Go driver, at its default settings.
func (e Endpoint) Open() (*sql.DB, error) {
	if e.Dialect == "postgres" {
		return sql.Open("pgx", e.URL())
	}
	return e.openMySQL(false)
}

func (e Endpoint) openMySQL(multiStatements bool) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Addr, config.User, config.Passwd, config.DBName = e.Host, e.User, e.Password, e.Database
	config.MultiStatements, config.Logger = multiStatements, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// FreeHost returns a loopback address on which nothing listens at the moment.
func FreeHost() (string, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return probe.Addr().String(), probe.Close()
}

// Await waits until a login succeeds, and returns the last failure if that takes too long or ctx
// ends first.
func (e Endpoint) Await(ctx context.Context) error {
	db, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if err = db.PingContext(ctx); err == nil {
			return nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
