package lane

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Spanning is the Key.Shard of a lane whose jobs need several shards. A batch of writes, which are
// INSERTs with directory entries on other shards, is one transaction with one two-phase commit.
// A batch of reads, whose results are their shards' rows end to end, passes through the gates once.
const Spanning = -1

// Entry is a directory entry that a job must create.
type Entry struct {
	Home      int
	Key       int32
	Digest    []byte
	Partition int16
}

var errWarned = errors.New("a statement of the batch raised a warning")

// span is a spanning lane's hold on the shards.
type span struct {
	tx     *txn.Session
	parts  []part // by shard
	sent   []txn.Part
	shards []int
}

// part is one shard's share of a batch.
type part struct {
	batch
	jobs []*Job
}

func (l *Lane) runSpanning(jobs []*Job) (Outcome, error) {
	s := &l.span
	if s.tx == nil && !l.openSpan() {
		return Alone, nil
	}
	s.divide(jobs, l.key.Write)
	var err error
	switch {
	case l.key.Write:
		err = s.tx.WriteAll(s.sent, s.receive)
	case slices.ContainsFunc(s.sent, func(p txn.Part) bool { return len(p.More) > 0 }):
		err = s.tx.Consistently(s.shards, func() error { return s.tx.RunAll(txn.Read, s.sent, s.receive) })
	default:
		err = s.tx.RunAll(txn.Read, s.sent, s.receive)
	}
	switch {
	case sqlerr.Is(err, sqlerr.OutcomeUnknown):
		return Done, err
	case err != nil:
		return Alone, nil
	}
	return Done, nil
}

func (l *Lane) openSpan() bool {
	s, d := &l.span, &l.set.dialect
	tx := l.set.manager.Open(l.key.Login, l.settings)
	if _, err := tx.Set(shard.Text(d.NoWait), d.NoWaitNames, nil); err != nil {
		return false
	}
	s.tx, s.parts = tx, make([]part, len(l.set.pools))
	for i := range s.parts {
		s.parts[i].Set, s.parts[i].syntax = l.set, l.settings.Syntax
	}
	return true
}

// divide makes each shard's group of requests.
func (s *span) divide(jobs []*Job, write bool) {
	for i := range s.parts {
		p := &s.parts[i]
		p.jobs, p.entries = p.jobs[:0], p.entries[:0]
	}
	for _, j := range jobs {
		for _, e := range j.Entries {
			s.parts[e.Home].entries = append(s.parts[e.Home].entries, e)
		}
		for _, at := range j.Shards {
			s.parts[at].jobs = append(s.parts[at].jobs, j)
		}
	}
	s.sent, s.shards = s.sent[:0], s.shards[:0]
	for at := range s.parts {
		p := &s.parts[at]
		p.arrange(p.jobs, at)
		if p.group = p.group[:0]; len(p.entries) > 0 {
			p.group = append(p.group, p.claim())
		}
		if write && slices.ContainsFunc(p.jobs, isDeferred) {
			p.group = append(p.group, p.immediate)
		}
		for i := range p.units {
			p.group = append(p.group, p.units[i].request)
		}
		if len(p.group) > 0 {
			s.sent, s.shards = append(s.sent, txn.Part{Shard: at, Request: p.group[0], More: p.group[1:]}), append(s.shards, at)
		}
	}
}

// receive reads the replies to each shard's group.
func (s *span) receive(conns []shard.Conn) error {
	for i, c := range conns {
		p := &s.parts[s.sent[i].Shard]
		for range len(p.group) - len(p.units) {
			if _, err := shard.Relay(c, nil); err != nil {
				return err
			}
		}
		for n := range p.units {
			if warned, err := p.receive(&p.units[n], c); warned {
				return errWarned
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
