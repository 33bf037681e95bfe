package proxy

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// decimalParam is MySQL's type of a parameter that is an exact number, as text.
const decimalParam = 246

// keepNumbers returns params as MySQL reads them: one that has been a number is still stored, and
// compared with a string column, as a number.
func (p *prepared) keepNumbers(codec shard.Codec, params []shard.Param) (_ []shard.Param, err error) {
	if p.text.Syntax.MariaDB || !slices.ContainsFunc(params, func(p shard.Param) bool { return p.WasNumber }) {
		return params, nil
	}
	params = slices.Clone(params)
	// convert reports false for such a parameter that spells no number.
	convert := func(e *query.Expr) bool {
		if e.Kind != query.Param {
			return true
		}
		i := int(p.text.Tokens[e.Span.From].Param)
		if i >= len(params) || !params[i].WasNumber {
			return true
		}
		number := shard.Param{Type: decimalParam, Data: params[i].Data}
		if d, _ := codec.Datum(number, nil); d.Kind != value.Decimal {
			return false
		}
		params[i] = number
		return true
	}
	for _, e := range storedValues(p.plan.Tree) {
		convert(e)
	}
	p.plan.Tree.WalkConditions(func(e *query.Expr) {
		if p.comparesStringColumn(e) && slices.ContainsFunc(e.Args, func(arg *query.Expr) bool { return !convert(arg) }) {
			err = sqlerr.Refuse("Bind it as a string every time, or prepare the statement again.",
				"a parameter has been a number, so MySQL would compare this string as one")
		}
	})
	return params, err
}

// checkVariables refuses to read a user variable that MySQL would convert to the type that it had
// when the statement was prepared.
func (p *prepared) checkVariables(now *shard.Settings) error {
	tree := p.plan.Tree
	if len(p.variableTypes) == 0 || tree.Kind == query.Call { // whose arguments may only receive
		return nil
	}
	for _, v := range tree.Variables {
		assigned := len(v.Args) > 0 || tree.Query != nil && tree.Query.Into.Contains(v.Span)
		if was, is := p.variableTypes[v.Name], now.VariableTypes[v.Name]; was != is && was != "" && is != "" && !assigned {
			return sqlerr.Refuse("Prepare the statement again, or pass the value as a parameter.",
				"%s was %s when the statement was prepared, and is now %s", v.Name, was, is)
		}
	}
	return nil
}

// storedValues returns the values of an INSERT's rows, or of an UPDATE's SET list.
func storedValues(tree *query.Statement) (values []*query.Expr) {
	if tree.Insert != nil {
		for _, row := range tree.Insert.Rows {
			values = append(values, row.Cells...)
		}
	}
	if tree.Change != nil {
		for _, a := range tree.Change.Set {
			values = append(values, a.Value)
		}
	}
	return values
}

func (p *prepared) comparesStringColumn(e *query.Expr) bool {
	compares := e.Kind == query.Equal || e.Kind == query.Same || e.Kind == query.In ||
		e.Kind == query.Opaque && (e.Name == "between" || slices.Contains(comparisons, e.Name))
	return compares && slices.ContainsFunc(e.Args, p.isStringColumn)
}

func (p *prepared) isStringColumn(e *query.Expr) bool {
	for source, table := range p.plan.Tables {
		if e.Kind != query.Column || table == nil || e.Table != "" && e.Table != source.Label() {
			continue
		}
		if c := table.Column(e.Name); c != nil && (c.Type.Family == value.Text || c.Type.Family == value.Binary) {
			return true
		}
	}
	return false
}
