package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/rewrite"
)

// earlierMentions returns the columns in assignment i that MySQL reads as an earlier one left them.
func (r *rowwise) earlierMentions(i int) (mentions []*query.Expr) {
	r.Set[i].Value.Walk(func(e *query.Expr) bool {
		if r.Dialect.InOrder && e.Kind == query.Column && r.assignment(e.Name) < i {
			mentions = append(mentions, e)
		}
		return !r.isDefaultOf(e)
	})
	return mentions
}

// isDefaultOf reports whether e is MySQL's DEFAULT(column), which does not read the column.
func (r *rowwise) isDefaultOf(e *query.Expr) bool {
	return len(e.Args) == 1 && e.Span.To == e.Args[0].Span.To+1 && e.Span.From+2 == e.Args[0].Span.From && r.stmt().Text.Is(e.Span.From, "default")
}

// assignment returns the position of the first assignment of a column, or one past the last.
func (r *rowwise) assignment(column string) int {
	if at := slices.IndexFunc(r.Set, func(a query.Assignment) bool { return a.Column == column }); at >= 0 {
		return at
	}
	return len(r.Set)
}

// followOrder works out, for one row, the watched assignments that read earlier ones.
func (r *rowwise) followOrder(f *found) error {
	for i, a := range r.watched {
		if len(r.earlierMentions(r.assignment(a.Column))) == 0 {
			continue
		}
		c, err := r.evaluateOn(f, cell{column: f.new[i].column, form: written, expr: a.Value}, f.new)
		if err != nil {
			return err
		}
		f.new[i].sql = c.sql
	}
	return nil
}

// evaluateOn returns a cell's value for one row. If that is an assignment's, earlier has those that it reads.
func (r *rowwise) evaluateOn(f *found, c cell, earlier []cell) (cell, error) {
	edits := r.stmt().Edits
	defer func() { r.stmt().Edits = edits }()
	if r.stmt().Edits = slices.Clone(edits); c.form == written {
		for _, e := range r.earlierMentions(r.assignment(c.column.Folded)) {
			known := cellOf(earlier, r.table.Column(e.Name))
			held, _ := r.Dialect.Stored(known.column.Type)
			r.stmt().Substitute(e.Span, func(b *rewrite.Builder) { known.fill(b, held) })
		}
	}
	b := r.logical().SQL("SELECT ")
	c.fill(b, r.Keys.LiteralSQL(c.column.Type))
	r.appendRow(b.SQL(" AS shardway_value FROM ").Copy(r.From[0].Span).SQL(" WHERE "), f.old)
	if !b.EndsWith(" LIMIT 1") {
		b.SQL(r.unlimited())
	}
	rows, err := r.readPlanned(b.SQL(" FOR UPDATE").Internal())
	if err != nil {
		return c, err
	}
	if len(rows) == 0 || rows[0][0] == nil {
		return c, unknownKey(c.column)
	}
	return literal(c.column, rows[0][0]), nil
}
