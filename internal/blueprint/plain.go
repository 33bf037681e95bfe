package blueprint

import (
	"context"
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// plain is a session on a database that no proxy serves.
type plain struct{ conn shard.Conn }

func (p plain) Run(sql string, _ shard.Sink) (shard.Result, error) {
	return shard.Result{}, shard.Exec(p.conn, sql)
}

func (plain) Catalog() *schema.Catalog { return new(schema.Catalog) }
func (plain) Close()                   {}

// Database is one that no proxy serves, on a connection whose settings may be changed.
type Database struct {
	Dialect Dialect
	Conn    shard.Conn
	Target  Target
}

// Objects returns what it has.
func (d Database) Objects() ([]*Object, error) { return d.Dialect.Describe(d.Conn, d.Target) }

// Open returns a Copy that gives it some objects, and stores no record.
func (d Database) Open(ctx context.Context, wanted []*Object) (c *Copy, err error) {
	c = newCopy(ctx, Options{Dialect: d.Dialect, First: d.Conn})
	c.target, c.wanted, c.stored = d.Target, wanted, new(Record)
	if c.job, err = c.newJob(); err != nil {
		return nil, err
	}
	return c, c.look()
}

// Create makes those of some objects that it lacks, in order.
func (d Database) Create(objects []*Object) error {
	if len(objects) == 0 {
		return nil
	}
	present, err := d.Objects()
	if err != nil {
		return err
	}
	for _, o := range Without(objects, present) {
		if err := run(plain{d.Conn}, o.Create); err != nil {
			return fmt.Errorf("creating %s %s: %w", o.Kind, o.Name, err)
		}
	}
	return nil
}

// Drop drops the objects that doomed accepts, where there is a statement for that. The parts of a
// table go with it.
func (d Database) Drop(doomed func(*Object) bool) error {
	for last := -1; ; {
		objects, err := d.Objects()
		if err != nil {
			return err
		}
		objects = slices.DeleteFunc(objects, func(o *Object) bool { return !doomed(o) || d.Dialect.DropSQL(o) == nil })
		tables := map[schema.Name]bool{}
		for _, o := range objects {
			tables[o.Table] = tables[o.Table] || o.Kind == Table
		}
		var failure error
		for _, o := range slices.Backward(objects) {
			if tables[o.Table] && o.Kind != Table {
				continue
			}
			if err := run(plain{d.Conn}, d.Dialect.DropSQL(o)); err != nil { // it may have gone with another
				failure = fmt.Errorf("dropping %s %s: %w", o.Kind, o.Name, err)
			}
		}
		if failure == nil || len(objects) == last {
			return failure
		}
		last = len(objects)
	}
}

// Without returns the objects that have no namesake among others.
func Without(objects, others []*Object) []*Object {
	known := make(map[ID]bool, len(others))
	for _, o := range others {
		known[o.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return known[o.ID()] })
}

// Staged returns the objects of a stage that can be created.
func Staged(objects []*Object, stage Stage) []*Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *Object) bool { return o.Stage != stage || o.Create == nil })
}
