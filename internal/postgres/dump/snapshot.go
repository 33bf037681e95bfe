package dump

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/postgres/stream"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

const beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"

// BeginSnapshot implements refresh.Dialect.
func (Dialect) BeginSnapshot() []string { return []string{beginSnapshot, "SELECT 1"} }

// Snapshot implements refresh.Dialect. Only a new slot tells a snapshot's position. Making one waits
// for the transactions that are writing, and holds up none.
func (Dialect) Snapshot(ctx context.Context, url string, conns []shard.Conn) ([]shard.Conn, change.Position, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, 0, err
	}
	config.RuntimeParams["replication"] = "database"
	for _, name := range []string{"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"} {
		config.RuntimeParams[name] = "0"
	}
	exporter, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = exporter.Close(ctx) }()
	slot := "shardway_snapshot_" + strings.ToLower(rand.Text()[:12])
	results, err := exporter.Exec(ctx, "CREATE_REPLICATION_SLOT "+slot+" TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT").ReadAll()
	if err != nil {
		return nil, 0, fmt.Errorf("making a temporary replication slot: %w", err)
	}
	made := shard.Record(results[0].Rows[0])
	for _, c := range conns {
		if err := shard.Exec(c, beginSnapshot, "SET TRANSACTION SNAPSHOT "+syntax.QuoteString(made.Text(2))); err != nil {
			return nil, 0, err
		}
	}
	at, err := stream.ParsePosition(made.Text(1))
	return conns, at, err
}

// Hold implements refresh.Dialect. pg_class is read as the snapshot has it, and the rest as it is now.
func (Dialect) Hold(c shard.Conn, t *schema.Table) error {
	results, err := shard.QueryGroup(c, wire.Codec{}, "LOCK TABLE "+t.SQL+" IN ACCESS SHARE MODE",
		"SELECT 1 FROM ("+treeSQL(t)+`) t (oid) LEFT JOIN pg_class c USING (oid)
		WHERE c.relfilenode IS DISTINCT FROM coalesce(pg_relation_filenode(oid), 0)`)
	if err == nil && len(results[1]) > 0 {
		return refresh.ErrRewritten
	}
	return err
}
