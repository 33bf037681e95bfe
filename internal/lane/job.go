package lane

import (
	"encoding/binary"

	"github.com/shardway/shardway/internal/shard"
)

// maxKept is the largest reply buffer that a job keeps for its next use.
const maxKept = 64 << 10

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
	reply   []byte // events, each as its kind, its length and its data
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
	// Deferred says that its table has deferrable constraints.
	Deferred bool
}

func (j *Job) reset() {
	if j.wake == nil {
		j.wake = make(chan struct{}, 1)
	}
	if cap(j.reply) > maxKept {
		j.reply = nil
	}
	j.outcome, j.result, j.err, j.reply, j.Warnings = Done, shard.Result{}, nil, j.reply[:0], nil
}

// record reads the next reply on c into the job.
func (j *Job) record(c shard.Conn) error {
	for {
		event, err := c.Next()
		if err != nil {
			return err
		}
		if event.Kind == shard.DoneEvent {
			j.result = c.Result()
			return nil
		}
		j.keep(event.Kind, event.Data)
	}
}

func (j *Job) keep(kind shard.EventKind, data []byte) {
	j.reply = append(binary.LittleEndian.AppendUint32(append(j.reply, byte(kind)), uint32(len(data))), data...)
}

func (j *Job) replay(sink shard.Sink) (err error) {
	for rest := j.reply; len(rest) > 0 && err == nil && sink != nil; {
		kind, end := shard.EventKind(rest[0]), 5+int(binary.LittleEndian.Uint32(rest[1:]))
		switch data := rest[5:end]; kind {
		case shard.HeaderEvent:
			err = sink.Header(data)
		case shard.RowEvent:
			err = sink.Row(data)
		default:
			sink.Notice(data)
		}
		rest = rest[end:]
	}
	return err
}
