package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/sqlerr"
)

// catch waits for a trap to spring.
func (r *rig) catch(t *trap) catch {
	r.Helper()
	select {
	case at := <-t.sprung:
		return at
	case <-time.After(patience):
		r.Fatalf("no %s came", t.step)
		return catch{}
	}
}

// commitUntil starts a commit on all shards, which the given one decides, and holds it at a step.
func (p *pots) commitUntil(decider int, s step, reply bool, skip int) (catch, <-chan error) {
	writer := p.session(0)
	writer.do("BEGIN", p.add(decider), p.add((decider+1)%shardCount), p.add((decider+2)%shardCount))
	t := p.arm(s, reply, skip)
	done := writer.start("COMMIT")
	return p.catch(t), done
}

func (r *rig) settled() bool { return len(r.prepared()) == 0 }

// status returns what the command says, which fails if a shard is down.
func (r *rig) status() (s cluster.Status) {
	r.Helper()
	out, failure := r.command("status", "--json")
	r.must(json.NewDecoder(strings.NewReader(out)).Decode(&s))
	if down := slices.ContainsFunc(s.Shards, func(s cluster.ShardStatus) bool { return !s.Up }); down != (failure != nil) {
		r.Fatalf("status ended with %v: %s", failure, out)
	}
	return s
}

func TestProxyDiesAtEachStep(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		reader, n := p.session(1), 0
		for _, c := range []struct {
			step    step
			reply   bool
			skip    int
			commits int
		}{
			{stepVerdict, true, 0, 0}, {stepPrepare, true, 0, 0}, {stepPrepare, true, 1, 0},
			{stepDecide, true, 0, 1}, {stepFinish, false, 1, 1},
		} {
			at, done := p.commitUntil(0, c.step, c.reply, c.skip)
			p.killProxy(0)
			at.pass <- false
			if err := <-done; outcomeOf(err) != unknown {
				p.Fatalf("the client of a dead proxy got %v", err)
			}
			p.await(fmt.Sprintf("settled after a kill at the %s", c.step), p.settled)
			n += c.commits
			reader.sees(amounts, fmt.Sprintf("%d,%[1]d,%[1]d", n))
			p.startProxy(0)
		}
	})
}

func TestStoppedProxyIsOvertaken(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		at, done := p.commitUntil(0, stepDecide, false, 0)
		resume := p.proxies[0].Pause()
		p.await("settled while the proxy is stopped", p.settled)
		resume()
		at.pass <- true
		if err := <-done; err == nil {
			p.Fatal("a commit that was rolled back was acknowledged")
		}
		p.session(1).sees(amounts, "0,0,0")
	})
}

func TestStatusWhileTheDeciderIsDown(t *testing.T) {
	onPots(t, func(p *pots) {
		other := p.session(1)
		other.do("CREATE TABLE member (id int PRIMARY KEY)")
		at, done := p.commitUntil(0, stepDecide, true, 0)
		p.killShard(0)
		at.pass <- false
		if err := <-done; !is(err, sqlerr.OutcomeUnknown) {
			p.Fatalf("got %v", err)
		}
		s := p.status()
		if s.Shards[0].Up || !s.Shards[1].Up || len(s.InDoubt) != 2 || s.InDoubt[0].Decider != "a" || s.InDoubt[1].Shard != "c" {
			p.Fatalf("status: %+v", s)
		}
		if out, _ := p.command("status"); !strings.Contains(out, "shard a: down") || !strings.Contains(out, "in doubt: 2") {
			p.Fatalf("status: %s", out)
		}
		p.await("recovery has tried", func() bool { return strings.Contains(p.proxies[1].Log(), "cannot settle branches on shard c") })
		for i := range 20 { // the others commit past the branches in doubt
			other.do(fmt.Sprintf("INSERT INTO member VALUES (%d), (%d)", 256*i+1, 256*i+2))
		}
		p.restartShard(0)
		p.await("settled once the decider is back", p.settled)
		p.session(1).sees(amounts, "1,1,1")
		if s := p.status(); len(s.InDoubt) != 0 || *s.Shards[0].Partitions != 86 {
			p.Fatalf("status: %+v", s)
		}
	})
}

