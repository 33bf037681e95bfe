package commit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

const (
	noSuchConnection = 1094
	noSuchBranch     = 1397
)

// Prepared implements txn.Dialect.
func (Dialect) Prepared(c shard.Conn) ([]string, error) {
	rows, err := shard.Query(c, wire.Codec{}, "XA RECOVER")
	if err != nil {
		return nil, err
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = string(row[len(row)-1])
	}
	return names, nil
}

// Probe implements txn.Dialect.
func (d Dialect) Probe(c shard.Conn, id string) (txn.Verdict, error) {
	switch found, err := column(c, "SELECT 1 FROM _shardway_verdict WHERE id = '"+id+"' FOR UPDATE NOWAIT"); {
	case d.Busy(err):
		return txn.Undecided, nil
	case err != nil:
		return txn.Unknown, err
	case len(found) == 0:
		return txn.RolledBack, nil
	}
	return txn.Committed, nil
}

// holder returns the id of the connection that has a named lock, or "".
func holder(c shard.Conn, name string) (string, error) {
	ids, err := column(c, "SELECT IS_USED_LOCK('"+name+"')")
	return strings.Join(ids, ""), err
}

// Attached implements txn.Dialect.
func (Dialect) Attached(c shard.Conn, name string) (bool, error) {
	id, err := holder(c, name)
	return id != "", err
}

// Evict implements txn.Dialect.
func (Dialect) Evict(c shard.Conn, name string) error {
	id, err := holder(c, name)
	if id == "" {
		return err
	}
	if err := shard.Exec(c, "KILL CONNECTION "+id); !sqlerr.HasNumber(err, noSuchConnection) {
		return err
	}
	return nil
}

// Resolve implements txn.Dialect.
func (Dialect) Resolve(c shard.Conn, name string, commit bool) error {
	if err := shard.Exec(c, verb(commit)+name+"'"); !sqlerr.HasNumber(err, noSuchBranch) {
		return err
	}
	return nil
}

// Taken implements txn.Dialect.
func (Dialect) Taken(c shard.Conn) (uint32, error) {
	free, err := column(c, "SELECT slot FROM _shardway_gate /*M! LOCK IN SHARE MODE */ /*!80000 FOR SHARE */ SKIP LOCKED")
	var taken uint32
	for turn := range 32 {
		if !slices.Contains(free, strconv.Itoa(turn%gateSlots)) {
			taken |= 1 << turn
		}
	}
	return taken, err
}

// Verdicts implements txn.Dialect.
func (Dialect) Verdicts(c shard.Conn, limit int) ([]string, error) {
	if err := shard.Exec(c, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"); err != nil {
		return nil, err
	}
	return column(c, "SELECT id FROM _shardway_verdict LIMIT "+strconv.Itoa(limit))
}

// Sweep implements txn.Dialect. It counts what it deletes, so that Count does not change; the
// counter's row also makes proxies take turns.
func (Dialect) Sweep(c shard.Conn, ids []string) error {
	err := shard.Exec(c, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION",
		"SELECT 1 FROM _shardway_swept WHERE id = 0 FOR UPDATE",
		"DELETE FROM _shardway_verdict WHERE id IN ('"+strings.Join(ids, "', '")+"')")
	if err != nil {
		return err
	}
	return shard.Exec(c, "UPDATE _shardway_swept SET verdicts = verdicts + "+strconv.FormatUint(c.Result().Rows, 10)+" WHERE id = 0",
		"COMMIT AND NO CHAIN NO RELEASE")
}

// Post implements txn.Dialect.
func (Dialect) Post(c shard.Conn, proxy, notice string) error {
	if notice == "" {
		return shard.Exec(c, "DELETE FROM _shardway_waiting WHERE proxy = '"+proxy+"' OR posted < UTC_TIMESTAMP() - INTERVAL 1 HOUR")
	}
	return shard.Exec(c, "REPLACE INTO _shardway_waiting VALUES ('"+proxy+"', '"+notice+"', UTC_TIMESTAMP(3))")
}

// waitsSQL lists waiters and holders. To MariaDB, all transactions that have only shared locks are
// number 0, so each of them counts as the holder of any one's lock. MySQL's
// blocking_thread_id is the waiter's own where the holder has only inserted the row.
func waitsSQL(c shard.Conn) string {
	if c.Settings().Syntax.MariaDB {
		return `SELECT DISTINCT waiter.trx_mysql_thread_id, holder.trx_mysql_thread_id FROM information_schema.INNODB_LOCK_WAITS w
			JOIN information_schema.INNODB_TRX waiter ON waiter.trx_requested_lock_id = w.requested_lock_id
			JOIN information_schema.INNODB_TRX holder ON holder.trx_id = w.blocking_trx_id AND holder.trx_lock_structs > 0`
	}
	return `SELECT DISTINCT waiter.processlist_id, holder.trx_mysql_thread_id FROM performance_schema.data_lock_waits w
		JOIN performance_schema.threads waiter ON waiter.thread_id = w.requesting_thread_id
		JOIN information_schema.INNODB_TRX holder ON holder.trx_id = w.blocking_engine_transaction_id`
}

// Survey implements txn.Dialect. InnoDB refreshes its tables only after 0.1 s without a reader,
// so all proxies read them at the same quarter seconds of the server's clock.
func (Dialect) Survey(c shard.Conn) ([]txn.Wait, []string, error) {
	if err := shard.Exec(c, "DO SLEEP((250000 - MICROSECOND(NOW(6)) % 250000) / 1e6)"); err != nil {
		return nil, nil, err
	}
	rows, err := shard.Query(c, wire.Codec{}, waitsSQL(c))
	if err != nil {
		return nil, nil, err
	}
	notices, err := column(c, "SELECT notice FROM _shardway_waiting WHERE posted > UTC_TIMESTAMP(3) - INTERVAL 2 SECOND")
	return txn.ParseWaits(rows), notices, err
}

// Deadlock implements txn.Dialect.
func (Dialect) Deadlock() error {
	return sqlerr.New(sqlerr.Deadlock, "Deadlock found when trying to get lock; try restarting transaction")
}

// RestorePoint implements txn.Dialect. A binary log takes no names.
func (Dialect) RestorePoint(c shard.Conn, _ string) (string, error) {
	rows, err := shard.Query(c, wire.Codec{}, wire.LogEndSQL(c.Settings().Syntax))
	if len(rows) == 0 {
		return "", cmp.Or(err, errors.New("its server has no binary log to restore from. Start it with log_bin"))
	}
	return fmt.Sprintf("--stop-position=%s in %s", rows[0][1], rows[0][0]), nil
}
