package proxy

import (
	"strings"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// A PostgreSQL snapshot that a client exports is named by those of all shards, with this between
// them, so that any proxy can import it.
const snapshotSeparator = "/"

// ExportSnapshot runs pg_export_snapshot() on all shards, and returns one name for the snapshots.
func (l Lookup) ExportSnapshot() (string, error) {
	names, err := l.frame.tx.ExportSnapshots(shard.Text("SELECT pg_catalog.pg_export_snapshot()"))
	return strings.Join(names, snapshotSeparator), err
}

// importSnapshot runs SET TRANSACTION SNAPSHOT.
func (f *frame) importSnapshot(name string) error {
	if f.tx.Status() == shard.Idle {
		return sqlerr.New(sqlerr.Unsupported, "a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ")
	}
	statements := strings.Split(name, snapshotSeparator)
	if len(statements) != len(f.writes.Databases) {
		return sqlerr.New(sqlerr.Condition{Code: "22023"}, "invalid snapshot identifier: %q", name).
			WithHint("Use one that pg_export_snapshot() has returned through shardway.")
	}
	for i, part := range statements {
		statements[i] = "SET TRANSACTION SNAPSHOT " + f.stmt.Text.Syntax.QuoteString(part)
	}
	return f.tx.ImportSnapshots(statements)
}
