package refresh

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

const (
	// A condition names keysAtOnce keys, or as many as take keyBytes. MariaDB would make a subquery of
	// 1,000, and then scan the table for a DELETE.
	keysAtOnce = 999
	keyBytes   = 256 << 10
	// hintLimit is the most partitions that a condition lists.
	hintLimit = 1024
)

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
			return at < 0 || !change.Same(c.Old[at], c.New[at])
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
	key := change.Pick(namesOfColumns(t.match), columns, row)
	if key == nil {
		r.markWhole(t)
		return nil
	}
	if c := t.partitionColumn(); c != nil {
		if part := change.Pick([]string{c.Name}, columns, row); part == nil || part[0] == nil {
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
		if parent := change.Pick(link.refers, columns, row); parent == nil {
			r.markWhole(link.child)
		} else if !change.HasNull(parent) {
			if err := r.parents[link].add(parent); err != nil {
				return err
			}
		}
	}
	return m.add(key)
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
