package refresh

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// flowPlan is what a Flow has worked out from one version of the catalog.
type flowPlan struct {
	catalog *schema.Catalog
	next    *layout.Layout
	// theirs is the first destination's.
	theirs *schema.Catalog
	tables []*flowTable
	named  map[schema.Name]*flowTable
	// sources is where the cluster has each of From.
	sources []int
	// takers is, for each of From, the destinations that get some of its partitions. owners is the
	// destination of each partition, or -1.
	takers [][]int
	owners []int
}

// flowTable is a table that flows.
type flowTable struct {
	*table
	// stored is the columns that the destinations get.
	stored []*schema.Column
	// match is the columns by which its rows are marked. Unless unique is set, other rows may have the
	// same values, and are refreshed with them.
	match  []*schema.Column
	unique bool
	ties   []*tie
	// telling is the columns whose changes can reach other rows.
	telling []string
	// cascaded says that its own rows can change without a trace in the log.
	cascaded, unlogged, directory bool
}

// tie is a way in which a change of a row reaches other rows without a trace in the log: by a
// cascade, or by taking them to another partition of the same shard.
type tie struct {
	child  *flowTable
	key    []*schema.Column
	refers []string
	// adopts says that a new parent may find children, and rewrites that a child may change and stay.
	adopts, rewrites bool
}

func (m *Mirror) directoryName() schema.Name {
	return m.naming().NameOf(m.SQL.Store.Table("directory"))
}

// isOwn reports whether a table is shardway's.
func (m *Mirror) isOwn(name schema.Name) bool {
	return strings.HasPrefix(m.naming().Label(name), m.SQL.Store.Table(""))
}

// hasFirst reports whether the first shard is among From.
func (f *Flow) hasFirst() bool { return f.From[0].Name == f.Server.Cluster().Pools[0].Name }

// adapt makes the plan fit the catalog, and notes the tables whose rows may have changed with it.
func (f *Flow) adapt(ctx context.Context, l Ledger, s *Standing) error {
	catalog := f.Server.Cluster().View(nil).Catalog()
	if f.plan != nil && f.plan.catalog.Version == catalog.Version {
		return nil
	}
	if err := f.Adapt(ctx, l); err != nil {
		return err
	}
	if err := f.attach(ctx); err != nil {
		return err
	}
	tables, err := f.taps[0].Source.Tables(ctx)
	if err != nil {
		return err
	}
	plan := &flowPlan{catalog: catalog, named: map[schema.Name]*flowTable{}}
	if f.Next != nil {
		plan.next = f.Next(f.Server.Cluster().Layout())
	}
	if plan.theirs, err = f.SQL.Store.ReadCatalog(l.Conn); err != nil {
		return err
	}
	if err := f.planTables(plan, tables); err != nil {
		return cmp.Or(f.checkVersion(f.shards[0], catalog), err)
	}
	f.planOwners(plan)
	// A reshard brings shards whose changes have not been followed.
	fresh := slices.ContainsFunc(f.taps, func(t *replicate.Tap) bool { return s.Positions[t.Shard] == 0 })
	s.Positions, err = f.positions(func(t *replicate.Tap) (change.Position, error) {
		if at, known := s.Positions[t.Shard]; known {
			return at, nil
		}
		return t.Source.Now(ctx)
	})
	if err != nil {
		return err
	}
	if err := noteRewritten(l, s, plan, tables, fresh); err != nil {
		return err
	}
	f.plan = plan
	return nil
}

func noteRewritten(l Ledger, s *Standing, plan *flowPlan, tables []change.Table, all bool) error {
	var before []change.Table
	if _, err := l.Get(tablesEntry, &before); err != nil {
		return err
	}
	for _, t := range plan.tables {
		was, now := change.Find(before, t.Name), change.Find(tables, t.Name)
		if all || before == nil || now != nil && (was == nil || replicate.Rewritten(was, now)) {
			s.Pending = append(s.Pending, t.Name)
		}
	}
	if err := l.Put(standingEntry, s); err != nil {
		return err
	}
	return l.Put(tablesEntry, tables)
}

func (f *Flow) planOwners(plan *flowPlan) {
	plan.takers, plan.owners = make([][]int, len(f.From)), make([]int, len(plan.catalog.Owners))
	for _, from := range f.From {
		plan.sources = append(plan.sources, slices.Index(plan.catalog.Shards, from.Name))
	}
	for part, owner := range plan.catalog.Owners {
		source := slices.Index(plan.sources, owner)
		if source < 0 {
			plan.owners[part] = -1
			continue
		}
		for i, to := range f.To {
			if f.Next != nil && to.Name == plan.next.Shards[plan.next.Owners[part]] {
				plan.owners[part] = i
			}
		}
		if !slices.Contains(plan.takers[source], plan.owners[part]) {
			plan.takers[source] = append(plan.takers[source], plan.owners[part])
		}
	}
}

