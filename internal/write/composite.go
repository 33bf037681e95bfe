package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

const (
	splitRemedy = "Read the rows first, then write them by key."
	// firstUserType is where PostgreSQL's types start to differ between shards.
	firstUserType = 16384
	// notPreparable is MySQL's error for a statement that it can run but not prepare.
	notPreparable = 1295
)

var ungrouped = sqlerr.Condition{Code: "42803"}

// Composer is what a composite statement needs of the client's session.
type Composer interface {
	// Resume is like Host.Run for a part of the client's own text, whose locking reads lock only
	// the rows that they return.
	Resume(r *shard.Request, sink shard.Sink) (shard.Result, error)
	// Open plans a write as part of the current statement, and lends its writer until release.
	Open(r *shard.Request) (w *Writer, plan *router.Plan, release func(), err error)
	// Keep returns a place for the rows of a query, which empty writes for no rows.
	Keep(width int, empty func(*rewrite.Builder)) (Kept, error)
	// First runs the current statement, as it is edited, on the first shard.
	First(sink shard.Sink) (shard.Result, error)
	// Warnings returns those that MySQL has raised for the statement so far, as level, code and
	// message. ForgetWarnings drops all but the first few.
	Warnings() []shard.Record
	ForgetWarnings(kept int)
}

// composite is a statement that no shard can run as it is. It is taken apart into queries, which
// the executor answers, and into writes of rows that are named by their keys.
type composite struct {
	*Writer
	*query.Parts
	tree *query.Statement
	text *query.Text
	// header is the statement's own, for rows in text.
	header shard.Header
	// replaced is the spans whose tables and CTEs are no longer read.
	replaced []query.Span
	warnings shard.Result
	size     int64
	// inBlock says that the client has a transaction open.
	inBlock bool
	// starts is set for a chain that reads at one moment.
	starts *starts
}

// fragment appends SQL.
type fragment = func(b *rewrite.Builder)

// Compose runs a statement whose plan is Composite, or that locks rows which one shard cannot choose.
func (w *Writer) Compose(plan *router.Plan, sink shard.Sink) (result shard.Result, err error) {
	c, err := w.newComposite(plan)
	if err != nil {
		return result, err
	}
	if sink = orDiscard(sink); c.header != nil && w.Dialect.Constant != "" && !slices.Contains(w.stmt().Formats, 1) {
		sink = underHeader{sink, c.header}
	}
	err = w.Tx.Atomically(func() (err error) {
		result, err = c.run(sink)
		return err
	})
	if sqlerr.Is(err, ungrouped) { // the server took the statement, so this is about data in a table's place
		err = sqlerr.Refuse("Put that column in an aggregate.", "this %s cannot group rows from several shards: %s", c.tree.Verb, sqlerr.From(err).Message)
	}
	return c.warned(result), err
}

// newComposite has a server check the statement. It gives each parameter the type that it has
// there, since from a part of the statement the server might infer another.
func (w *Writer) newComposite(plan *router.Plan) (*composite, error) {
	w.plan = plan
	stmt := w.stmt()
	stmt.DropPartitionTests()
	c := &composite{Writer: w, Parts: query.PartsOf(plan.Tree), tree: plan.Tree, text: stmt.Text, inBlock: w.Tx.Status() != shard.Idle}
	plain := rewrite.Statement{Text: stmt.Text, Params: stmt.Params, Databases: stmt.Databases}
	d, err := w.Host.Describe(new(rewrite.Builder).Start(&plain, w.Databases[w.Host.AnyShard()]).Whole().Request())
	if err != nil && sqlerr.From(err).Number != notPreparable {
		return nil, err
	}
	if err != nil || w.Dialect.AutoIncrement {
		return c, nil
	}
	c.header, stmt.Params = d.Header, slices.Clone(stmt.Params)
	for i, t := range d.Params[:min(len(d.Params), len(stmt.Params))] {
		if stmt.Params[i].Type == 0 && t < firstUserType {
			stmt.Params[i].Type = t
		}
	}
	return c, nil
}

