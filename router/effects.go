package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// Effects is what a PostgreSQL statement does to its session, or to other sessions.
type Effects struct {
	// Notifies says that it may send notifications; Relays, that it may do so on any shard.
	Notifies, Relays bool
	// Configures says that its own text changes settings, although it is no SET.
	Configures bool
	// Stays says that it uses the state of its connection to the first shard, besides rows of others.
	Stays bool
	// Excludes says that it takes an advisory lock, which another transaction may have just given up by its commit.
	Excludes bool
}

func (b *builder) findEffects() {
	tree := b.Tree
	if b.mysql || tree.Kind == query.Define && tree.DDL.Action != "TRUNCATE" && !b.Stores || tree.Kind == query.Explain && !tree.Analyze {
		return
	}
	b.Notifies = tree.Verb == "NOTIFY" || tree.Verb == "DO" && b.codeNotifies()
	for _, t := range b.Held {
		if t.Notifies && (b.Writes || tree.Kind == query.Define || tree.Kind == query.Copy && tree.Copy.In) {
			b.Notifies, b.Relays = true, b.Relays || MayRelay(t)
		}
	}
	for _, call := range tree.Calls {
		if f := b.Catalog.Functions[call.Name]; f.Notifies {
			b.Notifies, b.Relays = true, b.Relays || b.home(call) != nil
		}
		b.Configures = b.Configures || b.SetsSetting(call)
		b.Stays = b.Stays || b.Sharded() && b.NeedsFirst(call)
		b.Excludes = b.Excludes || strings.Contains(call.Name, "advisory_xact_lock")
	}
	if tree.Change != nil && len(b.Targets) > 0 && b.Targets[0].Table.Name == "pg_settings" {
		b.Configures = true
	}
	if (b.Configures || b.Sets && tree.Kind == query.Select) && b.readsSettings() {
		b.refuse("Change the setting in a statement of its own.", "a statement cannot change a setting that it may also read on another shard")
	}
}

// MayRelay reports whether a write to a table may run code that notifies on a shard other than the first.
func MayRelay(t *schema.Table) bool { return t.Notifies && t.Placement != nil }

// SetsSetting reports whether a call is a set_config of the client's.
func (p *Plan) SetsSetting(call *query.Expr) bool {
	return call.Name == "set_config" && len(call.Args) == 3 && p.NeedsFirst(call)
}

// readsSettings reports whether a part of the statement that runs beyond the first shard may ask for a setting.
func (b *builder) readsSettings() bool {
	elsewhere := b.Sharded() || b.Target != nil && b.Target.Placement != nil
	return elsewhere && (slices.ContainsFunc(b.Listed, func(t *schema.Table) bool { return t.RowSecurity }) ||
		slices.ContainsFunc(b.Tree.Calls, func(call *query.Expr) bool { return call.Name == "current_setting" }))
}

// codeNotifies reports whether a DO block may notify: by its own words, or through any routine or trigger.
func (b *builder) codeNotifies() bool {
	return strings.Contains(lower(string(b.text.SQL)), "notify") ||
		slices.ContainsFunc(b.Catalog.Routines, func(r schema.Code) bool { return b.Catalog.Functions[lower(r.Name)].Notifies })
}
