package exec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// maxMentions bounds the mentions of sharded tables in a query that is gathered.
const maxMentions = 256

// mention is one place where a statement reads a table.
type mention struct {
	index  int // in survey.mentions
	source *query.Source
	table  *schema.Table
	// query is the one that has it in its FROM.
	query *query.Query
	// filters, links, comparisons and descent are what a row must meet to matter.
	filters     []Writer
	links       []*link
	comparisons []comparison
	descent     *descent

	// The rest is for when data takes the table's place.

	// columns is those that are needed, and names the quoted names that they have there.
	columns []*schema.Column
	names   []string
	lookups []lookup
	// joined is those of the columns that a condition makes equal to something.
	joined []*schema.Column
	edits  []rewrite.Edit
	// dependents is more items for the query's GROUP BY, each with a comma after it.
	dependents string
	// refused, if set, is what data cannot stand in for.
	refused string
}

// findMentions lists the mentions of tables, in the order of the text.
func (s *surveyor) findMentions() error {
	sharded := 0
	for _, source := range s.Tree.Tables {
		t := s.Tables[source]
		if t == nil || t.Absent || (t.View && t.Placement == nil) || isRepeated(s.repeats, source.Span) {
			continue
		}
		if t.Sharded() {
			sharded++
		}
		s.bySource[source] = &mention{source: source, table: t}
		s.mentions = append(s.mentions, s.bySource[source])
	}
	if sharded > maxMentions {
		return sqlerr.Refuse("Split the query.", "a query that gathers rows may name sharded tables at most %d times", maxMentions)
	}
	slices.SortFunc(s.mentions, func(a, b *mention) int { return cmp.Compare(a.source.Span.From, b.source.Span.From) })
	for i, m := range s.mentions {
		m.index = i
	}
	return nil
}

// references is what a statement names.
type references struct {
	// resolved is the columns whose tables are known.
	resolved map[*mention][]*schema.Column
	// unresolved holds each other name with its qualifier, which may be empty.
	unresolved map[[2]string]bool
	// byLabel holds the columns and stars that have a qualifier.
	byLabel map[string][]*query.Expr
	// tested is the queries of EXISTS, whose columns do not matter.
	tested map[*query.Query]bool
	// defaults says that it asks for a column's default.
	defaults bool
}

func (refs *references) mayName(label, column string) bool {
	return refs.unresolved[[2]string{"", column}] || refs.unresolved[[2]string{label, column}]
}

func (s *surveyor) findReferences() *references {
	refs := &references{
		resolved: map[*mention][]*schema.Column{}, unresolved: map[[2]string]bool{},
		byLabel: map[string][]*query.Expr{}, tested: map[*query.Query]bool{},
	}
	for _, q := range s.queries {
		eachSource(q, func(source *query.Source) {
			if m := s.bySource[source]; m != nil {
				m.query = q
			}
			for _, name := range source.Using {
				refs.unresolved[[2]string{"", name}] = true
			}
		})
		eachExpr(q, func(e *query.Expr) {
			if !s.dropped[e] && !isRepeated(s.repeats, e.Span) {
				s.addReference(refs, e)
			}
		})
	}
	return refs
}

func (s *surveyor) addReference(refs *references, e *query.Expr) {
	refs.defaults = refs.defaults || (s.text.Is(e.Span.From, "default") && e.Span.To > e.Span.From+1)
	if e.Table != "" && (isColumn(e) || e.Kind == query.Star) {
		refs.byLabel[e.Table] = append(refs.byLabel[e.Table], e)
	}
	switch o := s.origins[e]; {
	case o.direct() && !slices.Contains(refs.resolved[o.mention], o.column):
		refs.resolved[o.mention] = append(refs.resolved[o.mention], o.column)
	case isColumn(e) && o.leaf == nil:
		refs.unresolved[[2]string{e.Table, e.Name}] = true
	case e.Kind == query.Subquery && e.Name == "exists":
		b := e.Query.Block
		refs.tested[e.Query] = b != nil && b.Distinct.Empty() && b.Having == nil && len(b.GroupBy)+len(e.Query.OrderBy) == 0
	case e.Kind == query.Function && e.Name == "match" && len(e.Args) > 0 && s.origins[e.Args[0]].mention != nil:
		s.origins[e.Args[0]].mention.refused = "MATCH outside WHERE"
	}
}

