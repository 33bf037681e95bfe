package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// firstLock is how long a change of one table may keep its users waiting, at the first try.
	firstLock = 100 * time.Millisecond
	lastLock  = 16 * firstLock
	// batchLimit is how long triggers are changed before the clients get a turn.
	batchLimit = 100 * time.Millisecond
)

// Database is one that can be fenced. Name is for messages.
type Database struct {
	Name, URL string
	// Alterable says that replicate must still be able to change its schema.
	Alterable bool
}

func shardDatabases(shards []config.Shard, alterable bool) (databases []Database) {
	for _, s := range shards {
		databases = append(databases, Database{"shard " + s.Name, s.URL, alterable})
	}
	return databases
}

// Fencer is how one kind of database is kept from taking writes. A fence is a flag, and triggers
// that share a lock on it and fail while it is shut. So shutting it waits for the open writers, and
// takes no longer for many tables.
type Fencer interface {
	// PassSQL returns a statement that lets its session through.
	PassSQL() string
	// Install creates the flag, open, unless it is there. The fence is to stop schema changes too, where
	// it can, unless the database is alterable.
	Install(c shard.Conn, alterable bool) error
	// Additions returns the statements that add the missing triggers, and Removals those that take
	// the whole fence away. Those in one list go together.
	Additions(c shard.Conn) ([][]string, error)
	Removals(c shard.Conn) ([][]string, error)
	// Disturbs says that a transaction can fail because one of those statements is waiting for it.
	Disturbs() bool
	// SetSQL returns statements that shut the fence, or open it.
	SetSQL(shut bool) []string
	// Undecided names the prepared transactions that shutting it has not waited for.
	Undecided(c shard.Conn) ([]string, error)
	// Stamps returns a text for each table, which differs once it is truncated or its columns change.
	Stamps(c shard.Conn) (map[string]string, error)
	// Oldest describes the transaction that has been writing the longest, or returns nothing.
	Oldest(c shard.Conn) (string, error)
	// Delaying describes a transaction for which a snapshot or a capture has waited longer than limit.
	Delaying(c shard.Conn, limit time.Duration) (string, error)
}

// fence is that of one database.
type fence struct {
	*run
	Database
	conn    shard.Conn
	evicted map[int64]bool
}

func (r *run) fencesOn(databases []Database) (fences []*fence) {
	for _, database := range databases {
		fences = append(fences, &fence{run: r, Database: database, evicted: map[int64]bool{}})
	}
	return fences
}

func (f *fence) close() {
	if f.conn != nil {
		f.conn.Close()
	}
}

// with lends use the fence's connection.
func (f *fence) with(ctx context.Context, use func(shard.Conn) error) (err error) {
	if f.conn == nil || f.conn.Broken() {
		if f.conn, err = f.connect(ctx, f.URL); err != nil {
			f.conn = nil
		} else {
			err = shard.Exec(f.conn, f.Fencer.PassSQL())
		}
	}
	if err == nil {
		defer context.AfterFunc(ctx, f.conn.Close)()
		err = use(f.conn)
	}
	if err != nil {
		return fmt.Errorf("the fence on %s: %w", f.Name, err)
	}
	return nil
}

var errLocked = errors.New("a transaction is in the way")

// within runs statements, and cancels them with errLocked after limit.
func (f *fence) within(ctx context.Context, limit time.Duration, statements []string) error {
	return f.with(ctx, func(c shard.Conn) error {
		told := make(chan struct{})
		timer := time.AfterFunc(limit, func() {
			defer close(told)
			_ = c.Cancel(ctx) // or else the statements take their time
		})
		err := shard.Exec(c, statements...)
		if !timer.Stop() {
			<-told
			c.Close() // the signal may still be on its way
		}
		if sqlerr.Is(err, sqlerr.Canceled) || sqlerr.Is(err, sqlerr.Deadlock) || sqlerr.Is(err, sqlerr.LockTimeout) {
			return errLocked
		}
		return err
	})
}

// alter runs what list returns, in batches. Between those, and between its tries, the clients go on.
func (f *fence) alter(ctx context.Context, patience time.Duration, list func(shard.Conn) ([][]string, error)) error {
	for limit, since := firstLock, time.Now(); ; {
		var steps [][]string
		err := f.with(ctx, func(c shard.Conn) (err error) {
			steps, err = list(c)
			return err
		})
		for len(steps) > 0 && err == nil {
			var done int
			if done, err = f.batch(ctx, limit, steps); done > 0 {
				steps, limit, since = steps[done:], firstLock, time.Now()
			}
		}
		_, waited := errors.AsType[busy](err)
		switch locked, late := errors.Is(err, errLocked), time.Since(since) > patience; {
		case locked && late:
			return f.blame(ctx)
		case !locked && (!waited || late):
			return err
		}
		if err := cmp.Or(f.evict(ctx), replicate.Pause(ctx, limit)); err != nil {
			return err
		}
		limit = min(2*limit, lastLock)
	}
}

