package proxy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// inspectLimit is how long a session's idle connection has to answer.
const inspectLimit = 10 * time.Second

// Handover is how one database shows what a client's connection holds.
type Handover interface {
	// Residue describes something on an idle connection that cannot move to another server, or
	// returns nothing.
	Residue(c shard.Conn, suspects Suspects) (string, error)
	// Memory reads what a connection remembers of its last statements. It comes before any other query.
	Memory(c shard.Conn) (Memory, error)
	// Farewell reports whether a connection that is about to be closed had a lock that Residue missed.
	Farewell(c shard.Conn) (locked bool, err error)
}

// Suspects is what the proxy knows of a connection, for a server that cannot list it.
type Suspects struct {
	// Temporary is the tables that it may have, as SQL. Locks is the names that it may have locked.
	Temporary, Locks []string
	// Marks is the keys of the proxy's own locks.
	Marks []int64
}

// Memory is what a server keeps for a connection, and the proxy for a session on the shards.
type Memory struct {
	LastID, FoundRows uint64
	RowCount          int64
	// Current is each sequence's currval, and Last the one that gave lastval.
	Current map[schema.Name]int64
	Last    schema.Name
	// Channels is those that it listens to.
	Channels []string
}

// moving is what a guest keeps for a switch.
type moving struct {
	born    *era
	running running
	dozing  bool
	// inspected says that residue is still true. That keeps the session from moving.
	inspected bool
	residue   string
	// replay is statements to run before the next, which bring back what the last master had.
	replay []string
	// renewed is the statements from before the first move, as they are prepared now.
	renewed map[*endpoint.Prepared]*moved
	renamer *renamer
}

var errLeftBehind = sqlerr.New(sqlerr.Condition{Code: "57P01", Number: 1927, State: "70100"},
	"terminating connection, since the master has changed and the session's transaction or state could not follow").WithHint("Connect again.")

// idly runs visit while the session's goroutine waits, or reports that it does not.
func (g *guest) idly(visit func()) bool {
	if !g.turn.TryLock() {
		return false
	}
	defer g.turn.Unlock()
	if g.Session == nil || g.closed {
		return true
	}
	visit()
	return true
}

// quietly runs steps that use the session's connections, which it may be watching.
func (g *guest) quietly(steps func()) {
	if g.dozing {
		g.rouse()
		defer g.doze()
	}
	steps()
}

func (g *guest) blame(what string) string {
	from := ""
	if s := g.front.current().session(g.greeting.ID); s != nil && s.presence.socket != nil {
		from = ", from " + s.presence.socket.RemoteAddr().String()
	}
	return fmt.Sprintf("has session %d (user %s%s) with %s", g.greeting.ID, g.greeting.Login.User, from, what)
}

// obstacle returns what keeps the session from moving now.
func (g *guest) obstacle() string {
	what := ""
	if !g.idly(func() { what = g.keptBy() }) {
		what = "a running statement"
	}
	if what != "" {
		return g.blame(what)
	}
	g.awaited.Store(false)
	return ""
}

func (g *guest) keptBy() string {
	if p := g.passage; p != nil && p.doubtful {
		g.quietly(p.confirm)
	}
	if p := g.passage; g.inside() && p != nil && p.conn != nil {
		return fmt.Sprintf("an open transaction, on the source's connection %d", p.conn.ID())
	} else if g.inside() {
		return "an open transaction"
	}
	if !g.inspected {
		g.quietly(g.inspect)
	}
	if g.residue != "" {
		g.nudge() // it may be at the gate with the statement that ends that
	}
	return g.residue
}

func (g *guest) inspect() {
	var err error
	switch g.inspected, g.residue = true, ""; {
	case g.passage != nil:
		g.residue, err = g.passage.inspect()
	case len(g.cursors.open) > 0:
		g.residue = "a cursor WITH HOLD"
	case g.view.HasTemporary():
		g.residue = "a temporary table"
	case g.tx.PinnedConn() != nil:
		g.residue, err = g.residueOf(g.tx.PinnedConn(), nil)
	}
	if err != nil {
		g.inspected, g.residue = false, "state that cannot move: "+sqlerr.From(err).Message
	}
}

// residueOf takes a lost connection for an empty one. The session learns of the loss by itself.
func (g *guest) residueOf(c shard.Conn, temporary []string) (string, error) {
	defer time.AfterFunc(inspectLimit, c.Close).Stop()
	cl := g.server.cluster
	suspects := Suspects{Temporary: temporary, Locks: slices.Collect(maps.Keys(g.userLocks.names)), Marks: []int64{cl.Mark(), cl.ProcessID()}}
	residue, err := g.server.dialect.Handover.Residue(c, suspects)
	switch {
	case c.Broken():
		return "", nil
	case err == nil && residue == "" && g.userLocks.unnamed > 0:
		return "a lock of GET_LOCK", nil
	}
	return residue, err
}

// evict ends a session that a switch has not waited for, since this proxy was fenced. It returns an
// obstacle until nothing of the session can reach the old master.
func (g *guest) evict() string {
	stopped := g.idly(func() {
		if g.inside() || g.residue != "" {
			g.terminate(errLeftBehind)
		}
	})
	if !stopped {
		return g.blame("a running statement")
	}
	return ""
}

