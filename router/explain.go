package router

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// maxListed is the most partitions that a test of the partition column lists.
const maxListed = 32

// AddPartitions adds a test of the partition column for each table that has one and whose
// partitions the last Bind found, so that the shard can use its primary key.
func (b *Binder) AddPartitions() {
	for _, s := range b.plan.sources {
		c, found := s.table.Placement.Column, b.sets[s.index].partitions
		if c != nil && s.where >= 0 && len(found) > 0 && len(found) <= maxListed && !b.sets[s.index].by.direct {
			rewrite.RequirePartition(b.Stmt, s.where, s.mention.Label(), c, found)
		}
	}
}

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
		return r.branches[0].describe()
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
