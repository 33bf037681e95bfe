package proxy

import (
	"fmt"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	maxGrants = 4096
	// grantLife is how long a privilege is trusted, since another proxy can revoke it.
	grantLife = 5 * time.Second
)

// grant is a sequence that a user may draw from, under settings that include the role.
type grant struct {
	user, settings string
	sequence       int64
}

// grants remembers recent grants, so that drawing an id asks no shard. It is safe for concurrent use.
type grants struct {
	mu    sync.RWMutex
	since map[grant]time.Time
}

func (g *grants) has(key grant) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return time.Since(g.since[key]) < grantLife
}

func (g *grants) add(key grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.since == nil || len(g.since) >= maxGrants {
		g.since = map[grant]time.Time{}
	}
	g.since[key] = time.Now()
}

func (g *grants) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.since = nil
}

// MayDraw implements write.Host. shardway draws ids under its own login, so it asks whether the
// client could.
func (f *frame) MayDraw(s *schema.Sequence) error {
	key := grant{f.hello.Login.User, f.tx.Settings().Key, s.ID}
	if f.server.grants.has(key) {
		return nil
	}
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	sql := fmt.Sprintf("SELECT 1 WHERE NOT pg_catalog.has_sequence_privilege(%d::pg_catalog.oid, 'USAGE, UPDATE')", s.ID)
	if err := f.tx.Peek(0, shard.Text(sql), &rows); err != nil {
		return err
	}
	if len(rows.Values) > 0 {
		return sqlerr.New(sqlerr.Condition{Code: "42501"}, "permission denied for sequence %s", s.Name.Name)
	}
	if !f.view.Private() {
		f.server.grants.add(key)
	}
	return nil
}
