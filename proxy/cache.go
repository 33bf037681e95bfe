package proxy

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/router"
)

const maxCaches = 4096

// plan is a statement's plan, with what its executions have in common.
type plan struct {
	*router.Plan
	memo    exec.Memo
	holds   []*schema.Table // see holdsOf
	omitted []bool          // see omittedCells
	hot     hot
	shape   atomic.Pointer[traffic.Shape]
	// pinned is the text of the literals that the tree depends on.
	pinned []byte
	// deprecated is MySQL's warnings about the text, once it has been asked.
	deprecated atomic.Pointer[[]shard.Record]
}

// cache holds the plans and descriptions for one catalog, lexing mode and search path.
type cache struct {
	*room
	scope scope
}

// room is what a catalog's caches share, so that many search paths take no more memory than one.
type room struct {
	plans     bounded[*plan]
	described bounded[*prepared]
	// sets is what a SET led to, by the user, the settings before it and its text.
	sets bounded[dated[*shard.Settings]]
	// traces is the results of namesInCatalog.
	traces bounded[[]string]
}

// caches holds the caches of the newest catalog.
type caches struct {
	mu      sync.Mutex
	catalog *schema.Catalog
	room    *room
	all     map[cacheKey]*cache
}

type cacheKey struct {
	syntax query.Syntax
	path   string
}

func (c *caches) of(catalog *schema.Catalog, syntax query.Syntax, path []string) *cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catalog != catalog || len(c.all) >= maxCaches {
		c.catalog, c.room, c.all = catalog, new(room), map[cacheKey]*cache{}
	}
	key := cacheKey{syntax, strings.Join(path, "\x00")}
	if c.all[key] == nil {
		c.all[key] = &cache{c.room, scope(len(c.all))}
	}
	return c.all[key]
}

// cache returns the cache for the session's present state, or nil if its plans are its own.
func (s *Session) cache() *cache {
	if s.view.Private() || s.view.HasTemporary() {
		return nil
	}
	catalog, settings := s.view.Catalog(), s.tx.Settings()
	if s.cached.catalog != catalog || s.cached.settings != settings {
		s.cached.catalog, s.cached.settings = catalog, settings
		s.cached.cache = s.server.caches.of(catalog, settings.Syntax, settings.SearchPath)
	}
	return s.cached.cache
}

// plan returns the plan of a text under the current catalog.
func (s *Session) plan(text *query.Text) *plan {
	c := s.cache()
	if c == nil {
		return s.build(s.view.Catalog(), text, parse.Parse(text))
	}
	key := text.Shape
	p := c.plans.get(c.scope, key)
	if p != nil && len(p.pinned) > 0 {
		if pinned := pinnedText(text, p.Tree); !bytes.Equal(pinned, p.pinned) {
			key = append(pinned, key...)
			p = c.plans.get(c.scope, key)
		}
	}
	if p == nil {
		if p = s.build(s.cached.catalog, text, parse.Parse(text)); isReusable(p.Tree.Kind) {
			c.plans.put(c.scope, key, p)
		}
	}
	return p
}

func (s *Session) build(catalog *schema.Catalog, text *query.Text, tree *query.Statement) *plan {
	s.renumber(catalog, tree.Kind)
	ctx := router.Context{Catalog: catalog, Database: s.server.Database(), SearchPath: s.tx.Settings().SearchPath, Temporary: s.view.Temporary}
	p := router.Build(ctx, text, tree)
	return &plan{Plan: p, holds: holdsOf(p, text), omitted: omittedCells(p), pinned: pinnedText(text, tree)}
}

func pinnedText(text *query.Text, tree *query.Statement) (pinned []byte) {
	for _, token := range tree.Pinned {
		pinned = append(append(pinned, 0), text.Bytes(query.At(token))...)
	}
	return pinned
}

// isReusable reports whether a statement's plan holds for any values of its literals.
func isReusable(kind query.Kind) bool {
	return kind.IsDML() || kind == query.Begin || kind == query.Commit || kind == query.Rollback
}
