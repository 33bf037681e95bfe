package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
)

// earlierMentions returns the columns in assignment i that MySQL reads as an earlier one left them.
func (r *rowwise) earlierMentions(i int) (mentions []*query.Expr) {
	r.Set[i].Value.Walk(func(e *query.Expr) bool {
		if r.Dialect.InOrder && e.Kind == query.Column && r.assignment(e.Name) < i {
			mentions = append(mentions, e)
		}
		return true
	})
	return mentions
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
	edits := r.stmt().Edits
	defer func() { r.stmt().Edits = edits }()
	for i, a := range r.watched {
		mentions := r.earlierMentions(r.assignment(a.Column))
		if len(mentions) == 0 {
			continue
		}
		r.stmt().Edits = slices.Clone(edits)
		for _, e := range mentions {
			c := cellOf(f.new, r.table.Column(e.Name))
			r.stmt().Replace(e.Span, r.stored(c.column.Type, c.sql))
		}
		c, b := cell{column: f.new[i].column, form: written, expr: a.Value}, r.logical().SQL("SELECT ")
		c.fill(b, r.Keys.LiteralSQL(c.column.Type))
		r.appendRow(b.SQL(" AS shardway_value FROM ").Copy(r.From[0].Span).SQL(" WHERE "), f.old)
		if !b.EndsWith(" LIMIT 1") {
			b.SQL(r.unlimited())
		}
		rows, err := r.readPlanned(b.SQL(" FOR UPDATE").Internal())
		if err != nil {
			return err
		}
		if len(rows) == 0 || rows[0][0] == nil {
			return unknownKey(c.column)
		}
		f.new[i].sql = string(rows[0][0])
	}
	return nil
}
