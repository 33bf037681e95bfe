// Package advise proposes a placement for an existing database, and warns of a key that would put
// most rows in one partition. It only reads: the schema, and a sample of each table.
package advise

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/partition"
)

// Advise returns a "tables" section for the database on a connection, with its reasons as comments.
func (r Reader) Advise(c shard.Conn) (string, error) {
	if err := r.ready(c); err != nil {
		return "", err
	}
	nodes, err := r.survey(c)
	if err != nil {
		return "", err
	}
	if len(nodes) == 0 {
		return "", errors.New("the database has no table that this user may see. Check the database and the user in the URL")
	}
	choose(nodes)
	return render(nodes), nil
}

// section is the text so far.
type section struct{ strings.Builder }

func (s *section) note(format string, args ...any) {
	fmt.Fprintf(&s.Builder, "  # "+format+"\n", args...)
}

func render(nodes []*node) string {
	var s section
	fmt.Fprintf(&s.Builder, "# Skew is the fullest of %d shards over an even share, from a sample: 1.00 is even.\ntables:", shownShards)
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.unlisted == "" }) {
		s.WriteString(" {}")
	}
	s.WriteString("\n")
	for _, n := range nodes {
		if n.unlisted == "" && n.reference == "" && n.parent == nil {
			s.family(n)
		}
	}
	for _, n := range nodes {
		if n.reference != "" {
			s.note("Reference, %s: %s.", rowsOf(n), n.reference)
			s.entry(n, partition.Reference, nil, nil)
		}
	}
	for _, n := range nodes {
		if n.unlisted != "" {
			s.note("%s is not listed, and stays on the first shard: %s.", comment(n.Label), n.unlisted)
		}
	}
	return s.String()
}

func (s *section) family(n *node) {
	if n.parent == nil {
		s.root(n)
	} else {
		s.child(n)
	}
	for _, t := range n.users {
		if t.child.parent == t {
			s.family(t.child)
		}
	}
}

// dealt reports whether a root's rows go round robin: its key is generated, and no worse for that than for a hash.
func (n *node) dealt() bool {
	k := n.root
	return len(k.columns) == 1 && n.constant == nil && k.columns[0] == n.Identity && k.spread.skew(k.spread.dealt) <= max(1.1, k.spread.skew(k.spread.hashed))
}

func (s *section) root(n *node) {
	s.note("Root, %s: placed by %s, from %s.", rowsOf(n), listOf(n.root.columns), n.root.source)
	if n.constant != nil {
		s.note("Not by %s, which has one value in half of the rows or more.", listOf(n.constant))
	}
	for _, t := range n.ties {
		if t.parent.reference == "" && !t.spread.even() {
			s.note("Not with %s: %s has too few values, or one in %.0f%% of the rows.", comment(t.parent.Label), listOf(t.columns), t.spread.share())
		}
	}
	s.skew(n, n.root.spread)
	if n.dealt() {
		s.entry(n, partition.RoundRobin, nil, nil)
	} else {
		s.entry(n, partition.Hash, nil, n.root.columns)
	}
}

func (s *section) child(n *node) {
	t := n.parent
	how := "its foreign key " + listOf(t.columns)
	if !t.declared {
		how = listOf(t.columns) + ", going by the name, since it has no foreign key"
	}
	s.note("Child, %s: kept with %s by %s.", rowsOf(n), comment(t.parent.Label), how)
	s.skew(n, t.spread)
	switch {
	case !t.needsKey():
		s.entry(n, partition.KeyAffinity, t.parent, nil)
	case t.padded:
		s.entry(n, partition.Hash, nil, n.rootKey())
	default:
		s.entry(n, partition.KeyAffinity, t.parent, t.columns)
	}
}

// rootKey returns the columns that hold the hash key of n's root, or nil.
func (n *node) rootKey() (columns []*schema.Column) {
	if n.parent == nil {
		if n.dealt() {
			return nil
		}
		return n.root.columns
	}
	for _, c := range n.parent.parent.rootKey() {
		at := slices.Index(n.parent.refers, c)
		if at < 0 {
			return nil
		}
		columns = append(columns, n.parent.columns[at])
	}
	return columns
}

// fullest returns the skew of a table whose key has a spread. No child is taken to be more even than its parent.
func (n *node) fullest(by spread) float64 {
	skew := by.skew(by.hashed)
	if n.top().dealt() && (n.parent == nil || n.parent.parent == n.top()) {
		skew = by.skew(by.dealt)
	}
	if t := n.parent; t != nil && t.parent.parent != nil {
		skew = max(skew, t.parent.fullest(t.parent.parent.spread))
	}
	return skew
}

func (s *section) skew(n *node, by spread) {
	if by.seen < fewest {
		s.note("Expected skew: unknown, with so few rows.")
		return
	}
	s.note("Expected skew %.2f; the commonest key has %.2g%% of the rows.", n.fullest(by), by.share())
}

func (s *section) entry(n *node, strategy partition.Strategy, parent *node, key []*schema.Column) {
	fmt.Fprintf(&s.Builder, "  %s: {strategy: %s", scalar(n.Label), strategy)
	if parent != nil {
		s.WriteString(", parent: " + scalar(parent.Label))
	}
	names := namesOf(key)
	for i, name := range names {
		names[i] = scalar(name)
	}
	if len(names) == 1 {
		s.WriteString(", key: " + names[0])
	} else if len(names) > 1 {
		s.WriteString(", key: [" + strings.Join(names, ", ") + "]")
	}
	if n.ReplicationKey().Implicit {
		s.WriteString(", duplicate_rows: true")
	}
	s.WriteString("}\n")
}

func rowsOf(n *node) string {
	switch {
	case n.rows == 1:
		return "1 row"
	case n.rows < 2*sampleRows:
		return fmt.Sprintf("%d rows", n.rows)
	}
	return fmt.Sprintf("about %d rows", n.rows)
}

func namesOf(columns []*schema.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func listOf(columns []*schema.Column) string {
	names := namesOf(columns)
	for i, name := range names {
		names[i] = comment(name)
	}
	if len(names) == 1 {
		return names[0]
	}
	return "(" + strings.Join(names, ", ") + ")"
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// comment returns a name that cannot end a comment's line.
func comment(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

// scalar returns a name as YAML, whose escapes include Go's.
func scalar(name string) string {
	if yamlWord.MatchString(name) {
		return strconv.Quote(name)
	}
	return comment(name)
}
