package commit

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

var (
	noSuchBranch = sqlerr.Condition{Code: "42704"}
	branchIsBusy = sqlerr.Condition{Code: "55000"}
)

// Prepared implements txn.Dialect.
func (Dialect) Prepared(c shard.Conn) ([]string, error) {
	return column(c, "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
}

// Probe implements txn.Dialect. Only an insert can tell an uncommitted row from none.
func (Dialect) Probe(c shard.Conn, id string) (txn.Verdict, error) {
	err := shard.Exec(c, "BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL lock_timeout = '1ms'",
		"INSERT INTO shardway.verdict VALUES ('"+id+"') ON CONFLICT DO NOTHING")
	inserted := c.Result().Rows > 0
	switch err = cmp.Or(shard.Exec(c, "ROLLBACK"), err); {
	case sqlerr.Is(err, sqlerr.LockTimeout):
		return txn.Undecided, nil
	case err != nil:
		return txn.Unknown, err
	case inserted:
		return txn.RolledBack, nil
	}
	return txn.Committed, nil
}

// Attached implements txn.Dialect. PREPARE parts a branch from its connection.
func (Dialect) Attached(shard.Conn, string) (bool, error) { return false, nil }

// Evict implements txn.Dialect.
func (Dialect) Evict(c shard.Conn, id string) error {
	return shard.Exec(c, "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2"+
		" AND classid = "+markClass+" AND objid = "+markOf(id)+
		" AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
}

// Resolve implements txn.Dialect. Unless it is a superuser, it has to take the branch's role.
func (Dialect) Resolve(c shard.Conn, name string, commit bool) error {
	switched, err := column(c, "SELECT set_config('role', owner, false) FROM pg_prepared_xacts WHERE gid = '"+name+"'"+
		" AND owner <> current_user AND current_setting('is_superuser') = 'off'")
	if err != nil {
		return err
	}
	err = shard.Exec(c, verb(commit)+name+"'")
	if sqlerr.Is(err, noSuchBranch) || sqlerr.Is(err, branchIsBusy) {
		err = nil
	}
	if len(switched) > 0 {
		c.Taint([]string{"role"})
	}
	return err
}

// Taken implements txn.Dialect. Writers share the gate.
func (Dialect) Taken(shard.Conn) (uint32, error) { return 0, nil }

// Verdicts implements txn.Dialect.
func (Dialect) Verdicts(c shard.Conn, limit int) ([]string, error) {
	return column(c, "SELECT id FROM shardway.verdict LIMIT "+strconv.Itoa(limit))
}

// Sweep implements txn.Dialect. It skips the rows that another proxy is deleting.
func (Dialect) Sweep(c shard.Conn, ids []string) error {
	return shard.Exec(c, "DELETE FROM shardway.verdict WHERE id IN (SELECT id FROM shardway.verdict WHERE id = ANY ('{"+
		strings.Join(ids, ",")+"}') FOR UPDATE SKIP LOCKED)")
}

// Post implements txn.Dialect.
func (Dialect) Post(c shard.Conn, proxy, notice string) error {
	sql := "DELETE FROM shardway.waiting WHERE proxy = '" + proxy + "' OR posted < now() - interval '1 hour'"
	if notice != "" {
		sql = "INSERT INTO shardway.waiting VALUES ('" + proxy + "', '" + notice + "', now())" +
			" ON CONFLICT (proxy) DO UPDATE SET notice = excluded.notice, posted = excluded.posted"
	}
	return shard.Exec(c, "SELECT set_config('synchronous_commit', 'off', true)", sql)
}

// Survey implements txn.Dialect. A prepared holder is left out: it waits for no row.
func (Dialect) Survey(c shard.Conn) ([]txn.Wait, []string, error) {
	rows, err := shard.Query(c, wire.Codec{}, "SELECT pid, holder FROM (SELECT DISTINCT pid FROM pg_locks WHERE NOT granted) AS waiters,"+
		" unnest(pg_blocking_pids(pid)) AS holder WHERE holder <> 0")
	if err != nil {
		return nil, nil, err
	}
	notices, err := column(c, "SELECT notice FROM shardway.waiting WHERE posted > now() - interval '2 seconds'")
	return txn.ParseWaits(rows), notices, err
}

// Deadlock implements txn.Dialect.
func (Dialect) Deadlock() error {
	e := sqlerr.New(sqlerr.Deadlock, "deadlock detected")
	e.Detail = "Transactions waited for each other's locks on different shards."
	return e
}

// RestorePoint implements txn.Dialect. The switch lets the point reach the archive at once.
func (Dialect) RestorePoint(c shard.Conn, name string) (string, error) {
	at, err := column(c, "SELECT pg_catalog.pg_create_restore_point("+wire.Literal(name)+"), pg_catalog.pg_switch_wal()")
	if err != nil {
		return "", err
	}
	return "recovery_target_name = '" + name + "' (at " + at[0] + ")", nil
}
