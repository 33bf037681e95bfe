package txn

import "github.com/shardway/shardway/internal/shard"

// MayAdopt reports whether the session's settings can change without a request: it keeps no
// connection, and no rollback could undo the change.
func (s *Session) MayAdopt() bool { return !s.pinned && (!s.tx.open || !s.m.traits.Blocks) }

// Adopt takes the settings that a SET is known to lead to.
func (s *Session) Adopt(settings *shard.Settings) error {
	if err := s.usable(); err != nil {
		return err
	}
	manual := s.Settings().Manual
	if s.settings = settings; manual && !settings.Manual {
		return s.Commit() // as turning autocommit on does
	}
	return nil
}

// Keeps reports whether the session has these settings, and would have after a commit or a rollback.
func (s *Session) Keeps(settings *shard.Settings) bool {
	return !s.pinned && !s.tx.changed.any && s.Settings().Key == settings.Key
}
