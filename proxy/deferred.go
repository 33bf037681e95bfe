package proxy

import (
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/schema"
)

// mayDefer returns a function that reports whether a session can have deferred a check to its commit.
func mayDefer(view *cluster.View) func() bool {
	var seen *schema.Catalog
	var deferrable bool
	return func() bool {
		if catalog := view.Catalog(); catalog != seen {
			seen, deferrable = catalog, false
			for _, t := range catalog.Tables {
				deferrable = deferrable || t.Deferred
			}
		}
		return deferrable || view.Private() || view.HasTemporary()
	}
}
