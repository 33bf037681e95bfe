// Package partition maps keys to partition IDs. It is pure, and its results are a stored format.
package partition

import (
	"crypto/sha256"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/value"
)

// ID is a partition ID, from 0 to Max.
type ID int16

// Max is the highest partition ID.
const Max = 32767

// Range is the partition IDs Start to Start+Count-1.
type Range struct {
	Start int `json:"start"`
	Count int `json:"count"`
}

// Strategy is how a table's new rows get their partition.
type Strategy string

// The strategies, as the configuration spells them.
const (
	Hash        Strategy = "hash"
	RoundRobin  Strategy = "round_robin"
	KeyAffinity Strategy = "key_affinity"
	ParentChild Strategy = "parent_child"
	Reference   Strategy = "reference"
)

// Contains reports whether id lies in r.
func (r Range) Contains(id int) bool { return id >= r.Start && id < r.Start+r.Count }

// Hash returns the partition of a key under the hash strategy.
func (r Range) Hash(k value.Key) ID { return r.at(xxhash.Sum64(k)) }

// Turn returns the partition that is n modulo the count.
func (r Range) Turn(n int64) ID {
	rest := int(n % int64(r.Count))
	if rest < 0 {
		rest += r.Count
	}
	return ID(r.Start + rest)
}

// Home returns the partition of a round-robin row or of a directory entry: a single integer
// modulo the count, and the hash of any other key.
func (r Range) Home(k value.Key) ID {
	if n, ok := k.Int(); ok {
		return r.Turn(n)
	}
	if n, ok := k.Uint(); ok {
		return r.at(n)
	}
	return r.Hash(k)
}

func (r Range) at(n uint64) ID { return ID(r.Start + int(n%uint64(r.Count))) }

// AppendDigest appends the at most 16 bytes that stand for a key in the directory. Digests of
// integers sort as the integers do; those of other keys do not reveal the key.
func AppendDigest(dst []byte, k value.Key) []byte {
	_, signed := k.Int()
	if _, unsigned := k.Uint(); signed || unsigned {
		return append(dst, k...)
	}
	sum := sha256.Sum256(k)
	return append(dst, sum[:16]...)
}
