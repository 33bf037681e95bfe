package exec

import (
	"errors"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// groupPlan has each shard aggregate its own rows, and one of them aggregate the results. The final
// statement is the client's, with each aggregate and column replaced.
type groupPlan struct {
	projection
	header shard.Header
	layout *Layout
	edits  []rewrite.Edit
	// keys is what the final statement groups by.
	keys []ordering
	// written is how many of the keys the client wrote.
	written  int
	batching *batching
}

// grouper works out a groupPlan.
type grouper struct {
	*run
	groupPlan
	list       *selectList
	aggregates []*aggregate
	uses       []aggregateUse
	// ungrouped is the terms of columns that are no keys, and counted the aggregate that has a carry.
	ungrouped []int
	counted   *aggregate
}

func (r *run) planGroups(list *selectList) (plan, error) {
	g := &grouper{run: r, list: list}
	g.groupPlan.header = list.header
	if slices.ContainsFunc(r.top.Block.Items, isStar) || r.top.Limit.Count.Any(isSubquery) || r.top.Limit.Offset.Any(isSubquery) {
		return nil, ErrGather
	}
	for _, step := range []func() error{g.addKeys, g.replaceAll, g.addCarry, g.findTypes, g.combineAll, g.nameItems, g.planBatches} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	sortEdits(g.edits)
	p := g.groupPlan
	return &p, nil
}

func (g *grouper) addKeys() error {
	for _, key := range g.top.Block.GroupBy {
		t, err := g.keyTerm(key)
		if err != nil {
			return err
		}
		g.keys = append(g.keys, ordering{Order: key, term: g.group(t)})
	}
	g.written = len(g.keys)
	return nil
}

// keyTerm resolves an item of GROUP BY, where a column of a source comes before an alias.
func (g *grouper) keyTerm(key query.Order) (term, error) {
	if key.Expr.Kind == query.Tuple {
		return term{}, ErrGather
	}
	if g.outline.scope.has(key.Expr) {
		return copied(key.Expr), nil
	}
	switch i, err := g.position(g.list, key); {
	case err != nil:
		return term{}, err
	case i < 0:
		return copied(key.Expr), nil
	case key.Ordinal > 0 || g.outline.scope.lacks(key.Expr.Name) || g.same(key.Expr, g.list.terms[i].expr):
		return g.list.terms[i], nil
	}
	return term{}, ErrGather
}

// group makes the shards group by t, and returns its position.
func (g *grouper) group(t term) int {
	i := len(g.terms)
	if t.expr == nil {
		g.terms = append(g.terms, t)
	} else {
		i = g.place(&g.projection, t)
	}
	if !slices.Contains(g.groups, i) {
		g.groups = append(g.groups, i)
	}
	return i
}

// clause is where an expression stands, which decides what a bare name in it means.
type clause uint8

const (
	inItems clause = iota
	inHaving
	inOrder
)

func (g *grouper) replaceAll() error {
	b := g.top.Block
	for _, item := range b.Items {
		if err := g.replace(item.Expr, inItems); err != nil {
			return err
		}
	}
	orders := g.orderBy()
	for _, e := range b.DistinctOn {
		orders = append(orders, query.Order{Expr: e})
	}
	for _, o := range orders {
		i, err := g.position(g.list, o)
		if err == nil && i < 0 {
			err = g.replace(o.Expr, inOrder)
		} else if err == nil {
			g.edits = append(g.edits, rewrite.Edit{Span: o.Expr.Span, SQL: strconv.Itoa(i + 1)})
		}
		if err != nil {
			return err
		}
	}
	return g.replace(b.Having, inHaving)
}

// replace arranges for root to be evaluated over the shards' results.
func (g *grouper) replace(root *query.Expr, in clause) (err error) {
	root.Walk(func(e *query.Expr) bool {
		key := g.key(e)
		switch {
		case err != nil:
		case len(g.terms) > maxColumns:
			err = ErrGather
		case isColumn(e):
			err = g.replaceColumn(e, key, in)
		case g.isAggregate(e):
			err = g.replaceAggregate(e, in)
		case key >= 0 && (!g.rules.LooseGroups || (e == root && in == inItems)):
			g.editColumn(e.Span, key, in)
		case isSubquery(e) || e.Kind == query.Star || e.Kind == query.Default || e.Name == "default":
			err = ErrGather
		default:
			return true
		}
		return false
	})
	return err
}

// key returns the position of the key of the client's that e is, or -1.
func (g *grouper) key(e *query.Expr) int {
	if e.Kind == query.Literal {
		return -1
	}
	for _, key := range g.keys[:g.written] {
		if g.same(g.terms[key.term].expr, e) {
			return key.term
		}
	}
	return -1
}

func (g *grouper) edit(span query.Span, sql string) {
	g.edits = append(g.edits, rewrite.Edit{Span: span, SQL: "(" + sql + ")"})
}

// editColumn puts a term's column in a span. ORDER BY would take its bare name for a cast of it in the result.
func (g *grouper) editColumn(span query.Span, term int, in clause) {
	name := ColumnName(term)
	if in == inOrder {
		name = "shardway_all." + name
	}
	g.edit(span, name)
}

func (g *grouper) replaceColumn(e *query.Expr, key int, in clause) error {
	if g.rules.LooseNames && in != inItems {
		switch alias, err := g.alias(g.list, e); {
		case err != nil:
			return err
		case alias < 0:
		case key < 0 && (in == inHaving || g.outline.scope.lacks(e.Name)):
			return nil // the final statement has the alias too
		case !g.same(g.list.terms[alias].expr, e):
			return ErrGather
		}
	}
	if key >= 0 {
		g.editColumn(e.Span, key, in)
		return nil
	}
	// The column is not grouped: it depends on the keys, or any row's value will do.
	if g.written == 0 || (g.rules.LooseGroups && in == inHaving) || (!g.rules.LooseGroups && g.insideKey(e)) {
		return ErrGather
	}
	i := g.place(&g.projection, copied(e))
	g.ungrouped = append(g.ungrouped, i)
	if g.rules.LooseGroups {
		g.edit(e.Span, g.rules.AnyValue.Fill(ColumnName(i)))
		return nil
	}
	if !slices.ContainsFunc(g.keys, func(key ordering) bool { return key.term == i }) {
		g.keys = append(g.keys, ordering{term: i})
	}
	g.editColumn(e.Span, i, in)
	return nil
}

// insideKey reports whether a column may be part of a key that is spelled another way.
func (g *grouper) insideKey(column *query.Expr) bool {
	return slices.ContainsFunc(g.keys[:g.written], func(key ordering) bool {
		e := g.terms[key.term].expr
		return (!isColumn(e) || g.outline.scope.merged) && e.Any(func(x *query.Expr) bool {
			return isSubquery(x) || (isColumn(x) && x.Name == column.Name)
		})
	})
}

// nameItems keeps the names of a nested query's columns, which the replacing would change.
func (g *grouper) nameItems() error {
	for i, item := range g.top.Block.Items {
		if name := g.list.columns[i].Name; item.Alias == "" && g.keepsName(name) {
			g.edits = append(g.edits, rewrite.Edit{Span: query.Span{From: item.Span.To, To: item.Span.To}, SQL: "AS " + g.text.Syntax.QuoteName(name)})
		}
	}
	return nil
}

func (p *groupPlan) execute(r *run) error {
	w, err := r.window()
	if err != nil && !errors.Is(err, ErrGather) {
		return err
	}
	if p.batching != nil && err == nil && r.mayStepAside() && p.batching.helps(r, w) {
		return r.batches(p, w)
	}
	return r.bringAndFinish(p, p.header, w)
}

func (p *groupPlan) fetch(r *run, _ window, conditions []Writer) fetch {
	return fetch{r.shards, p.relation(r.top), p.layout, func(b *rewrite.Builder) {
		p.writeRows(b, r, nil, conditions)
		r.writeLocking(b)
	}, "the groups of " + r.tablesText()}
}

func (p *groupPlan) final(r *run, parts Data, _ window) Writer {
	return func(b *rewrite.Builder) {
		p.writeFinal(b, r, parts, false)
		b.SQL(" ").Copy(r.top.Limit.Span)
	}
}

// writeFinal appends the final query, up to its LIMIT. If the parts are numbered, it ends each row
// with its number.
func (p *groupPlan) writeFinal(b *rewrite.Builder, r *run, parts Data, numbered bool) {
	f, block, width := &editor{b, p.edits}, r.top.Block, len(p.terms)
	r.startFinal(b)
	f.copy(block.Distinct)
	if f.copy(block.ItemsSpan); numbered {
		b.SQL(", ").Fill(r.rules.Integer.Send, func() { b.SQL("min(", ColumnName(width), ")") })
		width++
	}
	r.writeFrom(b, parts, width)
	p.writeKeys(b)
	f.copy(block.HavingSpan)
	f.copy(r.top.OrderBySpan)
}

func (p *groupPlan) writeKeys(b *rewrite.Builder) {
	if len(p.keys) > 0 {
		b.SQL(" GROUP BY ")
	}
	for i, key := range p.keys {
		writeDirection(b.Comma(i).SQL(ColumnName(key.term)), key.Order)
	}
}
