package lane

import (
	"cmp"
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	begin  = shard.Text("BEGIN")
	commit = shard.Text("COMMIT")
)

func isDeferred(j *Job) bool { return j.Deferred }

// ending is how a batch commits.
type ending uint8

const (
	implicitly ending = iota // its group is one transaction, or one request
	inGroup                  // by a COMMIT that an error or a warning skips
	afterwards               // once the replies are known to be good
)

// runBatch runs jobs, which all have the same outcome.
func (l *Lane) runBatch(jobs []*Job) (Outcome, error) {
	if l.key.Shard == Spanning {
		return l.runSpanning(jobs)
	}
	if !l.connect() {
		return Alone, nil
	}
	l.batch.arrange(jobs, l.key.Shard)
	opening, ends := l.frame(jobs)
	warned, err := l.exchange(opening, ends)
	closing := shard.Drain(l.conn)
	switch {
	case err == nil && warned && ends == implicitly && len(jobs) == 1:
		jobs[0].Warnings = l.set.dialect.Warned(l.conn)
		return Done, nil
	case err != nil && l.key.Write && ends != afterwards && (l.conn.Broken() || !shard.IsServerError(err)):
		return l.lose(err)
	case err == nil && warned && ends == inGroup: // which did not stop the COMMIT
		return l.lose(errWarned)
	case err != nil || warned:
		return l.undo(jobs, ends, err)
	case ends == afterwards:
		closing = cmp.Or(l.conn.Send(commit), shard.Drain(l.conn))
	}
	if closing != nil {
		return l.lose(closing)
	}
	return Done, nil
}

// lose ends a batch that may have committed.
func (l *Lane) lose(cause error) (Outcome, error) {
	l.conn.Close()
	return Done, sqlerr.CommitLost(l.pool.Name, "statement", cause)
}

// frame makes the group: the units' requests, inside a transaction if they need one. It returns how
// many requests come before them.
func (l *Lane) frame(jobs []*Job) (opening int, ends ending) {
	d, b := &l.set.dialect, &l.batch
	b.entries = b.entries[:0]
	for _, j := range jobs {
		b.entries = append(b.entries, j.Entries...)
	}
	switch {
	case !l.key.Write || len(jobs) == 1 && len(b.entries) == 0:
	case d.Chained && slices.ContainsFunc(jobs, isDeferred), !d.Chained && len(b.units) == 1 && jobs[0].Pick == nil:
		ends = inGroup
	case !d.Chained: // a request erases the warnings of the one before
		ends = afterwards
	}
	if b.group = b.group[:0]; ends != implicitly {
		b.group = append(b.group, begin)
	}
	if ends == inGroup && d.Chained {
		b.group = append(b.group, l.set.immediate)
	}
	opening = len(b.group)
	for i := range b.units {
		b.group = append(b.group, b.units[i].request)
	}
	if ends == inGroup && !d.Chained {
		b.group = append(b.group, l.set.clean)
	}
	if len(b.entries) > 0 {
		b.group = append(b.group, b.claim())
	}
	if ends == inGroup {
		b.group = append(b.group, commit)
	}
	return opening, ends
}

// exchange sends the group, whose units start at opening, and reads all replies but a COMMIT's.
func (l *Lane) exchange(opening int, ends ending) (warned bool, err error) {
	c, b := l.conn, &l.batch
	if err := c.Send(b.group...); err != nil {
		return false, err
	}
	for i := 0; i < opening && err == nil; i++ {
		_, err = shard.Relay(c, nil)
	}
	for i := 0; i < len(b.units) && err == nil; i++ {
		var some bool
		u := &b.units[i]
		some, err = b.receive(u, c)
		if p := u.jobs[0].Pick; (some || err != nil) && u.merged && p != nil && p.Writes {
			p.rest.Store(restJobs)
		}
		warned = warned || some
	}
	for err == nil && (c.Pending() > 1 || c.Pending() > 0 && ends != inGroup) {
		_, err = shard.Relay(c, nil)
	}
	return warned, err
}

// undo rolls back a batch that has failed or warned. If only merging was at fault, it runs again.
func (l *Lane) undo(jobs []*Job, ends ending, cause error) (Outcome, error) {
	if !l.conn.Broken() && (ends != implicitly || l.conn.Status() != shard.Idle) && shard.Exec(l.conn, "ROLLBACK") != nil {
		l.conn.Close()
	}
	if !errors.Is(cause, errUntold) {
		return Alone, nil
	}
	for _, j := range jobs {
		j.reset()
		j.Pick = nil
	}
	return l.runBatch(jobs)
}
