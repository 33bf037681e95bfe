package refresh

import (
	"context"
	"fmt"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/write"
)

// PassCounters moves the shards' id counters past the source's, for a turn's Tables.
func (m *Mirror) PassCounters(ctx context.Context, turn *replicate.Turn) error {
	own := m.connections(ctx)
	defer own.close()
	source, err := own.source()
	if err != nil {
		return err
	}
	first, err := own.shard(0)
	if err != nil {
		return err
	}
	return own.passCounters(source, first, m.Server.Cluster().View(nil).Catalog(), namesOf(turn.Tables))
}

// passSequences moves the shards' sequences past the source's, and returns the source's catalog.
func (m *Mirror) passSequences(source, first shard.Conn, to *schema.Catalog) (*schema.Catalog, error) {
	from, err := m.SQL.Store.ReadCatalog(source)
	if err == nil {
		err = m.Dialect.PassCounters(source, first, from, to)
	}
	if err != nil {
		return nil, fmt.Errorf("moving the id counters: %w", err)
	}
	return from, nil
}

// passCounters makes later ids pass both the source's counters and the ids in its rows.
func (cs *connections) passCounters(source, first shard.Conn, to *schema.Catalog, names []schema.Name) error {
	from, err := cs.passSequences(source, first, to)
	if err != nil {
		return err
	}
	job, err := cs.Server.NewJob(cs.ctx, "", nil)
	if err != nil {
		return err
	}
	defer job.Close()
	for _, name := range names {
		for _, c := range to.Tables[name].Columns {
			if !to.Tables[name].Counts(c) || c.Sequence.Increment < 0 || c.Type.Bits == 0 {
				continue
			}
			last, err := cs.lastID(source, to.Tables[name], c, from.Sequences[c.Sequence.Name])
			if err == nil && last > 0 {
				err = job.Write([]*schema.Table{to.Tables[name]}, func(w *write.Writer) error { return w.PassID(c, last) })
			}
			if err != nil {
				return fmt.Errorf("moving the id counter of %q: %w", to.Tables[name].Label, err)
			}
		}
	}
	return nil
}

// lastID returns the highest id that the source has used for a column, among those that shardway generates.
func (m *Mirror) lastID(source shard.Conn, t *schema.Table, c *schema.Column, theirs *schema.Sequence) (int64, error) {
	rows, err := shard.Query(source, m.SQL.Codec, fmt.Sprintf("SELECT max(%s) FROM %s WHERE %[1]s <= %[3]d", c.SQL, t.SQL, c.Sequence.Max))
	if err != nil {
		return 0, err
	}
	last := shard.Record(rows[0]).Int(0)
	if theirs != nil && theirs.Next-1 <= c.Sequence.Max {
		last = max(last, theirs.Next-1)
	}
	return last, nil
}
