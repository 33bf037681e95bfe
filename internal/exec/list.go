package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// maxColumns bounds the columns of a relation, below what any server takes.
const maxColumns = 1000

// maxName is the longest name that MySQL gives to a column of a subquery.
const maxName = 64

// term is an expression of the client's, or a column that a star stands for.
type term struct {
	expr  *query.Expr
	write Writer
}

func copied(e *query.Expr) term {
	return term{e, func(b *rewrite.Builder) { b.Copy(e.Span) }}
}

// selectList is the columns of the client's result.
type selectList struct {
	header  shard.Header
	columns []shard.Column
	terms   []term
}

func (r *run) selectList(header shard.Header) (*selectList, error) {
	list := &selectList{header: header, columns: r.codec.Columns(header)}
	var open *query.Expr // the one star whose columns only the header tells
	openAt := 0
	for _, item := range r.top.Block.Items {
		if !isStar(item) {
			list.terms = append(list.terms, copied(item.Expr))
		} else if terms, ok := r.expandStar(item.Expr); ok {
			list.terms = append(list.terms, terms...)
		} else if open == nil && len(item.Expr.Args) == 0 {
			open, openAt = item.Expr, len(list.terms)
		} else {
			return nil, ErrGather
		}
	}
	if missing := len(list.columns) - len(list.terms); open != nil && missing > 0 {
		// If a name is ambiguous, the server rejects the relation.
		var terms []term
		for _, c := range list.columns[openAt : openAt+missing] {
			terms = append(terms, r.namedColumn(open.Table, c.Name))
		}
		list.terms = slices.Insert(list.terms, openAt, terms...)
	}
	if len(list.terms) != len(list.columns) || len(list.terms) == 0 || len(list.terms) > maxColumns {
		return nil, ErrGather
	}
	return list, nil
}

// expandStar returns a star's columns, if the catalog has them.
func (r *run) expandStar(star *query.Expr) (terms []term, ok bool) {
	sc := r.outline.scope
	if len(star.Args) > 0 || (star.Table == "" && sc.merged) {
		return nil, false
	}
	for _, l := range sc.leaves {
		if star.Table != "" && star.Table != l.source.Label() {
			continue
		}
		if l.table == nil {
			return nil, false
		}
		for _, c := range l.table.Columns {
			if !c.Invisible {
				terms = append(terms, r.namedColumn(l.source.Label(), c.Name))
			}
		}
	}
	return terms, len(terms) > 0
}

func (r *run) namedColumn(label, name string) term {
	sql := r.text.Syntax.QuoteName(name)
	if label != "" {
		sql = r.text.Syntax.QuoteName(label) + "." + sql
	}
	return term{&query.Expr{Kind: query.Column, Table: label, Name: r.foldName(name)}, func(b *rewrite.Builder) { b.SQL(sql) }}
}

// foldName spells a column's name as query.Expr.Name does.
func (r *run) foldName(name string) string {
	if r.rules.LooseNames {
		return strings.ToLower(name)
	}
	return name
}

// keepsName reports whether a column of the result must be given its name, for the statement around the query.
func (r *run) keepsName(name string) bool {
	return r.isNested() && (len(name) <= maxName || !r.rules.LooseNames)
}

// named returns the position of the result column that e is the bare name of, or -1.
func (r *run) named(list *selectList, e *query.Expr) (int, error) {
	found := -1
	if !isColumn(e) || e.Table != "" {
		return found, nil
	}
	for i, c := range list.columns {
		switch {
		case c.Name != e.Name && (!r.rules.LooseNames || !strings.EqualFold(c.Name, e.Name)):
		case found < 0:
			found = i
		case !r.same(list.terms[found].expr, list.terms[i].expr):
			return 0, ErrGather
		}
	}
	return found, nil
}

// alias is like named, but leaves out a result column that is just the column e.
func (r *run) alias(list *selectList, e *query.Expr) (int, error) {
	i, err := r.named(list, e)
	if err == nil && i >= 0 && r.same(list.terms[i].expr, e) && !r.outline.scope.merged {
		return -1, nil
	}
	return i, err
}

// position returns the result column that an item of ORDER BY names, or -1 for an expression.
func (r *run) position(list *selectList, o query.Order) (int, error) {
	switch {
	case o.Using || o.Ordinal > len(list.terms):
		return 0, ErrGather
	case o.Ordinal > 0:
		return o.Ordinal - 1, nil
	case o.Expr.Kind == query.Literal || o.Expr.Kind == query.Param: // some of these are positions
		return 0, ErrGather
	case r.rules.LooseNames && r.startsWithPlus(o.Expr): // MySQL drops the sign, and may be left with a name or a position
		return 0, ErrGather
	}
	return r.named(list, o.Expr)
}

func (r *run) startsWithPlus(e *query.Expr) bool {
	at := e.Span.From
	for r.text.Is(at, "(") {
		at++
	}
	return r.text.Is(at, "+")
}

// orderBy returns the items of ORDER BY that can tell rows apart.
func (r *run) orderBy() []query.Order {
	return slices.DeleteFunc(slices.Clone(r.top.OrderBy), func(o query.Order) bool {
		return o.Expr.Kind == query.Literal && r.text.Is(o.Expr.Span.From, "null")
	})
}

// withoutAliases returns an expression of ORDER BY in a form that can stand in the select list.
func (r *run) withoutAliases(list *selectList, e *query.Expr) (term, error) {
	type use struct {
		span query.Span
		term term
	}
	var uses []use
	doubtful := r.rules.LooseNames && e.Any(func(x *query.Expr) bool {
		i, err := r.alias(list, x)
		switch {
		case err != nil:
			return true
		case i < 0:
			return false
		case r.outline.scope.has(x):
			return r.outline.grouped
		}
		uses = append(uses, use{x.Span, list.terms[i]})
		return !r.outline.scope.lacks(x.Name) || r.unstable(list.terms[i].expr)
	})
	if doubtful {
		return term{}, ErrGather
	}
	slices.SortFunc(uses, func(a, b use) int { return int(a.span.From - b.span.From) })
	return term{e, func(b *rewrite.Builder) {
		at := e.Span.From
		for _, u := range uses {
			b.Between(at, u.span.From).SQL("(")
			u.term.write(b)
			b.SQL(")")
			at = u.span.To
		}
		b.Between(at, e.Span.To)
	}}, nil
}

// writeDirection appends what follows an item of ORDER BY.
func writeDirection(b *rewrite.Builder, o query.Order) {
	if o.Descending {
		b.SQL(" DESC")
	}
	if o.NullsFirst {
		b.SQL(" NULLS FIRST")
	} else if o.NullsLast {
		b.SQL(" NULLS LAST")
	}
}
