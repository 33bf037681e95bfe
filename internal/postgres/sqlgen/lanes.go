package sqlgen

import (
	"encoding/hex"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// Lanes returns the lanes' dialect.
func Lanes() lane.Dialect {
	return lane.Dialect{
		// Every statement in a lane goes by a unique key, so one plan on that index serves for good.
		NoWait: `SELECT pg_catalog.set_config('lock_timeout', '1ms', false), pg_catalog.set_config('plan_cache_mode', 'force_generic_plan', false),
			pg_catalog.set_config('enable_seqscan', 'off', false), pg_catalog.set_config('enable_bitmapscan', 'off', false), pg_catalog.set_config('jit', 'off', false)`,
		NoWaitNames: []string{"lock_timeout", "plan_cache_mode", "enable_seqscan", "enable_bitmapscan", "jit"},
		Claim:       claim,
		AnyOf:       anyOf,
		Returning:   true,
		Chained:     true,
		Immediate:   "SET CONSTRAINTS ALL IMMEDIATE",
		// Under a stricter level, the members of a batch would share a snapshot and its conflicts.
		Admits: func(s *shard.Settings, _ bool) bool { return s.Isolation != query.RepeatableRead },
	}
}

const byteaPrefix = `\\x` // as an array spells it

func anyOf(b *rewrite.Builder, keys [][]byte, binary, _ bool) bool {
	oid, prefix := uint32(pgtype.Int8ArrayOID), ""
	if binary {
		oid, prefix = pgtype.ByteaArrayOID, byteaPrefix
	}
	appendArray(b.SQL(" OPERATOR(pg_catalog.=) ANY ("), oid, keys, func(dst, key []byte) []byte { return append(append(dst, prefix...), key...) })
	b.SQL(")")
	return true
}

func claim(b *rewrite.Builder, entries []lane.Entry, stamp int64) {
	b.SQL("INSERT INTO shardway.directory (stamp, key_id, digest, part) SELECT ")
	b.Value(pgtype.Int8OID, func(dst []byte) []byte { return strconv.AppendInt(dst, stamp, 10) })
	appendArray(b.SQL(", pg_catalog.unnest("), pgtype.Int4ArrayOID, entries, func(dst []byte, e lane.Entry) []byte {
		return strconv.AppendInt(dst, int64(e.Key), 10)
	})
	appendArray(b.SQL("), pg_catalog.unnest("), pgtype.ByteaArrayOID, entries, func(dst []byte, e lane.Entry) []byte {
		return hex.AppendEncode(append(dst, byteaPrefix...), e.Digest)
	})
	appendArray(b.SQL("), pg_catalog.unnest("), pgtype.Int2ArrayOID, entries, func(dst []byte, e lane.Entry) []byte {
		return strconv.AppendInt(dst, int64(e.Partition), 10)
	})
	b.SQL(")")
}

// appendArray appends a parameter that is an array of one item or more.
func appendArray[T any](b *rewrite.Builder, oid uint32, items []T, spell func([]byte, T) []byte) {
	b.Value(oid, func(dst []byte) []byte {
		separator := byte('{')
		for _, item := range items {
			dst, separator = spell(append(dst, separator), item), ','
		}
		return append(dst, '}')
	})
}
