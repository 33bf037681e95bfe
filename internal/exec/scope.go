package exec

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// scope is what the columns of a block can refer to.
type scope struct {
	leaves []leaf
	// merged says that USING or NATURAL makes one column of two.
	merged bool
}

// leaf is a source that has a label.
type leaf struct {
	source *query.Source
	// table is nil unless the source has exactly a known table's columns.
	table *schema.Table
	// padded says that an outer join can make up rows of NULLs for it.
	padded bool
}

func (r *run) newScope(from ...*query.Source) *scope {
	sc := &scope{}
	for _, source := range from {
		sc.add(r.tables, source, false)
	}
	return sc
}

func (sc *scope) add(tables map[*query.Source]*schema.Table, s *query.Source, padded bool) {
	if s.Kind == query.JoinSource && s.Alias == "" {
		sc.merged = sc.merged || s.Natural || len(s.Using) > 0
		sc.add(tables, s.Left, padded || s.Join == query.Right || s.Join == query.Full)
		sc.add(tables, s.Right, padded || s.Join == query.Left || s.Join == query.Full)
		return
	}
	l := leaf{source: s, padded: padded}
	if t := tables[s]; t != nil && len(t.Columns) > 0 && len(s.Columns) == 0 {
		l.table = t
	}
	sc.leaves = append(sc.leaves, l)
}

// has reports whether e surely is a column of one of the sources.
func (sc *scope) has(e *query.Expr) bool {
	return e.Kind == query.Column && slices.ContainsFunc(sc.leaves, func(l leaf) bool {
		if e.Table != "" {
			return e.Table == l.source.Label()
		}
		return l.table != nil && l.table.Column(e.Name) != nil
	})
}

// lacks reports whether surely no source has a column of that name.
func (sc *scope) lacks(name string) bool {
	return !slices.ContainsFunc(sc.leaves, func(l leaf) bool { return l.table == nil || l.table.Column(name) != nil })
}

// find returns the column of a known table that e surely is, or nil.
func (sc *scope) find(e *query.Expr) (found leaf, column *schema.Column) {
	if e.Kind != query.Column || (e.Table == "" && sc.merged) {
		return leaf{}, nil
	}
	matches := 0
	for _, l := range sc.leaves {
		var c *schema.Column
		if l.table != nil {
			c = l.table.Column(e.Name)
		}
		if (e.Table == "" && c != nil) || (e.Table != "" && e.Table == l.source.Label()) {
			found, column = l, c
			matches++
		}
	}
	if matches != 1 {
		return leaf{}, nil
	}
	return found, column
}

// columnsOf returns the columns of one source that are among exprs.
func (sc *scope) columnsOf(source *query.Source, exprs []*query.Expr) (columns []*schema.Column) {
	for _, e := range exprs {
		if l, c := sc.find(e); c != nil && l.source == source {
			columns = append(columns, c)
		}
	}
	return columns
}

// pins reports whether rows that are equal in exprs are sure to be on one shard.
func (sc *scope) pins(exprs []*query.Expr) bool {
	return slices.ContainsFunc(sc.leaves, func(l leaf) bool {
		if l.table == nil || !l.table.Sharded() || l.padded || l.source.Sampled {
			return false
		}
		columns, p := sc.columnsOf(l.source, exprs), l.table.Placement
		if covers(columns, p.Key) && (p.Strategy == partition.Hash || (p.Strategy == partition.KeyAffinity && !nullable(p.Key))) {
			return true
		}
		return identifies(l.table, columns)
	})
}

// isUnique reports whether no two rows are equal in exprs.
func (sc *scope) isUnique(exprs []*query.Expr) bool {
	l := sc.leaves[0]
	return len(sc.leaves) == 1 && l.table != nil && identifies(l.table, sc.columnsOf(l.source, exprs))
}

// identifies reports whether no two rows of t are equal in columns.
func identifies(t *schema.Table, columns []*schema.Column) bool {
	return slices.ContainsFunc(t.Keys, func(k *schema.Key) bool {
		return !k.Inexact && !k.Deferrable && !nullable(k.Columns) && covers(columns, k.Columns)
	})
}

func covers(columns, key []*schema.Column) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(c *schema.Column) bool { return !slices.Contains(columns, c) })
}

func nullable(columns []*schema.Column) bool {
	return slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Nullable })
}

// same reports whether two expressions of the top block surely are one.
func (r *run) same(a, b *query.Expr) bool {
	if a.Kind == query.Column && b.Kind == query.Column {
		return a.Name == b.Name && (a.Table == b.Table || (!r.outline.scope.merged && (a.Table == "" || b.Table == "")))
	}
	if a.Kind != b.Kind || a.Span.To-a.Span.From != b.Span.To-b.Span.From {
		return false
	}
	for i, j := a.Span.From, b.Span.From; i < a.Span.To; i, j = i+1, j+1 {
		if !r.sameToken(i, j, i+1 < a.Span.To && r.text.Is(i+1, ".")) {
			return false
		}
	}
	return true
}

func (r *run) sameToken(i, j int32, qualifier bool) bool {
	x, y := r.text.Tokens[i], r.text.Tokens[j]
	a, b := r.text.SQL[x.Start:x.End], r.text.SQL[y.Start:y.End]
	switch {
	case x.Kind != y.Kind:
		return false
	case x.Kind == query.ParamToken:
		return x.Param == y.Param
	case x.Kind == query.WordToken && !qualifier && !slices.ContainsFunc(a, func(c byte) bool { return c > 127 }):
		return bytes.EqualFold(a, b)
	}
	return bytes.Equal(a, b)
}
