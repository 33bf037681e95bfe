// Package sqlgen is the SQL that the writer, the lanes and sessions need in PostgreSQL's spelling.
package sqlgen

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/postgres/copyfmt"
	"github.com/shardway/shardway/internal/postgres/keys"
	"github.com/shardway/shardway/internal/postgres/staging"
	"github.com/shardway/shardway/internal/postgres/store"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Write returns the writer's dialect.
func Write(s *store.Store) write.Dialect {
	return write.Dialect{
		Directory: "shardway.directory",
		Claim:     "ON CONFLICT DO NOTHING",
		Seize:     "ON CONFLICT (key_id, digest) DO UPDATE SET stamp = excluded.stamp",
		Reassign:  "ON CONFLICT (key_id, digest) DO UPDATE SET part = excluded.part, stamp = excluded.stamp",
		HexDigest: "pg_catalog.encode(digest, 'hex')", DigestType: pgtype.ByteaOID,
		ShareLock: "FOR KEY SHARE", EntryLock: "FOR SHARE", UpdateLock: "FOR NO KEY UPDATE",
		OneOf: func(table string) value.Template {
			return value.Template("(tableoid, ctid) = (SELECT tableoid, ctid FROM " + table + " WHERE " + value.Hole + " LIMIT 1)")
		},
		Rebinds: true,
		Stored: func(t *value.Type) (value.Template, bool) {
			if t.Family == value.Date { // which cuts a timestamp
				return "CAST(" + value.Hole + " AS pg_catalog.date)", true
			}
			return keys.Typed(t), false
		},
		Overriding: "OVERRIDING SYSTEM VALUE",
		Duplicate:  duplicate,
		Arbiters:   write.Arbiters{Explain: "EXPLAIN (FORMAT JSON)", Read: arbiters},
		Typed:      keys.Typed,
		Printed: func(*value.Type) value.Template {
			return "pg_catalog.format('%L', " + value.Hole + `) COLLATE pg_catalog."C"`
		},
		Ungroupable: keys.Ungroupable,
		RowList:     "VALUES ",
		IdleAction:  func(column string, _ int64) string { return "SET " + column + " = DEFAULT WHERE false" },
		Bulk:        copyfmt.Bulk(),
		Staging:     staging.Dialect(),
		Errors:      s,
		Unseen: write.Unseen{
			Secured: "pg_catalog.row_security_active(" + value.Hole + "::pg_catalog.text)",
			// Each subtransaction that is still open holds a lock on its own id.
			Untouched: `pg_catalog.format('xmax <> ALL (%L::pg_catalog.xid[])', ARRAY(SELECT transactionid FROM pg_catalog.pg_locks
				WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'transactionid'))`,
			Newer: `pg_catalog.format('pg_catalog.age(xmin) <= pg_catalog.age(%L::pg_catalog.xid)',
				pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::pg_catalog.xid)`,
			Intact: "pg_catalog.bool_or(xmax = '0')",
			Written: `SELECT CASE WHEN NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid) THEN relname::pg_catalog.text END
				FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_class c ON c.oid = l.relation
				WHERE pid = pg_catalog.pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock') AND relkind NOT IN ('i', 'I', 'S', 't')`,
			Version: "pg_catalog.concat_ws(' ', " + value.Hole + ".tableoid, " + value.Hole + ".ctid, " + value.Hole + ".xmin)",
			// A row in sight whose writer has not committed is ours. Subtransactions' ids come after the transaction's.
			Own: `(SELECT CASE WHEN later >= 2147483648 THEN false
					WHEN own + later >= pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())::pg_catalog.text::bigint THEN true
					ELSE pg_catalog.pg_xact_status((own + later)::pg_catalog.text::pg_catalog.xid8) = 'in progress' END IS TRUE
				FROM (SELECT pg_catalog.pg_current_xact_id_if_assigned()::pg_catalog.text::bigint) AS shardway_own (own),
					LATERAL (SELECT (` + value.Hole + `.xmin::pg_catalog.text::bigint - own) & 4294967295) AS shardway_later (later))`,
		},
		Constant: "'(' || pg_catalog.quote_nullable(" + value.Hole + ") || '::' || pg_catalog.pg_typeof(" + value.Hole + ")::pg_catalog.text || ')'",
	}
}

func arbiters(explained []byte) ([]string, error) {
	var plans [1]struct {
		Plan struct {
			Indexes []string `json:"Conflict Arbiter Indexes"`
		}
	}
	err := json.Unmarshal(explained, &plans)
	return plans[0].Plan.Indexes, err
}

func duplicate(t *schema.Table, k *schema.Key, values []string) error {
	names, values := k.Show(values)
	e := sqlerr.New(sqlerr.Duplicate, "duplicate key value violates unique constraint %q", k.Name)
	e.Table, e.Constraint, e.Fields = t.Name.Name, k.Name, map[byte]string{'s': t.Name.Schema}
	if !t.RowSecurity {
		e.Detail = fmt.Sprintf("Key (%s)=(%s) already exists.", strings.Join(names, ", "), strings.Join(values, ", "))
	}
	return e
}
