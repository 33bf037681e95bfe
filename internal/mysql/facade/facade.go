// Package facade makes the catalog of the first MySQL or MariaDB shard describe the logical database.
//
// A table of information_schema gives way to a query. The rows of SHOW are edited on their way.
package facade

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/proxy"
)

// Facade implements proxy.Facade and proxy.ShowFacade.
type Facade struct{}

const (
	standard  = "information_schema"
	ownPrefix = "_shardway_"
)

// editor edits one statement.
type editor struct {
	proxy.Lookup
	query.Syntax
}

// Edit implements proxy.Facade.
func (Facade) Edit(l proxy.Lookup) error {
	editLocks(l)
	for _, mention := range l.Tree.Tables {
		if !strings.EqualFold(mention.Table.Schema, standard) || !l.Reads(mention) {
			continue
		}
		sql, err := editor{l, l.Stmt.Text.Syntax}.view(strings.ToUpper(mention.Table.Name))
		if err != nil {
			return err
		}
		if sql != "" {
			l.Substitute(mention, standard, sql)
			keepSpelling(l, mention)
		}
	}
	return nil
}

// keepSpelling names result columns as the server does for a table of information_schema, but not
// for a query: MariaDB as the client spelled them, and MySQL in capitals.
func keepSpelling(l proxy.Lookup, mention *query.Source) {
	text, block := l.Stmt.Text, l.Tree.Query.FirstBlock()
	if block == nil {
		return
	}
	columns, _ := l.Columns(standard + "." + text.Syntax.QuoteName(strings.ToUpper(mention.Table.Name))) // which view has read
	for _, item := range block.Items {
		if last := (query.Span{From: item.Span.To - 1, To: item.Span.To}); item.Alias == "" && item.Expr.Kind == query.Column && item.Expr.Span == item.Span {
			name := text.Name(last.From)
			if !text.Syntax.MariaDB {
				if name = strings.ToUpper(name); !slices.Contains(columns, name) || item.Expr.Table != "" && item.Expr.Table != mention.Label() {
					continue
				}
			}
			l.Stmt.Replace(last, string(text.Bytes(last))+" AS "+text.Syntax.QuoteName(name))
		}
	}
}

func namesSchema(column string) bool {
	return strings.HasSuffix(column, "_SCHEMA") || column == "SCHEMA_NAME"
}

// view returns a query for the rows of a table of information_schema that describe the logical
// database, or "" for a table that describes no database.
func (e editor) view(name string) (string, error) {
	table := standard + "." + e.QuoteName(name)
	columns, err := e.Columns(table)
	if name == "PROCESSLIST" && err == nil {
		return e.processes(columns)
	}
	first := slices.IndexFunc(columns, namesSchema)
	if first < 0 {
		return "", err
	}
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = e.QuoteName(column)
		switch {
		case namesSchema(column):
			items[i] = "IF(" + items[i] + " = DATABASE(), " + e.QuoteString(e.Database) + ", " + items[i] + ") AS " + items[i]
		case column == "VIEW_DEFINITION":
			items[i] = "REPLACE(" + items[i] + ", " + e.QuoteString(e.QuoteName(e.FirstDatabase())+".") + ", " + e.QuoteString(e.QuoteName(e.Database)+".") + ") AS " + items[i]
		}
	}
	if name == "TABLES" {
		if err := e.addFigures(columns, items); err != nil {
			return "", err
		}
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + table + " WHERE " + e.QuoteName(columns[first]) + " = DATABASE()"
	if slices.Contains(columns, "TABLE_NAME") {
		sql += " AND LEFT(TABLE_NAME, 10) <> '" + ownPrefix + "'"
	}
	return sql + e.keptRows(name, columns), nil
}

// addFigures gives the items of information_schema.TABLES the next ids and the sizes of all shards.
func (e editor) addFigures(columns, items []string) error {
	byTable := func(column, otherwise string, figures map[string]uint64) string {
		sql := "CASE CAST(TABLE_NAME AS BINARY)"
		for _, table := range slices.Sorted(maps.Keys(figures)) {
			sql += " WHEN " + string(e.AppendBytes(nil, []byte(table))) + " THEN " + strconv.FormatUint(figures[table], 10)
		}
		return sql + " ELSE " + cmp.Or(otherwise, column) + " END"
	}
	set := func(column, value string) {
		items[slices.Index(columns, column)] = "CAST(" + value + " AS UNSIGNED) AS " + e.QuoteName(column)
	}
	if column := "AUTO_INCREMENT"; e.MayRead(column) {
		next, err := e.nextIDs()
		if err != nil {
			return err
		}
		if len(next) > 0 {
			set(column, byTable(e.QuoteName(column), "", next))
		}
	}
	if !e.MayRead(sizeColumns...) {
		return nil
	}
	sizes, err := e.otherSizes()
	for i, figures := range sizes {
		if column := sizeColumns[i]; len(figures) > 0 {
			set(column, column+" + "+byTable(column, "0", figures))
		}
	}
	return err
}

// keptRows returns the further operands of a union, with the rows that a table of
// information_schema has for kept keys. Each shows only to those who can see the key's table.
func (e editor) keptRows(table string, columns []string) string {
	if table != "TABLE_CONSTRAINTS" && table != "KEY_COLUMN_USAGE" && table != "REFERENTIAL_CONSTRAINTS" {
		return ""
	}
	var sql strings.Builder
	for _, fk := range e.Catalog.KeptKeys() {
		count := 1
		if table == "KEY_COLUMN_USAGE" {
			count = len(fk.Columns)
		}
		for at := range count {
			items := make([]string, len(columns))
			for i, column := range columns {
				items[i] = e.keyValue(fk, at, column)
			}
			sql.WriteString(" UNION ALL SELECT " + strings.Join(items, ", ") + " FROM information_schema.TABLES" +
				" WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = " + e.QuoteString(fk.Child.Label))
		}
	}
	return sql.String()
}

// keyValue returns the value in a column of information_schema for one column of a key.
func (e editor) keyValue(fk *schema.ForeignKey, at int, column string) string {
	if namesSchema(column) {
		return e.QuoteString(e.Database)
	}
	if strings.HasSuffix(column, "_CATALOG") {
		return "'def'"
	}
	if column == "ORDINAL_POSITION" || column == "POSITION_IN_UNIQUE_CONSTRAINT" {
		return strconv.Itoa(at + 1)
	}
	text := map[string]string{
		"CONSTRAINT_NAME": fk.Name, "CONSTRAINT_TYPE": "FOREIGN KEY", "ENFORCED": "YES", "MATCH_OPTION": "NONE",
		"TABLE_NAME": fk.Child.Label, "COLUMN_NAME": fk.Columns[at].Name,
		"REFERENCED_TABLE_NAME": fk.Parent.Label, "REFERENCED_COLUMN_NAME": fk.Refers[at].Name,
		"UNIQUE_CONSTRAINT_NAME": referredKey(fk), "UPDATE_RULE": fk.OnUpdate, "DELETE_RULE": fk.OnDelete,
	}[column]
	if text == "" {
		return "NULL"
	}
	return e.QuoteString(text)
}

// referredKey returns the name of the unique key that starts with the columns that fk refers to, or "".
func referredKey(fk *schema.ForeignKey) string {
	for _, k := range fk.Parent.Keys {
		if n := len(fk.Refers); len(k.Columns) >= n && slices.Equal(k.Columns[:n], fk.Refers) {
			return k.Name
		}
	}
	return ""
}