func (s *surveyor) describeMentions() error {
	refs := s.findReferences()
	for _, m := range s.mentions {
		switch {
		case m.query == nil && m.table.Sharded():
			return sqlerr.Refuse(oneShard, "this query reads a sharded table in a place where rows cannot be gathered")
		case m.query == nil:
			m.refused = "its place"
		case !m.table.Replicated():
			s.describe(m, refs)
		}
	}
	return nil
}

// describe works out how data can take the place of m.
func (s *surveyor) describe(m *mention, refs *references) {
	label, block := m.source.Label(), m.query.Block
	shared := s.sharesLabel(m.source)
	if s.neededColumns(m, refs, s.needsAll(m, refs, shared)); len(m.names) == 0 {
		m.names = []string{ColumnName(0)} // only the number of rows matters
	}
	for _, name := range s.rules.SystemColumns {
		if refs.mayName(label, name) && m.table.Column(name) == nil {
			m.refused = "system column " + name
		}
	}
	if refs.defaults {
		m.refused = "DEFAULT()"
	}
	if isTableCommand(block) {
		m.edits = append(m.edits, rewrite.Edit{Span: query.Span{From: block.Span.From, To: block.Span.From + 1}, SQL: "SELECT * FROM"})
	}
	for _, e := range refs.byLabel[label] {
		// Data has no schema to be named by.
		if hasSchema(e) && len(e.Args) == 0 && m.source.Alias == "" {
			if shared {
				m.refused = "a name that two tables have"
			}
			m.edits = append(m.edits, rewrite.Edit{Span: query.Span{From: e.Span.From, To: e.Span.To - 3}})
		}
	}
	if s.rules.KeyGroups {
		s.groupDependents(m)
	}
}

// sharesLabel reports whether another table, or another source, goes by the label of source.
func (s *surveyor) sharesLabel(source *query.Source) (found bool) {
	for _, q := range s.queries {
		eachSource(q, func(other *query.Source) {
			found = found || (other.Label() == source.Label() && (other.Alias != "" || s.Tables[other] != s.Tables[source]))
		})
	}
	return found
}

// neededColumns sets m.columns and m.names.
func (s *surveyor) neededColumns(m *mention, refs *references, all bool) {
	for i, c := range m.table.Columns {
		named := slices.Contains(refs.resolved[m], c) || refs.mayName(m.source.Label(), c.Folded)
		if named && c.Invisible && all {
			m.refused = "a star beside invisible column " + c.SQL
		}
		if !named && (!all || c.Invisible) {
			continue
		}
		name := c.SQL
		if i < len(m.source.Columns) {
			name = s.text.Syntax.QuoteName(m.source.Columns[i])
		}
		m.columns, m.names = append(m.columns, c), append(m.names, name)
	}
}

// needsAll reports whether a statement may use columns of a table without naming them.
func (s *surveyor) needsAll(m *mention, refs *references, sharedLabel bool) bool {
	label := m.source.Label()
	all := len(m.source.Columns) > 0 || (s.rules.WholeRows && m.table.Column(label) == nil && refs.mayName(m.table.Name.Schema, label))
	for _, e := range refs.byLabel[label] {
		// t.f is f(t) where t has no such column.
		all = all || e.Kind == query.Star || (s.rules.WholeRows && m.table.Column(e.Name) == nil && !sharedLabel)
	}
	eachSource(m.query, func(join *query.Source) {
		all = all || (join.Kind == query.JoinSource && (join.Natural || join.Alias != "") && join.Span.Contains(m.source.Span))
	})
	return all || (!refs.tested[m.query] &&
		slices.ContainsFunc(m.query.Block.Items, func(item query.Item) bool { return isStar(item) && item.Expr.Table == "" }))
}

