package refresh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// standEvery is how often a Standing is stored that has moved without any change.
const standEvery = time.Second

type roundOptions struct {
	// thorough opens a snapshot even if the spools have nothing new.
	thorough bool
	// unlogged also compares the tables whose changes reach no log.
	unlogged bool
	// urgent never rests, as clients are waiting.
	urgent bool
	// then, if set, is called while the destinations equal the shards' snapshot.
	then func(*round) error
}

// round brings the destinations to one snapshot of the shards.
type round struct {
	*Flow
	ctx      context.Context
	ledger   Ledger
	standing *Standing
	marks    map[*flowTable]*marks
	parents  map[*tie]*keySet // whose children are to be marked
	turn     int              // deals out the rows that belong to no partition
	gentle   bool             // it rests after each load
	// throttle holds only after pace, which has it watch the shards on the connections of gauges.
	*throttle
	gauges *connections
	// paced says that the throttle stays as it is.
	paced    bool
	progress Progress
}

func (f *Flow) round(ctx context.Context, l Ledger, o roundOptions) error {
	r := &round{Flow: f, ctx: ctx, ledger: l, marks: map[*flowTable]*marks{}, parents: map[*tie]*keySet{}}
	r.throttle, r.gauges, r.paced = &throttle{ctx: ctx}, f.connections(ctx), o.urgent
	defer r.close()
	if err := r.begin(); err != nil {
		return err
	}
	// The snapshot will show what the spools have now. It may show more, which the next round does again.
	began := time.Now()
	reached, err := f.positions(func(t *replicate.Tap) (change.Position, error) { return t.Await(ctx, r.standing.Positions[t.Shard]) })
	if err != nil {
		return err
	}
	if idle, err := r.isIdle(o); err != nil || idle && time.Since(r.standing.Moment) < standEvery {
		return err
	} else if idle {
		r.standing.Positions, r.standing.Moment = reached, began
		return cmp.Or(r.stand(), r.trim())
	}
	if err := r.openSnapshot(); err != nil {
		return err
	}
	if slices.ContainsFunc(f.taps, func(t *replicate.Tap) bool { return !t.Reaches(reached[t.Shard]) }) {
		return errRestarted // or the next round would compare all tables again
	}
	if err := r.mark(o); err != nil {
		return err
	}
	r.standing.Positions, r.standing.Moment = reached, began
	for _, step := range []func(*round) error{(*round).rewrite, (*round).trim, (*round).copyAll, o.then} {
		if step != nil {
			if err := step(r); err != nil {
				return err
			}
		}
	}
	return execAll(f.shards, "ROLLBACK")
}

// pace is called before a whole table is read.
func (r *round) pace() error {
	if r.paced {
		return nil
	}
	t, err := r.gauges.gaugeShards(r.shards)
	if err == nil {
		r.throttle, r.paced = t, true
	}
	return err
}

func (r *round) close() {
	r.gauges.close()
	for _, m := range r.marks {
		m.store.Close()
	}
	for _, parents := range r.parents {
		parents.store.Close()
	}
}

// begin reads the Standing, and readies all that the round needs.
func (r *round) begin() (err error) {
	if r.standing, err = r.ledger.Standing(); err != nil {
		return err
	}
	if r.standing == nil || r.token != "" && r.token != r.standing.Token {
		return ErrEnded
	}
	if r.token = r.standing.Token; r.shards == nil {
		if err := r.connectShards(); err != nil {
			return err
		}
	}
	if err := r.adapt(r.ctx, r.ledger, r.standing); err != nil {
		return err
	}
	if r.stops != nil {
		return nil
	}
	for _, t := range r.taps {
		r.stops = append(r.stops, t.Start(r.standing.Positions[t.Shard]))
	}
	return r.awaitPresent() // or the next round would do the backlog again
}

func (r *round) connectShards() (err error) {
	if r.shards, err = r.own.allShards(); err != nil {
		return err
	}
	if r.Next != nil { // or each look at the directory may read all of it
		if err := atOnce(r.shards, func(c shard.Conn) error { return r.Dialect.Analyze(c, r.directoryTable().Table) }); err != nil {
			return err
		}
	}
	// Only a MySQL session that does not log gives up locks at a savepoint. It may lack the privilege.
	if unlogged := r.SQL.Write.Staging.Unlogged.Setup; unlogged != "" {
		for _, c := range r.shards {
			if err := shard.Exec(c, unlogged); err != nil && !shard.IsServerError(err) {
				return err
			}
		}
	}
	return nil
}

// unlock gives up the snapshot's locks on tables, so that a schema change does not wait for a whole copy.
func (r *round) unlock() error { return execAll(r.shards, "ROLLBACK TO SAVEPOINT opened") }

