package query

import (
	"bytes"
	"strings"
)

// Outline returns the statement's first tokens, at most limit, for an operator to read. It has no
// comments, a ? for each constant or parameter, and "..." for the repetitions in a list.
func (t *Text) Outline(limit int) string {
	const longest = 2000
	var out []byte
	var open []int // where each open bracket is in out
	for i, token := range t.Tokens {
		if i == limit || len(out) > longest {
			out = append(out, " ..."...)
			break
		}
		at := int32(i)
		if i > 0 && !t.Is(at, ",") && (token.Start > t.Tokens[i-1].End || t.Is(at-1, ",")) {
			out = append(out, ' ')
		}
		start, text := len(out), t.SQL[token.Start:token.End]
		switch {
		case token.Kind == ParamToken, token.Kind >= IntegerToken, t.Is(at, "TRUE"), t.Is(at, "FALSE"):
			out = dropRepeated(append(out, '?'), start)
		case t.Is(at, "("):
			out, open = append(out, '('), append(open, start)
		case t.Is(at, ")") && len(open) > 0:
			out, open = dropRepeated(append(out, ')'), open[len(open)-1]), open[:len(open)-1]
		default:
			out = append(out, text[:min(len(text), longest)]...)
		}
	}
	return strings.ToValidUTF8(string(out), "\uFFFD")
}

// dropRepeated takes away the item from start on, if the list has the same one before it.
func dropRepeated(out []byte, start int) []byte {
	before, listed := bytes.CutSuffix(out[:start], []byte(", "))
	if before = bytes.TrimSuffix(before, []byte(", ...")); listed && bytes.HasSuffix(before, out[start:]) {
		return append(before, ", ..."...)
	}
	return out
}

// WithoutConstants returns SQL for a log, with "?" for each constant and without its comments.
func WithoutConstants(sql []byte, s Syntax) string {
	t, err := Lex(string(sql), s)
	if err != nil {
		return "?"
	}
	var out []byte
	for i, token := range t.Tokens {
		if i > 0 && token.Start > t.Tokens[i-1].End {
			out = append(out, ' ')
		}
		if token.Kind >= IntegerToken {
			out = append(out, '?')
		} else {
			out = append(out, t.token(int32(i))...)
		}
	}
	return string(out)
}
