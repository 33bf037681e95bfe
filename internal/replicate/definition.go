package replicate

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/shardway/shardway/internal/replicate/change"
)

// step is what it takes to follow a change of a table's definition, from the least to the most.
type step uint8

const (
	keep step = iota
	reshape
	copyFirst // there is no complete copy to follow
	recopy
	halt
)

type difference struct {
	step  step
	cause string
}

func (d *difference) raise(s step, format string, args ...any) {
	if s > d.step {
		*d = difference{s, fmt.Sprintf(format, args...)}
	}
}

// compare returns how a table has changed. now is nil if it is gone.
func compare(was, now *change.Table) (d difference) {
	if now == nil {
		return difference{halt, "it was dropped or renamed"}
	}
	if was.Parts != now.Parts || was.Unlogged != now.Unlogged {
		d.raise(recopy, "it was created anew, or its partitions have changed")
	}
	if !reflect.DeepEqual(was.Cascades, now.Cascades) {
		d.raise(recopy, "its foreign keys have changed")
	}
	if !slices.Equal(was.Keys, now.Keys) {
		d.raise(recopy, "its keys have changed")
	}
	for _, c := range now.Columns {
		old := counterpart(c, was.Columns)
		switch {
		case old == nil:
			d.raise(recopy, "column %q was added", c.Name)
		case old.Name != c.Name && was.Parts == now.Parts:
			d.raise(halt, "column %q was renamed to %q", old.Name, c.Name)
		case old.Type != c.Type && old.Name == c.Name:
			d.raise(halt, "the type of column %q has changed", c.Name)
		case old.Generated != c.Generated, old.Stamp != c.Stamp && was.Storage != now.Storage:
			d.raise(recopy, "column %q was rewritten", c.Name)
		case old.Attributes != c.Attributes:
			d.raise(recopy, "the type of column %q has other attributes", c.Name)
		case !among(old.Labels, c.Labels):
			d.raise(halt, "a label of the type of column %q was renamed", c.Name)
		case len(old.Labels) < len(c.Labels):
			d.raise(reshape, "the type of column %q has a new label", c.Name)
		}
	}
	if was.Rest != now.Rest {
		d.raise(reshape, "its indexes, checks or defaults have changed")
	}
	for _, old := range was.Columns {
		if counterpart(old, now.Columns) == nil {
			d.raise(reshape, "column %q was dropped", old.Name)
		}
	}
	return d
}

// Rewritten reports whether a table's rows may have changed with its definition.
func Rewritten(was, now *change.Table) bool { return compare(was, now).step >= recopy }

func among(some, all map[string]string) bool {
	for id, label := range some {
		if all[id] != label {
			return false
		}
	}
	return true
}

// counterpart finds a column in another version of its table.
func counterpart(c change.Column, columns []change.Column) *change.Column {
	for i, other := range columns {
		if other.ID == c.ID && (c.ID != 0 || other.Name == c.Name) {
			return &columns[i]
		}
	}
	return nil
}
