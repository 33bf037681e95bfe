package query

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// decoder undoes the escapes of a string.
type decoder struct {
	out    []byte
	mysql  bool
	unsure bool
}

// part appends what stands between one pair of quotes.
func (d *decoder) part(body []byte, quote byte, backslashes bool) {
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\' && backslashes && d.mysql:
			i++
			d.mysqlEscape(body[i])
		case c == '\\' && backslashes:
			i += d.postgresEscape(body[i+1:])
		case c == quote:
			i++
			fallthrough
		default:
			d.out = append(d.out, c)
		}
	}
}

func (d *decoder) mysqlEscape(c byte) {
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		c = "\x00\b\n\r\t\x1a"[i]
	} else if c == '%' || c == '_' {
		d.out = append(d.out, '\\')
	}
	d.out = append(d.out, c)
}

// postgresEscape appends the escape that text starts with, and returns its length.
func (d *decoder) postgresEscape(text []byte) int {
	c := text[0]
	if code, n := readDigits(text, 8, 3); n > 0 {
		d.character(code)
		return n
	}
	if code, n := readDigits(text[1:], 16, 2); c == 'x' && n > 0 {
		d.character(code)
		return 1 + n
	}
	if lower(c) == 'u' {
		want := 4
		if c == 'U' {
			want = 8
		}
		code, n := readDigits(text[1:], 16, want)
		d.unsure = d.unsure || n < want
		d.character(code)
		return 1 + n
	}
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		c = "\b\f\n\r\t"[i]
	}
	d.unsure = d.unsure || c == 'v' // a vertical tab only in later versions
	d.out = append(d.out, c)
	return 1
}

// character appends a character given by its code. Beyond ASCII, the server's encoding decides.
func (d *decoder) character(code rune) {
	d.unsure = d.unsure || code <= 0 || code >= utf8.RuneSelf
	d.out = utf8.AppendRune(d.out, code)
}

// unicodeEscapes decodes the escapes of a U& token in out[start:]. It works in place, since no
// escape is shorter than its character.
func (d *decoder) unicodeEscapes(start int, escape byte) {
	text := d.out[start:]
	d.out = d.out[:start]
	var high rune
	for len(text) > 0 {
		c := text[0]
		text = text[1:]
		if c != escape || len(text) > 0 && text[0] == escape {
			if c == escape {
				text = text[1:]
			}
			d.out = append(d.out, c)
			continue
		}
		want := 4
		if len(text) > 0 && text[0] == '+' {
			want, text = 6, text[1:]
		}
		code, n := readDigits(text, 16, want)
		text = text[n:]
		switch {
		case n < want:
			d.unsure = true
		case high != 0:
			d.character(utf16.DecodeRune(high, code))
			high = 0
		case utf16.IsSurrogate(code):
			high, d.unsure = code, true
		default:
			d.character(code)
		}
	}
}

// readDigits reads up to limit digits, and returns their value and their number.
func readDigits(text []byte, base byte, limit int) (code rune, n int) {
	for n < min(limit, len(text)) && classes[text[n]]&hexDigit != 0 && hexValue(text[n]) < base {
		code = code*rune(base) + rune(hexValue(text[n]))
		n++
	}
	return code, n
}
