package cluster

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// at reports whether the given words follow each other from a token on.
func (d *definition) at(token int32, words ...string) bool {
	for i, word := range words {
		if !d.text.Is(token+int32(i), word) {
			return false
		}
	}
	return true
}

// has reports whether the given words follow each other anywhere in the statement.
func (d *definition) has(words ...string) bool { return d.index(d.text.All(), words...) >= 0 }

func (d *definition) index(span query.Span, words ...string) int32 {
	for i := span.From; i < span.To; i++ {
		if d.at(i, words...) {
			return i
		}
	}
	return -1
}

// skip returns the position after a token or, for an opening bracket, after its partner.
func (d *definition) skip(token int32) int32 {
	for depth := 0; ; {
		if d.text.Is(token, "(") || d.text.Is(token, "[") {
			depth++
		} else if d.text.Is(token, ")") || d.text.Is(token, "]") {
			depth--
		}
		if token++; depth <= 0 || token >= d.text.All().To {
			return token
		}
	}
}

// clauses returns the clauses of ALTER TABLE, without their commas.
func (d *definition) clauses() (all []query.Span) {
	end := d.text.All().To
	for from := d.item(0).To; from < end; {
		to := from
		for to < end && !d.text.Is(to, ",") {
			to = d.skip(to)
		}
		all, from = append(all, query.Span{From: from, To: to}), to+1
	}
	return all
}

// item returns one entry of a list of tables, with its ONLY, star or columns.
func (d *definition) item(i int) query.Span {
	span := d.Tables[i].Span
	if d.text.Is(span.From-1, "ONLY") {
		span.From--
	}
	if d.text.Is(span.To, "*") {
		span.To++
	}
	if d.text.Is(span.To, "(") {
		span.To = d.skip(span.To)
	}
	return span
}

// dataClause returns where the final WITH [NO] DATA is, or would go.
func (d *definition) dataClause() int32 {
	end := d.text.All().To
	switch {
	case d.at(end-2, "WITH", "DATA"):
		return end - 2
	case d.at(end-3, "WITH", "NO", "DATA"):
		return end - 3
	}
	return end
}

func (d *definition) clauseOf(span query.Span) query.Span {
	clauses := d.clauses()
	return clauses[slices.IndexFunc(clauses, func(clause query.Span) bool { return span.To <= clause.To })]
}
