package proxy

import (
	"errors"
	"strconv"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
)

// Run implements write.Host.
func (f *frame) Run(r *shard.Request, sink shard.Sink) (shard.Result, error) {
	inner, err := f.nest(r)
	defer inner.free()
	if err != nil {
		return shard.Result{}, err
	}
	return inner.run(sink)
}

// Judge implements write.Host.
func (f *frame) Judge(refusal error) error {
	_, err := f.describe(&f.stmt, paramTypes(f.stmt.Params))
	// 1295: MySQL cannot prepare every statement that it can run.
	if err == nil || sqlerr.From(err).Number == 1295 {
		return refusal
	}
	return err
}

// Warn implements write.Host.
func (f *frame) Warn(warning error) {
	e, level := sqlerr.From(warning), "Warning"
	if _, mild := errors.AsType[write.Note](warning); mild {
		level = "Note"
	}
	f.warn([]shard.Record{{[]byte(level), strconv.AppendInt(nil, int64(e.Number), 10), []byte(e.Message)}})
}

// AnyShard implements write.Host.
func (f *frame) AnyShard() int { return f.anyShard() }

// Generated implements write.Host.
func (f *frame) Generated(s *schema.Sequence, id int64) { f.state.generated(s, id) }

// Describe implements write.Host.
func (f *frame) Describe(r *shard.Request) (*shard.Description, error) {
	return f.describeOn(f.anyShard(), r.SQL, paramTypes(r.Params))
}

// PeekKey implements write.Host.
func (f *frame) PeekKey(at int, r *shard.Request, pick *lane.Pick, keys []lane.RowKey, sink shard.Sink) error {
	if f.readsSnapshot() {
		_, err := f.tx.Run(at, txn.Read, r, sink)
		return err
	}
	f.job.Traits = lane.Traits{Pick: pick, Keys: keys}
	if _, ran, err := f.share(at, false, r, sink); ran {
		return err
	}
	return f.tx.Peek(at, r, sink)
}
