// Package store keeps shardway's own tables on MySQL and MariaDB, under names that start with
// "_shardway_". It implements cluster.Dialect and cluster.StepwiseDDL.
package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/mysql/catalog"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const prefix = "_shardway_"

// Store serves the shards of one cluster. The zero value is ready, and it is safe for concurrent use.
type Store struct{ reader catalog.Reader }

var tables = []string{
	"directory (key_id int, digest varbinary(16), part smallint NOT NULL, stamp bigint NOT NULL, PRIMARY KEY (key_id, digest))",
	"fenced (proxy bigint PRIMARY KEY)",
	`layout (one int PRIMARY KEY, version bigint NOT NULL, stamp bigint NOT NULL, document longblob NOT NULL,
		held longblob, pending longblob, done int NOT NULL)`,
	"secret (one int PRIMARY KEY, secret varbinary(64) NOT NULL)",
	"proxy (id bigint PRIMARY KEY, report longblob NOT NULL)",
	"counter (id int PRIMARY KEY, next_id bigint NOT NULL)",
	"shard (one int PRIMARY KEY, format int NOT NULL, cluster blob NOT NULL, name blob NOT NULL, first_shard blob NOT NULL)",
}

// Install implements cluster.Dialect.
func (*Store) Install(c shard.Conn) error {
	statements := make([]string, len(tables))
	for i, table := range tables {
		statements[i] = "CREATE TABLE IF NOT EXISTS " + prefix + table + " ENGINE = InnoDB"
	}
	return shard.Install(c, statements...)
}

// DefaultSchema implements cluster.Dialect.
func (*Store) DefaultSchema() string { return "" }

// ReadCatalog implements cluster.Dialect.
func (s *Store) ReadCatalog(c shard.Conn) (*schema.Catalog, error) {
	all, err := s.reader.Read(c)
	if err != nil {
		return nil, err
	}
	name := schema.Name{Name: catalog.TrialTable}
	if trial := all.Tables[name]; trial != nil {
		for _, fk := range trial.ForeignKeys {
			fk.Parent.Referrers = slices.DeleteFunc(fk.Parent.Referrers, func(other *schema.ForeignKey) bool { return other == fk })
		}
		delete(all.Tables, name)
		delete(all.Sequences, name)
	}
	return all, nil
}

// Table implements cluster.Dialect.
func (*Store) Table(name string) string { return prefix + name }

// Hex implements cluster.Dialect.
func (*Store) Hex(column string) string { return "HEX(" + column + ")" }

// InsertNew implements cluster.Dialect.
func (*Store) InsertNew(table, rows string) string {
	return "INSERT IGNORE INTO " + table + " VALUES " + rows
}

// Begin implements cluster.Dialect.
func (*Store) Begin() []string {
	return []string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"}
}

// Casually implements cluster.Dialect.
func (*Store) Casually(sql string) []string { return []string{sql} }

// Purge implements cluster.Dialect. An exact LIMIT keeps the DELETE from locking the next key's
// first entry.
func (s *Store) Purge(c shard.Conn, key int32) error {
	const portion = 50_000
	for {
		row, err := shard.QueryRow(c, wire.Codec{}, fmt.Sprintf("SELECT COUNT(*) FROM (SELECT 1 FROM _shardway_directory WHERE key_id = %d LIMIT %d) entries", key, portion))
		if err != nil || row.Int(0) == 0 {
			return err
		}
		remove := fmt.Sprintf("DELETE FROM _shardway_directory WHERE key_id = %d ORDER BY key_id, digest LIMIT %d", key, row.Int(0))
		if err := shard.Exec(c, append(s.Begin(), remove, "COMMIT")...); err != nil || row.Int(0) < portion {
			return err
		}
	}
}

// Duplicate implements cluster.Dialect.
func (s *Store) Duplicate(t *schema.Table, k *schema.Key, values []string) error {
	name := k.Name
	if !s.reader.MariaDB() {
		name = t.Label + "." + name
	}
	return sqlerr.New(sqlerr.Duplicate, "Duplicate entry '%s' for key '%s'", strings.Join(values, "-"), name)
}

// Lacks implements cluster.Dialect. The errors are those for a table, view, sequence, routine,
// trigger, column or key, for the parent of a foreign key, and for a grant.
func (*Store) Lacks(err error) bool {
	return sqlerr.HasNumber(err, 1146, 1051, 1017, 1356, 4091, 4092, 1305, 1360, 1054, 1091, 1824, 1147, 1403) ||
		sqlerr.HasNumber(err, 1005) && strings.Contains(err.Error(), "errno: 150")
}

// Exists implements cluster.Dialect.
func (s *Store) Exists(c shard.Conn, table string) (bool, error) {
	definition, err := s.Definition(c, table)
	return definition != "", err
}

// Owns implements cluster.Dialect.
func (*Store) Owns(t *query.Text, token int32, _ []string) bool {
	kind := t.Kind(token)
	return (kind == query.WordToken || kind == query.QuotedToken) && strings.HasPrefix(strings.ToLower(t.Name(token)), prefix) &&
		!t.Is(0, "GRANT") && !t.Is(0, "REVOKE") // users with grants on single tables need some on these
}

// ServerSQL implements cluster.Dialect.
func (*Store) ServerSQL() string {
	return "SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir, @@server_id)"
}

// MarkSQL implements cluster.Dialect.
func (*Store) MarkSQL(proxy int64) string {
	return fmt.Sprintf("DO GET_LOCK(CONCAT('shardway %d ', CONNECTION_ID()), 0)", proxy)
}

// Evict implements cluster.Dialect.
func (*Store) Evict(c shard.Conn, proxy int64) (int, error) {
	rows, err := shard.Query(c, wire.Codec{}, fmt.Sprintf(
		"SELECT id FROM information_schema.processlist WHERE IS_USED_LOCK(CONCAT('shardway %d ', id)) IS NOT NULL", proxy))
	if err != nil {
		return 0, err
	}
	for _, row := range rows {
		const unknownThread = 1094
		if err := shard.Exec(c, "KILL "+string(row[0])); err != nil && !sqlerr.HasNumber(err, unknownThread) {
			return 0, err
		}
	}
	return len(rows), nil
}

// AnnounceSQL implements cluster.Dialect.
func (*Store) AnnounceSQL(proxy int64) string {
	return fmt.Sprintf("SELECT GET_LOCK('shardway %d', 0)", proxy)
}

// AliveSQL implements cluster.Dialect.
func (*Store) AliveSQL(column string) string {
	return "IS_USED_LOCK(CONCAT('shardway ', " + column + ")) IS NOT NULL"
}
