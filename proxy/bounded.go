package proxy

import (
	"sync"

	"github.com/cespare/xxhash/v2"
)

const (
	// A plan takes a few dozen times the bytes of its key.
	maxCachedKey   = 16 << 10
	maxCachedBytes = 1 << 20
	// Past openBytes, a key is kept only when it comes a second time.
	openBytes = maxCachedBytes / 16
)

// bounded is a map that drops arbitrary entries once its keys take too much room. It is safe for
// concurrent use.
type bounded[V any] struct {
	mu      sync.RWMutex
	entries map[scopedKey]V
	size    int
	offered []uint64 // the hashes of keys that came once
}

// scope tells apart equal keys that mean different things.
type scope uint32

type scopedKey struct {
	scope scope
	text  string
}

func (b *bounded[V]) get(in scope, key []byte) V {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.entries[scopedKey{in, string(key)}]
}

func (b *bounded[V]) put(in scope, key []byte, v V) {
	if len(key) > maxCachedKey {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size > openBytes && !b.cameBefore(in, key) {
		return
	}
	for old := range b.entries {
		if b.size <= maxCachedBytes {
			break
		}
		delete(b.entries, old)
		b.size -= len(old.text)
	}
	if b.entries == nil {
		b.entries = map[scopedKey]V{}
	}
	scoped := scopedKey{in, string(key)}
	if _, known := b.entries[scoped]; !known {
		b.size += len(key)
	}
	b.entries[scoped] = v
}

// cameBefore keeps statements that never repeat from filling the cache.
func (b *bounded[V]) cameBefore(in scope, key []byte) bool {
	if b.offered == nil {
		b.offered = make([]uint64, 1<<13)
	}
	hash := xxhash.Sum64(key) + uint64(in)
	slot := &b.offered[hash%uint64(len(b.offered))]
	came := *slot == hash
	*slot = hash
	return came
}
