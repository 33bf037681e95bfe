package txn_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

var (
	repeatable    = query.Transaction{Isolation: query.RepeatableRead}
	readCommitted = query.Transaction{Isolation: query.ReadCommitted}
)

func TestIsolation(t *testing.T) {
	overDialects(t, []test{
		{name: "bank", run: bank},
		{name: "bank without the gate", run: bankWithoutGate},
		{name: "one snapshot", run: oneSnapshot},
		{name: "a late second shard", only: "mysql", run: lateSecondShard},
		{name: "serializable", run: serializable},
		{name: "a long query leaves the gate", run: longQuery},
		{name: "a locking read waits outside the gate", run: lockingRead},
		{name: "an overtaken lease", run: overtakenLease},
	})
}

func (r *rig) transfer(s *txn.Session, from, to, id int) error {
	return s.Atomically(func() error {
		for _, i := range []int{min(from, to), max(from, to)} {
			amount := map[int]int{from: -1, to: 1}[i]
			if err := r.try(s, i, "UPDATE t SET n = n + %d WHERE id = %d", amount, id); err != nil {
				return err
			}
		}
		return nil
	})
}

const sum = "SELECT sum(n) FROM t"

// audits are the ways to read all accounts, each of which must find a total of 0.
func (r *rig) audits(s *txn.Session) []func() ([]string, error) {
	atOnce := func() ([]string, error) { return r.onAll(s, txn.Read, sum) }
	inTurn := func() (sums []string, err error) {
		for _, i := range allShards {
			text, err := r.statement(s, i, txn.Read, sum)
			if err != nil {
				return nil, err
			}
			sums = append(sums, text)
		}
		return sums, nil
	}
	inSteps := func() (sums []string, err error) {
		err = s.Consistently(allShards, func() (err error) {
			sums, err = inTurn()
			return err
		})
		return sums, err
	}
	within := func(options query.Transaction, writes bool, audit func() ([]string, error)) func() ([]string, error) {
		return func() ([]string, error) {
			s.Begin(options)
			defer s.Rollback()
			if writes {
				r.insert(s, 99, 1)
			}
			return audit()
		}
	}
	return []func() ([]string, error){
		atOnce, inSteps, within(repeatable, false, inTurn), within(repeatable, true, atOnce),
		within(readCommitted, true, atOnce), within(readCommitted, true, inSteps),
	}
}

// runBank moves money through one proxy and audits through another, until enough says so.
func (r *rig) runBank(dialect txn.Dialect, enough func(right, wrong int) bool) (wrong int) {
	writing := r.proxyWith(dialect).running()
	var group sync.WaitGroup
	var stop atomic.Bool
	defer group.Wait()
	defer stop.Store(true)
	for id := range 3 {
		r.insert(r.observer, id, allShards...)
		s := writing.session()
		group.Go(func() {
			for !stop.Load() {
				order := rand.Perm(3)
				if err := r.transfer(s, order[0], order[1], id); err != nil {
					r.Error(err)
				}
			}
		})
	}
	audits := r.audits(r.proxyWith(dialect).session())
	for right := 0; !enough(right, wrong); {
		sums, err := audits[(right+wrong)%len(audits)]()
		if sqlerr.Is(err, sqlerr.Retry) {
			continue
		}
		r.must(err)
		total := 0
		for _, text := range sums {
			n, err := strconv.Atoi(text)
			r.must(err)
			total += n
		}
		if total == 0 {
			right++
		} else {
			wrong++
		}
	}
	return wrong
}

func bank(r *rig) {
	r.equal(r.runBank(r.dialect, func(right, wrong int) bool { return right+wrong == 120 }), 0)
}

type gateless struct{ txn.Dialect }

func (gateless) Hold(*txn.Script, *txn.Branch) {}

func bankWithoutGate(r *rig) {
	r.equal(r.runBank(gateless{r.dialect}, func(right, wrong int) bool { return wrong > 0 || right == 2000 }), 1)
}

func oneSnapshot(r *rig) {
	s := r.proxy().session()
	r.insert(s, 1, allShards...)
	if s.Begin(query.Transaction{Isolation: query.RepeatableRead, Snapshot: r.mysql}); !r.mysql {
		r.read(s, 0, sum)
	}
	r.must(r.transfer(r.observer, 0, 2, 1))
	r.equal(r.each(s, sum), "0|0|0")
	r.insert(s, 2, 1, 2)
	r.must(s.Commit())
	r.equal(r.each(s, sum), "-1|0|1")
}

