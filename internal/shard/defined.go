package shard

import (
	"slices"
	"strings"
)

// Marked is a Conn on which settings leave marks that nothing can remove.
type Marked interface {
	// Fits reports whether a session with these settings would see no other session's.
	Fits(s *Settings) bool
}

// Defining returns s with these custom settings defined, which are sorted.
func (s *Settings) Defining(names []string) *Settings {
	if slices.Equal(s.Defined, names) {
		return s
	}
	next := *s
	next.Key, next.Defined = strings.TrimSuffix(s.Key, definedKey(s.Defined))+definedKey(names), names
	return &next
}

func definedKey(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "\x00" + strings.Join(names, "\x00")
}

// fits reports whether a connection may be given the settings.
func (m *member) fits(settings *Settings) bool {
	marked, ok := m.conn.(Marked)
	if settings == nil {
		settings = m.defaults
	}
	return !ok || marked.Fits(settings)
}
