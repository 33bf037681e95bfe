package query

import (
	"bytes"
	"math"

	"github.com/shardway/shardway/internal/sqlerr"
)

// MaxTokens bounds the memory that one statement's tokens and tree take.
const MaxTokens = 1 << 25

// The classes of byte.
const (
	space = 1 << iota
	letter
	digit
	dollar
	hexDigit
	operator // may be part of a PostgreSQL operator
	exotic   // lets a PostgreSQL operator end in + or -

	wordPart = letter | digit | dollar
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		space:    " \t\n\r\f\v",
		letter:   "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_",
		digit:    "0123456789",
		dollar:   "$",
		hexDigit: "0123456789abcdefABCDEF",
		operator: "+-*/<>=~!@#%^&|`?",
		exotic:   "~!@#%^&|`?",
	} {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	for c := 0x80; c < len(table); c++ {
		table[c] = letter
	}
	return table
}()

// Lexer cuts SQL text into statements, and those into tokens. The zero value is ready for Start.
// It reads bytes, so the text's encoding must never use an ASCII byte inside another character.
type Lexer struct {
	sql    []byte
	syntax Syntax
	pos    int
	end    int // of the token just scanned; pos may have looked past it
	err    error

	live    bool     // inside a version comment that the server would run
	markers [][2]int // of this statement's live version comments
	hinted  string   // see Text.Hinted
	nameAt  int      // MySQL: a word that starts here follows a dot, and is a name whatever it holds
	dotAt   int      // MySQL: a dot here follows a word, and starts no number
	signsTo int      // PostgreSQL: up to here are the signs that an operator left behind
}

// Lex returns the one statement in sql.
func Lex(sql string, s Syntax) (*Text, error) {
	var l Lexer
	l.Start([]byte(sql), s)
	t := new(Text)
	if ok, err := l.Next(t); err != nil {
		return nil, err
	} else if !ok {
		return nil, sqlerr.New(sqlerr.Syntax, "the statement is empty")
	}
	if more, err := l.Next(new(Text)); err != nil {
		return nil, err
	} else if more {
		return nil, sqlerr.New(sqlerr.Syntax, "expected one statement, and found several")
	}
	return t, nil
}

// Start begins a new text. The Texts that Next fills borrow sql, and never change it.
func (l *Lexer) Start(sql []byte, s Syntax) {
	*l = Lexer{sql: sql, syntax: s, markers: l.markers[:0], nameAt: -1, dotAt: -1}
	if len(sql) > math.MaxInt32 {
		l.err = sqlerr.New(sqlerr.LimitExceeded, "the statement is longer than 2 GB")
	}
}

// Next fills t with the next statement that has a token, reusing t's buffers. It reports false at
// the end of the text. An error ends the text.
func (l *Lexer) Next(t *Text) (ok bool, err error) {
	for l.err == nil && l.pos < len(l.sql) {
		l.statement(t)
		if l.err == nil && len(t.Tokens) > 0 {
			return true, nil
		}
	}
	return false, l.err
}

// Rest returns the text after the statement that Next last gave.
func (l *Lexer) Rest() []byte { return l.sql[l.pos:] }

func (l *Lexer) statement(t *Text) {
	base := l.pos
	t.SQL, t.Tokens, t.Shape, t.Params, t.Syntax = l.sql[base:], t.Tokens[:0], t.Shape[:0], 0, l.syntax
	l.markers, l.hinted = l.markers[:0], ""
	var body body
	for l.skipSpace(); l.pos < len(l.sql); l.skipSpace() {
		start := l.pos
		if l.sql[start] == ';' && !body.holdsSemicolon(t) {
			t.SQL = l.sql[base:start]
			l.pos++
			break
		}
		if len(t.Tokens) == MaxTokens {
			l.err = sqlerr.New(sqlerr.LimitExceeded, "the statement has more than %d words, symbols and constants", MaxTokens).WithHint("Send its rows in several statements.")
			return
		}
		var kind TokenKind
		if l.syntax.MySQL {
			kind = l.scanMySQL()
		} else {
			kind = l.scanPostgres()
		}
		t.add(Token{Start: int32(start - base), End: int32(l.end - base), Kind: kind})
	}
	t.Hinted, t.Shape = l.hinted, append(t.Shape, l.hinted...)
	if l.live && l.pos == len(l.sql) {
		l.fail("unterminated /* comment")
	}
	if len(l.markers) > 0 && l.err == nil {
		l.blank(t, base)
	}
}

