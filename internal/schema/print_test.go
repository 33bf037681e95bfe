package schema_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
)

var printers = map[string]func(*schema.Catalog, []string) string{
	"tables": printTables, "functions": printFunctions, "unsafe": printUnsafe,
}

// flags takes pairs of a condition and a text, and returns the texts whose conditions hold.
func flags(pairs ...any) string {
	var out string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0].(bool) {
			out += " " + pair[1].(string)
		}
	}
	return out
}

func names(columns []*schema.Column) string {
	var all []string
	for _, c := range columns {
		all = append(all, c.Name)
	}
	return "(" + strings.Join(all, ", ") + ")"
}

func printAll(c *schema.Catalog) string {
	var labels []string
	for _, t := range c.Tables {
		labels = append(labels, t.Label)
	}
	slices.Sort(labels)
	return printTables(c, labels) + printUnsafe(c, labels)
}

func printTables(c *schema.Catalog, labels []string) string {
	var out string
	for _, label := range labels {
		if t := lookup(c, label); t != nil {
			out += printTable(t)
		} else {
			out += label + " is left out\n"
		}
	}
	return out
}

func printTable(t *schema.Table) string {
	out := t.SQL + flags(t.View, "view", t.Triggers, "triggers", t.Deferred, "deferred", t.RowSecurity, "row-security",
		t.NonTransactional, "non-transactional") + "\n"
	for _, c := range t.Columns {
		out += fmt.Sprintf("  %s %s%s", c.Name, c.Type.SQL, flags(!strings.HasPrefix(c.Type.SQL, c.Type.Name), "["+c.Type.Name+"]",
			c.Type.Labels != nil, fmt.Sprint(c.Type.Labels), !c.Nullable, "not-null", c.Default != "", "= "+c.Default, c.Varies, "varies",
			c.OnUpdate, "on-update", c.Generated, "generated", c.Invisible, "invisible", c.Always, "always", c == t.Identity, "identity"))
		if s := c.Sequence; s != nil {
			out += fmt.Sprintf(" from %s by %d to %d%s", s.Name.Name, s.Increment, s.Max, flags(s.Next != 0, fmt.Sprint("next ", s.Next)))
		}
		out += "\n"
	}
	for _, k := range t.Keys {
		out += fmt.Sprintf("  key %s %s%s\n", k.Name, names(k.Columns),
			flags(k.Primary, "primary", k.Deferrable, "deferrable", k.NullsEqual, "nulls-equal", k.Inexact, "inexact"))
	}
	for _, fk := range t.ForeignKeys {
		out += fmt.Sprintf("  foreign key %s %s to %s %s, %s, %s%s\n", fk.Name, names(fk.Columns), fk.Parent.Label, names(fk.Refers),
			fk.OnDelete, fk.OnUpdate, flags(fk.Deferrable, "deferrable", fk.Deferred, "deferred"))
	}
	for _, fk := range t.Referrers {
		out += "  referrer " + fk.Child.Label + "\n"
	}
	return out
}

func printFunctions(c *schema.Catalog, names []string) string {
	var out string
	for _, name := range names {
		f := c.Functions[name]
		out += name + ":" + flags(f == schema.Function{}, "pure", f == schema.Function{Reads: true}, "reads", f.Aggregate, "aggregate", f.Rows, "rows", f.Clock, "clock",
			f.Volatile, "volatile", f.Session, "session", f.Pins, "pins", f.Local, "local", f.Unsafe != "", "unsafe: "+f.Unsafe) + "\n"
	}
	return out
}

func printUnsafe(c *schema.Catalog, labels []string) string {
	var out string
	for _, label := range labels {
		t := lookup(c, label)
		out += label + ":" + flags(t.Unsafe == "", "fine", t.UnsafeReads, "reads and", t.Unsafe != "", "writes: "+t.Unsafe)
		for _, under := range t.Reaches {
			out += "; over " + under.Label
		}
		out += "\n"
	}
	return out
}
