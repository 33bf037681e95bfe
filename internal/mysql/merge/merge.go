// Package merge is what MySQL and MariaDB do their own way when a query spans shards.
//
// Values travel as JSON. No cast can give them back their types, so they are read in the recursive
// part of a CTE, whose columns take type, length and collation from the first part alone: the
// query that they came from, for no rows.
package merge

import (
	"encoding/binary"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Dialect implements exec.Dialect.
type Dialect struct{}

var mysqlRules, mariadbRules = newRules(false), newRules(true)

func newRules(mariadb bool) *exec.Rules {
	rules := &exec.Rules{
		LooseNames:      true,
		LooseGroups:     true,
		AnyValue:        "ANY_VALUE(" + value.Hole + ")",
		SortsGroups:     mariadb,
		KeyGroups:       !mariadb,
		Count:           "CAST(COALESCE(SUM(" + value.Hole + "), 0) AS SIGNED)",
		Checksum:        "CAST(COALESCE(SUM(CAST(CONV(LEFT(" + value.Hole + ", 15), 16, 10) AS UNSIGNED)), 0) % (1 << 60) AS BINARY)",
		SelectLimit:     "SELECT @@sql_select_limit, 0 LIMIT 1",
		FoundRows:       "SELECT FOUND_ROWS() LIMIT 1",
		Integer:         exec.Type{Send: asBytes, Receive: hole},
		DataNamesTables: true,
		SystemColumns:   []string{"_rowid", "row_start", "row_end"},
	}
	if mariadb {
		rules.AnyValue = value.Hole
	}
	return rules
}

// Rules implements exec.Dialect.
func (Dialect) Rules(s query.Syntax) *exec.Rules {
	if s.MariaDB {
		return mariadbRules
	}
	return mysqlRules
}

// Recode implements exec.Dialect. The type of an expression depends on whether the server's plan
// has a temporary table, so it can differ between shards.
func (Dialect) Recode(scratch, value []byte, from, to shard.Column) ([]byte, bool) {
	if !to.Binary {
		return value, true
	}
	source, target := byte(from.Type), byte(to.Type)
	switch {
	case integerSize(source) > 0 && integerSize(target) > 0:
		return recodeInteger(scratch, value, from, to)
	case source == mysql.MYSQL_TYPE_FLOAT && target == mysql.MYSQL_TYPE_DOUBLE:
		wide := float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
		return binary.LittleEndian.AppendUint64(scratch, math.Float64bits(wide)), true
	case source == mysql.MYSQL_TYPE_DOUBLE && target == mysql.MYSQL_TYPE_FLOAT:
		narrow := float32(math.Float64frombits(binary.LittleEndian.Uint64(value)))
		return binary.LittleEndian.AppendUint32(scratch, math.Float32bits(narrow)), true
	}
	return value, source == target || (isDate(source) && isDate(target)) || (isString(source) && isString(target))
}

func recodeInteger(scratch, value []byte, from, to shard.Column) ([]byte, bool) {
	n, negative := readInteger(value, from)
	recoded := binary.LittleEndian.AppendUint64(scratch, n)[:integerSize(byte(to.Type))]
	back, backNegative := readInteger(recoded, to)
	return recoded, back == n && backNegative == negative
}

// readInteger returns a value of the binary protocol, extended to 64 bits.
func readInteger(value []byte, c shard.Column) (n uint64, negative bool) {
	if negative = c.Type&wire.Unsigned == 0 && value[len(value)-1] >= 0x80; negative {
		n = math.MaxUint64
	}
	for i := len(value) - 1; i >= 0; i-- {
		n = n<<8 | uint64(value[i])
	}
	return n, negative
}

// integerSize returns the bytes that a type has in the binary protocol, or 0 if it is no integer.
func integerSize(t byte) int {
	switch t {
	case mysql.MYSQL_TYPE_TINY:
		return 1
	case mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_YEAR:
		return 2
	case mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG:
		return 4
	case mysql.MYSQL_TYPE_LONGLONG:
		return 8
	}
	return 0
}

func isDate(t byte) bool {
	return t == mysql.MYSQL_TYPE_DATE || t == mysql.MYSQL_TYPE_DATETIME || t == mysql.MYSQL_TYPE_TIMESTAMP
}

func isString(t byte) bool {
	return t == mysql.MYSQL_TYPE_VARCHAR || t == mysql.MYSQL_TYPE_JSON || (t >= mysql.MYSQL_TYPE_ENUM && t <= mysql.MYSQL_TYPE_STRING)
}
