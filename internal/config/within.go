package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardway/shardway/partition"
)

// Within is "within_partition": the stored code that keeps to one partition's rows.
type Within struct {
	// Routines gives, by lower-case name, the table whose key their first arguments are.
	Routines map[string]string
	// Triggers holds each one's table, a dot and its name.
	Triggers []string
}

func (l *loader) within(n *yaml.Node) {
	keys := l.fields(n, `"within_partition"`, "routines", "triggers")
	if n := keys["routines"]; n != nil {
		l.Within.Routines = map[string]string{}
		for _, e := range l.entries(n, `"routines" of "within_partition"`) {
			if strings.ContainsAny(e.name, ".(") {
				l.fail(e.line, "routine %q has a schema or arguments. Give the name alone, which stands for all routines of that name", e.name)
			}
			what := fmt.Sprintf("routine %q", e.name)
			l.Within.Routines[strings.ToLower(e.name)] = l.shardedTable(l.name(e.value, "the table of "+what), what, e.line)
		}
	}
	if n := keys["triggers"]; n != nil {
		for _, name := range l.names(n, `"triggers" of "within_partition"`) {
			at := strings.LastIndexByte(name, '.')
			if at < 0 {
				l.fail(n.Line, "trigger %q has no table. Write it as TABLE.%s", name, name)
				continue
			}
			l.Within.Triggers = append(l.Within.Triggers, l.shardedTable(name[:at], fmt.Sprintf("trigger %q", name[at+1:]), n.Line)+name[at:])
		}
	}
}

// shardedTable returns the name of a table that is listed, and is no reference table.
func (l *loader) shardedTable(name, of string, line int) string {
	name = l.tableName(name, line)
	if !slices.ContainsFunc(l.Tables, func(t Table) bool { return t.Name == name && t.Strategy != partition.Reference }) {
		l.fail(line, `the table of %s, %q, has no partitions. Name one of "tables" that is not a reference table`, of, name)
	}
	return name
}
