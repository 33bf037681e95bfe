package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// passage turns a write to a view into one to the table or the view under it.
type passage struct {
	*builder
	mention    *query.Source
	view, base *schema.Table
	block      *query.Block // of the definition
	// label is what the new statement calls base, quoted.
	label string
}

// writtenView returns the mention of a view over a listed or a guarded table that is the statement's
// only target, or nil.
func (b *builder) writtenView() (mention *query.Source) {
	switch change := b.Tree.Change; {
	case b.Tree.Kind == query.Insert:
		mention = b.Tree.Insert.Target
	case change != nil && (!b.mysql || len(change.From) == 1):
		mention = change.From[0]
	}
	if t := b.Tables[mention]; t == nil || t.Definition == nil || !slices.ContainsFunc(t.Reaches, isListed) && !isGuarded(t) {
		return nil
	}
	return mention
}

// planThrough plans a write to a view.
func (b *builder) planThrough(mention *query.Source) {
	view := b.Tables[mention]
	p := &passage{builder: b, mention: mention, view: view, block: view.Definition.Tree.Query.Block}
	b.Writes = true
	u := &Unfolding{Views: []*schema.Table{view}, Write: true}
	if b.Unfolding = u; !p.isSimple() {
		return
	}
	p.nameTarget()
	if insert := b.Tree.Insert; insert != nil {
		p.insert(insert)
	} else {
		p.change(b.Tree.Change)
	}
	b.seesColumn = nil
}

func (p *passage) refuseBecause(why string) {
	if u := p.Unfolding; u.Refusal == nil {
		u.Refusal = sqlerr.Refuse("Write to the table itself.", "a write through view %q is not supported, because %s", p.view.Label, why)
	}
}

// isSimple reports whether the view's rows are some of those of one table, and refuses it if not.
func (p *passage) isSimple() bool {
	d := p.view.Definition
	q, block := d.Tree.Query, p.block
	folds := func(call *query.Expr) bool {
		f := p.Catalog.Functions[call.Name]
		return f.Aggregate || f.Rows
	}
	switch {
	case p.view.Triggers:
		p.refuseBecause("it has a trigger or a rule")
	case block == nil || len(block.From) != 1 || len(d.Tree.Tables) != 1 || block.From[0] != d.Tree.Tables[0] || len(block.From[0].Columns) > 0:
		p.refuseBecause("it does not read exactly one table")
	case q.With != nil || !q.Limit.Span.Empty() || !block.Distinct.Empty() || len(block.GroupBy) > 0 || block.Having != nil ||
		block.From[0].Sampled || len(block.Items) != len(p.view.Columns) || slices.ContainsFunc(d.Tree.Calls, folds) || p.hasSubquery():
		p.refuseBecause("its rows are not simply its table's")
	case d.Checked && p.Tree.Kind != query.Delete:
		p.refuseBecause("it has a CHECK OPTION")
	case slices.ContainsFunc(p.view.Columns, func(c *schema.Column) bool { return c.Default != "" }):
		p.refuseBecause("it has defaults of its own")
	case p.mysql && len(q.OrderBy) > 0 && p.Tree.Change != nil && !p.Tree.Change.Limit.Span.Empty():
		p.refuseBecause("its ORDER BY would choose the rows")
	default:
		p.base = p.Catalog.Under(block.From[0])
	}
	return p.base != nil
}

func (p *passage) hasSubquery() bool {
	has := func(e *query.Expr) bool { return e.Any(func(e *query.Expr) bool { return e.Query != nil }) }
	return has(p.block.Where) || slices.ContainsFunc(p.block.Items, func(item query.Item) bool { return has(item.Expr) })
}

func (p *passage) nameTarget() {
	d, syntax := p.view.Definition, p.text.Syntax
	sql := p.spell(d, p.block.From[0].Table.Span, nil)
	if d.Text.Is(p.block.From[0].Span.From, "ONLY") && p.Tree.Change != nil {
		sql = "ONLY " + sql
	}
	p.label = syntax.QuoteName(p.mention.Label())
	// MySQL's INSERT and MariaDB's plain DELETE take no alias.
	if p.mysql && p.Tree.Kind != query.Update && (p.Tree.Change == nil || len(p.Tree.Change.Targets) == 0) {
		p.label = p.base.SQL
	} else {
		sql += " AS " + p.label
	}
	p.Unfolding.replace(p.mention.Span.From, p.mention.Span.To, sql)
}

