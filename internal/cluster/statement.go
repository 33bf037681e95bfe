package cluster

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

func (d *definition) is(actions ...string) bool { return slices.Contains(actions, d.Action) }

func (d *definition) about(objects ...string) bool { return slices.Contains(objects, d.Object) }

func (d *definition) altersTable() bool {
	return d.is("ALTER") && d.Object == "TABLE" && len(d.Tables) > 0
}

// namesOwnDatabase reports whether the statement is about the logical database itself.
func (d *definition) namesOwnDatabase() bool {
	return d.Object == "DATABASE" && len(d.Names) == 1 && d.Names[0].Name == d.cluster.file.Load().Database
}

// isForeign reports whether a name is in another database of a server that has no schemas.
func (d *definition) isForeign(name query.Name) bool {
	return d.cluster.store.DefaultSchema() == "" && name.Schema != "" && name.Schema != d.cluster.file.Load().Database
}

// find returns the table of a name, which may be Absent, or nil.
func (d *definition) find(name query.Name) *schema.Table {
	if d.isForeign(name) {
		return nil
	}
	return d.catalog.Find(d.plain(name), d.path)
}

// plain returns a name without the database that qualifies it.
func (d *definition) plain(name query.Name) schema.Name {
	if d.cluster.store.DefaultSchema() == "" {
		return schema.Name{Name: name.Name}
	}
	return schema.Name{Schema: name.Schema, Name: name.Name}
}

func exists(t *schema.Table) bool    { return t != nil && !t.Absent }
func isListed(t *schema.Table) bool  { return t != nil && t.Placement != nil }
func isSharded(t *schema.Table) bool { return t != nil && t.Sharded() }

// targets returns the tables that the statement names as its own, each of which may be nil, and
// then those that it reaches under other names.
func (d *definition) targets() (tables []*schema.Table) {
	for _, name := range d.Tables {
		tables = append(tables, d.find(name))
	}
	for _, r := range d.renames() {
		tables = append(tables, d.catalog.Tables[r.to])
	}
	if len(tables) > 0 || !d.about("INDEX", "SCHEMA", "SEQUENCE") {
		return tables
	}
	sequences := d.sequences()
	for _, t := range d.catalog.Sorted() {
		if slices.ContainsFunc(t.Columns, func(c *schema.Column) bool { return slices.Contains(sequences, c.Sequence) }) ||
			slices.ContainsFunc(d.Names, func(name query.Name) bool { return d.partOf(t, name) }) {
			tables = append(tables, t)
		}
	}
	return tables
}

// partOf reports whether a name is that of one of a table's keys, or of its schema.
func (d *definition) partOf(t *schema.Table, name query.Name) bool {
	if d.Object == "SCHEMA" {
		return d.is("DROP") && t.Name.Schema == name.Name
	}
	return d.Object == "INDEX" && (name.Schema == "" || name.Schema == t.Name.Schema) &&
		slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return k.Name == name.Name })
}

// isListed reports whether the statement is about a listed table.
func (d *definition) isListed() bool { return slices.ContainsFunc(d.targets(), isListed) }

// mayBeLacking reports whether shards other than the first may lack what the statement needs.
func (d *definition) mayBeLacking() bool { return !d.isListed() && !d.isServerWide() }

type rename struct{ from, to schema.Name }

func (d *definition) renames() (all []rename) {
	for _, r := range d.Renames {
		from, to := d.plain(r.From), d.plain(r.To)
		if t := d.find(r.From); t != nil {
			from = t.Name
		}
		if to.Schema == "" {
			to.Schema = from.Schema
		}
		all = append(all, rename{from, to})
	}
	return all
}

// storesQuery reports whether the statement fills a new table with the rows of a query.
func (d *definition) storesQuery() bool {
	return d.is("CREATE") && d.Query != nil && d.Object != "VIEW"
}

// staysOnFirst reports whether the statement concerns only what the first shard alone has or does.
func (d *definition) staysOnFirst() bool {
	return d.is("REFRESH") || d.Object == "EVENT" || len(d.Tables) > 0 && d.isForeign(d.Tables[0])
}

