package replicate

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// poll is how often a job looks for what another process has done.
	poll = 25 * time.Millisecond
	// releaseLimit bounds the goodbye of a job that has been told to stop.
	releaseLimit = 2 * time.Second
)

// ErrNotRunning says that the shards cannot catch up, since capture or integrate is not running.
var ErrNotRunning = errors.New(`"shardway replicate" is not running`)

var errFollowing = fmt.Errorf("%w, or must first follow a change of the schema", ErrNotRunning)

var errTurnLost = errors.New("the connection that kept integrate suspended was lost, and another job has taken over: run the command again")

// Turn keeps integrate suspended, and other turns waiting, until Release or the end of its process.
// Guard is safe for concurrent use.
type Turn struct {
	// Control is the stored one.
	Control *Control
	// Tables is the source's tables, as Prepare read them.
	Tables []change.Table

	r     *Replication
	lock  shard.Conn
	epoch int64
}

// Suspend waits for other turns and for integrate's current burst.
func (r *Replication) Suspend(ctx context.Context) (*Turn, error) {
	if err := r.store.install(ctx); err != nil {
		return nil, err
	}
	for waited := 0; ; waited++ {
		if t, err := r.trySuspend(ctx); t != nil || err != nil {
			return t, err
		}
		if waited == 20 {
			r.Log.Info("waiting for another refresh or comparison to end")
		}
		if err := Pause(ctx, 4*poll); err != nil {
			return nil, err
		}
	}
}

// trySuspend returns nil during another's turn.
func (r *Replication) trySuspend(ctx context.Context) (*Turn, error) {
	lock, err := r.store.lock(ctx, turnLock)
	if lock == nil {
		return nil, err
	}
	t := &Turn{r: r, lock: lock}
	if err := t.enter(ctx); err != nil {
		lock.Close()
		return nil, err
	}
	return t, nil
}

// enter ends the epoch, so that whoever wrote in it has either committed or never will.
func (t *Turn) enter(ctx context.Context) error {
	s := t.r.store
	for {
		err := s.exec(ctx, "UPDATE "+s.Table("replication")+" SET epoch = epoch + 1, held = 1, bound = 0 WHERE one = 1")
		if err == nil {
			break
		} else if !sqlerr.Is(err, sqlerr.LockTimeout) {
			return err
		}
	}
	if err := t.r.settle(ctx); err != nil {
		return err
	}
	st, err := s.state(ctx)
	if err != nil {
		return err
	}
	t.epoch = st.epoch
	t.Control, err = s.control(ctx)
	return err
}

