package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/mysql/stream"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// snapshotTries is how often MariaDB's connections try to open their snapshots between two commits.
	snapshotTries = 100
	// lockTries is how often MySQL's read lock is asked for, each time for a second at most. New writes
	// wait behind it, so they get lockRest in between.
	lockTries = 20
	lockRest  = 3 * time.Second
)

// BeginSnapshot implements refresh.Dialect.
func (Dialect) BeginSnapshot() []string {
	return []string{"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}
}

// Snapshot implements refresh.Dialect.
func (d Dialect) Snapshot(ctx context.Context, _ string, conns []shard.Conn) ([]shard.Conn, change.Position, error) {
	if !conns[0].Settings().Syntax.MariaDB {
		at, err := d.snapshotLocked(ctx, conns)
		return conns, at, err
	}
	// Only a session that does not log gives up a table's lock at a savepoint. Without the privilege,
	// a schema change waits for the whole snapshot.
	for _, c := range conns {
		if err := shard.Exec(c, "SET sql_log_bin = 0"); err != nil && !sqlerr.HasNumber(err, privilegeNeeded) {
			return nil, 0, err
		}
	}
	for try := 1; ; try++ {
		alike, at, err := d.snapshotAtOnce(conns)
		if err != nil || len(alike) == len(conns) || try >= snapshotTries {
			return alike, at, err
		}
	}
}

// snapshotAtOnce returns the most connections whose snapshots are at one position, which MariaDB tells.
func (d Dialect) snapshotAtOnce(conns []shard.Conn) (alike []shard.Conn, at change.Position, err error) {
	begin := d.BeginSnapshot()
	for _, c := range conns {
		if err := c.Send(shard.Text("ROLLBACK"), shard.Text(begin[0]), shard.Text(begin[1])); err != nil {
			return nil, 0, err
		}
	}
	groups := map[change.Position][]shard.Conn{}
	for _, c := range conns {
		if err := shard.Drain(c); err != nil {
			return nil, 0, err
		}
		rows, err := shard.Query(c, wire.Codec{}, "SHOW STATUS LIKE 'binlog_snapshot_%'")
		if err != nil {
			return nil, 0, err
		}
		if len(rows) < 2 || len(rows[0][1]) == 0 {
			return nil, 0, errNoLog
		}
		position, err := positionOf(shard.Record{rows[0][1], rows[1][1]})
		if err != nil {
			return nil, 0, err
		}
		if groups[position] = append(groups[position], c); len(groups[position]) > len(alike) {
			alike, at = groups[position], position
		}
	}
	return alike, at, nil
}

var errNoLog = errors.New("the source has no binary log. Start it with log_bin")

// positionOf reads a file and an offset.
func positionOf(row shard.Record) (change.Position, error) {
	return stream.PositionOf(row.Text(0), row.Int(1))
}

// snapshotLocked holds back commits while the snapshots open, since MySQL tells no snapshot's position.
func (d Dialect) snapshotLocked(ctx context.Context, conns []shard.Conn) (at change.Position, err error) {
	locker := conns[0]
	for try := 1; ; try++ {
		err = shard.Exec(locker, "SET lock_wait_timeout = 1", "FLUSH TABLES WITH READ LOCK")
		if try == lockTries || !sqlerr.Is(err, sqlerr.LockTimeout) && !sqlerr.Is(err, sqlerr.Deadlock) {
			break
		}
		if err := replicate.Pause(ctx, lockRest); err != nil {
			return 0, err
		}
	}
	if err != nil {
		return 0, fmt.Errorf("taking a brief read lock, which needs the RELOAD privilege and a moment without a long statement: %w", err)
	}
	defer func() { err = errors.Join(err, shard.Exec(locker, "UNLOCK TABLES", "SET lock_wait_timeout = DEFAULT")) }()
	for _, c := range conns {
		if err := shard.Exec(c, d.BeginSnapshot()...); err != nil {
			return 0, err
		}
	}
	rows, err := shard.Query(locker, wire.Codec{}, wire.LogEndSQL(locker.Settings().Syntax))
	if len(rows) == 0 {
		return 0, cmp.Or(err, errNoLog)
	}
	return positionOf(rows[0])
}

// Hold implements refresh.Dialect.
func (Dialect) Hold(c shard.Conn, t *schema.Table) error {
	err := shard.Exec(c, "SELECT 1 FROM "+t.SQL+" LIMIT 1")
	if sqlerr.HasNumber(err, definitionChanged) {
		return refresh.ErrRewritten
	}
	return err
}
