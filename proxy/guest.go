package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// holdLimit is how long a client waits for a switch whose command was killed.
const holdLimit = 10 * time.Minute

// guest is a client's session, as a switch can hold and move it. While the source is the master, its
// statements take a passage in place of the Session.
type guest struct {
	*Session
	front    *front
	greeting endpoint.Hello
	// wake ends a wait at the gate for another look.
	wake chan struct{}
	// awaited says that a switch waits for the transaction that is open, or for the residue to go.
	awaited atomic.Bool

	// turn is held by the session's goroutine, except while that waits for its client or at the gate.
	turn    sync.Mutex
	era     *era
	passage *passage // set while the era is direct
	// listener takes notifications while the client waits outside a transaction.
	listener endpoint.Notified
	closed   bool
	moving
}

func (f *front) openGuest(ctx context.Context, hello endpoint.Hello) (endpoint.Session, error) {
	g := &guest{front: f, greeting: hello, wake: make(chan struct{}, 1)}
	g.turn.Lock()
	f.guests.Store(g, nil)
	var err error
	for since := (time.Time{}); err == nil && !g.mayBegin(); {
		err = g.await(ctx, &since)
	}
	if err == nil {
		err = g.open(ctx)
	}
	if err != nil {
		f.guests.Delete(g)
		g.turn.Unlock()
		return nil, err
	}
	return g, nil
}

func (g *guest) open(ctx context.Context) (err error) {
	g.era = g.front.era.Load()
	g.born = g.era
	s, start := g.era.server, g.era.server.startSettings
	if g.era.direct {
		start = g.front.sourceSettings
	}
	if g.Session, err = s.openSession(ctx, g.greeting, start); err != nil {
		return err
	}
	g.host.Store(g)
	if g.era.direct {
		g.passage = newPassage(g, g.initial)
		if _, err = g.passage.connect(ctx); err != nil {
			g.Session.Close()
		}
	}
	return err
}

func (g *guest) mayBegin() bool { return !g.front.stalled() && g.front.gate.Load() == nil }

// await waits at the gate until there is a reason to look again.
func (g *guest) await(ctx context.Context, since *time.Time) error {
	if since.IsZero() {
		*since = time.Now()
	}
	var opened chan struct{}
	pause := 5 * time.Millisecond
	if gate := g.front.gate.Load(); gate != nil {
		opened, pause = *gate, time.Second
	}
	g.turn.Unlock()
	defer g.turn.Lock()
	select {
	case <-opened:
	case <-g.wake:
	case <-ctx.Done():
		return sqlerr.Interrupted()
	case <-time.After(pause):
	}
	if time.Since(*since) > holdLimit {
		return sqlerr.New(sqlerr.LockTimeout, "a switch has held the statement for %v", holdLimit).
			WithHint("See `shardway status`, and finish or abort the switch.")
	}
	return nil
}

// enter comes before anything that may begin a transaction. It does not allocate.
func (g *guest) enter() error {
	g.inspected = false
	if g.mayBegin() && g.era == g.front.era.Load() && g.replay == nil {
		return nil
	}
	cancels := g.cancels.Load()
	for since := (time.Time{}); !g.mayBegin(); {
		if err := g.Ended(); err != nil {
			return err
		} else if !g.front.stalled() && (g.inside() || g.residue != "") && g.era == g.front.era.Load() {
			return nil // the switch waits for it
		}
		if err := g.await(context.Background(), &since); err != nil {
			return err
		} else if g.cancels.Load() != cancels {
			return sqlerr.Interrupted()
		}
	}
	g.inspected = false
	if g.era != g.front.era.Load() {
		g.rehome()
	}
	if err := g.Ended(); err != nil {
		return err
	}
	return g.catchUp()
}

// inside reports whether the session is in a transaction, or in anything else that must end where it began.
func (g *guest) inside() bool {
	if p := g.passage; p != nil {
		return p.status() != shard.Idle || p.configured || p.locked
	}
	return g.tx.Status() != shard.Idle || g.configured || g.locks.writable != nil
}

// interrupt is the guest's part of a cancel. It is safe from any goroutine.
func (g *guest) interrupt() {
	g.nudge()
	g.running.cancel()
}

