package lane

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

const (
	// maxMergedParams keeps a merged INSERT within the protocols' limit on parameters.
	maxMergedParams = 30000
	// Above step, prepared statements are merged in multiples of it, so that few variants exist.
	step = 8
)

// unit is one request: a job's own, or one statement for several jobs.
type unit struct {
	jobs   []*Job
	merged shard.Request
	data   []byte // backs the parameters of merged
}

// takes reports whether a job can become one statement with the unit's.
func (u *unit) takes(j *Job) bool {
	first := u.jobs[0]
	a, b := first.Request, j.Request
	if a.Prepared != b.Prepared || j.Shard != first.Shard {
		return false
	}
	if j.Pick != nil {
		return j.Pick == first.Pick && slices.Equal(a.Formats, b.Formats)
	}
	return j.Row == first.Row && len(b.Params)*len(u.jobs) < maxMergedParams && bytes.Equal(a.SQL[:j.Row], b.SQL[:j.Row])
}

// batch is the requests that some jobs make together. It reuses its buffers.
type batch struct {
	units []unit
	group []*shard.Request

	lexer query.Lexer
	row   query.Text
	cells [][]byte
	line  []byte
}

// arrange makes the units of jobs.
func (b *batch) arrange(jobs []*Job) {
	b.units = b.units[:0]
	for _, j := range jobs {
		at := -1
		if j.Row > 0 || j.Pick != nil {
			at = slices.IndexFunc(b.units, func(u unit) bool { return u.takes(j) })
		}
		if at < 0 {
			at = b.add()
		}
		b.units[at].jobs = append(b.units[at].jobs, j)
	}
	for i := range len(b.units) {
		jobs := b.units[i].jobs
		if whole := len(jobs) / step * step; jobs[0].Row > 0 && jobs[0].Request.Prepared && whole > 0 && whole < len(jobs) {
			at := b.add()
			b.units[i].jobs, b.units[at].jobs = jobs[:whole], append(b.units[at].jobs, jobs[whole:]...)
		}
	}
}

func (b *batch) add() int {
	at := len(b.units)
	b.units = slices.Grow(b.units, 1)[:at+1]
	b.units[at].jobs = b.units[at].jobs[:0]
	return at
}

// request returns the unit's statement.
func (l *Lane) request(u *unit) *shard.Request {
	first := u.jobs[0]
	switch {
	case len(u.jobs) == 1:
		return first.Request
	case first.Pick != nil:
		return l.pickRequest(u)
	}
	m, r := &u.merged, first.Request
	*m = shard.Request{SQL: append(m.SQL[:0], r.SQL...), Params: append(m.Params[:0], r.Params...), Prepared: r.Prepared}
	for _, j := range u.jobs[1:] {
		m.SQL = l.appendRow(append(m.SQL, ','), j.Request.SQL[j.Row:], len(m.Params), len(j.Request.Params))
		m.Params = append(m.Params, j.Request.Params...)
	}
	return m
}

// appendRow appends a row of VALUES, whose own parameters come after as many others.
func (l *Lane) appendRow(dst, row []byte, others, own int) []byte {
	b := &l.batch
	if own == 0 || l.settings.Syntax.MySQL {
		return append(dst, row...)
	}
	b.lexer.Start(row, l.settings.Syntax)
	_, _ = b.lexer.Next(&b.row) // it was made of tokens
	next := int32(0)
	for _, token := range b.row.Tokens {
		if token.Kind == query.ParamToken {
			dst = strconv.AppendInt(append(append(dst, row[next:token.Start]...), '$'), int64(others)+int64(token.Param)+1, 10)
			next = token.End
		}
	}
	return append(dst, row[next:]...)
}

// receive reads the unit's reply into its jobs, and reports whether it had warnings.
func (l *Lane) receive(u *unit, c shard.Conn) (warned bool, err error) {
	first := u.jobs[0]
	if len(u.jobs) > 1 && first.Pick != nil {
		return l.receivePicks(u, c)
	}
	first.result, err = shard.Relay(c, &first.reply)
	if result := first.result; len(u.jobs) > 1 {
		result.Rows, result.Info = 1, shard.Info{}
		for _, j := range u.jobs {
			j.result = result
		}
	}
	return first.result.Warnings > 0, err
}
