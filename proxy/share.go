package proxy

import (
	"slices"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// Alone implements write.Host.
func (f *frame) Alone(at int, r *shard.Request, row lane.Row, sink shard.Sink) (shard.Result, error) {
	return f.sendRow(at, txn.Write, r, row, sink)
}

// Together implements write.Host.
func (f *frame) Together(at int, r *shard.Request, row lane.Row, entries []lane.Entry, sink shard.Sink) (shard.Result, bool, error) {
	f.job.Traits = lane.Traits{Row: row, Shards: append(f.onShard[:0], at), Entries: entries, Deferred: f.plan.Target.Deferred}
	if slices.ContainsFunc(entries, func(e lane.Entry) bool { return e.Home != at }) {
		at = lane.Spanning
	}
	return f.share(at, true, r, sink)
}

// shareList tries a Few query of several shards in a lane, and reports whether it ran there.
func (f *frame) shareList(shards []int, sink shard.Sink) (shard.Result, bool, error) {
	if !f.plan.Few || len(f.plan.Databases) > 0 || f.tx.Settings().SelectLimit {
		return shard.Result{}, false, nil
	}
	f.job.Traits = lane.Traits{Shards: shards}
	f.offer()
	return f.share(lane.Spanning, false, f.request(0), sink)
}

// send runs a statement's only request: in a lane if it may, else on a connection of its own.
func (f *frame) send(at int, access txn.Access, r *shard.Request, sink shard.Sink) (shard.Result, error) {
	return f.sendRow(at, access, r, lane.Row{}, sink)
}

func (f *frame) sendRow(at int, access txn.Access, r *shard.Request, row lane.Row, sink shard.Sink) (shard.Result, error) {
	p := f.plan
	if p.Short || p.Few {
		f.job.Traits = lane.Traits{Row: row, Deferred: p.Target != nil && p.Target.Deferred}
		if f.mayShare(access == txn.Write) {
			f.offer()
		}
		if result, ran, err := f.share(at, access == txn.Write, r, sink); ran {
			return result, err
		}
	}
	if p.SetsID && p.Tree.Kind != query.Insert {
		return f.sendWithLastID(at, access, r, sink)
	}
	if b := p.Tree.Query.FirstBlock(); p.Tree.Kind == query.Select && b != nil && b.FoundRows {
		return f.sendAndAsk(at, access, r, "", "SELECT FOUND_ROWS()", &f.state.calculated, sink)
	}
	f.configured = f.configured && access != txn.Write
	return f.tx.Run(at, access, r, sink)
}

// mayShare reports whether a request means the same outside the session's own connections. A read
// does so in a READ COMMITTED transaction too, until that has done anything.
func (f *frame) mayShare(write bool) bool {
	if f.tx.Pinned() || f.configured {
		return false
	}
	return f.tx.Status() == shard.Idle || !write && !f.plan.Varies && f.tx.Blank()
}

// share tries a request in a lane, and reports whether it ran there.
func (f *frame) share(at int, write bool, r *shard.Request, sink shard.Sink) (shard.Result, bool, error) {
	if !f.mayShare(write) || requestSize(r) > lane.MaxRequest {
		return shard.Result{}, false, nil
	}
	f.job.Request = r
	for slot := f.laneSlot(at, write); ; *slot = nil {
		if settings := f.tx.Settings(); *slot == nil {
			*slot = f.server.lanes.Lane(lane.Key{Shard: at, Login: f.hello.Login, Settings: settings.Key, Write: write}, settings)
		}
		if *slot == nil {
			return shard.Result{}, false, nil
		}
		if outcome, result, err := (*slot).Run(&f.job, sink); outcome != lane.Retired {
			f.warn(f.job.Warnings)
			f.noteShared(at)
			return result, outcome == lane.Done, err
		}
	}
}

// noteShared notes the shards that the job has used in a lane.
func (f *frame) noteShared(at int) {
	if at != lane.Spanning {
		f.tx.Use(at)
		return
	}
	for _, at := range f.job.Shards {
		f.tx.Use(at)
	}
	for _, e := range f.job.Entries {
		f.tx.Use(e.Home)
	}
}

func (s *Session) laneSlot(at int, write bool) **lane.Lane {
	if settings := s.tx.Settings(); s.laneSettings != settings {
		n := 2 * (len(s.writes.Databases) - lane.Spanning)
		s.laneSettings, s.lanes = settings, slices.Grow(s.lanes[:0], n)[:n]
		clear(s.lanes)
	}
	slot := 2 * (at - lane.Spanning)
	if write {
		slot++
	}
	return &s.lanes[slot]
}

func requestSize(r *shard.Request) int {
	size := len(r.SQL)
	for _, p := range r.Params {
		size += len(p.Data)
	}
	return size
}
