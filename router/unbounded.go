package router

import "github.com/shardway/shardway/internal/schema"

// Unbounded returns a table that the statement reads on every shard whatever its constants are, or nil.
func (p *Plan) Unbounded() *schema.Table {
	bounded := map[*source]bool{}
	var bound func(*source)
	bound = func(s *source) {
		if !bounded[s] {
			bounded[s] = true
			for _, follower := range s.followers {
				bound(follower)
			}
		}
	}
	for _, s := range p.sources {
		if len(s.routes) > 0 {
			bound(s)
		}
	}
	for _, s := range p.sources {
		if !bounded[s] {
			return s.table
		}
	}
	return nil
}
