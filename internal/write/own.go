package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// ownRow is the last row with a generated id that the open transaction inserted into a table. Nobody
// else can move it.
type ownRow struct {
	key  *schema.Key
	id   int64
	part partition.ID
}

// noteOwn lets the transaction's later children of the row do without a lookup.
func (in *insertion) noteOwn() {
	r := in.rows[len(in.rows)-1]
	if in.alone || r.id == 0 || !in.table.Sharded() || len(in.table.Placement.Children) == 0 || in.resolvesConflicts() {
		return
	}
	if key := idKey(in.table); key != nil {
		in.forgetOwn(key)
		in.own = append(in.own, ownRow{key, r.id, r.part})
	}
}

func (s *Session) forgetOwn(key *schema.Key) {
	s.own = slices.DeleteFunc(s.own, func(o ownRow) bool { return o.key == key })
}

// ownParent returns the partition of a parent that noteOwn has seen.
func (in *insertion) ownParent(l schema.Locator, key value.Key) (partition.ID, bool) {
	id, isID := key.Int()
	for _, o := range in.own {
		if isID && o.key == l.Key && o.id == id && in.isTied(in.table) {
			return o.part, true
		}
	}
	return 0, false
}

// hasOwnParents reports whether the constants of all rows name such parents.
func (in *insertion) hasOwnParents(l schema.Locator) bool {
	at := slices.Index(in.columns, l.Columns[0])
	return len(in.own) > 0 && len(l.Columns) == 1 && at >= 0 && !slices.ContainsFunc(in.rows, func(r row) bool {
		c := r.cells[at]
		if !in.quickKey(&c) {
			return true
		}
		_, own := in.ownParent(l, c.key)
		return !own
	})
}
