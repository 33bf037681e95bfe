package directory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// Verify reports each row of a sharded table that is not on its partition's shard, or that lacks
// a directory entry pointing there. Two rows that share a unique value on different shards cannot
// both pass. Its Shards must show one moment, or rows that do not change.
func (w *Worker) Verify(t *schema.Table, report func(fault string)) error {
	columns := locating(t)
	if len(columns) == 0 {
		return nil
	}
	return w.scan(t, columns, func(b batch) error {
		faults, err := b.faults()
		for _, fault := range faults {
			report(fault)
		}
		return err
	})
}

func (b batch) faults() (faults []string, err error) {
	p := b.table.Placement
	for i := range b.rows {
		if p.Column != nil && !b.here(b.stated(i)) {
			faults = append(faults, b.fault(i, b.columns, "has a partition ID that this shard does not hold"))
		}
	}
	for _, l := range claims(b.table) {
		own := l.Key != nil && l.Table == b.table
		parts, err := b.locate(l, !own)
		if err != nil {
			return nil, err
		}
		keys := b.keys(l.Columns, true)
		for i, part := range parts {
			if own && !l.Key.Covers(keys[i]) {
				continue
			}
			if what := b.judge(i, l, own, part); what != "" {
				faults = append(faults, b.fault(i, l.Columns, what))
			}
		}
	}
	return faults, nil
}

// judge returns what is wrong with a row, given the partition that a locator has for it.
func (b batch) judge(row int, l schema.Locator, own bool, part partition.ID) string {
	switch stated := b.stated(row); {
	case part == unknown:
		return fmt.Sprintf("has no directory entry for key %q", l.Key.Name)
	case !b.table.Placement.Range.Contains(int(part)):
		return fmt.Sprintf("has a directory entry for partition %d, which is outside the table's range", part)
	case !b.here(part) && own:
		return fmt.Sprintf("has a directory entry for key %q that points to shard %q: the entry is wrong, or the value is a duplicate",
			l.Key.Name, b.Catalog.Shards[b.Catalog.Shard(part)])
	case !b.here(part):
		return fmt.Sprintf("belongs on shard %q", b.Catalog.Shards[b.Catalog.Shard(part)])
	case stated != unknown && stated != part:
		return fmt.Sprintf("has partition ID %d, but belongs in partition %d", stated, part)
	}
	return ""
}

func (b batch) fault(row int, columns []*schema.Column, what string) string {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *schema.Column) bool { return c.Name == "" })
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return fmt.Sprintf("table %q: row (%s)=(%s) on shard %q %s", b.table.Label,
		strings.Join(names, ", "), strings.Join(b.printed(row, columns), ", "), b.Catalog.Shards[b.shard], what)
}
