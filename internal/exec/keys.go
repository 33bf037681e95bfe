package exec

import (
	"encoding/binary"
	"slices"

	"github.com/shardway/shardway/rewrite"
)

// keyRows is the columns of a load that other tables follow.
type keyRows struct {
	// positions is those columns. Each row has that many values, which end at ends in bytes; a
	// NULL's end is negated, less one.
	positions []int
	bytes     []byte
	ends      []int
	// shards is those that had rows.
	shards []int
	rows   int
	sums   checksums

	lists  map[*link]Data
	routes map[*link][]int
}

func (g *gathering) newKeyRows(l *load) *keyRows {
	k := &keyRows{lists: map[*link]Data{}, routes: map[*link][]int{}, sums: g.newChecksums(l.shards)}
	for _, follower := range g.mentions {
		for _, link := range follower.links {
			if g.states[follower.index] == inPlace && slices.Contains(l.mentions, link.leader) {
				k.positions = append(k.positions, l.positions(link)...)
			}
		}
		if d := follower.descent; d != nil && slices.Contains(l.mentions, d.seed) && l.position(d.seed, d.start) >= 0 {
			k.positions = append(k.positions, l.position(d.seed, d.start))
		}
	}
	slices.Sort(k.positions)
	k.positions = slices.Compact(k.positions)
	return k
}

// positions returns the columns of l that a link starts from, or nil if it lacks one.
func (l *load) positions(link *link) (positions []int) {
	for _, c := range link.from {
		at := l.position(link.leader, c)
		if at < 0 {
			return nil
		}
		positions = append(positions, at)
	}
	return positions
}

func (k *keyRows) add(shardIndex int, row [][]byte) {
	k.rows++
	k.sums.add(shardIndex, row)
	if !slices.Contains(k.shards, shardIndex) {
		k.shards = append(k.shards, shardIndex)
	}
	k.ends = Grow(k.ends, len(k.positions))
	for _, at := range k.positions {
		k.bytes = append(Grow(k.bytes, len(row[at])), row[at]...)
		if row[at] == nil {
			k.ends = append(k.ends, -len(k.bytes)-1)
		} else {
			k.ends = append(k.ends, len(k.bytes))
		}
	}
}

// each yields the values at some positions, of the rows that have no NULL there.
func (k *keyRows) each(positions []int, yield func(key [][]byte) bool) {
	row, key := make([][]byte, len(k.positions)), make([][]byte, len(positions))
	columns := make([]int, len(positions))
	for i, at := range positions {
		columns[i] = slices.Index(k.positions, at)
	}
	start, bytes := 0, append(k.bytes, 0) // so that an empty value is not nil
	for ends := range slices.Chunk(k.ends, len(row)) {
		for i, end := range ends {
			if row[i] = nil; end >= 0 {
				row[i], start = bytes[start:end], end
			}
		}
		for i, column := range columns {
			key[i] = row[column]
		}
		if !slices.ContainsFunc(key, func(v []byte) bool { return v == nil }) && !yield(key) {
			return
		}
	}
}

// keyList returns what writes the distinct keys of a link's leader, as the right side of IN, or nil.
func (g *gathering) keyList(l *load, link *link) Writer {
	positions := l.positions(link)
	if positions == nil {
		return nil
	}
	return func(b *rewrite.Builder) {
		d := l.keys.lists[link]
		if d == nil {
			d = g.distinctKeys(l, positions)
			l.keys.lists[link] = d
		}
		g.writeData(b, d, func(b *rewrite.Builder) { d.WriteList(b, g.stmt.Prepared) })
	}
}

func (g *gathering) distinctKeys(l *load, positions []int) Data {
	d := g.dialect.NewData(subset(l.relation, l.layout, positions, nil))
	seen, text := map[string]bool{}, []byte(nil)
	l.keys.each(positions, func(key [][]byte) bool {
		text = text[:0]
		for _, v := range key {
			text = append(binary.AppendUvarint(text, uint64(len(v))), v...)
		}
		if !seen[string(text)] {
			seen[string(text)] = true
			_, _ = d.Add(key) // the load's own data took these values
		}
		return true
	})
	return d
}