// settle waits until the commits that are under way have reached all their shards.
func (r *Replication) settle(ctx context.Context) error {
	c := r.Server.Cluster()
	for at := range c.Pools {
		if err := c.Manager.Settle(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// Release lets integrate go on. If it cannot say so, integrate finds the lock free.
func (t *Turn) Release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseLimit)
	defer cancel()
	_ = t.r.store.exec(ctx, t.r.store.setSQL(t.epoch, "epoch = epoch + 1, held = 0"))
	t.lock.Close()
}

// Guard makes tx's open transaction fail unless the turn still lasts, and makes the next turn wait
// for its end. Every transaction that writes rows calls it, best as its last step.
func (t *Turn) Guard(tx *txn.Session) error {
	s := t.r.store
	rows := shard.Rows{Codec: s.codec}
	sql := fmt.Sprintf("SELECT 1 FROM %s WHERE one = 1 AND epoch = %d %s", s.Table("replication"), t.epoch, t.r.sql.Write.EntryLock)
	_, err := tx.Run(0, txn.Lock, shard.Text(sql), &rows)
	if err == nil && len(rows.Values) == 0 {
		return errTurnLost
	}
	return err
}

// save stores the Control, and makes further assignments to the state.
func (t *Turn) save(ctx context.Context, assignments ...string) error {
	document, err := json.Marshal(t.Control)
	if err != nil {
		return err
	}
	s := t.r.store
	return s.with(ctx, func(c shard.Conn) error {
		if err := shard.Exec(c, append(s.Begin(), s.setSQL(t.epoch, "%s", strings.Join(append(assignments, "epoch = epoch + 1"), ", ")))...); err != nil {
			return err
		}
		if c.Result().Rows == 0 {
			return errors.Join(errTurnLost, shard.Exec(c, "ROLLBACK"))
		}
		if err := shard.Exec(c, "UPDATE "+s.Table("control")+" SET document = "+s.bytes(document), "COMMIT"); err != nil {
			return err
		}
		t.epoch++
		return nil
	})
}

// Prepare checks the source, fixes the moment from which capture starts unless that is done, and
// reads Tables. All their changes are captured from here on, so it comes before a copy's snapshot,
// and before the schema is read.
func (t *Turn) Prepare(ctx context.Context) error {
	source, c := t.r.Source, t.Control
	if err := t.r.checkForward(ctx, c); err != nil {
		return err
	}
	if err := t.r.checkSource(ctx, c); err != nil {
		return err
	}
	var err error
	if c.Name == "" { // stored first, so that nothing on the source is ever without an owner
		c.Name = "shardway_" + strings.ToLower(rand.Text()[:12])
		if c.Source, err = source.Identity(ctx); err != nil {
			return err
		}
		if err := t.save(ctx); err != nil {
			return err
		}
	}
	if t.Tables, err = source.Tables(ctx); err != nil {
		return err
	}
	if err := source.Attach(ctx, c.Name); err != nil || c.Start != 0 {
		return err
	}
	if c.Start, err = source.Now(ctx); err != nil {
		return err
	}
	return t.save(ctx, appliedSQL(change.Mark{Position: c.Start, Time: time.Now()}))
}

func appliedSQL(m change.Mark) string {
	return fmt.Sprintf("applied = %d, moment = %d", m.Position, m.Time.UnixMicro())
}

// checkSource also makes sure that it is the database whose positions are stored.
func (r *Replication) checkSource(ctx context.Context, c *Control) error {
	if err := r.Source.Check(ctx); err != nil {
		return err
	}
	identity, err := r.Source.Identity(ctx)
	if err != nil {
		return err
	}
	if c.Source != "" && c.Source != identity {
		return r.Config.Errorf(0, `"source" is not the database that these shards were copied from. `+
			`Correct the URL, or run "shardway replicate --remove" and start anew`)
	}
	st, err := r.store.state(ctx)
	if err != nil {
		return err
	}
	end, err := r.Source.Head(ctx)
	if err == nil && (end < st.applied.Position || slices.ContainsFunc(c.Records, func(r *Record) bool { return end < r.Resilient })) {
		return errors.New(`the source's log ends before what the shards hold, so it was reset or restored. Run "shardway replicate --remove", and start anew`)
	}
	return err
}

// Table returns one of Tables, or nil.
func (t *Turn) Table(name schema.Name) *change.Table { return change.Find(t.Tables, name) }

// Widen returns the given tables, and those that must be copied from the same snapshot: a table in
// the middle of a cascade that is ahead of its children could not pass it on to them.
func (t *Turn) Widen(tables []schema.Name) []schema.Name {
	middle := slices.DeleteFunc(slices.Clone(tables), func(name schema.Name) bool { return !t.inMiddle(name) })
	return append(slices.Clone(tables), slices.DeleteFunc(descendants(middle, t.Tables), func(name schema.Name) bool { return slices.Contains(tables, name) })...)
}

// inMiddle reports whether a parent's own rows may be changed by a cascade.
func (t *Turn) inMiddle(parent schema.Name) bool {
	return t.Table(parent) != nil && len(t.Table(parent).Cascades) > 0
}

// Exact reports whether resilience cannot be right for a table, so that it needs an exact snapshot.
// together is the tables that are copied with it.
func (t *Turn) Exact(name schema.Name, together []schema.Name) bool {
	copied := t.r.Server.Cluster().View(nil).Catalog().Tables[name]
	if copied == nil {
		return true
	}
	key, _ := rowKey(copied)
	// A parent in the middle of a cascade skips the actions that reach it, and so cannot pass them on.
	behindMiddle := func(c change.Cascade) bool { return slices.Contains(together, c.Parent) && t.inMiddle(c.Parent) }
	return len(key.Unique) == 0 || cascadesDeeply(t.Table(name), t.Tables) || slices.ContainsFunc(t.Table(name).Cascades, behindMiddle)
}

// label returns a table's name as the file spells it.
func (r *Replication) label(name schema.Name) string {
	return (&layout.Layout{Schema: r.store.DefaultSchema()}).Label(name)
}

// Whole reports whether the shards have a complete copy of a table under its present definition, so
// that a part of it can be refreshed.
func (t *Turn) Whole(name schema.Name) bool {
	record := t.Control.Record(name)
	return record != nil && !record.Incomplete && compare(&record.Table, t.Table(name)).step == keep
}

// Begin marks some of Tables as incomplete, before their first row or column changes.
func (t *Turn) Begin(ctx context.Context, tables []schema.Name) error {
	for _, name := range tables {
		record := t.Control.Record(name)
		if record == nil {
			record = &Record{Table: change.Table{Name: name}}
			t.Control.Records = append(t.Control.Records, record)
		}
		record.Incomplete = true
	}
	return t.save(ctx)
}

// Finish writes the control records of a refresh, at its very end.
func (t *Turn) Finish(ctx context.Context, skip Skip, copies []Copy) error {
	st, err := t.r.store.state(ctx)
	if err != nil {
		return err
	}
	together := make([]schema.Name, len(copies))
	for i, c := range copies {
		together[i] = c.Name
	}
	for _, c := range copies {
		if c.Begin < st.applied.Position { // MySQL logs a commit before it shows it
			return errors.New("the source's snapshot lacked changes that were already on the shards: run the command again")
		}
		record, table := t.Control.Record(c.Name), t.Table(c.Name)
		// Changes in another form than the table's, or with gaps between them, cannot be replayed.
		exact := t.Exact(c.Name, together) || compare(&record.Table, table).step != keep
		if record.Table = *table; table.Unlogged {
			t.r.Log.Warn("the table is unlogged, so only a refresh copies its changes. Run ALTER TABLE ... SET LOGGED to have them followed", "table", t.r.label(c.Name))
		}
		record.finish(c, skip, exact)
	}
	return t.save(ctx)
}

// Forget deletes the record of a table that the source and the shards no longer have.
func (t *Turn) Forget(ctx context.Context, name schema.Name) error {
	t.Control.Records = slices.DeleteFunc(t.Control.Records, func(r *Record) bool { return r.Name == name })
	return t.save(ctx)
}

// Advance lets integrate apply the transactions at or before a position, and no others, and waits
// until it has. It fails with ErrNotRunning if that will not happen.
func (t *Turn) Advance(ctx context.Context, to change.Position) error {
	s := t.r.store
	if err := s.exec(ctx, s.setSQL(t.epoch, "bound = %d", to)); err != nil {
		return err
	}
	for {
		st, err := s.state(ctx)
		switch {
		case err != nil:
			return err
		case st.epoch != t.epoch:
			return errTurnLost
		case st.applied.Position >= to:
			return t.r.settle(ctx)
		case st.bound == 0:
			return errFollowing
		}
		if err := t.r.checkRunning(ctx); err != nil {
			return err
		}
		if err := Pause(ctx, poll); err != nil {
			return err
		}
	}
}
