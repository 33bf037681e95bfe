package rewrite

import "github.com/shardway/shardway/internal/shard"

// Text appends SQL that was built before, or a constant as the client wrote it.
func (b *Builder) Text(sql []byte) *Builder {
	b.request.SQL = append(b.request.SQL, sql...)
	return b
}

// Value appends a placeholder for a parameter of a type, whose text spell appends.
func (b *Builder) Value(typeID uint32, spell func(dst []byte) []byte) *Builder {
	start := len(b.values)
	b.values = spell(b.values)
	return b.Param(shard.Param{Type: typeID, Data: b.values[start:]})
}
