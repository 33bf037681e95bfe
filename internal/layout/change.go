package layout

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// Rename follows a table to its new name. The old name stays listed, if the file lists it.
func (l *Layout) Rename(from, to schema.Name) {
	l.renameKept(from, to)
	old, label := l.Label(from), l.Label(to)
	t := l.Tables[old]
	if t == nil || !t.Exists || old == label {
		return
	}
	l.vacate(old)
	t.Name, t.Listed = to, nil
	if taken := l.Tables[label]; taken != nil {
		t.Listed = taken.Listed
	}
	l.Tables[label] = t
	for _, child := range l.Tables {
		if child.Exists && child.Spec.Parent == old {
			child.Spec.Parent = label
		}
	}
}

// Alter follows the changes that one statement makes to a table's columns, all at once. Drop also
// stands for a column that stays but gets other values.
func (l *Layout) Alter(name schema.Name, changes []query.ColumnChange) {
	label := l.Label(name)
	t := l.Tables[label]
	if t == nil || !t.Exists {
		return
	}
	l.follow(&t.Spec.PartitionColumn, changes)
	for _, names := range [][]string{t.Spec.Key, t.Spec.ReplicationKey} {
		for i := range names {
			l.follow(&names[i], changes)
		}
	}
	for _, k := range t.Directory {
		l.followAll(k.Columns, changes)
		l.followAll(k.Inputs, changes)
	}
	if t.Rule != nil {
		l.followAll(t.Rule.Key, changes)
		l.followAll(t.Rule.Partition, changes)
	}
	for _, child := range l.Tables {
		if child.Spec.Parent == label && child.Rule != nil {
			l.followAll(child.Rule.ParentKey, changes)
		}
	}
}

// Restart makes the next Resolve give a table a new counter.
func (l *Layout) Restart(name schema.Name) {
	if t := l.Table(name); t != nil {
		t.Counter = 0
	}
}

func (l *Layout) followAll(columns []Column, changes []query.ColumnChange) {
	for i := range columns {
		columns[i].Lost = l.follow(&columns[i].Name, changes)
	}
}

func (l *Layout) follow(name *string, changes []query.ColumnChange) (lost bool) {
	old := *name
	for _, change := range changes {
		if !l.sameName(change.Name, old) {
			continue
		}
		lost = lost || change.Drop
		if change.NewName != "" {
			*name = change.NewName
		}
	}
	return lost
}
