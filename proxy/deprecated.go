package proxy

import (
	"math"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// MySQL warns of deprecated syntax in each request that has it, which may be any number for one
// statement, and shardway's own too. The client gets those of its own text instead, once.

// deprecations is the warnings of that kind that the running statement's requests have raised.
type deprecations struct {
	active   bool
	withheld int
}

func isDeprecation(warning shard.Record) bool {
	const replaced, withoutReplacement = 1287, 1681
	return warning.Int(1) == replaced || warning.Int(1) == withoutReplacement
}

func (d *deprecations) start(kind query.Kind) {
	*d = deprecations{active: kind == query.Select || kind == query.Insert || kind == query.Update || kind == query.Delete}
}

// withhold returns the other warnings.
func (d *deprecations) withhold(warnings []shard.Record) []shard.Record {
	if !d.active {
		return warnings
	}
	others := slices.DeleteFunc(slices.Clone(warnings), isDeprecation)
	d.withheld += len(warnings) - len(others)
	return others
}

// isReplacedCall reports whether a call is a deprecated one that no shard may get to see.
func isReplacedCall(call *query.Expr) bool { return call.Name == "values" || call.Name == "found_rows" }

// restateDeprecations ends a statement's warnings. A prepared one had its own when it was prepared.
func (f *frame) restateDeprecations(result *shard.Result) {
	d, syntax := f.state.deprecations, f.stmt.Text.Syntax
	f.state.deprecations.active = false
	if !d.active || d.withheld == 0 && (!syntax.MySQL || syntax.MariaDB || !slices.ContainsFunc(f.plan.Tree.Calls, isReplacedCall)) {
		return
	}
	var own []shard.Record
	if !f.stmt.Prepared {
		own = f.ownDeprecations()
	}
	// The result counts only some of those that were withheld, and raised only the first of the others.
	others := max(int(result.Warnings)-d.withheld, min(int(result.Warnings), len(f.state.raised)))
	f.state.raised, result.Warnings = slices.Concat(own, f.state.raised), uint16(min(others+len(own), math.MaxUint16))
}

// ownDeprecations has a shard prepare the client's text, once for each plan. The statement has
// succeeded, so a failure only costs it these warnings.
func (f *frame) ownDeprecations() (own []shard.Record) {
	if known := f.plan.deprecated.Load(); known != nil {
		return *known
	}
	at, original := f.AnyShard(), rewrite.Statement{Text: f.stmt.Text, Databases: f.stmt.Databases}
	sql := new(rewrite.Builder).Start(&original, f.server.writes.Databases[at]).Whole().Request().SQL
	_ = f.tx.With(at, txn.Read, func(c shard.Conn) error {
		if _, err := c.Describe(sql, nil); err != nil && !shard.IsServerError(err) {
			return err
		}
		own = slices.DeleteFunc(f.server.dialect.Lanes.Warned(c), func(r shard.Record) bool { return !isDeprecation(r) })
		f.plan.deprecated.Store(&own)
		return nil
	})
	return own
}
