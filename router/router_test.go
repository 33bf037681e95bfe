package router_test

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	mysqlkeys "github.com/shardway/shardway/internal/mysql/keys"
	mysqlwire "github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/parse"
	postgreskeys "github.com/shardway/shardway/internal/postgres/keys"
	postgreswire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

var (
	postgres = query.Syntax{}
	mariaDB  = query.Syntax{MySQL: true, MariaDB: true, Version: 101119, BackslashEscapes: true}
)

// oracle has a directory in which each row lies one partition after its key's home. It counts the
// requests that a shard would get, and can evaluate nothing.
type oracle struct{ lookups, comparisons int }

func (o *oracle) Compare(questions []router.Question) error {
	o.comparisons++
	for i := range questions {
		if questions[i].Verdict == value.Ask {
			questions[i].Verdict = value.Many
		}
	}
	return nil
}

func (o *oracle) Lookup(dst []partition.ID, l schema.Locator, keys []value.Key) ([]partition.ID, error) {
	o.lookups++
	all := l.Table.Placement.Range
	for _, key := range keys {
		dst = append(dst, all.Turn(int64(int(all.Home(key))-all.Start+1)))
	}
	return dst, nil
}

func (*oracle) Elements(dst []value.Datum, array value.Datum) ([]value.Datum, bool) {
	for element := range bytes.SplitSeq(bytes.Trim(array.Data, "{}"), []byte(",")) {
		dst = append(dst, value.Datum{Kind: value.String, Data: element})
	}
	return dst, len(array.Data) > 0
}

// execution is one planned statement, ready to be bound.
type execution struct {
	plan   *router.Plan
	binder router.Binder
	oracle oracle
}

func plan(t testing.TB, syntax query.Syntax, sql string, args []string) *execution {
	text, err := query.Lex(sql, syntax)
	if err != nil {
		t.Fatal(err)
	}
	e := &execution{}
	ctx := router.Context{Catalog: testCatalog(t, syntax), Database: "shop", SearchPath: []string{"public"}}
	b, paramType := &e.binder, uint32(0)
	b.Codec, b.Keys, b.Oracle, b.Mode = postgreswire.Codec{}, postgreskeys.Keys{}, &e.oracle, value.Mode{UTF8: true, Plain: true}
	if syntax.MySQL {
		const varString = 253
		b.Codec, b.Keys, ctx.SearchPath, paramType = mysqlwire.Codec{}, mysqlkeys.Keys{}, nil, varString
	}
	e.plan = router.Build(ctx, text, parse.Parse(text))
	b.Stmt = &rewrite.Statement{Text: text, Prepared: len(args) > 0, Databases: e.plan.Databases}
	for _, arg := range args {
		p := shard.Param{Type: paramType}
		if arg != "NULL" {
			p.Data = []byte(strings.ReplaceAll(arg, ";", ","))
		}
		b.Stmt.Params = append(b.Stmt.Params, p)
	}
	return e
}

func (e *execution) bind(t testing.TB) *router.Route {
	route, err := e.binder.Bind(e.plan)
	if err != nil {
		t.Fatal(err)
	}
	return route
}

// TestRoutes runs the cases in testdata. "route" takes mysql and args=(...), in which ";" stands for
// a comma; "plan" prints what is known before the constants are. After a change that is meant, run
// "go test ./router -rewrite" and read the difference.
func TestRoutes(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		if strings.HasSuffix(path, ".yaml") {
			return
		}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			syntax := postgres
			if d.HasArg("mysql") {
				syntax = mariaDB
			}
			args, _ := d.Arg("args")
			switch e := plan(t, syntax, d.Input, args.Vals); {
			case cmp.Or(e.plan.Trespass, e.plan.Refusal) != nil:
				refusal := sqlerr.From(cmp.Or(e.plan.Trespass, e.plan.Refusal))
				return fmt.Sprintf("refused: %s\nhint: %s", refusal.Message, refusal.Hint)
			case d.Cmd == "plan":
				return describePlan(e.plan)
			default:
				return e.describe(e.bind(t))
			}
		})
	})
}

