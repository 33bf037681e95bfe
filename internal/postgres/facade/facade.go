// Package facade makes PostgreSQL's catalog on the first shard describe the logical database.
//
// It edits the client's statement, and the server does the rest. A catalog table that only has
// rows to hide is joined with a filter, which leaves its keys and columns as they are. One whose
// values change gives way to a query. Results keep their types, since clients have them described
// from the statement as it was.
package facade

import (
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/proxy"
)

// Facade implements proxy.Facade.
type Facade struct{}

var syntax query.Syntax

const (
	system   = "pg_catalog"
	standard = "information_schema"

	ownSchema = "'shardway'::pg_catalog.regnamespace::pg_catalog.oid"
	// row stands for a catalog table in the conditions below.
	row = "\x00"
)

// visible has the condition that a catalog table's row is not about one of shardway's objects.
var visible = map[string]string{
	"pg_namespace":  row + ".oid <> " + ownSchema,
	"pg_class":      row + ".relnamespace <> " + ownSchema,
	"pg_type":       row + ".typnamespace <> " + ownSchema,
	"pg_proc":       row + ".pronamespace <> " + ownSchema,
	"pg_constraint": row + ".connamespace <> " + ownSchema,
	"pg_index":      notOwn("pg_class", "relnamespace", "indrelid"),
	"pg_attribute":  notOwn("pg_class", "relnamespace", "attrelid"),
	"pg_attrdef":    notOwn("pg_class", "relnamespace", "adrelid"),
	"pg_trigger":    notOwn("pg_proc", "pronamespace", "tgfoid"),
	"pg_database":   row + ".datname = pg_catalog.current_database()",
}

func notOwn(table, namespace, column string) string {
	return "NOT EXISTS (SELECT FROM pg_catalog." + table + " shardway_own WHERE shardway_own.oid = " + row + "." + column +
		" AND shardway_own." + namespace + " = " + ownSchema + ")"
}

// views is the system's views, besides the statistics, that name schemas or databases.
var views = []string{"pg_tables", "pg_indexes", "pg_sequences", "pg_prepared_xacts", "pg_replication_slots", "pg_locks", "pg_prepared_statements"}

var systemColumns = []string{"tableoid", "xmin", "ctid"}

// editor edits one statement.
type editor struct {
	proxy.Lookup
	kept []*schema.ForeignKey
	sums map[string][]string // see others

	connections []proxy.Connection // see sessions
}

// Edit implements proxy.Facade.
func (Facade) Edit(l proxy.Lookup) error {
	if len(l.Tables) == len(l.Tree.Tables) && !slices.ContainsFunc(l.Tree.Calls, isEdited) {
		return nil
	}
	e := &editor{Lookup: l, kept: l.Catalog.KeptKeys(), sums: map[string][]string{}}
	for _, mention := range l.Tree.Tables {
		if !l.Reads(mention) {
			continue
		}
		if err := e.table(mention); err != nil {
			return err
		}
	}
	for _, call := range l.Tree.Calls {
		if !isEdited(call) {
			continue
		}
		if err := e.call(call); err != nil {
			return err
		}
	}
	return nil
}

func (e *editor) table(mention *query.Source) error {
	name := mention.Table
	if s := e.Catalog.FindSequence(schema.Name{Schema: name.Schema, Name: name.Name}, e.SearchPath()); s != nil {
		return e.ReturnIDs(s)
	}
	switch {
	case name.Schema == standard:
		return e.standardView(mention)
	case name.Schema != "" && name.Schema != system:
		return nil
	case slices.Contains(views, name.Name) || strings.HasPrefix(name.Name, "pg_stat_") || strings.HasPrefix(name.Name, "pg_statio_") || name.Name == "pg_stats":
		return e.systemView(mention)
	}
	return e.systemTable(mention)
}

// selection is a query in place of a table.
type selection struct {
	from    string
	columns []string
	values  map[string]string // of the columns that change
	where   []string
}

// source is what a selection calls its table.
const source = "shardway_row"

