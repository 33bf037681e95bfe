package parse_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
)

var syntaxes = map[string]query.Syntax{
	"postgres": {},
	"mariadb":  {MySQL: true, MariaDB: true, Version: 101119, BackslashEscapes: true},
	"mysql":    {MySQL: true, Version: 80400, BackslashEscapes: true},
}

func lex(t *testing.T, sql string, syntax query.Syntax) *query.Text {
	t.Helper()
	text, err := query.Lex(sql, syntax)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return text
}

// TestCases runs testdata. The command is the server, and each line of the input is a statement.
// With "spans" it shows those too; with "expr" each line is an expression.
func TestCases(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			syntax := syntaxes[d.Cmd]
			syntax.PipesAsConcat, syntax.HighNot = d.HasArg("pipes"), d.HasArg("high-not")
			var out strings.Builder
			lines := statements(d)
			for _, sql := range lines {
				text := lex(t, sql, syntax)
				p, s := printer{text, d.HasArg("spans")}, parse.Parse(text)
				switch {
				case d.HasArg("expr") && s.Kind == query.Select:
					out.WriteString(p.value(reflect.ValueOf(s.Query.Block.Items[0])) + "\n")
				case len(lines) > 1:
					out.WriteString(strings.Join(p.fields(reflect.ValueOf(*s)), " ") + "\n")
				default:
					out.WriteString(p.statement(s))
				}
			}
			return out.String()
		})
	})
}

func statements(d *datadriven.TestData) []string {
	lines := strings.Split(d.Input, "\n")
	for i := range lines {
		if d.HasArg("expr") {
			lines[i] = "SELECT " + lines[i]
		}
	}
	return lines
}

// TestMutations damages the statements of testdata at random. None may panic, a tree must hold all
// the mentions of its statement, and it must follow from the shape alone.
func TestMutations(t *testing.T) {
	const seed = 1
	var corpus [][]string
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			for _, sql := range statements(d) {
				corpus = append(corpus, pieces(lex(t, sql, syntaxes[d.Cmd])))
			}
			return d.Expected
		})
	})
	random := rand.New(rand.NewPCG(seed, 0))
	for range 20_000 {
		sql := mutate(random, corpus)
		for name, syntax := range syntaxes {
			if text, err := query.Lex(sql, syntax); err == nil {
				if problem := check(text); problem != "" {
					t.Fatalf("seed %d, %s: %s\n%s", seed, name, problem, sql)
				}
			}
		}
	}
}

func pieces(text *query.Text) (list []string) {
	for _, token := range text.Tokens {
		list = append(list, string(text.SQL[token.Start:token.End]))
	}
	return list
}

func mutate(random *rand.Rand, corpus [][]string) string {
	words := slices.Clone(corpus[random.IntN(len(corpus))])
	for range random.IntN(3) {
		i, other := random.IntN(len(words)+1), corpus[random.IntN(len(corpus))]
		from := random.IntN(len(other))
		words = slices.Replace(words, i, min(i+random.IntN(3), len(words)), other[from:min(from+random.IntN(4), len(other))]...)
	}
	sql := strings.Join(words, " ")
	const noise = "'\"`\\$@.;/*!-#&eux0\n\x00\xff"
	switch i := random.IntN(len(sql) + 1); random.IntN(6) {
	case 0:
		return sql[:i]
	case 1:
		return sql[:i] + string(noise[random.IntN(len(noise))]) + sql[i:]
	}
	return sql
}

func check(text *query.Text) (problem string) {
	s := parse.Parse(text)
	var twin strings.Builder
	values := map[query.TokenKind]string{query.IntegerToken: "77", query.DecimalToken: "7.5", query.StringToken: "'z'"}
	for i, token := range text.Tokens {
		piece := string(text.SQL[token.Start:token.End])
		text.Name(int32(i))
		text.Datum(&query.Expr{Kind: query.Literal, Span: query.Span{From: int32(i), To: int32(i + 1)}}, nil)
		if value := values[token.Kind]; value != "" && !slices.Contains(s.Pinned, int32(i)) {
			piece = value
		}
		twin.WriteString(piece + " /**/ ")
	}
	if other, err := query.Lex(twin.String(), text.Syntax); err == nil && slices.Equal(other.Shape, text.Shape) {
		if !reflect.DeepEqual(s, parse.Parse(other)) {
			return "another statement of this shape has another tree"
		}
	}
	if s.Kind < query.Select || s.Kind > query.Delete {
		return ""
	}
	return missing(s)
}

