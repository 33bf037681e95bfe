package proxy

import (
	"sync"
	"time"
)

const (
	maxRecent = 4096
	// recentLife is how long a shard's answer is trusted, since another proxy can change a role's
	// defaults or revoke a privilege.
	recentLife = 5 * time.Second
)

// recent remembers what the shards have lately answered. It is safe for concurrent use.
type recent[K comparable, V any] struct {
	mu      sync.RWMutex
	answers map[K]dated[V]
}

// dated is an answer, and when it was given.
type dated[V any] struct {
	answer V
	since  time.Time
}

func (d dated[V]) fresh() bool { return time.Since(d.since) < recentLife }

func (r *recent[K, V]) get(key K) (_ V, fresh bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	known := r.answers[key]
	return known.answer, known.fresh()
}

func (r *recent[K, V]) put(key K, answer V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil || len(r.answers) >= maxRecent {
		r.answers = map[K]dated[V]{}
	}
	r.answers[key] = dated[V]{answer, time.Now()}
}

func (r *recent[K, V]) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers = nil
}
