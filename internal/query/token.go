package query

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/value"
)

// maxName is how many bytes of a name PostgreSQL keeps.
const maxName = 63

// Clone returns a copy that shares no memory with t.
func (t *Text) Clone() *Text {
	return &Text{
		SQL: slices.Clone(t.SQL), Tokens: slices.Clone(t.Tokens), Shape: slices.Clone(t.Shape),
		Params: t.Params, Hinted: t.Hinted, Syntax: t.Syntax,
	}
}

// Kind returns the kind of a token, or zero if t has no such token.
func (t *Text) Kind(token int32) TokenKind {
	if uint(token) >= uint(len(t.Tokens)) {
		return 0
	}
	return t.Tokens[token].Kind
}

func (t *Text) token(i int32) []byte { return t.SQL[t.Tokens[i].Start:t.Tokens[i].End] }

// Is reports whether a token is the given keyword, in any case, or symbol. It is false for a quoted
// name, and if t has no such token.
func (t *Text) Is(token int32, word string) bool {
	kind := t.Kind(token)
	return (kind == WordToken || kind == SymbolToken) && equalFold(t.token(token), word)
}

// IsAny reports whether a token Is one of the words.
func (t *Text) IsAny(token int32, words ...string) bool {
	for _, word := range words {
		if t.Is(token, word) {
			return true
		}
	}
	return false
}

// IsLabel reports whether a token is a word, even a reserved one, or a quoted name.
func (t *Text) IsLabel(token int32) bool {
	kind := t.Kind(token)
	return kind == WordToken || kind == QuotedToken
}

// Name returns a token as the name of a table: without quotes, and folded as the server would. A
// string gives its text, and a variable its parts without their quotes.
func (t *Text) Name(token int32) string {
	kind := t.Kind(token)
	if kind == 0 {
		return ""
	}
	text := t.token(token)
	switch kind {
	case StringToken:
		text, _, _ = t.Syntax.decode(text, nil)
	case QuotedToken:
		text = t.Syntax.unquote(text)
	case VariableToken:
		if i := bytes.IndexAny(text, "`'\""); i >= 0 {
			return string(text[:i]) + string(t.Syntax.unquote(text[i:]))
		}
		return string(text)
	}
	if t.Syntax.MySQL {
		if t.Syntax.FoldTables && kind != StringToken {
			return strings.ToLower(string(text))
		}
		return string(text)
	}
	if len(text) > maxName {
		end := maxName
		for valid := utf8.Valid(text); valid && !utf8.RuneStart(text[end]); {
			end--
		}
		text = text[:end]
	}
	if kind != WordToken {
		return string(text)
	}
	var folded [maxName]byte
	for i, c := range text {
		folded[i] = lower(c)
	}
	return string(folded[:len(text)])
}

// unquote returns the text of a quoted name.
func (s Syntax) unquote(text []byte) []byte {
	s.BackslashEscapes = s.BackslashEscapes && s.MySQL && (text[0] == '\'' || text[0] == '"' && !s.ANSIQuotes)
	name, _, _ := s.decode(text, nil)
	return name
}

// Equal reports whether two spans hold the same tokens: words in any case, literals of the same
// value, and the same parameters.
func (t *Text) Equal(a, b Span) bool {
	if max(a.To-a.From, 0) != max(b.To-b.From, 0) {
		return false
	}
	for i := range a.To - a.From {
		if !t.equalTokens(a.From+i, b.From+i) {
			return false
		}
	}
	return true
}

func (t *Text) equalTokens(a, b int32) bool {
	kind, x, y := t.Kind(a), t.token(a), t.token(b)
	switch {
	case kind != t.Kind(b):
		return false
	case kind == ParamToken:
		return t.Tokens[a].Param == t.Tokens[b].Param
	case bytes.Equal(x, y):
		return true
	case kind == WordToken:
		return equalFold(x, y)
	case kind == IntegerToken:
		return bytes.Equal(bytes.TrimLeft(x, "0"), bytes.TrimLeft(y, "0"))
	case kind != StringToken, t.Syntax.MySQL && (classes[x[0]]|classes[y[0]])&letter != 0:
		return false // an introducer brings its own collation
	}
	first, _ := t.Syntax.stringDatum(x, nil)
	second, _ := t.Syntax.stringDatum(y, nil)
	return first.Kind == value.String && second.Kind == value.String && bytes.Equal(first.Data, second.Data)
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c | 0x20
	}
	return c
}

// equalFold compares without regard to the case of ASCII letters, as keywords are.
func equalFold[T string | []byte](text []byte, word T) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if lower(c) != lower(word[i]) {
			return false
		}
	}
	return true
}
