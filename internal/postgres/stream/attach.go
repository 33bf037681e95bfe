package stream

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/postgres/catalog"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const retryPause = 100 * time.Millisecond

var (
	inUse       = sqlerr.Condition{Code: "55006"}
	noSuchSlot  = sqlerr.Condition{Code: "42704"}
	noFreeSlots = sqlerr.Condition{Code: "53400"}
)

// Attach implements replicate.Source. The publication must be older than the slot.
func (s *source) Attach(ctx context.Context, name string) error {
	row, err := s.Row(ctx, "SELECT current_setting('server_version_num')::int >= 180000 WHERE NOT EXISTS ("+publication(name)+")")
	if row != nil {
		create := "CREATE PUBLICATION " + syntax.QuoteName(name)
		if row.Bool(0) { // or a table with a generated column could not be updated
			create += " WITH (publish_generated_columns = stored)"
		}
		_, err = s.Query(ctx, create)
	}
	if err != nil {
		return err
	}
	if err := s.publishAll(ctx, name); err != nil {
		return err
	}
	return s.createSlot(ctx, name)
}

func publication(name string) string {
	return "SELECT oid FROM pg_publication WHERE pubname = " + syntax.QuoteString(name)
}

// notesSQL returns the publication's comment. It has a word for each table whose replica identity was
// changed: its OID, the former relreplident and the OID of that index, with colons between.
func notesSQL(name string) string {
	return "coalesce(obj_description((" + publication(name) + "), 'pg_publication'), '')"
}

func (s *source) publishAll(ctx context.Context, name string) error {
	tables := "SELECT c.oid FROM " + catalog.OwnTables
	if s.shard {
		tables += " UNION ALL SELECT 'shardway.directory'::regclass"
	}
	results, err := s.Query(ctx, "SELECT "+notesSQL(name), `SELECT * FROM (SELECT c.oid::regclass, c.relreplident = 'f' AS whole,
		c.oid IN (SELECT prrelid FROM pg_publication_rel WHERE prpubid = (`+publication(name)+`)) AS published,
		concat_ws(':', c.oid, c.relreplident, coalesce((SELECT indexrelid FROM pg_index WHERE indrelid = c.oid AND indisreplident), 0))
		FROM pg_class c WHERE c.oid IN (`+tables+`) AND c.relkind = 'r' AND c.relpersistence = 'p') t WHERE NOT (whole AND published)`)
	if err != nil {
		return err
	}
	notes := strings.Fields(results[0][0].Text(0))
	for _, row := range results[1] {
		table := row.Text(0)
		// A transaction that wrote before the table was published must not commit after that.
		steps := []string{"LOCK TABLE ONLY " + table + " IN SHARE ROW EXCLUSIVE MODE"}
		if !row.Bool(1) {
			notes = append(notes, row.Text(3))
			steps = []string{
				"ALTER TABLE ONLY " + table + " REPLICA IDENTITY FULL",
				"COMMENT ON PUBLICATION " + syntax.QuoteName(name) + " IS " + syntax.QuoteString(strings.Join(notes, " ")),
			}
		}
		if !row.Bool(2) {
			steps = append(steps, "ALTER PUBLICATION "+syntax.QuoteName(name)+" ADD TABLE ONLY "+table)
		}
		if err := s.alter(ctx, table, steps...); err != nil {
			return err
		}
	}
	return nil
}

// alter runs a transaction that locks one table. The application's statements queue behind it, so it
// waits only briefly, and less than it takes to find a deadlock, and then tries again.
func (s *source) alter(ctx context.Context, table string, steps ...string) error {
	for try := 1; ; try++ {
		limit := fmt.Sprintf("SELECT set_config('lock_timeout', least(%d, greatest(setting::int / 4, 1))::text, true) FROM pg_settings WHERE name = 'deadlock_timeout'", try*try)
		_, err := s.Query(ctx, append([]string{"BEGIN", limit}, append(steps, "COMMIT")...)...)
		switch {
		case err == nil || sqlerr.Is(err, sqlerr.UnknownTable):
			return nil
		case !sqlerr.Is(err, sqlerr.LockTimeout) && !sqlerr.Is(err, sqlerr.Deadlock):
			return fmt.Errorf("altering table %s on the source: %w", table, err)
		case try == 15:
			s.log.Info("waiting for the transactions that use a table on the source", "table", table)
		}
		if err := replicate.Pause(ctx, min(time.Duration(try)*retryPause/2, 2*time.Second)); err != nil {
			return err
		}
	}
}

