package cluster

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
)

// MySQL's LOCK TABLES is kept by the proxies, with the gates that schema changes use: under a
// server's own table locks a connection could neither prepare nor reach the directory.
//
// A table has a second gate, which only its writers hold. A lock holds the table's own gate, and
// closes that one to write or the writers' to read. All that is not listed counts as one table,
// since a routine or a trigger may reach any of it.

var unlisted = gateOf(schema.Name{Schema: "\x00unlisted"}, "(any unlisted table)")

// gateOf returns what Hold takes for a listed table, although it is none.
func gateOf(name schema.Name, label string) *schema.Table {
	return &schema.Table{Name: name, Label: label, Placement: new(schema.Placement)}
}

func useOf(t *schema.Table) *schema.Table {
	if t == nil || t.Placement == nil {
		return unlisted
	}
	return t
}

func writersOf(t *schema.Table) *schema.Table {
	t = useOf(t)
	return gateOf(schema.Name{Schema: "\x00writers " + t.Name.Schema, Name: t.Name.Name}, t.Label)
}

// Holds returns what a statement passes to Hold so that it respects other sessions' LockTables.
// A nil table stands for unknown ones that are not listed.
func Holds(used, written []*schema.Table) (holds []*schema.Table) {
	for _, t := range used {
		holds = append(holds, useOf(t))
		if t != nil && t.View {
			holds = append(holds, t.Reaches...)
		}
	}
	for _, t := range written {
		holds = append(holds, writersOf(t))
	}
	return holds
}

// LockTables waits until no other session, on any proxy, writes the tables of read or uses those of
// write, and keeps it so until UnlockTables. The session must have no transaction and no locks.
// Like Hold, it returns false if the catalog is no longer planned.
func (v *View) LockTables(planned *schema.Catalog, read, write []*schema.Table) (bool, error) {
	c := v.cluster
	v.drop(0)
	read = withCascading(slices.Concat(read, write))
	w := want{ID: newID(), Lock: true}
	for _, t := range write {
		w.Tables = append(w.Tables, useOf(t).Name)
	}
	for _, t := range read {
		w.Tables = append(w.Tables, writersOf(t).Name)
	}
	cl, err := v.claim(planned, Holds(read, nil), w)
	if cl == nil {
		return false, err
	}
	if err == nil {
		err = c.peers.drain(cl, v)
	}
	if v.locked, v.kept = cl, len(v.held); err != nil {
		v.UnlockTables()
	}
	return err == nil, err
}

// withCascading adds the tables whose changes can cascade to the given ones.
func withCascading(tables []*schema.Table) []*schema.Table {
	for i := 0; i < len(tables); i++ {
		for _, fk := range tables[i].ForeignKeys {
			if fk.Cascades() && !slices.Contains(tables, fk.Parent) {
				tables = append(tables, fk.Parent)
			}
		}
	}
	return tables
}

// claim holds tables and announces a want in one turn, so that of two locks or changes that
// conflict, the later sees the earlier. It waits for the gates outside the turn.
func (v *View) claim(planned *schema.Catalog, holds []*schema.Table, w want) (cl *closure, err error) {
	c := v.cluster
	for cl == nil && err == nil {
		if current, err := v.Hold(planned, holds); !current {
			return nil, err
		}
		v.drop(0)
		err = v.inTurn(func(*turn) error {
			if _, err := c.peers.exchange(); err != nil {
				return err
			}
			v.epoch = c.peers.id.Load()
			if barred, _ := v.take(holds); barred != nil || v.Catalog() != planned {
				v.drop(0)
				return nil
			}
			cl = c.gates.close(w)
			c.peers.announce(cl)
			_, err := c.peers.exchange()
			return err
		})
	}
	return cl, err
}

// Keep makes the session's holds last until UnlockTables, for locks that a server keeps.
func (v *View) Keep() { v.kept = len(v.held) }

// UnlockTables ends LockTables or Keep, once the session's transaction has ended.
func (v *View) UnlockTables() {
	v.kept = 0
	v.drop(0)
	if cl := v.locked; cl != nil {
		v.locked = nil
		v.cluster.peers.withdraw([]*closure{cl})
	}
}

// own returns the closures that do not bar the session itself.
func (v *View) own() []*closure {
	if v.locked == nil {
		return v.closures
	}
	return append([]*closure{v.locked}, v.closures...)
}
