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

// references is what a whole statement names, whichever table it means.
type references struct {
	// columns holds each name with its qualifier, which may be empty; a star is "*".
	columns map[[2]string]bool
	// byLabel holds the columns and stars that have a qualifier.
	byLabel map[string][]*query.Expr
	// defaults says that it asks for a column's default.
	defaults bool
}

func (r *run) findReferences() *references {
	refs := &references{columns: map[[2]string]bool{}, byLabel: map[string][]*query.Expr{}}
	eachQuery(r.top, func(q *query.Query) {
		eachSource(q, func(s *query.Source) {
			for _, name := range s.Using {
				refs.columns[[2]string{"", name}] = true
			}
		})
		eachExpr(q, func(e *query.Expr) {
			refs.defaults = refs.defaults || (r.text.Is(e.Span.From, "default") && e.Span.To > e.Span.From+1)
			if e.Kind != query.Column && e.Kind != query.Star {
				return
			}
			if e.Table != "" {
				refs.byLabel[e.Table] = append(refs.byLabel[e.Table], e)
			}
			if isColumn(e) {
				refs.columns[[2]string{e.Table, e.Name}] = true
			}
		})
	})
	return refs
}

func (refs *references) names(label, column string) bool {
	return refs.columns[[2]string{"", column}] || refs.columns[[2]string{label, column}]
}

// findMentions returns the mentions of sharded tables, in the order of the text.
func (r *run) findMentions() (mentions []*mention, err error) {
	count := 0
	for _, source := range r.Tree.Tables {
		if t := r.Tables[source]; t != nil && t.Sharded() {
			count++
		}
	}
	if count > maxMentions {
		return nil, sqlerr.Refuse("Split the query.", "a query that gathers rows may name sharded tables at most %d times", maxMentions)
	}
	refs := r.findReferences()
	eachQuery(r.top, func(q *query.Query) {
		eachSource(q, func(source *query.Source) {
			if t := r.Tables[source]; t != nil && t.Sharded() {
				mentions = append(mentions, r.newMention(q, source, refs))
			}
		})
	})
	if len(mentions) != count {
		return nil, sqlerr.Refuse(oneShard, "this query reads a sharded table in a place where rows cannot be gathered")
	}
	slices.SortFunc(mentions, func(a, b *mention) int { return cmp.Compare(a.source.Span.From, b.source.Span.From) })
	return mentions, nil
}

func (r *run) newMention(q *query.Query, source *query.Source, refs *references) *mention {
	m := &mention{source: source, table: r.Tables[source]}
	label, shared := source.Label(), r.sharesLabel(source)
	columns := r.neededColumns(m, refs, r.needsAll(m, q, refs, shared))
	if len(m.names) == 0 {
		m.names = []string{ColumnName(0)} // only the number of rows matters
	}
	for _, name := range r.rules.SystemColumns {
		if refs.names(label, name) && m.table.Column(name) == nil {
			m.refused = "system column " + name
		}
	}
	if refs.defaults {
		m.refused = "DEFAULT()"
	}
	if isTableCommand(q.Block) {
		m.edits = append(m.edits, rewrite.Edit{Span: query.Span{From: q.Block.Span.From, To: q.Block.Span.From + 1}, SQL: "SELECT * FROM"})
	}
	for _, e := range refs.byLabel[label] {
		// Data has no schema to be named by.
		if e.Span.To-e.Span.From > 3 && len(e.Args) == 0 && source.Alias == "" {
			if shared {
				m.refused = "a name that two tables have"
			}
			m.edits = append(m.edits, rewrite.Edit{Span: query.Span{From: e.Span.From, To: e.Span.To - 3}})
		}
	}
	if r.rules.KeyGroups {
		r.groupDependents(m, q.Block, columns)
	}
	if !r.outline.numbered {
		r.findFilters(m, q)
	}
	return m
}

