package cluster

import "github.com/shardway/shardway/internal/schema"

// DrawsInside reports whether Draw uses the session's transaction for a sequence.
func (v *View) DrawsInside(s *schema.Sequence) bool {
	return v.cluster.stepwise == nil && (v.Private() || v.alters(s))
}
