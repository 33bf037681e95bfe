package acceptance

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

var (
	// dumpNoise is the lines that differ between any two dumps.
	dumpNoise = regexp.MustCompile(`(?m)^(\\(un)?restrict |-- Host: ).*$`)
	// dumpedRows finds the rows of one table, which come in no order.
	dumpedRows = regexp.MustCompile(`(?ms)FROM stdin;\n(.*?)^\\\.$|^INSERT INTO [^\n]* VALUES\n(.*?);$`)
)

// canonical returns a dump with its rows in order.
func canonical(at testdb.Database, dump string) string {
	dump = strings.ReplaceAll(dumpNoise.ReplaceAllString(dump, ""), at.Name, logicalName)
	return dumpedRows.ReplaceAllStringFunc(dump, func(block string) string {
		lines := strings.Split(strings.ReplaceAll(strings.TrimSuffix(block, ";"), "),\n", ")\n"), "\n")
		slices.Sort(lines[1:])
		return strings.Join(lines, "\n")
	})
}

// dumpMethod is a way to dump a database as a script, or into an archive that pg_restore reads.
type dumpMethod struct {
	name          string
	dump, restore []string
	archive       bool
}

var dumpMethods = map[string][]dumpMethod{
	"postgres": {
		{name: "plain"},
		{name: "in one transaction", dump: []string{"--rows-per-insert=150"}, restore: []string{"-1", "-f-"}},
		{name: "custom", dump: []string{"-Fc"}, archive: true},
		{name: "parallel", dump: []string{"-Fd", "-j3"}, restore: []string{"-j3"}, archive: true},
	},
	"mysql": {
		{name: "locking"},
		{name: "in one transaction", dump: []string{"--single-transaction"}},
	},
}

// take returns the script, or the archive's path.
func (m dumpMethod) take(t *testing.T, at testdb.Database) string {
	t.Helper()
	if at.Dialect == "mysql" {
		dump := runTool(t, at, "", "mariadb-dump", append(m.dump, "--routines", "--events", "--skip-dump-date")...)
		return strings.NewReplacer("` VALUES (", "` VALUES\n(", ") VALUES (", ") VALUES\n(", "),(", "),\n(").Replace(dump) // MySQL's has a table's rows on one line
	}
	if !m.archive {
		return runTool(t, at, "", "pg_dump", m.dump...)
	}
	path := filepath.Join(t.TempDir(), "dump")
	runTool(t, at, "", "pg_dump", append(m.dump, "-f", path)...)
	return path
}

func (m dumpMethod) put(t *testing.T, at testdb.Database, dump string) {
	t.Helper()
	if m.archive {
		runTool(t, at, "", "pg_restore", append(m.restore, "-e", "-d", at.Name, dump)...)
	} else {
		runScript(t, at, dump, m.restore...)
	}
}

func TestDumpAndRestore(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startFilled(t, dialect)
		contents := func(at testdb.Database) string { return canonical(at, dumpMethod{}.take(t, at)) }
		want := contents(r.Oracle)
		sameLines(t, "the dump", want, contents(r.Proxy.Database))
		for _, m := range dumpMethods[dialect] {
			dump, copies := m.take(t, r.Proxy.Database), Start(t, dialect, toolFile(t, "shop.yaml"))
			m.put(t, copies.Oracle, dump)
			sameLines(t, m.name+", restored into one database,", want, contents(copies.Oracle))
			m.put(t, copies.Proxy.Database, dump)
			sameLines(t, m.name+", restored through shardway,", want, contents(copies.Proxy.Database))
			copies.Check()
			copies.Pair().Must("INSERT INTO account (customer_id, balance) VALUES (5, 1)", "SELECT max(id) FROM account",
				"SELECT n.id, a.customer_id FROM annotation n JOIN booking b ON b.id = n.booking_id JOIN account a ON a.id = b.account_id")
		}
	})
}

// TestRestoreOverOldContents restores into a database that has the tables already.
func TestRestoreOverOldContents(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r, m := startFilled(t, dialect), dumpMethod{}
		if dialect == "postgres" {
			m.dump = []string{"--clean", "--if-exists"}
		}
		dump := m.take(t, r.Oracle)
		Connect(t, r.Proxy.Database).Must("DELETE FROM annotation WHERE id < 100")
		m.put(t, r.Proxy.Database, dump)
		sameLines(t, "the dump", canonical(r.Oracle, dump), canonical(r.Proxy.Database, m.take(t, r.Proxy.Database)))
		r.Check()
	})
}

var dumpedBalance = regexp.MustCompile(`(?m)^\s*\(?\d+[,\t] ?(-?\d+)`)

func TestDumpIsConsistent(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  debit: {strategy: hash, key: id}\n  credit: {strategy: hash, key: id}\n")
		c := Connect(t, r.Proxy.Database)
		for _, table := range []string{"debit", "credit"} {
			c.Must("CREATE TABLE " + table + " (id int PRIMARY KEY, balance int)")
			c.Must("INSERT INTO " + table + " VALUES (0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 0), (7, 0)")
		}
		var writers sync.WaitGroup
		var done atomic.Bool
		defer writers.Wait()
		defer done.Store(true)
		transfer := func(c *Client, n int) {
			for _, sql := range []string{
				"BEGIN", fmt.Sprint("UPDATE credit SET balance = balance + 1 WHERE id = ", n%8),
				fmt.Sprint("UPDATE debit SET balance = balance - 1 WHERE id = ", n%7), "COMMIT",
			} {
				if c.Try(sql).Err != nil {
					c.Try("ROLLBACK")
					return
				}
			}
		}
		transfer(c, 1)
		for _, at := range []*Proxy{r.Proxy, r.StartProxy()} {
			c := Connect(t, at.Database)
			writers.Go(func() {
				for n := 0; !done.Load(); n++ {
					transfer(c, n)
				}
			})
		}
		for _, m := range slices.Repeat(dumpMethods[dialect], 3) {
			dump := m.take(t, r.Proxy.Database)
			if m.archive {
				dump = runTool(t, r.Oracle, "", "pg_restore", "-f-", dump)
			}
			balances, sum, moved := dumpedBalance.FindAllStringSubmatch(dump, -1), 0, 0
			for _, match := range balances {
				n, _ := strconv.Atoi(match[1])
				sum, moved = sum+n, moved+max(n, 0)
			}
			if len(balances) != 16 || sum != 0 || moved == 0 {
				t.Errorf("%s: %d balances add up to %d, after %d transfers", m.name, len(balances), sum, moved)
			}
		}
	})
}