// missing names a listed table or call that the tree does not hold, or the other way round.
func missing(s *query.Statement) string {
	held := map[any]bool{}
	reach(reflect.ValueOf([]any{s.Query, s.Insert, s.Change}), held)
	for _, table := range s.Tables {
		if !held[table] && (s.Query == nil || !s.Query.Into.Contains(table.Span)) {
			return "the tree lacks table " + table.Table.Name
		}
	}
	for node := range held {
		if source, ok := node.(*query.Source); ok && source.Kind == query.TableSource && !slices.Contains(s.Tables, source) {
			return "Tables lacks " + source.Table.Name
		}
		if e, ok := node.(*query.Expr); ok && e.Kind == query.Function && !slices.Contains(s.Calls, e) {
			return "Calls lacks " + e.Name
		}
	}
	return ""
}

func reach(v reflect.Value, seen map[any]bool) {
	switch v.Kind() {
	case reflect.Interface:
		reach(v.Elem(), seen)
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Interface()] {
			seen[v.Interface()] = true
			reach(v.Elem(), seen)
		}
	case reflect.Slice:
		for i := range v.Len() {
			reach(v.Index(i), seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			reach(v.Field(i), seen)
		}
	}
}

func TestDeepNestingIsAProblem(t *testing.T) {
	const n = 20_000
	nest := func(open, middle, end string) string {
		return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
	}
	for _, sql := range []string{
		"SELECT " + nest("(", "1", ")"),
		nest("(", "SELECT 1", ")"),
		"SELECT " + nest("NOT ", "a", ""),
		"SELECT " + nest("- ", "a", ""),
		"SELECT " + nest("f(", "a", ")"),
		"SELECT " + nest("", "a", " IS NULL"),
		"SELECT " + nest("", "a", "::int"),
		"SELECT ARRAY" + nest("[", "1", "]"),
		"SELECT 1 GROUP BY " + nest("ROLLUP (", "a", ")"),
		"SELECT * FROM " + nest("(", "t", ")"),
		"SELECT * FROM " + nest("", "t", " CROSS JOIN t"),
		"SELECT * FROM " + nest("t JOIN ", "t", " ON a"),
		nest("", "SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1"),
		nest("WITH a AS (", "SELECT 1", ") SELECT 1"),
		"SELECT " + strings.Repeat("(", 100) + "a" + strings.Repeat(strings.Repeat(" IS NULL", 100)+")", 100),
	} {
		s := parse.Parse(lex(t, sql, query.Syntax{}))
		if s.Kind != query.Other || !strings.Contains(s.Problem, "levels deep") {
			t.Errorf("%.60s: kind %s, problem %q", sql, kindNames[s.Kind], s.Problem)
		}
	}
}

func TestLongChainsStayFlat(t *testing.T) {
	for _, link := range []string{" + 1 - a", " AND a = 1", " OR a = 1 AND b", " UNION ALL SELECT 1", " || 'x'"} {
		s := parse.Parse(lex(t, "SELECT 1"+strings.Repeat(link, 20_000), query.Syntax{}))
		if s.Kind != query.Select {
			t.Errorf("%s: %s", link, s.Problem)
		}
	}
}

func TestBulkInsertAllocatesInBlocks(t *testing.T) {
	const rows = 100_000
	text := lex(t, "INSERT INTO t VALUES (0, '', NULL, 0)"+strings.Repeat(", (1, 'a', NULL, -2.5)", rows-1), query.Syntax{})
	var s *query.Statement
	if n := testing.AllocsPerRun(1, func() { s = parse.Parse(text) }); n > rows/100 {
		t.Errorf("%v allocations", n)
	}
	if len(s.Insert.Rows) != rows {
		t.Errorf("%d rows", len(s.Insert.Rows))
	}
}

func TestConditionsAreFoundInEveryClause(t *testing.T) {
	for _, sql := range []string{
		"SELECT %s FROM t JOIN u ON %s WHERE %s GROUP BY %s HAVING %s ORDER BY %s",
		"WITH c AS (SELECT %s) SELECT 1 FROM (SELECT %s) d UNION SELECT %s",
		"INSERT INTO t VALUES (1, %s) ON DUPLICATE KEY UPDATE a = %s",
		"UPDATE t SET a = 1 + %s WHERE %s ORDER BY %s",
	} {
		found := 0
		parse.Parse(lex(t, strings.ReplaceAll(sql, "%s", "(SELECT 1 FROM v WHERE s = ?)"), syntaxes["mysql"])).WalkConditions(func(e *query.Expr) {
			if e.Kind == query.Equal {
				found++
			}
		})
		if want := strings.Count(sql, "%s"); found != want {
			t.Errorf("%s: found %d conditions, want %d", sql, found, want)
		}
	}
}
