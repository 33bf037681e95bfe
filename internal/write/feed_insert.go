package write

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
)

// insertBytes is the size at which an INSERT that stands in for a stream takes no more rows.
const insertBytes = 512 << 10

// isAboutValue reports whether an error blames the data of a row.
func isAboutValue(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return false
	}
	const invalidText, truncated, wrongValue, checkFailed = 1300, 1265, 1366, 3819
	state := cmp.Or(e.Code, e.State)
	return slices.Contains([]string{"22", "23", "45"}, state[:min(2, len(state))]) ||
		slices.Contains([]uint16{invalidText, truncated, wrongValue, checkFailed}, e.Number)
}

// insertAll writes portions with INSERT statements.
func (l *loading) insertAll(portions []portion) (results []shard.Result, failure error) {
	results = make([]shard.Result, len(portions))
	for i, p := range portions {
		var err error
		for from := 0; from < p.count && err == nil; {
			var result shard.Result
			result, from, err = l.insertSome(p, from, p.count)
			results[i].Add(result)
		}
		if _, located := errors.AsType[*RowError](err); err != nil && !located {
			return nil, err
		} else if err != nil {
			failure = earlier(failure, err)
		}
	}
	return results, failure
}

// insertSome inserts some of the rows in a range, and returns where it stopped. It finds the line
// of a bad row by halving, since a failed statement leaves nothing behind.
func (l *loading) insertSome(p portion, from, to int) (result shard.Result, next int, err error) {
	sql, next, whole := l.insertOf(p, from, to)
	if !whole {
		return result, next, &RowError{Line: p.line(next), Err: sqlerr.Refuse("Turn local_infile on at the shards, or give each row all its fields.",
			"row %d lacks fields, which a shard without LOAD DATA LOCAL cannot make up for", p.line(next))}
	}
	result, err = l.Tx.Run(p.shard, txn.Write, &shard.Request{SQL: sql}, nil)
	if err == nil {
		count := uint64(next - from)
		result.Info = shard.Info{Kind: shard.LoadedInfo, A: count, B: result.Rows - min(result.Rows, count)}
	}
	switch {
	case !isAboutValue(err) || p.line == nil:
		return result, next, err
	case next-from > 1:
		return l.insertSome(p, from, from+(next-from)/2)
	}
	_, column := l.Dialect.Bulk.Locate(err)
	return result, next, &RowError{Line: p.line(from), Column: column, Err: l.Dialect.Bulk.Renumber(err, p.line(from))}
}

// insertOf returns an INSERT of rows up to next, unless that row is not whole.
func (l *loading) insertOf(p portion, from, to int) (sql []byte, next int, whole bool) {
	isVariable := func(target string) bool { return target[0] == '@' }
	columns := strings.Join(slices.DeleteFunc(slices.Clone(l.targets), isVariable), ", ")
	sql = []byte(l.verb + " INTO " + l.table + " (" + columns + ") VALUES ")
	var parts [][]byte
	var row []byte
	for next = from; next < to && len(sql) < insertBytes; next++ {
		parts = p.parts(parts[:0], next)
		row = l.format.AppendRow(row[:0], len(l.targets), parts)
		sql = append(sql, '(')
		rest, separator := row[:len(row)-1], ""
		for _, target := range l.targets {
			if rest == nil {
				return nil, next, false
			}
			var field []byte
			if field, rest = l.format.Cut(rest); !isVariable(target) {
				constant, _ := l.format.Constant(&anyType, field)
				sql, separator = append(append(sql, separator...), constant...), ","
			}
		}
		sql = append(sql, ')', ',')
	}
	return sql[:len(sql)-1], next, true
}

var anyType value.Type