// isServerWide reports whether the statement is about something that a server's databases share.
func (d *definition) isServerWide() bool {
	return d.about("ROLE", "USER", "GROUP", "TABLESPACE", "SYSTEM", "PARAMETER") && !d.is("REINDEX") && !d.has("IN", "DATABASE") ||
		d.is("GRANT", "REVOKE") && (d.Object == "" || d.has("*", ".", "*"))
}

// isInert reports whether the statement leaves the catalog and the rows as they are.
func (d *definition) isInert() bool {
	switch {
	case d.is("CREATE") && d.Object == "INDEX":
		return !d.Unique && d.cluster.atomic != nil
	case d.changesOwner():
		return true
	case d.altersTable():
		return d.text.All().To-d.item(0).To == 2 && (d.has("DISABLE", "KEYS") || d.has("ENABLE", "KEYS"))
	}
	return !d.is("CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE") || d.isServerWide() ||
		d.about("ROLE", "USER", "DATABASE", "DEFAULT PRIVILEGES")
}

// changesOwner reports whether the statement only gives a table or a sequence another owner, as a
// dump does for each. The catalog has only the owners of views.
func (d *definition) changesOwner() bool {
	if d.cluster.atomic == nil || !d.is("ALTER") || d.Object != "TABLE" && d.Object != "SEQUENCE" {
		return false
	}
	end := d.text.All().To
	if d.Object == "SEQUENCE" { // ALTER SEQUENCE s, or public.s
		return slices.ContainsFunc([]int32{3, 5}, func(at int32) bool {
			named := at == 3 || d.text.Is(3, ".")
			return named && (d.at(at, "OWNER", "TO") || d.at(at, "OWNED", "BY") && d.text.Is(end-2, ".") && end <= at+7)
		})
	}
	return len(d.Tables) == 1 && d.item(0).To == end-3 && d.at(end-3, "OWNER", "TO") && exists(d.find(d.Tables[0])) && !d.find(d.Tables[0]).View
}

// excluded returns the tables that nobody else may use while the statement runs.
func (d *definition) excluded() []schema.Name {
	if d.is("CREATE") && d.Object == "INDEX" && !d.Unique && !d.text.Is(1, "OR") {
		return nil
	}
	var tables []*schema.Table
	var views []schema.Name // whose definitions are part of plans
	for _, t := range d.targets() {
		switch {
		case t == nil:
		case t.View:
			tables, views = append(tables, t.Reaches...), append(views, t.Name)
		case isListed(t):
			tables = append(tables, family(t)...)
		}
	}
	if d.Object == "FUNCTION" && d.cluster.stepwise != nil && d.text.Is(1, "OR") && slices.ContainsFunc(d.Names, d.isFunction) {
		tables = d.catalog.Sorted()
	}
	names := slices.Concat(listedNames(tables), d.keyedTables(), views)
	if d.isListed() {
		for _, r := range d.renames() {
			names = append(names, r.to)
		}
	}
	return names
}

func (d *definition) isFunction(name query.Name) bool {
	_, known := d.catalog.Functions[strings.ToLower(name.Name)]
	return known
}

func listedNames(tables []*schema.Table) (names []schema.Name) {
	for _, t := range tables {
		if isListed(t) {
			names = append(names, t.Name)
		}
	}
	return names
}

// family returns a listed table, with the tables whose rows are placed by its keys or place its own.
func family(t *schema.Table) []*schema.Table {
	all := append(layout.Descendants(t), t)
	for ; t.Placement.Strategy == partition.KeyAffinity; t = t.Placement.Parent {
		all = append(all, t.Placement.Parent)
	}
	return all
}

