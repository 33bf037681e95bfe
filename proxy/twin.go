package proxy

import (
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// PostgreSQL's numbers for some types.
const (
	textOID    = 25
	varcharOID = 1043
	int4OID    = 23
	int8OID    = 20
	numericOID = 1700
)

// literal is one that a twin takes as a parameter.
type literal struct {
	*query.Expr
	into *value.Type // of the column, if it is the whole of an assignment
}

// findTwin makes the twin, if every literal would mean the same as a parameter.
func (f *frame) findTwin(h *hot) {
	text, tree, t := f.stmt.Text, f.plan.Tree, f.plan.Listed[0]
	var literals []literal
	if tree.Change != nil {
		for _, a := range tree.Change.Set {
			if c := t.Column(a.Column); c != nil && !a.Partial {
				literals = appendLiterals(literals, text, a.Value, c)
				if last := len(literals) - 1; last >= 0 && literals[last].Expr == a.Value {
					literals[last].into = c.Type
				}
			}
		}
	}
	whereOf(tree).Walk(func(e *query.Expr) bool {
		if (e.Kind == query.Equal || e.Kind == query.In) && e.Args[0].Kind == query.Column {
			for _, operand := range e.Args[1:] {
				literals = appendLiterals(literals, text, operand, t.Column(e.Args[0].Name))
			}
		}
		return e.Kind == query.And
	})
	if tree.Query != nil {
		literals = appendLiterals(literals, text, tree.Query.Limit.Count, nil)
	}
	sql, ok := withParameters(text, literals)
	twin, err := query.Lex(sql, text.Syntax)
	if ok && err == nil {
		h.twin, h.twinText, h.literals = f.build(f.plan.Catalog, twin, parse.Parse(twin)), twin, literals
	}
}

// appendLiterals appends those of a value for a column. A number has a type of its own, also in
// arithmetic on a column. A string takes its column's type, and text accepts any string.
func appendLiterals(dst []literal, text *query.Text, e *query.Expr, c *schema.Column) []literal {
	isText := c != nil && (c.Type.Name == "text" || c.Type.Name == "varchar")
	e.Walk(func(inner *query.Expr) bool {
		kind := text.Kind(inner.Span.To - 1)
		if inner.Kind == query.Literal && (kind == query.IntegerToken || kind == query.DecimalToken || kind == query.StringToken && inner == e && isText) {
			dst = append(dst, literal{Expr: inner})
		}
		return isArithmetic(inner) && inner.Any(func(e *query.Expr) bool { return e.Kind == query.Column })
	})
	return dst
}

func isArithmetic(e *query.Expr) bool {
	return e.Kind == query.Opaque && (e.Name == "+" || e.Name == "-" || e.Name == "*")
}

// fits reports whether a column surely takes a constant. One that it does not take is an error as a
// literal even if no row matches, but not as a parameter.
func fits(d value.Datum, t *value.Type) bool {
	var room value.Room
	number, isNumber := value.ParseExact(&room, d.Data)
	switch {
	case t == nil:
		return true
	case d.Kind == value.String:
		return t.Length < 0 || utf8.RuneCount(d.Data) <= t.Length
	case t.Bits > 0:
		n, ok := value.ParseInt(d.Data)
		return ok && (t.Bits == 64 || max(n, -n) < 1<<(t.Bits-1))
	}
	return isNumber && t.Name == "numeric" && (t.Length < 0 || number.Magnitude() < t.Length-t.Scale)
}

func whereOf(tree *query.Statement) *query.Expr {
	if tree.Change != nil {
		return tree.Change.Where
	}
	return tree.Query.Block.Where
}

// withParameters returns a text with $n for the given literals, and whether it has no others.
func withParameters(text *query.Text, literals []literal) (string, bool) {
	var sql []byte
	next, left := text.Tokens[0].Start, 0
	for _, token := range text.Tokens {
		if token.Kind >= query.IntegerToken {
			left++
		}
	}
	for i, e := range literals {
		start := text.Tokens[e.Span.From].Start
		if start < next {
			return "", false
		}
		sql = strconv.AppendInt(append(append(sql, text.SQL[next:start]...), " $"...), int64(i+1), 10)
		sql, next = append(sql, ' '), text.Tokens[e.Span.To-1].End
	}
	return string(append(sql, text.SQL[next:text.Tokens[len(text.Tokens)-1].End]...)), left == len(literals)
}

// becomeTwin makes the frame run its statement's twin, if it has one that takes these literals.
func (f *frame) becomeTwin() {
	h := f.warm()
	if h == nil || h.twin == nil || f.stmt.Prepared || !f.binder.Mode.UTF8 {
		return
	}
	f.params, f.values = f.params[:0], f.values[:0]
	for _, e := range h.literals {
		d := f.binder.Datum(e.Expr, nil)
		oid, ok := literalType(d)
		if !ok || !fits(d, e.into) {
			return
		}
		start := len(f.values)
		f.values = append(append(f.values, d.Data...), 0) // so that an empty string is not nil
		f.params = append(f.params, shard.Param{Type: oid, Data: f.values[start : len(f.values)-1]})
	}
	f.plan, f.stmt.Text, f.stmt.Prepared, f.stmt.Params, f.first = h.twin, h.twinText, true, f.params, false
}

func literalType(d value.Datum) (uint32, bool) {
	switch d.Kind {
	case value.Integer:
		n, ok := value.ParseInt(d.Data)
		if n < math.MinInt32 || n > math.MaxInt32 {
			return int8OID, ok
		}
		return int4OID, ok
	case value.Decimal:
		return numericOID, true
	}
	return 0, d.Kind == value.String
}
