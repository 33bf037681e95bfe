package replicate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/replicate/spool"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// statusLimit is how long ReadStatus waits for the servers.
const statusLimit = 5 * time.Second

// report is what a job has stored for status.
type report struct {
	Position change.Position `json:"position,omitempty"`
	// Problem is why it has stopped.
	Problem string `json:"problem,omitempty"`
}

// report does its best: no job depends on it.
func (r *Replication) report(ctx context.Context, job string, latest report) {
	document, _ := json.Marshal(latest)
	s := r.store
	_ = s.exec(ctx, s.Casually("UPDATE "+s.Table("job")+" SET report = "+s.bytes(document)+" WHERE name = '"+job+"'")...)
}

func (r *Replication) readReport(ctx context.Context, job string) (stored report, err error) {
	s := r.store
	rows, err := s.query(ctx, "SELECT "+s.Hex("report")+" FROM "+s.Table("job")+" WHERE name = '"+job+"'")
	if len(rows) > 0 {
		err = json.Unmarshal(unhex(rows[0][0]), &stored)
	}
	return stored, err
}

// Status is how far a replication has come.
type Status struct {
	// Started says that the moment from which capture starts is fixed.
	Started bool `json:"started"`
	// Reversed says that the shards' changes go to the source. Integrate is then the job that does it.
	Reversed bool `json:"reversed"`
	// Source is the end of the source's log.
	Source    string    `json:"source_position,omitempty"`
	Capture   JobStatus `json:"capture"`
	Integrate JobStatus `json:"integrate"`
	// Suspended says that a refresh or a comparison is holding integrate back.
	Suspended bool `json:"suspended"`
	// Lag is the age of the oldest change that may not be on the shards.
	Lag        float64 `json:"lag_seconds"`
	SpoolBytes int64   `json:"spool_bytes"`
	// Copied is how many tables have a complete copy, and Incomplete names the others.
	Copied     int      `json:"tables_copied"`
	Incomplete []string `json:"tables_incomplete"`
	// NotCarried names the source's objects that the shards lack, each with its cause.
	NotCarried []string `json:"not_carried"`
}

// JobStatus is the state of capture or of integrate.
type JobStatus struct {
	Running  bool   `json:"running"`
	Position string `json:"position,omitempty"`
	// Problem is why it has stopped.
	Problem string `json:"problem,omitempty"`
}

// ReadStatus changes nothing. With an error it still returns what it has learnt.
func ReadStatus(ctx context.Context, o proxy.Options, dialect Dialect) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	r, err := newReplication(o, dialect)
	if err != nil {
		return nil, err
	}
	defer r.Source.Close()
	s := &Status{Incomplete: []string{}, NotCarried: []string{}}
	for _, entry := range o.Config.Shards { // the first in the file need not be the first shard
		connector, errShard := o.Cluster().Connect(entry)
		if errShard != nil {
			return nil, errShard
		}
		pool := shard.NewPool(entry.Name, connector)
		defer pool.Close()
		r.store = newStore(o, dialect, pool)
		st, errShard := r.store.state(ctx)
		if placed, _ := r.store.query(ctx, "SELECT 1 FROM "+r.store.Table("layout")); st.applied.Position != 0 && len(placed) > 0 {
			return s, r.fill(ctx, s, st)
		}
		err = errors.Join(err, errShard)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (r *Replication) fill(ctx context.Context, s *Status, st state) (err error) {
	s.Started, s.SpoolBytes = true, spool.Size(r.Config.Spool)
	control, err := r.store.control(ctx)
	if err != nil {
		return err
	}
	if s.Reversed = control.Reversed; s.Reversed {
		s.Integrate, err = r.jobStatus(ctx, integrateJob, 0)
		return err
	}
	head, _ := spool.ReadHead(r.Config.Spool) // it may be on another machine
	if head.Owner != control.Name {
		head = spool.Head{}
	}
	if s.Capture, err = r.jobStatus(ctx, captureJob, head.Position); err != nil {
		return err
	}
	if s.Integrate, err = r.jobStatus(ctx, integrateJob, st.applied.Position); err != nil {
		return err
	}
	if s.Suspended, err = r.store.locked(ctx, turnLock); err != nil {
		return err
	}
	if err := r.store.with(ctx, func(c shard.Conn) error { return r.readNotCarried(c, s) }); err != nil {
		return err
	}
	tables, errTables := r.Source.Tables(ctx)
	for name, d := range differences(control, tables) {
		if d.step == copyFirst {
			s.Incomplete = append(s.Incomplete, r.label(name))
		} else {
			s.Copied++
		}
	}
	slices.Sort(s.Incomplete)
	end, err := r.Source.Head(ctx)
	if err == nil {
		s.Source = r.Dialect.Format(end)
	}
	if err != nil || end > st.applied.Position {
		s.Lag = max(time.Since(r.oldest(control, st.applied, head)), 0).Round(time.Millisecond).Seconds()
	}
	return cmp.Or(err, errTables)
}

func (r *Replication) readNotCarried(first shard.Conn, s *Status) error {
	record, err := blueprint.ReadRecord(first, r.sql.Store, r.sql.Codec)
	if record != nil {
		for _, object := range record.Left {
			s.NotCarried = append(s.NotCarried, object.String())
		}
	}
	return err
}

func (r *Replication) jobStatus(ctx context.Context, job string, position change.Position) (s JobStatus, err error) {
	stored, err := r.readReport(ctx, job)
	if err != nil {
		return s, err
	}
	if position = cmp.Or(position, stored.Position); position != 0 {
		s.Position = r.Dialect.Format(position)
	}
	s.Problem = stored.Problem
	s.Running, err = r.store.locked(ctx, job)
	return s, err
}

// oldest returns the time of the first transaction that waits in the spool, or else that up to which
// the shards are known to be complete.
func (r *Replication) oldest(c *Control, applied change.Mark, head spool.Head) time.Time {
	if head.Position < applied.Position {
		return applied.Time
	}
	reader, err := spool.Read(r.Config.Spool, c.needed(applied.Position))
	if err != nil {
		return applied.Time
	}
	defer reader.Close()
	if m, _, err := reader.Begin(); err == nil {
		return m.Time
	}
	return applied.Time
}
