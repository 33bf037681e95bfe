package refresh

import (
	"bytes"

	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/rowstore"
)

// seenBytes bounds what a keySet remembers, to leave out keys that come again.
const seenBytes = 8 << 20

// queue is rows that wait, in bounded memory.
type queue struct {
	store  rowstore.Store
	next   int64
	packed []byte
}

func (q *queue) add(row [][]byte) error {
	q.packed = spool.AppendRow(q.packed[:0], row)
	return q.store.Add(q.packed)
}

func (q *queue) waiting() bool { return q.next < q.store.Len() }

// take returns the next rows: count of them, or as many as take size.
func (q *queue) take(count, size int) (rows [][][]byte, err error) {
	for ; q.waiting() && len(rows) < count && size > 0; q.next++ {
		packed, err := q.store.Row(q.next)
		if err != nil {
			return nil, err
		}
		rows, size = append(rows, spool.SplitRow(bytes.Clone(packed))), size-len(packed)
	}
	return rows, nil
}

// keySet is a queue of keys, most of them distinct.
type keySet struct {
	queue
	seen map[string]bool
	size int
	// forgot says that a key may be there twice.
	forgot bool
}

func (s *keySet) add(key [][]byte) error {
	const entrySize = 48
	s.packed = spool.AppendRow(s.packed[:0], key)
	if s.seen[string(s.packed)] {
		return nil
	}
	if s.size += len(s.packed) + entrySize; s.seen == nil || s.size > seenBytes {
		s.seen, s.size, s.forgot = map[string]bool{}, 0, s.seen != nil
	}
	s.seen[string(s.packed)] = true
	return s.store.Add(s.packed)
}
