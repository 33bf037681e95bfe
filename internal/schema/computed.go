package schema

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
)

// Computed says how a row gives the value of a key that is partial, or has expressions, prefixes
// or generated columns. A shard works that out, so such a key is enforced, but finds no rows.
type Computed struct {
	// Parts is columns of the table, and terms. The last of a partial key is a term that is 1 in
	// the rows that the key covers.
	Parts   []*Column
	Partial bool
	// Reads is the columns that the terms read.
	Reads []*Column
	// Formula is the same for as long as equal Inputs give equal values, whatever their names.
	Formula string
}

// Term makes a Column stand for an expression over a row. The column's SQL reads it from the table.
type Term struct {
	// Formula needs only the key's Reads.
	Formula string
	// Match is a condition, which the key's index can serve, that the term equals a constant.
	Match value.Template
}

// NewTerm returns a term that a table's index has as it is. formula is in the given syntax.
func NewTerm(name, formula string, t *value.Type, syntax query.Syntax) *Column {
	sql := "(" + respell(formula, syntax) + ")"
	return &Column{
		Name: name, SQL: sql, Type: t, Nullable: true, Generated: true,
		Term: &Term{Formula: sql, Match: value.Template(sql + " = " + value.Hole)},
	}
}

// GeneratedTerm returns the term for a generated column.
func GeneratedTerm(c *Column, formula string, syntax query.Syntax) *Column {
	term := NewTerm(c.Name, formula, c.Type, syntax)
	term.SQL, term.Term.Match = c.SQL, value.Template(c.SQL+" = "+value.Hole)
	return term
}

// Compute gives k its Computed, if shardway can tell what the terms and the predicate read. held
// returns a column's Held, or "" if there is none.
func (k *Key) Compute(t *Table, parts []*Column, predicate string, syntax query.Syntax, held func(*Column) value.Template) {
	c := &Computed{Parts: parts, Partial: predicate != ""}
	if c.Partial {
		c.restrict("("+respell(predicate, syntax)+")", syntax)
	}
	for _, part := range c.Parts {
		if c.Formula += ";"; part.Term != nil && !c.read(t, part, syntax) {
			return
		}
	}
	for _, column := range c.Reads {
		if column.Held = held(column); column.Held == "" {
			return
		}
	}
	k.Computed = c
}

// restrict keeps the terms from the rows outside a predicate, on which they may fail.
func (c *Computed) restrict(predicate string, syntax query.Syntax) {
	marker := NewTerm("", "1", &value.Type{SQL: "integer", Name: "int4", Family: value.Number, Bits: 32, Length: -1}, syntax)
	c.Parts = append(c.Parts, marker)
	for _, part := range c.Parts {
		if term := part.Term; term != nil {
			part.SQL = "CASE WHEN " + predicate + " THEN " + part.SQL + " END"
			term.Formula = "CASE WHEN " + predicate + " THEN " + term.Formula + " END"
			term.Match = value.Template(predicate+" AND ") + term.Match
		}
	}
}

// read adds a term to Reads and Formula. It reports false for one that reads the whole row, or
// may take one of MySQL's enums for a number.
func (c *Computed) read(t *Table, term *Column, syntax query.Syntax) bool {
	text, err := query.Lex(term.Term.Formula, syntax)
	if err != nil || strings.Contains(term.Term.Formula, value.Hole) {
		return false
	}
	for i := range int32(len(text.Tokens)) {
		column := t.mentioned(text, i)
		switch {
		case text.Is(i, "*") && text.Is(i-1, "."):
			return false
		case column == nil:
			c.Formula += " " + string(text.Bytes(query.Span{From: i, To: i + 1}))
			continue
		case syntax.MySQL && column.Type.Family == value.Enum && !comparesWithText(text, i):
			return false
		case !slices.Contains(c.Reads, column):
			c.Reads = append(c.Reads, column)
		}
		c.Formula += " $" + strconv.Itoa(slices.Index(c.Reads, column))
	}
	c.Formula += " AS " + typeName(term.Type)
	return true
}

// mentioned returns the column that a token of a printed expression names, or nil.
func (t *Table) mentioned(text *query.Text, i int32) *Column {
	kind := text.Kind(i)
	if kind != query.QuotedToken && (kind != query.WordToken || text.Syntax.MySQL) || text.Is(i+1, "(") || text.Is(i+1, ".") || text.Is(i-1, "::") {
		return nil
	}
	if text.Syntax.MySQL {
		return t.Column(strings.ToLower(text.Name(i)))
	}
	if kind == query.WordToken && bytes.ContainsAny(text.Bytes(query.Span{From: i, To: i + 1}), "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		return nil // a keyword
	}
	return t.Column(text.Name(i))
}

func comparesWithText(text *query.Text, i int32) bool {
	if text.Is(i+1, "NOT") {
		i++
	}
	return text.Is(i+1, "IS") || (text.Is(i+1, "=") || text.Is(i+1, "<>")) && text.Kind(i+2) == query.StringToken ||
		text.Is(i+1, "IN") && text.Kind(i+3) == query.StringToken
}

func typeName(t *value.Type) string {
	if t.Collation != nil {
		return t.SQL + " COLLATE " + t.Collation.Name
	}
	return t.SQL
}
