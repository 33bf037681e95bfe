package proxy

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
)

const (
	pulseEvery = 100 * time.Millisecond
	// stallLimit is how long the process may stand still and yet trust what it knows of the master.
	// The others wait longer than that before they fence it.
	stallLimit = 2 * time.Second
)

// front is the part of a proxy that outlasts a change of master or of placement.
type front struct {
	options  Options
	file     atomic.Pointer[reloadable]
	draining atomic.Bool
	lastID   atomic.Uint32
	sessions sync.Map // by id
	clients  clients
	guests   sync.Map
	shapes   shapes
	spooled  rowstore.Budget
	source   *shard.Pool    // nil unless the file has one
	reserve  *shard.Reserve // for the placement after a reshard

	era atomic.Pointer[era]
	// gate is set while no transaction may begin, and closed when they may again.
	gate atomic.Pointer[chan struct{}]
	// wary says that a switch is possible, so that a stall matters.
	wary         atomic.Bool
	started      time.Time
	pulse, heard atomic.Int64 // since started: when the process last ran, and last read the record

	replacing sync.Mutex // the Server, or its file
	following
}

// era is the time between two switches.
type era struct {
	server *Server
	// direct says that clients go to the source.
	direct   bool
	switches int64
	// types is the master's own, as shard.Numbered lists them. It is read when the era begins or may end.
	types atomic.Pointer[[][][]byte]
}

// following is what the front was last told, and has done about it.
type following struct {
	mu       sync.Mutex
	serving  bool
	move     cluster.Move
	standing cluster.Standing
	nudge    chan struct{}
}

func newFront(o Options) (*front, error) {
	file, err := prepare(o.Config)
	if err != nil {
		return nil, err
	}
	f := &front{options: o, started: time.Now(), reserve: &shard.Reserve{Open: o.Dialect.Connect, Database: o.Config.Database}}
	f.spooled.Limit = func() int64 { return f.file.Load().CursorLimit }
	f.nudge = make(chan struct{}, 1)
	f.file.Store(file)
	f.lastID.Store(randomID())
	if f.options.Follower == nil {
		f.options.Follower = f.follow
	}
	return f, nil
}

// current returns the Server of the present placement.
func (f *front) current() *Server { return f.era.Load().server }

func (f *front) closeAll() {
	f.reserve.Clear()
	if f.current().cluster.Close(); f.source != nil {
		f.source.Close()
	}
}

func (f *front) clock() int64 { return int64(time.Since(f.started)) }

func (f *front) newEra(s *Server, m cluster.Move) *era {
	e := &era{server: s, direct: m.ToSource(f.file.Load().Source != ""), switches: m.Switches}
	if s.cluster.Outdated() { // it was opened in the middle of a reshard's commit
		e.switches--
	}
	return e
}

// reconsider is called when the file has changed.
func (f *front) reconsider() {
	file := f.file.Load()
	f.wary.Store(file.Source != "" || len(file.Shards) > len(f.current().cluster.Pools))
	f.poke()
}

func (f *front) poke() {
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

// vetSource refuses a file that would change the master behind the other proxies' backs.
func (f *front) vetSource(file *config.Config) error {
	old, m := f.file.Load().Source, f.current().cluster.Move()
	switch {
	case file.Source == "" && m.Master == cluster.Source:
		return file.Errorf(0, `"source" is missing, but it is the master. Restore it, or run "shardway replicate --remove" to give it up`)
	case file.Source == old, file.Source == "" && m.Master == cluster.Shards && !m.Step.Holds():
		return nil
	}
	return file.Errorf(0, `"source" cannot change in a reload. Run "shardway cutover", or restart the proxy`)
}

// startFollowing makes the switches wait for this proxy, before it takes its first client.
func (f *front) startFollowing() error {
	s := f.current()
	if err := f.vetSource(f.file.Load().Config); err != nil {
		return err
	}
	if err := f.openSource(); err != nil {
		return err
	}
	f.mu.Lock()
	f.serving = true
	f.mu.Unlock()
	f.pulse.Store(f.clock())
	f.reconsider()
	s.cluster.Serve()
	_, _ = s.cluster.Hear() // follow is called once the first shard is back
	f.follow(s.cluster.Move())
	return nil
}

// follow implements cluster.Follower. It closes the gate, and leaves the rest to keepUp.
func (f *front) follow(m cluster.Move) cluster.Standing {
	f.heard.Store(f.clock())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.serving && m.Serial > f.move.Serial {
		held := m.Step.Holds() || m.Switches != f.era.Load().switches
		if held && f.gate.Load() == nil {
			f.gate.Store(new(make(chan struct{})))
		}
		f.move, f.standing = m, cluster.Standing{Obstacle: "has not answered", Behind: held}
		f.poke()
	}
	return f.standing
}

// run does the background work until ctx ends.
func (f *front) run(ctx context.Context) {
	var work sync.WaitGroup
	work.Go(func() { f.beat(ctx) })
	work.Go(func() { f.reportShapes(ctx) })
	k := &keeper{front: f, ctx: ctx}
	k.runCluster()
	k.keepUp()
	k.stopCluster()
	work.Wait()
}

// beat notices a stall, such as by SIGSTOP, and then learns what has happened meanwhile.
func (f *front) beat(ctx context.Context) {
	tick := time.NewTicker(pulseEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			f.wary.Store(false)
			return
		case <-tick.C:
		}
		now := f.clock()
		if time.Duration(now-f.pulse.Load()) > stallLimit-4*pulseEvery && f.wary.Load() {
			if fenced, _ := f.current().cluster.Hear(); fenced && f.gate.Load() == nil {
				continue
			}
			now = f.clock()
		}
		f.pulse.Store(now)
	}
}

func (f *front) stalled() bool {
	return f.wary.Load() && time.Duration(f.clock()-f.pulse.Load()) > stallLimit
}

// lacks returns what the file needs for a move.
func (f *front) lacks(m cluster.Move) string {
	file := f.file.Load()
	if (m.Kind == cluster.Cutover || m.Kind == cluster.Back) && file.Source == "" {
		return `has no "source" in its file: add it, and restart that proxy`
	}
	for _, name := range m.To {
		if f.urlOf(name) == "" {
			return fmt.Sprintf("does not know shard %q: add it to that proxy's file, and send SIGHUP", name)
		}
	}
	return ""
}

// urlOf returns nothing for a shard that the file lacks.
func (f *front) urlOf(name string) string {
	shards := f.file.Load().Shards
	if at := slices.IndexFunc(shards, func(s config.Shard) bool { return s.Name == name }); at >= 0 {
		return shards[at].URL
	}
	return ""
}

// entrance is what a protocol sees: the Server of the moment, whose sessions a switch can move.
type entrance struct{ *Server }

// Open implements endpoint.Server.
func (e entrance) Open(ctx context.Context, hello endpoint.Hello) (endpoint.Session, error) {
	return e.openGuest(ctx, hello)
}

// Cursors implements endpoint.Server.
func (f *front) Cursors() *rowstore.Budget { return &f.spooled }

// Cancel implements endpoint.Server.
func (e entrance) Cancel(id uint32, secret []byte) { e.current().Cancel(id, secret) }