func TestAcknowledgedCommitShowsAfterACrash(t *testing.T) {
	onPots(t, func(p *pots) {
		reader := p.session(1)
		at, done := p.commitUntil(0, stepFinish, false, 0)
		p.killShard(at.shard)
		at.pass <- false
		p.must(<-done)
		p.restartShard(at.shard)
		reader.sees(p.get(at.shard), "1")
	})
}

// A verdict is deleted soon after its branches have finished, so a crash must not bring one back.
func TestFinishedBranchStaysFinished(t *testing.T) {
	onPots(t, func(p *pots) {
		p.addAll(p.session(0))
		p.killShard(1)
		p.killProxy(0)
		p.killProxy(1)
		p.restartShard(1)
		if left, n := p.prepared(), flat(p.on(1, amounts)); len(left) > 0 || n != "1" {
			p.Fatalf("the shard has %s, and branches %v", n, left)
		}
	})
}

func TestCheckWarnsOfSettingsThatLoseCommits(t *testing.T) {
	onPots(t, func(p *pots) {
		name := pick(p.rig, "full_page_writes is off", "innodb_flush_log_at_trx_commit is 2")
		set := func(statements ...string) {
			for _, statement := range statements {
				p.on(1, statement)
			}
		}
		warns := func() bool {
			out, err := p.command("check")
			p.must(err)
			return strings.Contains(out, `shard=b cause="`+name)
		}
		if warns() {
			p.Fatal("a durable server is warned of")
		}
		const reload = "SELECT pg_reload_conf()"
		set(pick(p.rig, []string{"ALTER SYSTEM SET full_page_writes = off", reload}, []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 2"})...)
		p.await("warned", warns)
		set(pick(p.rig, []string{"ALTER SYSTEM RESET full_page_writes", reload}, []string{"SET GLOBAL innodb_flush_log_at_trx_commit = 1"})...)
	})
}

func (p *pots) hasColumn(name string) (shards int) {
	return len(p.everywhere("SELECT 1 FROM information_schema.columns WHERE column_name = '" + name + "'" +
		" AND table_schema = " + pick(p.rig, "'public'", "DATABASE()")))
}

func TestSchemaChangeCutShort(t *testing.T) {
	onPots(t, func(p *pots) {
		other := p.session(1)
		for i, crash := range []func(catch){
			func(catch) { p.killProxy(0) },
			func(at catch) { p.restartShard(at.shard) },
		} {
			p.startProxy(0)
			column, t := fmt.Sprint("added", i), p.arm(stepDefine, true, 1)
			done := p.session(0).start("ALTER TABLE pot ADD COLUMN " + column + " int")
			at := p.catch(t)
			crash(at)
			at.pass <- false
			if <-done == nil {
				p.Fatal("the change was acknowledged")
			}
			other.sees(amounts, "0,0,0") // waits for its end
			if got, want := p.hasColumn(column), pick(p.rig, 0, shardCount); got != want {
				p.Fatalf("%d shards have %s, not %d", got, column, want)
			}
		}
		// One shard's rows refuse it.
		other.do(p.add(2))
		other.fails("ALTER TABLE pot ADD COLUMN refused int, ADD CHECK (n = 0)", sqlerr.CheckFailed, "")
		if got := p.hasColumn("refused"); got != 0 {
			p.Fatalf("%d shards have a change that one refused", got)
		}
	})
}

// A proxy that sleeps through a change must not go on writing rows without directory entries.
func TestStoppedProxyLearnsOfAChange(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		changer, idle, open := p.session(0), p.session(1), p.session(1)
		changer.do("CREATE TABLE member (id int PRIMARY KEY, badge int)")
		idle.do("INSERT INTO member VALUES (1, 7)")
		open.do("BEGIN", "INSERT INTO member VALUES (2, 7)")
		resume := p.proxies[1].Pause()
		err := changer.run("ALTER TABLE member ADD UNIQUE (badge)")
		late := idle.start("INSERT INTO member VALUES (3, 7)")
		resume()
		p.must(err)
		if <-late == nil {
			p.Fatal("a duplicate was accepted")
		}
		p.await("the proxy has caught up", func() bool { return is(idle.run("INSERT INTO member VALUES (5, 7)"), sqlerr.Duplicate) })
		if open.run("INSERT INTO member VALUES (6, 8)") == nil {
			p.Fatal("a transaction outlived its catalog")
		}
		open.do("ROLLBACK")
		open.sees("SELECT id FROM member", "1")
	})
}
