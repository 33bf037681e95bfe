package refresh

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

const (
	// A condition names keysAtOnce keys, or as many as take keyBytes. MariaDB would make a subquery of
	// 1,000, and then scan the table for a DELETE.
	keysAtOnce = 999
	keyBytes   = 256 << 10
	// seenBytes bounds what a keySet remembers, to leave out keys that come again.
	seenBytes = 8 << 20
	// hintLimit is the most partitions that a condition lists.
	hintLimit = 1024
)

// unpack is the reverse of spool.AppendRow.
func unpack(packed []byte) (row [][]byte) {
	for len(packed) > 0 {
		size, n := binary.Uvarint(packed)
		if packed = packed[n:]; size == 0 {
			row = append(row, nil)
		} else {
			row, packed = append(row, packed[:size-1]), packed[size-1:]
		}
	}
	return row
}

// queue is rows that wait, in bounded memory.
type queue struct {
	store  rowstore.Store
	next   int64
	packed []byte
}

func (q *queue) add(row [][]byte) error {
	q.packed = spool.AppendRow(q.packed[:0], row)
	return q.store.Add(q.packed)
}

func (q *queue) waiting() bool { return q.next < q.store.Len() }

// take returns the next rows: count of them, or as many as take size.
func (q *queue) take(count, size int) (rows [][][]byte, err error) {
	for ; q.waiting() && len(rows) < count && size > 0; q.next++ {
		packed, err := q.store.Row(q.next)
		if err != nil {
			return nil, err
		}
		rows, size = append(rows, unpack(bytes.Clone(packed))), size-len(packed)
	}
	return rows, nil
}

// keySet is a queue of keys, most of them distinct.
type keySet struct {
	queue
	seen map[string]bool
	size int
	// forgot says that a key may be there twice.
	forgot bool
}

func (s *keySet) add(key [][]byte) error {
	const entrySize = 48
	s.packed = spool.AppendRow(s.packed[:0], key)
	if s.seen[string(s.packed)] {
		return nil
	}
	if s.size += len(s.packed) + entrySize; s.seen == nil || s.size > seenBytes {
		s.seen, s.size, s.forgot = map[string]bool{}, 0, s.seen != nil
	}
	s.seen[string(s.packed)] = true
	return s.store.Add(s.packed)
}

// marks is the rows of one table that a round refreshes.
type marks struct {
	keySet
	// whole says that any row may differ, and anew that all are deleted and copied.
	whole, anew bool
	// parts is the partitions in which the rows are or were, unless anywhere is set.
	parts    map[string]bool
	anywhere bool
}

func (r *round) marksOf(t *flowTable) *marks {
	if r.marks[t] == nil {
		r.marks[t] = &marks{parts: map[string]bool{}}
	}
	return r.marks[t]
}

// markWhole marks a table, and all that its changes can reach.
func (r *round) markWhole(t *flowTable) {
	if m := r.marksOf(t); !m.whole {
		m.whole = true
		for _, link := range t.ties {
			r.markWhole(link.child)
		}
	}
}

