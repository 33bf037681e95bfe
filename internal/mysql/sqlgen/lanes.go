package sqlgen

import (
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// Lanes returns the lanes' dialect.
func Lanes() lane.Dialect {
	return lane.Dialect{
		NoWait:      "SET innodb_lock_wait_timeout = 0, lock_wait_timeout = 0",
		NoWaitNames: []string{"innodb_lock_wait_timeout", "lock_wait_timeout"},
		Clean:       "SET sql_notes = @@sql_notes + 2 * @@warning_count", // which takes only 0 and 1
		Claim:       claim,
		AnyOf:       anyOf,
		// MySQL waits a second at least, in which a batch could make another transaction a deadlock victim.
		Admits: func(s *shard.Settings, write bool) bool { return !write || s.Syntax.MariaDB },
		Warned: func(c shard.Conn) []shard.Record {
			results, err := shard.QueryGroup(c, wire.Codec{}, "SHOW WARNINGS")
			if err != nil {
				return nil // the count still reaches the client
			}
			return results[0]
		},
	}
}

func anyOf(b *rewrite.Builder, keys [][]byte, binary, prepared bool) bool {
	b.SQL(" IN (")
	for i := range lane.Padded(len(keys), prepared) {
		if key := keys[min(i, len(keys)-1)]; binary {
			b.Comma(i).SQL("X'").Text(key).SQL("'")
		} else {
			n, _ := value.ParseInt(key)
			b.Comma(i).Number(n)
		}
	}
	b.SQL(")")
	return prepared
}

func claim(b *rewrite.Builder, entries []lane.Entry, stamp int64) {
	b.SQL("INSERT INTO _shardway_directory (key_id, digest, part, stamp) VALUES ")
	for i, e := range entries {
		b.Comma(i).SQL("(").Int(int64(e.Key)).SQL(",").Bytes(e.Digest).SQL(",").Int(int64(e.Partition)).SQL(",").Int(stamp).SQL(")")
	}
}
