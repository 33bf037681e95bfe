package proxy

import (
	"slices"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// underSettings runs MariaDB's SET STATEMENT ... FOR.
func (f *frame) underSettings(more bool, out endpoint.Output) (result shard.Result, err error) {
	text := f.stmt.Text
	word := int32(2)
	for depth := 0; word < text.All().To && (depth > 0 || !text.Is(word, "FOR")); word++ {
		if text.Is(word, "(") {
			depth++
		} else if text.Is(word, ")") {
			depth--
		}
	}
	if word+1 >= text.All().To {
		return result, sqlerr.New(sqlerr.Syntax, "SET STATEMENT needs FOR and a statement")
	}
	own := func() *rewrite.Builder { return new(rewrite.Builder).Start(&f.stmt, f.writes.Database) }
	set, err := f.nest(own().SQL("SET ").Between(2, word).Request())
	defer set.free()
	if err != nil {
		return result, err
	}
	if slices.ContainsFunc(set.plan.Tree.Settings, func(s query.Setting) bool { return s.Name == "autocommit" || s.Name[0] == '@' }) {
		return result, sqlerr.New(sqlerr.Condition{Number: 1971, State: "42000"}, "this variable cannot be set in SET STATEMENT")
	}
	request := own().Between(word+1, text.All().To).Request()
	err = f.tx.Under(func() error {
		if _, err := set.run(nil); err != nil {
			return err
		}
		inner, err := query.Lex(string(request.SQL), text.Syntax)
		if err != nil {
			return err
		}
		f.start(inner, request)
		p := f.Session.plan(inner)
		if p.Sets || p.Tree.Kind == query.Set || p.Tree.Verb == "SET" || p.Tree.Verb == "EXECUTE" || len(p.Assigns()) > 0 {
			return sqlerr.Refuse("Use a plain SET before the statement.", "SET STATEMENT cannot be given a statement that may set variables itself")
		}
		result, err = f.serveInTime(p, more, out)
		return err
	})
	return result, err
}

// uncached runs a write whose rows a query finds. Unlike a write, MariaDB's query keeps the results of
// subqueries, and gives a row that of an earlier one whose strings are equal only by their collation.
func (f *frame) uncached(write func() (shard.Result, error)) (result shard.Result, err error) {
	if !f.plan.Uncached {
		return write()
	}
	err = f.tx.Under(func() error {
		if _, err = f.Run(shard.Text("SET optimizer_switch = 'subquery_cache=off'"), nil); err == nil {
			result, err = write()
		}
		return err
	})
	return result, err
}
