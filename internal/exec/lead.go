package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// lead is the table whose first rows, in some order, make the first rows of a query with a LIMIT.
type lead struct {
	*mention
	// order has positions in the mention's columns.
	order []ordering
	// tiebreak continues it to a total order, if rows are grouped. Each shard may make a part of a group,
	// so all must take the same rows for the first.
	tiebreak []ordering
}

// findLead returns nil unless each row of the result comes from one row of a table that decides its place.
func (s *surveyor) findLead() *lead {
	q, p := s.top, s.parts[s.top]
	if o := p.outline; q.Limit.Span.Empty() || o.gather || o.locks || o.counts() || len(q.Block.DistinctOn) > 0 || s.calls(s.text.All(), isLocal) {
		return nil
	}
	l := &lead{}
	if leaves := p.level.scope.leaves; len(q.OrderBy) == 0 {
		// Servers keep the order of a subquery or of groups, and clients rely on that.
		if p.outline.grouped || slices.ContainsFunc(leaves, func(l leaf) bool { return s.bySource[l.source] == nil }) {
			return nil
		}
		if at := slices.IndexFunc(leaves, func(l leaf) bool { return !l.padded && s.bySource[l.source].table.Sharded() }); at >= 0 {
			l.mention = s.bySource[leaves[at].source]
		}
	}
	var keys []*schema.Column
	for _, key := range q.OrderBy {
		if l.mention != nil && identifies(l.table, keys) {
			break
		}
		o := s.sortedColumn(key)
		if !o.direct() || o.padded || l.mention != nil && o.mention != l.mention || len(o.column.Type.Labels) > 0 || !slices.Contains(o.mention.columns, o.column) {
			return nil
		}
		l.mention, keys = o.mention, append(keys, o.column)
		l.order = append(l.order, ordering{Order: key, term: slices.Index(l.columns, o.column)})
	}
	if l.mention == nil || !l.table.Sharded() || l.source.Sampled {
		return nil
	}
	if !p.outline.grouped {
		return l
	}
	grouped := s.groupedColumns(l.mention)
	for term, c := range l.columns {
		if slices.Contains(grouped, c) && !identifies(l.table, keys) && !slices.Contains(keys, c) {
			keys, l.tiebreak = append(keys, c), append(l.tiebreak, ordering{term: term})
		}
	}
	if !identifies(l.table, grouped) || !identifies(l.table, keys) {
		return nil
	}
	return l
}

// sortedColumn returns the column that an item of the top query's ORDER BY surely is, if any.
func (s *surveyor) sortedColumn(key query.Order) origin {
	results := s.results(s.top)
	switch {
	case key.Using:
		return origin{}
	case key.Ordinal > 0 && key.Ordinal <= len(results):
		return results[key.Ordinal-1].origin
	case !isColumn(key.Expr) || key.Expr.Table != "":
		return s.origins[key.Expr]
	case results == nil:
		return origin{}
	}
	// A bare name can mean a column of the result, also one that the server has named.
	found := s.origins[key.Expr]
	for _, r := range results {
		if r.name != key.Expr.Name && r.name != "" {
			continue
		}
		if r.name == "" || !r.direct() || found.leaf != nil && (found.leaf != r.leaf || found.column != r.column) {
			return origin{}
		}
		found = r.origin
	}
	return found
}
