package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// systemColumns is those that PostgreSQL's RETURNING can name besides a table's own.
var systemColumns = []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}

// returning is a RETURNING clause that the written rows' shards cannot answer. They return the
// columns that it names, and a query over those, and over what was found of the other tables, does.
type returning struct {
	*composite
	items  []query.Item
	span   query.Span
	labels []string
	// columns is the names that it needs of each label, and own those that the shards return.
	columns [][]string
	own     []output
	foreign []output
	rows    *relation
}

// planReturning returns nil if the statement's RETURNING, if it has one, can go to the shards.
func (c *composite) planReturning() (r *returning, err error) {
	items, span := c.tree.Returning()
	mention := c.tree.From()[0]
	if !slices.ContainsFunc(items, func(item query.Item) bool { return !c.isLocal(mention, item.Expr) }) {
		return nil, nil
	}
	if c.Dialect.InOrder {
		return nil, c.hoist(c.tablesIn(span, func(t *schema.Table) bool { return t == nil || !t.Replicated() }), span)
	}
	if err := c.checkVersions(span, c.tree); err != nil {
		return nil, err
	}
	if err := c.hoistWritten(span, affected(c.plan.Tables[mention], nil)); err != nil {
		return nil, err
	}
	r = &returning{composite: c, items: items, span: span}
	for _, source := range query.Leaves(c.tree.From()...) {
		if err := r.addSource(source); err != nil {
			return nil, err
		}
	}
	r.rows, err = c.newRelation(func(b *rewrite.Builder) {
		b.SQL("SELECT 0")
		for _, o := range slices.Concat(r.own, r.foreign) {
			o.value(b.SQL(", "))
		}
		c.appendSources(b, c.tree.From())
	}, c.body())
	return r, err
}

// checkVersions refuses PostgreSQL's OLD and NEW in a write's RETURNING that a query is to answer.
func (c *composite) checkVersions(span query.Span, write *query.Statement) error {
	sources := slices.Concat(c.plan.Tree.Tables, query.Leaves(write.From()...))
	if c.stmt().Text.Is(span.From+1, "WITH") || slices.ContainsFunc(c.Exprs, func(e *query.Expr) bool {
		return span.Contains(e.Span) && (e.Table == "old" || e.Table == "new") &&
			!slices.ContainsFunc(sources, func(s *query.Source) bool { return s.Label() == e.Table })
	}) {
		return sqlerr.Refuse("Return the table's own columns.", "RETURNING cannot use OLD or NEW in a write that goes in steps across shards")
	}
	return nil
}

// addSource notes the columns that the clause may need of one source.
func (r *returning) addSource(source *query.Source) error {
	label := source.Label()
	if label == "" {
		return nil
	}
	names, err := r.describe(func(b *rewrite.Builder) {
		r.appendSources(b.SQL("SELECT ", r.quote(label), ".*"), r.tree.From())
	}, r.body())
	mentioned, isTarget := r.mentioned(label, r.span), len(r.labels) == 0
	names = slices.DeleteFunc(names, func(name string) bool { return !mentioned(name) })
	for _, e := range r.Exprs {
		if isTarget && e.Kind == query.Column && r.span.Contains(e.Span) && slices.Contains(systemColumns, e.Name) && !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	r.dropSchema(source, r.span)
	r.labels, r.columns = append(r.labels, label), append(r.columns, names)
	for _, name := range names {
		if o := (output{value.Hole, r.column(label, r.quote(name))}); isTarget {
			r.own = append(r.own, o)
		} else {
			r.foreign = append(r.foreign, o)
		}
	}
	return err
}

// appendOwn ends a write with what its shards are to return, after a 0 that stands for the row's position.
func (r *returning) appendOwn(b *rewrite.Builder) *shard.Request {
	b.SQL(" RETURNING 0")
	for _, o := range r.own {
		o.value(b.SQL(", "))
	}
	return b.Internal()
}

// appendReturning ends the statement on a target alone.
func (j *joined) appendReturning(b *rewrite.Builder) *shard.Request {
	if j.returning != nil {
		return j.returning.appendOwn(b)
	}
	_, span := j.tree.Returning()
	return b.Between(span.From, span.To).Request()
}

// collector returns the sink for what the shards return of a target.
func (r *returning) collector(t *target) shard.Sink {
	return r.eachRow(func(row [][]byte) error {
		return r.rows.Add(append(row, t.extra[shard.Record(row).Int(0)]...))
	})
}

// send answers the clause.
func (r *returning) send(sink shard.Sink) error {
	b := r.logical()
	r.appendWith(b, r.span)
	for i, item := range r.items {
		if b.SQL(pickWord(i, "SELECT ", ", ")); item.Expr.Kind != query.Star || item.Expr.Table != "" {
			b.Copy(item.Span)
			continue
		}
		for k, label := range r.labels {
			b.Comma(k).SQL(r.quote(label), ".*")
		}
	}
	r.rows.appendFrom(b)
	next := 1
	for k, label := range r.labels {
		b.SQL(", LATERAL (SELECT ")
		for i, name := range r.columns[k] {
			b.Comma(i).SQL(columnName(next), " AS ", r.quote(name))
			next++
		}
		b.SQL(") AS ", r.quote(label))
	}
	_, err := r.Host.Run(b.Request(), sink)
	return err
}
