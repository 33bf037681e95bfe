package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

var errChanging = errors.New("a schema change is under way, or was cut short and waits for a shard")

// snapshot is one version of the layout, with its catalog. It never changes once it is published.
type snapshot struct {
	catalog *schema.Catalog
	layout  *layout.Layout
	stamp   int64
	*layout.Outcome
	// original is set where names were reserved.
	original *snapshot
}

// plain returns s without reserved names. s may be nil.
func (s *snapshot) plain() *snapshot {
	if s != nil && s.original != nil {
		return s.original
	}
	return s
}

// reserve makes the names that a change is about to list pass for Absent tables, so that their
// statements wait for it instead of going to the first shard.
func (c *Cluster) reserve(names []schema.Name) {
	for {
		old := c.current.Load()
		if old == nil || !old.lacksAny(names) {
			return
		}
		s, catalog := *old, *old.catalog
		s.catalog, s.original, catalog.Tables = &catalog, old.plain(), maps.Clone(catalog.Tables)
		for _, name := range names {
			if catalog.Tables[name] == nil {
				catalog.Tables[name] = s.layout.Absent(name, c.syntax)
			}
		}
		c.current.CompareAndSwap(old, &s)
	}
}

// unreserve undoes reserve, after a change that did not happen.
func (c *Cluster) unreserve(names []schema.Name) {
	if s := c.current.Load(); s != nil && s.original != nil && s.original.lacksAny(names) {
		c.current.CompareAndSwap(s, s.original)
	}
}

func (s *snapshot) lacksAny(names []schema.Name) bool {
	return slices.ContainsFunc(names, func(name schema.Name) bool { return s.catalog.Tables[name] == nil })
}

// resolve makes a snapshot of a fresh catalog and a layout, and takes over both.
func (c *Cluster) resolve(catalog *schema.Catalog, l *layout.Layout, o layout.Options) (*snapshot, error) {
	o.Syntax = c.syntax
	outcome, err := l.Resolve(catalog, o)
	if err != nil {
		return nil, err
	}
	catalog.MarkUnsafe(c.syntax, schema.Promises(c.file.Load().Within))
	return &snapshot{catalog: catalog, layout: l, Outcome: outcome}, nil
}

// refusal returns the first problem that next has and s has not.
func (s *snapshot) refusal(next *snapshot) error {
	for _, p := range next.Problems {
		if !slices.ContainsFunc(s.Problems, func(old layout.Problem) bool { return old.Err.Message == p.Err.Message }) {
			return p.Err
		}
	}
	return nil
}

// misfit returns why a file that was just adopted does not fit the tables.
func (s *snapshot) misfit(file *config.Config) error {
	fatal := slices.DeleteFunc(slices.Clone(s.Problems), func(p layout.Problem) bool { return !p.Fatal })
	if all := slices.Concat(s.Lacking, fatal); len(all) > 0 {
		return file.Errorf(s.layout.Line(file, all[0].Table.Label), "%v", all[0].Err)
	}
	return nil
}

// read returns the stored layout and the catalog of one moment. With nothing stored, the layout
// is that of a first start.
func (c *Cluster) read() (st *state, catalog *schema.Catalog, err error) {
	err = c.with(0, func(conn shard.Conn) error {
		if st, err = c.store.state(conn); err != nil {
			return err
		}
		if st != nil && st.pending != nil {
			return errChanging
		}
		var unread error
		catalog, unread = c.store.ReadCatalog(conn)
		again, err := c.store.state(conn)
		if err == nil && again != nil && (st == nil || again.version != st.version || again.pending != nil) {
			return errChanging
		}
		return errors.Join(unread, err)
	})
	if st == nil {
		st = &state{document: layout.New(c.file.Load(), c.store.DefaultSchema()).Encode()}
	}
	return st, catalog, err
}

// refresh publishes the stored version, unless this proxy has the given one.
func (c *Cluster) refresh(version int64) error {
	if c.version() >= version {
		return nil
	}
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	if c.version() >= version {
		return nil
	}
	st, catalog, err := c.read()
	if err != nil {
		return err
	}
	s, err := c.follow(st, catalog)
	if err == nil {
		c.publish(s)
	}
	return err
}

