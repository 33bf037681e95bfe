package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/rewrite"
)

// Unfolding is the edits that make a statement use the tables of some views in their place. It
// then uses those tables with the client's own rights. Without views, they give it a form that can
// be merged.
type Unfolding struct {
	Views []*schema.Table
	Edits []rewrite.Edit
	// Write says that the statement writes through a view. Otherwise it needs the edits only if it
	// spans shards.
	Write bool
	// Refusal, if set, is why the write is not possible, should the server accept it.
	Refusal error
}

func (u *Unfolding) replace(from, to int32, sql string) {
	edit := rewrite.Edit{Span: query.Span{From: from, To: to}, SQL: sql}
	if from == to || !slices.ContainsFunc(u.Edits, func(e rewrite.Edit) bool { return e.Span == edit.Span }) {
		u.Edits = append(u.Edits, edit)
	}
}

// unfold adds to u, which may be nil, the edits that put the definition of a view in the place of its mention.
func (b *builder) unfold(u *Unfolding, mention *query.Source, view *schema.Table, ordered bool) *Unfolding {
	if u == nil {
		u = &Unfolding{}
	}
	d, syntax := view.Definition, b.text.Syntax
	if !slices.Contains(u.Views, view) {
		u.Views = append(u.Views, view)
	}
	sql := b.spell(d, d.Text.All(), nil)
	if ordered && b.mysql && d.Tree.Query.Limit.Span.Empty() { // without which it would ignore the order
		sql += " LIMIT 18446744073709551615"
	}
	if d.Barrier {
		sql = "SELECT * FROM (" + sql + ") AS shardway_rows OFFSET 0"
	}
	sql = "(" + sql + ") AS " + syntax.QuoteName(mention.Label())
	if !syntax.MariaDB { // which takes no list, and has the names in the definition
		names := make([]string, len(view.Columns))
		for i, c := range view.Columns {
			if names[i] = c.SQL; i < len(mention.Columns) {
				names[i] = syntax.QuoteName(mention.Columns[i])
			}
		}
		sql += " (" + strings.Join(names, ", ") + ")"
	}
	span := mention.Span
	if b.text.Is(span.From-1, "TABLE") {
		span.From, sql = span.From-1, "SELECT * FROM "+sql
	}
	u.replace(span.From, span.To, sql)
	for i := int32(0); mention.Alias == "" && int(i) < len(b.text.Tokens); i++ {
		// A subquery has no schema to be named by.
		if b.text.Is(i+1, ".") && b.text.Is(i+3, ".") && b.text.Name(i+2) == mention.Label() {
			u.replace(i, i+2, "")
		}
	}
	return u
}

// enclose makes a set operation the subquery of a block, if each shard can make its own part of it.
func (b *builder) enclose(q *query.Query, r relation) {
	if r.anchors == nil || b.First || b.Locks || b.assigns || !q.Into.Empty() || q.FirstBlock().FoundRows {
		return
	}
	names := map[string]bool{"": true}
	for _, o := range r.outputs {
		// MySQL's subqueries need names that are plain and differ.
		if b.mysql && (r.partial || names[o.name] || len(o.name) > 64) {
			return
		}
		names[o.name] = true
	}
	for _, order := range q.OrderBy {
		if e := order.Expr; order.Ordinal == 0 && (e.Kind != query.Column || e.Table != "" || !names[e.Name]) {
			return
		}
	}
	start := query.At(q.Span.From)
	b.Unfolding = &Unfolding{}
	b.Unfolding.replace(start.From, start.To, "SELECT * FROM ("+string(b.text.Bytes(start)))
	b.Unfolding.replace(q.OrderBySpan.From, q.OrderBySpan.From, ") AS shardway_rows")
}

// spell returns part of a view's definition, with edits, as a client would write it.
func (b *builder) spell(d *schema.Definition, span query.Span, edits []rewrite.Edit) string {
	stmt := &rewrite.Statement{Text: d.Text}
	for _, edit := range edits {
		stmt.Replace(edit.Span, edit.SQL)
	}
	for _, token := range d.Tree.Databases {
		if b.Catalog.IsOwn(d.Text.Name(token)) {
			stmt.Databases = append(stmt.Databases, token)
		}
	}
	return string(new(rewrite.Builder).Start(stmt, b.text.Syntax.QuoteName(b.ctx.Database)).Copy(span).Request().SQL)
}
