package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// aggregate is a call, and the positions of its terms.
type aggregate struct {
	call *query.Expr
	// terms is the shards' results of the call; for an average, a sum and a count. If whole is set,
	// it is the arguments instead, which the shards group by.
	terms []int
	whole bool
	// carry, if set, is the position of how many more values a count has than its terms show.
	carry int
}

// aggregateUse is a place where the client calls an aggregate.
type aggregateUse struct {
	span query.Span
	*aggregate
}

// splittable is the aggregates whose result follows from their results over parts of the rows.
var splittable = []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor"}

func (g *grouper) replaceAggregate(call *query.Expr, in clause) error {
	if in != inItems && g.rules.LooseNames && call.Any(g.mayBeAlias) || g.maySortByLabel(call) {
		return ErrGather
	}
	i := slices.IndexFunc(g.aggregates, func(a *aggregate) bool { return g.same(a.call, call) })
	if i < 0 {
		a, err := g.split(call)
		if err != nil {
			return err
		}
		i, g.aggregates = len(g.aggregates), append(g.aggregates, a)
	}
	g.uses = append(g.uses, aggregateUse{call.Span, g.aggregates[i]})
	return nil
}

// maySortByLabel reports whether MySQL would return an enum's extreme as text, though it sorts it as an enum.
func (g *grouper) maySortByLabel(call *query.Expr) bool {
	if !g.rules.LooseGroups || g.text.Syntax.MariaDB || len(g.top.OrderBy) == 0 || len(call.Args) != 1 || call.Name != "min" && call.Name != "max" {
		return false
	}
	_, column := g.outline.scope.find(call.Args[0])
	return column != nil && len(column.Type.Labels) > 0
}

func (g *grouper) mayBeAlias(e *query.Expr) bool {
	i, err := g.alias(g.list, e)
	return err != nil || (i >= 0 && !g.outline.scope.has(e))
}

// split adds the terms that the shards return for a call.
func (g *grouper) split(call *query.Expr) (*aggregate, error) {
	var options query.CallOptions
	if call.Call != nil {
		options = *call.Call
	}
	if !slices.Contains(splittable, call.Name) || (call.Table != "" && call.Table != "pg_catalog") || options.Ordered ||
		(call.Name != "count" && len(call.Args) != 1) {
		return nil, ErrGather
	}
	a := &aggregate{call: call, whole: options.Distinct && !g.outline.scope.isUnique(call.Args) && g.splitsGroups()}
	switch {
	case a.whole:
		for _, arg := range call.Args {
			if arg.Kind == query.Star {
				return nil, ErrGather
			}
			a.terms = append(a.terms, g.group(filtered(arg, options.Filter)))
		}
	case call.Name == "avg":
		a.terms = []int{len(g.terms), len(g.terms) + 1}
		g.terms = append(g.terms, renamed(call, "sum", value.Hole), renamed(call, "count", value.Hole))
	default:
		a.terms = []int{len(g.terms)}
		g.terms = append(g.terms, term{write: copied(call).write})
	}
	return a, nil
}

// splitsGroups reports whether the shards must group by the argument of some DISTINCT aggregate. One
// value of another's can then be in several parts of a group.
func (g *grouper) splitsGroups() bool {
	return slices.ContainsFunc(resultExprs(g.top), func(root *query.Expr) bool {
		return root.Any(func(e *query.Expr) bool { return e.Call != nil && e.Call.Distinct && !g.outline.scope.pins(e.Args) })
	})
}

// filtered returns arg for the rows that pass filter, which may be nil, and NULL for the rest.
func filtered(arg, filter *query.Expr) term {
	if filter == nil {
		return copied(arg)
	}
	return term{write: func(b *rewrite.Builder) {
		b.SQL("CASE WHEN ").Copy(filter.Span).SQL(" THEN ").Copy(arg.Span).SQL(" END")
	}}
}

// renamed returns a call of another aggregate, with its argument put through a template.
func renamed(call *query.Expr, name string, argument value.Template) term {
	return term{write: func(b *rewrite.Builder) {
		if b.SQL(name, "("); call.Call != nil && call.Call.Distinct {
			b.SQL("DISTINCT ")
		}
		b.Fill(argument, func() { b.Copy(call.Args[0].Span) }).SQL(")")
		if call.Call != nil && call.Call.Filter != nil {
			b.SQL(" FILTER (WHERE ").Copy(call.Call.Filter.Span).SQL(")")
		}
	}}
}

func (g *grouper) findTypes() (err error) {
	if len(g.terms) == 0 {
		g.terms = []term{{write: func(b *rewrite.Builder) { b.SQL("count(*)") }}}
	}
	if g.layout, err = g.inspect(g.relation(g.top)); err != nil {
		return err
	}
	widened := false
	for _, a := range g.aggregates {
		if widen := g.layout.Types[a.terms[0]].Widen; a.call.Name == "avg" && !a.whole && widen != "" {
			g.terms[a.terms[0]], widened = renamed(a.call, "sum", widen), true
		}
	}
	if widened {
		g.layout, err = g.inspect(g.relation(g.top))
	}
	return err
}

func (g *grouper) combineAll() error {
	isFragile := func(term int) bool { return g.layout.Types[term].Fragile }
	if g.layout.obstacle() >= 0 || g.rules.AnyValue != value.Hole && slices.ContainsFunc(g.ungrouped, isFragile) {
		return ErrGather
	}
	dividesRows := g.divides(g.top.Block.FromSpan) || (g.top.With != nil && g.divides(g.top.With.Span))
	for _, use := range g.uses {
		if g.layout.Types[use.terms[0]].Rounded && use.call.Name != "count" && (dividesRows || g.divides(use.span)) {
			return ErrGather
		}
		g.edit(use.span, g.combine(use.aggregate))
	}
	return nil
}

// combine returns the SQL that finishes an aggregate.
func (g *grouper) combine(a *aggregate) string {
	names := make([]string, len(a.terms))
	for i, position := range a.terms {
		names[i] = ColumnName(position)
	}
	switch name := a.call.Name; {
	case a.carry > 0:
		return "count(DISTINCT " + strings.Join(names, ", ") + ") + " + g.rules.Count.Fill(ColumnName(a.carry))
	case a.whole:
		return name + "(DISTINCT " + strings.Join(names, ", ") + ")"
	case name == "count":
		return g.rules.Count.Fill(names[0])
	case name == "sum":
		return g.layout.Types[a.terms[0]].Sum.Fill(names[0])
	case name == "avg":
		return "sum(" + names[0] + ") / NULLIF(sum(" + names[1] + "), 0)"
	default:
		return name + "(" + names[0] + ")"
	}
}
