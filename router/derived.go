package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// relation is what the result of a query says of the rows that it is made from.
type relation struct {
	outputs []output
	// partial says that outputs lacks some columns or has them out of order.
	partial bool
	// anchors, if set, is tables on whose shards the query can run, so that their results end to
	// end are its result.
	anchors []*source
	// locators give the partition of a row of the result, if there are anchors.
	locators []position
	// needs is the sources without a row of which it has none.
	needs []*source
}

// output is one column of a result.
type output struct {
	name string      // empty if only the server knows
	kind *value.Type // nil unless its values are those of plain columns
	// origin is the column that all its values come from, if there is one.
	origin reference
	// bounds is the columns whose rows matter only where they equal a value of this one that does.
	bounds []reference
}

// position is a locator whose columns are those of a result.
type position struct {
	rule    schema.Locator
	outputs []int
}

// derive analyses a query whose rows another one reads.
func (b *builder) derive(q *query.Query, outer *scope) relation {
	b.special = true
	first := len(b.sources)
	b.depth++
	sc, operands := b.analyse(q, outer)
	b.depth--
	var r relation
	if q.Block != nil {
		r = b.describe(q, sc, first)
	} else {
		r = b.combine(q, operands)
	}
	if !q.Limit.Span.Empty() || b.assigns {
		for i := range r.outputs {
			r.outputs[i].bounds = nil
		}
	}
	if !q.Limit.Span.Empty() || len(q.OrderBy) > 0 && b.keepsOrder(b.depth+1) {
		r.anchors = nil
	}
	return r
}

// orderless is the aggregates to which the order of their rows does not matter.
var orderless = []string{"count", "sum", "min", "max", "avg"}

// keepsOrder reports whether the order of the rows of a subquery, which is nested that deep, can
// show in the statement's result.
func (b *builder) keepsOrder(depth int) bool {
	q := b.Tree.Query
	return depth > 1 || q == nil || len(q.OrderBy) == 0 && !b.aggregates || b.showsOrder
}

// dependsOnOrder reports whether a call is an aggregate to which the order of its rows can matter.
func (b *builder) dependsOnOrder(call *query.Expr) bool {
	return b.Catalog.Functions[call.Name].Aggregate && (!slices.Contains(orderless, call.Name) || call.Call != nil && call.Call.Window)
}

// describe returns the relation of a single block, whose sharded sources start at first.
func (b *builder) describe(q *query.Query, sc *scope, first int) relation {
	r := b.outputs(q.Block, sc)
	folds := b.folds(q.Block, sc, r)
	for i := range r.outputs {
		o := &r.outputs[i]
		if o.origin.column != nil && !slices.ContainsFunc(folds, func(keys []reference) bool { return !determines(keys, o.origin) }) {
			o.bounds = []reference{o.origin}
		}
	}
	if !q.Block.Distinct.Empty() {
		folds = append(folds, r.origins())
	}
	if len(folds) == 0 {
		r.needs = slices.DeleteFunc(slices.Clone(sc.sources), func(s *source) bool { return s.nullable })
	}
	follow(b.sources[first:])
	for _, s := range sc.sources {
		if s.covers(b.sources[first:]) && !slices.ContainsFunc(folds, func(keys []reference) bool { return !s.locatedBy(keys) }) {
			r.anchors, r.locators = s.anchors, append(r.locators, r.positions(s)...)
		}
	}
	return r
}

// outputs returns a relation with the columns of a block.
func (b *builder) outputs(block *query.Block, sc *scope) (r relation) {
	r.partial = len(block.Values) > 0
	for _, item := range block.Items {
		if item.Expr.Kind == query.Star {
			r.addStar(item.Expr.Table, sc)
			continue
		}
		o := output{name: item.Alias}
		if o.name == "" && item.Expr.Kind == query.Column {
			o.name = item.Expr.Name
		} else if b.mysql {
			o.name = lower(o.name)
		}
		if origin, ok := sc.own(item.Expr); ok {
			o.origin, o.kind = origin, origin.column.Type
		}
		r.partial = r.partial || item.Expr.Kind == query.Opaque && b.text.Is(item.Expr.Span.To-1, "*") // (composite).*
		r.outputs = append(r.outputs, o)
	}
	return r
}

