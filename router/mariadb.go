package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// checkEarlierRows refuses an INSERT with a subquery that MySQL would run after it has written some
// of the rows, and that could see them. Which it does see depends on the server's plan.
func (b *builder) checkEarlierRows(t *schema.Table) {
	insert := b.Tree.Insert
	if !b.mysql || len(insert.Rows) < 2 && insert.Query == nil {
		return
	}
	readsIn := func(part query.Span) bool {
		return slices.ContainsFunc(b.Tree.Tables, func(mention *query.Source) bool {
			other := b.Tables[mention]
			return part.Contains(mention.Span) && other != nil && (other == t || slices.Contains(other.Reaches, t))
		})
	}
	const cause = "an INSERT of several rows into table %q cannot read that table in %s, which could see the rows before"
	if readsIn(insert.Tail) && b.readsElsewhere(t, insert.Tail) {
		b.refuse("Insert one row a statement.", cause, t.Label, "ON DUPLICATE KEY UPDATE or RETURNING")
	}
	if insert.Query == nil && readsIn(query.Span{From: insert.Rows[1].Span.From, To: insert.Tail.From}) && !b.valuesComeFirst(t) {
		b.refuse("Insert one row a statement, or read the value first.", cause, t.Label, "a later row")
	}
}

// valuesComeFirst reports whether the server works out all of an INSERT's values before it writes
// any. It does if a subquery has the target under the target's own name, outside any derived table.
func (b *builder) valuesComeFirst(t *schema.Table) bool {
	insert, parts := b.Tree.Insert, query.PartsOf(b.Tree)
	var derived query.Span // a derived table comes just before the sources in it
	for _, s := range parts.Sources {
		switch {
		case derived.Contains(s.Span):
		case s.Query != nil:
			derived = s.Span
		case s != insert.Target && b.Tables[s] == t && s.Alias == "" && !insert.Tail.Contains(s.Span):
			return len(parts.Withs) == 0
		}
	}
	return false
}

// spoilsItself reports whether MariaDB may fail to execute the prepared statement a second time. It
// loses the names by which a subquery refers to a derived table, once it has pushed conditions down.
func (b *builder) spoilsItself() bool {
	trees := []*query.Statement{b.Tree}
	for _, t := range b.resolved {
		if t != nil && t.Definition != nil && !slices.Contains(trees, t.Definition.Tree) {
			trees = append(trees, t.Definition.Tree)
		}
	}
	if !b.text.Syntax.MariaDB || len(trees) == 1 && len(b.Tree.Tables) < 2 {
		return false
	}
	derives, asks := len(trees) > 1, false
	for _, tree := range trees {
		parts := query.PartsOf(tree)
		derives = derives || slices.ContainsFunc(parts.Sources, func(s *query.Source) bool { return s.Query != nil || s.CTE != nil })
		asks = asks || slices.ContainsFunc(parts.Exprs, func(e *query.Expr) bool { return e.Query != nil })
	}
	return derives && asks
}

// changesBySubquery reports whether it is MariaDB's UPDATE or DELETE with a subquery.
func (b *builder) changesBySubquery() bool {
	return b.text.Syntax.MariaDB && b.Tree.Change != nil && slices.ContainsFunc(query.PartsOf(b.Tree).Exprs, func(e *query.Expr) bool { return e.Query != nil })
}
