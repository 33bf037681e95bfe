package store

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/mysql/catalog"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// layoutLock names the database by a checksum, since a lock's name is short.
const layoutLock = "CONCAT('shardway layout ', CRC32(DATABASE()))"

// Lock implements cluster.StepwiseDDL.
func (*Store) Lock(c shard.Conn, wait time.Duration) (bool, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, fmt.Sprintf("SELECT GET_LOCK(%s, %g)", layoutLock, wait.Seconds()))
	return err == nil && row.Bool(0), err
}

// Unlock implements cluster.StepwiseDDL.
func (*Store) Unlock(c shard.Conn) error { return shard.Exec(c, "DO RELEASE_LOCK("+layoutLock+")") }

// counterOption finds the table option, which follows the engine. A comment's line breaks are escaped.
var counterOption = regexp.MustCompile(`(\n\) ENGINE=\w+) AUTO_INCREMENT=(\d+)`)

func (s *Store) showCreate(c shard.Conn, table string) (string, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, "SHOW CREATE TABLE "+table)
	if row == nil {
		if s.Lacks(err) {
			err = nil
		}
		return "", err
	}
	return row.Text(1), nil
}

// Definition implements cluster.StepwiseDDL.
func (s *Store) Definition(c shard.Conn, table string) (string, error) {
	definition, err := s.showCreate(c, table)
	return counterOption.ReplaceAllString(definition, "$1"), err
}

// Defining implements cluster.StepwiseDDL.
func (*Store) Defining(c shard.Conn) (bool, error) {
	row, err := shard.QueryRow(c, wire.Codec{}, `SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()
		AND info RLIKE '(?is)^([[:space:]]|/[*].*?[*]/)*(CREATE|ALTER|DROP|RENAME|TRUNCATE)[[:space:]]' LIMIT 1`)
	return row != nil, err
}

// StartTrial implements cluster.StepwiseDDL. It closes c if it leaves that with other settings.
func (*Store) StartTrial(c shard.Conn, t *schema.Table, rows bool) error {
	statements := []string{
		"SET @_shardway_mode = @@sql_mode, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', lock_wait_timeout = 30",
		"DROP TABLE IF EXISTS " + catalog.TrialTable,
		"CREATE TABLE " + catalog.TrialTable + " LIKE " + t.SQL,
	}
	if rows {
		var columns []string
		for _, column := range t.Columns {
			if !column.Generated {
				columns = append(columns, column.SQL)
			}
		}
		list := strings.Join(columns, ", ")
		statements = append(statements, "INSERT INTO "+catalog.TrialTable+" ("+list+") SELECT "+list+" FROM "+t.SQL)
	}
	err := shard.Exec(c, append(statements, "SET sql_mode = @_shardway_mode, lock_wait_timeout = DEFAULT, @_shardway_mode = NULL")...)
	if err != nil {
		c.Close()
	}
	return err
}

// ReadTrial implements cluster.StepwiseDDL.
func (s *Store) ReadTrial(c shard.Conn) (*schema.Catalog, error) { return s.reader.Read(c) }

// Repeated implements cluster.StepwiseDDL.
func (s *Store) Repeated(err error) bool {
	return s.Lacks(err) || sqlerr.HasNumber(err, 1050, 1304, 1359)
}