func (f *Flow) planTables(plan *flowPlan, definitions []change.Table) error {
	for _, definition := range definitions {
		if own := plan.catalog.Tables[definition.Name]; !f.hasFirst() && (own == nil || own.Placement == nil) {
			continue
		}
		t, err := f.newTable(plan.catalog, definition.Name, definitions)
		if err != nil {
			return fmt.Errorf("%w: its schema was changed behind shardway's back. Reload a proxy's file", err)
		}
		flowing := &flowTable{table: t, unlogged: definition.Unlogged, cascaded: len(definition.Cascades) > 0}
		if err := flowing.fit(plan.theirs.Tables[t.Name], placeOf(f.To[0])); err != nil {
			return err
		}
		flowing.chooseMatch()
		plan.tables, plan.named[t.Name] = append(plan.tables, flowing), flowing
	}
	for _, t := range plan.tables {
		for _, cascade := range change.Find(definitions, t.Name).Cascades {
			t.tieByCascade(plan.named[cascade.Parent], cascade)
		}
		if len(f.To) > 1 {
			t.tieByAffinity(plan)
		}
	}
	if f.Next != nil {
		directory := f.directoryTable()
		plan.tables, plan.named[directory.Name] = append(plan.tables, directory), directory
	}
	return nil
}

// Misfit says that a destination's table is not as the shards have it.
type Misfit struct{ Place, Table, Cause string }

func (m *Misfit) Error() string {
	return fmt.Sprintf("table %q on %s is not as the shards have it: %s", m.Table, m.Place, m.Cause)
}

// fit chooses the columns to store. A destination may lack the partition column.
func (t *flowTable) fit(theirs *schema.Table, place string) error {
	misfit := func(format string, args ...any) error { return &Misfit{place, t.Label, fmt.Sprintf(format, args...)} }
	if theirs == nil || theirs.View {
		return misfit("it is missing")
	}
	for _, c := range t.Columns {
		switch other := theirs.Column(c.Folded); {
		case other == nil && t.IsPartitionColumn(c):
		case other == nil:
			return misfit("it lacks column %q", c.Name)
		case other.Type.SQL != c.Type.SQL || other.Type.Charset != c.Type.Charset || other.Generated != c.Generated:
			return misfit("column %q has another type", c.Name)
		case !c.Generated:
			t.stored = append(t.stored, c)
		}
	}
	for _, c := range theirs.Columns {
		if t.Column(c.Folded) == nil {
			return misfit("it still has column %q", c.Name)
		}
	}
	return nil
}

// chooseMatch prefers a unique key, and else takes the columns that any server can compare with a constant.
func (t *flowTable) chooseMatch() {
	generated := func(c *schema.Column) bool { return c.Generated }
	if key := t.BestKey((*schema.Key).Identifies); key != nil && len(key.Columns) > 0 && !slices.ContainsFunc(key.Columns, generated) {
		t.match, t.unique = key.Columns, true
		return
	}
	t.match = slices.DeleteFunc(slices.Clone(t.columns), func(c *schema.Column) bool {
		return c.Type.Large || c.Type.Family == value.Float || c.Type.Family == value.Other
	})
}

func (t *flowTable) tieByCascade(parent *flowTable, cascade change.Cascade) {
	if parent == nil {
		return
	}
	// A parent that a cascade has taken, with its children, may be inserted again.
	link := &tie{child: t, adopts: parent.cascaded, rewrites: cascade.OnUpdate != "" || cascade.OnDelete == "SET NULL"}
	for i, name := range cascade.Columns {
		if at := slices.IndexFunc(t.Columns, func(c *schema.Column) bool { return c.Name == name }); at >= 0 && !t.IsPartitionColumn(t.Columns[at]) {
			link.key, link.refers = append(link.key, t.Columns[at]), append(link.refers, cascade.Refers[i])
		}
	}
	parent.ties, parent.telling = append(parent.ties, link), append(parent.telling, cascade.Refers...)
	t.telling = append(t.telling, cascade.Columns...)
}

func (t *flowTable) tieByAffinity(plan *flowPlan) {
	p := t.Placement
	if p == nil || p.Parent == nil || !slices.Contains(p.Parent.Placement.Children, t.Table) || p.Column != nil {
		return
	}
	parent := plan.named[p.Parent.Name]
	if l, ok := t.Locator(); !ok || l.Key == nil || parent == nil || p.ParentKey == nil {
		return
	}
	// Any MySQL session may turn foreign keys off.
	enforced := plan.catalog.Database == "" && slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return fk.Parent == p.Parent && slices.Equal(fk.Columns, p.Key) && !fk.Deferrable && !fk.ChildOff && !fk.NotValid
	})
	link := &tie{child: t, key: p.Key, refers: namesOfColumns(p.ParentKey), adopts: !enforced}
	parent.ties = append(parent.ties, link)
	parent.telling = slices.Concat(parent.telling, link.refers, namesOfColumns(parent.Placement.Key))
	if c := parent.Placement.Column; c != nil {
		parent.telling = append(parent.telling, c.Name)
	}
}

func namesOfColumns(columns []*schema.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func (f *Flow) directoryTable() *flowTable {
	t := &schema.Table{Name: f.directoryName(), SQL: f.SQL.Store.Table("directory"), Label: f.SQL.Store.Table("directory")}
	number := &value.Type{SQL: "bigint", Name: "bigint", Family: value.Number, Bits: 64}
	for i, name := range []string{"key_id", "digest", "part", "stamp"} {
		t.Columns = append(t.Columns, &schema.Column{Name: name, Folded: name, SQL: name, Index: i, Type: number})
	}
	t.Columns[1].Type = &value.Type{Family: value.Binary}
	t.Keys = []*schema.Key{{Primary: true, Columns: t.Columns[:2]}}
	return &flowTable{table: &table{Table: t, from: t.SQL, columns: t.Columns}, stored: t.Columns, match: t.Columns[:2], directory: true}
}
