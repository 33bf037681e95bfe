package testdb

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Release says which product a dialect's servers are.
type Release struct {
	MariaDB bool
	MySQL   bool // itself, not MariaDB
	Number  int  // the major version
}

var releases sync.Map

// Version returns the release of a dialect's servers, for tests whose SQL must differ with it.
func Version(t testing.TB, dialect string) Release {
	t.Helper()
	if known, ok := releases.Load(dialect); ok {
		return known.(Release)
	}
	d, err := locate(dialect, 0)
	if err != nil {
		t.Fatal(err)
	}
	var text string
	if err := d.Open(t).QueryRowContext(t.Context(), "SELECT version()").Scan(&text); err != nil {
		t.Fatalf("%v. Check %s", err, Variable(dialect))
	}
	r := Release{MariaDB: strings.Contains(text, "MariaDB")}
	r.MySQL = dialect == "mysql" && !r.MariaDB
	_, _ = fmt.Sscanf(strings.TrimPrefix(text, "PostgreSQL "), "%d", &r.Number)
	releases.Store(dialect, r)
	return r
}

var marker = regexp.MustCompile(`^(?:mariadb|mysql|postgres (before )?(\d+))$`)

// Fits reports whether r is one of the servers that a test file names: "mariadb", "mysql",
// "postgres 17" for that or a later one, or "postgres before 17".
func (r Release) Fits(servers string) (bool, error) {
	match := marker.FindStringSubmatch(servers)
	switch {
	case match == nil:
		return false, fmt.Errorf(`%q names no server: use "mariadb", "mysql", "postgres N" or "postgres before N"`, servers)
	case r.MariaDB || r.MySQL || match[2] == "":
		return r.MariaDB && servers == "mariadb" || r.MySQL && servers == "mysql", nil
	}
	n, _ := strconv.Atoi(match[2])
	return r.Number < n == (match[1] != ""), nil
}
