package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// atOnce is how many sessions are inspected or moved at a time.
	atOnce = 32
	// maxWarm is how many connections of one login are opened ahead of a switch, on each database.
	// ownWarm is that for shardway's own.
	maxWarm, ownWarm = 16, 8
	warmLimit        = 5 * time.Second
)

// keeper brings a proxy to each step of a move. It is one goroutine.
type keeper struct {
	*front
	ctx         context.Context
	stopCluster func()
	// begun is the serial of the last record whose step it has begun, and readied that of the last
	// for which it has opened connections.
	begun, readied int64
	complaint      string
}

func (k *keeper) runCluster() { k.stopCluster = inBackground(k.ctx, k.current().cluster.Run) }

func (k *keeper) keepUp() {
	var again <-chan time.Time
	for delay := time.Duration(0); ; {
		select {
		case <-k.ctx.Done():
			return
		case <-k.nudge:
			delay = 0
		case <-again:
		}
		k.mu.Lock()
		m := k.move
		k.mu.Unlock()
		standing := k.reach(m)
		if k.begun, again = m.Serial, nil; standing.Obstacle != "" {
			delay = min(delay+delay/4+time.Millisecond, 100*time.Millisecond)
			again = time.After(delay)
		}
		if k.publish(m, standing) && m.Step != "" {
			_, _ = k.current().cluster.Hear() // the next look would tell the command too, but later
		}
	}
}

// publish notes how far the proxy is, opens the gate if it may, and reports whether that is news.
func (k *keeper) publish(m cluster.Move, standing cluster.Standing) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.move.Serial != m.Serial || k.standing == standing {
		return false
	}
	if k.standing = standing; !m.Step.Holds() && !standing.Behind {
		if gate := k.gate.Swap(nil); gate != nil {
			close(*gate)
		}
	}
	return standing.Obstacle == ""
}

func (k *keeper) reach(m cluster.Move) cluster.Standing {
	if m.Switches != k.era.Load().switches {
		if obstacle := k.changeEra(m); obstacle != "" {
			return cluster.Standing{Obstacle: obstacle, Behind: true}
		}
	}
	obstacle := ""
	switch m.Step {
	case "":
		k.reserve.Clear()
	case cluster.Preparing:
		obstacle = k.lacks(m)
	case cluster.Waiting:
		if obstacle = k.lacks(m); obstacle == "" {
			obstacle = k.awaitOld(m)
		}
	case cluster.Holding, cluster.Fencing, cluster.Tidying:
		obstacle = cmp.Or(k.eachGuest((*guest).obstacle), k.lacks(m))
		return cluster.Standing{Obstacle: obstacle, Behind: obstacle != ""}
	}
	return cluster.Standing{Obstacle: obstacle}
}

