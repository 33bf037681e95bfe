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

// Done passes on the end of one of a procedure's results, after which nothing can be held back.
func (h *heldResult) Done(r shard.Result) error {
	ender, ok := h.Sink.(interface{ Done(shard.Result) error })
	if err := h.release(nil); err != nil || !ok {
		return err
	}
	return ender.Done(r)
}

// Header implements shard.Sink.
func (h *heldResult) Header(header shard.Header) error {
	if h.released {
		return h.Sink.Header(header)
	}
	return h.Recording.Header(header)
}
