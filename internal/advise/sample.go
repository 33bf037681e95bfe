package advise

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// sampleRows is about how many rows of a table are looked at.
const sampleRows = 10_000

// Dialect is how one database's rows are sampled.
type Dialect interface {
	// ReadSetup returns a statement that readies a connection for the others.
	ReadSetup() string
	// Size estimates a table's rows and bytes.
	Size(c shard.Conn, t *schema.Table) (rows, bytes int64, err error)
	// SampleSQL returns queries for some items of about want of a table's rows, which is fewer than it has.
	SampleSQL(c shard.Conn, t *schema.Table, items string, want, rows int64) ([]string, error)
}

// Reader reads databases of one kind.
type Reader struct {
	Dialect Dialect
	Store   cluster.Dialect
	Codec   shard.Codec
	Keys    value.Keys
}

// sample is the keys of some columns, for some of a table's rows.
type sample struct {
	rows    int64 // that the table has
	columns []*schema.Column
	keys    [][]value.Key // by row and column
	whole   bool          // long keys stay as they are
}

func (r Reader) ready(conns ...shard.Conn) error {
	for _, c := range conns {
		if err := shard.Exec(c, r.Dialect.ReadSetup()); err != nil {
			return err
		}
	}
	return nil
}

// count returns how many rows a table has: exactly, if they are few.
func (r Reader) count(c shard.Conn, t *schema.Table) (int64, error) {
	counted, err := shard.Query(c, r.Codec, fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d) some_rows", t.SQL, 2*sampleRows))
	if err != nil {
		return 0, err
	}
	rows := shard.Record(counted[0]).Int(0)
	if rows < 2*sampleRows {
		return rows, nil
	}
	estimate, _, err := r.Dialect.Size(c, t)
	return max(rows, estimate), err
}

// sample reads a table whose rows lie on the given connections.
func (r Reader) sample(conns []shard.Conn, t *schema.Table, columns []*schema.Column) (s *sample, err error) {
	s = &sample{columns: columns}
	counts := make([]int64, len(conns))
	for i, c := range conns {
		if counts[i], err = r.count(c, t); err != nil {
			return nil, fmt.Errorf("table %q: %w", t.Label, err)
		}
		s.rows += counts[i]
	}
	for i, c := range conns {
		if err := r.read(s, c, t, counts[i]); err != nil {
			return nil, fmt.Errorf("sampling table %q: %w", t.Label, err)
		}
	}
	return s, nil
}

// read adds to s its share of the rows on one connection.
func (r Reader) read(s *sample, c shard.Conn, t *schema.Table, rows int64) (err error) {
	if rows == 0 || len(s.columns) == 0 {
		return nil
	}
	keys := make([]string, len(s.columns))
	for i, c := range s.columns {
		keys[i] = r.Keys.ColumnSQL(c.Type).Fill("(" + c.SQL + ")")
	}
	items := strings.Join(keys, ", ")
	queries := []string{"SELECT " + items + " FROM " + t.SQL}
	if s.rows >= 2*sampleRows {
		if queries, err = r.Dialect.SampleSQL(c, t, items, max(sampleRows*rows/s.rows, 1), rows); err != nil {
			return err
		}
	}
	for _, sql := range queries {
		if err := c.Send(shard.Text(sql + " LIMIT " + strconv.Itoa(max(4*sampleRows/len(queries), 1)))); err != nil {
			return err
		}
		if _, err := shard.Relay(c, &sampling{Rows: shard.Rows{Codec: r.Codec}, sample: s, keys: r.Keys}); err != nil {
			return err
		}
	}
	return nil
}

// sampling is a shard.Sink that keeps each row's keys, and of a long key its digest.
type sampling struct {
	shard.Rows
	sample *sample
	keys   value.Keys
}

func (s *sampling) Row(row []byte) error {
	const longest = 32
	values, err := s.Codec.Split(nil, s.Columns, row)
	if err != nil {
		return err
	}
	keys := make([]value.Key, len(values))
	for i, text := range values {
		if keys[i], _ = s.keys.Parse(nil, s.sample.columns[i].Type, text); len(keys[i]) > longest && !s.sample.whole {
			keys[i] = value.AppendBytes(nil, partition.AppendDigest(nil, keys[i]))
		}
	}
	s.sample.keys = append(s.sample.keys, keys)
	return nil
}

// spread is how a key's values are distributed in a sample.
type spread struct {
	seen, distinct, top int
	// The rows in the fullest of shownShards shards, when placed by hash and by remainder.
	hashed, dealt int
}

// shownShards is the number of shards for which skew is worked out.
const shownShards = 4

func (s *sample) spread(columns []*schema.Column) spread {
	var hashed, dealt [shownShards]int
	counts, result := map[string]int{}, spread{seen: len(s.keys)}
	shards := partition.Range{Count: shownShards}
	var key value.Key
	for _, row := range s.keys {
		key = key[:0]
		for _, c := range columns {
			key = append(key, row[slices.Index(s.columns, c)]...)
		}
		counts[string(key)]++
		result.top = max(result.top, counts[string(key)])
		hashed[shards.Hash(key)]++
		dealt[shards.Home(key)]++
	}
	result.distinct, result.hashed, result.dealt = len(counts), slices.Max(hashed[:]), slices.Max(dealt[:])
	return result
}

// fewest is the rows that it takes to say anything of a key.
const fewest = 4

// nearlyConstant reports whether half of the rows or more have one value.
func (s spread) nearlyConstant() bool { return s.seen >= fewest && 2*s.top >= s.seen }

// even reports whether nothing speaks against placing rows by the key.
func (s spread) even() bool {
	return s.seen < fewest || s.top == 1 || 3*s.top < s.seen && s.distinct > shownShards
}

// share returns the part of the rows that have the commonest value, in percent.
func (s spread) share() float64 { return 100 * float64(s.top) / float64(max(s.seen, 1)) }

// skew returns how much more than an even share a shard with so many of the rows has.
func (s spread) skew(fullest int) float64 {
	return float64(fullest*shownShards) / float64(max(s.seen, 1))
}
