package schema

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// Link completes a catalog that was just read, with what follows from the rest of it: identity
// columns, the order of keys, referrers, and defaults that vary. The defaults' string constants,
// which were read in the given syntax, are respelled to hold in any session.
func (c *Catalog) Link(syntax query.Syntax) {
	tables := c.Sorted()
	for _, t := range tables {
		for _, column := range t.Columns {
			if t.Identity == nil && column.Sequence != nil && column.Type.Bits > 0 {
				t.Identity = column
			}
			if column.Default != "" && column.Sequence == nil {
				t.Code = append(t.Code, Code{Kind: DefaultCode, Name: column.Name, Text: column.Default, BackslashEscapes: syntax.BackslashEscapes})
			}
			column.Default = respell(column.Default, syntax)
		}
		if at := slices.IndexFunc(t.Keys, func(k *Key) bool { return k.Primary }); at > 0 {
			primary := t.Keys[at]
			t.Keys = slices.Insert(slices.Delete(t.Keys, at, at+1), 0, primary)
		}
		for _, fk := range t.ForeignKeys {
			fk.Parent.Referrers = append(fk.Parent.Referrers, fk)
		}
	}
	g := newGraph(c, syntax, tables)
	for _, t := range tables {
		for _, n := range g.code[t] {
			if n.code.Kind == DefaultCode && (n.clock || n.volatile || n.session != "" || n.unlisted != "" || n.opaque != "" || n.dynamic != "") {
				t.named(n.code.Name).Varies = true
			}
		}
	}
}

func (t *Table) named(name string) *Column {
	return t.Columns[slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name })]
}

// respell quotes again the strings of an expression that depend on escapes or a character set.
func respell(expression string, syntax query.Syntax) string {
	fragile := func(r rune) bool { return r == '\\' || r >= 0x80 }
	if !strings.ContainsFunc(expression, fragile) {
		return expression
	}
	text, err := query.Lex(expression, syntax)
	if err != nil {
		return expression
	}
	var out strings.Builder
	next := int32(0)
	for i, token := range text.Tokens {
		if token.Kind != query.StringToken || !strings.ContainsFunc(string(text.SQL[token.Start:token.End]), fragile) {
			continue
		}
		if s, ok := stringAt(text, int32(i)); ok {
			out.Write(text.SQL[next:token.Start])
			out.WriteString(syntax.QuoteString(s))
			next = token.End
		}
	}
	out.Write(text.SQL[next:])
	return out.String()
}

// MaxID is the highest generated id: the last integer that a float64 tells from its successor.
const MaxID = 1<<53 - 1

// Generate makes s the sequence of column c, and keeps its ids within that column.
func (s *Sequence) Generate(c *Column) {
	c.Sequence = s
	s.Max = min(s.Max, MaxID)
	bits := c.Type.Bits
	if !c.Type.Unsigned {
		bits--
	}
	if bits > 0 && bits < 53 {
		s.Max = min(s.Max, 1<<bits-1)
	}
}