// groupDependents adds a table's columns to a GROUP BY that has its key, since data has no keys.
func (s *surveyor) groupDependents(m *mention) {
	b := m.query.Block
	if b.Rollup || len(b.GroupBy) == 0 || len(b.GroupBy) > maxColumns {
		return
	}
	grouped := s.groupedColumns(m)
	if !identifies(m.table, grouped) {
		return
	}
	var sql strings.Builder
	for _, c := range m.columns {
		switch {
		case slices.Contains(grouped, c):
		case !slices.Contains(s.rules.Ungroupable, c.Type.Name):
			sql.WriteString(s.text.Syntax.QuoteName(m.source.Label()) + "." + c.SQL + ", ")
		case s.showsUngrouped(m, c):
			m.refused = "column " + c.SQL + ", whose type has no equality, outside an aggregate"
		}
	}
	m.dependents = sql.String()
}

// showsUngrouped reports whether the query of m surely uses a column after grouping.
func (s *surveyor) showsUngrouped(m *mention, c *schema.Column) (found bool) {
	for _, root := range resultExprs(m.query) {
		root.Walk(func(e *query.Expr) bool {
			o := s.origins[e]
			found = found || (o.mention == m && o.column == c) || (e.Kind == query.Star && (e.Table == "" || e.Table == m.source.Label()))
			return !s.isAggregate(e)
		})
	}
	return found
}

// groupedColumns returns the columns of m that its query groups by: by name, alias or position, or
// as one that USING has merged.
func (s *surveyor) groupedColumns(m *mention) (columns []*schema.Column) {
	b, p := m.query.Block, s.parts[m.query]
	for _, key := range b.GroupBy {
		for _, e := range members(key.Expr) {
			o, results := s.origins[e], s.results(m.query)
			if n := key.Ordinal; n > 0 && n <= len(results) {
				o = results[n-1].origin
			} else if at := slices.IndexFunc(b.Items, func(item query.Item) bool { return item.Alias == e.Name }); at >= 0 && isColumn(e) && e.Table == "" && s.lacks(p.level.scope, e.Name) {
				o = s.origins[b.Items[at].Expr]
			} else if c := m.table.Column(e.Name); c != nil && isColumn(e) && e.Table == "" && p.level.scope.merged {
				columns = append(columns, c)
			}
			if o.mention == m && o.direct() {
				columns = append(columns, o.column)
			}
		}
	}
	return append(columns, p.level.scope.columnsOf(m.source, plainKeys(b))...)
}

// lacks reports whether surely no source of a scope has a column of that name, subqueries included.
func (s *surveyor) lacks(sc *scope, name string) bool {
	return !slices.ContainsFunc(sc.leaves, func(l leaf) bool {
		nested, names := inner(l.source)
		switch {
		case slices.Contains(names, name) || slices.Contains(l.source.Columns, name):
			return true
		case l.table != nil:
			return l.table.Column(name) != nil
		case nested == nil:
			return len(l.source.Columns) == 0
		}
		results := s.results(nested)
		return results == nil || slices.ContainsFunc(results, func(r result) bool { return r.name == name })
	})
}

func (m *mention) writeSelect(b *rewrite.Builder) {
	b.SQL("SELECT ")
	for i, name := range m.names {
		if len(m.columns) == 0 {
			name = "1"
		}
		b.Comma(i).SQL(name, " AS ", ColumnName(i))
	}
	b.SQL(" FROM ").Copy(m.source.Span)
}

func (m *mention) relation() Relation {
	return Relation{Width: len(m.names), Empty: func(b *rewrite.Builder) {
		m.writeSelect(b)
		b.SQL(" LIMIT 0")
	}}
}
