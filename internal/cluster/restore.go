package cluster

import "context"

// RestorePoint marks a moment on every shard to which their backups restore as a whole. It returns
// how to reach it on each.
func (c *Cluster) RestorePoint(ctx context.Context, name string) (points []string, err error) {
	mark := func(*turn) (err error) {
		points, err = c.Manager.RestorePoint(ctx, name)
		return err
	}
	if c.atomic != nil { // a schema change is a commit like any other
		err = mark(nil)
	} else {
		err = c.takeTurn(ctx.Err, mark)
	}
	return points, err
}
