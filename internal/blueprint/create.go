package blueprint

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// create makes the objects of some stages. Servers do not tell all that an object depends on, so
// those that fail are tried again for as long as others succeed.
func (c *Copy) create(stages ...Stage) error {
	for {
		var due []*Object
		for _, o := range c.wanted {
			if slices.Contains(stages, o.Stage) && c.isDue(o) {
				due = append(due, o)
			}
		}
		before := len(c.done)
		if err := c.round(due); err != nil || len(c.done) == before {
			return err
		}
		if !slices.ContainsFunc(due, func(o *Object) bool { return o.Kind != Index || !c.done[o.ID()] }) {
			return nil // nothing comes with an index
		}
		if err := c.look(); err != nil {
			return err
		}
	}
}

func (c *Copy) isDue(o *Object) bool {
	switch {
	case o.Create == nil || c.done[o.ID()]:
		return false
	case c.outdated(o):
		return o.Change != nil && c.mayChange(o)
	case c.has(o) && (!o.Repeat || c.carried[o.ID()] != nil):
		delete(c.failed, o.ID()) // it came with another
		return false
	}
	return c.mayCreate(o)
}

// round tries each object once. A new table or view comes with parts, and with an owner, which the
// next round finds there.
func (c *Copy) round(due []*Object) error {
	fresh, exposed := map[schema.Name]bool{}, map[schema.Name]*Object{}
	var indexes []*Object
	for _, o := range due {
		switch guard := exposed[o.Table]; {
		case fresh[o.Table] && o.Kind != Partition, o.Kind == ForeignKey && len(fresh) > 0: // its parent's keys come first
			continue
		case o.Opens && guard != nil:
			c.failed[o.ID()] = fmt.Errorf("it would open rows that %s %s keeps closed, which is not carried", guard.Kind, guard.Name)
			continue
		case o.Kind == Index:
			indexes = append(indexes, o)
			continue
		}
		if err := c.note(o, c.make(o)); err != nil {
			return err
		}
		if c.done[o.ID()] && (o.Kind == Table || o.Kind == Partition) {
			fresh[o.Table] = true
		} else if !c.done[o.ID()] && o.Guards {
			exposed[o.Table] = o
		}
	}
	return c.buildIndexes(indexes)
}

// note keeps the outcome of an attempt, and returns an error that no other object would escape.
func (c *Copy) note(o *Object, err error) error {
	switch {
	case err == nil:
		c.done[o.ID()], c.present[o.ID()] = true, o
		delete(c.failed, o.ID())
	case c.isFatal(err):
		return fmt.Errorf("creating %s %s: %w", o.Kind, o.Name, err)
	default:
		c.failed[o.ID()] = err
	}
	return nil
}

func (c *Copy) isFatal(err error) bool {
	return c.ctx.Err() != nil || !shard.IsServerError(err) || sqlerr.Is(err, sqlerr.LockTimeout)
}

// make creates or changes an object. It takes back a trigger under which its table could not be written.
func (c *Copy) make(o *Object) error {
	unsafe := func() string {
		if t := c.job.Catalog().Tables[o.Table]; t != nil {
			return t.Unsafe
		}
		return ""
	}
	statements, before := o.Create, unsafe()
	if c.outdated(o) {
		statements = o.Change
	}
	if err := run(c.job, statements); err != nil {
		return err
	}
	if why := unsafe(); why != before && (o.Kind == Trigger || o.Kind == Rule) {
		return cmp.Or(run(c.job, o.Drop), error(sqlerr.Refuse("", "writes to its table would be refused: %s", why)))
	}
	return nil
}

func run(job session, statements []string) error {
	for _, sql := range statements {
		if _, err := job.Run(sql, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copy) buildIndexes(indexes []*Object) error {
	outcomes := make([]error, len(indexes))
	var group errgroup.Group
	group.SetLimit(max(c.Parallel, 1))
	for i, o := range indexes {
		group.Go(func() error {
			job, err := c.newJob()
			if err == nil {
				defer job.Close()
				outcomes[i] = run(job, o.Create)
			}
			return err
		})
	}
	err := group.Wait()
	for i, o := range indexes {
		err = cmp.Or(err, c.note(o, outcomes[i]))
	}
	return err
}

// dropStale drops what an earlier run has carried, and the source no longer has or defines otherwise.
// Tables stay: see Drop.
func (c *Copy) dropStale() error {
	wanted, reshaped := map[ID]*Object{}, false
	for _, o := range c.wanted {
		wanted[o.ID()] = o
		reshaped = reshaped || o.Kind == Column && c.outdated(o) && c.mayChange(o)
	}
	var stale []*Object
	for _, was := range slices.Backward(c.stored.Carried) {
		o := wanted[was.ID()]
		replaced := o == nil || o.Change == nil && c.outdated(o) || reshaped && o.Kind == View // a view pins its columns' types
		if replaced && was.Drop != nil && c.mayChange(was) && c.has(was) {
			stale = append(stale, was)
		}
	}
	// MySQL keeps an index, and so a column, for as long as a foreign key needs it.
	rank := map[Kind]int{ForeignKey: -1, Column: 1}
	slices.SortStableFunc(stale, func(a, b *Object) int { return rank[a.Kind] - rank[b.Kind] })
	for _, o := range stale {
		err := run(c.job, o.Drop)
		switch {
		case err == nil || c.Store.Lacks(err):
		case c.isFatal(err):
			return fmt.Errorf("dropping %s %s: %w", o.Kind, o.Name, err)
		case o.holdsRows():
			return &Misfit{o.Table, fmt.Sprintf("a table without %s %s", o.Kind, o.Name), err}
		}
	}
	if stale == nil {
		return nil
	}
	return c.look()
}

// Drop drops tables from the shards, with the foreign keys that refer to them.
func (c *Copy) Drop(tables []schema.Name) error {
	depth := func(name schema.Name) (depth int) {
		for t := c.job.Catalog().Tables[name]; t != nil && t.Placement != nil; t = t.Placement.Parent {
			depth++
		}
		return depth
	}
	tables = slices.SortedStableFunc(slices.Values(tables), func(a, b schema.Name) int { return depth(b) - depth(a) })
	for _, name := range tables {
		t := c.job.Catalog().Tables[name]
		if t == nil || t.Absent {
			continue
		}
		var statements []string
		for _, fk := range slices.Concat(t.Referrers, t.KeptReferrers) {
			statements = append(statements, "ALTER TABLE "+fk.Child.SQL+" DROP CONSTRAINT "+c.First.Settings().Syntax.QuoteName(fk.Name))
		}
		if err := run(c.job, append(statements, "DROP TABLE "+t.SQL+" CASCADE")); err != nil {
			return fmt.Errorf("dropping table %q from the shards: %w", t.Label, err)
		}
		delete(c.settled, name)
	}
	clear(c.done)
	clear(c.failed)
	return c.look()
}
