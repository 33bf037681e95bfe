package dump

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/shardway/shardway/internal/mysql/stream"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Ranges implements refresh.Dialect. It cuts the primary key at its first column that is not constant.
func (d Dialect) Ranges(c shard.Conn, t *schema.Table, n int) ([]string, error) {
	whole := []string{""}
	if len(t.Keys) == 0 || !t.Keys[0].Primary || t.Keys[0].Inexact {
		return whole, nil
	}
	constant := "TRUE"
	for _, column := range t.Keys[0].Columns {
		if len(searchable([]*schema.Column{column})) == 0 || column.Type.Family == value.Enum || column.Type.Family == value.Other {
			break // its order is not that of its constants
		}
		from := fmt.Sprintf("SELECT %s FROM %s WHERE %s", column.SQL, t.SQL, constant)
		ends, err := shard.QueryGroup(c, wire.Codec{}, from+" ORDER BY 1 LIMIT 1", from+" ORDER BY 1 DESC LIMIT 1")
		if err != nil || len(ends[0]) == 0 {
			return whole, err
		}
		low, high := stream.Constant(column.Type, ends[0][0][0]), stream.Constant(column.Type, ends[1][0][0])
		if low == high {
			constant += " AND " + column.SQL + " = " + low
			continue
		}
		bounds, err := d.bounds(c, t, column, from, low, high, n)
		return between(constant, column, bounds), err
	}
	return whole, nil
}

// bounds returns rising constants that cut a column's values into about n even parts. Integers that
// lie densely need no look at the index.
func (d Dialect) bounds(c shard.Conn, t *schema.Table, column *schema.Column, from, low, high string, n int) (bounds []string, err error) {
	rows, _, err := d.Size(c, t)
	if err != nil {
		return nil, err
	}
	if column.Type.Bits > 0 {
		first, _ := new(big.Int).SetString(low, 10)
		span, _ := new(big.Int).SetString(high, 10)
		if span.Sub(span, first); span.IsInt64() && span.Int64() <= 4*rows {
			step := big.NewInt(span.Int64()/int64(n) + 1)
			for range n - 1 {
				bounds = append(bounds, first.Add(first, step).String())
			}
			return bounds, nil
		}
	}
	for last := low; len(bounds) < n-1; bounds = append(bounds, last) {
		found, err := shard.Query(c, wire.Codec{}, fmt.Sprintf("%s AND %s > %s ORDER BY 1 LIMIT 1 OFFSET %d", from, column.SQL, last, rows/int64(n)))
		if len(found) == 0 {
			return bounds, err
		}
		last = stream.Constant(column.Type, found[0][0])
	}
	return bounds, nil
}

func between(constant string, column *schema.Column, bounds []string) []string {
	conditions := make([]string, len(bounds)+1)
	for i := range conditions {
		parts := []string{constant}
		if i > 0 {
			parts = append(parts, column.SQL+" >= "+bounds[i-1])
		}
		if i < len(bounds) {
			parts = append(parts, column.SQL+" < "+bounds[i])
		}
		conditions[i] = strings.Join(parts, " AND ")
	}
	return conditions
}

// SampleSQL implements advise.Dialect. A large table with a plain key is sampled by ranges, and so is
// not read whole. Those of a composite key would hide how its first column is spread.
func (d Dialect) SampleSQL(c shard.Conn, t *schema.Table, items string, want, rows int64) ([]string, error) {
	const probes = 200
	from := "SELECT " + items + " FROM " + t.SQL + " WHERE "
	if rows > 100*want && len(t.Keys) > 0 && len(t.Keys[0].Columns) == 1 {
		queries, err := d.Ranges(c, t, probes)
		for i, condition := range queries {
			queries[i] = from + condition + " ORDER BY " + t.Keys[0].Columns[0].SQL
		}
		if err != nil || len(queries) > 1 {
			return queries, err
		}
	}
	return []string{fmt.Sprintf("%s RAND(1) < %g", from, float64(want)/float64(rows))}, nil
}
