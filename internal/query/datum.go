package query

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/value"
)

// maxExactDigits is the longest number that MySQL is sure to read exactly.
const maxExactDigits = 65

var trueData, falseData = []byte("1"), []byte("0")

// Datum returns the value of a Literal, and Unknown for any other expression. Its data is part of
// t.SQL or, where it had to be decoded, appended to scratch, which Datum returns.
func (t *Text) Datum(e *Expr, scratch []byte) (value.Datum, []byte) {
	if e.Kind != Literal {
		return value.Datum{}, scratch
	}
	i, negative := e.Span.From, false
	for ; t.Kind(i) == SymbolToken; i++ {
		negative = negative != t.Is(i, "-")
	}
	switch kind := t.Kind(i); {
	case kind == StringToken:
		return t.Syntax.stringDatum(t.token(i), scratch)
	case kind == BytesToken && t.Syntax.MySQL:
		return bytesDatum(t.token(i), scratch)
	case IntegerToken <= kind && kind <= FloatToken:
		return t.numberDatum(t.Tokens[i], negative, scratch)
	case t.Is(i, "NULL"):
		return value.Datum{Kind: value.Null}, scratch
	case t.Is(i, "TRUE"):
		return value.Datum{Kind: value.Bool, Data: trueData}, scratch
	case t.Is(i, "FALSE"):
		return value.Datum{Kind: value.Bool, Data: falseData}, scratch
	}
	return value.Datum{}, scratch
}

// ReadConstant returns the value of SQL that is one literal, and else Unknown. isUTF8 says that it is a
// string of MySQL's in hex, which is in UTF-8 whatever the session's encoding.
func (s Syntax) ReadConstant(sql string) (d value.Datum, isUTF8 bool) {
	if introducer, digits, _ := strings.Cut(sql, " x'"); s.MySQL && slices.Contains([]string{"_utf8", "_utf8mb3", "_utf8mb4"}, introducer) {
		if text, err := hex.DecodeString(strings.TrimSuffix(digits, "'")); err == nil && len(text) > 0 && utf8.Valid(text) {
			return value.Datum{Kind: value.String, Data: text}, true
		}
		return value.Datum{}, false
	}
	if t, err := Lex(sql, s); err == nil && t.All().To == 1 && t.Kind(0) != SymbolToken {
		d, _ = t.Datum(&Expr{Kind: Literal, Span: t.All()}, nil)
	}
	return d, false
}

func (t *Text) numberDatum(token Token, negative bool, scratch []byte) (value.Datum, []byte) {
	d := value.Datum{Kind: value.Decimal, Data: t.SQL[token.Start:token.End]}
	switch {
	case token.Kind == FloatToken && t.Syntax.MySQL:
		d.Kind = value.Approximate
	case t.Syntax.MySQL && len(d.Data) > maxExactDigits, !t.Syntax.MySQL && !plainNumber(d.Data, token.Kind):
		return value.Datum{}, scratch
	case token.Kind == IntegerToken:
		d.Kind = value.Integer
	}
	if negative && t.SQL[token.Start-1] == '-' {
		d.Data = t.SQL[token.Start-1 : token.End]
	} else if negative {
		start := len(scratch)
		scratch = append(append(scratch, '-'), d.Data...)
		d.Data = scratch[start:]
	}
	return d, scratch
}

// plainNumber reports whether a number has no letter but that of its exponent.
func plainNumber(text []byte, kind TokenKind) bool {
	letters := 0
	for _, c := range text {
		if classes[c]&letter != 0 {
			letters++
		}
	}
	return letters == 0 || letters == 1 && kind == FloatToken
}

// bytesDatum decodes a hex or bit literal of MySQL's.
func bytesDatum(text, scratch []byte) (value.Datum, []byte) {
	base, digits := text[1], text[2:]
	if base == '\'' {
		base, digits = lower(text[0]), digits[:len(digits)-1]
		if base == 'x' && len(digits)%2 != 0 {
			return value.Datum{}, scratch
		}
	}
	bits := 4
	if base == 'b' {
		bits = 1
	}
	start := len(scratch)
	var b byte
	for i, c := range digits {
		if hexValue(c)>>bits != 0 {
			return value.Datum{}, scratch[:start]
		}
		b = b<<bits | hexValue(c)
		if (len(digits)-1-i)*bits%8 == 0 {
			scratch, b = append(scratch, b), 0
		}
	}
	return value.Datum{Kind: value.Bytes, Data: scratch[start:]}, scratch
}

func hexValue(c byte) byte {
	if c <= '9' {
		return c - '0'
	}
	return lower(c) - 'a' + 10
}

func (s Syntax) stringDatum(text, scratch []byte) (value.Datum, []byte) {
	data, scratch, sure := s.decode(text, scratch)
	switch {
	case !s.MySQL:
		sure = sure && lower(text[0]) != 'n' // of type character, whose trailing spaces do not count
	case classes[text[0]]&letter != 0:
		sure = sure && !slices.ContainsFunc(data, func(c byte) bool { return c >= utf8.RuneSelf })
	}
	if !sure {
		return value.Datum{}, scratch
	}
	return value.Datum{Kind: value.String, Data: data}, scratch
}

// decode returns the text that a string or a quoted name stands for: a part of the token, or of the
// extended scratch. It is not sure of text that depends on an encoding, or that the server rejects.
func (s Syntax) decode(token, scratch []byte) (text, extended []byte, sure bool) {
	l := Lexer{sql: token, syntax: s}
	backslashes, unicode := s.BackslashEscapes, false
	switch prefix := lower(token[0]); prefix {
	case '$':
		tag := bytes.IndexByte(token[1:], '$') + 2
		return token[tag : len(token)-tag], scratch, true
	case '_':
		l.pos = l.run(0, wordPart)
		narrow := containsFold(narrowCharsets, token[1:l.pos])
		if l.skipSpace(); !narrow || !l.opensString(l.pos) {
			return nil, scratch, false
		}
	case 'n':
		l.pos = 1
	case 'e':
		l.pos, backslashes = 1, true
	case 'u':
		l.pos, backslashes, unicode = 2, false, true
	}
	if body := token[l.pos+1 : len(token)-1]; !unicode &&
		bytes.IndexByte(body, token[l.pos]) < 0 && token[l.pos] == token[len(token)-1] &&
		(!backslashes || bytes.IndexByte(body, '\\') < 0) {
		return body, scratch, true
	}
	d := decoder{out: scratch, mysql: s.MySQL}
	for l.pos < len(token) && !l.is(l.pos, letter) {
		end := l.quoted(l.pos, backslashes)
		d.part(token[l.pos+1:end-1], token[l.pos], backslashes)
		l.pos = end
		l.skipSpace()
	}
	if unicode {
		escape := byte('\\')
		if l.pos < len(token) {
			escape = token[len(token)-2]
		}
		d.unicodeEscapes(len(scratch), escape)
	}
	return d.out[len(scratch):], d.out, !d.unsure
}
