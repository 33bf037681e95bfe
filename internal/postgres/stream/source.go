package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/postgres/catalog"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

// source implements replicate.Source.
type source struct {
	replicate.Link
	url string
	log *slog.Logger
	// shard says that it is a replicate.ShardSource.
	shard bool
}

// checkSQL returns one sentence for each thing that is wrong.
const checkSQL = `SELECT problem FROM (VALUES
	(pg_is_in_recovery(), 'it is a standby. Give the URL of the primary'),
	(current_setting('wal_level') <> 'logical', format('wal_level is %s. Set wal_level = logical, and restart it', current_setting('wal_level'))),
	(current_setting('max_replication_slots')::int < 2, 'max_replication_slots is below 2. Raise it, and restart the server'),
	(current_setting('max_wal_senders')::int < 2, 'max_wal_senders is below 2. Raise it, and restart the server'),
	(NOT EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication) OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),
		format('its user may not replicate. Run ALTER ROLE %I REPLICATION', current_user)),
	(NOT has_database_privilege(current_database(), 'CREATE'),
		format('its user may not create a publication. Run GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user))
	) c (wrong, problem) WHERE wrong
	UNION ALL SELECT format('its user does not own table %s. Run GRANT %s TO %I', min(c.oid::regclass::text), c.relowner::regrole, current_user)
	FROM ` + catalog.OwnTables + ` WHERE NOT pg_has_role(c.relowner, 'USAGE') GROUP BY c.relowner
	UNION ALL SELECT format('table %s could not be updated once it is published, since column %I is virtual. Make the column STORED', c.oid::regclass, a.attname)
	FROM ` + catalog.OwnTables + ` JOIN pg_attribute a ON a.attrelid = c.oid WHERE a.attgenerated = 'v' AND NOT a.attisdropped
	UNION ALL SELECT format('table %s could not be updated under REPLICA IDENTITY FULL, since publication %I lists its columns. Publish the whole table there',
		prrelid::regclass, pubname)
	FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE to_jsonb(r) ->> 'prattrs' IS NOT NULL AND (pubupdate OR pubdelete)`

// Check implements replicate.Source.
func (s *source) Check(ctx context.Context) error {
	results, err := s.Query(ctx, checkSQL)
	if err != nil {
		return err
	}
	for _, row := range results[0] {
		err = errors.Join(err, fmt.Errorf("the source cannot be captured: %s", row[0]))
	}
	return err
}

// Identity implements replicate.Source.
func (s *source) Identity(ctx context.Context) (string, error) {
	row, err := s.Row(ctx, "SELECT system_identifier || ' ' || oid FROM pg_control_system(), pg_database WHERE datname = current_database()")
	if err != nil {
		return "", err
	}
	return row.Text(0), nil
}

// tablesSQL has a row for each column. Nothing in it waits for a lock on a table.
const tablesSQL = `WITH RECURSIVE t AS (SELECT c.*, n.nspname FROM ` + catalog.OwnTables + `),
	tree (root, oid) AS (SELECT oid, oid FROM t WHERE NOT relispartition
		UNION ALL SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid JOIN t ON t.oid = inhrelid AND relispartition),
	parts AS (SELECT root, md5(string_agg(oid::text, ' ' ORDER BY oid)) AS members, md5(string_agg(relfilenode::text, ' ' ORDER BY oid)) AS storage,
		bool_or(relpersistence <> 'p') AS unlogged FROM tree JOIN t USING (oid) GROUP BY root),
	about AS MATERIALIZED (SELECT t.oid, nspname, relname, members, storage, unlogged,
		(SELECT string_agg(concat_ws(' ', indisprimary, indkey, md5(concat(indexprs, indpred))), ',' ORDER BY indisprimary DESC, indkey::text, indexrelid)
			FROM pg_index WHERE indrelid = t.oid AND indisunique AND indisvalid) AS keys,
		md5(concat_ws(';',
			(SELECT string_agg(indexrelid::text, ' ' ORDER BY indexrelid) FROM pg_index WHERE indrelid = t.oid AND indisvalid),
			(SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_constraint WHERE conrelid = t.oid),
			(SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_attrdef WHERE adrelid = t.oid),
			(SELECT string_agg(attnum::text, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = t.oid AND attnotnull),
			(SELECT string_agg(k.oid::text, ' ' ORDER BY k.oid) FROM pg_attribute JOIN pg_type y ON y.oid = atttypid
				JOIN pg_constraint k ON k.contypid IN (y.oid, nullif(y.typelem, 0)) WHERE attrelid = t.oid AND atttypid >= 16384))) AS rest
		FROM t JOIN parts ON root = t.oid)
	SELECT nspname, relname, members, storage, unlogged, keys, rest, a.attname, a.atttypid || ':' || a.atttypmod, a.attnum, a.xmin, a.attgenerated <> '',
		(SELECT json_object_agg(e.oid, enumlabel ORDER BY e.oid) FROM pg_type y JOIN pg_enum e ON e.enumtypid IN (y.oid, y.typelem, y.typbasetype)
			WHERE y.oid = a.atttypid AND a.atttypid >= 16384),
		(SELECT string_agg(m.attnum::text, ' ' ORDER BY m.attnum) FROM pg_type y JOIN pg_type c ON c.oid IN (y.oid, y.typelem, y.typbasetype)
			JOIN pg_attribute m ON m.attrelid = c.typrelid AND NOT m.attisdropped WHERE y.oid = a.atttypid AND a.atttypid >= 16384)
	FROM about LEFT JOIN pg_attribute a ON a.attrelid = about.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY nspname, relname, a.attnum`

// Tables implements replicate.Source.
func (s *source) Tables(ctx context.Context) (tables []change.Table, err error) {
	results, err := s.Query(ctx, tablesSQL)
	if err != nil {
		return nil, err
	}
	for _, r := range results[0] {
		name := schema.Name{Schema: r.Text(0), Name: r.Text(1)}
		if len(tables) == 0 || tables[len(tables)-1].Name != name {
			t := change.Table{Name: name, Parts: r.Text(2), Storage: r.Text(3), Unlogged: r.Bool(4), Rest: r.Text(6)}
			if r[5] != nil {
				t.Keys = strings.Split(r.Text(5), ",")
			}
			tables = append(tables, t)
		}
		if r[7] == nil { // it has no columns
			continue
		}
		c := change.Column{Name: r.Text(7), Type: r.Text(8), ID: int(r.Int(9)), Stamp: r.Text(10), Generated: r.Bool(11), Attributes: r.Text(13)}
		if r[12] != nil {
			if err := json.Unmarshal(r[12], &c.Labels); err != nil {
				return nil, err
			}
		}
		tables[len(tables)-1].Columns = append(tables[len(tables)-1].Columns, c)
	}
	return tables, nil
}

func (s *source) position(ctx context.Context, sql string) (change.Position, error) {
	row, err := s.Row(ctx, sql)
	if err != nil {
		return 0, err
	}
	return ParsePosition(row.Text(0))
}

// Now implements replicate.Source. It commits a message, since the written log may lack commits that
// did not wait for the disk.
func (s *source) Now(ctx context.Context) (change.Position, error) {
	return s.position(ctx, "SELECT pg_logical_emit_message(true, 'shardway', '')")
}

// Head implements replicate.Source.
func (s *source) Head(ctx context.Context) (change.Position, error) {
	return s.position(ctx, "SELECT pg_current_wal_flush_lsn()")
}

// Before implements replicate.Source. A slot keeps nothing of what has been captured.
func (*source) Before(context.Context, time.Time) (change.Position, error) { return 0, nil }
