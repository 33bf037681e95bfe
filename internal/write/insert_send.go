package write

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

func (in *insertion) shardOfRow(r row) int {
	if !in.table.Sharded() {
		return 0
	}
	return in.shardOf(r.part)
}

// byShard returns the rows of each shard, in order.
func (in *insertion) byShard(rows []row) [][]row {
	groups := make([][]row, len(in.Databases))
	for _, r := range rows {
		at := in.shardOfRow(r)
		groups[at] = append(groups[at], r)
	}
	return groups
}

func (in *insertion) shardsOf(rows []row) (shards []int) {
	for _, r := range rows {
		if at := in.shardOfRow(r); !slices.Contains(shards, at) {
			shards = append(shards, at)
		}
	}
	return shards
}

// build appends the INSERT of some rows.
func (in *insertion) build(b *rewrite.Builder, rows []row) *rewrite.Builder {
	in.buildRows(b, rows)
	return in.appendTail(b)
}

// buildRows appends the statement up to its tail, and returns where its first row starts.
func (in *insertion) buildRows(b *rewrite.Builder, rows []row) (start int) {
	return in.appendRows(b.Copy(in.Head), rows)
}

// appendRows appends the columns and the rows, and returns where the first row starts.
func (in *insertion) appendRows(b *rewrite.Builder, rows []row) (start int) {
	// A column that shardway only had to know stays out, unless there is no other.
	listed := in.listed[:0]
	for at := range in.columns[:len(in.columns)-len(in.table.Terms)] {
		if at < in.given || slices.ContainsFunc(rows, func(r row) bool { return r.cells[at].form != omitted }) {
			listed = append(listed, at)
		}
	}
	in.listed = listed
	b.SQL(" (")
	for i, at := range listed {
		b.Comma(i).SQL(in.columns[at].SQL)
	}
	if len(listed) == 0 {
		b.SQL(in.table.Columns[0].SQL)
	}
	b.SQL(") ")
	if in.overrides {
		b.SQL(in.Dialect.Overriding, " ")
	}
	start = b.SQL("VALUES ").Len()
	for i, r := range rows {
		b.Comma(i).SQL("(")
		for j, at := range listed {
			if c := &r.cells[at]; c.form == omitted {
				b.Comma(j).SQL("DEFAULT")
			} else {
				c.appendTo(b.Comma(j))
			}
		}
		if len(listed) == 0 {
			b.SQL("DEFAULT")
		}
		b.SQL(")")
	}
	return start
}

// send inserts placed rows.
func (in *insertion) send(rows []row, sink shard.Sink) (result shard.Result, err error) {
	first := in.shardOfRow(rows[0])
	if slices.ContainsFunc(rows[1:], func(r row) bool { return in.shardOfRow(r) != first }) {
		err = in.Tx.Atomically(func() error {
			return in.withOneClock(in.shardsOf(rows), in.hasClockDefault(), func() (err error) {
				result, err = in.spread(rows, sink)
				return err
			})
		})
		return result, err
	}
	if err := in.shareClock(first); err != nil {
		return result, err
	}
	request, row := in.request(first, rows)
	result, err = in.Host.Alone(first, request, row, sink)
	return in.orAsQuery(result, err, first, rows, sink)
}

// spread inserts rows that go to several shards.
func (in *insertion) spread(rows []row, sink shard.Sink) (total shard.Result, err error) {
	if err := in.freezeClockDefaults(); err != nil {
		return total, err
	}
	if !in.ReturningSpan.Empty() && in.maySkipRows() {
		return in.sendInRuns(rows, sink)
	}
	var parts []txn.Part
	groups := in.byShard(rows)
	for at, group := range groups {
		if len(group) > 0 {
			parts = append(parts, txn.Part{Shard: at, Request: in.build(in.part(at), group).Request()})
		}
	}
	replies := make([]returned, len(groups))
	once, messages := &headerOnce{Sink: sink}, numbering{insertion: in, rows: rows}
	defer in.muteWarnings()()
	defer func() { in.report(messages.warnings) }()
	err = in.Tx.RunAll(txn.Write, parts, func(conns []shard.Conn) error {
		for i, c := range conns {
			at := parts[i].Shard
			replies[at].Sink = once
			result, err := messages.relay(at, c, &replies[at])
			if in.failedAlone(groups[at], err) {
				if err = c.Send(in.asQuery(in.part(at), groups[at][0]).Request()); err == nil {
					result, err = messages.relay(at, c, &replies[at])
				}
			}
			if err != nil {
				return err
			}
			total.Add(in.counted(result, len(groups[at])))
		}
		return nil
	})
	for _, r := range rows {
		if reply := &replies[in.shardOfRow(r)]; err == nil && len(reply.rows) > 0 {
			err, reply.rows = sink.Row(reply.rows[0]), reply.rows[1:]
		}
	}
	return total, err
}

// returned is a sink that holds a shard's RETURNING rows until their turn.
type returned struct {
	shard.Sink
	rows [][]byte
}

func (r *returned) Row(row []byte) error {
	r.rows = append(r.rows, bytes.Clone(row))
	return nil
}

// maySkipRows reports whether a row can be absent from RETURNING, and may be sent apart from the
// others. PostgreSQL must see together two rows that would update the same one.
func (in *insertion) maySkipRows() bool {
	c := in.Conflict
	if c == nil || len(c.Set) == 0 {
		return c != nil || in.Ignore
	}
	seen := map[string]bool{}
	for _, r := range in.rows {
		seen[string(joinKeys(r.cells, in.table.Placement.Key))] = true
	}
	return c.Where != nil && len(seen) == len(in.rows)
}

// sendInRuns sends each run of rows for one shard by itself, which keeps the order of RETURNING.
func (in *insertion) sendInRuns(rows []row, sink shard.Sink) (total shard.Result, err error) {
	once := &headerOnce{Sink: sink}
	for len(rows) > 0 {
		at, n := in.shardOfRow(rows[0]), 1
		for n < len(rows) && in.shardOfRow(rows[n]) == at {
			n++
		}
		result, err := in.sendTo(at, rows[:n], once)
		if err != nil {
			return total, err
		}
		total.Add(result)
		rows = rows[n:]
	}
	return total, nil
}

// sendTo inserts a part of the statement's rows on one shard.
func (in *insertion) sendTo(at int, rows []row, sink shard.Sink) (shard.Result, error) {
	if in.carrier != nil {
		return in.carrier(rows)
	}
	if err := in.shareClock(at); err != nil {
		return shard.Result{}, err
	}
	result, err := in.Tx.Run(at, txn.Write, in.build(in.on(at), rows).Request(), sink)
	result, err = in.orAsQuery(result, err, at, rows, sink)
	return in.counted(result, len(rows)), err
}
