package schema

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// CodeKind is what a piece of Code belongs to, as messages call it.
type CodeKind string

// The kinds of code.
const (
	ViewCode    CodeKind = "view"
	RoutineCode CodeKind = "routine"
	TriggerCode CodeKind = "trigger"
	RuleCode    CodeKind = "rule"
	PolicyCode  CodeKind = "policy"
	// ImpliedCode is what an operator or a type runs. Its name is one that ImpliedName gives.
	ImpliedCode CodeKind = "the code of"
	// CastCode is an implicit cast, which any use of a table with a column of its type may run.
	CastCode    CodeKind = "implicit cast"
	DefaultCode CodeKind = "default of column"
	CheckCode   CodeKind = "check"
)

// Code is SQL that is stored in the database, and that a shard runs out of shardway's sight.
type Code struct {
	Kind CodeKind
	Name string
	// Text is the source. Where only the calls matter, it may be just those.
	Text string
	// Opaque, if set, is why there is no Text, as in "is written in plperl".
	Opaque string
	// Parameters is the names of a MySQL routine's, in lower case.
	Parameters []string
	// Before is set for a trigger that can change the row that is being written.
	Before bool
	// Inserts is set for a PostgreSQL trigger that an INSERT fires, and Always for one that a replica fires too.
	Inserts, Always bool
	// SeesAll is set for a trigger that is given all the rows of its statement.
	SeesAll bool
	// PerStatement is set for a trigger that fires for a statement, not for each row.
	PerStatement bool
	// The lexical modes in which Text was written.
	ANSIQuotes, BackslashEscapes bool
}

// HasRoutine reports whether a function or a procedure of that name is the application's.
func (c *Catalog) HasRoutine(name string) bool {
	return slices.ContainsFunc(c.Routines, func(r Code) bool { return strings.EqualFold(r.Name, name) })
}

// Function returns what a call can do. A temporary function exists only on its session's connection.
func (c *Catalog) Function(call *query.Expr) Function {
	if call.Table == "pg_temp" {
		return Function{Session: true, Volatile: true}
	}
	return c.Functions[call.Name]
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

// Merge returns the worst of two functions.
func (f Function) Merge(o Function) Function {
	f.Aggregate = f.Aggregate || o.Aggregate
	f.Rows = f.Rows || o.Rows
	f.Clock = f.Clock || o.Clock
	f.Volatile = f.Volatile || o.Volatile
	f.Session = f.Session || o.Session
	f.Pins = f.Pins || o.Pins
	f.Local = f.Local || o.Local
	f.Reads = f.Reads || o.Reads
	f.Ends = f.Ends || o.Ends
	f.Notifies = f.Notifies || o.Notifies
	if f.Unsafe == "" {
		f.Unsafe = o.Unsafe
	}
	return f
}

// Link completes a catalog that was just read, with what follows from the rest of it: identity
// columns, the order of keys, referrers, and defaults that vary. The defaults' string constants,
// which were read in the given syntax, are respelled to hold in any session.
func (c *Catalog) Link(syntax query.Syntax) {
	tables := c.sorted()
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

// sorted returns the tables in the order of their names, so that messages do not vary.
func (c *Catalog) sorted() []*Table {
	tables := make([]*Table, 0, len(c.Tables))
	for _, t := range c.Tables {
		tables = append(tables, t)
	}
	slices.SortFunc(tables, func(a, b *Table) int { return strings.Compare(a.Label, b.Label) })
	return tables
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
