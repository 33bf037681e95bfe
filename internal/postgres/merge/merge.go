// Package merge is what PostgreSQL does its own way when a query spans shards.
//
// Values travel in their text form, in one array parameter for each column, and are cast back by
// the name of their type, which unlike its OID is the same on every shard.
package merge

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/postgres/keys"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// firstUserOID is above those of the built-in types.
const firstUserOID = 16384

// Dialect implements exec.Dialect.
type Dialect struct{}

var rules = exec.Rules{
	NullsLast:        true,
	KeyGroups:        true,
	WholeRows:        true,
	LimitExpressions: true,
	ErrorsAbort:      true,
	SharedTypes:      firstUserOID,
	Count:            "CAST(COALESCE(pg_catalog.sum(" + value.Hole + "), 0) AS bigint)",
	Integer:          exec.Type{Send: value.Hole, Receive: "CAST(" + value.Hole + " AS bigint)"},
	SystemColumns:    []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"},
	Ungroupable:      keys.Ungroupable,
}

// Rules implements exec.Dialect.
func (Dialect) Rules(query.Syntax) *exec.Rules { return &rules }

// Recode implements exec.Dialect. A type of the application's has another OID on each shard, and a
// whole row of data is a record.
func (Dialect) Recode(_, value []byte, from, to shard.Column) ([]byte, bool) {
	return value, to.Type >= firstUserOID && (from.Type >= firstUserOID || from.Type == pgtype.RecordOID || !to.Binary)
}
