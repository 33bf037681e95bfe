package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// What has been moved narrows what is moved next: by conditions on its rows, and by the shards that are asked.

// maxJoined bounds the tables that a shard reads to choose the rows of one.
const maxJoined = 8

// conditions returns all that a shard can test a row of m by. joining is the tables that the query
// reads already.
func (g *gathering) conditions(m *mention, joining map[*mention]bool) []Writer {
	all := slices.Concat(m.filters, g.comparedWith(m))
	for _, link := range m.links {
		if keys := g.leaderKeys(link, joining); keys != nil {
			all = append(all, membership(columnNames(link.to), keys))
		}
	}
	return all
}

// outerConditions returns what the statement around a query says of its terms.
func (g *gathering) outerConditions(l *load, terms []term) (all []Writer) {
	joining := map[*mention]bool{}
	for _, m := range g.mentions {
		if l.query.Span.Contains(m.source.Span) {
			joining[m] = true
		}
	}
	for _, m := range l.mentions {
		for _, link := range m.links {
			var columns []Writer
			for _, c := range link.to {
				if at := l.position(m, c); at >= 0 {
					columns = append(columns, terms[at].write)
				}
			}
			if len(columns) < len(link.to) || l.query.Span.Contains(link.leader.source.Span) {
				continue
			}
			if keys := g.leaderKeys(link, joining); keys != nil {
				all = append(all, membership(columns, keys))
			}
		}
	}
	return all
}

// leaderKeys returns the right side of an IN for a link: the keys that were fetched, or a query of
// a table that the same shard has. It returns nil if there is none that is likely to discard a row.
func (g *gathering) leaderKeys(link *link, joining map[*mention]bool) Writer {
	leader := link.leader
	if l := g.loadOf[leader]; l != nil {
		return g.keyList(l, link)
	}
	local := link.together || leader.table.Replicated()
	if !local || joining[leader] || len(joining) >= maxJoined || leader.source.Sampled || g.outline.locks {
		return nil
	}
	nearest := len(joining) == 1 && leader.table.Replicated()
	joining[leader] = true
	conditions := g.conditions(leader, joining)
	if len(conditions) == 0 && !nearest {
		return nil
	}
	return func(b *rewrite.Builder) {
		writeList(b.SQL("(SELECT "), columnNames(link.from))
		writeWhere(b.SQL(" FROM ").Under(g.stmt, func(b *rewrite.Builder) { b.Copy(leader.source.Span) }), conditions)
		b.SQL(")")
	}
}

func columnNames(columns []*schema.Column) (names []Writer) {
	for _, c := range columns {
		names = append(names, func(b *rewrite.Builder) { b.SQL(c.SQL) })
	}
	return names
}

func writeList(b *rewrite.Builder, items []Writer) {
	for i, write := range items {
		write(b.Comma(i))
	}
}

func membership(columns []Writer, keys Writer) Writer {
	return func(b *rewrite.Builder) {
		writeList(b.SQL("("), columns)
		keys(b.SQL(") IN "))
	}
}

// narrowing guesses how well the rows of m are narrowed, without asking a shard.
func (g *gathering) narrowing(m *mention) int {
	guess := min(len(m.filters), 1) - 2*len(g.shardsOf(m))
	if slices.ContainsFunc(m.links, func(l *link) bool { return g.loadOf[l.leader] != nil }) {
		guess++
	}
	return guess
}

// shardsOf returns the shards that can have rows of m that matter.
func (g *gathering) shardsOf(m *mention) []int {
	return g.narrow(slices.Clone(g.homes[m.index]), m, map[*mention]bool{m: true})
}

func (g *gathering) narrow(shards []int, m *mention, seen map[*mention]bool) []int {
	keep := func(only []int) {
		shards = slices.DeleteFunc(shards, func(at int) bool { return !slices.Contains(only, at) })
	}
	for _, link := range m.links {
		switch l := g.loadOf[link.leader]; {
		case !m.table.Sharded():
		case l != nil && (link.together || len(l.keys.shards) == 0):
			keep(l.keys.shards)
		case l != nil:
			if _, ok := l.keys.routes[link]; !ok {
				l.keys.routes[link] = g.route(l, link, m)
			}
			keep(l.keys.routes[link])
		case link.together && !seen[link.leader]:
			seen[link.leader] = true
			keep(g.homes[link.leader.index])
			shards = g.narrow(shards, link.leader, seen)
		}
	}
	return shards
}

// route returns the shards where the keys of a link's leader place rows of m.
func (g *gathering) route(l *load, link *link, m *mention) (shards []int) {
	home, locators, positions := g.homes[m.index], m.table.Locators(), l.positions(link)
	if len(locators) == 0 || locators[0].Key != nil || !covers(link.to, locators[0].Columns) || positions == nil {
		return home
	}
	var key value.Key
	l.keys.each(positions, func(values [][]byte) bool {
		verdict := value.Known
		key = key[:0]
		for _, c := range locators[0].Columns {
			if at := slices.Index(link.to, c); verdict == value.Known {
				key, verdict = g.appendKey(key, link.from[at].Type, c.Type, values[at])
			}
		}
		if verdict != value.Known && verdict != value.Never {
			shards = home
			return false
		}
		if at := g.Catalog.Shard(locators[0].Compute(key)); verdict == value.Known && !slices.Contains(shards, at) {
			shards = append(shards, at)
		}
		return len(shards) < len(g.databases)
	})
	return shards
}

// uuidLength is that of a UUID's usual spelling.
const uuidLength = 36

// appendKey appends the key in a column of type to that equals a value as a column of type from sent it.
func (g *gathering) appendKey(dst value.Key, from, to *value.Type, sent []byte) (value.Key, value.Verdict) {
	d, mode := value.Datum{Kind: value.String, Data: sent}, g.Tx.Settings().Mode
	switch {
	case from.Bits > 0 && to.Bits > 0 && value.IsPlainInteger(sent):
		d.Kind = value.Integer
	case from.Family == value.Text && strings.HasPrefix(from.Charset, "utf8"):
		mode.UTF8 = true
	case from.Family == value.Text && from.Charset == "", from.Family == value.UUID && len(sent) == uuidLength:
	default:
		return dst, value.Many
	}
	return g.keys.Compared(dst, to, d, mode)
}
