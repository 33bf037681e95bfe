package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// View is one session's use of the catalog. One goroutine uses it; Cancel is safe from any.
type View struct {
	cluster  *Cluster
	tx       *txn.Session
	canceled chan struct{}

	held   []*gate
	epoch  int64    // this proxy's id when the first of held was taken
	kept   int      // how many of held outlast the transaction
	locked *closure // of LockTables

	closures []*closure  // of the session's own changes
	private  []*snapshot // one for each change in the open transaction

	temporary      map[string]bool
	temporaryMoved bool // in the open transaction
}

// View returns the view of a session.
func (c *Cluster) View(tx *txn.Session) *View {
	return &View{cluster: c, tx: tx, canceled: make(chan struct{})}
}

// Catalog returns the current catalog, with the changes of the session's open transaction. It
// returns the same pointer until there is a change, and costs one atomic load.
func (v *View) Catalog() *schema.Catalog { return v.snapshot().catalog }

func (v *View) snapshot() *snapshot {
	if n := len(v.private); n > 0 {
		return v.private[n-1]
	}
	return v.cluster.current.Load()
}

// Private reports whether Catalog holds uncommitted changes, so that its plans must not be shared.
func (v *View) Private() bool { return len(v.private) > 0 }

// Cancel ends the session's wait for a schema change, or its change's wait for other sessions.
func (v *View) Cancel() {
	select {
	case v.canceled <- struct{}{}:
	default:
	}
}

// Hold keeps tables from changing until Release. It waits for a change
// that is under way, and returns false if the catalog is then no longer planned: plan again.
// It does not allocate.
func (v *View) Hold(planned *schema.Catalog, tables []*schema.Table) (bool, error) {
	had := len(v.held)
	if had > 0 && len(tables) > 0 && (v.epoch != v.cluster.peers.id.Load() || v.epoch == v.cluster.peers.ousted.Load()) {
		return false, sqlerr.New(sqlerr.Retry, "%v", errFenced).WithHint("Roll the transaction back, and run it again.")
	}
	for since := (time.Time{}); ; {
		if had == 0 {
			v.epoch = v.cluster.peers.epoch()
		}
		barred, opened := v.take(tables)
		if barred == nil {
			break
		}
		v.drop(had)
		if since.IsZero() {
			since = time.Now()
		}
		if err := v.await(barred, opened, since); err != nil {
			return false, err
		}
	}
	if v.Catalog() != planned {
		v.drop(had)
		return false, nil
	}
	return true, nil
}

// take holds tables up to the first that is barred.
func (v *View) take(tables []*schema.Table) (barred *schema.Table, opened <-chan struct{}) {
	gates, had := &v.cluster.gates, len(v.held)
	for _, t := range tables {
		if t == nil {
			continue
		}
		g := gates.of(t.Name)
		if slices.Contains(v.held, g) {
			continue
		}
		if g.holders.Add(1); g.closed.Load() != 0 {
			g.holders.Add(-1)
			if opened := gates.pass(g, v.held[:had], v.own()); opened != nil {
				return t, opened
			}
		}
		v.held = append(v.held, g)
	}
	return nil, nil
}

// drop gives up all holds but the first keep.
func (v *View) drop(keep int) {
	for _, g := range v.held[keep:] {
		g.holders.Add(-1)
	}
	v.held = v.held[:keep]
}

// await waits for a gate to open. A session that has locks, for which the change may be waiting in
// turn, gives up sooner than one that has none.
func (v *View) await(t *schema.Table, opened <-chan struct{}, since time.Time) error {
	limit := v.cluster.options.Patience
	if len(v.held) == 0 && v.tx.Joined() < 0 {
		limit *= 20
	}
	select {
	case <-opened:
		return nil
	case <-v.canceled:
		return sqlerr.Interrupted()
	case <-v.cluster.life.Done():
		return sqlerr.Interrupted()
	case <-time.After(limit - time.Since(since)):
		return sqlerr.New(sqlerr.LockTimeout, "a schema change or LOCK TABLES has kept table %q locked for %v", t.Label, limit).
			WithHint("Try again when that has ended.")
	}
}

