package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// demand announces a closure of v's, and waits until it is drained here and on every other proxy.
func (p *peers) demand(cl *closure, v *View) error {
	p.announce(cl)
	return p.drain(cl, v)
}

func (p *peers) announce(cl *closure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.report.Wants = append(p.report.Wants, cl.want)
}

// drain waits until no proxy uses the tables of an announced closure, and fences those that do not answer.
func (p *peers) drain(cl *closure, v *View) error {
	c, started := p.cluster, time.Now()
	for {
		others, err := p.exchange()
		if err != nil {
			return err
		}
		obstacle := ""
		for _, other := range others {
			switch {
			case slices.Contains(other.Drained, cl.ID):
			case p.lost(other):
				if err := p.fence(other); err != nil {
					return err
				}
			default:
				obstacle = "an open transaction on " + other.who()
			}
		}
		if table, busy := c.gates.busy(cl, v.held); busy {
			obstacle = fmt.Sprintf("an open transaction that has used table %q", table.Name)
		}
		if obstacle == "" {
			return nil
		}
		waited := time.Since(started)
		if waited > c.options.Patience {
			return sqlerr.New(sqlerr.LockTimeout, "the statement has waited %v for %s", c.options.Patience, obstacle).
				WithHint("End that transaction, and try again.")
		}
		select {
		case <-v.canceled:
			return sqlerr.Interrupted()
		case <-time.After(nextLook(waited)):
		}
	}
}

// nextLook returns how long to rest between two looks at the others, after waiting for some time.
func nextLook(waited time.Duration) time.Duration {
	return min(2*time.Millisecond+waited/10, 50*time.Millisecond)
}

// withdraw ends closures of this proxy's, and waits a while for the others to have its catalog.
// One that takes longer keeps its own gates closed until it has.
func (p *peers) withdraw(closures []*closure) {
	c := p.cluster
	p.mu.Lock()
	p.report.Wants = slices.DeleteFunc(p.report.Wants, func(w want) bool {
		return slices.ContainsFunc(closures, func(cl *closure) bool { return cl.ID == w.ID })
	})
	p.mu.Unlock()
	others, err := p.exchange()
	for _, cl := range closures {
		c.reopen(cl)
	}
	version, deadline := c.version(), time.Now().Add(c.options.Silence)
	behind := func(other peer) bool { return other.Version != 0 && other.Version < version && !p.lost(other) }
	for err == nil && slices.ContainsFunc(others, behind) && time.Now().Before(deadline) {
		time.Sleep(3 * time.Millisecond)
		others, err = p.exchange()
	}
}

// abandon leaves closures to repair.
func (p *peers) abandon(closures []*closure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.abandoned = append(p.abandoned, closures...)
}

func (p *peers) lost(other peer) bool { return !other.alive || p.silent(other) }

func (p *peers) silent(other peer) bool { return time.Since(other.heard) > p.cluster.options.Silence }

// repair finishes what a crash or a stall has left: it fences proxies that are gone or that keep
// tables closed, and carries unfinished changes to their end.
func (p *peers) repair() error {
	if p.cluster.Outdated() { // it would miss the new shards
		return nil
	}
	p.mu.Lock()
	others, abandoned := p.others, p.abandoned
	p.mu.Unlock()
	failures := []error{p.endStrayHold(others)}
	for _, other := range others {
		if len(other.Wants) > 0 && p.lost(other) || !other.alive && p.silent(other) {
			failures = append(failures, p.fenceIfStillLost(other.id))
		}
	}
	if p.pending.Load() {
		failures = append(failures, p.cluster.resume())
	}
	if len(abandoned) > 0 {
		err := p.cluster.learn(nil)
		if err == nil {
			_, err = p.exchange() // a statement that is still pending closes its own tables
		}
		if failures = append(failures, err); err == nil {
			p.mu.Lock()
			p.abandoned = p.abandoned[len(abandoned):]
			p.mu.Unlock()
			p.withdraw(abandoned)
		}
	}
	return errors.Join(failures...)
}

// fenceIfStillLost looks again, since it may be this proxy that was stalled.
func (p *peers) fenceIfStillLost(id int64) error {
	others, err := p.exchange()
	if at := slices.IndexFunc(others, func(other peer) bool { return other.id == id }); at >= 0 && p.lost(others[at]) {
		return p.fence(others[at])
	}
	return err
}

// fence makes sure that a proxy can do nothing more by the catalog that it has. Each shard refuses
// its new connections and loses its old ones, and then its commits are settled.
func (p *peers) fence(other peer) error {
	c, s := p.cluster, p.cluster.store
	ctx, cancel := context.WithTimeout(c.life, c.options.Patience)
	defer cancel()
	for _, pool := range c.Pools {
		err := Borrow(ctx, pool, func(conn shard.Conn) error {
			err := shard.Exec(conn, s.InsertNew(s.Table("fenced"), fmt.Sprintf("(%d)", other.id)))
			for left := 1; left > 0 && err == nil; {
				if left, err = s.Evict(conn, other.id); left > 0 && err == nil {
					err = pause(ctx, 10*time.Millisecond)
				}
			}
			return err
		})
		if sqlerr.Is(err, sqlerr.ShardDown) {
			return err
		} else if err != nil {
			return sqlerr.New(sqlerr.LockTimeout, "%s does not answer, and its connections to shard %q cannot be ended: %v",
				other.who(), pool.Name, err).WithHint("End that process, or let the user in the shard's URL end other users' connections.")
		}
	}
	if err := c.Settle(ctx); err != nil {
		return err
	}
	c.options.Log.Info("fenced a proxy that is gone or does not answer", "host", other.Host, "pid", other.PID, "listen", other.Listen)
	return c.with(0, func(conn shard.Conn) error { return s.deleteProxy(conn, other.id) })
}

// epoch returns this proxy's id. If that was just found fenced, the tables are closed first.
func (p *peers) epoch() int64 {
	if p.ousted.Load() == p.id.Load() {
		_, _ = p.exchange() // they are closed also if it fails
	}
	return p.id.Load()
}

// rejoin closes every table of a proxy that was fenced, and reports whether it has a new id yet.
// It takes one when the statements that were planned before have ended, or have had time to fail
// for want of a connection. Transactions that are still open then fail at their next Hold.
func (p *peers) rejoin() bool {
	c := p.cluster
	if p.outcast == nil {
		c.options.Log.Warn(errFenced.Error())
		w := want{Sequences: c.drawnSequences()}
		if s := c.current.Load(); s != nil {
			for _, t := range s.layout.Tables {
				w.Tables = append(w.Tables, t.Name)
			}
		}
		p.outcast, p.castAt = c.gates.close(w), time.Now()
	}
	if _, busy := c.gates.busy(p.outcast, nil); busy && time.Since(p.castAt) < c.options.Silence/2 {
		return false
	}
	p.disconnect()
	p.stray.Store(true)
	p.id.Store(newID())
	p.joined = false
	return true
}
