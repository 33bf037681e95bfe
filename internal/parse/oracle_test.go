package parse_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/testdb"
)

// operators is what expressions are made of. In a suffix, _ stands for an operand.
type operators struct{ prefixes, suffixes []string }

var (
	sharedSuffixes = ` AND _, OR _, = _, <> _, < _, IS NULL, IS NOT NULL, IS TRUE, IS NOT FALSE, IN (_), NOT IN (_),
		BETWEEN _ AND _, NOT BETWEEN _ AND _, LIKE _, NOT LIKE _, + _, - _, * _, ^ _, || _, = ANY (SELECT _), <> ALL (SELECT _)`
	postgresOperators = operators{
		[]string{"NOT ", "- ", "~ "},
		strings.Split(sharedSuffixes+`, IS DISTINCT FROM _, IS NOT DISTINCT FROM _, ISNULL, = ANY (ARRAY[_]),
			OPERATOR(pg_catalog.=) _, ::bool`, ","),
	}
	mysqlOperators = operators{
		[]string{"NOT ", "- ", "! ", "BINARY "},
		strings.Split(sharedSuffixes+`, XOR _, && _, <=> _, | _, & _, << _, DIV _, REGEXP _, SOUNDS LIKE _`, ","),
	}
)

func (o operators) expr(random *rand.Rand) string {
	operand := func() (text string) {
		for random.IntN(6) == 0 {
			text += o.prefixes[random.IntN(len(o.prefixes))]
		}
		return text + string(rune('a'+random.IntN(3)))
	}
	text := operand()
	for range 2 + random.IntN(2) {
		for i, part := range strings.Split(o.suffixes[random.IntN(len(o.suffixes))], "_ ") {
			if i > 0 {
				text += operand() + " "
			}
			text += part
		}
		for _, hole := range []string{" _", "(_", "[_"} {
			text = strings.Replace(text, hole, hole[:1]+operand(), 1)
		}
	}
	return text
}

// bracket writes e with brackets around each of its nodes.
func bracket(text *query.Text, e *query.Expr) string {
	words := pieces(text)
	e.Walk(func(x *query.Expr) bool {
		if x.Kind != query.Subquery {
			words[x.Span.From] = "(" + words[x.Span.From]
			words[x.Span.To-1] += ")"
		}
		return true
	})
	return strings.Join(words[e.Span.From:e.Span.To], " ")
}

func run(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// comparePrecedence checks that bracketing an expression as its tree says changes no result. The
// query has a %s for the expression.
func comparePrecedence(t *testing.T, db *sql.DB, syntax query.Syntax, o operators, format string) {
	t.Helper()
	const seed, tries = 1, 1500
	random, valid := rand.New(rand.NewPCG(seed, 0)), 0
	for range tries {
		written := o.expr(random)
		var want, got string
		if db.QueryRowContext(t.Context(), fmt.Sprintf(format, written)).Scan(&want) != nil {
			continue
		}
		valid++
		text := lex(t, "SELECT "+written, syntax)
		s := parse.Parse(text)
		if s.Kind != query.Select {
			t.Errorf("seed %d: %s: %s", seed, written, s.Problem)
			continue
		}
		bracketed := bracket(text, s.Query.Block.Items[0].Expr)
		if err := db.QueryRowContext(t.Context(), fmt.Sprintf(format, bracketed)).Scan(&got); err != nil || got != want {
			t.Errorf("seed %d: %s\nis not %s (%v)", seed, written, bracketed, err)
		}
	}
	if valid < tries/3 {
		t.Errorf("the server took only %d of %d expressions", valid, tries)
	}
}

func TestPostgresPrecedence(t *testing.T) {
	db := testdb.Create(t, "postgres", 0).Open(t)
	// With every operator defined on booleans, any grouping has the right types.
	run(t, db, `CREATE TABLE v AS WITH x (x) AS (VALUES (true), (false), (NULL))
			SELECT a, b, c FROM x a (a), x b (b), x c (c)`,
		`CREATE FUNCTION nand(bool, bool) RETURNS bool RETURN NOT ($1 AND coalesce($2, true))`,
		`CREATE FUNCTION flip(bool) RETURNS bool RETURN $1 IS NOT TRUE`,
		`CREATE OPERATOR - (RIGHTARG = bool, FUNCTION = flip)`, `CREATE OPERATOR ~ (RIGHTARG = bool, FUNCTION = flip)`)
	for _, op := range []string{"+", "-", "*", "^", "||", "~~", "!~~"} {
		run(t, db, "CREATE OPERATOR "+op+" (LEFTARG = bool, RIGHTARG = bool, FUNCTION = nand)")
	}
	comparePrecedence(t, db, query.Syntax{}, postgresOperators, "SELECT array_agg(%s ORDER BY a, b, c)::text FROM v")
}

func TestMySQLPrecedence(t *testing.T) {
	db := testdb.Create(t, "mysql", 0).Open(t)
	db.SetMaxOpenConns(1)
	run(t, db, `CREATE TABLE v AS WITH x (x) AS (SELECT 0 UNION SELECT 1 UNION SELECT 2 UNION SELECT NULL)
		SELECT a.x a, b.x b, c.x c FROM x a, x b, x c`)
	for _, mode := range []string{"", "PIPES_AS_CONCAT,HIGH_NOT_PRECEDENCE"} {
		run(t, db, "SET sql_mode = '"+mode+"'")
		syntax := syntaxes["mariadb"]
		if testdb.Version(t, "mysql").MySQL {
			syntax = syntaxes["mysql"]
		}
		syntax.PipesAsConcat, syntax.HighNot = mode != "", mode != ""
		comparePrecedence(t, db, syntax, mysqlOperators, "SELECT GROUP_CONCAT(IFNULL(%s, 'N') ORDER BY a, b, c) FROM v")
	}
}
