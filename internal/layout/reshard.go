package layout

import "slices"

// Reshard returns a copy in which the partitions of some shards are dealt in turn over new ones.
// Those take the places of the old, so that the first of them is first if one of the old was.
func (l *Layout) Reshard(from, to []string) *Layout {
	next := l.Clone()
	at := slices.IndexFunc(l.Shards, func(name string) bool { return slices.Contains(from, name) })
	next.Shards = slices.DeleteFunc(next.Shards, func(name string) bool { return slices.Contains(from, name) })
	next.Shards = slices.Insert(next.Shards, at, to...)
	dealt := 0
	for i, owner := range l.Owners {
		name := l.Shards[owner]
		if slices.Contains(from, name) {
			name, dealt = to[dealt%len(to)], dealt+1
		}
		next.Owners[i] = slices.Index(next.Shards, name)
	}
	return next
}

// Count returns how many partitions some shards hold.
func (l *Layout) Count(shards ...string) (n int) {
	for _, owner := range l.Owners {
		if slices.Contains(shards, l.Shards[owner]) {
			n++
		}
	}
	return n
}
