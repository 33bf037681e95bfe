package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// maxInlined is how many uses of views and CTEs in one statement are analysed.
const maxInlined = 1024

// opens reports whether the statement is planned by the definition of t.
func (b *builder) opens(t *schema.Table) bool {
	if t.Definition == nil || !slices.ContainsFunc(t.Reaches, isListed) {
		return false
	}
	switch b.Tree.Kind {
	case query.Copy:
		return b.Tree.Inner != nil
	case query.Other, query.Call:
		return false
	}
	return true
}

func isListed(t *schema.Table) bool { return t.Placement != nil }

// open notes the tables and calls of a view's definition, as those of the statement are.
func (b *builder) open(view *schema.Table) {
	if _, known := b.needsFirst[view]; known {
		return
	}
	if b.needsFirst == nil {
		b.needsFirst = map[*schema.Table]bool{}
	}
	before := b.First
	b.First, b.special, b.needsFirst[view] = false, true, true
	for _, mention := range view.Definition.Tree.Tables {
		b.findTable(mention, b.Catalog.Under(mention))
		b.First = b.First || b.needsFirst[b.resolved[mention]]
	}
	for _, name := range view.Definition.Calls {
		b.imply(name)
	}
	b.First, b.needsFirst[view] = before || b.First, b.First
}

// view analyses a mention of a view by its definition.
func (b *builder) view(s *source) {
	view, first := s.table, len(b.sources)
	if b.inlined++; b.inlined > maxInlined {
		b.refuse("Query their tables directly.", "a statement can use views over listed tables at most %d times, nested ones included", maxInlined)
		return
	}
	text, outermost, again := b.text, !b.inView, b.again
	b.text, b.inView, b.again = view.Definition.Text, true, true
	r := b.derive(view.Definition.Tree.Query, nil)
	b.text, b.inView, b.again = text, !outermost, again

	if b.needsFirst[view] || b.drawsOnce(view.Definition.Tree) {
		r.anchors = nil
	}
	names := make([]string, len(view.Columns))
	for i, c := range view.Columns {
		names[i] = c.Folded
	}
	if r.partial || len(r.outputs) != len(names) {
		r.outputs, r.locators, r.partial = make([]output, len(names)), nil, false
	}
	s.columns = nil
	if b.adopt(s, r, names, first); outermost {
		b.present(s)
	}
}

// present says how the rest of shardway is to see one of the statement's own mentions of a view: as
// a sharded table if each shard has its part of the rows, or as a reference table if each has all.
func (b *builder) present(s *source) {
	view := s.table
	seen := *view
	switch {
	case len(s.anchors) > 0:
		seen.Placement = s.placement()
		b.parts = append(b.parts, s)
	case len(s.within) > 0:
		b.Unfolding = b.unfold(b.Unfolding, s.mention, view, len(view.Definition.Tree.Query.OrderBy) > 0 && b.keepsOrder(b.depth+1))
		return
	case b.needsFirst[view]:
		return
	default:
		seen.Placement = &schema.Placement{Strategy: partition.Reference}
	}
	b.Tables[s.mention] = &seen
}

// placement returns that of a view's rows. It has a key if the view shows the key of its anchor.
func (s *source) placement() *schema.Placement {
	p := &schema.Placement{Strategy: partition.ParentChild, Range: s.anchors[0].table.Placement.Range}
	if at := slices.IndexFunc(s.locators, func(l schema.Locator) bool { return l.Key == nil }); at >= 0 {
		l := s.locators[at]
		p.Strategy, p.Range = l.Table.Placement.Strategy, l.Table.Placement.Range
		for _, c := range l.Columns {
			column := s.table.Columns[c.Index]
			if !comparesAlike(column.Type, c.Type) {
				p.Strategy, p.Key = partition.ParentChild, nil
				break
			}
			p.Key = append(p.Key, column)
		}
	}
	return p
}