// follow makes a snapshot of a stored layout as it is.
func (c *Cluster) follow(st *state, catalog *schema.Catalog) (*snapshot, error) {
	l, err := c.decode(st)
	if err != nil {
		return nil, err
	}
	s, err := c.resolve(catalog, l.Clone(), layout.Options{Drops: true})
	if err == nil {
		s.layout, s.stamp, catalog.Version = l, st.stamp, st.version
	}
	return s, err
}

// decode returns a stored layout, unless a reshard has given it other shards.
func (c *Cluster) decode(st *state) (*layout.Layout, error) {
	l, err := layout.Decode(st.document)
	if err == nil && !c.consistsOf(l.Shards) {
		err = errOutdated
	}
	return l, err
}

// version returns 0 until there is a catalog.
func (c *Cluster) version() int64 {
	if s := c.current.Load(); s != nil {
		return s.catalog.Version
	}
	return 0
}

// publish makes a snapshot the current one, unless there is a later one.
func (c *Cluster) publish(s *snapshot) {
	for {
		old := c.current.Load()
		if old != nil && old.catalog.Version > s.catalog.Version {
			return
		}
		for _, pool := range c.Pools {
			pool.Forget()
		}
		if c.current.CompareAndSwap(old, s) {
			break
		}
	}
	live := map[int64]bool{}
	for _, sequence := range s.catalog.Sequences {
		live[sequence.ID] = true
	}
	c.counters.change(func(all map[int64]*counter) {
		maps.DeleteFunc(all, func(id int64, _ *counter) bool { return !live[id] })
	})
}

// preview returns what adopting a file would give, and the labels of the tables that this changes.
func (c *Cluster) preview(file *config.Config) (*snapshot, []string, error) {
	st, catalog, err := c.read()
	if err != nil {
		return nil, nil, err
	}
	stored, err := c.decode(st)
	if err != nil {
		return nil, nil, err
	}
	l := stored.Clone()
	if err := l.Adopt(file); err != nil {
		return nil, nil, err
	}
	s, err := c.resolve(catalog, l, layout.Options{Drops: true, HasRows: func(t *schema.Table) (bool, error) {
		has, err := c.hasRows(t)
		if err != nil {
			err = file.Errorf(l.Line(file, t.Label), "%v", err)
		}
		return has, err
	}})
	if err != nil {
		return nil, nil, err
	}
	s.stamp, catalog.Version = st.stamp, st.version
	return s, stored.Changed(l), s.misfit(file)
}

// adopt makes the stored layout agree with a file and with the schema, and publishes it.
func (c *Cluster) adopt(ctx context.Context, file *config.Config) error {
	s, changed, err := c.preview(file)
	for deadline := time.Now().Add(c.options.Patience); errors.Is(err, errChanging) && time.Now().Before(deadline); {
		if err = pause(ctx, 20*time.Millisecond); err == nil {
			s, changed, err = c.preview(file)
		}
	}
	if err != nil {
		return err
	}
	for _, p := range s.Problems {
		c.options.Log.Warn("writes to a table will be refused", "table", p.Table.Label, "cause", p.Err.Error())
	}
	old := c.current.Load().plain()
	if old != nil && old.catalog.Version == s.catalog.Version && len(changed) == 0 && same(old, s) {
		return nil
	}
	// A catalog that changed behind shardway's back needs a version of its own.
	if c.options.ReadOnly || len(changed) == 0 && (old == nil || old.catalog.Version < s.catalog.Version) {
		c.publish(s)
		return nil
	}
	tx := c.Manager.Open(shard.Login{}, c.defaults)
	defer tx.Close()
	defer context.AfterFunc(ctx, tx.Cancel)()
	v := c.View(tx)
	defer v.Release()
	var tables []schema.Name
	for _, label := range changed {
		tables = append(tables, s.layout.NameOf(label))
	}
	if c.atomic != nil {
		return v.adoptAtomically(file, tables)
	}
	return v.adoptStepwise(file, tables)
}
