package schema_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	mycatalog "github.com/shardway/shardway/internal/mysql/catalog"
	mywire "github.com/shardway/shardway/internal/mysql/wire"
	pgcatalog "github.com/shardway/shardway/internal/postgres/catalog"
	pgwire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/partition"
)

// TestCatalog runs the files in testdata/both and testdata/DIALECT, each on an empty database.
//
//	exec                        runs SQL
//	function name=F             defines a function of no arguments, whose body is the input
//	trigger name=G table=T      defines a trigger before each row's insert, likewise
//	place                       lists tables, one a line: "T reference" or "T hash COLUMN"
//	tables                      prints the tables that the input names
//	functions                   prints the functions that the input names
//	unsafe                      prints what is unsafe and what views reach, among the input's names
//	defaults table=T            checks that T's defaults give the same row as the server's own
//	session                     checks that the input, one statement a line, changes nothing that is read
//
// A command with only=mariadb or only=mysql is for that server.
func TestCatalog(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		for _, folder := range []string{"both", dialect} {
			files, err := os.ReadDir(filepath.Join("testdata", folder))
			check(t, err)
			for _, file := range files {
				t.Run(dialect+"/"+file.Name(), func(t *testing.T) {
					datadriven.RunTest(t, filepath.Join("testdata", folder, file.Name()), newFixture(t, dialect).run)
				})
			}
		}
	}
}

type fixture struct {
	db        *sql.DB
	connector shard.Connector
	codec     shard.Codec
	read      func(shard.Conn) (*schema.Catalog, error)
	syntax    query.Syntax
	placed    []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, dialect string) *fixture {
	database := testdb.Create(t, dialect, 0)
	f := &fixture{db: database.Open(t)}
	var err error
	if dialect == "mysql" {
		f.codec, f.read = mywire.Codec{}, new(mycatalog.Reader).Read
		f.connector, err = mywire.NewConnector(database.URL(), database.Name)
	} else {
		f.codec, f.read = pgwire.Codec{}, new(pgcatalog.Reader).Read
		f.connector, err = pgwire.NewConnector(database.URL(), database.Name)
	}
	check(t, err)
	f.syntax = f.connect(t).Settings().Syntax
	return f
}

func (f *fixture) connect(t *testing.T) shard.Conn {
	c, err := f.connector.Connect(t.Context(), shard.Login{})
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// catalog reads the catalog on c, and places its tables.
func (f *fixture) catalog(t *testing.T, c shard.Conn) *schema.Catalog {
	catalog, err := f.read(c)
	check(t, err)
	for _, line := range f.placed {
		fields := strings.Fields(line)
		table := find(t, catalog, fields[0])
		table.Placement = &schema.Placement{Strategy: partition.Strategy(fields[1])}
		for _, name := range fields[2:] {
			table.Placement.Key = append(table.Placement.Key, table.Column(name))
		}
	}
	catalog.MarkUnsafe(f.syntax, schema.Promises{})
	return catalog
}

func lookup(c *schema.Catalog, label string) *schema.Table {
	for _, table := range c.Tables {
		if table.Label == label {
			return table
		}
	}
	return nil
}

func find(t *testing.T, c *schema.Catalog, label string) *schema.Table {
	table := lookup(c, label)
	if table == nil {
		t.Fatalf("no table %s", label)
	}
	return table
}

func (f *fixture) run(t *testing.T, d *datadriven.TestData) string {
	var name, table string
	d.MaybeScanArgs(t, "name", &name)
	d.MaybeScanArgs(t, "table", &table)
	if d.HasArg("only") {
		var servers string
		d.ScanArgs(t, "only", &servers)
		fits, err := testdb.Version(t, "mysql").Fits(servers)
		if check(t, err); !fits {
			return d.Expected
		}
	}
	switch d.Cmd {
	case "exec":
		return f.exec(t, d.Input, d.Input)
	case "function":
		return f.exec(t,
			fmt.Sprintf("CREATE FUNCTION %s() RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN %s END$$", name, d.Input),
			fmt.Sprintf("CREATE FUNCTION %s() RETURNS int DETERMINISTIC BEGIN %s END", name, d.Input))
	case "trigger":
		head := fmt.Sprintf("CREATE TRIGGER %s BEFORE INSERT ON %s FOR EACH ROW", name, table)
		return f.exec(t,
			fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s RETURN NEW; END$$; %s EXECUTE FUNCTION %[1]s()",
				name, strings.ReplaceAll(d.Input, "SET NEW.", "NEW."), head),
			fmt.Sprintf("%s BEGIN %s END", head, d.Input))
	case "place":
		f.placed = append(f.placed, strings.Split(d.Input, "\n")...)
		return ""
	case "defaults":
		return f.checkDefaults(t, table, d.Input)
	case "session":
		return f.checkSession(t, d.Input)
	}
	c := f.connect(t)
	defer c.Close()
	return printers[d.Cmd](f.catalog(t, c), strings.Fields(d.Input))
}

func (f *fixture) exec(t *testing.T, postgres, mysql string) string {
	statement := postgres
	if f.syntax.MySQL {
		statement = mysql
	}
	_, err := f.db.ExecContext(t.Context(), statement)
	check(t, err)
	return ""
}

// checkDefaults inserts one row of the server's defaults, and one of the catalog's under the given
// settings, and returns how many different rows that makes.
func (f *fixture) checkDefaults(t *testing.T, label, settings string) string {
	c := f.connect(t)
	table := find(t, f.catalog(t, c), label)
	var implicit, explicit []string
	for _, column := range table.Columns {
		implicit, explicit = append(implicit, "DEFAULT"), append(explicit, column.Default)
	}
	insert := func(values []string) string {
		return "INSERT INTO " + table.SQL + " VALUES (" + strings.Join(values, ", ") + ")"
	}
	check(t, shard.Exec(c, insert(implicit), settings))
	check(t, shard.Exec(c, insert(explicit)))
	rows, err := shard.Query(c, f.codec, "SELECT DISTINCT * FROM "+table.SQL)
	check(t, err)
	if len(rows) != 1 {
		return fmt.Sprintf("%q from %q", rows, explicit)
	}
	return "same"
}

// checkSession runs all but the last line, and reads the catalog. That must equal a new session's,
// and must not change the answer to the last line.
func (f *fixture) checkSession(t *testing.T, script string) string {
	c, lines := f.connect(t), strings.Split(script, "\n")
	want := printAll(f.catalog(t, c))
	for _, line := range lines[:len(lines)-1] {
		check(t, shard.Exec(c, line))
	}
	state := func() string {
		rows, err := shard.Query(c, f.codec, lines[len(lines)-1])
		check(t, err)
		return fmt.Sprintf("%q %c", rows, c.Status())
	}
	before := state()
	if got := printAll(f.catalog(t, c)); got != want {
		return "read\n" + got + "in place of\n" + want
	}
	if after := state(); after != before {
		return before + " became " + after
	}
	return "same"
}
