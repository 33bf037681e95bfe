package txn_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

func TestRecovery(t *testing.T) {
	overDialects(t, []test{
		{name: "a crash at every step", run: crashAtEveryStep},
		{name: "in doubt", run: inDoubt},
		{name: "a lost answer", run: lostAnswer},
	})
}

func TestStalls(t *testing.T) {
	overDialects(t, []test{{name: "a stalled proxy", run: stalledProxy}})
}

// commitGroups returns how many groups a commit on three shards sends, and which is the decider's commit.
func (r *rig) commitGroups() (total, deciding int) {
	if r.mysql {
		return 6, 4
	}
	return 8, 6 // every shard checks its deferred constraints
}

// writeEverywhere leaves a transaction open that has inserted id on every shard.
func (r *rig) writeEverywhere(p *proxy, id int) *txn.Session {
	s := p.session()
	s.Begin(plain)
	r.insert(s, id, allShards...)
	return s
}

// settled waits until Run has left no branch prepared and no verdict.
func (r *rig) settled(p *proxy) {
	r.eventually("no doubts and no verdicts", func() bool {
		doubts, err := p.InDoubt(r.Context())
		r.must(err)
		return len(doubts) == 0 && r.each(r.observer, "SELECT id FROM "+r.choose("shardway.verdict", "_shardway_verdict")) == "||"
	})
}

func (r *rig) hasEverywhere(id int, want bool) {
	r.Helper()
	r.equal(r.each(r.observer, fmt.Sprint("SELECT count(*) FROM t WHERE id = ", id)), map[bool]string{false: "0|0|0", true: "1|1|1"}[want])
}

func crashAtEveryStep(r *rig) {
	survivor := r.proxy().running()
	total, deciding := r.commitGroups()
	var group sync.WaitGroup
	for id := range 2 * total {
		step, arrives := 1+id/2, id%2 == 1
		p := r.proxy()
		s := r.writeEverywhere(p, id)
		p.at(step, func(c *conn, group []*shard.Request) error {
			defer p.cut(allShards...)
			if arrives {
				return c.swallow(group)
			}
			return errors.New("connection reset")
		})
		group.Go(func() {
			err := s.Commit()
			if step < deciding && !sqlerr.Is(err, sqlerr.ShardDown) || step == deciding && !sqlerr.Is(err, sqlerr.OutcomeUnknown) || step > deciding && err != nil {
				r.Errorf("a crash at step %d gave %v", step, err)
			}
			for _, pool := range p.pools {
				pool.Close()
			}
		})
	}
	group.Wait()
	r.settled(survivor)
	for id := range 2 * total {
		r.hasEverywhere(id, id >= 2*deciding-1)
	}
}

func inDoubt(r *rig) {
	p, other := r.proxy(), r.proxy()
	s := r.writeEverywhere(p, 1)
	_, deciding := r.commitGroups()
	p.at(deciding, (*conn).swallow)
	r.fails(s.Commit(), sqlerr.OutcomeUnknown)
	r.committed("1||")

	doubts, err := other.InDoubt(r.Context())
	r.must(err)
	r.equal(len(doubts), 2)
	r.equal(doubts[1], txn.Doubt{Shard: "c", Branch: doubts[1].Branch, Decider: "a", Verdict: txn.Committed})

	other.cut(0)
	doubts, err = other.InDoubt(r.Context())
	r.fails(err, sqlerr.ShardDown)
	r.equal(doubts[0].Verdict, txn.Unknown)
	other.mend()

	// A reader waits for recovery rather than see half.
	other.running()
	columns, err := r.onAll(other.session(), txn.Read, "SELECT id FROM t")
	r.must(err)
	r.equal(fmt.Sprint(columns), "[1 1 1]")
}

// lostAnswer loses a connection after the decision. Commit must not return before all is visible.
func lostAnswer(r *rig) {
	p := r.proxy()
	s := r.writeEverywhere(p, 1)
	total, _ := r.commitGroups()
	p.at(total, func(c *conn, _ []*shard.Request) error {
		c.Close()
		return errors.New("connection reset")
	})
	r.must(s.Commit())
	r.committed("1|1|1")
}

// stalledProxy stops a proxy, with its connections open, just before and just after it decides.
func stalledProxy(r *rig) {
	survivor := r.proxy().running()
	_, deciding := r.commitGroups()
	var stalls sync.WaitGroup
	resume, results := make(chan struct{}), [2]chan error{make(chan error), make(chan error)}
	for id := range results {
		p := r.proxy()
		s := r.writeEverywhere(p, id)
		stalls.Add(1)
		p.at(deciding+id, func(c *conn, group []*shard.Request) error {
			stalls.Done()
			<-resume
			return c.Conn.Send(group...)
		})
		go func() { results[id] <- s.Commit() }()
	}
	stalls.Wait()
	r.settled(survivor)
	close(resume)
	r.equal(<-results[0] != nil, true)
	r.must(<-results[1])
	r.committed("1|1|1")
}
