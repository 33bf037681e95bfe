package facade

import (
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// sizeColumns is the columns of information_schema.TABLES that add up over the shards, and
// statusColumns the same in SHOW TABLE STATUS.
var (
	sizeColumns   = []string{"TABLE_ROWS", "DATA_LENGTH", "INDEX_LENGTH", "DATA_FREE"}
	statusColumns = []string{"Rows", "Data_length", "Index_length", "Data_free"}
)

// otherSizes returns, for each of sizeColumns, what the sharded tables have beyond the first shard.
func (e editor) otherSizes() ([]map[string]uint64, error) {
	sizes := make([]map[string]uint64, len(sizeColumns))
	for i := range sizes {
		sizes[i] = map[string]uint64{}
	}
	sql := "SELECT " + strings.Join(sizeColumns, ", ") + ", TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()"
	for at := 1; at < len(e.Catalog.Shards); at++ {
		rows, err := e.AskAside(at, sql)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			name := string(row[len(sizes)])
			if t := e.Catalog.Tables[schema.Name{Name: name}]; t == nil || !t.Sharded() {
				continue
			}
			for i := range sizes {
				sizes[i][name] += uint64(shard.Record(row).Int(i))
			}
		}
	}
	return sizes, nil
}

// nextIDs returns the AUTO_INCREMENT values of the listed tables, which shardway counts itself.
func (e editor) nextIDs() (map[string]uint64, error) {
	if err := e.ReturnIDs(nil); err != nil {
		return nil, err
	}
	rows, err := e.AskAside(0, "SELECT -id, next_id FROM _shardway_counter")
	counters := map[int64]uint64{}
	for _, row := range rows {
		counters[shard.Record(row).Int(0)] = uint64(shard.Record(row).Int(1))
	}
	next := map[string]uint64{}
	for name, s := range e.Catalog.Sequences {
		if n, counted := counters[s.ID]; counted {
			next[name.Name] = n
		}
	}
	return next, err
}
