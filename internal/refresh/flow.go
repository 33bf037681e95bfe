package refresh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

const (
	// roundEvery is the least pause between two rounds of Follow.
	roundEvery = 100 * time.Millisecond
	flowLock   = "inflow"
)

// ErrEnded says that a flow was not started, or has been ended or started anew.
var ErrEnded = errors.New("the shards' changes are no longer followed")

// Flow keeps other databases equal to some shards. One goroutine uses it.
//
// The shards' logs have no common order, and tell neither a row's partition nor what a cascade did.
// So a change only marks rows. A round opens one snapshot of all shards, and refreshes every row that
// was marked up to then, after which the destinations equal that snapshot. A round may be done twice.
type Flow struct {
	*Mirror
	// Name names what is set up on the shards, and their spools.
	Name string
	// From is the shards, in stored order. To is the destinations; the source has no name.
	From, To []config.Shard
	// Next turns the placement into one in which To are shards. It is nil for the source, which takes all rows.
	Next func(*layout.Layout) *layout.Layout
	// Adapt is called before the first round and after a schema change, within Locked.
	Adapt func(context.Context, Ledger) error

	taps  []*replicate.Tap
	stops []func()
	token string
	// own has shards, a connection to each of the cluster's, and targets, one to each of To.
	own             *connections
	hangUp          context.CancelFunc
	shards, targets []shard.Conn
	loaders         []*write.Loader
	plan            *flowPlan
}

// Close ends its capture and its connections. It may be used again.
func (f *Flow) Close() {
	for _, stop := range f.stops {
		stop()
	}
	for _, t := range f.taps {
		t.Source.Close()
	}
	f.disconnect()
	f.stops, f.taps, f.token, f.plan = nil, nil, "", nil
}

func (f *Flow) disconnect() {
	if f.own != nil {
		f.hangUp()
		f.own.close()
	}
	f.own, f.shards, f.targets, f.loaders = nil, nil, nil, nil
}

func (f *Flow) makeTaps() error {
	directory := f.directoryName()
	wanted := func(name schema.Name) bool {
		if name == directory {
			return f.Next != nil
		}
		return !f.isOwn(name)
	}
	for i := len(f.taps); i < len(f.From); i++ {
		source, err := f.Replication.Dialect.ShardSource(f.From[i].URL, f.Log)
		if err != nil {
			return f.Config.Errorf(f.From[i].Line, "shard %q: %v", f.From[i].Name, err)
		}
		name := fmt.Sprintf("%s_%08x", f.Name, crc32.ChecksumIEEE([]byte(f.From[i].Name)))
		f.taps = append(f.taps, &replicate.Tap{
			Shard: f.From[i].Name, Name: name, Source: source, Dir: filepath.Join(f.Config.Spool, name), Wanted: wanted, Log: f.Log,
		})
	}
	return nil
}

// eachTap calls do for all shards at once.
func (f *Flow) eachTap(do func(*replicate.Tap) error) error {
	if err := f.makeTaps(); err != nil {
		return err
	}
	return atOnce(f.taps, func(t *replicate.Tap) error {
		if err := do(t); err != nil {
			return fmt.Errorf("shard %q, as a source: %w", t.Shard, err)
		}
		return nil
	})
}

// positions returns one for each shard.
func (f *Flow) positions(of func(*replicate.Tap) (change.Position, error)) (map[string]change.Position, error) {
	var mu sync.Mutex
	all := map[string]change.Position{}
	return all, f.eachTap(func(t *replicate.Tap) error {
		at, err := of(t)
		mu.Lock()
		defer mu.Unlock()
		all[t.Shard] = at
		return err
	})
}

func (f *Flow) attach(ctx context.Context) error {
	return f.eachTap(func(t *replicate.Tap) error { return t.Source.Attach(ctx, t.Name) })
}

// Check returns what keeps the shards from being captured. It changes nothing.
func (f *Flow) Check(ctx context.Context) error {
	return f.eachTap(func(t *replicate.Tap) error { return t.Source.Check(ctx) })
}

// Start has the shards' changes followed from now on. With filled, the destinations are taken to be equal to them.
func (f *Flow) Start(ctx context.Context, filled bool) error {
	f.Close()
	p := &Standing{Token: rand.Text(), Moment: time.Now()}
	err := f.attach(ctx)
	if err == nil {
		p.Positions, err = f.positions(func(t *replicate.Tap) (change.Position, error) { return t.Source.Now(ctx) })
	}
	var tables []change.Table
	if err == nil && filled {
		tables, err = f.taps[0].Source.Tables(ctx)
	}
	if err != nil {
		return err
	}
	return f.Locked(ctx, func(l Ledger) error {
		if err := l.Install(); err != nil {
			return err
		}
		return cmp.Or(l.Put(tablesEntry, tables), l.Put(standingEntry, p))
	})
}

// End waits for the round that is under way, and lets no other begin. It then calls last.
func (f *Flow) End(ctx context.Context, last func(Ledger) error) error {
	return f.Locked(ctx, func(l Ledger) error { return cmp.Or(l.Forget(), last(l)) })
}

// Detach takes away what Start set up on the shards, and the spools.
func (f *Flow) Detach(ctx context.Context) error {
	f.Close()
	defer f.Close()
	return f.eachTap(func(t *replicate.Tap) error { return t.Remove(ctx) })
}

