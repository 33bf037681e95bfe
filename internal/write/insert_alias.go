package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// MySQL's INSERT ... AS alias has a column for each that the statement lists, and shardway lists more.

// withoutColumnAliases runs an INSERT that renames the columns of its new row, with their own
// names instead.
func (in *insertion) withoutColumnAliases(sink shard.Sink) (shard.Result, error) {
	alias := in.RowAlias
	if len(alias.Columns) != in.given {
		return shard.Result{}, in.malformed()
	}
	in.eachActionColumn(func(e *query.Expr) {
		if at := slices.Index(alias.Columns, e.Name); at >= 0 && (e.Table == alias.Name || e.Table == "" && in.table.Column(e.Name) == nil) {
			in.stmt().Replace(e.Span, in.stmt().Text.Syntax.QuoteName(alias.Name)+"."+in.columns[at].SQL)
		} else if e.Table == "" && in.table.Column(e.Name) != nil {
			in.qualify(e)
		}
	})
	in.stmt().Replace(alias.ColumnsSpan, "")
	return in.Host.Resume(in.logical().Whole().Request(), sink)
}

// qualifyAdded keeps the names of the columns that shardway adds from becoming ambiguous.
func (in *insertion) qualifyAdded() {
	in.eachActionColumn(func(e *query.Expr) {
		if e.Table == "" && slices.Contains(in.columns[in.given:], in.table.Column(e.Name)) {
			in.qualify(e)
		}
	})
}

func (in *insertion) qualify(e *query.Expr) {
	in.stmt().Replace(e.Span, in.table.SQL+"."+in.table.Column(e.Name).SQL)
}

func (in *insertion) eachActionColumn(visit func(*query.Expr)) {
	if in.Conflict == nil {
		return
	}
	for _, a := range in.Conflict.Set {
		a.Value.Walk(func(e *query.Expr) bool {
			if e.Kind == query.Column {
				visit(e)
			}
			return e.Kind != query.Function || e.Name != "values"
		})
	}
}
