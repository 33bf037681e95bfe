package txn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// A reader waits a second at a time, so that the writers queued behind it get their turn.
	// gateTries outlasts recovery; a shard that the reader can do without gets fewer.
	gateTries, optionalTries = 6, 2
	// leaseLimit is the longest that a client's statement holds the gates.
	leaseLimit = time.Second
)

// gate is a reader's hold on some shards' gates, on connections of its own.
type gate struct {
	m       *Manager
	conns   []shard.Conn // by shard; nil where it holds none
	skipped []error      // by shard: why it does without one that was optional
	script  Script
}

// enter takes the gates of the needed shards, and with all also those of the others, where it can.
func (m *Manager) enter(ctx context.Context, needed []int, all bool, tries int) (*gate, error) {
	g := &gate{m: m, conns: make([]shard.Conn, len(m.pools)), skipped: make([]error, len(m.pools))}
	for i, pool := range m.pools {
		must := slices.Contains(needed, i)
		if !must && !all {
			continue
		}
		c, err := pool.GetWithin(ctx, shard.Login{}, nil, shortPatience)
		if err != nil && must {
			g.close()
			return nil, err
		}
		g.conns[i], g.skipped[i] = c, err
	}
	// Where no commit is under way, one round trip takes them all. Order matters only to who waits.
	if g.everywhere(func(s *Script) { m.dialect.Enter(s, false) }) == nil {
		return g, nil
	}
	if err := g.queue(ctx, needed, tries); err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// enter is the manager's enter for a statement, which Cancel interrupts.
func (s *Session) enter(needed []int, all bool) (*gate, error) {
	ctx := s.context()
	g, err := s.m.enter(ctx, needed, all, gateTries)
	return g, orCanceled(ctx, err)
}

// queue takes the gates in shard order. After an error it holds none.
func (g *gate) queue(ctx context.Context, needed []int, tries int) error {
	failures := make([]int, len(g.conns))
	_ = g.everywhere(g.m.dialect.Leave) // a broken connection fails again below
	for ctx.Err() == nil {
		i, err := g.inOrder()
		if err == nil {
			return nil
		}
		_ = g.everywhere(g.m.dialect.Leave)
		must, pool := slices.Contains(needed, i), g.m.pools[i]
		if failures[i]++; g.m.dialect.Busy(err) {
			if failures[i] < tries && (must || failures[i] < optionalTries) {
				continue
			}
			err = sqlerr.New(sqlerr.LockTimeout, "shard %q has a commit in doubt, so it cannot be read together with other shards", pool.Name).
				WithHint("Try again. The command `shardway status` names the shard that has to decide it.")
		}
		if must {
			return err
		}
		pool.Put(shard.Login{}, g.conns[i])
		g.conns[i], g.skipped[i] = nil, err
	}
	return ctx.Err()
}

func (g *gate) inOrder() (int, error) {
	for i, c := range g.conns {
		if c == nil {
			continue
		}
		g.m.dialect.Enter(&g.script, true)
		if err := cmp.Or(g.script.send(c, nil), shard.Drain(c)); err != nil {
			return i, g.m.pools[i].Lost(err)
		}
	}
	return 0, nil
}

// everywhere runs a script on all the connections at once, and returns the first error.
func (g *gate) everywhere(build func(*Script)) (first error) {
	for i, c := range g.conns {
		if c != nil {
			build(&g.script)
			first = cmp.Or(first, g.m.pools[i].Lost(g.script.send(c, nil)))
		}
	}
	for i, c := range g.conns {
		if c != nil {
			first = cmp.Or(first, g.m.pools[i].Lost(shard.Drain(c)))
		}
	}
	return first
}

// counts returns each shard's Count.
func (g *gate) counts() (counts []string, first error) {
	counts = make([]string, len(g.conns))
	r := shard.Text(g.m.dialect.Count())
	for i, c := range g.conns {
		if c != nil {
			first = cmp.Or(first, g.m.pools[i].Lost(c.Send(r)))
		}
	}
	for i, c := range g.conns {
		if c != nil && c.Pending() > 0 {
			var err error
			counts[i], err = g.m.readValue(c)
			first = cmp.Or(first, g.m.pools[i].Lost(err))
		}
	}
	return counts, first
}

// readValue reads a reply and returns its first value.
func (m *Manager) readValue(c shard.Conn) (string, error) {
	rows := shard.Rows{Codec: m.codec}
	if _, err := shard.Relay(c, &rows); err != nil || len(rows.Values) == 0 {
		return "", err
	}
	return string(rows.Values[0][0]), nil
}

// leave releases the gates. After an error one of them may have been lost earlier, so the
// snapshots that were opened behind them must not be used.
func (g *gate) leave() error {
	defer g.close()
	return g.everywhere(g.m.dialect.Leave)
}

func (g *gate) close() {
	for i, c := range g.conns {
		if c != nil {
			g.m.pools[i].Put(shard.Login{}, c)
			g.conns[i] = nil
		}
	}
}

// lease holds gates for reads that take their snapshots as they go. It lets go after leaseLimit,
// and the reads then stand only if no multi-shard commit has passed by their end.
type lease struct {
	gate    *gate
	shards  []int
	timer   *time.Timer
	expired chan struct{}
	counts  []string
	err     error
}

func (g *gate) lease(shards []int) *lease {
	l := &lease{gate: g, shards: shards, expired: make(chan struct{})}
	l.timer = time.AfterFunc(leaseLimit, func() {
		defer close(l.expired)
		l.counts, l.err = g.counts()
		l.err = cmp.Or(l.err, g.leave())
	})
	return l
}

// drop releases the gates, and reports whether they were held throughout.
func (l *lease) drop() (held bool, err error) {
	if l.timer.Stop() {
		return true, l.gate.leave()
	}
	<-l.expired
	return false, l.err
}

// end releases the gates, and returns an error unless the reads were consistent.
func (l *lease) end(ctx context.Context) error {
	if held, err := l.drop(); held || err != nil {
		return err
	}
	g, err := l.gate.m.enter(ctx, l.shards, false, gateTries)
	if err != nil {
		return err
	}
	counts, err := g.counts()
	if err = cmp.Or(err, g.leave()); err == nil && !slices.Equal(counts, l.counts) {
		return errOvertaken()
	}
	return err
}

func errOvertaken() error {
	return sqlerr.New(sqlerr.Retry, "could not serialize access: a commit on several shards came between reads of them; try restarting transaction")
}
