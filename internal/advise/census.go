package advise

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/partition"
)

// censusTables is how many tables are sampled for their partitions.
const censusTables = 10

// Census is an estimate of where the rows of the sharded tables are. It is exact for small tables.
type Census struct {
	Shards []string
	// Tables has the largest first.
	Tables []TableRows
	// Partitions counts the rows of Sampled: the largest tables whose key alone tells a row's partition.
	Partitions map[partition.ID]float64
	Sampled    []string
}

// TableRows is one table's part of a Census.
type TableRows struct {
	Table   *schema.Table
	Rows    int64
	ByShard []int64
}

// Census counts and samples the tables on conns, which are to a catalog's shards, in order.
func (r Reader) Census(conns []shard.Conn, catalog *schema.Catalog) (*Census, error) {
	if err := r.ready(conns...); err != nil {
		return nil, err
	}
	census := &Census{Shards: catalog.Shards, Partitions: map[partition.ID]float64{}}
	for _, t := range catalog.Tables {
		if !t.Sharded() || t.Absent || t.View {
			continue
		}
		rows := TableRows{Table: t}
		for _, c := range conns {
			n, err := r.count(c, t)
			if err != nil {
				return nil, err
			}
			rows.Rows, rows.ByShard = rows.Rows+n, append(rows.ByShard, n)
		}
		census.Tables = append(census.Tables, rows)
	}
	slices.SortFunc(census.Tables, func(a, b TableRows) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Table.Label, b.Table.Label))
	})
	for _, rows := range census.Tables {
		if locators := rows.Table.Locators(); len(census.Sampled) < censusTables && len(locators) > 0 && locators[0].Key == nil {
			if err := r.addPartitions(census, conns, rows, locators[0]); err != nil {
				return nil, err
			}
		}
	}
	return census, nil
}

func (r Reader) addPartitions(census *Census, conns []shard.Conn, rows TableRows, l schema.Locator) error {
	census.Sampled = append(census.Sampled, rows.Table.Label)
	for i, c := range conns {
		s := &sample{rows: rows.Rows, columns: l.Columns, whole: true}
		if err := r.read(s, c, rows.Table, rows.ByShard[i]); err != nil {
			return err
		}
		for _, keys := range s.keys {
			census.Partitions[l.Compute(slices.Concat(keys...))] += float64(rows.ByShard[i]) / float64(len(s.keys))
		}
	}
	return nil
}