func (c *composite) run(sink shard.Sink) (shard.Result, error) {
	switch {
	case c.plan.Chained:
		return c.runChain(sink)
	case c.plan.Composite && c.staysOnFirst():
		return c.runOnFirst(sink)
	case c.keysForPositions(c.tree.Change):
		return c.Host.Resume(c.logical().Copy(c.tree.Span).Request(), sink)
	case c.plan.Locks && !c.Overlocks:
		return c.runLocked(sink)
	case c.tree.Insert != nil:
		return c.insertAtOneTime(c.runInsert, sink)
	case c.tree.Merge != nil:
		return c.runMerge()
	}
	return c.runJoined(sink)
}

// staysOnFirst reports whether the statement changes only what the first shard has, and has no
// key to name rows by.
func (c *composite) staysOnFirst() bool {
	return !slices.ContainsFunc(c.plan.Targets, func(target *query.Source) bool {
		t := c.plan.Tables[target]
		return t != nil && !t.View && (t.Placement != nil || c.plan.Guarded || c.tree.Insert != nil || c.tree.Change != nil && t.NamingKey() != nil)
	})
}

// runOnFirst runs the statement whole on the first shard, with data in the place of sharded tables.
func (c *composite) runOnFirst(sink shard.Sink) (shard.Result, error) {
	if err := c.hoist(c.tablesIn(c.tree.Span, isSpread), c.tree.Span); err != nil {
		return shard.Result{}, err
	}
	return c.Host.First(sink)
}

// warned adds the warnings of the statement's queries to its result.
func (c *composite) warned(result shard.Result) shard.Result {
	c.warnings.Add(result)
	result.Warnings = c.warnings.Warnings
	return result
}

func (c *composite) quote(name string) string { return c.text.Syntax.QuoteName(name) }

func (c *composite) copied(span query.Span) fragment {
	return func(b *rewrite.Builder) { b.Copy(span) }
}

// column returns a column of the source called label.
func (c *composite) column(label, quoted string) fragment {
	return func(b *rewrite.Builder) { b.SQL(c.quote(label), ".", quoted) }
}

// pinned returns a fragment that copies the client's text as it is now, whatever is edited later.
func (c *composite) pinned(write fragment) fragment {
	stmt, replaced := *c.stmt(), c.replaced
	stmt.Edits = slices.Clone(stmt.Edits)
	return func(b *rewrite.Builder) {
		later := c.replaced
		c.replaced = replaced
		b.Under(&stmt, write)
		c.replaced = later
	}
}

// replace puts a fragment in the place of a span, which the fragment may copy.
func (c *composite) replace(span query.Span, write fragment) {
	c.stmt().Substitute(span, c.pinned(write))
	c.replaced = append(c.replaced, span)
}

// insertAt puts SQL before a token.
func (c *composite) insertAt(token int32, write fragment) {
	c.stmt().Substitute(query.Span{From: token, To: token}, write)
}

// restrict adds a condition to a WHERE clause, which may be absent.
func (c *composite) restrict(where query.Span, condition fragment) {
	if where.Empty() {
		c.insertAt(where.To, func(b *rewrite.Builder) { condition(b.SQL("WHERE ")) })
		return
	}
	c.stmt().OpenWhere(where.From)
	c.insertAt(where.To, func(b *rewrite.Builder) { condition(b.SQL(") AND ")) })
}

func (c *composite) isReplaced(span query.Span) bool { return within(span, c.replaced...) }

func within(inner query.Span, spans ...query.Span) bool {
	return slices.ContainsFunc(spans, func(s query.Span) bool { return s.Contains(inner) })
}

// body returns the statement without its WITH.
func (c *composite) body() query.Span {
	if with := c.tree.With(); with != nil {
		return query.Span{From: with.Span.To, To: c.tree.Span.To}
	}
	return c.tree.Span
}

// needs returns the CTEs that spans read but do not define, with those that these read in turn.
func (c *composite) needs(spans ...query.Span) (ctes []*query.CTE) {
	spans = slices.Clone(spans)
	for i := 0; i < len(spans); i++ {
		for _, s := range c.Sources {
			if s.CTE != nil && spans[i].Contains(s.Span) && !c.isReplaced(s.Span) && !within(s.CTE.Span, spans...) {
				ctes, spans = append(ctes, s.CTE), append(spans, s.CTE.Span)
			}
		}
	}
	slices.SortFunc(ctes, func(a, b *query.CTE) int { return int(a.Span.From - b.Span.From) })
	return ctes
}

