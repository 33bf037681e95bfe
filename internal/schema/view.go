package schema

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// Definition is the query of a view.
type Definition struct {
	// Text holds in any session, but for names outside ASCII.
	Text *query.Text
	Tree *query.Statement
	// Calls is the functions that it uses, also by way of operators and casts.
	Calls []string
	// Invoker says that it uses its tables with the rights of its user, not those of Owner.
	Invoker bool
	Owner   string
	// Checked says that it has a CHECK OPTION.
	Checked bool
	// Barrier says that no condition from outside may see the rows that it leaves out.
	Barrier bool
}

// Define gives d its query, which the server printed in the given syntax, and reports whether that
// is understood.
func (c *Catalog) Define(d *Definition, sql string, syntax query.Syntax, parse func(*query.Text) *query.Statement) bool {
	text, err := query.Lex(respell(c.withoutDatabase(sql, syntax), syntax), syntax)
	if err != nil {
		return false
	}
	d.Text, d.Tree = text, parse(text)
	for _, call := range d.Tree.Calls {
		d.Calls = append(d.Calls, call.Name)
	}
	return d.Tree.Kind == query.Select
}

// withoutDatabase takes MySQL's database out of the names of columns.
func (c *Catalog) withoutDatabase(sql string, syntax query.Syntax) string {
	text, err := query.Lex(sql, syntax)
	if err != nil || !syntax.MySQL {
		return sql
	}
	var out []byte
	next := int32(0)
	for i := range int32(len(text.Tokens)) - 4 {
		if text.Is(i+1, ".") && text.Is(i+3, ".") && c.IsOwn(text.Name(i)) {
			out, next = append(out, text.SQL[next:text.Tokens[i].Start]...), text.Tokens[i+2].Start
		}
	}
	return string(append(out, text.SQL[next:]...))
}

// IsOwn reports whether a name in a Definition is that of the MySQL database which was read.
func (c *Catalog) IsOwn(database string) bool {
	return c.Database != "" && strings.EqualFold(database, c.Database)
}

// Under returns the table that a Definition mentions, or nil.
func (c *Catalog) Under(mention *query.Source) *Table {
	name := Name{mention.Table.Schema, mention.Table.Name}
	if c.IsOwn(name.Schema) {
		name.Schema = ""
	}
	return c.Tables[name]
}
