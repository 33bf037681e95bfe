package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// sortPlan has a server sort the shards' rows and drop the repeats among them.
type sortPlan struct {
	// projection is the client's columns, then whatever else rows are sorted by.
	projection
	header   shard.Header
	width    int
	order    []ordering
	distinct bool
	// distinctOn is the positions of the terms of DISTINCT ON.
	distinctOn []int
	layout     *Layout
}

// ordering is an item of ORDER BY, and the position of its term.
type ordering struct {
	query.Order
	term int
}

// planRows plans a block whose result rows each come from one shard.
func (r *run) planRows(list *selectList) (plan, error) {
	p, err := r.resolveOrder(list)
	if err != nil {
		return nil, err
	}
	inspected := projection{terms: slices.Clone(p.terms)}
	for _, key := range plainKeys(r.top.Block) {
		inspected.groups = append(inspected.groups, r.place(&inspected, copied(key)))
	}
	if p.layout, err = r.inspect(inspected.relation(r.top)); err != nil {
		return nil, err
	}
	switch streamed := r.planStream(p, list); {
	case streamed != nil:
		return streamed, nil
	case r.outline.grouped:
		return r.planGroups(list)
	case r.top.Block.Having != nil || p.layout.obstacle() >= 0:
		return nil, ErrGather
	}
	return p, nil
}

func (r *run) resolveOrder(list *selectList) (*sortPlan, error) {
	b := r.top.Block
	p := &sortPlan{header: list.header, width: len(list.terms), distinct: !b.Distinct.Empty() && len(b.DistinctOn) == 0}
	p.terms = slices.Clone(list.terms)
	for _, o := range r.orderBy() {
		i, err := r.sortTerm(p, list, o)
		if err != nil {
			return nil, err
		}
		p.order = append(p.order, ordering{o, i})
	}
	if len(r.top.OrderBy) == 0 && r.rules.SortsGroups {
		for i, key := range plainKeys(b) {
			p.order = append(p.order, ordering{b.GroupBy[i], r.place(&p.projection, copied(key))})
		}
	}
	for _, e := range b.DistinctOn {
		i, err := r.sortTerm(p, list, query.Order{Expr: e})
		if err != nil {
			return nil, err
		}
		p.distinctOn = append(p.distinctOn, i)
	}
	if p.distinct && len(p.terms) > p.width {
		return nil, ErrGather
	}
	return p, nil
}

func (r *run) sortTerm(p *sortPlan, list *selectList, o query.Order) (int, error) {
	if i, err := r.position(list, o); i >= 0 || err != nil {
		return i, err
	}
	t, err := r.withoutAliases(list, o.Expr)
	if err != nil {
		return 0, err
	}
	return r.place(&p.projection, t), nil
}

// planStream returns nil unless the proxy can do all the comparing.
func (r *run) planStream(p *sortPlan, list *selectList) *streamPlan {
	s := &streamPlan{width: p.width, sorted: len(p.order)}
	order := slices.Clone(p.order)
	exprs := make([]*query.Expr, p.width)
	for i := range exprs {
		exprs[i] = p.terms[i].expr
	}
	if p.distinct && !r.outline.scope.pins(exprs) {
		for i := range p.width {
			if !slices.ContainsFunc(order, func(o ordering) bool { return o.term == i }) {
				order, s.alsoBy = append(order, ordering{term: i}), append(s.alsoBy, i)
			}
		}
		s.unique = len(order)
	}
	if len(p.distinctOn) > 0 {
		if s.unique = leading(order, p.distinctOn); s.unique == 0 {
			return nil
		}
	}
	for _, o := range order {
		t, kind := p.terms[o.term], p.layout.Types[o.term]
		if kind.Compare == nil || r.unstable(t.expr) || (kind.ColumnOnly && !isColumn(t.expr)) {
			return nil
		}
		key := sortKey{column: o.term, compare: kind.Compare, descending: o.Descending}
		key.nullsLast = o.NullsLast || (!o.NullsFirst && r.rules.NullsLast != o.Descending)
		if o.term >= p.width || kind.SortKey != value.Hole || list.columns[o.term].Binary {
			key.column = p.width + len(s.hidden)
			s.hidden = append(s.hidden, func(b *rewrite.Builder) { b.Fill(kind.SortKey, func() { t.write(b) }) })
		}
		s.keys = append(s.keys, key)
	}
	return s
}

// leading returns how many of the first items of order are exactly the given terms, or 0.
func leading(order []ordering, terms []int) int {
	missing := slices.Clone(terms)
	for i, o := range order {
		if !slices.Contains(terms, o.term) {
			break
		}
		if missing = slices.DeleteFunc(missing, func(t int) bool { return t == o.term }); len(missing) == 0 {
			return i + 1
		}
	}
	return 0
}

func (p *sortPlan) execute(r *run) error {
	w, err := r.window()
	if err != nil {
		return err
	}
	data, err := r.collect(r.shards, p.relation(r.top), p.layout, "the rows to be sorted", func(b *rewrite.Builder) {
		p.write(b, r.top, p.writeDistinct, true)
		if part := w.perShard(); part.count != unlimited || len(p.distinctOn) > 0 {
			p.writeOrder(b)
			r.writeWindow(b, part)
		}
		b.SQL(" ").Copy(r.top.Locking)
	})
	if err != nil {
		return err
	}
	return r.finish(p.header, nil, func(f *final) {
		f.SQL("SELECT ")
		p.writeDistinct(f.Builder)
		for i := range p.width {
			f.Comma(i).SQL(ColumnName(i))
		}
		f.from(data, len(p.terms))
		p.writeOrder(f.Builder)
		r.writeWindow(f.Builder, w)
	})
}

func (p *sortPlan) writeDistinct(b *rewrite.Builder) {
	if p.distinct {
		b.SQL("DISTINCT ")
	} else if len(p.distinctOn) > 0 {
		b.SQL("DISTINCT ON (")
		for i, term := range p.distinctOn {
			b.Comma(i).SQL(ColumnName(term))
		}
		b.SQL(") ")
	}
}

func (p *sortPlan) writeOrder(b *rewrite.Builder) {
	if len(p.order) > 0 {
		b.SQL(" ORDER BY ")
	}
	for i, o := range p.order {
		writeDirection(b.Comma(i).SQL(ColumnName(o.term)), o.Order)
	}
}
