package query

import (
	"bytes"
	"strings"
)

// The character sets that an introducer can name. In the narrow ones, ASCII means itself.
var (
	narrowCharsets = strings.Fields(`utf8mb4 utf8 utf8mb3 latin1 ascii armscii8 big5 cp1250 cp1251 cp1256 cp1257
		cp850 cp852 cp866 cp932 dec8 eucjpms euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8 keybcs2 koi8r
		koi8u latin2 latin5 latin7 macce macroman tis620 ujis`)
	otherCharsets = strings.Fields(`binary ucs2 utf16 utf16le utf32 swe7 sjis filename`)
)

func (l *Lexer) scanMySQL() TokenKind {
	i := l.pos
	c := l.sql[i]
	switch class := classes[c]; {
	case i == l.nameAt:
		return l.mysqlName()
	case class&(letter|dollar) != 0:
		return l.mysqlWord()
	case class&digit != 0, c == '.' && i != l.dotAt && l.is(i+1, digit):
		return l.mysqlNumber()
	case l.opensString(i):
		return l.mysqlString()
	case c == '`', c == '"':
		return l.take(l.quoted(i, false), QuotedToken)
	case c == '?':
		return l.take(i+1, ParamToken)
	case c == '@':
		return l.variable()
	case c == '.' && l.is(i+1, wordPart):
		l.nameAt = i + 1
	case class&operator != 0, c == ':':
		for _, symbol := range [...]string{"<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "&&", "||", ":=", "->"} {
			if end := i + len(symbol); c == symbol[0] && end <= len(l.sql) && string(l.sql[i:end]) == symbol {
				return l.take(end, SymbolToken)
			}
		}
	}
	return l.stray()
}

func (l *Lexer) opensString(i int) bool {
	c := l.at(i)
	return c == '\'' || c == '"' && !l.syntax.ANSIQuotes
}

func (l *Lexer) mysqlName() TokenKind {
	l.dotAt = l.run(l.pos, wordPart)
	return l.take(l.dotAt, WordToken)
}

// mysqlWord scans a word, or a literal with a prefix or an introducer.
func (l *Lexer) mysqlWord() TokenKind {
	start := l.pos
	if end := l.bytesEnd(start); end > 0 {
		return l.take(end, BytesToken)
	}
	if l.sql[start]|0x20 == 'n' && l.at(start+1) == '\'' {
		l.pos++
		return l.mysqlString()
	}
	l.mysqlName()
	if l.sql[start] != '_' {
		return WordToken
	}
	if name := l.sql[start+1 : l.end]; containsFold(narrowCharsets, name) || containsFold(otherCharsets, name) {
		l.skipSpace()
		if l.opensString(l.pos) {
			return l.mysqlString()
		}
		if end := l.bytesEnd(l.pos); end > 0 {
			return l.take(end, StringToken)
		}
	}
	return WordToken
}

// bytesEnd returns the end of the hex or bit literal at i, or zero if there is none.
func (l *Lexer) bytesEnd(i int) int {
	end := i + 2
	switch c, next := l.at(i), l.at(i+1); {
	case next == '\'' && (c|0x20 == 'x' || c|0x20 == 'b'):
		if end = l.run(end, hexDigit); l.at(end) == '\'' {
			return end + 1
		}
		l.fail("invalid hex or bit literal")
		return len(l.sql)
	case c == '0' && next == 'x':
		end = l.run(end, hexDigit)
	case c == '0' && next == 'b':
		for l.at(end) == '0' || l.at(end) == '1' {
			end++
		}
	}
	if end == i+2 || l.is(end, wordPart) {
		return 0
	}
	return end
}

// mysqlNumber scans a number, or a name that starts with a digit.
func (l *Lexer) mysqlNumber() TokenKind {
	end, kind := l.number()
	if kind != IntegerToken || !l.is(end, wordPart) {
		return l.take(end, kind)
	}
	if end := l.bytesEnd(l.pos); end > 0 {
		return l.take(end, BytesToken)
	}
	return l.mysqlName()
}

// mysqlString scans the string at pos, and those next to it.
func (l *Lexer) mysqlString() TokenKind {
	for l.opensString(l.pos) {
		l.take(l.quoted(l.pos, l.syntax.BackslashEscapes), StringToken)
		l.skipSpace()
	}
	return StringToken
}

func (l *Lexer) variable() TokenKind {
	i := l.pos + 1
	system := l.at(i) == '@'
	if system {
		i++
	}
	name := i
	for l.is(i, wordPart) || l.at(i) == '.' {
		i++
	}
	quotable := i == name || system && l.sql[i-1] == '.'
	if c := l.at(i); quotable && (c == '`' || c == '\'' || c == '"') {
		i = l.quoted(i, l.opensString(i) && l.syntax.BackslashEscapes)
	}
	if i == name {
		return l.take(i, SymbolToken)
	}
	return l.take(i, VariableToken)
}

func (l *Lexer) skipMySQLComment() bool {
	i := l.pos
	switch c, next := l.sql[i], l.at(i+1); {
	case c == '#', c == '-' && next == '-' && (l.at(i+2) <= ' ' || l.at(i+2) == 0x7f):
		l.pos = l.lineEnd(i, "\n\x00")
	case c == '*' && next == '/' && l.live:
		l.live = false
		l.skipMarker(i + 2)
	case c != '/' || next != '*':
		return false
	case l.at(i+2) == '!':
		l.versionComment(i+3, false)
	case l.at(i+2) == 'M' && l.at(i+3) == '!' && l.syntax.MariaDB:
		l.versionComment(i+4, true)
	case l.at(i+2) == '+' && !l.syntax.MariaDB:
		l.skipComment(0)
		l.noteHints(l.sql[i:l.pos])
	default:
		l.skipComment(0)
	}
	return true
}

// versionComment skips the opening marker of a comment that the server would run, and the whole of
// any other. Its version, if it has one, is at i.
func (l *Lexer) versionComment(i int, forMariaDB bool) {
	digits := l.run(i, digit) - i
	switch {
	case digits < 5:
		digits = 0
	case digits > 5 && (l.syntax.MariaDB || l.is(i+6, space)):
		digits = 6
	default:
		digits = 5
	}
	version := decimal(l.sql[i : i+digits])
	forMySQL := !forMariaDB && 50700 <= version && version <= 99999
	if version > int(l.syntax.Version) || forMySQL && l.syntax.MariaDB {
		l.skipComment(1)
		return
	}
	l.live = true
	l.skipMarker(i + digits)
}

func (l *Lexer) skipMarker(end int) {
	if bytes.HasSuffix(l.sql[:l.pos], []byte("--")) { // blanking would make these a comment
		l.fail(`a version comment cannot start or end right after "--"`)
		return
	}
	l.markers = append(l.markers, [2]int{l.pos, end})
	l.pos = end
}

func containsFold(words []string, text []byte) bool {
	for _, word := range words {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}
