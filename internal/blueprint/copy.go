package blueprint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/proxy"
)

// Options is what a Copy works with.
type Options struct {
	Config  *config.Config
	Server  *proxy.Server
	Dialect Dialect
	Store   cluster.Dialect
	Codec   shard.Codec
	// Source and First are connections of the Copy's own, to the source and to the first shard.
	Source, First shard.Conn
	// Tables is those whose definitions may change. The rows of any other may be behind the source's,
	// so it only gets what it has lacked from the start.
	Tables []schema.Name
	// KeepRows says that no rows will be copied, so nothing that holds them is added.
	KeepRows bool
	// Parallel is how many indexes are built at a time.
	Parallel int
}

// Copy is one run over a schema: Open, BeforeRows, the rows, AfterRows, Close. One runs at a time.
type Copy struct {
	Options
	ctx     context.Context
	job     session
	target  Target
	wanted  []*Object
	stored  *Record
	carried map[ID]*Object // by an earlier run
	present map[ID]*Object // on the first shard, as last read
	done    map[ID]bool    // created or changed by this run
	failed  map[ID]error
	// settled is the tables that an earlier run has carried, less Tables.
	settled map[schema.Name]bool
}

// session runs the objects' statements.
type session interface {
	Run(sql string, sink shard.Sink) (shard.Result, error)
	Catalog() *schema.Catalog
	Close()
}

// Misfit says that a table cannot get the source's definition. Dropping it first may help.
type Misfit struct {
	Table schema.Name
	what  string
	cause error
}

func (m *Misfit) Error() string {
	return fmt.Sprintf("%s cannot be made on the shards: %v", m.what, m.cause)
}
func (m *Misfit) Unwrap() error { return m.cause }

// Open reads the source's schema, and what the shards have of it.
func Open(ctx context.Context, o Options) (*Copy, error) {
	c := newCopy(ctx, o)
	c.target = Target{Database: o.Config.Database, PartitionColumns: map[schema.Name]string{}}
	for _, t := range o.Config.Tables {
		if t.PartitionColumn != "" {
			c.target.PartitionColumns[c.nameOf(t.Name)] = t.PartitionColumn
		}
	}
	var reading errgroup.Group
	reading.Go(c.look)
	err := c.readSource()
	if err != nil {
		err = fmt.Errorf("reading the source's schema: %w", err)
	}
	if err = cmp.Or(err, reading.Wait()); err != nil {
		return nil, err
	}
	if c.stored, err = ReadRecord(o.First, o.Store, o.Codec); err != nil {
		return nil, err
	}
	if c.stored == nil {
		c.stored = new(Record)
	}
	for _, object := range c.stored.Carried {
		c.carried[object.ID()] = object
		if object.Kind == Table && !slices.Contains(o.Tables, object.Table) {
			c.settled[object.Table] = true
		}
	}
	c.job, err = c.newJob()
	return c, err
}

func newCopy(ctx context.Context, o Options) *Copy {
	return &Copy{Options: o, ctx: ctx, carried: map[ID]*Object{}, done: map[ID]bool{}, failed: map[ID]error{}, settled: map[schema.Name]bool{}}
}

// Close ends the copy's session.
func (c *Copy) Close() { c.job.Close() }

func (c *Copy) newJob() (session, error) {
	setup, names := c.Dialect.DefineSetup()
	if c.Server == nil {
		return plain{c.First}, shard.Exec(c.First, setup)
	}
	return c.Server.NewJob(c.ctx, setup, names)
}

func (c *Copy) nameOf(label string) schema.Name {
	return (&layout.Layout{Schema: c.Store.DefaultSchema()}).NameOf(label)
}

func (c *Copy) readSource() (err error) {
	if c.wanted, err = c.Dialect.Describe(c.Source, c.target); err != nil {
		return err
	}
	catalog, err := c.Store.ReadCatalog(c.Source)
	if err != nil {
		return err
	}
	for _, o := range c.wanted {
		if t := catalog.Tables[o.Table]; o.Kind == Table && t != nil {
			if index := c.keyIndex(t); index != nil {
				c.wanted = append(c.wanted, index)
			}
		}
	}
	return nil
}

// keyIndex returns the index that the replication key of a source's table needs, if it needs one.
func (c *Copy) keyIndex(t *schema.Table) *Object {
	key, unique := t.ReplicationKey(), false
	for _, listed := range c.Config.Tables {
		if c.nameOf(listed.Name) != t.Name {
			continue
		}
		unique = !listed.DuplicateRows
		var columns []*schema.Column
		for _, name := range listed.ReplicationKey {
			if column := cmp.Or(t.Column(name), t.Column(strings.ToLower(name))); column != nil && name != listed.PartitionColumn {
				columns = append(columns, column)
			}
		}
		if columns != nil {
			key = t.RowKey(columns)
		}
	}
	if len(key.Unique) > 0 || len(key.Columns) == 0 {
		return nil
	}
	return c.Dialect.KeyIndex(t, key, unique)
}

// look reads what the first shard has.
func (c *Copy) look() error {
	objects, err := c.Dialect.Describe(c.First, c.target)
	if err != nil {
		return fmt.Errorf("reading the first shard's schema: %w", err)
	}
	c.present = make(map[ID]*Object, len(objects))
	for _, o := range objects {
		c.present[o.ID()] = o
	}
	return nil
}