// slot returns where a slot has been confirmed, NULL while it is being created, and whether it has
// lost its log. It is nil if there is no such slot.
func (s *source) slot(ctx context.Context, name string) (shard.Record, error) {
	return s.Row(ctx, "SELECT confirmed_flush_lsn, wal_status = 'lost' FROM pg_replication_slots WHERE slot_name = "+syntax.QuoteString(name))
}

func (s *source) createSlot(ctx context.Context, name string) error {
	defer time.AfterFunc(3*time.Second, func() { s.log.Info("waiting for the source's open transactions to end") }).Stop()
	for {
		slot, err := s.slot(ctx, name)
		switch {
		case err != nil:
		case slot == nil:
			_, err = s.Query(ctx, "SELECT pg_create_logical_replication_slot("+syntax.QuoteString(name)+", 'pgoutput')")
		case slot.Bool(1):
			err = s.dropSlot(ctx, name)
		case slot[0] == nil: // by a process that has died since
			err = replicate.Pause(ctx, retryPause)
		default:
			return nil
		}
		if sqlerr.Is(err, noFreeSlots) {
			return fmt.Errorf("the source has no free replication slot. Raise max_replication_slots and restart it, or drop a slot that is not used")
		} else if err != nil {
			return err
		}
	}
}

// dropSlot gives the connection of a capture that has just ended some time to go. One that is still
// creating the slot would not notice that its client has left, so it is ended.
func (s *source) dropSlot(ctx context.Context, name string) error {
	slot := " FROM pg_replication_slots WHERE slot_name = " + syntax.QuoteString(name)
	for try := 0; ; try++ {
		_, err := s.Query(ctx, "SELECT pg_terminate_backend(active_pid)"+slot+" AND confirmed_flush_lsn IS NULL", "SELECT pg_drop_replication_slot(slot_name)"+slot)
		if !sqlerr.Is(err, inUse) && !sqlerr.Is(err, noSuchSlot) || try == 100 {
			return err
		}
		if err := replicate.Pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

// Detach implements replicate.Source. A table that another publication has keeps its identity.
func (s *source) Detach(ctx context.Context, name string) error {
	if err := s.dropSlot(ctx, name); err != nil {
		return err
	}
	results, err := s.Query(ctx, `SELECT DISTINCT ON (c.oid) c.oid::regclass,
		CASE WHEN i.relname IS NOT NULL THEN format('USING INDEX %I', i.relname) WHEN split_part(note, ':', 2) = 'n' THEN 'NOTHING' ELSE 'DEFAULT' END
		FROM unnest(string_to_array(`+notesSQL(name)+`, ' ')) note JOIN pg_class c ON c.oid = split_part(note, ':', 1)::oid
		JOIN pg_publication_rel ON prrelid = c.oid AND prpubid = (`+publication(name)+`)
		LEFT JOIN pg_class i ON i.oid = split_part(note, ':', 3)::oid
		WHERE c.relreplident = 'f' AND NOT EXISTS (SELECT FROM pg_publication_tables p WHERE p.pubname <> `+syntax.QuoteString(name)+`
			AND p.tablename = c.relname AND p.schemaname = (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace))`)
	if err != nil {
		return err
	}
	for _, row := range results[0] {
		table := row.Text(0)
		err := s.alter(ctx, table, "ALTER TABLE ONLY "+table+" REPLICA IDENTITY "+row.Text(1),
			"ALTER PUBLICATION "+syntax.QuoteName(name)+" DROP TABLE ONLY "+table)
		if err != nil {
			return err
		}
	}
	_, err = s.Query(ctx, "DROP PUBLICATION IF EXISTS "+syntax.QuoteName(name))
	return err
}
