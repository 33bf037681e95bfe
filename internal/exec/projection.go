package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/rewrite"
)

// projection is a query of shardway's own over the rows of the top block.
type projection struct {
	terms []term
	// groups is the positions of the terms that it groups by.
	groups []int
	// having is the client's HAVING, where each group lies on one shard.
	having Writer
}

func (p *projection) projected() *projection { return p }

// writeSelect appends the query, up to its FROM. distinct may be nil.
func (p *projection) writeSelect(b *rewrite.Builder, q *query.Query, distinct Writer) {
	if q.With != nil {
		b.Copy(q.With.Span)
	}
	if b.SQL(" SELECT "); distinct != nil {
		distinct(b)
	}
	for i, t := range p.terms {
		t.write(b.Comma(i))
		b.SQL(" AS ", ColumnName(i))
	}
	b.SQL(" FROM ").Copy(q.Block.FromSpan)
}

// writeRows appends the query as the shards run it, up to its ORDER BY.
func (p *projection) writeRows(b *rewrite.Builder, r *run, distinct Writer, conditions []Writer) {
	b.Under(r.placed, func(b *rewrite.Builder) {
		p.writeSelect(b, r.top, distinct)
		var all []Writer
		if where := r.top.Block.WhereSpan; len(conditions) == 0 {
			b.SQL(" ").Copy(where)
		} else if !where.Empty() {
			all = append(all, func(b *rewrite.Builder) { b.Copy(query.Span{From: where.From + 1, To: where.To}) })
		}
		for _, write := range conditions {
			all = append(all, func(b *rewrite.Builder) { b.Under(r.stmt, write) })
		}
		writeWhere(b, all)
		if p.writeGroups(b, r.groupWords(r.top.Block)); p.having != nil {
			p.having(b.SQL(" HAVING "))
		}
	})
}

func (p *projection) writeGroups(b *rewrite.Builder, words query.Span) {
	if len(p.groups) > 0 && words.Empty() {
		b.SQL(" GROUP BY ")
	} else if len(p.groups) > 0 {
		b.SQL(" ").Copy(words).SQL(" ")
	}
	for i, position := range p.groups {
		b.Comma(i).Int(int64(position + 1))
	}
}

// groupWords returns the keywords of a block's GROUP BY.
func (r *run) groupWords(b *query.Block) query.Span {
	if b.GroupSpan.Empty() {
		return b.GroupSpan
	}
	words := query.Span{From: b.GroupSpan.From, To: b.GroupSpan.From + 2}
	if r.text.Is(words.To, "DISTINCT") || r.text.Is(words.To, "ALL") {
		words.To++
	}
	return words
}

func (p *projection) relation(q *query.Query) Relation {
	own := *p // a plan that is kept must not keep the run that p may be part of
	return Relation{Width: len(p.terms), Empty: func(b *rewrite.Builder) {
		own.writeSelect(b, q, nil)
		// A costly plan is compiled even for no rows.
		own.writeGroups(b.SQL(" WHERE false"), query.Span{})
		b.SQL(" LIMIT 0")
	}}
}

// place returns the position of t in p, where it is added unless it is there.
func (r *run) place(p *projection, t term) int {
	i := slices.IndexFunc(p.terms, func(have term) bool { return have.expr != nil && r.same(have.expr, t.expr) })
	if i < 0 {
		i, p.terms = len(p.terms), append(p.terms, t)
	}
	return i
}
