package refresh

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Compare brings the destinations to a snapshot of the shards, and compares the named tables, or all,
// in it. Where they are to be shards, it also checks each row's place and directory entries. A table
// that differs is refreshed by the next round.
func (f *Flow) Compare(ctx context.Context, labels []string, report func(*Verdict)) error {
	var verdicts []*Verdict
	err := f.run(ctx, roundOptions{thorough: true, unlogged: true, then: func(r *round) (err error) {
		verdicts, err = r.compare(labels)
		return err
	}})
	for _, v := range verdicts {
		report(v)
	}
	return err
}

func (r *round) compare(labels []string) (verdicts []*Verdict, err error) {
	var known []schema.Name
	for _, t := range r.plan.tables {
		if !t.directory {
			known = append(known, t.Name)
		}
	}
	names, err := r.pick(labels, known)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.pace(), execAll(r.targets, r.Dialect.BeginSnapshot()...)); err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := r.unlock(); err != nil {
			return nil, err
		}
		v, err := r.compareTable(r.plan.named[name])
		if err != nil {
			return nil, fmt.Errorf("comparing table %q: %w", v.Label, err)
		}
		if verdicts = append(verdicts, v); !v.Equal() {
			r.standing.Pending = append(r.standing.Pending, name)
		}
	}
	if err := execAll(r.targets, "ROLLBACK"); err != nil {
		return nil, err
	}
	return verdicts, r.stand()
}

func (r *round) compareTable(t *flowTable) (*Verdict, error) {
	v, named := &Verdict{Label: t.Label}, places{all: "the source"}
	for _, to := range r.To {
		if named.each = append(named.each, placeOf(to)); to.Name != "" {
			named.all = "the new shards"
		}
	}
	err := r.judge(v, t.table, r.sourcesOf(t), r.targetsOf(t), named, r.throttle)
	if err != nil || r.Next == nil || !t.Sharded() || !v.Equal() {
		return v, err
	}
	next, conns := *r.plan.catalog, make([]shard.Conn, len(r.plan.next.Shards))
	next.Shards, next.Owners = r.plan.next.Shards, r.plan.next.Owners
	for i, name := range next.Shards {
		if at := slices.IndexFunc(r.To, func(to config.Shard) bool { return to.Name == name }); at >= 0 {
			conns[i] = r.targets[at]
		} else {
			conns[i] = r.shards[slices.Index(r.plan.catalog.Shards, name)]
		}
	}
	return v, r.worker(&next, conns).Verify(t.Table, func(fault string) {
		if v.Fault = "some rows would not be found under the new placement"; len(v.Named) < MaxNamed {
			v.Named = append(v.Named, fault)
		}
	})
}

// passCounters moves the first destination's id counters past the cluster's.
func (r *round) passCounters() error {
	if !r.hasFirst() {
		return nil
	}
	first := r.shards[0]
	if err := shard.Exec(first, "ROLLBACK"); err != nil {
		return err
	}
	from, to := *r.plan.catalog, r.plan.theirs
	if r.Next != nil {
		to = r.plan.catalog
	}
	var err error
	if from.Sequences, err = r.autoIncrements(first); err == nil {
		err = r.Dialect.PassCounters(first, r.targets[0], &from, to)
	}
	if err != nil {
		return fmt.Errorf("moving the id counters: %w", err)
	}
	return nil
}

// autoIncrements returns the catalog's sequences, with the present values of those that are not real.
// A new first shard gets the counters of the listed tables.
func (r *round) autoIncrements(first shard.Conn) (map[schema.Name]*schema.Sequence, error) {
	sequences := maps.Clone(r.plan.catalog.Sequences)
	stepwise, ok := r.SQL.Store.(cluster.StepwiseDDL)
	if !ok {
		return sequences, nil
	}
	table := r.SQL.Store.Table("counter")
	results, err := shard.QueryGroup(first, r.SQL.Codec, "SELECT id, next_id FROM "+table)
	if err != nil {
		return nil, err
	}
	counters, rows := map[int64]int64{}, []string(nil)
	for _, row := range results[0] {
		counters[-row.Int(0)], rows = row.Int(1), append(rows, fmt.Sprintf("(%d, %d)", row.Int(0), row.Int(1)))
	}
	for name, s := range sequences {
		now, t := *s, r.plan.catalog.Tables[name]
		if sequences[name], now.Next = &now, counters[s.ID]; t != nil && t.Placement == nil {
			if now.Next, err = stepwise.NextID(first, t); err != nil {
				return nil, err
			}
		}
	}
	if r.Next == nil || rows == nil {
		return sequences, nil
	}
	return sequences, shard.Exec(r.targets[0], "DELETE FROM "+table, r.SQL.Store.InsertNew(table, strings.Join(rows, ", ")))
}
