package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
)

// upsertsAlike reports whether the dialect's Upsert does to the row of a key just what an update
// would, and to a missing one just what an insert would. It can fail where they would not, so a
// single change never relies on it.
func (r *round) upsertsAlike() bool {
	t := r.Table
	if r.Dialect.Staging.Upsert == nil || r.single || len(r.set) == 0 || len(r.delicate) > 0 || t.Triggers || len(t.KeptKeys) > 0 && !r.Replica {
		return false
	}
	if len(t.Keys) != 1 || t.Keys[0].Inexact || len(r.Key.Unique) != 1 || len(t.Keys[0].Columns) != len(r.key) {
		return false
	}
	if t.Placement != nil && (!t.Sharded() || hasDirectory(t) || t.Placement.Column != nil) {
		return false
	}
	return !slices.ContainsFunc(t.Columns, func(c *schema.Column) bool {
		return !slices.Contains(r.Columns, c) && !c.Generated && (c.Sequence != nil || c.First || c.Default == "" && !c.Nullable)
	})
}

// mergesWhole reports whether the round is upserts that need nothing but Upsert. A row whose place
// its key alone gives is staged just where a new one belongs.
func (r *round) mergesWhole() bool {
	if r.Replica || !r.upsertsAlike() {
		return false
	}
	l, _ := r.locator()
	return l.Key == nil && !slices.ContainsFunc(r.steps, func(s step) bool { return s.op != UpsertRow || !r.chains[s.chain].staged })
}

// upsert applies the staged updates with the dialect's Upsert, and returns how many rows that inserted.
func (r *round) upsert(shards []int, staging string) (inserted int64, err error) {
	var key []Assignment
	for _, at := range r.key {
		key = append(key, Assignment{Column: r.Columns[at].SQL, Value: "b." + stagedName(r.Columns[at])})
	}
	sql := r.Dialect.Staging.Upsert(r.only(Join{Table: r.Table.SQL, Staging: staging, On: "1 = 1"}, stagedUpdate), key, r.assignments())
	total, err := r.writeParts(partsOf(shards, sql), nil)
	return int64(total.Rows - 2*total.Info.B), err // a row that changed counts twice
}
