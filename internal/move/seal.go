package move

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/shard"
)

// seal notes the tables of some databases, so that a TRUNCATE or a schema change which no fence has
// stopped can be found.
type seal struct {
	databases []*fence
	stamps    []map[string]string
}

func (s *seal) read(ctx context.Context) ([]map[string]string, error) {
	stamps := make([]map[string]string, len(s.databases))
	var group errgroup.Group
	for i, f := range s.databases {
		group.Go(func() error {
			return f.with(ctx, func(c shard.Conn) (err error) {
				stamps[i], err = f.Fencer.Stamps(c)
				return err
			})
		})
	}
	return stamps, group.Wait()
}

func (s *seal) set(ctx context.Context) (err error) {
	s.stamps, err = s.read(ctx)
	return err
}

// broken describes a table that has changed since set, or returns nothing.
func (s *seal) broken(ctx context.Context) (string, error) {
	stamps, err := s.read(ctx)
	if err != nil {
		return "", err
	}
	for i, now := range stamps {
		was := s.stamps[i]
		for _, table := range slices.Concat(slices.Sorted(maps.Keys(was)), slices.Sorted(maps.Keys(now))) {
			if was[table] != now[table] {
				return fmt.Sprintf("table %q on %s was truncated, altered, created or dropped", table, s.databases[i].Name), nil
			}
		}
	}
	return "", nil
}
