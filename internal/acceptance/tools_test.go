package acceptance

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

// runTool runs one of a database's own programs against it, and returns what that prints. A word
// of complaint fails the test.
func runTool(t *testing.T, at testdb.Database, input, program string, args ...string) string {
	t.Helper()
	path, err := localdb.Find(program)
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(at.Host)
	switch {
	case program == "sysbench":
		driver := map[string]string{"postgres": "pgsql", "mysql": "mysql"}[at.Dialect]
		for option, value := range map[string]string{"host": host, "port": port, "user": at.User, "password": at.Password, "db": at.Name} {
			args = append([]string{"--" + driver + "-" + option + "=" + value}, args...)
		}
		args = append([]string{"--db-driver=" + driver}, args...)
	case at.Dialect == "mysql":
		args = slices.Concat([]string{"--no-defaults", "--default-character-set=utf8mb4", "-h" + host, "-P" + port, "-u" + at.User}, args, []string{at.Name})
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = append(os.Environ(), "PGHOST="+host, "PGPORT="+port, "PGUSER="+at.User, "PGPASSWORD="+at.Password, "PGDATABASE="+at.Name, "PGCLIENTENCODING=UTF8",
		"MYSQL_PWD="+at.Password)
	var out, complaints bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &complaints
	if err := cmd.Run(); err != nil || complaints.Len() > 0 && program != "pgbench" {
		t.Fatalf("%s on %s: %v\n%s\n%s", program, at.Name, err, tail(&complaints), tail(&out))
	}
	return out.String()
}

func tail(b *bytes.Buffer) []byte { return b.Bytes()[max(0, b.Len()-500):] }

// runScript runs SQL with the database's command-line client.
func runScript(t *testing.T, at testdb.Database, script string, args ...string) string {
	t.Helper()
	if at.Dialect == "mysql" {
		return runTool(t, at, script, "mariadb", args...)
	}
	return runTool(t, at, script, "psql", append(args, "-XqA", "-vON_ERROR_STOP=1")...)
}

func toolFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "tools", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// startFilled returns a rig with the same contents on both sides.
func startFilled(t *testing.T, dialect string) *Rig {
	t.Helper()
	r := Start(t, dialect, toolFile(t, "shop.yaml"))
	for _, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		runScript(t, at, toolFile(t, dialect+".sql"))
	}
	return r
}

// sameLines fails the test unless two texts are equal, and shows the lines that only one has.
func sameLines(t *testing.T, what, want, got string) {
	t.Helper()
	if want == got {
		return
	}
	only := func(a, b string) string {
		others := strings.Split(b, "\n")
		lines := slices.DeleteFunc(strings.Split(a, "\n"), func(line string) bool { return slices.Contains(others, line) })
		return strings.Join(lines[:min(len(lines), 20)], "\n")
	}
	t.Errorf("%s differs (%d and %d bytes).\nOnly one database has:\n%s\nOnly shardway has:\n%s", what, len(want), len(got), only(want, got), only(got, want))
}

func TestDescribeCommands(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startFilled(t, dialect)
		describe := func(at testdb.Database) string {
			script := strings.ReplaceAll(toolFile(t, "describe_"+dialect+".sql"), "{{db}}", at.Name)
			return strings.ReplaceAll(runScript(t, at, script), at.Name, logicalName)
		}
		sameLines(t, "the description", describe(r.Oracle), describe(r.Proxy.Database))

		databases := map[string][2]string{
			"postgres": {"SELECT datname FROM pg_database", "datname\napp\n(1 row)\n"},
			"mysql":    {"SHOW DATABASES", "Database\napp\ninformation_schema\n"},
		}[dialect]
		sameLines(t, "the list of databases", databases[1], runScript(t, r.Proxy.Database, databases[0]))
	})
}

