package facade

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

var relationSizes = []string{"pg_relation_size", "pg_table_size", "pg_indexes_size", "pg_total_relation_size"}

// isEdited reports whether a call is of a function that would describe only the first shard.
func isEdited(call *query.Expr) bool {
	if call.Table != "" && call.Table != system || call.Call != nil {
		return false
	}
	switch n := len(call.Args); call.Name {
	case "pg_get_constraintdef", "pg_terminate_backend":
		return n == 1 || n == 2
	case "pg_export_snapshot", "pg_listening_channels":
		return n == 0
	case "has_database_privilege":
		return n == 2 || n == 3
	case "pg_database_size", "pg_sequence_last_value", "pg_get_sequence_data", "pg_cancel_backend", "pg_blocking_pids":
		return n == 1
	}
	return len(call.Args) == 1 && slices.Contains(relationSizes, call.Name)
}

func (e *editor) call(call *query.Expr) error {
	own := func(arguments string) string { return "pg_catalog." + call.Name + "(" + arguments + ")" }
	switch call.Name {
	case "pg_sequence_last_value", "pg_get_sequence_data":
		return e.ReturnIDs(nil)
	case "pg_export_snapshot":
		name, err := e.ExportSnapshot()
		e.Stmt.Replace(call.Span, "(SELECT "+syntax.QuoteString(name)+"::pg_catalog.text AS "+call.Name+")"+e.alias(call))
		return err
	case "pg_cancel_backend", "pg_terminate_backend":
		e.signal(call)
	case "pg_blocking_pids":
		return e.blockers(call)
	case "pg_listening_channels":
		e.channels(call)
	case "pg_get_constraintdef":
		e.describeKept(call, own)
	case "has_database_privilege":
		if len(call.Args) == 2 {
			e.compute(call, own(e.ownName("a")+", b"), "text", "text")
		} else {
			e.compute(call, own("a, "+e.ownName("b")+", c"), "", "text", "text")
		}
	case "pg_database_size":
		sizes, err := e.askOthers("SELECT pg_catalog.pg_database_size(pg_catalog.current_database())")
		e.compute(call, own(e.ownName("a")+"::pg_catalog.name")+" + CASE WHEN "+e.isOurs("a")+" THEN "+strings.Join(append(sizes, "0"), "::pg_catalog.int8 + ")+" ELSE 0 END", "text")
		return err
	default:
		sum, err := e.total(own("a"), own("c.oid"), "a")
		e.compute(call, sum, "regclass")
		return err
	}
	return nil
}

func (e *editor) describeKept(call *query.Expr, own func(string) string) {
	if len(e.kept) == 0 {
		return
	}
	var cases strings.Builder
	for _, fk := range e.kept {
		cases.WriteString(" WHEN " + number(keyOID(fk)) + " THEN " + definition(fk))
	}
	arguments, types := "a", []string{"oid"}
	if len(call.Args) == 2 {
		arguments, types = "a, b", []string{"oid", "bool"}
	}
	e.compute(call, "CASE a"+cases.String()+" ELSE "+own(arguments)+" END", types...)
}

// isOurs returns the condition that a text is the logical database's name or OID.
func (e *editor) isOurs(text string) string {
	return text + " IN (" + syntax.QuoteString(e.Database) +
		", (SELECT oid::pg_catalog.text FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))"
}

// ownName returns the server's name for the database that a text names.
func (e *editor) ownName(text string) string {
	return "(CASE WHEN " + e.isOurs(text) + " THEN pg_catalog.current_database()::pg_catalog.text ELSE " + text + " END)"
}

// alias returns the name that a subquery needs to stand for a call in FROM, unless that has one.
func (e *editor) alias(call *query.Expr) string {
	var bare func(s *query.Source) bool
	bare = func(s *query.Source) bool {
		return s != nil && (s.Call == call && s.Span == call.Span || bare(s.Left) || bare(s.Right))
	}
	if block := e.Tree.Query.FirstBlock(); block != nil && slices.ContainsFunc(block.From, bare) {
		return " AS " + call.Name
	}
	return ""
}

// compute replaces a call by an expression of its arguments, which are called a, b and c and are
// cast to the types that are not empty. Each is still worked out once, with its own edits.
func (e *editor) compute(call *query.Expr, expression string, types ...string) {
	arguments := e.Arguments(call)
	e.Stmt.Replace(query.Span{From: call.Span.From, To: arguments[0].From}, "(SELECT "+expression+" AS "+call.Name+" FROM (SELECT (")
	for i, argument := range arguments {
		end := ")"
		if types[i] != "" {
			end += "::pg_catalog." + types[i]
		}
		if i+1 < len(arguments) {
			end += ", ("
		} else {
			end += " OFFSET 0) shardway_call (" + "a, b, c"[:3*i+1] + "))" + e.alias(call)
		}
		e.Stmt.Replace(query.Span{From: argument.To, To: argument.To + 1}, end)
	}
}
