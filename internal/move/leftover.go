package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/proxy"
)

// unknownEvent is MySQL's error for an event that does not exist.
const unknownEvent = 1539

// selection picks some of the objects that were left until the switch.
type selection func(*blueprint.Record) []*blueprint.Object

func waits(o *blueprint.Object) bool { return o.Stage == blueprint.AtCutover && len(o.Create) > 0 }

// reactions is the triggers and rules, which must be there before the first client is.
func reactions(record *blueprint.Record) []*blueprint.Object {
	return slices.DeleteFunc(slices.Clone(record.Left), func(o *blueprint.Object) bool { return !waits(o) || o.Table.Name == "" })
}

// events write by themselves, so the shards have them only while they are the master.
func events(record *blueprint.Record) []*blueprint.Object {
	return slices.DeleteFunc(slices.Clone(record.Left), func(o *blueprint.Object) bool { return !waits(o) || o.Table.Name != "" })
}

func (c *Cutover) record(ctx context.Context) (record *blueprint.Record, err error) {
	err = cluster.Borrow(ctx, c.Server.Cluster().Pools[0], func(first shard.Conn) (err error) {
		record, err = blueprint.ReadRecord(first, c.SQL.Store, c.SQL.Codec)
		return err
	})
	if err == nil && record == nil {
		err = errors.New(`the shards have no copy of the source yet. Run "shardway replicate", and wait until "shardway status" shows all tables copied`)
	}
	return record, err
}

// vet refuses while the shards lack an object that the switch cannot give them.
func (c *Cutover) vet(record *blueprint.Record) error {
	var lacking []string
	for _, o := range record.Left {
		if !waits(o) {
			lacking = append(lacking, o.String())
		}
	}
	for _, o := range events(record) {
		if cause := c.unsafe(o); cause != "" {
			lacking = append(lacking, fmt.Sprintf("%s %s: it would run on the first shard alone, but %s", o.Kind, o.Name, cause))
		}
	}
	if lacking == nil {
		return nil
	}
	return fmt.Errorf("these objects were not carried:\n  %s\nRemove each cause, or drop the object on the source", strings.Join(lacking, "\n  "))
}

func (c *Cutover) unsafe(event *blueprint.Object) string {
	text, err := query.Lex(event.Create[len(event.Create)-1], c.Server.Defaults().Syntax)
	if err != nil {
		return "its text cannot be read"
	}
	start := int32(0)
	for start < text.All().To && !text.Is(start, "DO") {
		start++
	}
	return c.Server.Cluster().View(nil).Catalog().Vet(text, start+1)
}

// each calls change for some of the objects, in a session that is fit for their SQL.
func (c *Cutover) each(some selection, change func(*proxy.Job, *blueprint.Object) error) Work {
	return func(ctx context.Context) error {
		record, err := c.record(ctx)
		if err != nil || len(some(record)) == 0 {
			return err
		}
		setup, names := c.Mirror.Dialect.DefineSetup()
		job, err := c.Server.NewJob(ctx, setup, names)
		if err != nil {
			return err
		}
		defer job.Close()
		for _, o := range some(record) {
			if err := change(job, o); err != nil {
				return fmt.Errorf("%s %s: %w", o.Kind, o.Name, err)
			}
		}
		return nil
	}
}

func runAll(job *proxy.Job, statements []string) error {
	for _, sql := range statements {
		if _, err := job.Run(sql, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cutover) create(some selection) Work {
	return c.each(some, func(job *proxy.Job, o *blueprint.Object) error {
		c.Say("creating %s %s", o.Kind, o.Name)
		err := runAll(job, o.Create)
		if isThere(err) { // from a run that was killed
			err = runAll(job, slices.Concat(o.Drop, o.Create))
		}
		if t := job.Catalog().Tables[o.Table]; err == nil && t != nil && t.Unsafe != "" {
			return fmt.Errorf("the use of its table would be refused: %s", t.Unsafe)
		}
		return err
	})
}

// isThere reports whether an error says that a trigger, a rule or an event exists.
func isThere(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	return ok && (e.Code == "42710" || e.Number == 1359 || e.Number == 1537)
}

func (c *Cutover) drop(some selection) Work {
	return c.each(some, func(job *proxy.Job, o *blueprint.Object) error {
		if err := runAll(job, o.Drop); err != nil && !c.SQL.Store.Lacks(err) && !sqlerr.HasNumber(err, unknownEvent) {
			return err
		}
		return nil
	})
}
