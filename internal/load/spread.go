package load

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/write"
)

// Spread is the shards that the rows of a load would go to.
type Spread struct {
	Shards []string
	Rows   []int64 // by shard
	// Estimated is how many of those were dealt out evenly, since the input lacks the key that places them.
	Estimated int64
	// Unplaced is how many updates name a row that is not there, or that each shard would look for.
	Unplaced int64
}

// add counts some changes.
func (s *Spread) add(w *write.Writer, b write.Burst, changes []write.RowChange) error {
	t, catalog := b.Table, w.View.Catalog()
	if !t.Sharded() {
		for at := range s.Rows {
			if at == 0 || t.Replicated() {
				s.Rows[at] += int64(len(changes))
			}
		}
		return nil
	}
	shards, err := w.Locate(b, changes)
	if err != nil {
		return err
	}
	p := t.Placement
	keyed := len(p.Key) > 0 && !slices.ContainsFunc(p.Key, func(c *schema.Column) bool { return !slices.Contains(b.Columns, c) })
	var added [][][]byte
	for i, c := range changes {
		switch {
		case shards[i] >= 0:
			s.Rows[shards[i]]++
		case c.Op == write.UpdateRow:
			s.Unplaced++
		case keyed:
			added = append(added, c.New)
		default:
			s.Estimated++
			s.Rows[catalog.Shard(p.Range.Turn(s.Estimated))]++
		}
	}
	if len(added) == 0 {
		return nil
	}
	parts, err := w.Place(t, b.Columns, added)
	for _, part := range parts {
		s.Rows[catalog.Shard(part)]++
	}
	return err
}
