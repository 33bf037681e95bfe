// Package commit is how MySQL and MariaDB take part in a transaction over several shards: XA, the
// gate, the verdicts and the lock waits. It implements txn.Dialect.
//
// A decider and a prepared branch each hold a named lock, which tells recovery their connection. A
// connection id would not do: a restarted server gives it to somebody else.
package commit

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// gateSlots is how many branches can be prepared on a shard at once.
const gateSlots = 16

// Dialect implements txn.Dialect.
type Dialect struct{}

// Traits implements txn.Dialect. MariaDB may acknowledge an XA COMMIT and do nothing if it comes
// just as the branch's own connection ends, hence the second.
func (Dialect) Traits() txn.Traits {
	return txn.Traits{Isolation: query.RepeatableRead, NamedAtBegin: true, LazySnapshot: true, Detach: time.Second}
}

func column(c shard.Conn, sql string) ([]string, error) { return txn.Strings(c, wire.Codec{}, sql) }

// Check implements txn.Dialect.
func (d Dialect) Check(c shard.Conn) error {
	if _, err := d.Prepared(c); shard.IsServerError(err) {
		return errors.New("the login cannot list prepared transactions; grant it XA_RECOVER_ADMIN: " + err.Error())
	}
	if _, err := column(c, waitsSQL(c)+" LIMIT 0"); shard.IsServerError(err) {
		return errors.New("the login cannot see lock waits; grant it PROCESS, and on MySQL SELECT on performance_schema.*: " + err.Error())
	}
	format, err := column(c, "SELECT @@binlog_format FROM DUAL WHERE @@log_bin")
	if slices.Contains(format, "STATEMENT") {
		return errors.New("binlog_format is STATEMENT, which is unsafe for XA transactions; set it to ROW")
	}
	return err
}

// Risks implements txn.Dialect. With a binary log, a restart keeps only the commits that are in it.
func (Dialect) Risks(c shard.Conn) ([]string, error) {
	return column(c, "SELECT CONCAT('innodb_flush_log_at_trx_commit is ', @@innodb_flush_log_at_trx_commit, '; set it to 1')"+
		" FROM DUAL WHERE @@innodb_flush_log_at_trx_commit NOT IN (1, 3)"+
		" UNION ALL SELECT CONCAT('sync_binlog is ', @@sync_binlog, '; set it to 1') FROM DUAL WHERE @@log_bin AND @@sync_binlog <> 1")
}

// Install implements txn.Dialect.
func (Dialect) Install(c shard.Conn) error {
	// The last step is the proof of all, and asking for it waits for no branch in doubt.
	if done, err := column(c, "SELECT 1 FROM _shardway_swept"); len(done) > 0 || err != nil && !sqlerr.Is(err, sqlerr.UnknownTable) {
		return err
	}
	slots := "(0, 0)"
	for slot := 1; slot < gateSlots; slot++ {
		slots += ", (" + strconv.Itoa(slot) + ", 0)"
	}
	return shard.Install(c,
		"CREATE TABLE IF NOT EXISTS _shardway_gate (slot int PRIMARY KEY, passages bigint NOT NULL) ENGINE = InnoDB",
		"CREATE TABLE IF NOT EXISTS _shardway_verdict (id varbinary(64) PRIMARY KEY) ENGINE = InnoDB",
		"CREATE TABLE IF NOT EXISTS _shardway_waiting (proxy varbinary(64) PRIMARY KEY, notice longblob NOT NULL, posted datetime(3) NOT NULL) ENGINE = InnoDB",
		"CREATE TABLE IF NOT EXISTS _shardway_swept (id int PRIMARY KEY, verdicts bigint NOT NULL) ENGINE = InnoDB",
		"INSERT IGNORE INTO _shardway_gate VALUES "+slots,
		"INSERT IGNORE INTO _shardway_swept VALUES (0, 0)")
}