// sharesLabel reports whether another table, or another source, goes by the label of source.
func (r *run) sharesLabel(source *query.Source) (found bool) {
	eachQuery(r.top, func(q *query.Query) {
		eachSource(q, func(s *query.Source) {
			found = found || (s.Label() == source.Label() && (s.Alias != "" || r.Tables[s] != r.Tables[source]))
		})
	})
	return found
}

// neededColumns sets m.names, and returns those columns.
func (r *run) neededColumns(m *mention, refs *references, all bool) (columns []*schema.Column) {
	for i, c := range m.table.Columns {
		named := refs.names(m.source.Label(), c.Folded)
		if named && c.Invisible && all {
			m.refused = "a star beside invisible column " + c.SQL
		}
		if !named && (!all || c.Invisible) {
			continue
		}
		name := c.SQL
		if i < len(m.source.Columns) {
			name = r.text.Syntax.QuoteName(m.source.Columns[i])
		}
		columns, m.names = append(columns, c), append(m.names, name)
	}
	return columns
}

// needsAll reports whether a statement may use columns of a table without naming them.
func (r *run) needsAll(m *mention, q *query.Query, refs *references, sharedLabel bool) bool {
	label := m.source.Label()
	all := len(m.source.Columns) > 0 || (r.rules.WholeRows && m.table.Column(label) == nil && refs.names(m.table.Name.Schema, label))
	for _, e := range refs.byLabel[label] {
		// t.f is f(t) where t has no such column.
		all = all || e.Kind == query.Star || (r.rules.WholeRows && m.table.Column(e.Name) == nil && !sharedLabel)
	}
	eachSource(q, func(s *query.Source) {
		all = all || (s.Kind == query.JoinSource && (s.Natural || s.Alias != "") && s.Span.Contains(m.source.Span))
	})
	return all || slices.ContainsFunc(q.Block.Items, func(item query.Item) bool { return isStar(item) && item.Expr.Table == "" })
}

// groupDependents adds a table's columns to a GROUP BY that has its key, since data has no keys.
func (r *run) groupDependents(m *mention, b *query.Block, columns []*schema.Column) {
	if b.Rollup || len(b.GroupBy) == 0 || len(b.GroupBy) > maxColumns {
		return
	}
	grouped := r.newScope(b.From...).columnsOf(m.source, plainKeys(b))
	if !identifies(m.table, grouped) {
		return
	}
	var sql strings.Builder
	for _, c := range columns {
		if !slices.Contains(grouped, c) && !slices.Contains(r.rules.Ungroupable, c.Type.Name) {
			sql.WriteString(", " + r.text.Syntax.QuoteName(m.source.Label()) + "." + c.SQL)
		}
	}
	end := b.GroupSpan.To
	m.edits = append(m.edits, rewrite.Edit{Span: query.Span{From: end, To: end}, SQL: sql.String()})
}

// findFilters finds the conditions that discard a row of m by its own values.
func (r *run) findFilters(m *mention, q *query.Query) {
	r.addFilters(m, q.Block.Where, r.newScope(q.Block.From...))
	eachSource(q, func(join *query.Source) {
		if join.On == nil || !join.Span.Contains(m.source.Span) {
			return
		}
		onLeft := join.Left.Span.Contains(m.source.Span)
		if join.Join == query.Inner || (join.Join == query.Left && !onLeft) || (join.Join == query.Right && onLeft) {
			r.addFilters(m, join.On, r.newScope(join.Left, join.Right))
		}
	})
}

func (r *run) addFilters(m *mention, condition *query.Expr, sc *scope) {
	foreign := func(e *query.Expr) bool {
		if isColumn(e) {
			l, column := sc.find(e)
			return column == nil || l.source != m.source || l.padded
		}
		return isSubquery(e) || e.Kind == query.Star || r.isAggregate(e) || (e.Kind == query.Function && r.varies(e))
	}
	condition.Walk(func(e *query.Expr) bool {
		if e.Kind != query.And && e.Any(isColumn) && !e.Any(foreign) {
			m.filters = append(m.filters, e)
		}
		return e.Kind == query.And
	})
}
