package cluster

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// turn is the lock on the layout, where schema changes are not transactional. Its connection also
// makes every write to the layout, so that none is made without the lock.
type turn struct {
	*Cluster
	conn shard.Conn
	base *snapshot
}

// takeTurn calls f with the lock, once any statement that was cut short has been finished. While
// it waits for the lock it calls wait, which can give up with an error.
func (c *Cluster) takeTurn(wait func() error, f func(*turn) error) error {
	return c.with(0, func(conn shard.Conn) error {
		for {
			locked, err := c.stepwise.Lock(conn, 200*time.Millisecond)
			if locked {
				break
			}
			if err == nil {
				err = wait()
			}
			if err != nil {
				return err
			}
		}
		defer func() {
			if c.stepwise.Unlock(conn) != nil {
				conn.Close()
			}
		}()
		t := &turn{Cluster: c, conn: conn}
		if err := t.catchUp(); err != nil {
			return err
		}
		return f(t)
	})
}

func (t *turn) catchUp() error {
	st, err := t.store.mustState(t.conn)
	if err != nil {
		return err
	}
	if st.pending != nil {
		if err := t.carryOn(st); err != nil {
			return err
		}
		return t.catchUp()
	}
	if t.base = t.current.Load().plain(); t.base != nil && t.base.stamp == st.stamp {
		return nil
	}
	catalog, err := t.store.ReadCatalog(t.conn)
	if err == nil {
		t.base, err = t.follow(st, catalog)
	}
	if err == nil {
		t.publish(t.base)
	}
	return err
}

// inTurn runs a change of the session's, and ends it.
func (v *View) inTurn(f func(*turn) error) error {
	c, started := v.cluster, time.Now()
	wait := func() error {
		select {
		case <-v.canceled:
			return sqlerr.Interrupted()
		case <-time.After(20 * time.Millisecond):
		}
		if len(v.held) > 0 && time.Since(started) > c.options.Patience {
			return errOtherChange()
		}
		return nil
	}
	return c.takeTurn(wait, func(t *turn) error {
		err := f(t)
		closures := v.closures
		v.closures = nil
		if st, lost := c.store.mustState(t.conn); lost != nil || st.pending != nil {
			c.peers.abandon(closures)
		} else if len(closures) > 0 {
			c.peers.withdraw(closures)
		}
		return err
	})
}

func (v *View) adoptStepwise(file *config.Config, tables []schema.Name) error {
	return v.inTurn(func(t *turn) error {
		next := t.base.layout.Clone()
		if err := next.Adopt(file); err != nil {
			return err
		}
		if err := v.exclude(tables, nil); err != nil {
			return err
		}
		s, err := t.readBack(next, false)
		if err == nil {
			err = s.misfit(file)
		}
		if err != nil {
			return err
		}
		return t.finish(s, nil)
	})
}

// runStepwise judges the statement, records it, and takes it to one shard after the other.
func (d *definition) runStepwise() error {
	return d.view.inTurn(func(t *turn) error {
		d.catalog = t.base.catalog
		if err := d.vet(); err != nil {
			return err
		}
		if err := d.view.exclude(d.excluded(), nil); err != nil {
			return err
		}
		if err := cmp.Or(d.prepareTruncate(), d.prepareKeys(t.hasRows)); err != nil {
			return err
		}
		p, err := d.record(t)
		if err != nil {
			return err
		}
		return t.drive(p, 0, d.runOn, func() error { return d.judgeCreated(t, p) })
	})
}

