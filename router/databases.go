package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
)

// serverTables is what drivers read in a MySQL server's own databases, by the start of the table's
// name. None of it tells of another database.
var serverTables = map[string][]string{
	"information_schema": {""},
	"mariadb_schema":     {""}, // which qualifies types
	"mysql":              {"time_zone", "help_"},
	"performance_schema": {"global_variables", "global_status", "session_variables", "session_status", "user_variables_by_thread"},
}

// otherDatabase refuses a MySQL statement that names any database but the logical one.
func (b *builder) otherDatabase() error {
	t, tree := b.text, b.Tree
	if tree.Kind == query.Use || tree.DDL != nil && tree.DDL.Object == "DATABASE" && t.IsAny(0, "CREATE", "DROP") {
		return nil // these have errors of their own
	}
	tokens := tree.Databases
	if !isUnderstood(tree) {
		tokens = databasesIn(t, tree)
	}
	for _, token := range tokens {
		name, table := t.Name(token), ""
		if t.Is(token+1, ".") {
			table = lower(t.Name(token + 2))
		}
		open := slices.ContainsFunc(serverTables[lower(name)], func(start string) bool { return strings.HasPrefix(table, start) })
		if name != b.ctx.Database && !open {
			return sqlerr.Refuse("Connect to its server, or move its tables into database "+b.ctx.Database+".",
				"database %.64q is not served by this proxy", name)
		}
	}
	return nil
}

// databasesIn returns the tokens that name databases in a statement that has no full tree. The
// first of two names is one unless it can be a table, an alias or a row of the same statement.
func databasesIn(t *query.Text, tree *query.Statement) (tokens []int32) {
	for _, token := range tree.Databases {
		if !t.Is(token+1, ".") {
			tokens = append(tokens, token)
		}
	}
	for _, name := range definedNames(tree.DDL) {
		if name.Schema != "" {
			tokens = append(tokens, name.Span.From)
		}
	}
	declared := map[string]bool{"new": true, "old": true}
	for i := range t.All().To {
		if t.IsLabel(i) && !t.Is(i+1, ".") {
			declared[lower(t.Name(i))] = true
		}
	}
	lists := tableLists{{}}
	for i := range t.All().To {
		if t.IsLabel(i) && t.Is(i+1, ".") && !t.Is(i-1, ".") && !precedesDottedTable(t, i) &&
			(t.Is(i+3, ".") || t.Is(i+3, "(") || t.IsAny(0, "GRANT", "REVOKE") || lists.expectsTable(t, i) && !t.Is(i+2, "*") || !declared[lower(t.Name(i))]) {
			tokens = append(tokens, i)
		}
		lists.follow(t, i)
	}
	return tokens
}

// precedesDottedTable reports whether a word is a keyword before MariaDB's ".table".
func precedesDottedTable(t *query.Text, i int32) bool {
	return t.Tokens[i].End < t.Tokens[i+1].Start && t.IsAny(i, "FROM", "JOIN", "INTO", "UPDATE", "TABLE")
}

func definedNames(d *query.DDL) []query.Name {
	if d == nil {
		return nil
	}
	names := slices.Concat(d.Tables, d.Names)
	for _, r := range d.Renames {
		names = append(names, r.To)
	}
	if d.Like != nil {
		names = append(names, *d.Like)
	}
	return names
}

// tableLists follows, for each open bracket, whether a list of tables is being read.
type tableLists []tableList

type tableList struct {
	open bool
	// takesFrom says that the bracket is that of a function with FROM among its arguments.
	takesFrom bool
}

// writeModifiers can stand between a verb and its table.
var writeModifiers = []string{"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "QUICK"}

func (l *tableLists) follow(t *query.Text, i int32) {
	top := &(*l)[len(*l)-1]
	switch {
	case t.Is(i-1, "."): // a name, whatever its word
	case t.Is(i, "("):
		*l = append(*l, tableList{top.open && l.expectsTable(t, i), t.IsAny(i-1, "EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "MID")})
	case t.Is(i, ")") && len(*l) > 1:
		*l = (*l)[:len(*l)-1]
	case t.Is(i, "FROM"):
		top.open = !top.takesFrom
	case t.Is(i, "UPDATE"):
		top.open = !t.IsAny(i-1, "KEY", "FOR", "ON", "BEFORE", "AFTER")
	case t.IsAny(i, "TABLE", "TABLES"):
		top.open = !t.Is(i-1, "ALTER")
	case t.IsAny(i, ";", "SELECT", "WHERE", "SET", "HAVING", "INTO", "RETURNING", "LIMIT"), t.Is(i, "BY") && !t.Is(i-2, "FOR"):
		top.open = false
	}
}

// expectsTable reports whether what starts at a token is a table or another object of a database.
func (l tableLists) expectsTable(t *query.Text, i int32) bool {
	before := i - 1
	if t.Is(before, "INTO") {
		before--
	}
	for n := 0; n < len(writeModifiers) && t.IsAny(before, writeModifiers...); n++ {
		before--
	}
	return t.IsAny(before, "INSERT", "REPLACE") || t.IsAny(i-1, "TABLE", "TABLES", "REFERENCES", "CALL", "HANDLER", "TRUNCATE", "DESCRIBE") ||
		t.Is(i-1, "FOR") && t.Is(i-2, "VALUE") || t.Is(i-1, "(") && t.IsAny(i-2, "NEXTVAL", "LASTVAL", "SETVAL") ||
		l[len(l)-1].open && t.IsAny(before, "FROM", "JOIN", "STRAIGHT_JOIN", "UPDATE", "USING", ",", "(", "OJ")
}
