// Package directory does the directory's bulk work: it fills the entries of a new key, checks
// rows against their entries, and sweeps the entries that no row needs.
//
// All of it streams, in bounded memory. It does not lock tables: callers keep schemas from
// changing and, for a fill, rows too.
package directory

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// Batch is how many rows are handled at a time.
const Batch = 1000

// Dialect is how one database spells the work on the directory.
type Dialect interface {
	// Table returns the full name of one of shardway's own tables.
	Table(name string) string
	// Hex returns an expression that spells a column's bytes as hex digits.
	Hex(column string) string
	// InsertNew returns a statement that inserts those of the rows whose key is free.
	InsertNew(table, rows string) string
	// Begin returns the statements that open a READ COMMITTED transaction.
	Begin() []string
	// Purge deletes all entries of a key, without waiting for those of other keys.
	Purge(c shard.Conn, key int32) error
	// Duplicate returns the database's own error for a new unique key that two rows share.
	Duplicate(t *schema.Table, k *schema.Key, values []string) error
}

// Shards is the way to the shards.
type Shards interface {
	// With lends f a connection.
	With(shard int, f func(shard.Conn) error) error
	// Scan passes the rows of a query to each, at most Batch at a time. each may call With.
	Scan(shard int, sql string, each func(rows [][][]byte) error) error
}

// Worker works on the directory of one catalog.
type Worker struct {
	Catalog *schema.Catalog
	Shards  Shards
	Dialect Dialect
	Keys    value.Keys
	Codec   shard.Codec
	Syntax  query.Syntax
}

// entry is a directory entry, less its key.
type entry struct {
	part  partition.ID
	stamp int64
}

// Purge deletes all entries of a key, on every shard.
func (w *Worker) Purge(key int32) error {
	for at := range w.Catalog.Shards {
		if err := w.Shards.With(at, func(c shard.Conn) error { return w.Dialect.Purge(c, key) }); err != nil {
			return err
		}
	}
	return nil
}

func digestOf(key value.Key) string { return string(partition.AppendDigest(nil, key)) }

func (w *Worker) home(t *schema.Table, key value.Key) int {
	return w.Catalog.Shard(t.Placement.Range.Home(key))
}

// lookup returns the entries that a key of t has for the given values, by digest. Nil values are
// skipped.
func (w *Worker) lookup(t *schema.Table, k *schema.Key, keys []value.Key) (map[string]entry, error) {
	digests := make([][]string, len(w.Catalog.Shards))
	for _, key := range keys {
		if key != nil {
			at := w.home(t, key)
			digests[at] = append(digests[at], digestOf(key))
		}
	}
	found := map[string]entry{}
	for at, some := range digests {
		if len(some) == 0 {
			continue
		}
		err := w.Shards.With(at, func(c shard.Conn) error {
			_, err := w.read(c, k, w.among(some), found)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (w *Worker) literal(digest string) string {
	return string(w.Syntax.AppendBytes(nil, []byte(digest)))
}

func (w *Worker) among(digests []string) string {
	literals := make([]string, len(digests))
	for i, digest := range digests {
		literals[i] = w.literal(digest)
	}
	return "digest IN (" + strings.Join(literals, ",") + ")"
}

// read adds to found the entries of a key that meet a condition, and returns the last digest.
func (w *Worker) read(c shard.Conn, k *schema.Key, condition string, found map[string]entry) (last string, err error) {
	rows, err := shard.Query(c, w.Codec, fmt.Sprintf("SELECT %s, part, stamp FROM %s WHERE key_id = %d AND %s",
		w.Dialect.Hex("digest"), w.Dialect.Table("directory"), k.Directory, condition))
	if err != nil {
		return "", err
	}
	for _, row := range rows {
		digest, errDigest := hex.DecodeString(string(row[0]))
		part, errPart := strconv.ParseInt(string(row[1]), 10, 16)
		stamp, errStamp := strconv.ParseInt(string(row[2]), 10, 64)
		if errDigest != nil || errPart != nil || errStamp != nil {
			return "", fmt.Errorf("cannot read directory entry %q of key %q", row, k.Name)
		}
		last = string(digest)
		found[last] = entry{partition.ID(part), stamp}
	}
	return last, nil
}
