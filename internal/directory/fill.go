package directory

import (
	"fmt"
	"math/rand/v2"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Fill writes the entries of new keys of t. Two rows with one value give the database's own error.
func (w *Worker) Fill(t *schema.Table, keys []*schema.Key) error {
	for _, k := range keys { // an attempt that was cut short may have left some
		if err := w.Purge(k.Directory); err != nil {
			return err
		}
	}
	return w.scan(t, locating(t), func(b batch) error {
		parts, err := b.partitions(keys)
		if err != nil {
			return err
		}
		for _, k := range keys {
			if err := b.fill(k, parts); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b batch) fill(k *schema.Key, parts []partition.ID) error {
	keys, stamp := b.entryKeys(k), rand.Int64N(1<<62)
	all, err := b.add(b.table, k, keys, parts, stamp)
	if all || err != nil {
		return err
	}
	entries, err := b.lookup(b.table, k, keys)
	if err != nil {
		return err
	}
	for i, key := range keys {
		if key != nil && entries[digestOf(key)].stamp != stamp+int64(i) {
			return b.Dialect.Duplicate(b.table, k, b.printed(i, k.Parts()))
		}
	}
	return nil
}

// Reclaim gives the rows of a key-affinity table whose parents have no entry a claim to one.
// former, if set, is what has given their partitions so far.
func (w *Worker) Reclaim(t *schema.Table, former *schema.Locator) error {
	l, _ := t.Locator()
	return w.scan(t, locating(t), func(b batch) error {
		var parts []partition.ID
		var err error
		if former != nil {
			parts, err = b.locate(*former, true)
		} else {
			parts, err = b.partitions(nil)
		}
		if err == nil {
			_, err = w.add(l.Table, l.Key, b.keys(l.Columns, l.Key.NullsEqual), parts, rand.Int64N(1<<62))
		}
		return err
	})
}

// add writes an entry for each key that is not nil, stamped with stamp plus its position. It
// leaves existing entries alone, and reports whether there were none.
func (w *Worker) add(t *schema.Table, k *schema.Key, keys []value.Key, parts []partition.ID, stamp int64) (all bool, err error) {
	rows := make([][]byte, len(w.Catalog.Shards))
	var missing uint64
	for i, key := range keys {
		if key != nil {
			at := w.home(t, key)
			rows[at] = fmt.Appendf(rows[at], ",(%d,%s,%d,%d)", k.Directory, w.literal(digestOf(key)), parts[i], stamp+int64(i))
			missing++
		}
	}
	for at, values := range rows {
		if values == nil {
			continue
		}
		err := w.Shards.With(at, func(c shard.Conn) error {
			if err := c.Send(shard.Text(w.Dialect.InsertNew(w.Dialect.Table("directory"), string(values[1:])))); err != nil {
				return err
			}
			result, err := shard.Relay(c, nil)
			missing -= result.Rows
			return err
		})
		if err != nil {
			return false, err
		}
	}
	return missing == 0, nil
}
