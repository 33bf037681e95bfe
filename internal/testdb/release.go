package testdb

import (
	"cmp"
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

var series = regexp.MustCompile(`\bseq_(\d+)_to_(\d+)\b( (?:AS )?[a-z]\w?\b)?`)

// Respell puts a query in the place of each of MariaDB's tables such as seq_1_to_9, if r is MySQL.
func (r Release) Respell(sql string) string {
	if !r.MySQL {
		return sql
	}
	return series.ReplaceAllStringFunc(sql, func(table string) string {
		m := series.FindStringSubmatch(table)
		return fmt.Sprintf("(SELECT n - 1 + %s AS seq FROM JSON_TABLE(CONCAT('[0', REPEAT(',0', %s - %[1]s), ']'), '$[*]' COLUMNS (n FOR ORDINALITY)) j"+
			" LIMIT 18446744073709551615)%[3]s", m[1], m[2], cmp.Or(m[3], " "+table))
	})
}
