package router_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	mysqlkeys "github.com/shardway/shardway/internal/mysql/keys"
	postgreskeys "github.com/shardway/shardway/internal/postgres/keys"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// tables is the schema that testdata/shardway.yaml places: columns, then the primary key and the
// unique keys. A column is an integer unless it is one of textColumns.
var tables = map[string]string{
	"customer": "id email name / id / email",
	"account":  "id customer_id balance / id",
	"entry":    "id account_id amount / id",
	"note":     "id customer_id name / id",
	"orders":   "id customer_id total name / customer_id id",
	"visit":    "token n / token",
	"stock":    "part depot sku n / part depot sku",
	"shelf":    "part id depot n / part id",
	"country":  "id name / id",
	"setting":  "id name / id",
}

var textColumns = []string{"email", "name", "token"}

var functions = map[string]schema.Function{
	"count": {Aggregate: true}, "sum": {Aggregate: true}, "now": {Clock: true}, "random": {Volatile: true},
	"chosen": {Reads: true}, "nextval": {Volatile: true, Session: true}, "balance_of": {Unsafe: `function "balance_of" uses sharded table "account"`},
}

func testCatalog(t testing.TB, syntax query.Syntax) *schema.Catalog {
	file, err := config.Load("testdata/shardway.yaml")
	if err != nil {
		t.Fatal(err)
	}
	home := "public"
	if syntax.MySQL {
		home = ""
	}
	c := &schema.Catalog{Tables: map[schema.Name]*schema.Table{}, Functions: functions}
	for label, definition := range tables {
		name := schema.Name{Schema: home, Name: label}
		c.Tables[name] = testTable(name, definition, syntax)
	}
	view := schema.Name{Schema: home, Name: "rich"}
	c.Tables[view] = &schema.Table{Name: view, Label: "rich", View: true, Unsafe: `view "rich" uses sharded table "account"`}

	l := layout.New(file, home)
	if err := l.Adopt(file); err != nil {
		t.Fatal(err)
	}
	outcome, err := l.Resolve(c, layout.Options{Syntax: syntax, HasRows: func(*schema.Table) (bool, error) { return false, nil }})
	if err != nil || len(outcome.Problems)+len(outcome.Lacking) > 0 {
		t.Fatal(err, outcome)
	}
	return c
}

func testTable(name schema.Name, definition string, syntax query.Syntax) *schema.Table {
	t := &schema.Table{Name: name, Label: name.Name, SQL: syntax.QuoteName(name.Name)}
	parts := strings.Split(definition, "/")
	for i, column := range strings.Fields(parts[0]) {
		t.Columns = append(t.Columns, &schema.Column{
			Name: column, Folded: column, SQL: syntax.QuoteName(column), Index: i, Type: testType(column, syntax),
			Nullable: !slices.Contains(strings.Fields(parts[1]), column),
		})
	}
	for i, part := range parts[1:] {
		key := &schema.Key{Name: part, Primary: i == 0}
		for column := range strings.FieldsSeq(part) {
			key.Columns = append(key.Columns, t.Column(column))
		}
		t.Keys = append(t.Keys, key)
	}
	return t
}

func testType(column string, syntax query.Syntax) *value.Type {
	switch text := slices.Contains(textColumns, column); {
	case syntax.MySQL && text:
		return mysqlkeys.NewType("varbinary(40)", "varbinary", "", nil)
	case syntax.MySQL:
		return mysqlkeys.NewType("int", "int", "", nil)
	case text:
		return postgreskeys.NewType("text", "text", -1, true, nil)
	}
	return postgreskeys.NewType("integer", "int4", -1, true, nil)
}
