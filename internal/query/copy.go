package query

import (
	"bytes"
	"slices"
)

// CopyStmt is COPY, or LOAD DATA.
type CopyStmt struct {
	// In says that rows go into Table. Otherwise they come out of it, or of Statement.Inner.
	In    bool
	Table *Source
	// Client says that the rows come from or go to the client, not a file or a program on the server.
	Client bool
	File   int32 // the token of LOAD DATA's file name
	// Fields is the list of columns and, on MySQL, variables.
	Fields []*Expr
	// Options is the clauses that say how rows are spelled. Only the dialect reads them.
	Options Span

	Replace bool
	Set     []Assignment
	Where   *Expr
}

// Variable returns the last field that goes to the variable which a token names, or -1.
func (c *CopyStmt) Variable(text *Text, token int32) int {
	name := text.Bytes(At(token))
	for i, field := range slices.Backward(c.Fields) {
		if field.Kind == Variable && bytes.EqualFold(text.Bytes(field.Span), name) {
			return i
		}
	}
	return -1
}
