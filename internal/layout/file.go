package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/partition"
)

// New returns a layout without tables, whose partitions are dealt in turn over the file's shards.
func New(file *config.Config, defaultSchema string) *Layout {
	l := &Layout{Schema: defaultSchema, Partitions: file.Partitions, Tables: map[string]*Table{}}
	for _, s := range file.Shards {
		l.Shards = append(l.Shards, s.Name)
	}
	for i := range file.Partitions.Count {
		l.Owners = append(l.Owners, i%len(l.Shards))
	}
	return l
}

// Line returns the line on which the file lists a table, or 0.
func (l *Layout) Line(file *config.Config, label string) int {
	for _, t := range file.Tables {
		if l.canonical(t.Name) == label {
			return t.Line
		}
	}
	return 0
}

func (l *Layout) canonical(label string) string { return l.Label(l.NameOf(label)) }

// Adopt takes over the file's tables, or says where the file disagrees with the layout. A table
// that does not exist may change in any way, and one that does only in its key. Resolve then makes
// sure that new tables are empty and that no rows lose their key.
func (l *Layout) Adopt(file *config.Config) error {
	if file.Partitions != l.Partitions {
		return file.Errorf(0, "partitions is %s, but the shards were set up with %s: restore that setting",
			spell(file.Partitions), spell(l.Partitions))
	}
	listed := map[string]bool{}
	for _, t := range file.Tables {
		listed[l.canonical(t.Name)] = true
		if err := l.adopt(file, t); err != nil {
			return err
		}
	}
	for _, label := range l.labels() {
		switch t := l.Tables[label]; {
		case listed[label]:
		case !t.Exists:
			delete(l.Tables, label)
		case t.Listed != nil:
			return file.Errorf(0, "table %q is placed by %s, but the file no longer lists it: list it again, or drop the table first",
				label, t.Spec.Strategy)
		}
	}
	return nil
}

func (l *Layout) adopt(file *config.Config, entry config.Table) error {
	label := l.canonical(entry.Name)
	want := Spec{Strategy: entry.Strategy, Range: entry.Partitions, Key: entry.Key,
		PartitionColumn: entry.PartitionColumn, ReplicationKey: entry.ReplicationKey}
	if entry.Parent != "" {
		want.Parent = l.canonical(entry.Parent)
	}
	t := l.Tables[label]
	switch {
	case t == nil || !t.Exists:
		l.Tables[label] = &Table{Name: l.NameOf(label), Listed: &want, Spec: want.clone()}
		return nil
	case t.Listed != nil && l.conflict(want, *t.Listed) == "" && l.sameKeys(want, *t.Listed):
		return nil
	}
	if conflict := l.conflict(want, t.Spec); conflict != "" {
		return file.Errorf(entry.Line, "table %q %s: restore that setting, or drop the table first", label, conflict)
	}
	t.Listed, t.Spec, t.Edited = &want, want.clone(), true
	return nil
}

// conflict returns how the file differs from a stored entry, in all but the keys.
func (l *Layout) conflict(file, stored Spec) string {
	differ := func(setting string, file, stored any) string {
		return fmt.Sprintf("has %s %q in the file, but was placed with %q", setting, file, stored)
	}
	switch {
	case file.Strategy != stored.Strategy:
		return differ("strategy", file.Strategy, stored.Strategy)
	case file.Parent != stored.Parent:
		return differ("parent", file.Parent, stored.Parent)
	case file.Range != stored.Range:
		return differ("partitions", spell(file.Range), spell(stored.Range))
	case !l.sameName(file.PartitionColumn, stored.PartitionColumn):
		return differ("partition_column", file.PartitionColumn, stored.PartitionColumn)
	}
	return ""
}

func (l *Layout) sameKeys(a, b Spec) bool {
	return slices.EqualFunc(a.Key, b.Key, l.sameName) && slices.EqualFunc(a.ReplicationKey, b.ReplicationKey, l.sameName)
}

func spell(r partition.Range) string { return fmt.Sprintf("{start: %d, count: %d}", r.Start, r.Count) }

func list(names []string) string { return `"` + strings.Join(names, `", "`) + `"` }