// Locked calls do while no other process can write to the destinations. The lock is held by the
// connections that write, so whoever has lost it cannot.
func (f *Flow) Locked(ctx context.Context, do func(Ledger) error) (err error) {
	if f.own == nil {
		life, hangUp := context.WithCancel(context.Background())
		f.own, f.hangUp = f.connections(life), hangUp
	}
	stop := context.AfterFunc(ctx, f.hangUp)
	defer func() {
		if !stop() || err != nil {
			err = cmp.Or(context.Cause(ctx), f.explain(err))
			f.disconnect()
		}
	}()
	if err := f.connectTargets(); err != nil {
		return err
	}
	for _, c := range f.targets {
		if err := f.lock(ctx, c); err != nil {
			return err
		}
	}
	if err := do(f.Ledger(f.targets[0])); err != nil {
		return err
	}
	return execAll(f.targets, f.Replication.Dialect.UnlockSQL(flowLock))
}

// explain makes the loss of a connection a failure that may pass.
func (f *Flow) explain(err error) error {
	if err != nil && !shard.IsServerError(err) && slices.ContainsFunc(slices.Concat(f.shards, f.targets), shard.Conn.Broken) {
		return sqlerr.New(sqlerr.ShardDown, "a connection was lost: %v", err)
	}
	return err
}

func (f *Flow) connectTargets() error {
	staging := &f.SQL.Write.Staging
	for _, to := range f.To[len(f.targets):] {
		c, err := f.own.connect(to.URL)
		if err == nil { // a row that a shard has is stored as it is
			err = shard.Exec(c, slices.DeleteFunc([]string{staging.Replica.Setup, staging.Lax.Setup}, func(sql string) bool { return sql == "" })...)
		}
		if err != nil {
			return fmt.Errorf("connecting to %s: %w", placeOf(to), err)
		}
		f.targets, f.loaders = append(f.targets, c), append(f.loaders, &write.Loader{Dialect: &f.SQL.Write, Conn: c})
	}
	return nil
}

func placeOf(database config.Shard) string {
	if database.Name == "" {
		return "the source"
	}
	return "shard " + database.Name
}

func (f *Flow) lock(ctx context.Context, c shard.Conn) error {
	for waited := 0; ; waited++ {
		rows, err := shard.QueryGroup(c, f.SQL.Codec, f.Replication.Dialect.LockSQL(flowLock))
		if err != nil || rows[0][0].Bool(0) {
			return err
		}
		if waited == 1000 {
			f.Log.Info("waiting for another process that writes the shards' changes", "to", placeOf(f.To[0]))
		}
		if err := replicate.Pause(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

// Follow runs rounds until it fails for good or ctx ends.
func (f *Flow) Follow(ctx context.Context) error {
	for {
		began := time.Now()
		err := f.run(ctx, roundOptions{})
		rest := min(max(roundEvery, time.Since(began)), 5*time.Second)
		if ctx.Err() == nil && mayPass(err) {
			f.Log.Warn("following the shards was interrupted, and will go on", "error", err)
		} else if err != nil {
			return err
		}
		if err := replicate.Pause(ctx, rest); err != nil {
			return err
		}
	}
}

// Step runs one round. The first copies all rows.
func (f *Flow) Step(ctx context.Context) error { return f.run(ctx, roundOptions{thorough: true}) }

// Size estimates the rows and bytes that the first round copies.
func (f *Flow) Size(ctx context.Context) (rows, bytes int64, err error) {
	own := f.connections(ctx)
	defer own.close()
	for i, from := range f.From {
		c, err := own.connect(from.URL)
		if err != nil {
			return 0, 0, err
		}
		for _, t := range f.Server.Cluster().View(nil).Catalog().Tables {
			if t.Absent || t.View || len(t.Inherits) > 0 || !t.Sharded() && (i > 0 || t.Placement == nil && !f.hasFirst()) {
				continue
			}
			n, size, err := f.Dialect.Size(c, t)
			if rows, bytes = rows+n, bytes+size; err != nil {
				return 0, 0, err
			}
		}
	}
	return rows, bytes, nil
}

// Drain returns once the destinations have all that was committed before it. With the first shard
// among From, the first destination's id counters have then passed the cluster's.
func (f *Flow) Drain(ctx context.Context) error {
	return f.run(ctx, roundOptions{thorough: true, unlogged: true, urgent: true, then: (*round).passCounters})
}

// run tries a round a few times.
func (f *Flow) run(ctx context.Context, o roundOptions) (err error) {
	for try := range attempts {
		err = f.Locked(ctx, func(l Ledger) error { return f.round(ctx, l, o) })
		// A snapshot may show a unique value on two shards, if it moved while they were being opened.
		if !mayPass(err) && !sqlerr.Is(err, sqlerr.Duplicate) && !errors.Is(err, write.ErrSkipped) {
			break
		}
		if failed := replicate.Pause(ctx, time.Duration(try*try)*20*time.Millisecond); failed != nil {
			return failed
		}
	}
	return err
}

var (
	errRedefined = errors.New("the schema is being changed")
	errRestarted = errors.New("a shard's capture has started anew")
)

func mayPass(err error) bool {
	return errors.Is(err, errRedefined) || errors.Is(err, errRestarted) || errors.Is(err, ErrRewritten) || replicate.Passes(err)
}
