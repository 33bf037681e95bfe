package cluster

import (
	"maps"
	"sync"
	"sync/atomic"
)

// registry makes one V for each key on first use. Finding it again takes no lock.
type registry[K comparable, V any] struct {
	mu     sync.Mutex
	values atomic.Pointer[map[K]*V]
}

// all returns a map that must not be changed.
func (r *registry[K, V]) all() map[K]*V {
	if values := r.values.Load(); values != nil {
		return *values
	}
	return nil
}

func (r *registry[K, V]) of(key K) *V {
	if v := r.all()[key]; v != nil {
		return v
	}
	r.change(func(values map[K]*V) {
		if values[key] == nil {
			values[key] = new(V)
		}
	})
	return r.of(key)
}

func (r *registry[K, V]) change(f func(map[K]*V)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	values := map[K]*V{}
	maps.Copy(values, r.all())
	f(values)
	r.values.Store(&values)
}
