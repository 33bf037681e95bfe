package router

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// Reason says why the last Bind chose its route.
func (b *Binder) Reason() string {
	p := b.plan
	var reasons []string
	for _, s := range p.sources {
		reason := "no condition on a key"
		if by := b.sets[s.index].by; by != nil {
			reason = by.describe()
		}
		if len(p.sources) > 1 {
			reason = s.mention.Label() + ": " + reason
		}
		reasons = append(reasons, reason)
	}
	switch {
	case p.First:
		reasons = append(reasons, "it needs the first shard")
	case len(reasons) == 0 && len(p.Listed) > 0:
		reasons = append(reasons, "reference tables are on every shard")
	case len(reasons) == 0:
		reasons = append(reasons, "no table")
	}
	return strings.Join(reasons, "; ")
}

func (r *route) describe() string {
	switch {
	case r.branches != nil:
		var reasons []string
		for _, branch := range r.branches {
			if reason := branch.describe(); !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
		return strings.Join(reasons, " or ")
	case r.direct:
		return "partition column " + r.locator.Columns[0].Name
	}
	return Describe(r.locator)
}

// Describe says how a locator finds a partition.
func Describe(l schema.Locator) string {
	names := make([]string, len(l.Columns))
	for i, c := range l.Columns {
		names[i] = c.Name
	}
	columns, p := strings.Join(names, ", "), l.Table.Placement
	switch {
	case l.Key != nil:
		return fmt.Sprintf("%s in the directory of %s", columns, l.Table.Label)
	case p.Strategy == partition.Hash:
		return "hash of " + columns
	}
	return fmt.Sprintf("%s modulo %d", columns, p.Range.Count)
}
