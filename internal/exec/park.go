package exec

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// writeData calls write, which appends d, once d has been parked if the statement has no room for it.
func (r *run) writeData(b *rewrite.Builder, d Data, write Writer) {
	if p, ok := d.(Parker); ok {
		t := r.tally
		if t.inline += p.Share(); t.inline > 0.5 || t.parked[p] != nil {
			if t.inline -= p.Share(); t.parked[p] == nil {
				if t.parked == nil {
					t.parked = map[Parker]*Parking{}
				}
				t.parked[p] = p.Park("shardway_" + strconv.Itoa(len(t.parked)))
			}
			if !slices.Contains(t.needed, t.parked[p]) {
				t.needed = append(t.needed, t.parked[p])
			}
		}
	}
	b.Under(r.stmt, write)
}

// withParked runs a statement with the data that it needs in variables of its connections.
func (r *run) withParked(shards []int, statement func() error) error {
	needed := r.tally.needed
	if r.tally.needed = nil; len(needed) == 0 {
		return statement()
	}
	everywhere := func(sql []byte) error {
		parts := make([]txn.Part, len(shards))
		for i, at := range shards {
			parts[i] = txn.Part{Shard: at, Request: &shard.Request{SQL: sql}}
		}
		return r.Tx.RunAll(r.access(), parts, func(conns []shard.Conn) (first error) {
			for _, conn := range conns {
				first = cmp.Or(first, shard.Drain(conn))
			}
			return first
		})
	}
	steps := func() (err error) {
		for _, p := range needed {
			defer func() { err = cmp.Or(err, everywhere([]byte(p.Clear))) }()
			for sql := range p.Set {
				if err := everywhere(sql); err != nil {
					return err
				}
			}
		}
		return statement()
	}
	if r.outline.locks {
		return r.Tx.Atomically(steps)
	}
	return r.Tx.Consistently(shards, steps)
}
