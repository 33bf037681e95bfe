package rewrite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

var (
	postgres = query.Syntax{}
	mysql    = query.Syntax{MySQL: true, BackslashEscapes: true}
)

// statement is prepared if it has parameters.
func statement(t *testing.T, syntax query.Syntax, sql string, params ...string) *Statement {
	text, err := query.Lex(sql, syntax)
	if err != nil {
		t.Fatal(err)
	}
	s := &Statement{Text: text, Prepared: len(params) > 0}
	for _, p := range params {
		s.Params = append(s.Params, shard.Param{Data: []byte(p)})
	}
	return s
}

func start(s *Statement) *Builder { return new(Builder).Start(s, "`shard`") }

func span(from, to int32) query.Span { return query.Span{From: from, To: to} }

// expect compares a request, but for its spacing. Its parameters follow the SQL, binary ones in hex.
func expect(t *testing.T, b *Builder, want string) {
	t.Helper()
	r := b.Request()
	got := strings.Join(strings.Fields(string(r.SQL)), " ")
	for _, p := range r.Params {
		if p.Binary {
			got += fmt.Sprintf(" | %d:%x", p.Type, p.Data)
		} else {
			got += " | " + string(p.Data)
		}
	}
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWholeKeepsTheClientsText(t *testing.T) {
	const sql = "/* app */ SELECT  $2,\n\t$1 -- why"
	if r := start(statement(t, postgres, sql, "a", "b")).Whole().Request(); string(r.SQL) != sql || len(r.Params) != 2 || !r.Prepared {
		t.Errorf("got %q, %+v", r.SQL, r)
	}
}

func TestTextAfterACopyIsNoComment(t *testing.T) {
	s := statement(t, postgres, "SELECT a -- first\n, b -- last")
	if got := string(start(s).Copy(s.Text.All()).SQL(" LIMIT 1").Request().SQL); got != "SELECT a -- first\n, b LIMIT 1" {
		t.Errorf("got %q", got)
	}
}

func TestEdits(t *testing.T) {
	s := statement(t, postgres, "SELECT f(a), 'f(a)' FROM t")
	s.Replace(span(8, 9), "u")
	s.Replace(span(3, 4), "b")
	s.Replace(span(5, 5), "AS f")
	expect(t, start(s).Whole(), "SELECT f( b ) AS f , 'f(a)' FROM u")
	expect(t, start(s).Copy(span(1, 5)), "f( b ) AS f")
	expect(t, start(s).Copy(span(5, 8)), ", 'f(a)' FROM")
	expect(t, start(s).SQL("x").Between(6, 7).SQL("y").Between(7, 7), "x 'f(a)' y")

	s.Replace(span(1, 5), "1") // in place of the edit inside it, but not of the insertion after it
	s.Replace(span(8, 9), "v")
	expect(t, start(s).Whole(), "SELECT 1 AS f , 'f(a)' FROM v")
	expect(t, start(s).Copy(span(3, 4)), "a")
	if sql, ok := s.Edited(span(1, 5)); !ok || sql != "1" {
		t.Errorf("the call is edited to %q, %v", sql, ok)
	}
	if sql, ok := s.Edited(span(1, 4)); ok {
		t.Errorf("a part of the call is edited to %q", sql)
	}
}

func TestParameters(t *testing.T) {
	s := statement(t, postgres, "SELECT $3, '$1', $1, $3 LIMIT $2", "a", "b", "c")
	b := start(s)
	expect(t, b.Copy(span(0, 8)), "SELECT $1, '$1', $2, $1 | c | a")
	expect(t, b.Start(s, "").Number(-2).Between(8, 10), "$1 LIMIT $2 | 20:fffffffffffffffe | b")

	s = statement(t, mysql, "SELECT ?, '?', ?", "a", "b")
	expect(t, start(s).Between(5, 6).Between(1, 2).Between(5, 6).Number(258), "? ? ? ? | b | a | b | 8:0201000000000000")
	expect(t, start(statement(t, mysql, "SELECT 1")).Number(258), "258")
}

func TestInternalIsPreparedOnlyForParameters(t *testing.T) {
	s := statement(t, postgres, "SELECT $1", "a")
	s.Formats = []int16{1}
	if r := start(s).SQL("SELECT 1").Internal(); r.Prepared || r.Formats != nil {
		t.Errorf("without parameters: %+v", r)
	}
	if r := start(s).Whole().Internal(); !r.Prepared || r.Formats != nil {
		t.Errorf("with a parameter: %+v", r)
	}
	if r := start(s).Whole().Request(); len(r.Formats) != 1 {
		t.Errorf("for the client: %+v", r)
	}
}

func TestDatabaseNames(t *testing.T) {
	s := statement(t, mysql, "SELECT shop, 'shop.t' FROM `shop`.t")
	s.Databases = []int32{5}
	expect(t, start(s).Whole(), "SELECT shop, 'shop.t' FROM `shard`.t")
}

func TestFill(t *testing.T) {
	b := start(statement(t, mysql, "SELECT ? + 1", "a"))
	b.Fill("IF("+value.Hole+" > 0, "+value.Hole+", 0)", func() { b.Copy(span(1, 4)) })
	expect(t, b, "IF((? + 1) > 0, (? + 1), 0) | a | a")
}

func require(s *Statement, keyword int32, label string, partitions ...int64) {
	s.Require(NewPartitionTest(s.Text, keyword, label, &schema.Column{SQL: "part"}), partitions)
}

func TestRequire(t *testing.T) {
	s := statement(t, postgres, "DELETE FROM t WHERE(note = 'WHERE')")
	require(s, 3, `my "t"`, 7)
	require(s, 3, "u", 1, 2)
	require(s, 3, "v", 8)
	expect(t, start(s).Whole(), `DELETE FROM t WHERE "my ""t""".part = 7 AND "u".part IN (1, 2) AND "v".part = 8 AND (note = 'WHERE')`)

	s = statement(t, mysql, "UPDATE t SET a = ? WHERE b = ? OR c", "a", "b")
	require(s, 6, "t", 7)
	require(s, 10, "t", 7)
	expect(t, start(s).Whole(),
		"UPDATE t SET a = ? WHERE `t`.part = ? AND b = ? OR `t`.part = ? AND c | a | 8:0700000000000000 | b | 8:0700000000000000")
	s.Replace(span(11, 12), "d")
	s.DropPartitionTests()
	expect(t, start(s).Whole(), "UPDATE t SET a = ? WHERE b = ? OR d | a | b")
}

func TestBuilderDoesNotAllocate(t *testing.T) {
	s := statement(t, postgres, "SELECT a FROM t WHERE b = $1", "b")
	require(s, 4, "t", 7)
	var b Builder
	if n := testing.AllocsPerRun(10, func() { b.Start(s, "").Whole().Request() }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
