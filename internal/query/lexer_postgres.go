package query

import (
	"bytes"
	"math"
)

const maxParams = math.MaxUint16

func (l *Lexer) scanPostgres() TokenKind {
	i := l.pos
	c, next := l.sql[i], l.at(i+1)
	switch class := classes[c]; {
	case class&letter != 0:
		if next == '\'' || next == '&' {
			if kind := l.prefixedPostgres(); kind != 0 {
				return kind
			}
		}
		return l.take(l.run(i, wordPart), WordToken)
	case class&digit != 0, c == '.' && l.is(i+1, digit):
		return l.postgresNumber()
	case c == '\'':
		return l.take(l.postgresString(i, l.syntax.BackslashEscapes), StringToken)
	case c == '"':
		return l.take(l.quoted(i, false), QuotedToken)
	case c == '$':
		return l.dollar()
	case class&operator != 0:
		return l.take(l.operatorEnd(), SymbolToken)
	case c == ':' && (next == ':' || next == '='), c == '.' && next == '.':
		return l.take(i+2, SymbolToken)
	}
	return l.stray()
}

// postgresNumber also takes the letters that follow, as in 0x1F and 1_000: the server reads them
// as part of the number or rejects them.
func (l *Lexer) postgresNumber() TokenKind {
	end, kind := l.number()
	if l.is(end, letter) {
		end = l.run(end, wordPart)
		if kind == IntegerToken && l.at(end) == '.' {
			end, kind = l.run(end+1, wordPart), DecimalToken
		}
	}
	return l.take(end, kind)
}

// prefixedPostgres scans a string or a name with a prefix, or returns zero.
func (l *Lexer) prefixedPostgres() TokenKind {
	i := l.pos
	prefix := l.sql[i] | 0x20
	if l.sql[i+1] == '&' {
		switch quote := l.at(i + 2); {
		case prefix == 'u' && quote == '\'':
			return l.withEscapeClause(l.postgresString(i+2, false), StringToken)
		case prefix == 'u' && quote == '"':
			return l.withEscapeClause(l.quoted(i+2, false), QuotedToken)
		}
		return 0
	}
	switch prefix {
	case 'e':
		return l.take(l.postgresString(i+1, true), StringToken)
	case 'n':
		return l.take(l.postgresString(i+1, l.syntax.BackslashEscapes), StringToken)
	case 'b', 'x':
		return l.take(l.postgresString(i+1, false), BytesToken)
	}
	return 0
}

// withEscapeClause takes a U& token that ends at end, and any UESCAPE after it.
func (l *Lexer) withEscapeClause(end int, kind TokenKind) TokenKind {
	l.take(end, kind)
	l.skipSpace()
	if wordEnd := l.run(l.pos, wordPart); equalFold(l.sql[l.pos:wordEnd], "uescape") {
		l.pos = wordEnd
		l.skipSpace()
		if l.at(l.pos) == '\'' && l.at(l.pos+2) == '\'' {
			return l.take(l.pos+3, kind)
		}
		l.fail("UESCAPE must be followed by one character in quotes")
	}
	return kind
}

// postgresString returns the end of the string that opens at i, and of those that continue it.
func (l *Lexer) postgresString(i int, backslashes bool) int {
	for {
		end := l.quoted(i, backslashes)
		if i = l.continuation(end); i < 0 {
			return end
		}
	}
}

// continuation returns the place of a quote that follows i after a line break, or -1.
func (l *Lexer) continuation(i int) int {
	for broken := false; ; {
		switch c := l.at(i); {
		case classes[c]&space != 0:
			broken = broken || c == '\n' || c == '\r'
			i++
		case c == '-' && l.at(i+1) == '-':
			i = l.lineEnd(i, "\n\r")
		case c == '\'' && broken:
			return i
		default:
			return -1
		}
	}
}

// dollar scans a parameter or a dollar-quoted string.
func (l *Lexer) dollar() TokenKind {
	i := l.pos
	if end := l.run(i+1, digit); end > i+1 {
		if n := decimal(l.sql[i+1 : end]); n < 1 || n > maxParams || l.is(end, letter) {
			return l.take(end, SymbolToken)
		}
		return l.take(end, ParamToken)
	}
	end := l.run(i+1, letter|digit)
	if l.at(end) != '$' {
		return l.take(i+1, SymbolToken)
	}
	tag := l.sql[i : end+1]
	length := bytes.Index(l.sql[end+1:], tag)
	if length < 0 {
		l.fail("unterminated dollar-quoted string")
		return l.take(l.pos, StringToken)
	}
	return l.take(i+length+2*len(tag), StringToken)
}

// operatorEnd returns the end of the operator at pos. It stops before a comment, and one made of
// standard SQL's characters alone leaves its trailing signs to be tokens of their own.
func (l *Lexer) operatorEnd() int {
	if l.pos < l.signsTo {
		return l.pos + 1
	}
	end, seen := l.pos+1, classes[l.sql[l.pos]]
	for ; l.is(end, operator); end++ {
		c, next := l.sql[end], l.at(end+1)
		if c == '-' && next == '-' || c == '/' && next == '*' {
			break
		}
		seen |= classes[c]
	}
	l.signsTo = end
	for seen&exotic == 0 && end > l.pos+1 && (l.sql[end-1] == '+' || l.sql[end-1] == '-') {
		end--
	}
	return end
}

func (l *Lexer) skipPostgresComment() bool {
	switch c, next := l.sql[l.pos], l.at(l.pos+1); {
	case c == '-' && next == '-':
		l.pos = l.lineEnd(l.pos, "\n\r")
	case c == '/' && next == '*':
		l.skipComment(math.MaxInt)
	default:
		return false
	}
	return true
}