func (r *round) isIdle(o roundOptions) (bool, error) {
	if o.thorough || len(r.standing.Pending) > 0 {
		return false, nil
	}
	idle := true
	for _, t := range r.taps {
		if err := t.Read(r.standing.Positions[t.Shard], func(*change.Change) error { idle = false; return nil }); err != nil || !idle {
			return false, err
		}
	}
	return true, nil
}

func (r *round) stand() error { return r.ledger.Put(standingEntry, r.standing) }

func (r *round) trim() error {
	return r.eachTap(func(t *replicate.Tap) error { return t.Trim(r.standing.Positions[t.Shard]) })
}

// openSnapshot returns once the spools have all that it shows.
func (r *round) openSnapshot() error {
	if err := r.eachTap(func(t *replicate.Tap) error { return t.Source.Reveal(r.ctx) }); err != nil {
		return err
	}
	var begin []*shard.Request
	for _, sql := range append(r.Dialect.BeginSnapshot(), "SAVEPOINT opened") {
		begin = append(begin, shard.Text(sql))
	}
	err := r.Server.Cluster().Manager.Between(r.ctx, func() (err error) {
		for _, c := range r.shards {
			err = cmp.Or(err, c.Send(begin...))
		}
		for _, c := range r.shards {
			err = cmp.Or(err, shard.Drain(c))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := r.checkVersion(r.shards[0], r.plan.catalog); err != nil {
		return err
	}
	return r.awaitPresent()
}

// awaitPresent returns once the spools have all that has been committed.
func (r *round) awaitPresent() error {
	return r.eachTap(func(t *replicate.Tap) error {
		now, err := t.Source.Now(r.ctx)
		if err == nil {
			_, err = t.Await(r.ctx, now)
		}
		return err
	})
}

// checkVersion makes sure that a catalog is the one that a connection to the first shard sees.
func (m *Mirror) checkVersion(first shard.Conn, catalog *schema.Catalog) error {
	rows, err := shard.Query(first, m.SQL.Codec, fmt.Sprintf("SELECT 1 FROM %s WHERE version = %d AND pending IS NULL", m.SQL.Store.Table("layout"), catalog.Version))
	if err == nil && len(rows) == 0 {
		return errRedefined
	}
	return err
}

// mark finds all rows in which the destinations may differ from the snapshot.
func (r *round) mark(o roundOptions) error {
	for _, t := range r.plan.tables {
		if slices.Contains(r.standing.Pending, t.Name) || t.unlogged && o.unlogged {
			r.markWhole(t)
		}
	}
	for _, t := range r.taps {
		if err := t.Read(r.standing.Positions[t.Shard], r.markChange); err != nil {
			return err
		}
	}
	for compared := map[*flowTable]bool{}; ; {
		at := slices.IndexFunc(r.plan.tables, func(t *flowTable) bool { return r.marksOf(t).whole && !compared[t] })
		if at >= 0 {
			t := r.plan.tables[at]
			compared[t] = true
			if err := r.markTable(t); err != nil {
				return fmt.Errorf("table %q: %w", t.Label, err)
			}
			continue
		}
		if !slices.ContainsFunc(r.plan.tables, r.awaitsChildren) {
			return nil
		}
		if err := r.markChildren(); err != nil {
			return err
		}
	}
}

func (r *round) awaitsChildren(t *flowTable) bool {
	return slices.ContainsFunc(t.ties, func(link *tie) bool { return r.parents[link] != nil && r.parents[link].waiting() })
}

// markTable compares a table that may differ anywhere, unless it is better copied.
func (r *round) markTable(t *flowTable) error {
	if err := r.pace(); err != nil {
		return err
	}
	for _, c := range r.sourcesOf(t) {
		if err := r.checkCopyable(t.table, c); err != nil {
			return err
		}
	}
	filled := false
	for _, c := range r.targetsOf(t) {
		rows, err := shard.Query(c, r.SQL.Codec, t.selectSQL([]string{"1"})+" LIMIT 1")
		if filled = filled || len(rows) > 0; err != nil {
			return err
		}
	}
	if r.marksOf(t).anew = !filled || len(t.match) == 0 || t.directory; r.marksOf(t).anew {
		return nil
	}
	return r.holding(t.table, r.sourcesOf(t), func() error { return r.markDifferences(t) })
}

// sourcesOf returns the shards that together have a table's rows once, in the order of From.
func (r *round) sourcesOf(t *flowTable) (conns []shard.Conn) {
	for _, at := range r.plan.sources {
		if conns = append(conns, r.shards[at]); !t.Sharded() && !t.directory {
			break
		}
	}
	return conns
}

// targetsOf returns the destinations that get rows of a table.
func (r *round) targetsOf(t *flowTable) []shard.Conn {
	if t.directory {
		return r.targets
	}
	return r.targets[:t.Holders(len(r.targets))]
}