// batch runs the first steps, and returns how many. It holds the clients if they could be disturbed.
func (f *fence) batch(ctx context.Context, limit time.Duration, steps [][]string) (done int, err error) {
	work := func() error {
		for began := time.Now(); done < len(steps) && time.Since(began) < batchLimit; done++ {
			if err := f.within(ctx, limit, steps[done]); err != nil {
				return err
			}
		}
		return nil
	}
	if !f.Fencer.Disturbs() || f.record.Step == "" || f.record.Step.Holds() {
		err = work()
	} else if err = f.aside(ctx, max(limit, firstHold), work); err == nil {
		err = replicate.Pause(ctx, batchLimit)
	}
	return done, err
}

// evict ends the connections of proxies that are fenced.
func (f *fence) evict(ctx context.Context) error {
	return f.with(ctx, func(c shard.Conn) error { return f.Server.Cluster().EvictFenced(ctx, c, f.evicted) })
}

func (f *fence) blame(ctx context.Context) error {
	return f.with(ctx, func(c shard.Conn) error {
		oldest, err := f.Fencer.Oldest(c)
		if err != nil || oldest == "" {
			return busy{"it waits for a transaction that the user in the URL cannot see"}
		}
		return busy{"it waits for " + oldest}
	})
}

func (f *fence) install(ctx context.Context, patience time.Duration) error {
	if err := f.with(ctx, func(c shard.Conn) error { return f.Fencer.Install(c, f.Alterable) }); err != nil {
		return err
	}
	if err := f.evict(ctx); err != nil {
		return err
	}
	return f.alter(ctx, patience, f.Fencer.Additions)
}

// shut returns once nothing more can commit.
func (f *fence) shut(ctx context.Context, limit time.Duration) error {
	if err := f.evict(ctx); err != nil {
		return err
	}
	if err := f.within(ctx, limit, f.Fencer.SetSQL(true)); errors.Is(err, errLocked) {
		return f.blame(ctx)
	} else if err != nil {
		return err
	}
	if err := f.alter(ctx, limit, f.Fencer.Additions); err != nil { // of tables that have just come
		return err
	}
	return f.with(ctx, func(c shard.Conn) error { return f.awaitDecided(c, limit) })
}

// awaitDecided waits for the transactions that are prepared now. Later ones have not passed the fence.
func (f *fence) awaitDecided(c shard.Conn, limit time.Duration) error {
	left, err := f.Fencer.Undecided(c)
	for began := time.Now(); len(left) > 0 && err == nil; time.Sleep(time.Millisecond) {
		if time.Since(began) > limit {
			return busy{fmt.Sprintf("it waits for the prepared transaction %q", left[0])}
		}
		var now []string
		now, err = f.Fencer.Undecided(c)
		left = slices.DeleteFunc(left, func(name string) bool { return !slices.Contains(now, name) })
	}
	return err
}

// open does nothing where there is no fence.
func (f *fence) open(ctx context.Context) error {
	return f.with(ctx, func(c shard.Conn) error {
		if err := shard.Exec(c, f.Fencer.SetSQL(false)...); !f.SQL.Store.Lacks(err) {
			return err
		}
		return nil
	})
}

// removeAll takes open fences away. What a long transaction keeps it from dropping does no harm.
func removeAll(ctx context.Context, fences []*fence) error {
	for _, f := range fences {
		err := f.alter(ctx, 3*time.Second, f.Fencer.Removals)
		if _, waited := errors.AsType[busy](err); waited {
			f.Say("the fence on %s is open, but some of its triggers are left: %v", f.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Unfence takes away the fence that "cutover --back" has left on the shards. They must have no clients.
func (s *Switch) Unfence(ctx context.Context) error {
	r := &run{Switch: s, cluster: s.Server.Cluster()}
	defer r.close()
	r.lifted = r.fencesOn(s.shards())
	for _, f := range r.lifted {
		if err := f.open(ctx); err != nil {
			return err
		}
	}
	return removeAll(ctx, r.lifted)
}

// shards returns those that hold partitions, as the source's copy.
func (s *Switch) shards() []Database {
	return shardDatabases(entries(s.Config, s.Server.Cluster().Layout().Shards), true)
}