func TestSizesAddUp(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startFilled(t, dialect)
		c := Connect(t, r.Proxy.Database)
		measures := []string{
			"SELECT pg_relation_size('booking')", "SELECT pg_catalog.pg_table_size(oid) FROM pg_class WHERE relname = 'booking'",
			"SELECT pg_indexes_size('public.booking'::text)", "SELECT pg_total_relation_size('booking')", "SELECT pg_relation_size('booking_pkey')",
			"SELECT relpages FROM pg_class WHERE oid = 'booking'::regclass",
		}
		if dialect == "mysql" {
			c.Must("ANALYZE TABLE booking")
			const from = " FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'booking'"
			measures = []string{"SELECT table_rows" + from, "SELECT data_length + index_length" + from}
			status := c.Must("SHOW TABLE STATUS WHERE Name = ?", "booking").Rows[0]
			if rows, next := status[4], status[10]; rows != "255" || next != "256" {
				t.Errorf("SHOW TABLE STATUS has %s rows and the next id %s", rows, next)
			}
		} else if listing := runScript(t, r.Proxy.Database, "\\dt+\n\\di+\n\\l+\n"); strings.Contains(listing, "directory") {
			t.Errorf("the listing shows the directory:\n%s", listing)
		}
		for _, sql := range measures {
			sum := 0
			for _, rows := range r.OnShards(sql) {
				n, _ := strconv.Atoi(rows[0][0])
				sum += n
			}
			if got := c.Must(sql).First(); got != strconv.Itoa(sum) || sum == 0 {
				t.Errorf("%s = %s, and the shards have %d", sql, got, sum)
			}
		}
	})
}

func TestPgbench(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "postgres", `tables:
  pgbench_accounts: {strategy: hash, key: aid}
  pgbench_tellers: {strategy: hash, key: tid}
  pgbench_branches: {strategy: hash, key: bid}
  pgbench_history: {strategy: key_affinity, parent: pgbench_accounts, key: aid}
`)
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	for _, initialize := range [][]string{{"--foreign-keys"}, {"-I", "dtpfGv"}} {
		runTool(t, r.Proxy.Database, "", "pgbench", append(initialize, "-iq")...)
		for _, mode := range []string{"simple", "extended", "prepared"} {
			runTool(t, r.Proxy.Database, "", "pgbench", "-c3", "-t15", "-M", mode)
			got := c.Must(`SELECT (SELECT count(*) FROM pgbench_accounts), count(*), sum(delta) = ALL (SELECT sum(abalance) FROM pgbench_accounts
				UNION ALL SELECT sum(tbalance) FROM pgbench_tellers UNION ALL SELECT sum(bbalance) FROM pgbench_branches) OR $1,
				(SELECT count(*) FROM pg_constraint WHERE contype = 'f') FROM pgbench_history`, strconv.FormatBool(mode != "simple")).Rows[0]
			if want := []string{"100000", "45", "t", "5"}; !slices.Equal(got, want) { // each run empties the history
				t.Errorf("after %v and a %s run: %v, want %v", initialize, mode, got, want)
			}
		}
	}
	r.Check()
}

var sysbenchEvents = regexp.MustCompile(`total number of events: +(\d+)`)

func TestSysbench(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  sbtest1: {strategy: round_robin}\n  sbtest2: {strategy: hash, key: id}\n")
		run := func(at testdb.Database, script string, args ...string) string {
			return runTool(t, at, "", "sysbench", append([]string{script, "--tables=2", "--table-size=300", "--time=0", "--events=20", "--rand-seed=7"}, args...)...)
		}
		pair := r.Pair()
		sides := []testdb.Database{r.Oracle, r.Proxy.Database}
		for _, at := range sides {
			run(at, "oltp_read_write", "prepare")
		}
		for _, script := range []string{
			"oltp_point_select", "oltp_read_only", "oltp_read_write", "oltp_write_only", "oltp_update_index", "oltp_update_non_index",
			"oltp_insert", "oltp_delete", "select_random_points", "select_random_ranges",
		} {
			for _, at := range sides {
				run(at, script, "run")
			}
			pair.Must("SELECT id FROM sbtest1", "SELECT id FROM sbtest2") // the seed decides which rows it takes, but not their values
		}
		if events := sysbenchEvents.FindStringSubmatch(run(r.Proxy.Database, "oltp_read_write", "--threads=4", "run")); events == nil || events[1] != "20" {
			t.Errorf("four threads ran %v", events)
		}
		r.Check()
		for _, at := range sides {
			run(at, "oltp_read_write", "cleanup")
			for _, step := range []string{"prepare", "run", "cleanup"} {
				runTool(t, at, "", "sysbench", "bulk_insert", "--time=0", "--events=500", step)
			}
		}
		pair.Must("SELECT count(*) FROM information_schema.tables WHERE table_name LIKE 'sbtest%' AND table_schema IN ('public', '{{db}}')")
	})
}
