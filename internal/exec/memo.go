package exec

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/query"
)

// A Memo holds at most memoEntries, and none with a key longer than memoKeyBytes.
const (
	memoEntries  = 64
	memoKeyBytes = 16 << 10
)

// Memo keeps what was worked out for one shape and catalog version. Goroutines may share it, and
// its zero value is ready.
type Memo struct {
	outline atomic.Pointer[outline]

	mu      sync.Mutex
	entries map[string]any
}

// recall returns what compute gave for the same key, or else calls it. Errors are not kept.
func recall[T any](m *Memo, key memoKey, compute func() (T, error)) (T, error) {
	m.mu.Lock()
	entry, ok := m.entries[string(key)].(T)
	m.mu.Unlock()
	if ok {
		return entry, nil
	}
	entry, err := compute()
	if err != nil || len(key) > memoKeyBytes {
		return entry, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= memoEntries {
		m.entries = map[string]any{}
	}
	m.entries[string(key)] = entry
	return entry, nil
}

// memoKey is everything, besides the shape, that an entry depends on.
type memoKey []byte

func (k memoKey) number(n int) memoKey { return binary.AppendVarint(k, int64(n)) }

func (k memoKey) bytes(b []byte) memoKey { return append(k.number(len(b)), b...) }

// key starts a key with its purpose, the session's settings and the types of the parameters.
func (r *run) key(purpose string) memoKey {
	settings := r.Tx.Settings().Key
	k := append(make(memoKey, 0, 256), purpose...)
	k = append(k.number(len(settings)), settings...)
	for _, p := range r.stmt.Params {
		k = k.number(int(p.Type))
	}
	return k
}

// planKey covers all that names and types can depend on: the text outside WHERE and LIMIT.
func (r *run) planKey(purpose string) memoKey {
	all := r.span()
	k := r.key(purpose).number(int(all.From)).bytes(r.variant).number(r.shards[0]).number(len(r.stmt.Formats))
	for _, format := range r.stmt.Formats {
		k = k.number(int(format))
	}
	if r.stmt.Prepared {
		k = k.number(-1)
	}
	if r.top.Block == nil {
		return r.appendSpan(k, all)
	}
	where := r.top.Block.WhereSpan
	k = r.appendSpan(k, query.Span{From: all.From, To: where.From})
	return r.appendSpan(k, query.Span{From: where.To, To: r.top.OrderBySpan.To})
}

func (r *run) appendSpan(k memoKey, span query.Span) memoKey {
	k = k.bytes(r.text.Bytes(span))
	for _, edit := range r.stmt.Edits {
		if span.Contains(edit.Span) {
			k = k.bytes([]byte(edit.SQL))
		}
	}
	if r.rules.SharedTypes != 0 {
		return k
	}
	// A parameter has the type of its value.
	for i := span.From; i < span.To; i++ {
		if t := r.text.Tokens[i]; t.Kind == query.ParamToken && int(t.Param) < len(r.stmt.Params) {
			data := r.stmt.Params[t.Param].Data
			if k = k.bytes(data); data == nil {
				k = k.number(-1)
			}
		}
	}
	return k
}
