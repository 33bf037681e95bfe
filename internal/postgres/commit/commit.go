// Package commit is how PostgreSQL takes part in a transaction over several shards: PREPARE
// TRANSACTION, the gate, the verdicts and the lock waits. It implements txn.Dialect.
//
// What it sends on a client's connection names everything with its schema, since the client sets
// the search path.
package commit

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Dialect implements txn.Dialect.
type Dialect struct{}

// Traits implements txn.Dialect.
func (Dialect) Traits() txn.Traits {
	return txn.Traits{Isolation: query.ReadCommitted, Blocks: true, PromptHeader: true, Keeper: keeper{}}
}

func column(c shard.Conn, sql string) ([]string, error) { return txn.Strings(c, wire.Codec{}, sql) }

// Check implements txn.Dialect.
func (Dialect) Check(c shard.Conn) error {
	limit, err := column(c, "SHOW max_prepared_transactions")
	if err == nil && slices.Contains(limit, "0") {
		return errors.New("max_prepared_transactions is 0, so the server cannot take part in a commit on several shards; " +
			"set it to at least max_connections and restart the server")
	}
	return err
}

// Risks implements txn.Dialect. synchronous_commit is none: PREPARE ignores it, and Decide sets it.
func (Dialect) Risks(c shard.Conn) ([]string, error) {
	return column(c, "SELECT name || ' is off; set it to on' FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'")
}

// Install implements txn.Dialect. Writers lock the gate, which has no rows, and count themselves in
// passages, which no rollback undoes.
func (Dialect) Install(c shard.Conn) (err error) {
	for range 3 {
		var missing []string
		if missing, err = column(c, "SELECT 1 WHERE to_regprocedure('shardway.open_next()') IS NULL"); err != nil || len(missing) == 0 {
			return err
		}
		err = shard.Exec(c, append([]string{
			"CREATE SCHEMA IF NOT EXISTS shardway",
			"CREATE TABLE IF NOT EXISTS shardway.gate ()",
			"CREATE SEQUENCE IF NOT EXISTS shardway.passages",
			`CREATE TABLE IF NOT EXISTS shardway.verdict (id text COLLATE "C" PRIMARY KEY)`,
			"CREATE TABLE IF NOT EXISTS shardway.waiting (proxy text PRIMARY KEY, notice text NOT NULL, posted timestamptz NOT NULL)",
			"GRANT USAGE ON SCHEMA shardway TO PUBLIC",
			"GRANT INSERT ON shardway.gate, shardway.verdict TO PUBLIC",
			"GRANT USAGE ON SEQUENCE shardway.passages TO PUBLIC",
		}, keeperFunctions...)...)
		if !shard.IsServerError(err) { // else another proxy may have been quicker
			return err
		}
	}
	return err
}

// Begin implements txn.Dialect.
func (Dialect) Begin(s *txn.Script, b *txn.Branch) {
	var level, mode, deferrable string
	if b.Isolation != "" {
		level = " ISOLATION LEVEL "
	}
	if b.ReadOnly {
		mode = " READ ONLY"
	} else if b.ReadWrite {
		mode = " READ WRITE"
	}
	if b.Deferrable {
		deferrable = " DEFERRABLE"
	}
	s.Add("BEGIN", level, string(b.Isolation), mode, deferrable)
	if b.Snapshot {
		s.Add("SELECT 1")
	}
}

// Commit implements txn.Dialect.
func (Dialect) Commit(s *txn.Script, _ *txn.Branch) { s.Add("COMMIT") }

// Rollback implements txn.Dialect.
func (Dialect) Rollback(s *txn.Script, _ *txn.Branch) { s.Add("ROLLBACK") }

// Validate implements txn.Dialect. Without it PREPARE could wait for a row while it holds the gate.
func (Dialect) Validate(s *txn.Script) { s.Add("SET CONSTRAINTS ALL IMMEDIATE") }

// Decide implements txn.Dialect.
func (Dialect) Decide(s *txn.Script, b *txn.Branch) {
	s.Prepared("INSERT INTO shardway.verdict SELECT $1::pg_catalog.text FROM pg_catalog.pg_advisory_xact_lock("+markClass+", $2::pg_catalog.int4), "+
		"pg_catalog.set_config('synchronous_commit', pg_catalog.replace(pg_catalog.current_setting('synchronous_commit'), 'off', 'on'), true)",
		b.Verdict, markOf(b.Verdict))
}

// markClass and markOf are the keys of the advisory lock by which a decider's connection is found.
const markClass = "1937208932"

func markOf(id string) string { return strconv.FormatUint(xxhash.Sum64String(id)>>33, 10) }

// Hold implements txn.Dialect.
func (Dialect) Hold(s *txn.Script, _ *txn.Branch) {
	s.Add("LOCK shardway.gate IN ROW EXCLUSIVE MODE")
	s.Prepared("SELECT pg_catalog.nextval('shardway.passages')")
}

// Prepare implements txn.Dialect.
func (Dialect) Prepare(s *txn.Script, b *txn.Branch) {
	if b.Unsettled {
		// Only the role that prepares may finish, and SET LOCAL ROLE would end in between.
		s.Add("SET SESSION AUTHORIZATION DEFAULT")
		s.Add("RESET ROLE")
	}
	s.Add("PREPARE TRANSACTION '", b.Name, "'")
}

// Finish implements txn.Dialect.
func (Dialect) Finish(s *txn.Script, b *txn.Branch, commit bool) { s.Add(verb(commit), b.Name, "'") }

func verb(commit bool) string {
	if commit {
		return "COMMIT PREPARED '"
	}
	return "ROLLBACK PREPARED '"
}

// Assign implements txn.Dialect.
func (Dialect) Assign(from, to *shard.Settings) string {
	var calls []string
	assign := func(name, value string) {
		calls = append(calls, "pg_catalog.set_config("+wire.Literal(name)+", "+value+", true)")
	}
	for _, old := range slices.Backward(from.Values) { // the role first, which may lack privileges
		if !slices.ContainsFunc(to.Values, func(v shard.Setting) bool { return v.Name == old.Name }) {
			assign(old.Name, "NULL") // resets it
		}
	}
	for _, v := range to.Values {
		if !slices.Contains(from.Values, v) {
			assign(v.Name, wire.Literal(v.Value))
		}
	}
	if len(calls) == 0 {
		return ""
	}
	return "SELECT ARRAY[" + strings.Join(calls, ", ") + "] IS NULL"
}

// Aborted implements txn.Dialect. A failed block can always return to a savepoint.
func (Dialect) Aborted(shard.Conn, error) bool { return false }

// Enter implements txn.Dialect.
func (Dialect) Enter(s *txn.Script, wait bool) {
	s.Add("BEGIN ISOLATION LEVEL READ COMMITTED")
	s.Add("SET LOCAL idle_in_transaction_session_timeout = '5s'")
	if wait {
		s.Add("SET LOCAL lock_timeout = '1s'")
		s.Add("LOCK shardway.gate IN SHARE MODE")
	} else {
		s.Add("LOCK shardway.gate IN SHARE MODE NOWAIT")
	}
}

// Busy implements txn.Dialect.
func (Dialect) Busy(err error) bool {
	return sqlerr.Is(err, sqlerr.LockTimeout) || sqlerr.Is(err, sqlerr.Canceled)
}

// Leave implements txn.Dialect.
func (Dialect) Leave(s *txn.Script) { s.Add("ROLLBACK") }

// Count implements txn.Dialect.
func (Dialect) Count() string { return "SELECT last_value + is_called::int FROM shardway.passages" }