// has reports whether the shards have an object, under any definition.
func (c *Copy) has(o *Object) bool {
	if c.present[o.ID()] != nil {
		return true
	}
	t := c.job.Catalog().Tables[o.Table]
	return o.Kind == ForeignKey && t != nil && slices.ContainsFunc(t.KeptKeys, func(fk *schema.ForeignKey) bool { return fk.Name == o.Short })
}

// outdated reports whether the shards have an object under another definition.
func (c *Copy) outdated(o *Object) bool {
	switch was := c.carried[o.ID()]; {
	case c.done[o.ID()] || !c.has(o):
		return false
	case o.Exact:
		return !slices.Equal(o.Change, c.present[o.ID()].Change)
	case was == nil || o.Change == nil && o.Drop == nil: // its parts are objects of their own
		return false
	default:
		return !slices.Equal(o.Create, was.Create)
	}
}

// mayChange reports whether this run may change or drop an object.
func (c *Copy) mayChange(o *Object) bool {
	if c.KeepRows && (o.Kind == Partition || o.Kind == PrimaryKey) {
		return false
	}
	return !c.settled[o.Table]
}

// mayCreate reports whether this run may create an object.
func (c *Copy) mayCreate(o *Object) bool {
	if c.KeepRows && o.holdsRows() {
		return false
	}
	same := func(other *Object) bool {
		return other != nil && other.ID() == o.ID() && slices.Equal(other.Create, o.Create)
	}
	return c.mayChange(o) || same(c.carried[o.ID()]) || slices.ContainsFunc(c.stored.Left, same)
}

// BeforeRows drops what the source no longer has, and creates the tables with all that places their
// rows. Its error may be a *Misfit.
func (c *Copy) BeforeRows() error {
	if err := c.dropStale(); err != nil {
		return err
	}
	if err := c.create(BeforeRows); err != nil {
		return err
	}
	for _, o := range c.wanted {
		if err := c.failed[o.ID()]; err != nil && o.holdsRows() && o.Kind != PrimaryKey {
			return &Misfit{o.Table, fmt.Sprintf("%s %s", o.Kind, o.Name), err}
		}
	}
	return c.checkOrder()
}

// checkOrder finds a table whose columns have come to stand in another order than the source's.
func (c *Copy) checkOrder() error {
	last := map[string]int{}
	for _, o := range c.wanted {
		t := c.job.Catalog().Tables[o.Table]
		if o.Kind != Column || t == nil || c.KeepRows || !c.mayChange(o) {
			continue
		}
		at := slices.IndexFunc(t.Columns, func(column *schema.Column) bool { return column.Name == o.Short })
		if at >= 0 && at < last[t.SQL] {
			return &Misfit{o.Table, "column " + o.Name, errors.New("it would not be in its place among the others")}
		}
		last[t.SQL] = max(last[t.SQL], at)
	}
	return nil
}

// AfterRows creates the rest, and stores the record.
func (c *Copy) AfterRows() (*Record, error) {
	if err := c.create(BeforeRows, AfterRows); err != nil { // rows that are gone may have been in the way of a key
		return nil, err
	}
	record := c.record()
	if c.Server == nil {
		return record, nil
	}
	return record, record.Save(c.First, c.Dialect, c.Store)
}

func (c *Copy) record() *Record {
	record, wanted := new(Record), map[ID]bool{}
	for _, o := range c.wanted {
		wanted[o.ID()] = true
		switch was := c.carried[o.ID()]; {
		case !c.outdated(o) && c.has(o) && c.failed[o.ID()] == nil:
			record.Carried = append(record.Carried, o)
			continue
		case was != nil && c.has(o):
			record.Carried = append(record.Carried, was)
		}
		left := *o
		left.Why = c.why(o)
		record.Left = append(record.Left, &left)
	}
	for _, o := range c.stored.Carried {
		if !wanted[o.ID()] && c.has(o) {
			record.Carried = append(record.Carried, o) // for a later run to drop
		}
	}
	record.Left = append(record.Left, c.unusable(record.Carried)...)
	return record
}

func (c *Copy) why(o *Object) string {
	switch err := c.failed[o.ID()]; {
	case o.Why != "":
		return o.Why
	case err != nil:
		return sqlerr.Discreet(err)
	case o.Stage == AtCutover:
		return "it would run a second time for replicated rows. It is left until the shards are the master"
	}
	return `the source's is newer than the copy of its table. Run "shardway refresh" for that table`
}

// unusable returns the objects that the shards have, but whose use shardway would refuse.
func (c *Copy) unusable(carried []*Object) (left []*Object) {
	catalog := c.job.Catalog()
	for _, o := range carried {
		why := ""
		if t := catalog.Tables[o.Table]; t != nil && (o.Kind == Table || o.Kind == View && t.Definition == nil) {
			why = t.Unsafe
		} else if o.Kind == Routine {
			why = catalog.Functions[strings.ToLower(o.Short)].Unsafe
		}
		if why != "" {
			left = append(left, &Object{Kind: o.Kind, Name: o.Name, Table: o.Table, Stage: o.Stage, Why: "it is on the shards, but its use is refused: " + why})
		}
	}
	return left
}

// Catalog returns the shards' catalog, as it is now.
func (c *Copy) Catalog() *schema.Catalog { return c.job.Catalog() }
