package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardway/shardway/partition"
)

var strategies = []string{
	string(partition.Hash), string(partition.RoundRobin), string(partition.KeyAffinity),
	string(partition.ParentChild), string(partition.Reference),
}

// excluded is the keys that contradict each strategy, and why.
var excluded = map[partition.Strategy]struct {
	keys   []string
	reason string
}{
	partition.Hash:        {[]string{"parent"}, "does not follow a parent"},
	partition.RoundRobin:  {[]string{"parent"}, "does not follow a parent"},
	partition.KeyAffinity: {[]string{"partitions"}, "uses the parent's partitions"},
	partition.ParentChild: {[]string{"partitions"}, "uses the parent's partitions"},
	partition.Reference:   {[]string{"parent", "key", "partitions", "partition_column"}, "puts every row on every shard"},
}

func (l *loader) tables(n *yaml.Node) {
	var listed []*Table
	byName := map[string]*Table{}
	for _, e := range l.entries(n, `"tables"`) {
		t := l.table(e)
		if first := byName[t.Name]; first != nil {
			l.fail(t.Line, `"tables" has %q twice, first on line %d. Remove one`, t.Name, first.Line)
		}
		listed, byName[t.Name] = append(listed, t), t
	}
	for _, t := range listed {
		l.checkParent(t, byName, listed)
	}
	done := map[*Table]bool{} // false while a table waits for its ancestors
	for _, t := range listed {
		if l.err == nil {
			l.appendTable(t, byName, done)
		}
	}
}

func (l *loader) tableName(name string, line int) string {
	if l.Dialect == "postgres" {
		return strings.TrimPrefix(name, "public.")
	}
	if strings.Contains(name, ".") {
		l.fail(line, "table %q has a qualifier, but MySQL has no schemas. Give the name alone", name)
	}
	return name
}

func (l *loader) table(e entry) *Table {
	t := &Table{Name: l.tableName(e.name, e.line), Line: e.line, Partitions: l.Partitions}
	what := fmt.Sprintf("table %q", t.Name)
	of := func(key string) string { return fmt.Sprintf("%q of %s", key, what) }
	keys := l.fields(e.value, what, "strategy", "parent", "key", "partition_column", "partitions", "replication_key", "duplicate_rows")
	if n := keys["strategy"]; n == nil {
		l.fail(t.Line, `%s has no "strategy". Add one of: %s`, what, strings.Join(strategies, ", "))
	} else if t.Strategy = partition.Strategy(l.name(n, of("strategy"))); !slices.Contains(strategies, string(t.Strategy)) {
		l.fail(n.Line, "%s has the unknown strategy %q. %s", what, t.Strategy, suggest(string(t.Strategy), strategies))
	}
	for _, key := range excluded[t.Strategy].keys {
		if n := keys[key]; n != nil {
			l.fail(n.Line, "%s has %q, but strategy %s %s. Remove the key, or change the strategy", what, key, t.Strategy, excluded[t.Strategy].reason)
		}
	}
	if n := keys["parent"]; n != nil {
		t.Parent = l.tableName(l.name(n, of("parent")), n.Line)
	}
	if n := keys["key"]; n != nil {
		t.Key = l.names(n, of("key"))
	}
	if n := keys["partition_column"]; n != nil {
		t.PartitionColumn = l.name(n, of("partition_column"))
	}
	if n := keys["partitions"]; n != nil {
		t.Partitions = l.partitions(n, l.Partitions, l.Partitions, "the file's partitions")
	}
	if n := keys["replication_key"]; n != nil {
		t.ReplicationKey = l.names(n, of("replication_key"))
	}
	if n := keys["duplicate_rows"]; n != nil {
		t.DuplicateRows = l.boolean(n, of("duplicate_rows"))
	}
	l.checkKeys(t)
	return t
}

func (l *loader) checkKeys(t *Table) {
	switch {
	case t.Strategy == partition.RoundRobin && len(t.Key) > 1:
		l.fail(t.Line, "table %q has a key of %d columns, but round_robin takes one integer column. Name that one, or use hash", t.Name, len(t.Key))
	case slices.Contains(t.Key, t.PartitionColumn):
		l.fail(t.Line, `table %q has its partition column %q in "key", which is what decides that column. Take it out of "key"`, t.Name, t.PartitionColumn)
	case t.DuplicateRows && t.ReplicationKey != nil:
		l.fail(t.Line, `table %q allows duplicate rows, which its "replication_key" could not tell apart. Remove one of the two`, t.Name)
	}
}

func (l *loader) checkParent(t *Table, byName map[string]*Table, listed []*Table) {
	switch parent := byName[t.Parent]; {
	case l.err != nil || t.Strategy != partition.KeyAffinity && t.Strategy != partition.ParentChild:
	case t.Parent == "":
		l.fail(t.Line, `table %q has strategy %s, but no "parent". Add parent: TABLE`, t.Name, t.Strategy)
	case parent == nil:
		var names []string
		for _, other := range listed {
			names = append(names, other.Name)
		}
		remedy := `List it under "tables"`
		if near := nearest(t.Parent, names); near != "" && near != t.Name {
			remedy = fmt.Sprintf("Did you mean %q?", near)
		}
		l.fail(t.Line, "the parent of table %q, %q, is not listed. %s", t.Name, t.Parent, remedy)
	case parent.Strategy == partition.Reference:
		l.fail(t.Line, "the parent of table %q, %q, is a reference table, whose rows have no partition. Choose a sharded parent, or use hash", t.Name, t.Parent)
	}
}

// appendTable adds t to the configuration, after its ancestors.
func (l *loader) appendTable(t *Table, byName map[string]*Table, done map[*Table]bool) {
	if finished, started := done[t]; started {
		if !finished {
			cycle := []string{t.Name}
			for at := byName[t.Parent]; at != t; at = byName[at.Parent] {
				cycle = append(cycle, at.Name)
			}
			l.fail(t.Line, "the parents form a cycle: %s -> %s. Give one of these tables the strategy hash or round_robin", strings.Join(cycle, " -> "), t.Name)
		}
		return
	}
	done[t] = false
	if t.Parent != "" {
		l.appendTable(byName[t.Parent], byName, done)
		t.Partitions = byName[t.Parent].Partitions
	}
	done[t] = true
	l.Tables = append(l.Tables, *t)
}
