package localdb

import (
	"context"
	"fmt"
)

// CreateUser makes an ordinary user, and an empty database of that user's for each name. Names and
// the password must need no quotes.
func (s *Server) CreateUser(ctx context.Context, user, password string, databases ...string) error {
	create, own := "CREATE USER %s PASSWORD '%s'", "ALTER DATABASE %s OWNER TO %s"
	if s.Dialect == "mysql" {
		create, own = "CREATE USER %s IDENTIFIED BY '%s'", "GRANT ALL ON %s.* TO %s"
	}
	statements := []string{fmt.Sprintf(create, user, password)}
	for _, name := range databases {
		statements = append(statements, "CREATE DATABASE "+name, fmt.Sprintf(own, name, user))
	}
	for _, statement := range statements {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// As returns where the server is, with another user's login.
func (s *Server) As(user, password, database string) Endpoint {
	return Endpoint{Dialect: s.Dialect, Host: s.Host, User: user, Password: password, Database: database}
}
