package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// renumberLimit is how long statements wait for the shards' OIDs after a schema change. Those of
	// a shard that did not answer are asked for again after renumberPause.
	renumberLimit = 3 * time.Second
	renumberPause = 10 * time.Second
)

// numbers is how far the shards' connections know the first shard's OIDs.
type numbers struct {
	mu      sync.Mutex
	version int64     // of the catalog under which they were last read
	retry   time.Time // set while some shard's are missing
}

// renumber makes PostgreSQL's shards show the first one's OIDs for the types and tables of a catalog.
// It is called before a plan is built, so a statement whose plan is cached pays nothing.
func (s *Session) renumber(catalog *schema.Catalog, kind query.Kind) {
	var err error
	switch {
	case !s.server.dialect.Blocks || !kind.IsDML():
	case !s.view.Private():
		err = s.server.renumber(catalog.Version)
	case s.numbered != catalog && s.tx.Status() != shard.Failed:
		s.numbered = catalog
		s.cursors.store()
		err = s.server.readNumbers(true, func(at int, use func(shard.Conn) error) error { return s.tx.With(at, txn.Read, use) })
	}
	if err != nil {
		s.server.log.Warn("results may carry a shard's own OIDs", "error", err)
	}
}

func (s *Server) renumber(version int64) error {
	n, c := &s.numbers, s.cluster
	n.mu.Lock()
	defer n.mu.Unlock()
	if version <= n.version && (n.retry.IsZero() || time.Now().Before(n.retry)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), renumberLimit)
	defer cancel()
	err := s.readNumbers(false, func(at int, use func(shard.Conn) error) error {
		if n.version > 0 { // another proxy's change may be yet to reach the shard
			if err := c.Manager.Settle(ctx, at); err != nil {
				return err
			}
		}
		return cluster.Borrow(ctx, c.Pools[at], use)
	})
	if n.version, n.retry = max(n.version, version), (time.Time{}); err != nil {
		n.retry = time.Now().Add(renumberPause)
	}
	return err
}

// readNumbers goes on after a shard other than the first has failed, and returns the last error.
func (s *Server) readNumbers(uncommitted bool, with func(at int, use func(shard.Conn) error) error) (last error) {
	var first [][][]byte
	for at := range s.cluster.Pools {
		err := with(at, func(c shard.Conn) error {
			if uncommitted {
				c.Forget() // its statements may return the types of before
			}
			numbered := c.(shard.Numbered)
			objects, err := numbered.Objects()
			switch {
			case err != nil:
			case at == 0:
				first = objects
				numbered.KeepNumbers()
			default:
				numbered.Renumber(first, objects, uncommitted)
			}
			return err
		})
		if err != nil {
			if last = err; at == 0 {
				break
			}
		}
	}
	return last
}
