package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// scope is the sources that an expression can name.
type scope struct {
	outer   *scope
	sources []*source
	aliases []string // of the select list, which MySQL's subqueries see too
	merged  bool     // USING or NATURAL merges columns
	opaque  bool     // it has a source whose columns are not all known
	hidden  bool     // a join has an alias, which hides the names in it

	// equalities is those of its WHERE.
	equalities []equality
	// reads is where the sharded sources of its FROM and WHERE end in Plan.sources.
	reads int
	// aggregated says that an aggregate may fold its rows.
	aggregated bool
	// windows is the window calls on its rows.
	windows []*query.Expr
}

// reference is a column of a source.
type reference struct {
	source *source
	column *schema.Column
}

// column returns the column that the statement calls name, or nil.
func (s *source) column(name string) *schema.Column {
	for i, c := range s.columns {
		if s.nameOf(i) == name {
			return c
		}
	}
	return nil
}

// nameOf returns what the statement calls column i. It is empty if that is not known.
func (s *source) nameOf(i int) string {
	if renamed := s.mention.Columns; i < len(renamed) {
		return renamed[i]
	}
	return s.columns[i].Folded
}

// resolve is scope.resolve, but also sees through the cast by which PostgreSQL compares a varchar.
func (b *builder) resolve(e *query.Expr, sc *scope) (reference, bool) {
	if e.Kind != query.Cast || b.mysql || e.Type.To-e.Type.From != 1 || !b.text.Is(e.Type.From, "text") {
		return sc.resolve(e)
	}
	r, ok := sc.resolve(e.Args[0])
	return r, ok && isPlainText(r.column.Type)
}

func isPlainText(t *value.Type) bool { return t != nil && (t.Name == "text" || t.Name == "varchar") }

// resolve returns the column that e certainly names.
func (sc *scope) resolve(e *query.Expr) (reference, bool) {
	hasSchema := e.Span.To-e.Span.From > 3
	if e.Kind != query.Column || hasSchema && sc.outer != nil {
		return reference{}, false
	}
	for at := sc; at != nil && !at.hidden; at = at.outer {
		if at != sc && e.Table == "" && slices.Contains(at.aliases, e.Name) {
			break
		}
		if found, ends := at.lookUp(e); ends {
			return found, found.column != nil
		}
	}
	return reference{}, false
}

// lookUp searches one scope, and reports whether the search ends there.
func (sc *scope) lookUp(e *query.Expr) (found reference, ends bool) {
	matches := 0
	for _, s := range sc.sources {
		c := s.column(e.Name)
		if e.Table == "" && c != nil && !slices.Contains(s.shadowed, c) || e.Table != "" && e.Table == s.mention.Label() {
			found, matches = reference{s, c}, matches+1
		}
	}
	unsure := e.Table == "" && sc.opaque
	if matches > 1 || unsure && sc.merged {
		return reference{}, true
	}
	return found, matches > 0 || unsure
}

// own returns the column of one of sc's own sources that e certainly names.
func (sc *scope) own(e *query.Expr) (reference, bool) {
	r, ok := sc.resolve(e)
	return r, ok && slices.Contains(sc.sources, r.source)
}

// part returns the scope of some of sc's sources.
func (sc *scope) part(sources []*source) *scope {
	part := *sc
	part.sources = sources
	return &part
}

// side returns the scope of one side of a join, without those around it.
func (sc *scope) side(sources []*source) *scope {
	opaque := slices.ContainsFunc(sources, func(s *source) bool { return s.unknown })
	return &scope{sources: sources, opaque: opaque, merged: sc.merged, hidden: sc.hidden}
}

// names returns the names of the columns that a star gives, as far as they are known.
func (sc *scope) names() (names []string) {
	for _, s := range sc.sources {
		for i, c := range s.columns {
			if !c.Invisible && s.nameOf(i) != "" {
				names = append(names, s.nameOf(i))
			}
		}
	}
	return names
}

// commonNames returns the names that two scopes share, each once.
func commonNames(left, right *scope) (common []string) {
	theirs := map[string]bool{}
	for _, name := range right.names() {
		theirs[name] = true
	}
	for _, name := range left.names() {
		if theirs[name] {
			common, theirs[name] = append(common, name), false
		}
	}
	return common
}

// merge returns the equalities of a join's USING or NATURAL. Where a merged column is surely that
// of one side, its name then means that one.
func merge(join *query.Source, left, right *scope) (equalities []equality) {
	names := join.Using
	if join.Natural {
		names = commonNames(left, right)
	}
	for _, name := range names {
		column := &query.Expr{Kind: query.Column, Name: name}
		l, okLeft := left.resolve(column)
		r, okRight := right.resolve(column)
		if !okLeft || !okRight {
			continue
		}
		equalities = append(equalities, equality{l, r})
		if join.Join == query.Right {
			r = l
		}
		if e := equalities[len(equalities)-1]; join.Join != query.Full && comparesAlike(e.left.column.Type, e.right.column.Type) {
			r.source.shadowed = append(r.source.shadowed, r.column)
		}
	}
	return equalities
}