func (g *guest) nudge() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// Query implements endpoint.Session, as the methods below do.
func (g *guest) Query(sql []byte, out endpoint.Output) error {
	if err := g.enter(); err != nil {
		return err
	}
	if g.renamer != nil {
		sql, out = g.renamer.text(sql, g.Settings().Syntax), g.renamer.wrap(out)
	}
	return g.query(sql, out)
}

func (g *guest) query(sql []byte, out endpoint.Output) error {
	if g.passage != nil {
		return g.passage.query(sql, out)
	}
	return g.Session.Query(sql, out)
}

func (g *guest) Prepare(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	if err := g.enter(); err != nil {
		return nil, err
	}
	if g.era != g.born {
		return g.prepareMoved(sql, types)
	}
	return g.prepareHere(sql, types)
}

func (g *guest) prepareHere(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	if g.passage != nil {
		return g.passage.prepare(sql, types)
	}
	return g.Session.Prepare(sql, types)
}

func (g *guest) Execute(p *endpoint.Prepared, params []shard.Param, formats []int16, last bool, out endpoint.Output) error {
	err := g.enter()
	if err == nil && g.era != g.born {
		p, err = g.present(p, params)
	}
	if g.renamer != nil {
		out = g.renamer.wrap(out)
	}
	switch {
	case err != nil:
		return err
	case g.passage != nil:
		return g.passage.execute(p.State.(*prepared), params, formats, last, out)
	}
	return g.Session.Execute(p, params, formats, last, out)
}

// Suspend leaves it to the protocol to keep the rows of the source, and those that are renamed.
func (g *guest) Suspend(name string, p *endpoint.Prepared, params []shard.Param, formats []int16) (endpoint.Portal, error) {
	err := g.enter()
	if err != nil || g.passage != nil {
		return nil, err
	}
	if g.era != g.born {
		if p, err = g.present(p, params); err != nil {
			return nil, err
		}
	}
	portal, err := g.Session.Suspend(name, p, params, formats)
	if portal != nil && g.renamer != nil {
		portal = &renamedPortal{Portal: portal, sink: renamedSink{names: g.renamer.names}}
	}
	return portal, err
}

func (g *guest) Sync() error {
	if g.passage != nil {
		return g.passage.sync()
	}
	return g.Session.Sync()
}

func (g *guest) Fail() {
	if g.passage != nil {
		g.passage.fail()
	} else {
		g.Session.Fail()
	}
}

func (g *guest) Use(database string) error {
	if err := g.enter(); err != nil {
		return err
	} else if g.passage != nil {
		return g.passage.use(database)
	}
	return g.Session.Use(database)
}

func (g *guest) Reset() error {
	g.inspected, g.residue, g.replay = false, "", nil
	if g.passage != nil {
		g.passage.close()
		g.passage = newPassage(g, g.initial)
	}
	return g.Session.Reset()
}

func (g *guest) Status() shard.TxStatus {
	if g.passage != nil {
		return g.passage.status()
	}
	return g.Session.Status()
}

func (g *guest) Settings() *shard.Settings {
	if g.passage != nil {
		return g.passage.shown
	}
	return g.Session.Settings()
}

func (g *guest) Notifications(out endpoint.Notified) {
	if g.passage != nil {
		g.passage.deliver(out)
	} else {
		g.Session.Notifications(out)
	}
}

func (g *guest) Wait(out endpoint.Notified) {
	if g.listener = nil; g.Status() == shard.Idle {
		g.listener = out
	}
	if g.awaited.Load() && g.residue == "" && !g.inside() {
		g.awaited.Store(false)
	}
	g.doze()
	g.turn.Unlock()
}

func (g *guest) Resume() {
	g.turn.Lock()
	g.rouse()
	g.listener = nil
}

// doze starts what goes on while the client says nothing, and rouse ends that.
func (g *guest) doze() {
	if g.dozing = true; g.passage == nil {
		g.Session.Wait(g.listener)
		return
	}
	g.presence.waiting.Store(uint32(g.passage.status()))
	g.passage.watch(g.listener)
}

func (g *guest) rouse() {
	if g.dozing = false; g.passage != nil {
		g.passage.pause()
	}
	g.Session.Resume()
}

func (g *guest) Close() {
	if g.closed {
		return
	}
	if g.closed = true; g.passage != nil {
		g.passage.close()
	}
	g.Session.Close()
	g.front.guests.Delete(g)
	g.turn.Unlock()
}
