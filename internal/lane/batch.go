package lane

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	begin  = shard.Text("BEGIN")
	commit = shard.Text("COMMIT")
)

// batch is the requests that some jobs make together.
type batch struct {
	units []unit
	group []*shard.Request
}

// unit is one request: a job's own, or one INSERT for several jobs.
type unit struct {
	jobs   []*Job
	merged shard.Request
}

func (u *unit) request() *shard.Request {
	first := u.jobs[0].Request
	if len(u.jobs) == 1 {
		return first
	}
	m := &u.merged
	m.SQL, m.Params, m.Prepared = append(m.SQL[:0], first.SQL...), append(m.Params[:0], first.Params...), first.Prepared
	for _, j := range u.jobs[1:] {
		m.SQL, m.Params = append(append(m.SQL, ','), j.Request.SQL[j.Row:]...), append(m.Params, j.Request.Params...)
	}
	return m
}

// maxMergedParams keeps a merged INSERT within the protocols' limit on parameters.
const maxMergedParams = 30000

// takes reports whether a job's row can join the unit's INSERT.
func (u *unit) takes(j *Job, numberedParams bool) bool {
	first := u.jobs[0]
	r := j.Request
	return j.Row > 0 && j.Row == first.Row && r.Prepared == first.Request.Prepared && (!r.Prepared || !numberedParams) &&
		len(r.Params)*len(u.jobs) < maxMergedParams && bytes.Equal(r.SQL[:j.Row], first.Request.SQL[:j.Row])
}

// arrange makes the units of jobs.
func (b *batch) arrange(jobs []*Job, numberedParams bool) {
	b.units = b.units[:0]
	for _, j := range jobs {
		at := -1
		if j.Row > 0 {
			at = slices.IndexFunc(b.units, func(u unit) bool { return u.takes(j, numberedParams) })
		}
		if at < 0 {
			at = len(b.units)
			b.units = slices.Grow(b.units, 1)[:at+1]
			b.units[at].jobs = b.units[at].jobs[:0]
		}
		b.units[at].jobs = append(b.units[at].jobs, j)
	}
}

// runBatch runs jobs, which all have the same outcome.
func (l *Lane) runBatch(jobs []*Job) (Outcome, error) {
	if !l.connect() {
		return Alone, nil
	}
	d, b := &l.set.dialect, &l.batch
	b.arrange(jobs, d.Chained)
	deferred := l.key.Write && len(jobs) > 1 && slices.ContainsFunc(jobs, func(j *Job) bool { return j.Deferred })
	// Where a failure does not stop the requests after it, COMMIT has to wait for their replies.
	twoSteps := l.key.Write && len(jobs) > 1 && !d.Chained

	b.group = b.group[:0]
	if deferred || twoSteps {
		b.group = append(b.group, begin)
	}
	if deferred {
		b.group = append(b.group, shard.Text(d.Immediate))
	}
	opening := len(b.group)
	for i := range b.units {
		b.group = append(b.group, b.units[i].request())
	}
	if deferred {
		b.group = append(b.group, commit)
	}

	warned, err := l.exchange(opening)
	switch {
	case err == nil && warned && len(jobs) == 1:
		jobs[0].Warnings = d.Warned(l.conn)
	case err != nil && l.conn.Broken() && l.key.Write && !twoSteps:
		return Done, l.unknown(err)
	case err != nil || warned:
		if !l.conn.Broken() && (twoSteps || l.conn.Status() != shard.Idle) && shard.Exec(l.conn, "ROLLBACK") != nil {
			l.conn.Close()
		}
		return Alone, nil
	case twoSteps:
		if err := cmp.Or(l.conn.Send(commit), shard.Drain(l.conn)); err != nil {
			l.conn.Close()
			return Done, l.unknown(err)
		}
	}
	return Done, nil
}

// exchange sends the group, whose units start at opening, and reads all replies.
func (l *Lane) exchange(opening int) (warned bool, err error) {
	c := l.conn
	if err := c.Send(l.batch.group...); err != nil {
		return false, err
	}
	for i := 0; i < opening && err == nil; i++ {
		_, err = shard.Relay(c, nil)
	}
	for i := 0; i < len(l.batch.units) && err == nil; i++ {
		jobs := l.batch.units[i].jobs
		err = jobs[0].record(c)
		warned = warned || jobs[0].result.Warnings > 0
		if len(jobs) > 1 {
			result := jobs[0].result
			result.Rows, result.Info = 1, shard.Info{}
			for _, j := range jobs {
				j.result = result
			}
		}
	}
	return warned, cmp.Or(err, shard.Drain(c))
}

func (l *Lane) unknown(cause error) error {
	return sqlerr.New(sqlerr.OutcomeUnknown, "the connection to shard %q was lost during the commit, whose outcome is unknown: %v", l.pool.Name, cause).
		WithHint("The statement took effect either whole or not at all. Look before you repeat it.")
}
