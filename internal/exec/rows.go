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
	// names is those of the client's columns.
	names []string
}

// planRows plans a block whose result rows each come from one shard.
func (r *run) planRows(list *selectList) (plan, error) {
	p, err := r.resolveOrder(list)
	if err != nil {
		return nil, err
	}
	for _, key := range plainKeys(r.top.Block) {
		p.groups = append(p.groups, r.place(&p.projection, copied(key)))
	}
	if p.layout, err = r.inspect(p.relation(r.top)); err != nil {
		return nil, err
	}
	var sorted plan = p
	if err = r.completeSort(p, list); err != nil {
		sorted = nil
	}
	if streamed := r.planStream(p, list); streamed != nil {
		streamed.otherwise = sorted
		return streamed, nil
	}
	return sorted, err
}

// completeSort gives ErrGather unless the rows can be finished as data.
func (r *run) completeSort(p *sortPlan, list *selectList) error {
	if p.layout.obstacle() >= 0 || (r.isNested() && r.divides(r.top.Span) && slices.ContainsFunc(p.layout.Types, func(t Type) bool { return t.Rounded })) {
		return ErrGather
	}
	for _, c := range list.columns {
		p.names = append(p.names, c.Name)
	}
	if having := r.top.Block.Having; having != nil {
		t, err := r.withoutAliases(list, having)
		if err != nil || (r.rules.LooseGroups && (!r.outline.grouped || r.namesUngrouped(list, having))) {
			return ErrGather
		}
		p.having = t.write
	}
	return nil
}

// namesUngrouped reports whether HAVING has the alias of an expression with a column outside its
// aggregates, which MySQL's HAVING could not see by itself.
func (r *run) namesUngrouped(list *selectList, having *query.Expr) bool {
	return having.Any(func(e *query.Expr) (found bool) {
		if !isColumn(e) {
			return false
		}
		if at, _ := r.alias(list, e); at >= 0 && list.terms[at].expr != nil && !isColumn(list.terms[at].expr) {
			list.terms[at].expr.Walk(func(inner *query.Expr) bool {
				found = found || isColumn(inner)
				return !r.isAggregate(inner)
			})
		}
		return found
	})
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
		p.order = append(p.order, ordering{Order: o, term: i})
	}
	if len(r.top.OrderBy) == 0 && r.rules.SortsGroups && (!r.isNested() || !r.top.Limit.Span.Empty()) {
		for i, key := range plainKeys(b) {
			p.order = append(p.order, ordering{Order: b.GroupBy[i], term: r.place(&p.projection, copied(key))})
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

// planStream returns nil unless the shards' own results can be merged as they come.
func (r *run) planStream(p *sortPlan, list *selectList) *streamPlan {
	s := &streamPlan{width: p.width, sorting: sorting{sorted: len(p.order)}}
	order := slices.Clone(p.order)
	exprs := make([]*query.Expr, p.width)
	for i := range exprs {
		exprs[i] = p.terms[i].expr
	}
	if p.distinct && (!r.outline.scope.pins(exprs) || p.needsRanks(order)) {
		for i := range p.width {
			if !slices.ContainsFunc(order, func(o ordering) bool { return o.term == i }) {
				order = append(order, ordering{term: i, cluster: true})
			}
		}
		s.unique = len(order)
	}
	if len(p.distinctOn) > 0 {
		s.unique = leading(order, p.distinctOn)
	}
	ranked := p.needsRanks(order)
	if r.isNested() || (len(p.distinctOn) > 0 && s.unique == 0) || !r.mayStream(p, order, s.unique, ranked) {
		return nil
	}
	column := s.columns(p, list)
	for _, o := range order[s.sorted:] {
		at := o.term
		if by := o.sortedBy(p.layout); by != value.Hole {
			at = column(o.term, by)
		}
		s.alsoBy = append(s.alsoBy, at)
	}
	s.setKeys(r, order, p.relation(r.top), p.layout, ranked, column)
	s.repeats = ranked && p.distinct && slices.ContainsFunc(order, func(o ordering) bool { return p.layout.Types[o.term].Send != value.Hole })
	return s
}

// needsRanks reports whether only a server can compare some key.
func (p *sortPlan) needsRanks(order []ordering) bool {
	return slices.ContainsFunc(order, func(o ordering) bool {
		_, compare := o.comparison(p.layout)
		return compare == nil || (p.layout.Types[o.term].ColumnOnly && !isColumn(p.terms[o.term].expr))
	})
}

// mayStream reports whether a copy of each key in the select list has the value that it is sorted by.
func (r *run) mayStream(p *sortPlan, order []ordering, unique int, ranked bool) bool {
	for i, o := range order {
		kind := p.layout.Types[o.term]
		if r.unstable(p.terms[o.term].expr) || (i < unique && !o.isExact(p.layout)) ||
			(ranked && (kind.Obstacle != "" || (kind.Subquery && r.outline.grouped))) {
			return false
		}
	}
	return true
}

// columns returns what finds the column of a template applied to a term, and adds it if need be.
func (s *streamPlan) columns(p *sortPlan, list *selectList) func(int, value.Template) int {
	type applied struct {
		term     int
		template value.Template
	}
	var have []applied
	return func(term int, t value.Template) int {
		if term < p.width && t == value.Hole && !list.columns[term].Binary {
			return term
		}
		at := slices.Index(have, applied{term, t})
		if at < 0 {
			at, have = len(have), append(have, applied{term, t})
			s.hidden = append(s.hidden, func(b *rewrite.Builder) { b.Fill(t, func() { p.terms[term].write(b) }) })
		}
		return p.width + at
	}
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
	return r.bringAndFinish(p, p.header, w)
}

func (p *sortPlan) fetch(r *run, w window, conditions []Writer) fetch {
	return fetch{r.shards, p.relation(r.top), p.layout, func(b *rewrite.Builder) {
		p.writeRows(b, r, p.writeDistinct, conditions)
		if part := w.perShard(); (part.count != unlimited || len(p.distinctOn) > 0) && !r.outline.counts() {
			p.writeOrder(b, "")
			r.writeWindow(b, part)
		}
		r.writeLocking(b)
	}, "the rows to be sorted of " + r.tablesText()}
}

func (p *sortPlan) final(r *run, parts Data, w window) Writer {
	return func(b *rewrite.Builder) {
		r.startFinal(b)
		p.writeDistinct(b)
		for i, name := range p.names {
			if b.Comma(i).SQL(ColumnName(i)); r.keepsName(name) {
				b.SQL(" AS ", r.text.Syntax.QuoteName(name))
			}
		}
		r.writeFrom(b, parts, len(p.terms))
		if p.writeOrder(b, "shardway_all."); r.isNested() {
			b.SQL(" ").Copy(r.top.Limit.Span)
		} else {
			r.writeWindow(b, w)
		}
	}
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

func (p *sortPlan) writeOrder(b *rewrite.Builder, qualifier string) {
	if len(p.order) > 0 {
		b.SQL(" ORDER BY ")
	}
	for i, o := range p.order {
		writeDirection(b.Comma(i).SQL(qualifier, ColumnName(o.term)), o.Order)
	}
}
