// Package stream captures the changes of a MySQL or MariaDB database from its binary log. It
// implements replicate.Dialect and replicate.Source, and changes nothing on the source.
package stream

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// offsetBits is the part of a position that is an offset in a file. The rest is the file's number.
const offsetBits = 40

var syntax = query.Syntax{MySQL: true}

// Dialect implements replicate.Dialect and replicate.Cascader.
type Dialect struct{}

// Source implements replicate.Dialect.
func (Dialect) Source(url string, _ *slog.Logger) (replicate.Source, error) { return newSource(url) }

func newSource(url string) (*source, error) {
	named, err := wire.NewConnector(url, "")
	if err != nil {
		return nil, err
	}
	connector, err := wire.NewConnector(url, named.Database()) // so that it keeps its own name in results
	const setup = "SET NAMES utf8mb4, sql_mode = '', autocommit = 1, sql_select_limit = 18446744073709551615, " +
		"group_concat_max_len = 16777216, net_write_timeout = 3600"
	return &source{Link: replicate.Link{Connector: connector, Codec: wire.Codec{}, Setup: setup}}, err
}

// PositionOf returns the position of an offset in a file of the binary log.
func PositionOf(file string, offset int64) (change.Position, error) {
	number, err := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 63-offsetBits)
	if err != nil {
		return 0, fmt.Errorf("the binary log's file %q has no number below %d", file, 1<<(63-offsetBits))
	}
	return change.Position(number)<<offsetBits | change.Position(offset), nil
}

func fileOf(p change.Position) change.Position   { return p &^ (1<<offsetBits - 1) }
func offsetOf(p change.Position) change.Position { return p - fileOf(p) }

// Format implements replicate.Dialect.
func (Dialect) Format(p change.Position) string {
	return fmt.Sprintf("%06d:%d", p>>offsetBits, offsetOf(p))
}

// Install implements replicate.Dialect.
func (Dialect) Install(c shard.Conn, statements ...string) error {
	for _, sql := range statements {
		if err := shard.Install(c, strings.ReplaceAll(sql, "BYTES", "longblob")+" ENGINE = InnoDB"); err != nil {
			return err
		}
	}
	return nil
}

// lockName is needed because a lock's name is the server's, and is short.
func lockName(name string) string { return "CONCAT('shardway " + name + " ', MD5(DATABASE()))" }

// LockSQL implements replicate.Dialect.
func (Dialect) LockSQL(name string) string { return "SELECT GET_LOCK(" + lockName(name) + ", 0)" }

// UnlockSQL implements replicate.Dialect.
func (Dialect) UnlockSQL(name string) string { return "DO RELEASE_LOCK(" + lockName(name) + ")" }

// LockedSQL implements replicate.Dialect.
func (Dialect) LockedSQL(name string) string {
	return "SELECT IS_USED_LOCK(" + lockName(name) + ") IS NOT NULL"
}

// EmptySQL implements replicate.Dialect.
func (Dialect) EmptySQL(t *schema.Table) string { return "DELETE FROM " + t.SQL }