func (e *execution) describe(route *router.Route) string {
	names := func(shards []int) (text string) {
		for _, at := range shards {
			text += " " + e.plan.Catalog.Shards[at]
		}
		return text
	}
	reach := [...]string{router.Anywhere: "any shard", router.Single: "shard:", router.Union: "shards:", router.Apart: "apart:"}[route.Reach]
	out := fmt.Sprintf("%s%s (%s)\n", reach, names(route.Shards), e.binder.Reason())
	if e.oracle.lookups > 0 {
		out += fmt.Sprintln("lookups:", e.oracle.lookups)
	}
	if e.oracle.comparisons > 0 {
		out += fmt.Sprintln("asks a shard:", e.oracle.comparisons)
	}
	if route.Reach == router.Apart {
		for _, mention := range e.plan.Tree.Tables {
			if t := e.plan.Tables[mention]; t != nil && t.Sharded() {
				out += fmt.Sprintf("  %s:%s\n", mention.Label(), names(e.binder.Shards(mention)))
			}
		}
		return out
	}
	e.binder.AddPartitions()
	if stmt := e.binder.Stmt; len(stmt.Edits)+len(stmt.Databases) > 0 {
		sql := new(rewrite.Builder).Start(stmt, "`shard`").Whole().Request().SQL
		out += "sql: " + strings.Join(strings.Fields(string(sql)), " ")
	}
	return out
}

func describePlan(p *router.Plan) string {
	var facts []string
	for _, fact := range []struct {
		name  string
		holds bool
	}{
		{"short", p.Short}, {"writes", p.Writes}, {"locks", p.Locks}, {"rekeys", p.Rekeys},
		{"first", p.First}, {"pins", p.Pins}, {"stateful", len(p.Stateful) > 0},
	} {
		if fact.holds {
			facts = append(facts, fact.name)
		}
	}
	return fmt.Sprint(facts)
}

func TestBindDoesNotAllocate(t *testing.T) {
	for _, sql := range []string{"SELECT * FROM shelf WHERE id = 7", "UPDATE orders SET total = 1 WHERE customer_id IN (1, 2) AND id = 3"} {
		for _, syntax := range []query.Syntax{postgres, mariaDB} {
			e := plan(t, syntax, sql, nil)
			n := testing.AllocsPerRun(10, func() {
				e.binder.Stmt.Edits = e.binder.Stmt.Edits[:0]
				e.bind(t)
				e.binder.AddPartitions()
			})
			if n > 0 {
				t.Errorf("%s: %v allocations", sql, n)
			}
		}
	}
}

// TestLongConditions would not end in time if planning were quadratic.
func TestLongConditions(t *testing.T) {
	const n = 20000
	for _, c := range []struct {
		sql     string
		lookups int
	}{
		{"SELECT 1 FROM account WHERE id = 1" + strings.Repeat(" OR id = 13", n), 1},
		{"SELECT 1 FROM customer WHERE id = 1" + strings.Repeat(" AND name = 'x' AND (id = 1 OR id = 2)", n), 0},
		{"SELECT 1 FROM customer a, customer b WHERE a.id = 1 AND b.id = 1" + strings.Repeat(" AND a.name = b.email", n), 0},
		{"SELECT 1 FROM stock WHERE sku = 1 AND depot IN (1" + strings.Repeat(", 1", n) + ")", 0},
	} {
		e := plan(t, postgres, c.sql, nil)
		if route := e.bind(t); route.Reach != router.Single || e.oracle.lookups != c.lookups || e.plan.Refusal != nil {
			t.Errorf("%.70s: %+v after %d lookups; %v", c.sql, route, e.oracle.lookups, e.plan.Refusal)
		}
	}
}
