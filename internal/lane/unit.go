package lane

import (
	"math/rand/v2"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// maxMergedParams keeps a merged statement within the protocols' limit on parameters.
const maxMergedParams = 30000

// unit is one request: a job's own, or one statement for several jobs.
type unit struct {
	jobs    []*Job
	request *shard.Request
	merged  bool

	builder rewrite.Builder
	wanted  []wanted // of a Pick, sorted
	formats []int16
}

// takes reports whether a job can become one statement with the unit's.
func (u *unit) takes(j *Job) bool {
	first := u.jobs[0]
	a, b := first.Request, j.Request
	switch {
	case a.Prepared != b.Prepared || j.Pick != first.Pick || !slices.Equal(a.Formats, b.Formats):
		return false
	case j.Pick != nil:
		return !j.Pick.Writes || u.takesUpdate(j)
	}
	return u.takesRow(j)
}

// batch is the requests that some jobs make together on one shard. It reuses its buffers.
type batch struct {
	*Set
	syntax query.Syntax
	units  []unit
	group  []*shard.Request

	entries []Entry
	claimer rewrite.Builder

	text  query.Text
	stmt  rewrite.Statement
	lexer query.Lexer
	keys  [][]byte
	cells [][]byte
	line  []byte
}

// arrange makes the units of jobs, and their requests for a shard.
func (b *batch) arrange(jobs []*Job, at int) {
	b.units = b.units[:0]
	for _, j := range jobs {
		i := -1
		if j.Row.End > 0 || j.Pick != nil && !j.Pick.resting() {
			i = slices.IndexFunc(b.units, func(u unit) bool { return u.takes(j) })
		}
		if i < 0 {
			i = b.add()
		}
		b.units[i].jobs = append(b.units[i].jobs, j)
	}
	b.splitRows()
	for i := range b.units {
		u := &b.units[i]
		first := u.jobs[0]
		switch u.merged = len(u.jobs) > 1 || first.Pick != nil && len(first.Shards) > 1; {
		case !u.merged:
			u.request = first.Request
		case first.Pick != nil:
			u.request = b.mergePicks(u, at)
		default:
			u.request = b.mergeRows(u)
		}
	}
}

func (b *batch) add() int {
	at := len(b.units)
	b.units = slices.Grow(b.units, 1)[:at+1]
	b.units[at].jobs = b.units[at].jobs[:0]
	return at
}

// start begins a statement of the batch's own.
func (b *batch) start(builder *rewrite.Builder, prepared bool, formats []int16) *rewrite.Builder {
	b.text.Syntax = b.syntax
	b.stmt = rewrite.Statement{Text: &b.text, Prepared: prepared, Formats: formats}
	return builder.Start(&b.stmt, "")
}

// claim returns the INSERT of the batch's entries.
func (b *batch) claim() *shard.Request {
	b.dialect.Claim(b.start(&b.claimer, false, nil), b.entries, rand.Int64())
	return b.claimer.Internal()
}

// receive reads the unit's reply into its jobs, and reports whether it had warnings.
func (b *batch) receive(u *unit, c shard.Conn) (warned bool, err error) {
	switch first := u.jobs[0]; {
	case !u.merged:
		var result shard.Result
		result, err = shard.Relay(c, (*replier)(first))
		if first.result.Add(result); err != nil {
			return false, err
		}
	case first.Pick != nil:
		err = b.receivePicks(u, c)
	default:
		err = receiveRows(u, c)
	}
	return err == nil && c.Result().Warnings > 0, err
}
