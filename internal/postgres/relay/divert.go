package relay

import (
	"bytes"

	"github.com/shardway/shardway/internal/query"
)

// editor copies code, with some of its tokens replaced.
type editor struct {
	code, out []byte
	copied    int
	text      query.Text
}

// diverted returns a routine's definition, as the server prints it, or its body, with each
// notification turned into a call of shardway.pg_notify. What cannot be read stays as it is.
// verb is the word that runs a function in the code's language.
func diverted(code []byte, syntax query.Syntax, definition bool, verb string) []byte {
	e := editor{code: code}
	var lexer query.Lexer
	for lexer.Start(code, syntax); ; {
		if more, err := lexer.Next(&e.text); err != nil {
			return code
		} else if !more {
			return append(e.out, code[e.copied:]...)
		}
		for i, t := int32(0), &e.text; i < t.All().To; i++ {
			switch {
			case definition && t.Is(i, "LANGUAGE") && t.Name(i+1) == "plpgsql":
				verb = "PERFORM"
			case definition && t.Is(i-1, "AS") && t.Kind(i) == query.StringToken:
				e.divertBody(i, verb)
			case isCall(t, i) && !t.Is(i-1, "."):
				e.replace(i, i+1, "shardway.pg_notify")
			case isCall(t, i) && t.Name(i-2) == "pg_catalog":
				e.replace(i-2, i+1, "shardway.pg_notify")
			case !definition && isStatement(t, i):
				e.divertStatement(i, verb)
			}
		}
	}
}

func isCall(t *query.Text, i int32) bool {
	return t.Kind(i) != query.StringToken && t.Name(i) == "pg_notify" && t.Is(i+1, "(") && !t.Is(i-1, "FUNCTION") && !t.Is(i-3, "FUNCTION")
}

// isStatement reports whether a NOTIFY with its channel starts at a token.
func isStatement(t *query.Text, i int32) bool {
	starts := i == 0
	for _, word := range []string{";", "BEGIN", "THEN", "ELSE", "LOOP"} {
		starts = starts || t.Is(i-1, word)
	}
	named := t.Kind(i+1) == query.WordToken || t.Kind(i+1) == query.QuotedToken
	ends := func(at int32) bool { return at == t.All().To || t.Is(at, ";") }
	return t.Is(i, "NOTIFY") && starts && named && !t.Is(i+1, "END") && (ends(i+2) || t.Is(i+2, ",") && t.Kind(i+3) == query.StringToken && ends(i+4))
}

func (e *editor) divertStatement(i int32, verb string) {
	t, payload, end := &e.text, "''", i+2
	if t.Is(end, ",") {
		payload, end = string(t.Bytes(query.Span{From: i + 3, To: i + 4})), i+4
	}
	e.replace(i, end, verb+" shardway.pg_notify("+t.Syntax.QuoteString(t.Name(i+1))+", "+payload+")")
}

// divertBody edits a body, which the server prints between dollar quotes.
func (e *editor) divertBody(i int32, verb string) {
	quoted := e.text.Bytes(query.Span{From: i, To: i + 1})
	if quoted[0] != '$' {
		return
	}
	tag := quoted[:bytes.IndexByte(quoted[1:], '$')+2]
	body := diverted(quoted[len(tag):len(quoted)-len(tag)], e.text.Syntax, false, verb)
	e.replace(i, i+1, string(tag)+string(body)+string(tag))
}

func (e *editor) replace(from, to int32, sql string) {
	offset := cap(e.code) - cap(e.text.SQL) // of the statement in the code
	e.out = append(append(e.out, e.code[e.copied:offset+int(e.text.Tokens[from].Start)]...), sql...)
	e.copied = offset + int(e.text.Tokens[to-1].End)
}
