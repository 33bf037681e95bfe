package schema

// Assumed reports whether the shards lack the key. It has directory entries all the same, because
// children find their parents by its columns, as they must while a restore has yet to add the real
// key. Two rows of one partition can share its value.
func (k *Key) Assumed() bool { return k.Inexact && k.Locates() }
