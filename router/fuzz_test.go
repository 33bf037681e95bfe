package router_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	mysqlkeys "github.com/shardway/shardway/internal/mysql/keys"
	mysqlwire "github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/parse"
	postgreskeys "github.com/shardway/shardway/internal/postgres/keys"
	postgreswire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb/fuzzing"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// route takes a statement from its tokens to the text that a shard would get, unless it is refused.
func route(t testing.TB, catalog *schema.Catalog, text *query.Text) []byte {
	ctx := router.Context{Catalog: catalog, Database: "shop"}
	if !text.Syntax.MySQL {
		ctx.SearchPath = []string{"public"}
	}
	p := router.Build(ctx, text, parse.Parse(text))
	if kind := p.Tree.Kind; p.Refusal != nil || p.Trespass != nil || kind != query.Select && kind != query.Update && kind != query.Delete {
		return nil
	}
	var b router.Binder
	b.Codec, b.Keys, b.Oracle, b.Mode = postgreswire.Codec{}, postgreskeys.Keys{}, new(oracle), value.Mode{UTF8: true, Plain: true}
	if text.Syntax.MySQL {
		b.Codec, b.Keys = mysqlwire.Codec{}, mysqlkeys.Keys{}
	}
	b.Stmt = &rewrite.Statement{Text: text, Prepared: text.Params > 0, Params: make([]shard.Param, text.Params), Databases: p.Databases}
	r, err := b.Bind(p)
	if err != nil {
		return nil
	}
	for _, at := range r.Shards {
		if at < 0 || at >= len(catalog.Shards) {
			t.Fatalf("%q goes to shard %d", text.SQL, at)
		}
	}
	b.AddPartitions()
	return new(rewrite.Builder).Start(b.Stmt, "own").Whole().Request().SQL
}

// FuzzStatement takes any text through the lexers, the parser and the router. What a shard would get
// must be one statement.
func FuzzStatement(f *testing.F) {
	var samples []string
	for _, pattern := range []string{"testdata/*", "../internal/parse/testdata/*", "../internal/acceptance/testdata/*/own_state.sql"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			samples = append(samples, regexp.MustCompile(`(?m)^[A-Z]{2,} .*`).FindAllString(string(data), -1)...)
		}
	}
	fuzzing.Add(f, samples, 5000)
	catalogs := map[query.Syntax]*schema.Catalog{}
	for _, syntax := range []query.Syntax{postgres, mariaDB, {MySQL: true, Version: 80400, ANSIQuotes: true, PipesAsConcat: true}} {
		catalogs[syntax] = testCatalog(f, syntax)
	}
	f.Fuzz(func(t *testing.T, sql []byte) {
		for syntax, catalog := range catalogs {
			var lexer query.Lexer
			var text query.Text
			lexer.Start(sql, syntax)
			for more, _ := lexer.Next(&text); more; more, _ = lexer.Next(&text) {
				if sent := route(t, catalog, &text); sent != nil {
					again, err := query.Lex(string(sent), syntax)
					if err != nil || bytes.Equal(sent, text.SQL) && !bytes.Equal(again.Shape, text.Shape) {
						t.Fatalf("%q became %q: %v", text.SQL, sent, err)
					}
				}
			}
		}
	})
}

