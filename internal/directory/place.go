package directory

import (
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// PlaceItems returns the items that a query of a sharded table must start with, for Place.
func (w *Worker) PlaceItems(t *schema.Table) []string { return w.keyItems(locating(t)) }

// Place returns the partitions of some rows that a shard has. That of a row which nothing ties to
// one is negative.
func (w *Worker) Place(t *schema.Table, shard int, rows [][][]byte) ([]partition.ID, error) {
	return batch{w, t, shard, locating(t), rows}.known(nil)
}
