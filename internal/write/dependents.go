package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// groupDependents adds a hoisted table's columns to a GROUP BY that has its primary key. That lets
// PostgreSQL show them, and the hoisted rows have no key.
func (c *composite) groupDependents(mention *query.Source, hoisted []string) {
	t, block := c.plan.Tables[mention], c.blockOf(mention)
	if c.Dialect.InOrder || t == nil || len(t.Keys) == 0 || !t.Keys[0].Primary || block == nil || block.Rollup {
		return
	}
	if slices.ContainsFunc(t.Keys[0].Columns, func(column *schema.Column) bool { return !groupsBy(block, mention.Label(), column) }) {
		return
	}
	var more string
	for _, column := range t.Columns {
		if slices.Contains(hoisted, column.SQL) && !slices.Contains(c.Dialect.Ungroupable, column.Type.Name) {
			more += ", " + c.quote(mention.Label()) + "." + column.SQL
		}
	}
	c.stmt().Replace(query.Span{From: block.GroupSpan.To, To: block.GroupSpan.To}, more)
}

// blockOf returns the SELECT that has a mention in its own FROM, or nil.
func (c *composite) blockOf(mention *query.Source) (block *query.Block) {
	for _, q := range c.Queries {
		if q.Block != nil && q.Block.FromSpan.Contains(mention.Span) && (block == nil || block.Span.Contains(q.Block.Span)) {
			block = q.Block
		}
	}
	return block
}

// groupsBy reports whether a GROUP BY names a column, itself or by position or alias.
func groupsBy(block *query.Block, label string, column *schema.Column) bool {
	return slices.ContainsFunc(block.GroupBy, func(key query.Order) bool {
		e := key.Expr
		for i, item := range block.Items {
			if key.Ordinal == i+1 || key.Expr.Kind == query.Column && key.Expr.Table == "" && key.Expr.Name == item.Alias {
				e = item.Expr
			}
		}
		return e.Kind == query.Column && e.Name == column.Folded && (e.Table == label || e.Table == "")
	})
}
