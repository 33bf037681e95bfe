package write

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// localTime is what is known of an instant that was spelled in the session's zone. When clocks go
// back, an hour's spellings stand for two instants each, and such rows are written in UTC.
type localTime struct {
	twice bool
	inUTC string
}

// appendInstants appends what readInstants reads, and returns the columns that it concerns.
func (m *move) appendInstants(b *rewrite.Builder, columns []*schema.Column) (instants []*schema.Column) {
	zone := m.Dialect.Zone
	for _, c := range columns {
		if zone != nil && m.physical && c.Type.Family == value.Instant {
			name := func() { b.SQL(c.SQL) }
			b.SQL(", CONCAT(").Fill(zone.Twice, name).SQL("), ").Fill(zone.InUTC, name)
			instants = append(instants, c)
		}
	}
	return instants
}

func readInstants(row shard.Record, instants []*schema.Column, cells []cell) {
	for i, c := range instants {
		cellOf(cells, c).local = &localTime{row.Bool(2 * i), row.Text(2*i + 1)}
	}
}

// respellInUTC spells the instants of rows in UTC, if one of them needs that, and reports so.
func respellInUTC(t *schema.Table, rows [][]cell) (bool, error) {
	twice := func(c cell) bool { return c.local != nil && c.local.twice }
	if !slices.ContainsFunc(rows, func(cells []cell) bool { return slices.ContainsFunc(cells, twice) }) {
		return false, nil
	}
	zoned := slices.ContainsFunc(t.Columns, isGenerated)
	for _, cells := range rows {
		for i := range cells {
			switch c := &cells[i]; {
			case c.local != nil:
				c.sql = c.local.inUTC
			case (c.column.Type.Family == value.Instant) != strings.HasPrefix(c.sql, "CURRENT_TIMESTAMP"):
				zoned = true
			}
		}
	}
	if zoned {
		return false, sqlerr.Refuse("Set time_zone to '+00:00' for this statement.",
			"a row of table %q cannot move, because it has a TIMESTAMP from the hour that repeats in the session's time zone", t.Label)
	}
	return true, nil
}

func (m *move) runInUTC(at int, r *shard.Request) error {
	return m.Tx.With(at, txn.Write, func(c shard.Conn) error {
		if err := shard.Exec(c, m.Dialect.Zone.Enter); err != nil {
			return err
		}
		err := cmp.Or(c.Send(r), shard.Drain(c))
		if lost := shard.Exec(c, m.Dialect.Zone.Leave); lost != nil {
			c.Close()
			return lost
		}
		return err
	})
}
