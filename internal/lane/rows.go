package lane

import (
	"bytes"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// Above rowStep, prepared INSERTs are merged in multiples of it, so that few variants exist.
const rowStep = 32

// takesRow reports whether a job's row can join those of the unit's INSERT.
func (u *unit) takesRow(j *Job) bool {
	first := u.jobs[0]
	a, b := first.Request.SQL, j.Request.SQL
	return j.Row.Start == first.Row.Start && len(j.Row.Values) == len(first.Row.Values) &&
		(len(j.Request.Params)+len(j.Row.Values))*len(u.jobs) < maxMergedParams &&
		bytes.Equal(a[:first.Row.Start], b[:j.Row.Start]) && bytes.Equal(a[first.Row.End:], b[j.Row.End:])
}

// splitRows gives the rows past the last multiple of rowStep a unit of their own.
func (b *batch) splitRows() {
	for i := range len(b.units) {
		jobs := b.units[i].jobs
		prepared := jobs[0].Row.End > 0 && (jobs[0].Request.Prepared || len(jobs[0].Row.Values) > 0)
		if whole := len(jobs) / rowStep * rowStep; prepared && whole > 0 && whole < len(jobs) {
			at := b.add()
			b.units[i].jobs, b.units[at].jobs = jobs[:whole], append(b.units[at].jobs, jobs[whole:]...)
		}
	}
}

// mergeRows returns one INSERT of the unit's rows.
func (b *batch) mergeRows(u *unit) *shard.Request {
	first := u.jobs[0]
	merged := b.start(&u.builder, first.Request.Prepared || len(first.Row.Values) > 0, first.Request.Formats)
	merged.Text(first.Request.SQL[:first.Row.Start])
	for i, j := range u.jobs {
		b.appendRow(merged.Comma(i), j)
	}
	return merged.Text(first.Request.SQL[first.Row.End:]).Request()
}

func (b *batch) appendRow(merged *rewrite.Builder, j *Job) {
	if values := j.Row.Values; len(values) > 0 {
		merged.SQL("(")
		for i, p := range values {
			merged.Comma(i).Param(p)
		}
		merged.SQL(")")
		return
	}
	row, next := j.Request.SQL[j.Row.Start:j.Row.End], int32(0)
	if params := j.Request.Params; len(params) > 0 {
		b.lexer.Start(row, b.syntax)
		_, _ = b.lexer.Next(&b.text) // it was made of tokens
		for _, token := range b.text.Tokens {
			if token.Kind == query.ParamToken {
				merged.Text(row[next:token.Start]).Param(params[token.Param])
				next = token.End
			}
		}
	}
	merged.Text(row[next:])
}

// receiveRows gives each job the result that its own INSERT would have had. Rows return in order.
func receiveRows(u *unit, c shard.Conn) error {
	for returned := 0; ; {
		switch event, err := c.Next(); {
		case err != nil:
			return err
		case event.Kind == shard.HeaderEvent:
			for _, j := range u.jobs {
				j.header(event.Data)
			}
		case event.Kind == shard.RowEvent && returned < len(u.jobs):
			_ = u.jobs[returned].reply.Row(event.Data)
			returned++
		case event.Kind == shard.DoneEvent:
			result := c.Result()
			result.Rows, result.Info = 1, shard.Info{}
			for _, j := range u.jobs {
				j.result = result
			}
			return nil
		}
	}
}
