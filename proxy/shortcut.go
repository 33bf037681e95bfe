package proxy

import (
	"slices"
	"strconv"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Drivers and pools send the same few statements about their session at each connection, checkout
// or transaction. Those are answered here, without a shard.

// rememberedSettings is those that any user may set, and where a constant always has the same effect.
var rememberedSettings = []string{
	"autocommit", "character_set_client", "character_set_connection", "character_set_results", "collation_connection",
	"foreign_key_checks", "max_execution_time", "max_statement_time", "sql_auto_is_null", "sql_mode", "sql_select_limit",
	"time_zone", "transaction_isolation", "transaction_read_only", "tx_isolation", "tx_read_only", "wait_timeout",

	"application_name", "client_encoding", "client_min_messages", "datestyle", "default_transaction_isolation",
	"default_transaction_read_only", "extra_float_digits", "intervalstyle", "standard_conforming_strings", "statement_timeout", "timezone",
}

// setsConstants reports whether the effect of a SET follows from its text and the settings before it.
func (f *frame) setsConstants() bool {
	text := f.stmt.Text
	for at := range text.All().To {
		if text.Is(at, "(") || text.Is(at, "DEFAULT") || text.Kind(at) == query.VariableToken && !text.Is(at+1, "=") {
			return false
		}
	}
	return f.plan.Tree.Verb == "SET" && text.Params == 0 && len(f.plan.Tree.Settings) > 0 &&
		!slices.ContainsFunc(f.plan.Tree.Settings, func(s query.Setting) bool { return s.Local || !slices.Contains(rememberedSettings, s.Name) })
}

// setOrRecall runs a SET, unless its effect is known. A connection takes the settings
// when it next serves the session.
func (f *frame) setOrRecall(names []string, out shard.Sink) (shard.Result, error) {
	before, c := f.tx.Settings(), f.cache()
	if c == nil || !f.tx.MayAdopt() || !f.setsConstants() {
		return f.set(names, out)
	}
	key := append(strconv.AppendBool([]byte(f.hello.Login.User+"\x00"+before.Key+"\x00"), before.Manual), f.stmt.Text.SQL...)
	if after := c.sets.get(c.scope, key); after.fresh() { // a server's defaults can change
		return shard.Result{Command: "SET"}, f.tx.Adopt(after.answer)
	}
	result, err := f.set(names, out)
	if err == nil && result.Warnings == 0 {
		c.sets.put(c.scope, key, dated[*shard.Settings]{f.tx.Settings(), time.Now()})
	}
	return result, err
}

// resetsNothing reports whether the statement is a RESET ALL of settings that are as at the login.
func (f *frame) resetsNothing(names []string) bool {
	return f.plan.Tree.Verb == "RESET" && slices.Equal(names, []string{"*"}) && f.tx.Keeps(f.initial)
}

// unlocksNothing reports whether the statement is SELECT pg_advisory_unlock_all() in a session that
// has no such lock. One that takes any is pinned.
func (f *frame) unlocksNothing() bool {
	text := f.stmt.Text
	return text.All().To == 4 && text.Is(0, "SELECT") && text.Is(1, "PG_ADVISORY_UNLOCK_ALL") && !f.stmt.Prepared && !f.tx.Pinned() &&
		f.server.dialect.Blocks && f.tx.Joined() < 0
}

// answerVoid gives the one empty value of a function that returns nothing.
func (f *frame) answerVoid(out shard.Sink) (shard.Result, error) {
	p, err := f.prepare(f.stmt.Text.SQL, nil)
	if err == nil {
		err = out.Header(p.Header)
	}
	if codec := f.server.dialect.Codec; err == nil {
		err = out.Row(codec.Join(nil, codec.Columns(p.Header), [][]byte{{}}))
	}
	return shard.Result{Command: "SELECT", Counted: true, Rows: 1}, err
}
