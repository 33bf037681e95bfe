package lane

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Spanning is the Key.Shard of a lane whose jobs need several shards. A batch of writes, which are
// INSERTs with directory entries, is one transaction with one two-phase commit.
const Spanning = -1

// Entry is a directory entry that a job must create.
type Entry struct {
	Home int
	Row  []byte // as in VALUES
}

var errWarned = errors.New("a statement of the batch raised a warning")

// span is a spanning lane's hold on the shards.
type span struct {
	tx     *txn.Session
	parts  []part
	first  []txn.Part
	shards []int
}

// part is one shard's share of a batch.
type part struct {
	entries shard.Request
	group   []*shard.Request
	units   []*unit // of the last requests in a group of writes
	jobs    []*Job  // of a group of reads
}

func (l *Lane) runSpanning(jobs []*Job) (Outcome, error) {
	s, d := &l.span, &l.set.dialect
	if s.tx == nil {
		tx := l.set.manager.Open(l.key.Login, l.settings)
		if _, err := tx.Set(shard.Text(d.NoWait), d.NoWaitNames, nil); err != nil {
			return Alone, nil
		}
		s.tx, s.parts = tx, make([]part, len(l.set.pools))
	}
	var err error
	if l.key.Write {
		l.divide(jobs)
		err = s.tx.Try(func() error {
			return s.tx.RunAll(txn.Write, s.first, func(conns []shard.Conn) error { return s.exchange(conns, l.receivePart) })
		})
	} else {
		err = l.runLists(jobs)
	}
	switch {
	case sqlerr.Is(err, sqlerr.OutcomeUnknown):
		return Done, err
	case err != nil:
		return Alone, nil
	}
	return Done, nil
}

// divide makes each shard's group of requests.
func (l *Lane) divide(jobs []*Job) {
	s, d := &l.span, &l.set.dialect
	s.clear()
	for _, j := range jobs {
		for _, e := range j.Entries {
			if p := &s.parts[e.Home]; len(p.group) == 0 {
				p.entries.SQL, p.group = append(append(p.entries.SQL, d.Entries...), e.Row...), append(p.group, &p.entries)
			} else {
				p.entries.SQL = append(append(p.entries.SQL, ','), e.Row...)
			}
		}
	}
	deferred := slices.ContainsFunc(jobs, isDeferred)
	l.batch.arrange(jobs)
	for i := range l.batch.units {
		u := &l.batch.units[i]
		p := &s.parts[u.jobs[0].Shard]
		if deferred && len(p.units) == 0 {
			p.group = append(p.group, shard.Text(d.Immediate))
		}
		p.group, p.units = append(p.group, l.request(u)), append(p.units, u)
	}
	s.findFirst()
}

func (s *span) clear() {
	for i := range s.parts {
		p := &s.parts[i]
		p.entries.SQL, p.group, p.units, p.jobs = p.entries.SQL[:0], p.group[:0], p.units[:0], p.jobs[:0]
	}
}

func (s *span) findFirst() {
	s.first = s.first[:0]
	for at := range s.parts {
		if p := &s.parts[at]; len(p.group) > 0 {
			s.first = append(s.first, txn.Part{Shard: at, Request: p.group[0]})
		}
	}
}

// exchange reads the replies to each shard's first request, and then runs the others.
func (s *span) exchange(conns []shard.Conn, receive func(p *part, n int, c shard.Conn) error) error {
	for i, c := range conns {
		p := &s.parts[s.first[i].Shard]
		if err := receive(p, 0, c); err != nil {
			return err
		}
		if err := c.Send(p.group[1:]...); err != nil {
			return err
		}
	}
	for i, c := range conns {
		p := &s.parts[s.first[i].Shard]
		for n := 1; n < len(p.group); n++ {
			if err := receive(p, n, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Lane) receivePart(p *part, n int, c shard.Conn) error {
	at := n - (len(p.group) - len(p.units))
	if at < 0 {
		_, err := shard.Relay(c, nil)
		return err
	}
	warned, err := l.receive(p.units[at], c)
	if warned {
		return errWarned
	}
	return err
}
