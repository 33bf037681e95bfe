package write

import (
	"math/rand/v2"
	"strconv"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/shard"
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
	r, syntax := &in.rows[0], in.stmt().Text.Syntax
	in.claims, in.claimed = in.claims[:0], in.claimed[:0]
	for _, e := range in.appendEntries(nil, in.table, r.cells, r.part, nil) {
		start := len(in.claimed)
		row := append(strconv.AppendInt(append(in.claimed, '('), int64(e.key.Directory), 10), ',')
		row = append(strconv.AppendInt(append(syntax.AppendBytes(row, e.digest), ','), int64(e.part), 10), ',')
		in.claimed = append(strconv.AppendInt(row, rand.Int64(), 10), ')')
		in.claims = append(in.claims, lane.Entry{Home: e.home, Row: in.claimed[start:]})
	}
	at := in.shardOf(r.part)
	request, start := in.request(at, in.rows)
	if result, ran, err = in.Host.Together(at, request, start, in.claims, sink); !ran || err != nil {
		return result, ran, err
	}
	return result, true, in.reportIDs(&result)
}
