package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/rewrite"
)

// survey is what a statement's shape says about the tables that it reads. It never changes once made.
type survey struct {
	// mentions is in the order of the text.
	mentions []*mention
	bySource map[*query.Source]*mention
	// queries has each query before those in it.
	queries []*query.Query
	parts   map[*query.Query]*part
	uses    map[*query.CTE]int
	origins map[*query.Expr]origin
	// repeats is as findRepeats gives them. What they replace is not surveyed.
	repeats []rewrite.Edit
	// lead is nil if the statement has none.
	lead *lead
	// found keeps what is worked out for these mentions.
	found *Memo
}

// part is one query of the statement.
type part struct {
	level   *level
	outline *outline
	// results is its columns. It is nil if they are unknown.
	results []result
	listed  bool // results is set, or is being worked out
	// correlated says that it surely needs something of the statement around it.
	correlated bool
}

// level is the sources that a name can refer to in one place, and those further out.
type level struct {
	query *query.Query
	scope *scope
	outer *level
}

// result is a column of a query. Its name is empty if only the server knows it.
type result struct {
	name string
	origin
}

// origin is where a column gets its values.
type origin struct {
	// leaf is the source that has the column, at level. It is nil if the name was not resolved.
	leaf  *query.Source
	level *level
	// The values are those of column, or NULL. mention is nil if they are computed.
	mention *mention
	column  *schema.Column
	// open says that without a row of mention, leaf lacks just the rows that have its values, and
	// gains at most rows that have NULL for them.
	open bool
	// padded says that it can be NULL where column is not.
	padded bool
	// mixed says that two such columns may come from different rows.
	mixed bool
	// folded says that one value stands for all that equal it.
	folded bool
}

func (o origin) direct() bool { return o.mention != nil && o.leaf == o.mention.source }

// surveyor makes a survey.
type surveyor struct {
	*run
	survey
	// places is every expression outside another, and clauses every WHERE and ON.
	places  []place
	clauses []restriction
	// dropped is the columns in conditions that the shards apply in full.
	dropped map[*query.Expr]bool
	// recursive says that the statement has WITH RECURSIVE.
	recursive bool
}

type place struct {
	root  *query.Expr
	level *level
}

// restriction is a condition, and the sources whose rows have no effect where it is not true.
type restriction struct {
	place
	sources query.Span
	using   *query.Source // a join, in place of a condition
}

func (r *run) newSurvey(repeats []rewrite.Edit) (*survey, error) {
	s := &surveyor{run: r, dropped: map[*query.Expr]bool{}, survey: survey{
		bySource: map[*query.Source]*mention{}, parts: map[*query.Query]*part{},
		uses: map[*query.CTE]int{}, origins: map[*query.Expr]origin{}, repeats: repeats, found: &Memo{},
	}}
	if err := s.findMentions(); err != nil {
		return nil, err
	}
	s.visit(r.top, nil)
	for _, p := range s.places {
		s.resolveAll(p)
	}
	if !r.outline.numbered {
		for _, c := range s.clauses {
			s.findFilters(c)
			s.findLinks(c)
			s.findComparisons(c)
			s.findDescents(c)
		}
		s.findLookups()
	}
	if err := s.describeMentions(); err != nil {
		return nil, err
	}
	found := s.survey
	found.lead = s.findLead()
	return &found, nil
}

// visit notes the places in q, whose names can refer to outer.
func (s *surveyor) visit(q *query.Query, outer *level) {
	own := &level{query: q, scope: &scope{leaves: []leaf{{source: &query.Source{Kind: query.JoinSource}}}}}
	if q.Block != nil {
		own = &level{query: q, scope: s.newScope(q.Block.From...), outer: outer}
	}
	s.queries, s.parts[q] = append(s.queries, q), &part{level: own, outline: s.newOutline(q)}
	if q.With != nil {
		s.recursive = s.recursive || q.With.Recursive
		for _, cte := range q.With.CTEs {
			s.visit(cte.Query, nil)
		}
	}
	for _, operand := range q.Operands {
		s.visit(operand, outer)
	}
	eachSource(q, func(source *query.Source) { s.visitSource(source, own) })
	for _, root := range ownExprs(q) {
		s.visitExpr(root, own)
	}
	if b := q.Block; b != nil && b.Where != nil {
		s.clauses = append(s.clauses, restriction{place: place{b.Where, own}, sources: b.FromSpan})
	}
}

