package cluster

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
)

// same reports whether two snapshots describe the same tables and functions.
func same(a, b *snapshot) bool {
	return bytes.Equal(a.layout.Encode(), b.layout.Encode()) && maps.Equal(a.catalog.Functions, b.catalog.Functions) &&
		maps.EqualFunc(a.catalog.Sequences, b.catalog.Sequences, func(x, y *schema.Sequence) bool { return x.ID == y.ID }) &&
		maps.EqualFunc(a.catalog.Tables, b.catalog.Tables, func(x, y *schema.Table) bool {
			return x.Unsafe == y.Unsafe && slices.Equal(describe(x), describe(y))
		})
}

// touched returns the tables for which a plan made under s may be wrong under next.
func (s *snapshot) touched(next *snapshot) (tables []schema.Name) {
	for _, label := range s.layout.Changed(next.layout) {
		tables = append(tables, s.layout.NameOf(label))
	}
	all := false
	for name, f := range next.catalog.Functions {
		if old, ok := s.catalog.Functions[name]; ok && old.Merge(f) != old {
			all = true
		}
	}
	for name, old := range s.catalog.Tables {
		if t := next.catalog.Tables[name]; t != nil && (isListed(old) || len(old.Guarded)+len(t.Guarded) > 0) &&
			(all || old.Unsafe != t.Unsafe || !old.Stamps.Equal(t.Stamps) || old.GuardsDelete != t.GuardsDelete || len(old.Guarded) != len(t.Guarded) ||
				!slices.Equal(describe(old), describe(t))) {
			tables = append(tables, name)
		}
	}
	return tables
}

// describe returns a line for each part of a table that must be alike on all shards.
func describe(t *schema.Table) (lines []string) {
	for _, c := range t.Columns {
		line := fmt.Sprintf("column %d, %q %s", c.Index+1, c.Name, c.Type.SQL)
		if c.Type.Collation != nil {
			line += " COLLATE " + c.Type.Collation.Name
		}
		if !c.Nullable {
			line += " NOT NULL"
		}
		if c.Sequence != nil || c.Generated {
			line += " generated"
		} else if c.Default != "" {
			line += " DEFAULT " + c.Default
		}
		lines = append(lines, line)
	}
	for _, k := range slices.DeleteFunc(slices.Clone(t.Keys), (*schema.Key).Assumed) {
		line := fmt.Sprintf("key %q (%s)", k.Name, columnNames(k.Inputs()))
		if k.Computed != nil {
			line += " computed as " + k.Computed.Formula
		}
		lines = append(lines, line)
	}
	for _, fk := range t.AllForeignKeys() {
		lines = append(lines, fmt.Sprintf("foreign key (%s) to %q (%s) ON DELETE %s ON UPDATE %s",
			columnNames(fk.Columns), fk.Parent.Label, columnNames(fk.Refers), fk.OnDelete, fk.OnUpdate))
	}
	for _, code := range t.Code {
		if code.Kind == schema.TriggerCode || code.Kind == schema.RuleCode || code.Kind == schema.PolicyCode {
			lines = append(lines, fmt.Sprintf("%s %q", code.Kind, code.Name))
		}
	}
	if t.NonTransactional {
		lines = append(lines, "an engine without transactions")
	}
	return lines
}

func columnNames(columns []*schema.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}