func lateSecondShard(r *rig) {
	p := r.proxy()
	s := p.session()
	r.insert(s, 1, allShards...)
	// The first shard read is once the transfer's decider and once its prepared branch.
	for first, sql := range []string{"SELECT n FROM t WHERE id = 1", "SELECT n FROM t WHERE id > 0"} {
		s.Begin(plain)
		r.read(s, first, sql)
		r.must(r.transfer(r.observer, 0, 1, 1))
		_, err := r.statement(s, 1-first, txn.Read, sql)
		r.fails(err, sqlerr.Retry)
		r.equal(s.Status(), shard.Idle)
	}

	// It has learnt to open all snapshots for such a first statement.
	s.Begin(plain)
	r.equal(r.read(s, 0, "SELECT n FROM t WHERE id = 001"), "-2")
	r.must(r.transfer(r.observer, 0, 1, 1))
	r.equal(r.read(s, 1, sum), "2")
	r.must(s.Commit())

	// Neither a commit on one shard nor the deletion of verdicts is in the way.
	s.Begin(plain)
	r.equal(r.read(s, 0, sum), "-3")
	r.insert(r.observer, 2, 0)
	r.settled(p.running())
	r.equal(r.read(s, 1, sum), "3")
}

func serializable(r *rig) {
	s := r.proxy().session()
	s.Begin(query.Transaction{Isolation: query.Serializable})
	r.insert(s, 1, 2)
	r.must(s.Commit())
	s.Begin(query.Transaction{Isolation: query.Serializable})
	r.insert(s, 2, 2)
	r.fails(r.try(s, 1, "SELECT n FROM t"), sqlerr.Unsupported)
	s.Rollback()
	r.committed("||1")
}

// longQuery commits on several shards while a read of them waits, on the server, for that commit.
func longQuery(r *rig) {
	p := r.proxy()
	holder, s := p.session(), p.session()
	r.insert(s, 1, allShards...)
	holder.Pin()
	name := r.databases[0].Name
	r.read(holder, 0, r.choose("SELECT pg_advisory_lock(1)", "SELECT GET_LOCK('"+name+"', 0)"))
	waiting := r.choose("SELECT n FROM t, pg_advisory_xact_lock(1)", "SELECT n FROM t WHERE GET_LOCK('"+name+"', 60) AND RELEASE_LOCK('"+name+"')")
	if s.Begin(readCommitted); !r.mysql { // MySQL could not tell that the statement has its snapshot
		r.insert(s, 2, 0)
		r.write(s, 0, "DELETE FROM t WHERE id = 2")
	}
	parts := []txn.Part{{Shard: 0, Request: shard.Text(waiting)}, {Shard: 1, Request: shard.Text(sum)}}
	r.must(s.RunAll(txn.Read, parts, func(conns []shard.Conn) error {
		r.must(r.transfer(r.observer, 0, 1, 1))
		holder.Close()
		for _, c := range conns {
			value, err := r.value(c)
			r.must(err)
			r.equal(value, "0")
		}
		return nil
	}))
}

func lockingRead(r *rig) {
	p := r.proxy()
	holder, s := p.session(), p.session()
	r.insert(s, 1, allShards...)
	holder.Begin(plain)
	r.must(r.transfer(holder, 0, 1, 1))
	s.Begin(readCommitted)
	locking := shard.Text("SELECT n FROM t FOR UPDATE")
	r.must(s.RunAll(txn.Lock, []txn.Part{{Shard: 0, Request: locking}, {Shard: 1, Request: locking}}, func(conns []shard.Conn) error {
		r.must(holder.Commit())
		for i, want := range []string{"-1", "1"} {
			value, err := r.value(conns[i])
			r.must(err)
			r.equal(value, want)
		}
		return nil
	}))
}

func (r *rig) value(c shard.Conn) (string, error) {
	rows := shard.Rows{Codec: r.codec}
	_, err := shard.Relay(c, &rows)
	return firstColumn(rows), err
}

// overtakenLease has a statement outlast its hold on the gates, while a commit waits for them.
func overtakenLease(r *rig) {
	s := r.proxy().session()
	r.insert(s, 1, allShards...)
	s.Begin(readCommitted)
	r.insert(s, 2, 0)
	r.fails(s.BehindGates(allShards, func() error {
		return r.transfer(r.observer, 0, 1, 1)
	}), sqlerr.Retry)
}