// Release is called when the session's transaction, or its statement outside one, has ended in any
// way. It publishes committed schema changes to every proxy before it returns.
func (v *View) Release() {
	v.drop(v.kept)
	if v.temporaryMoved {
		v.temporaryMoved = false
		_ = v.readTemporary() // they are gone if the connection is
	}
	if len(v.closures) > 0 {
		v.conclude()
	}
}

// conclude learns how the session's changes ended, and lets everybody use their tables again. If it
// cannot learn that, the tables stay closed until the background work has.
func (v *View) conclude() {
	c, private, closures := v.cluster, v.private, v.closures
	v.private, v.closures = nil, nil
	if len(private) > 0 {
		if err := c.learn(private[len(private)-1]); err != nil {
			c.options.Log.Warn("the outcome of a schema change is not known yet", "error", err)
			c.peers.abandon(closures)
			return
		}
	}
	c.peers.withdraw(closures)
}

// learn waits until a transaction that changed the layout has ended on the first shard, and
// publishes what is then stored. mine, if set, is what that transaction would have stored.
func (c *Cluster) learn(mine *snapshot) error {
	ctx, cancel := context.WithTimeout(c.life, c.options.Silence)
	defer cancel()
	if err := c.Manager.Settle(ctx, 0); err != nil {
		return err
	}
	var st *state
	err := Borrow(ctx, c.Pools[0], func(conn shard.Conn) (err error) {
		st, err = c.store.mustState(conn)
		return err
	})
	if err != nil {
		return err
	}
	if mine != nil && st.stamp == mine.stamp {
		c.publish(mine)
	}
	return c.refresh(st.version)
}

// RolledBack is called after a rollback to a savepoint.
func (v *View) RolledBack() error {
	if v.temporaryMoved {
		if err := v.readTemporary(); err != nil {
			return err
		}
	}
	if len(v.private) == 0 {
		return nil
	}
	return v.tx.With(0, txn.Write, func(conn shard.Conn) error {
		st, err := v.cluster.store.mustState(conn)
		if err == nil {
			v.private = v.private[:slices.IndexFunc(v.private, func(s *snapshot) bool { return s.stamp == st.stamp })+1]
		}
		return err
	})
}

// exclude waits until no other session, on any proxy, uses the given tables, and keeps it so until
// conclude. Every proxy drops the ids that it has of the given sequences.
func (v *View) exclude(tables []schema.Name, sequences []*schema.Sequence) error {
	c := v.cluster
	w := want{ID: newID()}
	for _, name := range tables {
		if !v.excludes(name) && !slices.Contains(w.Tables, name) {
			w.Tables = append(w.Tables, name)
		}
	}
	for _, s := range sequences {
		if !v.alters(s) {
			w.Sequences = append(w.Sequences, s.ID)
		}
	}
	if len(v.closures) > 0 && len(w.Tables)+len(w.Sequences) == 0 {
		return nil
	}
	cl := c.gates.close(w)
	c.reserve(w.Tables)
	if err := c.peers.demand(cl, v); err != nil {
		c.peers.withdraw([]*closure{cl})
		return err
	}
	for _, s := range sequences {
		if err := v.Discard(s); err != nil {
			c.options.Log.Warn("unused ids were not given back", "error", err)
		}
	}
	v.closures = append(v.closures, cl)
	return nil
}

func (v *View) excludes(table schema.Name) bool {
	return slices.ContainsFunc(v.closures, func(cl *closure) bool { return slices.Contains(cl.Tables, table) })
}

// alters reports whether the session's open transaction may have locked a sequence.
func (v *View) alters(s *schema.Sequence) bool {
	return slices.ContainsFunc(v.closures, func(cl *closure) bool { return slices.Contains(cl.Sequences, s.ID) })
}
