package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// mayJoinOthers reports whether the INSERT is one row and its directory entries, and nothing else.
func (in *insertion) mayJoinOthers() bool {
	t := in.table
	return in.plan.Short && in.alone && hasDirectory(t) && !in.resolvesConflicts() &&
		(t.Placement.Strategy != partition.KeyAffinity || in.parentIsEnforced())
}

// joinOthers tries the INSERT in one transaction with other clients', on the bet that none of its
// entries exists yet. If it reports false, nothing was written, and the row keeps its values.
func (in *insertion) joinOthers(sink shard.Sink) (result shard.Result, ran bool, err error) {
	if err := in.findValues(); err != nil {
		return result, true, err
	}
	in.valued = true
	if err := in.place(); err != nil {
		return result, true, err
	}
	if err := in.jumpID(); err != nil {
		return result, true, err
	}
	r := &in.rows[0]
	in.claims = in.claims[:0]
	for _, k := range in.table.Keys {
		if k.Directory == 0 {
			continue
		}
		if key := joinKeys(r.cells, k.Parts()); k.Covers(key) {
			start, home := len(in.claimed), in.shardOf(in.table.Placement.Range.Home(key))
			in.claimed = partition.AppendDigest(in.claimed, key)
			in.claims = append(in.claims, lane.Entry{Home: home, Key: k.Directory, Digest: in.claimed[start:], Partition: int16(r.part)})
		}
	}
	at := in.shardOf(r.part)
	request, row := in.request(at, in.rows)
	if result, ran, err = in.Host.Together(at, request, row, in.claims, sink); !ran || err != nil {
		return result, ran, err
	}
	return result, true, in.reportIDs(&result)
}

// request returns the INSERT of rows for one shard, and its row if that may be merged.
func (in *insertion) request(at int, rows []row) (*shard.Request, lane.Row) {
	b := in.on(at)
	merged := lane.Row{Start: in.buildRows(b, rows), End: b.Len()}
	request := in.appendTail(b).Request()
	if len(rows) > 1 || !in.alone || !in.mergeable() {
		return request, lane.Row{}
	}
	if in.Dialect.Rebinds && !request.Prepared && in.Binder.Mode.UTF8 && in.bind(rows[0]) {
		merged.Values = in.bound
	}
	return request, merged
}

// mergeable reports whether the row means the same in one INSERT with other clients' rows.
func (in *insertion) mergeable() bool {
	computes := slices.ContainsFunc(in.Returning, func(item query.Item) bool { return item.Expr.Kind != query.Column && item.Expr.Kind != query.Star })
	refersToItself := slices.ContainsFunc(in.table.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == in.table })
	return (in.Tail.Empty() || in.Tail == in.ReturningSpan && !computes) && !refersToItself && !in.resolvesConflicts() &&
		(in.Tx.Settings().Strict || !in.Dialect.AutoIncrement)
}

// bind turns the cells that buildRows has listed into parameters, or reports false.
func (in *insertion) bind(r row) bool {
	in.bound = in.bound[:0]
	for _, at := range in.listed {
		c, start := &r.cells[at], len(in.claimed)
		switch {
		case c.form == numbered:
			in.claimed = strconv.AppendInt(in.claimed, c.number, 10)
		case c.form != written || c.expr.Kind != query.Literal:
			return false
		default:
			d := in.Binder.Datum(c.expr, c.column.Type)
			if d.Kind == value.Null {
				in.bound = append(in.bound, shard.Param{})
				continue
			}
			if !readsAlike(d.Kind, c.column.Type) {
				return false
			}
			in.claimed = append(in.claimed, d.Data...)
		}
		in.claimed = append(in.claimed, 0) // so that an empty string is not nil
		in.bound = append(in.bound, shard.Param{Data: in.claimed[start : len(in.claimed)-1]})
	}
	return true
}

// readsAlike reports whether a column stores the same from a literal's text as from the literal.
func readsAlike(kind value.Kind, t *value.Type) bool {
	switch kind {
	case value.String:
		return t.Name != "interval" // whose fields tell how a literal is read
	case value.Integer:
		return t.Family == value.Number
	case value.Decimal:
		return t.Family == value.Number && t.Bits == 0
	}
	return kind == value.Bool && t.Family == value.Boolean
}