// Begin implements txn.Dialect.
func (Dialect) Begin(s *txn.Script, b *txn.Branch) {
	if b.Isolation != "" {
		s.Add("SET TRANSACTION ISOLATION LEVEL ", string(b.Isolation))
	}
	if b.ReadOnly {
		s.Add("SET TRANSACTION READ ONLY")
	} else if b.ReadWrite {
		s.Add("SET TRANSACTION READ WRITE")
	}
	switch {
	case b.Name != "":
		s.Add("XA START '", b.Name, "'")
	case b.Snapshot:
		s.Add("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	case b.KeepLocks:
		s.Add("SET autocommit = 0")
	default:
		s.Add("START TRANSACTION")
	}
}

// Commit implements txn.Dialect.
func (Dialect) Commit(s *txn.Script, b *txn.Branch) {
	if b.Name == "" {
		end(s, b, "COMMIT")
		return
	}
	s.Add("XA END '", b.Name, "'")
	s.Add("XA COMMIT '", b.Name, "' ONE PHASE")
}

// Rollback implements txn.Dialect. After a deadlock XA END fails, and the connection is closed instead.
func (Dialect) Rollback(s *txn.Script, b *txn.Branch) {
	if b.Name == "" {
		end(s, b, "ROLLBACK")
		return
	}
	unlock(s, b.Name) // a failed prepare may have left it
	s.Add("XA END '", b.Name, "'")
	s.Add("XA ROLLBACK '", b.Name, "'")
}

// end ends a plain transaction, whatever the session's completion_type is.
func end(s *txn.Script, b *txn.Branch, verb string) {
	if b.Verdict != "" {
		unlock(s, b.Verdict)
	}
	s.Add(verb, " AND NO CHAIN NO RELEASE")
	if b.KeepLocks {
		s.Add("SET autocommit = 1")
	}
}

// locking returns an expression that takes a named lock, and is 0. Each statement costs the server a write.
func locking(name string) string { return "COALESCE(GET_LOCK('" + name + "', 0) * 0, 0)" }

func unlock(s *txn.Script, name string) { s.Add("DO RELEASE_LOCK('", name, "')") }

// Validate implements txn.Dialect. InnoDB defers nothing.
func (Dialect) Validate(*txn.Script) {}

// Decide implements txn.Dialect.
func (Dialect) Decide(s *txn.Script, b *txn.Branch) {
	s.Add("INSERT INTO _shardway_verdict VALUES (SUBSTRING('", b.Verdict, "', 1 + ", locking(b.Verdict), "))")
}

// Hold implements txn.Dialect. The row must change: only then does its lock outlive a crash, and
// MariaDB keep a branch whose own statements changed nothing.
func (Dialect) Hold(s *txn.Script, b *txn.Branch) {
	s.Add("/*M!101108 SET STATEMENT innodb_snapshot_isolation = OFF, innodb_lock_wait_timeout = 10 FOR */ ",
		"UPDATE _shardway_gate SET passages = passages + 1 + ", locking(b.Name), " WHERE slot = ", strconv.Itoa(int(b.Turn%gateSlots)))
}

// Prepare implements txn.Dialect.
func (Dialect) Prepare(s *txn.Script, b *txn.Branch) {
	s.Add("XA END '", b.Name, "'")
	s.Add("XA PREPARE '", b.Name, "'")
}

// Finish implements txn.Dialect.
func (Dialect) Finish(s *txn.Script, b *txn.Branch, commit bool) {
	s.Add(verb(commit), b.Name, "'")
	unlock(s, b.Name)
}

func verb(commit bool) string {
	if commit {
		return "XA COMMIT '"
	}
	return "XA ROLLBACK '"
}

// Assign implements txn.Dialect. MySQL's settings are no part of a transaction.
func (Dialect) Assign(_, _ *shard.Settings) string { return "" }

// Aborted implements txn.Dialect.
func (Dialect) Aborted(c shard.Conn, err error) bool {
	if c != nil && sqlerr.Is(err, sqlerr.LockTimeout) {
		if c.Pending() > 0 {
			return true // the server cannot be asked
		}
		whole, err := column(c, "SELECT @@innodb_rollback_on_timeout LIMIT 1")
		return err != nil || !slices.Contains(whole, "0")
	}
	// A changed row under snapshot isolation, a full lock table, a deadlock, and XA's words for these.
	return sqlerr.HasNumber(err, 1020, 1206, 1213, 1402, 1613, 1614)
}

// Enter implements txn.Dialect. MySQL's COUNT(*) would stop at a locked row without an error.
func (Dialect) Enter(s *txn.Script, wait bool) {
	s.Add("SET SESSION wait_timeout = 5")
	s.Add("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
	s.Add("START TRANSACTION")
	if wait {
		s.Add("SELECT /*+ MAX_EXECUTION_TIME(1000) */ SUM(passages) FROM _shardway_gate LOCK IN SHARE MODE /*M! WAIT 1 */")
	} else {
		s.Add("SELECT SUM(passages) FROM _shardway_gate /*M! LOCK IN SHARE MODE */ /*!80000 FOR SHARE */ NOWAIT")
	}
}

// Busy implements txn.Dialect. It knows a time-out, a deadlock, and MySQL's numbers for a statement's
// time limit and for NOWAIT.
func (Dialect) Busy(err error) bool { return sqlerr.HasNumber(err, 1205, 1213, 3024, 3572) }

// Leave implements txn.Dialect.
func (Dialect) Leave(s *txn.Script) {
	s.Add("ROLLBACK AND NO CHAIN NO RELEASE")
	s.Add("SET SESSION wait_timeout = DEFAULT")
}

// Count implements txn.Dialect. It adds the commits that the shard prepared to those that it decided.
func (Dialect) Count() string {
	return "SELECT (SELECT SUM(passages) FROM _shardway_gate) + (SELECT COUNT(*) FROM _shardway_verdict) + verdicts" +
		" FROM _shardway_swept WHERE id = 0 LIMIT 1"
}
