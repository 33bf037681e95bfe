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

// Obstacle says why a query's rows are not together.
func (p *Plan) Obstacle() string { return p.apart }

// obstacle says why a query has no anchor. top is the scope of its block, if it is a single one.
func (b *builder) obstacle(top *scope) string {
	switch {
	case b.First:
		return "only the first shard has all that it uses"
	case b.assigns:
		return "it assigns variables"
	case b.drawsOnce(b.Tree):
		return "a subquery draws a random value, which must be the same on all shards"
	case top == nil:
		return "a set operation combines rows of several partitions"
	}
	for _, s := range top.sources {
		if len(s.within) > 0 && len(s.anchors) == 0 {
			return fmt.Sprintf("%q limits, sorts or combines rows of several partitions", s.mention.Label())
		}
	}
	at := slices.IndexFunc(top.sources, func(s *source) bool { return len(s.anchors) > 0 && !s.nullable })
	if at < 0 {
		return "its sharded tables are only in subqueries, or on the optional side of a join"
	}
	if s := top.sources[at].firstApart(b.sources); s != nil {
		return fmt.Sprintf("%q and %q are not joined by keys that place them together", top.sources[at].mention.Label(), s.mention.Label())
	}
	return "a subquery is run for each group"
}

// Unbounded returns a table that the statement reads on every shard whatever its constants are, or nil.
func (p *Plan) Unbounded() *schema.Table {
	bounded := map[*source]bool{}
	var bound func(*source)
	bound = func(s *source) {
		if !bounded[s] {
			bounded[s] = true
			for _, follower := range s.followers {
				bound(follower)
			}
		}
	}
	for _, s := range p.sources {
		if len(s.routes) > 0 {
			bound(s)
		}
	}
	for _, s := range p.sources {
		if !bounded[s] {
			return s.table
		}
	}
	return nil
}
