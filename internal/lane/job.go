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
	headed  bool // reply has its header
	led     []*Job
}

// Traits is what a lane must know of a request, besides its text.
type Traits struct {
	Row Row
	// Pick, if set, says that the request is a statement of that shape, with these keys and constants.
	Pick      *Pick
	Keys      []RowKey
	Constants []Constant
	// Shards is where the request goes from a Spanning lane.
	Shards []int
	// Entries is what an INSERT must claim. In a shard's own lane, they are all on that shard.
	Entries []Entry
	// Deferred says that its table has deferrable constraints.
	Deferred bool
}

// Row, unless it is the zero value, says that a request is an INSERT of one row, which may become one
// INSERT with others that differ only there. What follows the row can only return it.
type Row struct {
	Start, End int // its bytes
	// Values, if set, is parameters that a prepared INSERT takes exactly as it would the row's literals.
	Values []shard.Param
}

// RowKey names a row that a Pick wants.
type RowKey struct {
	// Text is an integer's digits, or for a Binary Pick hex digits in lower case.
	Text []byte
	// Shard is where a Spanning read finds it, or AnyShard.
	Shard int
}

// AnyShard is the Shard of a key whose row may be on any of its job's.
const AnyShard = -1

// Constant is a literal's text or, if that is nil, a parameter.
type Constant struct {
	Literal []byte
	Param   shard.Param
}

func (j *Job) reset() {
	if j.wake == nil {
		j.wake = make(chan struct{}, 1)
	}
	j.reply.Reset()
	j.outcome, j.result, j.err, j.Warnings, j.headed = Done, shard.Result{}, nil, nil, false
}

// header gives the job its result's header, unless another shard has.
func (j *Job) header(h shard.Header) {
	if !j.headed {
		j.headed, _ = true, j.reply.Header(h)
	}
}

// replier is the sink of a job's own request.
type replier Job

func (r *replier) Header(h shard.Header) error {
	(*Job)(r).header(h)
	return nil
}

func (r *replier) Row(row []byte) error { return r.reply.Row(row) }

func (r *replier) Notice(message []byte) { r.reply.Notice(message) }
