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
		return len(e.Args) == 1 && !e.DependsOnRow() && p.runsOnce(e)
	case "setval":
		return len(e.Args) >= 2 && len(p.Tree.Calls) == 1 && p.Tree.Kind == query.Select && !e.DependsOnRow() && p.runsOnce(e)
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

// runsOnce reports whether a call is a whole value, but for casts, of an inserted row or of a
// SELECT without clauses.
func (p *Plan) runsOnce(call *query.Expr) bool {
	is := func(e *query.Expr) bool {
		for e.Kind == query.Cast {
			e = e.Args[0]
		}
		return e == call
	}
	if insert := p.Tree.Insert; insert != nil {
		at, _ := slices.BinarySearchFunc(insert.Rows, call.Span.From, func(r query.Row, token int32) int { return int(r.Span.To - 1 - token) })
		return at < len(insert.Rows) && slices.ContainsFunc(insert.Rows[at].Cells, is)
	}
	q := p.Tree.Query
	if p.Tree.Kind != query.Select || q.Block == nil || q.Block.ItemsSpan.To != q.Span.To ||
		slices.ContainsFunc(p.Tree.Calls, func(e *query.Expr) bool { return p.Catalog.Functions[e.Name].Rows || e.Name == "setval" && e != call }) {
		return false
	}
	return slices.ContainsFunc(q.Block.Items, func(item query.Item) bool { return is(item.Expr) })
}