// add appends a token. In the shape, no kind can be mistaken for part of the token before it.
func (t *Text) add(token Token) {
	t.Shape = append(t.Shape, byte(token.Kind))
	if token.Kind < IntegerToken {
		text := t.SQL[token.Start:token.End]
		t.Shape = append(t.Shape, text...)
		if token.Kind == ParamToken {
			n := t.Params + 1
			if !t.Syntax.MySQL {
				n = decimal(text[1:])
			}
			token.Param, t.Params = int32(n-1), max(t.Params, n)
		}
	}
	t.Tokens = append(t.Tokens, token)
}

func (l *Lexer) blank(t *Text, base int) {
	t.blanked = append(t.blanked[:0], t.SQL...)
	t.SQL = t.blanked
	for _, marker := range l.markers {
		for i := marker[0]; i < marker[1]; i++ {
			t.SQL[i-base] = ' '
		}
	}
}

func (l *Lexer) fail(message string) {
	if l.err == nil {
		l.err = sqlerr.New(sqlerr.Syntax, "%s", message)
	}
	l.pos = len(l.sql)
}

// at returns the byte at i, or zero past the end.
func (l *Lexer) at(i int) byte {
	if i < len(l.sql) {
		return l.sql[i]
	}
	return 0
}

func (l *Lexer) is(i int, class uint8) bool { return classes[l.at(i)]&class != 0 }

// run returns the end of the bytes of a class that start at i.
func (l *Lexer) run(i int, class uint8) int {
	for i < len(l.sql) && classes[l.sql[i]]&class != 0 {
		i++
	}
	return i
}

// take ends the current token.
func (l *Lexer) take(end int, kind TokenKind) TokenKind {
	l.pos, l.end = end, end
	return kind
}

// stray takes a symbol of one byte. A control character could pass for a kind in the shape.
func (l *Lexer) stray() TokenKind {
	if l.sql[l.pos] < ' ' {
		l.fail("syntax error at a control character")
		return l.take(l.pos, SymbolToken)
	}
	return l.take(l.pos+1, SymbolToken)
}

func (l *Lexer) skipSpace() {
	for {
		l.pos = l.run(l.pos, space)
		switch l.at(l.pos) {
		case '-', '/', '#', '*':
			if l.syntax.MySQL && l.skipMySQLComment() || !l.syntax.MySQL && l.skipPostgresComment() {
				continue
			}
		}
		return
	}
}

// lineEnd returns the place of the first of the bytes in ends, from i.
func (l *Lexer) lineEnd(i int, ends string) int {
	if n := bytes.IndexAny(l.sql[i:], ends); n >= 0 {
		return i + n
	}
	return len(l.sql)
}

// skipComment skips the /* comment at pos, in which comments may nest that many deep.
func (l *Lexer) skipComment(nesting int) {
	depth := 0
	for i := l.pos + 2; i+1 < len(l.sql); i++ {
		switch {
		case l.sql[i] == '*' && l.sql[i+1] == '/':
			if depth == 0 {
				l.pos = i + 2
				return
			}
			depth--
			i++
		case l.sql[i] == '/' && l.sql[i+1] == '*' && depth < nesting:
			depth++
			i++
		}
	}
	l.fail("unterminated /* comment")
}

// quoted returns the end of the quoted text that opens at i.
func (l *Lexer) quoted(i int, backslashes bool) int {
	sql := l.sql
	quote := sql[i]
	for i++; i < len(sql); i++ {
		switch c := sql[i]; {
		case c == quote:
			if l.at(i+1) != quote {
				return i + 1
			}
			i++
		case c == '\\' && backslashes:
			i++
		}
	}
	l.fail("unterminated quoted string or name")
	return len(sql)
}

// number returns the end and the kind of the number at pos.
func (l *Lexer) number() (int, TokenKind) {
	i, kind := l.run(l.pos, digit), IntegerToken
	if l.at(i) == '.' && l.at(i+1) != '.' {
		i, kind = l.run(i+1, digit), DecimalToken
	}
	if l.at(i)|0x20 == 'e' {
		exponent := i + 1
		if c := l.at(exponent); c == '+' || c == '-' {
			exponent++
		}
		if l.is(exponent, digit) {
			return l.run(exponent, digit), FloatToken
		}
	}
	return i, kind
}

// decimal returns the value of some digits, or math.MaxInt32 if that is less.
func decimal(digits []byte) int {
	var n int64
	for _, c := range digits {
		n = min(n*10+int64(c-'0'), math.MaxInt32)
	}
	return int(n)
}