// expression returns one of the definition, on the row that a quoted label names.
func (p *passage) expression(e *query.Expr, label string) string {
	var edits []rewrite.Edit
	e.Walk(func(inner *query.Expr) bool {
		if inner.Kind == query.Column || inner.Kind == query.Star {
			last := query.At(inner.Span.To - 1)
			edits = append(edits, rewrite.Edit{Span: inner.Span, SQL: label + "." + string(p.view.Definition.Text.Bytes(last))})
		}
		return true
	})
	sql := strings.TrimSpace(p.spell(p.view.Definition, e.Span, edits))
	if e.Kind == query.Column {
		return sql
	}
	return "(" + sql + ")"
}

// target returns the quoted column of the base that one of the view is.
func (p *passage) target(name string) string {
	if c := p.view.Column(name); c != nil {
		if e := p.block.Items[c.Index].Expr; e.Kind == query.Column && p.base.Column(e.Name) != nil {
			return p.base.Column(e.Name).SQL
		}
	}
	p.refuseBecause("column " + p.text.Syntax.QuoteName(name) + " is not one of its table")
	return ""
}

func (p *passage) keepsName(c *schema.Column) bool {
	e := p.block.Items[c.Index].Expr
	return e.Kind == query.Column && e.Name == c.Folded
}

// translate edits a column that is the view's.
func (p *passage) translate(e *query.Expr, sc *scope) {
	c := p.view.Column(e.Name)
	r, known := sc.resolve(e)
	switch isView := known && r.source.mention == p.mention; {
	case e.Kind == query.Star || c == nil:
		if e.Table == p.mention.Label() && !known || e.Table == "" && e.Name == p.mention.Label() && !known {
			p.refuseBecause("the statement uses its whole row")
		}
	case known && r.source.table == p.view && r.source.mention.Span.Empty(): // the row that met a conflict
		p.Unfolding.replace(e.Span.From, e.Span.To, p.expression(p.block.Items[c.Index].Expr, p.text.Syntax.QuoteName(e.Table)))
	case known && !isView, !known && e.Table != "" && e.Table != p.mention.Label():
	case isView && sc.outer != nil && p.label == p.base.SQL && slices.ContainsFunc(p.Tree.Tables, func(m *query.Source) bool { return m.Label() == p.base.Name.Name }):
		p.refuseBecause("a subquery names its table without an alias")
	case isView && (e.Table != "" || sc.outer == nil):
		p.Unfolding.replace(e.Span.From, e.Span.To, p.expression(p.block.Items[c.Index].Expr, p.label))
	case !p.keepsName(c) || e.Table != "":
		p.refuseBecause("column " + c.SQL + " in a subquery may or may not be the view's")
	}
}

func (p *passage) change(change *query.Change) {
	u := p.Unfolding
	p.Unfolding = &Unfolding{} // views that it only reads are left to the new statement
	var columns []*query.Expr
	var scopes []*scope
	p.seesColumn = func(e *query.Expr, sc *scope) { columns, scopes = append(columns, e), append(scopes, sc) }
	p.with(change.With, nil)
	sc := p.tables(change.From, change.Where, change.WhereSpan, nil)
	p.assignments(change.Set, sc)
	p.orders(change.OrderBy, sc)
	p.Unfolding, p.Tables[p.mention] = u, p.view
	for i, e := range columns {
		p.translate(e, scopes[i])
	}
	p.seesColumn = p.translate
	p.assign(change.Set)
	p.returning(change.Returning, sc)

	where := change.WhereSpan
	switch {
	case change.CurrentOf:
		p.refuseBecause("it uses a cursor")
	case p.block.Where == nil:
	case where.Empty():
		u.replace(where.From, where.To, "WHERE "+p.expression(p.block.Where, p.label))
	default:
		u.replace(where.From, where.From+1, "WHERE "+p.expression(p.block.Where, p.label)+" AND (")
		u.replace(where.To, where.To, ")")
	}
}