// record stores the statement, with the layout that it should leave, unless it is to be refused.
func (d *definition) record(t *turn) (*pending, error) {
	login, settings := d.view.tx.Login(), *d.view.tx.Settings()
	settings.Values = slices.DeleteFunc(slices.Clone(settings.Values), func(s shard.Setting) bool { return strings.HasPrefix(s.Name, "@") })
	p := &pending{
		Proxy: t.peers.id.Load(), User: login.User, Settings: &settings, MayLack: d.mayBeLacking(),
		Tables: d.definedTables(), Emptied: d.emptiedKeys(), Unchecked: d.keys.unchecked,
	}
	for at := range t.Pools {
		request, err := d.request(at)
		if err != nil {
			return nil, err
		}
		before, err := t.definitions(at, p.Tables)
		if err != nil {
			return nil, err
		}
		p.Before = append(p.Before, before)
		p.SQL = append(p.SQL, cmp.Or(request, new(shard.Request)).SQL)
	}
	if d.is("CREATE") && d.Object == "TABLE" && !exists(d.find(d.Tables[0])) {
		p.Creates, p.Fills = p.Tables[0], d.storesQuery()
	}
	var err error
	if p.Layout, err = d.foresee(t); err != nil {
		return nil, err
	}
	var wants []want
	for _, cl := range d.view.closures {
		wants = append(wants, cl.want)
	}
	held, _ := json.Marshal(wants) // both hold only plain values
	record, _ := json.Marshal(p)
	return p, t.store.set(t.conn, "held = %s, pending = %s, done = 0", t.store.bytes(held), t.store.bytes(record))
}

// definedTables returns the quoted names of the tables whose definitions the statement may change.
func (d *definition) definedTables() (tables []string) {
	if !d.about("TABLE", "INDEX") {
		return nil
	}
	for _, name := range d.Tables {
		tables = append(tables, d.cluster.syntax.QuoteName(name.Name))
	}
	for _, r := range d.Renames {
		tables = append(tables, d.cluster.syntax.QuoteName(r.To.Name))
	}
	return tables
}

// judgeCreated looks at a table that only the first shard has yet, and that is easily dropped.
func (d *definition) judgeCreated(t *turn, p *pending) error {
	if p.Creates == "" || !d.isListed() && len(d.ForeignKeys)+len(t.base.Broken) == 0 {
		return nil
	}
	s, err := t.readBack(p.Layout.Clone(), true)
	if err != nil {
		return err
	}
	p.judged = s
	return cmp.Or(d.vetBroken(t.base, s), t.base.refusal(s))
}

// readBack resolves the catalog as it is now. While creating, some shards may lack a table.
func (t *turn) readBack(l *layout.Layout, creating bool) (*snapshot, error) {
	catalog, err := t.store.ReadCatalog(t.conn)
	if err != nil {
		return nil, err
	}
	hasRows := func(table *schema.Table) (bool, error) { return t.outside().hasRows(table, creating) }
	return t.resolve(catalog, l, layout.Options{Drops: true, HasRows: hasRows})
}

// finish brings the directory and the counters in line with a snapshot, and makes it the next
// version. Until then it can be done again.
func (t *turn) finish(s *snapshot, emptied []int32) error {
	worker := t.worker(s.catalog, t.outside())
	keys, counters := t.base.layout.Retired(s.layout)
	if err := fill(worker, s.Outcome); err != nil {
		return err
	}
	if err := purge(worker, append(keys, emptied...)); err != nil {
		return err
	}
	if err := t.lift(s); err != nil {
		return err
	}
	for _, table := range s.layout.Tables {
		if table.Counter > t.base.layout.Issued {
			if err := t.startCounter(s.catalog.Tables[table.Name]); err != nil {
				return err
			}
		}
	}
	s.catalog.Version, s.stamp = t.base.catalog.Version+1, newID()
	err := t.store.set(t.conn, "version = %d, stamp = %d, document = %s, held = NULL, pending = NULL, done = 0",
		s.catalog.Version, s.stamp, t.store.bytes(s.layout.Encode()))
	if err != nil {
		return err
	}
	t.base = s
	t.publish(s)
	for _, number := range counters {
		_ = t.stepwise.DropCounter(t.conn, number) // a row that stays does no harm
	}
	return nil
}

// startCounter starts a table's counter at the highest value that any shard would use next.
func (t *turn) startCounter(table *schema.Table) error {
	var next int64
	for at := range t.Pools {
		err := t.with(at, func(conn shard.Conn) error {
			n, err := t.stepwise.NextID(conn, table)
			next = max(next, n)
			return err
		})
		if err != nil {
			return err
		}
	}
	at := slices.IndexFunc(table.Columns, func(c *schema.Column) bool { return c.Sequence != nil })
	return t.stepwise.StartCounter(t.conn, table.Columns[at].Sequence, next)
}
