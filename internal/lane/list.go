package lane

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// runLists runs queries whose result is their shards' rows, end to end. One pass through the
// shards' gates serves them all.
func (l *Lane) runLists(jobs []*Job) error {
	s := &l.span
	s.clear()
	for _, j := range jobs {
		for _, at := range j.Shards {
			p := &s.parts[at]
			p.group, p.jobs = append(p.group, j.Request), append(p.jobs, j)
		}
	}
	s.findFirst()
	run := func() error {
		return s.tx.RunAll(txn.Read, s.first, func(conns []shard.Conn) error { return s.exchange(conns, receiveList) })
	}
	if len(jobs) == 1 {
		return run()
	}
	s.shards = s.shards[:0]
	for _, first := range s.first {
		s.shards = append(s.shards, first.Shard)
	}
	return s.tx.Consistently(s.shards, run)
}

func receiveList(p *part, n int, c shard.Conn) error {
	j := p.jobs[n]
	var sink shard.Sink = &j.reply
	if j.reply.Len() > 0 {
		sink = headless{sink}
	}
	result, err := shard.Relay(c, sink)
	if j.result.Add(result); result.Warnings > 0 {
		return errWarned
	}
	return err
}

// headless is a sink that has had its header.
type headless struct{ shard.Sink }

func (headless) Header(shard.Header) error { return nil }