// sequences returns the real sequences that the statement may restart or alter.
func (d *definition) sequences() (all []*schema.Sequence) {
	var tables []*schema.Table
	switch {
	case d.cluster.atomic == nil:
	case d.Object == "SEQUENCE" && d.is("ALTER", "DROP"):
		for _, name := range d.Names {
			all = append(all, d.catalog.FindSequence(d.plain(name), d.path))
		}
	case d.Restart:
		tables = d.truncated()
	case d.altersTable() && d.index(query.Span{From: 1, To: d.text.All().To}, "ALTER") >= 0:
		tables = append(tables, d.find(d.Tables[0]))
	}
	for _, t := range slices.DeleteFunc(tables, func(t *schema.Table) bool { return t == nil }) {
		for _, c := range t.Columns {
			all = append(all, c.Sequence)
		}
	}
	return slices.DeleteFunc(all, func(s *schema.Sequence) bool { return s == nil })
}

// truncated returns the tables that TRUNCATE empties.
func (d *definition) truncated() (tables []*schema.Table) {
	if !d.is("TRUNCATE") {
		return nil
	}
	tables = slices.DeleteFunc(d.targets(), func(t *schema.Table) bool { return !exists(t) })
	for i := 0; i < len(tables) && d.text.Is(d.text.All().To-1, "CASCADE"); i++ {
		for _, fk := range slices.Concat(tables[i].Referrers, tables[i].KeptReferrers) {
			if !slices.Contains(tables, fk.Child) {
				tables = append(tables, fk.Child)
			}
		}
	}
	return tables
}

// emptiedKeys returns the directory keys whose entries TRUNCATE leaves without any use. Those by
// which children that stay are found are left to the sweep.
func (d *definition) emptiedKeys() (keys []int32) {
	truncated := d.truncated()
	stays := func(child *schema.Table) bool { return !slices.Contains(truncated, child) }
	for _, t := range truncated {
		for _, k := range t.Keys {
			switch {
			case k.Directory == 0:
			case slices.ContainsFunc(layout.Followers(t, k), stays):
				d.cluster.Deleted(t, 1<<40) // enough to make a sweep due
			default:
				keys = append(keys, k.Directory)
			}
		}
	}
	return keys
}

// follow returns a layout with the statement's renames and column changes.
func (d *definition) follow(base *layout.Layout) *layout.Layout {
	next := base.Clone()
	if t := d.altered(); t != nil {
		changes := slices.Clone(d.Columns)
		for _, name := range d.recomputed() {
			changes = append(changes, query.ColumnChange{Name: name, Drop: true})
		}
		next.Alter(t.Name, changes)
		d.followKeys(next, t)
		if slices.ContainsFunc(d.clauses(), d.setsCounter) {
			next.Restart(t.Name)
		}
	}
	for _, t := range d.truncated() {
		next.Restart(t.Name)
	}
	for _, r := range d.renames() {
		next.Rename(r.from, r.to)
	}
	return next
}

// altered returns the existing table of an ALTER TABLE, or nil.
func (d *definition) altered() *schema.Table {
	if d.altersTable() {
		if t := d.find(d.Tables[0]); exists(t) {
			return t
		}
	}
	return nil
}

// setsCounter reports whether a clause has the table option AUTO_INCREMENT.
func (d *definition) setsCounter(clause query.Span) bool {
	at := d.index(clause, "AUTO_INCREMENT")
	return at >= 0 && (d.text.Is(at+1, "=") || d.text.Kind(at+1) == query.IntegerToken)
}

// recomputed returns the columns that get new values by TYPE ... USING, other than by a plain cast.
func (d *definition) recomputed() (columns []string) {
	for _, clause := range d.clauses() {
		kind, using := d.index(clause, "TYPE"), d.index(clause, "USING")
		if !d.text.Is(clause.From, "ALTER") || kind < 0 || using < kind {
			continue
		}
		column := clause.From + 1
		if d.text.Is(column, "COLUMN") {
			column++
		}
		if kind == column { // its name is "type"
			kind = d.index(query.Span{From: column + 1, To: clause.To}, "TYPE")
		}
		cast := d.text.Is(using+2, "::") && d.text.Equal(query.Span{From: kind + 1, To: using}, query.Span{From: using + 3, To: clause.To})
		if name := d.text.Name(column); d.text.Name(using+1) != name || using+2 != clause.To && !cast {
			columns = append(columns, name)
		}
	}
	return columns
}
