package router

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// Constants reads the constants of one execution.
type Constants struct {
	Stmt  *rewrite.Statement
	Codec shard.Codec
	Mode  value.Mode
	// Known holds the integers that the proxy supplied for stateful calls.
	Known   map[*query.Expr][]byte
	scratch []byte
}

// Datum returns e as a constant for a column of type t, or one of Kind Unknown. It is valid until
// the next call.
func (c *Constants) Datum(e *query.Expr, t *value.Type) (d value.Datum) {
	switch e.Kind {
	case query.Literal:
		d, c.scratch = c.Stmt.Text.Datum(e, c.scratch[:0])
	case query.Param:
		if i := int(c.Stmt.Text.Tokens[e.Span.From].Param); i >= 0 && i < len(c.Stmt.Params) {
			d, c.scratch = c.Codec.Datum(c.Stmt.Params[i], c.scratch[:0])
		}
	case query.Cast:
		d = c.cast(e, t)
	case query.Function, query.Variable:
		if digits, ok := c.Known[e]; ok {
			d = value.Datum{Kind: value.Integer, Data: digits}
		}
	}
	return d
}

var integerTypes = []string{"int", "int2", "int4", "int8", "integer", "smallint", "bigint"}

// cast sees through PostgreSQL's casts that either keep the value or fail.
func (c *Constants) cast(e *query.Expr, t *value.Type) value.Datum {
	text := c.Stmt.Text
	is := func(names ...string) bool { return text.IsAny(e.Type.From, names...) }
	if text.Syntax.MySQL || e.Type.To-e.Type.From != 1 {
		return value.Datum{}
	}
	switch d := c.Datum(e.Args[0], t); {
	case d.Kind == value.Null:
		return d
	case t.Family == value.Number && is(integerTypes...):
		if (d.Kind == value.Integer || d.Kind == value.String) && value.IsPlainInteger(d.Data) {
			return value.Datum{Kind: value.Integer, Data: d.Data}
		}
	case t.Family == value.UUID && is("uuid"),
		isPlainText(t) && is("text", "varchar") && (d.Kind == value.String || d.Type == textOID || d.Type == varcharOID):
		return d
	}
	return value.Datum{}
}

const (
	textOID    = 25
	varcharOID = 1043
)