// longStatements has a piece between « and » that is repeated, with # for its number.
var longStatements = []string{
	"SELECT 1 FROM customer WHERE id IN (0«, #»)",
	"SELECT 1 FROM account WHERE (id, balance) IN ((0, 0)«, (#, 1)»)",
	"SELECT 1 FROM stock WHERE depot IN (0«, #») AND sku IN (0«, #»)",
	"SELECT 1 FROM stock WHERE depot = 0« OR depot = # AND sku = 1»",
	"SELECT 1 FROM customer WHERE id = 1« AND name <> 'x#'»",
	"SELECT 1 FROM customer WHERE id = 1« AND id IN (SELECT customer_id FROM orders WHERE total = #)»",
	"SELECT 1 FROM customer WHERE id = 1« OR EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = customer.id)»",
	"SELECT id«, name AS c#» FROM customer",
	"SELECT id«, name AS c#» FROM customer WHERE id IN (SELECT id«+ c#» FROM orders)",
	"SELECT id«, count(*)» FROM customer GROUP BY id«, name»",
	"SELECT id«, now(), random(), f#(id)» FROM customer ORDER BY id«, name»",
	"SELECT id«, sum(id) OVER (PARTITION BY id)» FROM customer",
	"SELECT id«, (SELECT max(total) FROM orders)» FROM customer",
	"SELECT id«, shop.customer.name» FROM shop.customer",
	"SELECT id«, nextval('s'), last_insert_id()» FROM customer",
	"SELECT CASE id« WHEN # THEN 1» END FROM customer",
	"SELECT 1« + 1» FROM customer",
	"SELECT 1 FROM customer c«, customer c#»",
	"SELECT 1 FROM customer c«, orders o#» WHERE c.id = 1« AND o#.customer_id = c.id»",
	"SELECT 1 FROM customer c« JOIN orders o# ON o#.customer_id = c.id»",
	"SELECT 1 FROM stock«, stock s#» WHERE sku = 1« AND n = 1»",
	"SELECT 1 FROM t«, t#»",
	"SELECT id FROM customer« UNION ALL SELECT id FROM customer WHERE id = #»",
	"SELECT 0« UNION ALL SELECT #»",
	"WITH c AS (SELECT 1)«, c# AS (SELECT id FROM customer)» SELECT * FROM c",
	"WITH c AS (SELECT id FROM customer) SELECT 1 FROM c«, c x#»",
	"SELECT * FROM (SELECT id«, name AS c#» FROM customer) d WHERE id = 1« AND c# = 'x'»",
	"SELECT «(»1«)» FROM customer",
	"SELECT «NOT »1 FROM customer",
	"SELECT «/* »1« */», 'a'«\n'a'», «+-»1",
	"INSERT INTO orders VALUES (0, 0, 0, '')«, (#, #, 1, now())»",
	"INSERT INTO orders (id«, c#») VALUES (0«, #»)",
	"INSERT INTO orders VALUES (0, 0, 0, '')«, (#, (SELECT id FROM customer WHERE id = #), 1, '')»",
	"UPDATE customer SET name = ''«, c# = #» WHERE id = 1",
	"UPDATE shelf SET n = 0 WHERE id IN (0«, #»)",
	"CREATE TABLE t (a int«, c# int REFERENCES customer (id)»)",
	"ALTER TABLE customer ADD a int«, ADD c# int»",
	"CREATE PROCEDURE p() BEGIN« UPDATE t SET t.a = #;» END",
	"DROP TABLE t«, t#»",
	"DO $$ BEGIN« PERFORM f(#);» END $$",
	"SET @a = 0«, @a# = #»",
	"LOCK TABLES t READ«, t# READ»",
	"EXPLAIN «(»",
	"FROBNICATE a«, b.c#»",
}

func lengthen(pattern string, n int) string {
	return regexp.MustCompile(`(?s)«.*?»`).ReplaceAllStringFunc(pattern, func(piece string) string {
		var all strings.Builder
		for i := range n {
			all.WriteString(strings.ReplaceAll(strings.Trim(piece, "«»"), "#", fmt.Sprint(i)))
		}
		return all.String()
	})
}

func TestMemoryGrowsWithTheStatement(t *testing.T) {
	for _, syntax := range []query.Syntax{postgres, mariaDB} {
		catalog := testCatalog(t, syntax)
		allocated := func(sql string) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if text, err := query.Lex(sql, syntax); err == nil {
				route(t, catalog, text)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		for _, pattern := range longStatements {
			if short, long := allocated(lengthen(pattern, 70)), allocated(lengthen(pattern, 350)); long > 16*short {
				t.Errorf("five times the length takes %d times the memory: %s", long/short, pattern)
			}
		}
	}
}

// BenchmarkLongStatements shows whether time grows faster than the statement.
func BenchmarkLongStatements(b *testing.B) {
	catalog := testCatalog(b, mariaDB)
	for _, pattern := range longStatements {
		for _, n := range []int{90, 900, 9000} {
			text, err := query.Lex(lengthen(pattern, n), mariaDB)
			if err != nil {
				b.Fatal(err)
			}
			b.Run(fmt.Sprintf("%.50s/%d", pattern, n), func(b *testing.B) {
				for b.Loop() {
					route(b, catalog, text)
				}
			})
		}
	}
}
