package query_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	postgres = query.Syntax{}
	mariaDB  = query.Syntax{MySQL: true, MariaDB: true, Version: 101119, BackslashEscapes: true}
	syntaxes = map[string]query.Syntax{
		"postgres": postgres, "mariadb": mariaDB, "mysql": {MySQL: true, Version: 80400, BackslashEscapes: true},
	}
	tokenKinds = []string{"", "", "quoted:", "", "param:", "variable:", "integer:", "decimal:", "float:", "string:", "bytes:"}
)

func lex(t *testing.T, sql string, syntax query.Syntax) *query.Text {
	t.Helper()
	text, err := query.Lex(sql, syntax)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return text
}

// TestLexer runs testdata. The command is the server, and the output has a line for each
// statement: its tokens or, with "text", its text.
func TestLexer(t *testing.T) {
	datadriven.RunTest(t, "testdata/lexer", func(t *testing.T, d *datadriven.TestData) string {
		syntax := syntaxes[d.Cmd]
		syntax.ANSIQuotes = d.HasArg("ansi")
		syntax.BackslashEscapes = syntax.BackslashEscapes != d.HasArg("other-escapes")
		var lexer query.Lexer
		var text query.Text
		var lines []string
		input := []byte(d.Input)
		for lexer.Start(input, syntax); ; {
			ok, err := lexer.Next(&text)
			if sqlerr.Is(err, sqlerr.Syntax) {
				lines = append(lines, "error: "+err.Error())
			}
			if !ok {
				break
			}
			lines = append(lines, describe(&text, d.HasArg("text")))
		}
		if string(input) != d.Input {
			t.Error("the lexer changed its input")
		}
		return strings.Join(lines, "\n") + "\n"
	})
}

func describe(text *query.Text, whole bool) string {
	if whole {
		return fmt.Sprintf("%q", text.SQL)
	}
	var parts []string
	for _, token := range text.Tokens {
		part := tokenKinds[token.Kind] + string(text.SQL[token.Start:token.End])
		if token.Kind == query.ParamToken {
			part += fmt.Sprintf("=%d/%d", token.Param, text.Params)
		}
		parts = append(parts, strings.ReplaceAll(part, "\n", "↵"))
	}
	return strings.Join(parts, " · ")
}

func TestShape(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"a = 1 AND b = 'x'", "a=22 /* c */ AND b = $$y$$;", true},
		{"a = 1", "a = 1.0", false},
		{"a = 1", "a = '1'", false},
		{"a = 1", "a = -1", false},
		{"a = $1", "a = $2", false},
		{"a b", "ab", false},
		{"a < = b", "a <= b", false},
		{`"a" "b"`, `"a""b"`, false},
		{"a = NULL", "a = TRUE", false},
	} {
		if bytes.Equal(lex(t, c.a, postgres).Shape, lex(t, c.b, postgres).Shape) != c.equal {
			t.Errorf("%s and %s: want equal = %v", c.a, c.b, c.equal)
		}
	}
}

func TestName(t *testing.T) {
	folding := mariaDB
	folding.FoldTables = true
	for _, c := range []struct {
		syntax    query.Syntax
		sql, want string
	}{
		{postgres, `OrdÉrs`, "ordÉrs"},
		{postgres, `"A""b\"`, `A"b\`},
		{postgres, `U&"d!0061t!+01F600!D83D!DE00!!" UESCAPE '!'`, "dat😀😀!"},
		{postgres, strings.Repeat("É", 40), strings.Repeat("É", 31)},
		{mariaDB, "`A``b\\`", "A`b\\"},
		{mariaDB, `@'a\'b'`, "@a'b"},
		{folding, "`Orders`", "orders"},
	} {
		if got := lex(t, c.sql, c.syntax).Clone().Name(0); got != c.want {
			t.Errorf("%s: got %q, want %q", c.sql, got, c.want)
		}
	}
}

func TestEqual(t *testing.T) {
	for sql, want := range map[string]bool{
		"f(A, 1, 'x') F(a, 01, \"x\")": true,
		"a + 1 a + 2":                  false,
		"(?) (?)":                      false,
		"('x') (_latin1'x')":           false,
		"('x') ('X')":                  false,
	} {
		text := lex(t, sql, mariaDB)
		half := text.All().To / 2
		if text.Equal(query.Span{To: half}, query.Span{From: half, To: 2 * half}) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	sql := []byte("SELECT a /*!50000 , b */ FROM t WHERE c IN (1, -2.5, 'x', 'it''s', NULL); BEGIN")
	for name, syntax := range syntaxes {
		var lexer query.Lexer
		var text query.Text
		var scratch []byte
		n := testing.AllocsPerRun(10, func() {
			lexer.Start(sql, syntax)
			for ok, _ := lexer.Next(&text); ok; ok, _ = lexer.Next(&text) {
				for i := range text.All().To {
					_, scratch = text.Datum(&query.Expr{Kind: query.Literal, Span: query.Span{From: i, To: i + 1}}, scratch[:0])
				}
			}
		})
		if n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkLexer(b *testing.B) {
	sql := []byte("SELECT id, customer_id, total FROM orders WHERE customer_id = 12345 AND status = 'open' LIMIT 10")
	var lexer query.Lexer
	var text query.Text
	for b.Loop() {
		lexer.Start(sql, postgres)
		if _, err := lexer.Next(&text); err != nil {
			b.Fatal(err)
		}
	}
}
