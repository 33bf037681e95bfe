package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// mostCandidates is how many of a table's other columns are tried, where its keys will not do.
const mostCandidates = 12

// node is a table, with what is known of its rows.
type node struct {
	*schema.Table
	words []string // of its name, in the singular
	rows  int64
	ties  []*tie // to its possible parents, the best first
	users []*tie // from other tables
	// root is the best key of its own, or nil.
	root *key
	// constant is those of its keys' columns that are nearly constant.
	constant []*schema.Column
	// unlisted, if set, is why it cannot be listed. pinned is why it cannot be sharded.
	unlisted, pinned string

	parent    *tie
	leader    bool   // it must be a root
	reference string // why it is one
}

// key is columns that may place a table's rows.
type key struct {
	columns []*schema.Column
	spread  spread
	source  string // where it comes from, as in "its primary key"
}

// tie is a foreign key, or columns that are named as one would be.
type tie struct {
	key
	child, parent *node
	refers        []*schema.Column
	declared      bool
	cascades      bool
	score         int // as rate gives it
	// padded says that one of its columns is nearly constant. barred says that it is not to be used.
	padded, barred bool
}

// survey reads a database's tables.
func (r Reader) survey(c shard.Conn) ([]*node, error) {
	catalog, err := r.Store.ReadCatalog(c)
	if err != nil {
		return nil, err
	}
	naming := &layout.Layout{Schema: r.Store.DefaultSchema()}
	var nodes []*node
	for _, t := range catalog.Tables {
		t.Label = naming.Label(t.Name)
	}
	for _, t := range catalog.Sorted() {
		if !t.View && len(t.Inherits) == 0 && len(t.Columns) > 0 {
			nodes = append(nodes, &node{Table: t, words: wordsOf(t.Name.Name), unlisted: whyUnlisted(t, naming)})
		}
	}
	link(nodes)
	suspects := map[string]bool{}
	var few []*node // too few rows to judge by, so they learn from the others
	for _, n := range nodes {
		if n.unlisted != "" {
			continue
		}
		s, err := r.sample([]shard.Conn{c}, n.Table, n.candidates())
		if err != nil {
			return nil, err
		}
		if n.rows = s.rows; len(s.keys) < fewest {
			few = append(few, n)
		}
		n.judge(s, nil)
		for _, column := range n.constant {
			suspects[column.Folded] = true
		}
	}
	if leader := commonLeader(nodes); leader != "" {
		suspects[leader] = true
	}
	for _, n := range few {
		n.judge(new(sample), suspects)
	}
	return nodes, nil
}

func whyUnlisted(t *schema.Table, naming *layout.Layout) string {
	spelled := strings.TrimPrefix(t.Label, naming.Schema+".")
	switch {
	case t.NonTransactional:
		return "it is not an ordinary table of a transactional engine"
	case naming.NameOf(spelled) != t.Name || strings.Contains(t.Label, "${") || naming.Schema == "" && strings.Contains(t.Label, "."):
		return "the file has no way to spell its name"
	}
	return ""
}

// commonLeader returns the column that leads all composite primary keys, if there are several.
func commonLeader(nodes []*node) (leader string) {
	count := 0
	for _, n := range nodes {
		if pk := primaryKey(n.Table); len(pk) > 1 {
			if leader, count = cmp.Or(leader, pk[0].Folded), count+1; leader != pk[0].Folded {
				return ""
			}
		}
	}
	if count < 2 {
		return ""
	}
	return leader
}

func primaryKey(t *schema.Table) []*schema.Column {
	if len(t.Keys) > 0 && t.Keys[0].Primary {
		return t.Keys[0].Columns
	}
	return nil
}

// placeable reports whether rows can be placed by a column, and the file can name it.
func placeable(c *schema.Column) bool {
	return !c.Generated && c.Type.Family != value.Other && !strings.Contains(c.Name, "${")
}

