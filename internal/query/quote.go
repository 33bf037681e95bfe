package query

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"
)

// QuoteName returns name in quotes.
func (s Syntax) QuoteName(name string) string {
	quote := `"`
	if s.MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// QuoteString returns a constant for UTF-8 text. It means the same under any escaping mode and any
// client character set.
func (s Syntax) QuoteString(text string) string {
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == 0 || r >= utf8.RuneSelf })
	switch {
	case s.MySQL && (!plain || text == ""): // '' is NULL under EMPTY_STRING_IS_NULL
		return "_utf8mb4 " + string(s.AppendBytes(nil, []byte(text)))
	case plain:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	quoted := []byte("E'")
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\\' || r == '\'':
			quoted = append(quoted, text[0], text[0])
		case r > 0xffff:
			quoted = fmt.Appendf(quoted, `\U%08x`, r)
		case size > 1:
			quoted = fmt.Appendf(quoted, `\u%04x`, r)
		case r == 0 || r == utf8.RuneError:
			quoted = fmt.Appendf(quoted, `\x%02x`, text[0])
		default:
			quoted = append(quoted, text[0])
		}
		text = text[size:]
	}
	return string(append(quoted, '\''))
}

// AppendBytes appends a constant for a binary string, which means the same under any settings.
func (s Syntax) AppendBytes(dst, b []byte) []byte {
	if s.MySQL {
		return append(hex.AppendEncode(append(dst, "X'"...), b), '\'')
	}
	return append(hex.AppendEncode(append(dst, `E'\\x`...), b), "'::bytea"...)
}