func (s *selection) sql() string {
	items := make([]string, len(s.columns))
	for i, column := range s.columns {
		items[i] = syntax.QuoteName(column)
		if value, ok := s.values[column]; ok {
			items[i] = value + " AS " + items[i]
		}
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + s.from + " " + source
	if len(s.where) > 0 {
		sql += " WHERE " + strings.Join(s.where, " AND ")
	}
	return strings.ReplaceAll(sql, row, source)
}

func (e *editor) selectFrom(schemaName, table string) (s *selection, err error) {
	s = &selection{from: schemaName + "." + syntax.QuoteName(table), values: map[string]string{}}
	s.columns, err = e.Columns(s.from)
	return s, err
}

func (e *editor) systemTable(mention *query.Source) error {
	name := mention.Table.Name
	values, err := e.changedValues(name)
	if err != nil {
		return err
	}
	condition, gains := visible[name], len(e.kept) > 0 && keptRows[name] != nil
	// Through a join, system columns can be named only with their table.
	if len(values) == 0 && !gains && (condition == "" || !e.Names(systemColumns...)) {
		if condition != "" {
			condition = strings.ReplaceAll(condition, row, syntax.QuoteName(mention.Label()))
			e.Replace(mention, "("+string(e.Stmt.Text.Bytes(mention.Span))+" JOIN (SELECT) "+filterName(mention)+" ON "+condition+")")
		}
		return nil
	}
	sql, err := e.systemRows(name, values)
	e.Substitute(mention, system, sql)
	return err
}

func filterName(mention *query.Source) string { return "shardway_" + number(int64(mention.Span.From)) }

// systemRows returns a query for a catalog table, with the system columns that the statement names.
func (e *editor) systemRows(name string, values map[string]string) (string, error) {
	s, err := e.selectFrom(system, name)
	if err != nil {
		return "", err
	}
	for _, column := range systemColumns {
		if e.Names(column) {
			s.columns = append(s.columns, column)
		}
	}
	if s.values = values; visible[name] != "" {
		s.where = []string{visible[name]}
	}
	if rows := keptRows[name]; rows != nil && len(e.kept) > 0 {
		return s.sql() + " UNION ALL " + rows.sql(name, s.columns, e.kept), nil
	}
	return s.sql(), nil
}

// changedValues returns expressions for the columns of a catalog table that the first shard has wrong.
func (e *editor) changedValues(table string) (map[string]string, error) {
	values := map[string]string{}
	switch table {
	case "pg_database":
		values["datname"] = e.logicalName("datname")
	case "pg_class":
		// Tools look for foreign keys only where there are triggers.
		if len(e.kept) > 0 && e.MayRead("relhastriggers") {
			values["relhastriggers"] = "(relhastriggers OR " + e.hasKeptKey(row+".oid") + ")"
		}
		return values, e.addEstimates(values)
	}
	return values, nil
}

// logicalName returns a column of databases' names, with the first shard's replaced.
func (e *editor) logicalName(column string) string {
	return "CASE WHEN " + column + " = pg_catalog.current_database() THEN " + syntax.QuoteString(e.Database) + " ELSE " + column + " END"
}

func (e *editor) systemView(mention *query.Source) error {
	name := mention.Table.Name
	s, err := e.selectFrom(system, name)
	if err != nil {
		return err
	}
	own := s.from
	switch name {
	case "pg_stat_activity":
		s.from, err = e.activity()
		maps.Copy(s.values, activityValues)
	case "pg_prepared_statements":
		s.from = e.preparedStatements()
	case "pg_locks":
		s.values["pid"] = "CASE pid" + proxy.SessionIDs(e.sessions()) + " ELSE pid END"
	}
	if err != nil {
		return err
	}
	for _, column := range s.columns {
		switch column {
		case "schemaname":
			s.where = append(s.where, "schemaname <> 'shardway'")
		case "datname", "database":
			if name != "pg_locks" { // which has an OID there
				s.values[column] = e.logicalName(column)
			}
		case "hastriggers":
			if len(e.kept) > 0 {
				s.values[column] = "(hastriggers OR EXISTS (SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace" +
					" WHERE n.nspname = schemaname AND c.relname = tablename AND " + e.hasKeptKey("c.oid") + "))"
			}
		case "last_value":
			err = e.ReturnIDs(nil)
		case "n_live_tup":
			if e.MayRead(column) {
				s.values[column], err = e.total(column, "pg_catalog.pg_stat_get_live_tuples(c.oid)", row+".relid")
			}
		}
		if err != nil {
			return err
		}
	}
	if len(s.values)+len(s.where) > 0 || s.from != own {
		e.Substitute(mention, system, s.sql())
	}
	return nil
}

// constraintViews is the views of information_schema that show foreign keys.
var constraintViews = []string{
	"table_constraints", "key_column_usage", "referential_constraints", "constraint_column_usage", "constraint_table_usage",
}

func (e *editor) standardView(mention *query.Source) error {
	name := mention.Table.Name
	s, err := e.selectFrom(standard, name)
	if err == nil && len(e.kept) > 0 && slices.Contains(constraintViews, name) {
		s.from, err = e.withKeptKeys(s.from)
	}
	if err != nil {
		return err
	}
	for _, column := range s.columns {
		switch {
		case strings.HasSuffix(column, "_catalog") || column == "catalog_name":
			s.values[column] = "(" + e.logicalName(column) + ")::information_schema.sql_identifier"
		case len(s.where) == 0 && (strings.HasSuffix(column, "_schema") || column == "schema_name"):
			s.where = []string{column + " IS DISTINCT FROM 'shardway'"}
		}
	}
	e.Substitute(mention, standard, s.sql())
	return nil
}

// withKeptKeys returns the server's own definition of a view, over catalog tables that have the kept keys.
func (e *editor) withKeptKeys(view string) (string, error) {
	rows, err := e.Ask(0, "SELECT pg_catalog.rtrim(pg_catalog.pg_get_viewdef("+syntax.QuoteString(view)+"::pg_catalog.regclass), ';')")
	if err != nil {
		return "", err
	}
	var tables []string
	for _, name := range []string{"pg_constraint", "pg_depend"} {
		sql, err := e.systemRows(name, nil)
		if err != nil {
			return "", err
		}
		tables = append(tables, name+" AS NOT MATERIALIZED ("+sql+")")
	}
	return "(WITH " + strings.Join(tables, ", ") + " " + string(rows[0][0]) + ")", nil
}