func (g *guest) rehomeIfIdle() string {
	g.idly(func() {
		if g.era != g.front.era.Load() {
			g.quietly(g.rehome)
		}
	})
	return ""
}

// rehome moves the session to the present era, or ends it.
func (g *guest) rehome() {
	next := g.front.era.Load()
	if g.Ended() != nil {
		return
	}
	settings, memory, whole := g.pack()
	if !whole {
		g.terminate(errLeftBehind)
		return
	}
	g.era = next
	g.rebind(next.server, settings)
	g.rename()
	g.remember(memory)
	var err error
	if next.direct {
		g.passage = newPassage(g, settings)
		g.passage.recalls = true
		g.replayNamed()
		err = g.passage.listenTo(memory.Channels)
	} else if len(memory.Channels) > 0 {
		channels := map[string]bool{}
		for _, name := range memory.Channels {
			channels[name] = true
		}
		err = g.subscribe(channels)
	}
	if err != nil {
		g.terminate(sqlerr.From(err))
	}
}

// pack gives up what the session has on the old master. It reports whether all of that can follow.
func (g *guest) pack() (_ *shard.Settings, memory Memory, whole bool) {
	if g.inside() || g.residue != "" {
		return nil, memory, false
	}
	if p := g.passage; p != nil {
		settings, whole := p.pack()
		p.close()
		g.passage = nil
		memory = g.memory()
		memory.Channels = p.channels
		return settings, memory, whole
	}
	if c := g.tx.PinnedConn(); c != nil {
		if locked, err := g.server.dialect.Handover.Farewell(c); locked || err != nil {
			return nil, memory, false
		}
	}
	if g.listener != nil {
		g.Session.Notifications(g.listener)
	}
	memory = g.memory()
	memory.Channels = slices.Collect(maps.Keys(g.listening.channels))
	g.listening.close()
	return g.tx.Settings(), memory, true
}

// memory returns the session's state in a form that holds under any catalog.
func (s *Session) memory() Memory {
	m := Memory{LastID: s.state.lastID, FoundRows: s.state.foundRows, RowCount: s.state.rowCount, Current: map[schema.Name]int64{}}
	known := &s.state.sequences
	if len(known.current) == 0 {
		return m
	}
	for name, sequence := range s.view.Catalog().Sequences {
		if id, drawn := known.current[sequence.ID]; drawn {
			if m.Current[name] = id; known.defined && known.last == sequence.ID {
				m.Last = name
			}
		}
	}
	return m
}

// remember is the reverse of memory.
func (s *Session) remember(m Memory) {
	s.state.lastID, s.state.foundRows, s.state.rowCount, s.state.sequences = m.LastID, m.FoundRows, m.RowCount, sequences{}
	for name, id := range m.Current {
		switch sequence := s.view.Catalog().Sequences[name]; {
		case sequence == nil:
		case name == m.Last:
			s.state.sequences.drew(sequence, id)
		default:
			s.state.sequences.set(sequence.ID, id)
		}
	}
}

// rebind gives an idle session the shards of a Server.
func (s *Session) rebind(server *Server, settings *shard.Settings) {
	s.tx.Close()
	s.binding.Lock()
	defer s.binding.Unlock()
	s.bind(server, settings)
	s.cached.catalog, s.numbered, s.laneSettings, s.userLocks = nil, nil, nil, userLocks{}
}

// replayNamed has the statements that PREPARE made on the shards made again.
func (g *guest) replayNamed() {
	for _, name := range slices.Sorted(maps.Keys(g.named)) {
		g.replay = append(g.replay, g.named[name].definition(name))
	}
	g.named = nil
}

// definition returns a PREPARE that makes the statement.
func (n *named) definition(name string) string {
	syntax, sql := n.text.Syntax, string(n.text.Bytes(n.text.All()))
	if syntax.MySQL {
		return "PREPARE " + syntax.QuoteName(name) + " FROM " + syntax.QuoteString(sql)
	}
	types := strings.Join(n.types, ", ")
	if types != "" {
		types = " (" + types + ")"
	}
	return "PREPARE " + syntax.QuoteName(name) + types + " AS " + sql
}

// catchUp runs the replay. A statement that cannot be prepared here fails when it is executed, but a
// setting must not be lost.
func (g *guest) catchUp() error {
	replay, memory := g.replay, g.state
	g.replay = nil
	for _, sql := range replay {
		err := g.query([]byte(sql), &jobOutput{Sink: discard{}})
		if text, _ := query.Lex(sql, g.Settings().Syntax); err != nil && (text == nil || !text.Is(0, "PREPARE")) {
			g.terminate(errLeftBehind)
			return err
		}
	}
	if g.state = memory; replay != nil && g.passage != nil {
		g.passage.recalls = true
	}
	return nil
}

// running is the connection to the source on which a guest's statement runs.
type running struct {
	mu   sync.Mutex
	conn shard.Conn
}

func (r *running) set(c shard.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conn = c
}

func (r *running) cancel() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), inspectLimit)
		defer cancel()
		_ = r.conn.Cancel(ctx) // as with a server, the client cannot count on it
	}
}