func (s *surveyor) visitSource(source *query.Source, own *level) {
	switch source.Kind {
	case query.CTESource:
		s.uses[source.CTE]++
	case query.QuerySource:
		if source.Lateral {
			s.visit(source.Query, own.before(source))
		} else {
			s.visit(source.Query, own.outer)
		}
	case query.FunctionSource:
		s.visitExpr(source.Call, own.before(source))
	case query.JoinSource:
		both := &level{query: own.query, scope: s.newScope(source.Left, source.Right), outer: own.outer}
		s.visitExpr(source.On, both)
		c := restriction{place: place{source.On, both}, using: source}
		switch source.Join {
		case query.Inner:
			c.sources = source.Span
		case query.Left:
			c.sources = source.Right.Span
		case query.Right:
			c.sources = source.Left.Span
		}
		s.clauses = append(s.clauses, c)
	}
}

// before returns what a lateral source sees.
func (l *level) before(source *query.Source) *level {
	sc := &scope{merged: l.scope.merged}
	for _, other := range l.scope.leaves {
		if other.source.Span.From <= source.Span.From && other.source != source {
			sc.leaves = append(sc.leaves, other)
		}
	}
	return &level{query: l.query, scope: sc, outer: l.outer}
}

func (s *surveyor) visitExpr(root *query.Expr, at *level) {
	if root == nil || isRepeated(s.repeats, root.Span) {
		return
	}
	s.places = append(s.places, place{root, at})
	root.Walk(func(e *query.Expr) bool {
		if e.Query != nil {
			s.visit(e.Query, at)
		}
		return true
	})
}

func (s *surveyor) resolveAll(p place) {
	p.root.Walk(func(e *query.Expr) bool {
		if !isColumn(e) {
			return true
		}
		o := s.resolve(e, p.level)
		s.origins[e] = o
		for at := p.level; o.leaf != nil && at != o.level; at = at.outer {
			s.parts[at.query].correlated = true
		}
		return true
	})
}

// resolve returns the origin of the column that e surely is.
func (s *surveyor) resolve(e *query.Expr, from *level) origin {
	if !isColumn(e) || (hasSchema(e) && from.outer != nil) {
		return origin{}
	}
	for at := from; at != nil; at = at.outer {
		if at != from && e.Table == "" && s.rules.LooseNames && hasAlias(at.query, e.Name) {
			break
		}
		if found, ends := s.lookUp(e, at); ends {
			return found
		}
	}
	return origin{}
}

func hasSchema(e *query.Expr) bool { return e.Span.To-e.Span.From > 3 }

func hasAlias(q *query.Query, name string) bool {
	return q.Block != nil && slices.ContainsFunc(q.Block.Items, func(item query.Item) bool { return strings.EqualFold(item.Alias, name) })
}

// lookUp searches one level, and reports whether the search ends there.
func (s *surveyor) lookUp(e *query.Expr, at *level) (found origin, ends bool) {
	matches, unsure := 0, false
	for _, l := range at.scope.leaves {
		if e.Table != "" && e.Table != l.source.Label() {
			unsure = unsure || l.source.Kind == query.JoinSource || l.source.Label() == ""
			continue
		}
		o, n, complete := s.columnOf(l, e.Name)
		if n == 0 && !complete && l.source.Kind != query.TableSource && l.source.Kind != query.JoinSource && (e.Table != "" || s.declares(l.source, e.Name)) {
			o, n = origin{leaf: l.source, padded: l.padded}, 1
		}
		if unsure = unsure || !complete || e.Table != ""; n > 0 {
			found, matches = o, matches+n
			found.level = at
		}
	}
	if matches > 1 || (unsure && at.scope.merged && e.Table == "") {
		return origin{}, true
	}
	return found, matches > 0 || unsure
}

// declares reports whether the text of a source says that it has a column.
func (s *surveyor) declares(source *query.Source, name string) bool {
	_, names := inner(source)
	return slices.ContainsFunc(names, func(declared string) bool { return s.foldName(declared) == name }) ||
		(source.Kind == query.FunctionSource && source.Alias == name && len(names) == 0)
}