// markChange marks what a change in a shard's log may have touched.
func (r *round) markChange(c *change.Change) error {
	t, columns := r.plan.named[c.Relation.Name], c.Relation.Columns
	switch {
	case c.Relation.Name.Name == "":
		r.Log.Warn("all tables are compared", "cause", c.Cause)
		for _, t := range r.plan.tables {
			r.markWhole(t)
		}
	case t == nil || c.Kind == change.Redefine:
	case c.Kind >= change.Truncate:
		r.markWhole(t)
	default:
		tells := c.Kind != change.Update || slices.ContainsFunc(t.telling, func(name string) bool {
			at := slices.Index(columns, name)
			return at < 0 || !bytes.Equal(c.Old[at], c.New[at]) || (c.Old[at] == nil) != (c.New[at] == nil)
		})
		follows := func(link *tie) bool { return tells && (c.Kind != change.Insert || link.adopts) }
		for _, row := range [...][][]byte{c.Old, c.New} {
			if len(row) > 0 {
				if err := r.markRow(t, columns, row, follows); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func always(*tie) bool { return true }

// markRow marks a row with the given columns, and has its children by some ties looked for.
func (r *round) markRow(t *flowTable, columns []string, row [][]byte, follows func(*tie) bool) error {
	m := r.marksOf(t)
	key := pick(namesOfColumns(t.match), columns, row)
	if key == nil {
		r.markWhole(t)
		return nil
	}
	if c := t.partitionColumn(); c != nil {
		if part := pick([]string{c.Name}, columns, row); part == nil || part[0] == nil {
			m.anywhere = true
		} else {
			m.parts[string(part[0])] = true
		}
	}
	for _, link := range t.ties {
		if !follows(link) {
			continue
		}
		if r.parents[link] == nil {
			r.parents[link] = new(keySet)
		}
		if parent := pick(link.refers, columns, row); parent == nil {
			r.markWhole(link.child)
		} else if !slices.ContainsFunc(parent, func(v []byte) bool { return v == nil }) {
			if err := r.parents[link].add(parent); err != nil {
				return err
			}
		}
	}
	return m.add(key)
}

// pick returns the wanted values of a row with the given columns, or nil if it lacks one.
func pick(wanted, columns []string, row [][]byte) (values [][]byte) {
	for _, name := range wanted {
		at := slices.Index(columns, name)
		if at < 0 {
			return nil
		}
		values = append(values, row[at])
	}
	return values
}

func (t *flowTable) partitionColumn() *schema.Column {
	if t.Placement == nil {
		return nil
	}
	return t.Placement.Column
}

// marking returns the columns that markRow needs.
func (t *flowTable) marking() []*schema.Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool {
		return !slices.Contains(t.match, c) && !slices.ContainsFunc(t.ties, func(link *tie) bool { return slices.Contains(link.refers, c.Name) })
	})
}

// markChildren marks the rows that the marked ones may have reached, as both sides have them, at any depth.
func (r *round) markChildren() error {
	for again := true; again; {
		again = false
		for link, parents := range r.parents {
			for parents.waiting() {
				keys, err := parents.take(keysAtOnce, keyBytes)
				if err == nil {
					err = r.markChildrenOf(link, r.among(link.key, keys))
				}
				if again = true; err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *round) markChildrenOf(link *tie, condition string) error {
	t, columns := link.child, link.child.marking()
	if r.marksOf(t).whole && (r.marksOf(t).anew || len(r.To) == 1) {
		return nil
	}
	items, names := append(r.values(columns), "1"), namesOfColumns(columns)
	look := func(conns []shard.Conn, hint string) error {
		for _, c := range conns {
			err := r.each(c, t.selectSQL(items, hint, condition), func(row [][]byte) error {
				if link.rewrites && !t.unique { // nothing tells what such a row has become
					r.markWhole(t)
				}
				return r.markRow(t, names, row, always)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	hint := t.hint(nil)
	if err := look(r.sourcesOf(t), hint); err != nil {
		return err
	}
	return look(r.targetsOf(t), r.theirs(hint))
}

// markDifferences marks the rows of a table that its checksums show to differ.
func (r *round) markDifferences(t *flowTable) error {
	columns := t.marking()
	items, names := r.values(columns), namesOfColumns(columns)
	_, differing, err := r.pair(t.table, r.sourcesOf(t), r.targetsOf(t), r.throttle)
	for _, p := range differing {
		if err != nil {
			break
		}
		err = p.walk(items, items, func(theirs, ours *side) error {
			for _, s := range [...]*side{theirs, ours} {
				if s == nil {
					continue
				}
				if err := r.markRow(t, names, s.values(), always); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return err
}

// hint returns a condition on the partition column, which may lead the table's indexes. m may be nil.
func (t *flowTable) hint(m *marks) string {
	c := t.partitionColumn()
	if c == nil || t.Placement.Range.Count > hintLimit && (m == nil || m.anywhere) {
		return ""
	}
	var parts []string
	if m != nil && !m.anywhere && t.unique {
		parts = slices.Sorted(maps.Keys(m.parts))
	} else {
		for i := range t.Placement.Range.Count {
			parts = append(parts, strconv.Itoa(t.Placement.Range.Start+i))
		}
	}
	return c.SQL + " IN (" + strings.Join(parts, ",") + ")"
}

// theirs returns a hint for the destinations. The source may lack the column, or have other values in it.
func (r *round) theirs(hint string) string {
	if r.Next == nil {
		return ""
	}
	return hint
}

// among returns a condition for the rows that have one of some keys.
func (m *Mirror) among(columns []*schema.Column, keys [][][]byte) string {
	last := len(columns) - 1
	lists := map[string][]string{} // of the last column's values, by the tests of the others
	var terms []string
	for _, key := range keys {
		var tests string
		for i, c := range columns[:last] {
			tests += m.equals(c, key[i]) + " AND "
		}
		if key[last] == nil {
			terms = append(terms, tests+m.equals(columns[last], nil))
		} else {
			lists[tests] = append(lists[tests], m.constant(columns[last], key[last]))
		}
	}
	for tests, list := range lists {
		terms = append(terms, tests+columns[last].SQL+" IN ("+strings.Join(list, ",")+")")
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

func (m *Mirror) equals(c *schema.Column, v []byte) string {
	if v == nil {
		return c.SQL + " IS NULL"
	}
	return c.SQL + " = " + m.constant(c, v)
}

func (m *Mirror) constant(c *schema.Column, v []byte) string {
	constant := m.SQL.Write.Staging.Constant(c.Type, v)
	if c.Type.Family == value.Other {
		return strings.ReplaceAll(string(m.SQL.Write.Typed(c.Type)), value.Hole, constant)
	}
	return constant
}
