package lane

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	begin  = shard.Text("BEGIN")
	commit = shard.Text("COMMIT")
)

func isDeferred(j *Job) bool { return j.Deferred }

// runBatch runs jobs, which all have the same outcome.
func (l *Lane) runBatch(jobs []*Job) (Outcome, error) {
	if l.key.Shard == Spanning {
		return l.runSpanning(jobs)
	}
	if !l.connect() {
		return Alone, nil
	}
	d, b := &l.set.dialect, &l.batch
	b.arrange(jobs)
	deferred := l.key.Write && len(jobs) > 1 && slices.ContainsFunc(jobs, isDeferred)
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
		b.group = append(b.group, l.request(&b.units[i]))
	}
	if deferred {
		b.group = append(b.group, commit)
	}

	warned, err := l.exchange(opening)
	switch {
	case err == nil && warned && len(jobs) == 1:
		jobs[0].Warnings = d.Warned(l.conn)
	case err != nil && l.conn.Broken() && l.key.Write && !twoSteps:
		return Done, sqlerr.CommitLost(l.pool.Name, "statement", err)
	case err != nil || warned:
		if !l.conn.Broken() && (twoSteps || l.conn.Status() != shard.Idle) && shard.Exec(l.conn, "ROLLBACK") != nil {
			l.conn.Close()
		}
		return Alone, nil
	case twoSteps:
		if err := cmp.Or(l.conn.Send(commit), shard.Drain(l.conn)); err != nil {
			l.conn.Close()
			return Done, sqlerr.CommitLost(l.pool.Name, "statement", err)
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
		var some bool
		some, err = l.receive(&l.batch.units[i], c)
		warned = warned || some
	}
	return warned, cmp.Or(err, shard.Drain(c))
}
