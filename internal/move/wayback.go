package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/refresh"
)

// The entries that the way back keeps in the source's ledger.
const (
	// baselineEntry is the shards' schema at the cut-over.
	baselineEntry = "baseline"
	// parkedEntry is the source's code that would run for the rows that come back, and is dropped meanwhile.
	parkedEntry = "parked"
)

// wayBack keeps the source equal to the shards.
type wayBack struct{ *refresh.Flow }

func newWayBack(m *refresh.Mirror, name string, shards []string) *wayBack {
	w := &wayBack{&refresh.Flow{Mirror: m, Name: name, From: entries(m.Config, shards), To: []config.Shard{{URL: m.Config.Source}}}}
	w.Adapt = w.park
	return w
}

// entries returns those of the named shards that a file has.
func entries(file *config.Config, names []string) (shards []config.Shard) {
	for _, name := range names {
		if at := slices.IndexFunc(file.Shards, func(s config.Shard) bool { return s.Name == name }); at >= 0 {
			shards = append(shards, file.Shards[at])
		}
	}
	return shards
}

// withSchema lends use a database's schema, on a connection of its own.
func withSchema(ctx context.Context, m *refresh.Mirror, url string, target blueprint.Target, use func(blueprint.Database) error) error {
	c, hangUp, err := m.Connect(ctx, url)
	defer hangUp()
	if err != nil {
		return err
	}
	return use(blueprint.Database{Dialect: m.Dialect, Conn: c, Target: target})
}

func (w *wayBack) with(ctx context.Context, url string, use func(blueprint.Database) error) error {
	return withSchema(ctx, w.Mirror, url, blueprint.Target{Database: w.Config.Database}, use)
}

// objects returns a database's schema. On a shard, the foreign keys that shardway keeps count as its own.
func (w *wayBack) objects(ctx context.Context, database config.Shard) (objects []*blueprint.Object, err error) {
	err = w.with(ctx, database.URL, func(d blueprint.Database) error {
		catalog := w.Server.Cluster().View(nil).Catalog()
		if database.Name == "" {
			if catalog, err = w.SQL.Store.ReadCatalog(d.Conn); err != nil {
				return err
			}
		}
		objects, err = d.Objects()
		objects = slices.DeleteFunc(objects, func(o *blueprint.Object) bool { return o.Kind == blueprint.ForeignKey })
		naming := layout.Layout{Schema: w.SQL.Store.DefaultSchema()}
		for _, t := range catalog.Sorted() {
			for _, fk := range t.AllForeignKeys() {
				objects = append(objects, &blueprint.Object{Kind: blueprint.ForeignKey, Name: fk.Name + " on " + naming.Label(t.Name)})
			}
		}
		return err
	})
	return objects, err
}

// open has the shards' changes kept from now on. Those that the source itself has made do no harm.
func (w *wayBack) open(ctx context.Context) error {
	if err := w.Check(ctx); err != nil {
		return fmt.Errorf("there would be no way back: %w", err)
	}
	if err := w.Start(ctx, true); err != nil {
		return fmt.Errorf("there would be no way back: %w", err)
	}
	baseline, err := w.objects(ctx, w.From[0])
	if err != nil {
		return err
	}
	return w.Locked(ctx, func(l refresh.Ledger) error { return cmp.Or(l.Delete(parkedEntry), l.Put(baselineEntry, baseline)) })
}

// park drops the source's triggers and events that no session can turn off.
func (w *wayBack) park(ctx context.Context, l refresh.Ledger) error {
	return w.with(ctx, w.Config.Source, func(d blueprint.Database) error {
		objects, err := d.Objects()
		if objects = blueprint.Staged(objects, blueprint.AtCutover); err != nil || len(objects) == 0 {
			return err
		}
		var parked []*blueprint.Object
		if _, err := l.Get(parkedEntry, &parked); err != nil {
			return err
		}
		if err := l.Put(parkedEntry, append(blueprint.Without(parked, objects), objects...)); err != nil {
			return err
		}
		return d.Drop(func(o *blueprint.Object) bool { return o.Stage == blueprint.AtCutover && o.Create != nil })
	})
}

