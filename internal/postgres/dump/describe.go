package dump

import (
	_ "embed" // the queries
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

var (
	//go:embed common.sql
	commonSQL string
	//go:embed objects.sql
	objectsSQL string
)

// describeSettings makes names come out qualified.
const describeSettings = "SELECT pg_catalog.set_config('search_path', '', true), pg_catalog.set_config('quote_all_identifiers', 'off', true)"

// Describe implements blueprint.Dialect.
func (Dialect) Describe(c shard.Conn, target blueprint.Target) ([]*blueprint.Object, error) {
	var headings, parts []string
	for i, section := range strings.Split(objectsSQL, "\n-- query: ")[1:] {
		heading, sql, _ := strings.Cut(section, "\n")
		headings = append(headings, heading)
		parts = append(parts, fmt.Sprintf(`SELECT kind::text, name::text COLLATE "C", owner::oid, short::text COLLATE "C", made::text COLLATE "C",
			changed::text COLLATE "C", dropped::text COLLATE "C", %d AS section, row_number() OVER () AS place
			FROM (%s`+"\n"+`) o (kind, name, owner, short, made, changed, dropped)`, i, sql))
	}
	sql := "WITH " + wantedSQL(target) + ",\n" + commonSQL + "SELECT kind, name, section, short, made, changed, dropped, nspname, relname FROM (" +
		strings.Join(parts, " UNION ALL ") + `) o LEFT JOIN pg_class c ON c.oid = coalesce(pg_partition_root(o.owner), o.owner)
		LEFT JOIN pg_namespace n ON n.oid = relnamespace ORDER BY section, place`
	results, err := shard.QueryGroup(c, wire.Codec{}, describeSettings, sql)
	if err != nil {
		return nil, err
	}
	objects := make([]*blueprint.Object, len(results[1]))
	for i, row := range results[1] {
		objects[i] = newObject(headings[row.Int(2)], row)
	}
	return objects, nil
}

func wantedSQL(target blueprint.Target) string {
	rows := "('', '', '')"
	for table, column := range target.PartitionColumns {
		rows += fmt.Sprintf(", (%s, %s, %s)", syntax.QuoteString(table.Schema), syntax.QuoteString(table.Name), syntax.QuoteString(column))
	}
	return "wanted (in_schema, of_table, added) AS (VALUES " + rows + ")"
}

func newObject(heading string, row shard.Record) *blueprint.Object {
	statements := func(i int) []string {
		if row[i] == nil {
			return nil
		}
		return []string{row.Text(i)}
	}
	o := &blueprint.Object{
		Kind: blueprint.Kind(row.Text(0)), Name: row.Text(1), Table: schema.Name{Schema: row.Text(7), Name: row.Text(8)}, Short: row.Text(3),
		Create: statements(4), Change: statements(5), Drop: statements(6),
		Exact: strings.HasSuffix(heading, " exact"), Guards: strings.HasSuffix(heading, " guards"), Opens: strings.HasSuffix(heading, " opens"),
	}
	for _, stage := range []blueprint.Stage{blueprint.BeforeRows, blueprint.AfterRows, blueprint.AtCutover} {
		if strings.HasPrefix(heading, string(stage)) {
			o.Stage = stage
		}
	}
	if o.Create == nil {
		o.Why = "shardway does not copy this. Give every shard the same, if the application needs it"
	}
	return o
}

// DefineSetup implements blueprint.Dialect.
func (Dialect) DefineSetup() (string, []string) {
	return wire.Setup(append(valueSettings(), shard.Setting{Name: "check_function_bodies", Value: "off"}))
}

// DocumentTable implements blueprint.Dialect.
func (Dialect) DocumentTable() string { return "(part int PRIMARY KEY, document bytea NOT NULL)" }
