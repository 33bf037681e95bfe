package store

import (
	"fmt"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// number returns the key of a sequence's row, which its ID is the negative of.
func number(s *schema.Sequence) int64 { return -s.ID }

// NextID implements cluster.StepwiseDDL. information_schema could answer from a cache.
func (s *Store) NextID(c shard.Conn, t *schema.Table) (int64, error) {
	definition, err := s.showCreate(c, t.SQL)
	match := counterOption.FindStringSubmatch(definition)
	if match == nil {
		return 1, err
	}
	next, _ := strconv.ParseInt(match[2], 10, 64) // or the nearest that fits
	return min(next, schema.MaxID+1), nil
}

// StartCounter implements cluster.StepwiseDDL.
func (*Store) StartCounter(c shard.Conn, s *schema.Sequence, next int64) error {
	return shard.Exec(c, fmt.Sprintf("REPLACE INTO _shardway_counter VALUES (%d, %d)", number(s), next))
}

// DropCounter implements cluster.StepwiseDDL.
func (*Store) DropCounter(c shard.Conn, number int32) error {
	return shard.Exec(c, fmt.Sprintf("DELETE FROM _shardway_counter WHERE id = %d", number))
}

// Advance implements cluster.StepwiseDDL.
func (*Store) Advance(c shard.Conn, s *schema.Sequence, floor, n int64) (int64, error) {
	err := shard.Exec(c, fmt.Sprintf("UPDATE _shardway_counter SET next_id = LAST_INSERT_ID(GREATEST(next_id, %d)) + %d WHERE id = %d",
		floor, n, number(s)))
	if err != nil {
		return 0, err
	}
	if c.Result().Rows == 0 {
		return 0, sqlerr.New(sqlerr.Retry, "the AUTO_INCREMENT counter of table %q has just been replaced", s.Name.Name).WithHint("Try again.")
	}
	return int64(c.Result().InsertID), nil
}

// GiveBack implements cluster.Dialect.
func (*Store) GiveBack(c shard.Conn, s *schema.Sequence, next, last int64) error {
	return shard.Exec(c, fmt.Sprintf("UPDATE _shardway_counter SET next_id = %d WHERE id = %d AND next_id = %d", next, number(s), last+1))
}

// Exhausted implements cluster.StepwiseDDL.
func (*Store) Exhausted(column string, syntax query.Syntax) error {
	if syntax.MariaDB {
		return sqlerr.New(sqlerr.Condition{Number: 167, State: "22003"}, "Out of range value for column '%s' at row 1", column)
	}
	return sqlerr.New(sqlerr.Condition{Number: 1467, State: "HY000"}, "Failed to read auto-increment value from storage engine")
}
