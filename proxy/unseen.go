package proxy

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// This file is about the PostgreSQL settings that a shard's connection would not show as they are.

// noteComputedNames remembers that the statement's code may set a custom setting whose name it
// computes. PostgreSQL does not list those, so they are known only once something asks for them.
func (f *frame) noteComputedNames() {
	if f.state.asked != nil || len(f.namesInCode(computedSetting)) > 0 {
		f.state.asked = map[string]bool{}
	}
}

// fetchUnseen makes such settings follow the client, if the statement may read them on another shard.
func (f *frame) fetchUnseen() error {
	p := f.plan
	if f.state.asked == nil || len(p.Listed) == 0 && !p.CallsRoutine() {
		return nil
	}
	reads := slices.ContainsFunc(p.Held, func(t *schema.Table) bool { return len(t.Code) > 0 })
	var names []string
	for _, call := range p.Tree.Calls {
		if reads = reads || p.Catalog.HasRoutine(call.Name); !readsSetting(call) {
			continue
		}
		name, known := f.text(call.Args[0])
		if !known {
			return sqlerr.Refuse("Give it the name as a constant or a parameter.",
				"current_setting cannot compute a name across shards, once stored code has computed one for set_config")
		}
		names = append(names, strings.ToLower(name))
	}
	if reads {
		names = append(names, f.settingsInCode()...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return f.state.asked[name] || !strings.Contains(name, ".") })
	if len(names) == 0 {
		return nil
	}
	if err := f.readBack(names); err != nil {
		return err
	}
	if f.tx.Status() == shard.Idle && len(f.state.asked) < maxAsked { // a rollback would undo the fetching
		for _, name := range names {
			f.state.asked[name] = true
		}
	}
	return nil
}

// maxAsked bounds the names that a session remembers, since a statement's constants are among them.
const maxAsked = 1000

func readsSetting(call *query.Expr) bool { return call.Name == "current_setting" && len(call.Args) > 0 }

// supplyIdleLimit writes into the statement the session's limit on a pause in a transaction, which
// the branches have lifted.
func (f *frame) supplyIdleLimit() {
	limit, text := f.tx.Settings().IdleInTransaction, f.stmt.Text
	if limit == 0 || !f.server.dialect.Blocks {
		return
	}
	shown := "'" + showDuration(limit) + "'::pg_catalog.text"
	if f.plan.Tree.Kind == query.Show && strings.EqualFold(text.Name(1), shard.IdleSetting) {
		f.stmt.Replace(text.All(), "SELECT "+shown+" AS "+shard.IdleSetting)
	}
	for _, call := range f.plan.Tree.Calls {
		if !readsSetting(call) {
			continue
		}
		if name, _ := f.text(call.Args[0]); strings.EqualFold(name, shard.IdleSetting) { // the subquery keeps the column's name and the parameters
			first := query.At(call.Span.From)
			f.stmt.Replace(first, "(SELECT "+shown+" AS current_setting WHERE "+string(text.Bytes(first)))
			f.stmt.Replace(query.At(call.Span.To-1), ") IS NOT NULL)")
		}
	}
}

// showDuration spells a setting as PostgreSQL does, in the largest unit that divides it.
func showDuration(d time.Duration) string {
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond}
	at := slices.IndexFunc(units, func(unit time.Duration) bool { return d%unit == 0 })
	return strconv.FormatInt(int64(d/units[at]), 10) + []string{"d", "h", "min", "s", "ms"}[at]
}
