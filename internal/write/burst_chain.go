package write

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// step is a change that leaves its row's key as it is.
type step struct {
	values [][]byte
	change *RowChange
	chain  int32
	next   int32 // in its chain, or 0
	op     Op
	does   deed
}

// deed is what is left to do for a step once the set-wise statements have run.
type deed uint8

const (
	nothing deed = iota
	insertsRow
	updatesRow
)

// chain is the steps that name one row.
type chain struct {
	values      [][]byte // after all its steps
	entry       *entry   // that led to its shard, if one did
	first, last int32
	found       int32 // how many rows it matched
	shard       int32 // that holds its row, or anyShard
	part        partition.ID
	drift       drift
	deletes     bool // one of its steps does
	updates     bool // one of its steps may
	unnamed     bool // NULLs in its key make it name no row
	staged      bool
}

const anyShard = -1

// drift is how the delicate columns of a row change.
type drift uint8

const (
	steady drift = iota
	// renames is set if only columns change whose sole part is to be unique.
	renames
	drifts
	// renumbers is set if one of them is always generated, which no UPDATE may otherwise mention.
	renumbers
)

// round is some steps that are applied together.
type round struct {
	*burst
	steps  []step
	chains []chain
	keys   []value.Key // by step, if the key's columns all have keys
	// holders has the shard of each row that a chain matched, where the key is not unique.
	holders map[int32][]int
	// unsettled has the chains that the set-wise statements leave out, though they matched.
	unsettled []int32
	// givesUp has the present values of the renamable columns that a chain changes.
	givesUp  map[int32][][]byte
	copies   []oneCopy
	expected [2]int // rows for the set-wise UPDATE and DELETE
}

// apply applies changes: in one round, unless one of them needs a statement of its own.
func (b *burst) apply(changes []RowChange) error {
	if !b.Resilient && !slices.ContainsFunc(changes, func(c RowChange) bool { return c.Op != InsertRow }) {
		b.counts.Inserted += int64(len(changes))
		return b.insertRows(len(changes), func(i int) (int64, [][]byte) { return changes[i].Line, changes[i].New })
	}
	steps := make([]step, 0, len(changes))
	for i := range changes {
		c := &changes[i]
		rekeys := differ(b.key, c.Old, c.New)
		switch {
		case c.Op == DeleteRow:
			steps = append(steps, step{op: DeleteRow, values: c.Old, change: c})
		case (rekeys || differ(b.delicate, c.Old, c.New)) && (b.exact || !b.staysPut()):
			// With triggers and foreign keys off, nothing tells this from an update.
			steps = append(steps, step{op: DeleteRow, values: c.Old, change: c}, step{op: InsertRow, values: c.New, change: c})
		case !rekeys:
			steps = append(steps, step{op: c.Op, values: c.New, change: c})
		default:
			if err := b.play(steps); err != nil {
				return err
			}
			if err := b.rekey(c); err != nil {
				return err
			}
			steps = steps[:0]
		}
	}
	return b.play(steps)
}

func (b *burst) staysPut() bool {
	return b.Table.Sharded() && b.Table.Placement.Strategy == partition.ParentChild
}

// differ reports whether two rows, if there are two, differ in some places.
func differ(places []int, a, b [][]byte) bool {
	return a != nil && b != nil && slices.ContainsFunc(places, func(at int) bool { return !sameValue(a[at], b[at]) })
}

