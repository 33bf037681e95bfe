package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/shard"
)

// Every process follows the record of a move, and says in its report how far it has come. The command
// that makes the move waits for those reports.

// standing is how far a process has followed the move.
type standing struct {
	Serial int64
	Standing
	// Mark is that of its connections to the source.
	Mark int64
}

// heed follows the stored record, whose query has returned rows.
func (p *peers) heed(rows []shard.Record) error {
	c := p.cluster
	if len(rows) > 0 && rows[0].Int(0) > c.Move().Serial {
		m, err := readMove(rows)
		if err != nil {
			return err
		}
		c.see(m)
	}
	m := c.Move()
	p.report.Standing = standing{Serial: m.Serial, Mark: c.mark}
	if follow := c.options.Follower; follow != nil {
		p.report.Standing.Standing = follow(m)
	}
	if !p.report.Standing.Behind {
		p.stray.Store(false)
	}
	return nil
}

// Serve tells the others that this process takes clients.
func (c *Cluster) Serve() {
	c.peers.mu.Lock()
	defer c.peers.mu.Unlock()
	c.peers.report.Serves = true
}

// Hear looks at the record now, and tells the Follower. It also reports whether this process is
// known to be fenced still.
func (c *Cluster) Hear() (fenced bool, err error) {
	p := &c.peers
	_, err = p.exchange()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outcast != nil || p.ousted.Load() == p.id.Load(), err
}

// Await waits until every process has followed a record, and fences those that do not answer. If
// some have not after limit, it returns what keeps them.
func (c *Cluster) Await(ctx context.Context, m Move, limit time.Duration) (obstacles []string, err error) {
	p := &c.peers
	for started := time.Now(); ; {
		others, err := p.exchange()
		if err != nil {
			return nil, err
		} else if c.Move().Serial != m.Serial {
			return nil, ErrMoved
		}
		obstacles = nil
		for _, other := range others {
			switch s, who := other.Standing, other.who(); {
			case s.Serial == m.Serial && s.Obstacle == "":
			case p.lost(other):
				if err := p.fence(other); err != nil {
					return nil, err
				}
			case s.Serial == m.Serial:
				obstacles = append(obstacles, who+" "+s.Obstacle)
			case s.Serial == 0:
				obstacles = append(obstacles, who+" is starting, or is of a version that cannot switch")
			default:
				obstacles = append(obstacles, who+" has not answered")
			}
		}
		waited := time.Since(started)
		if len(obstacles) == 0 || waited > limit {
			return obstacles, nil
		}
		if err := pause(ctx, nextLook(waited)); err != nil {
			return nil, err
		}
	}
}

// FenceLost fences the proxies that do not answer.
func (c *Cluster) FenceLost() error {
	p := &c.peers
	others, err := p.exchange()
	for _, other := range others {
		if other.Serves && p.lost(other) && err == nil {
			err = p.fenceIfStillLost(other.id)
		}
	}
	return err
}

// MarkSQL returns a statement that marks a connection to the source as this process's.
func (c *Cluster) MarkSQL() string { return c.store.MarkSQL(c.mark) }

// Mark returns the key of that mark.
func (c *Cluster) Mark() int64 { return c.mark }

// EvictFenced ends the connections that fenced proxies have to conn's database, and notes those
// proxies in done.
func (c *Cluster) EvictFenced(ctx context.Context, conn shard.Conn, done map[int64]bool) error {
	var fenced []shard.Record
	err := Borrow(ctx, c.Pools[0], func(first shard.Conn) (err error) {
		fenced, err = c.store.query(first, "SELECT proxy FROM %s", c.store.Table("fenced"))
		return err
	})
	if err != nil {
		return err
	}
	others, err := c.peers.exchange()
	for _, row := range fenced {
		mark := row.Int(0)
		rejoined := slices.ContainsFunc(others, func(other peer) bool { return other.Standing.Mark == mark })
		if err == nil && !done[mark] && !rejoined {
			_, err = c.store.Evict(conn, mark)
			done[mark] = err == nil
		}
	}
	return err
}

// endStrayHold lets the clients go on if a command was lost before it fenced anything.
func (p *peers) endStrayHold(others []peer) error {
	c := p.cluster
	m := c.Move()
	holds := func(other peer) bool { return other.id == m.Owner && !p.lost(other) }
	if m.Step != Holding && m.Step != Tidying || m.Owner == p.id.Load() || slices.ContainsFunc(others, holds) {
		return nil
	}
	others, err := p.exchange() // it may be this process that was stalled
	if err != nil || slices.ContainsFunc(others, holds) || c.Move().Serial != m.Serial {
		return err
	}
	c.options.Log.Warn("a command was lost while it held the clients, who now go on", "command", m.Command())
	if m.Step == Holding {
		m.Step = Preparing
	} else {
		m.Step = Released
	}
	return c.SaveMove(c.life, &m)
}
