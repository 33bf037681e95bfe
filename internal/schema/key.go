package schema

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/value"
)

// Parts returns what makes the value of a directory entry.
func (k *Key) Parts() []*Column {
	if k.Computed != nil {
		return k.Computed.Parts
	}
	return k.Columns
}

// Inputs returns the columns of the table on which that value depends.
func (k *Key) Inputs() []*Column {
	if k.Computed == nil {
		return k.Columns
	}
	plain := slices.DeleteFunc(slices.Clone(k.Computed.Parts), func(c *Column) bool { return c.Term != nil })
	return append(plain, k.Computed.Reads...)
}

// Uses reports whether c is among the Inputs.
func (k *Key) Uses(c *Column) bool {
	return slices.Contains(k.Parts(), c) || k.Computed != nil && slices.Contains(k.Computed.Reads, c)
}

var covered = value.AppendInt(nil, 1)

// Covers reports whether a row whose Parts have this key must be the only one.
func (k *Key) Covers(key value.Key) bool {
	return !key.HasNull() || k.NullsEqual && (k.Computed == nil || !k.Computed.Partial || bytes.HasSuffix(key, covered))
}

// Locates reports whether the directory finds rows by the key's Columns.
func (k *Key) Locates() bool { return k.Directory != 0 && k.Computed == nil }

// Assumed reports whether the shards lack the key. It has directory entries all the same, because
// children find their parents by its columns, as they must while a restore has yet to add the real
// key. Two rows of one partition can share its value.
func (k *Key) Assumed() bool { return k.Inexact && k.Locates() }

// Show returns the names and the values of the Parts as the server's errors list them.
func (k *Key) Show(values []string) (names, shown []string) {
	for _, c := range k.Parts() {
		if c.Name != "" {
			names = append(names, c.Name)
		}
	}
	return names, values[:min(len(values), len(names))]
}

// Obstacle returns why the directory could not enforce the key, or "".
func (k *Key) Obstacle() string {
	switch {
	case k.Inexact && k.Computed == nil:
		return "shardway cannot reproduce how it compares rows"
	case k.Deferrable:
		return "it is deferrable"
	case slices.ContainsFunc(k.Parts(), func(c *Column) bool { return c.Type.Family == value.Other }):
		return "it has a part of a type that shardway cannot compare"
	case slices.ContainsFunc(k.Inputs(), func(c *Column) bool { return c.Generated || c.OnUpdate && k.Computed != nil }):
		return "it depends on a value that shardway cannot foresee"
	}
	return ""
}
