package advise

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/schema"
)

// A table may be copied to every shard if it has smallRows at most or, beside much larger ones, largestReference.
const (
	smallRows        = 10_000
	largestReference = 200_000
	// A table this small and narrow, whose rows own nothing, only gives names to codes.
	lookupRows, lookupColumns = 500, 4
)

// chooser decides which tables are reference tables, and which parent each other table has.
type chooser struct {
	nodes   []*node
	largest int64
}

func choose(nodes []*node) {
	c := &chooser{nodes: slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.unlisted != "" })}
	for _, n := range c.nodes {
		c.largest = max(c.largest, n.rows)
	}
	for _, n := range c.nodes {
		if c.isLookup(n) {
			n.reference = "a small table that others look things up in"
		}
	}
	for c.adopt(); c.avoidConstant() || c.shareOne(); {
		c.adopt()
	}
	for _, n := range c.nodes {
		c.settle(n)
	}
	for _, n := range c.nodes {
		n.shorten()
	}
}

func (c *chooser) isSmall(n *node) bool {
	return n.rows <= smallRows || n.rows <= largestReference && 3*n.rows <= c.largest
}

func (c *chooser) isLookup(n *node) bool {
	owns := slices.ContainsFunc(n.users, (*tie).owns)
	switch {
	case len(n.users) == 0 || !c.isSmall(n) || n.isOwner() || slices.ContainsFunc(n.ties, (*tie).owns):
		return false
	case n.isCalled(lookupWords):
		return true
	}
	return !owns && len(n.ties) == 0 && len(n.users) < 3 && n.rows <= lookupRows && len(n.Columns) <= lookupColumns
}

// top returns the root of n's family.
func (n *node) top() *node {
	for n.parent != nil {
		n = n.parent.parent
	}
	return n
}

// adopt gives each table the best parent that spreads its rows and closes no cycle.
func (c *chooser) adopt() {
	var ties []*tie
	for _, n := range c.nodes {
		n.parent = nil
		for _, t := range n.ties {
			if t.usable() {
				ties = append(ties, t)
			}
		}
	}
	slices.SortStableFunc(ties, func(a, b *tie) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.child.rows, a.child.rows), cmp.Compare(b.parent.rows, a.parent.rows))
	})
	for _, t := range ties {
		if t.child.parent == nil && t.parent.top() != t.child {
			t.child.parent = t
		}
	}
}

func (t *tie) usable() bool {
	return !t.barred && !t.child.leader && t.child.reference == "" && t.parent.reference == "" &&
		t.parent.root != nil && t.spread.even() && t.child.inTheWay(t.columns) == nil
}

// needsKey reports whether the file must name the tie's columns, since no one foreign key does.
func (t *tie) needsKey() bool {
	return !t.declared || slices.ContainsFunc(t.child.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return fk.Parent == t.parent.Table && !slices.Equal(fk.Columns, t.columns)
	})
}

// avoidConstant finds a child whose key would name a constant column. If its parent owns it, that
// becomes a root, so that both can be hashed by the rest of the key. Otherwise the tie is given up.
func (c *chooser) avoidConstant() bool {
	for _, n := range c.nodes {
		if t := n.parent; t != nil && t.padded && t.needsKey() && n.rootKey() == nil {
			t.barred = !t.owns() || t.parent.parent == nil
			t.parent.leader = t.parent.leader || !t.barred
			return true
		}
	}
	return false
}

// shareOne finds a table that another family refers to, and makes it a reference table with its
// ancestors, so that those joins stay on one shard. It takes it from the smallest family that can spare one.
func (c *chooser) shareOne() bool {
	weights := map[*node]int64{}
	for _, n := range c.nodes {
		weights[n.top()] += n.rows
	}
	var best *tie
	for _, n := range c.nodes {
		for _, t := range n.users {
			if n.reference == "" && t.child.reference == "" && t.child.top() != n.top() && c.canShare(n) &&
				(best == nil || weights[n.top()] < weights[best.parent.top()]) {
				best = t
			}
		}
	}
	if best == nil {
		return false
	}
	for t := best; t != nil; t = t.parent.parent {
		t.parent.reference = fmt.Sprintf("small, and %s refers to it from any shard", comment(t.child.Label))
	}
	return true
}

// canShare reports whether a table and its ancestors are small, own no other table's rows, and belong to no owner.
func (c *chooser) canShare(n *node) bool {
	var below *node
	for ; c.isSmall(n); below, n = n, n.parent.parent {
		owns := slices.ContainsFunc(n.users, func(t *tie) bool { return t.child.parent == t && t.child != below && t.owns() })
		if owns || n.isOwner() || n.isOwned() {
			return false
		}
		if n.parent == nil {
			return true
		}
	}
	return false
}

// settle decides about a table that has neither a parent nor children.
func (c *chooser) settle(n *node) {
	if n.reference != "" || n.parent != nil || slices.ContainsFunc(n.users, func(t *tie) bool { return t.child.parent == t }) {
		return
	}
	switch {
	case n.root == nil && c.isSmall(n):
		n.reference = "small, and " + n.pinned
	case n.root == nil:
		n.unlisted = n.pinned
	case n.isOwned() || n.isOwner() && n.rows > shownShards: // such a table grows, and is written often
	case len(n.users) > 0 && c.isSmall(n):
		n.reference = "small, and no table's rows belong with its own"
	case n.rows > 0 && n.rows <= lookupRows && 10*n.rows < c.largest:
		n.reference = "too small to be worth sharding"
	}
}

// shorten ties a table straight to its root where its parent is tied by the same columns, as each
// table is to its tenant. The rows lie together either way, and then statements are routed by those columns.
func (n *node) shorten() {
	if n.parent == nil || n.parent.parent.parent == nil {
		return
	}
	for _, t := range n.ties {
		shared := slices.ContainsFunc(n.parent.parent.ties, func(above *tie) bool {
			return above.parent == t.parent && slices.Equal(namesOf(above.columns), namesOf(t.columns))
		})
		required := all(t.columns, func(c *schema.Column) bool { return !c.Nullable })
		if t.parent == n.top() && shared && required && t.usable() && (!t.padded || !t.needsKey()) && !all(t.columns, func(c *schema.Column) bool { return slices.Contains(n.parent.columns, c) }) {
			n.parent = t
			return
		}
	}
}