// eachGuest calls visit for every session, and returns what it says of one of them.
func (k *keeper) eachGuest(visit func(*guest) string) string {
	var mu sync.Mutex
	var found []string
	var group errgroup.Group
	group.SetLimit(atOnce)
	for g := range k.guests.Range {
		group.Go(func() error {
			if said := visit(g.(*guest)); said != "" {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, said)
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	switch len(found) {
	case 0:
		return ""
	case 1:
		return found[0]
	}
	return fmt.Sprintf("%s, and %d more", slices.Min(found), len(found)-1)
}

// awaitOld waits for the transactions that were open at the step's start, and then gets ready.
func (k *keeper) awaitOld(m cluster.Move) string {
	if k.begun != m.Serial {
		for g := range k.guests.Range {
			g.(*guest).awaited.Store(true)
		}
	}
	obstacle := k.eachGuest(func(g *guest) string {
		if !g.awaited.Load() {
			return ""
		}
		return g.obstacle()
	})
	if obstacle != "" || k.readied == m.Serial {
		return obstacle
	}
	if err := cmp.Or(k.readTypes(k.era.Load()), k.warm(m)); err != nil {
		return "is not ready: " + sqlerr.Discreet(err)
	}
	k.readied = m.Serial
	return ""
}

// warm logs the clients' users in to the next master, which shows that they can, and shortens the pause.
func (k *keeper) warm(m cluster.Move) error {
	ctx, cancel := context.WithTimeout(k.ctx, warmLimit)
	defer cancel()
	pools := k.current().cluster.Pools
	if m.Kind == cluster.Back {
		pools = []*shard.Pool{k.source}
	}
	wanted := map[shard.Login]int{}
	for g := range k.guests.Range {
		login := g.(*guest).greeting.Login
		wanted[login] = min(wanted[login]+1, maxWarm)
	}
	if m.Kind == cluster.Reshard {
		return k.stock(ctx, m, wanted)
	}
	var group errgroup.Group
	for _, pool := range pools {
		for login, n := range wanted {
			group.Go(func() error { return fill(ctx, pool, login, n) })
		}
	}
	return group.Wait()
}

// stock fills the reserve, since all shards are opened anew after a reshard.
func (k *keeper) stock(ctx context.Context, m cluster.Move, wanted map[shard.Login]int) error {
	next := k.current().cluster.Layout().Reshard(m.From, m.To).Shards
	var group errgroup.Group
	for _, entry := range k.file.Load().Shards {
		fill := func(login shard.Login, n int, exercise func(shard.Conn)) {
			group.Go(func() error {
				if err := k.reserve.Fill(ctx, entry.URL, login, n, exercise); err != nil && slices.Contains(m.To, entry.Name) {
					return fmt.Errorf("user %q cannot log in to %q: %w", login.User, entry.Name, err)
				}
				return nil
			})
		}
		switch at := slices.Index(next, entry.Name); {
		case at < 0: // it is only asked what it is
			fill(shard.Login{}, 1, nil)
			continue
		case at == 0:
			fill(shard.Login{}, ownWarm, k.options.Dialect.Exercise)
		default:
			fill(shard.Login{}, ownWarm/2, nil)
		}
		for login, n := range wanted {
			fill(login, n, nil)
		}
	}
	return group.Wait()
}

// Exercise reads the catalog in vain, where each connection has a server process with caches of its own.
func (d Dialect) Exercise(c shard.Conn) {
	if numbered, ok := c.(shard.Numbered); ok {
		_, _ = d.Store.ReadCatalog(c)
		_, _ = numbered.Objects()
	}
}

// fill leaves up to n idle connections in a pool. Only the first must succeed.
func fill(ctx context.Context, pool *shard.Pool, login shard.Login, n int) error {
	for i := range n {
		c, err := pool.GetWithin(ctx, login, nil, time.Millisecond)
		if err != nil && i == 0 && !sqlerr.Is(err, shard.Full) {
			return fmt.Errorf("user %q cannot log in to %q: %w", login.User, pool.Name, err)
		} else if err != nil {
			return nil
		}
		defer pool.Put(login, c)
	}
	return nil
}

// changeEra moves the sessions to the master and the placement of a record. The gate is closed.
func (k *keeper) changeEra(m cluster.Move) (obstacle string) {
	if obstacle := k.eachGuest((*guest).evict); obstacle != "" {
		return obstacle
	}
	s, err := k.serverFor(m)
	if err == nil {
		next := k.newEra(s, m)
		if next.direct && k.source == nil {
			err = errors.New(`the source is the master, and the file has none: add it, and restart`)
		} else if err = k.readTypes(next); err == nil {
			k.era.Store(next)
		}
	}
	if err != nil {
		if err.Error() != k.complaint && !errors.Is(err, errNotStored) {
			k.options.Log.Warn("the proxy cannot follow the switch yet, and holds its clients", "error", err)
		}
		k.complaint = err.Error()
		return "cannot follow: " + sqlerr.Discreet(err)
	}
	k.reconsider()
	k.eachGuest((*guest).rehomeIfIdle)
	k.options.Log.Info("switched", "to_source", k.era.Load().direct, "shards", len(s.cluster.Pools))
	return ""
}

// serverFor opens the shards anew if a reshard has replaced them.
func (k *keeper) serverFor(m cluster.Move) (*Server, error) {
	k.replacing.Lock()
	defer k.replacing.Unlock()
	old := k.era.Load()
	if !old.server.cluster.Outdated() {
		return old.server, nil
	}
	if err := k.checkStored(m); err != nil {
		return nil, err
	}
	s, err := k.open(k.ctx)
	if err != nil {
		return nil, err
	}
	if s.cluster.Outdated() {
		s.cluster.Close()
		return nil, errNotStored
	}
	s.cluster.Serve()
	k.stopCluster()
	old.server.cluster.Linger(time.Second) // the servers have more urgent work than to end its connections
	k.era.Store(&era{server: s, direct: old.direct, switches: old.switches})
	k.runCluster()
	return s, nil
}

var errNotStored = errors.New(`"shardway reshard" has yet to store the placement`)

// checkStored spares the reserve a try at opening the shards that would be too early.
func (k *keeper) checkStored(m cluster.Move) error {
	if m.Step != cluster.Committed || m.Kind != cluster.Reshard || k.lacks(m) != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(k.ctx, warmLimit)
	defer cancel()
	stored := false
	err := k.reserve.Lend(ctx, k.urlOf(m.Shards[0]), func(c shard.Conn) (err error) {
		stored, err = k.current().cluster.HasLayout(c)
		return err
	})
	if err == nil && !stored {
		return errNotStored
	}
	return err
}

// readTypes reads how an era's master numbers its types.
func (k *keeper) readTypes(e *era) error {
	if !k.options.Dialect.Blocks {
		return nil
	}
	pool := e.server.cluster.Pools[0]
	if e.direct {
		pool = k.source
	}
	ctx, cancel := context.WithTimeout(k.ctx, warmLimit)
	defer cancel()
	return cluster.Borrow(ctx, pool, func(c shard.Conn) error {
		types, err := c.(shard.Numbered).Objects()
		if err == nil {
			e.types.Store(&types)
		}
		return err
	})
}