// addStar adds the columns of a star, which has a qualifier if label is set.
func (r *relation) addStar(label string, sc *scope) {
	named := slices.DeleteFunc(slices.Clone(sc.sources), func(s *source) bool { return label != "" && s.mention.Label() != label })
	if sc.hidden || label != "" && len(named) != 1 {
		r.partial = true
		return
	}
	for _, s := range named {
		r.partial = r.partial || s.unknown || label == "" && sc.merged
		for i, c := range s.columns {
			o := output{name: s.nameOf(i), kind: c.Type, origin: reference{s, c}}
			if label == "" && sc.merged {
				if found, _ := sc.own(&query.Expr{Kind: query.Column, Name: o.name}); found != o.origin {
					continue
				}
			}
			if !c.Invisible {
				r.outputs = append(r.outputs, o)
			}
		}
	}
}

func (r *relation) origins() (all []reference) {
	for _, o := range r.outputs {
		all = append(all, o.origin)
	}
	return all
}

// folds returns, for each step of a block that makes a row from several, the columns in which
// those rows agree.
func (b *builder) folds(block *query.Block, sc *scope, r relation) (all [][]reference) {
	switch {
	case block.Rollup:
		all = append(all, nil)
	case sc.aggregated || len(block.GroupBy) > 0 || block.Having != nil:
		var keys []reference
		for _, key := range block.GroupBy {
			keys = append(keys, r.key(key.Expr, key.Ordinal, sc))
		}
		all = append(all, keys)
	}
	for _, call := range sc.windows {
		all = append(all, b.partitionKeys(call, sc))
	}
	if len(block.DistinctOn) > 0 {
		var keys []reference
		for _, e := range block.DistinctOn {
			keys = append(keys, r.key(e, 0, sc))
		}
		all = append(all, keys)
	}
	return all
}

// key returns the column that a key of GROUP BY or DISTINCT ON surely is, or the zero reference.
// A name may be that of an input or of an output.
func (r *relation) key(e *query.Expr, ordinal int, sc *scope) reference {
	if ordinal > 0 && ordinal <= len(r.outputs) && !r.partial {
		return r.outputs[ordinal-1].origin
	}
	if e == nil || e.Kind != query.Column {
		return reference{}
	}
	input, _ := sc.own(e)
	_, isInput := sc.lookUp(e)
	for _, o := range r.outputs {
		switch {
		case e.Table != "" || o.name != e.Name:
		case !isInput:
			input, isInput = o.origin, true
		case o.origin != input:
			return reference{}
		}
	}
	return input
}

// partitionKeys returns the plain columns in the PARTITION BY of a window call.
func (b *builder) partitionKeys(call *query.Expr, sc *scope) (keys []reference) {
	if call.Call == nil {
		return nil
	}
	end := int32(-1) // of the key before
	for _, e := range call.Call.Extra {
		at := e.Span.From
		if b.text.Is(at-2, "PARTITION") && b.text.Is(at-1, "BY") || at == end+1 && b.text.Is(end, ",") {
			if key, ok := sc.own(e); ok {
				keys = append(keys, key)
			}
			end = e.Span.To
		}
	}
	return keys
}

// determines reports whether rows that agree in keys agree in a column.
func determines(keys []reference, r reference) bool {
	if t := r.source.table; t != nil && len(t.Keys) > 0 {
		if k := t.Keys[0]; k.Primary && !k.Inexact && !k.Deferrable && (t.Placement == nil || t.Placement.Column == nil) && r.source.among(k.Columns, keys) {
			return true
		}
	}
	return slices.Contains(keys, r)
}

func (s *source) among(columns []*schema.Column, keys []reference) bool {
	return !slices.ContainsFunc(columns, func(c *schema.Column) bool { return !slices.Contains(keys, reference{s, c}) })
}

// locatedBy reports whether the rows of s that agree in keys share their partition.
func (s *source) locatedBy(keys []reference) bool {
	return slices.ContainsFunc(s.locators, func(l schema.Locator) bool { return s.among(l.Columns, keys) })
}

// groupable returns the locators of a table that also hold for rows which agree in being NULL.
func groupable(t *schema.Table) []schema.Locator {
	return slices.DeleteFunc(t.Locators(), func(l schema.Locator) bool {
		return l.Key != nil && slices.ContainsFunc(l.Columns, func(c *schema.Column) bool { return c.Nullable })
	})
}

