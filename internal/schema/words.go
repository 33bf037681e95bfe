package schema

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
)

// word is one token of stored code.
type word struct {
	kind query.TokenKind
	text string // a keyword or a symbol, in lower case; empty for any other token
	name string // a name, folded as a table's; the value of a string
}

func (w word) is(texts ...string) bool { return slices.Contains(texts, w.text) }

func (w word) isName() bool { return w.kind == query.WordToken || w.kind == query.QuotedToken }

// isRow reports whether w is one of the rows that a trigger is given.
func (w word) isRow() bool {
	return w.isName() && (strings.EqualFold(w.name, "new") || strings.EqualFold(w.name, "old"))
}

// words is all the statements of some code, each with a semicolon after it.
type words []word

var semicolon = word{kind: query.SymbolToken, text: ";"}

// at returns word i, or a semicolon beyond either end.
func (ws words) at(i int) word {
	if i < 0 || i >= len(ws) {
		return semicolon
	}
	return ws[i]
}

// starts reports whether word i may begin a statement.
func (ws words) starts(i int) bool {
	return ws.at(i-1).is(";", "begin", "atomic", "then", "else", "loop", "do", "repeat")
}

// dotted returns the parts of the dotted name that starts at word i, and the index after it.
func (ws words) dotted(i int) (parts []string, end int) {
	for {
		parts = append(parts, ws[i].name)
		bare := len(parts) == 1 && ws[i].is("from", "join", "update", "into") // MariaDB takes ".t" for "t"
		if bare || !ws.at(i+1).is(".") || !ws.at(i+2).isName() {
			return parts, i + 1
		}
		i += 2
	}
}

// Readable reports whether the code's text can be split into words.
func (code *Code) Readable(syntax query.Syntax) bool {
	_, err := lexCode(code, syntax)
	return err == nil
}

func lexCode(code *Code, syntax query.Syntax) (words, error) {
	syntax.ANSIQuotes, syntax.BackslashEscapes = code.ANSIQuotes, code.BackslashEscapes
	var (
		lexer query.Lexer
		text  query.Text
		all   words
	)
	lexer.Start([]byte(code.Text), syntax)
	for {
		if ok, err := lexer.Next(&text); !ok || err != nil {
			return all, err
		}
		for i := range text.Tokens {
			if syntax.MySQL && !syntax.MariaDB && !code.BackslashEscapes && strayQuote(&text, i) {
				return nil, errors.New("MySQL shows a quote inside one of its strings unescaped")
			}
			all = append(all, wordAt(&text, int32(i)))
		}
		all = append(all, semicolon)
	}
}

// strayQuote reports whether token i looks like part of a string that held a quote.
func strayQuote(text *query.Text, i int) bool {
	token := text.Tokens[i]
	if token.Kind != query.StringToken {
		return false
	}
	glued := i+1 < len(text.Tokens) && text.Tokens[i+1].Start == token.End && text.Tokens[i+1].Kind != query.SymbolToken
	return glued || bytes.Contains(text.SQL[token.Start+1:token.End-1], []byte("''"))
}

func wordAt(text *query.Text, i int32) word {
	token := text.Tokens[i]
	w := word{kind: token.Kind}
	if w.kind == query.WordToken || w.kind == query.SymbolToken {
		w.text = strings.ToLower(string(text.SQL[token.Start:token.End]))
	}
	if w.isName() {
		w.name = text.Name(i)
	} else if w.kind == query.VariableToken {
		w.name = string(text.SQL[token.Start:token.End])
	} else if w.kind == query.StringToken {
		w.name, _ = stringAt(text, i)
	}
	return w
}

func stringAt(text *query.Text, i int32) (string, bool) {
	datum, _ := text.Datum(&query.Expr{Kind: query.Literal, Span: query.Span{From: i, To: i + 1}}, nil)
	return string(datum.Data), datum.Kind == value.String
}

// anyColumn stands for every column, among those that a trigger assigns.
const anyColumn = ""

// assigned returns the columns of its row that a trigger's body may assign.
func (ws words) assigned() (columns []string) {
	listing := false // among the targets of INTO or FOR, or the arguments of CALL
	for i, w := range ws {
		switch {
		case w.is("into", "call", "diagnostics", "foreach", "for"):
			listing = true
		case w.is(";", "from", "where", "values", "select", "using", "loop", "do"):
			listing = false
		case w.is("return") && !ws.returnsRow(i+1):
			columns = append(columns, anyColumn)
		case w.isRow() && !ws.at(i-1).is("."):
			parts, end := ws.dotted(i)
			if listing || ws.assigns(i, end) {
				columns = append(columns, append(parts, anyColumn)[1])
			}
		}
	}
	return columns
}

// assigns reports whether the words from start to end are the target of an assignment.
func (ws words) assigns(start, end int) bool {
	next := ws.at(end)
	first := ws.starts(start) || ws.at(start-1).is("set", ",", ":")
	return next.is(":=", ":") || first && (next.is("[") || strings.HasPrefix(next.text, "="))
}

// returnsRow reports whether the expression at word i can only be a trigger's own row, or NULL.
func (ws words) returnsRow(i int) bool {
	for ; !ws.at(i).is(";"); i++ {
		if w := ws[i]; !w.isRow() && !w.is("null", "coalesce", "(", ")", ",") {
			return false
		}
	}
	return true
}