func sameValue(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// play applies one round.
func (b *burst) play(steps []step) error {
	if len(steps) == 0 {
		return nil
	}
	r := round{burst: b, steps: steps}
	for _, phase := range []func() error{r.coalesce, r.route, r.applyStaged, r.applyRest} {
		if err := phase(); err != nil {
			return err
		}
	}
	return nil
}

// keysOf returns the keys that the rows of some steps have in some columns.
func (r *round) keysOf(columns []*schema.Column, count int, row func(i int) [][]byte) ([]value.Key, error) {
	places := make([]int, len(columns))
	for i, c := range columns {
		places[i] = slices.Index(r.Columns, c)
	}
	values := make([][]byte, len(places))
	return r.rowKeys(columns, count, func(i int) [][]byte {
		whole := row(i)
		for i, at := range places {
			values[i] = whole[at]
		}
		return values
	})
}

// coalesce links the steps of each row into a chain. Values that shardway cannot compare go by their
// bytes: if two spellings match one row, the counts show it, and they come in separate attempts.
func (r *round) coalesce() (err error) {
	var keyed []*schema.Column
	var raw []int
	for _, at := range r.key {
		if c := r.Columns[at]; r.exact || c.Type.Family == value.Other {
			raw = append(raw, at)
		} else {
			keyed = append(keyed, c)
		}
	}
	var keys []value.Key
	if len(keyed) > 0 {
		if keys, err = r.keysOf(keyed, len(r.steps), func(i int) [][]byte { return r.steps[i].values }); err != nil {
			return err
		}
	}
	if len(raw) == 0 {
		r.keys = keys
	}
	r.chains = make([]chain, 0, len(r.steps))
	if r.keys != nil && ascend(r.keys) { // as in a sorted file, where no row comes twice
		for i := range r.steps {
			r.link(r.startChain(i), int32(i))
		}
		return nil
	}
	byName := make(map[string]int32, len(r.steps))
	var name []byte
	for i := range r.steps {
		s := &r.steps[i]
		if name = name[:0]; keys != nil {
			name = append(name, keys[i]...)
		}
		for _, at := range raw {
			name = appendRaw(name, s.values[at])
		}
		at, known := byName[string(name)]
		if !known || r.chains[at].unnamed {
			at = r.startChain(i)
			byName[string(name)] = at
		}
		r.link(at, int32(i))
	}
	return nil
}

func ascend(keys []value.Key) bool {
	for i := 1; i < len(keys); i++ {
		if bytes.Compare(keys[i-1], keys[i]) >= 0 {
			return false
		}
	}
	return true
}

func (r *round) startChain(first int) int32 {
	values := r.steps[first].values
	r.chains = append(r.chains, chain{first: int32(first), last: int32(first), values: values, unnamed: r.namesNoRow(values)})
	return int32(len(r.chains) - 1)
}

func appendRaw(name, v []byte) []byte {
	if v == nil {
		return append(name, 0)
	}
	return append(binary.AppendUvarint(name, uint64(len(v))+1), v...)
}

// namesNoRow reports whether a row has a NULL in each of the unique keys that it is to be found by.
// The database takes such rows to be different from all others.
func (r *round) namesNoRow(values [][]byte) bool {
	if r.Replica || len(r.Key.Unique) == 0 || !slices.ContainsFunc(r.key, func(at int) bool { return values[at] == nil }) {
		return false
	}
	return !slices.ContainsFunc(r.Key.Unique, func(k *schema.Key) bool {
		return k.NullsEqual || !slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return values[slices.Index(r.Columns, c)] == nil })
	})
}

// link adds a step to a chain.
func (r *round) link(at, index int32) {
	c, s := &r.chains[at], &r.steps[index]
	s.chain = at
	c.deletes = c.deletes || s.op == DeleteRow
	c.updates = c.updates || s.op != DeleteRow && !r.onlyInserts(s)
	if index == c.first {
		return
	}
	r.steps[c.last].next, c.last = index, index
	if c.deletes {
		return
	}
	for _, at := range r.delicate {
		if !sameValue(s.values[at], c.values[at]) {
			c.drift = max(c.drift, driftOf(r.Columns[at]))
		}
	}
	c.values = r.merge(c.values, s.values)
}

func driftOf(c *schema.Column) drift {
	if c.Always {
		return renumbers
	}
	return drifts
}

// onlyInserts reports whether a step adds a row even if there is one with its key.
func (b *burst) onlyInserts(s *step) bool { return s.op == InsertRow && (!b.Resilient || b.Duplicates) }

// merge returns a row's values after a later step. Its key keeps its spelling.
func (r *round) merge(values, later [][]byte) [][]byte {
	if !differ(r.key, values, later) {
		return later
	}
	merged := slices.Clone(later)
	for _, at := range r.key {
		merged[at] = values[at]
	}
	return merged
}
