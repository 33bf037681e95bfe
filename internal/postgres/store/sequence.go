package store

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// NextValues implements cluster.AtomicDDL.
func (*Store) NextValues(c shard.Conn, sequence *schema.Sequence, need, want int64) ([]int64, error) {
	count := strconv.FormatInt(need, 10)
	if want > need { // a block that ran into the end would fail, and waste what was left
		count = fmt.Sprintf(`(SELECT greatest(%d, least(%d, (CASE WHEN seqincrement > 0 THEN least(seqmax, %d) ELSE seqmin END
			- last_value::numeric) / seqincrement / 16))::bigint FROM pg_sequence, %s WHERE seqrelid = %d)`,
			need, want, sequence.Max, sequence.SQL, sequence.ID)
	}
	statements := []string{fmt.Sprintf("SELECT pg_catalog.string_agg(pg_catalog.nextval(%d)::pg_catalog.text, ' ') FROM (SELECT pg_catalog.generate_series(1, %s)) ids",
		sequence.ID, count)}
	if c.Status() == shard.Idle {
		// nextval may rely on a log record that another session has not flushed. Locking a row makes
		// this commit wait for the disk. Values that the connection has cached would come out of order.
		statements = append(statements, "SELECT set_config('synchronous_commit', 'on', true) FROM shardway.shard FOR KEY SHARE", "DISCARD SEQUENCES")
	}
	results, err := shard.QueryGroup(c, wire.Codec{}, statements...)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, 0, max(need, want))
	for digits := range bytes.FieldsSeq(results[0][0][0]) {
		id, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// Reserve implements cluster.AtomicDDL. Giving a sequence to its own owner is the only way to lock it.
func (*Store) Reserve(c shard.Conn, sequence *schema.Sequence, n int64) (int64, error) {
	results, err := shard.QueryGroup(c, wire.Codec{},
		"SELECT set_config('synchronous_commit', 'on', true), set_config('lock_timeout', '1ms', true) FROM shardway.shard FOR KEY SHARE",
		fmt.Sprintf(`DO $$ BEGIN EXECUTE (SELECT format('ALTER SEQUENCE %%s OWNER TO %%s', oid::regclass, relowner::regrole)
			FROM pg_class WHERE oid = %d); END $$`, sequence.ID),
		fmt.Sprintf("SELECT setval(%d, nextval(%[1]d) + %d) - %[2]d", sequence.ID, n-1))
	if err != nil {
		return 0, err
	}
	return results[2][0].Int(0), nil
}

// GiveBack implements cluster.Dialect.
func (*Store) GiveBack(c shard.Conn, s *schema.Sequence, next, last int64) error {
	return shard.Exec(c, fmt.Sprintf("SELECT shardway.give_back(%d, %d, %d)", s.ID, next, last))
}
