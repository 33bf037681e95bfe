package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// maxFaults is how many rows of one table Check names.
const maxFaults = 100

// Check returns what is wrong with the servers and their schemas; with rows, also every row and
// directory entry that is not where it belongs. Clients may write meanwhile.
func (c *Cluster) Check(ctx context.Context, rows bool) ([]string, error) {
	ch := &checker{Cluster: c, shards: outside{c, ctx}, catalog: c.current.Load().catalog}
	if err := c.Manager.Check(ctx); err != nil {
		ch.faults = strings.Split(err.Error(), "\n")
	}
	catalogs := make([]*schema.Catalog, len(c.Pools))
	for at, pool := range c.Pools {
		err := ch.shards.With(at, func(conn shard.Conn) (err error) {
			catalogs[at], err = c.store.ReadCatalog(conn)
			return err
		})
		if err != nil {
			return ch.faults, fmt.Errorf("shard %q: %w", pool.Name, err)
		}
	}
	for _, t := range ch.catalog.Sorted() {
		for _, fk := range t.KeptKeys {
			if rows && !fk.NotValid {
				if err := c.atOneMoment(ctx, func(now directory.Shards) error { return ch.checkOrphans(now, fk) }); err != nil {
					return ch.faults, fmt.Errorf("checking foreign key %q of %q: %w", fk.Name, t.Label, err)
				}
			}
		}
		if !isListed(t) {
			continue
		}
		if alike := ch.checkSchema(t, catalogs); alike && rows && !t.Absent {
			if err := c.atOneMoment(ctx, func(now directory.Shards) error { return ch.checkRows(now, t) }); err != nil {
				return ch.faults, fmt.Errorf("checking the rows of %q: %w", t.Label, err)
			}
		}
	}
	return ch.faults, nil
}

type checker struct {
	*Cluster
	shards  outside
	catalog *schema.Catalog
	faults  []string
}

func (ch *checker) report(format string, args ...any) {
	ch.faults = append(ch.faults, fmt.Sprintf(format, args...))
}

// checkSchema reports whether a table is alike on all shards.
func (ch *checker) checkSchema(t *schema.Table, catalogs []*schema.Catalog) bool {
	if why := t.Placement.Unresolved; why != "" && !t.Absent {
		ch.report("%s", why)
	}
	if t.Unsafe != "" {
		ch.report("table %q is unsafe: %s", t.Label, t.Unsafe)
	}
	before, first := len(ch.faults), catalogs[0].Tables[t.Name]
	for at, catalog := range catalogs[1:] {
		here, there, other := ch.Pools[0].Name, ch.Pools[at+1].Name, catalog.Tables[t.Name]
		switch {
		case first == nil && other == nil:
		case first == nil:
			ch.report("table %q exists on shard %q, but not on shard %q", t.Label, there, here)
		case other == nil:
			ch.report("table %q exists on shard %q, but not on shard %q", t.Label, here, there)
		default:
			ch.checkParts(t, first, other, here, there)
			ch.checkParts(t, other, first, there, here)
		}
	}
	return len(ch.faults) == before
}

func (ch *checker) checkParts(t, one, other *schema.Table, here, there string) {
	parts := describe(other)
	for _, part := range describe(one) {
		if !slices.Contains(parts, part) {
			ch.report("table %q has %s on shard %q, but not on shard %q", t.Label, part, here, there)
		}
	}
}

func (ch *checker) checkRows(now directory.Shards, t *schema.Table) error {
	if t.Replicated() {
		return ch.checkCopies(now, t)
	}
	if t.Placement.Unresolved != "" {
		has, err := ch.shards.hasRows(t, false)
		if has {
			ch.report("table %q has rows, but no key that could have placed them", t.Label)
		}
		return err
	}
	count := 0
	err := ch.worker(ch.catalog, now).Verify(t, func(fault string) {
		if count++; count <= maxFaults {
			ch.report("%s", fault)
		}
	})
	if count > maxFaults {
		ch.report("table %q has %d more such faults", t.Label, count-maxFaults)
	}
	return err
}

func (ch *checker) checkOrphans(now directory.Shards, fk *schema.ForeignKey) error {
	count := 0
	return ch.worker(ch.catalog, now).Orphans(fk, func(values []string) error {
		if count++; count <= maxFaults {
			ch.report("table %q has a row with (%s) = %q, which has no parent in %q under foreign key %q",
				fk.Child.Label, columnNames(fk.Columns), values, fk.Parent.Label, fk.Name)
		}
		return nil
	})
}

// checkCopies compares the copies of a reference table by a sum that no order of rows changes.
func (ch *checker) checkCopies(now directory.Shards, t *schema.Table) error {
	type tally struct{ rows, sum uint64 }
	items := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		if items[i] = c.SQL; c.Type.Family == value.Instant { // the servers' time zones may differ
			items[i] = ch.options.Keys.ColumnSQL(c.Type).Fill("(" + c.SQL + ")")
		}
	}
	tallies := make([]tally, len(ch.Pools))
	for at, pool := range ch.Pools {
		var flat []byte
		err := now.Scan(at, "SELECT "+strings.Join(items, ", ")+" FROM "+t.SQL, func(rows [][][]byte) error {
			for _, row := range rows {
				flat = flat[:0]
				for _, v := range row {
					if v == nil {
						flat = append(flat, 0)
					} else {
						flat = append(binary.AppendUvarint(flat, uint64(len(v))+1), v...)
					}
				}
				tallies[at] = tally{tallies[at].rows + 1, tallies[at].sum + xxhash.Sum64(flat)}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if tallies[at] != tallies[0] {
			ch.report("reference table %q differs between shard %q (%d rows) and shard %q (%d rows)",
				t.Label, ch.Pools[0].Name, tallies[0].rows, pool.Name, tallies[at].rows)
		}
	}
	return nil
}