// positions returns the locators of s whose columns are all in the result.
func (r *relation) positions(s *source) (all []position) {
	origins := r.origins()
	for _, l := range s.locators {
		p := position{rule: l}
		for _, c := range l.Columns {
			p.outputs = append(p.outputs, slices.Index(origins, reference{s, c}))
		}
		if !slices.Contains(p.outputs, -1) {
			all = append(all, p)
		}
	}
	return all
}

// covers reports whether each row of s makes its own part of a result, on its own shard, from rows
// of some sharded sources.
func (s *source) covers(sources []*source) bool {
	return !s.nullable && len(s.anchors) > 0 && s.firstApart(sources) == nil
}

// firstApart returns the first of some sharded sources whose rows need not lie with those of s, or nil.
func (s *source) firstApart(sources []*source) *source {
	var found []*source
	seen := map[*source]bool{}
	add := func(more []*source) {
		for _, next := range more {
			if !seen[next] {
				found, seen[next] = append(found, next), true
			}
		}
	}
	// The followers of one operand of a union need not lie with the rows of the others.
	if add(s.within); len(s.anchors) == 1 {
		add(s.anchors)
		for i := 0; i < len(found); i++ {
			add(found[i].followers)
		}
	}
	for _, other := range sources {
		if !seen[other] {
			return other
		}
	}
	return nil
}

// combine returns the relation of a set operation.
func (b *builder) combine(q *query.Query, operands []relation) relation {
	r := operands[0]
	r.anchors = slices.Clip(r.anchors)
	for _, next := range operands[1:] {
		r.needs = nil
		aligned := !r.partial && !next.partial && len(r.outputs) == len(next.outputs)
		for i := range r.outputs {
			o := &r.outputs[i]
			if o.origin = (reference{}); aligned && comparesAlike(o.kind, next.outputs[i].kind) {
				o.bounds = append(o.bounds, next.outputs[i].bounds...)
			} else {
				o.kind, o.bounds = nil, nil
			}
		}
		r.locators = slices.DeleteFunc(r.locators, func(p position) bool {
			return slices.ContainsFunc(p.outputs, func(i int) bool { return r.outputs[i].kind == nil }) ||
				!slices.ContainsFunc(next.locators, func(other position) bool {
					return schema.SameRule(p.rule, other.rule) && slices.Equal(p.outputs, other.outputs)
				})
		})
		if r.anchors == nil || next.anchors == nil || q.Operator != "UNION ALL" && len(r.locators) == 0 {
			r.anchors, r.locators = nil, nil
		} else {
			r.anchors = append(r.anchors, next.anchors...)
		}
	}
	return r
}

// adopt makes s the rows of a relation, whose sharded sources start at first. names, if set, is
// those of its first columns.
func (b *builder) adopt(s *source, r relation, names []string, first int) {
	s.anchors, s.needs, s.within = r.anchors, r.needs, slices.Clip(b.sources[first:])
	if s.unknown = r.partial; r.partial && len(names)+len(s.mention.Columns) > 0 {
		return
	}
	for i, o := range r.outputs {
		c := &schema.Column{Folded: o.name, Index: i, Type: o.kind}
		if i < len(names) {
			c.Folded = names[i]
		}
		s.columns = append(s.columns, c)
		s.unknown = s.unknown || s.nameOf(i) == ""
		for _, bound := range o.bounds {
			lead(reference{s, c}, bound)
		}
		if o.origin.column != nil {
			lead(o.origin, reference{s, c})
		}
	}
	for _, p := range r.locators {
		l := p.rule
		l.Columns = nil
		for _, i := range p.outputs {
			l.Columns = append(l.Columns, s.columns[i])
		}
		s.locators = append(s.locators, l)
	}
}

// noteFold notes a call that makes one value of several rows, on the scopes whose rows they may be.
func (b *builder) noteFold(call *query.Expr, sc *scope) {
	options := call.Call
	switch {
	case options != nil && options.Window || b.mysql && call.Name == "rownum":
		sc.windows = append(sc.windows, call)
	case b.Catalog.Functions[call.Name].Aggregate || options != nil:
		sc.aggregated = true
		isOwn := func(e *query.Expr) bool {
			_, ok := sc.own(e)
			return ok
		}
		// One over the columns of an outer block belongs to that block.
		for at := sc.outer; at != nil && call.DependsOnRow() && !call.Any(isOwn); at = at.outer {
			at.aggregated = true
		}
	}
}
