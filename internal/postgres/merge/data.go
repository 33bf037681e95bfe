package merge

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// arrayHeader is the size of what precedes the elements of a binary array of one dimension.
const arrayHeader = 20

// manyRows is how many rows are worth a plan of their own.
const manyRows = 100

// maxIndexed keeps an index well below the largest jsonb value.
const maxIndexed = 100 << 20

// data holds each column as a text array in the binary format.
type data struct {
	types  []exec.Type
	arrays [][]byte
	rows   uint32
}

// NewData implements exec.Dialect.
func (Dialect) NewData(_ exec.Relation, l *exec.Layout) exec.Data {
	d := &data{types: l.Types, arrays: make([][]byte, len(l.Types))}
	for i := range d.arrays {
		d.arrays[i] = make([]byte, arrayHeader, 128)
	}
	return d
}

func (d *data) Add(values [][]byte) (size int, err error) {
	for i, v := range values {
		length := uint32(len(v))
		if v == nil {
			length = math.MaxUint32
		}
		d.arrays[i] = append(binary.BigEndian.AppendUint32(exec.Grow(d.arrays[i], 4+len(v)), length), v...)
		size += 4 + len(v)
	}
	d.rows++
	return size, nil
}

// Write materializes the rows, so that a subquery that reads them many times casts them once.
func (d *data) Write(b *rewrite.Builder, names []string, _ bool) bool {
	d.writeRows(b.SQL("(WITH shardway_data AS MATERIALIZED ("), names)
	b.SQL(") SELECT * FROM shardway_data)")
	return true
}

func (d *data) WriteList(b *rewrite.Builder, _ bool) {
	d.writeRows(b.SQL("("), exec.ColumnNames(len(d.types)))
	b.SQL(")")
}

func (d *data) writeRows(b *rewrite.Builder, names []string) {
	b.SQL("SELECT ")
	for i, t := range d.types {
		b.Comma(i).Fill(t.Receive, func() { b.SQL("d.", exec.ColumnName(i)) }).SQL(" AS ", names[i])
	}
	d.writeFrom(b)
}

// writeFrom appends a FROM clause that has the values as text, as d.
func (d *data) writeFrom(b *rewrite.Builder) {
	// In a select list, unlike in FROM, the arrays are read in step and their rows are not stored.
	b.SQL(" FROM (SELECT ")
	for i, array := range d.arrays {
		// Dimensions, whether it may hold NULLs, the type of its elements, its length, its first index.
		for at, field := range [...]uint32{1, 1, pgtype.TextOID, d.rows, 1} {
			binary.BigEndian.PutUint32(array[4*at:], field)
		}
		b.Comma(i).SQL("pg_catalog.unnest(").Param(shard.Param{Type: pgtype.TextArrayOID, Binary: true, Data: array}).SQL(") AS ", exec.ColumnName(i))
	}
	if d.rows > manyRows {
		// A statement that repeats gets a generic plan, which takes every array for a short one.
		b.SQL(" /* ").Int(rand.Int64()).SQL(" */")
	}
	b.SQL(") AS d")
}

// WriteMatching implements exec.Indexed. The index is a jsonb object, which is searched by halves,
// of the rows by the hash of their key.
func (d *data) WriteMatching(b *rewrite.Builder, names []string, matches []exec.Match) bool {
	size := 0
	for _, array := range d.arrays {
		size += len(array) + 32*int(d.rows)/len(d.arrays)
	}
	if size > maxIndexed || len(matches) > maxArguments {
		return false
	}
	b.SQL("(WITH shardway_index AS MATERIALIZED (SELECT pg_catalog.jsonb_object_agg(k, v) AS o FROM (SELECT ")
	writeHash(b, matches, func(m exec.Match) {
		b.Fill(d.types[m.Column].Receive, func() { b.SQL("d.", exec.ColumnName(m.Column)) })
	})
	b.SQL(" AS k, pg_catalog.jsonb_agg(ARRAY[")
	for i := range d.types {
		b.Comma(i).SQL("d.", exec.ColumnName(i))
	}
	d.writeFrom(b.SQL("]) AS v"))
	b.SQL(" GROUP BY 1) AS g) SELECT ")
	for i, t := range d.types {
		b.Comma(i).Fill(t.Receive, func() { b.SQL("shardway_row ->> ").Int(int64(i)) }).SQL(" AS ", names[i])
	}
	b.SQL(" FROM pg_catalog.jsonb_array_elements((SELECT o FROM shardway_index) -> ")
	writeHash(b, matches, func(m exec.Match) { m.Value(b) })
	b.SQL(") AS shardway_row)")
	return true
}

// maxArguments is the most that a function takes.
const maxArguments = 99

// writeHash appends text that is equal for equal keys. Numbers of any two types that are equal are so as floats.
func writeHash(b *rewrite.Builder, matches []exec.Match, key func(exec.Match)) {
	b.SQL("pg_catalog.concat_ws(' '")
	for _, m := range matches {
		hash := value.Template(", pg_catalog.hash_array(ARRAY[" + value.Hole + "])")
		if m.Type.Family == value.Number {
			hash = ", pg_catalog.hashfloat8(CAST(" + value.Hole + " AS float8))"
		}
		b.Fill(hash, func() { key(m) })
	}
	b.SQL(")")
}