// appendWith appends a WITH clause for spans, if they need one, and reports whether they do.
func (c *composite) appendWith(b *rewrite.Builder, spans ...query.Span) bool {
	ctes, word := c.needs(spans...), "WITH "
	for _, with := range c.Withs {
		if with.Recursive && slices.ContainsFunc(ctes, func(cte *query.CTE) bool { return slices.Contains(with.CTEs, cte) }) {
			word = "WITH RECURSIVE "
		}
	}
	for i, cte := range ctes {
		b.SQL(pickWord(i, word, ", ")).Copy(cte.Span).SQL(" ")
	}
	return len(ctes) > 0
}

// withCTEs returns a query that copies spans, with the WITH clause that it needs.
func (c *composite) withCTEs(rows fragment, spans ...query.Span) fragment {
	return func(b *rewrite.Builder) {
		c.appendWith(b, spans...)
		rows(b)
	}
}

// appendRows appends a WITH clause that ends with shardway_rows, a query that copies spans.
func (c *composite) appendRows(b *rewrite.Builder, width int, rows fragment, spans ...query.Span) *rewrite.Builder {
	if c.appendWith(b, spans...) {
		b.SQL(", ")
	} else {
		b.SQL("WITH ")
	}
	b.SQL("shardway_rows (")
	for i := range width {
		b.Comma(i).SQL(columnName(i))
	}
	rows(b.SQL(") AS ("))
	return b.SQL(") ")
}

// mentioned returns a test of whether spans may read a column of the source called label.
func (c *composite) mentioned(label string, spans ...query.Span) func(folded string) bool {
	names, all := map[string]bool{}, false
	for _, e := range c.Exprs {
		if !within(e.Span, spans...) || e.Table != "" && e.Table != label && e.Name != label {
			continue
		}
		all = all || e.Kind == query.Star || e.Kind == query.Column && e.Name == label
		names[e.Name] = names[e.Name] || e.Kind == query.Column
	}
	for _, s := range c.Sources {
		all = all || s.Natural && within(s.Span, spans...)
		for _, name := range s.Using {
			names[name] = true
		}
	}
	return func(folded string) bool { return all || names[folded] }
}

// tablesIn returns the mentions in a span that are still read, and for whose table match holds.
// That is nil if the catalog lacks it.
func (c *composite) tablesIn(span query.Span, match func(*schema.Table) bool) (mentions []*query.Source) {
	for _, s := range c.tree.Tables {
		if span.Contains(s.Span) && !c.isReplaced(s.Span) && match(c.plan.Tables[s]) {
			mentions = append(mentions, s)
		}
	}
	return mentions
}

// isVolatile reports whether a span has a call that can give another value each time.
func (c *composite) isVolatile(span query.Span) bool {
	return slices.ContainsFunc(c.tree.Calls, func(call *query.Expr) bool {
		return span.Contains(call.Span) && c.plan.Catalog.Functions[call.Name].Volatile
	})
}

func (c *composite) appendSources(b *rewrite.Builder, from []*query.Source) {
	for i, source := range from {
		b.SQL(pickWord(i, " FROM ", ", ")).Copy(source.Span)
	}
}

// isOwn reports whether e is a column of a write's target, and not of a subquery around e.
func (c *composite) isOwn(mention *query.Source, e *query.Expr) bool {
	return (e.Table == mention.Label() || e.Table == "" && c.plan.Tables[mention].Column(e.Name) != nil) && !c.isProvided(e)
}

// isProvided reports whether a query around a name has a column of that name.
func (c *composite) isProvided(e *query.Expr) bool {
	return slices.ContainsFunc(c.Queries, func(q *query.Query) bool { return q.Span.Contains(e.Span) && c.provides(q, e) })
}

// isLocal reports whether an expression needs nothing but the row of a write's target.
func (c *composite) isLocal(mention *query.Source, e *query.Expr) bool {
	alone := len(c.tree.From()) == 1
	return !e.Any(func(e *query.Expr) bool {
		isName := e.Kind == query.Column || e.Kind == query.Star
		return e.Kind == query.Subquery || c.plan.NeedsFirst(e) || isName && !alone && !c.isOwn(mention, e)
	})
}
