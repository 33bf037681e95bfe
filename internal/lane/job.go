package lane

import "github.com/shardway/shardway/internal/shard"

// Job is one statement on its way through a lane. It can be reused, by one goroutine at a time.
type Job struct {
	Request *shard.Request
	Traits

	// Warnings is what it warned of, once it is Done.
	Warnings []shard.Record

	wake    chan struct{}
	outcome Outcome
	result  shard.Result
	err     error
	reply   shard.Recording
	led     []*Job
}

// Traits is what a lane must know of a request, besides its text.
type Traits struct {
	// Row, unless it is 0, says that the request is an INSERT whose only row starts at that byte
	// and ends the text, and that may become one INSERT with others that start alike.
	Row int
	// Pick, if set, says that the request is a query of that shape for the row with Key.
	Pick *Pick
	Key  int64
	// Shard and Entries are for a Spanning lane: where the request goes, and what it must claim.
	Shard   int
	Entries []Entry
	// Shards is for a Spanning read: those whose rows, end to end, are its result.
	Shards []int
	// Deferred says that its table has deferrable constraints.
	Deferred bool
}

func (j *Job) reset() {
	if j.wake == nil {
		j.wake = make(chan struct{}, 1)
	}
	j.reply.Reset()
	j.outcome, j.result, j.err, j.Warnings = Done, shard.Result{}, nil, nil
}
