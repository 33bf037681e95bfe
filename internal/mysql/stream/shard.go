package stream

import (
	"context"
	"log/slog"

	"github.com/shardway/shardway/internal/replicate"
)

// shardSource implements replicate.ShardSource.
type shardSource struct{ *source }

// ShardSource implements replicate.Dialect.
func (Dialect) ShardSource(url string, _ *slog.Logger) (replicate.ShardSource, error) {
	s, err := newSource(url)
	return shardSource{s}, err
}

// Attach implements replicate.Source.
func (s shardSource) Attach(ctx context.Context, _ string) error {
	_, err := s.Query(ctx, "CREATE TABLE IF NOT EXISTS _shardway_beat (one int PRIMARY KEY, beats bigint NOT NULL) ENGINE = InnoDB")
	return err
}

// Detach implements replicate.Source.
func (s shardSource) Detach(ctx context.Context, _ string) error {
	_, err := s.Query(ctx, "DROP TABLE IF EXISTS _shardway_beat")
	return err
}

// Reveal implements replicate.ShardSource. Commits show in the order of the log, so it makes one more.
func (s shardSource) Reveal(ctx context.Context) error {
	_, err := s.Query(ctx, "INSERT INTO _shardway_beat VALUES (1, 0) ON DUPLICATE KEY UPDATE beats = beats + 1")
	return err
}
