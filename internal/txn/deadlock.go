package txn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/shard"
)

const (
	detectEvery = 250 * time.Millisecond
	surveyLimit = time.Second
	// maxCycles is at how many looks one request may be in a cycle, whatever its age.
	maxCycles = 10
)

// node is a connection to a shard.
type node struct {
	shard int
	id    uint64
}

// suspect is a session that holds several connections and has a request running.
type suspect struct {
	sent     uint64 // tells its request from the next
	tag      string // unique among proxies; a later transaction's is greater
	conns    []node
	blocked  bool // it was in the same request a round ago
	deadlock bool // a look has shown it to be a victim
	cycles   int  // how many looks have shown it in a cycle
}

// detector breaks the deadlocks that no server can see, because they pass from one of a session's
// connections to another.
//
// Each proxy posts on the shards which connections belong to each of its blocked sessions, and joins
// all such notices with the servers' lock waits. The youngest session in a cycle is its victim, and
// is cancelled by its own proxy after a second look. A request that outlives several victims is the next,
// since those that retry could put new rows in its way for ever. While nothing is blocked, nothing is sent.
type detector struct {
	m        *Manager
	suspects map[*Session]*suspect
	posted   bool
}

func (d *detector) round(ctx context.Context) error {
	notices, blocked := d.collect()
	if !blocked && !d.posted {
		return nil
	}
	d.posted = blocked
	g, err := d.survey(ctx, notices, blocked)
	for s, x := range d.suspects {
		found := x.blocked && g.cycles(x, false)
		if found {
			x.cycles++
			found = x.cycles >= maxCycles || g.cycles(x, true)
		}
		if found && x.deadlock {
			d.m.log.Info("breaking a deadlock across shards", "user", s.login.User)
			s.sacrifice(x.sent)
		}
		x.deadlock = found
	}
	return err
}

// collect finds the blocked sessions, and returns the notice of their connections for each shard.
func (d *detector) collect() (notices []string, blocked bool) {
	texts := make([][]byte, len(d.m.pools))
	suspects := map[*Session]*suspect{}
	for key := range d.m.spanning.Range {
		s := key.(*Session)
		x := s.inspect(d.suspects[s])
		if x == nil {
			continue
		}
		if suspects[s] = x; x.blocked {
			blocked = true
			for _, c := range x.conns {
				texts[c.shard] = fmt.Appendf(texts[c.shard], "%d:%s ", c.id, x.tag)
			}
		}
	}
	d.suspects = suspects
	for _, text := range texts {
		notices = append(notices, string(text))
	}
	return notices, blocked
}

// inspect returns the session as a suspect, or nil. last is what it returned a round ago.
func (s *Session) inspect(last *suspect) *suspect {
	if !s.mu.TryLock() {
		return nil // it is busy, or being cancelled
	}
	defer s.mu.Unlock()
	if s.firm || !slices.ContainsFunc(s.links, func(l *link) bool { return l.running.Load() }) {
		return nil
	}
	if last == nil || last.sent != s.sent {
		return &suspect{sent: s.sent}
	}
	if !last.blocked {
		last.blocked, last.tag = true, fmt.Sprintf("%016x%s", s.since.UnixMicro(), s.m.newID())
		for _, l := range s.links {
			last.conns = append(last.conns, node{l.shard, l.ID()})
		}
	}
	return last
}

// sacrifice fails the session's request with the deadlock error, unless it has moved on.
func (s *Session) sacrifice(sent uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == sent {
		s.victim = true
		s.interrupt()
	}
}

func (s *Session) isVictim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.victim
}

// survey posts the notices and, with look, returns the graph of the shards that answer. It looks first, since
// a backup's lock that waits for the deadlocked statements holds up every new write.
func (d *detector) survey(ctx context.Context, notices []string, look bool) (*graph, error) {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	g := &graph{holders: map[node][]node{}, owner: map[node]string{}, conns: map[string][]node{}}
	failures := make([]error, len(notices))
	var group sync.WaitGroup
	for i, notice := range notices {
		group.Go(func() {
			failures[i] = d.m.on(ctx, i, func(c shard.Conn) error {
				if look {
					waits, posted, err := d.m.dialect.Survey(c)
					if err != nil {
						return err
					}
					others := slices.DeleteFunc(posted, func(n string) bool { return strings.Contains(n, d.m.proxy) })
					g.add(i, waits, append(others, notice))
				}
				return d.m.dialect.Post(c, d.m.proxy, notice)
			})
		})
	}
	group.Wait()
	return g, errors.Join(failures...)
}

// graph is who waits for whom, on all shards.
type graph struct {
	mu      sync.Mutex
	holders map[node][]node   // by waiter
	owner   map[node]string   // the tag of a connection's session
	conns   map[string][]node // by tag
}

func (g *graph) add(i int, waits []Wait, notices []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range waits {
		waiter := node{i, w.Waiter}
		g.holders[waiter] = append(g.holders[waiter], node{i, w.Holder})
	}
	for _, notice := range notices {
		for entry := range strings.FieldsSeq(notice) {
			number, tag, _ := strings.Cut(entry, ":")
			if id, err := strconv.ParseUint(number, 10, 64); err == nil {
				g.owner[node{i, id}] = tag
				g.conns[tag] = append(g.conns[tag], node{i, id})
			}
		}
	}
}

// cycles reports whether one of x's connections waits for another of them. With youngest, it does not
// look past a younger session, which is the victim of any cycle through it.
func (g *graph) cycles(x *suspect, youngest bool) bool {
	for _, start := range x.conns {
		visited := map[node]bool{start: true}
		for next := slices.Clone(g.holders[start]); len(next) > 0; next = next[1:] {
			n := next[0]
			if visited[n] {
				continue
			}
			if visited[n] = true; slices.Contains(x.conns, n) {
				return true
			}
			next = append(next, g.holders[n]...)
			if tag, ok := g.owner[n]; ok && (!youngest || tag < x.tag) {
				next = append(next, g.conns[tag]...)
			}
		}
	}
	return false
}
