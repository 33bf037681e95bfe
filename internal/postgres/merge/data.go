package merge

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// arrayHeader is the size of what precedes the elements of a binary array of one dimension.
const arrayHeader = 20

// manyRows is how many rows are worth a plan of their own.
const manyRows = 1000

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
		d.arrays[i] = append(binary.BigEndian.AppendUint32(d.arrays[i], length), v...)
		size += 4 + len(v)
	}
	d.rows++
	return size, nil
}

// Write materializes the rows, so that a subquery that reads them many times casts them once.
func (d *data) Write(b *rewrite.Builder, names []string, _ bool) bool {
	b.SQL("(WITH shardway_rows AS MATERIALIZED (SELECT ")
	for i, t := range d.types {
		b.Comma(i).Fill(t.Receive, func() { b.SQL(exec.ColumnName(i)) }).SQL(" AS ", names[i])
	}
	b.SQL(" FROM ROWS FROM (")
	for i, array := range d.arrays {
		// Dimensions, whether it may hold NULLs, the type of its elements, its length, its first index.
		for at, field := range [...]uint32{1, 1, textOID, d.rows, 1} {
			binary.BigEndian.PutUint32(array[4*at:], field)
		}
		b.Comma(i).SQL("pg_catalog.unnest(").Param(shard.Param{Type: textArrayOID, Binary: true, Data: array}).SQL(")")
	}
	b.SQL(") AS d (")
	for i := range d.arrays {
		b.Comma(i).SQL(exec.ColumnName(i))
	}
	if d.rows > manyRows {
		// A statement that repeats gets a generic plan, which takes every array for a short one.
		b.SQL(" /* ").Int(rand.Int64()).SQL(" */")
	}
	b.SQL(")) SELECT * FROM shardway_rows)")
	return true
}
