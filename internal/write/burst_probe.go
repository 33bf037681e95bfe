package write

import (
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// driftSQL returns an expression for the drift between a row and its staged values.
func (r *round) driftSQL() string {
	sql := ""
	for _, level := range []drift{renumbers, drifts, renames} {
		for _, at := range r.delicate {
			own := driftOf(r.Columns[at])
			if slices.Contains(r.renamable, at) {
				own = renames
			}
			if own == level {
				sql += fmt.Sprintf(" WHEN %s THEN %d", r.changedSQL(at), level)
			}
		}
	}
	if sql == "" {
		return "0"
	}
	return "CASE" + sql + " ELSE 0 END"
}

func (r *round) changedSQL(at int) string {
	c := r.Columns[at]
	return "NOT (" + r.Dialect.Staging.Equal(c.Type, "t."+c.SQL, "b."+stagedName(c), Comparison{Nulls: true, Exact: c.Feeds}) + ")"
}

// knowsRows reports whether the changes themselves say which rows exist, and that no delicate column
// changes. If they are wrong, the counts show it, and the change that is to blame gets a probe.
func (r *round) knowsRows() bool {
	return r.Replica && !r.Resilient && !r.single && len(r.Key.Unique) > 0 && !slices.ContainsFunc(r.steps, func(s step) bool {
		return s.op == UpsertRow || s.op == UpdateRow && len(r.delicate) > 0 && (s.change.Old == nil || differ(r.delicate, s.change.Old, s.values))
	})
}

func (r *round) assumeRows() {
	for i := range r.chains {
		if c := &r.chains[i]; c.staged && r.steps[c.first].op != InsertRow {
			c.found = 1
		}
	}
}

// probe finds out how many rows each chain matches, and whether it changes their delicate columns.
// It locks them only where the counts of the statements after it would not show another's change.
func (r *round) probe(join Join, shards []int) error {
	if r.Table.Replicated() {
		shards = shards[:1]
	}
	if len(r.Key.Unique) == 0 {
		r.holders = map[int32][]int{}
	}
	sql := r.Dialect.Staging.Select(join, "b."+stagedChain+", "+r.driftSQL()+r.givesUpSQL(), len(r.delicate) > 0 || r.maySkip())
	return r.Tx.RunAll(txn.Write, partsOf(shards, sql), func(conns []shard.Conn) error {
		for i, c := range conns {
			sink := r.eachRow(func(row [][]byte) error {
				r.noteMatch(shards[i], row)
				return nil
			})
			if _, err := shard.Relay(c, sink); err != nil {
				return err
			}
		}
		return nil
	})
}

// noteMatch takes a row of one shard's answer to a probe.
func (r *round) noteMatch(shardIndex int, record shard.Record) {
	at := int32(record.Int(0))
	c := &r.chains[at]
	c.found, c.drift = c.found+1, max(c.drift, drift(record.Int(1)))
	if c.drift != steady && len(r.renamable) > 0 {
		r.noteGivenUp(at, record[2:])
	}
	// No chain needs more rows than it has steps.
	if r.holders != nil && len(r.holders[at]) <= int(c.last-c.first) {
		r.holders[at] = append(r.holders[at], shardIndex)
	}
}