func all(columns []*schema.Column, test func(*schema.Column) bool) bool {
	return !slices.ContainsFunc(columns, func(c *schema.Column) bool { return !test(c) })
}

// others returns the columns that could place rows if no key can.
func (n *node) others() []*schema.Column {
	columns := slices.DeleteFunc(slices.Clone(n.Columns), func(c *schema.Column) bool { return !placeable(c) || c.Type.Large || c.OnUpdate })
	return columns[:min(len(columns), mostCandidates)]
}

// candidates returns the columns to sample.
func (n *node) candidates() (columns []*schema.Column) {
	var some []*schema.Column
	for _, k := range n.Keys {
		some = append(some, k.Columns...)
	}
	for _, t := range n.ties {
		some = append(some, t.columns...)
	}
	for _, c := range append(some, n.others()...) {
		if placeable(c) && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

// judge works out how a table's possible keys spread its rows. suspects names columns to take for constant.
func (n *node) judge(s *sample, suspects map[string]bool) {
	constant := func(c *schema.Column) bool {
		return suspects[c.Folded] || s.spread([]*schema.Column{c}).nearlyConstant()
	}
	for _, t := range n.ties {
		varying := slices.DeleteFunc(slices.Clone(t.columns), constant)
		t.padded, t.barred = len(varying) < len(t.columns), len(varying) == 0
		if t.spread = s.spread(varying); t.barred {
			t.spread = s.spread(t.columns)
		}
	}
	n.root, n.constant, n.pinned = nil, nil, ""
	for _, c := range primaryKey(n.Table) {
		if placeable(c) && constant(c) {
			n.constant = append(n.constant, c)
		}
	}
	for _, k := range n.ownKeys() {
		k.columns = slices.DeleteFunc(slices.Clone(k.columns), func(c *schema.Column) bool { return !placeable(c) || constant(c) })
		if len(k.columns) == 0 || n.inTheWay(k.columns) != nil {
			continue
		}
		if k.spread = s.spread(k.columns); k.spread.even() {
			n.root = &k
			return
		}
	}
	n.pinned = "none of its columns spreads its rows"
	if k := n.inTheWay(nil); k != nil {
		n.pinned = fmt.Sprintf("its key %s could not be enforced across shards", comment(k.Name))
	}
}

// ownKeys returns what a root may be placed by, the best first.
func (n *node) ownKeys() (keys []key) {
	if k := n.BestKey((*schema.Key).Identifies); k != nil && k.Primary {
		keys = append(keys, key{columns: k.Columns, source: "its primary key"})
	} else if k != nil {
		keys = append(keys, key{columns: k.Columns, source: "a unique key"})
	}
	for _, k := range n.Keys {
		keys = append(keys, key{columns: k.Columns, source: "a unique key"})
	}
	others := n.others()
	slices.SortStableFunc(others, func(a, b *schema.Column) int { return cmp.Compare(unlikeID(a), unlikeID(b)) })
	for _, c := range others {
		keys = append(keys, key{columns: []*schema.Column{c}, source: "a column with many values"})
	}
	return append(keys, key{columns: others, source: "all the columns that vary"})
}

// unlikeID is 0 for the columns that are the least likely to change, and more for others.
func unlikeID(c *schema.Column) int {
	switch words := wordsOf(c.Name); {
	case c.Sequence != nil || len(words) > 0 && words[len(words)-1] == "id":
		return 0
	case c.Type.Bits > 0 || c.Type.Family == value.UUID:
		return 1
	}
	return 2
}

// inTheWay returns a unique key that only one shard could enforce, and that lacks one of the columns.
// Without columns, it returns any such key.
func (n *node) inTheWay(columns []*schema.Column) *schema.Key {
	for _, k := range n.Keys {
		within := columns != nil && all(columns, func(c *schema.Column) bool { return slices.Contains(k.Columns, c) })
		if k.Obstacle() != "" && !within {
			return k
		}
	}
	return nil
}