// checkSchema names the changes of the shards' schema that the source lacks. It is to get the shards'
// present triggers and events.
func (w *wayBack) checkSchema(ctx context.Context) error {
	return w.Locked(ctx, func(l refresh.Ledger) error {
		var baseline []*blueprint.Object
		if found, err := l.Get(baselineEntry, &baseline); !found {
			return cmp.Or(err, refresh.ErrEnded)
		}
		ours, err := w.objects(ctx, w.From[0])
		if err != nil {
			return err
		}
		theirs, err := w.objects(ctx, w.To[0])
		if err != nil {
			return err
		}
		if lacking := unfollowed(baseline, ours, theirs, w.partitionColumns()); lacking != nil {
			return fmt.Errorf("%w:\n  %s", errUnfollowed, strings.Join(lacking, "\n  "))
		}
		if err := w.park(ctx, l); err != nil {
			return err
		}
		late := blueprint.Staged(ours, blueprint.AtCutover)
		return cmp.Or(l.Put(parkedEntry, late), w.recordLate(ctx, late))
	})
}

// recordLate notes the code that the shards may have only while they are the master, as it is now.
func (w *wayBack) recordLate(ctx context.Context, late []*blueprint.Object) error {
	return w.with(ctx, w.From[0].URL, func(d blueprint.Database) error {
		record, err := blueprint.ReadRecord(d.Conn, w.SQL.Store, w.SQL.Codec)
		if record == nil {
			return err
		}
		record.Left = append(blueprint.Without(record.Left, blueprint.Staged(record.Left, blueprint.AtCutover)), late...)
		return record.Save(d.Conn, d.Dialect, w.SQL.Store)
	})
}

var errUnfollowed = errors.New("the source lacks changes that the shards' schema has had since the cut-over")

// partitionColumns returns a test for the objects that are a partition column, which the source need not have.
func (w *wayBack) partitionColumns() func(*blueprint.Object) bool {
	catalog := w.Server.Cluster().View(nil).Catalog()
	return func(o *blueprint.Object) bool {
		t := catalog.Tables[o.Table]
		return o.Kind == blueprint.Column && t != nil && t.Placement != nil && t.Placement.Column != nil && t.Placement.Column.Name == o.Short
	}
}

// unfollowed describes what has changed from baseline to ours, and not in theirs.
func unfollowed(baseline, ours, theirs []*blueprint.Object, optional func(*blueprint.Object) bool) (lacking []string) {
	note := func(o *blueprint.Object, what string) {
		if o.Stage != blueprint.AtCutover && !optional(o) {
			lacking = append(lacking, fmt.Sprintf("%s %s was %s", o.Kind, o.Name, what))
		}
	}
	was, has := byID(baseline), byID(theirs)
	for _, o := range ours {
		switch old, other := was[o.ID()], has[o.ID()]; {
		case old == nil && other == nil:
			note(o, "created")
		case old == nil || other == nil || o.Kind == blueprint.Table || o.Kind == blueprint.Column: // a flow compares those
		case !slices.Equal(o.Create, old.Create) && slices.Equal(other.Create, old.Create):
			note(o, "changed")
		}
	}
	for _, o := range blueprint.Without(baseline, ours) {
		if has[o.ID()] != nil {
			note(o, "dropped")
		}
	}
	return lacking
}

func byID(objects []*blueprint.Object) map[blueprint.ID]*blueprint.Object {
	all := make(map[blueprint.ID]*blueprint.Object, len(objects))
	for _, o := range objects {
		all[o.ID()] = o
	}
	return all
}

// explain adds the remedy to a difference of the schemas.
func (w *wayBack) explain(err error) error {
	if _, misfit := errors.AsType[*refresh.Misfit](err); misfit || errors.Is(err, errUnfollowed) {
		return fmt.Errorf("%v\nMake the same change on the source, after %q, and run the command again", err, w.Dialect.PassSQL())
	}
	return err
}

// end lets nothing more be written to the source, and gives it its code again.
func (w *wayBack) end(ctx context.Context) error {
	var parked []*blueprint.Object
	err := w.End(ctx, func(l refresh.Ledger) error {
		_, err := l.Get(parkedEntry, &parked)
		return err
	})
	if err != nil || len(parked) == 0 {
		return err
	}
	return w.with(ctx, w.Config.Source, func(d blueprint.Database) error { return d.Create(parked) })
}

// remove takes all of it away.
func (w *wayBack) remove(ctx context.Context) error {
	defer w.Close()
	if err := cmp.Or(w.end(ctx), w.Detach(ctx)); err != nil {
		return err
	}
	return w.Locked(ctx, refresh.Ledger.Drop)
}
