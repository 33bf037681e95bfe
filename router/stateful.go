package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// mysqlState is the calls without arguments, and the variables, that describe the client's
// connection and not a shard's.
var mysqlState = []string{
	"last_insert_id", "row_count", "found_rows", "database", "schema", "connection_id",
	"@@last_insert_id", "@@identity", "@@autocommit", "@@in_transaction", "@@warning_count", "@@error_count",
}

// isStateful reports whether the proxy supplies the value of a call or a variable.
func (p *Plan) isStateful(e *query.Expr) bool {
	if p.Tree.Kind == query.Define {
		return false
	}
	if p.mysql {
		return len(e.Args) == 0 && slices.Contains(mysqlState, e.Name)
	}
	switch e.Name {
	case "lastval", "pg_backend_pid":
		return len(e.Args) == 0
	case "currval":
		return len(e.Args) == 1 && !e.DependsOnRow()
	case "nextval":
		return len(e.Args) == 1 && !e.DependsOnRow() && p.runsOnce[e]
	case "setval":
		return len(e.Args) >= 2 && len(p.Tree.Calls) == 1 && p.Tree.Kind == query.Select && !e.DependsOnRow() && p.runsOnce[e]
	case "current_database", "current_catalog":
		return true
	}
	return false
}

func (p *Plan) setsID(e *query.Expr) bool {
	return p.mysql && e.Name == "last_insert_id" && len(e.Args) == 1
}

// undoesItself reports whether a call is one of those that value.Keys.LiteralSQL puts around a value
// to print it exactly, which leave the settings as they were. Their last argument marks them.
func undoesItself(e *query.Expr) bool {
	return e.Name == "set_config" && len(e.Args) == 3 && e.Args[2].Kind == query.Function && e.Args[2].Name == "booleq"
}

// findSingleDraws marks the calls of nextval and setval that are a whole value, but for casts, of an
// inserted row or of a SELECT without clauses.
func (b *builder) findSingleDraws() {
	calls := b.Tree.Calls
	if b.mysql || !slices.ContainsFunc(calls, func(call *query.Expr) bool { return call.Name == "nextval" || call.Name == "setval" }) {
		return
	}
	b.runsOnce = map[*query.Expr]bool{}
	mark := func(e *query.Expr) {
		if e = e.Uncast(); e.Kind == query.Function {
			b.runsOnce[e] = true
		}
	}
	interferes := func(call *query.Expr) bool {
		return b.Catalog.Functions[call.Name].Rows || call.Name == "setval" && len(calls) > 1
	}
	switch q := b.Tree.Query; {
	case b.Tree.Insert != nil:
		for _, row := range b.Tree.Insert.Rows {
			for _, cell := range row.Cells {
				mark(cell)
			}
		}
	case b.Tree.Kind == query.Select && q.Block != nil && q.Block.ItemsSpan.To == q.Span.To && !slices.ContainsFunc(calls, interferes):
		for _, item := range q.Block.Items {
			mark(item.Expr)
		}
	}
}
