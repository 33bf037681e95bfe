package proxy

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

// callOn runs the CALL of a listed procedure on the shard of its partition.
func (f *frame) callOn(route *router.Route, out shard.Sink) (shard.Result, error) {
	if route.Reach != router.Single {
		return shard.Result{}, f.plan.Misplaced("")
	}
	at := route.Shards[0]
	return f.tx.Run(at, txn.Write, f.request(at), out)
}