// columnOf counts the columns of a leaf that have a name, and says whether all its names are known.
func (s *surveyor) columnOf(l leaf, name string) (found origin, n int, complete bool) {
	if m := s.bySource[l.source]; m != nil && l.table != nil {
		if c := l.table.Column(name); c != nil {
			return tableResult(l, m, c).origin, 1, true
		}
		return origin{}, 0, !slices.Contains(s.rules.SystemColumns, name)
	}
	results := s.leafResults(l)
	complete = results != nil
	for _, c := range results {
		if complete = complete && c.name != ""; c.name == name {
			found, n = c.origin, n+1
		}
	}
	return found, n, complete
}

func tableResult(l leaf, m *mention, c *schema.Column) result {
	return result{c.Folded, origin{leaf: l.source, mention: m, column: c, open: true, padded: l.padded}}
}

// inner returns the query that a source reads, and the names that it gives to its columns.
func inner(source *query.Source) (*query.Query, []string) {
	if source.Kind != query.CTESource {
		return source.Query, source.Columns
	}
	return source.CTE.Query, append(slices.Clone(source.Columns), source.CTE.Columns[min(len(source.Columns), len(source.CTE.Columns)):]...)
}

// leafResults returns the columns of a leaf, or nil.
func (s *surveyor) leafResults(l leaf) (results []result) {
	if m := s.bySource[l.source]; m != nil && l.table != nil {
		for _, c := range l.table.Columns {
			if !c.Invisible {
				results = append(results, tableResult(l, m, c))
			}
		}
		return results
	}
	q, names := inner(l.source)
	if q == nil {
		return nil
	}
	results = slices.Clone(s.results(q))
	for i := range results {
		c := &results[i]
		if i < len(names) {
			c.name = s.foldName(names[i])
		}
		c.leaf, c.padded = l.source, c.padded || l.padded
		if s.uses[l.source.CTE] > 1 {
			c.open, c.mixed = false, true
		}
	}
	return results
}

// results returns the columns of a query, or nil.
func (s *surveyor) results(q *query.Query) []result {
	p := s.parts[q]
	if !p.listed && q.Block != nil {
		p.listed = true
		p.results = s.listResults(q, p.level)
		s.passThrough(q, p)
	}
	return p.results
}

func (s *surveyor) listResults(q *query.Query, own *level) (results []result) {
	for _, item := range q.Block.Items {
		if !isStar(item) {
			c := result{s.foldName(item.Alias), s.resolve(item.Expr, own)}
			if c.name == "" && isColumn(item.Expr) {
				c.name = item.Expr.Name
			}
			if item.Expr.Name == ".*" {
				return nil
			}
			results = append(results, c)
			continue
		}
		had := len(results)
		for _, l := range own.scope.leaves {
			if item.Expr.Table != "" && item.Expr.Table != l.source.Label() {
				continue
			}
			columns := s.leafResults(l)
			if columns == nil || own.scope.merged || len(item.Expr.Args) > 0 || len(results) > maxColumns {
				return nil
			}
			for _, c := range columns {
				c.level = own
				results = append(results, c)
			}
		}
		if len(results) == had {
			return nil
		}
	}
	return results
}

// passThrough notes what a query does to its columns on their way out.
func (s *surveyor) passThrough(q *query.Query, p *part) {
	b := q.Block
	var keys []origin
	for _, key := range plainKeys(b) {
		keys = append(keys, s.resolve(key, p.level))
	}
	for i := range p.results {
		o := &p.results[i].origin
		loose := b.Rollup || (p.outline.grouped && !slices.Contains(keys, *o))
		o.open = o.open && o.level == p.level && !loose && keepsRows(q, p.outline)
		o.padded, o.mixed = o.padded || loose, o.mixed || loose
		o.folded = o.folded || p.outline.grouped || !b.Distinct.Empty()
	}
}

// keepsRows reports whether each row of a query's result depends on no rows but those it is made of.
func keepsRows(q *query.Query, o *outline) bool {
	return !o.gather && q.Limit.Span.Empty() && len(q.Block.DistinctOn) == 0
}
