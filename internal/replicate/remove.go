package replicate

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/shardway/shardway/internal/replicate/spool"
)

// Remove takes away all that the replication has set up on the source, in the spool and on the first
// shard. The copied tables stay. It first calls others, for what else has the replication's name.
func (r *Replication) Remove(ctx context.Context, others ...func() error) error {
	for _, job := range []string{captureJob, integrateJob} {
		if err := r.awaitEnd(ctx, job); err != nil {
			return err
		}
	}
	turn, err := r.Suspend(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	if name := turn.Control.Name; name != "" {
		for _, remove := range others {
			if err := remove(); err != nil {
				return err
			}
		}
		if err := r.Source.Detach(ctx, name); err != nil {
			return err
		}
		if err := r.removeSpool(ctx, name); err != nil {
			return err
		}
	}
	turn.Control = &Control{Format: controlFormat}
	if err := turn.save(ctx); err != nil {
		return err
	}
	s := r.store
	return s.exec(ctx, "DROP TABLE IF EXISTS "+s.Table("replication")+", "+s.Table("control")+", "+s.Table("job"))
}

// removeSpool leaves that of other shards alone.
func (r *Replication) removeSpool(ctx context.Context, name string) error {
	if _, err := os.Stat(r.Config.Spool); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	head, err := spool.ReadHead(r.Config.Spool)
	if err != nil && !errors.Is(err, spool.ErrDamaged) || head.Owner != "" && head.Owner != name {
		return err
	}
	lock, err := r.lockSpool(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	return lock.Remove()
}