// assign edits the columns that a SET list assigns.
func (p *passage) assign(set []query.Assignment) {
	for _, a := range set {
		at := a.Span.From
		if a.Table != "" {
			for at += 2; p.text.Is(at+1, "."); {
				at += 2
			}
		}
		target := p.target(a.Column)
		if strings.EqualFold(p.text.Name(at), a.Column) {
			p.Unfolding.replace(a.Span.From, at+1, target)
		} else if target != "" && !p.keepsName(p.view.Column(a.Column)) {
			p.refuseBecause("it assigns a list of columns")
		}
	}
}

func (p *passage) returning(items []query.Item, sc *scope) {
	for _, item := range items {
		e := item.Expr
		if e.Kind == query.Star && (e.Table == p.mention.Label() || e.Table == "") {
			p.star(item, sc)
			continue
		}
		p.subqueries(e, sc)
		if !p.mysql {
			e = e.Uncast()
		}
		if c := p.view.Column(e.Name); item.Alias == "" && e.Kind == query.Column && c != nil {
			p.Unfolding.replace(item.Span.To, item.Span.To, "AS "+c.SQL)
		}
	}
}

func (p *passage) star(item query.Item, sc *scope) {
	if item.Expr.Table == "" && p.Tree.Change != nil && len(sc.sources) > 1 {
		p.refuseBecause("it returns * of several tables")
	}
	list := make([]string, len(p.view.Columns))
	for i, c := range p.view.Columns {
		list[i] = p.expression(p.block.Items[i].Expr, p.label) + " AS " + c.SQL
	}
	p.Unfolding.replace(item.Span.From, item.Span.To, strings.Join(list, ", "))
}

func (p *passage) insert(insert *query.InsertStmt) {
	u := p.Unfolding
	for i, span := range insert.ColumnSpans {
		u.replace(span.From, span.To, p.target(insert.Columns[i]))
	}
	if width := p.width(insert); !insert.HasColumns && len(insert.Columns) == 0 && width > 0 {
		list := make([]string, width)
		for i := range list {
			list[i] = p.target(p.view.Columns[i].Folded)
		}
		u.replace(insert.Head.To, insert.Head.To, "("+strings.Join(list, ", ")+")")
	}
	if insert.Partial {
		p.refuseBecause("it assigns part of a column")
	}
	p.seesColumn = p.translate
	sc := &scope{sources: []*source{{mention: p.mention, table: p.view, columns: p.view.Columns}}}
	if p.mysql { // where a value may name the row's columns
		p.rows(insert.Rows, sc)
	}
	p.returning(insert.Returning, sc)
	if c := insert.Conflict; c != nil {
		p.conflict(c, sc)
	}
}

// width returns how many columns an INSERT without a list gives. PostgreSQL takes fewer than all.
func (p *passage) width(insert *query.InsertStmt) int {
	given := len(p.view.Columns)
	if len(insert.Rows) > 0 {
		given = len(insert.Rows[0].Cells)
	} else if q := insert.Query; q != nil && q.Block != nil && len(q.Block.Items) > 0 &&
		!slices.ContainsFunc(q.Block.Items, func(item query.Item) bool { return item.Expr.Kind == query.Star }) {
		given = len(q.Block.Items)
	}
	return min(given, len(p.view.Columns))
}

func (p *passage) conflict(c *query.Conflict, sc *scope) {
	if c.Complex || p.mysql && p.text.Is(p.Tree.Insert.Tail.From, "AS") {
		p.refuseBecause("of the form of its conflict clause")
	}
	for i, name := range c.Columns {
		at := c.Span.From + 3 + 2*int32(i) // after ON CONFLICT (
		p.Unfolding.replace(at, at+1, p.target(name))
	}
	if !p.mysql {
		sc.sources = append(sc.sources, &source{mention: &query.Source{Alias: "excluded"}, table: p.view, columns: p.view.Columns})
	}
	p.assign(c.Set)
	p.assignments(c.Set, sc)
	p.subqueries(c.Where, sc)
}
