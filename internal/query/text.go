// Package query describes a statement without dialect: its tokens, and a read-only tree over them.
//
// A tree holds token positions, never byte offsets or literal values, so one tree serves every
// statement of the same shape. What the tree does not model is Opaque, and callers must assume the
// worst of it.
package query

// Syntax is what a server, under a session's settings, makes of SQL text. It is comparable.
type Syntax struct {
	// MySQL selects MySQL's lexical rules and grammar over PostgreSQL's.
	MySQL   bool
	MariaDB bool
	// Version decides which version comments are code: 101119 is 10.11.19.
	Version int32

	BackslashEscapes bool // in plain strings
	ANSIQuotes       bool // MySQL: double quotes hold a name
	PipesAsConcat    bool // MySQL: || is not OR
	HighNot          bool // MySQL: HIGH_NOT_PRECEDENCE
	FoldTables       bool // MySQL: lower_case_table_names
}

// TokenKind classifies a token.
type TokenKind uint8

// The kinds of token. Literals run from IntegerToken to BytesToken.
const (
	WordToken TokenKind = iota + 1
	QuotedToken
	SymbolToken
	ParamToken
	VariableToken // MySQL: @name, @@name, @@session.name
	IntegerToken
	DecimalToken
	FloatToken
	StringToken // with its prefix or introducer, and the strings that continue it
	BytesToken  // hex and bit literals
)

// Token is the bytes SQL[Start:End] of a Text.
type Token struct {
	Start, End int32
	Param      int32 // ParamToken: which parameter, from 0
	Kind       TokenKind
}

// Span is the tokens From to To-1. A missing clause is an empty span at the place where it would go.
type Span struct{ From, To int32 }

// At returns the span of one token.
func At(token int32) Span { return Span{token, token + 1} }

// Empty reports whether s holds no token.
func (s Span) Empty() bool { return s.From >= s.To }

// Contains reports whether inner lies within s.
func (s Span) Contains(inner Span) bool { return s.From <= inner.From && inner.To <= s.To }

// Text is one statement, as tokens. It holds no comment tokens and no final semicolon.
type Text struct {
	// SQL is the statement's bytes, with the comments before and after it. The markers of
	// version comments that the server would run are blanked, so it can be cut at any token.
	SQL    []byte
	Tokens []Token
	// Shape is equal for two statements exactly when they differ at most in white space, comments
	// and the values of literals of one kind.
	Shape  []byte
	Params int // how many parameters it takes
	// Hinted is a variable that a SET_VAR hint sets, and that can change the result. It is in Shape too.
	Hinted string
	Syntax Syntax

	blanked []byte // backs SQL when markers were blanked
}

// All returns the span of the whole statement.
func (t *Text) All() Span { return Span{0, int32(len(t.Tokens))} }

// Bytes returns the client's text from the first token of s to its last.
func (t *Text) Bytes(s Span) []byte {
	if s.Empty() {
		return nil
	}
	return t.SQL[t.Tokens[s.From].Start:t.Tokens[s.To-1].End]
}
