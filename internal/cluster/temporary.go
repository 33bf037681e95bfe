package cluster

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Temporary reports whether the session has a temporary table of the given name, which hides any
// other that the search path does not put before it, and lives on the first shard alone.
func (v *View) Temporary(name string) bool {
	if v.ForgetTemporary(); !v.temporary[name] {
		return false
	}
	path := v.tx.Settings().SearchPath
	at := slices.Index(path, "pg_temp")
	return at <= 0 || !exists(v.Catalog().Find(schema.Name{Name: name}, path[:at]))
}

// ForgetTemporary forgets the temporary tables if a reset has closed their connection.
func (v *View) ForgetTemporary() {
	if len(v.temporary) > 0 && !v.tx.Pinned() {
		v.temporary = nil
	}
}

// HasTemporary reports whether the session has any temporary table.
func (v *View) HasTemporary() bool { return len(v.temporary) > 0 && v.tx.Pinned() }

// shadowed reports whether a name means a temporary object.
func (d *definition) shadowed(name query.Name) bool {
	return name.Schema == "pg_temp" || d.plain(name).Schema == "" && !d.isForeign(name) && d.view.Temporary(name.Name)
}

func (d *definition) isTemporary() bool {
	switch {
	case d.Temporary:
		return true
	case d.is("CREATE") && d.about("TABLE", "VIEW") && len(d.path) > 0 && d.path[0] == "pg_temp" && len(d.Tables) > 0 && d.Tables[0].Schema == "":
		return true
	case d.is("CREATE") && d.Object == "VIEW":
		return d.cluster.atomic != nil && slices.ContainsFunc(d.tree.Tables[1:], func(s *query.Source) bool { return d.shadowed(s.Table) })
	case d.is("CREATE") && !d.about("INDEX", "TRIGGER", "RULE", "POLICY"):
		return len(d.Names) > 0 && d.Names[0].Schema == "pg_temp"
	case len(d.Tables) == 0:
		return slices.ContainsFunc(d.Names, func(name query.Name) bool {
			return name.Schema == "pg_temp" || d.about("INDEX", "SEQUENCE") && d.shadowed(name)
		})
	}
	return slices.ContainsFunc(d.Tables, d.shadowed)
}

func (d *definition) runTemporary() error {
	v := d.view
	if d.is("DROP", "TRUNCATE") && !d.text.Is(1, "TEMPORARY") && slices.ContainsFunc(d.Tables, func(name query.Name) bool {
		return !d.shadowed(name) && exists(d.find(name))
	}) {
		return sqlerr.Refuse("Use one statement for each kind.", "%s cannot name both temporary and other tables", d.Action)
	}
	if v.ForgetTemporary(); v.temporary == nil {
		v.temporary = map[string]bool{}
	}
	v.tx.Pin()
	err := d.runOn(0)
	switch {
	case d.cluster.atomic != nil:
		if v.temporaryMoved = true; err == nil {
			err = v.readTemporary()
		}
	case d.is("DROP") && d.about("TABLE", "SEQUENCE") && (err == nil || d.cluster.store.Lacks(err)): // it drops those that it finds
		for _, name := range d.Tables {
			delete(v.temporary, name.Name)
		}
	case err != nil:
	case d.is("CREATE") && d.Object == "TABLE":
		v.temporary[d.Tables[0].Name] = true
	default:
		for _, r := range d.Renames {
			delete(v.temporary, r.From.Name)
			v.temporary[r.To.Name] = true
		}
	}
	return err
}

// readTemporary asks the server, since a rollback or a commit can make temporary tables come and go.
func (v *View) readTemporary() error {
	if !v.tx.Pinned() {
		return nil
	}
	return v.tx.With(0, txn.Write, func(conn shard.Conn) error {
		names, err := v.cluster.atomic.Temporary(conn)
		if len(names) != len(v.temporary) || slices.ContainsFunc(names, func(name string) bool { return !v.temporary[name] }) {
			conn.Forget() // its statements would keep to the tables that are now hidden
		}
		clear(v.temporary)
		for _, name := range names {
			v.temporary[name] = true
		}
		return err
	})
}

// RereadTemporary is called after a PostgreSQL statement other than DDL that may have made or dropped
// temporary tables.
func (v *View) RereadTemporary() error {
	if v.temporary == nil {
		v.temporary = map[string]bool{}
	}
	v.temporaryMoved = v.temporaryMoved || v.tx.Status() != shard.Idle
	return v.readTemporary()
}
