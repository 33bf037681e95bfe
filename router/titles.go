package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// Titled returns the items with a subquery that MySQL names by their text, which an edit would change.
func Titled(tree *query.Statement) []query.Item {
	var items []query.Item
	switch {
	case tree.Query != nil:
		items = appendShown(nil, tree.Query)
	case tree.Insert != nil:
		items = slices.Clone(tree.Insert.Returning)
	case tree.Change != nil:
		items = slices.Clone(tree.Change.Returning)
	}
	return slices.DeleteFunc(items, func(item query.Item) bool {
		return item.Alias != "" || !item.Expr.Any(func(e *query.Expr) bool { return e.Kind == query.Subquery })
	})
}

// appendShown appends the items that can give a query's columns their names, also through a star.
func appendShown(items []query.Item, q *query.Query) []query.Item {
	if q.With != nil {
		for _, cte := range q.With.CTEs {
			if cte.Query != nil {
				items = appendShown(items, cte.Query)
			}
		}
	}
	if q.Block == nil {
		return appendShown(items, q.Operands[0])
	}
	items = append(items, q.Block.Items...)
	for sources := slices.Clone(q.Block.From); len(sources) > 0; sources = sources[1:] {
		switch s := sources[0]; s.Kind {
		case query.JoinSource:
			sources = append(sources, s.Left, s.Right)
		case query.QuerySource:
			items = appendShown(items, s.Query)
		}
	}
	return items
}
